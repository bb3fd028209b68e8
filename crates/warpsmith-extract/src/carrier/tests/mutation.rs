//! Whatever is done to a file, its decoder neither panics nor breaks the promises of the model.

use std::collections::HashSet;

use super::*;

const MUTANTS: usize = 300;

fn mutate(file: &mut Vec<u8>, random: &mut fastrand::Rng) {
    let at = random.usize(..file.len());
    match random.u8(..10) {
        0 => file.truncate(at + 1),
        1 => file.insert(at, random.u8(..)),
        2 => file[at..].iter_mut().take(4).for_each(|byte| *byte = 0xFF),
        3 => file[at..].iter_mut().take(4).for_each(|byte| *byte = 0),
        4 | 5 => file[at] = random.u8(..9),
        6 | 7 => file[at] ^= 1 << random.u8(..8),
        _ => file[at] = random.u8(..),
    }
}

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

#[test]
fn mutants_decode_consistently_or_are_refused() {
    let mut random = fastrand::Rng::with_seed(1);
    for original in [super::png::examples(), bmp::examples(), pictures::examples(), containers::examples()].concat() {
        let mut decoded = 0;
        for _ in 0..MUTANTS {
            let mut file = original.clone();
            (0..random.u8(1..4)).for_each(|_| mutate(&mut file, &mut random));
            if let Ok(Some(carrier)) = decode(&file) {
                assert_consistent(&carrier);
                decoded += 1;
            }
        }
        assert!(decoded > 0, "no mutant of {} reached a decoder", original.escape_ascii());
    }
}
