//! ext2, ext3 and ext4, after `Documentation/filesystems/ext4` of Linux.

use std::collections::{HashMap, HashSet, VecDeque};

use super::journal;
use super::volume::{Endless, Path, Runs, Volume};
use crate::bytes::{clip, le, tail};
use crate::format::Opened;
use crate::{Blob, Class, Format, Member, Options, Parsed, Signature, Tape, is_blank, metadata};

pub(crate) static EXT: Format = Format {
    extensions: &["img"],
    // The magic, a state, and what to do on errors.
    // A file system that is carved out of other bytes was cleanly unmounted, or has a journal.
    signatures: &[Signature::new(SUPERBLOCK + 56, b"\x53\xEF\x01\0\0\0").masked(0xFFFF_FFFF_FCFF_0000).rare()],
    // The superblock lies far in, so other bytes are first told by their start.
    measure: |tape| {
        tape.has(0, &[0; 32]).then(|| Superblock::read(tape)).flatten().map(|own| Parsed::new(own.length, 64.0))
    },
    ..Format::lazy("ext", Class::Archive, open)
};

const SUPERBLOCK: usize = 1024;
const ROOT: usize = 2;

struct Superblock {
    bytes: Vec<u8>,
    length: usize,
    block: usize,
    inodes: usize,
    inodes_a_group: usize,
    inode_size: usize,
    descriptor_size: usize,
}

impl Superblock {
    const META_GROUPS: usize = 0x10;
    const WIDE: usize = 0x80;

    fn read(tape: &mut Tape) -> Option<Self> {
        tape.has(SUPERBLOCK + 56, b"\x53\xEF").then_some(())?;
        let bytes = tape.get(SUPERBLOCK, 1024)?.to_vec();
        let word = |at| le(&bytes, at, 4);
        let (block, is_wide) = (1024 << Some(word(24)).filter(|&shift| shift <= 6)?, word(96) & Self::WIDE != 0);
        let blocks = word(4) | if is_wide { (word(336) & 0xFF) << 32 } else { 0 };
        let inode_size = if word(76) == 0 { 128 } else { le(&bytes, 88, 2) };
        let descriptor_size = if is_wide { le(&bytes, 254, 2) } else { 32 };
        let is_sound = (1..=8 * block).contains(&word(40))
            && word(0).is_multiple_of(word(40))
            && word(20) <= 1
            // The copies of the superblock have the numbers of their groups.
            && le(&bytes, 90, 2) == 0
            && blocks > 0
            && [(inode_size, 128), (descriptor_size, 32)]
                .iter()
                .all(|&(size, least)| size.is_power_of_two() && (least..=block).contains(&size));
        is_sound.then(|| Self {
            length: blocks * block,
            block,
            inodes: word(0),
            inodes_a_group: word(40),
            inode_size,
            descriptor_size,
            bytes: bytes.clone(),
        })
    }

    fn word(&self, at: usize) -> usize {
        le(&self.bytes, at, 4)
    }

    /// Where a group's descriptor lies.
    fn descriptor(&self, group: usize) -> usize {
        let (a_block, first_block) = (self.block / self.descriptor_size, self.word(20));
        let (index, leader) = (group / a_block, group / a_block * a_block);
        let block = if self.word(96) & Self::META_GROUPS != 0 && index >= self.word(260) && index > 0 {
            let is_power =
                |base: usize| std::iter::successors(Some(base), |own| own.checked_mul(base)).any(|own| own == leader);
            let has_backup = self.word(100) & 1 == 0 || leader == 1 || [3, 5, 7].into_iter().any(is_power);
            leader.saturating_mul(self.word(32)).min(1 << 40) + first_block + usize::from(has_backup)
        } else {
            (2 * SUPERBLOCK).div_ceil(self.block) + index
        };
        block * self.block + group % a_block * self.descriptor_size
    }
}

struct Inode(Vec<u8>);

impl Inode {
    const DIRECTORY: usize = 4;
    const FILE: usize = 8;
    const ENCRYPTED: usize = 0x800;
    const HAS_EXTENTS: usize = 0x8_0000;
    const IS_INLINE: usize = 0x1000_0000;

    fn kind(&self) -> usize {
        le(&self.0, 0, 2) >> 12
    }

    fn size(&self) -> usize {
        le(&self.0, 4, 4) | if self.kind() == Self::FILE { (le(&self.0, 108, 4) & 0xFFFF) << 32 } else { 0 }
    }

    fn is_deleted(&self) -> bool {
        le(&self.0, 26, 2) == 0
    }

