//! Whether text of some colour and size shows against what lies behind it.

use super::manuscript::Veil;

pub(super) type Rgb = [u8; 3];

pub(super) const BLACK: Rgb = [0; 3];
pub(super) const WHITE: Rgb = [255; 3];

/// The last six of some hex digits, so that a `#` or an alpha may stand first.
pub(super) fn from_hex(digits: &str) -> Option<Rgb> {
    let [_, colour @ ..] = u32::from_str_radix(digits.get(digits.len().checked_sub(6)?..)?, 16).ok()?.to_be_bytes();
    Some(colour)
}

pub(super) fn is_dark(colour: Rgb) -> bool {
    colour.iter().all(|&level| level <= 40)
}

pub(super) fn blends(text: Rgb, ground: Rgb) -> bool {
    is_dark(text) && is_dark(ground) || text.iter().zip(ground).all(|(own, other)| own.abs_diff(other) <= 10)
}

/// What lies behind a text.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Ground {
    Plain(Rgb),
    /// Something that only laying the document out would place may lie between.
    Likely(Rgb),
    Unknown,
}

impl Ground {
    pub fn doubted(self) -> Self {
        if let Self::Plain(colour) = self { Self::Likely(colour) } else { self }
    }
}

/// What a style or a run says of its text. What it leaves open comes from the style beneath it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Look {
    pub is_marked: Option<bool>,
    /// The inner value is missing where the viewer picks a colour that shows.
    pub colour: Option<Option<Rgb>>,
    pub points: Option<f32>,
    pub ground: Option<Ground>,
    /// A viewer picks the text's colour with no regard to this.
    pub highlight: Option<Rgb>,
}

impl Look {
    pub fn on(ground: Ground) -> Self {
        Self { ground: Some(ground), ..Self::default() }
    }

    pub fn over(self, beneath: Self) -> Self {
        Self {
            is_marked: self.is_marked.or(beneath.is_marked),
            colour: self.colour.or(beneath.colour),
            points: self.points.or(beneath.points),
            ground: self.ground.or(beneath.ground),
            highlight: self.highlight.or(beneath.highlight),
        }
    }

    pub fn veil(self) -> Option<Veil> {
        const LARGEST_UNREADABLE: f32 = 2.0;
        let colour = self.colour.flatten().or(self.highlight.map(|_| BLACK));
        let ground = self.highlight.map(Ground::Plain).or(self.ground).unwrap_or(Ground::Plain(WHITE));
        match (colour, ground) {
            _ if self.is_marked == Some(true) => Some(Veil::Marked),
            (Some(colour), Ground::Plain(ground)) if blends(colour, ground) => {
                Some(if is_dark(ground) { Veil::Covered } else { Veil::Blending })
            }
            _ if self.points.is_some_and(|points| points > 0.0 && points <= LARGEST_UNREADABLE) => Some(Veil::Tiny),
            (Some(colour), Ground::Likely(ground)) if blends(colour, ground) => Some(Veil::Pale),
            _ => None,
        }
    }
}

/// The look of a style and of those that it is based on. `style` gives one's own look and its base.
pub(super) fn inherited<Name>(first: Name, style: impl Fn(Name) -> Option<(Look, Option<Name>)>) -> Look {
    /// Word allows no longer chain, and a file may have a loop.
    const LONGEST_CHAIN: usize = 16;
    let (mut look, mut next) = (Look::default(), Some(first));
    for _ in 0..LONGEST_CHAIN {
        let Some((own, base)) = next.and_then(&style) else { break };
        (look, next) = (look.over(own), base);
    }
    look
}

/// Left, top, right and bottom, or with the two heights exchanged where they are counted upwards.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Bounds(pub [f32; 4]);

impl Bounds {
    pub const ALL: Self = Self([-1e9, -1e9, 1e9, 1e9]);

    pub fn around(points: impl IntoIterator<Item = [f32; 2]>) -> Self {
        let widened = |[a, b, c, d]: [f32; 4], [x, y]: [f32; 2]| [a.min(x), b.min(y), c.max(x), d.max(y)];
        Self(points.into_iter().fold([f32::MAX, f32::MAX, f32::MIN, f32::MIN], widened))
    }

    pub fn within(self, Self(b): Self) -> Self {
        let a = self.0;
        Self([a[0].max(b[0]), a[1].max(b[1]), a[2].min(b[2]), a[3].min(b[3])])
    }

    pub fn size(self) -> [f32; 2] {
        [(self.0[2] - self.0[0]).max(0.0), (self.0[3] - self.0[1]).max(0.0)]
    }

    pub fn area(self) -> f32 {
        self.size().iter().product()
    }

    pub fn holds(self, [x, y]: [f32; 2]) -> bool {
        (self.0[0]..=self.0[2]).contains(&x) && (self.0[1]..=self.0[3]).contains(&y)
    }

    /// How much of it lies in `other`, from 0 to 1.
    pub fn share_in(self, other: Self) -> f32 {
        self.within(other).area() / self.area().max(f32::MIN_POSITIVE)
    }
}

/// What a document does not show of a picture, given the share that is cut off at each side in turn: left, top, right
/// and bottom.
pub(super) fn cropped(cuts: [f32; 4], area: &str) -> Option<crate::Unseen> {
    let [left, top, right, bottom] = cuts.map(|cut| cut.clamp(0.0, 1.0));
    let lost = 1.0 - (1.0 - left - right).max(0.0) * (1.0 - top - bottom).max(0.0);
    let place = format!(
        "in a picture of which {:.0}% is cropped away{}{area}",
        100.0 * lost,
        if area.is_empty() { "" } else { ", " }
    );
    // A margin is trimmed in any document.
    (lost >= 0.05).then_some(crate::Unseen::new(place, lost < 0.25))
}
