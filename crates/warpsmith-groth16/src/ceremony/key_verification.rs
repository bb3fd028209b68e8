//! Checks a key against the one that its circuit and powers give.

use ark_ec::CurveGroup;
use warpsmith_curves::{Curve, Element, G1, G2, Plain, Point, cpu};
use warpsmith_r1cs::Circuit;

use super::checks::{check_subgroup, same_ratio};
use super::draws::Draws;
use super::key_contributions::{History, Record, Transcript};
use super::worker::Worker;
use super::{Contribution, audit, setup};
use crate::container::Kind;
use crate::error::invalid;
use crate::ptau::TAU_G1;
use crate::zkey::{self, Counts, Secrets};
use crate::{CurveName, KeyFile, Powers, Result, TestKeys};

pub fn check_shape(key: &KeyFile, curve: CurveName, counts: Counts) -> Result<()> {
    let sizes = |Counts { wires, public, domain }| format!("{wires} wires, {public} public values and {domain} rows");
    match key.curve() {
        own if own != curve => Err(invalid!("it is for the curve {own}, and the circuit for {curve}")),
        _ if key.counts != counts => {
            Err(invalid!("it is for another circuit: it has {}, and this one has {}", sizes(key.counts), sizes(counts)))
        }
        _ => Ok(()),
    }
}

pub fn verify<C: Curve>(
    worker: &Worker,
    circuit: &Circuit,
    powers: &Powers,
    key: &KeyFile,
    test_keys: TestKeys,
    listed: &mut Vec<Contribution>,
) -> Result<()> {
    let (history, secrets) = (History::<C>::read(key)?, key.secrets::<C>()?);
    let (mut transcript, mut delta) = (Transcript::new(&history.circuit), G1::generator());
    for (record, number) in history.records.iter().zip(1..) {
        check_step(worker, &transcript, delta, record).map_err(|fault| audit::in_contribution(number, fault))?;
        listed.push(record.label.with_hash(record.hash()));
        transcript.add(record);
        delta = record.delta_after;
    }
    let by_delta = [G2::generator(), secrets.delta.1];
    if delta != secrets.delta.0 || !same_ratio([G1::generator(), delta], by_delta) {
        return Err(invalid!("its delta is not the one that its contributions leave"));
    }

    let msm = |points: &[G1<C>], weights: &[Plain<C>]| worker.run(|processor| processor.msm(points, weights));
    let is_divided = |kind, weights: &[Plain<C>], undivided: G1<C>| -> Result<_> {
        let points = key.file.points(kind, 0..weights.len())?;
        check_subgroup(kind, &points)?;
        let pair = [msm(&points, weights)?, undivided];
        Ok(pair == [G1::infinity(); 2] || same_ratio(pair, by_delta))
    };
    let mut compare = |kind: Kind, first: &[u8]| {
        let holds = match kind {
            zkey::HEADER => {
                let undone = Secrets { delta: (G1::generator(), G2::generator()), ..secrets };
                zkey::header_bytes(key.counts, &undone) == first
            }
            zkey::C => {
                let weights = Draws::fresh(&[])?.weights(key.counts.private());
                is_divided(kind, &weights, msm(&bytemuck::pod_collect_to_vec(first), &weights)?)?
            }
            zkey::H => {
                let (weights, vanishing) = random_quotient(powers, key.counts.domain, msm)?;
                is_divided(kind, &weights, vanishing)?
            }
            _ => key.file.place(kind)?.count() == first.len() && key.file.items::<u8>(kind, 0..first.len())? == first,
        };
        let fault = || match kind {
            zkey::HEADER => invalid!("it is from other powers of tau, or its header was changed"),
            zkey::COEFFICIENTS => invalid!("it is for another circuit: its coefficients differ"),
            _ => invalid!("its {} does not come from this circuit and these powers", kind.1),
        };
        holds.then_some(()).ok_or_else(fault)
    };
    if setup::sections::<C>(worker, circuit, powers, key.counts, &mut compare)? != history.circuit {
        return Err(invalid!("its contributions are for another circuit, or for powers of tau of another size"));
    }
    key.header::<C>(test_keys)?;
    audit::judge(test_keys, history.records.iter().map(|record| &record.label))
}

fn check_step<C: Curve>(worker: &Worker, transcript: &Transcript, delta: G1<C>, record: &Record<C>) -> Result<()> {
    let (challenge, point) = transcript.challenge(&record.knowledge.in_g1);
    if challenge != record.challenge || !record.knowledge.leads(point, delta, record.delta_after) {
        return Err(invalid!("its delta does not follow from the one before"));
    }
    if let Some(beacon) = &record.label.beacon
        && transcript.draw::<C>(beacon.draws(worker)?).1 != record.knowledge
    {
        return Err(invalid!("it does not come from the beacon that it names"));
    }
    Ok(())
}

/// For a random polynomial h, the values of h(x) · (xⁿ − 1) between the rows, and its value at τ as a point.
///
/// Like that of a proof, h has a degree below n − 1. A key that has been through bellman's format differs beyond that.
fn random_quotient<C: Curve>(
    powers: &Powers,
    domain: usize,
    msm: impl Fn(&[G1<C>], &[Plain<C>]) -> Result<G1<C>>,
) -> Result<(Vec<Plain<C>>, G1<C>)> {
    let mut h = Draws::fresh(&[])?.weights::<C>(domain - 1);
    let [low, high] = [0, domain].map(|start| msm(&powers.file.points(TAU_G1.plain, start..start + h.len())?, &h));
    h.push(0.into());
    cpu::ntt(&mut h)?;
    cpu::extend(&mut h)?;
    // There xⁿ is −1.
    let order = C::order();
    let twice_negated = |value: Element| bytemuck::cast(order.negate(order.add(value, value)));
    let values = h.into_iter().map(Plain::value).map(twice_negated).collect();
    Ok((values, G1::from_affine((high?.to_affine() - low?.to_affine()).into_affine())))
}
