//! Finds what is drawn where the eye does not see it.

use warpsmith_formats::{Contents, Gap};
use warpsmith_media::image::{self, Motif, Raster, Sighting, View};

use super::Detector;
use crate::pipeline::{Artifact, Context, Step};
use crate::{Error, media};

pub(super) static DETECTOR: Detector = Detector::new(
    "views",
    "Looks at a picture's bit planes, the parity of its colours, the shades next to its flat colours, the colours \
     under transparent pixels, and equal palette entries. Writing, a code or a picture there that the picture itself \
     does not show is saved as PNG.",
    |artifact| artifact.is_picture(),
    run,
)
.replaying(replay)
.slow()
.thorough();

const LOW_BYTES: &str = "low-bytes";

/// Of one picture.
const MOST_SIGHTINGS: usize = 8;

fn run(artifact: &Artifact, context: &mut Context) -> Result<(), Error> {
    let Some(picture) = artifact.picture() else {
        context.note_flaws(&artifact.origin, &[], &[Gap::lost("the picture's pixels cannot be decoded, so it is not viewed")]);
        return Ok(());
    };
    if let Some(low) = artifact.surface().filter(|_| artifact.is_first_frame()).and_then(Raster::of_low_bytes)
        && let Some(mark) = image::plain_marks(&low).filter(|_| image::plain_marks(picture).is_none())
    {
        let (origin, sighting) = (artifact.origin.then(Step::new(LOW_BYTES), 1), Sighting { views: Vec::new(), mark });
        media::tell(context, &low, &origin, &sighting, "in the low bytes of the samples");
    }
    for sighting in image::examine(picture).iter().take(MOST_SIGHTINGS) {
        // The bits of a payload make patterns too, and the sweep has run before this.
        if sighting.mark.motif < Motif::Writing && context.has_found_in(&artifact.origin, "sweep") {
            continue;
        }
        let place = format!("in {}", sighting.views[0].describe(picture));
        media::tell(context, picture, &media::origin_of_pixels(artifact), sighting, &place);
    }
    Ok(())
}

fn replay(step: &Step, file: &[u8]) -> Option<Result<Vec<u8>, Error>> {
    let draw = || {
        let view =
            View::parse(step.name, &step.argument()).ok_or_else(|| step.refuse("is not written as the manual says"))?;
        let drawn = view.draw(&media::picture_for(step, file, 0)?);
        Ok(drawn.ok_or_else(|| step.refuse("names something that the picture does not have"))?.png())
    };
    let low_bytes = |contents: Contents| Some(Raster::of_low_bytes(contents.surfaces.first()?)?.png());
    if step.name == LOW_BYTES {
        Some(super::reopen(step, file, low_bytes))
    } else {
        View::NAMES.contains(&step.name).then(draw)
    }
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
