//! The chains of [`wide`](crate::wide) for the coordinates of elliptic curves, which have 8 or 12 words of 32 bits.

/// One instruction, on operands that are given by name.
#[cfg(target_arch = "nvptx64")]
macro_rules! instruction {
    ($($operation:literal)+: $first:ident $(, $operand:ident)+) => {
        concat!($($operation,)+ ".u32 {", stringify!($first), "}", $(", {", stringify!($operand), "}",)+ "; ")
    };
}

/// Calls `$chain` with names for an even and an odd word of two operands, and their index, for each pair of words.
#[cfg(target_arch = "nvptx64")]
macro_rules! by_pairs {
    ($chain:ident!($($argument:tt)+)) => {{
        const { assert!(N == 8 || N == 12) };
        // SAFETY: the chains only compute.
        unsafe {
            match N {
                8 => $chain!($($argument)+; a0 a1 b0 b1 0, a2 a3 b2 b3 2, a4 a5 b4 b5 4, a6 a7 b6 b7 6),
                _ => $chain!(
                    $($argument)+;
                    a0 a1 b0 b1 0, a2 a3 b2 b3 2, a4 a5 b4 b5 4, a6 a7 b6 b7 6, a8 a9 b8 b9 8, aa ab ba bb 10
                ),
            }
        }
    }};
}

#[cfg(target_arch = "nvptx64")]
macro_rules! sums {
    (
        $op:literal, $a:ident, $b:ident, $carry:ident;
        $x0:ident $x1:ident $y0:ident $y1:ident 0, $($a0:ident $a1:ident $b0:ident $b1:ident $at:literal),+
    ) => {
        core::arch::asm!(
            concat!(
                instruction!($op ".cc": $x0, $x0, $y0), instruction!($op "c.cc": $x1, $x1, $y1),
                $(instruction!($op "c.cc": $a0, $a0, $b0), instruction!($op "c.cc": $a1, $a1, $b1),)+
                $op, "c.u32 {carry}, 0, 0;",
            ),
            $x0 = inout(reg32) $a[0], $x1 = inout(reg32) $a[1], $y0 = in(reg32) $b[0], $y1 = in(reg32) $b[1],
            $(
                $a0 = inout(reg32) $a[$at], $a1 = inout(reg32) $a[$at + 1],
                $b0 = in(reg32) $b[$at], $b1 = in(reg32) $b[$at + 1],
            )+
            carry = out(reg32) $carry, options(pure, nomem, nostack),
        )
    };
}

/// The assembler makes one wide multiply-add of each low and high pair.
#[cfg(target_arch = "nvptx64")]
macro_rules! products {
    (
        $start:literal, $end:literal, [$($more:tt)+], $sum:ident, $number:ident[$first:expr], $factor:ident;
        $l0:ident $h0:ident $w0:ident $_w1:ident 0, $($low:ident $high:ident $word:ident $_odd:ident $at:literal),+
    ) => {
        core::arch::asm!(
            concat!(
                instruction!($start ".lo.cc": $l0, $w0, factor, $l0),
                instruction!("madc.hi.cc": $h0, $w0, factor, $h0),
                $(
                    instruction!("madc.lo.cc": $low, $word, factor, $low),
                    instruction!("madc.hi.cc": $high, $word, factor, $high),
                )+
                $end,
            ),
            $l0 = inout(reg32) $sum[0], $h0 = inout(reg32) $sum[1], $w0 = in(reg32) $number[$first],
            $(
                $low = inout(reg32) $sum[$at], $high = inout(reg32) $sum[$at + 1],
                $word = in(reg32) $number[$at + $first],
            )+
            factor = in(reg32) $factor, $($more)+, options(pure, nomem, nostack),
        )
    };
}

macro_rules! chain {
    ($(#[$doc:meta])* $name:ident, $op:literal, $step:ident) => {
        $(#[$doc])*
        #[inline(always)]
        pub fn $name<const N: usize>(mut a: [u32; N], b: [u32; N]) -> ([u32; N], bool) {
            let carry = twin! {
                device => {
                    let carry: u32;
                    by_pairs!(sums!($op, a, b, carry));
                    carry != 0
                },
                host => a.iter_mut().zip(b).fold(false, |mut carry, (a, b)| {
                    (*a, carry) = a.$step(b, carry);
                    carry
                }),
            };
            (a, carry)
        }
    };
}

chain! {
    /// The sum, and whether it wrapped.
    add, "add", carrying_add
}
chain! {
    /// The difference, and whether it wrapped.
    subtract, "sub", borrowing_sub
}

/// Adds to `sum` the products of `factor` and every other word of `number`, from word `FIRST` on, side by side. The
/// carry is added to `above`.
#[inline(always)]
pub fn add_products<const N: usize, const FIRST: usize>(
    mut sum: [u32; N],
    mut above: u32,
    number: [u32; N],
    factor: u32,
) -> ([u32; N], u32) {
    twin! {
        device => by_pairs!(products!(
            "mad", "addc.u32 {above}, {above}, 0;", [above = inout(reg32) above], sum, number[FIRST], factor
        )),
        host => above = above.wrapping_add(add_on_host(&mut sum, &number[FIRST..], factor, false).into()),
    };
    (sum, above)
}

/// Adds the two words `below`, and then with their carry the products of the odd words, as [`add_products`] does. Both
/// sums wrap.
#[inline(always)]
pub fn add_odd_products_above<const N: usize>(
    mut below: [u32; 2],
    mut sum: [u32; N],
    number: [u32; N],
    factor: u32,
) -> (u32, [u32; N]) {
    twin! {
        device => by_pairs!(products!(
            "add.cc.u32 {below}, {below}, {other}; madc", "",
            [below = inout(reg32) below[0], other = in(reg32) below[1]], sum, number[1], factor
        )),
        host => {
            let carry;
            (below[0], carry) = below[0].overflowing_add(below[1]);
            add_on_host(&mut sum, &number[1..], factor, carry)
        },
    };
    (below[0], sum)
}

#[cfg(not(target_arch = "nvptx64"))]
#[inline(always)]
fn add_on_host(sum: &mut [u32], number: &[u32], factor: u32, mut carry: bool) -> bool {
    for (pair, word) in sum.as_chunks_mut().0.iter_mut().zip(number.iter().step_by(2)) {
        let total;
        (total, carry) =
            bytemuck::cast::<[u32; 2], u64>(*pair).carrying_add(u64::from(*word) * u64::from(factor), carry);
        *pair = bytemuck::cast(total);
    }
    carry
}
