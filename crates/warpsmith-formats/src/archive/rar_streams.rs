//! The alternate streams of NTFS files, which WinRAR keeps in a service block after each file.

use rars::{Archive, rar15_40, rar50};

use super::Unpacker;
use crate::metadata;

const STREAM: &[u8] = b"STM";

/// Adds each as `FILE:STREAM`. With a password, it adds those that the password opens.
pub(super) fn add(archive: &Archive, password: Option<&[u8]>, unpacker: &mut Unpacker) {
    let mut add = |name: String, size: u64, is_encrypted: bool, write: &dyn Fn(&mut Vec<u8>) -> rars::Result<()>| {
        let mut bytes = Vec::new();
        if is_encrypted != password.is_some() {
            // Otherwise the search for the files' password covers it.
            if is_encrypted && unpacker.contents.locked.is_empty() {
                unpacker.contents.leave_out(format!("{name:?}: the stream is encrypted"));
            }
            return;
        }
        if size > unpacker.output.room() {
            return unpacker.contents.leave_out(format!("{name:?}: the stream is too large"));
        }
        match write(&mut bytes) {
            Ok(()) => _ = unpacker.read(Some(name), &bytes[..]),
            Err(_) if password.is_some() => {}
            Err(error) => unpacker.contents.leave_out(format!("{name:?}: {error}")),
        }
    };
    let (mut file, mut count) = (String::new(), 0);
    if let Archive::Rar50Plus(archive) = archive {
        for block in &archive.blocks {
            match block {
                rar50::Block::File(own) => file = own.name_lossy(),
                rar50::Block::Service(own) if own.name == STREAM => {
                    let name = metadata::text(own.service_data.as_deref().unwrap_or(b":"));
                    add(format!("{file}{name}"), own.unpacked_size, own.encrypted, &|bytes| {
                        own.write_to(archive, password, bytes)
                    });
                }
                _ => {}
            }
        }
    } else if let Archive::Rar15To40(archive) = archive {
        for block in &archive.blocks {
            match block {
                rar15_40::Block::File(own) => (file, count) = (metadata::text(&own.name).into(), 0),
                // The library does not give the stream's name here.
                rar15_40::Block::NewSub(rar15_40::NewSubHeader { file: own, .. }) if own.name == STREAM => {
                    count += 1;
                    add(format!("{file}:{count}"), own.unp_size, own.is_encrypted(), &|bytes| {
                        own.write_to(archive, password, bytes)
                    });
                }
                _ => {}
            }
        }
    }
}
