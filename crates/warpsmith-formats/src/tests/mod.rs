//! Each format's tests make their own files; what they share is here.

mod bmp;
mod captures;
mod containers;
mod disks;
mod documents;
mod films;
mod jpeg;
mod made;
mod mutation;
mod packed;
mod parsing;
mod pictures;
mod png;
mod rarer;
mod repairs;
mod samples;
mod unpacking;
mod unseen;

use crate::{Colour, Contents, DecodeError, Format, Grid, Options, Picture, Role, Samples, Sound, Surface};

fn decode(file: &[u8]) -> Result<Option<Contents>, DecodeError> {
    crate::open(&file.into(), &Options::default())
}

fn format(name: &str) -> &'static Format {
    crate::FORMATS.iter().find(|format| format.name == name).expect(name)
}

fn fields(contents: &Contents) -> Vec<(&str, &str)> {
    contents.fields.iter().map(|field| (field.name.as_str(), field.value.as_str())).collect()
}

/// Its warnings, and the reasons for its gaps.
fn remarks(contents: &Contents) -> Vec<String> {
    contents.warnings.iter().chain(contents.gaps.iter().map(|gap| &gap.reason)).cloned().collect()
}

fn noise(length: usize) -> Vec<u8> {
    let mut random = fastrand::Rng::with_seed(length as u64);
    (0..length).map(|_| random.u8(..)).collect()
}

fn widen(bytes: &[u8]) -> Vec<u16> {
    bytes.iter().map(|&byte| byte.into()).collect()
}

#[track_caller]
fn read(file: &[u8]) -> Contents {
    decode(file).unwrap().expect("a known type")
}

/// Decodes a file that should give neither a warning nor a suspicious region.
#[track_caller]
fn read_clean(file: &[u8]) -> Contents {
    let contents = read(file);
    assert_eq!(remarks(&contents), [""; 0]);
    assert!(contents.regions.iter().all(|region| !matches!(region.role, Role::Stray | Role::Unknown | Role::Vendor)));
    contents
}

#[track_caller]
fn assert_warns(contents: &Contents, words: &str) {
    assert!(remarks(contents).iter().any(|remark| remark.contains(words)), "{words}: {:?}", remarks(contents));
}

#[track_caller]
fn assert_refused(file: &[u8], words: &str) {
    let message = decode(file).unwrap_err().to_string();
    assert!(message.contains(words), "{message}");
}

fn regions(contents: &Contents, role: Role) -> Vec<(&str, &[u8])> {
    let matching = contents.regions.iter().filter(|region| region.role == role);
    matching.map(|region| (region.name.as_str(), region.bytes.as_slice())).collect()
}

fn picture(surface: &Surface) -> &Picture {
    let Samples::Picture(picture) = &surface.samples else { panic!("not a picture") };
    picture
}

fn addresses(grid: Grid) -> impl Iterator<Item = usize> {
    (0..grid.height).flat_map(move |y| (0..grid.width).map(move |x| grid.address(x, y)))
}

fn cells(surface: &Surface, grid: Grid) -> Vec<u8> {
    addresses(grid).map(|at| surface.bytes[at]).collect()
}

/// Every sample from the top left on, as grey or RGB and then alpha.
fn samples(surface: &Surface) -> Vec<u16> {
    let picture = picture(surface);
    let mut channels = match picture.colour {
        Colour::Grey(grey) => vec![grey],
        Colour::Rgb(rgb) => rgb.to_vec(),
    };
    channels.extend(picture.alpha);
    let high = |at: usize| picture.high_byte.map_or(0, |step| surface.bytes[at.wrapping_add_signed(step)]);
    let lows = addresses(picture.pixels).flat_map(|pixel| channels.iter().map(move |channel| pixel + channel));
    lows.map(|at| u16::from_le_bytes([surface.bytes[at], high(at)])).collect()
}

#[test]
fn text_that_begins_like_a_picture_is_no_carrier() {
    let texts = [
        "",
        "BMW makes cars, and this line is longer than any header of a bitmap.",
        "P1 is the first priority",
        "P1 10 20 are the room numbers",
        "P6 2024 report",
        "GIF89a is the later version of the format.",
        "The IHDR chunk comes first",
    ];
    for text in texts {
        assert!(decode(text.as_bytes()).unwrap().is_none_or(|contents| contents.format == "text"), "{text}");
    }
}
