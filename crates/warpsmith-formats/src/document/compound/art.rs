//! The records of Office's drawings (MS-ODRAW), which PowerPoint uses for all that it stores.

use crate::archive::Unpacker;
use crate::bytes::{clip, le, tail};
use crate::document::look;

pub(super) const PROPERTIES: usize = 0xF00B;

#[derive(Clone, Copy)]
pub(super) struct Record<'a> {
    pub kind: usize,
    pub instance: usize,
    is_container: bool,
    pub bytes: &'a [u8],
}

/// Those that follow each other in `bytes`.
pub(super) fn records(mut bytes: &[u8]) -> impl Iterator<Item = Record<'_>> + Clone {
    std::iter::from_fn(move || {
        let (first, own) = (le(bytes.get(..8)?, 0, 2), clip(bytes, 8, le(bytes, 4, 4)));
        let record = Record { kind: le(bytes, 2, 2), instance: first >> 4, is_container: first & 15 == 15, bytes: own };
        bytes = tail(bytes, 8 + own.len());
        Some(record)
    })
}

impl<'a> Record<'a> {
    pub fn children(self) -> impl Iterator<Item = Record<'a>> + Clone {
        records(if self.is_container { self.bytes } else { &[] })
    }

    pub fn child(self, kind: usize) -> Option<Self> {
        self.children().find(|own| own.kind == kind)
    }

    /// One of those in a record of properties.
    pub fn property(self, number: usize) -> Option<u32> {
        let mut entries = self.bytes.chunks_exact(6).take(self.instance);
        entries.find(|entry| le(entry, 0, 2) & 0x3FFF == number).map(|entry| le(entry, 2, 4) as u32)
    }
}

/// Adds the PNG and JPEG pictures of some drawings. `stores` hold the pictures, and `shapes` the properties that crop
/// them. Records are told by their headers, since Word sets them among data of its own.
pub(super) fn add_pictures(stores: &[&[u8]], shapes: &[&[u8]], unpacker: &mut Unpacker) {
    const PICTURE_NUMBER: usize = 0x104;
    let at_kind = |bytes: &[u8], kinds: &[usize]| {
        let starts = memchr::memchr_iter(0xF0, bytes).filter_map(|high| high.checked_sub(3));
        Vec::from_iter(starts.filter(|&at| kinds.contains(&le(bytes, at + 2, 2))))
    };
    // The number and the name of each, and where it lies.
    let mut pictures = Vec::new();
    for &store in stores {
        let mut end = 0;
        for at in at_kind(store, &[0xF01A, 0xF01B, 0xF01C, 0xF01D, 0xF01E, 0xF01F]) {
            const INSTANCES: [usize; 7] = [0x3D4, 0x216, 0x542, 0x46A, 0x6E2, 0x6E0, 0x7A8];
            let is_picture = |own: &Record| at >= end && INSTANCES.contains(&(own.instance & !1));
            let Some(record) = records(&store[at..]).next().filter(is_picture) else { continue };
            end = at + record.bytes.len();
            // One or two hashes and a tag come first.
            let file = tail(record.bytes, 17 + 16 * (record.instance & 1));
            let name =
                crate::identify(file).map(|(own, _)| format!("picture {}.{}", pictures.len() + 1, own.extension()));
            name.iter().for_each(|name| _ = unpacker.read(Some(name.clone()), file));
            pictures.push((name, store.as_ptr(), at));
        }
    }
    let mut uses = std::collections::BTreeMap::<_, Vec<_>>::new();
    for &bytes in shapes {
        for at in at_kind(bytes, &[PROPERTIES]) {
            let Some(record) = records(&bytes[at..]).next() else { continue };
            let Some(number) = record.property(PICTURE_NUMBER) else { continue };
            // In a line of Word's text, a picture follows its own properties.
            let next = pictures.iter().find(|(_, store, start)| *store == bytes.as_ptr() && *start > at);
            let cuts = [0x102, 0x100, 0x103, 0x101]
                .map(|side| record.property(side).unwrap_or(0).cast_signed() as f32 / 65536.0);
            let name = next.or(pictures.get((number as usize).wrapping_sub(1))).and_then(|own| own.0.clone());
            name.into_iter().for_each(|name| uses.entry(name).or_default().push(look::cropped(cuts, "")));
        }
    }
    let always_cropped =
        uses.into_iter().filter_map(|(name, own)| Some((name, Option::<Vec<_>>::from_iter(own)?.pop()?)));
    unpacker.contents.unseen.extend(always_cropped);
}
