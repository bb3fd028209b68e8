//! Runs the Rust examples in the manual as doctests. A published crate could not reach the pages.
//!
//! An example that declares kernels is marked `standalone_crate`, since `module!` must stand at a crate's root.

macro_rules! pages {
    ($($name:ident = $path:literal,)+) => {$(
        #[doc = include_str!(concat!("../../", $path))]
        mod $name {}
    )+};
}

pages! {
    readme = "README.md",
    architecture = "docs/contributing/architecture.md",
    benchmarks = "docs/contributing/benchmarks.md",
    chains = "docs/commands/chains.md",
    chips = "docs/libraries/chips.md",
    c_abi = "docs/libraries/c-abi.md",
    containers = "docs/libraries/containers.md",
    curves = "docs/libraries/curves.md",
    equihash = "docs/commands/equihash.md",
    evidence = "docs/commands/evidence.md",
    extract = "docs/commands/extract.md",
    formats = "docs/commands/formats.md",
    groth16 = "docs/commands/groth16.md",
    guide = "docs/commands/guide.md",
    keys = "docs/commands/keys.md",
    layouts = "docs/commands/layouts.md",
    field = "docs/libraries/field.md",
    one_to_many = "docs/libraries/one-to-many.md",
    passwords = "docs/commands/passwords.md",
    paths = "docs/commands/paths.md",
    primitives = "docs/libraries/primitives.md",
    safety = "docs/libraries/safety.md",
    steps = "docs/commands/steps.md",
    media = "docs/commands/media.md",
    r1cs = "docs/commands/r1cs.md",
}
