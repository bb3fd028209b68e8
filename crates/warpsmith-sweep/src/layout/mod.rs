//! Layouts: the ways to read a stream of bytes out of a carrier's samples.

mod filling;
mod name;
mod reading;
mod sameness;
mod source;
mod swept;

pub use name::{LayoutError, Unstated};
pub use reading::{Reading, Route, Sample};
pub use sameness::Sameness;
pub use source::Source;
pub use swept::{Depth, swept_layouts};
use warpsmith_types::sweep::View;

/// A way to read bytes out of a carrier: which bits, of which channels, in which order, packed how.
///
/// It is parsed from, and displayed as, a name such as `b1,rgb,lsb,xy`. Each of zsteg's names gives zsteg's bytes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Layout {
    pub picks: Vec<Pick>,
    pub order: Order,
    /// The first bit read is a byte's lowest.
    pub msb: bool,
    /// A byte never takes bits that are left over from the pixel that completed the last one.
    pub pixel_aligned: bool,
    /// Only the cells at prime positions are read.
    pub prime: bool,
    pub inverted: bool,
    /// A sample's lowest bit is read first.
    pub low_first: bool,
    /// One channel's whole plane is read after another's.
    pub planar: bool,
    /// Which byte of a wide sample is read, 0 being the lowest.
    pub byte: u8,
}

/// The bits taken of one channel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Pick {
    pub channel: Channel,
    pub mask: u8,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Channel {
    Red,
    Green,
    Blue,
    Alpha,
    /// The palette index.
    Index,
    /// One channel of a recording, counted from 1.
    Track(u16),
    /// Every sample or stored byte in turn.
    Every,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Order {
    /// The cells are the stored bytes, not the pixels.
    pub stored: bool,
    pub columns_first: bool,
    pub right_to_left: bool,
    pub bottom_up: bool,
}

impl Order {
    pub const ROWS: Self = Self { stored: false, columns_first: false, right_to_left: false, bottom_up: false };
    pub const STORED: Self = Self { stored: true, ..Self::ROWS };

    /// The eight orders of pixels.
    pub fn all() -> impl Iterator<Item = Self> {
        (0..8).map(|n| Self {
            columns_first: n & 1 != 0,
            bottom_up: n & 2 != 0,
            right_to_left: n & 4 != 0,
            ..Self::ROWS
        })
    }

    pub fn reversed(self) -> Self {
        Self { right_to_left: !self.right_to_left, bottom_up: !self.bottom_up, ..self }
    }
}

/// The mask of a sample's lowest `count` bits.
pub const fn low_bits(count: u32) -> u8 {
    ((1u16 << count) - 1) as u8
}

impl Layout {
    pub fn new(mask: u8, channels: &[Channel], order: Order) -> Self {
        Self {
            picks: channels.iter().map(|&channel| Pick { channel, mask }).collect(),
            order,
            msb: false,
            pixel_aligned: false,
            prime: false,
            inverted: false,
            low_first: false,
            planar: false,
            byte: 0,
        }
    }

    /// The bytes just as they are.
    pub fn plain() -> Self {
        Self::new(u8::MAX, &[Channel::Every], Order::STORED)
    }

    /// The mask that all channels share, if they do.
    pub fn mask(&self) -> Option<u8> {
        let first = self.picks[0].mask;
        self.picks.iter().all(|pick| pick.mask == first).then_some(first)
    }

    pub fn is_one_bit(&self) -> bool {
        self.picks.iter().all(|pick| pick.mask.is_power_of_two())
    }

    /// The views of this layout's stream that are layouts too. Primes and aligned bytes count from the front only.
    pub fn views(&self) -> impl Iterator<Item = View> + use<> {
        let reversible = !self.prime && !self.pixel_aligned;
        View::all().filter(move |view| reversible || !view.has(View::BACKWARD))
    }

    /// The layout whose bytes are this one's stream seen through `view`.
    pub fn through(&self, view: View) -> Self {
        let mut seen = self.clone();
        seen.msb ^= view.has(View::MSB);
        seen.inverted ^= view.has(View::INVERTED);
        if view.has(View::BACKWARD) {
            seen.picks.reverse();
            seen.order = self.order.reversed();
            seen.low_first = !self.low_first && !self.is_one_bit();
        }
        seen
    }

    /// The planar layouts that contain this single channel's stream, each with the number of planes before it.
    fn planar_relatives(&self, source: &Source) -> Vec<(Self, u64)> {
        let ([pick], false) = (&self.picks[..], self.prime || self.pixel_aligned) else { return Vec::new() };
        let relative = |channels: Vec<Channel>| {
            let before = channels.iter().position(|channel| *channel == pick.channel)?;
            let picks = channels.iter().map(|&channel| Pick { channel, ..*pick }).collect();
            Some((Self { picks, planar: true, ..self.clone() }, before as u64))
        };
        swept::plane_orders(source).into_iter().filter_map(relative).collect()
    }
}
