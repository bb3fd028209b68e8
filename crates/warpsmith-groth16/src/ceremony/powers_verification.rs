//! Checks powers of tau.

use ark_ec::short_weierstrass::Projective;
use ark_ec::{AdditiveGroup, CurveGroup};
use warpsmith_curves::{Curve, G1, G2, Plain, Point, cpu};

use super::checks::{check_subgroup, same_ratio};
use super::draws::Draws;
use super::hashing::Hasher;
use super::powers::first_challenge;
use super::powers_contributions::{Record, State, challenge_point, draw};
use super::worker::Worker;
use super::{Contribution, Hash, audit};
use crate::error::invalid;
use crate::ptau::{ALPHA, BETA, BETA_G2, Series, TAU_G1, TAU_G2};
use crate::{Powers, Result, TestKeys};

pub fn verify<C: Curve>(
    worker: &Worker,
    powers: &Powers,
    test_keys: TestKeys,
    listed: &mut Vec<Contribution>,
) -> Result<()> {
    let records = Record::<C>::read_all(powers)?;
    let last = records.last().ok_or_else(|| invalid!("it has had no contribution"))?;
    check_points(worker, powers, last)?;

    let generators = (G1::generator(), G2::generator());
    let mut before = State { tau: generators, alpha: generators.0, beta: generators };
    let mut challenge = first_challenge::<C>(worker, powers.ceremony_power)?;
    for (record, number) in records.iter().zip(1..) {
        check_step(worker, &before, &challenge, record).map_err(|fault| audit::in_contribution(number, fault))?;
        listed.push(record.label.with_hash(record.hash()));
        (before, challenge) = (record.after, record.next_challenge);
    }
    audit::judge(test_keys, records.iter().map(|record| &record.label))
}

fn check_step<C: Curve>(worker: &Worker, before: &State<C>, challenge: &Hash, record: &Record<C>) -> Result<()> {
    let (Record { after, knowledge, label, .. }, names) = (record, ["tau", "alpha", "beta"]);
    let in_g1 = [[before.tau.0, after.tau.0], [before.alpha, after.alpha], [before.beta.0, after.beta.0]];
    let in_g2 = [Some([before.tau.1, after.tau.1]), None, Some([before.beta.1, after.beta.1])];
    for (secret, proof) in knowledge.iter().enumerate() {
        let leads = proof.leads(challenge_point(secret, challenge, &proof.in_g1), in_g1[secret][0], in_g1[secret][1]);
        if !(leads && in_g2[secret].is_none_or(|pair| same_ratio(proof.in_g1, pair))) {
            return Err(invalid!("its {} does not follow from the one before", names[secret]));
        }
    }
    if let Some(beacon) = &label.beacon
        && draw::<C>(beacon.draws(worker)?, challenge).1 != *knowledge
    {
        return Err(invalid!("it does not come from the beacon that it names"));
    }
    Ok(())
}

/// That the points are the powers which `last` left.
fn check_points<C: Curve>(worker: &Worker, powers: &Powers, last: &Record<C>) -> Result<()> {
    let (State { tau, alpha, beta }, hasher) = (last.after, Hasher::start()?);
    let (g1, g2) = (G1::<C>::generator(), G2::<C>::generator());
    let steps_by_tau = |pair| same_ratio(pair, [g2, tau.1]);
    hasher.bytes(last.hash().0);
    check_series(worker, powers, &hasher, TAU_G1, g1, steps_by_tau)?;
    check_series(worker, powers, &hasher, TAU_G2, g2, |pair| same_ratio([g1, tau.0], pair))?;
    check_series(worker, powers, &hasher, ALPHA, alpha, steps_by_tau)?;
    check_series(worker, powers, &hasher, BETA, beta.0, steps_by_tau)?;
    if powers.first::<G2<C>>(BETA_G2)? != beta.1 {
        return Err(invalid!("its beta in G2 is not that of its last contribution"));
    }
    hasher.points(&[beta.1]);
    // A file that was cut down lacks some of the points that were hashed.
    if powers.power == powers.ceremony_power && hasher.finish() != last.next_challenge {
        return Err(invalid!("its points do not have the hash that its last contribution gives"));
    }
    Ok(())
}

fn check_series<P: Point>(
    worker: &Worker,
    powers: &Powers,
    hasher: &Hasher,
    series: Series,
    first: P,
    steps_by_tau: impl Fn([P; 2]) -> bool,
) -> Result<()> {
    let top = series.top(powers.power);
    let stage =
        worker.stage(format!("checking the {}", series.plain.1), (if powers.is_prepared() { 5 } else { 2 }) << top);
    let msm = |points: &[P], weights: &[Plain<P::Curve>]| {
        worker.run(|processor| processor.msm(points, weights)).inspect(|_| stage.advance(points.len() as f64))
    };
    let (points, mut draws) = (powers.series::<P>(series)?, Draws::fresh(&[])?);
    check_subgroup(series.plain, &points)?;
    hasher.points(&points);
    let weights = draws.weights(points.len() - 1);
    if points[0] != first || !steps_by_tau([msm(&points[..weights.len()], &weights)?, msm(&points[1..], &weights)?]) {
        return Err(invalid!("the {} does not hold the powers that the last contribution left", series.plain.1));
    }
    if !powers.is_prepared() {
        return Ok(());
    }

    // A random polynomial for each transform: its coefficients weigh the powers, and its values weigh the transform. The
    // longest of tau in G1 is asked nothing about the power that the file lacks.
    let (order, mut all) = (P::Curve::order().for_host(), vec![Plain::from(0); points.len()]);
    let mut sum = Projective::ZERO;
    for len in (0..=top).map(|bits| 1 << bits) {
        let (mut weights, transform) = (draws.weights(points.len().min(len)), powers.transform::<P>(series, len)?);
        check_subgroup(series.prepared, &transform)?;
        all.iter_mut().zip(&weights).for_each(|(all, own)| *all = bytemuck::cast(order.add(all.value(), own.value())));
        weights.resize(len, 0.into());
        cpu::ntt(&mut weights)?;
        sum += msm(&transform, &weights)?.to_affine();
    }
    match msm(&points, &all)? == P::from_affine(sum.into_affine()) {
        true => Ok(()),
        false => Err(invalid!("the {} does not match the powers", series.prepared.1)),
    }
}
