//! A circuit's first key, in which γ and δ are 1.
//!
//! Each wire's points are its column of a matrix times the prepared powers.

use std::ops::Range;

use bytemuck::cast_slice;
use rayon::prelude::*;
use warpsmith_curves::{Curve, Element, G1, G2, Plain, Point};
use warpsmith_kernels_curves::quotient::Coefficient;
use warpsmith_r1cs::Circuit;

use super::hashing::Hasher;
use super::worker::Worker;
use super::{Hash, vanishing};
use crate::container::Kind;
use crate::curve_name::with_curve;
use crate::error::invalid;
use crate::ptau::{ALPHA, BETA, BETA_G2, TAU_G1, TAU_G2};
use crate::zkey::{self, Counts, Secrets};
use crate::{Powers, Result};

/// The key's sizes, if the powers serve the circuit.
pub fn counts(circuit: &Circuit, powers: &Powers) -> Result<Counts> {
    let (header, curve) = (circuit.header(), powers.curve());
    if header.custom_gates {
        return Err(invalid!("the circuit has custom gates, which Groth16 cannot prove"));
    }
    if header.prime.value() != with_curve!(curve, |C| C::order().value()) {
        return Err(invalid!(
            "the circuit is for the prime {}, and the powers of tau for the curve {curve}",
            header.prime
        ));
    }
    let public = header.public_outputs as usize + header.public_inputs as usize;
    let domain = (header.constraints as usize + public + 1).next_power_of_two().max(2);
    if domain.ilog2() > powers.power {
        return Err(invalid!(
            "the powers of tau are too small: their power is {}, and the circuit's {} constraints need {}",
            powers.power,
            header.constraints,
            domain.ilog2()
        ));
    }
    if !powers.is_prepared() {
        return Err(invalid!("the powers of tau are not prepared; run `powersoftau prepare phase2` on them"));
    }
    Counts { wires: header.wires as usize, public, domain }.check()
}

/// Gives `take` each section but that of the contributions, in snarkjs's order, and returns the circuit's hash.
pub fn sections<C: Curve>(
    worker: &Worker,
    circuit: &Circuit,
    powers: &Powers,
    counts: Counts,
    take: &mut dyn FnMut(Kind, &[u8]) -> Result<()>,
) -> Result<Hash> {
    let (Counts { wires, public, domain }, hasher) = (counts, Hasher::start()?);
    let (alpha, beta) = (powers.first(ALPHA.plain)?, (powers.first(BETA.plain)?, powers.first(BETA_G2)?));
    let (g1, g2) = (G1::<C>::generator(), G2::<C>::generator());
    hasher.points(&[alpha, beta.0]);
    hasher.points(&[beta.1, g2]);
    hasher.points(&[g1]);
    hasher.points(&[g2]);
    take(zkey::PROTOCOL, &zkey::GROTH16.to_le_bytes())?;
    take(zkey::HEADER, &zkey::header_bytes(counts, &Secrets { alpha, beta, gamma: g2, delta: (g1, g2) }))?;

    let rows = Rows { circuit, public };
    let (coefficients, columns) = rayon::join(
        || rows.coefficients::<C>(),
        || (0..3).into_par_iter().map(|side| rows.columns(side)).collect::<Vec<_>>(),
    );
    take(zkey::COEFFICIENTS, cast_slice(&coefficients))?;
    drop(coefficients);

    let sums = Sums { worker, hasher: &hasher, dictionary: circuit.dictionary() };
    let [tau, alpha, beta] = [TAU_G1, ALPHA, BETA].map(|series| powers.transform::<G1<C>>(series, domain));
    let (tau, alpha, beta) = (tau?, alpha?, beta?);
    let (a, b) = ((&columns[0], &tau[..]), (&columns[1], &tau[..]));
    let all_sides = [(a.0, &beta[..]), (b.0, &alpha[..]), (&columns[2], &tau[..])];
    take(zkey::PUBLIC, cast_slice(&sums.of(zkey::PUBLIC, &all_sides, 0..public + 1)?))?;
    vanishing::hash::<C>(worker, powers, domain, &hasher)?;
    let between: Vec<G1<C>> = powers.transform(TAU_G1, 2 * domain)?.into_par_iter().skip(1).step_by(2).collect();
    take(zkey::H, cast_slice(&between))?;
    drop(between);
    take(zkey::C, cast_slice(&sums.of(zkey::C, &all_sides, public + 1..wires)?))?;
    take(zkey::A, cast_slice(&sums.of(zkey::A, &[a], 0..wires)?))?;
    take(zkey::B1, cast_slice(&sums.of(zkey::B1, &[b], 0..wires)?))?;
    drop((tau, alpha, beta));
    let in_g2 = powers.transform::<G2<C>>(TAU_G2, domain)?;
    take(zkey::B2, cast_slice(&sums.of(zkey::B2, &[(&columns[1], &in_g2[..])], 0..wires)?))?;
    Ok(hasher.finish())
}

