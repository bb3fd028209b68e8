//! Hears modems that send bits as two pitches (frequency-shift keying): Bell 103 and 202, V.21, V.23, RTTY and their like.

use std::ops::Range;

use super::Signal;
use super::recording::amplitudes;

/// How a modem sends.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Setting {
    /// The pitches of a one and of a zero, in hertz.
    pub pitches: [u32; 2],
    /// Bits a second.
    pub baud: f64,
    /// Of each character, between its start and stop bits. It is 0 for bits with nothing around them.
    pub data_bits: u8,
}

/// What was received.
pub struct Message {
    /// Characters of seven or eight bits as they are, and all else as the digits 0 and 1 in the order of sending.
    pub bytes: Vec<u8>,
    /// The share of the characters whose stop bit was in its place.
    pub framed: f64,
}

/// The standards' pairs are tried even where noise hides the pitches from a count of zero crossings.
const STANDARD: [[u32; 2]; 8] =
    [[1200, 2200], [1270, 1070], [2225, 2025], [980, 1180], [1650, 1850], [1300, 2100], [1585, 1415], [2125, 2295]];

/// The longest stretch of samples over which the loudness holds steady, as a modem's does.
fn steady(signal: &Signal) -> Option<Range<usize>> {
    let block = signal.rate as usize / 50;
    let power = |samples: &[i16]| samples.iter().map(|&own| i64::from(own).pow(2)).sum::<i64>() / block as i64;
    let powers: Vec<_> = signal.samples.chunks_exact(block).map(power).zip(0..).collect();
    let runs = powers.chunk_by(|a, b| 3 * a.0.max(b.0) < 5 * a.0.min(b.0) && a.0 > 400);
    let run = runs.max_by_key(|run| run.len() as i64 * run[run.len() / 2].0.isqrt()).filter(|run| run.len() >= 6)?;
    Some(run[0].1 * block..(run[run.len() - 1].1 + 1) * block)
}

/// The lengths of whole waves fall in two heaps, if there are two pitches and little noise.
fn counted_pitches(signal: &Signal) -> Option<[u32; 2]> {
    let crossing = |(at, &[a, b]): (usize, &[i16; 2])| {
        ((a < 0) != (b < 0)).then(|| at as f64 + f64::from(a) / (f64::from(a) - f64::from(b)))
    };
    let crossings: Vec<_> = signal.samples.array_windows().enumerate().filter_map(crossing).collect();
    let mut pitches: Vec<_> =
        crossings.array_windows().map(|[a, _, b]| f64::from(signal.rate) / (b - a).max(2.0)).collect();
    pitches.sort_by(f64::total_cmp);
    let [low, high] = [1, 9].map(|tenths| pitches.get(pitches.len() * tenths / 10).map(|&own| own.round() as u32));
    Some([low?, high?]).filter(|[low, high]| *low > 100 && high - low >= 40)
}

/// The strength of each pitch over a sliding window of so many seconds, in steps of an eighth of it, with their rate.
fn strengths(signal: &Signal, pitches: [u32; 2], seconds: f64) -> ([Vec<f32>; 2], f64) {
    let samples = seconds * f64::from(signal.rate);
    let block = ((samples / 8.0) as usize).max(1);
    let window = ((samples / block as f64).round() as usize).max(2);
    (pitches.map(|hertz| amplitudes(&signal.tuned(hertz.into(), block), window)), f64::from(signal.rate) / block as f64)
}

/// The rate of bits, if the signal is all of one pitch or the other, for whole multiples of one time.
fn baud_of(signal: &Signal, pitches: [u32; 2]) -> Option<(f64, f64)> {
    let ([ones, zeros], rate) = strengths(signal, pitches, 0.8 / f64::from(pitches[0].abs_diff(pitches[1])));
    let power = signal.samples.iter().map(|&own| f64::from(own).powi(2)).sum::<f64>() / signal.samples.len() as f64;
    let heard =
        ones.iter().zip(&zeros).map(|(a, b)| f64::from(a.max(*b)).powi(2) / 2.0).sum::<f64>() / ones.len() as f64;
    (heard > 0.45 * power).then_some(())?;
    let mut is_one = true;
    let mut settle = |(one, zero): (&f32, &f32)| {
        is_one = if is_one { 1.15 * one > *zero } else { *one > 1.15 * zero };
        is_one
    };
    let bits: Vec<_> = ones.iter().zip(&zeros).map(&mut settle).collect();
    // A stop bit may be of any length, so the rarer pitch's runs, which are then the zeros, tell the time.
    let runs =
        |of: bool| Vec::from_iter(bits.chunk_by(|a, b| a == b).filter(|run| run[0] == of).map(|run| run.len() as f64));
    let timed = [false, true].into_iter().filter_map(|of| {
        let mut runs = runs(of);
        runs.sort_by(f64::total_cmp);
        let mut unit = *runs.get(runs.len() / 8).filter(|_| runs.len() >= 12)?;
        for longest in [1.5, 2.5, 5.5] {
            let short = runs.iter().filter(|&&run| (0.5..longest).contains(&(run / unit)));
            unit = short.clone().sum::<f64>() / short.map(|run| (run / unit).round()).sum::<f64>();
        }
        let fitting =
            runs.iter().filter(|&&run| run > unit / 2.0 && (run / unit - (run / unit).round()).abs() < 0.27).count();
        (100 * fitting >= 85 * runs.len() && unit >= 3.0).then_some(rate / unit)
    });
    let timed: Vec<_> = timed.collect();
    // One pitch's runs come out a little long, and the other's short by as much.
    let baud = match timed[..] {
        [a, b] if a.max(b) < 1.25 * a.min(b) => a.midpoint(b),
        _ => timed.into_iter().reduce(f64::max)?,
    };
    Some((baud, heard / power))
}

