//! Takes a file apart into all the files inside it, with no search.

use std::collections::HashSet;
use std::io::{self, Read};
use std::panic::{self, AssertUnwindSafe};
use std::path::Path;
use std::sync::Arc;

use warpsmith_formats::{Blob, Body, Class, DecodeError, Format, Options, Role, Standing, Tape, ZLIB};
use warpsmith_sweep::search::{self, Content};

use crate::detectors::{self, windows};
use crate::judge::Case;
use crate::limits::{self, Allowance};
use crate::step::{self, BYTES, Budget, Step};
use crate::value::{Opened, Value};
use crate::{Error, together};

/// Takes files apart. It gives the members of archives, captures, disks and films, what follows a file's end, and the
/// files that lie amid other bytes.
#[derive(Clone, Debug)]
pub struct Unpacker {
    depth: u16,
    passwords: Vec<Vec<u8>>,
}

/// One file inside another.
#[non_exhaustive]
pub struct Unpacked<'a> {
    /// Its own number. Files count from 1 in the order in which they come, and the outermost is 0.
    pub number: usize,
    /// That of the file which holds it, and which has come before it.
    pub parent: usize,
    /// As that file names it, with `/` between folders. Never use this as a path.
    pub name: &'a str,
    /// Its type, told by its content.
    pub format: &'static str,
    /// Its size in bytes.
    pub length: usize,
    /// The steps that lead to its bytes. There are none past 256, since each file would repeat those of all before it.
    pub steps: Vec<String>,
    /// There are none for what only holds other files: a partition with a file system, or free space.
    pub bytes: Option<&'a mut dyn Read>,
}

