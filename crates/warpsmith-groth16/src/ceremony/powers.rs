//! The steps of the first phase that need no secret: starting it, and preparing its result.

use std::io::Write;

use warpsmith_curves::{Curve, G2, Point};

use super::Hash;
use super::checks::check_subgroup;
use super::hashing::{Hasher, uncompressed};
use super::worker::Worker;
use crate::container::Writer;
use crate::ptau::{self, BETA_G2, CONTRIBUTIONS, Series, for_each_series};
use crate::{Powers, Result};

/// The copies of a generator that are written or hashed at a time.
const RUN: usize = 1 << 12;

fn runs(len: usize) -> impl Iterator<Item = usize> {
    (0..len).step_by(RUN).map(move |start| RUN.min(len - start))
}

pub fn new<C: Curve>(worker: &Worker, power: u32, out: &mut (dyn Write + Send)) -> Result<Hash> {
    fn write<P: Point>(series: Series, worker: &Worker, power: u32, writer: &mut Writer) -> Result<()> {
        let (len, run) = (series.len(power), vec![P::generator(); RUN]);
        let stage = worker.stage(format!("writing the {}", series.plain.1), len);
        writer.begin::<P>(series.plain, len)?;
        runs(len).try_for_each(|len| writer.extend(&run[..len]).map(|()| stage.advance(len as f64)))
    }
    let mut writer = ptau::start::<C>(out, [power; 2], false)?;
    for_each_series!(write::<C>(worker, power, &mut writer));
    writer.section(BETA_G2, &[G2::<C>::generator()])?;
    writer.section(CONTRIBUTIONS, &[0u32])?;
    writer.finish()?;
    first_challenge::<C>(worker, power)
}

/// The hash of a ceremony's points before any contribution.
pub fn first_challenge<C: Curve>(worker: &Worker, power: u32) -> Result<Hash> {
    fn hash<P: Point>(series: Series, worker: &Worker, power: u32, hasher: &Hasher) -> Result<()> {
        let (len, run) = (series.len(power), uncompressed(&[P::generator()]).repeat(RUN));
        let stage = worker.stage(format!("hashing the first {}", series.plain.1), len);
        for len in runs(len) {
            hasher.bytes(&run[..len * size_of::<P>()]);
            stage.advance(len as f64);
        }
        Ok(())
    }
    let hasher = Hasher::start()?;
    hasher.bytes(Hash::of(&[]).0);
    for_each_series!(hash::<C>(worker, power, &hasher));
    hasher.points(&[G2::<C>::generator()]);
    Ok(hasher.finish())
}

pub fn prepare<C: Curve>(worker: &Worker, powers: &Powers, out: &mut (dyn Write + Send)) -> Result<()> {
    fn copy<P: Point>(series: Series, powers: &Powers, writer: &mut Writer) -> Result<()> {
        let points = powers.series::<P>(series)?;
        check_subgroup(series.plain, &points)?;
        writer.section(series.plain, &points)
    }
    fn transform<P: Point>(series: Series, worker: &Worker, powers: &Powers, writer: &mut Writer) -> Result<()> {
        let (top, mut points) = (series.top(powers.power), powers.series::<P>(series)?);
        // No polynomial of a proof has the one power that the longest transform lacks.
        points.resize(1 << top, P::infinity());
        let work = |bits: u32| (bits as usize) << bits;
        let stage = worker.stage(format!("transforming the {}", series.plain.1), (0..=top).map(work).sum());
        writer.begin::<P>(series.prepared, series.prepared_len(powers.power))?;
        (0..=top).try_for_each(|bits| {
            let advance = |share| stage.advance(share * work(bits) as f64);
            writer.extend(&worker.run(|processor| processor.inverse_ntt(&points[..1 << bits], &advance))?)
        })
    }
    powers.check_fits_memory()?;
    let mut writer = ptau::start::<C>(out, [powers.power, powers.ceremony_power], true)?;
    for_each_series!(copy::<C>(powers, &mut writer));
    [BETA_G2, CONTRIBUTIONS].into_iter().try_for_each(|kind| writer.copy(&powers.file, kind))?;
    for_each_series!(transform::<C>(worker, powers, &mut writer));
    writer.finish()
}
