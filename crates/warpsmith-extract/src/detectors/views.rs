//! Finds what is drawn where the eye does not see it.

use crate::value::Value;
use warpsmith_formats::Gap;
use warpsmith_media::image::{self, Raster, Sighting};

use super::Detector;
use crate::search::{Node, Proposals};
use crate::step::StepKind;
use crate::{Error, media};

pub(super) static DETECTOR: Detector = Detector::new(
    "views",
    "Looks at a picture's bit planes, the parity of its colours, the shades next to its flat colours, the colours \
     under transparent pixels, and equal palette entries. Writing, a code or a picture there that the picture itself \
     does not show is saved as PNG.",
    |node| node.is_picture(),
    run,
)
.with_steps(&[
    &media::VIEWS[0],
    &media::VIEWS[1],
    &media::VIEWS[2],
    &media::VIEWS[3],
    &media::VIEWS[4],
    &media::VIEWS[5],
    &LOW_BYTES,
])
.slow()
.thorough();

static LOW_BYTES: StepKind<()> = StepKind::new("low-bytes", "the low bytes of 16-bit samples", |(), value, _| {
    Ok(value.opened()?.contents.surfaces.first().and_then(Raster::of_low_bytes).ok_or("finds no such samples")?.into())
});

/// Of one picture.
const MOST_SIGHTINGS: usize = 8;

fn run(node: &Node, out: &mut Proposals) -> Result<(), Error> {
    let Some(pixels @ Node { value: Value::Picture(picture), .. }) = &media::pixels(node) else {
        out.note_flaws(&node.origin, &[], &[Gap::lost("the picture's pixels cannot be decoded, so it is not viewed")]);
        return Ok(());
    };
    if let Some(low) = node.is_first_frame().then(|| node.then(LOW_BYTES.step()).ok()).flatten()
        && let Value::Picture(drawn) = &low.value
        && let Some(mark) = image::plain_marks(drawn).filter(|_| image::plain_marks(picture).is_none())
    {
        media::tell(out, low, &Sighting { views: Vec::new(), mark }, "in the low bytes of the samples")?;
    }
    for sighting in image::examine(picture).iter().take(MOST_SIGHTINGS) {
        let place = format!("in {}", sighting.views[0].describe(picture));
        media::tell(out, pixels.clone(), sighting, &place)?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use warpsmith_tests::carriers::{self, Look, Picture, png};
    use warpsmith_tests::drawings::{self, on_white, painted};

    use crate::detectors::testing::{assert_draws, assert_finds, assert_quiet};

    const FLAG: &str = "flag{seen_by_a_machine}";

    fn photo(channels: usize) -> Picture {
        carriers::picture(Look::Photo, 192, 112, channels, 3)
    }

    /// A PNG file of the picture's first channel, with a palette or with 16 bits.
    fn encoded(picture: &Picture, palette: Option<Vec<u8>>) -> Vec<u8> {
        let mut file = Vec::new();
        let mut encoder = png::Encoder::new(&mut file, picture.width as u32, picture.height as u32);
        match palette {
            Some(palette) => (encoder.set_color(png::ColorType::Indexed), encoder.set_palette(palette)).0,
            None => encoder.set_depth(png::BitDepth::Sixteen),
        }
        encoder.write_header().unwrap().write_image_data(&picture.samples).unwrap();
        file
    }

    #[test]
    fn a_code_is_read_wherever_it_is_drawn() {
        type Paint = fn(&mut [u8], bool);
        let cases: [(usize, Paint, &str); 6] = [
            (3, |pixel, ink| pixel[2] = pixel[2] & !1 | u8::from(ink), "plane qr"),
            (3, |pixel, ink| pixel[1] = pixel[1] & !4 | u8::from(!ink) << 2, "plane qr"),
            (3, |pixel, ink| pixel[0] ^= (pixel[0] ^ pixel[1] ^ pixel[2] ^ u8::from(ink)) & 1, "parity qr"),
            (3, |pixel, ink| pixel.fill(if ink { 34 } else { 30 }), "qr"),
            (4, |pixel, ink| pixel.copy_from_slice(if ink { &[0; 4] } else { &[200, 255, 90, 0] }), "opaque qr"),
            (4, |pixel, ink| pixel[3] = 255 - u8::from(ink), "plane qr"),
        ];
        for (channels, paint, steps) in cases {
            assert_finds(&png(&painted(photo(channels), &drawings::qr(FLAG, 4), paint)), FLAG, steps);
        }
        let twins = painted(photo(1), &drawings::qr(FLAG, 4), |index, ink| index[0] = index[0] / 8 * 2 + u8::from(ink));
        assert_finds(&encoded(&twins, Some((0..64).flat_map(|index| [index / 2 * 8; 3]).collect())), FLAG, "twins qr");
    }

    #[test]
    fn writing_in_all_three_colours_is_one_picture_cut_to_size() {
        let paint =
            |pixel: &mut [u8], ink: bool| pixel.iter_mut().for_each(|sample| *sample = *sample & !1 | u8::from(ink));
        let seen = assert_draws(&png(&painted(photo(3), &drawings::writing(2), paint)), "plane:r0 | crop:");
        let inked = drawings::writing(2).concat().into_iter().filter(|&ink| ink).count();
        assert!(seen.ink().len() == inked && seen.height < 112, "{seen:?}");
    }

    #[test]
    fn writing_over_noise_under_one_colour_and_in_low_bytes() {
        let words = drawings::writing(3);
        let wide = |channels| carriers::picture(Look::Photo, 256, 200, channels, 3);
        assert_draws(&png(&painted(wide(3), &words, |pixel, ink| pixel[1] |= u8::from(ink))), "plane:g0");
        assert_draws(
            &encoded(&painted(wide(1), &words, |index, ink| index[0] = ink.into()), Some(vec![9; 6])),
            "indices",
        );
        assert_draws(
            &encoded(&painted(wide(2), &words, |sample, ink| sample[1] = 255 * u8::from(ink)), None),
            "low-bytes",
        );
    }

    #[test]
    fn a_photo_in_the_low_bits_of_another_is_drawn_in_its_colours() {
        let (mut cover, hidden) = (photo(3), carriers::picture(Look::Photo, 192, 112, 3, 8));
        cover.samples.iter_mut().zip(&hidden.samples).for_each(|(cover, hidden)| *cover = *cover & !3 | hidden >> 6);
        let seen = assert_draws(&png(&cover), "planes:2");
        assert!(
            seen.colours[0].iter().zip(hidden.samples.iter().step_by(3)).all(|(seen, hidden)| seen >> 6 == hidden >> 6)
        );
    }

    #[test]
    fn what_anyone_can_see_is_quiet() {
        let words = drawings::writing(2);
        assert_quiet(&png(&on_white(&words, 192, 64)));
        assert_quiet(&png(&painted(photo(3), &words, |pixel, ink| {
            pixel.iter_mut().for_each(|own| *own |= 255 * u8::from(ink))
        })));
        // Samples that were widened from five bits repeat their top bits below.
        assert_quiet(&png(&painted(photo(3), &words, |pixel, _| {
            pixel.iter_mut().for_each(|own| *own = *own & !7 | *own >> 5)
        })));
    }
}
