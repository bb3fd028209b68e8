//! Reads one line, quickly or with care.

use rayon::prelude::*;
use warpsmith_media::image::Rect;
use warpsmith_runtime::Result;

use crate::networks::{Network, READER, SKIMMER};
use crate::pyramid::Pyramid;
use crate::spelling::{Letter, Scores, agreed};
use crate::strip::{Framing, Strip};

/// One line of writing.
#[derive(Clone, Debug)]
pub struct Line {
    pub(crate) strip: Strip,
    pub(crate) letters: Vec<Letter>,
    /// Where it lies in the picture.
    pub area: Rect,
}

/// A character that may be another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Doubt {
    /// In the text of its page, from 0.
    pub place: usize,
    /// What it may be instead.
    pub rival: char,
}

impl Line {
    pub(crate) fn skimmed(pyramid: &Pyramid, strips: Vec<Strip>) -> Result<Vec<Self>> {
        let area = |strip: &Strip| strip.area().grown([0, 0], pyramid.levels[0].bounds());
        let mut lines =
            Vec::from_iter(strips.into_iter().map(|strip| Self { area: area(&strip), strip, letters: Vec::new() }));
        Self::read_with(&SKIMMER, pyramid, lines.iter_mut().collect()).map(|()| lines)
    }

    pub(crate) fn reread(pyramid: &Pyramid, lines: Vec<&mut Self>) -> Result<()> {
        Self::read_with(&READER, pyramid, lines)
    }

    /// Reads each line the right way round.
    fn read_with(network: &Network, pyramid: &Pyramid, lines: Vec<&mut Self>) -> Result<()> {
        let framings = Vec::from_iter(lines.iter().map(|line| line.framing()));
        let cuts = Vec::from_iter(lines.iter().zip(&framings).map(|(line, &framing)| (&line.strip, framing)));
        let (all, mut doubtful) = (Scores::of_each(network, pyramid, &cuts)?, Vec::new());
        for ((line, scores), framing) in lines.into_iter().zip(all).zip(framings) {
            line.letters = scores.letters();
            if let (flips @ 1.., odds @ 0.5..) = scores.flips {
                doubtful.push((line.strip.clone().flipped(flips), framing, odds, line));
            }
        }
        let cuts = Vec::from_iter(doubtful.iter().map(|(strip, framing, ..)| (strip, *framing)));
        for (scores, (strip, _, odds, line)) in Scores::of_each(network, pyramid, &cuts)?.into_iter().zip(doubtful) {
            let other = Self { strip, letters: scores.letters(), area: line.area };
            // What is flipped is read as nonsense, but sometimes as confident nonsense.
            if other.evidence() > line.evidence() * if odds > 0.95 { 0.5 } else { 1.0 } {
                *line = other;
            }
        }
        Ok(())
    }

    /// The framing under which its letters are as wide as the networks read best.
    fn framing(&self) -> Framing {
        /// In columns.
        const BEST_PITCH: f32 = 14.5;
        let (Some(first), Some(last), 4..) = (self.letters.first(), self.letters.last(), self.letters.len()) else {
            return Framing::USUAL;
        };
        let pitch =
            (last.place - first.place) * self.strip.columns(Framing::USUAL) as f32 / (self.letters.len() - 1) as f32;
        let widening = (BEST_PITCH / pitch).clamp(0.3, 2.2);
        Framing {
            widening: widening.powf(0.8),
            overhang: Framing::USUAL.overhang / widening.min(1.0),
            ..Framing::USUAL
        }
    }

    /// Reads several cuts of each line, for when every character counts.
    pub(crate) fn study(pyramid: &Pyramid, mut lines: Vec<&mut Self>) -> Result<()> {
        /// The work grows with the square of the length.
        const MOST_LETTERS: usize = 200;
        const CUTS: [[f32; 3]; 4] = [[1.0, 1.12, 1.0], [0.92, 0.9, 1.4], [1.15, 1.35, 1.2], [1.05, 0.97, 2.0]];
        lines.retain(|line| line.letters.len() <= MOST_LETTERS);
        let cuts = Vec::from_iter(lines.iter().flat_map(|line| {
            // Its letters' places are those of the last reading, whose cut had about the same ends.
            let Framing { widening, overhang, .. } = line.framing();
            CUTS.map(|[room, wider, further]| {
                (&line.strip, Framing { room, widening: widening * wider, overhang: overhang * further })
            })
        }));
        let all = Scores::of_each(&READER, pyramid, &cuts)?;
        lines.into_par_iter().zip(all.par_chunks(CUTS.len())).for_each(|(line, cuts)| line.letters = agreed(cuts));
        Ok(())
    }

    /// As it was read.
    pub fn text(&self) -> String {
        self.letters.iter().map(|letter| char::from(letter.character)).collect()
    }

    /// About how many letters and digits were read beyond doubt, less those that were not.
    pub fn evidence(&self) -> f32 {
        let worth = |letter: &Letter| match letter.character {
            b' ' => 0.0,
            // Any bar or ring passes for one of these.
            b'i' | b'l' | b'I' | b'1' | b'o' | b'O' | b'0' => letter.odds - 0.5,
            own if own.is_ascii_alphanumeric() => 2.5 * letter.odds - 1.5,
            _ => letter.odds - 0.7,
        };
        self.letters.iter().map(worth).sum()
    }

    /// Whether it is too long and too plain to be a texture that happens to look like writing.
    pub fn is_clear(&self) -> bool {
        let is_sure = |letter: &&Letter| letter.odds > 0.9 && letter.character.is_ascii_alphanumeric();
        let kinds = self
            .letters
            .iter()
            .filter(is_sure)
            .fold(0u128, |kinds, own| kinds | 1 << own.character.to_ascii_lowercase());
        let repeats = self.letters.array_windows().filter(|[a, b]| a.character == b.character).count();
        let printed = self.letters.iter().filter(|own| own.character != b' ').count();
        kinds.count_ones() >= 5 && 3 * repeats < printed && self.evidence() >= 5f32.max(0.55 * printed as f32)
    }
}
