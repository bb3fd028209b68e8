//! The hidden-data engine.

use std::borrow::Cow;
use std::fs::File;
use std::io;
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::time::Duration;

use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use warpsmith_extract::{Keys, Page, Pattern};

use crate::error::{Failure, ReadError, Result, json};
use crate::place::Place;

/// A file's bytes, or where they are.
#[derive(FromPyObject)]
pub enum Content {
    Bytes(PyBackedBytes),
    Path(PathBuf),
}

impl Content {
    /// Reads a file with `open`, or bytes with `read`. An error says `what` they were to be.
    pub fn load<T, E: ReadError>(
        &self,
        what: &str,
        open: impl FnOnce(&Path) -> std::result::Result<T, E>,
        read: impl FnOnce(&mut dyn io::Read) -> std::result::Result<T, E>,
    ) -> Result<T> {
        match self {
            Self::Bytes(bytes) => read(&mut &bytes[..]).map_err(|error| Failure::input(format!("{what}: {error}"))),
            Self::Path(path) => open(path).map_err(|error| Failure::of_input(error, path)),
        }
    }

    /// Its path and size, if it is a plain file that can be read where it lies.
    fn on_disk(&self) -> Option<(&Path, u64)> {
        let Self::Path(path) = self else { return None };
        let size = path.is_file().then(|| File::open(path).and_then(|file| file.metadata()))?.ok()?.len();
        (size > 0).then_some((path, size))
    }

    pub fn read(&self) -> Result<Cow<'_, [u8]>> {
        match self {
            Self::Bytes(bytes) => Ok(Cow::Borrowed(bytes)),
            Self::Path(path) => warpsmith::read_file(path).map(Cow::Owned).map_err(|error| {
                error
                    .downcast_ref::<io::Error>()
                    .map_or_else(|| Failure::limit(&error), |io| Failure::of_file(io, path))
            }),
        }
    }
}

/// The fields of `_options.Settings`.
#[derive(FromPyObject)]
pub struct Settings {
    place: Place,
    pattern: Option<String>,
    passwords: Vec<Vec<u8>>,
    wordlists: Vec<PathBuf>,
    masks: Vec<String>,
    rules: Vec<PathBuf>,
    seeds: bool,
    key_shard: Option<(u32, NonZeroU32)>,
    depth: u16,
    only: Vec<String>,
    skip: Vec<String>,
    quick: bool,
    deep: bool,
    timeout: Option<f64>,
    first: bool,
}

impl Settings {
    fn keys(&self) -> Result<Keys> {
        let mut keys = self.passwords.iter().cloned().fold(Keys::default(), Keys::password);
        keys = self.wordlists.iter().try_fold(keys, Keys::wordlist)?;
        keys = self.masks.iter().try_fold(keys, |keys, mask| {
            keys.mask(mask).map_err(|error| Failure::option(format!("bad mask {mask:?}: {error}")))
        })?;
        keys = self.rules.iter().try_fold(keys, |keys, path| {
            keys.rules(path).map_err(|error| Failure::option(format!("bad rules {}: {error}", path.display())))
        })?;
        keys = self.key_shard.into_iter().fold(keys, |keys, (index, count)| keys.shard(index, count));
        Ok(if self.seeds { keys.seeds() } else { keys })
    }

    fn extractor(&self) -> Result<warpsmith_extract::Extractor> {
        let mut extractor = warpsmith_extract::Extractor::new(self.place.backend()?);
        extractor = extractor.with_keys(self.keys()?).with_depth(self.depth).skip(&self.skip)?;
        if let Some(pattern) = &self.pattern {
            let pattern = Pattern::new(pattern).map_err(|error| Failure::option(format!("bad pattern: {error}")))?;
            extractor = extractor.with_pattern(pattern);
        }
        extractor = if self.only.is_empty() { extractor } else { extractor.only(&self.only)? };
        extractor = if self.quick { extractor.quick() } else { extractor };
        extractor = if self.deep { extractor.deep() } else { extractor };
        let timeout = self.timeout.map(|seconds| Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX));
        extractor = timeout.into_iter().fold(extractor, warpsmith_extract::Extractor::with_timeout);
        Ok(if self.first { extractor.until_first_flag() } else { extractor })
    }
}

