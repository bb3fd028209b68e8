//! The one rule for the files that commands write: an output replaces only an earlier output of its own kind, and never
//! an input. It gets its name only when it is whole.

use std::fs::{File, Metadata};
use std::io::{self, BufReader, BufWriter, IsTerminal, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use same_file::Handle;
use tempfile::NamedTempFile;

use crate::{files, signals, terminal};

/// What a command writes to a file.
#[derive(Clone, Copy)]
pub struct Kind {
    /// In words that follow "is not", such as `a witness`.
    pub name: &'static str,
    /// Whether a file with these contents is an earlier output of this kind.
    pub recognises: fn(&mut dyn Read) -> bool,
    /// Whether it is binary data that gives a secret away, so that no terminal shows it and only its owner reads it.
    pub is_secret: bool,
}

impl Kind {
    /// Whether `path` is a file of this kind.
    pub fn is_at(self, path: &Path) -> bool {
        path.is_file() && File::open(path).is_ok_and(|file| (self.recognises)(&mut BufReader::new(file)))
    }

    fn check_replaceable(self, path: &Path) -> Result<()> {
        // An empty file is what `mktemp` and a shell's redirection leave.
        let is_free = path.metadata().map_or(true, |found| found.len() == 0);
        ensure!(is_free || self.is_at(path), "a file of that name exists and is not {}; it is kept", self.name);
        Ok(())
    }
}

/// Whether `marker` stands in the first kibibyte.
pub fn starts_near(file: &mut dyn Read, marker: &str) -> bool {
    let mut head = Vec::new();
    file.take(1024).read_to_end(&mut head).is_ok() && String::from_utf8_lossy(&head).contains(marker)
}

pub fn starts_with(file: &mut dyn Read, magic: &[u8; 4]) -> bool {
    let mut start = [0; 4];
    file.read_exact(&mut start).is_ok() && start == *magic
}

/// Whether both paths lead to one file, by whatever links, or would once it is made.
pub fn is_same_file(output: &Path, other: &Path) -> bool {
    // Opening a pipe would wait for its other end, so only plain files are compared by their identity.
    if output.is_file() && files::is_standard_stream(other) {
        return Handle::from_path(output).is_ok_and(|own| Handle::stdin().is_ok_and(|input| own == input));
    }
    match (output.is_file(), other.is_file()) {
        (true, true) => same_file::is_same_file(output, other).unwrap_or(false),
        (false, false) => resolved(output).is_ok_and(|own| resolved(other).is_ok_and(|other| own == other)),
        _ => false,
    }
}

/// The path without links, as far as it exists.
fn resolved(path: &Path) -> io::Result<PathBuf> {
    let path = std::path::absolute(path)?;
    match (path.canonicalize(), path.parent().zip(path.file_name())) {
        (Err(_), Some((folder, name))) => Ok(folder.canonicalize()?.join(name)),
        (whole, _) => whole,
    }
}

/// A file in `folder` that vanishes unless it is given its name.
pub fn draft(folder: &Path, is_secret: bool) -> io::Result<NamedTempFile> {
    let mut options = File::options();
    options.write(true).create_new(true);
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, if is_secret { 0o600 } else { 0o666 });
    #[cfg(not(unix))]
    let _ = is_secret;
    signals::temporary(|| tempfile::Builder::new().prefix(".warpsmith-").make_in(folder, |path| options.open(path)))
}

/// An output that the user named.
pub struct Output {
    path: PathBuf,
    kind: Kind,
    sink: Sink,
}

enum Sink {
    /// With the file that it will replace.
    Draft(BufWriter<NamedTempFile>, PathBuf),
    /// A pipe or a character device, which is opened by the first write.
    Stream(Option<BufWriter<File>>),
    Standard(BufWriter<terminal::Output>),
}

impl Output {
    /// Fails before any work is done if `path` cannot be written, holds something else, or is one of the command's
    /// `other_files`. A path of `-` is standard output.
    pub fn new<'a>(path: &Path, kind: Kind, other_files: impl IntoIterator<Item = &'a Path>) -> Result<Self> {
        let sink = || {
            if files::is_standard_stream(path) {
                ensure!(!kind.is_secret || !io::stdout().is_terminal(), "{} is not shown in a terminal", kind.name);
                return Ok(Sink::Standard(BufWriter::new(terminal::Output::default())));
            }
            match path.metadata() {
                Ok(found) if found.is_dir() => bail!("it is a folder"),
                Ok(found) if is_disk(&found) => bail!("it is a disk"),
                Ok(found) if !found.is_file() => return Ok(Sink::Stream(None)),
                _ => {}
            }
            let is_taken = other_files.into_iter().any(|other| is_same_file(path, other));
            ensure!(!is_taken, "it is also another of the command's files");
            kind.check_replaceable(path)?;
            let target = resolved(path)?;
            let old = target.metadata().ok();
            // The draft is private until it has the permissions of the file that it replaces.
            let draft = draft(target.parent().unwrap_or(&target), kind.is_secret || old.is_some())?;
            old.map(|old| draft.as_file().set_permissions(old.permissions())).transpose()?;
            Ok(Sink::Draft(BufWriter::new(draft), target))
        };
        Ok(Self { sink: sink().with_context(|| cannot_write(path))?, path: path.to_owned(), kind })
    }

    /// Gives the file its name.
    pub fn commit(mut self) -> Result<()> {
        self.flush()?;
        let Sink::Draft(draft, target) = self.sink else { return Ok(()) };
        // Another file may have taken the name during the work.
        let persisted = self.kind.check_replaceable(&target).and_then(|()| Ok(draft.into_parts().0.persist(target)?));
        persisted.map(drop).with_context(|| cannot_write(&self.path))
    }

    fn with_sink<T>(&mut self, work: impl FnOnce(&mut dyn Write) -> io::Result<T>) -> io::Result<T> {
        let outcome = match &mut self.sink {
            Sink::Standard(out) => return work(out),
            Sink::Draft(draft, _) => work(draft),
            Sink::Stream(Some(stream)) => work(stream),
            Sink::Stream(unopened) => {
                File::create(&self.path).and_then(|own| work(unopened.insert(BufWriter::new(own))))
            }
        };
        outcome.map_err(|error| io::Error::new(error.kind(), format!("{}: {error}", cannot_write(&self.path))))
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.with_sink(|sink| sink.write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.with_sink(|sink| sink.flush())
    }
}

#[cfg(unix)]
fn is_disk(found: &Metadata) -> bool {
    std::os::unix::fs::FileTypeExt::is_block_device(&found.file_type())
}

#[cfg(not(unix))]
fn is_disk(_: &Metadata) -> bool {
    false
}

fn cannot_write(path: &Path) -> String {
    format!("cannot write {}", path.display())
}

/// Makes a folder for outputs, and fails at once if no file can be made in it.
pub fn prepare_folder(folder: &Path) -> Result<()> {
    ensure!(!files::is_standard_stream(folder), "- stands for standard output, and a folder is needed here");
    std::fs::create_dir_all(folder).with_context(|| format!("cannot make the folder {}", folder.display()))?;
    draft(folder, false).map(drop).with_context(|| format!("cannot write to {}", folder.display()))
}