/// Why a file could not be taken apart.
#[derive(Debug, thiserror::Error)]
pub enum UnpackError {
    /// The file is at fault.
    #[error(transparent)]
    Input(#[from] Error),
    /// What the receiver of the files has returned.
    #[error(transparent)]
    Output(#[from] io::Error),
}

/// A file that has yet to be taken out.
struct Waiting {
    from: Value,
    path: step::Path,
    step: Option<Step>,
    name: String,
    standing: Standing,
    parent: usize,
    depth: usize,
}

impl Default for Unpacker {
    fn default() -> Self {
        Self { depth: limits::NESTING, passwords: Vec::new() }
    }
}

impl Unpacker {
    /// Follows files inside files to this many levels instead of 10,000.
    #[must_use]
    pub fn with_depth(self, depth: u16) -> Self {
        Self { depth, ..self }
    }

    /// Tries this password on what is locked.
    #[must_use]
    pub fn with_password(mut self, password: impl Into<Vec<u8>>) -> Self {
        self.passwords.push(password.into());
        self
    }

    /// Shows `each` file inside the plain file at `path`, and says what was left out.
    ///
    /// # Errors
    /// If the file cannot be read, or `each` fails.
    pub fn unpack(
        &self,
        path: &Path,
        mut each: impl FnMut(Unpacked) -> io::Result<()>,
    ) -> Result<Vec<String>, UnpackError> {
        let (file, step) = together::of_path(path)?;
        Error::check_size_on_disk(file.len())?;
        let (mut allowance, mut gaps) = (Allowance::new(file.len(), self.depth.into()), Vec::new());
        let path = step.into_iter().fold(step::Path::default(), |path, step| path.then(step));
        let (from, name, standing) = (Value::Bytes(file), String::new(), Standing::Listed);
        let mut waiting = vec![Waiting { from, path, step: None, name, standing, parent: 0, depth: 0 }];
        for number in 0.. {
            let Some(own) = waiting.pop() else { break };
            let mut budget = Budget::new(allowance.bytes);
            let taken = panic::catch_unwind(AssertUnwindSafe(|| self.take_out(&own, number, &mut budget)));
            let taken = taken.unwrap_or_else(|_| Err(Error::Defect("a parser failed on it".into())));
            let place = if number == 0 { String::new() } else { format!("in {:?}: ", own.name) };
            let reasons =
                budget.gaps.into_iter().map(|gap| gap.reason).chain(taken.as_ref().err().map(Error::to_string));
            gaps.extend(reasons.map(|reason| place.clone() + &reason).take(limits::REMARKS.saturating_sub(gaps.len())));
            let Ok(Taken { bytes, format, path, inner }) = taken else { continue };
            let is_holder =
                own.standing == Standing::Remains || own.name.starts_with("partition ") && !inner.is_empty();
            let written = if is_holder || number == 0 { 0 } else { bytes.len() as u64 };
            if let Err(limit) = allowance.count_file().and(allowance.spend(budget.spent.max(written / 8))) {
                gaps.push(format!("{limit}; the rest is not unpacked"));
                break;
            }
            if number > 0 {
                let (Waiting { parent, name, .. }, reader) = (&own, &mut bytes.reader());
                let (length, steps, bytes) = (
                    bytes.len(),
                    if path.len() <= 256 { path.written() } else { Vec::new() },
                    (!is_holder).then_some(reader as &mut dyn Read),
                );
                each(Unpacked { number, parent: *parent, name, format, length, steps, bytes })?;
            }
            waiting.extend(inner.into_iter().rev());
        }
        Ok(gaps)
    }

    fn take_out(&self, own: &Waiting, number: usize, budget: &mut Budget) -> Result<Taken, Error> {
        let mut bytes =
            own.step.as_ref().map_or_else(|| Ok(own.from.clone()), |step| step.apply(&own.from, budget))?.blob();
        if bytes.len() <= limits::IN_MEMORY {
            bytes = bytes.load().map_err(DecodeError::from)?;
        }
        let path = own.step.iter().fold(own.path.clone(), |path, step| path.then(step.clone()));
        let mut parts =
            Parts { bytes: &bytes, format: "data", from: Value::Bytes(bytes.clone()), list: Vec::new(), budget };
        match own.standing {
            Standing::Remains => parts.carve(0, bytes.len(), |_| true),
            Standing::Explained | Standing::Lossy => {}
            // A partition is no level of its own, since it is not written.
            _ if own.depth >= self.depth.into() && !own.name.starts_with("partition ") => {}
            _ => parts.open(&self.passwords),
        }
        let Parts { format, from, list, .. } = parts;
        let format = if format == "data" { warpsmith_formats::guess_format(&bytes.head(512)) } else { format };
        let waiting = |(step, name, standing): (Step, String, _)| {
            let name = if name.is_empty() {
                own.name.rsplit('/').next().and_then(without_extension).unwrap_or("contents").into()
            } else {
                name
            };
            Waiting {
                from: from.clone(),
                path: path.clone(),
                step: Some(step),
                name,
                standing,
                parent: number,
                depth: own.depth + 1,
            }
        };
        let inner = list.into_iter().map(waiting).collect();
        Ok(Taken { bytes, format, path, inner })
    }
}

fn without_extension(name: &str) -> Option<&str> {
    name.rsplit_once('.').map(|(stem, _)| stem).filter(|stem| !stem.is_empty())
}

struct Taken {
    bytes: Blob,
    format: &'static str,
    path: step::Path,
    inner: Vec<Waiting>,
}

/// Lists what one file holds: the step to each part, its name, and its standing.
struct Parts<'a> {
    bytes: &'a Blob,
    format: &'static str,
    from: Value,
    list: Vec<(Step, String, Standing)>,
    budget: &'a mut Budget,
}

impl Parts<'_> {
    fn open(&mut self, passwords: &[Vec<u8>]) {
        let is_no_stream = |format: &Format| *format != ZLIB;
        // Samples hold no files that could be seen without a search, so they are not decoded.
        let is_media =
            |(format, _): &(&Format, _)| matches!(format.name, "png" | "jpeg" | "gif" | "bmp" | "webp" | "wav" | "mp3");
        if let Some((format, parsed)) =
            self.bytes.in_memory().filter(|own| warpsmith_formats::may_begin_file(own)).and_then(|own| {
                let mut formats = warpsmith_formats::FORMATS.iter().copied().filter(|&format| is_media(&(format, ())));
                formats.find_map(|format| {
                    Some((format, format.measure(&mut Tape::of(own)).filter(|own| own.damage.is_none())?))
                })
            })
        {
            self.format = format.name;
            self.carve(1, parsed.length, is_no_stream);
            if !warpsmith_formats::is_padding(&self.bytes.slice(parsed.length..usize::MAX).head(usize::MAX)) {
                self.list.push((BYTES.with((parsed.length, None)), "trailer".into(), Standing::Listed));
            }
            return;
        }
        match warpsmith_formats::open(self.bytes, &Options { budget: self.budget.left(), wants_channels: false }) {
            Ok(Some(contents)) => self.add_contents(Opened::new(self.bytes.clone(), contents).into(), passwords),
            Ok(None) => self.carve(1, self.bytes.len(), |_| true),
            Err(error) => self.budget.gaps.push(warpsmith_formats::Gap::lost(error.to_string())),
        }
    }