    fn has(&self, flag: usize) -> bool {
        le(&self.0, 32, 4) & flag != 0
    }

    fn map(&self) -> &[u8] {
        clip(&self.0, 40, 60)
    }

    /// A small file lies where its map would, and goes on in the attribute `system.data`.
    fn inline(&self) -> Vec<u8> {
        let attributes = tail(&self.0, 132 + le(&self.0, 128, 2));
        let starts =
            std::iter::successors(Some(0), |&at| Some(at + 16 + usize::from(*attributes.get(at)?).next_multiple_of(4)));
        let own =
            starts.map(|at| tail(attributes, at)).find(|own| own.starts_with(&[4, 7]) && clip(own, 16, 4) == b"data");
        let rest = own.map_or(&[][..], |own| clip(attributes, le(own, 2, 2), le(own, 8, 4)));
        clip(&[self.map(), rest].concat(), 0, self.size()).to_vec()
    }
}

struct Reader<'v, 'a> {
    volume: &'v mut Volume<'a>,
    superblock: Superblock,
    descriptors: Tape<'a>,
    tables: Tape<'a>,
    /// The inodes that have been added.
    seen: HashSet<usize>,
    /// The entries that are deleted, which wait until all others have their inodes.
    deleted: Vec<(Path, usize)>,
    /// Earlier states of blocks, by their numbers.
    journal: HashMap<usize, Vec<Blob>>,
}

fn open(image: &Blob, options: &Options) -> Opened {
    let Some(superblock) = Superblock::read(&mut image.tape()) else { return Ok(None) };
    Volume::open("ext", image, superblock.length, options, |volume| {
        volume.contents().add_field(None, "Label", &metadata::text(clip(&superblock.bytes, 120, 16)), true);
        let (descriptors, tables) = (image.tape(), image.tape());
        let (seen, deleted, journal) = Default::default();
        let mut reader = Reader { volume, superblock, descriptors, tables, seen, deleted, journal };
        if let Some(journal) = reader.inode(reader.superblock.word(224)) {
            let bytes = reader.runs(&journal)?.bytes(image);
            reader.volume.spend(bytes.filled_len())?;
            reader.journal = journal::copies(&bytes, reader.superblock.block);
        }
        if reader.inode(ROOT).is_none_or(|root| root.kind() != Inode::DIRECTORY) {
            reader.volume.contents().warn("the root directory is lost, so files are named by their inodes");
        }
        reader.add_tree(Path::default(), ROOT)?;
        reader.add_deleted()?;
        reader.add_orphans()
    })
}

impl Reader<'_, '_> {
    /// Where a group's inodes lie, and how many of them have ever been used.
    fn table(&mut self, group: usize) -> Option<(usize, usize)> {
        const HAS_CHECKSUMS: usize = 0x410;
        let Superblock { block, inodes_a_group, descriptor_size, .. } = self.superblock;
        let own = self.descriptors.get(self.superblock.descriptor(group), descriptor_size)?;
        let start = (le(own, 8, 4) | (le(own, 40, 4) & 0xFF) << 32) * block;
        let unused =
            if self.superblock.word(100) & HAS_CHECKSUMS != 0 { le(own, 28, 2) | le(own, 50, 2) << 16 } else { 0 };
        (start > 0).then_some((start, inodes_a_group.saturating_sub(unused)))
    }

    /// One that was cleared when it was deleted is given as the journal last had it.
    fn inode(&mut self, number: usize) -> Option<Inode> {
        const MOST_COPIES: usize = 256;
        let Superblock { inodes, inodes_a_group, inode_size, block, .. } = self.superblock;
        let index = number.checked_sub(1).filter(|&index| index < inodes)?;
        let at = self.table(index / inodes_a_group)?.0 + index % inodes_a_group * inode_size;
        let own = Inode(self.tables.get(at, inode_size)?.to_vec());
        let copies =
            self.journal.get(&(at / block)).filter(|_| own.is_deleted() && own.size() == 0).into_iter().flatten();
        let earlier = copies.take(MOST_COPIES).map(|copy| Inode(copy.slice(at % block..usize::MAX).head(inode_size)));
        Some(earlier.filter(|copy| copy.0.len() == inode_size).find(|copy| copy.size() > 0).map_or(own, |mut copy| {
            copy.0[26..28].fill(0);
            copy
        }))
    }

