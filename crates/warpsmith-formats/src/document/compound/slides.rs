//! The slides of a PowerPoint 97 presentation (MS-PPT), with their notes, comments and embedded objects.

use std::collections::{BTreeMap, HashSet};
use std::io::Read;

use super::art::{self, Record, records};
use super::{Streams, decoded, object};
use crate::archive::Unpacker;
use crate::bytes::{array, clip, le, tail};
use crate::document::look::{Bounds, Ground, Look, Rgb};
use crate::document::manuscript::{Manuscript, Veil};
use crate::document::stage::{Shape, Stage};

pub(super) const MAIN: &str = "PowerPoint Document";
const LIST_OF_SLIDES: usize = 0xFF0;
const SLIDE_IN_LIST: usize = 0x3F3;
const TEXT_HEADER: usize = 0xF9F;
const SHAPE: usize = 0xF004;

/// Where each of a presentation's objects lies after the last save, and the record of that save.
pub(super) fn directory(streams: &Streams) -> (BTreeMap<usize, usize>, &[u8]) {
    let (document, mut places) = (streams.get(MAIN), BTreeMap::new());
    let record = |at| records(tail(document, at)).next().map_or(&[][..], |own| own.bytes);
    let last = le(streams.get("Current User"), 16, 4);
    let saves =
        std::iter::successors(Some(last), |&at| Some(le(record(at), 8, 4)).filter(|&before| before > 0 && before < at));
    for save in saves.take(256) {
        let mut list = record(le(record(save), 12, 4));
        while list.len() >= 8 {
            let (first, count) = (le(list, 0, 4) & 0xF_FFFF, le(list, 0, 4) >> 20);
            for (number, place) in (first..).zip(clip(list, 4, 4 * count).chunks_exact(4)) {
                places.entry(number).or_insert(le(place, 0, 4));
            }
            list = tail(list, 4 + 4 * count);
        }
    }
    (places, record(last))
}

pub(super) fn read(streams: &Streams, out: &mut Manuscript, unpacker: &mut Unpacker) {
    let (stream, (places, save)) = (streams.get(MAIN), directory(streams));
    let persistent = |number: usize| records(tail(stream, *places.get(&number)?)).next();
    let Some(document) = persistent(le(save, 16, 4)) else {
        if !stream.is_empty() {
            unpacker.contents.lose("the presentation's directory is damaged");
        }
        return;
    };
    // Each slide's entry is followed by the texts of its placeholders.
    let listed =
        |instance: usize| {
            let lists = document.children().filter(|own| own.kind == LIST_OF_SLIDES && own.instance == instance);
            let all = Vec::from_iter(lists.flat_map(Record::children));
            let mut seen = HashSet::new();
            let entries = all
                .chunk_by(|_, next| next.kind != SLIDE_IN_LIST)
                .filter(|own| seen.insert(places.get(&le(own[0].bytes, 0, 4))));
            Vec::from_iter(entries.filter_map(|own| {
                Some((le(own[0].bytes, 12, 4), persistent(le(own[0].bytes, 0, 4))?, own[1..].to_vec()))
            }))
        };
    let (masters, mut notes) = (listed(1), BTreeMap::from_iter(listed(2).into_iter().map(|own| (own.0, own.1))));
    let size = document.child(0x3E9).map_or(&[][..], |own| own.bytes);
    let page = Bounds([0.0, 0.0, le(size, 0, 4) as f32, le(size, 4, 4) as f32]);
    for (number, (_, slide, outline)) in (1..).zip(listed(0)) {
        let facts = slide.child(0x3EF).map_or(&[][..], |own| own.bytes);
        let master = masters.iter().find(|own| own.0 == le(facts, 12, 4)).map_or(slide, |own| own.1);
        let follows = |flag: usize| if le(facts, 20, 2) & flag == 0 { slide } else { master };
        let scheme =
            follows(2).children().find(|own| own.kind == 0x7F0 && own.instance == 1).map_or(&[][..], |own| own.bytes);
        let reader = Reader { scheme, outline: &outline };
        let decorations = reader.shapes(master).into_iter().filter(|own| own.runs.is_empty() && own.bounds.is_some());
        let ground = drawing(follows(4)).and_then(|own| own.child(SHAPE)).and_then(|own| reader.fill(own));
        let stage = Stage {
            page,
            ground: ground.unwrap_or(Ground::Unknown),
            shapes: decorations.take(64).chain(reader.shapes(slide)).collect(),
            is_hidden: slide.child(0x3F9).is_some_and(|own| le(own.bytes, 10, 2) & 4 != 0),
        };
        out.enter(format!("on slide {number}"));
        stage.write(out);
        for shape in notes.remove(&le(facts, 16, 4)).into_iter().flat_map(|own| reader.shapes(own)) {
            out.push_line(&String::from_iter(shape.runs.into_iter().map(|(text, _)| text)), Some(Veil::Note));
        }
        let tags = slide.child(0x1388).into_iter().flat_map(Record::children).filter_map(|own| own.child(0x138B));
        for comment in tags.flat_map(|own| records(own.bytes)).filter(|own| own.kind == 0x2EE0) {
            comment
                .children()
                .filter(|own| own.instance == 1)
                .for_each(|own| out.push_line(&decoded(own.bytes, true), Some(Veil::Comment)));
        }
    }
    art::add_pictures(&[streams.get("Pictures")], &[stream], unpacker);
    let mut room = unpacker.output.limit();
    for stored in records(stream).filter(|own| own.kind == 0x1011) {
        let mut bytes = Vec::new();
        _ = flate2::read::ZlibDecoder::new(tail(stored.bytes, 4)).take(room).read_to_end(&mut bytes);
        room -= bytes.len() as u64;
        object::add_native(if stored.instance == 0 { stored.bytes } else { &bytes }, unpacker);
    }
}

