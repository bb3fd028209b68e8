//! Hears Morse code at any pitch, from about 3 to 60 words a minute.

use std::cmp::Reverse;
use std::ops::Range;

use super::recording::amplitudes;
use super::{Signal, Spectrogram};

/// A message as dots and dashes, with a space after each letter and ` / ` between words. Where it could not be followed,
/// it has the sign for an error, which is eight dots.
#[derive(Debug)]
#[allow(missing_docs)]
pub struct Keying {
    pub signs: String,
    pub words_a_minute: f64,
    /// Whether it is timed as a machine times Morse, with nothing else at its pitch. Music never is.
    pub is_exact: bool,
}

/// In blocks.
const LONGEST_PAUSE: usize = 5000;

const GAP: &str = "........";

const BLOCK_SECONDS: f64 = 0.002;
/// The lengths in blocks over which the tone is summed. A longer one hears a fainter tone, and blurs a quicker one.
const WINDOWS: [usize; 4] = [4, 10, 20, 40];
const MOST_PITCHES: usize = 5;
const MOST_BURSTS: usize = 8;
const LEAST_SIGNS: usize = 14;

/// Where to listen: at a pitch, and within these seconds or throughout.
#[derive(Debug)]
#[allow(missing_docs)]
pub struct Place {
    pub hertz: u32,
    pub seconds: Option<Range<u32>>,
}

/// A pure tone in one row of a spectrogram: the column at which it has lasted long enough, and how much it stands out.
struct Onset {
    column: usize,
    strength: usize,
}

/// The places at which a pure tone comes and goes most often.
pub fn places(signal: &Signal, spectrogram: &Spectrogram) -> Vec<Place> {
    let rows: Vec<_> = (0..spectrogram.picture.height).map(|row| onsets(spectrogram, row)).collect();
    let lasting = likeliest(&rows, MOST_PITCHES).into_iter().map(|row| (row, None));

    // Over a whole song, its notes outweigh a short message.
    let bursts: Vec<_> = rows.iter().map(|row| burst(row, spectrogram)).collect();
    let second = |onset: &Onset| (onset.column as f64 * spectrogram.seconds_a_column) as u32;
    let brief = likeliest(&bursts, MOST_BURSTS).into_iter().filter_map(|row| {
        Some((row, Some(second(bursts[row].first()?).saturating_sub(1)..second(bursts[row].last()?) + 3)))
    });

    let place =
        |(row, seconds)| Place { hertz: fine_tuned(&within(signal, &seconds), spectrogram.hertz(row)), seconds };
    lasting.chain(brief).map(place).collect()
}

fn onsets(spectrogram: &Spectrogram, row: usize) -> Vec<Onset> {
    /// A pure tone spreads over two rows each way.
    const ASIDE: usize = 3;
    let mut onsets = Vec::new();
    if !(ASIDE..spectrogram.picture.height - ASIDE).contains(&row) {
        return onsets;
    }
    let hold = (0.03 / spectrogram.seconds_a_column).max(1.0) as usize;
    let (own, above, below) = (spectrogram.row(row), spectrogram.row(row - ASIDE), spectrogram.row(row + ASIDE));
    let mut lasted = 0;
    for column in 0..own.len() {
        let lead = own[column].saturating_sub(above[column].max(below[column]));
        lasted = if lead >= 18 && own[column] > 50 { lasted + 1 } else { 0 };
        if lasted >= hold {
            onsets.extend((lasted == hold).then_some(Onset { column, strength: 0 }));
            let strength = usize::from(own[column]) * usize::from(lead.min(40));
            onsets.last_mut().into_iter().for_each(|onset| onset.strength += strength);
        }
    }
    onsets
}

/// Of the rows that are stronger than their neighbours, those that are most like Morse.
fn likeliest(rows: &[impl AsRef<[Onset]>], most: usize) -> Vec<usize> {
    let count = |row: usize| rows[row].as_ref().len();
    let strength = |row: usize| rows[row].as_ref().iter().map(|onset| onset.strength).sum::<usize>();
    let is_peak = |&row: &usize| {
        count(row) >= LEAST_SIGNS / 2 && strength(row) > strength(row - 1) && strength(row) >= strength(row + 1)
    };
    let mut peaks: Vec<_> = (1..rows.len() - 1).filter(is_peak).collect();
    // Some are chosen for how often they sound and some for how clearly, as a loud tone has many faint overtones.
    peaks.sort_by_cached_key(|&row| Reverse(strength(row)));
    let clear = peaks.len().min(most / 2);
    peaks[clear..].sort_by_key(|&row| Reverse(count(row)));
    peaks.truncate(most);
    peaks
}

