//! Whatever is done to a file, its decoder neither panics nor breaks the promises of the model.

use std::collections::HashSet;

use warpsmith_tests::mutation::for_each_mutant;

use super::*;

/// Room for the decoders' tables, where the picture can be no larger than its few kilobytes of data make it.
const BACKED_BY_DATA: usize = 16 << 20;

/// A header may ask for the largest dictionary, and a short stream may expand as far as any.
const WITH_A_WINDOW: usize = crate::limits::DECODER_BYTES as usize + (128 << 20);

/// A few bytes of BMP, TIFF or WebP can stand for any flat picture, so only the limit on pixels bounds those.
const LARGEST_PICTURE: usize = 8 * crate::limits::PIXELS as usize;

/// Addresses are linear in x and y, so the corners bound them all.
fn assert_inside(surface: &Surface, grid: Grid, offset: isize) {
    assert!(grid.width > 0 && grid.height > 0);
    for (x, y) in [(0, 0), (grid.width - 1, 0), (0, grid.height - 1), (grid.width - 1, grid.height - 1)] {
        assert!(grid.address(x, y).wrapping_add_signed(offset) < surface.bytes.len(), "{grid:?}");
    }
}

fn assert_consistent(contents: &Contents) {
    for surface in &contents.surfaces {
        match &surface.samples {
            Samples::Picture(picture) => {
                let colours = match picture.colour {
                    Colour::Grey(grey) => [grey; 3],
                    Colour::Rgb(rgb) => rgb,
                };
                for low in colours.into_iter().chain(picture.alpha) {
                    assert_inside(surface, picture.pixels, low as isize);
                    assert_inside(surface, picture.pixels, low as isize + picture.high_byte.unwrap_or(0));
                }
                picture.indices.into_iter().chain([picture.stored]).for_each(|grid| assert_inside(surface, grid, 0));
                assert!((1..=16).contains(&picture.depth));
            }
            &Samples::Sound(Sound { channels, sample_bytes, .. }) => {
                assert_eq!(surface.bytes.len() % (usize::from(channels) * usize::from(sample_bytes)), 0);
            }
            Samples::Bytes => assert!(!surface.bytes.is_empty()),
        }
    }
    let mut names = HashSet::new();
    for name in contents.regions.iter().map(|region| &region.name) {
        assert!(names.insert(name), "{name} occurs twice");
        assert!(name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-'), "{name}");
    }
}

/// A wrong CRC in a PNG's header starts a slow search for the real size, and keeps a false one from being believed. So
/// it is put right in all but a few files.
fn with_sound_png_header(file: &[u8]) -> Vec<u8> {
    const ONE_LEFT_IN: u32 = 128;
    let (checked, crc) = (12..29, 29..33);
    let mut file = file.to_vec();
    let is_png = file.len() >= crc.end && file[checked.clone()].starts_with(b"IHDR");
    if is_png && !crc32fast::hash(&file).is_multiple_of(ONE_LEFT_IN) {
        let sound = crc32fast::hash(&file[checked]);
        file[crc].copy_from_slice(&sound.to_be_bytes());
    }
    file
}

fn survive(format: &str, max_bytes: usize) {
    let mut examples = [
        super::png::examples(),
        bmp::examples(),
        pictures::examples(),
        containers::examples(),
        jpeg::examples(),
        rarer::examples(),
        documents::examples(),
        captures::examples(),
        packed::examples(),
        films::examples(),
        unseen::examples(),
    ]
    .concat();
    examples.retain(|example| decode(example).unwrap().unwrap().format == format);
    for_each_mutant(&examples, max_bytes, |file| {
        let file = &with_sound_png_header(file);
        if let Ok(Some(contents)) = decode(file) {
            assert_consistent(&contents);
            // The members of a film would each start FFmpeg.
            if !matches!(contents.format, "mp4" | "matroska" | "avi") {
                contents.members.iter().for_each(|member| _ = member.unpack(1 << 20));
            }
        }
        if let Some((_, repaired, parsed)) = crate::repair(file) {
            assert!(repaired.bytes != *file && parsed.length <= repaired.bytes.len());
        }
    });
}

macro_rules! survives {
    ($($test:ident: $format:literal, $max_bytes:expr;)*) => {$(
        #[test]
        fn $test() {
            survive($format, $max_bytes);
        }
    )*};
}

survives! {
    damaged_png: "png", BACKED_BY_DATA;
    damaged_gif: "gif", BACKED_BY_DATA;
    damaged_pnm: "pnm", BACKED_BY_DATA;
    damaged_jpeg: "jpeg", BACKED_BY_DATA;
    damaged_qoi: "qoi", BACKED_BY_DATA;
    damaged_pcx: "pcx", BACKED_BY_DATA;
    damaged_tga: "tga", BACKED_BY_DATA;
    damaged_ico: "ico", BACKED_BY_DATA;
    damaged_bmp: "bmp", LARGEST_PICTURE;
    damaged_tiff: "tiff", LARGEST_PICTURE;
    damaged_webp: "webp", LARGEST_PICTURE;
    damaged_wav: "wav", BACKED_BY_DATA;
    damaged_aiff: "aiff", BACKED_BY_DATA;
    damaged_au: "au", BACKED_BY_DATA;
    damaged_flac: "flac", BACKED_BY_DATA;
    damaged_zip: "zip", BACKED_BY_DATA;
    damaged_ar: "ar", BACKED_BY_DATA;
    damaged_pdf: "pdf", LARGEST_PICTURE;
    damaged_compound: "compound", BACKED_BY_DATA;
    damaged_rtf: "rtf", BACKED_BY_DATA;
    damaged_mail: "mail", BACKED_BY_DATA;
    damaged_text: "text", BACKED_BY_DATA;
    damaged_woff: "woff", LARGEST_PICTURE;
    damaged_mp4: "mp4", BACKED_BY_DATA;
    damaged_mp3: "mp3", BACKED_BY_DATA;
    damaged_matroska: "matroska", BACKED_BY_DATA;
    damaged_avi: "avi", BACKED_BY_DATA;
    damaged_midi: "midi", BACKED_BY_DATA;
    damaged_sqlite: "sqlite", BACKED_BY_DATA;
    damaged_sqlite_wal: "sqlite-wal", BACKED_BY_DATA;
    damaged_git_pack: "git-pack", BACKED_BY_DATA;
    damaged_git_object: "git-object", BACKED_BY_DATA;
    damaged_cab: "cab", BACKED_BY_DATA;
    damaged_cpio: "cpio", BACKED_BY_DATA;
    damaged_pcap: "pcap", WITH_A_WINDOW;
    damaged_btsnoop: "btsnoop", BACKED_BY_DATA;
    damaged_pcapng: "pcapng", WITH_A_WINDOW;
    damaged_squashfs: "squashfs", WITH_A_WINDOW;
    damaged_compress: "compress", WITH_A_WINDOW;
    damaged_lz4: "lz4", WITH_A_WINDOW;
    damaged_lzip: "lzip", WITH_A_WINDOW;
    damaged_brotli: "brotli", WITH_A_WINDOW;
    damaged_psd: "psd", LARGEST_PICTURE;
}
