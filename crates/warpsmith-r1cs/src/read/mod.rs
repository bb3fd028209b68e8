//! The file formats. Each is told by its first bytes.

mod dictionary;
mod json;
mod r1cs;
pub(crate) mod sections;
pub(crate) mod wtns;

use std::fs::File;
use std::io::{BufReader, Cursor, Read, Seek};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::error::invalid;
use crate::{Circuit, Element, Result, Witness};

/// Small enough to stay in the cache between the system's copy and the parser.
const BUFFER_BYTES: usize = 1 << 17;

const MAGIC_BYTES: u64 = 4;

/// A file, or bytes in memory.
pub trait Seekable: Read + Seek {}

impl<T: Read + Seek> Seekable for T {}

/// A file whose first bytes have been read.
pub(crate) struct Input<'a> {
    magic: Vec<u8>,
    rest: Rest<'a>,
}

enum Rest<'a> {
    File(File),
    Stream(Box<dyn Read + 'a>),
}

impl<'a> Input<'a> {
    pub fn open(path: &Path) -> Result<Self> {
        let mut file = File::open(path)?;
        if !file.metadata()?.is_file() {
            return Self::stream(file);
        }
        Ok(Self { magic: magic(&mut file)?, rest: Rest::File(file) })
    }

    pub fn stream(mut reader: impl Read + 'a) -> Result<Self> {
        Ok(Self { magic: magic(&mut reader)?, rest: Rest::Stream(Box::new(reader)) })
    }

    fn seekable(self) -> Result<Box<dyn Seekable>> {
        let Self { magic: mut bytes, rest } = self;
        Ok(match rest {
            Rest::File(file) => Box::new(file),
            Rest::Stream(mut reader) => {
                reader.read_to_end(&mut bytes)?;
                Box::new(Cursor::new(bytes))
            }
        })
    }

    fn sequential(self) -> impl Read + 'a {
        Cursor::new(self.magic).chain(match self.rest {
            Rest::File(file) => Box::new(file),
            Rest::Stream(reader) => reader,
        })
    }
}

fn magic(reader: impl Read) -> Result<Vec<u8>> {
    let mut magic = Vec::new();
    if reader.take(MAGIC_BYTES).read_to_end(&mut magic)? == 0 { Err(invalid!("the file is empty")) } else { Ok(magic) }
}

pub(crate) fn circuit(input: Input) -> Result<Circuit> {
    match &input.magic[..] {
        r1cs::MAGIC => r1cs::read(input.seekable()?),
        wtns::MAGIC => Err(invalid!("this is a witness, where a circuit is expected; are the files swapped?")),
        _ => {
            Err(invalid!("this is not a circuit: it does not start with `r1cs`, as the output of `circom --r1cs` does"))
        }
    }
}

pub(crate) fn witness(input: Input) -> Result<Witness> {
    match &input.magic[..] {
        wtns::MAGIC => wtns::read(input.seekable()?),
        r1cs::MAGIC => Err(invalid!("this is a circuit, where a witness is expected")),
        // Wire 0 is 1.
        [1, 0, 0, 0] => Err(invalid!(
            "this is a witness with no header, as `calculateBinWitness` gives; `calculateWTNSBin` gives a .wtns file"
        )),
        _ => json::read(text(input.sequential())).map(Witness::from),
    }
}

/// The same text in UTF-8, with no byte order mark.
pub fn text(reader: impl Read) -> BufReader<impl Read> {
    let decoded = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(reader);
    BufReader::with_capacity(BUFFER_BYTES, decoded)
}

/// The number in up to 32 little-endian bytes.
#[inline(always)]
pub(crate) fn element(bytes: &[u8]) -> Element {
    // The usual size goes straight to registers.
    if let (&[a, b, c, d], []) = bytes.as_chunks() {
        return Element([a, b, c, d].map(u64::from_le_bytes));
    }
    let mut limbs = [[0; 8]; 4];
    limbs.as_flattened_mut()[..bytes.len()].copy_from_slice(bytes);
    Element(limbs.map(u64::from_le_bytes))
}

/// An empty vector with room for `len` items, which the size of a file has been found to back.
fn with_room<T>(len: u64) -> Result<Vec<T>> {
    let mut items = Vec::new();
    items.try_reserve_exact(usize::try_from(len).unwrap_or(usize::MAX)).map_err(std::io::Error::from)?;
    Ok(items)
}
