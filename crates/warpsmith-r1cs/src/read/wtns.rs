//! The `.wtns` format.

use super::sections::{Kind, Sections};
use super::{Seekable, element, with_room};
use crate::error::invalid;
use crate::{Result, Witness};

pub(super) const MAGIC: &[u8] = b"wtns";
const VERSION: u32 = 2;

const HEADER: Kind = Kind(1, "header section");
const VALUES: Kind = Kind(2, "value section");

pub(super) fn read(file: Box<dyn Seekable>) -> Result<Witness> {
    let mut sections = Sections::index(file, VERSION, &[HEADER, VALUES])?;
    let mut header = sections.required(HEADER)?;
    let ((element_bytes, prime), count) = (header.prime()?, u64::from(header.u32()?));
    header.finish()?;

    let mut section = sections.required(VALUES)?;
    let bytes = section.left;
    if bytes != count * element_bytes as u64 {
        return Err(invalid!(
            "the header counts {count} values, which does not match the value section's {bytes} bytes"
        ));
    }
    let mut values = with_room(count)?;
    for _ in 0..count {
        values.push(section.take(element_bytes, element)?);
    }
    Ok(Witness { prime: Some(prime), values })
}
