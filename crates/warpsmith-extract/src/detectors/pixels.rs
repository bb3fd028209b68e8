//! Finds pixels that have lost their header, and pictures that are bits or bytes drawn as cells.

use warpsmith_media::image::{View, cells, rows};

use super::{Detector, writing};
use crate::search::{Intent, Kind, Node, Proposals};
use crate::step::StepKind;
use crate::value::Value;
use crate::{Error, media};

pub(super) static DETECTOR: Detector = Detector::new(
    "pixels",
    "Draws bytes of no known format as pixels, at the width at which their rows match, and reads that picture. Makes one \
     pixel of each cell in a picture of equal cells, and has those searched as bits and bytes.",
    |node| {
        let is_shrunk = node.origin.has_step("cells");
        let is_still = node.is_picture() && !matches!(node.kind, Kind::Samples(1..));
        !node.origin.is_incidental() && (node.kind == Kind::Data || (is_still || node.kind == Kind::View) && !is_shrunk)
    },
    run,
)
.with_steps(&[&PIXELS])
.slow()
.thorough();

static PIXELS: StepKind<(usize, usize)> = StepKind::new(
    "pixels:WIDTH:BYTES",
    "bytes as a picture with so many for each pixel: grey for 1 or 2, and red, green and blue for more",
    |&(width, pixel_bytes), value, _| {
        Ok(value.with_bytes(|bytes| rows::of_bytes(bytes, pixel_bytes, width))?.ok_or("finds no whole row")?.into())
    },
);

fn run(node: &Node, out: &mut Proposals) -> Result<(), Error> {
    if node.kind == Kind::Data {
        let Some((pixel_bytes, width)) = rows::shape_of(node.bytes()) else { return Ok(()) };
        let mut picture =
            node.derived(PIXELS.with((width, pixel_bytes)), &format!("drawn as rows of {width} pixels"))?;
        // Programs and games keep their ordinary pictures so.
        picture.origin.is_in_plain_sight = true;
        return writing::read(&picture, false, out);
    }
    let Some(shrunk) = media::pixels(node).and_then(|own| own.derived(View::Cells.into(), "in the cells").ok()) else {
        return Ok(());
    };
    let Value::Picture(raster) = &shrunk.value else { return Ok(()) };
    let inner =
        cells::content(raster).filter(|area| *area != raster.bounds()).map(|area| shrunk.then(View::Crop(area).into()));
    for own in [Ok(shrunk.clone())].into_iter().chain(inner) {
        let own = own?.among_choices(2);
        out.examine(Node::new(Value::Bytes(own.blob()), own.origin).with_intent(Intent::Incidental).nested());
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use warpsmith_tests::carriers::{self, Look, Picture, png};
    use warpsmith_tests::drawings::{painted, printed};

    use crate::detectors::testing::{assert_finds, assert_quiet};

    #[test]
    fn pixels_with_no_header_are_drawn_at_their_width() {
        for channels in [1, 3, 4] {
            let photo = carriers::picture(Look::Photo, 277, 60, channels, 3);
            assert_quiet(&photo.samples);
            let paint =
                |pixel: &mut [u8], ink| pixel.iter_mut().for_each(|own| *own = if ink { 255 } else { *own / 2 });
            assert_finds(
                &painted(photo, &printed("flag{bare_pixels}", 1), paint).samples,
                "flag{bare_pixels}",
                "pixels read",
            );
        }
    }

    #[test]
    fn cells_are_read_as_bytes_and_as_bits() {
        const FLAG: &[u8; 36] = b"flag{three_bytes_in_each_big_square}";
        let drawn = |columns: usize, rows: usize, channels: usize, cell: &dyn Fn(usize) -> Vec<u8>| {
            let (width, height) = (7 * columns, 7 * rows);
            let samples = (0..width * height).flat_map(|at| cell(at / width / 7 * columns + at % width / 7)).collect();
            png(&Picture { width, height, channels, samples })
        };
        assert_finds(&drawn(4, 3, 3, &|at| FLAG[3 * at..][..3].to_vec()), FLAG, "cells layout");
        assert_finds(&drawn(24, 12, 1, &|at| vec![255 * (FLAG[at / 8] >> (7 - at % 8) & 1)]), FLAG, "cells layout");
    }
}
