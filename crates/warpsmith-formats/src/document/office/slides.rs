//! The slides of a PowerPoint presentation, with their notes and comments.

use std::collections::{HashMap, HashSet};

use super::drawing::Theme;
use super::package::Package;
use crate::document::element::Element;
use crate::document::look::{Bounds, Ground, Look, WHITE};
use crate::document::manuscript::Veil;
use crate::document::stage::{Shape, Stage};

/// A layout, with the master that it is based on.
struct Template {
    /// The layout first.
    parts: [Element; 2],
    theme: Theme,
}

pub(super) fn read(package: &mut Package) {
    let Some(main) = package.main_part("ppt/", "presentation.xml") else { return };
    let (presentation, links) = (package.tree(&main), package.links(&main));
    let side = |name| presentation.find("sldSz").and_then(|size| size.number(name)).unwrap_or(1e9);
    let mut slides = Vec::from_iter(presentation.all("sldId").filter_map(|own| links.target(own.attribute("r:id"))));
    let listed = HashSet::<_>::from_iter(slides.clone());
    // A slide that was taken out of the list is not shown either.
    slides.extend(package.names(|name| name.starts_with("ppt/slides/slide") && !listed.contains(name)));
    let mut templates = HashMap::new();
    for (number, part) in (1..).zip(slides) {
        let (tree, links, area) = (package.tree(part), package.links(part), format!("on slide {number}"));
        let Some(slide) = tree.child("sld") else { continue };
        let layout = links.first("slideLayout");
        let template = &*templates.entry(layout.to_owned()).or_insert_with(|| Template::new(package, layout));
        let is_hidden =
            matches!(slide.attribute("show"), Some("0" | "false")) || !listed.is_empty() && !listed.contains(part);
        let (page, ground) = (Bounds([0.0, 0.0, side("cx"), side("cy")]), template.ground(slide));
        let mut stage = Stage { page, ground, shapes: Vec::new(), is_hidden };
        let animated = slide.all("spTgt").filter_map(|target| target.attribute("spid")).collect();
        let reader = Reader { template, animated };
        for decoration in template.parts.iter().rev().filter_map(|part| part.find("spTree")) {
            let count = stage.shapes.len();
            reader.add(decoration, Place::SAME, true, &mut stage.shapes);
            stage.shapes[count..].iter_mut().for_each(|shape| shape.runs.clear());
        }
        slide.find("spTree").into_iter().for_each(|own| reader.add(own, Place::SAME, false, &mut stage.shapes));
        package.text.enter(&*area);
        stage.write(&mut package.text);
        let notes = package.tree(links.first("notesSlide"));
        for shape in notes.all("sp").filter(|shape| shape.find("fld").is_none()) {
            package.text.push_line(&shape.child("txBody").map(Element::words).unwrap_or_default(), Some(Veil::Note));
        }
        for comments in links.of_kind(&["comments"]) {
            package.tree(comments).all("cm").for_each(|own| package.text.push_line(&own.words(), Some(Veil::Comment)));
        }
        package.show_media(slide, &links, &area);
        package.show_objects(&links, &area);
    }
}

impl Template {
    fn new(package: &Package, layout: &str) -> Self {
        let master = package.links(layout).first("slideMaster").to_owned();
        let parts = [package.tree(layout), package.tree(&master)];
        let map = parts[0].find("overrideClrMapping").or(parts[1].find("clrMap"));
        Self { theme: Theme::new(&package.tree(package.links(&master).first("theme")), map), parts }
    }

    fn ground(&self, slide: &Element) -> Ground {
        let stated =
            [slide, &self.parts[0], &self.parts[1]].into_iter().find_map(|part| part.find("cSld")?.child("bg"));
        match stated.and_then(|own| own.children.first()) {
            _ if slide.find("overrideClrMapping").is_some() => Ground::Unknown,
            Some(own) if own.name == "bgPr" => self.theme.fill(own).flatten().unwrap_or(Ground::Unknown),
            // The first of a theme's grounds is plain.
            Some(own) if own.index("idx") == Some(1001) => {
                self.theme.colour(own).map_or(Ground::Unknown, Ground::Plain)
            }
            Some(_) => Ground::Unknown,
            None => Ground::Plain(WHITE),
        }
    }

    /// The shapes from which a placeholder takes what it does not state.
    fn models<'a>(&'a self, shape: &'a Element) -> impl Iterator<Item = &'a Element> {
        let own = placeholder(shape);
        self.parts.iter().zip(["idx", "type"]).filter_map(move |(part, key)| {
            let named = |own: &'a Element| own.attribute(key).unwrap_or(if key == "type" { "body" } else { "0" });
            let wanted = named(own?);
            part.find("spTree")?
                .children
                .iter()
                .find(|model| placeholder(model).is_some_and(|own| named(own) == wanted))
        })
    }
}

