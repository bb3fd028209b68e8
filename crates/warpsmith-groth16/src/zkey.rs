//! The `.zkey` format.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use ark_ec::CurveConfig;
use ark_ff::Field;
use rayon::prelude::*;
use warpsmith_curves::{Bls12_381, Bn254, Curve, MAX_LEN, Point};
use warpsmith_kernels_curves::quotient::Coefficient;
use warpsmith_r1cs::internals::{Kind, Section, Sections};

use crate::error::invalid;
use crate::key::{AnyKey, Header, Key, Matrices};
use crate::verifier::Verifier;
use crate::{Result, TestKeys};

const VERSION: u32 = 1;
const GROTH16: u32 = 1;

const PROTOCOL: Kind = Kind(1, "protocol section");
const HEADER: Kind = Kind(2, "header section");
const PUBLIC: Kind = Kind(3, "section of public points");
const COEFFICIENTS: Kind = Kind(4, "coefficient section");
const A: Kind = Kind(5, "section of points for A");
const B1: Kind = Kind(6, "section of points for B in G1");
const B2: Kind = Kind(7, "section of points for B in G2");
const C: Kind = Kind(8, "section of points for C");
const H: Kind = Kind(9, "section of points for H");

pub fn open(path: &Path, test_keys: TestKeys) -> Result<AnyKey> {
    if !path.metadata()?.is_file() {
        return Err(invalid!("a proving key must be a file, and this is a folder, a pipe or a device"));
    }
    let mut magic = Vec::new();
    File::open(path)?.take(4).read_to_end(&mut magic)?;
    match &magic[..] {
        b"zkey" => {}
        b"" => return Err(invalid!("the file is empty")),
        b"wtns" => return Err(invalid!("this is a witness, where a proving key is expected; are the files swapped?")),
        b"r1cs" | b"ptau" => {
            return Err(invalid!("this is not a proving key; `snarkjs groth16 setup` makes one from it"));
        }
        _ => return Err(invalid!("this is not a proving key: it does not start with `zkey`")),
    }
    match read_section(path, PROTOCOL, |section| Ok(section.u32()?))? {
        GROTH16 => {}
        2 => return Err(invalid!("this key is for PLONK, not Groth16")),
        10 => return Err(invalid!("this key is for FFLONK, not Groth16")),
        other => return Err(invalid!("this key is for protocol {other}, not Groth16")),
    }
    let mut sections = index(path)?;
    let mut header = sections.required(HEADER)?;
    let primes = [prime(&mut header)?, prime(&mut header)?];
    match () {
        () if has_primes::<Bn254>(&primes) => Ok(AnyKey::Bn254(read(path, header, test_keys)?.into())),
        () if has_primes::<Bls12_381>(&primes) => Ok(AnyKey::Bls12_381(read(path, header, test_keys)?.into())),
        () => Err(invalid!("the key's primes are those of neither BN254 nor BLS12-381")),
    }
}

fn index(path: &Path) -> Result<Sections> {
    let kinds = [PROTOCOL, HEADER, PUBLIC, COEFFICIENTS, A, B1, B2, C, H];
    Ok(Sections::index(Box::new(File::open(path)?), VERSION, &kinds)?)
}

/// Reads all of one section through a handle of its own, so that several are read at once.
fn read_section<T>(path: &Path, kind: Kind, read: impl FnOnce(&mut Section) -> Result<T>) -> Result<T> {
    let mut sections = index(path)?;
    let mut section = sections.required(kind)?;
    let contents = read(&mut section)?;
    section.finish()?;
    Ok(contents)
}

fn prime(header: &mut Section) -> Result<Vec<u64>> {
    match header.u32()? as usize {
        bytes @ (32 | 48) => Ok(header.items(bytes / size_of::<u64>())?),
        bytes => Err(invalid!("the key has a prime of {bytes} bytes, and only BN254 and BLS12-381 are supported")),
    }
}

fn has_primes<E: Curve>([base, scalar]: &[Vec<u64>; 2]) -> bool {
    base == <E::G1 as CurveConfig>::BaseField::characteristic() && scalar == E::Fr::characteristic()
}

