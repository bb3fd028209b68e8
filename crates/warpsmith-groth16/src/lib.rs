//! Groth16 proofs for BN254 and BLS12-381, on the files of circom and snarkjs.
//!
//! A [`Prover`] keeps its key on the CPU or on a GPU, and proves any number of witnesses. A [`Ceremony`] makes and
//! checks keys.
//!
//! ```no_run
//! use warpsmith_groth16::{Prover, ProvingKey};
//! use warpsmith_r1cs::Witness;
//! use warpsmith_runtime::Device;
//!
//! # fn main() -> warpsmith_groth16::Result<()> {
//! let key = ProvingKey::open("circuit.zkey")?;
//! let prover = Prover::on_device(&key, &Device::best()?)?; // or `Prover::on_cpu(&key)`
//! let (proof, public) = prover.prove(&Witness::open("witness.wtns")?)?;
//! assert!(key.verifying_key().verify(&public, &proof)?.is_valid());
//! std::fs::write("proof.json", proof.to_json())?;
//! # Ok(()) }
//! ```
//!
//! This code has not been audited, and is not constant-time: how long it takes depends on the witness.

mod ceremony;
mod container;
mod cpu;
mod curve_name;
mod error;
mod gpu;
mod json;
mod key;
mod prover;
mod ptau;
mod solidity;
mod test_key;
mod verifier;
mod zkey;

pub use ceremony::{Audit, Beacon, Ceremony, Contribution, Contributor, Hash};
pub use curve_name::CurveName;
pub use error::{Error, Result};
pub use json::{Proof, PublicValues};
pub use key::ProvingKey;
pub use prover::Prover;
pub use ptau::Powers;
pub use test_key::TestKeys;
pub use verifier::{Verdict, VerifyingKey};
pub use zkey::KeyFile;
