//! A file that is corrupt in one way comes back byte for byte.

use warpsmith_tests::carriers::{self, Look};
use warpsmith_tests::payloads::zip_of;

use super::*;

/// Where bytes are put, and which. With none, all before that place is dropped.
type Corruption<'a> = (usize, &'a [u8]);

#[track_caller]
fn assert_restored(sound: &[u8], corruptions: &[Corruption]) {
    assert!(crate::repair(sound).is_none());
    for &(at, bytes) in corruptions {
        let corrupt = if bytes.is_empty() {
            sound[at..].to_vec()
        } else {
            [&sound[..at], bytes, &sound[at + bytes.len()..]].concat()
        };
        let repaired = crate::repair(&corrupt).map(|(_, repaired, _)| repaired);
        assert!(
            repaired.as_ref().is_some_and(|repaired| repaired.bytes == sound),
            "{at} {bytes:?}: {:?}",
            repaired.map(|own| own.changes)
        );
        // Only such a file is offered for repair.
        assert!(
            !decode(&corrupt).is_ok_and(|contents| contents.is_some_and(|contents| contents.warnings.is_empty())),
            "{at}"
        );
    }
}

fn photo() -> carriers::Picture {
    carriers::picture(Look::Photo, 36, 20, 3, 1)
}

#[test]
fn png() {
    let file = carriers::png(&photo());
    let magic: [Corruption; 5] = [(0, b"\xFF\xD8\xFF\xE0"), (8, b""), (16, b""), (12, b"ihdr"), (0, &[0; 16])];
    let header: [Corruption; 4] = [(16, &[0; 8]), (23, &[9]), (19, &[99]), (24, &[4, 5])];
    let chunks: [Corruption; 4] =
        [(37, b"IDOT"), (33, b"\xAA\xAA\xFF\xA5\xABDET"), (33, &[0; 4]), (file.len() - 8, b"iend")];
    assert_restored(&file, &[&magic[..], &header, &chunks].concat());
}

#[test]
fn a_png_whose_crc_was_made_to_fit_a_false_size() {
    let file = carriers::png(&photo());
    for (at, value) in [(23, 9), (19, 30)] {
        let mut header = file[12..29].to_vec();
        header[at - 12] = value;
        assert_restored(&file, &[(12, &[&header[..], &crc32fast::hash(&header).to_be_bytes()].concat())]);
    }
}

#[test]
fn jpeg() {
    let file = super::jpeg::BASELINE;
    let at = |marker: u8| memchr::memmem::find(file, &[0xFF, marker]).unwrap();
    let start: [Corruption; 4] = [(0, b"BM"), (2, b""), (0, b"\x89PNG\r\n"), (4, &[0, 99])];
    assert_restored(file, &[&start[..], &[(at(0xDB) + 2, &[1, 1]), (at(0xC4) + 1, &[0x11])]].concat());
    // The true size is only known to a whole unit.
    for (offset, value, size) in [(6, 16, [48, 56]), (8, 16, [40, 64])] {
        let mut corrupt = file.to_vec();
        corrupt[at(0xC0) + offset] = value;
        let repaired = crate::repair(&corrupt).unwrap().1.bytes;
        assert_eq!([repaired[at(0xC0) + 6], repaired[at(0xC0) + 8]], size);
    }
}

#[test]
fn gif() {
    let mut file = Vec::new();
    let mut encoder = ::gif::Encoder::new(&mut file, 12, 9, &noise(768)).unwrap();
    encoder.write_frame(&::gif::Frame::from_indexed_pixels(12, 9, noise(108), None)).unwrap();
    drop(encoder);
    let frame = 781 + memchr::memmem::find(&file[781..], b",\0\0\0\0").unwrap();
    assert_restored(&file, &[(0, b"XXXXXX"), (4, b""), (6, b""), (6, &[0; 4]), (frame + 7, &[4]), (frame + 5, &[0])]);
}

#[test]
fn bmp() {
    assert_restored(
        &carriers::bmp(&photo()),
        &[(0, b"XX"), (2, b""), (10, &[0xBA, 0xD0, 0, 0, 0xBA, 0xD0]), (22, &[7]), (18, &[0; 8]), (18, &[12])],
    );
}

#[test]
fn zip() {
    let file = zip_of(&[("a.txt", b"first member"), ("b.txt", b"second member")]);
    let at = |magic: &[u8]| memchr::memmem::rfind(&file, magic).unwrap();
    let magics: [Corruption; 5] =
        [(0, b"XX"), (4, b""), (at(b"PK\x03"), b"pk"), (at(b"PK\x01"), b"\0\0"), (at(b"PK\x05"), b"KP")];
    assert_restored(&file, &[&magics[..], &[(26, &[0]), (18, &[99]), (at(b"PK\x01") + 20, &[1])]].concat());
}

#[test]
fn wav() {
    assert_restored(
        &carriers::wav(&carriers::recording(200, 2, 1), 2),
        &[(0, b"...."), (8, b"EVAW tmf"), (36, b"DATA")],
    );
}

