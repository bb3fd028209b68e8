//! `warpsmith devices`.

use std::io::{self, Write};

use serde::Serialize;
use warpsmith_runtime::{Device, DeviceInfo, Family, Tuning, Workload};

use crate::{Status, terminal};

/// List the GPUs, with the code and the tuning chosen for each
#[derive(clap::Args)]
pub struct Arguments {
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Listing<'a> {
    devices: Vec<Entry<'a>>,
    /// Why there are none.
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<String>,
}

#[derive(Serialize)]
struct Entry<'a> {
    #[serde(flatten)]
    info: &'a DeviceInfo,
    family: Family,
    supported: bool,
    default: bool,
    tuning: Vec<Tuned>,
}

#[derive(Serialize)]
struct Tuned {
    workload: Workload,
    #[serde(flatten)]
    tuning: Tuning,
}

pub fn run(arguments: &Arguments) -> anyhow::Result<Status> {
    let (devices, reason) = match Device::list() {
        Ok(devices) => (devices, None),
        Err(error) => (Vec::new(), Some(error.to_string())),
    };
    let entry = |info| Entry {
        info,
        family: info.family(),
        supported: info.is_supported(),
        default: info.is_supported() && DeviceInfo::best(&devices) == Some(info),
        tuning: Workload::ALL.iter().map(|&workload| Tuned { workload, tuning: Tuning::of(info, workload) }).collect(),
    };
    let listing = Listing { devices: devices.iter().map(entry).collect(), reason };

    let mut out = terminal::Output::default();
    if arguments.json {
        out.write_all(terminal::json_line(&listing)?.as_bytes())?;
    } else if let Some(reason) = &listing.reason {
        writeln!(out, "No GPU: {reason}. Commands run on the CPU.")?;
    } else {
        listing.devices.iter().try_for_each(|entry| describe(&mut out, entry))?;
    }
    Ok(Status::Success)
}

fn describe(out: &mut impl Write, entry: &Entry) -> io::Result<()> {
    let DeviceInfo { ordinal, name, compute_capability: (major, minor), memory_bytes, multiprocessors, .. } =
        entry.info;
    writeln!(out, "{ordinal}: {name}{}", if entry.default { " (default)" } else { "" })?;
    let gibibytes = *memory_bytes as f64 / f64::from(1 << 30);
    writeln!(out, "   compute capability {major}.{minor}, {gibibytes:.1} GiB, {multiprocessors} multiprocessors")?;
    if !entry.supported {
        return writeln!(out, "   not supported: compute capability 7.5 or later is needed");
    }
    writeln!(out, "   runs the code for {}", entry.info.chip.target())?;
    for Tuned { workload, tuning } in &entry.tuning {
        let Tuning { block_threads, items_per_thread, shared_bytes, measured, .. } = tuning;
        let (family, source) = (entry.family, if *measured { "measured" } else { "not measured" });
        let shape = format!("{block_threads} threads × {items_per_thread} items, {} KiB shared", shared_bytes >> 10);
        writeln!(out, "   {workload} kernels: {shape} ({family} tuning, {source})")?;
    }
    Ok(())
}