/// The tones that come at over three times the row's usual rate, if there are enough for a message.
fn burst<'a>(onsets: &'a [Onset], spectrogram: &Spectrogram) -> &'a [Onset] {
    let longest_gap = (2.0 / spectrogram.seconds_a_column) as usize;
    let even_gap = (spectrogram.picture.width / (3 * onsets.len().max(1))).min(longest_gap) as i64;
    let merits: Vec<_> = onsets.windows(2).map(|pair| even_gap - (pair[1].column - pair[0].column) as i64).collect();
    let (_, gaps) = best_stretch(&merits, |&merit| merit);
    if gaps.len() >= LEAST_SIGNS { &onsets[gaps.start..=gaps.end] } else { &[] }
}

fn within<'a>(signal: &'a Signal, seconds: &Option<Range<u32>>) -> Signal<'a> {
    let sample = |second: u32| (second as usize * signal.rate as usize).min(signal.samples.len());
    let samples = seconds.as_ref().map_or(0..signal.samples.len(), |own| sample(own.start)..sample(own.end));
    Signal { samples: signal.samples.get(samples).unwrap_or_default().into(), rate: signal.rate }
}

/// The phase of a tone that is off the pitch turns from one moment to the next.
fn fine_tuned(signal: &Signal, hertz: f64) -> u32 {
    let block = (signal.rate / 125) as usize;
    let head = Signal { samples: signal.samples[..signal.samples.len().min(20_000 * block)].into(), ..*signal };
    let blocks = head.tuned(hertz, block);
    let (re, im) = blocks.windows(2).fold((0.0, 0.0), |(re, im), pair| {
        let [[a, b], [c, d]] = [pair[0], pair[1]].map(|block| block.map(f64::from));
        (re + a * c + b * d, im + a * d - b * c)
    });
    let off = f64::atan2(im, re) / std::f64::consts::TAU * f64::from(signal.rate) / block as f64;
    (hertz - off.clamp(-30.0, 30.0)).round().max(1.0) as u32
}

/// The message in this place. Its longest stretch is read first, and then what lies before and after that, which may be
/// at another speed or loudness.
pub fn listen(signal: &Signal, place: &Place) -> Option<Keying> {
    const MOST_STRETCHES: usize = 32;
    let signal = within(signal, &place.seconds);
    let block = (f64::from(signal.rate) * BLOCK_SECONDS) as usize;
    let (blocks, block_seconds) = (signal.tuned(place.hertz.into(), block), block as f64 / f64::from(signal.rate));
    let levels = WINDOWS.map(|window| amplitudes(&blocks, window));
    let main = best_within(&levels, 0..usize::MAX, LEAST_SIGNS)?;
    let (dot, is_exact, mut stretches) = (main.dot, main.is_exact, vec![main]);
    // The pieces of one message follow each other closely.
    let reach = (40.0 * dot).max(3.0 / block_seconds) as usize;
    while stretches.len() < MOST_STRETCHES {
        let (start, end) = (stretches[0].blocks.start, stretches[stretches.len() - 1].blocks.end);
        let later = nearest(&levels, end..usize::MAX, true, reach);
        let earlier = nearest(&levels, 0..start, false, reach);
        if later.is_none() && earlier.is_none() {
            break;
        }
        stretches.splice(..0, earlier);
        stretches.extend(later);
    }
    let has_tones = |between: Range<usize>, beside: &Stretch| {
        let loud = levels[beside.window][between.start.min(between.end)..between.end].iter();
        loud.filter(|&&level| level > beside.floor).count() as f64 > beside.dot
    };
    let (first, last, near) = (&stretches[0], &stretches[stretches.len() - 1], (10.0 * dot) as usize);
    let before = first.blocks.start.saturating_sub(near)..first.blocks.start.saturating_sub(WINDOWS[first.window]);
    let after = last.blocks.end + WINDOWS[last.window]..levels[last.window].len().min(last.blocks.end + near);
    let mut signs = if has_tones(before, first) { format!("{GAP} ") } else { String::new() } + &first.signs;
    for [one, next] in stretches.array_windows() {
        let between = one.blocks.end + WINDOWS[one.window]..next.blocks.start.saturating_sub(WINDOWS[one.window]);
        // Each side's own speed would put its pause between these two.
        let [short, long] = [one.dot.max(next.dot), one.dot.min(next.dot)]
            .map(|dot| next.blocks.start.saturating_sub(one.blocks.end) as f64 / dot);
        signs += &match (short, long) {
            _ if has_tones(between, one) => format!(" {GAP} "),
            (_, ..2.0) => String::new(),
            (..2.0, _) if one.dot.max(next.dot) < 1.5 * one.dot.min(next.dot) => format!(" {GAP} "),
            (_, ..5.0) => " ".into(),
            _ => " / ".into(),
        };
        signs += &next.signs;
    }
    if has_tones(after, last) {
        signs = format!("{signs} {GAP}");
    }
    // A word is 50 dots long by custom.
    Some(Keying { signs, words_a_minute: 1.2 / (dot * block_seconds), is_exact })
}

