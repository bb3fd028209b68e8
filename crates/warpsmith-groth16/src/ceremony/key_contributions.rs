//! A contribution to a key, which multiplies δ by a secret and divides the points for C and H by it.

use std::io::Write;

use ark_ff::Field;
use blake2b_simd::State;
use bytemuck::bytes_of;
use warpsmith_curves::{Curve, G1, G2};
use zeroize::Zeroizing;

use super::checks::{Knowledge, check_subgroup};
use super::contributor::Label;
use super::draws::Draws;
use super::hashing::uncompressed;
use super::worker::{Worker, times};
use super::{Contributor, Hash};
use crate::container::{Section, Writer, finite_point};
use crate::zkey::{self, CONTRIBUTIONS};
use crate::{KeyFile, Result};

pub struct History<C: Curve> {
    pub circuit: Hash,
    pub records: Vec<Record<C>>,
}

/// A contribution as the file lists it.
pub struct Record<C: Curve> {
    pub delta_after: G1<C>,
    pub knowledge: Knowledge<C>,
    pub challenge: Hash,
    pub label: Label,
}

/// The hash of the circuit and of the contributions so far.
pub struct Transcript(State);

impl<C: Curve> History<C> {
    pub fn read(key: &KeyFile) -> Result<Self> {
        key.file.read(CONTRIBUTIONS, |section| {
            let circuit = Hash(section.items(1)?[0]);
            Ok(Self {
                circuit,
                records: (0..section.u32()?).map(|index| Record::read(section, index)).collect::<Result<_>>()?,
            })
        })
    }
}

impl<C: Curve> Record<C> {
    fn read(section: &mut Section, index: u32) -> Result<Self> {
        let name = &format!("a point of contribution {}", index + 1);
        let (delta_after, in_g1) =
            (finite_point(section, name)?, [finite_point(section, name)?, finite_point(section, name)?]);
        let knowledge = Knowledge { in_g1, in_g2: finite_point(section, name)? };
        Ok(Self { delta_after, knowledge, challenge: Hash(section.items(1)?[0]), label: Label::read(section)? })
    }

    fn bytes(&self) -> Vec<u8> {
        let Knowledge { in_g1, in_g2 } = &self.knowledge;
        [bytes_of(&self.delta_after), bytes_of(in_g1), bytes_of(in_g2), &self.challenge.0, &self.label.bytes()].concat()
    }

    fn hashed_bytes(&self) -> Vec<u8> {
        let Knowledge { in_g1: [point, multiple], in_g2 } = self.knowledge;
        [uncompressed(&[self.delta_after, point, multiple]), uncompressed(&[in_g2]), self.challenge.0.into()].concat()
    }

    pub fn hash(&self) -> Hash {
        Hash::of(&self.hashed_bytes())
    }
}

impl Transcript {
    pub fn new(circuit: &Hash) -> Self {
        Self(State::new().update(&circuit.0).clone())
    }

    pub fn add<C: Curve>(&mut self, record: &Record<C>) {
        self.0.update(&record.hashed_bytes());
    }

    /// For the next contribution, with its point of G2.
    pub fn challenge<C: Curve>(&self, in_g1: &[G1<C>; 2]) -> (Hash, G2<C>) {
        let hash = Hash(*self.0.clone().update(&uncompressed(in_g1)).finalize().as_array());
        (hash, Draws::seeded(&hash.0).point())
    }

    /// The next contribution's factor, and the proof that it is known.
    pub fn draw<C: Curve>(&self, mut draws: Draws) -> (Zeroizing<C::Fr>, Knowledge<C>) {
        let factor = draws.scalar::<C>();
        let knowledge = Knowledge::prove(&*factor, &mut draws, |pair| self.challenge(pair).1);
        (factor, knowledge)
    }
}

pub fn add<C: Curve>(
    worker: &Worker,
    key: &KeyFile,
    contributor: &Contributor,
    out: &mut (dyn Write + Send),
) -> Result<Hash> {
    let (history, mut secrets) = (History::<C>::read(key)?, key.secrets::<C>()?);
    let mut transcript = Transcript::new(&history.circuit);
    history.records.iter().for_each(|record| transcript.add(record));
    let (factor, knowledge) = transcript.draw::<C>(contributor.draws(worker)?);
    let divisor = Zeroizing::new(factor.inverse().expect("no seed is known that draws 0"));
    secrets.delta = (times(secrets.delta.0, &*factor), times(secrets.delta.1, &*factor));

    let mut writer = Writer::start(out, &zkey::FORMAT, zkey::FORMAT.kinds.len())?;
    writer.section(zkey::PROTOCOL, &[zkey::GROTH16])?;
    writer.section(zkey::HEADER, &zkey::header_bytes(key.counts, &secrets))?;
    let stage = worker.stage("multiplying the points for C and H", key.counts.private() + key.counts.domain);
    let divide = |kind, len| -> Result<_> {
        let mut points = key.file.points::<G1<C>>(kind, 0..len)?;
        check_subgroup(kind, &points)?;
        worker.scale(&mut points, &divisor, &Field::ONE, &stage).map(|()| points)
    };
    let unchanged = [zkey::PUBLIC, zkey::COEFFICIENTS, zkey::A, zkey::B1, zkey::B2];
    let (divided, copied) = rayon::join(
        || -> Result<_> {
            Ok([(zkey::C, divide(zkey::C, key.counts.private())?), (zkey::H, divide(zkey::H, key.counts.domain)?)])
        },
        || unchanged.into_iter().try_for_each(|kind| writer.copy(&key.file, kind)),
    );
    copied.and(divided)?.into_iter().try_for_each(|(kind, points)| writer.section(kind, &points))?;

    let (challenge, label) = (transcript.challenge(&knowledge.in_g1).0, contributor.label.clone());
    let record = Record { delta_after: secrets.delta.0, knowledge, challenge, label };
    writer.copy_with_one_more(&key.file, CONTRIBUTIONS, size_of::<Hash>(), &record.bytes())?;
    writer.finish().map(|()| record.hash())
}
