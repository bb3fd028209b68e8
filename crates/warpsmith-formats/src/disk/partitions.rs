//! The two tables of partitions: the master boot record, and the GUID partition table of UEFI.

use std::collections::HashSet;
use std::ops::Range;

use super::volume::wide_name;
use crate::archive::Unpacker;
use crate::bytes::{gaps, le};
use crate::format::Opened;
use crate::{Blob, Class, Format, Member, Options, Tape, is_blank};

pub(crate) static GPT: Format = Format { extensions: &["img"], ..Format::lazy("gpt", Class::Archive, open_gpt) };
pub(crate) static MBR: Format = Format { extensions: &["img"], ..Format::lazy("mbr", Class::Archive, open_mbr) };

const SECTOR: usize = 512;
const MOST_PARTITIONS: usize = 256;

struct Partition {
    number: usize,
    label: String,
    extent: Range<usize>,
}

fn open_gpt(image: &Blob, options: &Options) -> Opened {
    let tape = &mut image.tape();
    // The copy in the last sector serves if the first is destroyed.
    let mut places =
        [SECTOR, 4096].into_iter().flat_map(|sector| [(sector, sector), (image.len().saturating_sub(sector), sector)]);
    let table = places.find_map(|(at, sector)| gpt_at(tape, at, sector).filter(|table| !table.is_empty()));
    table.map_or(Ok(None), |table| open("gpt", image, table, options))
}

fn gpt_at(tape: &mut Tape, at: usize, sector: usize) -> Option<Vec<Partition>> {
    tape.has(at, b"EFI PART").then_some(())?;
    let (table, count) = (tape.le::<8>(at + 72)?.checked_mul(sector)?, tape.le::<4>(at + 80)?);
    let size = tape.le::<4>(at + 84).filter(|size| (128..=4096).contains(size))?;
    let partition = |index: usize| {
        let at = table.checked_add(index * size).filter(|&at| at < tape.len())?;
        let extent = tape.le::<8>(at + 32)?.saturating_mul(sector)..(tape.le::<8>(at + 40)? + 1).saturating_mul(sector);
        let label = wide_name(tape.get(at + 56, 72)?, u16::from_le_bytes);
        (!is_blank(tape.get(at, 16)?) && extent.start > 0).then_some(Partition { number: index + 1, label, extent })
    };
    Some((0..count.min(MOST_PARTITIONS)).filter_map(partition).collect())
}

/// The four entries of the boot record at `at`: each one's type, its first sector and its sectors.
fn entries(tape: &mut Tape, at: usize) -> Option<[(u8, usize, usize); 4]> {
    tape.has(at + 510, b"\x55\xAA").then_some(())?;
    let table = tape.array::<64>(at + 446).filter(|table| table.chunks(16).all(|entry| entry[0] & 0x7F == 0))?;
    let number = |at| le(&table, at, 4);
    Some([0, 16, 32, 48].map(|at| (table[at + 4], number(at + 8), number(at + 12))))
}

fn open_mbr(image: &Blob, options: &Options) -> Opened {
    const EXTENDED: [u8; 3] = [0x05, 0x0F, 0x85];
    let (tape, mut table) = (&mut image.tape(), Vec::new());
    let Some(primary) = entries(tape, 0) else { return Ok(None) };
    let partition = |number, first: usize, sectors: usize| Partition {
        number,
        label: String::new(),
        extent: SECTOR * first..SECTOR * (first + sectors),
    };
    let (mut logical, mut seen) = (5.., HashSet::new());
    for (number, (kind, first, sectors)) in
        (1..).zip(primary).filter(|(_, (_, first, sectors))| *first > 0 && *sectors > 0)
    {
        let mut next = EXTENDED.contains(&kind).then_some(first);
        table.extend(next.is_none().then(|| partition(number, first, sectors)));
        // Each record of the chain has one partition, and the place of the next record.
        while let Some(at) = next.filter(|&at| seen.len() < MOST_PARTITIONS && seen.insert(at))
            && let Some([(_, start, sectors), (link, onward, _), ..]) = entries(tape, SECTOR * at)
        {
            table.extend(logical.next().filter(|_| sectors > 0).map(|number| partition(number, at + start, sectors)));
            next = EXTENDED.contains(&link).then_some(first + onward);
        }
    }
    // The two bytes of the mark are little evidence, so a partition must lie where the table says.
    if table.iter().all(|own| own.extent.start >= image.len()) { Ok(None) } else { open("mbr", image, table, options) }
}

fn open(format: &'static str, image: &Blob, table: Vec<Partition>, options: &Options) -> Opened {
    let mut unpacker = Unpacker::new(format, image.len(), options);
    for Partition { number, label, extent } in &table {
        let name = format!("partition {number}");
        if extent.end > image.len() {
            unpacker.contents.warn(format!("the image ends before {name} does"));
        }
        unpacker.contents.add_field(None, format!("Label of {name}"), label, true);
        unpacker.add(Member::new(Some(name), image.slice(extent.clone())));
    }
    let outside = gaps(table.into_iter().map(|own| own.extent).collect(), image.len());
    unpacker.add_remains("[outside the partitions]", Blob::joined(outside.into_iter().map(|gap| image.slice(gap))));
    unpacker.finish(&[])
}
