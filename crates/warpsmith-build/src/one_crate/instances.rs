//! Asks the compiler which instances the host's program needs.

use std::collections::BTreeSet;
use std::path::Path;

use regex::Captures;

use super::PROBING;
use super::manifest::{Package, Target};
use crate::Error;
use crate::compile::{inner_cargo, run, stamp};
use crate::finish::regex;

/// The type that each use of `warpsmith_simt::found::entry_name` has, or the log of a build that failed.
pub(super) fn find(
    package: &Package,
    target: &Target,
    with_tests: bool,
    build_dir: &Path,
) -> Result<Result<Vec<String>, String>, Error> {
    let mut cargo = inner_cargo(&package.folder, build_dir);
    cargo.env(PROBING, "1").args(["rustc", "--quiet", "--no-default-features", "--features", &package.features]);
    cargo.args(target.options()).args(["--profile", if with_tests { "test" } else { "dev" }]);
    // Nothing is run, so this is the quickest build in which no instance is inlined away.
    for setting in ["dev.opt-level=0", "dev.debug=false", "test.opt-level=0", "test.debug=false"] {
        cargo.arg(format!("--config=profile.{setting}"));
    }
    // Cargo prints nothing for a crate that it thinks fresh.
    let output =
        run(cargo.args(["--", "-Zprint-mono-items=yes", "--cap-lints=allow", &format!("--cfg=stamp_{}", stamp())]))?;
    if !output.status.success() {
        return Ok(Err(String::from_utf8_lossy(&output.stderr).into()));
    }
    let (items, wanted) =
        (String::from_utf8_lossy(&output.stdout), regex(r"(?m)^MONO_ITEM fn [\w:]*found::entry_name::<(.*)> @@"));
    let is_whole = |own: &String| !own.contains("::{closure#");
    Ok(Ok(wanted.captures_iter(&items).map(|found| found[1].to_owned()).filter(is_whole).collect()))
}

/// A type as the compiler prints it, with paths that lead to the same from anywhere in the device's part.
pub(super) fn for_device(printed: &str, crates: &BTreeSet<String>) -> String {
    let path = |found: &Captures| {
        let (root, last) = (&found[1], found[0].rsplit("::").next().unwrap_or_default());
        match root {
            // The compiler names a type by its private module if the host's program has no way to it.
            "warpsmith_simt" if found[0].contains("::tensor::") => format!("{root}::tensor::{last}"),
            "warpsmith_simt" | "warpsmith_views" => format!("{root}::{last}"),
            "warpsmith_primitives" => format!("warpsmith_views::{last}"),
            _ if root == "std" || root == "core" || crates.contains(root) => found[0].to_owned(),
            _ if root == last && regex(r"^([uif]\d+|[ui]size|bool|true|false)$").is_match(root) => root.to_owned(),
            _ => format!("crate::{}", &found[0]),
        }
    };
    regex(r"\b([A-Za-z]\w*)(?:::\w+)*").replace_all(printed, path).into()
}

#[cfg(test)]
mod tests {
    #[test]
    fn paths_lead_to_the_same_types() {
        let printed = "(glam::Vec3, warpsmith_simt::global::Slice<'_, [f32; 3]>, kernels::Point, roots<u64, 16>)";
        let expected =
            "(glam::Vec3, warpsmith_simt::Slice<'_, [f32; 3]>, crate::kernels::Point, crate::roots<u64, 16>)";
        assert_eq!(super::for_device(printed, &["glam".to_owned()].into()), expected);
    }
}
