//! Walks back from a pair of rows that cancel to the indices of its strings.

use crate::Solution;

/// The ids of the two rows that a row was made from.
pub type Link = [u32; 2];

/// `links` has a list for each table after the first. There is no solution if a string is used twice.
pub fn recover(links: &[&[Link]], pair: Link) -> Option<Solution> {
    let mut ids = pair.to_vec();
    for links in links.iter().rev() {
        ids = ids.iter().flat_map(|&id| links[id as usize]).collect();
        // Most pairs use a whole subtree twice, which shows long before the leaves.
        let mut sorted = ids.clone();
        sorted.sort_unstable();
        if sorted.array_windows().any(|[a, b]| a == b) {
            return None;
        }
    }
    for height in 0..=links.len() {
        for tree in ids.chunks_mut(2 << height) {
            let (left, right) = tree.split_at_mut(1 << height);
            if left[0] > right[0] {
                left.swap_with_slice(right);
            }
        }
    }
    Some(Solution::new(ids))
}
