//! The text of a Word document, with what its styles, colours and tracked changes hide.

use std::collections::HashMap;

use super::drawing::Theme;
use super::package::Package;
use crate::document::element::Element;
use crate::document::look::{self, BLACK, Ground, Look, WHITE, from_hex, is_dark};
use crate::document::manuscript::{Manuscript, Spot, Veil};

struct Style {
    look: Look,
    base: Option<String>,
}

struct Reader<'a> {
    styles: HashMap<String, Style>,
    default_paragraph: Option<String>,
    theme: Theme,
    out: &'a mut Manuscript,
    paragraphs: usize,
}

pub(super) fn read(package: &mut Package) {
    let Some(main) = package.main_part("word/", "document.xml") else { return };
    let (styles, theme) = (package.tree("word/styles.xml"), package.tree(package.links(&main).first("theme")));
    let is_of_text = |name: &str| {
        let own = name.strip_prefix("word/").filter(|own| own.ends_with(".xml") && !own.contains('/'));
        own.is_some_and(|own| {
            ["header", "footer", "footnotes", "endnotes", "comments."].iter().any(|start| own.starts_with(start))
        })
    };
    let names = package.names(|name| name == main || name == "word/glossary/document.xml" || is_of_text(name));
    let parts = Vec::from_iter(names.into_iter().map(|name| (name, package.markup(name))));
    // Only laying the pages out would tell what a floating shape lies behind.
    let floats =
        parts.iter().any(|(_, markup)| ["behindDoc=\"1\"", "z-index:-"].iter().any(|own| markup.contains(own)));
    let defaults = styles.find("rPrDefault").and_then(|own| own.child("rPr")).map(run_look).unwrap_or_default();
    let is_default = |style: &&Element| style.is_set("default") && style.attribute("type") == Some("paragraph");
    let mut text = std::mem::take(&mut package.text);
    let mut reader = Reader {
        styles: styles.all("style").filter_map(|own| Some((own.attribute("styleId")?.into(), style(own)))).collect(),
        default_paragraph: styles
            .all("style")
            .find(is_default)
            .and_then(|own| own.attribute("styleId"))
            .map(Into::into),
        theme: Theme::new(&theme, None),
        out: &mut text,
        paragraphs: 0,
    };
    let page =
        parts.iter().find(|(name, _)| *name == main).map_or(Ground::Plain(WHITE), |(_, markup)| page_ground(markup));
    let beneath = Look::on(if floats { page.doubted() } else { page }).over(defaults);
    for (name, markup) in &parts {
        let (links, area) = (package.links(name), if *name == main { String::new() } else { format!("in {name}") });
        let veil = (*name == "word/comments.xml").then_some(Veil::Comment);
        reader.out.enter(&*area);
        reader.paragraphs = 0;
        Element::giving(markup, &["p", "tbl", "ins", "del"], |_, block| {
            // A building block may be put anywhere.
            reader.walk(&block, if name.contains("glossary") { Look::on(Ground::Unknown) } else { beneath }, veil);
            package.show_media(&block, &links, &area);
        });
        package.show_objects(&links, &area);
    }
    package.text = text;
}

fn page_ground(document: &str) -> Ground {
    let head = Element::of(&document[..document.find(":body>").unwrap_or(0)]);
    match head.find("background") {
        Some(own) if own.children.is_empty() => {
            Ground::Plain(own.attribute("color").and_then(from_hex).unwrap_or(WHITE))
        }
        Some(_) => Ground::Unknown,
        None => Ground::Plain(WHITE),
    }
}

fn value<'a>(properties: &'a Element, name: &str) -> Option<&'a str> {
    properties.child(name)?.attribute("val")
}

fn style(own: &Element) -> Style {
    let mut look = own.child("rPr").map(run_look).unwrap_or_default();
    look.ground = match own.attribute("type") {
        // Which rows the shading of a table's style reaches is not worked out.
        Some("table") => own.all("shd").any(|shading| shaded(shading).is_some()).then_some(Ground::Unknown),
        _ => look.ground.or(own.child("pPr").and_then(shading)),
    };
    // Word hides the marks that it puts around a form from a web page, whose styles' names start so.
    if own.attribute("styleId").is_some_and(|name| name.starts_with("z-")) {
        look.is_marked = None;
    }
    Style { look, base: value(own, "basedOn").map(Into::into) }
}

