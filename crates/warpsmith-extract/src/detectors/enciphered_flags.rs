//! Finds flags under the simple ciphers, by what those do to a known name.

use memchr::memmem;
use warpsmith_text::charsets;
use warpsmith_text::flag;
use warpsmith_text::language::{WORDS, bits, bits_a_character, legibility};
use warpsmith_text::transform::Transform;

use super::Detector;
use crate::Error;
use crate::judge::Case;
use crate::search::{Claim, Node, Proposals};

pub(super) static DETECTOR: Detector = Detector::new(
    "enciphered-flags",
    "Finds a flag with a known name in any bytes when it is backwards, under ROT13, ROT47, Atbash or another shift, or \
     has one byte added or XORed to each of its own. In a text, a flag with any name is found under a shift or Atbash.",
    |node| node.is_readable(),
    run,
);

/// A flag lies within this many bytes of its name's end.
const REACH: usize = 260;
/// A file that is made of near misses is not worth more tries than this.
const MOST_TRIES: usize = 1 << 14;

/// How the names of flags end, and how matches of the user's pattern start.
pub(super) fn cribs(out: &Proposals) -> Vec<Vec<u8>> {
    out.wanted().pattern.iter().flat_map(flag::Pattern::starts).chain(flag::known_starts()).collect()
}

fn run(node: &Node, out: &mut Proposals) -> Result<(), Error> {
    let bytes = node.bytes();
    for (at, cipher) in places(bytes, &cribs(out)).into_iter().take(MOST_TRIES) {
        let window = at.saturating_sub(REACH)..bytes.len().min(at + REACH);
        let plain = cipher.apply(&bytes[window.clone()]);
        for found in out.wanted().flags_in(&plain).into_iter().filter(|found| found.kind == flag::Kind::Known) {
            let (range, flag) = (found.range.clone(), &plain[found.range]);
            let start = if cipher == Transform::Reverse { window.end - range.end } else { window.start + range.start };
            let stored = start..start + range.len();
            if !stored.contains(&at) || !flag::is_credible(flag) {
                continue;
            }
            // The same bytes may make as much sense as they stand. Among letters, a shift has few places to choose from.
            let is_text = charsets::leading_text(&bytes[stored.clone()]).len() == stored.len();
            let choices =
                if matches!(cipher, Transform::Xor(_) | Transform::Add(_)) && is_text { bytes.len() } else { 1 };
            // Capitals in square brackets are one small key away from small letters in braces.
            let body = String::from_utf8_lossy(flag.rsplit(|&own| own == b'{').next().unwrap_or_default());
            let is_bare = body.trim_end_matches('}').chars().all(|own| own.is_ascii_alphabetic());
            if choices > 4 * flag.len() && is_bare && (body.len() < 8 || bits_a_character(&body) > WORDS) {
                continue;
            }
            let deciphered = node.stretch(stored.clone()).transformed(&cipher)?.among_choices(choices);
            let evidence = legibility(flag) - legibility(&bytes[stored.clone()]);
            if Case::FlagAmidBytes.holds(evidence, &deciphered.origin) {
                out.dismiss_flag(String::from_utf8_lossy(&bytes[stored]).into_owned());
                let claim = Claim::text(evidence - deciphered.origin.cost);
                out.report(deciphered, claim);
            }
        }
    }
    if node.is_text() { of_any_name(node, out) } else { Ok(()) }
}

/// A cipher of letters leaves the braces and the underscores, so only the words can tell which it is.
fn of_any_name(node: &Node, out: &mut Proposals) -> Result<(), Error> {
    const MOST_BRACES: usize = 64;
    let bytes = node.bytes();
    for brace in memchr::memchr_iter(b'{', bytes).take(MOST_BRACES) {
        let name = bytes[..brace].iter().rev().take(16).take_while(|own| own.is_ascii_alphanumeric()).count();
        let body =
            bytes[brace..].iter().take(REACH).take_while(|own| own.is_ascii_graphic()).position(|&own| own == b'}');
        let Some(stored) = body.filter(|&body| body > 8 && name >= 3).map(|body| brace - name..brace + body + 1) else {
            continue;
        };
        let (own, ciphers) = (&bytes[stored.clone()], (1..26).map(Transform::Shift).chain([Transform::Atbash]));
        if bits_a_character(&String::from_utf8_lossy(own)) < WORDS || flag::is_known_name(&own[..name]) {
            continue;
        }
        let mut readings = Vec::from_iter(ciphers.map(|cipher| (bits(&cipher.apply(own)), cipher)));
        readings.sort_by(|a, b| a.0.total_cmp(&b.0));
        let ((least, cipher), rival) = (&readings[0], readings[1].0.min(bits(own)));
        let deciphered = node.stretch(stored).transformed(cipher)?;
        let is_new = flag::find(deciphered.bytes()).any(|own| own.kind != flag::Kind::Known);
        if is_new && Case::FlagAmidBytes.holds(rival - least - 4.0, &deciphered.origin) {
            out.dismiss_flag(String::from_utf8_lossy(own).into_owned());
            let claim = Claim::text(legibility(deciphered.bytes()));
            out.report(deciphered, claim);
        }
    }
    Ok(())
}

