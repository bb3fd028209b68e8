//! Finds what a viewer cannot show at all: colours under transparent pixels, and palette entries that look the same.

use super::faint::{has_unseen_edges, other_code};
use super::view::twin_ranks;
use super::{Bitmap, Candidate, Histogram, Mark, Motif, Raster, Rect, View, marks, marks_either_way};

pub(super) fn examine(picture: &Raster) -> Vec<Candidate> {
    [under_transparency(picture), in_twins(picture)].into_iter().flatten().collect()
}

fn under_transparency(picture: &Raster) -> Option<Candidate> {
    /// Editors leave what was erased under transparent pixels, so only a large part is worth a hint.
    const LEAST_EDGES: usize = 4000;
    let alpha = picture.alpha.as_ref()?;
    let (clear, luma) = (Bitmap::of(alpha, picture.width, |alpha| alpha <= 1), picture.luma());
    let under = luma.iter().zip(alpha).filter(|(_, alpha)| **alpha <= 1).map(|(luma, _)| luma);
    let (middle, _) = Some(Histogram::of(under).split()).filter(|&(_, explained)| explained > 0.0)?;
    let bright = Bitmap::of(&luma, picture.width, |luma| luma > middle);
    let is_clear = |area: Rect| 20 * clear.count(area) >= 19 * area.area();
    let inks =
        [bright.with(&clear, |bright, clear| !bright & clear), bright.with(&clear, |bright, clear| bright & clear)];
    let seen = inks.iter().filter_map(|ink| marks(ink, is_clear).or_else(|| other_code(ink, is_clear)));
    let mark = seen.reduce(Mark::joined).or_else(|| {
        let area = picture.bounds();
        let edges =
            clear.like(|column, y| bright.changes(column, y) & clear.word(column, y) & clear.shifted(column, y, 1));
        let edges = edges.count(area);
        let is_all_hidden = clear.count(area) == area.area() && edges >= LEAST_EDGES / 10;
        (is_all_hidden || edges >= LEAST_EDGES).then(|| Mark {
            motif: Motif::Trace,
            area,
            score: (edges as f64).log2(),
        })
    })?;
    Some(Candidate { view: View::Opaque, mark, ink: bright })
}

fn in_twins(picture: &Raster) -> Option<Candidate> {
    /// A quantiser leaves one or two equal entries by accident.
    const MANY: usize = 8;
    let (ranks, indices) = (twin_ranks(picture)?, picture.indices.as_deref()?);
    let twins = Some(ranks.iter().filter(|&&rank| rank > 0).count()).filter(|&twins| twins > 0)?;
    let histogram = Histogram::of(indices);
    let used = histogram.0.iter().filter(|&&count| count > 0).count();
    let whole = Mark { motif: Motif::Drawing, area: picture.bounds(), score: (4 * twins).min(128) as f64 };
    if used - twins == 1 || twins >= MANY && 4 * twins >= 3 * used {
        let commonest = (0..=255).max_by_key(|&index| histogram.0[usize::from(index)])?;
        let ink = Bitmap::of(indices, picture.width, |index| index != commonest);
        let mark = marks_either_way(&ink, |_| true).or((whole.area.area() >= 1 << 12).then_some(whole))?;
        return Some(Candidate { view: View::Indices, mark, ink });
    }
    let ink = Bitmap::of(indices, picture.width, |index| ranks[usize::from(index)] & 1 == 1);
    // Letters in a colour that only happens to have a twin elsewhere can be seen. Hidden ones have it beside them,
    // unless all colours have twins.
    let is_everywhere = twins >= MANY && 5 * twins >= 2 * used;
    let is_unseen = |area| is_everywhere || has_unseen_edges(picture, &ink, area, 0);
    let trace = (is_everywhere && ink.busyness() < 0.2).then_some(Mark { motif: Motif::Trace, ..whole });
    let mark = marks_either_way(&ink, is_unseen).or(trace)?;
    Some(Candidate { view: View::Twins, mark, ink })
}
