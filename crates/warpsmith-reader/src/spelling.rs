//! Turns a network's scores into characters. It was trained with connectionist temporal classification (CTC): each moment
//! is a character or a blank, and a character that lasts for several moments counts once.

use warpsmith_runtime::Result;

use crate::networks::{Features, Network};
use crate::pyramid::Pyramid;
use crate::strip::{Framing, ROWS, Strip};
use crate::words;

/// A blank, and then the printable characters of ASCII.
const CLASSES: usize = 96;
const BEFORE_FIRST: u8 = b' ' - 1;

/// What a network makes of one cut.
pub(crate) struct Scores {
    /// For each moment, the odds of each class.
    moments: Vec<[f32; CLASSES]>,
    /// How the line seems to be flipped, as [`Strip::flipped`] takes it, with the odds.
    pub flips: (usize, f32),
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Letter {
    pub character: u8,
    pub odds: f32,
    /// The next likeliest character.
    pub rival: u8,
    /// How far along the cut it is, from 0 to 1.
    pub place: f32,
}

fn odds_of<const N: usize>(scores: [f32; N]) -> [f32; N] {
    let best = scores.into_iter().fold(f32::MIN, f32::max);
    let odds = scores.map(|score| if score < best - 16.0 { 1e-7 } else { (score - best).exp() });
    let total: f32 = odds.iter().sum();
    odds.map(|own| own / total)
}

fn likeliest(odds: &[f32], among: impl Iterator<Item = usize>) -> usize {
    among.max_by(|&a, &b| odds[a].total_cmp(&odds[b])).unwrap_or(0)
}

impl Scores {
    pub fn of_each(network: &Network, pyramid: &Pyramid, cuts: &[(&Strip, Framing)]) -> Result<Vec<Self>> {
        let pixels = |(strip, framing): &(&Strip, Framing)| ROWS * strip.columns(*framing);
        network.run(pyramid.gpu, cuts, pixels, |(strip, framing)| strip.cut(pyramid, *framing), |_, own| Self::of(&own))
    }

    fn of(Features { depth, values }: &Features) -> Self {
        let all = values.chunks(*depth);
        let moments = all.clone().map(|scores| odds_of(std::array::from_fn(|class| scores[class]))).collect();
        let mean = |way: usize| all.clone().map(|scores| scores[CLASSES + way]).sum::<f32>() / all.len() as f32;
        let ways: [f32; 4] = odds_of(std::array::from_fn(mean));
        let way = likeliest(&ways, 0..4);
        Self { moments, flips: (way, ways[way]) }
    }

    /// By the likeliest class of each moment.
    pub fn letters(&self) -> Vec<Letter> {
        let best: Vec<_> = self.moments.iter().map(|odds| likeliest(odds, 0..CLASSES)).zip(0usize..).collect();
        let letter = |run: &[(usize, usize)]| {
            let &(class, at) = run.iter().max_by(|a, b| self.moments[a.1][a.0].total_cmp(&self.moments[b.1][b.0]))?;
            let (odds, character) = (&self.moments[at], |class: usize| class as u8 + BEFORE_FIRST);
            (class > 0).then(|| Letter {
                character: character(class),
                odds: odds[class],
                rival: character(likeliest(odds, (1..CLASSES).filter(|&other| other != class))),
                place: at as f32 / best.len() as f32,
            })
        };
        let mut letters: Vec<_> = best.chunk_by(|a, b| a.0 == b.0).filter_map(letter).collect();
        letters.dedup_by(|a, b| a.character == b' ' && b.character == b' ');
        letters.pop_if(|last| last.character == b' ');
        letters.drain(..usize::from(letters.first().is_some_and(|first| first.character == b' ')));
        letters
    }

