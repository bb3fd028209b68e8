//! `--unpack`: writes the files inside a file as a tree, with an index.
//!
//! Every folder and file is made anew and no link ever is, so no name can lead outside the tree or replace anything.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, BufWriter, Read, Seek, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Serialize;
use sha2::{Digest, Sha256};
use warpsmith_extract::{UnpackError, Unpacked, Unpacker};

use super::inputs::Input;
use crate::terminal::{self, counted, inert};
use crate::{Status, files, output, signals};

const INDEX: &str = "index.jsonl";
/// Leaves room for a number and an ending in the 255 bytes that file systems allow.
const NAME_BYTES: usize = 200;
/// Systems refuse paths of a few times this length, so deeper files start again near the top.
const PATH_BYTES: usize = 600;

/// `is_quiet` keeps standard output free for a search that follows.
pub fn run(folder: &Path, inputs: &[Input], unpacker: &Unpacker, is_quiet: bool) -> Result<Status> {
    output::prepare_folder(folder)?;
    let mut out = if is_quiet { terminal::Output::beside_data() } else { terminal::Output::default() };
    let (mut has_files, mut has_failed) = (false, false);
    for Input { path, problem, is_in_folder } in inputs {
        let name = path.to_string_lossy();
        if *is_in_folder && path.metadata().is_ok_and(|own| own.len() == 0) {
            continue;
        }
        let mut tree = Tree::new(folder, path);
        let unpacked = match problem {
            Some(problem) => Err(anyhow::anyhow!("{problem:#}")),
            None => match on_disk(path)
                .map(|copy| unpacker.unpack(copy.as_deref().unwrap_or(path), |file| tree.add(file)))
            {
                Ok(Err(UnpackError::Output(error))) => {
                    return Err(error).with_context(|| format!("cannot write to {}", folder.display()));
                }
                unpacked => unpacked.and_then(|own| Ok(own?)),
            },
        };
        tree.index
            .iter_mut()
            .try_for_each(Write::flush)
            .with_context(|| format!("cannot write to {}", folder.display()))?;
        let gaps = unpacked.unwrap_or_else(|error| vec![format!("{error:#}")]);
        let verdict = match tree.folders.get(&(0, String::new())) {
            Some(root) => format!("{} in {}", counted(tree.files, "file"), root.display()),
            None if gaps.is_empty() => "no file inside it".into(),
            None => "not unpacked".into(),
        };
        writeln!(out, "{}", inert(&format!("{name}: {verdict}")))?;
        gaps.iter().try_for_each(|gap| writeln!(out, "  warning: {}", inert(gap)))?;
        has_files |= tree.files > 0;
        has_failed |= tree.files == 0 && !gaps.is_empty();
    }
    Ok(match (has_failed, has_files) {
        (true, _) => Status::Failure,
        (_, true) => Status::Success,
        _ => Status::Negative,
    })
}

/// A copy of what comes through a pipe.
fn on_disk(path: &Path) -> Result<Option<tempfile::TempPath>> {
    if path.is_file() && !files::is_standard_stream(path) {
        return Ok(None);
    }
    let (bytes, mut copy) = (super::read_file(path)?, signals::temporary(tempfile::NamedTempFile::new)?);
    copy.write_all(&bytes)?;
    Ok(Some(copy.into_temp_path()))
}

struct Tree {
    /// By the number of the file that they lie in, and by their path in that file.
    folders: HashMap<(usize, String), PathBuf>,
    /// Where each file's folder is to be made, once something is found in it.
    places: HashMap<usize, (PathBuf, String)>,
    /// How many of each name a folder has, so that thousands of one name do not each try all the others.
    copies: HashMap<PathBuf, u64>,
    index: Option<BufWriter<File>>,
    files: usize,
    buffer: Vec<u8>,
}

#[derive(Serialize)]
struct Row<'a> {
    /// From the folder that has the index.
    path: &'a str,
    name: &'a str,
    format: &'a str,
    length: usize,
    sha256: String,
    steps: &'a [String],
}

impl Tree {
    fn new(folder: &Path, input: &Path) -> Self {
        let name = input
            .file_name()
            .filter(|name| *name != files::STANDARD_STREAM)
            .map_or("stdin".into(), |own| own.to_string_lossy());
        let places = HashMap::from([(0, (folder.to_owned(), safe(&name) + ".unpacked"))]);
        Self {
            folders: HashMap::new(),
            places,
            copies: HashMap::new(),
            index: None,
            files: 0,
            buffer: vec![0; 1 << 17],
        }
    }

