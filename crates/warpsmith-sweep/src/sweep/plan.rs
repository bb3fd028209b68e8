//! Turns layouts into the sequences and streams that the back ends work on.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use warpsmith_types::sweep::{CutSequence, Hit, Packing, Sequence, Stream, View, Walk};

use super::lines::{Twin, mirrored};
use crate::evidence::{COMMON_LAYOUT, layout_cost};
use crate::layout::{Channel, Depth, Layout, Pick, Reading, Route, Sameness, Source};

/// The shortest message that can be told from chance has four letters.
const LEAST_BITS: u64 = 32;

/// How far into each layout a look at the starts goes.
const START_CELLS: u32 = 64 * 192;

pub struct Plan<'a> {
    pub source: &'a Source<'a>,
    pub(crate) outline: Arc<Outline>,
}

/// What a plan is for all sources of one shape.
pub(crate) struct Outline {
    pub depth: Depth,
    /// These four are indexed by a hit's stream.
    pub routes: Vec<Route>,
    pub treatments: Vec<Treatment>,
    /// A bit for each view whose layout tools choose.
    pub common_views: Vec<u8>,
    pub(super) twins: Vec<Option<Twin>>,
    /// Those with the same walk stand together, and the ends of twins come before what they borrow from.
    pub(super) sequences: Vec<Lineup>,
    pub(super) primes: Arc<[u32]>,
    layouts: u64,
    offsets: u64,
}

/// How a stream is searched.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Treatment {
    Swept,
    /// It has the lines of this stream, last first, and borrows the hits within them.
    TwinOf(usize),
    /// It has the bits of this stream, whose layouts are no less likely.
    SameAs(usize),
    /// It is too short to hold anything, or all its cells are alike.
    Empty,
}

/// A sequence, and the streams that are packed from it.
pub(super) struct Lineup {
    pub cut: CutSequence,
    pub streams: Vec<Stream>,
}

impl Lineup {
    pub fn slots(&self) -> u32 {
        let Sequence { walk, lane_count, slot_samples, .. } = self.cut.sequence;
        (walk.cells * lane_count).div_ceil(slot_samples)
    }

    pub fn bits(&self) -> u64 {
        self.streams.iter().map(|stream| stream.bits).sum()
    }
}

impl<'a> Plan<'a> {
    pub(crate) fn new(source: &'a Source<'a>, outline: Arc<Outline>) -> Self {
        source.offer_primes(&outline.primes);
        Self { source, outline }
    }

    pub(crate) fn reading(&self, stream: usize) -> Reading<'_> {
        Reading::along(self.source, &self.outline.routes[stream])
    }

    /// All of a stream, however it is swept.
    pub(super) fn whole(&self, stream: usize) -> (CutSequence, Stream) {
        let (own, sequence) = (self.reading(stream), sequence(&self.outline.routes[stream]));
        let (packing, rhythm) = (packing(&own.first_pass().masks, sequence.slot_samples), own.rhythm());
        let cut = CutSequence { sequence, cut_at: sequence.walk.line_cells, cut_cells: 0 };
        (cut, Stream { bits: own.bits(), packing, rhythm, ..bytemuck::Zeroable::zeroed() })
    }

    /// The streams that may hold something which no other does.
    pub(crate) fn searched(&self) -> impl Iterator<Item = usize> {
        let treatments = self.outline.treatments.iter().enumerate();
        treatments.filter(|(_, own)| matches!(own, Treatment::Swept | Treatment::TwinOf(_))).map(|(stream, _)| stream)
    }

    pub fn layouts(&self) -> u64 {
        self.outline.layouts
    }

    /// The pairs of a layout and a bit offset in it.
    pub fn offsets(&self) -> u64 {
        self.outline.offsets
    }

    /// The bits that the back ends examine, which is what the sweep's time depends on.
    pub fn swept_bits(&self) -> u64 {
        self.outline.sequences.iter().map(Lineup::bits).sum()
    }
}

/// Two streams that agree in this have the same bits, and the same hits.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Identity<'a> {
    walk: Walk,
    is_prime: bool,
    lanes: u64,
    masks: &'a [u8],
    lane_count: usize,
    lag: u32,
}

impl Outline {
    /// `layouts` come from `swept_layouts` for this source.
    pub fn new(source: &Source, layouts: Vec<Layout>, depth: Depth, sameness: &Sameness) -> Self {
        let route = |layout| Route::new(source, layout).expect("swept layouts name only what the source has");
        let routes: Vec<_> = layouts.into_iter().map(route).filter(|route| route.bits() > 0).collect();
        assert!(routes.len() <= Hit::STREAMS, "the limit on tracks keeps the streams few enough to label");
        let views = |route: &Route| route.layout.views().count() as u64;
        let mut outline = Self {
            depth,
            treatments: treatments(source, &routes, sameness),
            common_views: routes.iter().map(|route| common_views(&route.layout)).collect(),
            twins: vec![None; routes.len()],
            sequences: Vec::new(),
            primes: if routes.iter().any(|route| route.layout.prime) { source.primes().clone() } else { [].into() },
            layouts: routes.iter().map(views).sum(),
            offsets: routes.iter().map(|route| views(route) * route.bits()).sum(),
            routes,
        };
        outline.line_up(source);
        outline
    }

