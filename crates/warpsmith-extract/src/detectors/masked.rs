//! Files that a picture holds under a short XOR key, as loaders of malware keep theirs.

use warpsmith_formats::{FORMATS, Signature};
use warpsmith_sweep::layout::{Channel, Layout, Order, Reading};
use warpsmith_sweep::search::{Candidate, Content};
use warpsmith_text::transform::Transform;

use super::{Detector, sweep};
use crate::Error;
use crate::judge::Case;
use crate::search::{Claim, Node, Proposals};

pub(super) static DETECTOR: Detector = Detector::new(
    "masked",
    "Finds a file under an XOR key of up to 16 bytes at the start of a picture's usual layouts, or after a length there. \
     The key is solved from the file's signature or from its zeros.",
    |node| node.is_first_frame() && node.source().picture().is_some_and(|own| !own.is_lossy),
    run,
)
.thorough();

const HEAD: usize = 128;
const LONGEST_KEY: usize = 16;
/// There may be a length before the file.
const STARTS: [usize; 3] = [0, 4, 8];

/// The keys under which these bytes begin as some file does.
fn keys(head: &[u8]) -> Vec<Vec<u8>> {
    let signatures = FORMATS.iter().flat_map(|format| format.signatures).filter(|own| own.offset == 0 && !own.is_rare);
    let by_signature = signatures.flat_map(|own @ Signature { bytes, mask, .. }| {
        let known = mask.iter().take_while(|&&own| own == u8::MAX).count();
        // Two bytes must be left over to confirm a key.
        let keys = (1..known.saturating_sub(1))
            .map(move |length| (length, std::array::from_fn::<_, 8, _>(|at| head[at % length] ^ bytes[at % length])));
        keys.filter(move |(_, key)| own.matches(&std::array::from_fn::<_, 8, _>(|at| head[at] ^ key[at])))
            .map(|(length, key)| key[..length].to_vec())
    });
    // The header of a program is mostly zeros, which show the key.
    let has_period = |&length: &usize| 3 * head.iter().zip(&head[length..]).filter(|(a, b)| a == b).count() > HEAD;
    let by_zeros = (1..=LONGEST_KEY).find(has_period).map(|length| {
        let commonest = |first: usize| {
            let own = || head[first..].iter().step_by(length);
            own().copied().max_by_key(|&byte| own().filter(|&&other| other == byte).count()).unwrap_or(0)
        };
        Vec::from_iter((0..length).map(commonest))
    });
    let is_new = |key: &Vec<u8>| key.iter().any(|&own| own != 0) && key.iter().any(|&own| own != u8::MAX);
    by_signature.chain(by_zeros).filter(is_new).collect()
}

fn run(node: &Node, out: &mut Proposals) -> Result<(), Error> {
    use Channel::{Alpha, Blue, Green, Red};
    const CHANNELS: [&[Channel]; 7] = [
        &[Red, Green, Blue],
        &[Blue, Green, Red],
        &[Red, Green, Blue, Alpha],
        &[Blue, Green, Red, Alpha],
        &[Red],
        &[Green],
        &[Blue],
    ];
    /// What the layout, the start and the kind of file cost, in bits.
    const OF_CHOICES: f64 = 14.0;
    let source = node.source();
    let layouts =
        [1, 3, 15, 255].into_iter().flat_map(|mask| CHANNELS.map(|channels| Layout::new(mask, channels, Order::ROWS)));
    let layouts = layouts
        .flat_map(|own| [own.clone()].into_iter().chain(own.is_one_bit().then_some(Layout { msb: true, ..own })));
    for reading in
        layouts.filter_map(|layout| Reading::new(&source, layout).ok()).filter(|own| own.bytes_from(0) >= HEAD + 8)
    {
        let head = reading.read(0, HEAD + 8);
        for (start, key) in
            STARTS.into_iter().flat_map(|start| keys(&head[start..][..HEAD]).into_iter().map(move |key| (start, key)))
        {
            let (cost, cipher, start) =
                (OF_CHOICES + 8.0 * key.len().min(4) as f64, Transform::Xor(key), 8 * start as u64);
            let identify = |length: usize| {
                warpsmith_formats::identify(&cipher.apply(&reading.read(start, length.min(reading.bytes_from(start)))))
            };
            let is_file = |(_, parsed): &(_, warpsmith_formats::Parsed)| {
                parsed.damage.is_none() && Case::Deciphered.holds(parsed.evidence - cost, &node.origin)
            };
            if let Some((_, parsed)) = identify(1 << 12).and_then(|_| identify(usize::MAX)).filter(is_file) {
                let masked =
                    Candidate::new(reading.layout.clone(), start, parsed.length, Content::Data, parsed.evidence);
                let (masked, claim) = sweep::claim(node, &source, masked)?;
                let file = masked.transformed(&cipher)?;
                let claim = Claim { area: claim.area, ..Claim::of(&file, parsed.evidence - cost) };
                out.report(file, claim);
                return Ok(());
            }
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use warpsmith_tests::carriers::{Picture, png};
    use warpsmith_tests::payloads::{high_bits, noise, sentence, zip};
    use warpsmith_text::transform::Transform;

    use crate::detectors::testing::assert_finds;

    fn picture(samples: impl Iterator<Item = u8>) -> Vec<u8> {
        png(&Picture { width: 32, height: 32, channels: 3, samples: samples.take(3072).collect() })
    }

    #[test]
    fn an_archive_is_found_as_pixels_and_in_low_bits() {
        let archive = zip("a.txt", &sentence(60, 1));
        let as_pixels = Transform::Xor(b"k3".into()).apply(&archive).into_iter().chain(noise(3072, 1));
        assert_finds(&picture(as_pixels), &archive, "xor");
        let framed = [&(archive.len() as u32).to_le_bytes()[..], &Transform::Xor(vec![9]).apply(&archive)].concat();
        let samples =
            noise(3072, 2).into_iter().zip(high_bits(&framed).chain([0; 3072])).map(|(own, bit)| own & !1 | bit);
        assert_finds(&picture(samples), &archive, "xor");
    }
}
