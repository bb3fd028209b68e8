//! Runs one comb through a plane on the CPU's vector units.

use std::cell::LazyCell;

use multiversion::multiversion;
use warpsmith_kernels_sweep::comb::{
    FIRST, LOOKED_AT, REACH, check, confirm_text, first_look, looked_at, words_with_room,
};
use warpsmith_kernels_sweep::probe::set_bits;

use super::{Comb, CombHit, Probe, TEXT};

/// Words of starts that are taken at once.
pub(super) const LANES: usize = 8;

#[multiversion(targets(
    "x86_64+avx512f+avx512bw+avx512dq+avx512vl+avx2+bmi1+bmi2+lzcnt+popcnt",
    "x86_64+avx2+bmi1+bmi2+lzcnt+popcnt"
))]
pub(super) fn through(
    plane: &[u64],
    words: usize,
    number: u32,
    comb: Comb,
    probes: &[Probe],
    width: usize,
) -> Vec<CombHit> {
    let offsets: [u32; LOOKED_AT] = std::array::from_fn(|index| comb.offset(looked_at(index) as u32));
    let words = words_with_room(|number| comb.offset(number as u32), words as u32, (plane.len() - LANES - 1) as u32);
    let (words, mut hits) = ([words[0] as usize, if width == 8 { words[1] as usize } else { 0 }], Vec::new());
    let all_offsets = LazyCell::new(|| Vec::from_iter(comb.offsets().take(REACH)));
    // For each four of the first changes, the starts at which they have each of their sixteen values.
    let mut having = Aligned([[[0; LANES]; 16]; FIRST / 4]);
    let Aligned(taken) = &mut Aligned([[0; LANES]; FIRST + 8]);
    // If the compiler saw that two loads overlap, it would shuffle one instead of making the other.
    let (bytes, last_byte) = (bytemuck::cast_slice::<_, u8>(plane), 8 * (plane.len() - LANES - 1));
    let later_bytes = std::hint::black_box(&bytes[1..]);
    for first in (0..words[0]).step_by(LANES) {
        let text = first_look(
            #[inline(always)]
            |index| {
                let (byte, shift) = ((8 * first + offsets[index] as usize / 8).min(last_byte), offsets[index] % 8);
                let own: [u64; LANES] = bytemuck::pod_read_unaligned(&bytes[byte..][..8 * LANES]);
                let later: [u64; LANES] = bytemuck::pod_read_unaligned(&later_bytes[byte..][..8 * LANES]);
                lanes(|lane| own[lane] >> shift | later[lane] << (8 - shift))
            },
            taken,
        );
        for (four, having) in having.0.iter_mut().enumerate() {
            keep_lanes();
            let change = |at: usize| {
                lanes(|lane| {
                    taken[4 * four + at][lane]
                        ^ if width == 8 { taken[4 * four + at + 8][lane] } else { taken[4 * four + at + 7][lane] }
                })
            };
            let [a, b, c, d] = [change(0), change(1), change(2), change(3)];
            let pairs = |a: [u64; LANES], b: [u64; LANES]| {
                [
                    lanes(|at| !a[at] & !b[at]),
                    lanes(|at| a[at] & !b[at]),
                    lanes(|at| !a[at] & b[at]),
                    lanes(|at| a[at] & b[at]),
                ]
            };
            let ([e, f, g, h], high) = (pairs(a, b), pairs(c, d));
            for (own, high) in having.as_chunks_mut().0.iter_mut().zip(high) {
                keep_lanes();
                let with = |low: [u64; LANES]| lanes(|at| low[at] & high[at]);
                *own = [with(e), with(f), with(g), with(h)];
            }
        }
        let mut known = [0; LANES];
        for probe in probes {
            keep_lanes();
            let of = |four: usize| &having.0[four][(probe.changes >> (4 * four) & 15) as usize];
            let (a, b, c, d) = (of(0), of(1), of(2), of(3));
            known = lanes(|lane| known[lane] | a[lane] & b[lane] & c[lane] & d[lane]);
        }
        let text = if first < words[1] { text } else { [0; LANES] };
        let [a, b, c, d, e, f, g, h] = lanes(|lane| known[lane] | text[lane]);
        if a | b | c | d | e | f | g | h != 0 {
            let both = [(known, first..words[0]), (text, first..words[1])];
            follow(plane, both, (&all_offsets, width), probes, |start, probe| {
                hits.push(CombHit { comb: number, start, probe })
            });
        }
    }
    hits
}

/// Keeps the compiler from spreading a loop's rounds over a vector, which takes gathers. Each round fills one already.
#[inline(always)]
fn keep_lanes() {
    std::hint::black_box(());
}

#[repr(align(64))]
struct Aligned<T>(T);

#[inline(always)]
fn lanes(of: impl Fn(usize) -> u64) -> [u64; LANES] {
    [of(0), of(1), of(2), of(3), of(4), of(5), of(6), of(7)]
}

#[inline(never)]
fn follow(
    plane: &[u64],
    both: [([u64; LANES], std::ops::Range<usize>); 2],
    (offsets, width): (&[u32], usize),
    probes: &[Probe],
    mut report: impl FnMut(u32, u32),
) {
    for ((leads, words), is_text) in both.into_iter().zip([false, true]) {
        for (word, own) in words.zip(leads).filter(|&(_, own)| own != 0) {
            let bits = |number: u32| {
                let offset = offsets[number as usize];
                let unit = (word + offset as usize / 64).min(plane.len() - 2);
                ((u128::from(plane[unit + 1]) << 64 | u128::from(plane[unit])) >> (offset % 64)) as u64
            };
            for place in set_bits(if is_text { confirm_text(own, bits) } else { own }) {
                let mut report = |probe| report(64 * word as u32 + place, probe);
                match is_text {
                    true => report(TEXT),
                    false => check(width as u32, |number| bits(number) >> place & 1, probes.iter().copied(), report),
                }
            }
        }
    }
}
