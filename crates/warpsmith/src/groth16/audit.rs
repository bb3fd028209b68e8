//! What `zkey verify` and `powersoftau verify` print.

use std::io::Write;
use std::path::Path;

use anyhow::Result;
use serde_json::{Value, json};
use warpsmith_groth16::{Audit, Contribution, Verdict};

use super::Trust;
use super::ceremony::Options;
use crate::{Status, terminal};

#[derive(clap::Args)]
#[group(id = "audit")]
pub struct Flags {
    /// Print JSON
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    pub(super) trust: Trust,

    #[command(flatten)]
    pub options: Options,
}

/// `option` is what would take a file that is good only for tests.
pub fn audit_json(audit: &Audit, option: &str) -> Value {
    let contribution = |Contribution { name, hash, beacon, .. }: &Contribution| {
        let beacon = beacon.as_ref().map(|beacon| json!({"value": beacon.hex(), "exponent": beacon.iteration_bits()}));
        json!({"name": name, "hash": hash.to_string(), "beacon": beacon})
    };
    let contributions = Vec::from_iter(audit.contributions.iter().map(contribution));
    json!({"valid": audit.verdict.is_valid(), "reason": reason(audit, option), "contributions": contributions})
}

fn reason(audit: &Audit, option: &str) -> Option<String> {
    let Verdict::Invalid(reason) = &audit.verdict else { return None };
    Some(if audit.is_for_tests { format!("{reason}; for a test, give {option}") } else { reason.clone() })
}

impl Flags {
    pub fn print(&self, path: &Path, audit: &Audit) -> Result<Status> {
        const OPTION: &str = "--allow-test-key";
        let mut out = terminal::Output::default();
        if self.json {
            out.write_all(terminal::json_line(&audit_json(audit, OPTION))?.as_bytes())?;
        } else {
            for (Contribution { name, hash, beacon, .. }, number) in audit.contributions.iter().zip(1..) {
                let name = if name.is_empty() { String::new() } else { format!(": {}", terminal::inert(name)) };
                writeln!(out, "contribution {number}{name}\n  hash {hash}")?;
                if let Some(beacon) = beacon {
                    writeln!(out, "  beacon {}, hashed 2^{} times", beacon.hex(), beacon.iteration_bits())?;
                }
            }
            let verdict = reason(audit, OPTION).map_or_else(|| "valid".into(), |reason| format!("invalid: {reason}"));
            writeln!(out, "{}: {verdict}", terminal::inert(&path.to_string_lossy()))?;
        }
        Ok(if audit.verdict.is_valid() { Status::Success } else { Status::Negative })
    }
}
