//! Hears the keys of a telephone.

use std::collections::HashSet;

use warpsmith_media::audio::dtmf;

use super::Detector;
use crate::pipeline::{Artifact, Claim, Context, Origin, Step};
use crate::{Error, media};

pub(super) static DETECTOR: Detector = Detector::new(
    STEP,
    "Decodes six or more telephone keys in a recording, and the letters that repeated keys spell on a phone's keypad.",
    |artifact| artifact.is_sound(),
    run,
)
.replaying(replay)
.slow()
.thorough();

const STEP: &str = "dtmf";
const MULTI_TAP: &str = "multi-tap";
const LEAST_KEYS: usize = 6;

fn run(artifact: &Artifact, context: &mut Context) -> Result<(), Error> {
    let Some(sound) = artifact.sound() else { return Ok(()) };
    let mut heard = Vec::new();
    for (track, _) in sound.tracks.iter().filter(|(_, spectrogram)| dtmf::may_sound(spectrogram)) {
        let Some(keys) = sound.recording.signal(*track).and_then(|signal| dtmf::listen(&signal)) else { continue };
        let pressed: Vec<_> = keys.bytes().filter(|&key| key != b' ' && char::from(key) != dtmf::GAP).collect();
        let least_kinds = if pressed.len() >= 4 * LEAST_KEYS { 2 } else { 3 };
        if pressed.len() < LEAST_KEYS
            || HashSet::<&u8>::from_iter(&pressed).len() < least_kinds
            || media::is_echo(&pressed, &heard)
        {
            continue;
        }
        let origin =
            artifact.origin.derived(Step::with(STEP, track), 1, &format!("telephone keys in {}", track.describe()));
        let guess = keys.contains(dtmf::GAP).then(|| "each ? stands for a sound that may have covered keys".to_owned());
        let origin = Origin { guess, ..origin };
        let evidence = (6.0 * pressed.len() as f64).min(media::MOST_EVIDENCE);
        context.report(keys.clone().into(), &origin, Claim::text(evidence));
        // Two keys in three repeat the one before when words are typed, and one in ten in a number.
        let is_typed = 3 * pressed.windows(2).filter(|pair| pair[0] == pair[1]).count() >= pressed.len();
        if let Some(letters) = multi_tap(keys.as_bytes()).filter(|_| is_typed) {
            let typed: Origin = origin.derived(Step::new(MULTI_TAP), 1, "as letters");
            context.report(letters, &typed, Claim::text(evidence));
        }
        heard.push(pressed);
    }
    Ok(())
}

/// A key that is pressed n times gives its nth letter (ITU-T E.161). More presses than it has letters begin another.
fn multi_tap(keys: &[u8]) -> Option<Vec<u8>> {
    const LETTERS: [&[u8]; 10] = [b" ", b"", b"ABC", b"DEF", b"GHI", b"JKL", b"MNO", b"PQRS", b"TUV", b"WXYZ"];
    let of_run = |run: &[u8]| {
        if char::from(run[0]) == dtmf::GAP {
            return Some(run.to_vec());
        }
        let letters = LETTERS.get(usize::from(run[0].wrapping_sub(b'0'))).filter(|letters| !letters.is_empty())?;
        Some(run.chunks(letters.len()).map(|presses| letters[presses.len() - 1]).collect::<Vec<_>>())
    };
    let letters: Vec<_> = keys.chunk_by(|a, b| a == b).filter_map(of_run).flatten().collect();
    letters.iter().any(u8::is_ascii_alphabetic).then_some(letters)
}

fn replay(step: &Step, file: &[u8]) -> Option<Result<Vec<u8>, Error>> {
    match step.name {
        STEP => Some(media::replay_on_track(step, file, |signal, []| dtmf::listen(signal).map(String::into_bytes))),
        MULTI_TAP => Some(multi_tap(file).ok_or_else(|| step.refuse("finds no keys with letters"))),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use warpsmith_tests::sounds::{chord, dialled, wav};

    use crate::detectors::testing::{assert_finds, assert_quiet};

    #[test]
    fn every_key_quickly_and_in_noise() {
        assert_finds(&wav(&[&dialled("123A456B789C*0#D11", 0.05)], 0.0), "123A456B789C*0#D11", "dtmf");
        assert_finds(&wav(&[&dialled("0049 30 5550", 0.15)], 0.4), "0049 30 5550", "dtmf");
    }

    #[test]
    fn the_keys_may_spell_something() {
        assert_finds(&wav(&[&dialled("44 33 555 555 666 0 9999", 0.06)], 0.0), "HELLO Z", "dtmf multi-tap");
        assert_finds(
            &wav(&[&dialled("102108097103123100105097108101100125", 0.05)], 0.0),
            "flag{dialed}",
            "dtmf decimal",
        );
    }

    #[test]
    fn it_goes_on_when_the_keys_grow_faint_and_marks_what_is_lost() {
        let (first, rest) = (dialled("1593572", 0.1), dialled("80246", 0.1));
        let faint = rest.iter().map(|sample| sample / 30.0).collect();
        assert_finds(&wav(&[&[first.clone(), faint].concat()], 0.0), "159357280246", "dtmf");
        let jammed = [first, chord(&[697.0, 770.0, 1209.0, 1336.0], 0.1), chord(&[], 0.1), rest].concat();
        assert_finds(&wav(&[&jammed], 0.0), "1593572?80246", "dtmf");
    }

    #[test]
    fn a_few_beeps_are_quiet() {
        assert_quiet(&wav(&[&dialled("159", 0.1)], 0.0));
        assert_quiet(&wav(&[&dialled("88888888", 0.1)], 0.0));
    }
}
