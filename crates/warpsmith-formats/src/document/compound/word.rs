//! The text of a Word 97 document (MS-DOC), with what its styles, colours and tracked changes hide.

use std::ops::Range;

use super::{Streams, art, decoded};
use crate::archive::Unpacker;
use crate::bytes::{clip, le, tail};
use crate::document::look::{self, BLACK, Ground, Look, Rgb, WHITE};
use crate::document::manuscript::{Manuscript, Spot, Veil};

const PAGE: usize = 512;
/// The parts whose text follows that of the body, by the place of their length in the header.
const PARTS: [(usize, &str); 7] = [
    (76, ""),
    (80, "in a footnote"),
    (84, "in a header or a footer"),
    (92, ""),
    (96, "in an endnote"),
    (100, "in a text box"),
    (104, "in a text box"),
];
const COMMENTS: usize = 92;

/// What a list of changes to properties says.
#[derive(Clone, Copy, Default)]
struct Properties {
    look: Look,
    style: Option<usize>,
    is_deleted: bool,
    is_in_table: bool,
}

pub(super) fn table_name(document: &[u8]) -> &'static str {
    if le(document, 10, 2) & 0x200 == 0 { "0Table" } else { "1Table" }
}

pub(super) fn read(streams: &Streams, out: &mut Manuscript, unpacker: &mut Unpacker) {
    let document = streams.get("WordDocument");
    if document.is_empty() {
        return;
    }
    if le(document, 2, 2) < 0xC0 {
        let start = le(document, 24, 4);
        out.push(
            &decoded(clip(document, start, le(document, 28, 4).saturating_sub(start)), false).replace('\r', "\n"),
            None,
        );
        return unpacker.contents.leave_out("in a document from before Word 97, hidden text is not told from the rest");
    }
    let table = streams.get(table_name(document));
    let listed = |index: usize| clip(table, le(document, 154 + 8 * index, 4), le(document, 158 + 8 * index, 4));
    let (styles, drawings) = (styles(listed(1)), listed(50));
    let (runs, paragraphs) = (stretches(document, listed(12), false), stretches(document, listed(13), true));
    let styled = |style: Option<usize>| {
        style.map_or_else(Look::default, |own| look::inherited(own, |own| styles.get(own).copied()))
    };
    // Only laying the pages out would tell what a floating shape lies behind.
    let is_behind =
        |shapes: &[u8]| tail(shapes, 4 + 4 * (shapes.len() / 30)).chunks(26).any(|own| le(own, 20, 2) & 0x4000 != 0);
    let page =
        if is_behind(listed(40)) || is_behind(listed(41)) { Ground::Likely(WHITE) } else { Ground::Plain(WHITE) };
    let mut letters =
        pieces(listed(33)).into_iter().flat_map(|(range, width)| range.step_by(width).map(move |at| (at, width)));
    let mut room = document.len();
    for (length_at, area) in PARTS {
        out.enter(area);
        // Whether each open field is still in its code, which no document shows.
        let (mut fields, mut paragraph, mut units, mut veil) = (Vec::new(), 1, Vec::new(), None);
        let length = le(document, length_at, 4).min(room);
        room -= length;
        for (at, width) in letters.by_ref().take(length).chain([(usize::MAX, 0)]) {
            let (run, outer) = (properties_at(&runs, at), properties_at(&paragraphs, at));
            let beneath = Look::on(if outer.is_in_table {
                page.doubted()
            } else if length_at >= 100 {
                Ground::Unknown
            } else {
                page
            });
            let look = run.look.over(styled(run.style)).over(outer.look).over(styled(outer.style)).over(beneath);
            let own = run
                .is_deleted
                .then_some(Veil::Deleted)
                .or((length_at == COMMENTS).then_some(Veil::Comment))
                .or(look.veil());
            let code = le(document, at, width);
            if own != veil || code < 32 {
                out.spot = if length_at == 76 { Spot::Paragraph(paragraph) } else { Spot::Anywhere };
                out.push(&String::from_utf16_lossy(&std::mem::take(&mut units)), std::mem::replace(&mut veil, own));
            }
            match code {
                0x13 => fields.push(true),
                0x14 => fields.last_mut().into_iter().for_each(|is_code| *is_code = false),
                0x15 => _ = fields.pop(),
                0x07 | 0x0B | 0x0C | 0x0D => {
                    out.separate('\n');
                    paragraph += usize::from(code == 0x0D || code == 0x07);
                }
                _ if fields.last() == Some(&true) => {}
                0x09 => units.push(32),
                0x80..=0x9F if width == 1 => units.extend(decoded(&[code as u8], false).encode_utf16()),
                32.. => units.push(code as u16),
                _ => {}
            }
        }
    }
    if out.text.is_empty() && le(document, 76, 4) > 1 && pieces(listed(33)).is_empty() {
        unpacker.contents.lose("the document's table of text is damaged");
    }
    art::add_pictures(&[document, streams.get("Data")], &[drawings, streams.get("Data")], unpacker);
}

/// Where each piece of the text lies in the main stream, and the bytes of one character there.
fn pieces(mut list: &[u8]) -> Vec<(Range<usize>, usize)> {
    const IS_NARROW: usize = 1 << 30;
    while list.first() == Some(&1) {
        list = tail(list, 3 + le(list, 1, 2));
    }
    let list = clip(list, 5, le(list, 1, 4));
    let count = list.len() / 12;
    let piece = |index: usize| {
        let length = le(list, 4 * index + 4, 4).saturating_sub(le(list, 4 * index, 4));
        let (start, width) = match le(list, 4 * count + 4 + 8 * index + 2, 4) {
            stated if stated & IS_NARROW == 0 => (stated, 2),
            stated => ((stated - IS_NARROW) / 2, 1),
        };
        (start..start + length * width, width)
    };
    (0..count).map(piece).collect()
}