fn read<E: Curve>(path: &Path, mut section: Section, test_keys: TestKeys) -> Result<Key<E>> {
    let [wires, public, domain] = [section.u32()?, section.u32()?, section.u32()?].map(|count| count as usize);
    if public >= wires || !domain.is_power_of_two() {
        return Err(invalid!("the header's counts cannot be right: {wires} wires, {public} public, and {domain} rows"));
    }
    if wires.max(domain) > MAX_LEN {
        return Err(invalid!("the key has {wires} wires and {domain} rows, and the limit of each is {MAX_LEN}"));
    }
    let (alpha, beta) = (header_point(&mut section, "alpha")?, header_point(&mut section, "beta")?);
    let (beta2, gamma2) = (header_point(&mut section, "beta")?, header_point(&mut section, "gamma")?);
    let (delta, delta2) = (header_point(&mut section, "delta")?, header_point(&mut section, "delta")?);
    section.finish()?;
    let verifier = Verifier::new(alpha, [beta2, gamma2, delta2], points(path, PUBLIC, public + 1)?, test_keys)?;
    let header = Header { wires, domain, beta, delta, verifier: verifier.into() };

    // The rows are indexed once the points for H have backed their count.
    let rows = || -> Result<_> {
        let (h, coefficients) = rayon::join(|| points(path, H, domain), || coefficients(path, &header));
        Ok((h?, Matrices::new(coefficients?, domain)))
    };
    let in_g1 = [(A, wires), (B1, wires), (C, wires - public - 1)].into_par_iter();
    let in_g1 = || in_g1.map(|(kind, count)| points(path, kind, count)).collect::<Vec<_>>();
    let (rows, (b2, in_g1)) = rayon::join(rows, || rayon::join(|| points(path, B2, wires), in_g1));
    let ((h, matrices), [a, b1, c]) = (rows?, <[_; 3]>::try_from(in_g1).expect("three were read"));
    Ok(Key { header, matrices, a: a?, b1: b1?, b2: b2?, c: c?, h })
}

fn header_point<P: Point>(section: &mut Section, name: &str) -> Result<P> {
    let point: P = section.take(size_of::<P>(), bytemuck::pod_read_unaligned)?;
    point.check().map_err(|error| invalid!("the header's {name} is wrong: {error}"))?;
    if point == P::infinity() { Err(invalid!("the header's {name} is the point at infinity")) } else { Ok(point) }
}

/// A test for the subgroup would take longer than many proofs. The proof's own points get it instead.
fn points<P: Point>(path: &Path, kind: Kind, count: usize) -> Result<Vec<P>> {
    let points: Vec<P> = read_section(path, kind, |section| Ok(section.items(count)?))?;
    match points.par_iter().enumerate().find_map_first(|(index, point)| Some((index, point.check_on_curve().err()?))) {
        Some((index, error)) => Err(invalid!("point {index} in the {} is wrong: {error}", kind.1)),
        None => Ok(points),
    }
}

fn coefficients<E: Curve>(path: &Path, header: &Header<E>) -> Result<Vec<Coefficient>> {
    let coefficients: Vec<Coefficient> = read_section(path, COEFFICIENTS, |section| {
        let count = section.u32()?;
        Ok(section.items(count as usize)?)
    })?;
    let order = E::order();
    let fault = |entry: &Coefficient| match () {
        () if entry.matrix > 1 => Some("is in neither A nor B"),
        () if entry.constraint as usize >= header.domain => Some("is in a row that the key does not have"),
        () if entry.wire as usize >= header.wires => Some("is for a wire that the key does not have"),
        () => (!order.contains(bytemuck::cast(entry.value))).then_some("is not below the prime"),
    };
    match coefficients.par_iter().enumerate().find_map_first(|(index, entry)| Some((index, fault(entry)?))) {
        Some((index, fault)) => Err(invalid!("coefficient {index} {fault}")),
        None => Ok(coefficients),
    }
}
