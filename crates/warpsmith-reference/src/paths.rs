//! The bit-path search by brute force: every path is walked.

use std::cmp::Reverse;
use std::collections::BTreeMap;

pub use crate::paths_score::{Scores, Signature, score};

/// A path's (byte, bit) coordinates.
pub type Path = Vec<(u32, u8)>;

pub struct Candidate {
    pub bytes: Vec<u8>,
    pub path: Path,
    pub scores: Scores,
}

#[derive(Default)]
pub struct Walk {
    /// All of them, best first.
    pub candidates: Vec<Candidate>,
    /// The bytes of the candidate with a signature that comes first when scores are left aside.
    pub tightest: Option<Vec<u8>>,
    pub paths_evaluated: u128,
    pub paths_pruned: u128,
    pub prefixes_evaluated: u64,
    pub prefixes_stopped: [u64; 3],
}

/// Each string that is spelt, by length, with the first path to spell it and the number that do.
type Spelt = BTreeMap<(usize, Vec<u8>), (Path, u128)>;

/// Searches with the default weights and thresholds. `stages` has the lengths at which early stopping sets in.
pub fn search(input: &[u8], mask: u8, signatures: &[Signature], stages: Option<[usize; 3]>) -> Walk {
    let mut spelt = Spelt::new();
    visit(input, mask, &mut Path::new(), &mut spelt);

    let (mut walk, mut stopped) = (Walk::default(), std::collections::BTreeSet::new());
    let mut best_by_length = vec![0.0f64; input.len() + 1];
    for ((length, bytes), (path, paths)) in spelt {
        if (1..length).any(|shorter| stopped.contains(&bytes[..shorter])) {
            walk.paths_pruned += paths;
            continue;
        }
        walk.paths_evaluated += paths;
        walk.prefixes_evaluated += 1;
        let scores = score(&bytes, signatures);
        best_by_length[length] = best_by_length[length].max(scores.total);
        let best = best_by_length[..length].iter().copied().fold(0.0, f64::max);
        if let Some(stage) = stages.and_then(|stages| stopping_stage(&bytes, &scores, stages, best)) {
            walk.prefixes_stopped[stage] += 1;
            stopped.insert(bytes);
        } else if stages.is_none() || ticks(scores.total) >= ticks(0.3) {
            walk.candidates.push(Candidate { bytes, path, scores });
        }
    }
    walk.candidates.sort_by_key(|Candidate { bytes, path, .. }| {
        let skipped = path[path.len() - 1].0 as usize + 1 - path.len();
        (skipped, Reverse(path.len()), bytes.clone())
    });
    walk.tightest = walk.candidates.iter().find(|one| one.scores.signature.is_some()).map(|one| one.bytes.clone());
    walk.candidates.sort_by_key(|one| Reverse(ticks(one.scores.total)));
    walk
}

/// Visits every extension of `path` in canonical order.
fn visit(input: &[u8], mask: u8, path: &mut Path, spelt: &mut Spelt) {
    for byte in path.last().map_or(0, |(byte, _)| byte + 1)..input.len() as u32 {
        for bit in (0..8).filter(|bit| mask >> bit & 1 == 1) {
            path.push((byte, bit));
            let mut bytes = vec![0; path.len().div_ceil(8)];
            for (index, &(byte, bit)) in path.iter().enumerate() {
                bytes[index / 8] |= (input[byte as usize] >> bit & 1) << (7 - index % 8);
            }
            spelt.entry((bytes.len(), bytes)).or_insert_with(|| (path.clone(), 0)).1 += 1;
            visit(input, mask, path, spelt);
            path.pop();
        }
    }
}

/// Scores are compared to 16 binary places.
pub fn ticks(value: f64) -> u32 {
    (value * 65_536.0).round() as u32
}

fn stopping_stage(bytes: &[u8], scores: &Scores, stages: [usize; 3], best: f64) -> Option<usize> {
    let below = |value, bound| ticks(value) < ticks(bound);
    let a: f64 = if below(0.8, best) {
        0.6
    } else if below(best, 0.3) {
        0.2
    } else {
        0.4
    };
    let (s, h) = (scores.heuristic, scores.entropy);
    let rules = [
        bytes.iter().all(|byte| *byte == bytes[0]) || below(s, (a / 2.0).max(0.2)) && !scores.begins_signature,
        below(h, 0.1) || below(7.9, h) || below(s, (0.75 * a).max(0.3)),
        below(s, a.max(0.4)) || 2 * scores.longest_zeros > bytes.len(),
    ];
    (0..3).find(|stage| bytes.len() >= stages[*stage] && rules[*stage])
}