fn drawing(slide: Record) -> Option<Record> {
    slide.child(0x40C)?.child(0xF002)
}

struct Reader<'a> {
    /// Eight colours of four bytes.
    scheme: &'a [u8],
    outline: &'a [Record<'a>],
}

impl Reader<'_> {
    fn shapes(&self, slide: Record) -> Vec<Shape> {
        const GROUP: usize = 0xF003;
        const DEEPEST: usize = 16;
        let (mut shapes, mut open) =
            (Vec::new(), Vec::from_iter(drawing(slide).and_then(|own| own.child(GROUP)).map(Record::children)));
        while let Some(group) = open.last_mut() {
            match group.next() {
                Some(own) if own.kind == GROUP && open.len() < DEEPEST => open.push(own.children()),
                // A group's first record describes the group.
                Some(own) if own.kind == SHAPE && own.child(0xF009).is_none() => shapes.push(self.shape(own)),
                Some(_) => {}
                None => _ = open.pop(),
            }
        }
        shapes
    }

    fn fill(&self, shape: Record) -> Option<Ground> {
        let property = |number| shape.child(art::PROPERTIES)?.property(number);
        let colour = property(0x181).and_then(|own| match own.to_le_bytes() {
            [index, .., 8] => array(self.scheme, 4 * usize::from(index)),
            [colour @ .., 0] => Some(colour),
            _ => None,
        });
        let is_plain = property(0x180).is_none_or(|kind| kind == 0) && property(0x182).is_none_or(|own| own >= 1 << 16);
        let is_unfilled =
            property(0x1BF).is_some_and(|flags| flags & 0x10_0010 == 0x10_0000) && property(0x104).is_none();
        (!is_unfilled).then(|| colour.filter(|_| is_plain).map_or(Ground::Unknown, Ground::Plain))
    }

    fn shape(&self, own: Record) -> Shape {
        /// Plain, with round corners, and as a box for text.
        const RECTANGLES: [usize; 3] = [1, 2, 202];
        let is_animated = own.child(0xF011).and_then(|own| own.child(0x1014)).is_some();
        let anchor = own.child(0xF010).filter(|anchor| anchor.bytes.len() == 8 && !is_animated);
        let mut text = Vec::from_iter(own.child(0xF00D).into_iter().flat_map(|own| records(own.bytes)));
        if let Some(number) = text.iter().find(|own| own.kind == 0xF9E) {
            let listed = self.outline.chunk_by(|_, next| next.kind != TEXT_HEADER).nth(le(number.bytes, 0, 4));
            text = listed.unwrap_or_default().to_vec();
        }
        let fill = self.fill(own);
        Shape {
            bounds: anchor.map(|own| Bounds([2, 0, 4, 6].map(|at| f32::from(le(own.bytes, at, 2) as i16)))),
            fill,
            is_solid: own.child(0xF00A).is_some_and(|own| RECTANGLES.contains(&own.instance))
                && matches!(fill, Some(Ground::Plain(_))),
            is_hidden: own
                .child(art::PROPERTIES)
                .and_then(|own| own.property(0x3BF))
                .is_some_and(|own| own & 0x2_0002 == 0x2_0002),
            runs: self.runs(&text),
        }
    }

    fn runs(&self, text: &[Record]) -> Vec<(String, Look)> {
        /// The bits that announce each property of a paragraph, and its size. The tab stops state their own.
        const OF_PARAGRAPHS: [(usize, usize); 16] = [
            (0xF, 2),
            (0x80, 2),
            (0x10, 2),
            (0x40, 2),
            (0x20, 4),
            (0x800, 2),
            (0x1000, 2),
            (0x2000, 2),
            (0x4000, 2),
            (0x100, 2),
            (0x400, 2),
            (0x8000, 2),
            (0x10_0000, 0),
            (0x1_0000, 2),
            (0xE_0000, 2),
            (0x20_0000, 2),
        ];
        let Some(words) = text.iter().find(|own| own.kind == 0xFA0 || own.kind == 0xFA8) else { return Vec::new() };
        let units =
            Vec::from_iter(decoded(words.bytes, words.kind == 0xFA0).replace(['\r', '\x0B'], "\n").encode_utf16());
        let mut styles = text.iter().find(|own| own.kind == 0xFA1).map_or(&[][..], |own| own.bytes);
        let mut covered = 0;
        while covered <= units.len() && !styles.is_empty() {
            let present = OF_PARAGRAPHS.iter().filter(|(bits, _)| le(styles, 6, 4) & bits != 0);
            let end = present.fold(10, |at, &(_, size)| at + if size == 0 { 2 + 4 * le(styles, at, 2) } else { size });
            (covered, styles) = (covered + le(styles, 0, 4), tail(styles, end));
        }
        let (mut runs, mut rest) = (Vec::new(), &units[..]);
        while !rest.is_empty() {
            let (length, mask) = (if styles.is_empty() { rest.len() } else { le(styles, 0, 4) }, le(styles, 4, 4));
            let bytes = |bits: usize, size| if mask & bits == 0 { 0 } else { size };
            let size_at = 8 + [0xFFFF, 0x1_0000, 0x20_0000, 0x40_0000, 0x80_0000]
                .map(|bits| bytes(bits, 2))
                .iter()
                .sum::<usize>();
            let colour_at = size_at + bytes(0x2_0000, 2);
            let colour: Option<Rgb> = array::<4>(styles, colour_at).and_then(|stated| match stated {
                [colour @ .., 0xFE] => Some(colour),
                [_, _, _, index] => array(self.scheme, 4 * usize::from(index)),
            });
            let points = (mask & 0x2_0000 != 0).then(|| le(styles, size_at, 2) as f32);
            let own;
            (own, rest) = rest.split_at(length.min(rest.len()));
            runs.push((
                String::from_utf16_lossy(own),
                Look { colour: (mask & 0x4_0000 != 0).then_some(colour), points, ..Look::default() },
            ));
            styles = tail(styles, colour_at + bytes(0x4_0000, 4) + bytes(0x8_0000, 2));
        }
        runs
    }
}