/// Where each cipher would turn the bytes into a crib.
fn places(bytes: &[u8], cribs: &[Vec<u8>]) -> Vec<(usize, Transform)> {
    /// Differences are taken a piece at a time, which stays in the cache.
    const PIECE: usize = 1 << 16;
    let mut places = Vec::new();
    let shifts = (1..26).map(|places| (Transform::Shift(26 - places), Transform::Shift(places)));
    let own_inverses = [Transform::Reverse, Transform::Rot47, Transform::Atbash].map(|cipher| (cipher.clone(), cipher));
    for (encipher, decipher) in own_inverses.into_iter().chain(shifts) {
        // A shift leaves the brace as it is, and most bytes have few of those.
        let is_shift = matches!(decipher, Transform::Shift(_));
        for crib in cribs.iter().filter(|crib| !is_shift || !crib.ends_with(b"{")) {
            places.extend(memmem::find_iter(bytes, &encipher.apply(crib)).map(|at| (at, decipher.clone())));
        }
    }
    for brace in memchr::memchr_iter(b'{', bytes) {
        let letters = bytes[..brace].iter().rev().take(16).take_while(|byte| byte.is_ascii_alphanumeric()).count();
        let name = &bytes[brace - letters..brace];
        for word in [&b"ctf"[..], b"flag"] {
            let shift = |part: &[u8]| {
                let step = |(from, to): (&u8, &u8)| from.is_ascii_alphabetic().then(|| (26 + to - (from | 0x20)) % 26);
                let mut steps = part.iter().zip(word).map(step);
                steps.next()?.filter(|&first| first > 0 && steps.all(|step| step == Some(first)))
            };
            places.extend(name.windows(word.len()).filter_map(shift).map(|places| (brace, Transform::Shift(places))));
        }
    }
    // A key of one byte drops out of the difference between neighbours.
    let xors = |bytes: &[u8]| bytes.iter().zip(&bytes[1..]).map(|(a, b)| a ^ b).collect::<Vec<u8>>();
    let steps = |bytes: &[u8]| bytes.iter().zip(&bytes[1..]).map(|(a, b)| b.wrapping_sub(*a)).collect::<Vec<u8>>();
    for start in (0..bytes.len()).step_by(PIECE) {
        let piece = &bytes[start..bytes.len().min(start + PIECE + 8)];
        let (piece_xors, piece_steps) = (xors(piece), steps(piece));
        for crib in cribs {
            let keyed = |differences: &[u8], wanted: &[u8], key: fn(u8, u8) -> u8, cipher: fn(u8) -> Transform| {
                let keys = memmem::find_iter(differences, wanted).map(|at| (start + at, key(crib[0], piece[at])));
                keys.filter(|&(_, key)| key != 0)
                    .map(|(at, key)| (at, cipher(key)))
                    .take(MOST_TRIES / 16)
                    .collect::<Vec<_>>()
            };
            places.extend(keyed(
                &piece_xors,
                &xors(crib),
                |plain, stored| plain ^ stored,
                |key| Transform::Xor(vec![key]),
            ));
            places.extend(keyed(&piece_steps, &steps(crib), u8::wrapping_sub, Transform::Add));
        }
    }
    places
}

#[cfg(test)]
mod tests {
    use warpsmith_tests::payloads::{noise, sentence};

    use crate::detectors::testing::{assert_finds, assert_quiet, search};
    use warpsmith_text::transform::Transform::*;

    const FLAG: &[u8] = b"acmeCTF{th3_north_gate}";

    #[test]
    fn each_cipher_is_undone_among_text_and_among_binary_bytes() {
        let cases = [
            (Shift(13), "rot13"),
            (Shift(3), "shift"),
            (Rot47, "rot47"),
            (Atbash, "atbash"),
            (Xor(vec![0xA7]), "xor"),
            (Add(0x50), "add"),
        ];
        for (cipher, step) in cases.into_iter().chain([(Reverse, "reverse")]) {
            let stored = cipher.apply(&[b" ", FLAG, b" "].concat());
            assert_finds(&[&sentence(20_000, 1)[..], &stored, &sentence(99, 2)].concat(), FLAG, step);
            assert_finds(&[&noise(999, 1)[..], &stored, &noise(99, 2)].concat(), FLAG, step);
        }
    }

    #[test]
    fn in_a_text_the_words_tell_the_shift_of_any_name() {
        const OTHER: &[u8] = b"harbour{t3amw0rk_mak3s_the_dream_w0rk}";
        let text = [&sentence(3000, 1)[..], b" ", &Shift(7).apply(OTHER), b" ", &sentence(99, 2)].concat();
        assert_finds(&text, OTHER, "shift");
    }

    #[test]
    fn every_known_name_serves() {
        for flag in ["THM{the_north_gate}", "HTB{the_north_gate}"] {
            let stored = Xor(vec![0xA7]).apply(format!(" {flag} ").as_bytes());
            assert_finds(&[noise(999, 1), stored, noise(99, 2)].concat(), flag, "xor");
        }
    }

    #[test]
    fn the_enciphered_form_is_no_flag_of_its_own() {
        assert_eq!(search(&Shift(13).apply(b"flag{r0t4t3d_by_th1rt33n}")).findings.len(), 1);
    }

    #[test]
    fn a_million_bytes_of_prose_are_quiet() {
        assert_quiet(&sentence(1 << 20, 3));
    }

    #[test]
    fn capitals_in_brackets_are_no_flag() {
        let manual =
            "An address has a user, a host and a port. Write it as rsync://[USER@]HOST[:PORT]/DEST, with no spaces.";
        crate::detectors::testing::assert_quiet(manual.repeat(3).as_bytes());
    }
}
