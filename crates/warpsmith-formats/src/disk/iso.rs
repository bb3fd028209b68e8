//! ISO 9660 (ECMA-119), with the long names of Rock Ridge and Joliet.

use std::collections::{HashSet, VecDeque};

use super::volume::{Endless, Path, Runs, Volume, wide_name};
use crate::bytes::{clip, le32, tail};
use crate::format::Opened;
use crate::{Blob, Class, Format, Options, metadata};

pub(crate) static ISO: Format = Format::lazy("iso", Class::Archive, open);

const SECTOR: usize = 2048;
const PRIMARY: u8 = 1;
const SUPPLEMENTARY: u8 = 2;

fn open(image: &Blob, options: &Options) -> Opened {
    let sectors = (16..80).map(|sector| image.slice(sector * SECTOR..usize::MAX).head(SECTOR));
    let descriptors: Vec<_> =
        sectors.take_while(|own| matches!(clip(own, 1, 3), b"CD0" | b"BEA" | b"NSR" | b"TEA")).collect();
    let of_kind =
        |kind| descriptors.iter().filter(move |own| own.len() == SECTOR && own[0] == kind && &own[1..6] == b"CD001");
    let Some(primary) = of_kind(PRIMARY).next() else { return Ok(None) };
    let length = SECTOR * le32(primary, 80).unwrap_or(0) as usize;
    Volume::open("iso", image, length, options, |volume| {
        for (name, at, length) in [("Label", 40, 32), ("Publisher", 318, 128), ("Preparer", 446, 128)] {
            volume.contents().add_field(None, name, metadata::text(clip(primary, at, length)).trim(), name == "Label");
        }
        let root = |descriptor: &[u8]| Record::read(tail(descriptor, 156)).map(|own| own.runs).unwrap_or_default();
        let has_rock_ridge =
            Record::read(&volume.read(&root(primary))?).is_some_and(|own| own.extensions.starts_with(b"SP"));
        let mut trees = Vec::from_iter(of_kind(SUPPLEMENTARY).map(|own| (root(own), &own[88..90] == b"%/")));
        // Each tree may have files that the others lack. The one with the best names comes first.
        trees.insert(if has_rock_ridge { 0 } else { trees.len() }, (root(primary), false));
        let mut known = HashSet::new();
        for (number, (root, is_wide)) in trees.into_iter().enumerate() {
            add_tree(root, is_wide, number == 0, &mut known, volume)?;
        }
        if descriptors.iter().any(|own| clip(own, 1, 3) == b"NSR") && volume.contents().members.len() <= 1 {
            volume.contents().leave_out("the disc's files are listed only by UDF, which is not read; they are carved");
        }
        Ok(())
    })
}

struct Record<'a> {
    runs: Runs,
    start: usize,
    flags: u8,
    name: &'a [u8],
    /// Rock Ridge's entries.
    extensions: &'a [u8],
}

impl<'a> Record<'a> {
    const DIRECTORY: u8 = 0x02;
    const GOES_ON: u8 = 0x80;

    fn read(bytes: &'a [u8]) -> Option<Self> {
        let own = bytes.get(..usize::from(*bytes.first()?)).filter(|own| own.len() > 33)?;
        let (start, name) = (SECTOR * (le32(own, 2)? as usize + usize::from(own[1])), clip(own, 33, own[32].into()));
        let extensions = tail(own, (33 + name.len()).next_multiple_of(2));
        Some(Self { runs: Runs::one(start, le32(own, 10)? as usize), start, flags: own[25], name, extensions })
    }
}

/// What Rock Ridge says of a record.
#[derive(Default)]
struct RockRidge {
    name: Vec<u8>,
    is_link: bool,
    is_compressed: bool,
    /// A directory that lies too deep is moved, and a record in its true place points to it.
    is_moved: bool,
    moved_to: Option<usize>,
}

impl RockRidge {
    fn read(mut entries: Vec<u8>, volume: &mut Volume) -> Result<Self, Endless> {
        let mut own = Self::default();
        for _ in 0..8 {
            let (mut rest, mut next) = (&entries[..], None);
            while let Some((entry, after)) = rest.get(2).and_then(|&length| rest.split_at_checked(length.max(4).into()))
            {
                let word = |at| le32(entry, at).unwrap_or(0) as usize;
                match &entry[..2] {
                    b"NM" => own.name.extend(tail(entry, 5)),
                    b"SL" => own.is_link = true,
                    b"ZF" => own.is_compressed = true,
                    b"RE" => own.is_moved = true,
                    b"CL" => own.moved_to = Some(SECTOR * word(4)),
                    b"CE" => next = Some(Runs::one(SECTOR * word(4) + word(12), word(20).min(SECTOR))),
                    _ => {}
                }
                rest = after;
            }
            let Some(next) = next else { break };
            entries = volume.read(&next)?;
        }
        Ok(own)
    }
}

/// `known` has the starts of the files and directories so far.
fn add_tree(
    root: Runs,
    is_wide: bool,
    is_first: bool,
    known: &mut HashSet<usize>,
    volume: &mut Volume,
) -> Result<(), Endless> {
    let mut directories = VecDeque::from([(Path::default(), root)]);
    while let Some((path, runs)) = directories.pop_front() {
        let (directory, mut pieces) = (volume.read(&runs)?, Runs::default());
        let records = directory.chunks(SECTOR).flat_map(|sector| {
            std::iter::successors(Some(sector), |rest| rest.get(usize::from(*rest.first()?)..)).map_while(Record::read)
        });
        for record in records.filter(|record| !matches!(record.name, [0 | 1])) {
            let rock_ridge = RockRidge::read(record.extensions.to_vec(), volume)?;
            let name = match &rock_ridge.name[..] {
                [] if is_wide => wide_name(record.name, u16::from_be_bytes),
                [] => metadata::text(record.name).into(),
                own => metadata::text(own).into(),
            };
            let own = path.child(name.strip_suffix(";1").map_or(&name, |own| own.trim_end_matches('.')), false);
            if record.flags & Record::DIRECTORY != 0 || rock_ridge.moved_to.is_some() {
                let first = rock_ridge.moved_to.map(|at| volume.image.slice(at..usize::MAX).head(256));
                let record = first.as_deref().and_then(Record::read).unwrap_or(record);
                if !rock_ridge.is_moved && known.insert(record.start) {
                    volume.add_folder(&own)?;
                    directories.push_back((own, record.runs));
                }
                continue;
            }
            pieces.0.extend(record.runs.0);
            if record.flags & Record::GOES_ON == 0 {
                let mut runs = std::mem::take(&mut pieces);
                let size = runs.len();
                runs.0.last_mut().into_iter().for_each(|last| last.length = last.length.next_multiple_of(SECTOR));
                if (size > 0 && known.insert(record.start) || is_first) && !rock_ridge.is_link {
                    volume.add_file(&own, &runs, size)?;
                }
                if rock_ridge.is_compressed {
                    volume.contents().leave_out(format!("{:?} is under zisofs, which is not read", own.name));
                }
            }
        }
    }
    Ok(())
}
