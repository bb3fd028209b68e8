//! What a page paints, in order: fills, thick lines and pictures, each with its place and its colour.

use std::collections::HashSet;

use lopdf::{Dictionary, Document, Object, ObjectId};

use super::line::Matrix;
use crate::document::look::{BLACK, Bounds, Rgb};

/// Of one page.
const MOST_PAINTS: usize = 200_000;
/// A path with more points is only known by its bounds.
const MOST_POINTS: usize = 512;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Fill,
    /// With its object, unless it stands in the page's own stream, and what places it.
    Picture(Option<ObjectId>, Matrix),
    /// A mark for a redaction that is still to be applied.
    Redaction,
}

pub(super) struct Paint {
    pub kind: Kind,
    pub bounds: Bounds,
    /// Missing unless it is one plain colour.
    pub colour: Option<Rgb>,
    /// Whether it hides all that lies under it.
    pub is_opaque: bool,
    /// Its closed outlines, unless it fills its bounds, and whether one inside another makes a hole whichever way it runs.
    pub outline: Option<(Vec<Vec<[f32; 2]>>, bool)>,
}

impl Paint {
    pub fn holds(&self, point @ [x, y]: [f32; 2]) -> bool {
        let is_inside = |(rings, is_even_odd): &(Vec<Vec<[f32; 2]>>, bool)| {
            let edges = rings.iter().flat_map(|ring| ring.iter().zip(ring.iter().cycle().skip(1)));
            let crossed = edges
                .filter(|(a, b)| (a[1] <= y) != (b[1] <= y) && x < a[0] + (y - a[1]) / (b[1] - a[1]) * (b[0] - a[0]));
            let winding: i32 = crossed.map(|(a, b)| if a[1] < b[1] { 1 } else { -1 }).sum();
            if *is_even_odd { winding % 2 != 0 } else { winding != 0 }
        };
        self.bounds.holds(point) && self.outline.as_ref().is_none_or(is_inside)
    }
}

/// The dictionaries in which a stream's names are looked up, the nearest first.
#[derive(Clone)]
pub(super) struct Resources<'a>(pub &'a Document, pub Vec<&'a Dictionary>);

impl<'a> Resources<'a> {
    pub fn get(&self, kind: &[u8], name: &Object) -> Option<(Option<ObjectId>, &'a Object)> {
        let listed =
            |own: &&'a Dictionary| own.get_deref(kind, self.0).ok()?.as_dict().ok()?.get(name.as_name().ok()?).ok();
        self.0.dereference(self.1.iter().find_map(listed)?).ok()
    }
}

/// How one of the two colours paints.
#[derive(Clone, Copy)]
pub(super) struct Ink {
    pub colour: Option<Rgb>,
    pub alpha: f32,
    /// Whether the numbers of its colour space are grey, RGB or CMYK.
    is_direct: bool,
}

/// What `q` saves and `Q` restores, but for the state of text.
#[derive(Clone, Copy)]
pub(super) struct Graphics {
    pub matrix: Matrix,
    /// For filling, and for lines.
    pub inks: [Ink; 2],
    pub clip: Bounds,
    /// Whether a mask or a clipping path of some other shape may leave out parts of what is painted.
    is_masked: bool,
    /// Whether colours are mixed with what lies under them.
    pub is_mixed: bool,
    /// The same two, and the alpha, of the forms that are being drawn, which nothing in those can undo.
    outer: (bool, bool, f32),
    line_width: f32,
    pub is_layer_off: bool,
}

impl Default for Graphics {
    fn default() -> Self {
        Self {
            matrix: Matrix::IDENTITY,
            inks: [Ink { colour: Some(BLACK), alpha: 1.0, is_direct: true }; 2],
            clip: Bounds::ALL,
            is_masked: false,
            is_mixed: false,
            outer: (false, false, 1.0),
            line_width: 1.0,
            is_layer_off: false,
        }
    }
}

impl Graphics {
    /// The state in which a form begins.
    pub fn for_form(mut self, matrix: Matrix, bounds: Option<Bounds>) -> Self {
        self.matrix = matrix.then(self.matrix);
        self.clip = bounds.map_or(self.clip, |own| self.clip.within(self.matrix.bounds(own)));
        Self { outer: (self.is_masked, self.is_mixed, self.inks[0].alpha), ..self }
    }

