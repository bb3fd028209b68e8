//! exFAT, after Microsoft's specification.

use std::collections::VecDeque;

use super::fat::Clusters;
use super::volume::{Path, Runs, Volume, wide_name};
use crate::bytes::{clip, le};
use crate::format::Opened;
use crate::{Blob, Class, Format, Options, Parsed, Signature, Tape};

pub(crate) static EXFAT: Format = Format {
    extensions: &["img"],
    signatures: &[Signature::new(3, b"EXFAT   ").rare()],
    measure: |tape| {
        Geometry::read(tape).filter(|own| tape.has(own.table, b"\xF8\xFF")).map(|own| Parsed::new(own.length, 80.0))
    },
    ..Format::lazy("exfat", Class::Archive, open)
};

/// An entry's type has this bit until it is deleted.
const IN_USE: u8 = 0x80;
const LABEL: u8 = 0x03;
const FILE: u8 = 0x05;
const STREAM: u8 = 0x40;
const NAME: u8 = 0x41;

struct Geometry {
    length: usize,
    table: usize,
    heap: usize,
    cluster: usize,
    count: usize,
    root: usize,
}

impl Geometry {
    fn read(tape: &mut Tape) -> Option<Self> {
        tape.has(3, b"EXFAT   \0\0\0\0\0").then_some(())?;
        let sector = 1 << tape.byte(108).filter(|shift| (9..=12).contains(shift))?;
        Some(Self {
            length: tape.le::<8>(72).filter(|sectors| (1..1 << 42).contains(sectors))? * sector,
            table: tape.le::<4>(80)? * sector,
            heap: tape.le::<4>(88)? * sector,
            cluster: sector << tape.byte(109).filter(|&shift| shift <= 16)?,
            count: tape.le::<4>(92)?,
            root: tape.le::<4>(96)?,
        })
    }
}

fn open(image: &Blob, options: &Options) -> Opened {
    const DIRECTORY: u8 = 0x10;
    const IS_CONTIGUOUS: u8 = 0x02;
    let Some(Geometry { length, table, heap, cluster, count, root }) = Geometry::read(&mut image.tape()) else {
        return Ok(None);
    };
    let mut clusters = Clusters::new(image, table, 32, heap, cluster, count);
    Volume::open("exfat", image, length, options, |volume| {
        let mut directories = VecDeque::from([(Path::default(), clusters.chain(root, usize::MAX))]);
        let mut deleted = Vec::new();
        while let Some((path, runs)) = directories.pop_front() {
            let directory = volume.read(&runs)?;
            let records = directory.as_chunks::<32>().0;
            for (index, record) in records.iter().enumerate().take_while(|(_, record)| record[0] != 0) {
                if record[0] == LABEL | IN_USE {
                    let label = wide_name(clip(record, 2, 2 * usize::from(record[1])), u16::from_le_bytes);
                    volume.contents().add_field(None, "Label", &label, true);
                }
                let set = records[index + 1..].iter().take(record[1].into());
                let Some(stream) =
                    set.clone().next().filter(|own| [record[0], own[0]].map(|own| own & !IN_USE) == [FILE, STREAM])
                else {
                    continue;
                };
                let name = Vec::from_iter(
                    set.skip(1).take_while(|own| own[0] & !IN_USE == NAME).flat_map(|own| &own[2..]).copied(),
                );
                let own = path.child(
                    &wide_name(clip(&name, 0, 2 * usize::from(stream[3])), u16::from_le_bytes),
                    record[0] == FILE,
                );
                let [written, first, size] = [(8, 8), (20, 4), (24, 8)].map(|(at, length)| le(stream, at, length));
                let is_directory = record[4] & DIRECTORY != 0;
                let runs = match clusters.position(first) {
                    Some(at) if stream[1] & IS_CONTIGUOUS != 0 => Runs::one(at, size.next_multiple_of(cluster)),
                    // Its chain may still stand, but a file that is not deleted has the first claim to the clusters.
                    _ if own.is_deleted && !is_directory => {
                        deleted.push((own, first, size));
                        continue;
                    }
                    _ => clusters.chain(first, size),
                };
                if is_directory {
                    volume.add_folder(&own)?;
                    directories.extend((stream[1] & IS_CONTIGUOUS == 0 || clusters.take(first)).then_some((own, runs)));
                } else {
                    volume.add_file(&own, &runs.with_zeros_from(written, size), size)?;
                }
            }
        }
        deleted
            .into_iter()
            .try_for_each(|(path, first, size)| volume.add_file(&path, &clusters.chain(first, size), size))
    })
}
