//! Microsoft's cabinets ([MS-CAB]): folders of compressed blocks, and files that are stretches of those folders.

use flate2::{Decompress, FlushDecompress};
use lzxd::{Lzxd, WindowSize};

use super::Unpacker;
use crate::codec::{Output, Stop};
use crate::format::Opened;
use crate::{Blob, Class, Format, Member, Options, Parsed, Signature, Tape, metadata};

pub(crate) static CAB: Format = Format {
    signatures: &[Signature::new(0, b"MSCF\0\0\0\0").rare()],
    measure,
    ..Format::lazy("cab", Class::Archive, open)
};

const HEADER: usize = 36;

fn measure(tape: &mut Tape) -> Option<Parsed> {
    (tape.has(0, b"MSCF\0\0\0\0") && tape.has(24, b"\x03\x01")).then_some(())?;
    let length = tape.le::<4>(8)?;
    (HEADER..length).contains(&tape.le::<4>(16)?).then(|| Parsed::new(length, 64.0))
}

fn open(file: &Blob, options: &Options) -> Opened {
    let tape = &mut file.tape();
    let Some(Parsed { length, .. }) = measure(tape) else { return Ok(None) };
    let mut unpacker = Unpacker::new("cab", file.len(), options);
    if add_files(tape, &mut unpacker).is_none() {
        unpacker.contents.lose("the cabinet's list of files is damaged");
    }
    // A signature follows the cabinet, and the header's reserved bytes say so.
    let signature = tape.le::<4>(48).filter(|_| tape.has(36, b"\x14\0") && tape.le::<4>(44) == Some(length));
    unpacker.finish_at(file, length + signature.unwrap_or(0))
}

fn add_files(tape: &mut Tape, unpacker: &mut Unpacker) -> Option<()> {
    const HAS_RESERVE: usize = 4;
    let flags = tape.le::<2>(30)?;
    let (mut at, in_folder, in_block) = match flags & HAS_RESERVE {
        0 => (HEADER, 0, 0),
        _ => (HEADER + 4 + tape.le::<2>(36)?, tape.le::<1>(38)?, tape.le::<1>(39)?),
    };
    // The cabinets before and after it each have a name and a disk.
    for _ in 0..2 * (flags & 3).count_ones() {
        at = tape.find(at..at + 257, &[0])? + 1;
    }
    let mut folders = Vec::new();
    for at in (at..).step_by(8 + in_folder).take(tape.le::<2>(26)?) {
        let (start, blocks, method) = (tape.le::<4>(at)?, tape.le::<2>(at + 4)?, tape.le::<2>(at + 6)?);
        let stop = decode(tape, start, blocks, in_block, method, &mut unpacker.output);
        let unpacked = unpacker.output.finish(stop.err().unwrap_or(Stop::End));
        match unpacked.gap {
            _ if method & 15 == 2 => unpacker.contents.leave_out("a folder is under Quantum, which is not read"),
            Some(gap) => unpacker.contents.add_gap(gap),
            None => {}
        }
        folders.push(unpacked.bytes);
        (!unpacker.output.is_spent()).then_some(())?;
    }
    let mut at = tape.le::<4>(16)?;
    for _ in 0..tape.le::<2>(28)? {
        let (size, start, folder) = (tape.le::<4>(at)?, tape.le::<4>(at + 4)?, tape.le::<2>(at + 8)?);
        let end = tape.find(at + 16..at + 16 + 1024, &[0])?;
        let name = metadata::text(tape.up_to(at + 16, end - at - 16)).replace('\\', "/");
        match folders.get(folder) {
            Some(folder) => _ = unpacker.add(Member::new(Some(name), folder.slice(start..start + size))),
            None => unpacker.contents.leave_out(format!("{name:?} lies partly in another cabinet")),
        }
        at = end + 1;
    }
    Some(())
}

fn decode(
    tape: &mut Tape,
    mut at: usize,
    blocks: usize,
    reserved: usize,
    method: usize,
    output: &mut Output,
) -> Result<(), Stop> {
    use WindowSize::{KB32, KB64, KB128, KB256, KB512, MB1, MB2};
    let window = [KB32, KB64, KB128, KB256, KB512, MB1, MB2].get((method >> 8).wrapping_sub(15)).copied();
    let (mut lzx, mut before) = (window.filter(|_| method & 15 == 3).map(Lzxd::new), Vec::new());
    for _ in 0..blocks {
        let (packed, size) = tape.le::<2>(at + 4).zip(tape.le::<2>(at + 6)).ok_or(Stop::CutOff)?;
        let data = tape.get(at + 8 + reserved, packed).ok_or(Stop::CutOff)?;
        at += 8 + reserved + packed;
        let bytes = match (method & 15, &mut lzx) {
            (0, _) => data,
            // Each block is a deflate stream that may refer to the block before it.
            (1, _) => {
                let (mut inflater, mut bytes) = (Decompress::new(false), Vec::with_capacity(size));
                inflater.set_dictionary(&before).or(Err(Stop::Broken))?;
                let data = data.strip_prefix(b"CK").ok_or(Stop::Broken)?;
                inflater.decompress_vec(data, &mut bytes, FlushDecompress::Finish).or(Err(Stop::Broken))?;
                before = bytes;
                &before
            }
            (_, Some(lzx)) if size <= 1 << 15 => lzx.decompress_next(data, size).or(Err(Stop::Broken))?,
            _ => return Err(Stop::Broken),
        };
        output.push(8 + packed, bytes)?;
    }
    Ok(())
}