/// A circuit's constraints, and after them a row of A for wire 0 and for each public wire, which binds its value.
#[derive(Clone, Copy)]
struct Rows<'a> {
    circuit: &'a Circuit,
    public: usize,
}

/// A matrix wire by wire.
struct Columns {
    bounds: Vec<u32>,
    /// Each is a row, and a coefficient's place in the dictionary.
    entries: Vec<(u32, u32)>,
}

impl Rows<'_> {
    /// Shows each side, row, wire and coefficient of these of A, B and C.
    fn visit(self, sides: Range<usize>, mut visit: impl FnMut(usize, u32, u32, u32)) {
        let constraints = self.circuit.header().constraints;
        for row in 0..constraints {
            let all = self.circuit.constraint(row as usize);
            sides.clone().for_each(|side| {
                all[side].entries().for_each(|(wire, coefficient)| visit(side, row, wire, coefficient))
            });
        }
        if sides.contains(&0) {
            (0..=self.public as u32).for_each(|wire| visit(0, constraints + wire, wire, 0));
        }
    }

    /// The words of the coefficient section.
    fn coefficients<C: Curve>(self) -> Vec<u32> {
        const WORDS: usize = size_of::<Coefficient>() / size_of::<u32>();
        let order = C::order().for_host();
        let stored = |&value: &Element| bytemuck::cast(order.to_montgomery(order.to_montgomery(value)));
        let (values, mut words): (Vec<_>, _) = (self.circuit.dictionary().par_iter().map(stored).collect(), vec![0]);
        self.visit(0..2, |side, constraint, wire, coefficient| {
            let entry = Coefficient { matrix: side as u32, constraint, wire, value: values[coefficient as usize] };
            words.extend(bytemuck::cast::<_, [u32; WORDS]>(entry));
        });
        words[0] = (words.len() / WORDS) as u32;
        words
    }

    fn columns(self, side: usize) -> Columns {
        let mut bounds = vec![0; self.circuit.header().wires as usize + 1];
        self.visit(side..side + 1, |_, _, wire, _| bounds[wire as usize + 1] += 1);
        // Each wire's end starts at its start, and moves on with each entry.
        let len = bounds.iter_mut().fold(0, |start, count| start + std::mem::replace(count, start));
        let mut entries = vec![(0, 0); len as usize];
        self.visit(side..side + 1, |_, row, wire, coefficient| {
            entries[bounds[wire as usize + 1] as usize] = (row, coefficient);
            bounds[wire as usize + 1] += 1;
        });
        Columns { bounds, entries }
    }
}

struct Sums<'a> {
    worker: &'a Worker,
    hasher: &'a Hasher,
    dictionary: &'a [Element],
}

impl Sums<'_> {
    /// For each wire, the sum over `parts` of its column times the points. The sums are hashed as they come.
    fn of<P: Point>(&self, kind: Kind, parts: &[(&Columns, &[P])], wires: Range<usize>) -> Result<Vec<P>> {
        let terms_before = |wire: usize| parts.iter().map(|(columns, _)| columns.bounds[wire] as usize).sum::<usize>();
        let stage = self
            .worker
            .stage(format!("working out the {}", kind.1), terms_before(wires.end) - terms_before(wires.start));
        let mut sums = Vec::with_capacity(wires.len());
        self.hasher.bytes((wires.len() as u32).to_be_bytes());
        while sums.len() < wires.len() {
            let (first, mut bounds) = (wires.start + sums.len(), vec![0]);
            for wire in first..wires.end {
                bounds.push((terms_before(wire + 1) - terms_before(first)) as u32);
                if bounds[bounds.len() - 1] as usize >= self.worker.batch_len() {
                    break;
                }
            }
            let terms = |wire: usize| {
                parts.iter().flat_map(move |(Columns { bounds, entries }, points)| {
                    let entries = entries[bounds[wire] as usize..bounds[wire + 1] as usize].iter();
                    entries.map(|&(row, coefficient)| (&points[row as usize], coefficient))
                })
            };
            let terms: Vec<_> = (first..first + bounds.len() - 1).into_par_iter().flat_map_iter(terms).collect();
            let term = |(point, coefficient): (&P, u32)| {
                (*point, bytemuck::cast::<_, Plain<P::Curve>>(self.dictionary[coefficient as usize]))
            };
            let (points, scalars): (Vec<_>, Vec<_>) = terms.into_par_iter().map(term).unzip();
            let batch = self.worker.run(|processor| processor.sums(&points, &scalars, &bounds))?;
            self.hasher.points(&batch);
            sums.extend(batch);
            stage.advance(points.len() as f64);
        }
        Ok(sums)
    }
}