    fn line_up(&mut self, source: &Source) {
        let (mut walks, mut places, mut lineups) = (FxHashMap::default(), FxHashMap::default(), Vec::new());
        for (id, route) in self.routes.iter().enumerate() {
            let (mut sequence, mut bits) = (sequence(route), route.bits());
            let cell_bits = route.first_pass().cell_bits(route.walk.line_cells);
            if self.depth == Depth::Starts && sequence.walk.cells > START_CELLS {
                (sequence.walk.cells, bits) = (START_CELLS, route.first_pass().bits_in(START_CELLS));
            }
            let (mut cut, mut own_walk) =
                (CutSequence { sequence, cut_at: sequence.walk.line_cells, cut_cells: 0 }, route.walk);
            match self.treatments[id] {
                Treatment::SameAs(_) | Treatment::Empty => continue,
                Treatment::Swept => {}
                Treatment::TwinOf(other) => {
                    match cell_bits
                        .filter(|_| self.depth != Depth::Starts)
                        .and_then(|bits| Twin::new(id as u32, sequence, bits))
                    {
                        Some((twin, ends)) => {
                            (self.twins[id], self.twins[other]) = (Some(twin), Some(twin));
                            (cut, bits, own_walk) = (ends, twin.swept_bits(), self.routes[other].walk);
                        }
                        None => self.treatments[id] = Treatment::Swept,
                    }
                }
            }
            let count = walks.len();
            let rank = (*walks.entry((own_walk, sequence.prime)).or_insert(count), cut.cut_cells == 0, cut.cut_at);
            let place = *places.entry(bytemuck::cast::<_, [u64; 8]>(cut)).or_insert_with(|| {
                lineups.push((rank, Lineup { cut, streams: Vec::new() }));
                lineups.len() - 1
            });
            let lineup = &mut lineups[place].1;
            lineup.streams.push(Stream {
                bits,
                packing: packing(&route.first_pass().masks, sequence.slot_samples),
                rhythm: Reading::along(source, route).rhythm(),
                id: id as u32,
                slots: lineup.slots(),
                ..bytemuck::Zeroable::zeroed()
            });
        }
        lineups.sort_by_key(|(rank, _)| *rank);
        self.sequences = lineups.into_iter().map(|(_, lineup)| lineup).collect();
    }
}

fn common_views(layout: &Layout) -> u8 {
    let is_common = |view: &View| !view.has(View::INVERTED) && layout_cost(&layout.through(*view)) <= COMMON_LAYOUT;
    layout.views().filter(is_common).map(|view| 1 << view.0).sum()
}

fn treatments(source: &Source, routes: &[Route], sameness: &Sameness) -> Vec<Treatment> {
    let costs = |layout: &Layout| [layout_cost(layout), layout_cost(&layout.through(View(View::BACKWARD)))];
    let (mut treatments, mut first_of) = (Vec::new(), FxHashMap::<Identity, usize>::default());
    for (id, route) in routes.iter().enumerate() {
        let (layout, pass) = (&route.layout, route.first_pass());
        let is_of_pixels =
            !layout.order.stored && layout.picks[0].channel != Channel::Index && source.picture().is_some();
        let facts = if is_of_pixels { sameness } else { &Sameness::UNKNOWN };
        let lanes = || pass.lanes.iter().flatten().copied();
        let varies = |(lane, pick): (usize, &Pick)| facts.varying.get(lane).is_none_or(|bits| bits & pick.mask != 0);
        if route.bits() < LEAST_BITS || !lanes().zip(&layout.picks).any(varies) {
            treatments.push(Treatment::Empty);
            continue;
        }
        let identity = Identity {
            walk: route.walk,
            is_prime: layout.prime,
            lanes: lanes().fold(0, |all, lane| all << 16 | *facts.first_equal.get(lane).unwrap_or(&lane) as u64),
            masks: &pass.masks,
            lane_count: pass.lanes.len(),
            lag: Reading::along(source, route).rhythm().lags[1],
        };
        let first = *first_of.entry(identity).or_insert(id);
        let is_no_likelier =
            || costs(&routes[first].layout).iter().zip(costs(layout)).all(|(first, own)| *first <= own);
        let mirror = || first_of.get(&Identity { walk: mirrored(route.walk), ..identity }).copied();
        treatments.push(match first == id {
            false if is_no_likelier() => Treatment::SameAs(first),
            true if !layout.prime => mirror().filter(|&other| other != id).map_or(Treatment::Swept, Treatment::TwinOf),
            _ => Treatment::Swept,
        });
    }
    treatments
}

fn sequence(route: &Route) -> Sequence {
    let pass = route.first_pass();
    let lanes = pass.lanes.iter().flatten().rev().fold(0, |lanes, &lane| lanes << 16 | lane as u64);
    let uneven = pass.masks.iter().any(|mask| *mask != pass.masks[0]);
    Sequence {
        walk: route.walk,
        lanes,
        lane_count: pass.lanes.len() as u32,
        slot_samples: if uneven && pass.masks.len() == 3 { 6 } else { 8 },
        prime: route.layout.prime.into(),
        first_slot: 0,
    }
}

/// Each of `masks` is one run of bits.
fn packing(masks: &[u8], slot_samples: u32) -> Packing {
    let mut packing = Packing::default();
    let mut half_bits = [0, 0];
    for (index, mask) in (0..slot_samples as usize).zip(masks.iter().cycle()).filter(|(_, mask)| **mask != 0) {
        // Samples are stored with their bits reversed, so the mask's leading zeros lie below it.
        let (from, to) = (8 * (index as u32 % 4) + mask.leading_zeros(), &mut half_bits[index / 4]);
        packing.shifts[index] = from - *to;
        packing.masks[index] = ((1 << mask.count_ones()) - 1) << *to;
        *to += mask.count_ones();
    }
    Packing { low_bits: half_bits[0], bytes: (half_bits[0] + half_bits[1]) / 8, ..packing }
}
