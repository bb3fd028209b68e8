//! Draws a found picture in a terminal, with the dots of Braille characters.

use drawille::Canvas;
use warpsmith_formats::Options;
use warpsmith_media::image::Raster;

/// A character has two dots across and four down, and a sketch has at most 24 lines.
const MOST_DOTS_DOWN: usize = 4 * 24;

/// The lines of a sketch that is at most `columns` wide. There are none if `file` is no picture.
pub fn lines(file: &[u8], columns: usize) -> Vec<String> {
    let contents =
        warpsmith_formats::open(&file[..].into(), &Options { budget: 0, wants_channels: false }).ok().flatten();
    let Some(picture) = contents.and_then(|contents| Raster::of_file(file, &contents, 0)) else { return Vec::new() };
    let (width, height) = (picture.width as f64, picture.height as f64);
    let scale = (2.0 * columns as f64 / width).min(MOST_DOTS_DOWN as f64 / height).min(1.0);
    // A line of writing stays legible for longer if it is squeezed one way only.
    let down = ((height * scale) as usize).max(picture.height.min(24));
    let mut canvas = Canvas::new(0, 0);
    for [x, y] in picture.resize(((width * scale) as usize).max(1), down).ink() {
        canvas.set(x as u32, y as u32);
    }
    canvas.rows().iter().map(|row| row.trim_end().to_owned()).skip_while(String::is_empty).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_rarer_tone_is_drawn_and_fits_the_width() {
        let file =
            |ink: u8| [&b"P5 8 4 255 "[..], &[[ink, ink, !ink, !ink, !ink, !ink, !ink, ink]; 4].concat()].concat();
        assert_eq!([0, 255].map(|ink| super::lines(&file(ink), 80)), [["⣿  ⢸"], ["⣿  ⢸"]]);
        assert!(super::lines(&file(0), 2)[0].chars().count() <= 2);
        assert!(super::lines(b"no picture", 80).is_empty());
    }
}
