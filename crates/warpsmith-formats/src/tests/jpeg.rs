//! JPEG's coefficients. The files are one picture of ramps, written by libjpeg in three ways.

use super::*;

pub(super) const BASELINE: &[u8] = include_bytes!("files/baseline.jpg");
const PROGRESSIVE: &[u8] = include_bytes!("files/progressive.jpg");
const RESTARTS: &[u8] = include_bytes!("files/restarts.jpg");

pub(super) fn examples() -> Vec<Vec<u8>> {
    let exif = warpsmith_tests::payloads::exif(&[(271, b"Acme"), (315, b"An artist")]);
    let iptc = b"Photoshop 3.0\08BIM\x04\x04\0\0\0\0\0\x0A\x1C\x02\x19\0\x05tides";
    let with_iptc = [
        b"\xFF\xD8\xFF\xED\0\x26",
        &iptc[..],
        &warpsmith_tests::payloads::jpeg(&[b"Exif\0\0", &exif[..]].concat())[2..],
    ]
    .concat();
    let trailers = b"note\0\0\0\x04cbipcbbl\0\x01\0\0\0\x0A\xA1\xB2\xC3\xD4[{\"offset\":0}]jxrs\x16\0\0\0SEFH\0\0\0\0\0\0\0\0\x0C\0\0\0SEFT";
    vec![BASELINE.into(), PROGRESSIVE.into(), RESTARTS.into(), [&with_iptc[..], trailers].concat()]
}

fn real_blocks(file: &[u8]) -> Vec<[i16; 64]> {
    let components = read(file).coefficients.unwrap().components;
    let rows = components
        .iter()
        .flat_map(|own| own.blocks.chunks(own.padded[0]).take(own.real[1]).map(|row| &row[..own.real[0]]));
    rows.flatten().copied().collect()
}

#[test]
fn each_coding_gives_the_same_coefficients() {
    let blocks = real_blocks(BASELINE);
    assert_eq!(blocks.len(), 7 * 5 + 2 * 4 * 3);
    assert!(real_blocks(PROGRESSIVE) == blocks && real_blocks(RESTARTS) == blocks);
    // The first block's mean brightness, from the ramps' formula.
    let brightness = |(x, y): (f64, f64)| 0.299 * 4.0 * x + 0.587 * 6.0 * y + 0.114 * x * y;
    let step = read(BASELINE).coefficients.unwrap().components[0].steps[0];
    assert!((f64::from(blocks[0][0]) * f64::from(step) / 8.0 + 128.0 - brightness((3.5, 3.5))).abs() < 1.5);
}

#[test]
fn a_damaged_scan_is_read_as_far_as_it_goes_and_again_after_a_restart() {
    let (whole, cut) = (real_blocks(BASELINE), &BASELINE[..BASELINE.len() - 100]);
    assert_warns(&read(cut), "ends early");
    assert_eq!(real_blocks(cut)[..7], whole[..7]);

    let mut corrupt = RESTARTS.to_vec();
    let first_restart = memchr::memmem::find(&corrupt, b"\xFF\xD0").unwrap();
    corrupt.drain(first_restart - 20..first_restart);
    assert_eq!(real_blocks(&corrupt)[28..35], whole[28..35]);
}

#[test]
fn bytes_between_the_last_block_and_the_end_marker_are_a_region() {
    let file = [&BASELINE[..BASELINE.len() - 2], b"slipped in before the end\xFF\xD9"].concat();
    assert_eq!(regions(&read(&file), Role::Vendor)[0].1, b"slipped in before the end");
}

#[test]
fn metadata_has_names_and_each_known_trailer_its_own_size() {
    let contents = read(&examples()[3]);
    assert_eq!(fields(&contents), [("Keywords", "tides"), ("Make", "Acme"), ("Artist", "An artist")]);
    assert_eq!(contents.regions.iter().filter(|region| region.place.contains("a trailer of")).count(), 4);
    assert_eq!(regions(&contents, Role::Vendor), []);
}
