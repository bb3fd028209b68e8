//! Values grouped by key, and samples by bin.

/// Each key's values, in the order of the pairs. Keys that are out of range are passed over.
pub fn group(key_count: u32, keys: &[u32], values: &[u32]) -> Vec<Vec<u32>> {
    let mut rows = vec![Vec::new(); key_count as usize];
    for (&key, &value) in keys.iter().zip(values) {
        if let Some(row) = rows.get_mut(key as usize) {
            row.push(value);
        }
    }
    rows
}

/// The number of inner edges at or below `sample`, where `bins` equal bins divide `low..high`.
///
/// For integers, `high` is one past the last value.
pub fn bin(sample: f64, low: f64, high: f64, bins: u32) -> u32 {
    (1..bins).filter(|&edge| f64::from(edge) * (high - low) <= (sample - low) * f64::from(bins)).count() as u32
}
