//! Hears a row of pure tones of one length, each of which stands for a symbol.

use std::ops::Range;

use super::{Signal, Spectrogram};

const LEAST_TONES: usize = 8;

/// For each column, the row of its one pure tone, or `Err` with whether it has some other sound.
fn peaks(spectrogram: &Spectrogram) -> Vec<Result<usize, bool>> {
    /// A pure tone is 12 dB above all that is further away than its own spread, but for its overtones.
    const LEAD: u8 = 24;
    const SPREAD: usize = 3;
    let (width, height) = (spectrogram.picture.width, spectrogram.picture.height);
    let (mut loudest, mut others) = (vec![(0, 0); width], vec![0; width]);
    for row in 0..height {
        loudest.iter_mut().zip(spectrogram.row(row)).for_each(|(own, &level)| *own = (level, row as u16).max(*own));
    }
    for row in 0..height {
        for ((other, &(_, peak)), &level) in others.iter_mut().zip(&loudest).zip(spectrogram.row(row)) {
            *other = if row.abs_diff(peak.into()) > SPREAD { level.max(*other) } else { *other };
        }
    }
    let floor = loudest.iter().map(|own| own.0).max().unwrap_or(0).saturating_sub(30).max(60);
    let judge = |(&(level, row), &other): (&(u8, u16), &u8)| match level > floor {
        true if level - other >= LEAD => Ok(row.into()),
        is_sounding => Err(is_sounding),
    };
    loudest.iter().zip(&others).map(judge).collect()
}

/// The pitch of a pure tone, from the time between its first and last rise through zero.
fn hertz(signal: &Signal, samples: Range<usize>) -> Option<f64> {
    let samples = signal.samples.get(samples)?;
    // Noise crosses zero too, so a wave must have been well below it.
    let (low, mut was_low) = (samples.iter().min()? / 3, false);
    let is_rise = |&at: &usize| {
        was_low |= samples[at] < low;
        samples[at] < 0 && samples[at + 1] >= 0 && std::mem::take(&mut was_low)
    };
    let rises: Vec<_> = (0..samples.len() - 1).filter(is_rise).collect();
    let &[first, _, .., last] = &rises[..] else { return None };
    // In radians a sample. A high tone is far from straight between two samples, so a sine is fitted to them.
    let turns = std::f64::consts::TAU * (rises.len() - 1) as f64;
    let refined = |speed: f64| {
        let moment = |at: usize| {
            let [before, after] = [at, at + 1].map(|at| f64::from(samples[at]));
            at as f64 + (-before * speed.sin()).atan2(after - before * speed.cos()) / speed
        };
        turns / (moment(last) - moment(first))
    };
    Some(refined(refined(turns / (last - first) as f64)) * f64::from(signal.rate) / std::f64::consts::TAU)
}

/// The pitch of each tone in hertz. One that lasts for several lengths counts as often.
pub fn listen(signal: &Signal, spectrogram: &Spectrogram) -> Option<Vec<i64>> {
    let peaks = peaks(spectrogram);
    let (pure, sounding) = (peaks.iter().flatten().count(), peaks.iter().filter(|own| **own != Err(false)).count());
    (pure >= 2 * LEAST_TONES && 5 * pure >= 2 * sounding).then_some(())?;
    // A spectrogram's rows are too far apart to tell such tones, so each short moment is measured by itself.
    let hop = signal.rate as usize / 250;
    let loudest = signal.samples.iter().map(|own| own.unsigned_abs()).max()?;
    let moment = |start: usize| {
        let is_loud = signal.samples[start..][..hop].iter().any(|own| own.unsigned_abs() > loudest / 5);
        is_loud.then(|| [3, 12].into_iter().find_map(|hops| hertz(signal, start..start + hops * hop))).flatten()
    };
    let moments: Vec<_> = (0..signal.samples.len().saturating_sub(hop)).step_by(hop).map(moment).collect();
    let mut wobbles: Vec<_> =
        moments.array_windows().filter_map(|[a, b]| Some((a.as_ref()? - b.as_ref()?).abs())).collect();
    wobbles.sort_by(f64::total_cmp);
    let slack = (6.0 * wobbles.get(wobbles.len() / 2)?).max(0.15);
    let (mut tones, mut at) = (Vec::<(Range<usize>, f64)>::new(), 0);
    for run in moments.chunk_by(|a, b| a.zip(*b).is_some_and(|(a, b)| (a - b).abs() <= slack)) {
        let own = at..at + run.len();
        at = own.end;
        // The first and last moments reach into the tones beside it.
        let mut pitches: Vec<_> = run.iter().flatten().copied().collect();
        pitches.sort_by(f64::total_cmp);
        let Some(&pitch) = pitches.get(pitches.len() / 2).filter(|_| run.len() >= 3) else { continue };
        match tones.last_mut() {
            // A click in a tone is no pause.
            Some((last, same))
                if (*same - pitch).abs() <= slack && moments[last.end..own.start].iter().all(Option::is_some) =>
            {
                last.end = own.end
            }
            _ => tones.push((own, pitch)),
        }
    }
    // From one start to the next, so that a pause of one length after each tone does not count.
    let mut lengths: Vec<_> = tones.array_windows().map(|[own, next]| next.0.start - own.0.start).collect();
    lengths.sort_unstable();
    let rough = *lengths.get(lengths.len() / 3).filter(|_| tones.len() >= LEAST_TONES)? as f64;
    let single = lengths.iter().map(|&length| length as f64).filter(|length| (0.7..1.3).contains(&(length / rough)));
    let unit = single.clone().sum::<f64>() / single.count() as f64;
    let is_whole = |&&length: &&usize| (length as f64 / unit - (length as f64 / unit).round()).abs() < 0.25;
    (10 * lengths.iter().filter(is_whole).count() >= 8 * lengths.len()).then_some(())?;
    let repeated = |(own, pitch): &(Range<usize>, f64)| {
        vec![pitch.round() as i64; (own.len() as f64 / unit + 0.4).max(1.0) as usize]
    };
    Some(tones.iter().flat_map(repeated).collect())
}
