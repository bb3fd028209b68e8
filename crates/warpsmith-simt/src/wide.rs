//! Arithmetic on numbers of several words, lowest word first.
//!
//! Each operation is one chain of instructions that hand on the carry, which Rust's own operators cannot say.

#[cfg(target_arch = "nvptx64")]
use core::arch::asm;

macro_rules! chain {
    ($(#[$doc:meta])* $name:ident, $op:literal, $step:ident) => {
        $(#[$doc])*
        #[inline(always)]
        pub fn $name(mut a: [u64; 4], b: [u64; 4]) -> ([u64; 4], bool) {
            let carry = twin! {
                device => {
                    let carry: u32;
                    // SAFETY: it only computes.
                    unsafe {
                        asm!(
                            concat!($op, ".cc.u64 {0}, {0}, {5};"),
                            concat!($op, "c.cc.u64 {1}, {1}, {6};"),
                            concat!($op, "c.cc.u64 {2}, {2}, {7};"),
                            concat!($op, "c.cc.u64 {3}, {3}, {8};"),
                            concat!($op, "c.u32 {4}, 0, 0;"),
                            inout(reg64) a[0], inout(reg64) a[1], inout(reg64) a[2], inout(reg64) a[3], out(reg32) carry,
                            in(reg64) b[0], in(reg64) b[1], in(reg64) b[2], in(reg64) b[3], options(pure, nomem, nostack),
                        );
                    }
                    carry != 0
                },
                host => (0..4).fold(false, |mut carry, word| {
                    (a[word], carry) = a[word].$step(b[word], carry);
                    carry
                }),
            };
            (a, carry)
        }
    };
}

chain! {
    /// The sum of two 256-bit numbers, and whether it wrapped.
    add, "add", carrying_add
}
chain! {
    /// The difference of two 256-bit numbers, and whether it wrapped.
    subtract, "sub", borrowing_sub
}

#[cfg(target_arch = "nvptx64")]
macro_rules! products {
    ($sum:ident, $spaced:ident, $factor:ident, $start:expr $(, $($more:tt)+)?) => {
        // SAFETY: it only computes. The assembler makes one wide multiply-add of each low and high pair.
        unsafe {
            asm!(
                concat!($start, ".lo.cc.u32 {0}, {10}, {14}, {0};"),
                "madc.hi.cc.u32 {1}, {10}, {14}, {1};",
                "madc.lo.cc.u32 {2}, {11}, {14}, {2};",
                "madc.hi.cc.u32 {3}, {11}, {14}, {3};",
                "madc.lo.cc.u32 {4}, {12}, {14}, {4};",
                "madc.hi.cc.u32 {5}, {12}, {14}, {5};",
                "madc.lo.cc.u32 {6}, {13}, {14}, {6};",
                "madc.hi.cc.u32 {7}, {13}, {14}, {7};",
                "addc.cc.u32 {8}, {8}, 0;",
                "addc.u32 {9}, {9}, 0;",
                inout(reg32) $sum[0], inout(reg32) $sum[1], inout(reg32) $sum[2], inout(reg32) $sum[3],
                inout(reg32) $sum[4], inout(reg32) $sum[5], inout(reg32) $sum[6], inout(reg32) $sum[7],
                inout(reg32) $sum[8], inout(reg32) $sum[9],
                in(reg32) $spaced[0], in(reg32) $spaced[1], in(reg32) $spaced[2], in(reg32) $spaced[3], in(reg32) $factor,
                $($($more)+,)? options(pure, nomem, nostack),
            )
        }
    };
}

/// Adds to `sum`, which wraps, the product of `factor` and a number whose even words are `spaced` and odd words zero.
///
/// The four products do not overlap, so one chain adds them all. A long multiplication keeps two such sums.
#[inline(always)]
pub fn add_products(mut sum: [u32; 10], spaced: [u32; 4], factor: u32) -> [u32; 10] {
    twin!(device => products!(sum, spaced, factor, "mad"), host => add_on_host(&mut sum, spaced, factor, false));
    sum
}

/// Adds the two words `below`, and then is [`add_products`] with their carry. Returns their wrapped sum too.
#[inline(always)]
pub fn add_products_above(mut below: [u32; 2], mut sum: [u32; 10], spaced: [u32; 4], factor: u32) -> (u32, [u32; 10]) {
    twin! {
        device => products!(
            sum, spaced, factor, "add.cc.u32 {15}, {15}, {16}; madc", inout(reg32) below[0], in(reg32) below[1]
        ),
        host => {
            let carry;
            (below[0], carry) = below[0].overflowing_add(below[1]);
            add_on_host(&mut sum, spaced, factor, carry);
        },
    };
    (below[0], sum)
}

#[cfg(not(target_arch = "nvptx64"))]
fn add_on_host(sum: &mut [u32; 10], spaced: [u32; 4], factor: u32, mut carry: bool) {
    for (index, word) in sum.iter_mut().enumerate() {
        let product = spaced.get(index / 2).map_or(0, |&spaced| u64::from(spaced) * u64::from(factor));
        (*word, carry) = word.carrying_add((product >> (index % 2 * 32)) as u32, carry);
    }
}
