//! The text of an OpenDocument file of any kind, with what its styles and tracked changes hide.

use std::collections::HashMap;

use super::package::Package;
use crate::document::element::Element;
use crate::document::grid::{self, CellStyle, Sheet};
use crate::document::look::{self, Bounds, Ground, Look, WHITE, from_hex};
use crate::document::manuscript::{Spot, Veil};
use crate::document::stage::{Shape, Stage};

/// The elements that are read one at a time.
const BLOCKS: [&str; 8] = ["style", "p", "h", "table-column", "table-row", "page", "tracked-changes", "frame"];

#[derive(Default)]
struct Style {
    look: Look,
    base: Option<String>,
    /// Whether it takes back the fill of the style that it is based on.
    is_unfilled: bool,
    /// For a sheet or a slide.
    is_hidden: bool,
    /// What is cut off a picture in points: left, top, right and bottom.
    clip: Option<[f32; 4]>,
}

struct Reader<'p, 'a> {
    package: &'p mut Package<'a>,
    styles: HashMap<String, Style>,
    /// Those of `styles.xml`.
    masters: Element,
    /// The sheet that is being read, and its next row and column.
    sheet: Option<(Sheet, [usize; 2])>,
    /// The style of each stretch of its columns, by the stretch's end.
    column_styles: Vec<(usize, Option<String>)>,
    paragraphs: usize,
    slides: usize,
    has_conditions: bool,
}

pub(super) fn read(package: &mut Package) {
    if !package.has("content.xml") {
        return;
    }
    let (content, masters) = (package.markup("content.xml"), package.tree("styles.xml"));
    let styles =
        masters.all("style").filter_map(|own| Some((own.attribute("style:name")?.into(), style(own)))).collect();
    let is_filled =
        masters.all("page-layout-properties").any(|own| ground(own).is_some_and(|own| own != Ground::Plain(WHITE)));
    let floats = content.contains("run-through=\"background\"")
        || masters.all("master-page").any(|own| own.find("frame").is_some());
    let page = Look::on(if is_filled {
        Ground::Unknown
    } else if floats {
        Ground::Likely(WHITE)
    } else {
        Ground::Plain(WHITE)
    });
    let has_conditions = content.contains("conditional-format") || content.contains("<style:map");
    let (sheet, column_styles) = (None, Vec::new());
    let mut reader = Reader {
        package,
        styles,
        masters: Element::default(),
        sheet,
        column_styles,
        paragraphs: 0,
        slides: 0,
        has_conditions,
    };
    reader.package.text.enter("in a header or a footer");
    for own in masters.descendants().filter(|own| ["header", "footer"].contains(&&*own.name)) {
        reader.walk(own, page, None);
    }
    reader.package.text.enter("");
    (reader.masters, reader.paragraphs) = (masters, 0);
    Element::giving(&content, &BLOCKS, |around, block| reader.block(around, &block, page));
    for name in package.names(|name| name.starts_with("Basic/")) {
        for module in package.tree(name).all("module") {
            let source = module.words();
            let is_code = |line: &str| {
                let line = line.trim().to_ascii_lowercase();
                !line.is_empty()
                    && !["rem ", "sub main", "end sub", "option "].iter().any(|start| line.starts_with(start))
            };
            package.macros.extend(source.lines().any(is_code).then(|| (name.to_owned(), source)));
        }
    }
}

/// In points.
fn length(written: &str) -> Option<f32> {
    let units = [("pt", 1.0), ("in", 72.0), ("cm", 72.0 / 2.54), ("mm", 7.2 / 2.54), ("pc", 12.0), ("px", 0.75)];
    units.iter().find_map(|(unit, points)| Some(written.trim().strip_suffix(unit)?.parse::<f32>().ok()? * points))
}

