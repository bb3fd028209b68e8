//! Measures how often the `histogram` detector gives its hint on the JPEG files in a folder, as they are and with the
//! first coefficients overwritten as each JSteg overwrites them.

use warpsmith_extract::{Backend, Extractor};
use warpsmith_formats::coefficients::ZIGZAG;
use warpsmith_formats::{Options, open};
use warpsmith_tests::payloads::{high_bits, jpeg_of, noise, overwrite};

/// Half a megapixel, from the top of the picture.
const BLOCKS: usize = 8000;

fn main() -> anyhow::Result<()> {
    let Some(folder) = std::env::args().nth(1).filter(|argument| !argument.starts_with('-')) else {
        println!("Give a folder of JPEG photos.");
        return Ok(());
    };
    let extractor = Extractor::new(Backend::Cpu).only(&["histogram"])?;
    let has_hint = |file: &[u8]| {
        extractor.extract(file).is_ok_and(|report| report.hints.iter().any(|hint| hint.detector == "histogram"))
    };
    let (mut photos, mut false_hints, mut files) = (Vec::new(), 0, 0);
    for entry in std::fs::read_dir(folder)? {
        let file = std::fs::read(entry?.path())?;
        let Some(coefficients) =
            open(&file[..].into(), &Options::default()).ok().flatten().and_then(|own| own.coefficients)
        else {
            continue;
        };
        (false_hints, files) = (false_hints + usize::from(has_hint(&file)), files + 1);
        let blocks = coefficients.components[0].real_blocks().take(BLOCKS);
        let blocks: Vec<_> =
            blocks.map(|block| ZIGZAG.map(|place| block[usize::from(place)].clamp(-255, 255))).collect();
        photos.extend((blocks.len() == BLOCKS).then_some(blocks));
    }
    println!("as they are: {false_hints} of {files}");
    let ways =
        [("Upham", (|value| value >> 1 != 0) as fn(i16) -> bool, false), ("Champine", |value| value.abs() > 1, true)];
    for ((name, usable, by_size), bytes) in ways.into_iter().flat_map(|way| [100, 1000, 5000].map(|bytes| (way, bytes)))
    {
        let is_told = |(seed, blocks): &(u64, &Vec<[i16; 64]>)| {
            let mut blocks = blocks.to_vec();
            overwrite(&mut blocks, 1, usable, by_size, high_bits(&noise(bytes, *seed)));
            has_hint(&jpeg_of(b"", &blocks))
        };
        println!("{name}, {bytes} bytes: {} of {}", (0..).zip(&photos).filter(is_told).count(), photos.len());
    }
    Ok(())
}
