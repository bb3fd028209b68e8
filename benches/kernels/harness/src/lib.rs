//! Kernels that make and compare arrays too large to move to the host, for tests and benchmarks.
//!
//! Each treats one item at a time, on a grid of any size, and shares nothing with the algorithms that it checks.

#![no_std]

use warpsmith_modular::{Element, Modulus};
use warpsmith_simt::{Slice, SliceMut, kernel, module, thread};

module!(include_str!("../kernels.ptx"));

/// The largest block for any of these kernels.
pub const THREADS: u32 = 256;

/// Adds to `count[0]` the number of indices below `len` at which `is_wrong` holds.
#[inline(always)]
fn count_wrong(len: usize, count: SliceMut<u64>, is_wrong: impl Fn(usize) -> bool) {
    let mut wrong = 0;
    thread::for_each_index(len, |index| wrong += u64::from(is_wrong(index)));
    if wrong > 0 {
        count.atomic_add(0, wrong);
    }
}

/// The top half of SplitMix64's output at this position.
#[inline(always)]
fn random(position: usize) -> u32 {
    let state = (position as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let state = (state ^ (state >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let state = (state ^ (state >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    ((state ^ (state >> 31)) >> 32) as u32
}

kernel! {
    /// Writes uniform random words, the same on every run.
    pub fn fill_random(words: SliceMut<u32>) [max_threads = THREADS] {
        thread::for_each_index(words.len(), |index| words.store(index, random(index)));
    }
}

kernel! {
    /// Writes random words whose bits are each set once in 2^`draws`, if `mask` has them.
    pub fn fill_sparse(words: SliceMut<u32>, draws: usize, mask: u32) [max_threads = THREADS] {
        thread::for_each_index(words.len(), |index| {
            words.store(index, (0..draws).fold(mask, |word, draw| word & random(index * draws + draw)));
        });
    }

    /// Sets the lowest bit of every `step`th word.
    pub fn make_odd(words: SliceMut<u32>, step: usize) [max_threads = THREADS] {
        thread::for_each_index(words.len() / step, |index| words.store(index * step, words.load(index * step) | 1));
    }

    /// Adds to `count[0]` the number of places at which two arrays differ by more than `relative` and `absolute` allow.
    pub fn count_far(left: Slice<f32>, right: Slice<f32>, relative: f32, absolute: f32, count: SliceMut<u64>) [max_threads = THREADS] {
        count_wrong(left.len(), count, |index| {
            let is_near = (left.load(index) - right.load(index)).abs() <= relative * right.load(index).abs() + absolute;
            !is_near
        });
    }
}

kernel! {
    /// Writes whole numbers that are uniform in `-largest..=largest`, as near as a float holds them.
    pub fn fill_whole_floats(items: SliceMut<f32>, largest: u32) [max_threads = THREADS] {
        let choices = 2 * u64::from(largest) + 1;
        thread::for_each_index(items.len(), |index| {
            let choice = (u64::from(random(index)) * choices) >> 32;
            items.store(index, (choice as i64 - i64::from(largest)) as f32);
        });
    }
}

kernel! {
    /// Writes runs of one to seven equal items, four on average: each eight items are cut in two at random.
    pub fn fill_short_runs(items: SliceMut<u32>) [max_threads = THREADS] {
        thread::for_each_index(items.len(), |index| {
            let is_second = index as u32 % 8 > random(index / 8) % 7;
            items.store(index, random(index / 8 * 2 + usize::from(is_second)));
        });
    }
}

kernel! {
    /// Writes the offsets of segments of random lengths that average `mean` and stay below twice that.
    pub fn fill_offsets(offsets: SliceMut<u32>, mean: u32) [max_threads = THREADS] {
        thread::for_each_index(offsets.len(), |index| {
            let is_inner = index > 0 && index + 1 < offsets.len();
            let delay = if is_inner { random(index).checked_rem(mean).unwrap_or(0) } else { 0 };
            offsets.store(index, index as u32 * mean + delay);
        });
    }
}

kernel! {
    /// Writes `first`, `first + step`, `first + 2 * step` and so on, wrapping.
    pub fn fill_ramp(items: SliceMut<u32>, first: u32, step: u32) [max_threads = THREADS] {
        thread::for_each_index(items.len(), |index| items.store(index, first.wrapping_add(step.wrapping_mul(index as u32))));
    }
}

kernel! {
    /// Copies the items in reverse order.
    pub fn reverse(from: Slice<u32>, to: SliceMut<u32>) [max_threads = THREADS] {
        thread::for_each_index(from.len(), |index| to.store(from.len() - 1 - index, from.load(index)));
    }
}

kernel! {
    /// Copies the items to a wider type.
    pub fn widen(from: Slice<u32>, to: SliceMut<u64>) [max_threads = THREADS] {
        thread::for_each_index(from.len(), |index| to.store(index, u64::from(from.load(index))));
    }
}

kernel! {
    /// Adds to `count[0]` the number of places at which two arrays of one length differ.
    pub fn count_differences(left: Slice<u32>, right: Slice<u32>, count: SliceMut<u64>) [max_threads = THREADS] {
        count_wrong(left.len(), count, |index| left.load(index) != right.load(index));
    }
}

kernel! {
    /// Adds to `count[0]` the number of inclusive `sums` that are not the one before plus their item.
    pub fn count_wrong_sums(items: Slice<u32>, sums: Slice<u32>, count: SliceMut<u64>) [max_threads = THREADS] {
        count_wrong(items.len(), count, |index| {
            let before = if index == 0 { 0 } else { sums.load(index - 1) };
            sums.load(index) != before.wrapping_add(items.load(index))
        });
    }
}

kernel! {
    /// Cuts each element to 253 bits, which puts it below BN254's modulus.
    pub fn shorten(elements: SliceMut<Element>) [max_threads = THREADS] {
        thread::for_each_index(elements.len(), |index| {
            let Element([a, b, c, d]) = elements.load(index);
            elements.store(index, Element([a, b, c, d >> 3]));
        });
    }
}

kernel! {
    /// Each thread multiplies its two elements into each other, again and again, without leaving its registers.
    pub fn repeat_multiply(modulus: Modulus, a: Slice<Element>, b: Slice<Element>, rounds: u32, products: SliceMut<Element>)
    [max_threads = THREADS] {
        let index = thread::index_1d();
        let (mut x, mut y) = (Element::load(a, index), Element::load(b, index));
        for _ in 0..rounds {
            x = modulus.multiply(x, y);
            y = modulus.multiply(y, x);
        }
        y.store(products, index);
    }
}
