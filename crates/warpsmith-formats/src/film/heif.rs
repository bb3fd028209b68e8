//! The pictures of HEIC and AVIF (ISO 23008-12). Each is an item with properties, and a large one is a grid of others.

use std::collections::{BTreeMap, HashSet};
use std::ops::Range;

use super::boxes::{self, Placed};
use super::ffmpeg::Input;
use crate::bytes::{be, clip, tail};
use crate::{Blob, Contents, Member, Role, Standing, Tape, limits, metadata};

/// A photo has up to some hundred tiles, and a few pictures.
const MOST_ITEMS: usize = 4096;
const MOST_PICTURES: usize = 256;

#[derive(Default)]
struct Item {
    kind: [u8; 4],
    data: Blob,
    /// Each one's name and contents.
    properties: Vec<([u8; 4], Vec<u8>)>,
    /// The items that it is made of.
    inputs: Vec<usize>,
    /// Whether it is a thumbnail, a plane of alpha or a depth map for another.
    is_auxiliary: bool,
}

impl Item {
    fn property(&self, name: &[u8; 4]) -> Option<&[u8]> {
        self.properties.iter().find(|(own, _)| own == name).map(|(_, contents)| &contents[..])
    }

    /// As a decoder of video takes it.
    fn stream(&self) -> Vec<u8> {
        const START: &[u8] = b"\0\0\0\x01";
        const AV1_DELIMITER: &[u8] = b"\x12\0";
        let (data, mut stream) = (self.data.head(limits::IN_MEMORY * 8), Vec::new());
        let Some(settings) = self.property(b"hvcC") else {
            return [AV1_DELIMITER, tail(self.property(b"av1C").unwrap_or_default(), 4), &data].concat();
        };
        let mut add = |rest: &mut &[u8], width: usize| {
            let length = be(rest.split_off(..width)?, 0, width);
            rest.split_off(..length).map(|unit| stream.extend([START, unit].concat()))
        };
        let mut rest = tail(settings, 23);
        while let Some(head) = rest.split_off(..3) {
            _ = (0..be(head, 1, 2)).try_for_each(|_| add(&mut rest, 2));
        }
        let mut rest = &data[..];
        while add(&mut rest, be(settings, 21, 1) % 4 + 1).is_some() {}
        stream
    }
}

/// Reads numbers that follow each other.
struct Numbers<'a>(&'a [u8]);

impl Numbers<'_> {
    fn next(&mut self, length: usize) -> Option<usize> {
        self.0.split_off(..length).map(|own| be(own, 0, length))
    }
}

/// `meta` is the contents of the box of that name.
pub(super) fn add(file: &Blob, meta: Range<usize>, contents: &mut Contents) {
    let meta = file.slice(meta).head(limits::IN_MEMORY);
    let all = boxes::within(&mut Tape::of(&meta), 4..meta.len());
    let mut items = BTreeMap::new();
    if read_items(file, &meta, &all, &mut items).is_none() {
        contents.lose("its list of pictures is damaged or too long");
    }
    let primary = all
        .iter()
        .find(|(name, _)| name == b"pitm")
        .map(|(_, own)| be(&meta, own.start + 4, own.len().saturating_sub(4)));
    let grids = items.values().filter(|item| &item.kind == b"grid");
    let tiles: HashSet<_> = grids.flat_map(|grid| grid.inputs.iter().copied()).collect();
    let mut shown =
        Vec::from_iter(primary.and_then(|own| items.get(&own)).into_iter().flat_map(|own| own.inputs.iter().copied()));
    shown.extend(primary);
    for (id, item) in items.iter().filter(|(id, _)| !tiles.contains(id)) {
        let name = format!("picture {id}");
        match &item.kind {
            _ if contents.members.len() == MOST_PICTURES => {
                contents.leave_out(format!("pictures after the first {MOST_PICTURES} are left out"))
            }
            b"hvc1" | b"av01" | b"grid" => {
                contents.members.push(picture(format!("{name}.pam"), item, &items));
                if !shown.contains(id) && !item.is_auxiliary {
                    contents.hint(format!("{name} is not the one that a viewer shows"));
                }
            }
            b"Exif" | b"mime" => {
                let data = item.data.head(1 << 22);
                let region = contents.add(format!("item{id}"), format!("in item {id}"), &data, Role::MetadataWithFiles);
                match &item.kind {
                    b"Exif" => metadata::exif::read(tail(&data, 4 + be(&data, 0, 4)), region, contents),
                    _ => metadata::xml::read(&data, region, contents),
                }
            }
            b"jpeg" => contents.members.push(Member::new(Some(format!("{name}.jpg")), item.data.clone())),
            // These only say how other items are to be shown.
            b"iden" | b"iovl" | b"tmap" | b"uri " => {}
            kind => contents
                .leave_out(format!("item {id} is of the type \"{}\", which is not decoded", kind.escape_ascii())),
        }
    }
}

