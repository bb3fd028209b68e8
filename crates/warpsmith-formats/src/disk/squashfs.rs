//! SquashFS 4, after `Documentation/filesystems/squashfs.rst` of Linux.

use std::collections::{HashMap, HashSet, VecDeque};
use std::sync::{Arc, Mutex, PoisonError};

use super::volume::Path;
use crate::archive::Unpacker;
use crate::bytes::{clip, le, tail};
use crate::codec::{self, Output, Stop};
use crate::format::Opened;
use crate::{Blob, Class, Format, Member, Options, Parsed, Role, Signature, Tape, Unpacked, metadata};

pub(crate) static SQUASHFS: Format = Format {
    signatures: &[Signature::new(0, b"hsqs").rare()],
    measure,
    ..Format::lazy("squashfs", Class::Archive, open)
};

const SUPERBLOCK: usize = 96;
const METADATA_BLOCK: usize = 8192;
/// In the size of a block of data, the bit that says it is not compressed.
const IS_STORED: usize = 1 << 24;

fn measure(tape: &mut Tape) -> Option<Parsed> {
    (tape.has(0, b"hsqs") && tape.has(28, b"\x04\0\0\0")).then_some(())?;
    let shift = tape.le::<2>(22).filter(|shift| (12..=20).contains(shift))?;
    let length = tape.le::<8>(40).filter(|&length| length > SUPERBLOCK)?;
    (tape.le::<4>(12)? == 1 << shift).then(|| Parsed::new(length, 80.0))
}

/// What the members need to unpack themselves.
struct Image {
    bytes: Blob,
    compression: usize,
    block: usize,
    /// Small files and the ends of others share a block, and come one after another. This is the latest, by its place.
    fragment: Mutex<(usize, Arc<Vec<u8>>)>,
}

impl Image {
    fn decompress(&self, packed: &[u8], most: usize) -> Option<Vec<u8>> {
        let into = |decode: &dyn Fn(&mut [u8]) -> Option<usize>| {
            let mut bytes = vec![0; most];
            decode(&mut bytes).map(|length| bytes[..length].to_vec())
        };
        let bytes = match self.compression {
            1 => crate::inflate_zlib(packed, most),
            2 => codec::read_up_to(lzma_rust2::LzmaReader::new_mem_limit(packed, 1 << 16, None).ok()?, most),
            3 => into(&|out| lzokay::decompress::decompress(packed, out).ok())?,
            4 => codec::read_up_to(lzma_rust2::XzReader::new(packed, false), most),
            5 => into(&|out| lz4_flex::block::decompress_into(packed, out).ok())?,
            6 => codec::read_up_to(
                ruzstd::decoding::StreamingDecoder::new_with_max_window_size(packed, 8 << 20).ok()?,
                most,
            ),
            _ => return None,
        };
        Some(bytes).filter(|bytes| !bytes.is_empty())
    }

    fn data_block(&self, at: usize, size: usize) -> Option<Vec<u8>> {
        let packed = self.bytes.slice(at..at + (size % IS_STORED).min(2 * self.block)).head(usize::MAX);
        if size & IS_STORED != 0 { Some(packed) } else { self.decompress(&packed, self.block) }
    }

    /// The block of metadata at `at`, and the position after it.
    fn metadata_block(&self, at: usize) -> Option<(Vec<u8>, usize)> {
        let header = le(&self.bytes.slice(at..usize::MAX).head(2), 0, 2);
        let packed = self.bytes.slice(at + 2..usize::MAX).head(header & 0x7FFF);
        let end = Some(at + 2 + packed.len()).filter(|_| !packed.is_empty())?;
        Some((if header & 0x8000 != 0 { packed } else { self.decompress(&packed, METADATA_BLOCK)? }, end))
    }

    fn unpack(&self, file: &File, budget: u64) -> Unpacked {
        let (mut output, mut at, mut left) = (Output::keeping(self.bytes.len(), budget), file.start, file.size);
        let mut push = |packed: usize, bytes: Option<&[u8]>| {
            let bytes = clip(bytes.ok_or(Stop::Broken)?, 0, left);
            left -= bytes.len();
            output.push(packed, bytes)
        };
        let blocks = file.blocks.iter().try_for_each(|&size| {
            let bytes = if size == 0 { Some(vec![0; self.block]) } else { self.data_block(at, size) };
            at += size % IS_STORED;
            push(size % IS_STORED, bytes.as_deref())
        });
        let all = blocks.and_then(|()| {
            let Some((at, size, offset)) = file.fragment else { return Ok(()) };
            let mut latest = self.fragment.lock().unwrap_or_else(PoisonError::into_inner);
            if latest.0 != at {
                *latest = (at, self.data_block(at, size).unwrap_or_default().into());
            }
            push(0, latest.1.get(offset..).filter(|rest| !rest.is_empty()))
        });
        output.finish(all.err().unwrap_or(Stop::End))
    }
}

struct File {
    start: usize,
    size: usize,
    blocks: Vec<usize>,
    /// The place and the size of the block that has its end, and where in that block.
    fragment: Option<(usize, usize, usize)>,
}

/// The blocks of a table end to end, with where each starts by its place in the image.
#[derive(Default)]
struct Table {
    bytes: Vec<u8>,
    starts: HashMap<usize, usize>,
}

