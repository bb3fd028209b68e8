//! Views of a picture, and which of them show something that the picture itself does not.

pub mod animation;
pub mod barcode;
mod bitmap;
pub mod cells;
pub mod compare;
mod covered;
mod detail;
mod faint;
pub mod film;
pub(crate) mod finders;
mod fourier;
mod histogram;
mod mended_qr;
mod overwritten;
mod raster;
mod rect;
pub mod rows;
pub(crate) mod shapes;
mod stereogram;
pub mod strokes;
mod suspects;
mod view;
pub(crate) mod writing;

pub(crate) use bitmap::Bitmap;
pub(crate) use histogram::Histogram;
pub use raster::Raster;
use rayon::prelude::*;
pub use rect::Rect;
pub(crate) use shapes::Shape;
pub use suspects::{Suspect, calm_part, is_grainy, is_unseen, suspects};
pub use view::{Axis, Lane, View};

/// What a view shows, from the least telling to the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Motif {
    /// Something that ordinary pictures have too.
    Trace,
    /// Shapes of any kind, where no picture has any by itself.
    Drawing,
    /// A line of letters.
    Writing,
    /// A bar code.
    Code,
}

/// Something that was seen, and where.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct Mark {
    pub motif: Motif,
    pub area: Rect,
    /// A rough score for ranking, on the scale of bits of evidence.
    pub score: f64,
}

impl Mark {
    pub(crate) fn of_line(line: &writing::Line) -> Self {
        let motif = if line.is_sure() { Motif::Writing } else { Motif::Trace };
        Self { motif, area: line.bounds, score: 6.0 * line.glyphs.len() as f64 }
    }

    pub(crate) fn of_site(site: &finders::Site) -> Self {
        Self { motif: Motif::Code, area: site.bounds, score: 96.0 }
    }

    pub(crate) fn joined(self, other: Self) -> Self {
        Self { motif: self.motif.max(other.motif), area: self.area.union(other.area), score: self.score + other.score }
    }
}

/// A view that shows something.
#[derive(Clone, Debug)]
pub struct Sighting {
    /// To be drawn one after the other.
    pub views: Vec<View>,
    /// In the picture itself.
    pub mark: Mark,
}

/// A sighting that may turn out to be the same as another.
struct Candidate {
    view: View,
    mark: Mark,
    /// The bitmap in which it was seen.
    ink: Bitmap,
}

/// Nothing that a person could read fits in less.
const LEAST_SIDE: usize = 7;

/// Works on a few items in their order, or all at once if each takes a picture of many `pixels`.
pub(crate) fn each_of<T: Send, U: Send>(
    pixels: usize,
    items: impl IntoIterator<Item = T>,
    work: impl Fn(T) -> U + Send + Sync,
) -> Vec<U> {
    const WORTH_THREADS: usize = 2_000_000;
    match pixels {
        WORTH_THREADS.. => Vec::from_iter(items).into_par_iter().map(work).collect(),
        _ => items.into_iter().map(work).collect(),
    }
}

/// The views that show something which the picture does not, the best first and each drawing once.
pub fn examine(picture: &Raster) -> Vec<Sighting> {
    if picture.width.min(picture.height) < LEAST_SIDE {
        return Vec::new();
    }
    let ways = [covered::examine, overwritten::examine, faint::examine];
    let mut candidates: Vec<_> =
        each_of(picture.width * picture.height, ways, |examine| examine(picture)).into_iter().flatten().collect();
    // Among equals the order above holds, in which the plainest explanation comes first.
    candidates.sort_by_key(|candidate| candidate.mark.motif == Motif::Trace);
    let mut kept: Vec<Candidate> = Vec::new();
    for candidate in candidates {
        match kept.iter_mut().find(|other| other.shows_the_same_as(&candidate)) {
            Some(same) if candidate.mark.motif > Motif::Trace => {
                same.mark.area = same.mark.area.union(candidate.mark.area)
            }
            Some(_) => {}
            None => kept.push(candidate),
        }
    }
    kept.sort_by(|a, b| b.mark.motif.cmp(&a.mark.motif).then(b.mark.score.total_cmp(&a.mark.score)));
    let sighting = |Candidate { view, mark, ink }| Sighting {
        views: [view].into_iter().chain(crop(&ink, mark.area)).collect(),
        mark,
    };
    kept.into_iter().map(sighting).collect()
}

impl Candidate {
    fn shows_the_same_as(&self, other: &Self) -> bool {
        let is_included = match (self.view, other.view) {
            (View::Planes(count), View::Plane(lane, bit)) => bit < count && !matches!(lane, Lane::Alpha | Lane::Index),
            (own, others) => own == others,
        };
        is_included || self.ink.correlation(&other.ink, other.mark.area).abs() > 0.35
    }
}

/// The step that cuts a view down to `area` and a margin. Letters that were not told as such may lie further out, so
/// the cut grows until it runs through nothing but blank or noise.
fn crop(ink: &Bitmap, area: Rect) -> Option<View> {
    let (all, margin) = (ink.bounds(), (area.height().min(area.width()) / 2).clamp(8, 64));
    let mut cut = area.grown([margin; 2], all);
    for _ in 0..32 {
        let wider = cut.grown([2 * margin; 2], all);
        let sides = [
            Rect { right: cut.left, left: wider.left, ..cut },
            Rect { left: cut.right, right: wider.right, ..cut },
            Rect { bottom: cut.top, top: wider.top, ..cut },
            Rect { top: cut.bottom, bottom: wider.bottom, ..cut },
        ];
        let is_drawn_on = |side: &Rect| (1..2 * side.area() / 5).contains(&ink.edges(*side));
        match sides.into_iter().filter(is_drawn_on).reduce(Rect::union) {
            Some(more) => cut = cut.union(more),
            None => return (4 * cut.area() < 3 * all.area()).then_some(View::Crop(cut)),
        }
    }
    None
}

/// The writing and the QR codes that the set pixels of a bitmap make, as one mark. `counts` says which shapes may.
pub(crate) fn marks(ink: &Bitmap, counts: impl Fn(Rect) -> bool) -> Option<Mark> {
    let shapes = shapes::shapes(ink);
    let lines =
        writing::lines(ink, &shapes).into_iter().filter(|line| line.share(|glyph| counts(glyph.bounds)) >= 0.75);
    // Noise makes up squares of a few pixels, but nothing that reads.
    let is_code = |site: &finders::Site| site.finder[0].min(site.finder[1]) >= 21 || barcode::is_in(ink, site.bounds);
    let sites = finders::sites(ink, &shapes).into_iter().filter(|site| counts(site.bounds) && is_code(site));
    lines.map(|line| Mark::of_line(&line)).chain(sites.map(|site| Mark::of_site(&site))).reduce(Mark::joined)
}

/// The same for the set pixels and for the others.
pub(crate) fn marks_either_way(bitmap: &Bitmap, counts: impl Fn(Rect) -> bool) -> Option<Mark> {
    [marks(bitmap, &counts), marks(&bitmap.inverted(), &counts)].into_iter().flatten().reduce(Mark::joined)
}

/// The writing and the QR codes that anyone can see in a picture.
pub fn plain_marks(picture: &Raster) -> Option<Mark> {
    let grey = &picture.on_paper().colours[0];
    let (middle, _) = Histogram::of_some(grey).split();
    marks_either_way(&Bitmap::of(grey, picture.width, |sample| sample > middle), |_| true)
}
