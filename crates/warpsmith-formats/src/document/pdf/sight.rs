//! Which of a page's letters and pictures are seen once all of it has been painted.

use std::collections::{BTreeMap, HashSet};
use std::ops::Range;

use lopdf::ObjectId;

use super::canvas::{Canvas, Kind, Paint};
use crate::Unseen;
use crate::document::look::{Bounds, Rgb, WHITE, blends, is_dark};
use crate::document::manuscript::{Manuscript, Veil};

/// Paints are looked up in a grid of so many cells each way.
const CELLS: usize = 24;
/// How often a letter may be held against a paint, in all of a document.
const MOST_TESTS: usize = 400_000_000;

pub(super) struct Letter {
    /// Among the bytes of the page's text.
    pub range: Range<usize>,
    /// Two points above each other in its body.
    pub points: [[f32; 2]; 2],
    /// How many paints came before it.
    pub order: usize,
    pub colour: Option<Rgb>,
    /// What its own state hides it by.
    pub veil: Option<Veil>,
}

#[derive(Default)]
pub(super) struct Page {
    pub text: String,
    pub letters: Vec<Letter>,
    pub canvas: Canvas,
    /// What its annotations say.
    pub remarks: Vec<(String, Veil)>,
}

/// A page's text, with what hides each stretch of it.
struct Judged {
    text: String,
    stretches: Vec<(Range<usize>, Option<Veil>)>,
    remarks: Vec<(String, Veil)>,
}

#[derive(Default)]
pub(super) struct Sight {
    pages: Vec<Judged>,
    /// What is unseen of each picture, wherever it is drawn.
    pub pictures: BTreeMap<ObjectId, Option<Unseen>>,
    tests: usize,
    /// Whether some page had too much on it to be judged.
    pub is_overfull: bool,
}

struct Index<'a> {
    paints: &'a [Paint],
    page: Bounds,
    cells: Vec<Vec<u32>>,
}

impl<'a> Index<'a> {
    fn new(paints: &'a [Paint], page: Bounds) -> Self {
        let mut index = Self { paints, page, cells: vec![Vec::new(); CELLS * CELLS] };
        for (number, Paint { bounds: Bounds([left, bottom, right, top]), .. }) in (0..).zip(paints) {
            let ([left, bottom], [right, top]) = (index.cell([*left, *bottom]), index.cell([*right, *top]));
            // What covers all of a cell often enough leaves nothing of interest under it.
            let cells = (bottom..=top).flat_map(|row| (left..=right).map(move |column| row * CELLS + column));
            cells.for_each(|cell| {
                if index.cells[cell].len() < 1 << 14 {
                    index.cells[cell].push(number)
                }
            });
        }
        index
    }

    fn cell(&self, point: [f32; 2]) -> [usize; 2] {
        [0, 1].map(|axis| {
            (((point[axis] - self.page.0[axis]) / self.page.size()[axis] * CELLS as f32) as usize).min(CELLS - 1)
        })
    }

    fn near(&self, point: [f32; 2]) -> &[u32] {
        let [column, row] = self.cell(point);
        &self.cells[row * CELLS + column]
    }

