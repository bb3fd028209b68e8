//! A contribution to the powers of tau, which multiplies τ, α and β by secrets of its own.

use std::io::Write;

use ark_ff::Field;
use bytemuck::bytes_of;
use warpsmith_curves::{Curve, G1, G2, Point};
use zeroize::Zeroizing;

use super::checks::{Knowledge, check_subgroup};
use super::contributor::Label;
use super::draws::Draws;
use super::hashing::{Hasher, compressed, uncompressed};
use super::powers::first_challenge;
use super::resumable::Resumable;
use super::worker::{Fr, Worker};
use super::{Contributor, Hash};
use crate::container::{Kind, Section, Writer, finite_point};
use crate::error::invalid;
use crate::ptau::{self, ALPHA, BETA, BETA_G2, CONTRIBUTIONS, TAU_G1, TAU_G2};
use crate::{Powers, Result};

/// τ, α and β as points.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct State<C: Curve> {
    pub tau: (G1<C>, G2<C>),
    pub alpha: G1<C>,
    pub beta: (G1<C>, G2<C>),
}

/// A contribution as the file lists it.
pub struct Record<C: Curve> {
    pub after: State<C>,
    /// Of the factors of τ, α and β.
    pub knowledge: [Knowledge<C>; 3],
    /// The hash of the challenge and the new points, which the proofs of knowledge complete.
    unfinished: Resumable,
    pub next_challenge: Hash,
    pub label: Label,
}

impl<C: Curve> Record<C> {
    pub fn read_all(powers: &Powers) -> Result<Vec<Self>> {
        powers.file.read(CONTRIBUTIONS, |section| (0..section.u32()?).map(|index| Self::read(section, index)).collect())
    }

    fn read(section: &mut Section, index: u32) -> Result<Self> {
        let name = &format!("a point of contribution {}", index + 1);
        let (tau, alpha) = ((finite_point(section, name)?, finite_point(section, name)?), finite_point(section, name)?);
        let beta = (finite_point(section, name)?, finite_point(section, name)?);
        let mut knowledge = [Knowledge { in_g1: [G1::infinity(); 2], in_g2: G2::infinity() }; 3];
        for point in knowledge.iter_mut().flat_map(|proof| &mut proof.in_g1) {
            *point = finite_point(section, name)?;
        }
        for proof in &mut knowledge {
            proof.in_g2 = finite_point(section, name)?;
        }
        let (unfinished, next_challenge) = (section.items(1)?[0], Hash(section.items(1)?[0]));
        Ok(Self {
            after: State { tau, alpha, beta },
            knowledge,
            unfinished,
            next_challenge,
            label: Label::read(section)?,
        })
    }

    fn bytes(&self) -> Vec<u8> {
        let (State { tau, alpha, beta }, (in_g1, in_g2)) = (&self.after, self.proofs());
        let after =
            [bytes_of(&tau.0), bytes_of(&tau.1), bytes_of(alpha), bytes_of(&beta.0), bytes_of(&beta.1)].concat();
        let unfinished = bytes_of(&self.unfinished);
        [&after, bytes_of(&in_g1), bytes_of(&in_g2), unfinished, &self.next_challenge.0, &self.label.bytes()].concat()
    }

    fn proofs(&self) -> ([[G1<C>; 2]; 3], [G2<C>; 3]) {
        (self.knowledge.map(|proof| proof.in_g1), self.knowledge.map(|proof| proof.in_g2))
    }

    pub fn hash(&self) -> Hash {
        let (in_g1, in_g2) = self.proofs();
        self.unfinished.finish(&[uncompressed(in_g1.as_flattened()), uncompressed(&in_g2)].concat())
    }
}

/// The point of G2 for the proof about the factor of τ, α or β, which `secret` numbers from 0.
pub fn challenge_point<C: Curve>(secret: usize, challenge: &Hash, in_g1: &[G1<C>; 2]) -> G2<C> {
    Draws::seeded(&Hash::of(&[&[secret as u8], &challenge.0[..], &uncompressed(in_g1)].concat()).0).point()
}

/// The three factors, and the proofs that they are known.
pub fn draw<C: Curve>(mut draws: Draws, challenge: &Hash) -> ([Zeroizing<C::Fr>; 3], [Knowledge<C>; 3]) {
    let factors = [(); 3].map(|()| draws.scalar::<C>());
    let prove = |secret: usize| {
        Knowledge::prove(&*factors[secret], &mut draws, |pair| challenge_point(secret, challenge, pair))
    };
    let knowledge = std::array::from_fn(prove);
    (factors, knowledge)
}

struct Rewriter<'a> {
    worker: &'a Worker,
    powers: &'a Powers,
    writer: Writer<'a>,
    response: Resumable,
}

impl Rewriter<'_> {
    fn scale<P: Point>(&mut self, kind: Kind, len: usize, first: &Fr<P>, tau: &Fr<P>) -> Result<Vec<P>> {
        let (stage, mut points) =
            (self.worker.stage(format!("multiplying the {}", kind.1), len), self.powers.file.points(kind, 0..len)?);
        check_subgroup(kind, &points)?;
        self.worker.scale(&mut points, first, tau, &stage)?;
        let hash = || points.chunks(1 << 16).for_each(|piece| self.response.update(&compressed(piece)));
        rayon::join(hash, || self.writer.section(kind, &points)).1.map(|()| points)
    }
}

pub fn add<C: Curve>(
    worker: &Worker,
    powers: &Powers,
    contributor: &Contributor,
    out: &mut (dyn Write + Send),
) -> Result<Hash> {
    let &Powers { power, ceremony_power, .. } = powers;
    if power != ceremony_power {
        return Err(invalid!(
            "the file was cut down from the power {ceremony_power}, and only a whole one takes a contribution"
        ));
    }
    powers.check_fits_memory()?;
    let earlier = Record::<C>::read_all(powers)?;
    let challenge =
        earlier.last().map_or_else(|| first_challenge::<C>(worker, power), |last| Ok(last.next_challenge))?;
    let ([tau, alpha, beta], knowledge) = draw::<C>(contributor.draws(worker)?, &challenge);

    let mut new =
        Rewriter { worker, powers, writer: ptau::start::<C>(out, [power; 2], false)?, response: Resumable::new() };
    new.response.update(&challenge.0);
    let tau_g1 = new.scale::<G1<C>>(TAU_G1.plain, TAU_G1.len(power), &Field::ONE, &tau)?;
    let tau_g2 = new.scale::<G2<C>>(TAU_G2.plain, TAU_G2.len(power), &Field::ONE, &tau)?;
    let alpha_g1 = new.scale::<G1<C>>(ALPHA.plain, ALPHA.len(power), &alpha, &tau)?;
    let beta_g1 = new.scale::<G1<C>>(BETA.plain, BETA.len(power), &beta, &tau)?;
    let beta_g2 = new.scale::<G2<C>>(BETA_G2, 1, &beta, &tau)?;

    let after = State { tau: (tau_g1[1], tau_g2[1]), alpha: alpha_g1[0], beta: (beta_g1[0], beta_g2[0]) };
    let label = contributor.label.clone();
    let mut record = Record { after, knowledge, unfinished: new.response, next_challenge: challenge, label };
    let next = Hasher::start()?;
    next.bytes(record.hash().0);
    next.points(&tau_g1);
    next.points(&tau_g2);
    next.points(&alpha_g1);
    next.points(&beta_g1);
    next.points(&beta_g2);
    record.next_challenge = next.finish();
    new.writer.copy_with_one_more(&powers.file, CONTRIBUTIONS, 0, &record.bytes())?;
    new.writer.finish().map(|()| record.hash())
}
