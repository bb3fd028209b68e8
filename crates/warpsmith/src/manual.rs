//! `warpsmith completions` and `warpsmith man`, both made from the definitions of the flags.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::CommandFactory;
use clap_complete::Shell;
use clap_mangen::Man;

use crate::{Command, Status, files, terminal};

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

pub fn write_pages(Pages { folder }: &Pages) -> Result<Status> {
    let mut program = Command::command().disable_help_subcommand(true);
    program.build();
    fs::create_dir_all(folder)
        .and_then(|()| write_page_tree(&program, folder))
        .with_context(|| format!("cannot write man pages to {}", folder.display()))?;
    Ok(Status::Success)
}

fn write_page_tree(command: &clap::Command, folder: &Path) -> io::Result<()> {
    let page = Man::new(command.clone()).source(concat!(env!("CARGO_PKG_NAME"), " ", env!("CARGO_PKG_VERSION")));
    let mut draft = files::draft(folder)?;
    page.render(&mut draft)?;
    draft.persist(folder.join(page.get_filename()))?;
    command.get_subcommands().try_for_each(|subcommand| write_page_tree(subcommand, folder))
}
