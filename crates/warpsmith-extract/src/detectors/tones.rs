//! Hears a tone for each symbol.

use warpsmith_media::audio::{Spectrogram, Track, tones};

use super::Detector;
use crate::search::{Node, Proposals};
use crate::step::StepKind;
use crate::{Error, media};

pub(super) static DETECTOR: Detector = Detector::new(
    "tones",
    "Measures the pitches of a row of pure tones of one length, and has them read as numbers.",
    |node| node.is_sound(),
    run,
)
.with_steps(&[&STEP])
.slow()
.thorough();

static STEP: StepKind<Track> = StepKind::new("pitches:TRACK", "the pitch of each tone in hertz", |&track, value, _| {
    media::on_track(value, track, |signal| tones::listen(signal, &Spectrogram::of(signal)))
});

fn run(node: &Node, out: &mut Proposals) -> Result<(), Error> {
    let Some((file, recording)) = node.file().and_then(|file| Some((file, file.recording()?))) else { return Ok(()) };
    for (track, spectrogram) in file.spectrograms() {
        if let Some(pitches) = recording.signal(*track).and_then(|signal| tones::listen(&signal, spectrogram)) {
            let place = format!("in the pitches of the tones in {}", track.describe());
            out.examine(Node::new(pitches, node.origin.derived(STEP.with(*track), &place)));
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use warpsmith_tests::sounds::{keyed, wav};

    use crate::detectors::testing::{assert_finds, assert_quiet};

    #[test]
    fn a_tone_stands_for_a_byte_or_a_digit() {
        const FLAG: &str = "flag{a_tone_for_all_letters}";
        assert_finds(&wav(&[&keyed(FLAG.bytes().map(|own| 10.0 * f32::from(own)), 0.08)], 0.002), FLAG, "");
        assert_finds(&wav(&[&keyed(FLAG.bytes().map(|own| 433.0 + 12.5 * f32::from(own)), 0.08)], 0.002), FLAG, "");
        let digits = FLAG.bytes().flat_map(|own| [own >> 4, own & 15]).chain([0, 10]);
        assert_finds(
            &wav(&[&keyed(digits.map(|own| 900.0 + 110.0 * f32::from(own)), 0.06)], 0.002),
            FLAG,
            "pitches rungs as-digits hex",
        );
    }

    #[test]
    fn a_melody_is_quiet() {
        let mut random = fastrand::Rng::with_seed(1);
        assert_quiet(&wav(&[&keyed((0..60).map(|_| 440.0 * (f32::from(random.u8(..20)) / 12.0).exp2()), 0.1)], 0.002));
    }
}