/// The setting under which most is received, if the signal sounds like a modem.
pub fn setting(signal: &Signal) -> Option<Setting> {
    const USUAL_BAUDS: [f64; 10] = [45.45, 50.0, 75.0, 100.0, 110.0, 150.0, 300.0, 600.0, 1200.0, 2400.0];
    let steady = steady(signal)?;
    let middle = steady.start.midpoint(steady.end);
    let part = |seconds: usize| {
        let reach = seconds * signal.rate as usize / 2;
        Signal {
            samples: signal.samples[steady.start.max(middle.saturating_sub(reach))..steady.end.min(middle + reach)]
                .into(),
            ..*signal
        }
    };
    let (short, long) = (part(4), part(30));
    let counted = counted_pitches(&long);
    let pairs = STANDARD.into_iter().map(|pair| (&short, pair)).chain(counted.map(|pair| (&long, pair)));
    let timed = pairs
        .filter(|(_, pair)| 2 * pair[0].max(pair[1]) < signal.rate)
        .filter_map(|(part, pair)| Some((pair, baud_of(part, pair)?)));
    let ([a, b], (baud, _)) = timed.max_by(|a, b| a.1.1.total_cmp(&b.1.1))?;
    let baud = USUAL_BAUDS
        .into_iter()
        .find(|usual| (baud / usual - 1.0).abs() < 0.04)
        .unwrap_or((100.0 * baud).round() / 100.0);
    let framings = [8, 7, 5]
        .into_iter()
        .flat_map(|data_bits| [[a, b], [b, a]].map(|pitches| Setting { pitches, baud, data_bits }));
    let merit = |setting: Setting| Some((receive(&long, setting).filter(|own| own.bytes.len() >= 6)?.framed, setting));
    let best = framings.filter_map(merit).reduce(|best, own| if own.0 > best.0 + 0.02 { own } else { best });
    Some(best.filter(|best| best.0 >= 0.9).map_or(Setting { pitches: [a, b], baud, data_bits: 0 }, |best| best.1))
}

/// All that is sent under this setting.
pub fn receive(signal: &Signal, Setting { pitches, baud, data_bits }: Setting) -> Option<Message> {
    ((1.0..=f64::from(signal.rate) / 3.0).contains(&baud) && data_bits <= 8).then_some(())?;
    let ([ones, zeros], rate) = strengths(signal, pitches, 1.0 / baud);
    let (step, loudest) = (rate / baud, ones.iter().chain(&zeros).copied().fold(0.0, f32::max));
    let bit = |at: f64| {
        let (one, zero) = (ones.get(at.round() as usize)?, zeros[at.round() as usize]);
        (one.max(zero) > loudest / 3.0).then_some(*one > zero)
    };
    let digit = |is_one: bool| b'0' + u8::from(is_one);
    let mut bytes = Vec::new();
    if data_bits == 0 {
        let moments: Vec<_> = (0..ones.len()).map(|at| bit(at as f64)).collect();
        for run in moments.chunk_by(|a, b| a == b) {
            bytes.extend(
                run[0].into_iter().flat_map(|own| vec![digit(own); (run.len() as f64 / step).round() as usize]),
            );
        }
        return Some(Message { bytes, framed: 0.0 });
    }
    let (mut at, mut tried, mut framed) = (1, 0, 0);
    // The window is half filled with a start bit when the pitch turns, and filled half a bit later.
    while let Some(turn) =
        (at..ones.len()).find(|&at| bit(at as f64) == Some(false) && bit(at as f64 - 1.0) != Some(false))
    {
        let own = |number: u8| bit(turn as f64 - 0.5 + step * (0.5 + f64::from(number)));
        at = turn + 1;
        let (Some(false), Some(data)) = (own(0), (1..=data_bits).map(own).collect::<Option<Vec<_>>>()) else {
            continue;
        };
        tried += 1;
        if own(data_bits + 1) != Some(false) {
            framed += 1;
            at = turn + (step * (f64::from(data_bits) + 1.4)) as usize;
            match data_bits {
                7.. => bytes.push(data.into_iter().rfold(0, |byte, own| byte << 1 | u8::from(own))),
                _ => bytes.extend(data.into_iter().map(digit).chain([b' '])),
            }
        }
    }
    (framed > 0).then(|| Message { bytes, framed: f64::from(framed) / f64::from(tried) })
}