    fn veil(&self, letter: &Letter, is_scan: bool) -> Option<Veil> {
        let [low, high] = letter.points;
        let (middle, height) =
            ([0, 1].map(|axis| low[axis].midpoint(high[axis])), (high[0] - low[0]).hypot(high[1] - low[1]));
        match letter.veil {
            Some(Veil::Layer) => return Some(Veil::Layer),
            _ if !self.page.holds(low) && !self.page.holds(high) => return Some(Veil::OffPage),
            _ => {}
        }
        let near = self.near(middle);
        let (before, after) = near.split_at(near.partition_point(|&number| (number as usize) < letter.order));
        let paint = |&number: &u32| &self.paints[number as usize];
        let covers = |own: &&Paint| {
            own.is_opaque && own.holds(low) && own.holds(high) && own.bounds.size().iter().all(|&side| side >= 3.0)
        };
        let is_black = |own: &Paint| own.colour.is_some_and(is_dark);
        // The text of a scan lies under its picture or over it, unseen, so that it can be searched.
        let cover = after
            .iter()
            .rev()
            .map(paint)
            .filter(covers)
            .find(|own| !is_scan || is_black(own) || own.kind == Kind::Redaction);
        let ground = before.iter().rev().map(paint).find(|own| own.holds(middle));
        // Some programs draw letters as outlines, and set the text over them unseen.
        let is_drawn = |own: &Paint| {
            own.bounds.holds(middle)
                && (own.kind != Kind::Fill
                    || own.bounds.size()[1] < 4.0 * height && (own.outline.is_some() || own.colour.is_none()))
        };
        let ground_colour = ground.map_or(Some(WHITE), |own| own.colour);
        let veil = match (cover, letter.veil, letter.colour.zip(ground_colour)) {
            (Some(cover), ..) if cover.kind == Kind::Redaction => return Some(Veil::Redacted),
            (Some(cover), ..) => return Some(if is_black(cover) { Veil::Covered } else { Veil::PaintedOver }),
            (_, Some(Veil::Invisible), _)
                if ground.is_some_and(|own| is_black(own) && covers(&own) && !is_drawn(own)) =>
            {
                return Some(Veil::Covered);
            }
            _ if is_scan && (letter.veil.is_some() || ground.is_none()) => return None,
            (_, Some(Veil::Invisible), _) if near.iter().map(paint).any(is_drawn) => Veil::OverPicture,
            (_, Some(veil @ (Veil::Invisible | Veil::Clipped)), _) => veil,
            (.., Some((own, colour))) if blends(own, colour) && !is_dark(colour) => Veil::Blending,
            (.., Some((own, colour))) if blends(own, colour) && ground.is_some_and(|own| covers(&own)) => {
                return Some(Veil::Covered);
            }
            (_, veil, _) => veil?,
        };
        Some(veil)
    }
}

impl Sight {
    pub fn add(&mut self, Page { text, letters, canvas, remarks }: Page, page: Bounds) {
        let pictured: f32 = canvas
            .paints
            .iter()
            .filter(|own| matches!(own.kind, Kind::Picture(..)))
            .map(|own| page.share_in(own.bounds))
            .sum();
        let index = Index::new(&canvas.paints, page);
        self.tests +=
            letters.iter().map(|own| index.near(own.points[0]).len()).sum::<usize>() + 16 * canvas.paints.len();
        let can_judge = !canvas.is_overfull && self.tests < MOST_TESTS;
        self.is_overfull |= !can_judge;
        let is_scan = pictured > 0.4 && {
            let is_unseen = |own: &&Letter| {
                own.veil == Some(Veil::Invisible)
                    || canvas.paints.get(own.order..).is_some_and(|later| {
                        later
                            .iter()
                            .take(4)
                            .any(|own| matches!(own.kind, Kind::Picture(..)) && page.share_in(own.bounds) > 0.4)
                    })
            };
            2 * letters.iter().filter(is_unseen).count() > letters.len()
        };
        let veils = Vec::from_iter(letters.iter().map(|own| can_judge.then(|| index.veil(own, is_scan)).flatten()));
        // A letter may be drawn again over whatever has covered it.
        let key = |own: &Letter| (own.points[0].map(|at| at as i32), &text[own.range.clone()]);
        let any_is_covered = veils.iter().flatten().any(|own| matches!(own, Veil::Covered | Veil::PaintedOver));
        let seen = HashSet::<_>::from_iter(
            letters.iter().zip(&veils).filter(|(_, veil)| any_is_covered && veil.is_none()).map(|(own, _)| key(own)),
        );
        let mut stretches = Vec::<(Range<usize>, _)>::new();
        for (letter, veil) in letters.iter().zip(veils) {
            let veil = veil.filter(|_| !seen.contains(&key(letter)));
            match stretches.last_mut() {
                Some((last, own)) if *own == veil && !text[last.end..letter.range.start].contains('\n') => {
                    last.end = letter.range.end
                }
                _ => stretches.push((letter.range.clone(), veil)),
            }
        }
        // A long line runs over the edge of the page or under a figure by accident.
        for at in 1..stretches.len() {
            let ((before, shown), (own, veil)) = (&stretches[at - 1], &stretches[at]);
            if shown.is_none() && *veil == Some(Veil::OffPage) && !text[before.end..own.start].contains('\n') {
                stretches[at].1 = Some(Veil::Clipped);
            }
        }
        self.add_pictures(&canvas, &letters, page);
        self.pages.push(Judged { text, stretches, remarks });
    }