/// Some tones in a row that are timed as Morse is.
struct Stretch {
    signs: String,
    /// From its first tone to the end of its last.
    blocks: Range<usize>,
    merit: i64,
    /// In blocks.
    dot: f64,
    /// The index among [`WINDOWS`] of the one that it was heard with.
    window: usize,
    /// Anything louder at this pitch is more than the noise between its tones.
    floor: f32,
    is_exact: bool,
}

fn best_within(levels: &[Vec<f32>; WINDOWS.len()], blocks: Range<usize>, least_signs: usize) -> Option<Stretch> {
    let heard = WINDOWS.into_iter().enumerate().filter_map(|(index, window)| {
        let levels = levels[index].get(blocks.start..blocks.end.min(levels[index].len()))?;
        let (lead_in, mut tones, [quiet, loud]) = tones(levels, window)?;
        // A recording may end with its last tone.
        tones.last_mut()?[1] += LONGEST_PAUSE;
        let plain = read(&tones, window, least_signs);
        let is_whole = |own: &(i64, String, f64, Range<usize>)| 10 * own.0 >= 9 * tones.len() as i64;
        // A changing speed explains much of any music, so it must explain nearly all.
        let drifting = || read(&steadied(&tones)?, window, 2 * LEAST_SIGNS).filter(is_whole);
        let (merit, signs, dot, own) = if plain.as_ref().is_some_and(is_whole) { plain } else { drifting().or(plain) }?;
        let start_of = |tone: usize| blocks.start + lead_in + tones[..tone].as_flattened().iter().sum::<usize>();
        let is_even =
            |&[tone, _]: &[usize; 2]| [1.0, 3.0].iter().any(|dots| (tone as f64 / dot / dots - 1.0).abs() < 0.2);
        Some(Stretch {
            signs,
            blocks: start_of(own.start)..start_of(own.end - 1) + tones[own.end - 1][0],
            merit,
            dot,
            window: index,
            floor: (6.0 * quiet).max(loud / 50.0),
            is_exact: loud > 8.0 * quiet && own.len() == tones.len() && tones.iter().all(is_even),
        })
    });
    // A long window may blur a quicker tone beyond the stretch into one more sign.
    heard.reduce(|best, other| if other.merit > best.merit + 2 { other } else { best })
}

