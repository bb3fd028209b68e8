//! What cargo says of the user's package, and the manifest of its part for the device.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, fs};

use serde_json::{Value, json};

use crate::Error;
use crate::compile::{io_error, run, tool};

/// The device's part gets these even if the package has them only through others.
const OURS: [&str; 4] = ["warpsmith-algorithms", "warpsmith-collectives", "warpsmith-simt", "warpsmith-views"];

pub(super) struct Package {
    pub folder: PathBuf,
    pub targets: Vec<Target>,
    /// Those that are active, between commas.
    pub features: String,
    lock_file: PathBuf,
    dependencies: Vec<Dependency>,
}

pub(super) struct Target {
    name: String,
    /// As cargo's options name it.
    kind: &'static str,
    edition: String,
    pub source: PathBuf,
}

struct Dependency {
    /// As the source names it.
    name: String,
    is_ours: bool,
    /// What stands after its name in a manifest.
    table: String,
    /// If it is not from a registry or from git.
    folder: Option<PathBuf>,
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

impl Dependency {
    /// `declared` is the package's own line for it, if it has one.
    fn new(name: String, package: &Value, declared: Option<&Value>) -> Self {
        let folder = Path::new(text(&package["manifest_path"])).with_file_name("");
        // A string in JSON is one in TOML too.
        let source = match text(&package["source"]).split_once('+') {
            None => format!("path = {}", json!(folder)),
            Some(("git", address)) => {
                let address = address.split('#').next().unwrap_or_default();
                let (url, choice) =
                    address.split_once('?').map_or((address, None), |(url, own)| (url, own.split_once('=')));
                format!(
                    "git = {}{}",
                    json!(url),
                    choice.map(|(key, value)| format!(", {key} = {}", json!(value))).unwrap_or_default()
                )
            }
            Some(_) => format!("version = \"={}\"", text(&package["version"])),
        };
        let features = declared.map(|own| {
            format!(", default-features = {}, features = {}", own["uses_default_features"], own["features"])
        });
        Self {
            name,
            is_ours: OURS.contains(&text(&package["name"])),
            table: format!("{{ package = {}, {source}{} }}", package["name"], features.unwrap_or_default()),
            folder: package["source"].is_null().then_some(folder),
        }
    }
}

impl Package {
    pub fn of(folder: &Path) -> Result<Self, Error> {
        let (features, mut cargo) = (env::var("CARGO_CFG_FEATURE").unwrap_or_default(), tool("CARGO", "cargo"));
        cargo.current_dir(folder).args([
            "metadata",
            "--format-version=1",
            "--no-default-features",
            "--features",
            &features,
        ]);
        let output = run(cargo.args(env::var("TARGET").map(|own| format!("--filter-platform={own}"))))?;
        let all: Value = serde_json::from_slice(&output.stdout)
            .map_err(|_| Error::Compile { log: String::from_utf8_lossy(&output.stderr).into() })?;
        let (root, packages) = (&all["resolve"]["root"], || list(&all["packages"]));
        let package = |id: &Value| packages().find(|own| own["id"] == *id).unwrap_or(&Value::Null);
        let direct =
            list(&all["resolve"]["nodes"]).filter(|node| node["id"] == *root).flat_map(|node| list(&node["deps"]));
        let mut dependencies =
            Vec::from_iter(direct.filter(|own| list(&own["dep_kinds"]).any(|own| own["kind"] != "build")).map(|own| {
                let its = package(&own["pkg"]);
                let declared = list(&package(root)["dependencies"])
                    .find(|own| own["name"] == its["name"] && own["kind"] != "build");
                Dependency::new(text(&own["name"]).into(), its, declared)
            }));
        for ours in packages().filter(|own| OURS.contains(&text(&own["name"]))) {
            let name = text(&ours["name"]).replace('-', "_");
            if dependencies.iter().all(|other| other.name != name) {
                dependencies.push(Dependency::new(name, ours, None));
            }
        }
        let target = |own: &Value| {
            let kinds = ["bin", "test", "example", "bench", "custom-build", "proc-macro"];
            let kind = kinds.into_iter().find(|kind| own["kind"][0] == *kind).unwrap_or("lib");
            let is_built =
                list(&own["required-features"]).all(|wanted| features.split(',').any(|own| own == text(wanted)));
            let [name, edition, source] = ["name", "edition", "src_path"].map(|key| text(&own[key]).to_owned());
            (is_built && !kinds[4..].contains(&kind)).then(|| Target { name, kind, edition, source: source.into() })
        };
        let targets = list(&package(root)["targets"]).filter_map(target).collect();
        let lock_file = Path::new(text(&all["workspace_root"])).join("Cargo.lock");
        Ok(Self { folder: folder.into(), targets, features, lock_file, dependencies })
    }

