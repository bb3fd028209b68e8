//! Measures the time and memory that the detectors of drawings and sounds add on one core, on made files of growing
//! size whose message must be found, or on the files in the folders that are given.

use std::time::Instant;

use anyhow::{Result, ensure};
use warpsmith_extract::{Backend, Extractor};
use warpsmith_formats::{Options, open};
use warpsmith_media::audio::{Recording, Track};
use warpsmith_media::image::Raster;
use warpsmith_tests::carriers::{self, Look};
use warpsmith_tests::mutation::{Counting, peak_of};
use warpsmith_tests::{drawings, sounds};

#[global_allocator]
static ALLOCATOR: Counting = Counting;

const SENSES: [&str; 9] =
    ["views", "frames", "thumbnail", "siblings", "barcodes", "spectrogram", "morse", "dtmf", "sstv"];
const RATE: u32 = 44_100;

struct Added {
    seconds: f64,
    mebibytes: f64,
    previews: Vec<String>,
}

/// What the detectors take beyond opening the file.
fn added(file: &[u8]) -> Result<Added> {
    let run = |names: &[&str]| {
        let (extractor, started, mut report) = (Extractor::new(Backend::Cpu).only(names)?, Instant::now(), None);
        let bytes = peak_of(|| report = extractor.extract(file).ok());
        anyhow::Ok((started.elapsed().as_secs_f64(), bytes as f64 / f64::from(1 << 20), report.unwrap_or_default()))
    };
    let (opening, all) = (run(&["open"])?, run(&SENSES)?);
    let previews = all.2.findings.into_iter().map(|finding| finding.preview).collect();
    Ok(Added { seconds: all.0 - opening.0, mebibytes: all.1 - opening.1, previews })
}

fn main() -> Result<()> {
    rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global()?;
    let folders: Vec<_> = std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    if folders.is_empty() { made_files() } else { folders.iter().try_for_each(|folder| real_files(folder)) }
}

fn made_files() -> Result<()> {
    for (width, height) in [(1200, 834), (4000, 3000), (12_000, 10_000)] {
        let (photo, code) = (carriers::picture(Look::Photo, width, height, 3, 1), drawings::qr("flag{timed}", 8));
        let picture = drawings::painted(photo, &code, |pixel, is_ink| pixel[2] = pixel[2] & !1 | u8::from(is_ink));
        let (added, megapixels) = (added(&carriers::bmp(&picture))?, (width * height) as f64 / 1e6);
        ensure!(added.previews.contains(&"flag{timed}".into()), "the code was missed");
        println!(
            "{megapixels:.0} MP: {:.3} s and {:.1} MiB for each",
            added.seconds / megapixels,
            added.mebibytes / megapixels
        );
    }
    // The sounds are made slow and low, and played at the rate of a CD.
    let speed = RATE as f32 / sounds::RATE;
    for minutes in [1, 10, 60] {
        let frames = 60 * minutes * RATE as usize;
        let [left, mut right] = [1, 2].map(|seed| sounds::tune(frames / 1000, seed)[..frames].to_vec());
        let message = sounds::morse("-... .-. .. -. --./-.- . -.-- ...", 3800.0, 20.0 / speed);
        right.iter_mut().zip(message).for_each(|(sample, keyed)| *sample += keyed / 3.0);
        let mut file = sounds::wav(&[&left, &right], 0.002);
        file[24..32].copy_from_slice([RATE, 4 * RATE].map(u32::to_le_bytes).as_flattened());
        let (added, minutes) = (added(&file)?, minutes as f64);
        ensure!(added.previews.contains(&"BRING KEYS".into()), "the message was missed: {:?}", added.previews);
        println!(
            "{minutes} min of stereo: {:.0}× real time, {:.1} MiB for each",
            60.0 * minutes / added.seconds,
            added.mebibytes / minutes
        );
    }
    Ok(())
}

fn real_files(folder: &str) -> Result<()> {
    let (mut files, mut spent, mut megapixels, mut seconds) = (0, 0.0, 0.0, 0.0);
    for entry in std::fs::read_dir(folder)? {
        let file = std::fs::read(entry?.path())?;
        let Ok(Some(contents)) = open(&file[..].into(), &Options::default()) else { continue };
        let frames = (0..).map_while(|frame| Raster::of_file(&file, &contents, frame));
        megapixels += frames.map(|picture| picture.bounds().area() as f64 / 1e6).sum::<f64>();
        let recording = Recording::of_file(&file, &contents);
        seconds += recording.and_then(|own| Some(own.signal(Track::Channel(1))?.seconds())).unwrap_or(0.0);
        (files, spent) = (files + 1, spent + added(&file)?.seconds);
    }
    match seconds > megapixels {
        true => println!("{folder}: {files} files, {seconds:.0} s, {:.0}× real time", seconds / spent),
        false => println!("{folder}: {files} files, {megapixels:.0} MP, {:.3} s for each", spent / megapixels),
    }
    Ok(())
}
