//! Readers for the payloads of hiding tools. `docs/commands/passwords.md` says which versions they were checked against.

pub mod f5;
pub mod jphide;
pub mod jsteg;
pub mod openstego;
pub mod outguess;
pub mod snow;
pub mod stash;
pub mod stegano;
pub mod steghide;
pub(crate) mod zip;

use md5::{Digest, Md5};
use warpsmith_formats::{DecodeError, Options};

/// The MD5 of some pieces in a row.
fn md5(pieces: &[&[u8]]) -> [u8; 16] {
    pieces.iter().fold(Md5::new(), Md5::chain_update).finalize().into()
}

/// The same as little-endian words.
pub(crate) fn md5_words(pieces: &[&[u8]]) -> [u32; 4] {
    bytemuck::cast::<_, [u32; 4]>(md5(pieces)).map(u32::from_le)
}

/// What a whole and sound stream of this `format` holds.
fn inflate(stream: &[u8], format: &str, options: &Options) -> Result<Option<Vec<u8>>, DecodeError> {
    let contents = match warpsmith_formats::open(&stream.into(), options) {
        Err(DecodeError::Damaged { .. }) => None,
        contents => contents?.filter(|contents| contents.format == format),
    };
    match contents {
        Some(contents) if contents.gaps.iter().any(|gap| !gap.may_be_chance) => {
            Err(DecodeError::Bomb { limit: options.budget })
        }
        Some(contents) if !contents.is_flawed() => {
            let unpacked = contents.members.first().map(|member| member.unpack(options.budget)).unwrap_or_default();
            Ok(Some(unpacked.bytes.read()?.into_owned()))
        }
        _ => Ok(None),
    }
}

#[cfg(test)]
mod tests {
    use warpsmith_formats::{Options, Surface};
    use warpsmith_reference::keyed;
    use warpsmith_tests::mutation::for_each_mutant;
    use warpsmith_tests::payloads::{gzip, high_bits, jpeg_of, noise, photo_blocks, zlib};

    use super::*;

    const MAX_BYTES: usize = 16 << 20;

    /// Each mutant is written into a carrier behind the tool's magic number, so it reaches all that follows.
    #[test]
    fn steghide_survives_any_payload() {
        let inflated = [&[0, 1, 0, 0, 2][..], &[0x80; 4], &zlib(b"\x01\0\0\0\0", 6)].concat();
        for_each_mutant(&[&inflated[..], b"\x44\0\x01\0\0 some ciphertext in CBC mode here."], MAX_BYTES, |bytes| {
            let (mut values, bytes) = (vec![0; 700], &bytes[..bytes.len().min(80)]);
            keyed::steghide(&mut values, [2, 2], 7, &keyed::bits_of(bytes));
            let samples = steghide::Samples::new(values.into_iter(), 2, 2).unwrap();
            let payload =
                samples.header(7).and_then(|header| samples.open(&header, Some(b"a"), &Options::default()).ok());
            assert!(payload.is_none_or(|payload| payload.data.len() < 1 << 20));
        });
    }

    #[test]
    fn openstego_and_stegano_survive_any_pixels() {
        let stored = |rest: &[u8]| [b"OPENSTEGO\x02\x21\0\0\0\x01\x01\x01", rest].concat();
        let seeds = [
            stored(&[&b"\0\0\0\0\0\0\0\0\0a"[..], &gzip(b"payload")].concat()),
            stored(&[&b"\x01AES128\0\0a\x10"[..], &[7; 32]].concat()),
        ];
        for_each_mutant(&seeds, MAX_BYTES, |bytes| {
            let picture = Surface::picture(20, 12, 3, high_bits(bytes).chain([0; 720]).take(720).collect());
            let pixels = openstego::Pixels::of(&picture).unwrap();
            let stored = openstego::Stored::in_rows(pixels);
            assert!(
                stored.is_none_or(|stored| (
                    stored.open(b"a", &Options::default()),
                    stored.bytes.len() <= stored.stated
                )
                    .1)
            );
            assert!(stegano::candidates(pixels, "composite", 64, 8).iter().all(|(_, start)| start.len() <= 8));
        });
    }

    #[test]
    fn the_readers_of_coefficients_and_of_white_space_survive_anything() {
        let text = b"one\t  \t     \t\t \t   \ntwo       \t \t    \t  \t\t      \r\n".to_vec();
        for_each_mutant(&[jpeg_of(b"", &photo_blocks(6, 1)), text], MAX_BYTES, |file| {
            assert!(snow::Carrier::of(file).is_none_or(|own| own.read(&noise(file.len(), 1), 64)[0].0.len() <= 8));
            let Ok(Some(contents)) = warpsmith_formats::open(&file.into(), &Options::default()) else { return };
            let Some(own) = contents.coefficients.filter(|own| own.components[0].blocks.len() < 100) else { return };
            let (carrier, key) = (outguess::Carrier::of_coefficients(&own), file.len().to_le_bytes());
            assert!(carrier.headers(&key).all(|header| header.read(usize::MAX).0.len() <= header.length.into()));
            let stated = [jsteg::champine(&own), jsteg::upham(&own, usize::MAX), jphide::open(&own, &key)];
            let by_f5 = f5::Carrier::new(&own).open(&key).map(|payload| (payload.data, payload.stated));
            assert!(stated.into_iter().chain([by_f5]).flatten().all(|(bytes, stated)| bytes.len() <= stated));
        });
    }
}
