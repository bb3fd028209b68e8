//! Reads and writes the sections of `.zkey` and `.ptau` files.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};

use ark_ec::CurveConfig;
use ark_ff::Field;
use bytemuck::Pod;
use rayon::prelude::*;
use warpsmith_curves::{Curve, Point};
use warpsmith_r1cs::internals::Sections;
pub use warpsmith_r1cs::internals::{Kind, Section};

use crate::error::invalid;
use crate::{Error, Result};

const VERSION: u32 = 1;

/// What one thread reads at a time.
const PIECE_BYTES: usize = 1 << 22;

#[derive(Debug)]
pub struct Format {
    pub magic: &'static [u8; 4],
    /// In words that follow "this is not".
    pub name: &'static str,
    pub kinds: &'static [Kind],
}

/// A file whose sections fill it. Each read has a handle of its own, so that several go on at once.
#[derive(Clone, Debug)]
pub struct Container {
    path: PathBuf,
    format: &'static Format,
}

impl Container {
    pub fn open(path: &Path, format: &'static Format) -> Result<Self> {
        let Format { magic, name, .. } = format;
        if !path.metadata()?.is_file() {
            return Err(invalid!("{name} must be a file, and this is a folder, a pipe or a device"));
        }
        let mut start = Vec::new();
        File::open(path)?.take(4).read_to_end(&mut start)?;
        let swapped = |found| Err(invalid!("this is {found}, where {name} is expected; are the files swapped?"));
        match &start[..] {
            start if start == *magic => Ok(Self { path: path.into(), format }),
            b"" => Err(invalid!("the file is empty")),
            b"r1cs" | b"ptau" if *magic == b"zkey" => {
                Err(invalid!("this is not {name}; `groth16 setup` makes one from it"))
            }
            b"r1cs" => swapped("a circuit"),
            b"wtns" => swapped("a witness"),
            b"zkey" => swapped("a proving key"),
            _ => Err(invalid!("this is not {name}: it does not start with `{}`", magic.escape_ascii())),
        }
    }

    pub fn index(&self) -> Result<Sections> {
        Ok(Sections::index(Box::new(File::open(&self.path)?), VERSION, self.format.kinds)?)
    }

    pub fn place(&self, kind: Kind) -> Result<Range<u64>> {
        self.index()?.place(kind).ok_or_else(|| invalid!("the file has no {}", kind.1))
    }

    /// Checks that a section holds `count` items and no more.
    pub fn check_count<T>(&self, kind: Kind, count: usize) -> Result<()> {
        self.read(kind, |section| match count as u64 * size_of::<T>() as u64 {
            bytes if bytes > section.left => Err(invalid!("the {} is too short for its count of {count}", kind.1)),
            bytes => Ok(section.skip(bytes)?),
        })
    }

    /// `read` must take all of the section.
    pub fn read<T>(&self, kind: Kind, read: impl FnOnce(&mut Section) -> Result<T>) -> Result<T> {
        let mut sections = self.index()?;
        let mut section = sections.required(kind)?;
        let contents = read(&mut section)?;
        section.finish()?;
        Ok(contents)
    }

    /// These of a section's items, which the caller knows to be in the file.
    pub fn items<T: Pod + Send>(&self, kind: Kind, range: Range<usize>) -> Result<Vec<T>> {
        let start = self.place(kind)?.start + (range.start * size_of::<T>()) as u64;
        let too_large = |()| Error::OverLimit(format!("there is not enough memory for the {}", kind.1));
        let mut items = bytemuck::try_zeroed_vec(range.len()).map_err(too_large)?;
        let pieces = bytemuck::cast_slice_mut(&mut items).par_chunks_mut(PIECE_BYTES);
        pieces.enumerate().try_for_each(|(index, piece)| {
            let mut file = File::open(&self.path)?;
            file.seek(SeekFrom::Start(start + (index * PIECE_BYTES) as u64))?;
            file.read_exact(piece)
        })?;
        Ok(items)
    }