    fn add_pictures(&mut self, canvas: &Canvas, letters: &[Letter], page: Bounds) {
        const MOST_PICTURES: usize = 64;
        let number = self.pages.len() + 1;
        let unseen =
            |words: &str, is_ordinary| Unseen::new(format!("in a picture {words}, on page {number}"), is_ordinary);
        canvas.unpainted.iter().for_each(|&id| {
            _ = self.pictures.entry(id).or_insert_with(|| Some(unseen("in a layer that is off", false)))
        });
        let pictures = canvas.paints.iter().enumerate().filter_map(|(at, own)| {
            if let Kind::Picture(id, matrix) = own.kind { Some((at, id?, own.bounds, matrix)) } else { None }
        });
        for (count, (at, id, bounds, matrix)) in pictures.enumerate() {
            let later = if count < MOST_PICTURES { &canvas.paints[at + 1..] } else { &[] };
            let boxes = || later.iter().enumerate().filter(|(_, own)| own.is_opaque && own.outline.is_none());
            // A label has a dark ground too, and a chart has bars, but something else is drawn on or beside those.
            let is_bar = |&(after, own): &(usize, &Paint)| {
                let [width, height] = own.bounds.size();
                (own.kind == Kind::Redaction || own.colour.is_some_and(is_dark) && later.len() <= 256)
                    && height >= 5.0
                    && width >= 12.0
                    && own.bounds.share_in(bounds) > 0.9
                    && later[after + 1..]
                        .iter()
                        .take(256)
                        .all(|other| other.colour.is_some_and(is_dark) || other.bounds.share_in(own.bounds) < 0.5)
                    && letters.iter().all(|letter| {
                        letter.order <= at + after + 1 || letter.veil.is_some() || !own.bounds.holds(letter.points[0])
                    })
            };
            let cover = boxes().find(|(_, own)| bounds.share_in(own.bounds) > 0.95);
            let own = match cover {
                _ if bounds.share_in(page) == 0.0 => Some(unseen("outside the page", false)),
                // A slide's own ground covers that of its template.
                Some((_, cover)) => Some(unseen(
                    "that is painted over",
                    page.share_in(cover.bounds) > 0.9 && cover.kind != Kind::Redaction,
                )),
                None => {
                    let bars = boxes()
                        .take(1024)
                        .filter(is_bar)
                        .filter_map(|(_, own)| Some(matrix.inverse()?.bounds(own.bounds).0));
                    let boxes =
                        Vec::from_iter(bars.map(|[left, bottom, right, top]| [left, 1.0 - top, right, 1.0 - bottom]));
                    (!boxes.is_empty()).then(|| Unseen { boxes, ..unseen("that is partly under a black box", false) })
                }
            };
            if own.is_none() || !self.pictures.contains_key(&id) {
                self.pictures.insert(id, own);
            }
        }
    }

    /// The lines of each page.
    pub fn lines(&self) -> impl Iterator<Item = (usize, &str)> {
        (1..).zip(&self.pages).flat_map(|(number, page)| page.text.lines().map(move |line| (number, line.trim())))
    }

    pub fn manuscript(&self) -> Manuscript {
        /// Each costs a pass over all text.
        const MOST_COMPARED: usize = 1 << 30;
        let bare = |text: &str| String::from_iter(text.chars().filter(|own| own.is_alphanumeric()));
        let shown = self.pages.iter().flat_map(|page| {
            page.stretches.iter().filter(|own| own.1.is_none()).map(|own| bare(&page.text[own.0.clone()]))
        });
        let (shown, mut compared, mut out) =
            (std::cell::LazyCell::new(|| String::from_iter(shown)), 0, Manuscript::default());
        for (number, page) in (1..).zip(&self.pages) {
            out.enter(format!("on page {number}"));
            let mut end = 0;
            for (range, veil) in &page.stretches {
                let text = &page.text[range.clone()];
                // Shadows, the steps of a slide and the rows that a page break cuts are all shown elsewhere.
                let is_news = |veil: &Veil| {
                    let is_black = matches!(veil, Veil::Covered | Veil::Redacted);
                    compared += if is_black { 0 } else { shown.len() };
                    is_black
                        || compared > MOST_COMPARED
                        || text.chars().nth(1).is_none()
                        || !shown.contains(&bare(text))
                };
                out.push(&page.text[end..range.start], None);
                out.push(text, veil.filter(is_news));
                end = range.end;
            }
            page.remarks.iter().for_each(|(text, veil)| out.push_line(text, Some(*veil)));
        }
        out
    }
}
