//! The files that `files/containers/make.sh` has made with the formats' own tools.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use crate::{Contents, Standing};

static FILES: LazyLock<BTreeMap<String, Vec<u8>>> =
    LazyLock::new(|| unpacked(include_bytes!("files/containers/made.tar.xz")));

pub fn unpacked(packed: &[u8]) -> BTreeMap<String, Vec<u8>> {
    let mut archive = tar::Archive::new(lzma_rust2::XzReader::new(packed, false));
    let read = |entry: std::io::Result<tar::Entry<_>>| {
        let (mut entry, mut bytes) = (entry.unwrap(), Vec::new());
        std::io::Read::read_to_end(&mut entry, &mut bytes).unwrap();
        (entry.path().unwrap().display().to_string(), bytes)
    };
    archive.entries().unwrap().map(read).collect()
}

pub fn made(name: &str) -> &'static [u8] {
    &FILES[name]
}

/// Those with a part of their name.
pub fn made_like(part: &str) -> Vec<(&'static str, &'static [u8])> {
    let found =
        Vec::from_iter(FILES.iter().filter(|(name, _)| name.contains(part)).map(|(name, own)| (&**name, &own[..])));
    assert!(!found.is_empty(), "{part}");
    found
}

/// What `seq` prints.
pub fn lines(numbers: std::ops::RangeInclusive<u32>) -> Vec<u8> {
    numbers.flat_map(|number| format!("{number}\n").into_bytes()).collect()
}

pub fn names(contents: &Contents) -> Vec<&str> {
    contents.members.iter().filter_map(|member| member.name.as_deref()).collect()
}

#[track_caller]
pub fn member(contents: &Contents, name: &str) -> Vec<u8> {
    let found = contents.members.iter().find(|member| member.name.as_deref().unwrap_or_default().ends_with(name));
    found.unwrap_or_else(|| panic!("{name}: {:?} {:?}", contents.members, contents.gaps)).to_vec()
}

/// Those of its members that have this standing.
pub fn standing_as(contents: &Contents, standing: Standing) -> Vec<Vec<u8>> {
    contents.members.iter().filter(|member| member.standing == standing).map(|member| member.to_vec()).collect()
}

pub fn holds(bytes: &[u8], part: impl AsRef<[u8]>) -> bool {
    memchr::memmem::find(bytes, part.as_ref()).is_some()
}
