//! Counts paths without walking them.

use std::f64::consts::LN_10;
use std::ops::RangeInclusive;

use warpsmith_types::paths::FAN;

use crate::Count;
use crate::input::{Input, bits_of};

/// The paths of 1 to `most_bits` bits through `bytes` bytes that each have `choices` allowed bits.
pub(crate) fn paths(bytes: usize, choices: u32, most_bits: usize) -> Count {
    match exact_paths(bytes, choices, most_bits) {
        Some(exact) => exact.into(),
        None if most_bits >= bytes => Count { exact: None, log10: bytes as f64 * f64::from(choices + 1).log10() },
        None => Count { exact: None, log10: ln_binomial_sum(bytes, choices.into(), 1..=most_bits) / LN_10 },
    }
}

/// The sum of C(bytes, bits) × choices^bits.
fn exact_paths(bytes: usize, choices: u32, most_bits: usize) -> Option<u128> {
    let (mut subsets, mut sum) = (1u128, 0u128);
    for bits in 1..=most_bits.min(bytes) {
        // Divided in two parts, so that nothing overflows unless the result does.
        let (left, divisor) = ((bytes - bits + 1) as u128, bits as u128);
        subsets = (subsets / divisor).checked_mul(left)?.checked_add(subsets % divisor * left / divisor)?;
        sum = sum.checked_add(subsets.checked_mul(u128::from(choices).checked_pow(bits as u32)?)?)?;
    }
    Some(sum)
}

/// The natural logarithm of the sum of C(n, k) × weight^k over `range`.
fn ln_binomial_sum(n: usize, weight: f64, range: RangeInclusive<usize>) -> f64 {
    let (mut term, mut sum) = (0.0, f64::NEG_INFINITY);
    for k in 0..=*range.end() {
        if range.contains(&k) {
            sum = sum.max(term) + (-(sum - term).abs()).exp().ln_1p();
        }
        term += ((n - k) as f64 / (k + 1) as f64 * weight).ln();
    }
    sum
}

/// The common logarithm of the probability that `bytes` random bytes spell a given string of `bits` bits.
///
/// Whatever the string, each byte offers its next bit unless all `choices` allowed bits are wrong. So this is the
/// upper tail of a binomial distribution.
pub(crate) fn log10_chance(bytes: usize, choices: u32, bits: usize) -> f64 {
    let miss = 0.5f64.powi(choices as i32);
    let ln_probability = |hits| bytes as f64 * miss.ln() + ln_binomial_sum(bytes, (1.0 - miss) / miss, hits);
    // The smaller tail is the precise one. It is short, too, since a string has few bits.
    let is_likely = bits as f64 <= bytes as f64 * (1.0 - miss);
    let ln_chance =
        if is_likely { (1.0 - ln_probability(0..=bits - 1).exp()).ln() } else { ln_probability(bits..=bytes) };
    ln_chance / LN_10
}

/// The paths that spell a child of the root or of a node in `links`, for an input whose paths fit in a `u128`.
pub(crate) fn evaluated(input: &Input, links: &[Vec<u32>]) -> u128 {
    let (bytes, choices) = (input.bytes.len(), input.mask.count_ones());
    let onward: Vec<u128> = (0..=bytes).map(|end| exact_paths(bytes - end, choices, 8).unwrap_or(0)).collect();

    // The trie is walked depth first, with the number of paths to the node that end at each position.
    let mut root = vec![0; bytes + 1];
    root[0] = 1;
    let (mut stack, mut total) = (vec![(0, 0, root)], 0);
    while let Some((depth, node, ways)) = stack.pop() {
        total += ways.iter().zip(&onward).map(|(ways, onward)| ways * onward).sum::<u128>();
        let Some(level) = links.get(depth) else { continue };
        let first_child_of = |node| level.partition_point(|link| (*link as usize) < node * FAN);
        stack.extend((first_child_of(node)..first_child_of(node + 1)).map(|child| {
            (depth + 1, child, bits_of(level[child] as u8).fold(ways.clone(), |ways, bit| extend(input, ways, bit)))
        }));
    }
    total
}

fn extend(input: &Input, mut ways: Vec<u128>, bit: u8) -> Vec<u128> {
    let mut earlier = std::mem::take(&mut ways[0]);
    for (index, ways) in ways[1..].iter_mut().enumerate() {
        earlier += std::mem::replace(ways, earlier * u128::from(input.bits_with(index, bit).count_ones()));
    }
    ways
}

#[cfg(test)]
mod tests {
    use super::{log10_chance, paths};

    #[test]
    fn counts_are_exact_for_as_long_as_they_fit() {
        assert_eq!(paths(40, 8, usize::MAX).exact, Some(9u128.pow(40) - 1));
        assert_eq!(paths(128, 1, usize::MAX).exact, Some(u128::MAX));
        assert_eq!(paths(1000, 8, 2).exact, Some(8 * 1000 + 64 * 499_500));
        // One path short of 2¹²⁹ − 1, by the sum of terms.
        let nearly_all = paths(129, 1, 128);
        assert!(nearly_all.exact.is_none() && (nearly_all.log10 - 129.0 * 2f64.log10()).abs() < 1e-9);
    }

    #[test]
    fn chance_is_the_share_of_files_that_spell_the_string() {
        let (bytes, choices) = (7, 2);
        for bits in 1..=bytes {
            // Each file is seven pairs of bits, and the string is 0101…
            let spells = |file: &u32| {
                let offers = |index: usize, value: usize| file >> (2 * index) & 3 != [3, 0][value];
                (0..bytes).fold(0, |spelt, index| spelt + usize::from(offers(index, spelt % 2))) >= bits
            };
            let share = (0..1 << 14).filter(spells).count() as f64 / f64::from(1 << 14);
            assert!((log10_chance(bytes, choices, bits) - share.log10()).abs() < 1e-12, "{bits} bits");
        }
    }
}