fn picture(name: String, item: &Item, items: &BTreeMap<usize, Item>) -> Member {
    let (mut filters, mut tiles) = (vec!["null".to_owned()], vec![item]);
    if &item.kind == b"grid" {
        let grid = item.data.head(12);
        let width = if be(&grid, 1, 1) & 1 == 1 { 4 } else { 2 };
        let [rows, columns, across, down] =
            [(2, 1), (3, 1), (4, width), (4 + width, width)].map(|(at, length)| be(&grid, at, length));
        filters.push(format!("tile={}x{},crop={across}:{down}:0:0", columns + 1, rows + 1));
        tiles = item.inputs.iter().filter_map(|id| items.get(id)).take((rows + 1) * (columns + 1)).collect();
    }
    for (name, value) in &item.properties {
        let turns = if name == b"irot" { be(value, 0, 1) % 4 } else { 0 };
        filters.extend(std::iter::repeat_n("transpose=cclock".to_owned(), turns));
        filters.extend((name == b"imir").then(|| if be(value, 0, 1) & 1 == 0 { "vflip" } else { "hflip" }.to_owned()));
    }
    // A matrix of number 0 keeps red, green and blue as they are, which only lossless coding does.
    let has_no_matrix = |own: &&Item| {
        own.properties
            .iter()
            .any(|(name, own)| name == b"colr" && own.starts_with(b"nclx") && clip(own, 8, 2) == [0, 0])
    };
    let standing = if tiles.iter().chain([&item]).any(has_no_matrix) { Standing::Listed } else { Standing::Lossy };
    let demuxer = if tiles.first().is_some_and(|first| &first.kind == b"av01") { "obu" } else { "hevc" };
    let pixels = item.property(b"ispe").map_or(0, |own| be(own, 4, 4).saturating_mul(be(own, 8, 4)));
    let tiles: Vec<_> = tiles
        .into_iter()
        .map(|own| Item { data: own.data.clone(), properties: own.properties.clone(), ..Item::default() })
        .collect();
    let decode = move |budget| {
        let mut room = 16 * limits::IN_MEMORY;
        let streams = tiles
            .iter()
            .map(Item::stream)
            .map_while(|own| room.checked_sub(own.len()).map(|left| (room = left, own).1));
        let input = Input::new(streams.flatten().collect::<Vec<_>>().into(), demuxer);
        input.convert(
            &["-vf", &filters.join(","), "-frames:v", "1", "-pix_fmt", "rgb24", "-c:v", "pam", "-f", "image2pipe"],
            budget,
        )
    };
    Member::packed(name, pixels.saturating_mul(3) as u64, decode).taken_as(standing)
}