#[test]
fn chunks_out_of_order_and_a_file_saved_as_text() {
    let file = carriers::png(&photo());
    let (signature, header, data, end) =
        (&file[..8], &file[8..33], &file[33..file.len() - 12], &file[file.len() - 12..]);
    let widened = file.iter().map(|&byte| char::from(byte)).collect::<String>().into_bytes();
    for corrupt in [[signature, data, header, end].concat(), [signature, header, end, data, end].concat(), widened] {
        assert!(crate::repair(&corrupt).is_some_and(|(_, repaired, _)| repaired.bytes == file));
    }
}

/// A PNG file of one IDAT chunk, with that made anew from the inflated rows.
fn with_image_data(file: &[u8], change: impl Fn(&[u8]) -> Vec<u8>) -> Vec<u8> {
    let length = u32::from_be_bytes(file[33..37].try_into().unwrap()) as usize;
    let mut stream = Vec::new();
    std::io::Read::read_to_end(&mut flate2::read::ZlibDecoder::new(&file[41..][..length]), &mut stream).unwrap();
    let chunk = [b"IDAT", &change(&stream)[..]].concat();
    let (length, crc) = ((chunk.len() as u32 - 4).to_be_bytes(), crc32fast::hash(&chunk).to_be_bytes());
    [&file[..33], &length, &chunk, &crc, &file[file.len() - 12..]].concat()
}

fn pixels_of(file: &[u8]) -> Vec<u8> {
    let mut reader = ::png::Decoder::new(std::io::Cursor::new(file)).read_info().unwrap();
    let mut pixels = vec![0; reader.output_buffer_size().unwrap()];
    reader.next_frame(&mut pixels).unwrap();
    pixels
}

fn deflated(stream: &[u8], level: u32) -> Vec<u8> {
    let mut packed = Vec::new();
    std::io::Read::read_to_end(
        &mut flate2::read::ZlibEncoder::new(stream, flate2::Compression::new(level)),
        &mut packed,
    )
    .unwrap();
    packed
}

#[test]
fn a_png_with_nothing_left_of_its_header() {
    for channels in [1, 3, 4] {
        assert_restored(&carriers::png(&carriers::picture(Look::Photo, 36, 20, channels, 1)), &[(16, &[0; 17])]);
    }
}

#[test]
fn a_png_that_has_lost_carriage_returns() {
    for lost in 0..=4 {
        let with_line_ends = |stream: &[u8]| {
            let mut stream = stream.to_vec();
            (0..lost).for_each(|number| stream[5 + 400 * number..][..2].copy_from_slice(b"\r\n"));
            (0..9).for_each(|number| stream[20 + 109 * number] = b'\n');
            deflated(&stream, 0)
        };
        let sound = with_image_data(&carriers::png(&photo()), with_line_ends);
        let kept = (0..sound.len()).filter(|&at| !sound[at..].starts_with(b"\r\n"));
        assert!(crate::repair(&Vec::from_iter(kept.map(|at| sound[at]))).unwrap().1.bytes == sound, "{lost}");
    }
}

#[test]
fn image_data_under_another_compression_is_repaired_and_noise_is_not() {
    let file = carriers::png(&photo());
    let bare = |stream: &[u8]| deflated(stream, 6)[2..].to_vec();
    for change in [warpsmith_tests::payloads::gzip, bare, <[u8]>::to_vec] {
        assert!(pixels_of(&crate::repair(&with_image_data(&file, change)).unwrap().1.bytes) == photo().samples);
    }
    let mut hopeless =
        with_image_data(&file, |_| [&[0x78, 0x9C, 0xFF], &warpsmith_tests::payloads::noise(300, 1)[..]].concat());
    hopeless[1] = b'?';
    assert!(crate::repair(&hopeless).is_none());
}

#[test]
fn the_last_rows_of_a_picture_that_was_saved_over() {
    let picture = carriers::picture(Look::Photo, 200, 400, 3, 1);
    let file = with_image_data(&carriers::png(&picture), |stream| deflated(stream, 6));
    let (_, repaired, _) = crate::repair(&file[file.len() / 3..]).unwrap();
    let size = [16, 20].map(|at| u32::from_be_bytes(repaired.bytes[at..][..4].try_into().unwrap()));
    assert!(size[0] == 200 && (100..267).contains(&size[1]), "{size:?}");
    assert_eq!(pixels_of(&repaired.bytes).len(), 600 * size[1] as usize);
}

#[test]
fn a_gif_frame_with_swapped_sides() {
    let (mut file, stripes) = (Vec::new(), Vec::from_iter((0..30 * 17).map(|at| (at % 30 / 4 % 2) as u8)));
    let frame = gif::Frame { width: 30, height: 17, buffer: stripes.into(), ..Default::default() };
    gif::Encoder::new(&mut file, 30, 17, &[0, 0, 0, 9, 9, 9]).unwrap().write_frame(&frame).unwrap();
    let sides = memchr::memmem::rfind(&file, &[30, 0, 17, 0]).unwrap();
    assert_restored(&file, &[(sides, &[17, 0, 30, 0])]);
}
