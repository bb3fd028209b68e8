//! Runs one check over types, sizes, distributions, placements and devices.

mod data;
mod guarded;
pub mod tiles;

use std::any::type_name;
use std::fmt::Debug;

use bytemuck::Pod;
use fastrand::Rng;
use warpsmith_primitives::{Items, ItemsMut, Op, Value};
use warpsmith_reference::primitives::Fold;
use warpsmith_runtime::{Device, Stream};
use warpsmith_simt::{Slice, SliceMut};
use warpsmith_tests::{devices, for_each_seed};

pub use data::{Distribution, Item};
pub use guarded::Guarded;
use tiles::Tiling;

const WARP: usize = 32;
/// More than the emulator has time for. The second fills a GPU several times over.
const GPU_SIZES: [usize; 2] = [300_007, 5_000_011];

/// Makes a module with a test for each key type, which runs `$check` on every kind of case. `$tiling` names a
/// function of [`tiles`].
macro_rules! suite {
    ($name:ident, $check:ident, $tiling:ident) => {
        $crate::harness::suite!($name, $check, $tiling, u32 i32 f32 u64 i64 f64);
    };
    ($name:ident, $check:ident, $tiling:ident, $($type:ident)+) => {
        mod $name {
            use super::*;
            $(
                #[test]
                fn $type() {
                    $crate::harness::run_suite::<$type>(stringify!($name), $crate::harness::tiles::$tiling::<$type>, $check);
                }
            )+
        }
    };
}
pub(crate) use suite;

/// What sets one case apart from the others of its suite.
#[derive(Clone, Copy, Debug)]
pub struct Shape {
    pub len: usize,
    pub distribution: Distribution,
    /// By how many items the inputs and the outputs miss an aligned address.
    pub shifts: (usize, usize),
    /// The length that is on the device, if there is one.
    pub taken: Option<u64>,
}

impl Shape {
    pub fn plain(len: usize, distribution: Distribution) -> Self {
        Self { len, distribution, shifts: (0, 0), taken: None }
    }
}

pub fn run_suite<T: Item>(operation: &str, tiling: fn(&Device) -> Tiling, check: fn(Case<T>)) {
    on_each_device(|stream, seed| {
        for (number, shape) in shapes(stream.device(), tiling(stream.device())).into_iter().enumerate() {
            let _note = Note(format!("{operation} of {}, {shape:?}", type_name::<T>()));
            check(Case::new(stream, shape, seed, number));
        }
    });
}

pub fn either_side(edges: impl IntoIterator<Item = usize>) -> impl Iterator<Item = usize> {
    edges.into_iter().flat_map(|edge| edge - 1..=edge + 1)
}

fn shapes(device: &Device, tiling: Tiling) -> Vec<Shape> {
    let (threads, tile) = (tiling.least_threads, tiling.small_tile);
    let several_tiles = 2 * tiling.tile + tile / 3;
    let sizes =
        either_side([1, WARP, threads, tile]).chain([several_tiles]).chain(is_fast(device).then_some(GPU_SIZES[0]));
    let mut shapes: Vec<_> = sizes.flat_map(|len| Distribution::ALL.map(|kind| Shape::plain(len, kind))).collect();

    // These sizes take the distributions in turn.
    let a_tile_each = tiling.tile * if is_fast(device) { device.info().multiprocessors as usize } else { 2 };
    let sizes =
        is_fast(device).then_some(GPU_SIZES[1]).into_iter().chain(either_side([tiling.warp_items, a_tile_each]));
    shapes.extend(sizes.zip(Distribution::ALL.into_iter().cycle()).map(|(len, kind)| Shape::plain(len, kind)));

    let (short, long) = (Shape::plain(2, Distribution::Uniform), Shape::plain(tile + 5, Distribution::FewDistinct));
    shapes.extend([(1, 0), (0, 1), (3, 3), (2, 1)].map(|shifts| Shape { shifts, ..long }));
    shapes.push(Shape { shifts: (1, 3), ..short });
    // The last two are more than there are, and one of those looks small if it is cut to 32 bits.
    let lengths = [0, 1, tile as u64, tile as u64 + 1, u64::MAX, (1 << 32) + 1];
    shapes.extend(lengths.map(|taken| Shape { taken: Some(taken), ..long }));
    shapes.push(Shape { len: 3 * tile, taken: Some(threads as u64 + 1), shifts: (1, 2), ..short });
    shapes
}

