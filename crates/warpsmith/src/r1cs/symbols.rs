//! The `.sym` file, which may be larger than the circuit and so is read only once a name is needed.

use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use warpsmith_r1cs::{Circuit, Names};

use super::is_standard_stream;
use crate::{Status, files, terminal};

pub struct Symbols {
    unread: Option<(PathBuf, Box<dyn Read + Send>)>,
    /// Whether the user asked for the file, so that a fault in it is a failure and not only a warning.
    required: bool,
    names: Names,
    pub status: Status,
}

impl Symbols {
    /// Opens the file that the user named, or else the one beside the circuit, if any.
    pub fn find(named: Option<&Path>, circuit: &Path) -> Result<Self> {
        let open = |path: &Path| files::open(path).map(|reader| (path.to_owned(), reader));
        let unread = match named {
            Some(path) => Some(open(path).with_context(|| path.display().to_string())?),
            None if is_standard_stream(circuit) => None,
            None => {
                let mut beside = ["sym", "SYM"].into_iter().map(|extension| circuit.with_extension(extension));
                beside.find(|path| path != circuit && path.is_file()).and_then(|path| open(&path).ok())
            }
        };
        Ok(Self { unread, required: named.is_some(), names: Names::default(), status: Status::Success })
    }

    /// Reads the file if that is still to do. A fault in it is told once, and leaves the wires with no names.
    pub fn load(&mut self, circuit: &Circuit) {
        let Some((path, reader)) = self.unread.take() else { return };
        let path = path.display();
        match Names::read(reader, circuit) {
            Ok(names) => {
                let signals = circuit.header().wires as usize - 1;
                let named = (1..circuit.header().wires).filter(|&wire| names.get(wire).is_some()).count();
                if named < signals {
                    terminal::complain(&format!(
                        "{path}: only {named} of the {signals} signals have a name; is it cut off, or for another circuit?"
                    ));
                }
                self.names = names;
            }
            Err(error) => {
                terminal::complain(&format!("{path}: {error} (wires are shown by number)"));
                self.status = if self.required { Status::Failure } else { Status::Success };
            }
        }
    }

    /// None until [`load`](Self::load) is called.
    pub fn names(&self) -> &Names {
        &self.names
    }
}