/// The report as JSON, each finding's extension and bytes, and the file's section of a page.
type Searched = (String, Vec<(&'static str, Vec<u8>)>, Vec<u8>);

#[pyclass(frozen, module = "warpsmith._native")]
pub struct Extractor(warpsmith_extract::Extractor);

#[pymethods]
impl Extractor {
    #[new]
    fn new(py: Python, settings: Settings) -> Result<Self> {
        py.detach(|| settings.extractor().map(Self))
    }

    /// `title` is the file's name in a page, if its section is wanted.
    fn search(
        &self,
        py: Python,
        name: &str,
        content: Content,
        title: Option<&str>,
        is_brief: bool,
    ) -> Result<Searched> {
        py.detach(|| {
            // A large archive is then read where it lies. A page needs all of a file at hand.
            let file = match content.on_disk() {
                Some((_, size)) if title.is_none() || size > warpsmith_extract::MAX_FILE_BYTES => Cow::default(),
                _ => content.read()?,
            };
            let report = match content.on_disk() {
                Some((path, _)) => self.0.extract_path(path, None)?,
                None => self.0.extract_named(name, &file)?,
            };
            let section = title.map(|title| section(is_brief, |page| page.add(title, &file, &report))).transpose()?;
            let line = json(&report)?;
            let payloads = report.findings.into_iter().map(|finding| (finding.extension, finding.bytes));
            Ok((line, payloads.collect(), section.unwrap_or_default()))
        })
    }

    /// Tries the keys on these files, each a name and its content, in one pass.
    fn prepare(&self, py: Python, files: Vec<(String, Content)>) -> Result<()> {
        let read = |number: usize| Some((files[number].0.clone(), files[number].1.read().ok()?.into_owned()));
        Ok(py.detach(|| self.0.prepare(files.len(), read)).map(drop)?)
    }

    /// The section of a page on a file that could not be searched.
    #[staticmethod]
    fn failure_section(title: &str, reason: &str) -> Result<Vec<u8>> {
        section(true, |page| page.add_failure(title, reason))
    }
}

fn section(is_brief: bool, add: impl FnOnce(&mut Page<Vec<u8>>) -> io::Result<()>) -> Result<Vec<u8>> {
    let page = Page::new(Vec::new()).map_err(Failure::defect)?;
    let mut page = if is_brief { page.in_brief() } else { page };
    page.get_mut().clear();
    add(&mut page).map_err(Failure::defect)?;
    Ok(std::mem::take(page.get_mut()))
}

/// What stands before a page's sections, and what after them.
#[pyfunction]
pub fn page_frame() -> PyResult<(Vec<u8>, Vec<u8>)> {
    let mut page = Page::new(Vec::new())?;
    Ok((std::mem::take(page.get_mut()), page.finish()?))
}

#[pyfunction]
pub fn replay(py: Python, content: Content, steps: &str) -> Result<Vec<u8>> {
    py.detach(|| {
        let Some((path, _)) = content.on_disk() else { return Ok(warpsmith_extract::replay(&content.read()?, steps)?) };
        let mut bytes = Vec::new();
        let read = io::Read::read_to_end(&mut warpsmith_extract::replay_path(path, steps)?, &mut bytes);
        read.map(|_| bytes).map_err(|error| Failure::of_file(&error, path))
    })
}

#[pyfunction]
pub fn read_layout(py: Python, content: Content, layout: &str, offset: u64, length: Option<usize>) -> Result<Vec<u8>> {
    let layout = layout.parse().map_err(Failure::option)?;
    py.detach(|| Ok(warpsmith_extract::read_stream(&content.read()?, &layout, offset, length)?))
}
