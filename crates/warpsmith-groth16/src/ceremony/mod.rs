//! Makes and checks keys, in the two phases of Bowe, Gabizon and Miers, and in the files of snarkjs.
//!
//! The first phase serves all circuits and gives powers of tau. The second starts from one circuit's key.

mod audit;
mod checks;
mod contributor;
mod draws;
mod hashing;
mod key_contributions;
mod key_verification;
mod powers;
mod powers_contributions;
mod powers_verification;
mod resumable;
mod setup;
mod vanishing;
mod worker;

use std::fmt;
use std::io::Write;
use std::sync::Arc;

use warpsmith_curves::Processor;
use warpsmith_r1cs::Circuit;
use warpsmith_runtime::Device;

pub use self::audit::{Audit, Contribution};
pub use self::contributor::{Beacon, Contributor};
pub use self::hashing::Hash;
use self::worker::Worker;
use crate::container::Writer;
use crate::curve_name::with_curve;
use crate::{CurveName, KeyFile, Powers, Result, TestKeys, VerifyingKey, ptau, zkey};

/// Does the steps of a ceremony, on the CPU or on a device, with the same results.
///
/// A step that fails may have written a part of its file.
///
/// ```no_run
/// use std::fs::File;
/// use warpsmith_groth16::{Ceremony, Contributor, KeyFile, Powers};
/// use warpsmith_r1cs::Circuit;
///
/// # fn main() -> warpsmith_groth16::Result<()> {
/// let (ceremony, circuit) = (Ceremony::on_cpu(), Circuit::open("circuit.r1cs")?);
/// ceremony.setup(&circuit, &Powers::open("powers.ptau")?, &mut File::create_new("first.zkey")?)?;
/// let contributor = Contributor::secret("Alice", b"")?;
/// ceremony.contribute_to_key(&KeyFile::open("first.zkey")?, &contributor, &mut File::create_new("circuit.zkey")?)?;
/// # Ok(()) }
/// ```
pub struct Ceremony(Worker);

impl Ceremony {
    /// One that works on as many threads as rayon's current pool has.
    pub fn on_cpu() -> Self {
        Self(Worker::new(Processor::Cpu))
    }

    /// One that does its arithmetic on `device`.
    pub fn on_device(device: &Device) -> Self {
        Self(Worker::new(Processor::Device(device.stream())))
    }

    /// Has `report` told of the part of the work that is going on, and of the share of it that is done.
    #[must_use]
    pub fn with_progress(mut self, report: impl Fn(&str, f64) + Send + Sync + 'static) -> Self {
        self.0.report = Box::new(report);
        self
    }

    /// Lets the CPU take over if the device fails, and has `warn` told of it.
    #[must_use]
    pub fn with_fallback(mut self, warn: impl Fn(&warpsmith_runtime::Error) + Send + Sync + 'static) -> Self {
        self.0.warn = Some(Box::new(warn));
        self
    }

    /// Writes the powers of tau that nobody has contributed to, and gives the hash that the first contribution signs.
    ///
    /// # Errors
    /// If `power` is not from 1 to 28, or the file cannot be written.
    pub fn new_powers(&self, curve: CurveName, power: u32, out: &mut (dyn Write + Send)) -> Result<Hash> {
        with_curve!(curve, |C| powers::new::<C>(&self.0, ptau::check_power(power)?, out))
    }

    /// Writes `powers` with one more contribution, and gives the hash of that. The new file is not prepared.
    ///
    /// # Errors
    /// If `powers` was cut down from a larger file or has a point outside its group, or if a file or the device fails.
    pub fn contribute_to_powers(
        &self,
        powers: &Powers,
        contributor: &Contributor,
        out: &mut (dyn Write + Send),
    ) -> Result<Hash> {
        contributor::in_private(|| {
            with_curve!(powers.curve(), |C| powers_contributions::add::<C>(&self.0, powers, contributor, out))
        })
    }