fn ground(properties: &Element) -> Option<Ground> {
    let is_faint = properties.attribute("draw:opacity").is_some_and(|share| share != "100%");
    match properties.attribute("draw:fill") {
        _ if properties.child("background-image").is_some_and(|own| !own.attributes.is_empty()) => {
            Some(Ground::Unknown)
        }
        Some("none") | None => properties.attribute("background-color").and_then(from_hex).map(Ground::Plain),
        Some("solid") if !is_faint => {
            Some(properties.attribute("fill-color").and_then(from_hex).map_or(Ground::Unknown, Ground::Plain))
        }
        Some(_) => Some(Ground::Unknown),
    }
}

fn style(own: &Element) -> Style {
    let mut style = Style { base: own.attribute("parent-style-name").map(Into::into), ..Style::default() };
    for properties in &own.children {
        let is = |name, value| properties.attribute(name) == Some(value);
        style.look.ground = ground(properties).or(style.look.ground);
        style.is_unfilled |= is("draw:fill", "none");
        style.is_hidden |= is("table:display", "false") || is("presentation:visibility", "hidden");
        let clip = properties.attribute("clip").and_then(|own| own.strip_prefix("rect(")?.strip_suffix(')'));
        if let [top, right, bottom, left] =
            Vec::from_iter(clip.unwrap_or_default().split([',', ' ']).filter_map(length))[..]
        {
            style.clip = Some([left, top, right, bottom]);
        }
        if properties.name == "text-properties" {
            let is_picked = is("use-window-font-color", "true") || is("text-outline", "true");
            style.look.is_marked = properties.attribute("display").map(|own| own == "none");
            style.look.colour = if is_picked { Some(None) } else { properties.attribute("color").map(from_hex) };
            style.look.points = properties.attribute("font-size").and_then(length);
        }
    }
    style
}

impl Reader<'_, '_> {
    fn styled(&self, name: Option<&str>) -> Look {
        let own = |name: &str| self.styles.get(name).map(|style| (style.look, style.base.as_deref()));
        name.map_or_else(Look::default, |name| look::inherited(name, own))
    }

    fn style_of(&self, element: &Element) -> Option<&Style> {
        self.styles.get(element.attribute("style-name")?)
    }

    /// How the text in an element looks, and what hides all of it.
    fn enter(&self, element: &Element, (look, veil): (Look, Option<Veil>)) -> (Look, Option<Veil>) {
        let is_shape = element.attribute("draw:style-name").is_some();
        let own = self.styled(element.attribute("style-name"));
        let veil = match &*element.name {
            "deletion" => Some(Veil::Deleted),
            "annotation" => Some(Veil::Comment),
            _ if element.attribute("text:display") == Some("none") => Some(Veil::Marked),
            _ => veil,
        };
        (own.over(if is_shape { Look::on(Ground::Unknown) } else { look }), veil)
    }

    /// Gives each piece of an element's text. Paragraphs begin with a line break.
    fn runs(&self, element: &Element, outer: (Look, Option<Veil>), each: &mut impl FnMut(&str, Look, Option<Veil>)) {
        let (look, veil) = self.enter(element, outer);
        match &*element.name {
            "" => each(&element.text, look, veil),
            "s" | "tab" => each(" ", look, veil),
            "p" | "h" | "line-break" => each("\n", look, veil),
            "hidden-text" => {
                return each(element.attribute("string-value").unwrap_or_default(), look, Some(Veil::Marked));
            }
            "change-info" | "creator" | "date" | "creator-initials" | "binary-data" | "title" | "desc" => return,
            _ => {}
        }
        element.children.iter().for_each(|child| self.runs(child, (look, veil), each));
    }

    fn walk(&mut self, element: &Element, look: Look, veil: Option<Veil>) {
        let (mut out, mut paragraphs) = (std::mem::take(&mut self.package.text), self.paragraphs);
        // Deletions are listed apart from where they were made.
        let is_placed = element.name != "tracked-changes";
        self.runs(element, (look, veil), &mut |text, look, veil| match text {
            "\n" => {
                paragraphs += usize::from(is_placed && veil != Some(Veil::Comment));
                out.separate('\n');
                out.spot = if is_placed { Spot::Paragraph(paragraphs) } else { Spot::Anywhere };
            }
            _ => out.push(text, veil.or(look.veil())),
        });
        (self.package.text, self.paragraphs) = (out, paragraphs);
    }

