//! ST3GG. Its header lies where its payload does, so the order of pixels has to be found before its length is known.

use std::io::Read;

use aes_gcm::aead::Aead;
use aes_gcm::{Aes256Gcm, KeyInit};
use rand_pcg::Pcg64;
use rand_pcg::rand_core::Rng;
use sha2::{Digest, Sha256};

use super::ciphers::{self, NANOSECONDS_A_ROUND};
use super::{Carrier, Stash, big_endian, exactly, high_first};
use crate::Lock;
use crate::tools::openstego::Pixels;

const HEADER: usize = 32;
const ROUNDS: u32 = 600_000;
const PLACE: &str = "in the low bits";

/// Which bits of a pixel are used.
#[derive(Clone, Copy)]
struct Choice<'a> {
    pixels: Pixels<'a>,
    /// A bit for each of red, green, blue and alpha.
    channels: u8,
    width: u8,
    shift: u8,
}

impl<'a> Choice<'a> {
    /// Those that the first pixel agrees with, if `first_is_used`.
    fn all(carrier: Carrier<'a>, first_is_used: bool) -> impl Iterator<Item = Self> {
        let pixels = if let Carrier::File(contents, _) = carrier {
            contents.surfaces.first().and_then(Pixels::of)
        } else {
            None
        };
        let bits = || (1..=8).flat_map(|width| (0..=8 - width).map(move |shift| (width, shift)));
        let each = move |pixels| {
            (1..16).flat_map(move |channels| bits().map(move |(width, shift)| Self { pixels, channels, width, shift }))
        };
        // The tool always writes an alpha channel.
        pixels
            .filter(|own| own.alpha(0).is_some())
            .into_iter()
            .flat_map(each)
            .filter(move |own| !first_is_used || own.values(0).next() == Some(b'S' >> (8 - own.width)))
    }

    fn values(self, pixel: u32) -> impl Iterator<Item = u8> {
        let [red, green, blue] = self.pixels.get(pixel);
        let used = (0..)
            .zip([red, green, blue, self.pixels.alpha(pixel).unwrap_or(0)])
            .filter(move |(lane, _)| self.channels >> lane & 1 == 1);
        used.map(move |(_, sample)| sample >> self.shift & u8::MAX >> (8 - self.width))
    }

    fn bytes(self, pixels: impl Iterator<Item = u32>) -> impl Iterator<Item = u8> {
        high_first(pixels.flat_map(move |pixel| self.values(pixel)), self.width.into())
    }

    fn pixels_for(self, bytes: usize) -> usize {
        (8 * bytes).div_ceil(usize::from(self.width) * self.channels.count_ones() as usize)
    }

    /// What its header begins with.
    fn start(self) -> [u8; 8] {
        [b'S', b'T', b'E', b'G', 3, self.channels, self.width, self.shift]
    }

    /// Whether the pixel that comes at this place of the order has what the header's start asks of it.
    fn fits(self, place: usize, pixel: u32) -> bool {
        let (start, width) = (u128::from(u64::from_be_bytes(self.start())) << 64, usize::from(self.width));
        let firsts = (place * width * self.channels.count_ones() as usize..=64 - width).step_by(width);
        firsts.zip(self.values(pixel)).all(|(bit, value)| start << bit >> (128 - width) == value.into())
    }

    /// Looks among the counts of pixels from `least` to `most` for one that is spread evenly over the picture. Those
    /// before `place` are known to fit.
    fn spread(self, place: usize, least: usize, most: usize) -> Option<Stash> {
        let all = f64::from(self.pixels.count());
        let pixel = move |place: usize, count: usize| (place as f64 * (all / count as f64)) as u32;
        if place == self.pixels_for(HEADER) {
            let header = exactly(&mut self.bytes((0..place).map(|place| pixel(place, least))), HEADER)?;
            let count = Some(self.pixels_for(HEADER + big_endian(&header[16..20])))
                .filter(|own| (least..=most).contains(own))?;
            read(self, self.bytes((0..count).map(|place| pixel(place, count))))
        } else if pixel(place, least) == pixel(place, most) {
            self.fits(place, pixel(place, least)).then(|| self.spread(place + 1, least, most)).flatten()
        } else {
            let middle = least.midpoint(most);
            self.spread(place, least, middle).or_else(|| self.spread(place, middle + 1, most))
        }
    }
}

/// The strategies `interleaved`, `sequential` and `spread`.
pub(super) fn in_order(carrier: Carrier) -> Option<Stash> {
    Choice::all(carrier, true).find_map(|choice| {
        let (all, least) = (choice.pixels.count(), choice.pixels_for(HEADER));
        let lanes = (0..4).map(|lane| choice.channels & 1 << lane).filter(|&own| own != 0);
        let by_lanes =
            lanes.flat_map(|channels| (0..all).flat_map(move |pixel| Choice { channels, ..choice }.values(pixel)));
        // Each choice costs some thousands of pixels, so only the low bits are searched for a spread.
        let is_spread = choice.shift == 0 && choice.width <= 4 && least <= all as usize && choice.fits(0, 0);
        read(choice, choice.bytes(0..all))
            .or_else(|| read(choice, high_first(by_lanes, choice.width.into())))
            .or_else(|| is_spread.then(|| choice.spread(1, least, all as usize)).flatten())
    })
}

