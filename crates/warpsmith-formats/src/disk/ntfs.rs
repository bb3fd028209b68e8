//! NTFS. Every record of the master file table is read, in use or not, and paths come from the parents that names state.

use std::collections::BTreeMap;

use super::volume::{Endless, Path, Run, Runs, Volume, wide_name};
use crate::bytes::{clip, le, le16, tail};
use crate::codec::{Output, Stop};
use crate::format::Opened;
use crate::tape::number;
use crate::{Blob, Class, Format, Member, Options, Parsed, Signature, Tape, Unpacked};

pub(crate) static NTFS: Format = Format {
    extensions: &["img"],
    signatures: &[Signature::new(3, b"NTFS    ").rare()],
    measure: |tape| {
        Geometry::read(tape).filter(|own| tape.has(own.table, b"FILE")).map(|own| Parsed::new(own.length, 80.0))
    },
    ..Format::lazy("ntfs", Class::Archive, open)
};

const ROOT: usize = 5;
const EXTEND: usize = 11;
/// The records before this one are the file system's own.
const FIRST_FILE: usize = 16;

#[derive(Clone, Copy)]
struct Geometry {
    length: usize,
    cluster: usize,
    table: usize,
    record: usize,
}

impl Geometry {
    fn read(tape: &mut Tape) -> Option<Self> {
        tape.has(3, b"NTFS    ").then_some(())?;
        let sector = tape.le::<2>(11).filter(|size| matches!(size, 256 | 512 | 1024 | 2048 | 4096))?;
        // A negative size stands for a power of two.
        let sized = |own: u8, unit: usize, power_of: usize| match own {
            ..=0x80 => Some(usize::from(own) * unit),
            _ => power_of.checked_shl(own.wrapping_neg().into()),
        };
        let cluster = sized(tape.byte(13)?, sector, sector).filter(|size| (1..=2 << 20).contains(size))?;
        let record = sized(tape.byte(64)?, cluster, 1).filter(|size| (512..=1 << 16).contains(size))?;
        // A copy of the boot sector follows those that are counted.
        let length = (tape.le::<8>(40).filter(|&sectors| sectors < 1 << 42)? + 1) * sector;
        Some(Self { length, cluster, table: tape.le::<8>(48)?.checked_mul(cluster).filter(|&at| at < length)?, record })
    }
}

#[derive(Default)]
struct Stream {
    /// By their first clusters in the stream. A long list goes on in other records.
    pieces: BTreeMap<usize, Runs>,
    resident: Option<Vec<u8>>,
    size: usize,
    written: usize,
    flags: usize,
    /// The clusters that are compressed together, as a power of two.
    unit_shift: usize,
}

impl Stream {
    const COMPRESSED: usize = 0x0001;
    const ENCRYPTED: usize = 0x4000;

    fn runs(&self) -> Runs {
        Runs(self.pieces.values().flat_map(|piece| piece.0.iter().copied()).collect())
    }
}

#[derive(Default)]
struct File {
    /// Each with its parent.
    names: Vec<(usize, String)>,
    streams: BTreeMap<String, Stream>,
    is_deleted: bool,
    is_directory: bool,
}

fn open(image: &Blob, options: &Options) -> Opened {
    let Some(geometry) = Geometry::read(&mut image.tape()) else { return Ok(None) };
    Volume::open("ntfs", image, geometry.length, options, |volume| {
        let files = read_table(volume, geometry)?;
        if files.len() < 2 {
            volume.contents().lose("the master file table is destroyed, so only the volume's bytes are searched");
        }
        for (&number, file) in &files {
            let unnamed = [(usize::MAX, format!("record {number}"))];
            for (parent, name) in if file.names.is_empty() { &unnamed[..] } else { &file.names } {
                let Some(above) = path_of(*parent, &files, volume)? else { continue };
                let path = above.child(name, file.is_deleted);
                if file.is_directory && number >= FIRST_FILE {
                    volume.add_folder(&path)?;
                }
                for (name, stream) in &file.streams {
                    if number >= FIRST_FILE || !name.is_empty() && !name.starts_with('$') {
                        add_stream(&path, name, stream, geometry.cluster, volume)?;
                    }
                }
            }
        }
        Ok(())
    })
}

