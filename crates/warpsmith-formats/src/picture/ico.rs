//! Windows icons and cursors: a directory of pictures, each a PNG file or the inside of a BMP file.

use super::bmp;
use crate::bytes::{gaps, le16, le32};
use crate::format::Opened;
use crate::{Class, Contents, Format, Member, Options, Role};

pub(crate) static ICO: Format = Format::new("ico", Class::Picture, open);

const HEADER: usize = 6;
const ENTRY: usize = 16;

fn open(file: &[u8], options: &Options) -> Opened {
    let (Some([0, 0, 1 | 2, 0]), Some(count @ 1..=256)) = (file.first_chunk(), le16(file, 4).map(usize::from)) else {
        return Ok(None);
    };
    let directory = 0..HEADER + count * ENTRY;
    let extent = |at: usize| {
        let (size, start) = (le32(file, at + 8)? as usize, le32(file, at + 12)? as usize);
        (start >= directory.end && start < file.len()).then(|| start..file.len().min(start + size))
    };
    let Some(mut used) = (HEADER..directory.end).step_by(ENTRY).map(extent).collect::<Option<Vec<_>>>() else {
        return Ok(None);
    };
    let mut contents = Contents::new("ico");
    let mut room = options.budget.min(2 * file.len() as u64) as usize;
    for (number, extent) in (1..).zip(&used) {
        let data = &file[extent.clone()];
        let Some(left) = room.checked_sub(data.len()) else {
            contents.leave_out(format!(
                "pictures from number {number} on overlap or are past the budget, and are left out"
            ));
            break;
        };
        room = left;
        let (extension, bytes) = match bmp::from_icon(data) {
            Some((picture, mask)) => {
                contents.add(format!("mask{number}"), format!("in the mask of picture {number}"), mask, Role::Internal);
                ("bmp", picture)
            }
            None if data.starts_with(b"\x89PNG") || number > 1 => ("png", data.to_vec()),
            None => return Ok(None),
        };
        contents.members.push(Member::new(Some(format!("{number}.{extension}")), bytes));
    }
    used.push(directory);
    for (number, gap) in gaps(used, file.len()).into_iter().enumerate() {
        match gap.end == file.len() {
            true => contents.add_trailer("after the last picture", &file[gap]),
            false => _ = contents.add(format!("gap{number}"), "between two pictures", &file[gap], Role::Unknown),
        }
    }
    Ok(Some(contents))
}
