//! Compiles and runs `caller.c` against each library, and holds the header and the exported functions together.
#![cfg(target_os = "linux")]

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use object::Object;

const C99: [&str; 3] = ["-x", "c", "-std=c99"];
const CPP: [&str; 3] = ["-x", "c++", "-std=c++11"];
const SHARED: &str = "libwarpsmith_capi.so";
const STATIC: &str = "libwarpsmith_capi.a";

fn in_crate(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// Cargo leaves the libraries beside the test program.
fn library(name: &str) -> PathBuf {
    env::current_exe().unwrap().with_file_name(name)
}

/// The compiler that Rust itself links with, at its strictest.
fn compiler(language: [&str; 3]) -> Command {
    let mut compiler = Command::new("cc");
    compiler.args(["-Wall", "-Wextra", "-Werror", "-pedantic", "-I"]).arg(in_crate("include")).args(language);
    compiler
}

fn output_of(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("cannot start {command:?}: {error}"));
    assert!(output.status.success(), "{command:?}: {}\n{}", output.status, String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// C, and C++ unless the compiler was installed without it.
fn languages() -> Vec<[&'static str; 3]> {
    let has_cpp = compiler(CPP).args(["-E", "/dev/null"]).output().is_ok_and(|output| output.status.success());
    if !has_cpp {
        warpsmith_tests::skipped("the C++ part", "no C++ compiler is installed");
    }
    [C99].into_iter().chain(has_cpp.then_some(CPP)).collect()
}

fn check_caller(language: [&str; 3], library_name: &str) {
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let program = folder.path().join("caller");
    let mut build = compiler(language);
    build.arg(in_crate("tests/caller.c")).args(["-x", "none"]).arg(library(library_name));
    output_of(build.args(["-pthread", "-ldl", "-lm", "-o"]).arg(&program));

    let (machine, expected) = match warpsmith_tests::gpu() {
        Some(_) => ("gpu", "cpu: passed\nauto: passed\ncuda: passed\n"),
        None => ("no-gpu", "cpu: passed\nauto: passed\n"),
    };
    assert_eq!(output_of(Command::new(program).arg(machine)), expected);
}

#[test]
fn c_and_cpp_link_the_shared_library() {
    languages().into_iter().for_each(|language| check_caller(language, SHARED));
}

#[test]
fn c_links_the_static_library() {
    check_caller(C99, STATIC);
}

#[test]
fn the_header_gives_way_to_another_uint4() {
    // CUDA's header has this guard, and a tagged struct.
    let cudas = "#ifndef __VECTOR_TYPES_H__\n#define __VECTOR_TYPES_H__\n\
                 typedef struct uint4 { unsigned theirs[4]; } uint4;\n#endif\n";
    let sources = [
        "#include <vector_types.h>\n#include <warpsmith.h>",
        "#include <warpsmith.h>\n#include <vector_types.h>",
        "typedef struct { unsigned theirs[4]; } uint4;\n#define WARPSMITH_HAVE_UINT4\n#include <warpsmith.h>",
    ];
    let body = "int twice(uint4 *a) { return gpu_vectorized_field_addition(a, a, a, 0, (int)a->theirs[0]); }";
    let folder = tempfile::tempdir().unwrap();
    let user = folder.path().join("user.c");
    fs::write(folder.path().join("vector_types.h"), cudas).unwrap();
    for language in languages() {
        for includes in sources {
            fs::write(&user, format!("{includes}\n{body}\n")).unwrap();
            output_of(compiler(language).args(["-fsyntax-only", "-I"]).args([folder.path(), &user]));
        }
    }
}

#[test]
fn the_header_declares_what_is_exported_and_the_caller_tries_it_all() {
    let mut preprocess = compiler(C99);
    let code = output_of(preprocess.args([OsStr::new("-E"), in_crate("include/warpsmith.h").as_ref()]));
    let before_brackets = code.split_inclusive('(').filter_map(|part| part.strip_suffix('('));
    let names = before_brackets.filter_map(|part| part.rsplit([' ', '*']).next());
    // The system's headers declare things too.
    let ours = |name: &&str| ["warpsmith_", "gpu_", "init_"].iter().any(|prefix| name.starts_with(prefix));
    let declared: BTreeSet<&str> = names.filter(ours).collect();

    let bytes = fs::read(library(SHARED)).unwrap();
    let exports = object::File::parse(&*bytes).unwrap().exports().unwrap();
    let exported: BTreeSet<&str> = exports.iter().map(|export| str::from_utf8(export.name()).unwrap()).collect();
    assert_eq!(declared, exported);

    // No linker compares parameters, but a call with a known answer does.
    let caller = include_str!("caller.c");
    for name in declared {
        assert!(caller.contains(&format!("{name}(")), "caller.c never calls {name}");
    }
}