    /// The natural logarithm of the odds that the cut spells this text.
    pub fn likelihood(&self, text: &[u8]) -> f32 {
        // The states are the characters, with a blank before, between and after them.
        let classes: Vec<_> = text.iter().flat_map(|own| [0, usize::from(own - BEFORE_FIRST)]).chain([0]).collect();
        let (mut odds, mut logarithm) = (vec![0.0f64; classes.len()], 0.0);
        odds[0] = 1.0;
        for moment in &self.moments {
            for state in (0..classes.len()).rev() {
                let skipping = if state >= 2 && classes[state] != classes[state - 2] { odds[state - 2] } else { 0.0 };
                let before = state.checked_sub(1).map_or(0.0, |before| odds[before]);
                odds[state] = (odds[state] + before + skipping) * f64::from(moment[classes[state]]);
            }
            let total: f64 = odds.iter().sum();
            // Numbers too small for a float's usual form would take a hundred times as long.
            odds.iter_mut().for_each(|own| *own = if *own < 1e-200 { 0.0 } else { *own / total });
            logarithm += total.ln();
        }
        (logarithm + odds.iter().rev().take(2).sum::<f64>().max(1e-200).ln()) as f32
    }
}

/// The letters that several cuts of one line agree on best.
pub(crate) fn agreed(cuts: &[Scores]) -> Vec<Letter> {
    const MOST_TRIALS: usize = 16;
    let merit = |letters: &[Letter]| {
        let text: Vec<_> = letters.iter().map(|letter| letter.character).collect();
        let mut likelihoods: Vec<_> = cuts.iter().map(|cut| cut.likelihood(&text)).collect();
        // One cut may have lost an end of the line, or squeezed two letters into one.
        likelihoods.sort_by(f32::total_cmp);
        let trusted = &likelihoods[usize::from(cuts.len() > 2)..];
        trusted.iter().sum::<f32>() / trusted.len() as f32 + pairing(&text)
    };
    let readings = cuts.iter().map(Scores::letters).map(|letters| (merit(&letters), letters));
    let Some((mut best, mut letters)) = readings.max_by(|a, b| a.0.total_cmp(&b.0)) else { return Vec::new() };
    // Each trial goes over the whole line, so only the most doubtful letters get one.
    let mut places = Vec::from_iter(0..letters.len());
    places.sort_by(|&a, &b| letters[a].odds.total_cmp(&letters[b].odds));
    for at in places.into_iter().take(MOST_TRIALS) {
        let own = letters[at];
        letters[at] = Letter { character: own.rival, rival: own.character, ..own };
        let other = merit(&letters);
        let odds = 1.0 / (1.0 + (-(best - other).abs()).exp());
        if other > best {
            (best, letters[at].odds) = (other, odds.min(own.odds.max(0.6)));
        } else {
            letters[at] = Letter { odds: odds.min(own.odds.sqrt()), ..own };
        }
    }
    if letters.iter().any(|own| b"{_}".contains(&own.character)) {
        respell(&mut letters, merit);
    }
    letters
}

/// Makes a word of each run that is one or two letters from being one, if that loses less `merit` than a word is worth.
fn respell(letters: &mut [Letter], merit: impl Fn(&[Letter]) -> f32) {
    /// Each trial goes over the whole line.
    const MOST_TRIALS: usize = 96;
    let (text, mut trials) = (Vec::from_iter(letters.iter().map(|own| own.character)), 0..MOST_TRIALS);
    for place in words::places(&text).filter(|own| words::worth(&text[own.clone()]) == 0.0) {
        let run = &letters[place.clone()];
        // A letter that the networks are sure of is left as it is.
        let doubtful = || (0..run.len()).filter(|&at| run[at].odds < 0.995);
        let with = |run: &[Letter], at: usize, character: u8| {
            let mut changed = run.to_vec();
            changed[at] = Letter { character, rival: run[at].character, odds: 0.6, ..run[at] };
            changed
        };
        let starts = [run.to_vec()].into_iter().chain(doubtful().map(|at| with(run, at, run[at].rival)));
        let changed = starts.flat_map(|start| {
            let others =
                doubtful().flat_map(|at| (b'0'..=b'z').filter(u8::is_ascii_alphanumeric).map(move |own| (at, own)));
            Vec::from_iter(
                others
                    .filter(|&(at, _)| start[at].character == run[at].character)
                    .map(|(at, own)| with(&start, at, own)),
            )
        });
        let worth = |run: &[Letter]| words::worth(&Vec::from_iter(run.iter().map(|own| own.character)));
        let spelt = changed.map(|own| (worth(&own), own)).filter(|(worth, _)| *worth > 0.0).zip(trials.by_ref());
        let whole = |own: &[Letter]| merit(&[&letters[..place.start], own, &letters[place.end..]].concat());
        let best = spelt.map(|((worth, own), _)| (whole(&own) + worth, own)).max_by(|a, b| a.0.total_cmp(&b.0));
        if let Some((_, word)) = best.filter(|(best, _)| *best > merit(letters)) {
            letters[place].copy_from_slice(&word);
        }
    }
}

/// Small braces look like brackets. Whichever one of a pair is, the other is most likely the same.
fn pairing(text: &[u8]) -> f32 {
    let opening = text.iter().find_map(|own| b"{([".iter().position(|sign| sign == own));
    let closing = text.iter().rev().find_map(|own| b"})]".iter().position(|sign| sign == own));
    if opening.is_some() && opening == closing { 1.5 } else { 0.0 }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each moment has one character at 0.7 and another at 0.3. `~` stands for the blank.
    fn scores(first: &str, second: &str) -> Scores {
        let class = |own: u8| if own == b'~' { 0 } else { usize::from(own - BEFORE_FIRST) };
        let moment = |(first, second)| {
            let mut odds = [1e-7; CLASSES];
            odds[class(first)] += 0.7;
            odds[class(second)] += 0.3;
            odds
        };
        Scores { moments: first.bytes().zip(second.bytes()).map(moment).collect(), flips: (0, 1.0) }
    }

    fn text(letters: &[Letter]) -> String {
        letters.iter().map(|letter| char::from(letter.character)).collect()
    }

    #[test]
    fn a_blank_parts_equal_letters_and_all_paths_to_a_text_add_up() {
        assert_eq!(text(&scores(" aa~ab ", " aa~ab ").letters()), "aab");
        // `a` is spelt by a~, ~a and aa.
        let expected = 0.7 * 0.7 + 0.3 * 0.3 + 0.7 * 0.3;
        assert!((scores("a~", "~a").likelihood(b"a").exp() - expected).abs() < 1e-4);
    }

    #[test]
    fn cuts_outvote_each_other_and_brackets_come_in_pairs() {
        let letters = agreed(&[scores("{O~k)", "{0~k}"), scores("{0~k)", "{O~k}"), scores("{0~k)", "{O~k}")]);
        assert_eq!((&*text(&letters), letters[1].rival), ("{0k}", b'O'));
        assert!(letters[1].odds < 0.8 && letters[2].odds > 0.99);
    }

    #[test]
    fn a_doubtful_letter_makes_a_word_and_a_sure_one_stays() {
        let read = |first, second| text(&agreed(&[scores(first, second)]));
        assert_eq!(read("{p1kels}", "{p1xels}"), "{p1xels}");
        assert_eq!(read("{p1kels}", "{p1kels}"), "{p1kels}");
    }
}
