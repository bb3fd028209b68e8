//! Hears Morse code.

use std::collections::HashSet;
use warpsmith_text::transform::Transform;

use warpsmith_media::audio::Track;
use warpsmith_media::audio::morse::{self, Place};
use warpsmith_text::codes::{self, Code, MORSE_GAP};

use super::Detector;
use crate::search::{Claim, Node, Origin, Proposals};
use crate::step::StepKind;
use crate::{Error, media};

pub(super) static DETECTOR: Detector = Detector::new(
    "morse",
    "Decodes Morse code in a recording, at any pitch and at 3 to 60 words a minute, even if the speed drifts, in noise or under music.",
    |node| node.is_sound(),
    run,
)
.with_steps(&[&STEP])
.slow()
.thorough();

/// A track, a pitch, and maybe some seconds.
type Keying = (Track, (u32, Option<(u32, u32)>));

static STEP: StepKind<Keying> = StepKind::new(
    "keying:TRACK:HERTZ, keying:TRACK:HERTZ:FROM:TO",
    "the dots and dashes at that pitch, throughout or between those seconds. `morse` turns them into letters.",
    |&(track, (hertz, seconds)), value, _| {
        let place = Place { hertz, seconds: seconds.map(|(from, to)| from..to) };
        media::on_track(value, track, |signal| Some(morse::listen(signal, &place)?.signs))
    },
);

fn run(node: &Node, out: &mut Proposals) -> Result<(), Error> {
    let Some((file, recording)) = node.file().and_then(|file| Some((file, file.recording()?))) else { return Ok(()) };
    let mut messages = Vec::new();
    for (track, spectrogram) in file.spectrograms() {
        let Some(signal) = recording.signal(*track) else { continue };
        for place in morse::places(&signal, spectrogram) {
            let heard = morse::listen(&signal, &place).map(|keying| (codes::morse(keying.signs.as_bytes()), keying));
            messages.extend(
                heard
                    .filter(|(text, keying)| is_message(text, keying.is_exact))
                    .map(|(text, keying)| (text, keying, track, place)),
            );
        }
    }
    messages.sort_by_key(|(text, ..)| {
        -(known_letters(text) as isize) + 2 * memchr::memchr_iter(MORSE_GAP, text).count() as isize
    });
    let mut heard = Vec::new();
    for (text, keying, track, Place { hertz, seconds }) in messages {
        if !media::is_echo(&text, &heard) {
            let place =
                format!("Morse at {hertz} Hz and {:.0} words a minute in {}", keying.words_a_minute, track.describe());
            let step = STEP.with((*track, (hertz, seconds.map(|seconds| (seconds.start, seconds.end)))));
            let evidence = (4.0 * known_letters(&text) as f64).min(Claim::SURE);
            let guess = text.contains(&MORSE_GAP).then(|| "each # stands for signs that were lost".to_owned());
            let signs = Node::new(keying.signs, Origin { guess, ..node.origin.derived(step, &place) });
            let code = Code::named("morse").expect("it is a code");
            out.report(signs.then(Transform::Decode(code).into())?, Claim::text(evidence));
            heard.push(text);
        }
    }
    Ok(())
}

fn known_letters(text: &[u8]) -> usize {
    text.iter().filter(|letter| letter.is_ascii_graphic() && **letter != MORSE_GAP).count()
}

/// An alarm or a tune keeps to a few short patterns. So does a message in binary, but its digits are long.
fn is_message(text: &[u8], is_exact: bool) -> bool {
    let kinds: HashSet<_> = text.iter().filter(|letter| letter.is_ascii_graphic() && **letter != MORSE_GAP).collect();
    let is_number = text.iter().all(|letter| b"0123456789 ".contains(letter)) && kinds.len() >= 2 && text.len() >= 12;
    let is_varied = kinds.len() >= 5
        && known_letters(text) >= 6
        && (is_exact || kinds.iter().filter(|letter| !b"ETISHMO5".contains(letter)).count() >= 3);
    let triples: HashSet<_> = text.windows(3).collect();
    let is_varied = is_varied && (2 * triples.len() > text.len() || kinds.len() >= 12);
    let commonest = kinds.iter().map(|&&own| memchr::memchr_iter(own, text).count()).max().unwrap_or(0);
    let is_varied = is_varied && 2 * commonest <= known_letters(text);
    // A tune is mostly of one or two notes at a time, and a stray sound makes one sign.
    let short = text.iter().filter(|letter| b"ETIANMUSH".contains(letter)).count();
    (is_number || is_varied && (is_exact || 10 * short <= 8 * known_letters(text)))
        && 6 * memchr::memchr_iter(MORSE_GAP, text).count() <= known_letters(text)
}

