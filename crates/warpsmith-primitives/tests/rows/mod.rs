//! Comparing the rows of maps.

use warpsmith_primitives::{HostOneToMany, RowOrder};

pub fn rows_of(map: &HostOneToMany<impl AsRef<[u32]> + AsMut<[u32]>>) -> Vec<Vec<u32>> {
    (0..map.keys()).map(|key| map.row(key).to_vec()).collect()
}

#[track_caller]
pub fn assert_rows(mut found: Vec<Vec<u32>>, mut expected: Vec<Vec<u32>>, order: RowOrder) {
    if order == RowOrder::Any {
        found.iter_mut().chain(&mut expected).for_each(|row| row.sort());
    }
    assert_eq!(found.len(), expected.len(), "the number of rows");
    for (key, (found, expected)) in found.iter().zip(&expected).enumerate() {
        assert_eq!(found, expected, "row {key}");
    }
}

/// Reads what a test kernel copied out: `parts` equal parts, each a length and then values.
pub fn copied_rows(output: &[u32], parts: usize) -> Vec<Vec<u32>> {
    output.chunks(output.len() / parts).map(|part| part[1..=part[0] as usize].to_vec()).collect()
}
