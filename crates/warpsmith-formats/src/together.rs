//! Files that are opened together: the volumes of a split archive, and a capture with the log of its TLS keys.

use std::fs::File;
use std::path::Path;

use crate::capture::keylog::{self, KeyLog};
use crate::{Blob, Tape, capture};

/// The files beside one, on a disk or in an archive.
pub trait Folder {
    /// The size of the one of this name, if there is one.
    fn size(&self, name: &str) -> Option<u64>;
    /// Its bytes.
    fn file(&self, name: &str) -> Option<Blob>;
    /// The names of all.
    fn names(&self) -> Vec<String>;
}

impl Folder for &Path {
    fn size(&self, name: &str) -> Option<u64> {
        self.join(name).metadata().ok().filter(|own| own.is_file()).map(|own| own.len())
    }

    fn file(&self, name: &str) -> Option<Blob> {
        // Opening a pipe would wait for its other end.
        self.size(name).and_then(|_| File::open(self.join(name)).and_then(Blob::of_file).ok())
    }

    fn names(&self) -> Vec<String> {
        let entries = self.join(".").read_dir().into_iter().flatten().flatten();
        entries.filter_map(|entry| entry.file_name().into_string().ok()).collect()
    }
}

/// Several files as one.
pub struct Together {
    /// End to end.
    pub bytes: Blob,
    /// Those that are of no use by themselves.
    pub names: Vec<String>,
}

const MOST_VOLUMES: usize = 10_000;

/// Whether a file with these first bytes is a capture.
pub fn is_capture(head: &[u8]) -> bool {
    [&capture::PCAP, &capture::PCAPNG].iter().any(|format| format.measure(&mut Tape::of(head)).is_some())
}

/// The volumes that the file of this name is the first of. For ZIP it may also be the last.
pub fn volumes(name: &str, folder: &dyn Folder) -> Option<Together> {
    let (stem, extension) = name.rsplit_once('.')?;
    let is_upper = extension.contains(|own: char| own.is_ascii_uppercase());
    let named =
        |extension: &str| format!("{stem}.{}", if is_upper { extension.to_uppercase() } else { extension.into() });
    let row = |first: usize, name: &dyn Fn(usize) -> String| {
        Vec::from_iter((first..first + MOST_VOLUMES).map(name).take_while(|name| folder.size(name).is_some()))
    };
    let lower = extension.to_ascii_lowercase();
    let numbered = |first| row(first, &|number| named(&format!("{number:0width$}", width = lower.len())));
    let part = stem.rsplit_once(".part").filter(|(_, number)| number.parse() == Ok(1u32));
    let names = match (&*lower, part) {
        ("zip" | "z01", _) => [row(1, &|number| named(&format!("z{number:02}"))), vec![named("zip")]].concat(),
        ("rar", Some((stem, first))) => {
            row(1, &|number| format!("{stem}.part{number:0width$}.{extension}", width = first.len()))
        }
        ("rar", None) => [vec![name.into()], row(0, &|number| named(&format!("r{number:02}")))].concat(),
        ("aa", _) => row(0, &|number| {
            named(&String::from_iter([number / 26 % 26, number % 26].map(|own| char::from(b'a' + own as u8))))
        }),
        ("000" | "00", _) => numbered(0),
        ("001" | "01", _) if folder.size(&named(&lower.replace('1', "0"))).is_none() => numbered(1),
        _ => return None,
    };
    let [first, middle @ .., last] = &names[..] else { return None };
    if !matches!(&*lower, "zip" | "z01" | "rar") {
        // Files that are only numbered have sizes of their own, and each is whole.
        let size = folder.size(first);
        let is_cut_evenly = middle.iter().all(|name| folder.size(name) == size) && folder.size(last) <= size;
        let is_whole = |file: Blob| crate::identify_on(&mut file.tape()).is_some_and(|(_, own)| own.damage.is_none());
        (is_cut_evenly && !is_whole(folder.file(first)?)).then_some(())?;
    }
    let files: Vec<_> = names.iter().map(|name| folder.file(name)).collect::<Option<_>>()?;
    Some(Together { bytes: Blob::joined(files), names })
}

/// The capture of this name, followed by the key logs beside it, if there are any.
pub fn with_key_logs(name: &str, folder: &dyn Folder) -> Option<Together> {
    /// In a larger folder, only the files whose names suggest it are looked into, and of large files only those too.
    const FEW: usize = 64;
    const SMALL: u64 = 1 << 20;
    let mut names = folder.names();
    names.sort();
    let are_few = names.len() <= FEW;
    let may_be_one = |own: &&String| {
        let is_likely = ["key", "secret", "ssl", "tls"].iter().any(|word| own.to_lowercase().contains(word));
        let most = if is_likely { keylog::LONGEST as u64 } else { SMALL };
        *own != name && (are_few || is_likely) && folder.size(own).is_some_and(|size| size <= most)
    };
    let logs =
        names.iter().filter(may_be_one).take(4 * FEW).filter_map(|name| folder.file(name)).filter(KeyLog::is_one);
    let logs = Vec::from_iter(logs.flat_map(|log| [Blob::from(&b"\n"[..]), log]));
    (!logs.is_empty()).then_some(())?;
    Some(Together { bytes: Blob::joined([folder.file(name)?].into_iter().chain(logs)), names: vec![name.into()] })
}