    fn add_contents(&mut self, file: Arc<Opened>, passwords: &[Vec<u8>]) {
        let contents = &file.contents;
        (self.format, self.from) = (contents.format, Value::File(file.clone()));
        self.budget.gaps.extend(contents.gaps.iter().cloned());
        let mut joined = HashSet::new();
        for (member, key) in contents.members.iter().zip(file.member_keys()) {
            if let Some(whole) =
                (!joined.contains(&key)).then(|| together::of_member(&key, &file, self.budget)).flatten()
            {
                self.list.push((together::STEP.with(Some(key.clone())), format!("{key} (together)"), Standing::Listed));
                joined.extend(whole.names);
            }
            let standing = if joined.contains(&key) { Standing::Explained } else { member.standing };
            self.list.push((detectors::member_step(key), member.name.clone().unwrap_or_default(), standing));
        }
        for (region, bytes) in contents.regions.iter().zip(&file.regions) {
            let is_file = || warpsmith_formats::identify_on(&mut bytes.tape()).is_some();
            if region.role == Role::Stray
                || region.role != Role::Internal && !region.name.ends_with("-later") && is_file()
            {
                self.list.push((detectors::PART.with(region.name.clone()), region.name.clone(), Standing::Listed));
            }
        }
        let mut locked = contents.locked.clone();
        for password in passwords.iter().filter(|_| !contents.locked.is_empty()) {
            let Ok(opened) = warpsmith_formats::unlock(self.bytes, password, &Options::default()) else { continue };
            for (number, member) in (1..).zip(&opened.members) {
                self.list.push((
                    detectors::unlocking(number, password),
                    member.name.clone().unwrap_or_default(),
                    Standing::Listed,
                ));
            }
            locked = opened.still_locked(&locked);
        }
        if !locked.is_empty() {
            self.budget.gaps.push(warpsmith_formats::Gap::left_out("it needs a password, which --password gives"));
        }
        let is_listed_in_full =
            Format::named(self.format).is_some_and(|own| matches!(own.class, Class::Document | Class::Film));
        match contents.body {
            Body::Opaque(length) if !is_listed_in_full => self.carve(1, length, |_| true),
            Body::Large => self.carve(1, self.bytes.len(), |_| true),
            _ => {}
        }
    }

    /// Lists the files that start between two positions, but for those that lie inside others.
    fn carve(&mut self, mut from: usize, end: usize, is_wanted: impl Fn(&Format) -> bool) {
        let bytes = self.bytes.slice(0..end);
        for window in windows(&bytes) {
            let own = bytes.slice(window.clone());
            let Some(own) = own.read().ok().filter(|own| window.end > from && !warpsmith_formats::is_blank(own)) else {
                continue;
            };
            let (files, _) = search::embedded_files(&own, Case::Swept.margin());
            let mut starts = Vec::from_iter(
                files
                    .iter()
                    .filter(|own| matches!(own.content, Content::File { .. }))
                    .map(|own| own.start as usize / 8),
            );
            starts.extend(warpsmith_formats::may_begin_file(&own).then_some(0));
            starts.sort_unstable();
            for start in starts.into_iter().map(|start| window.start + start) {
                let found = (start >= from)
                    .then(|| warpsmith_formats::identify_on(&mut bytes.slice(start..end).tape()))
                    .flatten();
                let is_sound = |(format, own): &(&Format, warpsmith_formats::Parsed)| {
                    own.damage.is_none() || detectors::is_worth_having_in_part(format)
                };
                if let Some((format, parsed)) = found.filter(|found| is_wanted(found.0) && is_sound(found)) {
                    let name = format!("{start}.{}", format.extension());
                    self.list.push((BYTES.with((start, Some(parsed.length))), name, Standing::Listed));
                    from = start + parsed.length;
                }
            }
        }
    }
}
