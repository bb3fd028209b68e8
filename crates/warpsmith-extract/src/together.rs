//! Opens a file together with those beside it that belong to it, on a disk or in an archive.

use std::cell::RefCell;
use std::fs::File;
use std::path::Path;

use warpsmith_formats::together::{self, Folder, Together};
use warpsmith_formats::{Blob, DecodeError};

use crate::Error;
use crate::step::{Budget, Step, StepKind};
use crate::value::{Opened, Value};

pub(crate) static STEP: StepKind<Option<String>> = StepKind::new(
    "together, together:NAME",
    "the file, or the member of this name, with what belongs to it: the other volumes of a split archive, or the logs of \
     a capture's TLS keys. They must lie beside it.",
    |name, value, budget| {
        let name = name.as_ref().ok_or("must be the first step, on a file that is named by its path")?;
        let joined = of_member(name, &*value.opened()?, budget).ok_or("finds nothing beside it that belongs to it")?;
        Ok(Value::Bytes(joined.bytes))
    },
);

struct Members<'a>(&'a Opened, RefCell<&'a mut Budget>);

impl Folder for Members<'_> {
    fn size(&self, name: &str) -> Option<u64> {
        self.0.member_place(name).map(|place| self.0.contents.members[place].size)
    }

    fn file(&self, name: &str) -> Option<Blob> {
        self.0.member_place(name).map(|place| self.0.member(place, &mut self.1.borrow_mut()))
    }

    fn names(&self) -> Vec<String> {
        self.0.member_keys().collect()
    }
}

pub(crate) fn of_member(name: &str, archive: &Opened, budget: &mut Budget) -> Option<Together> {
    /// Each capture would have the names of all members looked through.
    const MOST_MEMBERS: usize = 4096;
    let (folder, (_, extension)) = (Members(archive, budget.into()), name.rsplit_once('.')?);
    match ["pcap", "pcapng", "cap"].iter().any(|own| own.eq_ignore_ascii_case(extension)) {
        true => (archive.contents.members.len() <= MOST_MEMBERS).then(|| together::with_key_logs(name, &folder))?,
        false => together::volumes(name, &folder),
    }
}

/// The bytes of a plain file, left where they lie.
pub(crate) fn alone(path: &Path) -> Result<Blob, Error> {
    Ok(File::open(path).and_then(Blob::of_file).map_err(DecodeError::from)?)
}

/// The same with those that belong to it, and the step that says so if there are any.
pub(crate) fn of_path(path: &Path) -> Result<(Blob, Option<Step>), Error> {
    let file = alone(path)?;
    let joined = path.parent().zip(path.file_name().and_then(|name| name.to_str())).and_then(|(folder, name)| {
        if together::is_capture(&file.head(1 << 12)) {
            together::with_key_logs(name, &folder)
        } else {
            together::volumes(name, &folder)
        }
    });
    Ok(joined.map_or((file, None), |joined| (joined.bytes, Some(STEP.with(None)))))
}
