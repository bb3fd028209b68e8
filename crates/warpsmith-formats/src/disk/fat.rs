//! FAT12, FAT16 and FAT32, after Microsoft's specification.

use std::collections::VecDeque;

use super::volume::{Endless, Path, Runs, Volume, wide_name};
use crate::bytes::{le16, le32};
use crate::format::Opened;
use crate::{Blob, Class, Format, Options, Parsed, Signature, Tape};

pub(crate) static FAT: Format = Format {
    extensions: &["img"],
    signatures: &[Signature::new(54, b"FAT1").rare(), Signature::new(82, b"FAT32   ").rare()],
    measure: |tape| Geometry::read(tape).map(|own| Parsed::new(own.length, 64.0)),
    ..Format::lazy("fat", Class::Archive, open)
};

const DELETED: u8 = 0xE5;

/// The table that chains clusters, as exFAT has it too.
pub(super) struct Clusters<'a> {
    tape: Tape<'a>,
    table: usize,
    /// Of an entry: 12, 16, 28 in 32, or all 32.
    bits: usize,
    /// Where cluster 2 starts, which is the first.
    heap: usize,
    pub size: usize,
    /// A bit for each cluster that a chain has been through, so that none loops or shares one.
    taken: Vec<u64>,
    /// The number after the last.
    pub end: usize,
}

impl<'a> Clusters<'a> {
    pub fn new(image: &'a Blob, table: usize, bits: usize, heap: usize, size: usize, count: usize) -> Self {
        let end = 2 + count.min(image.len().saturating_sub(heap).div_ceil(size));
        Self { tape: image.tape(), table, bits, heap, size, taken: vec![0; end.div_ceil(64)], end }
    }

    pub fn position(&self, cluster: usize) -> Option<usize> {
        (2..self.end).contains(&cluster).then(|| self.heap + (cluster - 2) * self.size)
    }

    fn next(&mut self, cluster: usize) -> Option<usize> {
        Some(match self.bits {
            12 => self.tape.le::<2>(self.table + cluster * 3 / 2)? >> (4 * (cluster % 2)) & 0xFFF,
            16 => self.tape.le::<2>(self.table + 2 * cluster)?,
            bits => self.tape.le::<4>(self.table + 4 * cluster)? & ((1 << bits) - 1),
        })
    }

    /// Says whether nothing had it before.
    pub fn take(&mut self, cluster: usize) -> bool {
        let Some(word) = self.taken.get_mut(cluster / 64) else { return false };
        std::mem::replace(word, *word | 1 << (cluster % 64)) >> (cluster % 64) & 1 == 0
    }

    /// The chain from `cluster` on, until it has `length` bytes.
    pub fn chain(&mut self, mut cluster: usize, length: usize) -> Runs {
        let mut runs = Runs::default();
        for _ in 0..length.div_ceil(self.size) {
            let Some(at) = self.position(cluster).filter(|_| self.take(cluster)) else { break };
            runs.push(Some(at), self.size);
            cluster = self.next(cluster).unwrap_or(0);
        }
        runs
    }

    /// Only the first cluster of a deleted directory is known. The others are free ones that start with deleted entries.
    fn lost_directories(&mut self, image: &Blob) -> impl Iterator<Item = Runs> {
        let (heap, size, end) = (self.heap, self.size, self.end);
        let filled = image.slice(heap..usize::MAX).filled().into_iter();
        filled.flat_map(move |own| 2 + own.start.div_ceil(size)..end.min(2 + own.end.div_ceil(size))).filter_map(
            move |cluster| {
                let at = self.position(cluster).filter(|_| self.next(cluster) == Some(0))?;
                let is_entry = |own: &[u8]| {
                    own[0] == DELETED && matches!(own[11], Entry::LONG_NAME | 0x10 | 0x20) && own[12] & !0x18 == 0
                };
                let head = image.slice(at..usize::MAX).head(64);
                (head.len() == 64 && is_entry(&head) && (head[32] == 0 || is_entry(&head[32..])) && self.take(cluster))
                    .then(|| Runs::one(at, size))
            },
        )
    }

    /// Deleting a file frees its chain, so it is taken to have had the free clusters from its first on.
    fn recover(&mut self, first: usize, length: usize, volume: &mut Volume) -> Result<Runs, Endless> {
        let (mut runs, mut wanted) = (Runs::default(), length.div_ceil(self.size));
        for cluster in first..self.end {
            let is_free = self.next(cluster) == Some(0);
            if wanted == 0 || cluster == first && !is_free {
                break;
            }
            volume.spend(1)?;
            if let Some(at) = self.position(cluster).filter(|_| is_free) {
                runs.push(Some(at), self.size);
                wanted -= 1;
            }
        }
        Ok(runs)
    }
}

struct Geometry {
    length: usize,
    table: usize,
    bits: usize,
    /// The root directory of FAT12 and FAT16 lies between the tables and the clusters.
    root: std::ops::Range<usize>,
    root_cluster: usize,
    cluster: usize,
}

