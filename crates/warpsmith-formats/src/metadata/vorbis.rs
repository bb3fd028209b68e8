//! Vorbis comments, and the pictures of FLAC that may stand among them.

use crate::bytes::{be32, clip, le32, tail};
use crate::{Contents, Member};

/// A vendor's name, a count, and that many strings of the form `NAME=value`.
pub(crate) fn read(bytes: &[u8], region: Option<usize>, contents: &mut Contents) {
    let string = |at: usize| bytes.get(at + 4..)?.get(..le32(bytes, at)? as usize);
    let Some(vendor) = string(0) else { return };
    contents.add_field(region, "Vendor", &super::text(vendor), false);
    let mut at = 8 + vendor.len();
    for _ in 0..le32(bytes, at - 4).unwrap_or(0) {
        let Some(comment) = string(at) else { break };
        at += 4 + comment.len();
        let comment = super::text(comment);
        let (name, value) = comment.split_once('=').unwrap_or(("Comment", &comment));
        let name_is = |start: &&str| name.get(..start.len()).is_some_and(|name| name.eq_ignore_ascii_case(start));
        if name_is(&"metadata_block_picture") {
            read_picture(&data_encoding::BASE64.decode(value.as_bytes()).unwrap_or_default(), contents);
        } else {
            let by_programs =
                ["encode", "replaygain", "r128", "musicbrainz", "waveformat", "track", "date", "language"];
            contents.add_field(region, name, value, !by_programs.iter().any(name_is));
        }
    }
}

/// A type, a media type, a description, four numbers, and the picture's file.
pub(crate) fn read_picture(block: &[u8], contents: &mut Contents) -> Option<()> {
    let description_at = 8 + be32(block, 4)? as usize;
    let description = clip(block, description_at + 4, be32(block, description_at)? as usize);
    contents.add_field(None, "Picture description", &super::text(description), true);
    let bytes = tail(block, description_at + 4 + description.len() + 20).to_vec();
    contents.members.push(Member::new(Some("picture".into()), bytes));
    Some(())
}
