//! The zlib streams of one PNG file, which share one allowance against compression bombs.

use crate::carrier::Carrier;
use crate::carrier::unpack::{self, Ending, ZLIB_HEADER_BYTES};
use crate::limits;

/// How much is kept of what a bomb holds beyond its declared size.
const BOMB_SAMPLE: usize = 1 << 16;

pub(super) struct Streams {
    /// How much may still come out beyond the declared sizes of the pictures.
    allowance: u64,
    /// Apple's CgBI variant stores image data without the zlib header and checksum.
    pub bare: bool,
}

impl Streams {
    pub fn new(file: &[u8]) -> Self {
        Self { allowance: limits::unpacked_bytes(file.len() as u64), bare: false }
    }

    /// Inflates the stream in `pieces`, which should give `declared` bytes (0 if unknown). `name` names its chunks.
    pub fn inflate(&mut self, pieces: &[&[u8]], declared: usize, name: &str, carrier: &mut Carrier) -> Vec<u8> {
        let packed = pieces.iter().map(|piece| piece.len() as u64).sum();
        let allowed = limits::unpacked_bytes(packed).min(self.allowance) as usize;
        let skip = if self.bare { 0 } else { ZLIB_HEADER_BYTES };
        let unpack::Inflated { mut bytes, ending, rest } = unpack::inflate(pieces, skip, declared, declared + allowed);
        self.allowance -= bytes.len().saturating_sub(declared) as u64;
        match ending {
            Ending::Complete if self.bare => {}
            Ending::Complete => {
                let (checksum, after) = rest.split_at(rest.len().min(4));
                if checksum != simd_adler32::adler32(&bytes.as_slice()).to_be_bytes() {
                    carrier.warn(format!("wrong or missing Adler-32 checksum in {name}"));
                }
                carrier.add_stray(format!("{name}-after-zlib"), &format!("after the zlib stream in {name}"), after);
            }
            Ending::CutOff => carrier.warn(format!("the zlib stream in {name} is cut off")),
            Ending::Corrupt => {
                carrier.warn(format!("the zlib stream in {name} is corrupt after {} bytes", bytes.len()))
            }
            Ending::Limit => {
                bytes.truncate(declared + BOMB_SAMPLE);
                bytes.shrink_to_fit();
                carrier.over_limit = true;
                carrier.warn(format!(
                    "{name} expands past the limit of {} bytes, like a compression bomb; only the first {} are examined",
                    declared + allowed,
                    bytes.len()
                ));
            }
        }
        bytes
    }
}
