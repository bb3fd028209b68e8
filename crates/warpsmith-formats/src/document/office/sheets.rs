//! The cells of an Excel workbook, with its hidden sheets, rows and columns.

use super::drawing::Theme;
use super::package::Package;
use crate::document::element::Element;
use crate::document::grid::{self, CellStyle, Sheet};
use crate::document::look::{Ground, Look, Rgb, from_hex};
use crate::document::manuscript::{Spot, Veil};

pub(super) fn read(package: &mut Package) {
    let Some(main) = package.main_part("xl/", "workbook.xml") else { return };
    let (workbook, links) = (package.tree(&main), package.links(&main));
    let styles = styles(&package.tree(links.first("styles")), &Theme::new(&package.tree(links.first("theme")), None));
    let mut strings = Vec::new();
    Element::giving(&package.markup(links.first("sharedStrings")), &["si"], |_, own| {
        strings.push((spelt(&own), false))
    });
    for listed in workbook.all("sheet") {
        let Some(part) = links.target(listed.attribute("r:id").or(listed.attribute("id"))) else { continue };
        let (markup, own_links) = (package.markup(part), package.links(part));
        let mut sheet = Sheet::new(listed.attribute("name").unwrap_or_default(), &mut package.text);
        sheet.is_hidden = matches!(listed.attribute("state"), Some("hidden" | "veryHidden"));
        sheet.has_other_fills =
            ["conditionalFormatting", "tablePart", "picture "].iter().any(|own| markup.contains(own));
        let mut next_row = 0;
        Element::giving(&markup, &["col", "row"], |_, own| {
            let is_hidden =
                own.is_set("hidden") || own.number("ht").or(own.number("width")).is_some_and(|size| size < 0.5);
            if own.name == "col" {
                let columns = own.index("min").zip(own.index("max")).filter(|_| is_hidden);
                return columns.into_iter().for_each(|(first, last)| sheet.hide_columns(first.saturating_sub(1)..last));
            }
            let (row, mut column) = (own.index("r").map_or(next_row, |number| number.saturating_sub(1)), 0);
            next_row = row + 1;
            for cell in own.children.iter().filter(|child| child.name == "c") {
                column = cell.attribute("r").and_then(position).map_or(column, |(_, column)| column);
                let value = cell.child("v").map(Element::words).unwrap_or_default();
                let shared = value.parse().ok().filter(|_| cell.attribute("t") == Some("s"));
                let text = match shared.and_then(|index: usize| strings.get_mut(index)) {
                    Some((text, is_used)) => {
                        *is_used = true;
                        &*text
                    }
                    None => &cell.child("is").map_or(value, spelt),
                };
                let style = styles.get(cell.index("s").unwrap_or(0)).copied().unwrap_or_default();
                sheet.cell([row, column], text, style, is_hidden, &mut package.text);
                column += 1;
            }
        });
        for comment in package.tree(own_links.first("comments")).all("comment") {
            let (row, column) = comment.attribute("ref").and_then(position).unwrap_or_default();
            grid::comment([row, column], &spelt(comment), &mut package.text);
        }
        let area = sheet.area.clone();
        for drawing in own_links.of_kind(&["drawing"]) {
            let (tree, links) = (package.tree(drawing), package.links(drawing));
            package.show_media(&tree, &links, &area);
            package.text.spot = Spot::Anywhere;
            // A button is there twice, and hidden where it stands for older programs.
            for shape in tree.all("sp").filter(|shape| shape.find("compatExt").is_none()) {
                let is_marked = shape.find("cNvPr").is_some_and(|own| own.is_set("hidden"));
                let veil = sheet.is_hidden.then_some(Veil::Sheet).or(is_marked.then_some(Veil::Marked));
                package.text.push_line(&shape.child("txBody").map(Element::words).unwrap_or_default(), veil);
            }
        }
        package.show_objects(&own_links, &area);
    }
    package.text.enter("");
    for (text, _) in strings.iter().filter(|(_, is_used)| !is_used) {
        package.text.push_line(text, Some(Veil::Unused));
    }
}

/// Without the readings that stand above Japanese words.
fn spelt(string: &Element) -> String {
    string.children.iter().filter(|own| own.name != "rPh").flat_map(|own| own.all("t")).map(Element::words).collect()
}

/// The row and the column of a name such as `B7`.
fn position(name: &str) -> Option<(usize, usize)> {
    let (letters, digits) =
        name.split_at(name.find(|own: char| !own.is_ascii_uppercase()).filter(|&count| count <= 3)?);
    let column = letters.bytes().fold(0, |sum, letter| 26 * sum + usize::from(letter - b'A') + 1);
    Some((digits.parse::<u32>().ok()?.checked_sub(1)? as usize, column.checked_sub(1)?))
}

fn styles(sheet: &Element, theme: &Theme) -> Vec<CellStyle> {
    const OF_THEME: [&str; 10] =
        ["lt1", "dk1", "lt2", "dk2", "accent1", "accent2", "accent3", "accent4", "accent5", "accent6"];
    let colour = |own: Option<&Element>| -> Option<Rgb> {
        let own = own.filter(|own| own.number("tint").is_none_or(|tint| tint == 0.0))?;
        let indexed = || grid::standard_colour(own.index("indexed")?).filter(|_| sheet.find("indexedColors").is_none());
        own.attribute("rgb")
            .and_then(from_hex)
            .or_else(|| theme.named(OF_THEME.get(own.index("theme")?)?))
            .or_else(indexed)
    };
    let list = |name| sheet.find(name).map_or(&[][..], |own| &own.children);
    let (fonts, fills, formats) = (list("fonts"), list("fills"), list("numFmts"));
    let blank = formats.iter().filter(|own| own.attribute("formatCode").is_some_and(grid::shows_nothing));
    let blank = std::collections::HashSet::<_>::from_iter(blank.filter_map(|own| own.index("numFmtId")));
    let style = |own: &Element| {
        let (font, fill) = (fonts.get(own.index("fontId")?)?, fills.get(own.index("fillId")?)?);
        let ground = match fill.child("patternFill").map(|own| (own, own.attribute("patternType"))) {
            Some((_, None | Some("none"))) => None,
            Some((own, Some("solid"))) => Some(colour(own.child("fgColor")).map_or(Ground::Unknown, Ground::Plain)),
            _ => Some(Ground::Unknown),
        };
        let points = font.child("sz").and_then(|size| size.number("val"));
        let look = Look { colour: Some(colour(font.child("color"))), points, ground, ..Look::default() };
        Some(CellStyle { look, shows_nothing: own.index("numFmtId").is_some_and(|format| blank.contains(&format)) })
    };
    list("cellXfs").iter().map(|own| style(own).unwrap_or_default()).collect()
}
