//! The highest keys of many, by radix selection: each pass settles one more byte of the lowest key that is wanted.

use warpsmith_collectives::Sum;
use warpsmith_collectives::block::Scan;
use warpsmith_simt::{SharedMemory, Slice, SliceMut, kernel, thread};

use crate::THREADS;

/// The bytes of a key, and so the passes of a selection.
pub const DIGITS: u32 = 8;

const BINS: usize = THREADS as usize;

/// A selection's state, zero at first: a histogram for each pass, what each pass knew, and the keys gathered.
pub const SELECT_WORDS: usize = GATHERED + 1;
const BOUNDS: usize = DIGITS as usize * BINS;
const GATHERED: usize = BOUNDS + 2 * DIGITS as usize;

/// The shared memory that these kernels need.
pub const SELECT_SHARED_BYTES: u32 =
    Scan::<u64>::BYTES + (SharedMemory::bytes::<u64>(2) + SharedMemory::bytes::<u32>(BINS)) as u32;

kernel! {
    /// Counts digit `pass` of the keys that agree with the lowest wanted one so far. `wanted` is at most their number.
    pub fn count_digits(keys: Slice<u64>, wanted: u32, pass: u32, state: SliceMut<u64>) [max_threads = THREADS] {
        let me = thread::thread_idx_x() as usize;
        let mut shared = SharedMemory::start();
        let bins = shared.take::<u32>(BINS);
        bins.store(me, 0);
        let (known, wanted) = if pass == 0 { (0, u64::from(wanted)) } else { settle(state, pass - 1, &mut shared) };
        if thread::index_1d() == 0 {
            state.store(BOUNDS + 2 * pass as usize, known);
            state.store(BOUNDS + 2 * pass as usize + 1, wanted);
        }
        thread::sync_threads();

        // Most keys share their high digits, so a thread adds a run of equal ones at once.
        let (mut digit, mut run) = (0, 0);
        for index in (thread::index_1d()..keys.len()).step_by(thread::num_threads_1d()) {
            let high = keys.load(index) >> (8 * (DIGITS - 1 - pass));
            if high >> 8 == known {
                if run != 0 && high as u8 != digit {
                    bins.atomic_add(usize::from(digit), run);
                    run = 0;
                }
                (digit, run) = (high as u8, run + 1);
            }
        }
        if run != 0 {
            bins.atomic_add(usize::from(digit), run);
        }
        thread::sync_threads();
        if bins.load(me) != 0 {
            state.atomic_add(pass as usize * BINS + me, u64::from(bins.load(me)));
        }
    }
}

kernel! {
    /// Writes the wanted keys to `chosen` in any order: those that the passes picked if `counted`, else all but zeros.
    pub fn gather(keys: Slice<u64>, counted: u32, state: SliceMut<u64>, chosen: SliceMut<u64>) [max_threads = THREADS] {
        let least = if counted == 0 { 1 } else { settle(state, DIGITS - 1, &mut SharedMemory::start()).0 };
        for index in (thread::index_1d()..keys.len()).step_by(thread::num_threads_1d()) {
            let key = keys.load(index);
            if key >= least {
                chosen.store(state.atomic_add(GATHERED, 1) as usize, key);
            }
        }
    }
}

/// The digits known after a finished pass, and how many of the keys that begin with them are wanted. The whole block
/// calls it, and every block for itself, which is quicker than a launch between the passes.
#[inline(always)]
fn settle(state: SliceMut<u64>, pass: u32, shared: &mut SharedMemory) -> (u64, u64) {
    let (scan, found) = (Scan::new(shared), shared.take::<u64>(2));
    let (pass, digit) = (pass as usize, BINS - 1 - thread::thread_idx_x() as usize);
    let (known, wanted) = (state.load(BOUNDS + 2 * pass), state.load(BOUNDS + 2 * pass + 1));
    let count = state.load(pass * BINS + digit);

    let above = scan.exclusive(Sum, count).before;
    if above < wanted && wanted <= above + count {
        found.store(0, known << 8 | digit as u64);
        found.store(1, wanted - above);
    }
    thread::sync_threads();
    (found.load(0), found.load(1))
}