/// There is none for the directory of the file system's own journals and indexes.
fn path_of(mut number: usize, files: &BTreeMap<usize, File>, volume: &mut Volume) -> Result<Option<Path>, Endless> {
    const DEEPEST: usize = 1024;
    let mut names = Vec::new();
    while number != ROOT {
        let own = files.get(&number).filter(|own| own.is_directory && names.len() < DEEPEST);
        let Some((file, (parent, name))) = own.and_then(|own| Some((own, own.names.first()?))) else {
            names.push(("[no directory]", false));
            break;
        };
        if number == EXTEND {
            return Ok(None);
        }
        volume.spend(32)?;
        names.push((name, file.is_deleted));
        number = *parent;
    }
    Ok(Some(names.into_iter().rfold(Path::default(), |path, (name, is_deleted)| path.child(name, is_deleted))))
}

fn add_stream(file: &Path, name: &str, stream: &Stream, cluster: usize, volume: &mut Volume) -> Result<(), Endless> {
    /// Windows and its programs write these.
    const USUAL: [&str; 6] =
        ["Zone.Identifier", "SmartScreen", "WofCompressedData", "favicon", "encryptable", "com.dropbox"];
    let path =
        Path { name: if name.is_empty() { file.name.clone() } else { format!("{}:{name}", file.name) }, ..*file };
    if !name.is_empty() && !USUAL.iter().any(|usual| name.starts_with(usual)) {
        volume.contents().hint(format!("{:?} is an alternate data stream", path.name));
    }
    if stream.flags & Stream::ENCRYPTED != 0 || name == USUAL[2] {
        let how = if name == USUAL[2] {
            "compressed by Windows in a way that is not read"
        } else {
            "encrypted by the file system"
        };
        volume.contents().leave_out(format!("{:?} is {how}", file.name));
    }
    let (runs, size) = (stream.runs(), stream.size);
    volume.spend(runs.0.len())?;
    match &stream.resident {
        Some(bytes) => volume.add(&path, Member::new(None, &bytes[..])),
        None if stream.flags & Stream::COMPRESSED != 0 && (1..=5).contains(&stream.unit_shift) && cluster <= 4096 => {
            if !path.is_deleted {
                volume.occupy(&runs, usize::MAX);
            }
            let (image, unit) = (volume.image.clone(), cluster << stream.unit_shift);
            let unpack = move |budget| decompress(&image, &runs, unit, size, budget);
            volume.add(&path, Member::packed(String::new(), size as u64, unpack))
        }
        None => volume.add_file(&path, &runs.with_zeros_from(stream.written, size), size),
    }
}

/// A unit that fills all its clusters is stored as it is, one that fills none is zeros, and any other is under LZNT1.
fn decompress(image: &Blob, runs: &Runs, unit: usize, size: usize, budget: u64) -> Unpacked {
    let (mut output, mut runs, mut current) =
        (Output::keeping(image.len(), budget), runs.0.iter().copied(), None::<Run>);
    let mut stop = Stop::End;
    for start in (0..size).step_by(unit) {
        let (mut stored, mut wanted) = (Runs::default(), unit);
        while let Some(Run { at, length }) = current.take().or_else(|| runs.next()) {
            let own = length.min(wanted);
            stored.0.extend(at.map(|at| Run { at: Some(at), length: own }));
            (current, wanted) = (Some(Run { at: at.map(|at| at + own), length: length - own }), wanted - own);
            if wanted == 0 {
                break;
            }
            current = None;
        }
        let (packed, mut bytes) = (stored.bytes(image).head(unit), Vec::new());
        if packed.len() == unit {
            bytes.clone_from(&packed);
        } else if wanted > 0 || lznt1::decompress(&packed, &mut bytes).is_err() {
            stop = Stop::Broken;
        }
        bytes.resize(unit.min(size - start), 0);
        stop = output.push(packed.len(), &bytes).err().unwrap_or(stop);
        if wanted > 0 || stop.is_bomb() {
            break;
        }
    }
    output.finish(stop)
}