    fn set(&mut self, stated: &Dictionary) {
        for (ink, key) in self.inks.iter_mut().zip([b"ca", b"CA"]) {
            ink.alpha = stated.get(key).and_then(Object::as_float).map_or(ink.alpha, |own| own * self.outer.2);
        }
        let is_other = |key: &[u8], plain: [&[u8]; 2]| {
            stated.get(key).map(|own| !own.as_name().is_ok_and(|own| plain.contains(&own)))
        };
        self.is_mixed = is_other(b"BM", [b"Normal", b"Compatible"]).unwrap_or(self.is_mixed) || self.outer.1;
        if let Ok(is_masked) = is_other(b"SMask", [b"None"; 2]) {
            self.is_masked |= is_masked || self.outer.0;
        }
        self.line_width = stated.get(b"LW").and_then(Object::as_float).unwrap_or(self.line_width);
    }
}

pub(super) fn numbers(objects: &[Object]) -> Vec<f32> {
    objects.iter().filter_map(|own| own.as_float().ok()).collect()
}

pub(super) fn colour(levels: &[f32]) -> Option<Rgb> {
    let light = match *levels {
        [grey] => [grey; 3],
        [red, green, blue] => [red, green, blue],
        [cyan, magenta, yellow, black] => [cyan, magenta, yellow].map(|ink| 1.0 - ink - black),
        _ => return None,
    };
    Some(light.map(|level| (255.0 * level).round() as u8))
}

#[derive(Default)]
pub(super) struct Canvas {
    pub paints: Vec<Paint>,
    /// The pictures of layers that are off.
    pub unpainted: Vec<ObjectId>,
    pub is_overfull: bool,
    path: Vec<Vec<[f32; 2]>>,
}

impl Canvas {
    /// Obeys an operator that is about neither text nor forms.
    pub fn obey(&mut self, operator: &str, operands: &[Object], state: &mut Graphics, resources: &Resources) {
        let number = |index: usize| operands.get(index).and_then(|operand| operand.as_float().ok()).unwrap_or(0.0);
        let (matrix, named) = (state.matrix, |kind| resources.get(kind, operands.first()?).map(|own| own.1));
        let point = |index: usize| matrix.place(number(index), number(index + 1));
        let ink = &mut state.inks[usize::from(operator.starts_with(char::is_uppercase))];
        match operator {
            "cm" => state.matrix = Matrix(std::array::from_fn(number)).then(matrix),
            "w" => state.line_width = number(0),
            "gs" => named(b"ExtGState").and_then(|own| own.as_dict().ok()).into_iter().for_each(|own| state.set(own)),
            "g" | "rg" | "k" | "G" | "RG" | "K" => (ink.colour, ink.is_direct) = (colour(&numbers(operands)), true),
            "cs" | "CS" => {
                let space = named(b"ColorSpace")
                    .or(operands.first())
                    .map(|own| own.as_array().ok().and_then(|own| own.first()).unwrap_or(own));
                let family = space.and_then(|own| own.as_name().ok()).unwrap_or_default();
                ink.is_direct = matches!(
                    family,
                    b"DeviceGray" | b"DeviceRGB" | b"DeviceCMYK" | b"ICCBased" | b"CalRGB" | b"CalGray"
                );
                ink.colour = ink.is_direct.then_some(BLACK);
            }
            "sc" | "scn" | "SC" | "SCN" => ink.colour = colour(&numbers(operands)).filter(|_| ink.is_direct),
            "m" => self.path.push(vec![point(0)]),
            "re" => {
                let [x, y, width, height] = std::array::from_fn(number);
                self.path.push(
                    [[x, y], [x + width, y], [x + width, y + height], [x, y + height]]
                        .map(|[x, y]| matrix.place(x, y))
                        .into(),
                );
            }
            // A curve keeps within its control points, and near them.
            "l" | "c" | "v" | "y" => self
                .path
                .last_mut()
                .into_iter()
                .for_each(|own| own.extend((0..operands.len() / 2).map(|index| point(2 * index)))),
            "W" | "W*" => {
                state.clip = state.clip.within(Bounds::around(self.path.iter().flatten().copied()));
                state.is_masked |= !is_rectangle(&self.path);
            }
            "f" | "F" | "f*" | "B" | "B*" | "b" | "b*" => {
                let path = std::mem::take(&mut self.path);
                self.fill(Kind::Fill, path, operator.ends_with('*'), state.inks[0], state);
            }
            "S" | "s" => self.stroke(state),
            "n" => self.path.clear(),
            "sh" => self.add(
                Paint { kind: Kind::Fill, bounds: state.clip, colour: None, is_opaque: false, outline: None },
                state,
            ),
            "BI" => self.picture(None, false, state),
            _ => {}
        }
    }

    pub fn picture(&mut self, id: Option<ObjectId>, is_opaque: bool, state: &Graphics) {
        let corners = [[0.0, 0.0], [1.0, 0.0], [1.0, 1.0], [0.0, 1.0]].map(|[x, y]| state.matrix.place(x, y));
        let ink = Ink { colour: None, alpha: if is_opaque { state.inks[0].alpha } else { 0.5 }, is_direct: false };
        self.unpainted.extend(id.filter(|_| state.is_layer_off));
        self.fill(Kind::Picture(id, state.matrix), vec![corners.into()], false, ink, state);
    }

