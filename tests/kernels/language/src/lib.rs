//! Kernels in ordinary Rust, right and wrong, for tests.

#![no_std]

use warpsmith_collectives::{Sum, block};
use warpsmith_simt::{Bf16, F16, Float, SharedMemory, Slice, SliceMut, kernel, module, thread, unrolled};

module!(include_str!("../kernels.ptx"));

macro_rules! functions {
    ($($unary:ident)+; $($binary:ident)+) => {
        /// The names of what [`apply`] can apply, in the order of their numbers.
        pub const FUNCTIONS: &[&str] = &[$(stringify!($unary),)+ $(stringify!($binary),)+ "mul_add", "powi", "%"];

        fn function<T: Float>(number: u32, x: T, y: T) -> T {
            let mut numbers = 0..;
            let mut is_next = || numbers.next() == Some(number);
            match () {
                $(() if is_next() => x.$unary(),)+
                $(() if is_next() => x.$binary(y),)+
                () if is_next() => x.mul_add(y, x),
                () if is_next() => x.powi(-3),
                () => x % y,
            }
        }
    };
}

functions! {
    sqrt floor ceil trunc round round_ties_even fract exp exp2 exp_m1 ln log2 log10 ln_1p cbrt sin cos tan asin
    acos atan sinh cosh tanh rsqrt fast_rsqrt fast_sqrt fast_recip fast_exp fast_ln fast_sin fast_cos fast_tanh;
    powf hypot atan2 rem_euclid fast_powf
}

kernel! {
    /// Applies one of the [`FUNCTIONS`] to each pair.
    pub fn apply<T: Float>(number: u32, pairs: Slice<[T; 2]>, output: SliceMut<T>) [max_threads = 256, instances = [<f32>, <f64>]] {
        thread::for_each_index(pairs.len(), |index| {
            let [x, y] = pairs.load(index);
            output.store(index, function(number, x, y));
        });
    }

    /// The forms of `%` that the compiler writes in different ways, and a method that needs no import.
    pub fn remainders(pairs: Slice<[f32; 2]>, output: SliceMut<[f32; 6]>) [max_threads = 256] {
        thread::for_each_index(pairs.len(), |index| {
            let [x, y] = pairs.load(index);
            output.store(index, [x % 3.0, x % 0.25, 1e30 % y, -x % -y, (f64::from(x) % 7.0) as f32, x.sqrt()]);
        });
    }

    /// Rounds each pair to 16 bits, and divides.
    pub fn halves(pairs: Slice<[f32; 2]>, output: SliceMut<[f32; 4]>) [max_threads = 256] {
        thread::for_each_index(pairs.len(), |index| {
            let ([a, b], [c, d]) = (pairs.load(index).map(F16::from_f32), pairs.load(index).map(Bf16::from_f32));
            output.store(index, [a.to_f32(), (a / b).to_f32(), c.to_f32(), (-c * d).to_f32()]);
        });
    }

    /// Lowers the first item to each value, and raises the second.
    pub fn extremes<T: Float>(values: Slice<T>, ends: SliceMut<T>) [max_threads = 256, instances = [<f32>, <f64>]] {
        thread::for_each_index(values.len(), |index| {
            ends.atomic_min(0, values.load(index));
            ends.atomic_max(1, values.load(index));
        });
    }

    /// Says whether the digests of each pair are equal, and how they compare.
    pub fn compare(pairs: Slice<[[u8; 32]; 2]>, output: SliceMut<[i32; 2]>) [max_threads = 256] {
        thread::for_each_index(pairs.len(), |index| {
            let [a, b] = pairs.load(index);
            output.store(index, [i32::from(a == b), a.cmp(&b) as i32]);
        });
    }

    /// Turns each group of items round.
    pub fn reverse_groups<const N: usize>(groups: SliceMut<u32>) [max_threads = 256, instances = [<2>, <24>]] {
        thread::for_each_index(groups.len() / N, |group| {
            let mut items = [0; N];
            unrolled::<N>(|place| items[place] = groups.load(group * N + place));
            unrolled::<N>(|place| groups.store(group * N + place, items[N - 1 - place]));
        });
    }

    /// Writes each point's coordinates, and how many threads of its block come before its own.
    pub fn coordinates(size: [usize; 3], output: SliceMut<[usize; 4]>) [max_threads = [8, 4, 4]] {
        let [x, y, z] = thread::index_3d();
        let before = block::Scan::new(&mut SharedMemory::start()).exclusive(Sum, 1u32).before;
        if x < size[0] && y < size[1] && z < size[2] {
            output.store((z * size[1] + y) * size[0] + x, [x, y, z, before as usize]);
        }
    }

    /// Thread 37 of block 1 makes a mistake, while the others wait for it at a barrier.
    pub fn blunder(mistake: u32, items: SliceMut<u32>) [max_threads = 64] {
        let (shared, beyond) = (SharedMemory::start().take::<u32>(8), items.len() + 5);
        match mistake {
            _ if thread::index_1d() != 101 => {}
            0 => items.store(0, items.load(beyond)),
            1 => items.store(beyond, 1),
            2 => _ = items.atomic_add(beyond, 1),
            3 => shared.store(beyond, 1),
            4 => items.range(1..beyond).store(0, 1),
            _ => assert!(items.is_empty()),
        }
        thread::sync_threads();
    }
}
