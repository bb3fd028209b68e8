//! The journal of ext3 and ext4 (JBD2). Deleting a file clears its map, and the journal may still have the map as it was.

use std::collections::HashMap;

use crate::Blob;
use crate::bytes::{be, tail};

const MAGIC: &[u8] = b"\xC0\x3B\x39\x98";

/// The copies that a journal has of each block, the latest first.
pub(super) fn copies(journal: &Blob, block: usize) -> HashMap<usize, Vec<Blob>> {
    const DESCRIPTOR: &[u8] = b"\0\0\0\x01";
    const HAS_SAME_UUID: usize = 2;
    const IS_LAST: usize = 8;
    let features = be(&journal.head(44), 40, 4);
    let (is_wide, has_old_checksums, has_checksums) = (features & 2 != 0, features & 8 != 0, features & 16 != 0);
    let tag_size = if has_checksums { 16 } else { 8 + 4 * usize::from(is_wide) + 2 * usize::from(has_old_checksums) };
    let (tape, mut copies) = (&mut journal.tape(), Vec::new());
    for at in journal.filled().into_iter().flat_map(|own| (own.start.next_multiple_of(block)..own.end).step_by(block)) {
        if !tape.has(at, MAGIC) || !tape.has(at + 4, DESCRIPTOR) {
            continue;
        }
        // Each tag names the block of which the next one in the journal is a copy.
        let descriptor = tape.up_to(at, block);
        let (mut tags, mut copy) = (tail(descriptor, 12), at + block);
        while tags.len() >= tag_size && copies.len() < journal.len() / block {
            let (number, flags) = (be(tags, 0, 4) | if is_wide { be(tags, 8, 4) << 32 } else { 0 }, be(tags, 6, 2));
            copies.push((be(descriptor, 8, 4), number, journal.slice(copy..copy + block)));
            let length = if flags & HAS_SAME_UUID == 0 { tag_size + 16 } else { tag_size };
            (tags, copy) = (if flags & IS_LAST == 0 { tail(tags, length) } else { &[] }, copy + block);
        }
    }
    copies.sort_by_key(|(sequence, ..)| std::cmp::Reverse(*sequence));
    let mut by_block = HashMap::<_, Vec<_>>::new();
    copies.into_iter().for_each(|(_, number, copy)| by_block.entry(number).or_default().push(copy));
    by_block
}
