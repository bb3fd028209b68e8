//! The formats that a search knows, and their tables for the kernels.

use serde::Deserialize;
use warpsmith_kernels_paths::signature::Dictionary;
use warpsmith_types::paths::{MAX_MAGIC, Signature, validator};

use crate::error::within;
use crate::settings::MAX_CANDIDATE_BYTES;
use crate::{Error, Result, document};

/// A block keeps 16 bytes of shared memory for each.
const MAX_SIGNATURES: usize = 2048;

const DEFAULT_CONFIDENCE: f64 = 0.9;
const OPTIONAL_FOOTER_BONUS: f64 = 0.03;
const REQUIRED_FOOTER_BONUS: f64 = 0.05;
const MISSING_FOOTER_FACTOR: f64 = 0.7;

/// A signature that begins with these bytes, unmasked, has its structure checked.
const VALIDATORS: [(&[u8], u32); 4] =
    [(b"\x89PNG", validator::PNG), (b"GIF8", validator::GIF), (b"BM", validator::BMP), (b"RIFF", validator::RIFF)];

/// A dictionary of file signatures.
#[derive(Clone, Debug)]
pub struct Signatures {
    pub(crate) table: Vec<Signature>,
    pub(crate) bytes: Vec<u8>,
    /// The format and category of each.
    pub(crate) names: Vec<(String, String)>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    signatures: Vec<Format>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Format {
    format: String,
    category: Option<String>,
    signatures: Vec<Header>,
    footer: Option<Footer>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Header {
    magic: String,
    mask: Option<String>,
    #[serde(default)]
    offset: usize,
    confidence: Option<f64>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Footer {
    magic: String,
    #[serde(default)]
    required: bool,
}

impl Signatures {
    /// Common pictures, archives, documents, programs and recordings.
    pub fn built_in() -> Self {
        Self::parse(include_bytes!("signatures.yaml")).expect("the built-in signatures are valid")
    }

    /// Reads a signature file in JSON or YAML.
    ///
    /// # Errors
    /// If it is neither, or has an unknown key or a bad value.
    pub fn parse(file: &[u8]) -> Result<Self> {
        let formats = document::parse::<File>(file)?.signatures;
        let count = formats.iter().map(|format| format.signatures.len()).sum();
        within("the number of signatures", count, 0..=MAX_SIGNATURES)?;
        let mut all = Self { table: Vec::new(), bytes: Vec::new(), names: Vec::new() };
        for format in &formats {
            let named = |error| Error::Invalid(format!("format {}: {error}", format.format));
            within("the number of signatures", format.signatures.len(), 1..=MAX_SIGNATURES).map_err(named)?;
            format.signatures.iter().try_for_each(|header| all.add(format, header)).map_err(named)?;
        }
        Ok(all)
    }

    fn add(&mut self, format: &Format, header: &Header) -> Result<()> {
        let magic = hex("magic", &header.magic)?;
        let mask = header.mask.as_ref().map_or(Ok(vec![u8::MAX; magic.len()]), |mask| hex("mask", mask))?;
        if mask.len() != magic.len() {
            return Err(Error::Invalid(format!("the magic has {} bytes, and its mask {}", magic.len(), mask.len())));
        }
        let magic: Vec<u8> = magic.iter().zip(&mask).map(|(byte, mask)| byte & mask).collect();
        let footer = format.footer.as_ref().map_or(Ok(Vec::new()), |footer| hex("footer", &footer.magic))?;
        let confidence = header.confidence.unwrap_or(DEFAULT_CONFIDENCE);
        within("the confidence", confidence, 0.0..=1.0)?;
        within("the offset", header.offset, 0..=MAX_CANDIDATE_BYTES - magic.len())?;

        let (open, closed) = match format.footer {
            None => (confidence, confidence),
            Some(Footer { required: false, .. }) => (confidence, confidence + OPTIONAL_FOOTER_BONUS),
            Some(_) => (confidence * MISSING_FOOTER_FACTOR, confidence + REQUIRED_FOOTER_BONUS),
        };
        let begins = |start: &[u8]| magic.starts_with(start) && mask[..start.len()].iter().all(|mask| *mask == u8::MAX);
        self.table.push(Signature {
            open,
            closed: closed.min(1.0),
            offset: header.offset as u32,
            header_bytes: magic.len() as u32,
            footer_bytes: footer.len() as u32,
            validator: VALIDATORS.iter().find(|(start, _)| begins(start)).map_or(validator::NONE, |(_, kind)| *kind),
        });
        for mut part in [magic, mask, footer] {
            part.resize(MAX_MAGIC, 0);
            self.bytes.extend(part);
        }
        self.names.push((format.format.clone(), format.category.clone().unwrap_or_default()));
        Ok(())
    }

    pub(crate) fn dictionary(&self) -> Dictionary<&[Signature], &[u8]> {
        Dictionary { signatures: &self.table, bytes: &self.bytes }
    }
}

/// Pairs of hexadecimal digits, with or without spaces between them.
fn hex(what: &str, text: &str) -> Result<Vec<u8>> {
    let digits: String = text.split_whitespace().collect();
    let bytes = data_encoding::HEXUPPER_PERMISSIVE
        .decode(digits.as_bytes())
        .map_err(|_| Error::Invalid(format!("the {what} `{text}` is not pairs of hexadecimal digits")))?;
    within(&format!("the length of the {what}"), bytes.len(), 1..=MAX_MAGIC).map(|()| bytes)
}
