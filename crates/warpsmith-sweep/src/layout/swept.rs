//! Which layouts a source is searched in.
//!
//! Each layout listed here stands for up to eight: its stream's other views are the `msb`, the inverted and the
//! reversed layouts, and the reverse of a layout is the one that takes a sample's low bit first.

use super::Channel::{self, Alpha, Blue, Every, Green, Index, Red, Track};
use super::{Layout, Order, Pick, Sameness, Source, low_bits};
use crate::evidence::{COMMON_LAYOUT, layout_cost};
use warpsmith_formats::{Colour, Picture, Samples, Sound};

/// How many of a recording's channels are searched one by one. All are searched interleaved.
const TRACKS: u16 = 64;

/// How hard a source is searched.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Depth {
    /// Every choice of bits is tried. A run of bytes may be samples of some format that we do not know.
    Full,
    /// The low 1 to 4 bits, or all 8, of the usual lists of channels, in the usual order of rows.
    Common,
    /// The first cells of the layouts that tools choose most.
    Starts,
    /// A run of bytes is metadata or the contents of an archive, so only whole bytes are read.
    WholeBytes,
}

/// The layouts to sweep. Those of the same order and channels stand together.
pub fn swept_layouts(source: &Source, depth: Depth, sameness: &Sameness) -> Vec<Layout> {
    let mut layouts = Vec::new();
    match (source.samples, depth) {
        (Samples::Picture(Picture { is_lossy: true, alpha, .. }), _) => {
            for order in Order::all().filter(|_| alpha.is_some()) {
                add(&mut layouts, &Layout::new(1, &[Alpha], order), counts_and_planes());
            }
        }
        (Samples::Picture(picture), _) => add_picture(&mut layouts, picture, sameness),
        (&Samples::Sound(Sound { channels, sample_bytes, .. }), _) => {
            let tracks = (1..=channels.min(TRACKS)).map(Track).filter(|_| channels > 1);
            for channel in [Every].into_iter().chain(tracks) {
                for byte in 0..sample_bytes {
                    add_line(&mut layouts, &Layout { byte, ..Layout::new(1, &[channel], Order::ROWS) });
                }
            }
            if sample_bytes > 1 {
                add_line(&mut layouts, &Layout::plain());
            }
        }
        (Samples::Bytes, Depth::WholeBytes) => layouts.push(Layout::plain()),
        (Samples::Bytes, _) => add_line(&mut layouts, &Layout::plain()),
    }
    let is_bottom_up = source.picture().is_some_and(|picture| picture.stored.row_step < 0);
    match depth {
        Depth::Common => layouts.retain(|layout| is_common(layout, is_bottom_up)),
        Depth::Starts => layouts.retain(|layout| !layout.prime && layout_cost(layout) <= COMMON_LAYOUT),
        // Between other samples, a steady alpha makes bytes that look like text, and each must then be ruled out.
        Depth::Full => layouts.retain(|layout| {
            let is_mixed = layout.picks.len() > 1 && layout.picks.iter().any(|pick| pick.channel == Alpha);
            let bits = layout.mask().map_or(8, u8::count_ones);
            !is_mixed || bits <= sameness.restless_alpha_bits || is_common(layout, is_bottom_up)
        }),
        Depth::WholeBytes => {}
    }
    layouts
}

/// These hold all that zsteg reads with no flags.
fn is_common(layout: &Layout, is_stored_bottom_up: bool) -> bool {
    let Layout { order, prime, pixel_aligned, .. } = *layout;
    let channels: Vec<_> = layout.picks.iter().map(|pick| pick.channel).collect();
    let is_usual = matches!(
        channels[..],
        [_] | [Red, Green, Blue]
            | [Blue, Green, Red]
            | [Red, Alpha]
            | [Alpha, Red]
            | [Red, Green, Blue, Alpha]
            | [Alpha, Blue, Green, Red]
    );
    let in_rows = !order.columns_first && !order.right_to_left && (!order.bottom_up || is_stored_bottom_up);
    is_usual && in_rows && !prime && !pixel_aligned && matches!(layout.mask(), Some(1 | 3 | 7 | 15 | u8::MAX))
}

/// The low 1 to 8 bits.
fn counts() -> impl Iterator<Item = u8> {
    (1..=8).map(low_bits)
}

/// Each higher bit alone.
fn planes() -> impl Iterator<Item = u8> {
    (1..8).map(|plane| 1 << plane)
}

fn counts_and_planes() -> impl Iterator<Item = u8> {
    counts().chain(planes())
}

/// Adds `like` with each of `masks`, unless the reverse of another order's stream already reads the same bits.
fn add(layouts: &mut Vec<Layout>, like: &Layout, masks: impl IntoIterator<Item = u8>) {
    let Order { columns_first, right_to_left, bottom_up, .. } = like.order;
    let is_reversed = if columns_first { bottom_up } else { right_to_left } && !like.prime;
    for mask in masks.into_iter().filter(|mask| !(is_reversed && mask.is_power_of_two())) {
        layouts.push(Layout { picks: like.picks.iter().map(|pick| Pick { mask, ..*pick }).collect(), ..like.clone() });
    }
}

/// Samples in a line are read from either end.
fn add_line(layouts: &mut Vec<Layout>, like: &Layout) {
    for order in [like.order, like.order.reversed()] {
        add(layouts, &Layout { order, ..like.clone() }, counts_and_planes());
    }
}