    /// Writes `powers` with the transforms that [`setup`](Self::setup) needs.
    ///
    /// # Errors
    /// If a point is outside its group, or if a file or the device fails.
    pub fn prepare_powers(&self, powers: &Powers, out: &mut (dyn Write + Send)) -> Result<()> {
        with_curve!(powers.curve(), |C| powers::prepare::<C>(&self.0, powers, out))
    }

    /// Checks each contribution, and that the points are those which the last one left.
    ///
    /// # Errors
    /// If the file or the device fails. A wrong point is no error, but the audit's verdict.
    pub fn verify_powers(&self, powers: &Powers, test_keys: TestKeys) -> Result<Audit> {
        powers.check_fits_memory()?;
        Audit::of(|listed| {
            with_curve!(powers.curve(), |C| powers_verification::verify::<C>(&self.0, powers, test_keys, listed))
        })
    }

    /// Writes a circuit's first key, and gives the hash that stands for the circuit in it. **Anyone can forge proofs for
    /// that key until it has had [a contribution](Self::contribute_to_key).**
    ///
    /// # Errors
    /// If the powers are too few, unprepared or for another curve, or if a file or the device fails.
    pub fn setup(&self, circuit: &Circuit, powers: &Powers, out: &mut (dyn Write + Send)) -> Result<Hash> {
        let counts = setup::counts(circuit, powers)?;
        let mut writer = Writer::start(out, &zkey::FORMAT, zkey::FORMAT.kinds.len())?;
        let mut write = |kind, bytes: &[u8]| writer.section(kind, bytes);
        let hash = with_curve!(powers.curve(), |C| setup::sections::<C>(&self.0, circuit, powers, counts, &mut write))?;
        writer.section(zkey::CONTRIBUTIONS, &[&hash.0[..], &0u32.to_le_bytes()].concat())?;
        writer.finish().map(|()| hash)
    }

    /// Writes `key` with one more contribution, and gives the hash of that.
    ///
    /// # Errors
    /// If a point is outside its group, or if a file or the device fails.
    pub fn contribute_to_key(
        &self,
        key: &KeyFile,
        contributor: &Contributor,
        out: &mut (dyn Write + Send),
    ) -> Result<Hash> {
        contributor::in_private(|| {
            with_curve!(key.curve(), |C| key_contributions::add::<C>(&self.0, key, contributor, out))
        })
    }

    /// Checks that `key` came of this circuit, these powers and the contributions that it lists. It does not
    /// [check the powers](Self::verify_powers).
    ///
    /// # Errors
    /// As for [`setup`](Self::setup). A wrong key is no error, but the audit's verdict.
    pub fn verify_key(&self, circuit: &Circuit, powers: &Powers, key: &KeyFile, test_keys: TestKeys) -> Result<Audit> {
        let counts = setup::counts(circuit, powers)?;
        Audit::of(|listed| {
            key_verification::check_shape(key, powers.curve(), counts)?;
            with_curve!(key.curve(), |C| key_verification::verify::<C>(
                &self.0, circuit, powers, key, test_keys, listed
            ))
        })
    }
}

impl fmt::Debug for Ceremony {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Ceremony").finish_non_exhaustive()
    }
}

impl KeyFile {
    /// The key that checks its proofs. Only the start of the file and its list of contributions are read.
    ///
    /// # Errors
    /// If a point is wrong, or if anyone can forge proofs. That is also so if every contribution is a beacon.
    pub fn verifying_key(&self, test_keys: TestKeys) -> Result<VerifyingKey> {
        with_curve!(self.curve(), |C| {
            let key = VerifyingKey(self.header::<C>(test_keys)?.verifier as Arc<_>);
            if self.file.index()?.place(zkey::CONTRIBUTIONS).is_some() {
                let history = key_contributions::History::<C>::read(self)?;
                audit::judge(test_keys, history.records.iter().map(|record| &record.label))?;
            }
            Ok(key)
        })
    }
}
