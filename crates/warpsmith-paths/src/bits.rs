//! Which bits of a byte a path may take.

use std::str::FromStr;

use serde::Deserialize;

use crate::{Error, Result};

/// The bits that a path may take: the `bit_pruning` section of a settings file.
///
/// It parses from `exhaustive`, `msb_only`, `single_bit`, or a mask such as `0x0F`, `0b1111` or `15`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "Section")]
pub struct Bits(u8);

const MODES: [(&str, u8); 3] = [("exhaustive", 0xFF), ("msb_only", 0xF0), ("single_bit", 0x81)];

impl Bits {
    /// The bits that are set in `mask`, if any are.
    pub fn from_mask(mask: u8) -> Option<Self> {
        (mask != 0).then_some(Self(mask))
    }

    /// The allowed bits.
    pub fn mask(self) -> u8 {
        self.0
    }

    fn named(mode: &str) -> Option<Self> {
        let mode = mode.replace('-', "_");
        MODES.iter().find(|(name, _)| name.eq_ignore_ascii_case(&mode)).map(|(_, mask)| Self(*mask))
    }

    fn numbered(mask: &str) -> Option<Self> {
        let mask = mask.to_ascii_lowercase();
        let prefixed = |prefix, radix| mask.strip_prefix(prefix).map(|digits| (digits, radix));
        let (digits, radix) = prefixed("0x", 16).or(prefixed("0b", 2)).unwrap_or((&mask, 10));
        u8::from_str_radix(digits, radix).ok().and_then(Self::from_mask)
    }
}

impl Default for Bits {
    fn default() -> Self {
        Self(u8::MAX)
    }
}

impl FromStr for Bits {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::named(text).or(Self::numbered(text)).ok_or_else(|| {
            Error::Invalid(format!("`{text}` is not exhaustive, msb_only, single_bit, or a mask from 0x01 to 0xFF"))
        })
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Section {
    mode: Option<String>,
    custom_mask: Option<String>,
}

impl TryFrom<Section> for Bits {
    type Error = String;

    fn try_from(Section { mode, custom_mask }: Section) -> Result<Self, String> {
        let bad_mask = |mask| format!("custom_mask is `{mask}`, and must be from 1 to 255 (0xFF)");
        let custom = custom_mask.map(|mask| Self::numbered(&mask).ok_or_else(|| bad_mask(mask))).transpose()?;
        let Some(mode) = mode else { return Ok(custom.unwrap_or_default()) };
        if mode.eq_ignore_ascii_case("custom") {
            return custom.ok_or_else(|| "the mode is custom, and there is no custom_mask".into());
        }
        match Self::named(&mode) {
            None => Err(format!("the mode is `{mode}`, not exhaustive, msb_only, single_bit or custom")),
            // Files that explodethosebits saves have a mask of 255 beside every mode.
            Some(bits) if custom.is_some_and(|custom| custom != bits && custom != Self::default()) => {
                Err(format!("custom_mask would be ignored, since the mode is {mode} and not custom"))
            }
            Some(bits) => Ok(bits),
        }
    }
}