    fn add_tree(&mut self, path: Path, number: usize) -> Result<(), Endless> {
        let mut waiting = VecDeque::from([(path, number)]);
        while let Some((path, number)) = waiting.pop_front() {
            let Some(inode) = self.inode(number) else { continue };
            let is_new = self.seen.insert(number);
            if inode.has(Inode::ENCRYPTED) {
                self.volume.contents().leave_out(format!("{:?} is encrypted by the file system", path.name));
            } else if inode.kind() == Inode::FILE && inode.has(Inode::IS_INLINE) {
                self.volume.add(&path, Member::new(None, inode.inline()))?;
            } else if inode.kind() == Inode::FILE {
                let runs = self.runs(&inode)?;
                self.volume.add_file(&path, &runs, inode.size())?;
            } else if inode.kind() == Inode::DIRECTORY && is_new {
                self.volume.add_folder(&path)?;
                let (directory, block) = match inode.has(Inode::IS_INLINE) {
                    true => (tail(&inode.inline(), 4).to_vec(), usize::MAX),
                    false => (self.runs(&inode).and_then(|runs| self.volume.read(&runs))?, self.superblock.block),
                };
                let mut listed = Vec::from_iter(directory.chunks(block).flat_map(entries));
                self.add_earlier_entries(&inode, &mut listed)?;
                for (name, number, is_deleted) in listed {
                    let own = path.child(&name, is_deleted);
                    if own.is_deleted { self.deleted.push((own, number)) } else { waiting.push_back((own, number)) }
                }
            }
        }
        Ok(())
    }

    /// Newer kernels wipe an entry that they delete, and then only the journal has its name.
    fn add_earlier_entries(
        &mut self,
        directory: &Inode,
        listed: &mut Vec<(String, usize, bool)>,
    ) -> Result<(), Endless> {
        let (block, mut known) = (self.superblock.block, HashSet::<_>::from_iter(listed.iter().map(|own| own.1)));
        let runs = if self.journal.is_empty() || directory.has(Inode::IS_INLINE) {
            Runs::default()
        } else {
            self.runs(directory)?
        };
        let blocks =
            runs.0.iter().filter_map(|run| Some(run.at? / block..run.at? / block + run.length / block)).flatten();
        for copy in blocks.take(1 << 14).filter_map(|number| self.journal.get(&number)).flatten() {
            self.volume.spend(block)?;
            let earlier = entries(&copy.head(block)).into_iter().filter(|own| own.1 != 0 && known.insert(own.1));
            listed.extend(earlier.map(|(name, number, _)| (name, number, true)));
        }
        Ok(())
    }

    /// An inode that another file has taken over leaves only the name.
    fn add_deleted(&mut self) -> Result<(), Endless> {
        while let Some((path, number)) = self.deleted.pop() {
            match self.inode(number).filter(|_| !self.seen.contains(&number)) {
                Some(_) => self.add_tree(path, number)?,
                None => self.volume.add(&path, Member::new(None, Vec::new()))?,
            }
        }
        Ok(())
    }

    /// Adds the files that no directory names.
    fn add_orphans(&mut self) -> Result<(), Endless> {
        let Superblock { inodes, inodes_a_group, inode_size, .. } = self.superblock;
        let first = if self.superblock.word(76) == 0 { 11 } else { self.superblock.word(84) };
        // The file system keeps its quotas and its list of orphans in files with no name.
        let own_files = [224, 576, 580, 620, 640].map(|at| self.superblock.word(at));
        for group in 0..inodes / inodes_a_group {
            let Some((start, count)) = self.table(group) else { break };
            let table = self.volume.image.slice(start..start + count * inode_size);
            self.volume.spend(32 + table.filled_len() / 4)?;
            for index in table.filled().into_iter().flat_map(|own| own.start / inode_size..own.end.div_ceil(inode_size))
            {
                let number = group * inodes_a_group + index + 1;
                let is_file = self
                    .tables
                    .byte(start + index * inode_size + 1)
                    .is_some_and(|mode| usize::from(mode >> 4) == Inode::FILE);
                if is_file
                    && number >= first
                    && !own_files.contains(&number)
                    && !self.seen.contains(&number)
                    && let Some(inode) = self.inode(number).filter(|inode| inode.size() > 0 && !is_blank(inode.map()))
                {
                    let name = format!("[no name]/inode {number}");
                    self.add_tree(Path { name, is_deleted: inode.is_deleted() }, number)?;
                }
            }
        }
        Ok(())
    }