fn shading(properties: &Element) -> Option<Ground> {
    properties.child("shd").and_then(shaded)
}

fn shaded(shading: &Element) -> Option<Ground> {
    match shading.attribute("val") {
        Some("nil") => None,
        Some("clear") | None => shading.attribute("fill").and_then(from_hex).map(Ground::Plain),
        Some("solid") => Some(Ground::Plain(shading.attribute("color").and_then(from_hex).unwrap_or(BLACK))),
        Some(_) => Some(Ground::Unknown),
    }
}

fn run_look(properties: &Element) -> Look {
    // These draw the edges of letters in another colour.
    let has_edges = ["outline", "shadow", "emboss", "imprint", "textOutline", "textFill", "glow"];
    let has_edges = has_edges.iter().any(|name| properties.child(name).is_some_and(|own| own.find("noFill").is_none()));
    let highlight = value(properties, "highlight").filter(|name| *name != "none");
    Look {
        is_marked: properties.child("vanish").map(|own| !matches!(own.attribute("val"), Some("0" | "false" | "off"))),
        colour: if has_edges { Some(None) } else { value(properties, "color").map(from_hex) },
        points: value(properties, "sz").and_then(|halves| halves.parse().ok()).map(|halves: f32| halves / 2.0),
        ground: shading(properties),
        highlight: highlight.and_then(|name| match name {
            "green" => Some([0, 255, 0]),
            "darkYellow" => Some([128, 128, 0]),
            _ => csscolorparser::parse(name).ok()?.to_rgba8().first_chunk().copied(),
        }),
    }
}

impl Reader<'_> {
    fn styled(&self, name: Option<&str>) -> Look {
        let own = |name: &str| self.styles.get(name).map(|style| (style.look, style.base.as_deref()));
        name.map_or_else(Look::default, |name| look::inherited(name, own))
    }

    /// Whether an empty black shape floats in front of a paragraph, as where a name is blacked out by hand.
    fn has_bar(&self, paragraph: &Element) -> bool {
        const POINT: f32 = 12_700.0;
        paragraph.all("anchor").any(|anchor| {
            let side = |name| anchor.child("extent").and_then(|own| own.number(name)).unwrap_or(0.0) / POINT;
            let fill = anchor.find("wsp").and_then(|shape| self.theme.fill_of_shape(shape)).flatten();
            matches!(fill, Some(Ground::Plain(fill)) if is_dark(fill))
                && !anchor.is_set("behindDoc")
                && anchor.child("wrapNone").is_some()
                && anchor.find("t").is_none()
                && (7.0..=side("cx")).contains(&side("cy"))
        })
    }

    fn walk(&mut self, element: &Element, mut look: Look, mut veil: Option<Veil>) {
        let properties = element.child(&format!("{}Pr", element.name));
        let stated = |name| properties.and_then(|own| value(own, name));
        let own_ground = Look { ground: properties.and_then(shading), ..Look::default() };
        match &*element.name {
            "p" => {
                self.paragraphs += 1;
                self.out.separate('\n');
                self.out.spot = Spot::Paragraph(self.paragraphs);
                look = own_ground.over(self.styled(stated("pStyle").or(self.default_paragraph.as_deref()))).over(look);
                veil = veil.or(self.has_bar(element).then_some(Veil::NearBox));
            }
            "r" => look = properties.map(run_look).unwrap_or_default().over(self.styled(stated("rStyle"))).over(look),
            "tbl" => look = own_ground.over(Look { ground: self.styled(stated("tblStyle")).ground, ..look }).over(look),
            "tc" => look = own_ground.over(look),
            "txbxContent" => look = Look::on(Ground::Unknown),
            "del" => veil = Some(Veil::Deleted),
            // Each drawing is there a second time for older programs, and a field's code is hidden in every document.
            "Fallback" | "instrText" | "delInstrText" | "pPr" | "rPr" => return,
            "t" | "delText" => return self.out.push(&element.words(), veil.or(look.veil())),
            "tab" => return self.out.push(" ", veil.or(look.veil())),
            "br" | "cr" => return self.out.separate('\n'),
            _ => {}
        }
        element.children.iter().for_each(|child| self.walk(child, look, veil));
    }
}