#[cfg(test)]
mod tests {
    use warpsmith_tests::sounds::{chord, morse, tune, wav};

    use crate::detectors::testing::{assert_quiet, search};

    const SIGNS: &str = "-... .-. .. -. --./-.- . -.-- .../....- ..---";

    #[track_caller]
    fn assert_hears(file: &[u8]) {
        assert_eq!(Vec::from_iter(search(file).findings.iter().map(|finding| &*finding.preview)), ["BRING KEYS 42"]);
    }

    #[test]
    fn any_speed_and_pitch_in_noise() {
        for (hertz, words_a_minute, noise) in
            [(310.0, 5.0, 1.5), (700.0, 20.0, 1.5), (1015.0, 35.0, 0.7), (3333.0, 55.0, 0.1)]
        {
            assert_hears(&wav(&[&morse(SIGNS, hertz, words_a_minute)], noise));
        }
    }

    #[test]
    fn faintly_under_a_tune_in_one_channel() {
        let music = tune(40, 1);
        let keyed = morse(SIGNS, 2600.0, 22.0).into_iter().chain(std::iter::repeat(0.0));
        assert_hears(&wav(
            &[&music, &music.iter().zip(keyed).map(|(music, keyed)| music + keyed / 30.0).collect::<Vec<_>>()],
            0.001,
        ));
    }

    #[test]
    fn briefly_in_a_long_tune() {
        let mut music = tune(1200, 2);
        let during = music.iter_mut().skip(1_000_000);
        during.zip(morse(SIGNS, 2600.0, 30.0)).for_each(|(music, keyed)| *music += keyed / 10.0);
        assert_hears(&wav(&[&music], 0.001));
    }

    #[test]
    fn common_letters_alone_are_a_message() {
        let signs = "-- . . -/-- ./.- -/- .... ./... - .- - .. --- -.";
        assert_eq!(search(&wav(&[&morse(signs, 700.0, 20.0)], 0.01)).findings[0].preview, "MEET ME AT THE STATION");
    }

    #[test]
    fn it_goes_on_at_another_speed_or_loudness_and_marks_what_is_lost() {
        let first = morse(&format!("{SIGNS}/"), 700.0, 20.0);
        let rest = |words_a_minute, level: f32| {
            morse("-. --- .-. - ..../--. .- - .", 700.0, words_a_minute).iter().map(|sample| level * sample).collect()
        };
        let heard = |pieces: &[Vec<f32>]| search(&wav(&[&pieces.concat()], 0.001)).findings.remove(0);
        for rest in [rest(9.0, 1.0), rest(38.0, 1.0), rest(20.0, 0.05)] {
            assert_eq!(heard(&[first.clone(), rest]).preview, "BRING KEYS 42 NORTH GATE");
        }
        let jammed = heard(&[first, chord(&[700.0], 1.0), chord(&[], 0.5), rest(20.0, 1.0)]);
        assert!(jammed.preview == "BRING KEYS 42 # NORTH GATE" && jammed.guess.is_some(), "{jammed:?}");
    }

    #[test]
    fn the_speed_may_drift() {
        let signs = format!("{SIGNS}/-. --- .-. - ..../--. .- - ./{SIGNS}");
        let speed = |at: usize| 11.0 * (1.3 * (at as f32 / 40.0).sin().abs()).exp();
        let keyed: Vec<_> =
            signs.char_indices().flat_map(|(at, sign)| morse(&sign.to_string(), 700.0, speed(at))).collect();
        assert_eq!(search(&wav(&[&keyed], 0.01)).findings[0].preview, "BRING KEYS 42 NORTH GATE BRING KEYS 42");
    }

    #[test]
    fn an_alarm_is_quiet() {
        for pattern in ["..../", ".-.- ", "... --- .../"] {
            assert_quiet(&wav(&[&morse(&pattern.repeat(6), 2000.0, 15.0)], 0.01));
        }
    }
}
