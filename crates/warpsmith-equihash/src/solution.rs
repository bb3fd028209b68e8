//! A solution.

/// The indices of a solution's strings, in order.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Solution {
    indices: Vec<u32>,
}

impl Solution {
    /// These indices, valid or not.
    pub fn new(indices: Vec<u32>) -> Self {
        Self { indices }
    }

    /// The indices.
    pub fn indices(&self) -> &[u32] {
        &self.indices
    }
}
