//! GIF, TIFF, WebP and PNM.

use std::io::Cursor;

use tiff::encoder::{Compression, DeflateLevel, Predictor, TiffEncoder, colortype};

use super::*;

fn gif() -> Vec<u8> {
    let mut encoder = gif::Encoder::new(Vec::new(), 2, 5, &noise(768)).unwrap();
    encoder.set_repeat(gif::Repeat::Infinite).unwrap();
    encoder.write_raw_extension(gif::Extension::Comment.into(), &[b"hel", b"lo"]).unwrap();
    for interlaced in [false, true] {
        let buffer = (0..10).collect();
        encoder.write_frame(&gif::Frame { width: 2, height: 5, interlaced, buffer, ..Default::default() }).unwrap();
    }
    encoder.into_inner().unwrap()
}

fn words() -> Vec<u16> {
    noise(48).as_chunks().0.iter().map(|&word| u16::from_le_bytes(word)).collect()
}

fn two_page_tiff(compression: Compression, predictor: Predictor) -> Vec<u8> {
    let mut file = Cursor::new(Vec::new());
    let mut encoder = TiffEncoder::new(&mut file).unwrap().with_compression(compression).with_predictor(predictor);
    encoder.write_image::<colortype::RGB8>(5, 4, &noise(60)).unwrap();
    encoder.write_image::<colortype::RGBA16>(3, 2, &words()).unwrap();
    file.into_inner()
}

/// A big-endian TIFF with `data` at byte 8, and tags whose values are all SHORT.
fn tiff(data: &[u8], tags: &[(u16, &[u16])]) -> Vec<u8> {
    let mut file = [b"MM\0*\0\0\0\0", data].concat();
    let mut directory = (tags.len() as u16).to_be_bytes().to_vec();
    for &(tag, values) in tags {
        let mut field: Vec<u8> = values.iter().flat_map(|value| value.to_be_bytes()).collect();
        if field.len() > 4 {
            let offset = (file.len() as u32).to_be_bytes().to_vec();
            file.extend(std::mem::replace(&mut field, offset));
        }
        field.resize(4, 0);
        directory.extend([tag, 3, 0, values.len() as u16].iter().flat_map(|value| value.to_be_bytes()).chain(field));
    }
    let offset = file.len() as u32;
    file[4..8].copy_from_slice(&offset.to_be_bytes());
    [file, directory, vec![0; 4]].concat()
}

fn palette_tiff() -> Vec<u8> {
    let map = [0x0101, 0x0202, 0x0303, 0x0404, 0x0505, 0x0606];
    tiff(&[0x80], &[(256, &[2]), (257, &[1]), (262, &[3]), (273, &[8]), (279, &[1]), (320, &map)])
}

/// 9×1 pixels of grey and alpha: two tiles in each of two planes.
fn planar_tiled_tiff() -> Vec<u8> {
    let shape: [(u16, &[u16]); 5] = [(256, &[9]), (257, &[1]), (258, &[8, 8]), (277, &[2]), (284, &[2])];
    let tiles: [(u16, &[u16]); 4] = [(322, &[8]), (323, &[1]), (324, &[8, 16, 24, 32]), (325, &[8; 4])];
    tiff(&(0..32).collect::<Vec<_>>(), &[&shape[..], &tiles].concat())
}

fn webp() -> Vec<u8> {
    let mut file = Vec::new();
    let mut encoder = image_webp::WebPEncoder::new(&mut file);
    encoder.set_exif_metadata(b"camera!".to_vec());
    encoder.encode(&noise(48), 4, 3, image_webp::ColorType::Rgba8).unwrap();
    file
}

const PNM: [(&[u8], &[u16]); 9] = [
    (b"P1\n3 1\n10 1\n", &[1, 0, 1]),
    (b"\xEF\xBB\xBFP2\r\n# note\r\n2 1\r\n300\r\n7 299\r\n", &[7, 299]),
    (b"P3 1 1 15 1 2 3", &[1, 2, 3]),
    (b"P4 3 2\n\xA0\x40", &[1, 0, 1, 0, 1, 0]),
    (b"P5 2 1 255\n\n#", &[10, 35]),
    (b"P5\r\n2 1\r\n255\r\nab", &[97, 98]),
    (b"P5 2 1 255\r\nb", &[10, 98]),
    (b"P6 1 1 65535\n\x01\x02\x03\x04\x05\x06", &[0x0102, 0x0304, 0x0506]),
    (b"P7\nWIDTH 1\nHEIGHT 1\nDEPTH 2\nMAXVAL 255\nTUPLTYPE GRAYSCALE_ALPHA\nENDHDR\nab", &[97, 98]),
];