fn placeholder(shape: &Element) -> Option<&Element> {
    shape.children.first()?.at(&["nvPr", "ph"])
}

/// How a group's measures become those of the slide: a factor and an offset, across and down.
#[derive(Clone, Copy)]
struct Place([[f32; 2]; 2]);

impl Place {
    const SAME: Self = Self([[1.0, 0.0]; 2]);

    fn bounds(self, Bounds(own): Bounds) -> Bounds {
        Bounds(std::array::from_fn(|side| self.0[side % 2][0] * own[side] + self.0[side % 2][1]))
    }
}

fn rectangle(transform: &Element, corner: &str, size: &str) -> Option<Bounds> {
    let (corner, size) = (transform.child(corner)?, transform.child(size)?);
    let (x, y) = (corner.number("x")?, corner.number("y")?);
    Some(Bounds([x, y, x + size.number("cx")?, y + size.number("cy")?]))
}

struct Reader<'a> {
    template: &'a Template,
    /// The identifiers of the shapes that come and go.
    animated: HashSet<&'a str>,
}

impl Reader<'_> {
    fn add(&self, group: &Element, place: Place, is_template: bool, shapes: &mut Vec<Shape>) {
        for own in &group.children {
            let (count, names) = (shapes.len(), own.children.first().and_then(|first| first.child("cNvPr")));
            match &*own.name {
                "grpSp" => {
                    let transform = own.at(&["grpSpPr", "xfrm"]);
                    let inner = transform.and_then(|own| {
                        let (outer, inner) =
                            (place.bounds(rectangle(own, "off", "ext")?), rectangle(own, "chOff", "chExt")?);
                        let factor = |axis: usize| outer.size()[axis] / inner.size()[axis].max(1.0);
                        Some(Place([0, 1].map(|axis| [factor(axis), outer.0[axis] - factor(axis) * inner.0[axis]])))
                    });
                    self.add(own, inner.unwrap_or(place), is_template, shapes);
                    if transform.is_some_and(|own| own.attributes.iter().any(|(_, turn)| turn != "0")) {
                        shapes[count..].iter_mut().for_each(|shape| shape.bounds = None);
                    }
                }
                "AlternateContent" | "Choice" => self.add(own, place, is_template, shapes),
                "sp" | "pic" | "graphicFrame" if !(is_template && placeholder(own).is_some()) => {
                    shapes.push(self.shape(own, place));
                }
                _ => {}
            }
            for shape in &mut shapes[count..] {
                shape.is_hidden |= names.is_some_and(|own| own.is_set("hidden"));
                // What moves may come to lie anywhere.
                if !is_template
                    && names.and_then(|own| own.attribute("id")).is_some_and(|id| self.animated.contains(id))
                {
                    shape.bounds = None;
                }
            }
        }
    }

    fn shape(&self, own: &Element, place: Place) -> Shape {
        let theme = &self.template.theme;
        let chain = || [own].into_iter().chain(self.template.models(own));
        let transform = chain().find_map(|own| own.at(&["spPr", "xfrm"]).or(own.child("xfrm")));
        let transform = transform.filter(|own| own.number("rot").is_none_or(|turn| turn == 0.0));
        let fill = match &*own.name {
            "sp" => chain().find_map(|own| theme.fill_of_shape(own)).flatten(),
            _ => Some(Ground::Unknown),
        };
        let is_rectangle = own.at(&["spPr", "prstGeom"]).is_some_and(|own| own.attribute("prst") == Some("rect"));
        let mut runs = Vec::new();
        for paragraph in own.all("p") {
            for run in &paragraph.children {
                let text = if run.name == "br" { Some("\n".into()) } else { run.child("t").map(Element::words) };
                runs.extend(text.map(|text| (text, run.child("rPr").map(|own| self.look(own)).unwrap_or_default())));
            }
            runs.push(("\n".into(), Look::default()));
        }
        Shape {
            bounds: transform.and_then(|own| rectangle(own, "off", "ext")).map(|own| place.bounds(own)),
            fill,
            is_solid: is_rectangle && matches!(fill, Some(Ground::Plain(_))),
            is_hidden: false,
            runs,
        }
    }

    fn look(&self, run: &Element) -> Look {
        let has_edges = run.children.iter().any(|own| {
            ["ln", "effectLst"].contains(&&*own.name) && own.find("noFill").is_none() && !own.children.is_empty()
        });
        Look {
            colour: run.child("solidFill").filter(|_| !has_edges).map(|fill| self.template.theme.colour(fill)),
            points: run.number("sz").map(|hundredths| hundredths / 100.0),
            highlight: run.child("highlight").and_then(|own| self.template.theme.colour(own)),
            ..Look::default()
        }
    }
}
