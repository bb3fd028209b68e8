//! The same circuit proved by `ark-groth16`, with a key of its own.

use std::time::Duration;

use anyhow::{Result, ensure};
use ark_bn254::{Bn254, Fr};
use ark_groth16::Groth16;
use ark_relations::gr1cs::{self, ConstraintSynthesizer, ConstraintSystemRef, LinearCombination, Variable};
use ark_std::UniformRand;
use warpsmith_benches::timed_runs;
use warpsmith_tests::circuits::Case;

use crate::PUBLIC;

/// A, B and C, as rows of coefficients and wires.
struct Matrices<'a> {
    sides: &'a [Vec<Vec<(Fr, usize)>>; 3],
    wires: usize,
}

impl ConstraintSynthesizer<Fr> for Matrices<'_> {
    fn generate_constraints(self, system: ConstraintSystemRef<Fr>) -> gr1cs::Result<()> {
        let unknown = || Err(gr1cs::SynthesisError::AssignmentMissing);
        let variable = |wire| match wire {
            0 => Ok(Variable::One),
            1..=PUBLIC => system.new_input_variable(unknown),
            _ => system.new_witness_variable(unknown),
        };
        let variables = (0..self.wires).map(variable).collect::<gr1cs::Result<Vec<_>>>()?;
        for row in 0..self.sides[0].len() {
            let side = |side: usize| {
                LinearCombination(
                    self.sides[side][row].iter().map(|&(factor, wire)| (factor, variables[wire])).collect(),
                )
            };
            system.enforce_r1cs_constraint(|| side(0), || side(1), || side(2))?;
        }
        Ok(())
    }
}

/// From matrices and a witness in memory to a proof, which is verified afterwards.
pub fn time(case: &Case, runs: u32) -> Result<Duration> {
    let sides = [0, 1, 2].map(|side| {
        let row = |terms: &[(u32, _)]| {
            terms.iter().map(|(wire, factor)| (Fr::from(Clone::clone(factor)), *wire as usize)).collect()
        };
        case.system.constraints.iter().map(|sides| row(&sides[side])).collect::<Vec<Vec<_>>>()
    });
    let (witness, mut rng): (Vec<_>, _) = (case.witness.iter().cloned().map(Fr::from).collect(), ark_std::test_rng());
    let circuit = Matrices { sides: &sides, wires: witness.len() };
    let key = Groth16::<Bn254>::generate_random_parameters_with_reduction(circuit, &mut rng)?;
    let (time, proofs) = timed_runs(runs, || {
        let (r, s, rows) = (Fr::rand(&mut rng), Fr::rand(&mut rng), sides[0].len());
        Ok(Groth16::<Bn254>::create_proof_with_reduction_and_matrices(&key, r, s, &sides, PUBLIC + 1, rows, &witness)?)
    })?;
    let verifying_key = ark_groth16::prepare_verifying_key(&key.vk);
    for proof in proofs {
        ensure!(
            Groth16::<Bn254>::verify_proof(&verifying_key, &proof, &witness[1..=PUBLIC])?,
            "a proof of arkworks is invalid"
        );
    }
    Ok(time)
}