    fn runs(&mut self, inode: &Inode) -> Result<Runs, Endless> {
        const DEEPEST: usize = 5;
        let (mut extents, block) = (Vec::new(), self.superblock.block);
        let blocks = inode.size().div_ceil(block);
        if inode.has(Inode::HAS_EXTENTS) {
            self.add_extents(inode.map(), DEEPEST, &mut extents)?;
        } else {
            let mut next = 0;
            for (index, pointer) in inode.map().chunks(4).enumerate() {
                self.add_blocks(le(pointer, 0, 4), index.saturating_sub(11) as u32, (&mut next, blocks), &mut extents)?;
            }
        }
        let (mut runs, mut next) = (Runs::default(), 0);
        for Extent { logical, physical, count } in extents.into_iter().filter(|own| own.logical < blocks) {
            let Some(hole) = logical.checked_sub(next) else { continue };
            if hole > 0 {
                runs.push(None, hole * block);
            }
            runs.push(physical.checked_mul(block), count * block);
            next = logical + count;
        }
        // The map of a deleted file may have been cleared, and its size not.
        if next < blocks && !inode.is_deleted() && inode.kind() == Inode::FILE {
            runs.push(None, (blocks - next) * block);
        }
        Ok(runs)
    }

    fn block(&mut self, number: usize) -> Result<Vec<u8>, Endless> {
        self.volume.read(&Runs::one(number.saturating_mul(self.superblock.block), self.superblock.block))
    }

    fn add_extents(&mut self, node: &[u8], most_depth: usize, extents: &mut Vec<Extent>) -> Result<(), Endless> {
        /// An extent that is longer has been set aside and not written, so it reads as zeros.
        const LONGEST: usize = 1 << 15;
        let depth = le(node, 6, 2);
        let count = if node.starts_with(b"\x0A\xF3") && depth <= most_depth { le(node, 2, 2) } else { 0 };
        for entry in tail(node, 12).chunks_exact(12).take(count) {
            if depth > 0 {
                let child = self.block(le(entry, 4, 6))?;
                self.add_extents(&child, depth - 1, extents)?;
            } else if let count @ 1..=LONGEST = le(entry, 4, 2) {
                let physical = le(entry, 6, 2) << 32 | le(entry, 8, 4);
                extents.push(Extent { logical: le(entry, 0, 4), physical, count });
            }
        }
        Ok(())
    }

    /// Follows a pointer of ext2 through `depth` tables. `next` counts the file's blocks up to `end`.
    fn add_blocks(
        &mut self,
        physical: usize,
        depth: u32,
        (next, end): (&mut usize, usize),
        extents: &mut Vec<Extent>,
    ) -> Result<(), Endless> {
        if physical == 0 || *next >= end {
            *next += (self.superblock.block / 4).pow(depth);
        } else if depth > 0 {
            for pointer in self.block(physical)?.chunks(4) {
                self.add_blocks(le(pointer, 0, 4), depth - 1, (next, end), extents)?;
            }
        } else {
            match extents.last_mut() {
                Some(last) if (last.logical + last.count, last.physical + last.count) == (*next, physical) => {
                    last.count += 1
                }
                _ => extents.push(Extent { logical: *next, physical, count: 1 }),
            }
            *next += 1;
        }
        Ok(())
    }
}

/// In blocks.
struct Extent {
    logical: usize,
    physical: usize,
    count: usize,
}

/// Each entry of a directory's block: its name, its inode, and whether it is deleted. Deleting one only makes the one
/// before it longer.
fn entries(block: &[u8]) -> Vec<(String, usize, bool)> {
    let (mut entries, mut at, mut next_live) = (Vec::new(), 0, 0);
    while let Some(head) = block.get(at..at + 8) {
        let (inode, length, name) = (le(head, 0, 4), le(head, 4, 2), clip(block, at + 8, head[6].into()));
        let is_live = at == next_live;
        let is_sound = !name.is_empty() && !name.contains(&0) && !name.contains(&b'/') && length.is_multiple_of(4);
        let is_left = length >= 8 + name.len()
            && head[7] <= 7
            && at + 8 + name.len() <= next_live
            && str::from_utf8(name).is_ok_and(|own| !own.contains(char::is_control));
        if is_live {
            next_live = if length < 8 { block.len() } else { at + length };
        }
        if is_sound && (is_live || is_left) {
            entries.extend(
                (name != b"." && name != b"..").then(|| (metadata::text(name).into(), inode, !is_live || inode == 0)),
            );
            at += 4 + name.len().next_multiple_of(4);
        }
        at = (at + 4).min(next_live);
    }
    entries
}
