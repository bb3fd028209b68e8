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
    architecture = "docs/architecture.md",
    benchmarks = "docs/benchmarks.md",
    c_abi = "docs/c-abi.md",
    containers = "docs/containers.md",
    curves = "docs/curves.md",
    equihash = "docs/equihash.md",
    evidence = "docs/evidence.md",
    extract = "docs/extract.md",
    formats = "docs/formats.md",
    groth16 = "docs/groth16.md",
    guide = "docs/guide.md",
    layouts = "docs/layouts.md",
    field = "docs/field.md",
    one_to_many = "docs/one-to-many.md",
    passwords = "docs/passwords.md",
    paths = "docs/paths.md",
    primitives = "docs/primitives.md",
    safety = "docs/safety.md",
    media = "docs/media.md",
    r1cs = "docs/r1cs.md",
}