    pub fn fill(&mut self, kind: Kind, path: Vec<Vec<[f32; 2]>>, is_even_odd: bool, ink: Ink, state: &Graphics) {
        let is_known = path.iter().map(Vec::len).sum::<usize>() <= MOST_POINTS;
        let is_whole = is_known && ink.alpha > 0.97 && !state.is_masked;
        // A marker multiplies, so only a black one hides anything. A pattern may have holes.
        let colour = ink.colour.filter(|&own| is_whole && (!state.is_mixed || crate::document::look::is_dark(own)));
        let is_opaque = colour.is_some() || is_whole && !state.is_mixed && kind != Kind::Fill;
        let bounds = Bounds::around(path.iter().flatten().copied()).within(state.clip);
        let outline = (is_known && !is_rectangle(&path)).then_some((path, is_even_odd));
        if ink.alpha > 0.0 {
            self.add(Paint { kind, bounds, colour, is_opaque, outline }, state);
        }
    }

    /// Only a line as thick as a marker's can hide a letter, or be its ground.
    fn stroke(&mut self, state: &Graphics) {
        let half = state.line_width * state.matrix.scale() / 2.0;
        for ring in std::mem::take(&mut self.path).iter().filter(|_| half >= 1.5) {
            for &[[x, y], [u, v]] in ring.array_windows() {
                let factor = half / (u - x).hypot(v - y).max(0.01);
                let [across, up] = [(y - v) * factor, (u - x) * factor];
                let corners =
                    vec![[x + across, y + up], [u + across, v + up], [u - across, v - up], [x - across, y - up]];
                self.fill(Kind::Fill, vec![corners], false, state.inks[1], state);
            }
        }
    }

    fn add(&mut self, paint: Paint, state: &Graphics) {
        self.is_overfull |= self.paints.len() == MOST_PAINTS;
        self.paints.extend((!state.is_layer_off && !self.is_overfull && paint.bounds.area() > 0.0).then_some(paint));
    }
}

fn is_rectangle(path: &[Vec<[f32; 2]>]) -> bool {
    let is_level = |[a, b]: &[[f32; 2]; 2]| (a[0] - b[0]).abs().min((a[1] - b[1]).abs()) < 0.01;
    matches!(path, [ring] if (4..=5).contains(&ring.len()) && ring.array_windows().all(is_level))
}

/// Which layers a viewer shows when it opens the document.
pub(super) struct Layers<'a> {
    document: &'a Document,
    off: HashSet<ObjectId>,
}

impl<'a> Layers<'a> {
    pub fn of(document: &'a Document) -> Self {
        let entry = |of: Option<&'a Dictionary>, key: &[u8]| of?.get_deref(key, document).ok();
        let all = entry(document.catalog().ok(), b"OCProperties").and_then(|own| own.as_dict().ok());
        let default = entry(all, b"D").and_then(|own| own.as_dict().ok());
        let listed = |of, key: &[u8]| {
            let list = entry(of, key).and_then(|own| own.as_array().ok()).into_iter().flatten();
            HashSet::from_iter(list.filter_map(|own| own.as_reference().ok()))
        };
        let begins_off = entry(default, b"BaseState").is_some_and(|own| own.as_name().is_ok_and(|own| own == b"OFF"));
        Self {
            document,
            off: if begins_off { &listed(all, b"OCGs") - &listed(default, b"ON") } else { listed(default, b"OFF") },
        }
    }

    /// For a layer, or a rule on several.
    pub fn is_off(&self, (id, layer): (Option<ObjectId>, &Object)) -> bool {
        let entry = |key: &[u8]| layer.as_dict().ok()?.get(key).ok();
        let Some(several) = entry(b"OCGs") else { return id.is_some_and(|id| self.off.contains(&id)) };
        let listed = self.document.dereference(several).ok().and_then(|own| own.1.as_array().ok());
        let listed = listed.map_or(std::slice::from_ref(several), |own| own);
        let off = listed.iter().filter(|own| own.as_reference().is_ok_and(|id| self.off.contains(&id))).count();
        match entry(b"P").and_then(|own| own.as_name().ok()) {
            _ if listed.is_empty() => false,
            Some(b"AllOn") => off > 0,
            Some(b"AnyOff") => off == 0,
            Some(b"AllOff") => off < listed.len(),
            _ => off == listed.len(),
        }
    }

    /// For a form, a picture or an annotation.
    pub fn hide(&self, own: &Dictionary) -> bool {
        own.get(b"OC").and_then(|own| self.document.dereference(own)).is_ok_and(|own| self.is_off(own))
    }
}
