//! Seeded damage for parsers, which must give a result or an error with no panic and no runaway allocation.
//!
//! A test program that uses it makes [`Counting`] its global allocator.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::hint::black_box;

use fastrand::Rng;

use crate::for_each_seed;

/// Unless `WARPSMITH_MUTATIONS` gives another count.
const MUTANTS: u64 = 10_000;

/// Headers, directories and counts lie within this distance of either end of a file.
const HEADER_BYTES: usize = 200;

/// What means something in JSON, YAML, lists, numbers and names, or cannot stand in them.
const PUNCTUATION: &[u8] = b"0159-+,.:\"'[]{}#&*!|@\\bexX \t\r\n\0\xfd\xfe\xff";

const EDGE_NUMBERS: [u64; 10] = [0, 1, 8, 0xff, 1 << 15, 1 << 20, 1 << 31, u32::MAX as u64, 1 << 63, u64::MAX];

/// Gives `check` damaged copies of `originals`, and fails if one makes it hold over `max_bytes` of memory at once.
pub fn for_each_mutant(originals: &[impl AsRef<[u8]>], max_bytes: usize, check: impl Fn(&[u8]) + Sync) {
    let count = std::env::var("WARPSMITH_MUTATIONS")
        .map_or(MUTANTS, |count| count.parse().expect("WARPSMITH_MUTATIONS is a number"));
    let originals: Vec<&[u8]> = originals.iter().map(AsRef::as_ref).collect();

    // Memory is counted by thread, so a parser's parallel parts have to stay on one.
    let test = std::thread::current().name().unwrap_or_default().to_owned();
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).thread_name(move |_| test.clone()).build().unwrap();
    pool.install(|| {
        assert!(peak_of(|| drop(black_box(vec![0u8]))) > 0, "`Counting` is not the global allocator");
        for_each_seed(count, |seed| {
            let mut rng = Rng::with_seed(seed);
            let mut bytes = originals[rng.usize(..originals.len())].to_vec();
            (0..rng.usize(1..4)).for_each(|_| mutate(&mut bytes, &originals, &mut rng));
            let peak = peak_of(|| check(&bytes));
            assert!(peak <= max_bytes, "{peak} bytes were held for these {}: {}", bytes.len(), bytes.escape_ascii());
        });
    });
}

fn mutate(bytes: &mut Vec<u8>, originals: &[&[u8]], rng: &mut Rng) {
    let length = bytes.len();
    let near = rng.usize(..=length.min(HEADER_BYTES));
    let at = [near, length - near, rng.usize(..=length)][rng.usize(..3)];
    let run = [1, rng.usize(1..5), rng.usize(1..40)][rng.usize(..3)];
    let number = rng.choice(EDGE_NUMBERS).unwrap();
    let (width, old) = (2 << rng.u8(..3), bytes.get(at).copied().unwrap_or_default());

    // How many bytes go, and what takes their place.
    let (cut, new) = match rng.u8(..14) {
        0 => (length, Vec::new()),
        1 => (run, Vec::new()),
        2 => (0, bytes[at..length.min(at + run)].to_vec()),
        3 => {
            let other = originals[rng.usize(..originals.len())];
            (rng.usize(..=run), other.iter().skip(rng.usize(..=other.len())).take(run).copied().collect())
        }
        4 | 5 => (1, vec![old ^ 1 << rng.u8(..8)]),
        6 => (1, vec![rng.u8(..9)]),
        7 => (rng.usize(..2), vec![rng.u8(..)]),
        8 | 9 => (rng.usize(..2), vec![PUNCTUATION[rng.usize(..PUNCTUATION.len())]]),
        10 => (run, vec![rng.choice([0, b'9', 0xff]).unwrap(); run]),
        11 => (width, number.to_le_bytes()[..width].to_vec()),
        12 => (width, number.to_be_bytes()[8 - width..].to_vec()),
        _ => (rng.usize(..2), number.to_string().into()),
    };
    bytes.splice(at..length.min(at + cut), new);
}

thread_local! {
    static HELD: Cell<isize> = const { Cell::new(0) };
    static PEAK: Cell<isize> = const { Cell::new(0) };
}

/// The most bytes that `work` holds at once on this thread.
pub fn peak_of(work: impl FnOnce()) -> usize {
    HELD.set(0);
    PEAK.set(0);
    work();
    PEAK.get().unsigned_abs()
}

fn count(change: isize) {
    HELD.set(HELD.get().saturating_add(change));
    PEAK.set(PEAK.get().max(HELD.get()));
}

/// The system's allocator, with a count of what each thread asks for, whether or not it is granted.
pub struct Counting;

// SAFETY: all the work is the system allocator's, and counting allocates nothing.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        count(layout.size() as isize);
        // SAFETY: the caller's duties are the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        count(layout.size() as isize);
        // SAFETY: the caller's duties are the same.
        unsafe { System.alloc_zeroed(layout) }
    }

    unsafe fn realloc(&self, pointer: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        count(size as isize - layout.size() as isize);
        // SAFETY: the caller's duties are the same.
        unsafe { System.realloc(pointer, layout, size) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        count(-(layout.size() as isize));
        // SAFETY: the caller's duties are the same.
        unsafe { System.dealloc(pointer, layout) }
    }
}