/// The properties of each run or paragraph, by its bytes in the main stream.
fn stretches(document: &[u8], pages: &[u8], are_paragraphs: bool) -> Vec<(Range<usize>, Properties)> {
    let (count, mut all) = (pages.len() / 8, Vec::new());
    for number in tail(pages, 4 * count + 4).chunks_exact(4).take(document.len() / PAGE) {
        let page = clip(document, PAGE * (le(number, 0, 4) & 0x3F_FFFF), PAGE);
        let count = le(page, PAGE - 1, 1);
        for index in 0..count {
            let own = tail(page, 2 * le(page, 4 * count + 4 + index * if are_paragraphs { 13 } else { 1 }, 1));
            let list = match le(own, 0, 1) {
                _ if own.len() == page.len() => &[],
                length if !are_paragraphs => clip(own, 1, length),
                0 => clip(own, 2, 2 * le(own, 1, 1)),
                words => clip(own, 1, 2 * words - 1),
            };
            let properties = match are_paragraphs {
                true => Properties { style: Some(le(list, 0, 2)), ..changes(tail(list, 2)) },
                false => changes(list),
            };
            all.push((le(page, 4 * index, 4)..le(page, 4 * index + 4, 4), properties));
        }
    }
    all
}

fn properties_at(stretches: &[(Range<usize>, Properties)], at: usize) -> Properties {
    let found = stretches.get(stretches.partition_point(|(range, _)| range.end <= at));
    found.filter(|(range, _)| range.contains(&at)).map(|(_, own)| *own).unwrap_or_default()
}

/// The look of each style, and the style that it is based on.
fn styles(sheet: &[u8]) -> Vec<(Look, Option<usize>)> {
    const OF_PARAGRAPHS: usize = 1;
    const OF_CHARACTERS: usize = 2;
    let (fixed, mut rest) = (le(sheet, 4, 2), tail(sheet, 2 + le(sheet, 0, 2)));
    let style = |_| {
        let own = clip(rest, 2, le(rest, 0, 2));
        rest = tail(rest, 2 + own.len());
        let name = clip(own, fixed + 2, 2 * le(own, fixed, 2));
        let first = tail(own, fixed + 4 + name.len());
        let (second, first) = (tail(first, 2 + le(first, 0, 2).next_multiple_of(2)), clip(first, 2, le(first, 0, 2)));
        let look = match le(own, 2, 2) & 15 {
            // Word hides the marks that it puts around a form from a web page, whose styles' names start so.
            _ if name.starts_with(b"z\0-\0") => Look::default(),
            OF_PARAGRAPHS => changes(clip(second, 2, le(second, 0, 2))).look.over(changes(tail(first, 2)).look),
            OF_CHARACTERS => changes(first).look,
            _ => Look::default(),
        };
        (look, Some(le(own, 2, 2) >> 4).filter(|_| !own.is_empty()))
    };
    (0..le(sheet, 2, 2).min(4095)).map(style).collect()
}

/// One of Word's sixteen colours, which are counted from 1.
fn numbered(number: usize) -> Option<Rgb> {
    const BRIGHT: [u8; 8] = [0b000, 0b001, 0b011, 0b010, 0b101, 0b100, 0b110, 0b111];
    let mixed = |bits: u8, level| [4, 2, 1].map(|bit| if bits & bit == 0 { 0 } else { level });
    match number {
        1..=8 => Some(mixed(BRIGHT[number - 1], 255)),
        9..=15 => Some(mixed(BRIGHT[number - 8], 128)),
        16 => Some([192; 3]),
        _ => None,
    }
}

fn changes(mut list: &[u8]) -> Properties {
    let colour = |own: &[u8]| own.first_chunk().copied().filter(|_| own.get(3) == Some(&0));
    let shading = |front: Option<Rgb>, back: Option<Rgb>, pattern| match pattern {
        0 | 0xFFFF | 0x3F => back.map(Ground::Plain),
        1 => Some(Ground::Plain(front.unwrap_or(BLACK))),
        _ => Some(Ground::Unknown),
    };
    let mut own = Properties::default();
    while list.len() > 2 {
        let code = le(list, 0, 2);
        let value = clip(list, 2, [1, 1, 2, 4, 2, 2, 1 + le(list, 2, 1), 3][code >> 13]);
        let number = le(value, 0, 2);
        match code {
            0x0800 => own.is_deleted = number & 1 == 1,
            0x083C if number != 0x80 => own.look.is_marked = Some(number & 1 == 1),
            0x2416 => own.is_in_table = number != 0,
            0x2A0C => own.look.highlight = numbered(number),
            0x2A42 => own.look.colour = Some(numbered(number)),
            0x4A30 => own.style = Some(number),
            0x4A43 => own.look.points = Some(number as f32 / 2.0),
            0x6870 => own.look.colour = Some(colour(value)),
            0x442D | 0x4866 if number != 0xFFFF => {
                own.look.ground = shading(numbered(number & 31), numbered(number >> 5 & 31), number >> 10)
            }
            0xC64D | 0xCA71 => {
                own.look.ground = shading(colour(tail(value, 1)), colour(tail(value, 5)), le(value, 9, 2))
            }
            _ => {}
        }
        list = tail(list, 2 + value.len());
    }
    own
}