/// The table is itself the first file in it, and may learn of further runs of its own as it is read.
fn read_table(
    volume: &mut Volume,
    Geometry { table, record, cluster, .. }: Geometry,
) -> Result<BTreeMap<usize, File>, Endless> {
    const AT_ONCE: usize = 1 << 18;
    let (mut files, mut at) = (BTreeMap::<usize, File>::new(), 0);
    loop {
        let own = files.get(&0).and_then(|own| own.streams.get(""));
        let (runs, size) = own.map_or((Runs::one(table, record), record), |own| (own.runs(), own.size));
        volume.spend(runs.0.len())?;
        let bytes = runs.bytes(volume.image).slice(at..size).head(AT_ONCE / record * record);
        if bytes.len() < record {
            return Ok(files);
        }
        volume.spend(bytes.len())?;
        for own in bytes.chunks_exact(record) {
            read_record(own.to_vec(), at / record, cluster, &mut files);
            at += record;
        }
    }
}

fn read_record(mut record: Vec<u8>, number: usize, cluster: usize, files: &mut BTreeMap<usize, File>) {
    const NAME: usize = 0x30;
    const DATA: usize = 0x80;
    /// The namespace of a short name that stands beside a long one.
    const DOS: u8 = 2;
    if !record.starts_with(b"FILE") {
        return;
    }
    // The last two bytes of each 512 hold a check, and their true values stand in the header.
    let saved = clip(&record, le(&record, 4, 2) + 2, 2 * le(&record, 6, 2).saturating_sub(1)).to_vec();
    record
        .chunks_exact_mut(512)
        .zip(saved.chunks_exact(2))
        .for_each(|(sector, own)| sector[510..].copy_from_slice(own));
    let (flags, is_extension) = (le(&record, 22, 2), le(&record, 32, 8) != 0);
    let file = files.entry(if is_extension { le(&record, 32, 6) } else { number }).or_default();
    if !is_extension {
        (file.is_deleted, file.is_directory) = (flags & 1 == 0, flags & 2 != 0);
    } else if flags & 1 == 0 && !file.is_deleted {
        return;
    }
    let mut rest = tail(&record, le(&record, 20, 2));
    while let (kind @ ..0x1000, Some((own, after))) = (le(rest, 0, 4), rest.split_at_checked(le(rest, 4, 4).max(24))) {
        rest = after;
        let resident = (own[8] == 0).then(|| clip(own, le(own, 20, 2), le(own, 16, 4)));
        if let Some(value) = resident.filter(|value| kind == NAME && value.len() >= 66 && value[65] != DOS) {
            file.names
                .push((le(value, 0, 6), wide_name(clip(value, 66, 2 * usize::from(value[64])), u16::from_le_bytes)));
        } else if kind == DATA {
            let name = wide_name(clip(own, le(own, 10, 2), 2 * usize::from(own[9])), u16::from_le_bytes);
            let (stream, first) = (file.streams.entry(name).or_default(), le(own, 16, 8));
            stream.resident = resident.map(Vec::from);
            if resident.is_none() {
                stream.pieces.insert(first, runs(tail(own, le16(own, 32).map_or(usize::MAX, usize::from)), cluster));
                if first == 0 {
                    (stream.flags, stream.unit_shift) = (le(own, 12, 2), le(own, 34, 2));
                    (stream.size, stream.written) = (le(own, 48, 8), le(own, 56, 8));
                }
            }
        }
    }
}

/// Each run has a byte with the sizes of its two numbers, its length, and the distance from the run before it.
fn runs(mut list: &[u8], cluster: usize) -> Runs {
    let (mut runs, mut first) = (Runs::default(), 0i64);
    while let [sizes @ 1..=0x77, rest @ ..] = list
        && let Some((length, rest)) = rest.split_at_checked(usize::from(sizes & 7))
        && let Some((distance, rest)) = rest.split_at_checked(usize::from(sizes >> 4))
    {
        let sign = distance.last().map_or(0, |&highest| i64::from(highest as i8) >> 7);
        first = first.wrapping_add(distance.iter().rfold(sign, |own, &byte| own << 8 | i64::from(byte)));
        let bytes = |clusters: usize| clusters.saturating_mul(cluster).min(1 << 55);
        runs.push((!distance.is_empty()).then(|| bytes(first as usize)), bytes(number(length.iter().rev())));
        list = rest;
    }
    runs
}
