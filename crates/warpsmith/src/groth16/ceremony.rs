//! What the commands of both phases share: their flags, their progress, and how they write a file.

use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use anyhow::{Result, ensure};
use warpsmith_groth16::{Beacon, Ceremony, Contributor, Error};

use super::of_file;
use crate::output::{Kind, Output};
use crate::progress::Display;
use crate::{Status, files, gpu, terminal};

#[derive(clap::Args)]
pub struct Options {
    /// Name each part of the work as it starts
    #[arg(short, long)]
    verbose: bool,

    #[command(flatten)]
    gpu: gpu::Choice,
}

/// About how many multiples of a point a step works out, which tells whether a GPU would win back its start.
#[derive(Clone, Copy)]
pub enum Work {
    /// For a circuit's file of this many bytes.
    Setup(u64),
    /// For a key of this many wires.
    KeyContribution(usize),
    /// The others are for powers of tau of this power.
    PowersContribution(u32),
    Preparation(u32),
    PowersCheck(u32),
}

impl Work {
    pub fn is_worth_a_gpu(self) -> bool {
        /// What one core does while a driver starts.
        const MULTIPLES: u64 = 15_000;
        let multiples = match self {
            Self::Setup(bytes) => bytes / 200,
            Self::KeyContribution(wires) => 2 * wires as u64,
            Self::PowersContribution(power) => 7 << power,
            Self::Preparation(power) => (7 * u64::from(power)) << power,
            Self::PowersCheck(power) => 2 << power,
        };
        multiples > MULTIPLES * rayon::current_num_threads() as u64
    }
}

impl Options {
    pub fn ceremony(&self, work: Work) -> Result<Ceremony> {
        let place = self.gpu.place(work.is_worth_a_gpu())?;
        let ceremony = place.device.as_ref().map_or_else(Ceremony::on_cpu, Ceremony::on_device);
        let ceremony = if place.may_leave { ceremony.with_fallback(|failure| gpu::warn(failure)) } else { ceremony };
        Ok(showing_progress(ceremony, self.verbose))
    }
}

/// The bar is wiped when the ceremony is dropped.
pub fn showing_progress(ceremony: Ceremony, is_verbose: bool) -> Ceremony {
    let shown = Mutex::new((Display::default(), String::new()));
    ceremony.with_progress(move |part, share| {
        let (display, last_part) = &mut *shown.lock().unwrap_or_else(PoisonError::into_inner);
        if is_verbose && last_part != part {
            display.log(part);
            part.clone_into(last_part);
        }
        display.status(&format!("{part}: {:.0}%", 100.0 * share), share);
    })
}

#[derive(clap::Args)]
pub struct Files {
    /// The file so far, which is kept
    pub old: PathBuf,

    /// The file to write, or - for standard output
    pub new: PathBuf,
}

#[derive(clap::Args)]
pub struct Contribute {
    #[command(flatten)]
    files: Files,

    /// The contribution's name in the file
    #[arg(short, long, default_value = "", hide_default_value = true)]
    name: String,

    /// Text to mix in with the operating system's random numbers, which are enough by themselves
    #[arg(short, long, value_name = "TEXT", default_value = "", hide_default_value = true, allow_hyphen_values = true)]
    entropy: String,

    #[command(flatten)]
    options: Options,
}

#[derive(clap::Args)]
pub struct AddBeacon {
    #[command(flatten)]
    files: Files,

    /// A public value that nobody knew beforehand, in hexadecimal
    beacon: String,

    /// The value is hashed 2 to the power of this many times; at least 10
    exponent: u8,

    /// The contribution's name in the file
    #[arg(short, long, default_value = "", hide_default_value = true)]
    name: String,

    #[command(flatten)]
    options: Options,
}

/// Either kind of contribution.
pub struct Step<'a> {
    pub files: &'a Files,
    pub contributor: Contributor,
    pub options: &'a Options,
}

impl Contribute {
    pub fn step(&self) -> Result<Step<'_>> {
        let Self { files, name, entropy, options } = self;
        forbid_core_dumps()?;
        Ok(Step { files, contributor: Contributor::secret(name, entropy.as_bytes())?, options })
    }
}

impl AddBeacon {
    pub fn step(&self) -> Result<Step<'_>> {
        let Self { files, beacon, exponent, name, options } = self;
        Ok(Step { files, contributor: Contributor::beacon(name, Beacon::new(beacon, *exponent)?)?, options })
    }
}

/// A crash would otherwise write the secret to a disk.
fn forbid_core_dumps() -> io::Result<()> {
    // SAFETY: it only reads the limit that it is given.
    #[cfg(unix)]
    if unsafe { libc::setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur: 0, rlim_max: 0 }) } != 0 {
        return Err(io::Error::last_os_error());
    }
    Ok(())
}

/// Blames a step's error on the file that it reads, unless it comes from the GPU or from the output.
pub fn blame(source: &Path) -> impl Fn(Error) -> anyhow::Error {
    move |error| if matches!(error, Error::Io(_) | Error::Device(_)) { error.into() } else { of_file(source, error) }
}

/// Has `step` write a file, which gets its name only if that succeeds, and then prints the lines that `step` gives.
pub fn write(
    path: &Path,
    kind: Kind,
    inputs: &[&Path],
    step: impl FnOnce(&mut Output) -> Result<String>,
) -> Result<Status> {
    let is_piped = files::is_standard_stream(path);
    ensure!(!is_piped || !io::stdout().is_terminal(), "{} is not shown in a terminal", kind.name);
    let mut output = Output::new(path, kind, inputs.iter().copied())?;
    let lines = step(&mut output)?;
    output.commit()?;
    let mut out = if is_piped { terminal::Output::beside_data() } else { terminal::Output::default() };
    out.write_all(lines.as_bytes())?;
    Ok(Status::Success)
}
