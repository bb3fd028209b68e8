//! The settings and signatures in the form that both back ends read.

use warpsmith_kernels_paths::heuristics::append;
use warpsmith_kernels_paths::judge::{Parent, Verdict, judge, ticks};
use warpsmith_kernels_paths::signature::Lead;
use warpsmith_types::paths::{ByCount, FAN, Level, MAX_MAGIC, Node, SPREAD_UNIT, TICKS, Weights};

use crate::settings::{HeuristicWeights, ScoreWeights};
use crate::{Assessment, Heuristics, Settings, SignatureMatch, Signatures};

#[derive(Clone, Debug)]
pub(crate) struct Rules {
    pub settings: Settings,
    pub signatures: Signatures,
    pub by_count: Vec<ByCount>,
}

impl Rules {
    pub fn new(settings: Settings, signatures: Signatures) -> Self {
        let zeros_scale = f64::from(settings.heuristics.max_null_run);
        let entry = |count: f64| ByCount {
            spread: (count * count.max(1.0).log2() * SPREAD_UNIT).round() as u64,
            share: 1.0 / count.max(1.0),
            zeros_term: (-count / zeros_scale).exp(),
        };
        let by_count = (0..=settings.limits.max_bytes.max(MAX_MAGIC)).map(|count| entry(count as f64)).collect();
        Self { settings, signatures, by_count }
    }

    /// The rules for strings of `length` bytes, given the best score of all shorter ones.
    pub fn level(&self, length: usize, best_score: u32) -> Level {
        let Settings { early_stopping: stop, entropy_thresholds: entropy, .. } = &self.settings;
        let adaptive = match best_score {
            best if stop.adaptive_thresholds && best > ticks(0.8) => 0.6,
            best if stop.adaptive_thresholds && best < ticks(0.3) => 0.2,
            _ => 0.4,
        };
        let [first, second, third] =
            [stop.level1_bytes, stop.level2_bytes, stop.level3_bytes].map(|from| stop.enabled && length >= from);
        let bar = |applies: bool, threshold: f64| if applies { ticks(threshold) } else { 0 };
        Level {
            weights: self.weights(),
            least_key: 0,
            length: length as u32,
            input_bytes: 0,
            stops_repeats: first.into(),
            first_bar: bar(first, stop.level1_threshold.max(0.5 * adaptive)),
            second_bar: bar(second, stop.level2_threshold.max(0.75 * adaptive)),
            third_bar: bar(third, stop.level3_threshold.max(adaptive)),
            least_entropy: bar(second, entropy.min),
            most_entropy: if second { ticks(entropy.max) } else { u32::MAX },
            most_zeros: if third { length as u32 / 2 } else { u32::MAX },
            least_score: bar(stop.enabled, stop.prune_threshold),
            keeps_partials: self.settings.output.save_partials.into(),
            signatures: self.signatures.table.len() as u32,
        }
    }

    fn weights(&self) -> Weights {
        fn shares<const N: usize>(weights: [f64; N]) -> [f64; N] {
            weights.map(|weight| weight / weights.iter().sum::<f64>())
        }
        let HeuristicWeights { entropy, printable, control, null_run, utf8 } = self.settings.heuristics.components;
        let [entropy, printable, control, zeros, utf8] = shares([entropy, printable, control, null_run, utf8]);
        let ScoreWeights { signature, heuristic, length, structure } = self.settings.heuristics.weights;
        let [signature, heuristic, length, structure] = shares([signature, heuristic, length, structure]);
        Weights { entropy, printable, control, zeros, utf8, signature, heuristic, length, structure }
    }

    /// What the signatures can still make of `text` and one more byte.
    pub fn leads(&self, text: &[u8]) -> impl Iterator<Item = Lead> {
        let (dictionary, count) = (self.signatures.dictionary(), self.signatures.table.len() as u32);
        (0..count).filter_map(move |index| dictionary.lead(index, text, text.len() as u32))
    }

    /// Judges one string of the level's length from its bytes alone.
    pub fn assess(&self, level: &Level, text: &[u8]) -> (Assessment, Verdict) {
        let (by_count, (earlier, last)) = (&self.by_count[..], (&text[..text.len() - 1], text[text.len() - 1]));
        let (mut node, mut seen) = (Node::default(), [0; FAN]);
        for &byte in earlier {
            node = append(node, byte, seen[usize::from(byte)], by_count);
            seen[usize::from(byte)] += 1;
        }
        let (leads, seen) = (self.leads(earlier).collect::<Vec<_>>(), seen[usize::from(last)]);
        let parent = Parent { node, text: earlier, leads: &leads[..], lead_count: leads.len() as u32 };
        let verdict = judge(level, self.signatures.dictionary(), by_count, &parent, last, seen);

        let Verdict { measures, matched, length_score, structure_score, score, .. } = verdict;
        let node = append(node, last, seen, by_count);
        let printable_ratio = f64::from(node.printable) / text.len() as f64;
        let heuristics = Heuristics {
            entropy: measures.entropy,
            printable_ratio,
            control_ratio: measures.control,
            max_null_run: node.longest_zeros as usize,
            utf8_validity: measures.utf8,
            score: measures.score,
            is_text: printable_ratio >= self.settings.heuristics.min_printable_ratio,
        };
        let signature = self.signatures.names.get(matched.signature as usize).cloned().map(|(format, category)| {
            SignatureMatch { format, category, offset: matched.start as usize, confidence: matched.confidence }
        });
        let score = f64::from(score) / f64::from(TICKS);
        (Assessment { score, signature, heuristics, length_score, structure_score }, verdict)
    }
}
