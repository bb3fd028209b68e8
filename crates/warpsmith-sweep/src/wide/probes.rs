//! What the wide sweep looks for.

use warpsmith_text::flag::Pattern;

use super::Probe;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    /// The end of a flag's name in either case, or the start of a match of the user's pattern.
    Flag,
    File,
}

/// Some known bytes in one order of bits.
pub struct Sought {
    pub target: Target,
    pub first: u8,
    /// The bits of a character, negative if the lowest comes first.
    pub width: i8,
    pub probe: Probe,
}

const FLAGS: [&[u8]; 4] = [b"lag{", b"ctf{", b"HTB{", b"THM{"];
const FILES: [&[u8]; 5] = [b"PK\x03\x04", b"\x89PNG\r\n", b"\xFF\xD8\xFF\xE0\0", b"%PDF-1", b"\x1F\x8B\x08\0\0"];
/// Each costs as much as a kind of file does.
const MOST_STARTS: usize = 4;

/// For characters of `width` bits, which is 7 or 8.
pub fn sought(pattern: Option<&Pattern>, width: usize) -> Vec<Sought> {
    let starts = Vec::from_iter(
        pattern.into_iter().flat_map(Pattern::starts).filter(|own| (own.len() - 1) * width >= 16).take(MOST_STARTS),
    );
    // With seven bits, the first test reaches the bit that tells the case.
    let capitals = [&b"LAG{"[..], b"CTF{"].into_iter().filter(|_| width == 7);
    let flags =
        FLAGS.into_iter().chain(capitals).chain(starts.iter().map(Vec::as_slice)).map(|own| (Target::Flag, own));
    let all = flags.chain(FILES.into_iter().filter(|_| width == 8).map(|own| (Target::File, own)));
    let in_order = |(target, bytes): (Target, &[u8]), is_low_first: bool| {
        let mut probe = Probe { changes: 0, mask: 0 };
        for (at, index, place) in
            (0..64).map(|at| (at, at / width, if is_low_first { at % width } else { width - 1 - at % width }))
        {
            let is_known = match bytes.get(index..index + 2) {
                Some(_) if at < 16 => true,
                // A name in capitals differs from its brace in one more bit.
                Some([_, b'{']) => place != 5,
                Some(_) => true,
                // ASCII follows.
                None => target == Target::Flag && place == 7,
            };
            probe.mask |= u64::from(is_known) << at;
            probe.changes |=
                u64::from(bytes.get(index..index + 2).map_or(0, |own| (own[0] ^ own[1]) >> place & 1)) << at;
        }
        Sought { target, first: bytes[0], width: if is_low_first { -(width as i8) } else { width as i8 }, probe }
    };
    all.flat_map(|own| [in_order(own, false), in_order(own, true)]).collect()
}
