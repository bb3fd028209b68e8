//! Finds what is painted in a recording's spectrogram.

use warpsmith_formats::Gap;
use warpsmith_media::audio::{Scale, Spectrogram, Track, painted};
use warpsmith_media::image::{Mark, Motif, Raster, Rect, Sighting, View};

use super::{Detector, writing};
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
    let mut seen = Vec::new();
    for own in file.spectrograms() {
        seen.extend(
            [read(&own.1, out), by_rules(&own.1)]
                .into_iter()
                .zip(0..)
                .filter_map(|(seen, rank)| Some((rank, own, seen?))),
        );
    }
    // What can be read comes first, since the rules only guess at the scale and the ends of a line.
    seen.sort_by(|(a, _, (_, first)), (b, _, (_, second))| {
        a.cmp(b).then(second.mark.score.total_cmp(&first.mark.score))
    });
    let mut told = Vec::<[f64; 4]>::new();
    for (_, (track, spectrogram), (scale, sighting)) in seen {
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

/// The rules find codes, and writing that is too rough to be read. They also take some speech for writing, so that stands
/// only if the reader can make out a few letters.
fn by_rules(spectrogram: &Spectrogram) -> Option<(Scale, Sighting)> {
    let (scale, mut sighting) = painted::examine(spectrogram)?;
    if sighting.mark.motif == Motif::Writing {
        let drawn =
            sighting.views.iter().try_fold(spectrogram.joined(scale).picture, |drawn, view| view.draw(&drawn))?;
        let has_letters = warpsmith_reader::read(&drawn).lines.iter().any(|line| line.evidence() > 2.5);
        sighting.mark.motif = if has_letters { Motif::Writing } else { Motif::Trace };
    }
    Some((scale, sighting))
}

/// The scale and the view in which the clearest writing is read.
fn read(spectrogram: &Spectrogram, out: &Proposals) -> Option<(Scale, Sighting)> {
    let read = |drawn: &Raster| {
        let page = out.scene.read(drawn);
        let lines = || page.lines.iter().filter(|line| line.evidence() > 2.0);
        let has_flag = writing::has_flag(&page, out);
        let score =
            6.0 * f64::from(lines().map(|line| line.evidence()).sum::<f32>()) + if has_flag { 24.0 } else { 0.0 };
        let motif = if has_flag || page.clear_writing().is_some() { Motif::Writing } else { Motif::Trace };
        Some((
            Mark { motif, area: lines().map(|line| line.area).reduce(Rect::union)?, score },
            page.text().into_bytes(),
        ))
    };
    let glimpses = painted::views(spectrogram).filter_map(|(scale, drawn)| Some((scale, read(&drawn)?.0)));
    let (scale, glimpse) = glimpses.max_by(|a, b| a.1.score.total_cmp(&b.1.score))?;
    let seen = painted::closer_views(spectrogram, scale, glimpse.area).filter_map(|(scale, views, drawn)| {
        let ((mark, text), View::Crop(shown)) = (read(&drawn)?, views[0]) else { return None };
        let area =
            Rect::new(shown.left + mark.area.left, shown.top + mark.area.top, mark.area.width(), mark.area.height());
        Some(((scale, Sighting { views: views.into(), mark: Mark { area, ..mark } }), text))
    });
    let (mut seen, mut texts): (Vec<_>, Vec<_>) = seen.unzip();
    let clear = (0..seen.len()).filter(|&at| seen[at].1.mark.motif == Motif::Writing);
    let best = clear.max_by(|&a, &b| seen[a].1.mark.score.total_cmp(&seen[b].1.mark.score))?;
    // Syllables and notes can be taken for letters, but for other ones at each scale.
    let text = texts.swap_remove(best);
    media::is_echo(&text, &texts).then(|| seen.swap_remove(best))
}

#[cfg(test)]
mod tests {
    use warpsmith_tests::drawings::{printed, qr, writing};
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
    fn a_painted_flag_is_read_however_wide() {
        for seconds_a_column in [0.01, 0.04] {
            assert_finds(
                &wav(&[&painting(&printed("flag{hear_this}", 2), seconds_a_column)], 0.003),
                "flag{hear_this}",
                "read",
            );
        }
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