/// Runs `test` with the first stream of each device at hand, and the seed. A failure names both.
pub fn on_each_device(test: impl Fn(&Stream, u64)) {
    for_each_seed(1, |seed| {
        for device in devices(seed) {
            let _note = Note(format!("seed {seed} on {}", device.info().name));
            test(&device.stream(), seed);
        }
    });
}

/// Whether there is time for large inputs: not on the emulator, nor with `WARPSMITH_SMALL=1`, which suits racecheck.
pub fn is_fast(device: &Device) -> bool {
    is_gpu(device) && std::env::var_os("WARPSMITH_SMALL").is_none()
}

pub fn is_gpu(device: &Device) -> bool {
    device.info() != Device::emulated(0).info()
}

/// Says what was being tested, if it is dropped by a failure.
pub struct Note(pub String);

impl Drop for Note {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("while testing {}", self.0);
        }
    }
}

/// One input, and the means to put it on a device.
pub struct Case<'a, T> {
    pub stream: &'a Stream,
    pub items: Vec<T>,
    pub rng: Rng,
    shape: Shape,
    taken: Option<Value<u64>>,
    /// Counts the cases of a suite, from the seed.
    turn: usize,
}

impl<'a, T: Item> Case<'a, T> {
    pub fn new(stream: &'a Stream, shape: Shape, seed: u64, number: usize) -> Self {
        let mut rng = Rng::with_seed(seed.rotate_left(32) ^ number as u64);
        let items = shape.distribution.draw(shape.len, &mut rng);
        let taken = shape.taken.map(|len| Value::new(stream, len).unwrap());
        Self { stream, items, rng, shape, taken, turn: number + seed as usize }
    }

    /// The items that a length on the device leaves.
    pub fn used(&self) -> &[T] {
        &self.items[..self.shape.taken.map_or(self.shape.len, |taken| self.shape.len.min(taken as usize))]
    }

    /// The variants of an operation to try: all on a GPU, and on the slow emulator each in its turn.
    pub fn variants<V: Clone>(&self, all: &[V]) -> Vec<V> {
        let try_all = self.shape.len <= WARP + 1 || is_fast(self.stream.device()) && self.shape.len <= GPU_SIZES[0];
        if try_all { all.to_vec() } else { vec![all[self.turn % all.len()].clone()] }
    }

    /// The operators to try, each with items that it combines exactly.
    pub fn operators(&self) -> Vec<(Op, Fold, Vec<T>)> {
        let items =
            |fold| self.items.iter().map(|&item| if fold == Fold::Sum { item.summable() } else { item }).collect();
        let operators = self.variants(&[(Op::Sum, Fold::Sum), (Op::Min, Fold::Min), (Op::Max, Fold::Max)]);
        operators.into_iter().map(|(op, fold)| (op, fold, items(fold))).collect()
    }

    pub fn input<U: Pod + Debug>(&self, items: &[U]) -> Guarded<U> {
        Guarded::holding(self.stream, items, self.shape.shifts.0)
    }

    /// An input that is placed as the outputs are, and so may be misaligned when the first is not.
    pub fn second_input<U: Pod + Debug>(&self, items: &[U]) -> Guarded<U> {
        Guarded::holding(self.stream, items, self.shape.shifts.1)
    }

    pub fn output<U: Pod + Debug>(&self, len: usize) -> Guarded<U> {
        Guarded::junk(self.stream, len, self.shape.shifts.1)
    }

    /// The view, with the case's length on the device if it has one.
    pub fn limit<'b>(&'b self, view: Slice<'b, T>) -> Items<'b, T> {
        self.taken.iter().fold(Items::from(view), Items::take)
    }

    pub fn limit_mut<'b>(&'b self, view: SliceMut<'b, T>) -> ItemsMut<'b, T> {
        self.taken.iter().fold(ItemsMut::from(view), ItemsMut::take)
    }
}