fn add_picture(layouts: &mut Vec<Layout>, picture: &Picture, sameness: &Sameness) {
    let lists = ChannelLists::of(picture, sameness);
    let significant = |byte: u8| low_bits(u32::from(picture.depth).saturating_sub(8 * u32::from(byte)).clamp(1, 8));
    for (order, prime) in Order::all().flat_map(|order| [(order, false), (order, true)]) {
        for byte in 0..=u8::from(picture.high_byte.is_some() && !prime) {
            let like = |channels: &[Channel]| Layout { prime, byte, ..Layout::new(1, channels, order) };
            let present = |mask: &u8| mask & !significant(byte) == 0 || *mask == u8::MAX;
            for channels in &lists.zsteg {
                let masks = counts_and_planes().take(if prime { 8 } else { usize::MAX });
                add(layouts, &like(channels), masks.filter(present));
                let aligned = Layout { pixel_aligned: true, ..like(channels) };
                add(layouts, &aligned, [3, 5, 6, 7].map(low_bits).into_iter().filter(present));
            }
            if prime {
                continue;
            }
            for (channels, masks) in &lists.others {
                add(layouts, &like(channels), masks.iter().copied().filter(present));
            }
            if matches!(picture.colour, Colour::Rgb(_)) && byte == 0 {
                add_byte_to_a_pixel(layouts, order);
            }
        }
        if picture.indices.is_some() {
            add(layouts, &Layout { prime, ..Layout::new(1, &[Index], order) }, counts_and_planes());
        }
    }

    // Plain 8-bit rows with no padding are one of the layouts above.
    let stored = picture.stored;
    if picture.depth != 8 || stored.row_step < 0 || !stored.width.is_multiple_of(picture.pixels.width) {
        let in_file_order =
            Layout { order: Order { bottom_up: stored.row_step < 0, ..Order::STORED }, ..Layout::plain() };
        add_line(layouts, &in_file_order);
        add(layouts, &Layout { prime: true, ..in_file_order }, counts());
    }
}

/// `r3g2b3` and its relatives.
fn add_byte_to_a_pixel(layouts: &mut Vec<Layout>, order: Order) {
    for channels in [[Red, Green, Blue], [Blue, Green, Red]] {
        for counts in [[3, 3, 2], [3, 2, 3], [2, 3, 3]] {
            let picks = channels.iter().zip(counts).map(|(&channel, count)| Pick { channel, mask: low_bits(count) });
            layouts.push(Layout { picks: picks.collect(), ..Layout::new(1, &[], order) });
        }
    }
}

struct ChannelLists {
    /// Those that zsteg tries, which get its `p` and `prime` variants too.
    zsteg: Vec<Vec<Channel>>,
    /// The rest, with their masks.
    others: Vec<(Vec<Channel>, Vec<u8>)>,
}

impl ChannelLists {
    fn of(picture: &Picture, sameness: &Sameness) -> Self {
        let colours = colours(picture);
        let with_alpha = [colours, &[Alpha]].concat();
        let mut zsteg: Vec<Vec<Channel>> = colours.iter().map(|&colour| vec![colour]).collect();
        let mut both_ways = |list: &[Channel]| zsteg.extend([list.to_vec(), list.iter().rev().copied().collect()]);
        if colours.len() > 1 {
            both_ways(colours);
        }
        if picture.alpha.is_some() {
            both_ways(&with_alpha);
            zsteg.push(vec![Alpha]);
        }

        let mut others = Vec::new();
        let mut add = |lists: Vec<Vec<Channel>>, masks: Vec<u8>| {
            others.extend(lists.into_iter().filter(|list| !zsteg.contains(list)).map(|list| (list, masks.clone())));
        };
        // Five to seven bits wreck a picture, and would be a fifth of the whole sweep in these rare orders.
        let usual_counts = [1, 2, 3, 4, 8].map(low_bits);
        add(arrangements(colours, colours.len()), usual_counts.into_iter().chain(planes()).collect());
        add(arrangements(colours, 2), [1, 2, 4].map(low_bits).into());
        if picture.alpha.is_some() && sameness.restless_alpha_bits > 0 {
            add(arrangements(&with_alpha, with_alpha.len()), usual_counts.into());
        }
        Self { zsteg, others }
    }
}

fn colours(picture: &Picture) -> &'static [Channel] {
    match picture.colour {
        Colour::Grey(_) => &[Red],
        Colour::Rgb(_) => &[Red, Green, Blue],
    }
}

/// Every ordered choice of `count` of the channels.
fn arrangements(channels: &[Channel], count: usize) -> Vec<Vec<Channel>> {
    (0..count).fold(vec![Vec::new()], |shorter, _| {
        let extend = |list: &Vec<Channel>| {
            let unused = channels.iter().filter(|channel| !list.contains(channel));
            unused.map(|&channel| [&list[..], &[channel]].concat()).collect::<Vec<_>>()
        };
        shorter.iter().flat_map(extend).collect()
    })
}

/// The orders in which whole planes may follow each other.
pub(super) fn plane_orders(source: &Source) -> Vec<Vec<Channel>> {
    let Some(picture) = source.picture() else { return Vec::new() };
    let colours = colours(picture);
    let mut orders = arrangements(colours, colours.len());
    if picture.alpha.is_some() {
        orders.extend(arrangements(&[colours, &[Alpha]].concat(), colours.len() + 1));
    }
    orders.retain(|order| order.len() > 1);
    orders
}
