//! The part of a circuit's hash that comes from the powers alone.

use ark_ec::CurveGroup;
use ark_ec::short_weierstrass::Projective;
use num_bigint::BigUint;
use rayon::prelude::*;
use warpsmith_curves::{Curve, Element, G1, Plain, Point};

use super::hashing::Hasher;
use super::worker::Worker;
use crate::container::base_prime;
use crate::ptau::TAU_G1;
use crate::{Powers, Result};

/// Hashes the points τⁱ · (τⁿ − 1), which stand for H in the keys of bellman.
pub fn hash<C: Curve>(worker: &Worker, powers: &Powers, domain: usize, hasher: &Hasher) -> Result<()> {
    /// snarkjs hashes in pieces of this length. With more than one, it takes a point beyond those that it counts.
    const SNARKJS_PIECE: usize = 1 << 14;
    let stage = worker.stage("hashing the powers", domain - 1);
    let signs = [C::order().negate(Element::ONE), Element::ONE].map(bytemuck::cast::<_, Plain<C>>);
    hasher.bytes((domain as u32 - 1).to_be_bytes());
    for batch in worker.batches(domain - 1) {
        let [low, high] =
            [0, domain].map(|offset| powers.file.points(TAU_G1.plain, offset + batch.start..offset + batch.end));
        let pairs: Vec<[G1<C>; 2]> = low?.into_par_iter().zip(high?).map(Into::into).collect();
        let (scalars, bounds) =
            (signs.repeat(batch.len()), Vec::from_iter((0..=batch.len() as u32).map(|pair| 2 * pair)));
        hasher.points(&worker.run(|processor| processor.sums(pairs.as_flattened(), &scalars, &bounds))?);
        stage.advance(batch.len() as f64);
    }
    if domain > SNARKJS_PIECE {
        let beyond = powers.file.items(TAU_G1.plain, 2 * domain - 1..2 * domain)?[0];
        hasher.points(&[loose_difference::<C>(beyond, powers.file.points(TAU_G1.plain, domain - 1..domain)?[0])]);
    }
    Ok(())
}

/// The difference of two points, where the first need not be one.
///
/// If a circuit takes all the powers, the point beyond them is the start of the file's next section. snarkjs refuses a key
/// whose hash lacks what it makes of those bytes. They are not below the prime, so the order of operations matters: it
/// is that of the formula mmadd-2007-bl, in numbers of fixed width that are corrected by the prime at most once.
fn loose_difference<C: Curve>(first: G1<C>, second: G1<C>) -> G1<C> {
    let (prime, width) = (&BigUint::from_bytes_le(bytemuck::cast_slice(base_prime::<C>())), size_of::<G1<C>>() / 2);
    let radix = &(BigUint::from(1u8) << (8 * width));
    let negative_inverse = radix - prime.modinv(radix).expect("the prime is odd");
    let corrected = |number: BigUint| (if number >= *prime { number - prime } else { number }) % radix;
    let twice = |a: &BigUint| corrected(a + a);
    let less = |a: &BigUint, b: &BigUint| if a < b { (radix + a - b + prime) % radix } else { a - b };
    let times = |a: &BigUint, b: &BigUint| corrected((a * b + a * b * &negative_inverse % radix * prime) / radix);
    let coordinates =
        |point: G1<C>| [0, width].map(|start| BigUint::from_bytes_le(&bytemuck::bytes_of(&point)[start..][..width]));

    let ([x1, y1], [x2, y2]) = (coordinates(first), coordinates(G1::from_affine(-second.to_affine())));
    let (h, r) = (less(&x2, &x1), twice(&less(&y2, &y1)));
    let i = twice(&twice(&times(&h, &h)));
    let (j, v) = (times(&h, &i), times(&x1, &i));
    let x = less(&less(&times(&r, &r), &j), &twice(&v));
    let y = less(&times(&less(&v, &x), &r), &twice(&times(&y1, &j)));
    let [x, y, z] = [x, y, twice(&h)].map(|number| {
        let mut bytes = (number % prime).to_bytes_le();
        bytes.resize(2 * width, 0);
        bytemuck::pod_read_unaligned::<G1<C>>(&bytes).to_affine().x
    });
    G1::from_affine(Projective::new_unchecked(x, y, z).into_affine())
}
