//! Hears Morse code.

use std::collections::HashSet;

use warpsmith_media::audio::Signal;
use warpsmith_media::audio::morse::{self, Place};
use warpsmith_text::codes::{self, MORSE_GAP};

use super::Detector;
use crate::pipeline::{Artifact, Claim, Context, Origin, Step};
use crate::{Error, media};

pub(super) static DETECTOR: Detector = Detector::new(
    "morse",
    "Decodes Morse code in a recording, at any pitch and at 3 to 60 words a minute, in noise or under music.",
    |artifact| artifact.is_sound(),
    run,
)
.replaying(replay)
.slow()
.thorough();

const STEP: &str = "keying";

fn run(artifact: &Artifact, context: &mut Context) -> Result<(), Error> {
    let Some(sound) = artifact.sound() else { return Ok(()) };
    let mut messages = Vec::new();
    for (track, spectrogram) in &sound.tracks {
        let Some(signal) = sound.recording.signal(*track) else { continue };
        for place in morse::places(&signal, spectrogram) {
            let heard = morse::listen(&signal, &place).map(|keying| (codes::morse(keying.signs.as_bytes()), keying));
            messages
                .extend(heard.filter(|(text, keying)| is_message(text, keying.is_exact)).map(|(text, keying)| (text, keying, track, place)));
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
            let seconds = seconds.map(|seconds| format!(":{}:{}", seconds.start, seconds.end)).unwrap_or_default();
            let origin = artifact.origin.derived(Step::with(STEP, format_args!("{track}:{hertz}{seconds}")), 1, &place);
            let evidence = (4.0 * known_letters(&text) as f64).min(media::MOST_EVIDENCE);
            let guess = text.contains(&MORSE_GAP).then(|| "each # stands for signs that were lost".to_owned());
            context.report(text.clone(), &Origin { guess, ..origin.then(Step::new("morse"), 1) }, Claim::text(evidence));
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
    // A tune is mostly of one or two notes at a time, and a stray sound makes one sign.
    let short = text.iter().filter(|letter| b"ETIANMUSH".contains(letter)).count();
    (is_number || is_varied && (is_exact || 10 * short <= 8 * known_letters(text)))
        && 6 * memchr::memchr_iter(MORSE_GAP, text).count() <= known_letters(text)
}

fn replay(step: &Step, file: &[u8]) -> Option<Result<Vec<u8>, Error>> {
    let listen = |signal: &Signal, hertz, seconds| Some(morse::listen(signal, &Place { hertz, seconds })?.signs.into());
    (step.name == STEP).then(|| match step.argument().split(':').count() {
        ..=2 => media::replay_on_track(step, file, |signal, [hertz]| listen(signal, hertz, None)),
        _ => media::replay_on_track(step, file, |signal, [hertz, from, to]| listen(signal, hertz, Some(from..to))),
    })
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
    fn an_alarm_is_quiet() {
        for pattern in ["..../", ".-.- ", "... --- .../"] {
            assert_quiet(&wav(&[&morse(&pattern.repeat(6), 2000.0, 15.0)], 0.01));
        }
    }
}
