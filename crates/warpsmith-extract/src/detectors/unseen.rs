//! Reports the members of a document or a film that its reader does not see.

use warpsmith_formats::{DecodeError, Member, Unseen};
use warpsmith_media::image::{Raster, Rect, View};
use warpsmith_sweep::search::Content;

use crate::search::{Claim, Node, Origin, Proposals};
use crate::value::Value;
use crate::{Error, limits, media};

/// `origin` leads to the member. Says whether that has become a finding, and so is being examined.
pub(super) fn tell(member: &Member, unseen: &Unseen, origin: Origin, out: &mut Proposals) -> Result<bool, Error> {
    if unseen.is_ordinary || member.size > 4 * limits::IN_MEMORY as u64 {
        out.hint(&origin, format!("there is more {}", unseen.place));
        return Ok(false);
    }
    let bytes = member.unpack(out.bytes_left);
    out.note_flaws(&origin, bytes.warning.as_slice(), bytes.gap.as_slice());
    let node = Node::new(Value::Bytes(bytes.bytes.load().map_err(DecodeError::from)?), origin.placed(&unseen.place));
    let claim = Claim::of(&node, Claim::SURE);
    // The samples of a picture in a PDF document are in no format that a viewer opens.
    let is_drawn = !unseen.boxes.is_empty() || node.bytes().starts_with(b"P7\n");
    let Some(mut drawn) = is_drawn.then(|| node.then(media::FRAME.with(1)).ok()).flatten() else {
        out.report(node, claim);
        return Ok(true);
    };
    let Ok(picture) = drawn.value.picture() else { return Ok(false) };
    if !unseen.boxes.is_empty() {
        let telling = unseen.boxes.iter().filter_map(|own| with_content(&picture, *own)).reduce(Rect::union);
        let Some(area) = telling else { return Ok(false) };
        drawn = drawn.then(View::Crop(area).into())?;
    } else if with_content(&picture, [0.0, 0.0, 1.0, 1.0]).is_none() {
        return Ok(false);
    }
    out.report(drawn, Claim { preview: Some("a picture".into()), ..Claim::new(Content::Data, Claim::SURE) });
    Ok(false)
}

/// The pixels of a box, unless they are blank, as a redaction that was applied leaves them.
fn with_content(picture: &Raster, shares: [f32; 4]) -> Option<Rect> {
    let size = [picture.width, picture.height];
    let [left, top, right, bottom] =
        std::array::from_fn(|side| ((shares[side] * size[side % 2] as f32) as usize).min(size[side % 2]));
    // What was blanked may end a little short of the box.
    let margin = right.saturating_sub(left).min(bottom.saturating_sub(top)) / 5;
    let rows = (top + margin..bottom - margin)
        .filter_map(|y| picture.colours[0].get(y * size[0] + left + margin..y * size[0] + right - margin));
    let levels = Vec::from_iter(rows.flatten().copied());
    let mean = levels.iter().map(|&own| usize::from(own)).sum::<usize>().checked_div(levels.len())?;
    (40 * levels.iter().filter(|&&own| mean.abs_diff(own.into()) > 24).count() > levels.len()).then_some(Rect {
        left,
        top,
        right,
        bottom,
    })
}
