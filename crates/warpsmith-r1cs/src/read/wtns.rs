//! The `.wtns` format.

use std::io::{self, Write};

use super::sections::{Kind, Sections};
use super::{Seekable, element, with_room};
use crate::error::invalid;
use crate::{Element, Prime, Result, Witness};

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

pub(crate) fn write(prime: Prime, values: &[Element], mut file: impl Write) -> io::Result<()> {
    let count = u32::try_from(values.len()).map_err(io::Error::other)?;
    let element_bytes = size_of::<u64>() * (prime.value().0.iter().rposition(|&limb| limb != 0).unwrap_or(0) + 1);
    let bytes = |element: &Element| element.0.map(u64::to_le_bytes);
    let section = |Kind(id, _), bytes: usize| [&id.to_le_bytes()[..], &(bytes as u64).to_le_bytes()].concat();
    let (size, prime) = ((element_bytes as u32).to_le_bytes(), bytes(&prime.value()));
    let header = [&size, &prime.as_flattened()[..element_bytes], &count.to_le_bytes()].concat();

    file.write_all(
        &[MAGIC, &VERSION.to_le_bytes(), &2u32.to_le_bytes(), &section(HEADER, header.len()), &header].concat(),
    )?;
    file.write_all(&section(VALUES, values.len() * element_bytes))?;
    values.iter().try_for_each(|value| file.write_all(&bytes(value).as_flattened()[..element_bytes]))?;
    file.flush()
}
