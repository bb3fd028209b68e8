//! Arithmetic in BN254's scalar field.

use anyhow::Result;
use warpsmith_field::{Batch, Element, Field};
use warpsmith_kernels_harness::{THREADS, repeat_multiply, shorten};
use warpsmith_runtime::{Buffer, Launch};

use super::{Case, LEVEL, Size};
use crate::bench::{Bench, Outcome};

const BN254: Element = Element([0x43e1f593f0000001, 0x2833e84879b97091, 0xb85045b68181585d, 0x30644e72e131a029]);

/// Each round makes two products.
const ROUNDS: u32 = 128;

/// The share of a limit of the hardware's that is asked for.
const NEAR_LIMIT: f64 = 0.9;

pub fn cases() -> Vec<Case> {
    let case = |name, power: u32, mark, run| Case {
        name,
        sizes: vec![Size { label: format!("2^{power}"), items: 1 << power, mark: Some(mark) }],
        run,
    };
    vec![
        case("field add", 24, LEVEL, add),
        case("field multiply in registers", 28, LEVEL, |bench, size| multiply(bench, size, "bn254_multiply")),
        case("field multiply, to bare multiply-adds", 28, NEAR_LIMIT, |bench, size| {
            multiply(bench, size, "bare_multiply_adds")
        }),
    ]
}

/// Two lists of random elements, end to end.
fn operands(bench: &Bench, len: usize) -> Result<Buffer<Element>> {
    let mut elements = bench.random(2 * len)?;
    bench.launch(2 * len, shorten(elements.view_mut()))?;
    Ok(elements)
}

fn add(bench: &Bench, &Size { items: len, .. }: &Size) -> Result<Outcome> {
    let (field, operands, mut sums) = (Field::new(BN254)?, operands(bench, len)?, bench.stream.alloc(len)?);
    let (a, b, sums) = (operands.view().range(0..len), operands.view().skip(len), sums.view_mut());
    // SAFETY: each of the three has `len` elements.
    let peer = unsafe { bench.peer("bn254_add", &[a.address(), b.address(), sums.address(), len as u64])? };
    let ours = || field.queue(&bench.stream, Batch::Add(a, b), sums);
    let outcome = bench.race(|| Ok(ours()), &peer)?;

    let expected = bench.take(sums)?;
    ours()?.wait()?;
    bench.compare("sums", sums.read_only(), expected.view())?;
    Ok(outcome.moving(3 * len * size_of::<Element>()))
}

/// Races the peer of this name. Whichever that is, the products are compared with the Montgomery peer's.
fn multiply(bench: &Bench, size: &Size, rival: &str) -> Result<Outcome> {
    let (modulus, len) = (Field::new(BN254)?.modulus(), size.items / (2 * ROUNDS as usize));
    let (operands, mut products) = (operands(bench, len)?, bench.stream.alloc(len)?);
    let (a, b, products) = (operands.view().range(0..len), operands.view().skip(len), products.view_mut());
    // SAFETY: each of the three has `len` elements, which fill whole blocks.
    let peer =
        |name| unsafe { bench.peer(name, &[a.address(), b.address(), products.address(), len as u64, ROUNDS.into()]) };
    let launch = Launch::exact(len / THREADS as usize, THREADS);
    let ours = || Ok(bench.stream.launch(launch, repeat_multiply(modulus, a, b, ROUNDS, products))?);
    let outcome = bench.race(ours, &peer(rival)?)?;

    peer("bn254_multiply")?.run()?;
    let expected = bench.take(products)?;
    ours()?;
    bench.compare("products", products.read_only(), expected.view())?;
    Ok(outcome)
}