pub(super) fn examples() -> Vec<Vec<u8>> {
    let mut files = vec![gif(), webp(), palette_tiff(), planar_tiled_tiff()];
    let codings = [Compression::Lzw, Compression::Packbits, Compression::Deflate(DeflateLevel::Fast)];
    files.extend(codings.map(|compression| two_page_tiff(compression, Predictor::Horizontal)));
    files.extend(PNM.map(|(file, _)| file.to_vec()));
    files
}

#[test]
fn gif_frames_are_read_and_woven() {
    let contents = read_clean(&gif());
    let indices: Vec<_> = contents.surfaces.iter().map(|frame| cells(frame, picture(frame).indices.unwrap())).collect();
    assert_eq!(indices, [[0, 1, 2, 3, 4, 5, 6, 7, 8, 9], [0, 1, 6, 7, 4, 5, 8, 9, 2, 3]]);
    assert_eq!(samples(&contents.surfaces[0]), widen(&noise(768)[..30]));
    assert_eq!(regions(&contents, Role::Metadata)[1].1, b"hello");
}

#[test]
fn a_cut_off_gif_keeps_its_frames() {
    let file = gif();
    let contents = read(&file[..file.len() - 8]);
    assert_warns(&contents, "cut off");
    assert_eq!(contents.surfaces.len(), 2);
}

#[test]
fn tiff_pages_survive_each_coding() {
    let codings = [
        (Compression::Uncompressed, Predictor::None),
        (Compression::Packbits, Predictor::None),
        (Compression::Lzw, Predictor::Horizontal),
        (Compression::Deflate(DeflateLevel::Fast), Predictor::Horizontal),
    ];
    for (compression, predictor) in codings {
        let pages: Vec<_> = read_clean(&two_page_tiff(compression, predictor)).surfaces.iter().map(samples).collect();
        assert_eq!(pages, [widen(&noise(60)), words()]);
    }
}

#[test]
fn tiff_palettes_planes_and_odd_depths_are_read_as_stored() {
    assert_eq!(samples(&read_clean(&palette_tiff()).surfaces[0]), [2, 4, 6, 1, 3, 5]);
    let interleaved: Vec<u16> = (0..9).flat_map(|x| [x, 16 + x]).collect();
    assert_eq!(samples(&read_clean(&planar_tiled_tiff()).surfaces[0]), interleaved);
    let white_is_zero = tiff(&[0x12, 0x34, 0x56], &[(256, &[2]), (257, &[1]), (258, &[12]), (262, &[0]), (273, &[8])]);
    assert_eq!(samples(&read_clean(&white_is_zero).surfaces[0]), [0x123, 0x456]);
}

#[test]
fn pictures_that_cannot_be_decoded_give_only_their_container() {
    let jpeg_in_tiff = tiff(&[0; 4], &[(256, &[2]), (257, &[1]), (259, &[7]), (273, &[8]), (279, &[4])]);
    for (file, cause) in [(&jpeg_in_tiff[..], "lossy"), (b"RIFF\x10\0\0\0WEBPVP8 \x04\0\0\0data", "damaged")] {
        let contents = read(file);
        assert_warns(&contents, cause);
        assert!(contents.surfaces.is_empty());
    }
}

#[test]
fn lossless_webp_gives_its_samples() {
    let contents = read_clean(&webp());
    assert_eq!(samples(&contents.surfaces[0]), widen(&noise(48)));
    assert_eq!(regions(&contents, Role::MetadataWithFiles)[0].1, b"camera!");
}

#[test]
fn each_pnm_form_gives_unscaled_samples() {
    for (file, expected) in PNM {
        assert_eq!(samples(&read_clean(file).surfaces[0]), expected, "{}", file.escape_ascii());
    }
}

#[test]
fn appended_bytes_are_stray_and_filler_is_not() {
    for file in [gif(), webp(), palette_tiff(), b"P5 1 1 255\nx".to_vec(), b"P2 1 1 255\n7\n".to_vec()] {
        let contents = read(&[&file[..], b"something appended"].concat());
        assert_eq!(regions(&contents, Role::Stray), [("trailer", &b"something appended"[..])]);
        assert_eq!(regions(&read(&[&file[..], &[0; 100]].concat()), Role::Stray), []);
    }
}

#[test]
fn a_gif_is_read_past_a_false_height() {
    let mut file = gif();
    let descriptor = memchr::memmem::find(&file, b",\0\0\0\0\x02\0\x05\0").unwrap();
    file[descriptor + 7] = 2;
    let contents = read(&file);
    assert_warns(&contents, "more rows");
    assert_eq!(samples(&contents.surfaces[0]), widen(&noise(768)[..30]));
}
