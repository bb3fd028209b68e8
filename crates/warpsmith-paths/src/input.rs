//! The input as the search sees it: where the next 0 and the next 1 can be had.

use warpsmith_kernels_paths::{bits_needed, step};
use warpsmith_types::paths::{NOWHERE, Offers};

use crate::Coordinate;

pub(crate) struct Input<'a> {
    pub bytes: &'a [u8],
    pub mask: u8,
    pub offers: Vec<Offers>,
}

impl<'a> Input<'a> {
    pub fn new(bytes: &'a [u8], mask: u8) -> Self {
        // A path may end after the last byte, so that position has an entry too.
        let mut offers = vec![Offers { here: 0, later: NOWHERE }; 2 * (bytes.len() / 32 + 1)];
        let mut later = [NOWHERE; 2];
        for (word, chunk) in bytes.chunks(32).enumerate().rev() {
            for (value, flip) in [u8::MAX, 0].into_iter().enumerate() {
                let here =
                    (0..).zip(chunk).fold(0, |here, (at, byte)| here | u32::from((byte ^ flip) & mask != 0) << at);
                offers[2 * word + value] = Offers { here, later: later[value] };
                if here != 0 {
                    later[value] = 32 * word as u32 + here.trailing_zeros() + 1;
                }
            }
        }
        Self { bytes, mask, offers }
    }

    /// The allowed bits of the byte at `index` that have this value.
    pub fn bits_with(&self, index: usize, value: u8) -> u8 {
        (if value == 0 { !self.bytes[index] } else { self.bytes[index] }) & self.mask
    }

    /// The first path in canonical order that spells `text`, as some path does.
    pub fn first_path(&self, text: &[u8]) -> Vec<Coordinate> {
        let length = text.last().map_or(0, |last| 8 * (text.len() - 1) + bits_needed(*last) as usize);
        let mut end = 0;
        let take = |value: u8| {
            end = step(&self.offers[..], end, value.into());
            Coordinate { byte: end - 1, bit: self.bits_with(end as usize - 1, value).trailing_zeros() as u8 }
        };
        text.iter().copied().flat_map(bits_of).take(length).map(take).collect()
    }
}

/// From the highest to the lowest.
pub(crate) fn bits_of(byte: u8) -> impl Iterator<Item = u8> {
    (0..8).rev().map(move |bit| byte >> bit & 1)
}