/// The strategy `randomized` with the default seed, which takes the first pixels of NumPy's shuffle in their own order.
pub(super) fn at_random(carrier: Carrier) -> Option<Stash> {
    let choices = Vec::from_iter(Choice::all(carrier, false).filter(|own| own.shift == 0 && own.width <= 4));
    // What NumPy's generator is after the seed 42.
    let mut random =
        Pcg64::from_state(0xCEA4_4F67_9879_8F2A_ACBC_7C9D_6886_0AC8, 0xFA50_5436_C9A8_416E_66CA_F2E2_8D25_ABFF >> 1);
    let mut halves = std::iter::repeat_with(|| random.next_u64()).flat_map(|both| [both as u32, (both >> 32) as u32]);
    let mut order = Vec::from_iter(0..choices.first()?.pixels.count());
    for last in (1..order.len() as u32).rev() {
        let other = halves.by_ref().map(|own| own & u32::MAX >> last.leading_zeros()).find(|&own| own <= last)?;
        order.swap(last as usize, other as usize);
    }
    // As more pixels are taken, the lowest of them change seldom.
    let mut lowest = Vec::with_capacity(8 * HEADER + 1);
    for &pixel in &order {
        if lowest.len() == 8 * HEADER && lowest.last() < Some(&pixel) {
            continue;
        }
        lowest.insert(lowest.partition_point(|&own| own < pixel), pixel);
        lowest.truncate(8 * HEADER);
        let found = choices
            .iter()
            .filter(|own| lowest.iter().take(64).enumerate().all(|(place, &pixel)| own.fits(place, pixel)))
            .find_map(|&choice| {
                let header = exactly(&mut choice.bytes(lowest.iter().copied()), HEADER)?;
                let mut taken = order.get(..choice.pixels_for(HEADER + big_endian(&header[16..20])))?.to_vec();
                taken.sort_unstable();
                read(choice, choice.bytes(taken.into_iter()))
            });
        if found.is_some() {
            return found;
        }
    }
    None
}

fn read(choice: Choice, mut bytes: impl Iterator<Item = u8>) -> Option<Stash> {
    choice.start().iter().all(|&own| bytes.next() == Some(own)).then_some(())?;
    let rest = exactly(&mut bytes, HEADER - 8)?;
    let [stored, length, checksum] = [8, 12, 16].map(|at| big_endian(&rest[at..at + 4]));
    let mut payload = exactly(&mut bytes, stored)?;
    if rest[0] & 1 == 1 {
        let (packed, most) = (std::mem::take(&mut payload), warpsmith_formats::limits::unpacked_bytes(stored as u64));
        flate2::read::ZlibDecoder::new(&packed[..]).take(most.min(length as u64)).read_to_end(&mut payload).ok()?;
    }
    (crc::Crc::<u32>::new(&crc::CRC_32_ISO_HDLC).checksum(&payload) as usize == checksum).then_some(())?;
    Some(match envelope(&payload) {
        Some(_) => Stash::sealed(PLACE, &payload, NANOSECONDS_A_ROUND * u64::from(ROUNDS), decrypted),
        None => Stash::plain(PLACE, payload, Lock::PROOF),
    })
}

/// The method, the salt, and the vector with the ciphertext behind it, if the payload is encrypted.
fn envelope(payload: &[u8]) -> Option<(u8, &[u8], &[u8])> {
    let [method @ 1..=3, salt_length @ (16 | 32), rest @ ..] = payload else { return None };
    let (salt, rest) = rest.split_at_checked((*salt_length).into())?;
    rest.strip_prefix(&[[16, 12, 0][usize::from(method - 1)]]).map(|sealed| (*method, salt, sealed))
}

fn decrypted(payload: &[u8], password: &[u8]) -> Option<(Vec<u8>, f64)> {
    /// The tool stretches a key as long as the payload for its XOR, which takes it minutes for more.
    const LONGEST_XOR: usize = 1 << 12;
    match envelope(payload)? {
        (1, salt, sealed) => ciphers::aes_cbc(&ciphers::stretched::<32>(password, salt, ROUNDS), sealed, 16),
        (2, salt, sealed) => {
            let (key, (nonce, sealed)) =
                (ciphers::stretched::<32>(password, salt, ROUNDS), sealed.split_first_chunk::<12>()?);
            Some((Aes256Gcm::new(&key.into()).decrypt(nonce.into(), sealed).ok()?, Lock::PROOF))
        }
        (_, salt, sealed) => {
            let mut key = vec![0; Some(sealed.len()).filter(|&own| own <= LONGEST_XOR)?];
            pbkdf2::pbkdf2_hmac::<Sha256>(password, salt, ROUNDS, &mut key);
            let stream = (0u32..)
                .flat_map(|count| Sha256::new().chain_update(&key).chain_update(count.to_be_bytes()).finalize());
            Some((sealed.iter().zip(stream).map(|(own, mask)| own ^ mask).collect(), 0.0))
        }
    }
}