    fn block(&mut self, around: &[Element], block: &Element, page: Look) {
        let table = around
            .iter()
            .find(|own| own.name == "table")
            .filter(|_| around.iter().any(|own| own.name == "spreadsheet"));
        let mut area = String::new();
        match (&*block.name, table) {
            ("style", _) => self.styles.extend(block.attribute("style:name").map(|name| (name.into(), style(block)))),
            ("table-column" | "table-row", Some(table)) => area = self.row_or_column(table, block),
            ("page", _) => area = self.slide(block),
            _ => {
                let (look, veil) = around.iter().fold((page, None), |outer, own| self.enter(own, outer));
                self.walk(block, look, veil);
            }
        }
        for frame in block.all("frame") {
            let Some(name) = frame.child("image").and_then(|own| own.attribute("href")) else { continue };
            let clip =
                self.style_of(frame).and_then(|style| style.clip).filter(|clip| clip.iter().any(|&cut| cut > 0.0));
            let cuts = clip.and_then(|clip| {
                let size = natural_size(&self.package.bytes(name))?;
                Some(std::array::from_fn(|side| clip[side] / size[side % 2]))
            });
            self.package.show_picture(name, cuts.unwrap_or_default(), &area);
        }
    }

    /// Gives the sheet's place in words.
    fn row_or_column(&mut self, table: &Element, own: &Element) -> String {
        let name = table.attribute("name").unwrap_or_default();
        let known = self.sheet.take().filter(|(sheet, _)| sheet.area == format!("on the sheet {name:?}"));
        let (mut sheet, [row, column]) = known.unwrap_or_else(|| {
            let mut sheet = Sheet::new(name, &mut self.package.text);
            sheet.is_hidden = self.style_of(table).is_some_and(|style| style.is_hidden);
            sheet.has_other_fills = self.has_conditions;
            self.column_styles.clear();
            (sheet, [0, 0])
        });
        let repeats =
            |own: &Element| own.index("number-columns-repeated").or(own.index("number-rows-repeated")).unwrap_or(1);
        let is_hidden = matches!(own.attribute("visibility"), Some("collapse" | "filter"));
        let next = if own.name == "table-column" {
            let end = column + repeats(own);
            sheet.hide_columns(column..if is_hidden { end } else { 0 });
            self.column_styles.push((end, own.attribute("default-cell-style-name").map(Into::into)));
            [row, end]
        } else {
            let mut column = 0;
            for cell in &own.children {
                let of_column = self.column_styles.get(self.column_styles.partition_point(|(end, _)| *end <= column));
                let style = cell.attribute("style-name").or(own.attribute("default-cell-style-name"));
                let look = self.styled(style.or(of_column.and_then(|(_, name)| name.as_deref())));
                let text =
                    Vec::from_iter(cell.children.iter().filter(|own| own.name == "p").map(Element::words)).join("\n");
                let out = &mut self.package.text;
                sheet.cell([row, column], &text, CellStyle { look, shows_nothing: false }, is_hidden, out);
                cell.all("annotation")
                    .flat_map(|own| own.all("p"))
                    .for_each(|own| grid::comment([row, column], &own.words(), out));
                column += repeats(cell);
            }
            [row + repeats(own), 0]
        };
        self.sheet.insert((sheet, next)).0.area.clone()
    }

