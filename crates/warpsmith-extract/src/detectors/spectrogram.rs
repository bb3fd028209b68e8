//! Finds what is painted in a recording's spectrogram.

use warpsmith_formats::Gap;
use warpsmith_media::audio::{Spectrogram, Track, painted};

use super::Detector;
use crate::search::{Node, Proposals};
use crate::step::StepKind;
use crate::{Error, media};

pub(super) static DETECTOR: Detector = Detector::new(
    "spectrogram",
    "Finds writing and QR codes in the spectrogram of each channel of a recording and of their difference, and saves \
     them as PNG.",
    |node| node.is_sound(),
    run,
)
.with_steps(&[&STEP])
.slow()
.thorough();

static STEP: StepKind<(Track, (usize, usize))> = StepKind::new(
    "spectrogram:TRACK:ACROSS:DOWN",
    "a spectrogram with so many columns and rows joined into one. TRACK is a channel's number or `difference`. A level is \
     half a decibel.",
    |&(track, (across, down)), value, _| {
        let scale = [across, down].map(|count| count.clamp(1, 1 << 12));
        media::on_track(value, track, |signal| Some(Spectrogram::of(signal).joined(scale).picture))
    },
);

fn run(node: &Node, out: &mut Proposals) -> Result<(), Error> {
    let Some((file, recording)) = node.file().and_then(|file| Some((file, file.recording()?))) else {
        let gap = Gap::lost("the sound cannot be decoded or has an unusual rate, so it is not listened to");
        out.note_flaws(&node.origin, &[], Some(gap).filter(|_| node.surface().is_none()).as_slice());
        return Ok(());
    };
    if recording.is_cut {
        out.leave_out(
            &node.origin,
            "the recording is longer than the limit for a file of this size; the rest is not heard",
        );
    }
    let mut seen: Vec<_> =
        file.spectrograms().iter().filter_map(|own| Some((own, painted::examine(&own.1)?))).collect();
    seen.sort_by(|(_, (_, a)), (_, (_, b))| b.mark.score.total_cmp(&a.mark.score));
    let mut told = Vec::<[f64; 4]>::new();
    for ((track, spectrogram), (scale, sighting)) in seen {
        let (joined, area) = (spectrogram.joined(scale), sighting.mark.area);
        let [from, to] = [area.left, area.right].map(|column| column as f64 * joined.seconds_a_column);
        let [low, high] = [area.bottom - 1, area.top].map(|row| joined.hertz(row));
        // One painting shows in both channels and in their difference.
        if told.iter().all(|other| other[0] > to || from > other[1] || other[2] > high || low > other[3]) {
            told.push([from, to, low, high]);
            let origin = node.origin.then(STEP.with((*track, scale.into())));
            let place = format!(
                "in the spectrogram of {}, {from:.1} to {to:.1} s and {low:.0} to {high:.0} Hz",
                track.describe()
            );
            media::tell(out, Node::new(joined.picture, origin), &sighting, &place)?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use warpsmith_tests::drawings::{qr, writing};
    use warpsmith_tests::sounds::{painting, tune, wav};

    use crate::detectors::testing::{assert_draws, assert_finds, assert_quiet};

    #[test]
    fn writing_is_one_finding_whichever_tracks_have_it() {
        let words = painting(&writing(6), 0.01);
        assert_draws(&wav(&[&words, &words], 0.003), "spectrogram:");
        // Under the same loud noise in both channels, only their difference shows it.
        let noise: Vec<_> =
            warpsmith_tests::payloads::noise(words.len(), 1).iter().map(|&byte| f32::from(byte) / 64.0 - 2.0).collect();
        let mixed: Vec<_> = words.iter().zip(&noise).map(|(words, noise)| words / 8.0 + noise).collect();
        assert_draws(&wav(&[&mixed, &noise], 0.0005), "spectrogram:difference:");
    }

    #[test]
    fn a_painted_code_is_read() {
        assert_finds(&wav(&[&painting(&qr("flag{heard}", 2), 0.05)], 0.003), "flag{heard}", "qr");
    }

    #[test]
    fn tunes_are_quiet() {
        (0..3).for_each(|seed| assert_quiet(&wav(&[&tune(40, seed)], 0.001)));
    }
}
