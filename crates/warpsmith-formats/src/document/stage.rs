//! Which of the shapes of a slide are seen, in whatever format it came.

use super::look::{Bounds, Ground, Look, is_dark};
use super::manuscript::{Manuscript, Veil};

/// Each shape with text is held against so many others.
const MOST_SHAPES: usize = 1024;

#[derive(Default)]
pub(super) struct Shape {
    /// Missing if it is not known.
    pub bounds: Option<Bounds>,
    /// Missing if what lies behind it shows.
    pub fill: Option<Ground>,
    /// Whether it hides all that lies within its bounds, for as long as the slide is shown.
    pub is_solid: bool,
    pub is_hidden: bool,
    /// Paragraphs end in a line break.
    pub runs: Vec<(String, Look)>,
}

impl Shape {
    fn has_text(&self) -> bool {
        self.texts().next().is_some()
    }

    fn texts(&self) -> impl Iterator<Item = &str> {
        self.runs.iter().flat_map(|(text, _)| text.split_whitespace())
    }
}

pub(super) struct Stage {
    pub page: Bounds,
    pub ground: Ground,
    /// From the back to the front.
    pub shapes: Vec<Shape>,
    pub is_hidden: bool,
}

impl Stage {
    pub fn write(&self, out: &mut Manuscript) {
        for (index, shape) in self.shapes.iter().enumerate().filter(|(_, shape)| shape.has_text()) {
            // A shape that was copied in place covers its own twin.
            let is_repeated =
                || self.shapes[index + 1..].iter().take(MOST_SHAPES).any(|other| other.texts().eq(shape.texts()));
            let veil = self.veil(index).filter(|&veil| veil != Veil::PaintedOver || !is_repeated());
            let beneath = Look::on(self.ground_of(index));
            for (text, look) in &shape.runs {
                out.push(text, veil.or(look.over(beneath).veil()));
            }
            out.separate('\n');
        }
    }

    fn veil(&self, index: usize) -> Option<Veil> {
        let shape = &self.shapes[index];
        if self.is_hidden || shape.is_hidden {
            return Some(if self.is_hidden { Veil::Slide } else { Veil::Marked });
        }
        let own = shape.bounds.filter(|own| own.area() > 0.0)?;
        let covers =
            self.shapes[index + 1..].iter().take(MOST_SHAPES).filter(|cover| cover.is_solid && !cover.is_hidden);
        let mut veils = covers.filter_map(|cover| {
            let (bounds, is_black) = (cover.bounds?, matches!(cover.fill, Some(Ground::Plain(fill)) if is_dark(fill)));
            // A rule is thinner than a line of text.
            let is_bar =
                is_black && !cover.has_text() && bounds.size().iter().all(|side| 60.0 * side > self.page.size()[1]);
            match own.share_in(bounds) {
                0.95.. => Some(if is_black { Veil::Covered } else { Veil::PaintedOver }),
                _ => (is_bar && bounds.share_in(own) > 0.8).then_some(Veil::NearBox),
            }
        });
        if own.share_in(self.page) == 0.0 { Some(Veil::OffPage) } else { veils.next() }
    }

    fn ground_of(&self, index: usize) -> Ground {
        let bounds = self.shapes[index].bounds;
        let behind = self.shapes[..index].iter().rev().take(MOST_SHAPES).find_map(|other| {
            let fill = other.fill.filter(|_| !other.is_hidden)?;
            match bounds.zip(other.bounds).map(|(own, other)| own.share_in(other)) {
                Some(0.0) => None,
                Some(0.95..) if other.is_solid => Some(fill),
                _ => Some(Ground::Unknown),
            }
        });
        self.shapes[index].fill.or(behind).unwrap_or(self.ground)
    }
}