    /// Gives its place in words.
    fn slide(&mut self, slide: &Element) -> String {
        self.slides += 1;
        let named = |kind, name: Option<&str>| self.masters.all(kind).find(|own| own.attribute("style:name") == name);
        let master = named("master-page", slide.attribute("master-page-name"));
        let layout = master.and_then(|own| named("page-layout", own.attribute("page-layout-name"))?.children.first());
        let side = |name| layout.and_then(|own| length(own.attribute(name)?)).unwrap_or(1e9);
        let ground = [Some(slide), master].into_iter().find_map(|own| self.style_of(own?)?.look.ground);
        let decorations =
            master.iter().flat_map(|own| &own.children).filter(|own| own.attribute("presentation:class").is_none());
        let is_animated = slide.descendants().any(|own| own.attribute("targetElement").is_some());
        let decorations = decorations.filter_map(|own| Some(Shape { runs: Vec::new(), ..self.shape(own, false)? }));
        let stage = Stage {
            page: Bounds([0.0, 0.0, side("page-width"), side("page-height")]),
            ground: ground.unwrap_or(Ground::Plain(WHITE)),
            shapes: decorations.chain(slide.children.iter().filter_map(|own| self.shape(own, is_animated))).collect(),
            is_hidden: self.style_of(slide).is_some_and(|style| style.is_hidden),
        };
        let (out, area) = (&mut self.package.text, format!("on slide {}", self.slides));
        out.enter(&*area);
        stage.write(out);
        for (name, veil) in [("notes", Veil::Note), ("annotation", Veil::Comment)] {
            slide.all(name).flat_map(|own| own.all("p")).for_each(|own| out.push_line(&own.words(), Some(veil)));
        }
        area
    }

    fn shape(&self, own: &Element, is_animated: bool) -> Option<Shape> {
        if ["notes", "annotation", "forms", "par", "line", "connector", ""].contains(&&*own.name) {
            return None;
        }
        let look = self.styled(own.attribute("style-name"));
        let bounds = || {
            let [x, y, width, height] =
                ["svg:x", "svg:y", "svg:width", "svg:height"].map(|name| length(own.attribute(name)?));
            Some(Bounds([x?, y?, x? + width?, y? + height?]))
        };
        let is_text_box = own.name == "frame" && own.child("text-box").is_some();
        let is_rectangle = own.name == "rect"
            || own
                .child("enhanced-geometry")
                .is_some_and(|own| matches!(own.attribute("type"), Some("rectangle" | "ooxml-rect")));
        let is_unfilled = self.style_of(own).is_some_and(|style| style.is_unfilled);
        let fill = look.ground.filter(|_| !is_unfilled).or((!is_text_box).then_some(Ground::Unknown));
        let (mut runs, outer) = (Vec::new(), (Look { ground: None, ..look }, None));
        for child in &own.children {
            self.runs(child, outer, &mut |text, look, _| runs.push((text.to_owned(), look)));
        }
        Some(Shape {
            bounds: bounds().filter(|_| !is_animated),
            fill,
            is_solid: is_rectangle && matches!(fill, Some(Ground::Plain(_))),
            is_hidden: own.attribute("display") == Some("none"),
            runs,
        })
    }
}

/// Of a PNG or JPEG picture, in points. With no stated resolution it has 96 pixels to the inch.
fn natural_size(file: &[u8]) -> Option<[f32; 2]> {
    use crate::bytes::{be, clip};
    let (pixels, per_inch) = if file.starts_with(b"\x89PNG") {
        let stated = memchr::memmem::find(clip(file, 0, 1 << 16), b"pHYs").filter(|&at| be(file, at + 12, 1) == 1);
        ([be(file, 16, 4), be(file, 20, 4)], stated.map(|at| be(file, at + 4, 4) as f32 * 0.0254))
    } else {
        let mut segments =
            std::iter::successors(Some(2), |&at| Some(at + 2 + be(file, at + 2, 2)).filter(|&at| at < file.len()));
        let frame = segments
            .find(|&at| (0xFFC0..=0xFFC2).contains(&be(file, at, 2)))
            .filter(|_| file.starts_with(b"\xFF\xD8"))?;
        let is_stated = clip(file, 6, 4) == b"JFIF" && be(file, 13, 1) == 1;
        ([be(file, frame + 7, 2), be(file, frame + 5, 2)], is_stated.then(|| be(file, 14, 2) as f32))
    };
    Some(pixels.map(|count| count as f32 * 72.0 / per_inch.unwrap_or(96.0).max(1.0)))
}
