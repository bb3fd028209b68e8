//! `warpsmith completions` and `warpsmith man`, both made from the definitions of the flags.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::CommandFactory;
use clap_complete::Shell;
use clap_mangen::Man;

use crate::output::{self, Kind, Output};
use crate::{Command, Status, terminal};

/// Print the script that lets a shell complete commands and flags
#[derive(clap::Args)]
pub struct Completions {
    /// The shell that will read the script
    shell: Shell,
}

/// Write a man page for the program, and one for each command
#[derive(clap::Args)]
pub struct Pages {
    /// The folder for the pages, such as ~/.local/share/man/man1
    folder: PathBuf,
}

pub fn print_completions(arguments: &Completions) -> Result<Status> {
    // The generator panics if a write fails, as on a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(arguments.shell, &mut Command::command(), env!("CARGO_PKG_NAME"), &mut script);
    terminal::Output::default().write_all(&script)?;
    Ok(Status::Success)
}

/// Each page names the program and its version as its source.
const PAGE: Kind = Kind {
    name: "a man page of warpsmith",
    recognises: |file| output::starts_near(file, concat!(" \"", env!("CARGO_PKG_NAME"), " ")),
    is_secret: false,
};

pub fn write_pages(Pages { folder }: &Pages) -> Result<Status> {
    let mut program = Command::command().disable_help_subcommand(true);
    program.build();
    let written = output::prepare_folder(folder).and_then(|()| write_page_tree(&program, folder));
    written.with_context(|| format!("cannot write man pages to {}", folder.display()))?;
    Ok(Status::Success)
}

fn write_page_tree(command: &clap::Command, folder: &Path) -> Result<()> {
    let page = Man::new(command.clone()).source(concat!(env!("CARGO_PKG_NAME"), " ", env!("CARGO_PKG_VERSION")));
    let mut output = Output::new(&folder.join(page.get_filename()), PAGE, [])?;
    page.render(&mut output)?;
    output.commit()?;
    command.get_subcommands().try_for_each(|subcommand| write_page_tree(subcommand, folder))
}