    /// Makes something under the first name that is free of `name`, `name (2)` and so on.
    fn make<T>(
        &mut self,
        folder: &Path,
        name: &str,
        make: impl Fn(&Path) -> io::Result<T>,
    ) -> io::Result<(PathBuf, T)> {
        let (stem, extension) = name.split_at(name.rfind('.').filter(|&dot| dot > 0).unwrap_or(name.len()));
        let mut path = folder.join(name);
        loop {
            match make(&path) {
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {
                    let copy = self.copies.entry(folder.join(name)).and_modify(|copy| *copy += 1).or_insert(2);
                    path = folder.join(format!("{stem} ({copy}){extension}"));
                }
                made => return made.map(|made| (path, made)),
            }
        }
    }

    fn make_folder(&mut self, above: &Path, name: &str) -> io::Result<PathBuf> {
        let root = self.folders.get(&(0, String::new()));
        let above = match root.filter(|root| above.as_os_str().len() > root.as_os_str().len() + PATH_BYTES) {
            Some(_) => self.folder(0, "[deeper]")?,
            None => above.to_owned(),
        };
        self.make(&above, name, |path| fs::create_dir(path)).map(|(path, ())| path)
    }

    /// The folder at `path` in the file of this number.
    fn folder(&mut self, file: usize, path: &str) -> io::Result<PathBuf> {
        if let Some(known) = self.folders.get(&(file, path.into())) {
            return Ok(known.clone());
        }
        let mut folder = match self.folders.get(&(file, String::new())) {
            Some(top) => top.clone(),
            None => {
                let (above, name) = self.places.remove(&file).ok_or(io::ErrorKind::NotFound)?;
                let top = self.make_folder(&above, &name)?;
                self.index =
                    self.index.take().map_or_else(|| File::create_new(top.join(INDEX)).map(BufWriter::new), Ok)?.into();
                self.folders.insert((file, String::new()), top.clone());
                top
            }
        };
        let mut end = 0;
        for name in path.split('/') {
            end += name.len() + 1;
            let key = (file, path[..end - 1].to_owned());
            folder = match self.folders.get(&key) {
                Some(known) => known.clone(),
                None if matches!(name, "" | ".") => continue,
                None => self.make_folder(&folder, &safe(name))?,
            };
            self.folders.insert(key, folder.clone());
        }
        Ok(folder)
    }

    fn add(&mut self, file: Unpacked) -> io::Result<()> {
        let (above, name) = file.name.rsplit_once('/').unwrap_or(("", file.name));
        let (folder, name) = (self.folder(file.parent, above)?, safe(name));
        let Some(bytes) = file.bytes else {
            self.places.insert(file.number, (folder, name));
            return Ok(());
        };
        let (path, mut written) = self.make(&folder, &name, |path| File::create_new(path))?;
        let sha256 = self.copy(bytes, &mut written).inspect_err(|_| _ = fs::remove_file(&path))?;
        self.places.insert(file.number, (folder, name + ".unpacked"));
        self.files += 1;
        let own = path.strip_prefix(&self.folders[&(0, String::new())]).unwrap_or(&path).to_string_lossy();
        let row =
            Row { path: &own, name: file.name, format: file.format, length: file.length, sha256, steps: &file.steps };
        self.index.iter_mut().try_for_each(|index| index.write_all(terminal::json_line(&row)?.as_bytes()))
    }

    /// Gives the hash. Long runs of zeros become holes.
    fn copy(&mut self, from: &mut dyn Read, to: &mut File) -> io::Result<String> {
        let (mut hash, mut length, mut ends_in_hole) = (Sha256::new(), 0, false);
        while let count @ 1.. = from.read(&mut self.buffer)? {
            let bytes = &self.buffer[..count];
            hash.update(bytes);
            (length, ends_in_hole) = (length + count as u64, count >= 1 << 16 && warpsmith_formats::is_blank(bytes));
            if ends_in_hole { to.seek_relative(count as i64) } else { to.write_all(bytes) }?;
        }
        ends_in_hole.then(|| to.set_len(length)).transpose()?;
        Ok(data_encoding::HEXLOWER.encode(&hash.finalize()))
    }
}

/// One part of a path that any system takes, and that is plain text in a terminal.
fn safe(name: &str) -> String {
    let options = sanitize_filename::Options { windows: true, truncate: false, replacement: "_" };
    let name = sanitize_filename::sanitize_with_options(warpsmith_extract::inert(name, |_| "_".into()), options);
    let name = name.strip_prefix('-').map_or(name.clone(), |rest| format!("_{rest}"));
    match name.len() {
        0 => "_".into(),
        1..=NAME_BYTES => name,
        _ => format!(
            "{}…{}",
            &name[..name.floor_char_boundary(NAME_BYTES - 40)],
            &name[name.ceil_char_boundary(name.len() - 32)..]
        ),
    }
}
