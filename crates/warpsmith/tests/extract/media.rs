//! Drawings and sounds, in files that other programs wrote and at the command line.

use warpsmith_tests::carriers::{self, Look};
use warpsmith_tests::sounds;

use crate::{Desk, photo, search};

/// LAME, oggenc and opusenc each compressed the same Morse code.
#[test]
fn morse_through_each_codec() {
    let files: [&[u8]; 3] =
        [include_bytes!("files/morse.mp3"), include_bytes!("files/morse.ogg"), include_bytes!("files/morse.opus")];
    for file in files {
        assert_eq!(search(file).only().1, b"BRING KEYS 42");
    }
}

/// Zint drew these.
#[test]
fn bar_codes_of_other_kinds() {
    let files: [&[u8]; 4] = [
        include_bytes!("files/aztec.png"),
        include_bytes!("files/code128.png"),
        include_bytes!("files/datamatrix.png"),
        include_bytes!("files/pdf417.png"),
    ];
    for file in files {
        assert_eq!(search(file).only().1, b"flag{other_stripes}");
    }
}

#[test]
fn the_readmes_puzzle() {
    let found = search(include_bytes!("../../../../samples/puzzle.png"));
    assert_eq!(found.findings[0].1, b"flag{one_layer_after_another}");
}

#[test]
fn advice_fits_the_file() {
    let desk = Desk::new();
    desk.put("a.png", &carriers::png(&photo(1))).put("a.bmp", &carriers::bmp(&photo(1))).put("a.txt", b"Good morning.");
    desk.put("a.wav", &sounds::wav(&[&sounds::tune(4, 1)], 0.01));
    let advice = |arguments: &[&str]| {
        let outcome = desk.extract(arguments);
        ["--seeds", "bit plane", "spectrogram", "--pattern"].map(|words| u8::from(outcome.text().contains(words)))
    };
    assert_eq!(advice(&["a.png"]), [0, 1, 0, 0]);
    assert_eq!(advice(&["a.bmp", "--report", "page.html"]), [1, 0, 0, 0]);
    assert_eq!(advice(&["a.wav", "--mask", "?d"]), [0, 0, 1, 0]);
    assert_eq!(advice(&["a.txt"]), [0, 0, 0, 1]);
}

#[test]
fn a_step_that_does_not_fit_is_refused_by_name() {
    let desk = Desk::new();
    desk.put("a.png", &carriers::png(&carriers::picture(Look::Photo, 9, 9, 1, 1)));
    desk.put("a.wav", &sounds::wav(&[&sounds::tune(1, 1)], 0.0));
    let on_picture = [
        "plane:g0",
        "plane:r8",
        "crop:5,5,5,1",
        "crop:0,0,0,1",
        "resize:0x1",
        "twins",
        "frame:0",
        "still:2",
        "qr",
        "dtmf:1",
    ];
    let on_sound = [
        "parity",
        "spectrogram:2:1:1",
        "spectrogram:difference:1:1",
        "keying:1",
        "keying:1:0",
        "keying:1:700:9:2",
        "sstv:1:4294967295",
    ];
    for (file, step) in on_picture.map(|step| ("a.png", step)).into_iter().chain(on_sound.map(|step| ("a.wav", step))) {
        desk.extract([file, "--steps", step]).assert_refused(step);
    }
}
