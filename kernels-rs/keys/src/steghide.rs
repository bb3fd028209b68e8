//! steghide's sieve: the 24 bits that start every payload, at the places that a seed selects.
//!
//! The places come from a Fisher–Yates shuffle, and a draw is its own place unless it has been drawn before. So a
//! symbol that does not match refutes a seed only if none of its own draws is such a repeat. Otherwise it is passed over.

use warpsmith_simt::{SharedMemory, Slice, argument, kernel, opaque, thread, unrolled, warp};

use crate::THREADS;
use crate::batch::Survivors;

pub const MAGIC: u32 = 0x73_688D;
pub const MAGIC_BITS: u32 = 24;
pub const MULTIPLIER: u32 = 1_367_208_549;

/// The tool multiplies in doubles, which may round up a product whose low word is at least this.
pub const MAY_ROUND_UP: u32 = 0xFFFF_F800;

/// Seed number n is n times this. It is odd, so that gives every seed once, and the first two states of neighbouring
/// numbers then differ by under 2¹⁶, so the lanes of a warp read those two places from the same line of the cache.
pub const SEED_STRIDE: u32 = 0xFF42_6499;

#[inline(always)]
pub fn seed_of([a, b, c, d]: [u32; 4]) -> u32 {
    a ^ b ^ c ^ d
}

#[inline(always)]
pub fn next_state(state: u32) -> u32 {
    state.wrapping_mul(MULTIPLIER).wrapping_add(1)
}

argument! {
    /// The value of each sample of a carrier.
    pub struct Table<'a> {
        /// Values of `width` bits, the first in the lowest.
        pub words: Slice<'a, u32>,
        pub samples: u32,
        /// How many samples add up to a symbol: 2 or 3.
        pub group: u32,
        /// 1 or 2.
        pub width: u32,
    }
}

/// The products of the shuffle are exact in doubles up to this many samples.
const MOST_EXACT: u32 = 1 << 21;

#[derive(Clone, Copy)]
struct Draws<const MAY_ROUND: bool> {
    state: u32,
    made: u32,
    samples: u32,
}

impl<const MAY_ROUND: bool> Draws<MAY_ROUND> {
    #[inline(always)]
    fn new(seed: u32, samples: u32) -> Self {
        Self { state: seed, made: 0, samples }
    }

    #[inline(always)]
    fn skip(&mut self) {
        (self.state, self.made) = (next_state(self.state), self.made + 1);
    }

    /// The draw, and whether the tool may have rounded it otherwise.
    #[inline(always)]
    fn next(&mut self) -> (u32, bool) {
        let (number, left) = (self.made, self.samples - self.made);
        self.skip();
        let high = ((u64::from(left) * u64::from(self.state)) >> 32) as u32;
        // LLVM would add something else to the product for each comparison. That is slow, and ptxas 13.0 then merges
        // such multiply-adds though they differ, which loses keys.
        (opaque(number + opaque(high)), MAY_ROUND && left.wrapping_mul(self.state) >= MAY_ROUND_UP)
    }
}

/// A sieve for symbols of `GROUP` samples of `WIDTH` bits.
#[derive(Clone, Copy)]
struct Sieve<'a, const GROUP: usize, const WIDTH: u32, const MAY_ROUND: bool>(Table<'a>);

