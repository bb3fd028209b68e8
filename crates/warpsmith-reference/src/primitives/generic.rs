//! The algorithms for any item, with the standard library's loops and sorts.

use std::ops::Range;

/// A first value, and how the next item is taken in.
#[derive(Clone, Copy)]
pub struct Monoid<T, F>(pub T, pub F);

impl<T: Copy, F: Fn(T, T) -> T> Monoid<T, F> {
    pub fn reduce(&self, items: &[T]) -> T {
        items.iter().copied().fold(self.0, &self.1)
    }

    pub fn reduce_each(&self, items: &[T], parts: &[Range<usize>]) -> Vec<T> {
        parts.iter().map(|part| self.reduce(&items[part.clone()])).collect()
    }

    /// The scans of some parts, one after another.
    pub fn scan_each(&self, items: &[T], parts: &[Range<usize>], inclusive: bool) -> Vec<T> {
        let mut results = Vec::new();
        for part in parts {
            let mut so_far = self.0;
            for &item in &items[part.clone()] {
                let next = self.1(so_far, item);
                results.push(if inclusive { next } else { so_far });
                so_far = next;
            }
        }
        results
    }
}

/// The stretches of equal neighbours.
pub fn runs<T: PartialEq>(keys: &[T]) -> Vec<Range<usize>> {
    let mut end = 0;
    keys.chunk_by(|a, b| a == b)
        .map(|run| {
            end..{
                end += run.len();
                end
            }
        })
        .collect()
}

pub fn between(offsets: &[usize]) -> Vec<Range<usize>> {
    offsets.windows(2).map(|ends| ends[0]..ends[1]).collect()
}

pub fn firsts<T: Copy>(items: &[T], parts: &[Range<usize>]) -> Vec<T> {
    parts.iter().map(|part| items[part.start]).collect()
}

pub fn sort_each<T: Copy, K: Ord>(items: &[T], parts: &[Range<usize>], key: impl Fn(&T) -> K) -> Vec<T> {
    let mut sorted = items.to_vec();
    parts.iter().for_each(|part| sorted[part.clone()].sort_by_key(&key));
    sorted
}
