//! Hears the keys of a telephone.

use std::collections::HashSet;

use warpsmith_media::audio::{Track, dtmf};

use super::Detector;
use crate::search::{Claim, Node, Origin, Proposals};
use crate::step::StepKind;
use crate::{Error, media};

pub(super) static DETECTOR: Detector = Detector::new(
    "dtmf",
    "Decodes six or more telephone keys in a recording, and the letters that repeated keys spell on a phone's keypad.",
    |node| node.is_sound(),
    run,
)
.with_steps(&[&STEP, &MULTI_TAP])
.slow()
.thorough();

static STEP: StepKind<Track> =
    StepKind::new("dtmf:TRACK", "the telephone keys", |&track, value, _| media::on_track(value, track, dtmf::listen));
static MULTI_TAP: StepKind<()> = StepKind::new("multi-tap", "the letters that such keys spell", |(), value, _| {
    Ok(value.with_bytes(multi_tap)?.ok_or("finds no keys with letters")?.into())
});

const LEAST_KEYS: usize = 6;

fn run(node: &Node, out: &mut Proposals) -> Result<(), Error> {
    let Some((file, recording)) = node.file().and_then(|file| Some((file, file.recording()?))) else { return Ok(()) };
    let mut heard = Vec::new();
    for (track, _) in file.spectrograms().iter().filter(|(_, spectrogram)| dtmf::may_sound(spectrogram)) {
        let Some(keys) = recording.signal(*track).and_then(|signal| dtmf::listen(&signal)) else { continue };
        let pressed: Vec<_> = keys.bytes().filter(|&key| key != b' ' && char::from(key) != dtmf::GAP).collect();
        let least_kinds = if pressed.len() >= 4 * LEAST_KEYS { 2 } else { 3 };
        // Two formants of a voice pass through a key's tones now and then, with the rest of the speech between them.
        let is_speech = 3 * keys.matches(dtmf::GAP).count() > pressed.len();
        if pressed.len() < LEAST_KEYS
            || is_speech
            || HashSet::<&u8>::from_iter(&pressed).len() < least_kinds
            || media::is_echo(&pressed, &heard)
        {
            continue;
        }
        let origin = node.origin.derived(STEP.with(*track), &format!("telephone keys in {}", track.describe()));
        let guess = keys.contains(dtmf::GAP).then(|| "each ? stands for a sound that may have covered keys".to_owned());
        let dialled = Node::new(keys, Origin { guess, ..origin });
        let evidence = (6.0 * pressed.len() as f64).min(Claim::SURE);
        out.report(dialled.clone(), Claim::text(evidence));
        // Two keys in three repeat the one before when words are typed, and one in ten in a number.
        let is_typed = 3 * pressed.windows(2).filter(|pair| pair[0] == pair[1]).count() >= pressed.len();
        if let Some(letters) = dialled.derived(MULTI_TAP.step(), "as letters").ok().filter(|_| is_typed) {
            out.report(letters, Claim::text(evidence));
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
    fn keys_that_sound_for_a_moment_amid_other_sounds_are_quiet() {
        let other = [chord(&[697.0, 770.0, 1209.0, 1336.0], 0.1), chord(&[], 0.1)].concat();
        assert_quiet(&wav(&[&["2", "8", "3", "2", "8", "9", "5"].map(|key| dialled(key, 0.1)).join(&other[..])], 0.0));
    }

    #[test]
    fn a_few_beeps_are_quiet() {
        assert_quiet(&wav(&[&dialled("159", 0.1)], 0.0));
        assert_quiet(&wav(&[&dialled("88888888", 0.1)], 0.0));
    }
}
