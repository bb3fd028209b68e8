use std::io::Write;

use ::png::{BitDepth, ColorType, Filter};

use super::*;
use crate::DecodeError;

fn zlib(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn chunk(kind: &[u8; 4], data: &[u8]) -> Vec<u8> {
    let body = [kind, data].concat();
    [&(data.len() as u32).to_be_bytes()[..], &body, &crc32fast::hash(&body).to_be_bytes()].concat()
}

/// `format` is the depth, the colour type and the interlacing.
fn assemble(width: u32, height: u32, format: [u8; 3], chunks: &[Vec<u8>]) -> Vec<u8> {
    let header = [&width.to_be_bytes()[..], &height.to_be_bytes(), &[format[0], format[1], 0, 0, format[2]]].concat();
    [&b"\x89PNG\r\n\x1a\n"[..], &chunk(b"IHDR", &header), &chunks.concat(), &chunk(b"IEND", &[])].concat()
}

/// Eight unfiltered rows of ten grey pixels.
fn lines() -> Vec<u8> {
    noise(80).chunks(10).flat_map(|row| [&[0], row].concat()).collect()
}

fn grey(height: u32, stream: &[u8]) -> Vec<u8> {
    assemble(10, height, [8, 0, 0], &[chunk(b"IDAT", stream)])
}

fn interlaced() -> Vec<u8> {
    // Every byte is a valid filter type, wherever the rows of the passes begin.
    let stream: Vec<u8> = noise(27).iter().map(|byte| byte % 5).collect();
    assemble(9, 5, [2, 3, 1], &[chunk(b"PLTE", &noise(12)), chunk(b"IDAT", &zlib(&stream))])
}

fn animation() -> Vec<u8> {
    let mut file = Vec::new();
    let mut encoder = ::png::Encoder::new(&mut file, 4, 3);
    encoder.set_animated(2, 0).unwrap();
    let mut writer = encoder.write_header().unwrap();
    writer.write_image_data(&noise(12)).unwrap();
    writer.set_frame_dimension(2, 2).unwrap();
    writer.write_image_data(&noise(4)).unwrap();
    writer.finish().unwrap();
    file
}

fn annotated() -> Vec<u8> {
    let chunks = [
        chunk(b"zTXt", &[b"Comment\0\0", &zlib(b"packed")[..]].concat()),
        chunk(b"iTXt", b"Title\0\0\0en\0\0plain"),
        chunk(b"gAMA", b"1234more"),
        chunk(b"IDAT", &[&zlib(&lines())[..], b"behind"].concat()),
        chunk(b"prIv", b"private"),
    ];
    [&assemble(10, 8, [8, 0, 0], &chunks)[..], b"appended"].concat()
}

pub(super) fn examples() -> Vec<Vec<u8>> {
    vec![annotated(), interlaced(), animation(), encode(ColorType::Rgba, BitDepth::Sixteen, Filter::Paeth).0]
}

/// A 16×5 picture and its rows.
fn encode(colour: ColorType, depth: BitDepth, filter: Filter) -> (Vec<u8>, Vec<u8>) {
    let rows = noise(16 * 5 * colour.samples() * depth as usize / 8);
    let mut file = Vec::new();
    let mut encoder = ::png::Encoder::new(&mut file, 16, 5);
    encoder.set_color(colour);
    encoder.set_depth(depth);
    encoder.set_filter(filter);
    encoder.write_header().unwrap().write_image_data(&rows).unwrap();
    (file, rows)
}

#[test]
fn every_filter_and_pixel_size_gives_the_stored_samples() {
    for colour in [ColorType::Grayscale, ColorType::GrayscaleAlpha, ColorType::Rgb, ColorType::Rgba] {
        for filter in [Filter::NoFilter, Filter::Sub, Filter::Up, Filter::Avg, Filter::Paeth] {
            let (file, rows) = encode(colour, BitDepth::Eight, filter);
            assert_eq!(samples(&read_clean(&file).surfaces[0]), widen(&rows));
            let (file, rows) = encode(colour, BitDepth::Sixteen, filter);
            let words: Vec<_> = rows.as_chunks().0.iter().map(|&word| u16::from_be_bytes(word)).collect();
            assert_eq!(samples(&read_clean(&file).surfaces[0]), words);
        }
    }
}

#[test]
fn narrow_samples_are_unpacked_and_not_scaled() {
    let (file, rows) = encode(ColorType::Grayscale, BitDepth::Two, Filter::Paeth);
    let surface = &read_clean(&file).surfaces[0];
    let expected: Vec<_> = rows.iter().flat_map(|byte| [6, 4, 2, 0].map(|shift| byte >> shift & 3)).collect();
    assert_eq!(samples(surface), widen(&expected));
    assert_eq!(cells(surface, picture(surface).stored), rows);
}

#[test]
fn a_palette_gives_indices_colours_and_alpha() {
    let chunks = [chunk(b"PLTE", &[1, 2, 3, 4, 5, 6]), chunk(b"tRNS", &[9]), chunk(b"IDAT", &zlib(&[0, 0b1000_0000]))];
    let surface = &read_clean(&assemble(2, 1, [1, 3, 0], &chunks)).surfaces[0];
    assert_eq!(samples(surface), [4, 5, 6, 255, 1, 2, 3, 9]);
    assert_eq!(cells(surface, picture(surface).indices.unwrap()), [1, 0]);
}

#[test]
fn interlaced_rows_match_the_png_crate() {
    let file = interlaced();
    let mut expected = [0; 3 * 5];
    ::png::Decoder::new(std::io::Cursor::new(&file)).read_info().unwrap().next_frame(&mut expected).unwrap();
    let surface = &read_clean(&file).surfaces[0];
    assert_eq!(cells(surface, picture(surface).stored), expected);
}

#[test]
fn each_frame_is_a_surface() {
    let frames: Vec<_> = read_clean(&animation()).surfaces.iter().map(samples).collect();
    assert_eq!(frames, [widen(&noise(12)), widen(&noise(4))]);
}

#[test]
fn chunks_become_regions_by_role() {
    let contents = read(&annotated());
    assert_eq!(regions(&contents, Role::Metadata), [("chunk1-zTXt", &b"packed"[..]), ("chunk2-iTXt", b"plain")]);
    assert_eq!(regions(&contents, Role::Unknown), [("chunk5-prIv", &b"private"[..])]);
    let stray = [("trailer", &b"appended"[..]), ("IDAT-after-zlib", b"behind"), ("chunk3-gAMA", b"more")];
    assert_eq!(regions(&contents, Role::Stray), stray);
}

#[test]
fn damage_is_named_and_read_past() {
    let intact = grey(8, &zlib(&lines()));
    let end = intact.len() - 12;
    let cases: [(usize, &[u8], &str); 10] = [
        (0, b"\0\0\0\0", "signature"),
        (16, &[0, 0, 0, 0], "CRC shows 10×8"),
        (20, &[0, 0, 0, 3], "CRC shows 10×8"),
        (20, &[0x7F, 0, 0, 0], "CRC shows 10×8"),
        (16, &[0, 0, 0, 1, 0, 0, 0, 1], "CRC shows 10×8"),
        (23, &[3, 8, 0, 0, 0, 0, 0xAA], "5 more rows"),
        (33, &[0, 0xAA, 0, 0], "IDAT chunk claims"),
        (37, b"\xABDET", "is IDAT"),
        (end - 4, b"CSUM", "wrong CRC in the IDAT"),
        (end - 8, b"CSUM", "Adler"),
    ];
    for (at, bytes, warning) in cases {
        let mut file = intact.clone();
        file[at..][..bytes.len()].copy_from_slice(bytes);
        let contents = read(&file);
        assert_warns(&contents, warning);
        assert_eq!(samples(&contents.surfaces[0]), widen(&noise(80)), "{warning}");
        assert_eq!(regions(&contents, Role::Stray), [], "{warning}");
    }
}

#[test]
fn a_conversion_to_cr_lf_is_undone() {
    let file = grey(8, &zlib(&lines()));
    let converted = file.split(|&byte| byte == b'\n').collect::<Vec<_>>().join(&b"\r\n"[..]);
    assert_eq!(samples(&read(&converted).surfaces[0]), widen(&noise(80)));
}

#[test]
fn rows_past_a_signed_height_are_both_rows_and_stray() {
    let contents = read(&grey(6, &zlib(&lines())));
    assert_eq!(samples(&contents.surfaces[0]), widen(&noise(80)));
    assert_eq!(regions(&contents, Role::Stray), [("after-rows", &lines()[66..])]);
}

#[test]
fn a_cut_off_file_keeps_its_partial_row() {
    let stored_block = [&[0x78, 0x01, 1, 88, 0, !88, 0xFF], &lines()[..]].concat();
    let contents = read(&grey(8, &stored_block)[..41 + 7 + 2 * 11 + 5]);
    assert_warns(&contents, "cut off");
    assert_eq!(samples(&contents.surfaces[0]), widen(&[&noise(80)[..24], &[0; 6]].concat()));
}

#[test]
fn a_bomb_stops_at_the_limit() {
    let bomb = zlib(&vec![0; 65 << 20]);
    let text = chunk(b"zTXt", &[b"Comment\0\0", &bomb[..]].concat());
    let contents = read(&assemble(10, 8, [8, 0, 0], &[chunk(b"IDAT", &bomb), text]));
    assert_eq!(contents.gaps.iter().filter(|gap| gap.reason.contains("compression bomb")).count(), 2);
    assert!(contents.surfaces[0].bytes.len() < 1 << 20);
    assert!(contents.regions.iter().all(|region| region.bytes.len() < 1 << 20));
}

#[test]
fn hopeless_files_are_refused_with_the_cause() {
    let data = [chunk(b"IDAT", &zlib(&lines()))];
    assert_refused(&grey(8, &[])[..20], "cut off inside the header");
    assert_refused(&assemble(10, 8, [8, 1, 0], &data), "colour type 1");
    assert_refused(&assemble(10, 8, [3, 2, 0], &data), "bit depth 3");
    assert_refused(&assemble(10, 8, [8, 0, 0], &[]), "no IDAT");
    let huge = decode(&assemble(1 << 20, 1 << 20, [8, 0, 0], &data));
    assert_eq!(huge.unwrap_err(), DecodeError::OverLimit { pixels: 1 << 40 });
}

#[test]
fn two_gaps_in_a_row_have_names_of_their_own() {
    let file = &examples()[0];
    let (start, rest) = file.split_at(33);
    let contents = read(&[start, b"\xFF first \xFF\xFF\xFF\xFFIDAT second", rest].concat());
    let gaps = regions(&contents, Role::Stray);
    assert!(gaps[0].0 == "gap1" && gaps[1].0 == "gap1-1", "{gaps:?}");
}