impl Table {
    fn read(image: &Image, extent: std::ops::Range<usize>, output: &mut Output) -> Self {
        let (mut table, mut at) = (Self::default(), extent.start);
        while at < extent.end
            && let Some((bytes, next)) = image.metadata_block(at)
            && output.charge(bytes.len() as u64).is_ok()
        {
            table.starts.insert(at - extent.start, table.bytes.len());
            table.bytes.extend(bytes);
            at = next;
        }
        table
    }

    fn from(&self, block: usize, offset: usize) -> Option<&[u8]> {
        self.bytes.get(self.starts.get(&block)? + offset..).filter(|rest| !rest.is_empty())
    }
}

fn open(file: &Blob, options: &Options) -> Opened {
    let Some(Parsed { length, .. }) = measure(&mut file.tape()) else { return Ok(None) };
    let (head, mut unpacker) = (file.head(SUPERBLOCK), Unpacker::for_library("squashfs", file.len(), options));
    let image = Image {
        bytes: file.clone(),
        compression: le(&head, 20, 2),
        block: le(&head, 12, 4),
        fragment: Mutex::default(),
    };
    if add_files(&image.into(), &head, &mut unpacker).is_none() {
        unpacker.contents.lose("the file system is damaged, and is not read to its end");
        unpacker.add_remains("[all bytes]", file.slice(SUPERBLOCK..length));
    }
    unpacker.finish_at(file, length)
}

fn add_files(image: &Arc<Image>, superblock: &[u8], unpacker: &mut Unpacker) -> Option<()> {
    const FRAGMENTS_A_BLOCK: usize = METADATA_BLOCK / 16;
    let [root, inodes, directories, fragments] = [32, 64, 72, 80].map(|at| le(superblock, at, 8));
    let inodes = Table::read(image, inodes..directories, &mut unpacker.output);
    let directories = Table::read(image, directories..fragments, &mut unpacker.output);
    let mut fragment_blocks = HashMap::new();
    let mut fragment = |index: usize| {
        let block = fragment_blocks.entry(index / FRAGMENTS_A_BLOCK).or_insert_with(|| {
            let pointer = image.bytes.slice(fragments + 8 * (index / FRAGMENTS_A_BLOCK)..usize::MAX).head(8);
            image.metadata_block(le(&pointer, 0, 8)).unwrap_or_default().0
        });
        let entry = tail(block, index % FRAGMENTS_A_BLOCK * 16);
        (le(entry, 0, 8), le(entry, 8, 4))
    };
    let (mut waiting, mut seen) = (VecDeque::from([(Path::default(), root >> 16, root & 0xFFFF)]), HashSet::new());
    let mut is_whole = true;
    while let Some((path, block, offset)) = waiting.pop_front() {
        let inode = inodes.from(block, offset).unwrap_or_default();
        let at = |place: (usize, usize)| le(inode, place.0, place.1);
        match at((0, 2)) {
            kind @ (1 | 8) if seen.insert((block, offset)) => {
                let [block, offset, size] =
                    if kind == 1 { [(16, 4), (26, 2), (24, 2)] } else { [(24, 4), (34, 2), (20, 4)] }.map(at);
                // The size counts the two entries that are not stored, as three bytes.
                let listing = clip(directories.from(block, offset).unwrap_or_default(), 0, size.saturating_sub(3));
                is_whole &= listing.len() == size.saturating_sub(3);
                for (name, block, offset) in entries(listing) {
                    let own = path.child(&name, false);
                    unpacker.output.charge(64 + own.name.len() as u64).ok()?;
                    waiting.push_back((own, block, offset));
                }
                unpacker.add_folder(path.name);
            }
            kind @ (2 | 9) => {
                let places =
                    if kind == 2 { [(16, 4), (28, 4), (20, 4), (24, 4)] } else { [(16, 8), (24, 8), (44, 4), (48, 4)] };
                let [start, size, index, offset] = places.map(at);
                let fragment =
                    (index != u32::MAX as usize).then(|| fragment(index)).map(|(at, size)| (at, size, offset));
                let count = if fragment.is_some() { size / image.block } else { size.div_ceil(image.block) };
                let blocks = clip(inode, if kind == 2 { 32 } else { 56 }, 4 * count);
                unpacker.output.charge(blocks.len() as u64).ok()?;
                let blocks = blocks.chunks_exact(4).map(|own| le(own, 0, 4)).collect();
                let (image, file) = (image.clone(), File { start, size, blocks, fragment });
                unpacker
                    .add(Member::packed(path.name, size as u64, move |budget| image.unpack(&file, budget)))
                    .then_some(())?;
            }
            3..=7 | 10..=14 => {}
            _ => is_whole = false,
        }
    }
    // The targets of links lie among the inodes.
    unpacker.contents.add("inodes", "in the table of inodes", &inodes.bytes, Role::Internal);
    is_whole.then_some(())
}

/// Each name, with the block and the offset of its inode. Runs of entries share a header with that block.
fn entries(mut listing: &[u8]) -> Vec<(String, usize, usize)> {
    let mut entries = Vec::new();
    while let Some((header, rest)) = listing.split_at_checked(12) {
        listing = rest;
        for _ in 0..=le(header, 0, 4) {
            let Some((entry, rest)) = listing.split_at_checked(9 + le(listing, 6, 2)) else { return entries };
            entries.push((metadata::text(&entry[8..]).into(), le(header, 4, 4), le(entry, 0, 2)));
            listing = rest;
        }
    }
    entries
}
