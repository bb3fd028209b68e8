//! The messages of a WebSocket (RFC 6455), with the compression of RFC 7692.

use flate2::{Decompress, FlushDecompress};

use super::harvest::Harvest;
use crate::codec::{Output, Stop};
use crate::{Blob, Tape, limits};

struct Frame {
    first_byte: u8,
    data: Vec<u8>,
    end: usize,
}

impl Frame {
    fn at(tape: &mut Tape, at: usize) -> Option<Self> {
        let [first_byte, second] = tape.array(at)?;
        (first_byte & 0x30 == 0 && matches!(first_byte & 0x0F, 0..=2 | 8..=10) && [first_byte, second] != [0, 0])
            .then_some(())?;
        let (length, mut start) = match second & 0x7F {
            126 => (tape.be::<2>(at + 2)?, at + 4),
            127 => (tape.be::<8>(at + 2).filter(|&length| length <= 8 * limits::IN_MEMORY)?, at + 10),
            length => (length.into(), at + 2),
        };
        let mut mask = [0; 4];
        if second & 0x80 != 0 {
            (mask, start) = (tape.array(start)?, start + 4);
        }
        let data: Vec<_> =
            tape.up_to(start, length).iter().zip(mask.iter().cycle()).map(|(own, key)| own ^ key).collect();
        Some(Self { first_byte, end: start + data.len(), data })
    }
}

/// Adds each message that is a file, and the others as lines of one member. Gives how many bytes were frames.
pub(super) fn read(stream: &Blob, name: &str, harvest: &mut Harvest) -> usize {
    const LAST: u8 = 0x80;
    const COMPRESSED: u8 = 0x40;
    const CONTROL: u8 = 0x08;
    let (tape, mut at, mut inflater) = (&mut stream.tape(), 0, Decompress::new(false));
    let (mut message, mut is_compressed, mut lines, mut files) = (Vec::new(), false, Vec::new(), 0);
    while let Some(Frame { first_byte, data, end }) = Frame::at(tape, at) {
        at = end;
        if first_byte & CONTROL != 0 {
            lines.extend(data.iter().chain(b"\n").filter(|_| data.len() > 2));
            continue;
        }
        is_compressed |= first_byte & COMPRESSED != 0;
        message.extend(data);
        if first_byte & LAST == 0 && at < tape.len() {
            continue;
        }
        let mut whole = std::mem::take(&mut message);
        let output = &mut harvest.unpacker.output;
        let counted = match std::mem::take(&mut is_compressed) {
            true => inflate(&mut inflater, &whole, output).map(|inflated| whole = inflated),
            false => Ok(()),
        };
        if let Some(damage) = counted.err().and_then(Stop::damage) {
            harvest.contents().lose(format!("{name:?}: {damage}"));
            break;
        }
        harvest.piece(|| format!("messages of {name}"), &whole);
        if crate::may_begin_file(&whole) {
            files += 1;
            harvest.talk(format!("{name}/message {files}"), whole.into());
        } else {
            lines.extend(whole.iter().chain(b"\n"));
        }
    }
    harvest.talk(format!("{name}/messages"), lines.into());
    at
}

/// A message may refer to those before it, so they all go through one decoder.
fn inflate(inflater: &mut Decompress, message: &[u8], output: &mut Output) -> Result<Vec<u8>, Stop> {
    let (packed, start, mut bytes) = ([message, b"\0\0\xFF\xFF"].concat(), inflater.total_in(), Vec::new());
    loop {
        let (before, used) = (bytes.len(), (inflater.total_in() - start) as usize);
        bytes.reserve(before.clamp(1 << 10, 1 << 24));
        let status =
            inflater.decompress_vec(&packed[used..], &mut bytes, FlushDecompress::Sync).or(Err(Stop::Broken))?;
        output.charge((bytes.len() - before) as u64)?;
        if status == flate2::Status::StreamEnd {
            inflater.reset(false);
            return Ok(bytes);
        } else if bytes.len() < bytes.capacity() {
            return Ok(bytes);
        }
    }
}
