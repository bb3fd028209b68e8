//! The rarer carriers. The FLAC file is libFLAC's, and the WebP file libwebp's.

use super::samples::le;
use super::*;

const RAMP: &[u8] = include_bytes!("files/ramp.flac");
const ALPHA: &[u8] = include_bytes!("files/alpha.webp");

/// Two rows of three pixels.
const PIXELS: [u8; 18] = [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18];

fn ramp(bytes: fn(i16) -> [u8; 2]) -> Vec<u8> {
    (0..32).flat_map(|index| bytes(100 * index - 1500)).collect()
}

fn big_chunk(kind: &[u8], data: &[u8]) -> Vec<u8> {
    [kind, &(data.len() as u32).to_be_bytes(), data].concat()
}

fn recordings() -> Vec<Vec<u8>> {
    let (big, little) = (ramp(i16::to_be_bytes), ramp(i16::to_le_bytes));
    let common = big_chunk(b"COMM", b"\0\x02\0\0\0\x10\0\x10\x40\x0B\xFA\0\0\0\0\0\0\0");
    let aiff = [b"AIFF", &common[..], &big_chunk(b"ANNO", b"note"), &big_chunk(b"SSND", &[&[0; 8], &big[..]].concat())]
        .concat();
    let au = [b".snd", [28u32, 64, 3, 8000, 2].map(u32::to_be_bytes).as_flattened(), b"note", &big].concat();
    let format = big_chunk(b"fmt ", b"\0\x01\0\x02\0\0\x1F\x40\0\0\x7D\0\0\x04\0\x10");
    let rifx = big_chunk(b"RIFX", &[b"WAVE", &format[..], &big_chunk(b"data", &big)].concat());
    let wide = |kind: &[u8], data: &[u8]| {
        [kind, b"\x2E\x91\xCF\x11\xA5\xD6\x28\xDB\0\0\0\0", &le(&[(24 + data.len(), 8)]), data].concat()
    };
    let format = wide(b"fmt ", &le(&[(1, 2), (2, 2), (8000, 4), (32000, 4), (4, 2), (16, 2)]));
    let wave64 = wide(b"riff", &[&b"wave"[..], &[0; 12], &format, &wide(b"data", &little)].concat());
    vec![big_chunk(b"FORM", &aiff), au, rifx, wave64, RAMP.into()]
}

fn pictures() -> Vec<Vec<u8>> {
    let bgr = |row: usize| {
        PIXELS[9 * row..][..9].chunks(3).flat_map(|pixel| [pixel[2], pixel[1], pixel[0]]).collect::<Vec<_>>()
    };
    let tga = |kind: u8, descriptor: u8| [&[0, 0, kind][..], &[0; 9], &[3, 0, 2, 0, 24, descriptor]].concat();
    let footer = [&[0; 8][..], b"TRUEVISION-XFILE.\0"].concat();
    let mut pcx = Vec::new();
    let mut writer = pcx::WriterRgb::new(&mut pcx, (3, 2), (72, 72)).unwrap();
    PIXELS.chunks(9).for_each(|row| writer.write_row(row).unwrap());
    writer.finish().unwrap();
    vec![
        [tga(2, 0), bgr(1), bgr(0)].concat(),
        [tga(10, 0x20), vec![5], bgr(0), bgr(1), footer].concat(),
        qoi::encode_to_vec(PIXELS, 3, 2).unwrap(),
        pcx,
    ]
}

fn icon() -> Vec<u8> {
    let picture =
        [le(&[(40, 4), (1, 4), (2, 4), (1, 2), (32, 2), (0, 8), (0, 8), (0, 8)]), vec![3, 2, 1, 4], vec![0; 4]]
            .concat();
    [le(&[(0, 2), (1, 2), (1, 2), (0, 8), (picture.len(), 4), (22, 4)]), picture].concat()
}

pub(super) fn examples() -> Vec<Vec<u8>> {
    [recordings(), pictures(), vec![icon(), ALPHA.into()]].concat()
}

#[test]
fn each_recording_gives_little_endian_samples_and_shows_a_trailer() {
    for file in recordings() {
        let contents = read_clean(&file);
        let Samples::Sound(Sound { channels: 2, sample_bytes: 2, rate: 8000, .. }) = contents.surfaces[0].samples
        else {
            panic!("{:?}", contents.surfaces[0].samples)
        };
        assert_eq!(contents.surfaces[0].bytes, ramp(i16::to_le_bytes), "{}", contents.format);
        assert_eq!(regions(&read(&[&file[..], b"appended"].concat()), Role::Stray), [("trailer", &b"appended"[..])]);
    }
    assert!(fields(&read(RAMP)).contains(&("TITLE", "Ramp")));
    assert_eq!(fields(&read(&super::samples::ogg())), [("Vendor", "lib"), ("TITLE", "A air")]);
}

#[test]
fn each_picture_gives_its_pixels_and_shows_a_trailer() {
    for file in pictures() {
        let contents = read_clean(&file);
        assert_eq!(samples(&contents.surfaces[0]), widen(&PIXELS), "{}", contents.format);
        assert_eq!(regions(&read(&[&file[..], b"appended"].concat()), Role::Stray), [("trailer", &b"appended"[..])]);
    }
}

#[test]
fn an_icons_picture_is_a_member_without_its_mask() {
    assert_eq!(samples(&read_clean(&read_clean(&icon()).members[0].to_vec()).surfaces[0]), [1, 2, 3, 4]);
}

#[test]
fn a_lossy_webp_keeps_its_alpha() {
    let surface = &read(ALPHA).surfaces[0];
    assert!(picture(surface).is_lossy);
    assert!(samples(surface).into_iter().skip(3).step_by(4).eq((0..24).map(|index| 10 * index)));
}

#[test]
fn what_is_recognised_and_not_opened_is_named() {
    let cabinet = read(&[&b"MSCF\0\0\0\0"[..], &noise(99)].concat());
    assert_warns(&cabinet, "Cabinet, which is not opened");
    assert_eq!(cabinet.gaps.len(), 1);
}
