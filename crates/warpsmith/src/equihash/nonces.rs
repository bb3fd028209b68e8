//! Counts nonces up as little-endian numbers of any length.

use anyhow::{Context, Result};

use crate::terminal::counted;

/// `count` nonces from `first` on, unless the last would not fit in its length.
pub fn counting_from(first: &[u8], count: usize) -> Result<impl Iterator<Item = Vec<u8>> + Clone> {
    add(first, count.saturating_sub(1)).with_context(|| {
        format!(
            "--count {count} would wrap this nonce of {} around; give a longer or lower one",
            counted(first.len(), "byte")
        )
    })?;
    Ok((0..count).map_while(|step| add(first, step)))
}

fn add(nonce: &[u8], step: usize) -> Option<Vec<u8>> {
    let (mut sum, mut carry) = (nonce.to_vec(), step as u128);
    for byte in &mut sum {
        carry += u128::from(*byte);
        *byte = carry as u8;
        carry >>= u8::BITS;
    }
    (carry == 0).then_some(sum)
}
