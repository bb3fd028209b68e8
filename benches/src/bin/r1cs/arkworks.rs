//! The peer: arkworks' arithmetic on one core, with readers that share nothing with ours.
//!
//! It multiplies and adds each term, as `ark-relations` 0.5 does in `is_satisfied`. It is spared that crate's look-up of
//! each row in a `BTreeMap`, and goes on past the first violation.

use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use ark_bn254::Fr;
use ark_ff::{BigInt, BigInteger, PrimeField};
use r1cs_file::R1csFile;
use wtns_file::WtnsFile;

const ELEMENT_BYTES: usize = 32;

/// A coefficient and a wire for each term.
type Row = Vec<(Fr, u32)>;

pub struct Matrices(Vec<[Row; 3]>);

impl Matrices {
    pub fn read(path: &Path) -> Result<Self> {
        let file = R1csFile::<ELEMENT_BYTES>::read(BufReader::new(File::open(path)?))?;
        ensure!(file.header.prime.as_bytes() == Fr::MODULUS.to_bytes_le(), "the peer knows only bn128");
        let row = |terms: &Vec<(r1cs_file::FieldElement<ELEMENT_BYTES>, u32)>| -> Result<Row> {
            let mut row = Row::with_capacity(terms.len());
            for (coefficient, wire) in terms {
                row.push((element(coefficient.as_bytes())?, *wire));
            }
            Ok(row)
        };
        // The file's rows are freed only afterwards, so that these lie in memory in the order of their use.
        let rows = file.constraints.0.iter().map(|sides| Ok([row(&sides.0)?, row(&sides.1)?, row(&sides.2)?]));
        rows.collect::<Result<_>>().map(Self)
    }

    /// The indices of the constraints that do not hold.
    pub fn violated(&self, witness: &[Fr]) -> Vec<usize> {
        let value = |row: &Row| row.iter().map(|&(coefficient, wire)| coefficient * witness[wire as usize]).sum::<Fr>();
        let constraints = self.0.iter().enumerate();
        constraints.filter(|(_, [a, b, c])| value(a) * value(b) != value(c)).map(|(index, _)| index).collect()
    }
}

pub fn read_witness(path: &Path) -> Result<Vec<Fr>> {
    let file = WtnsFile::<ELEMENT_BYTES>::read(BufReader::new(File::open(path)?))?;
    file.witness.0.iter().map(|value| element(value.as_bytes())).collect()
}

fn element(bytes: &[u8]) -> Result<Fr> {
    Fr::from_bigint(BigInt(bytemuck::pod_read_unaligned(bytes))).context("a value is not below the prime")
}