impl Geometry {
    fn read(tape: &mut Tape) -> Option<Self> {
        let sector = tape.le::<2>(11).filter(|size| matches!(size, 512 | 1024 | 2048 | 4096))?;
        let cluster = sector * tape.le::<1>(13).filter(|sectors| sectors.is_power_of_two())?;
        let table = sector * tape.le::<2>(14).filter(|&reserved| reserved > 0)?;
        let copies = tape.le::<1>(16).filter(|copies| (1..=4).contains(copies))?;
        let media = tape.byte(21).filter(|media| matches!(media, 0xF0 | 0xF8..))?;
        let (short_table, short_length) = (tape.le::<2>(22)?, tape.le::<2>(19)?);
        let table_length = sector * if short_table > 0 { short_table } else { tape.le::<4>(36)? };
        let length = sector * if short_length > 0 { short_length } else { tape.le::<4>(32)? };
        let root = table + copies * table_length;
        let root = root..root + (32 * tape.le::<2>(17)?).next_multiple_of(sector);
        (table_length > 0 && root.end < length && tape.array::<2>(table)?.iter().all(|&own| own >= media.min(0xF0)))
            .then_some(())?;
        let bits = match (length - root.end) / cluster {
            _ if short_table == 0 => 28,
            ..4085 => 12,
            _ => 16,
        };
        Some(Self { length, table, bits, root, root_cluster: tape.le::<4>(44)?, cluster })
    }
}

fn open(image: &Blob, options: &Options) -> Opened {
    let Some(Geometry { length, table, bits, root, root_cluster, cluster }) = Geometry::read(&mut image.tape()) else {
        return Ok(None);
    };
    let mut clusters = Clusters::new(image, table, bits, root.end, cluster, (length - root.end) / cluster);
    let root = if bits == 28 { clusters.chain(root_cluster, usize::MAX) } else { Runs::one(root.start, root.len()) };
    Volume::open("fat", image, length, options, |volume| {
        let mut directories = VecDeque::from([(Path::default(), root)]);
        let (mut has_lost_entries, mut has_looked) = (false, false);
        while let Some((path, runs)) = directories.pop_front() {
            let directory = volume.read(&runs)?;
            has_lost_entries |= path.is_deleted && directory.last_chunk::<32>().is_some_and(|last| last[0] != 0);
            for entry in entries(&directory) {
                let first = if bits == 28 { entry.first } else { entry.first & 0xFFFF };
                let own = path.child(&entry.name, entry.is_deleted);
                if entry.attributes & Entry::LABEL != 0 {
                    volume.contents().add_field(None, "Label", &entry.name, true);
                } else if entry.attributes & Entry::DIRECTORY != 0 {
                    volume.add_folder(&own)?;
                    let runs = match own.is_deleted {
                        false => clusters.chain(first, usize::MAX),
                        true => clusters.recover(first, 1, volume)?,
                    };
                    let is_still_one = || runs.bytes(image).head(2) == b". " && clusters.take(first);
                    directories.extend((!own.is_deleted || { is_still_one }()).then_some((own, runs)));
                } else if own.is_deleted {
                    let runs = clusters.recover(first, entry.size, volume)?;
                    volume.add_file(&own, &runs, entry.size)?;
                } else {
                    volume.add_file(&own, &clusters.chain(first, entry.size), entry.size)?;
                }
            }
            if directories.is_empty()
                && std::mem::take(&mut has_lost_entries)
                && !std::mem::replace(&mut has_looked, true)
            {
                let lost = Path { name: "[no directory]".into(), is_deleted: true };
                directories.extend(clusters.lost_directories(image).map(|runs| (lost.clone(), runs)));
            }
        }
        Ok(())
    })
}

struct Entry {
    name: String,
    is_deleted: bool,
    attributes: u8,
    first: usize,
    size: usize,
}

impl Entry {
    const LABEL: u8 = 0x08;
    const DIRECTORY: u8 = 0x10;
    const LONG_NAME: u8 = 0x0F;
}

fn entries(directory: &[u8]) -> Vec<Entry> {
    let (mut entries, mut long_name) = (Vec::new(), Vec::new());
    for record in directory.as_chunks::<32>().0.iter().take_while(|record| record[0] != 0) {
        if record[11] == Entry::LONG_NAME {
            // The end of a name comes first. Each piece has a checksum of the short name that it goes with.
            long_name.retain(|(sum, _)| *sum == record[13]);
            long_name.truncate(19);
            long_name.push((record[13], [&record[1..11], &record[14..26], &record[28..]].concat()));
            continue;
        }
        let (pieces, is_deleted) = (std::mem::take(&mut long_name), record[0] == DELETED);
        let sum = record[..11].iter().fold(0u8, |sum, &byte| sum.rotate_right(1).wrapping_add(byte));
        let name = match pieces.first() {
            _ if record[0] == b'.' || record[11] & 0xC0 != 0 || record[1..11].iter().any(|&byte| byte < b' ') => {
                continue;
            }
            Some((own, _)) if *own == sum || is_deleted => {
                wide_name(&Vec::from_iter(pieces.into_iter().rev().flat_map(|(_, piece)| piece)), u16::from_le_bytes)
            }
            _ => short_name(record),
        };
        let half = |at| usize::from(le16(record, at).unwrap_or(0));
        let size = le32(record, 28).unwrap_or(0) as usize;
        entries.push(Entry { name, is_deleted, attributes: record[11], first: half(20) << 16 | half(26), size });
    }
    entries
}

/// A deleted one has lost its first letter.
fn short_name(record: &[u8; 32]) -> String {
    let mut record = *record;
    record[0] = if record[0] == DELETED { b'_' } else { record[0] };
    let [stem, extension] = [(0..8, 0x08), (8..11, 0x10)].map(|(range, is_lower)| {
        let part = oem_cp::decode_string_complete_table(
            record[range].trim_ascii_end(),
            &oem_cp::code_table::DECODING_TABLE_CP437,
        );
        if record[12] & is_lower != 0 { part.to_lowercase() } else { part }
    });
    if extension.is_empty() || record[11] & Entry::LABEL != 0 {
        stem + &extension
    } else {
        format!("{stem}.{extension}")
    }
}
