//! The pictures that a page draws and then paints over.

use std::collections::{HashMap, HashSet};

use lopdf::content::Content;
use lopdf::{Dictionary, Document, Object, ObjectId};

use super::line::Matrix;

/// Left, bottom, right and top, in the page's units.
type Bounds = [f32; 4];

/// Of one page. Each later drawing is held against all of them.
const MOST_PICTURES: usize = 64;

/// The pictures that no page leaves in sight. `room` is how many bytes of pages may be read.
pub(super) fn pictures(document: &Document, mut room: usize) -> HashSet<ObjectId> {
    let mut is_seen = HashMap::new();
    for page in document.page_iter() {
        let content = document.get_page_content_with_limit(page, room).unwrap_or_default();
        room -= content.len().min(room);
        let Ok((own, inherited)) = document.get_page_resources(page) else { continue };
        let resources: Vec<_> =
            own.into_iter().chain(inherited.iter().filter_map(|&id| document.get_dictionary(id).ok())).collect();
        for (id, bounds) in draw(document, &content, &resources) {
            *is_seen.entry(id).or_insert(false) |= bounds.is_some();
        }
    }
    is_seen.into_iter().filter_map(|(id, is_seen)| (!is_seen).then_some(id)).collect()
}

/// Each picture of a page, with its bounds unless it was painted over.
fn draw(document: &Document, content: &[u8], resources: &[&Dictionary]) -> Vec<(ObjectId, Option<Bounds>)> {
    let named = |kind: &[u8], name: &Object| {
        resources
            .iter()
            .find_map(|own| own.get_deref(kind, document).ok()?.as_dict().ok()?.get(name.as_name().ok()?).ok())
    };
    // What is drawn through a clipping path or with any transparency may cover less than its bounds.
    let (mut matrix, mut is_opaque, mut saved) = (Matrix::IDENTITY, true, Vec::new());
    let (mut drawn, mut path, mut clip) =
        (Vec::<(_, Option<Bounds>)>::new(), Vec::new(), [f32::MIN, f32::MIN, f32::MAX, f32::MAX]);
    for operation in Content::decode_iter(content).map_while(Result::ok) {
        let number = |at: usize| operation.operands.get(at).and_then(|operand| operand.as_float().ok()).unwrap_or(0.0);
        let placed = move |x: f32, y: f32| matrix.place(x, y);
        let bounds = |[x, y]: [f32; 2], [u, v]: [f32; 2]| [x.min(u), y.min(v), x.max(u), y.max(v)];
        let (mut cover, mut picture) = (None, None);
        match (&*operation.operator, operation.operands.first()) {
            ("q", _) => saved.push((matrix, is_opaque, clip)),
            ("Q", _) => (matrix, is_opaque, clip) = saved.pop().unwrap_or((matrix, is_opaque, clip)),
            ("cm", _) => matrix = Matrix(std::array::from_fn(number)).then(matrix),
            ("gs", Some(name)) => {
                let state =
                    named(b"ExtGState", name).and_then(|state| document.dereference(state).ok()?.1.as_dict().ok());
                is_opaque &= state.is_some_and(|state| {
                    let is_plain = |key: &[u8], plain: &[u8]| {
                        state.get(key).map_or(true, |own| own.as_name().is_ok_and(|own| own == plain))
                    };
                    state.get(b"ca").and_then(Object::as_float).unwrap_or(1.0) >= 1.0
                        && is_plain(b"BM", b"Normal")
                        && is_plain(b"SMask", b"None")
                });
            }
            ("re", _) => path
                .push(Some(bounds(placed(number(0), number(1)), placed(number(0) + number(2), number(1) + number(3))))),
            ("m", _) => path.push(None),
            ("W" | "W*", _) => match path[..] {
                [Some(rectangle)] => clip = within(clip, rectangle),
                _ => is_opaque = false,
            },
            ("f" | "F" | "f*", _) => cover = if let [only] = std::mem::take(&mut path)[..] { only } else { None },
            ("n" | "S" | "s" | "B" | "B*" | "b" | "b*", _) => path.clear(),
            ("Do", Some(name)) => {
                let id = named(b"XObject", name).and_then(|object| object.as_reference().ok());
                let stream = id.and_then(|id| document.get_object(id).and_then(Object::as_stream).ok());
                if let Some((id, stream)) = id.zip(stream.filter(|stream| stream.dict.has(b"Width"))) {
                    let own = bounds(placed(0.0, 0.0), placed(1.0, 1.0));
                    cover = Some(own)
                        .filter(|_| [&b"SMask"[..], b"Mask", b"ImageMask"].iter().all(|key| !stream.dict.has(key)));
                    picture = Some((id, Some(own))).filter(|_| drawn.len() < MOST_PICTURES);
                }
            }
            _ => {}
        }
        if let Some(cover) = cover.filter(|_| is_opaque).map(|cover| within(cover, clip)) {
            let area = |[left, bottom, right, top]: Bounds| (right - left).max(0.0) * (top - bottom).max(0.0);
            drawn.iter_mut().for_each(|(_, own)| _ = own.take_if(|own| area(within(*own, cover)) > 0.95 * area(*own)));
        }
        drawn.extend(picture);
    }
    drawn
}

fn within(a: Bounds, b: Bounds) -> Bounds {
    [a[0].max(b[0]), a[1].max(b[1]), a[2].min(b[2]), a[3].min(b[3])]
}
