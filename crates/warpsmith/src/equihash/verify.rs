//! `warpsmith equihash verify`.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use warpsmith_equihash::{Error, Params, Solution, Violation};

use super::input;
use crate::Status;
use crate::terminal::{Output, counted};

/// Check a solution, or that of a Zcash block header; the difficulty target is not checked
#[derive(clap::Args)]
#[command(
    override_usage = "warpsmith equihash verify [--params <N,K>] --input <HEX> --nonce <HEX> --solution <HEX>
       warpsmith equihash verify --header <FILE|HEX>",
    after_help = "Exit status: 0 if the solution is valid, 1 if it is not, 2 for bad input."
)]
pub struct Arguments {
    /// The puzzle's parameters [default: 200,9, or those of the header]
    #[arg(long, value_name = "N,K")]
    params: Option<Params>,

    /// What is hashed before the nonce; in Zcash, the first 108 bytes of the header
    #[arg(long, value_name = "HEX", required_unless_present = "header")]
    input: Option<String>,

    /// The nonce, with its bytes as they are hashed
    #[arg(long, value_name = "HEX", required_unless_present = "header")]
    nonce: Option<String>,

    /// The solution, in its minimal encoding
    #[arg(long, value_name = "HEX", required_unless_present = "header")]
    solution: Option<String>,

    /// A serialised header or whole block: hex, a file of binary or hex, or - for standard input
    #[arg(long, value_name = "FILE|HEX", conflicts_with_all = ["input", "nonce", "solution"])]
    header: Option<PathBuf>,
}

pub fn run(arguments: &Arguments) -> Result<Status> {
    let claim = match &arguments.header {
        Some(header) => Claim::in_header(header, arguments.params)?,
        None => Claim::in_parts(arguments)?,
    };
    let (status, mut text) = match claim.verify(&claim.input, &claim.nonce) {
        Ok(()) => (Status::Success, format!("valid: an Equihash {} solution\n", claim.params)),
        Err(rule) => (Status::Negative, format!("invalid: {rule}\n")),
    };
    let slip = if status == Status::Negative { claim.slip() } else { None };
    text.extend(slip.into_iter().chain(claim.notes.iter().map(String::as_str)).map(|note| format!("  {note}\n")));
    Output::default().write_all(text.as_bytes())?;
    Ok(status)
}

/// A puzzle and what is said to solve it.
struct Claim {
    params: Params,
    input: Vec<u8>,
    nonce: Vec<u8>,
    solution: Solution,
    /// What the user should know about how it was read.
    notes: Vec<String>,
}

impl Claim {
    fn in_header(argument: &Path, asked: Option<Params>) -> Result<Self> {
        let header = input::header(argument)?;
        let params = header.params();
        if let Some(asked) = asked.filter(|&asked| asked != params) {
            bail!("--params is {asked}, but the header's solution has the length of one for {params}");
        }
        let mut notes = vec!["the difficulty target is not checked".into()];
        notes.extend(header.transactions().map(|count| {
            format!("this is a whole block, of {}; only its header is read", counted(count as usize, "transaction"))
        }));
        let solution = header.solution().clone();
        Ok(Self { params, input: header.input().into(), nonce: header.nonce().into(), solution, notes })
    }

    fn in_parts(arguments: &Arguments) -> Result<Self> {
        let params = arguments.params.unwrap_or(Params::ZCASH);
        let hex =
            |text: &Option<String>, flag: &'static str| input::hex(text.as_deref().unwrap_or_default()).context(flag);
        let (input, nonce) = (hex(&arguments.input, "--input")?, hex(&arguments.nonce, "--nonce")?);
        let (encoded, mut notes) = (hex(&arguments.solution, "--solution")?, Vec::new());
        let solution = match Solution::decode(params, &encoded) {
            Err(Error::SizePrefix { bytes }) => {
                notes.push("the compact size before the solution is skipped".into());
                Solution::decode(params, &encoded[bytes..])
            }
            solution => solution,
        };
        Ok(Self { params, input, nonce, solution: solution.context("--solution")?, notes })
    }

    fn verify(&self, input: &[u8], nonce: &[u8]) -> Result<(), Violation> {
        self.solution.verify(self.params, input, nonce)
    }

    /// The common mistake, if any, without which the claim would hold.
    fn slip(&self) -> Option<&'static str> {
        let reversed: Vec<u8> = self.nonce.iter().rev().copied().collect();
        if self.verify(&self.input, &reversed).is_ok() {
            Some("it is valid with the nonce's bytes reversed; nodes and block explorers show them backwards")
        } else if self.verify(&self.input, &[]).is_ok() {
            Some("it is valid for the input alone, which must already end with the nonce")
        } else {
            None
        }
    }
}
