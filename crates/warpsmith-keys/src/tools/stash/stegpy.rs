//! stegpy, in pictures, WAV files and the coefficients of JPEG.

use warpsmith_formats::Samples;
use warpsmith_formats::coefficients::{BlockOrder, ZIGZAG};

use super::ciphers::{self, NANOSECONDS_A_ROUND};
use super::{Carrier, Stash, big_endian, exactly, low_first};
use crate::Lock;
use crate::tools::openstego::Pixels;

const MAGIC: &[u8] = b"stegv3";
const ROUNDS: u32 = 100_000;
/// It leaves so many bytes of a WAV file alone.
const OF_HEADER: usize = 10_000;

pub(super) fn find(carrier: Carrier) -> Option<Stash> {
    let Carrier::File(contents, file) = carrier else { return None };
    if let Some(own) = &contents.coefficients {
        let blocks = own.blocks(BlockOrder::Planes);
        let mut values =
            blocks.flat_map(|block| ZIGZAG[1..].iter().map(|&at| block[usize::from(at)].unsigned_abs() as u8));
        let width = 1 << (values.next()? & 3);
        return read(low_first(values, width), "among the coefficients");
    }
    let values: Box<dyn Iterator<Item = u8>> = match contents.format {
        "wav" => Box::new(file.get(OF_HEADER..)?.iter().copied()),
        "gif" => Box::new(contents.surfaces.iter().flat_map(|frame| {
            let indices = if let Samples::Picture(picture) = &frame.samples { picture.indices } else { None };
            indices.into_iter().flat_map(move |grid| {
                (0..grid.height).flat_map(move |y| (0..grid.width).map(move |x| frame.bytes[grid.address(x, y)]))
            })
        })),
        _ => Box::new(Pixels::of(contents.surfaces.first()?)?.samples()),
    };
    let mut values = values.peekable();
    let width = 1 << (values.peek()? >> 4 & 3);
    read(low_first(values, width), "in the low bits")
}

fn read(mut bytes: impl Iterator<Item = u8>, place: &'static str) -> Option<Stash> {
    let salt = exactly(&mut bytes, 16)?;
    if salt.starts_with(MAGIC) {
        return Some(Stash::plain(place, message(salt.into_iter().chain(bytes))?, Lock::PROOF));
    }
    let start = exactly(&mut bytes, 6).filter(|own| own == b"gAAAAA")?;
    let token = ciphers::fernet_token(start.into_iter().chain(bytes))?;
    Some(Stash::sealed(place, &token, NANOSECONDS_A_ROUND * u64::from(ROUNDS), move |token, password| {
        let (plain, evidence) = ciphers::fernet(&ciphers::stretched::<32>(password, &salt, ROUNDS), token)?;
        Some((message(plain.into_iter())?, evidence))
    }))
}

/// It follows the magic, its length, and the name of its file.
fn message(mut bytes: impl Iterator<Item = u8>) -> Option<Vec<u8>> {
    let header = exactly(&mut bytes, MAGIC.len() + 5)?;
    exactly(&mut bytes.skip(header[10].into()), big_endian(&header[6..10]))
}
