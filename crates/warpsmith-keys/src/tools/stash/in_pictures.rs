//! The smaller tools for pictures.

use data_encoding::BASE64;
use sha2::{Digest, Sha256};
use warpsmith_formats::{Colour, Samples};

use super::{Carrier, Stash, big_endian, ciphers, exactly, high_first, low_first};
use crate::tools::openstego::Pixels;
use crate::tools::stegano;

const PLACE: &str = "in the low bits";

fn pixels(carrier: Carrier<'_>) -> Option<Pixels<'_>> {
    if let Carrier::File(contents, _) = carrier { Pixels::of(contents.surfaces.first()?) } else { None }
}

/// Both tools encrypt a vector and blocks of 32 bytes under the password's hash. They have no mark, so the bytes must be
/// as varied as ciphertext is.
fn under_hash(sealed: &[u8]) -> Option<Stash> {
    let head = sealed.get(..48).filter(|_| sealed.len() % 32 == 16)?;
    let (kinds, ones) = (
        (0..48).filter(|&at| !head[..at].contains(&head[at])).count(),
        head.iter().map(|own| own.count_ones()).sum::<u32>(),
    );
    (kinds >= 36 && ones.abs_diff(192) < 40 && !head.is_ascii()).then_some(())?;
    Some(Stash::sealed(PLACE, sealed, 2000, |sealed, password| ciphers::aes_cbc(&Sha256::digest(password), sealed, 32)))
}

pub(super) fn cryptosteganography(carrier: Carrier) -> Option<Stash> {
    under_hash(&BASE64.decode(&stegano::in_rows(pixels(carrier)?)?).ok()?)
}

pub(super) fn cloacked_pixel(carrier: Carrier) -> Option<Stash> {
    // The tool always writes an alpha channel.
    let pixels = pixels(carrier).filter(|own| own.alpha(0).is_some())?;
    let mut bytes = high_first(pixels.samples(), 1);
    let length = u32::from_le_bytes(exactly(&mut bytes, 4)?.try_into().ok()?) as usize;
    under_hash(&(length % 32 == 16 && length < pixels.count() as usize).then(|| exactly(&mut bytes, length))??)
}

/// Each alpha holds a few bits of UTF-16, counted from 256 less the next prime. A run of full alphas ends the message.
pub(super) fn steganography_js(carrier: Carrier) -> Option<Stash> {
    let pixels = pixels(carrier)?;
    let alphas = Vec::from_iter(
        (0..pixels.count()).map_while(|pixel| pixels.alpha(pixel).filter(|own| (125..255).contains(own))),
    );
    let is_ended = (alphas.len() as u32..pixels.count()).take(16).all(|pixel| pixels.alpha(pixel) == Some(255));
    let by_width = |(width, prime): (u32, u8)| {
        let values = Option::<Vec<_>>::from_iter(
            alphas.iter().map(|alpha| alpha.checked_sub(prime.wrapping_neg()).filter(|own| own >> width == 0)),
        )?;
        let bytes = Vec::from_iter(low_first(values.into_iter(), width));
        let text =
            String::from_utf16(&Vec::from_iter(bytes.as_chunks().0.iter().map(|&own| u16::from_le_bytes(own)))).ok()?;
        // A soft edge has alphas like these too, but they change smoothly.
        let latin = text.chars().filter(|own| own.is_ascii_graphic() || own.is_ascii_whitespace()).count();
        let turns = alphas.array_windows().filter(|[a, b, c]| (a < b) != (b < c) && a != b).count();
        let evidence =
            (8.0 * latin as f64).max(if width == 3 && 3 * turns > alphas.len() { turns as f64 } else { 0.0 });
        let is_text = !text.contains(|own: char| own.is_control() && !own.is_ascii_whitespace())
            && text.chars().any(|own| !text.starts_with(own));
        (is_text && evidence >= 32.0).then(|| Stash::plain("in the alpha channel", text.into(), evidence))
    };
    [(3, 11), (2, 5), (4, 17), (5, 37), (6, 67), (7, 131)].into_iter().filter(|_| is_ended).find_map(by_width)
}

/// Stegano's reversible form, in which the commonest value stands for 0 and its neighbour for 1.
pub(super) fn shifted_histogram(carrier: Carrier) -> Option<Stash> {
    const HEADER: usize = 8;
    let Carrier::File(contents, _) = carrier else { return None };
    let surface = contents.surfaces.first()?;
    let Samples::Picture(picture) = surface.samples else { return None };
    let mut lanes = match picture.colour {
        Colour::Grey(lane) => vec![lane],
        Colour::Rgb(lanes) => lanes.into(),
    };
    lanes.extend(picture.alpha);
    let cells =
        (0..picture.pixels.height).flat_map(|y| (0..picture.pixels.width).map(move |x| picture.pixels.address(x, y)));
    let mut samples = cells.flat_map(|at| lanes.iter().map(move |lane| surface.bytes[at + lane]));
    let [b'R', b'D', peak, empty, ref bits @ ..] = exactly(&mut high_first(&mut samples, 1), HEADER)?[..] else {
        return None;
    };
    let other = if peak < empty { peak + 1 } else { peak.checked_sub(1)? };
    let used = samples.filter(|&own| own == peak || own == other).map(|own| u8::from(own == other));
    // The bits that the header has replaced come first.
    let length = Some(big_endian(bits))
        .filter(|own| own % 8 == 0 && own / 8 > HEADER && (*own as u64) < 4 * picture.pixels.cells())?;
    Some(Stash::plain(
        "in the commonest value of the samples",
        exactly(&mut high_first(used, 1).skip(HEADER), length / 8 - HEADER)?,
        32.0,
    ))
}
