//! What every decoder does to fill a [`Carrier`], and the bounds that keep a hostile file from flooding it.

use super::{Carrier, DecodeError, Region, Role, Samples};
use crate::limits;

/// The most frames or pages that are read.
pub(super) const FRAMES: usize = 4096;
/// Regions past this many are joined, one for each role.
const REGIONS: usize = 1024;
const WARNINGS: usize = 32;
/// Writers round a file's size up to a multiple of four, or end it as they would a line.
const SLACK_BYTES: usize = 3;

impl Carrier {
    pub(super) fn new(format: &'static str) -> Self {
        Self { format, ..Self::default() }
    }

    pub(super) fn warn(&mut self, warning: impl Into<String>) {
        let warning = warning.into();
        if self.warnings.len() < WARNINGS && !self.warnings.contains(&warning) {
            self.warnings.push(warning);
        } else if self.warnings.len() == WARNINGS {
            self.warnings.push("further warnings are left out".into());
        }
    }

    /// Adds a region, unless it is empty.
    pub(super) fn add(&mut self, name: impl Into<String>, place: impl Into<String>, bytes: &[u8], role: Role) {
        if bytes.is_empty() {
            return;
        }
        if self.regions.len() < REGIONS {
            let mut name = name.into();
            // A name reads its region back, and damage can put two in what a decoder counts as one place.
            if self.regions.iter().any(|region| region.name == name) {
                name = format!("{name}-{}", self.regions.len());
            }
            self.regions.push(Region { name, place: place.into(), bytes: bytes.to_vec(), role });
        } else if let Some(joined) = self.regions[REGIONS..].iter_mut().find(|region| region.role == role) {
            joined.bytes.extend_from_slice(bytes);
        } else {
            let name = format!("joined{}", self.regions.len() - REGIONS);
            let place = format!("{}, or in a later block like it", place.into());
            self.regions.push(Region { name, place, bytes: bytes.to_vec(), role });
        }
    }

    /// Adds bytes that the format does not allow, unless they are mere filler, which ordinary files have too.
    pub(super) fn add_stray(&mut self, name: impl Into<String>, place: &str, bytes: &[u8]) {
        if bytes.len() <= SLACK_BYTES && bytes.iter().all(|byte| b"\0\r\n".contains(byte)) {
            return;
        }
        if is_filler(bytes) {
            self.warn(format!("{} filler bytes of value {} lie {place}", bytes.len(), bytes[0]));
        } else {
            self.add(name, place, bytes, Role::Stray);
        }
    }

    /// Checks that one more picture of this size stays within the limit.
    pub(super) fn check_size(&self, width: u32, height: u32) -> Result<(), DecodeError> {
        let pixels = self.pixel_count() + u64::from(width) * u64::from(height);
        if pixels > limits::PIXELS { Err(DecodeError::OverLimit { pixels }) } else { Ok(()) }
    }

    /// Whether to read one more frame or page. Only the first is refused with an error; later ones get a warning.
    pub(super) fn admit_frame(&mut self, width: u32, height: u32) -> Result<bool, DecodeError> {
        let limit = match self.check_size(width, height) {
            Err(error) if self.surfaces.is_empty() => return Err(error),
            Err(_) => format!("{} pixels", limits::PIXELS),
            Ok(()) if self.surfaces.len() == FRAMES => format!("{FRAMES} frames"),
            Ok(()) => return Ok(true),
        };
        self.over_limit = true;
        self.warn(format!("frames past the limit of {limit} are not examined"));
        Ok(false)
    }

    fn pixel_count(&self) -> u64 {
        let counts = self.surfaces.iter().map(|surface| match &surface.samples {
            Samples::Picture(picture) => u64::from(picture.pixels.width) * u64::from(picture.pixels.height),
            Samples::Sound { .. } | Samples::Bytes => 0,
        });
        counts.sum()
    }
}

/// Whether the bytes are all zero or all 0xFF, as block padding and erased flash are.
pub(super) fn is_filler(bytes: &[u8]) -> bool {
    [0, 0xFF].iter().any(|filler| bytes.iter().all(|byte| byte == filler))
}

/// A block's type as it may appear in a region's name.
pub(super) fn name_part(kind: &[u8]) -> String {
    kind.iter().filter(|byte| byte.is_ascii_alphanumeric()).map(|&byte| char::from(byte)).collect()
}
