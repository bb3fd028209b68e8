//! The text of a document, with the stretches of it that a reader would not see.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use crate::{Contents, Role};

/// What keeps a stretch of text from a reader's eyes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[allow(missing_docs, reason = "`words` says what each is")]
pub enum Veil {
    Marked,
    Deleted,
    Blending,
    Tiny,
    Covered,
    PaintedOver,
    NearBox,
    Redacted,
    Invisible,
    OffPage,
    Layer,
    Sheet,
    Slide,
    // Ordinary documents have the rest too.
    Comment,
    Note,
    Rows,
    Columns,
    NumberFormat,
    Unused,
    Pale,
    Clipped,
    OverPicture,
    Undisplayed,
}

impl Veil {
    /// Where such text is, in words that follow "found".
    pub fn words(self) -> &'static str {
        match self {
            Self::Marked => "in text that the document hides",
            Self::Deleted => "in a tracked deletion",
            Self::Blending => "in the colour of its ground",
            Self::Tiny => "in letters too small to read",
            Self::Covered => "under a black box",
            Self::PaintedOver => "under a shape or a picture",
            Self::NearBox => "in text that a black shape lies on",
            Self::Redacted => "under a redaction that was never applied",
            Self::Invisible => "in invisible text",
            Self::OffPage => "outside the page",
            Self::Layer => "in a layer that is off",
            Self::Sheet => "in a hidden sheet",
            Self::Slide => "in a hidden slide",
            Self::Comment => "in a comment",
            Self::Note => "in the speaker's notes",
            Self::Rows => "in a hidden row",
            Self::Columns => "in a hidden column",
            Self::NumberFormat => "in a cell whose format shows nothing",
            Self::Unused => "in strings that no cell uses",
            Self::Pale => "in text that may have the colour of its ground",
            Self::Clipped => "in text that is cut off",
            Self::OverPicture => "in invisible text over a picture",
            Self::Undisplayed => "in an element that is not displayed",
        }
    }

    /// Whether ordinary documents have such text too, so that it gets a hint and is no finding.
    pub fn is_ordinary(self) -> bool {
        self >= Self::Comment
    }

    /// With fewer letters and digits in one area, it gets a hint: templates hide a mark or a word here and there. What
    /// somebody has struck out matters however short it is.
    fn least_letters(self) -> usize {
        match self {
            Self::Deleted | Self::Covered | Self::NearBox | Self::Redacted => 2,
            Self::PaintedOver => 4,
            _ => 9,
        }
    }
}

/// A place within a part, a page or a sheet.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Spot {
    #[default]
    Anywhere,
    /// Counted from 1.
    Paragraph(usize),
    /// Counted from 0.
    Cell { row: usize, column: usize },
}

impl Spot {
    fn name(self) -> String {
        match self {
            Self::Anywhere => String::new(),
            Self::Paragraph(number) => number.to_string(),
            Self::Cell { row, column } => {
                let places = std::iter::successors(Some(column), |rest| (rest / 26).checked_sub(1));
                let letters = Vec::from_iter(places.map(|rest| char::from(b'A' + (rest % 26) as u8)));
                format!("{}{}", String::from_iter(letters.iter().rev()), row + 1)
            }
        }
    }
}

/// A stretch of text that is not seen.
#[derive(Clone, Debug)]
pub struct Span {
    /// Among the bytes of the manuscript's text.
    pub range: Range<usize>,
    /// Why it is not seen.
    pub veil: Veil,
    area: Arc<str>,
    spots: [Spot; 2],
}

/// All of a document's text in the order of reading.
#[derive(Debug, Default)]
pub struct Manuscript {
    /// With a line for each paragraph or row.
    pub text: String,
    /// In order, and apart from each other.
    pub spans: Vec<Span>,
    area: Arc<str>,
    pub(crate) spot: Spot,
}

/// Of one veil, so many areas get a region each, and the rest share one.
const MOST_AREAS: usize = 32;

impl Manuscript {
    /// Begins a page, a sheet or a part, named in words such as `on page 2`.
    pub(crate) fn enter(&mut self, area: impl Into<Arc<str>>) {
        self.separate('\n');
        (self.area, self.spot) = (area.into(), Spot::Anywhere);
    }