impl<const GROUP: usize, const WIDTH: u32, const MAY_ROUND: bool> Sieve<'_, GROUP, WIDTH, MAY_ROUND> {
    /// Every seed is tried on this many symbols. Those that remain are gathered, so that warps stay full.
    const FIRST_SYMBOLS: usize = if WIDTH == 1 { 3 } else { 2 };

    /// Only the low `WIDTH` bits count.
    #[inline(always)]
    fn value(self, place: u32) -> u32 {
        // SAFETY: a draw is below the number of samples, which `run` has checked against the words and the draws.
        unsafe { self.0.words.load_unchecked((place / (32 / WIDTH)) as usize) }.wrapping_shr(place * WIDTH)
    }

    #[inline(always)]
    fn matches(sum: u32, symbol: u32) -> bool {
        (sum ^ MAGIC >> (symbol * WIDTH)) & ((1 << WIDTH) - 1) == 0
    }

    #[inline(always)]
    fn passes_first(self, seed: u32) -> bool {
        let (mut draws, mut places, mut is_alive) = (Draws::<MAY_ROUND>::new(seed, self.0.samples), [0; 9], true);
        let mut is_in_doubt = false;
        unrolled::<3>(|symbol| {
            if symbol >= Self::FIRST_SYMBOLS || !is_alive {
                return;
            }
            let mut sum = 0u32;
            unrolled::<GROUP>(|member| {
                let (index, (place, may_round)) = (GROUP * symbol + member, draws.next());
                places[index] = place;
                sum = sum.wrapping_add(self.value(place));
                is_in_doubt |= may_round;
                unrolled::<8>(|earlier| is_in_doubt |= earlier < index && places[earlier] == place);
            });
            is_alive = Self::matches(sum, symbol as u32) | is_in_doubt;
        });
        is_alive
    }

    /// All lanes of a warp call this together. They first run to a mismatch each, and only then look for repeats, since a
    /// warp would otherwise do that once for every symbol.
    #[inline(always)]
    fn passes_rest(self, seed: u32, mut is_alive: bool) -> bool {
        let (mut draws, mut symbol, mut own) =
            (Draws::<MAY_ROUND>::new(seed, self.0.samples), Self::FIRST_SYMBOLS as u32, [0; GROUP]);
        (0..GROUP * Self::FIRST_SYMBOLS).for_each(|_| draws.skip());
        while warp::any(is_alive && symbol < MAGIC_BITS / WIDTH) {
            let mut matches = true;
            while is_alive && matches && symbol < MAGIC_BITS / WIDTH {
                let mut sum = 0u32;
                unrolled::<GROUP>(|member| {
                    own[member] = draws.next().0;
                    sum = sum.wrapping_add(self.value(own[member]));
                });
                (matches, symbol) = (Self::matches(sum, symbol), symbol + 1);
            }
            warp::sync_warp();
            if !matches {
                is_alive = self.is_in_doubt(seed, symbol, own);
            }
        }
        is_alive
    }

    /// Whether the draws of the last of so many symbols may not be their own places.
    #[inline(always)]
    fn is_in_doubt(self, seed: u32, symbols: u32, own: [u32; GROUP]) -> bool {
        let (mut again, mut is_in_doubt) = (Draws::<MAY_ROUND>::new(seed, self.0.samples), false);
        for _ in 1..symbols {
            unrolled::<GROUP>(|_| {
                let (place, may_round) = again.next();
                is_in_doubt |= may_round | (place == own[0]) | (place == own[1]) | (place == own[GROUP - 1]);
            });
        }
        unrolled::<GROUP>(|member| is_in_doubt |= again.next().1 | (own[member] == own[(member + 1) % GROUP]));
        is_in_doubt
    }

    #[inline(always)]
    fn run(self, count: u32, seed_of: impl Fn(u32) -> u32, survive: impl Fn(u32)) {
        let Table { words, samples, .. } = self.0;
        assert!(samples >= GROUP as u32 * MAGIC_BITS / WIDTH && samples.div_ceil(32 / WIDTH) as usize <= words.len());
        // SAFETY: any seed is as safe as another, so no unchecked access depends on what shared memory holds.
        let (all, lane) =
            (unsafe { SharedMemory::start_unchecked() }.take::<u32>(2 * THREADS as usize), warp::lane_id());
        let own = 2 * (warp::SIZE * warp::warp_id()) as usize;
        let (queue, mut waiting) = (all.range(own..own + 2 * warp::SIZE as usize), 0);
        let mut first = thread::index_1d() as u32 - lane;
        while first < count || waiting > 0 {
            let key = first + lane;
            let passes = key < count && self.passes_first(seed_of(key));
            let passers = warp::ballot(passes);
            if passes {
                queue.store((waiting + (passers & warp::lanes_below()).count_ones()) as usize, key);
            }
            waiting += passers.count_ones();
            first += thread::num_threads_1d() as u32;
            if waiting >= warp::SIZE || first >= count {
                warp::sync_warp();
                let taken = waiting.min(warp::SIZE);
                waiting -= taken;
                let key = if lane < taken { queue.load((waiting + lane) as usize) } else { 0 };
                if self.passes_rest(seed_of(key), lane < taken) {
                    survive(key);
                }
                warp::sync_warp();
            }
        }
    }
}

pub const SHARED_BYTES: u32 = SharedMemory::bytes::<u32>(2 * THREADS as usize) as u32;

#[inline(always)]
fn run(table: Table, count: u32, seed_of: impl Fn(u32) -> u32, survive: impl Fn(u32)) {
    match (table.group, table.width) {
        (3, 1) if table.samples <= MOST_EXACT => Sieve::<3, 1, false>(table).run(count, seed_of, survive),
        (3, 1) => Sieve::<3, 1, true>(table).run(count, seed_of, survive),
        (3, _) => Sieve::<3, 2, true>(table).run(count, seed_of, survive),
        (_, 1) => Sieve::<2, 1, true>(table).run(count, seed_of, survive),
        _ => Sieve::<2, 2, true>(table).run(count, seed_of, survive),
    }
}

kernel! {
    /// Sieves up to 2³⁰ `seeds`.
    pub fn sieve_steghide(table: Table, seeds: Slice<u32>, lock: u32, survivors: Survivors) [max_threads = THREADS] {
        run(table, seeds.len() as u32, |key| seeds.load(key as usize), |key| survivors.push(key, lock));
    }
}

kernel! {
    /// Sieves the seeds with `count` numbers from `first` on, up to 2³⁰ of them.
    pub fn sieve_seeds(table: Table, first: u32, count: u32, lock: u32, survivors: Survivors) [max_threads = THREADS] {
        run(table, count, |key| first.wrapping_add(key).wrapping_mul(SEED_STRIDE), |key| survivors.push(key, lock));
    }
}
