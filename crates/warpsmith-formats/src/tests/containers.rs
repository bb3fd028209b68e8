//! WAV and JPEG.

use super::*;

fn chunk(kind: &[u8; 4], data: &[u8]) -> Vec<u8> {
    [kind, &(data.len() as u32).to_le_bytes()[..], data, &[0][..data.len() % 2]].concat()
}

fn wav(channels: u16, bits: u16, sound: &[u8], later: &[u8]) -> Vec<u8> {
    let format = [1, channels, 8000, 0, 0, 0, channels * bits / 8, bits].map(u16::to_le_bytes);
    chunk(b"RIFF", &[b"WAVE", &chunk(b"fmt ", format.as_flattened())[..], &chunk(b"data", sound), later].concat())
}

fn segment(marker: u8, data: &[u8]) -> Vec<u8> {
    [&[0xFF, marker], &(data.len() as u16 + 2).to_be_bytes()[..], data].concat()
}

/// The scan has a stuffed byte and a restart marker.
fn jpeg(segments: &[u8]) -> Vec<u8> {
    [b"\xFF\xD8", segments, &segment(0xDA, &[0; 6]), b"ab\xFF\0cd\xFF\xD0ef\xFF\xD9"].concat()
}

fn multi_picture() -> Vec<u8> {
    let second = jpeg(&[]);
    let first = |offset: u32| {
        let entries = [0, 0, 0, 0, 0, second.len() as u32, offset, 0].map(u32::to_be_bytes);
        let directory = b"MPF\0MM\0*\0\0\0\x08\0\x01\xB0\x02\0\x07\0\0\0\x20\0\0\0\x1A\0\0\0\0";
        jpeg(&segment(0xE2, &[directory, entries.as_flattened()].concat()))
    };
    // Offsets count from the byte order mark, at byte 10.
    [first(first(0).len() as u32 - 10), second.clone()].concat()
}

pub(super) fn examples() -> Vec<Vec<u8>> {
    vec![wav(2, 16, &noise(40), &chunk(b"LIST", b"INFO")), multi_picture()]
}

#[test]
fn wav_frames_are_read_as_stored() {
    for (channels, bits) in [(1, 8), (2, 16), (3, 24), (6, 32)] {
        let sound = noise(usize::from(channels * bits / 8) * 5);
        let contents = read_clean(&wav(channels, bits, &sound, &chunk(b"LIST", b"INFO")));
        let Samples::Sound(Sound { channels: found, sample_bytes, .. }) = contents.surfaces[0].samples else {
            panic!("no sound")
        };
        assert_eq!((found, u16::from(sample_bytes) * 8, &contents.surfaces[0].bytes), (channels, bits, &sound));
        assert_eq!(regions(&contents, Role::Metadata), [("chunk2-LIST", &b"INFO"[..])]);
    }
}

#[test]
fn wav_streaming_sizes_reach_to_the_end() {
    for size in [[0; 4], [0xFF; 4]] {
        let mut file = wav(2, 16, &noise(40), &[]);
        file[4..8].copy_from_slice(&size);
        file[40..44].copy_from_slice(&size);
        assert_eq!(read_clean(&file).surfaces[0].bytes, noise(40));
    }
}

#[test]
fn a_cut_off_wav_keeps_its_whole_frames() {
    let contents = read(&wav(2, 16, &noise(40), &[])[..44 + 10]);
    assert_warns(&contents, "cut off");
    assert_eq!(contents.surfaces[0].bytes, noise(40)[..8]);
    assert_refused(&wav(0, 16, &noise(40), &[]), "0 channels");
}

#[test]
fn jpeg_segments_are_metadata_and_a_thumbnail_does_not_end_the_file() {
    let exif = [b"Exif\0\0", &jpeg(&[])[..]].concat();
    let contents = read(&jpeg(&[segment(0xE1, &exif), segment(0xFE, b"note")].concat()));
    assert_eq!(regions(&contents, Role::MetadataWithFiles), [("segment0-APP1", &exif[..])]);
    assert_eq!(regions(&contents, Role::Metadata), [("segment1-COM", &b"note"[..])]);
    assert_eq!(regions(&contents, Role::Stray), []);
}

#[test]
fn only_what_the_file_does_not_announce_is_stray() {
    let motion_photo = [&jpeg(&segment(0xE1, b"http://ns.adobe.com/ MotionPhoto"))[..], b"\0\0\0\x0Cftypmp42"].concat();
    for file in [wav(1, 8, &noise(5), &[]), jpeg(&[]), multi_picture(), motion_photo] {
        assert_eq!(regions(&read(&file), Role::Stray), []);
        for payload in [&b"flag{appended}"[..], &jpeg(&[])] {
            assert_eq!(regions(&read(&[&file, payload].concat()), Role::Stray), [("trailer", payload)]);
        }
    }
}

#[test]
fn a_jpeg_without_an_end_keeps_what_follows_it() {
    let file = jpeg(&[]);
    let contents = read(&[&file[..file.len() - 2], b"appended"].concat());
    assert_warns(&contents, "cut off");
    assert!(regions(&contents, Role::Unknown)[0].1.ends_with(b"appended"));
}
