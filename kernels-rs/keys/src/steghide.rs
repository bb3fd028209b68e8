//! steghide's sieve: the 24 bits that start every payload, at the places that a seed selects.
//!
//! The places come from a Fisher–Yates shuffle, and a draw is its own place unless it has been drawn before. So a
//! symbol that does not match refutes a seed only if none of its own draws is such a repeat. Otherwise it is passed over.

use warpsmith_simt::{SharedMemory, Slice, argument, kernel, thread, unrolled, warp};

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

#[derive(Clone, Copy)]
struct Draws {
    state: u32,
    made: u32,
    samples: u32,
}

impl Draws {
    #[inline(always)]
    fn new(seed: u32, samples: u32) -> Self {
        Self { state: seed, made: 0, samples }
    }

    /// The draw, and whether the tool may have rounded it otherwise.
    #[inline(always)]
    fn next(&mut self) -> (u32, bool) {
        self.state = next_state(self.state);
        let product = u64::from(self.samples - self.made) * u64::from(self.state);
        self.made += 1;
        (self.made - 1 + (product >> 32) as u32, product as u32 >= MAY_ROUND_UP)
    }
}

/// A sieve for symbols of `GROUP` samples of `WIDTH` bits.
#[derive(Clone, Copy)]
struct Sieve<'a, const GROUP: usize, const WIDTH: u32>(Table<'a>);

impl<const GROUP: usize, const WIDTH: u32> Sieve<'_, GROUP, WIDTH> {
    /// Every seed is tried on this many symbols. Those that remain are gathered, so that warps stay full.
    const FIRST_SYMBOLS: usize = if WIDTH == 1 { 3 } else { 2 };

    /// Only the low `WIDTH` bits count.
    #[inline(always)]
    fn value(self, place: u32) -> u32 {
        self.0.words.load((place / (32 / WIDTH)) as usize).wrapping_shr(place * WIDTH)
    }

    #[inline(always)]
    fn matches(sum: u32, symbol: u32) -> bool {
        (sum ^ MAGIC >> (symbol * WIDTH)) & ((1 << WIDTH) - 1) == 0
    }

    #[inline(always)]
    fn passes_first(self, seed: u32) -> bool {
        let (mut draws, mut places, mut is_alive) = (Draws::new(seed, self.0.samples), [0; 9], true);
        let mut is_in_doubt = false;
        unrolled::<3>(
            #[inline(always)]
            |symbol| {
                if symbol >= Self::FIRST_SYMBOLS || !is_alive {
                    return;
                }
                let mut sum = 0u32;
                unrolled::<GROUP>(
                    #[inline(always)]
                    |member| {
                        let (index, (place, may_round)) = (GROUP * symbol + member, draws.next());
                        places[index] = place;
                        sum = sum.wrapping_add(self.value(place));
                        is_in_doubt |= may_round;
                        unrolled::<8>(
                            #[inline(always)]
                            |earlier| is_in_doubt |= earlier < index && places[earlier] == place,
                        );
                    },
                );
                is_alive = Self::matches(sum, symbol as u32) | is_in_doubt;
            },
        );
        is_alive
    }

    #[inline(always)]
    fn passes_rest(self, seed: u32) -> bool {
        let (mut draws, mut symbol) = (Draws::new(seed, self.0.samples), Self::FIRST_SYMBOLS as u32);
        (0..GROUP * Self::FIRST_SYMBOLS).for_each(|_| _ = draws.next());
        loop {
            // All lanes first run to their mismatch, and only then look for repeats, which they so do together.
            let mut own = [0; GROUP];
            loop {
                if symbol == MAGIC_BITS / WIDTH {
                    return true;
                }
                let mut sum = 0u32;
                unrolled::<GROUP>(
                    #[inline(always)]
                    |member| {
                        own[member] = draws.next().0;
                        sum = sum.wrapping_add(self.value(own[member]));
                    },
                );
                symbol += 1;
                if !Self::matches(sum, symbol - 1) {
                    break;
                }
            }
            // Each of the symbol's draws equals itself, so any further equality is a repeat.
            let (mut again, mut equalities, mut may_round) = (Draws::new(seed, self.0.samples), 0, false);
            for _ in 0..symbol {
                unrolled::<GROUP>(
                    #[inline(always)]
                    |_| {
                        let (place, is_near) = again.next();
                        may_round |= is_near;
                        unrolled::<GROUP>(
                            #[inline(always)]
                            |member| equalities += u32::from(own[member] == place),
                        );
                    },
                );
            }
            if equalities == GROUP as u32 && !may_round {
                return false;
            }
        }
    }

    #[inline(always)]
    fn run(self, count: u32, seed_of: impl Fn(u32) -> u32, survive: impl Fn(u32)) {
        let (all, lane) = (SharedMemory::start().take::<u32>(2 * THREADS as usize), warp::lane_id());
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
                if lane < taken {
                    let key = queue.load((waiting + lane) as usize);
                    if self.passes_rest(seed_of(key)) {
                        survive(key);
                    }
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
        (3, 1) => Sieve::<3, 1>(table).run(count, seed_of, survive),
        (3, _) => Sieve::<3, 2>(table).run(count, seed_of, survive),
        (_, 1) => Sieve::<2, 1>(table).run(count, seed_of, survive),
        _ => Sieve::<2, 2>(table).run(count, seed_of, survive),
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
