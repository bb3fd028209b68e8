//! Writing and QR codes to hide in pictures and in sound.

use noto_sans_mono_bitmap::{FontWeight, RasterHeight, get_raster};

use crate::carriers::Picture;

/// Rows of pixels, with `true` for ink.
pub type Drawing = Vec<Vec<bool>>;

/// The words `HARBOUR PLAZA`, in letters of 5 × 7 dots that are each `zoom` pixels wide.
pub fn writing(zoom: usize) -> Drawing {
    let rows = [
        "#...#..###..####..####...###..#...#.####......####..#......###..#####..###.",
        "#...#.#...#.#...#.#...#.#...#.#...#.#...#.....#...#.#.....#...#.....#.#...#",
        "#...#.#...#.#...#.#...#.#...#.#...#.#...#.....#...#.#.....#...#....#..#...#",
        "#####.#####.####..####..#...#.#...#.####......####..#.....#####...#...#####",
        "#...#.#...#.#.#...#...#.#...#.#...#.#.#.......#.....#.....#...#..#....#...#",
        "#...#.#...#.#..#..#...#.#...#.#...#.#..#......#.....#.....#...#.#.....#...#",
        "#...#.#...#.#...#.####...###...###..#...#.....#.....#####.#...#.#####.#...#",
    ];
    zoomed(rows.iter().map(|row| row.chars().map(|dot| dot == '#').collect()), zoom)
}

/// Lines of any printable ASCII in a bold face whose capitals are 13 pixels high, times `zoom`.
pub fn printed(text: &str, zoom: usize) -> Drawing {
    let longest = text.lines().map(str::len).max().unwrap();
    let glyph = |letter| get_raster(letter, FontWeight::Bold, RasterHeight::Size24).unwrap().raster();
    let row = |line: &str, y: usize| {
        format!("{line:longest$}").chars().flat_map(|own| glyph(own)[y]).map(|&ink| ink > 110).collect()
    };
    zoomed(text.lines().flat_map(|line| (0..24).map(move |y| row(line, y))), zoom)
}

/// A QR code with no margin, and `zoom` pixels for a module.
pub fn qr(text: &str, zoom: usize) -> Drawing {
    let code = qrcode::QrCode::new(text).unwrap();
    let row = |y| (0..code.width()).map(|x| code[(x, y)] == qrcode::Color::Dark).collect();
    zoomed((0..code.width()).map(row), zoom)
}

fn zoomed(rows: impl Iterator<Item = Vec<bool>>, zoom: usize) -> Drawing {
    rows.flat_map(|row| vec![row.into_iter().flat_map(|dot| vec![dot; zoom]).collect(); zoom]).collect()
}

/// The picture after `paint` has had each pixel, with whether the drawing in the picture's middle has ink there.
pub fn painted(mut picture: Picture, drawing: &Drawing, mut paint: impl FnMut(&mut [u8], bool)) -> Picture {
    let (left, top) = ((picture.width - drawing[0].len()) / 2, (picture.height - drawing.len()) / 2);
    for (at, pixel) in picture.samples.chunks_mut(picture.channels).enumerate() {
        let (x, y) = ((at % picture.width).wrapping_sub(left), (at / picture.width).wrapping_sub(top));
        paint(pixel, drawing.get(y).and_then(|row| row.get(x)) == Some(&true));
    }
    picture
}

/// The drawing in black, on a white picture of this size.
pub fn on_white(drawing: &Drawing, width: usize, height: usize) -> Picture {
    let white = Picture { width, height, channels: 3, samples: vec![0; 3 * width * height] };
    painted(white, drawing, |pixel, is_ink| pixel.fill(if is_ink { 0 } else { 255 }))
}
