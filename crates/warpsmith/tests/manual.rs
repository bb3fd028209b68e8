//! The manual: its generated pages and its links, and shell completions and man pages as a user makes them.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

fn warpsmith(arguments: &[&str]) -> Output {
    let program = std::env::var_os("WARPSMITH_BINARY").unwrap_or_else(|| env!("CARGO_BIN_EXE_warpsmith").into());
    Command::new(program).args(arguments).output().unwrap()
}

#[test]
fn each_shell_gets_the_commands_and_their_flags() {
    for shell in ["bash", "elvish", "fish", "powershell", "zsh"] {
        let output = warpsmith(&["completions", shell]);
        let script = String::from_utf8(output.stdout).unwrap();
        assert!(output.status.success(), "{shell}");
        assert!(["extract", "equihash", "report"].iter().all(|word| script.contains(word)), "{shell}: {script}");
    }
}

#[test]
fn bash_completes_a_flag() {
    let script = String::from_utf8(warpsmith(&["completions", "bash"]).stdout).unwrap();
    let scratch = tempfile::tempdir().unwrap();
    let press_tab = "COMP_WORDS=(warpsmith extract --rep); COMP_CWORD=2; _warpsmith warpsmith --rep extract";
    fs::write(scratch.path().join("tab"), format!("{script}\n{press_tab}; echo ${{COMPREPLY[*]}}")).unwrap();
    let output = Command::new("bash").arg(scratch.path().join("tab")).output().unwrap();
    assert_eq!(String::from_utf8(output.stdout).unwrap(), "--report\n");
}

#[test]
fn every_level_of_command_gets_a_page() {
    let scratch = tempfile::tempdir().unwrap();
    let folder = scratch.path().join("man/man1");
    assert!(warpsmith(&["man", folder.to_str().unwrap()]).status.success());
    let page = |name| fs::read_to_string(folder.join(name)).unwrap();
    assert!(page("warpsmith.1").contains(r"warpsmith\-extract(1)"));
    assert!(page("warpsmith-extract.1").contains(r"\-\-report"));
    assert!(page("warpsmith-r1cs-check.1").contains(r"\-\-json"));
}

#[test]
fn a_folder_that_cannot_be_made_is_named() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let path = file.path().to_str().unwrap();
    let output = warpsmith(&["man", path]);
    assert_eq!(output.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&output.stderr).contains(&format!("cannot write man pages to {path}")));
}

#[test]
fn the_page_of_detectors_is_current() {
    let rows = warpsmith_extract::detectors().map(|detector| {
        format!(
            "| `{}` | {} | {} |\n",
            detector.name(),
            if detector.is_quick() { "yes" } else { "" },
            detector.description()
        )
    });
    let page = "# Detectors\n\nEach part of a file goes to every detector that accepts it, in this order. `--only` and `--skip` take \
        these names.\n\n| name | with `--quick` | what it does |\n| --- | --- | --- |\n"
        .to_owned()
        + &rows.collect::<String>();
    assert_is_current("detectors.md", &page);
}

#[test]
fn the_table_of_steps_is_current() {
    const HEAD: &str = "| step | gives |\n| --- | --- |\n";
    let row =
        |step: warpsmith_extract::StepManual| format!("| `{}` | {} |\n", step.usage.replace(", ", "`, `"), step.gives);
    let page = fs::read_to_string(docs().join("commands/steps.md")).unwrap().replace("\r\n", "\n");
    let words = page.split_once(HEAD).unwrap().0;
    assert_is_current("steps.md", &format!("{words}{HEAD}{}", String::from_iter(warpsmith_extract::steps().map(row))));
}

fn docs() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs")
}

#[track_caller]
fn assert_is_current(name: &str, page: &str) {
    let path = docs().join("commands").join(name);
    if std::env::var_os("WARPSMITH_WRITE_DOCS").is_some() {
        return fs::write(path, page).unwrap();
    }
    assert!(fs::read_to_string(path).unwrap().lines().eq(page.lines()), "run this test with WARPSMITH_WRITE_DOCS=1");
}

#[test]
fn every_link_in_the_manual_leads_to_a_page_and_a_heading() {
    let anchor = |heading: &str| {
        let kept =
            heading.trim_start_matches(['#', ' ']).chars().filter(|own| own.is_alphanumeric() || " -".contains(*own));
        kept.collect::<String>().to_lowercase().replace(' ', "-")
    };
    let pages = walkdir::WalkDir::new(docs()).into_iter().map(|entry| entry.unwrap().into_path());
    let pages = pages.filter(|path| path.extension().is_some_and(|own| own == "md"));
    for page in pages.chain(["../README.md", "../CHANGELOG.md"].map(|name| docs().join(name))) {
        let text = fs::read_to_string(&page).unwrap();
        let links = text.split("](").skip(1).filter_map(|rest| Some(rest.split_once(')')?.0));
        for link in links.filter(|link| !link.contains("://") && !link.contains([' ', '&'])) {
            let (name, fragment) = link.split_once('#').unwrap_or((link, ""));
            let target = if name.is_empty() { page.clone() } else { page.with_file_name(name) };
            let has_heading = || {
                fs::read_to_string(&target)
                    .unwrap()
                    .lines()
                    .any(|line| line.starts_with('#') && anchor(line) == fragment)
            };
            assert!(target.exists() && (fragment.is_empty() || has_heading()), "{link} in {}", page.display());
        }
    }
}