/// The stretch that lies within `reach` of the start of these blocks, or else of their end.
fn nearest(
    levels: &[Vec<f32>; WINDOWS.len()],
    mut blocks: Range<usize>,
    at_start: bool,
    reach: usize,
) -> Option<Stretch> {
    /// The end of a message may be a letter or two.
    const LEAST_TO_GO_ON: usize = 6;
    /// A longer stretch sets its own levels, whatever lies further away.
    const LONGEST: usize = 60_000;
    // The levels beside a tone still hold some of it.
    let margin = WINDOWS[1];
    blocks = match at_start {
        true => blocks.start + margin..blocks.end.min(blocks.start + LONGEST),
        false => blocks.start.max(blocks.end.saturating_sub(LONGEST))..blocks.end.saturating_sub(margin),
    };
    let best = best_within(levels, blocks.clone(), LEAST_TO_GO_ON)?;
    let between = if at_start { blocks.start..best.blocks.start } else { best.blocks.end..blocks.end };
    let nearer = (between.len() < blocks.len()).then(|| {
        let widened = if at_start { between.start - margin..between.end } else { between.start..between.end + margin };
        nearest(levels, widened, at_start, reach)
    });
    nearer.flatten().or(Some(best).filter(|best| between.len() <= reach && best.merit >= LEAST_TO_GO_ON as i64))
}

/// The silence before the first tone, the length of each tone and of the gap after it, and the levels of the two.
fn tones(amplitudes: &[f32], window: usize) -> Option<(usize, Vec<[usize; 2]>, [f32; 2])> {
    let mut some: Vec<_> = amplitudes.iter().copied().step_by(window).collect();
    some.sort_by(f32::total_cmp);
    // Two means settle on the levels of tone and of silence. The first guess is low, in case a louder sound strays in.
    let (mut middle, mut means) = (some.get(some.len() * 49 / 50)? / 2.0, [0.0; 2]);
    for _ in 0..8 {
        let (quiet, loud) = some.split_at(some.partition_point(|&amplitude| amplitude <= middle));
        means = [*quiet.get(quiet.len() / 2)?, *loud.get(loud.len() / 2)?];
        middle = means[0].midpoint(means[1]);
    }
    (means[1] > 2.0 * means[0]).then_some(())?;
    let (slack, mut is_on, mut tones) = (0.12 * (means[1] - means[0]), false, Vec::<[usize; 2]>::new());
    for &amplitude in amplitudes {
        if (amplitude > middle + slack && !is_on) || (amplitude < middle - slack && is_on) {
            is_on = !is_on;
            tones.extend(is_on.then_some([0; 2]));
        }
        tones.last_mut().into_iter().for_each(|last| last[usize::from(!is_on)] += 1);
    }
    Some((amplitudes.len() - tones.as_flattened().iter().sum::<usize>(), tones, means))
}

/// The tones as they would be at one speed, if theirs changes little from each to the next. It is the likeliest path
/// through the lengths that a dot may have (Viterbi 1967).
fn steadied(tones: &[[usize; 2]]) -> Option<Vec<[usize; 2]>> {
    const SPEEDS: usize = 80;
    const MOST_TONES: usize = 20_000;
    (2 * LEAST_SIGNS..=MOST_TONES).contains(&tones.len()).then_some(())?;
    // As a logarithm. Each is 4% longer than the last.
    let dot = |speed: usize| 2.1 + 0.04 * speed as f64;
    let misfit = |length: usize, dot: f64, multiples: &[f64]| {
        let off = |multiple: &f64| ((length as f64).ln() - dot - multiple.ln()).abs();
        multiples.iter().map(off).fold(0.5, f64::min)
    };
    let (mut costs, mut routes) = ([0.0f64; SPEEDS], Vec::new());
    for &[tone, gap] in tones {
        let step = |from: usize, to: usize| costs[from] + 0.03 * from.abs_diff(to) as f64;
        let best_from =
            |to: usize| (to.saturating_sub(3)..SPEEDS.min(to + 4)).min_by(|&a, &b| step(a, to).total_cmp(&step(b, to)));
        let route: [usize; SPEEDS] = std::array::from_fn(|to| best_from(to).unwrap_or(to));
        costs = std::array::from_fn(|to| {
            step(route[to], to) + misfit(tone, dot(to), &[1.0, 3.0]) + misfit(gap, dot(to), &[1.0, 3.0, 7.0])
        });
        routes.push(route.map(|from| from as u8));
    }
    let last = (0..SPEEDS)
        .min_by(|&a, &b| costs[a].total_cmp(&costs[b]))
        .filter(|&own| costs[own] < 0.25 * tones.len() as f64)?;
    let mut dots: Vec<_> = routes
        .iter()
        .rev()
        .scan(last, |speed, route| Some(dot(std::mem::replace(speed, route[*speed].into()))))
        .collect();
    dots.reverse();
    let usual = dots.iter().sum::<f64>() / dots.len() as f64;
    Some(
        tones
            .iter()
            .zip(dots)
            .map(|(tone, dot)| tone.map(|length| (length as f64 * (usual - dot).exp()).round() as usize))
            .collect(),
    )
}

