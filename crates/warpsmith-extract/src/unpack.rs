//! Takes a file apart into all the files inside it, with no search.

use std::collections::HashSet;
use std::io::{self, Read};
use std::panic::{self, AssertUnwindSafe};
use std::path::Path;
use std::sync::Arc;

use warpsmith_formats::{Blob, Body, Class, Format, Gap, Options, Parsed, Role, Standing, ZLIB};

use crate::judge::Case;
use crate::limits::{self, Allowance};
use crate::step::{self, BYTES, Budget, Step};
use crate::value::{Opened, Value};
use crate::{Error, detectors, together};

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
        let bytes =
            own.step.as_ref().map_or_else(|| Ok(own.from.clone()), |step| step.apply(&own.from, budget))?.blob();
        let path = own.step.iter().fold(own.path.clone(), |path, step| path.then(step.clone()));
        let mut parts =
            Parts { bytes: &bytes, format: "data", from: Value::Bytes(bytes.clone()), list: Vec::new(), budget };
        match own.standing {
            // A partition is no level of its own, since it is not written.
            _ if own.depth >= self.depth.into() && !own.name.starts_with("partition ") => {}
            Standing::Remains => parts.carve(0, bytes.len(), |_| true),
            Standing::Explained | Standing::Lossy => {}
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
        /// Enough for a parser to tell its own files.
        const HEAD: usize = 1 << 12;
        let (whole, head) = (self.bytes, self.bytes.head(HEAD));
        // Samples hold no files that could be seen without a search, so they are not decoded.
        let media = ["png", "jpeg", "gif", "bmp", "webp", "wav", "mp3"].into_iter().filter_map(Format::named);
        let mut media = media.filter(|format| format.signatures.iter().any(|own| own.matches(&head)));
        if let Some((format, parsed)) =
            media.find_map(|own| Some((own, own.measure(&mut whole.tape()).filter(|own| own.damage.is_none())?)))
        {
            self.format = format.name;
            self.carve(1, parsed.length, |format| *format != ZLIB);
            if !warpsmith_formats::is_padding(&whole.slice(parsed.length..usize::MAX).head(HEAD)) {
                self.list.push((BYTES.with((parsed.length, None)), "trailer".into(), Standing::Listed));
            }
            return;
        }
        // Most files hold no others, and are then never in memory as a whole.
        let options = Options { budget: self.budget.left(), wants_channels: false };
        let opened = warpsmith_formats::open_by(whole, &head, &options).and_then(|own| {
            let mut has_urls = false;
            if own.as_ref().is_some_and(|own| own.format == "text" && own.body == Body::Large) && whole.fits_in_memory()
            {
                scan(whole, |_, piece| has_urls |= memchr::memmem::find(piece, b"data:").is_some());
            }
            if has_urls { warpsmith_formats::open(&whole.load()?, &options) } else { Ok(own) }
        });
        match opened {
            Ok(Some(contents)) => self.add_contents(Opened::new(whole.clone(), contents).into(), passwords),
            Ok(None) => self.carve(1, whole.len(), |_| true),
            Err(error) => self.budget.gaps.push(Gap::lost(error.to_string())),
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
            self.budget.gaps.push(Gap::left_out("it needs a password, which --password gives"));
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
        /// False starts may together have so many times the bytes read.
        const PATIENCE: usize = 16;
        let (bytes, mut starts) = (self.bytes.slice(0..end), Vec::new());
        scan(&bytes, |at, piece| {
            let hits = warpsmith_formats::find_signatures(piece).into_iter().filter(|hit| is_wanted(hit.1));
            // Most starts of zlib are chance, and fail within their first bytes.
            let hits = hits.filter(|&(start, format, _)| {
                *format != ZLIB || !warpsmith_formats::breaks_as_zlib(&piece[start..], 64)
            });
            starts.extend(hits.map(|(start, format, _)| (at + start, format)));
        });
        starts.sort_by_key(|(start, _)| *start);
        let mut work_left = PATIENCE * bytes.filled_len() + (64 << 20);
        for (start, format) in starts {
            let rest = bytes.slice(start..end);
            let tape = &mut rest.tape();
            let parsed = (start >= from).then(|| format.measure(tape)).flatten().filter(|own| {
                own.evidence >= Case::Decoded.margin() + (end as f64).log2()
                    && (own.damage.is_none() || detectors::is_worth_having_in_part(format))
            });
            if let Some(Parsed { length, .. }) = parsed {
                self.list.push((
                    BYTES.with((start, Some(length))),
                    format!("{start}.{}", format.extension()),
                    Standing::Listed,
                ));
                from = start + length;
            } else if let Some(left) = work_left.checked_sub(tape.reach().min(rest.len())) {
                work_left = left;
            } else {
                return self.budget.gaps.push(Gap::left_out("it is so full of broken files that some were not parsed"));
            }
        }
    }
}

/// Shows all but the holes in pieces that stay in the cache, each with its position. They overlap by more than any
/// signature reaches.
fn scan(bytes: &Blob, mut each: impl FnMut(usize, &[u8])) {
    const PIECE: usize = 96 << 10;
    const OVERLAP: usize = 2 << 10;
    let mut buffer = vec![0; bytes.len().min(PIECE + OVERLAP)];
    let starts = bytes.filled().into_iter().flat_map(|own| (own.start.saturating_sub(OVERLAP)..own.end).step_by(PIECE));
    for start in starts {
        let piece = &mut buffer[..(bytes.len() - start).min(PIECE + OVERLAP)];
        if bytes.slice(start..usize::MAX).reader().read_exact(piece).is_ok() && !warpsmith_formats::is_blank(piece) {
            each(start, piece);
        }
    }
}
