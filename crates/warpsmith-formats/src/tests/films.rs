//! Films, and the newer pictures.

use super::made::*;
use super::*;

/// The samples that the pictures were made from.
fn ramp() -> Vec<u8> {
    lines(1..=1000)[..768].to_vec()
}

fn flipped() -> Vec<u8> {
    ramp().chunks(48).rev().flatten().copied().collect()
}

fn pixels_of(file: &[u8]) -> Vec<u16> {
    samples(&read_clean(file).surfaces[0])
}

#[test]
fn lossless_pictures_give_their_very_samples() {
    for name in ["bare.jxl", "boxed.jxl", "ramp.jp2", "layers.psd"] {
        assert_eq!(pixels_of(made(name)), widen(&ramp()), "{name}");
        let contents = read(&[made(name), b"and after"].concat());
        assert_eq!(regions(&contents, Role::Stray), [("trailer", &b"and after"[..])], "{name}");
        assert!(!picture(&contents.surfaces[0]).is_lossy, "{name}");
    }
    assert_eq!(pixels_of(&member(&read(made("layers.psd")), "flipped.pam")), widen(&flipped()));
}

#[test]
fn an_animated_webp_says_how_it_is_played() {
    let contents = read_clean(made("played.webp"));
    let delays = contents.surfaces.iter().map(|frame| picture(frame).showing.unwrap().delay_ms);
    assert_eq!(Vec::from_iter(delays), [70, 900]);
}

#[test]
fn heif_gives_each_picture_and_joins_tiles() {
    assert!(read_clean(made("two.heic")).hints[0].contains("not the one that a viewer shows"));
    if !warpsmith_tests::has_ffmpeg() {
        return;
    }
    assert_eq!(pixels_of(&member(&read_clean(made("ramp.avif")), ".pam")), widen(&ramp()));
    for name in ["grid.avif", "two.heic"] {
        let halves = pixels_of(&member(&read_clean(made(name)), ".pam"));
        assert!(
            halves.len() == 3 * 128 * 64 && halves[0] > 200 && halves[3 * 127] < 50 && halves[3 * 127 + 2] > 200,
            "{name}"
        );
    }
}

#[test]
fn films_give_frames_sounds_subtitles_and_attachments() {
    let [avi, matroska, mp4] = ["avi", "mkv", "mp4"].map(|kind| read_clean(made(&format!("film.{kind}"))));
    assert_eq!(member(&matroska, "attachments/small.txt"), b"small\n");
    assert!(mp4.has_coded_sound && names(&mp4) == ["sound 2.wav", "subtitles 1.srt"]);
    for (_, file) in made_like("film.") {
        assert_eq!(regions(&read(&[file, b"and after"].concat()), Role::Stray), [("trailer", &b"and after"[..])]);
    }
    if !warpsmith_tests::has_ffmpeg() {
        return;
    }
    for film in [&avi, &matroska] {
        let frames = Vec::from_iter(film.videos[0].frames(0).unwrap().map(|frame| frame.samples));
        assert!(frames == [ramp(), ramp()] && film.videos[0].describe() == Ok((true, 25.0)));
        assert!(matches!(
            read(&member(film, "sound 1.wav")).surfaces[0].samples,
            Samples::Sound(Sound { rate: 8000, .. })
        ));
    }
    assert!([&matroska, &mp4].iter().all(|film| holds(&member(film, ".srt"), "spoken words")));
    assert_eq!(mp4.videos[0].frames(1).unwrap().count(), 1);
}

pub(super) fn examples() -> Vec<Vec<u8>> {
    ["film.", ".avif", ".heic", ".psd"].into_iter().flat_map(made_like).map(|(_, file)| file.to_vec()).collect()
}