/// The best reading with its merit, the length of a dot, and which of the tones it takes.
fn read(tones: &[[usize; 2]], window: usize, least_signs: usize) -> Option<(i64, String, f64, Range<usize>)> {
    // A piece of a message has fewer signs of each kind to go by.
    let (least_of_a_kind, least_pauses) = if least_signs < LEAST_SIGNS { (2, 2) } else { (3, 4) };
    (tones.len() >= least_signs).then_some(())?;
    let median = |lengths: &mut dyn Iterator<Item = usize>| {
        let mut lengths: Vec<_> = lengths.collect();
        let middle = lengths.len() / 2;
        (lengths.len() >= least_of_a_kind).then(|| *lengths.select_nth_unstable(middle).1 as f64)
    };
    let mut lengths: Vec<_> = tones.iter().map(|tone| tone[0]).collect();
    lengths.sort_unstable();
    let with_dots_near = |guess: usize| {
        let dot = median(&mut lengths.iter().copied().filter(|&length| 2 * length > guess && 4 * length < 7 * guess))?;
        let dash = median(&mut lengths.iter().copied().filter(|&length| (1.9..6.0).contains(&(length as f64 / dot))))?;
        let within =
            median(&mut tones.iter().map(|tone| tone[1]).filter(|&gap| (0.25..2.4).contains(&(gap as f64 / dot))))?;
        (dot >= (0.9 * window as f64).max(8.0) && dash >= 2.1 * dot).then_some(())?;
        let is_near = |length: usize, usual: f64| (0.68..1.4).contains(&(length as f64 / usual));
        let fits = |&[tone, gap]: &[usize; 2]| {
            (is_near(tone, dot) || is_near(tone, dash)) && (0.55 * within..).contains(&(gap as f64))
        };
        let (merit, taken) = best_stretch(tones, |tone| if fits(tone) { 1 } else { -4 });
        let stretch = &tones[taken.clone()];
        (stretch.len() >= least_signs && 2 * stretch.len() >= tones.len().min(60)).then_some(())?;

        // Learners leave longer pauses than the rule says, so those are told by their own lengths.
        let mut pauses: Vec<_> = stretch.iter().map(|tone| tone[1]).filter(|&gap| gap as f64 > 1.7 * within).collect();
        pauses.sort_unstable();
        let between_letters = *pauses.get(pauses.len() / 3).filter(|_| pauses.len() >= least_pauses)? as f64;
        let regular = pauses.iter().filter(|&&gap| is_near(gap, between_letters)).count();
        (2 * regular >= pauses.len()).then_some(())?;
        let sign = |&[tone, gap]: &[usize; 2]| {
            let pause = usize::from(gap as f64 > 1.7 * within) + usize::from(gap as f64 > 1.6 * between_letters);
            let sign = match tone as f64 {
                // Another sound has covered some signs, so its letter is not known.
                length if length > 1.8 * dash => GAP,
                length if length > (dot * dash).sqrt() => "-",
                _ => ".",
            };
            [sign, ["", " ", " / "][pause]]
        };
        let signs: String = stretch.iter().flat_map(sign).collect();
        Some((merit, signs.trim_end_matches([' ', '/']).to_owned(), dot, taken))
    };
    [8, 3].into_iter().filter_map(|part| with_dots_near(lengths[lengths.len() / part])).max_by_key(|reading| reading.0)
}

/// The stretch whose merits have the greatest sum.
fn best_stretch<T>(items: &[T], merit: impl Fn(&T) -> i64) -> (i64, Range<usize>) {
    let (mut best, mut start, mut sum) = ((0, 0..0), 0, 0);
    for (at, item) in items.iter().enumerate() {
        sum += merit(item);
        if sum > best.0 {
            best = (sum, start..at + 1);
        } else if sum < 0 {
            (start, sum) = (at + 1, 0);
        }
    }
    best
}