    pub(crate) fn push(&mut self, text: &str, veil: Option<Veil>) {
        let range = self.text.len()..self.text.len() + text.len();
        self.text += text;
        let Some(veil) = veil.filter(|_| !text.is_empty()) else { return };
        let goes_on = |last: &&mut Span| {
            last.veil == veil
                && Arc::ptr_eq(&last.area, &self.area)
                && self.text[last.range.end..range.start].bytes().rev().all(|byte| byte.is_ascii_whitespace())
        };
        match self.spans.last_mut().filter(goes_on) {
            Some(last) => (last.range.end, last.spots[1]) = (range.end, self.spot),
            None => self.spans.push(Span { range, veil, area: self.area.clone(), spots: [self.spot; 2] }),
        }
    }

    /// Adds a text that stands by itself.
    pub(crate) fn push_line(&mut self, text: &str, veil: Option<Veil>) {
        self.separate('\n');
        self.push(text, veil);
        self.separate('\n');
    }

    /// Keeps what follows apart from what came before.
    pub(crate) fn separate(&mut self, separator: char) {
        super::markup::end_with(&mut self.text, separator);
    }

    /// Adds a region for what each veil hides in each area.
    pub(crate) fn add_to(self, contents: &mut Contents) {
        let mut veils: BTreeMap<Veil, Vec<&Span>> = BTreeMap::new();
        self.spans.iter().for_each(|span| veils.entry(span.veil).or_default().push(span));
        let whole = veils.get(if contents.format == "pdf" { &Veil::Blending } else { &Veil::Marked });
        let whole = self.joined(whole.map_or(&[], Vec::as_slice), "");
        contents.add("hidden-text", Veil::Marked.words(), whole.as_bytes(), Role::RunsJoined);
        let mut number = 0;
        for (veil, spans) in veils {
            let mut areas = Vec::from_iter(spans.chunk_by(|a, b| a.area == b.area).take(MOST_AREAS));
            let rest = &spans[areas.iter().map(|area| area.len()).sum()..];
            areas.extend(Some(rest).filter(|rest| !rest.is_empty()));
            for spans in areas {
                let text = self.joined(spans, " … ");
                let role = match text.chars().filter(|own| own.is_alphanumeric()).take(9).count() {
                    letters if letters >= veil.least_letters() && !veil.is_ordinary() => Role::HiddenText,
                    3.. => Role::Aside,
                    _ => continue,
                };
                number += 1;
                contents.add(format!("unseen{number}"), place(veil, spans), text.as_bytes(), role);
            }
        }
        contents.manuscript = self;
    }

    /// With `gap` between two spans of one line, unless they are single letters, which may spell something together.
    fn joined(&self, spans: &[&Span], gap: &str) -> String {
        let mut text = String::new();
        for (index, span) in spans.iter().enumerate() {
            let between = index.checked_sub(1).map_or("", |last| &self.text[spans[last].range.end..span.range.start]);
            if between.contains('\n') {
                super::markup::end_with(&mut text, '\n');
            } else if !between.is_empty() && span.range.len() > 1 {
                text += gap;
            }
            text += &self.text[span.range.clone()];
        }
        text.trim().to_owned()
    }
}

fn place(veil: Veil, spans: &[&Span]) -> String {
    const NAMED: usize = 6;
    let (first, last) = (spans[0], spans[spans.len() - 1]);
    let mut stretches = Vec::from_iter(spans.iter().map(|span| span.spots));
    stretches.dedup();
    let name =
        |&[from, to]: &[Spot; 2]| if from == to { from.name() } else { format!("{} to {}", from.name(), to.name()) };
    let mut list = Vec::from_iter(stretches.iter().take(NAMED).map(name)).join(", ");
    if stretches.len() > NAMED {
        list += &format!(" and {} more", stretches.len() - NAMED);
    }
    let plural = if first.spots[0] == last.spots[1] { "" } else { "s" };
    let spots = match first.spots[0] {
        _ if first.area != last.area => "and later".to_owned(),
        Spot::Anywhere => String::new(),
        Spot::Paragraph(_) => format!("in paragraph{plural} {list}"),
        Spot::Cell { .. } => format!("in cell{plural} {list}"),
    };
    Vec::from_iter([veil.words(), &first.area, &spots].into_iter().filter(|part| !part.is_empty())).join(", ")
}
