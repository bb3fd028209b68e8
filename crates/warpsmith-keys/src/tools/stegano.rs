//! Stegano's generators: its usual stream, in the pixels whose numbers a sequence gives.

use std::sync::LazyLock;

use super::openstego::Pixels;
use crate::bits::high_first;

/// The generators by the tool's names. `identity` is an ordinary layout, and the others outgrow any picture within a
/// few bytes.
pub const GENERATORS: [&str; 5] = ["eratosthenes", "composite", "triangular_numbers", "fibonacci", "log_gen"];

fn terms(generator: &str, pixels: u32) -> Box<dyn Iterator<Item = u32>> {
    // Starting the sieve takes longer than searching an icon, and few searches get past the first primes.
    static FIRST: LazyLock<Vec<u32>> = LazyLock::new(|| sieved().take(8192).collect());
    fn sieved() -> impl Iterator<Item = u32> {
        primal_sieve::Primes::all().map(|prime| prime as u32)
    }
    let primes = || FIRST.iter().copied().chain(std::iter::once(()).flat_map(|()| sieved().skip(FIRST.len())));
    let terms: Box<dyn Iterator<Item = u32>> = match generator {
        "eratosthenes" => Box::new(primes()),
        "composite" => Box::new(primes().zip(primes().skip(1)).flat_map(|(prime, next)| prime + 1..next)),
        "triangular_numbers" => Box::new((0..1 << 16).map(|number| number * (number + 1) / 2)),
        "fibonacci" => Box::new(std::iter::successors(Some((1, 2)), |(a, b)| Some((*b, a + b))).map(|pair| pair.0)),
        "log_gen" => Box::new((0..9).flat_map(|power| (1..10).map(move |digit| digit * 10u32.pow(power)))),
        _ => Box::new(std::iter::empty()),
    };
    Box::new(terms.take_while(move |&term| term < pixels))
}

/// The three lowest bits of each pixel that a generator gives, red highest.
fn triples(pixels: Pixels, generator: &str) -> impl Iterator<Item = u8> {
    let terms = terms(generator, pixels.grid.cells() as u32);
    terms.map(move |number| pixels.get(number).into_iter().fold(0, |triple, sample| triple << 1 | sample & 1))
}

/// The message that starts after `shift` terms, up to `most` bytes of it, and its stated length.
pub fn open(pixels: Pixels, generator: &str, shift: usize, most: usize) -> Option<(Vec<u8>, usize)> {
    message(triples(pixels, generator).skip(shift), most)
}

/// The message that the tool hides with no generator.
pub(super) fn in_rows(pixels: Pixels) -> Option<Vec<u8>> {
    let triples = (0..pixels.count())
        .map(|number| pixels.get(number).into_iter().fold(0, |triple, sample| triple << 1 | sample & 1));
    message(triples, usize::MAX).map(|(bytes, _)| bytes)
}

fn message(triples: impl Iterator<Item = u8>, most: usize) -> Option<(Vec<u8>, usize)> {
    let mut bits = triples.flat_map(|triple| [2, 1, 0].map(|place| u32::from(triple) >> place & 1));
    let (mut bytes, mut stated) = (std::iter::from_fn(|| Some(high_first(&mut bits, 8)? as u8)), 0usize);
    loop {
        match bytes.next()? {
            b':' if stated > 0 => break,
            digit @ b'0'..=b'9' if (stated > 0 || digit > b'0') && stated < 1 << 24 => {
                stated = 10 * stated + usize::from(digit - b'0')
            }
            _ => return None,
        }
    }
    let data: Vec<u8> = bytes.take(stated.min(most)).collect();
    (data.len() == stated.min(most)).then_some((data, stated))
}

/// Each of the first `shifts` at which a length and a colon stand, with up to `most` bytes of what follows.
pub fn candidates(pixels: Pixels, generator: &str, shifts: usize, most: usize) -> Vec<(usize, Vec<u8>)> {
    let triples: Vec<u8> = triples(pixels, generator).take(shifts + 3 * (most + 10)).collect();
    // Every digit starts with these bits.
    let starts = (0..shifts.min(triples.len())).filter(|&shift| triples[shift] == 0b001);
    starts.filter_map(|shift| Some((shift, message(triples[shift..].iter().copied(), most)?.0))).collect()
}