    /// The names of the crates that the device's part gets, if its source has these words.
    pub fn crates_for(&self, words: &BTreeSet<String>) -> BTreeSet<String> {
        let is_for_host = |name: &str| matches!(name, "warpsmith_primitives" | "warpsmith_runtime");
        let is_wanted = |own: &&Dependency| own.is_ours || words.contains(&own.name) && !is_for_host(&own.name);
        self.dependencies.iter().filter(is_wanted).map(|own| own.name.clone()).collect()
    }

    /// The sources of its dependencies that can change with no change to the lock file.
    pub fn device_sources(&self) -> impl Iterator<Item = PathBuf> {
        self.dependencies.iter().filter_map(|own| Some(own.folder.as_ref()?.join("src"))).filter(|own| own.is_dir())
    }

    pub fn write_manifest(
        &self,
        folder: &Path,
        target: &Target,
        root: &Path,
        crates: &BTreeSet<String>,
    ) -> Result<(), Error> {
        let (name, features) = (json!(target.crate_name()), Vec::from_iter(self.features.split_terminator(',')));
        let mut manifest =
            format!("[workspace]\n[package]\nname = \"device-part\"\nedition = {}\n", json!(target.edition));
        _ = writeln!(manifest, "autobins = false\nautoexamples = false\nautotests = false\nautobenches = false");
        _ = writeln!(manifest, "[lib]\nname = {name}\npath = {}\n[features]", json!(root));
        let others = Vec::from_iter(features.into_iter().filter(|own| *own != "default"));
        others.iter().for_each(|own| _ = writeln!(manifest, "{} = []", json!(own)));
        _ = writeln!(manifest, "default = {}\n[dependencies]", json!(others));
        for Dependency { name, table, .. } in self.dependencies.iter().filter(|own| crates.contains(&own.name)) {
            _ = writeln!(manifest, "{name} = {table}");
        }
        // The same versions as the host has, and so none that must be downloaded.
        fs::copy(&self.lock_file, folder.join("Cargo.lock")).map_err(io_error(&self.lock_file))?;
        fs::write(folder.join("Cargo.toml"), manifest).map_err(io_error(folder))
    }
}

impl Target {
    pub fn crate_name(&self) -> String {
        self.name.replace('-', "_")
    }

    /// A program may have its library's name. `warpsmith-macros` looks for the file by the same rule.
    pub fn file_name(&self) -> String {
        self.crate_name() + if matches!(self.kind, "bin" | "example") { "-program" } else { "" }
    }

    /// The options with which cargo builds it.
    pub fn options(&self) -> Vec<String> {
        [format!("--{}", self.kind)].into_iter().chain((self.kind != "lib").then(|| self.name.clone())).collect()
    }

    /// Whether its instances are looked for in a build with its unit tests, or in one without.
    pub fn is_probed(&self, with_tests: bool, has_tests: bool) -> bool {
        if matches!(self.kind, "test" | "bench") { with_tests } else { !with_tests || has_tests }
    }
}
