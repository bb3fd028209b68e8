//! Wagner's algorithm in its plain form, from our own sort and scan: the first version for the real solver to beat.
//!
//! It solves one nonce at a time on one stream, and the host waits for the size of each table.

use anyhow::{Result, ensure};
use warpsmith_equihash::{Params, Solution};
use warpsmith_kernels_wagner::{self as kernels, Message, Row, THREADS};
use warpsmith_primitives::{Op, Order, inclusive_scan, sort_pairs};
use warpsmith_runtime::{Buffer, Launch, Stream};
use warpsmith_simt::Call;

const MOST_CANDIDATES: usize = 1 << 18;

/// The two rows of the table before that a row was made from.
type Parents = Buffer<[u32; 2]>;

pub struct Wagner<'a> {
    pub stream: &'a Stream,
    pub params: Params,
}

impl Wagner<'_> {
    /// The solutions, in rising order, for a message that is the input and then the nonce.
    pub fn solve(&self, message: &[u8]) -> Result<Vec<Solution>> {
        let (mut rows, mut rounds) = (self.strings(message)?, Vec::new());
        for _ in 1..self.params.k() {
            let (merged, parents) = self.collide(&rows)?;
            rows = merged;
            rounds.push(parents);
        }
        let mut trees = self.cancelling(&rows)?;
        for (parents, height) in rounds.iter().rev().zip(2..) {
            trees = self.step_back(parents, &trees, 1 << height)?;
        }
        let trees = trees.chunks(self.params.solution_indices());
        let mut solutions: Vec<_> = trees.map(|tree| Solution::new(in_order(tree))).collect();
        solutions.sort();
        Ok(solutions)
    }

    fn launch(&self, len: usize, call: impl Call) -> Result<()> {
        Ok(self.stream.launch(Launch::resident(len, THREADS), call)?)
    }

    fn strings(&self, message: &[u8]) -> Result<Buffer<Row>> {
        let (n, count) = (self.params.n(), 2usize << self.params.digit_bits());
        ensure!(n <= Row::BITS && message.len().is_multiple_of(4), "the plain solver takes no such puzzle");
        let (mut digests, mut rows) = (self.stream.alloc(count.div_ceil(512 / n as usize))?, self.stream.alloc(count)?);
        let personalisation = bytemuck::cast([*b"Zcas", *b"hPoW", n.to_le_bytes(), self.params.k().to_le_bytes()]);
        let message = Message::absorb((512 / n * n / 8) as usize, personalisation, message);
        self.launch(digests.len(), kernels::hash(message, digests.view_mut()))?;
        self.launch(count, kernels::split(digests.view().cast(), n, rows.view_mut()))?;
        Ok(rows)
    }

    /// The rows' first digits in order, and the rows' numbers in the same order.
    fn sort(&self, rows: &Buffer<Row>) -> Result<[Buffer<u32>; 2]> {
        let (len, digit_bits) = (rows.len(), self.params.digit_bits());
        let (mut keys, mut order) = (self.stream.alloc(len)?, self.stream.alloc(len)?);
        self.launch(len, kernels::list(rows.view(), digit_bits, keys.view_mut(), order.view_mut()))?;
        sort_pairs(self.stream, &mut keys, order.view_mut(), Order::ASCENDING.bits(0..digit_bits + 1))?;
        Ok([keys, order])
    }

    fn collide(&self, rows: &Buffer<Row>) -> Result<(Buffer<Row>, Parents)> {
        let (len, digit_bits, [keys, order]) = (rows.len(), self.params.digit_bits(), self.sort(rows)?);
        let mut ends = self.stream.alloc(len)?;
        let ends = ends.view_mut();
        self.launch(len, kernels::count_pairs(keys.view(), digit_bits, ends))?;
        inclusive_scan(self.stream, ends, Op::Sum, ends)?;

        let ends = ends.read_only();
        let pairs = self.stream.download(ends.skip(len.saturating_sub(1)))?.pop().unwrap_or(0) as usize;
        let (mut merged, mut parents) = (self.stream.alloc(pairs)?, self.stream.alloc(pairs)?);
        let call = kernels::merge(rows.view(), order.view(), ends, digit_bits, merged.view_mut(), parents.view_mut());
        self.launch(len, call)?;
        Ok((merged, parents))
    }

    /// The pairs of rows that cancel, end to end.
    fn cancelling(&self, rows: &Buffer<Row>) -> Result<Vec<u32>> {
        let (digit_bits, [keys, order]) = (self.params.digit_bits(), self.sort(rows)?);
        let (mut pairs, mut count) = (self.stream.alloc(MOST_CANDIDATES)?, self.stream.zeros(1)?);
        let (keys, order) = (keys.view(), order.view());
        let call = kernels::find_cancelling(rows.view(), keys, order, digit_bits, pairs.view_mut(), count.view_mut());
        self.launch(rows.len(), call)?;
        let count = count.to_vec()?[0] as usize;
        ensure!(count <= MOST_CANDIDATES, "{count} pairs cancel, which is more than there is room for");
        Ok(self.stream.download(pairs.view().range(0..count))?.into_flattened())
    }

    /// Replaces each row by its parents, and keeps the trees whose `leaves` are still distinct.
    fn step_back(&self, parents: &Parents, trees: &[u32], leaves: usize) -> Result<Vec<u32>> {
        let (rows, mut found) = (self.stream.upload(trees)?, self.stream.alloc(trees.len())?);
        self.launch(trees.len(), kernels::step_back(parents.view(), rows.view(), found.view_mut()))?;
        let is_distinct = |tree: &&[u32]| (1..leaves).all(|leaf| !tree[..leaf].contains(&tree[leaf]));
        Ok(found.to_vec()?.as_flattened().chunks(leaves).filter(is_distinct).flatten().copied().collect())
    }
}

/// The same tree, with the smaller first index on the left at every node.
fn in_order(tree: &[u32]) -> Vec<u32> {
    if tree.len() == 1 {
        return tree.to_vec();
    }
    let (left, right) = tree.split_at(tree.len() / 2);
    let (left, right) = (in_order(left), in_order(right));
    if left < right { [left, right] } else { [right, left] }.concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_finds_the_oracles_solutions() {
        for device in warpsmith_tests::devices(1) {
            for (n, k, len, nonces) in [(40, 4, 8, 6), (48, 5, 140, 12), (72, 5, 128, 3), (96, 7, 124, 4)] {
                let (wagner, mut count) = (Wagner { stream: &device.stream(), params: Params::new(n, k).unwrap() }, 0);
                for message in (0..nonces).map(|nonce| vec![nonce; len]) {
                    let wanted = warpsmith_reference::equihash::solve(n, k, &message);
                    count += wanted.len();
                    assert_eq!(wagner.solve(&message).unwrap(), Vec::from_iter(wanted.into_iter().map(Solution::new)));
                }
                assert!(count > 0, "{n},{k} had nothing to compare");
            }
        }
    }
}