    /// The same for points, which are checked to be on the curve. A test of each for its subgroup would take longer
    /// than many proofs.
    pub fn points<P: Point>(&self, kind: Kind, range: Range<usize>) -> Result<Vec<P>> {
        let points: Vec<P> = self.items(kind, range.clone())?;
        match points.par_iter().zip(range).find_map_first(|(point, index)| Some((index, point.check_on_curve().err()?)))
        {
            Some((index, error)) => Err(invalid!("point {index} in the {} is wrong: {error}", kind.1)),
            None => Ok(points),
        }
    }
}

/// One point, which must be in its group and not at infinity.
pub fn finite_point<P: Point>(section: &mut Section, name: &str) -> Result<P> {
    let point: P = section.take(size_of::<P>(), bytemuck::pod_read_unaligned)?;
    point.check().map_err(|error| invalid!("{name} is wrong: {error}"))?;
    if point == P::infinity() { Err(invalid!("{name} is the point at infinity")) } else { Ok(point) }
}

pub fn read_prime(header: &mut Section) -> Result<Vec<u64>> {
    match header.u32()? as usize {
        bytes @ (32 | 48) => Ok(header.items(bytes / size_of::<u64>())?),
        bytes => Err(invalid!("the file has a prime of {bytes} bytes, and only BN254 and BLS12-381 are supported")),
    }
}

pub fn base_prime<C: Curve>() -> &'static [u64] {
    <C::G1 as CurveConfig>::BaseField::characteristic()
}

/// A prime as a header has it, after its size.
pub fn prime_bytes(prime: &[u64]) -> Vec<u8> {
    [&(size_of_val(prime) as u32).to_le_bytes(), bytemuck::cast_slice(prime)].concat()
}

pub struct Writer<'a>(&'a mut (dyn Write + Send));

impl<'a> Writer<'a> {
    pub fn start(out: &'a mut (dyn Write + Send), format: &Format, sections: usize) -> Result<Self> {
        out.write_all([*format.magic, VERSION.to_le_bytes(), (sections as u32).to_le_bytes()].as_flattened())?;
        Ok(Self(out))
    }

    /// Starts a section of `count` items, which [`extend`](Self::extend) then gives.
    pub fn begin<T>(&mut self, kind: Kind, count: usize) -> Result<()> {
        self.extend(&[kind.0])?;
        self.extend(&[(count * size_of::<T>()) as u64])
    }

    pub fn extend<T: Pod>(&mut self, items: &[T]) -> Result<()> {
        Ok(self.0.write_all(bytemuck::cast_slice(items))?)
    }

    pub fn section<T: Pod>(&mut self, kind: Kind, items: &[T]) -> Result<()> {
        self.begin::<T>(kind, items.len())?;
        self.extend(items)
    }

    pub fn copy(&mut self, from: &Container, kind: Kind) -> Result<()> {
        let (place, mut file, mut piece) = (from.place(kind)?, File::open(&from.path)?, vec![0u8; PIECE_BYTES]);
        self.begin::<u8>(kind, (place.end - place.start) as usize)?;
        file.seek(SeekFrom::Start(place.start))?;
        for start in place.clone().step_by(PIECE_BYTES) {
            let piece = &mut piece[..PIECE_BYTES.min((place.end - start) as usize)];
            file.read_exact(piece)?;
            self.extend(piece)?;
        }
        Ok(())
    }

    /// Copies a section that lists items after their count, which stands at `count_place`, and adds one.
    pub fn copy_with_one_more(&mut self, from: &Container, kind: Kind, count_place: usize, item: &[u8]) -> Result<()> {
        let (start, count, items) = from.read(kind, |section| {
            Ok((section.items(count_place)?, section.u32()?, section.items(section.left as usize)?))
        })?;
        self.section(kind, &[&start, &(count + 1).to_le_bytes()[..], &items, item].concat())
    }

    pub fn finish(self) -> Result<()> {
        Ok(self.0.flush()?)
    }
}
