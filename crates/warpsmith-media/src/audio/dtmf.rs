//! Hears the keys of a telephone, each of which sounds two tones at once (ITU-T Q.23).

use super::recording::amplitudes;
use super::{Signal, Spectrogram};

const ROWS: [f64; 4] = [697.0, 770.0, 852.0, 941.0];
const COLUMNS: [f64; 4] = [1209.0, 1336.0, 1477.0, 1633.0];
const KEYS: &[u8; 16] = b"123A456B789C*0#D";

/// Tones are summed over four blocks of 5 ms, and a key lasts for at least five.
const BLOCKS_A_SECOND: u32 = 200;
const WINDOW: usize = 4;
const SHORTEST: usize = 5;

/// Whether a tone of a row and one of a column ever stand out together. Few other sounds get past this.
pub fn may_sound(spectrogram: &Spectrogram) -> bool {
    let loudest = |pitches: &[f64]| {
        let mut loudest = vec![0u8; spectrogram.picture.width];
        for row in pitches.iter().map(|&hertz| spectrogram.row(spectrogram.row_of(hertz))) {
            loudest.iter_mut().zip(row).for_each(|(loudest, &level)| *loudest = level.max(*loudest));
        }
        loudest
    };
    let (rows, columns, others) = (loudest(&ROWS), loudest(&COLUMNS), loudest(&[540.0, 1075.0, 1800.0]));
    (0..rows.len()).filter(|&at| rows[at].min(columns[at]) > others[at].saturating_add(16)).count() >= 10
}

/// Stands for a sound among the keys that is none, and may have covered one.
pub const GAP: char = '?';

/// The keys in order, with a space where the pause is clearly longer than the usual one.
pub fn listen(signal: &Signal) -> Option<String> {
    let block = (signal.rate / BLOCKS_A_SECOND) as usize;
    let of = |hertz: f64| amplitudes(&signal.tuned(hertz, block), WINDOW);
    let (rows, columns) = (ROWS.map(of), COLUMNS.map(of));
    let others = [560.0, 620.0, 1020.0, 1100.0, 1272.0, 1406.0, 1555.0, 1730.0].map(of);
    let key_at = |at: usize| {
        let loudest = |tones: &[Vec<f32>; 4]| {
            let best = (0..4).max_by(|&a, &b| tones[a][at].total_cmp(&tones[b][at]))?;
            (0..4)
                .all(|other| other == best || tones[other][at] < 0.45 * tones[best][at])
                .then_some((best, tones[best][at]))
        };
        let ((row, low), (column, high)) = (loudest(&rows)?, loudest(&columns)?);
        let is_clear = others.iter().all(|other| other[at] < 0.5 * low.midpoint(high));
        (is_clear && low.min(high) > (0.3 * low.max(high)).max(8.0)).then_some((KEYS[4 * row + column], low + high))
    };
    let moments: Vec<_> = (0..rows[0].len()).map(key_at).collect();
    let strength = |key: u8, at: usize| {
        let place = KEYS.iter().position(|&own| own == key).unwrap_or(0);
        rows[place / 4][at] + columns[place % 4][at]
    };

    // Each key with its blocks. It is pressed anew only if its tones have died down since.
    let (mut presses, mut at) = (Vec::<(u8, std::ops::Range<usize>, f32)>::new(), 0);
    for run in moments.chunk_by(|a, b| a.map(|a| a.0) == b.map(|b| b.0)) {
        let blocks = at..at + run.len();
        at = blocks.end;
        let Some((key, level)) = run[run.len() / 2].filter(|_| run.len() >= 3) else { continue };
        match presses.last_mut() {
            Some(last)
                if last.0 == key
                    && (last.1.end..blocks.start).all(|at| strength(key, at) > 0.5 * last.2.min(level)) =>
            {
                last.1.end = blocks.end;
            }
            _ => presses.push((key, blocks, level)),
        }
    }
    presses.retain(|press| press.1.len() >= SHORTEST);
    let loudest = presses.iter().map(|press| press.2).fold(0.0, f32::max);
    // A faint key among loud ones is an echo. Several in a row are the recording turned down.
    let rows_of_keys = presses.chunk_by(|a, b| (a.2 > loudest / 12.0) == (b.2 > loudest / 12.0));
    let presses: Vec<_> = rows_of_keys.filter(|row| row[0].2 > loudest / 12.0 || row.len() >= 3).flatten().collect();

    let pauses: Vec<_> = presses.windows(2).map(|pair| pair[1].1.start - pair[0].1.end).collect();
    let mut sorted = pauses.clone();
    sorted.sort_unstable();
    let usual = *sorted.get(sorted.len() / 5).filter(|&&usual| usual < 3 * BLOCKS_A_SECOND as usize)?;
    // Chords of a tune are such keys now and then, among many that are not.
    let sounding = (presses[0].1.start..presses[presses.len() - 1].1.end)
        .filter(|&at| rows.iter().chain(&columns).chain(&others).any(|tone| tone[at] > loudest / 5.0));
    (5 * presses.iter().map(|press| press.1.len()).sum::<usize>() >= 2 * sounding.count()).then_some(())?;
    let shortest = presses.iter().map(|press| press.1.len()).min()?;
    let mut keys = String::from(char::from(presses[0].0));
    for ([one, next], pause) in presses.array_windows().zip(pauses) {
        let floor = one.2.min(next.2) / 4.0;
        let is_loud = |at: &usize| rows.iter().chain(&columns).any(|tone| tone[*at] > floor);
        let covered = (one.1.end + WINDOW..next.1.start.saturating_sub(WINDOW)).filter(is_loud).count();
        keys.extend(if 3 * covered >= 2 * shortest {
            Some(GAP)
        } else {
            (pause > 2 * usual + 2 * WINDOW).then_some(' ')
        });
        keys.push(next.0.into());
    }
    Some(keys)
}
