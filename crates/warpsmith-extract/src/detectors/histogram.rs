//! Tells from their histogram whether the lowest bits of a JPEG picture's coefficients have been overwritten.

use warpsmith_formats::coefficients::{BlockOrder, Coefficients, ZIGZAG};

use super::Detector;
use crate::Error;
use crate::search::{Kind, Node, Proposals};

pub(super) static DETECTOR: Detector = Detector::new(
    "histogram",
    "Gives a hint if chi-square tests on a JPEG picture's coefficients show overwritten bits, as JSteg leaves them. \
     steghide, F5 and OutGuess keep these statistics, and do not show.",
    |node| node.kind == Kind::Coefficients && !node.origin.is_incidental(),
    run,
)
.thorough();

fn run(node: &Node, out: &mut Proposals) -> Result<(), Error> {
    if let Some(share) = node.coefficients().and_then(overwritten_share) {
        let part =
            if share < 1.0 { format!("about the first {:.0}% of ", (100.0 * share).ceil()) } else { String::new() };
        out.hint(&node.origin, format!("the lowest bits of {part}the coefficients look overwritten"));
    }
    Ok(())
}

/// How often each value from −5 to 5 occurs.
#[derive(Default)]
struct Histogram([f64; 11]);

/// The root of the chi-square statistic for two counts that should be equal, with the sign of their difference.
fn excess(one: f64, other: f64) -> f64 {
    (one - other) / (one + other).max(1.0).sqrt()
}

impl Histogram {
    /// A picture's histogram is symmetric. Overwriting all values but 0 and 1 moves −1 to −2 and 2 to 3.
    fn is_lopsided(&self) -> bool {
        let count = |value: isize| self.0[(5 + value) as usize];
        excess(count(1), count(-1)) > 4.0 && excess(count(-2), count(2)) > 4.0 && excess(count(3), count(-3)) > 0.0
    }

    /// It also falls steadily. Overwriting the lowest bit of each size makes steps of it (Westfeld and Pfitzmann).
    fn has_steps(&self) -> bool {
        let [one, two, three, four, five] = [1, 2, 3, 4, 5].map(|size| self.0[5 + size] + self.0[5 - size]);
        let (is_level, fall) = (excess(two, three).powi(2) + excess(four, five).powi(2) < 9.0, excess(three, four));
        is_level && fall > 8.0 && one > 1.3 * two
    }
}

/// The longest start of the picture that fails a test, since tools write from the top.
fn overwritten_share(coefficients: &Coefficients) -> Option<f64> {
    /// Shading makes the lowest frequencies lopsided by itself.
    const FIRST: usize = 3;
    let count = coefficients.components.first()?.real_blocks().count();
    let (mut histogram, mut share, mut next_test) = (Histogram::default(), None, 16);
    for (done, block) in (1..).zip(coefficients.blocks(BlockOrder::FirstInUnits).take(count)) {
        for value in ZIGZAG[FIRST..]
            .iter()
            .map(|&place| block[usize::from(place)])
            .filter(|value| (1..=5).contains(&value.unsigned_abs()))
        {
            histogram.0[(5 + value) as usize] += 1.0;
        }
        if done == next_test || done == count {
            next_test += next_test / 2;
            share = (histogram.is_lopsided() || histogram.has_steps()).then(|| done as f64 / count as f64).or(share);
        }
    }
    share
}

#[cfg(test)]
mod tests {
    use warpsmith_tests::payloads::{high_bits, jpeg_of, noise, overwrite, photo_blocks};

    use crate::detectors::testing::search;

    #[test]
    fn encrypted_bits_get_a_hint_and_a_photo_does_not() {
        let hints = |usable: fn(i16) -> bool, by_size| {
            let mut blocks = photo_blocks(2000, 1);
            overwrite(&mut blocks[..500], 1, usable, by_size, high_bits(&noise(9000, 1)));
            search(&jpeg_of(b"", &blocks)).hints.iter().filter(|hint| hint.detector == "histogram").count()
        };
        assert_eq!(
            [hints(|value| value >> 1 != 0, false), hints(|value| value.abs() > 1, true), hints(|_| false, true)],
            [1, 1, 0]
        );
    }
}
