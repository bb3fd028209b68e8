//! Whatever is done to a file, its decoder neither panics nor breaks the promises of the model.

use std::collections::HashSet;

use warpsmith_tests::mutation::for_each_mutant;

use super::*;

/// Room for the decoders' tables; the files have a few kilobytes at most.
const MAX_BYTES: usize = 16 << 20;

/// Addresses are linear in x and y, so the corners bound them all.
fn assert_inside(surface: &Surface, grid: Grid, offset: isize) {
    assert!(grid.width > 0 && grid.height > 0);
    for (x, y) in [(0, 0), (grid.width - 1, 0), (0, grid.height - 1), (grid.width - 1, grid.height - 1)] {
        assert!(grid.address(x, y).wrapping_add_signed(offset) < surface.bytes.len(), "{grid:?}");
    }
}

fn assert_consistent(carrier: &Carrier) {
    for surface in &carrier.surfaces {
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
            &Samples::Sound { channels, sample_bytes } => {
                assert_eq!(surface.bytes.len() % (usize::from(channels) * usize::from(sample_bytes)), 0);
            }
            Samples::Bytes => assert!(!surface.bytes.is_empty()),
        }
    }
    let mut names = HashSet::new();
    for name in carrier.regions.iter().map(|region| &region.name) {
        assert!(names.insert(name), "{name} occurs twice");
        assert!(name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-'), "{name}");
    }
}

fn survive(examples: &[Vec<u8>]) {
    assert!(examples.iter().all(|example| matches!(decode(example), Ok(Some(_)))));
    for_each_mutant(examples, MAX_BYTES, |file| {
        if let Ok(Some(carrier)) = decode(file) {
            assert_consistent(&carrier);
        }
    });
}

#[test]
fn damaged_png() {
    survive(&super::png::examples());
}

#[test]
fn damaged_bmp() {
    survive(&bmp::examples());
}

#[test]
fn damaged_pictures() {
    survive(&pictures::examples());
}

#[test]
fn damaged_containers() {
    survive(&containers::examples());
}