fn read_items(file: &Blob, meta: &[u8], all: &[Placed], items: &mut BTreeMap<usize, Item>) -> Option<()> {
    let contents = |extent: &Range<usize>| clip(meta, extent.start, extent.len());
    let named =
        |all: &[Placed], wanted: &[u8; 4]| all.iter().find(|(name, _)| name == wanted).map(|(_, own)| own.clone());
    // A box of a later version has wider ids.
    let id_width = |own: &[u8], wide_from: usize| if be(own, 0, 1) >= wide_from { 4 } else { 2 };
    let (tape, list) = (&mut Tape::of(meta), named(all, b"iinf")?);
    for (_, entry) in boxes::within(tape, list.start + 4 + id_width(contents(&list), 1)..list.end) {
        let (entry, width) = (contents(&entry), id_width(contents(&entry), 3));
        items.entry(be(entry, 4, width)).or_default().kind = *tail(entry, 6 + width).first_chunk()?;
        (items.len() <= MOST_ITEMS).then_some(())?;
    }
    let inline = Blob::from(named(all, b"idat").map_or(&[][..], |own| contents(&own)));
    read_places(contents(&named(all, b"iloc")?), [file, &inline], items)?;
    if let Some(references) = named(all, b"iref") {
        let width = id_width(contents(&references), 1);
        for (kind, own) in boxes::within(tape, references.start + 4..references.end) {
            let Some(item) = items.get_mut(&be(contents(&own), 0, width)) else { continue };
            item.is_auxiliary |= matches!(&kind, b"thmb" | b"auxl");
            let inputs = tail(contents(&own), width + 2).chunks_exact(width).filter(|_| &kind == b"dimg");
            item.inputs.extend(inputs.map(|id| be(id, 0, width)));
        }
    }
    let inner = boxes::within(tape, named(all, b"iprp")?);
    let properties = boxes::within(tape, named(&inner, b"ipco")?);
    for (_, own) in inner.iter().filter(|(name, _)| name == b"ipma") {
        let (own, mut numbers) = (contents(own), Numbers(tail(contents(own), 4)));
        let index_width = 1 + (be(own, 3, 1) & 1);
        for _ in 0..numbers.next(4)? {
            let (id, count) = (numbers.next(id_width(own, 1))?, numbers.next(1)?);
            for _ in 0..count {
                // The highest bit says whether the property is essential.
                let index = numbers.next(index_width)? & ((1 << (8 * index_width - 1)) - 1);
                if let Some((item, (name, own))) = items.get_mut(&id).zip(properties.get(index.wrapping_sub(1))) {
                    item.properties.extend(
                        (item.properties.len() < 32).then(|| (*name, clip(contents(own), 0, 1 << 10).to_vec())),
                    );
                }
            }
        }
    }
    Some(())
}

/// `sources` are the file, and the bytes that `meta` holds itself.
fn read_places(list: &[u8], sources: [&Blob; 2], items: &mut BTreeMap<usize, Item>) -> Option<()> {
    let (version, mut numbers) = (be(list, 0, 1), Numbers(tail(list, 6)));
    let [offset, length, base, index] = [12, 8, 4, 0].map(|shift| be(list, 4, 2) >> shift & 15);
    let id_width = if version >= 2 { 4 } else { 2 };
    for _ in 0..numbers.next(id_width)? {
        let (id, method) = (numbers.next(id_width)?, numbers.next(if version > 0 { 2 } else { 0 })?);
        let (_, base, source) = (numbers.next(2)?, numbers.next(base)?, sources[method & 1]);
        let count = numbers.next(2).filter(|&count| count <= 1 || length > 0)?;
        let mut extent = || {
            let (_, start) = (numbers.next(if version > 0 { index } else { 0 })?, base + numbers.next(offset)?);
            Some(source.slice(start..numbers.next(length).map(|own| if own == 0 { usize::MAX } else { start + own })?))
        };
        let data = Blob::joined((0..count).map(|_| extent()).collect::<Option<Vec<_>>>()?);
        items.entry(id).and_modify(|item| item.data = data);
    }
    Some(())
}
