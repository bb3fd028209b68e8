//! Films, which FFmpeg makes here too.

use std::process::Command;

use warpsmith_tests::carriers::{self, Look, Picture};
use warpsmith_tests::drawings::{Drawing, painted, printed, qr};

use crate::{Desk, Outcome, search};

/// Twenty frames of a photo that drifts, each as `change` leaves it.
fn film(codec: &[&str], change: impl Fn(usize, Picture) -> Picture) -> Vec<u8> {
    let (desk, scene) = (Desk::new(), carriers::picture(Look::Photo, 320, 120, 3, 1));
    for number in 0..20 {
        let samples = scene.samples[3 * 320 * number..][..3 * 320 * 96].to_vec();
        desk.put(&format!("{number}.png"), &carriers::png(&change(number, Picture { height: 96, samples, ..scene })));
    }
    let mut command = Command::new("ffmpeg");
    assert!(
        command
            .current_dir(desk.path(""))
            .args(["-v", "error", "-i", "%d.png"])
            .args(codec)
            .arg("film.mkv")
            .status()
            .unwrap()
            .success()
    );
    std::fs::read(desk.path("film.mkv")).unwrap()
}

const LOSSY: &[&str] = &["-c:v", "mpeg4", "-q:v", "2"];

fn with(frame: Picture, drawing: &Drawing) -> Picture {
    painted(frame, drawing, |pixel, ink| pixel.fill(if ink { 0 } else { 255 }))
}

#[test]
fn what_one_frame_shows_is_found_and_what_stays_is_not() {
    if !warpsmith_tests::has_ffmpeg() {
        return;
    }
    for (drawing, text) in [(qr("meet at noon", 3), "meet at noon"), (printed("flag{one_frame}", 1), "flag{one_frame}")]
    {
        let found = search(&film(LOSSY, |number, frame| if number == 11 { with(frame, &drawing) } else { frame }));
        assert!(
            found.findings.iter().any(|(own, bytes)| bytes == text.as_bytes() && own["steps"][0] == "video:12"),
            "{:#}",
            found.report
        );
    }
    let slow = [LOSSY, &["-vf", "setpts=5*PTS", "-r", "5"]].concat();
    assert_eq!(search(&film(&slow, |_, frame| with(frame, &qr("meet at noon", 3)))).code, 1);
}

#[test]
fn the_low_bits_of_any_lossless_frame_are_read() {
    if !warpsmith_tests::has_ffmpeg() {
        return;
    }
    let file = film(&["-c:v", "ffv1"], |number, mut frame| {
        (number == 7).then(|| frame.hide("b1,rgb,lsb,xy", 0, b"flag{in_the_eighth_frame}"));
        frame
    });
    assert_eq!(search(&file).findings[0].0["flags"][0], "flag{in_the_eighth_frame}");

    let desk = Desk::new();
    let outcome = Outcome::of(desk.put("film", &file).command().env("PATH", "").args(["extract", "film"]), b"");
    assert!(outcome.code == 2 && outcome.text().contains("install FFmpeg"), "{}", outcome.text());
}
