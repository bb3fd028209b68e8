//! Repairs a GIF file's magic, the size of its screen, and the size of its first frame.

use super::blocks::{self, Block, MAGIC_BYTES, Screen};
use super::decode_indices;
use crate::bytes::{clip, tail};
use crate::{Repaired, Tape, limits};

pub(super) fn repair(file: &[u8]) -> Option<Repaired> {
    let magic: &[u8] = if file.starts_with(b"GIF87a") { b"GIF87a" } else { b"GIF89a" };
    let is_whole_with = |&replaced: &usize| {
        let rest = tail(file, replaced);
        let mut tape = Tape::lazy(MAGIC_BYTES + rest.len(), |buffer, end| {
            let from = buffer.len();
            buffer.extend(magic.iter().chain(rest).skip(from).take(end - from));
        });
        blocks::measure(&mut tape).is_some_and(|parsed| parsed.damage.is_none())
    };
    let replaced = if file.starts_with(magic) { MAGIC_BYTES } else { (0..=MAGIC_BYTES).rev().find(is_whole_with)? };
    let mut repaired = Repaired::with_magic(file, replaced, magic);
    repair_sizes(&mut repaired);
    repaired.if_changed()
}

fn repair_sizes(repaired: &mut Repaired) -> Option<()> {
    let file = repaired.bytes.clone();
    let tape = &mut Tape::of(&file);
    let screen = Screen::read(tape)?;
    let mut at = screen.palette.end;
    let frame = loop {
        match Block::at(tape, at)? {
            Block::Extension { chain, .. } => at = blocks::walk_chain(tape, chain, |_, _| {})?,
            Block::Frame(frame) => break frame,
            _ => return None,
        }
    };
    let data = blocks::chain(&file, frame.chain).0;
    let limit = limits::unpacked_bytes(data.len() as u64).min(limits::PIXELS) as usize;
    let indices = decode_indices(frame.code_bits, &data, limit)?.0;
    let ([width, height], pixels) = (frame.size, indices.len());
    let with_width = |width: usize| (pixels.checked_rem(width) == Some(0)).then(|| [width, pixels / width]);
    let is_cut_off = clip(&file, file.len().saturating_sub(2), 2) != b"\0;" && pixels < width * height;
    let size =
        [with_width(width), with_width(screen.size[0]), with_width(height).map(|[height, width]| [width, height])];
    let size = size.into_iter().flatten().next().filter(|_| !is_cut_off).unwrap_or(frame.size);
    // Swapped sides make as many pixels, but rows that are nothing like the next.
    let unlike = |width: usize| indices.iter().zip(tail(&indices, width)).filter(|(a, b)| a != b).count();
    let size =
        if size == [screen.size[1], screen.size[0]] && unlike(size[1]) < unlike(size[0]) { screen.size } else { size };
    let stored =
        |size: [usize; 2]| Some([u16::try_from(size[0]).ok()?, u16::try_from(size[1]).ok()?].map(u16::to_le_bytes));
    let change = format!("the first frame's size, from {width}×{height} to {}×{}", size[0], size[1]);
    repaired.set(at + 5, stored(size)?.as_flattened(), change);
    let needed = [0, 1].map(|axis| screen.size[axis].max(frame.corner[axis] + size[axis]));
    repaired.set(MAGIC_BYTES, stored(needed)?.as_flattened(), "the screen's size");
    Some(())
}
