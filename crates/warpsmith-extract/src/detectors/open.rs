//! Takes a file apart.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::Arc;

use warpsmith_formats::limits::SURELY_WHOLE;
use warpsmith_formats::together::Together;
use warpsmith_formats::{Blob, Body, Class, DecodeError, Field, Format, Region, Role, Samples, Standing};

use super::{Detector, OPEN, unseen};
use crate::search::{Intent, Kind, Label, Node, Origin, Proposals, Unmade, shortened, text_start};
use crate::step::{BYTES, Budget, Problem, Step, StepKind};
use crate::value::{Joint, Opened, Value};
use crate::{Error, NestedFile, layout, limits, together};

pub(super) static DETECTOR: Detector = Detector::new(
    OPEN,
    "Tells a file's type by its content, and takes out its samples, regions, metadata and members for the other \
     detectors. Gives a hint if the extension does not fit.",
    |node| node.kind == Kind::File,
    run,
)
.with_steps(&[&UNPACK, &MEMBER, &NAMES, &FRAMING, &PART, &FIELD, &together::STEP]);

const ABSENT: &str = "names something that the file does not have";

static UNPACK: StepKind<()> =
    StepKind::new("unpack", "what a compressed file holds", |(), value, budget| member("", value, budget));
pub(crate) static MEMBER: StepKind<String> = StepKind::new(
    "member:NAME",
    "one member of an archive, a capture, a disk or a film. The second of one name is `NAME#2`.",
    |key, value, budget| member(key, value, budget),
);
static NAMES: StepKind<()> = StepKind::new("names", "the names of its members", |(), value, _| {
    Ok(Joint::Lines.join(value.opened()?.contents.members.iter().filter_map(|member| member.name.as_ref())).into())
});
static FRAMING: StepKind<()> =
    StepKind::new("framing", "what lies around the members of a ZIP or tar archive", |(), value, _| {
        let file = value.opened()?;
        let stretches = file.contents.framing.as_ref().ok_or(ABSENT)?;
        Ok(Joint::EndToEnd
            .join(stretches.iter().map(|stretch| file.bytes.slice(stretch.clone()).head(usize::MAX)))
            .into())
    });
pub(crate) static PART: StepKind<String> =
    StepKind::new("part:NAME", "a region such as `trailer`, `folders` or `words`", |name, value, _| {
        Ok(Value::Bytes(value.opened()?.region(name).ok_or(ABSENT)?.clone()))
    });
static FIELD: StepKind<String> = StepKind::new("field:NAME", "the value of a field of metadata", |key, value, _| {
    let file = value.opened()?;
    Ok(file.contents.fields[file.field_place(key).ok_or(ABSENT)?].value.clone().into())
});

fn member(key: &str, value: &Value, budget: &mut Budget) -> Result<Value, Problem> {
    let file = value.opened()?;
    // A picture in a PDF document is named for its format, unless it cannot be decoded.
    let as_picture =
        || file.member_place(&format!("{}.pam", key.strip_suffix(".bin").filter(|_| file.contents.format == "pdf")?));
    Ok(Value::Bytes(file.member(file.member_place(key).or_else(as_picture).ok_or(ABSENT)?, budget)))
}

pub(crate) fn takes_a_member(step: &str) -> bool {
    [MEMBER.name(), UNPACK.name(), together::STEP.name()].contains(&step)
}

pub(crate) fn member_step(key: String) -> Step {
    if key.is_empty() { UNPACK.step() } else { MEMBER.with(key) }
}

/// Deeper files and their metadata are not listed, since each would repeat all the steps of the one before.
pub(super) const LISTED_DEPTH: usize = 32;

fn run(file: &Node, out: &mut Proposals) -> Result<(), Error> {
    let (origin, mut bytes) = (&file.origin, file.blob());
    let mut opened = warpsmith_formats::open(&bytes, &out.options());
    let is_unstructured =
        matches!(&opened, Ok(contents) if contents.as_ref().is_none_or(|own| own.body == Body::Large));
    let format = opened.as_ref().ok().and_then(Option::as_ref).map(|contents| contents.format);
    let class = format.and_then(Format::named).map(|own| own.class);
    let is_container = matches!(class, Some(Class::Archive | Class::Compressed));
    if !is_outermost(origin) && origin.depth <= LISTED_DEPTH && (format.is_some() || !origin.is_incidental()) {
        let (name, steps) = (origin.file_name.clone(), origin.path.written());
        out.list_file(NestedFile { name, format: format.unwrap_or("data"), length: bytes.len(), steps });
    }
    let is_long_film = class == Some(Class::Film) && bytes.len() > SURELY_WHOLE;
    if bytes.in_memory().is_none() && !is_container && !is_long_film {
        if is_unstructured && origin.depth > 0 || !bytes.fits_in_memory() {
            opened.iter().flatten().for_each(|contents| out.note_flaws(origin, &contents.warnings, &contents.gaps));
            let is_data = format.is_none() && !origin.is_incidental();
            if is_data && !bytes.fits_in_memory() && bytes.filled_len() > SURELY_WHOLE {
                out.leave_out(
                    origin,
                    "it is of no known type and too large to read in layouts; its bytes are searched",
                );
            }
            let is_swept = is_data && (bytes.fits_in_memory() || bytes.filled_len() <= SURELY_WHOLE);
            add_windows(file, if is_swept { Kind::Data } else { Kind::Region(Role::Internal) }, out);
            return opened.map(drop).map_err(Error::from);
        }
        bytes = bytes.load().map_err(DecodeError::from)?;
        opened = if is_unstructured || class == Some(Class::Film) {
            warpsmith_formats::open(&bytes, &out.options())
        } else {
            opened
        };
    }
    if let (Ok(Some(contents)), true) = (&mut opened, origin.is_lossy) {
        contents.surfaces = std::mem::take(&mut contents.surfaces).into_iter().map(|own| own.lossy_if(true)).collect();
        contents.has_coded_sound = contents.format == "wav";
    }
    let unopened = |kind| as_a_whole(Value::Bytes(bytes.clone()), origin).taken_for(kind);
    match opened {
        Ok(Some(contents)) => return take_apart(&Opened::new(bytes, contents).into(), origin, is_container, out),
        Ok(None) if origin.is_incidental() => out.examine(unopened(Kind::Region(Role::Internal))),
        Ok(None) => {
            check_extension("data", origin, out);
            out.examine(unopened(Kind::Damaged));
            out.examine(Node::new(Value::Bytes(bytes), origin.clone()).taken_for(Kind::Data));
        }
        Err(error) => {
            // Its samples are lost, but its bytes may still hold something.
            out.examine(unopened(Kind::Damaged));
            if matches!(error, DecodeError::Damaged { .. } | DecodeError::OverLimit { .. }) {
                out.examine(unopened(Kind::Region(Role::MetadataWithFiles)));
            }
            return Err(error.into());
        }
    }
    Ok(())
}

fn as_a_whole(value: Value, origin: &Origin) -> Node {
    // What was derived from a part keeps that part's name.
    Node::new(value, Origin { part: origin.part.clone().or_else(|| Some(layout::FILE.to_owned())), ..origin.clone() })
}

fn is_outermost(origin: &Origin) -> bool {
    origin.path.is_empty() || origin.depth == 0 && origin.path.names_backwards().eq([together::STEP.name()])
}

/// Stretches that cover all of a file but its holes. They overlap by more than a flag or a message takes.
fn windows(file: &Blob) -> Vec<Range<usize>> {
    const STEP: usize = 8 << 20;
    const OVERLAP: usize = 64 << 10;
    let mut starts = Vec::from_iter(file.filled().into_iter().flat_map(|own| own.start / STEP..own.end.div_ceil(STEP)));
    starts.dedup();
    starts.into_iter().map(|index| index * STEP..file.len().min((index + 1) * STEP + OVERLAP)).collect()
}

pub(crate) fn add_windows(file: &Node, kind: Kind, out: &mut Proposals) {
    let from = as_a_whole(file.value.clone(), &file.origin).with_intent(file.origin.intent_of_part(false));
    for window in windows(&file.blob()) {
        let (step, window_at, size) =
            (BYTES.with((window.start, Some(window.len()))), Some(window.start), window.len());
        out.make_later(Unmade {
            from: from.clone(),
            step,
            kind,
            file_name: None,
            is_deleted: false,
            window_at,
            size,
            work: 8 << 20,
        });
    }
}

pub(crate) fn hint_at_deleted(file: &Node, out: &mut Proposals) {
    let hint = match (file.blob().len(), text_start(file.bytes())) {
        (0, _) => "a deleted file, of which only the name is left".into(),
        (length, None) => format!("a deleted file of {length} bytes"),
        (length, Some(text)) => format!("a deleted file of {length} bytes: {}", shortened(text.trim_end())),
    };
    out.hint(&file.origin, hint);
}

fn take_apart(file: &Arc<Opened>, origin: &Origin, is_container: bool, out: &mut Proposals) -> Result<(), Error> {
    let (contents, value) = (&file.contents, Value::File(file.clone()));
    if is_outermost(origin) {
        out.name_format(contents.format);
    }
    let is_misnamed = check_extension(contents.format, origin, out);
    contents.hints.iter().filter(|_| !origin.is_incidental()).for_each(|hint| out.hint(origin, hint));
    out.note_flaws(origin, &contents.warnings, &contents.gaps);
    out.describe_members(origin, &contents.members);

    let whole = |kind| as_a_whole(value.clone(), origin).taken_for(kind);
    if contents.body == Body::Text {
        // A text file is somebody's work as a whole.
        out.examine(whole(Kind::TEXT).with_intent(origin.intent_of_part(true)));
    }
    // What a file that was decoded from a part holds is named within that file, and no layout of the outer one reads it.
    let intent = origin.intent_of_part(false);
    let inner = Node::new(
        value.clone(),
        Origin { file_name: None, bit_offset: None, is_lossy: false, intent, ..origin.clone() },
    );
    add_regions_and_fields(file, &inner, out)?;
    add_members(file, &inner, out)?;
    // Sound out of a lossy codec is only listened to.
    for index in (0..contents.surfaces.len()).filter(|_| !(origin.is_lossy && contents.has_coded_sound)) {
        let origin = Origin { part: layout::frame_name(index), among: contents.surfaces.len(), ..inner.origin.clone() };
        out.examine(Node::new(value.clone(), origin).taken_for(Kind::Samples(index)));
    }
    if contents
        .surfaces
        .get(1)
        .is_some_and(|own| matches!(&own.samples, Samples::Picture(own) if own.showing.is_some()))
    {
        out.examine(inner.clone().taken_for(Kind::Frames));
    }
    for (kind, is_there) in [(Kind::Film, !contents.videos.is_empty()), (Kind::Channels, !contents.channels.is_empty())]
    {
        if is_there {
            out.examine(inner.clone().taken_for(kind));
        }
    }
    if contents.coefficients.is_some() {
        out.examine(whole(Kind::Coefficients).with_intent(intent));
    }
    if !contents.locked.is_empty() {
        out.examine(whole(Kind::Locked));
    }
    // A corrupt magic may be that of another format, and then only the name tells.
    let is_damaged = !contents.warnings.is_empty() || contents.gaps.iter().any(|gap| gap.may_be_chance);
    if is_damaged || is_misnamed && matches!(contents.body, Body::Opaque(_)) {
        out.examine(whole(Kind::Damaged));
    }
    match contents.body {
        // The members are most of such an archive, and each is searched by itself.
        _ if is_container && (file.bytes.in_memory().is_none() || origin.is_deep()) => {
            if contents.framing.is_some() {
                out.examine(inner.derived(FRAMING.step(), "around the members")?.taken_for(Kind::Raw));
            }
        }
        Body::Opaque(_) if file.bytes.in_memory().is_none() => add_windows(&inner, Kind::Region(Role::Internal), out),
        Body::Opaque(length) => out.examine(whole(Kind::Region(Role::Internal)).cut_to(length).with_intent(intent)),
        Body::Decoded => out.examine(whole(Kind::Raw).with_intent(intent)),
        Body::Text | Body::Large => {}
    }
    Ok(())
}

/// Gives a hint if the name does not fit the content, and says whether it did.
fn check_extension(format: &str, origin: &Origin, out: &mut Proposals) -> bool {
    /// Office keeps a locked document in a compound file, and opens RTF under the name of its own format.
    const FITTING: [(&str, &str); 3] = [("text", "mail"), ("zip", "compound"), ("compound", "rtf")];
    let Some((_, extension)) = origin.file_name.as_deref().and_then(|name| name.rsplit_once('.')) else { return false };
    let is_misnamed = Format::for_extension(extension)
        .is_some_and(|expected| expected.name != format && !FITTING.contains(&(expected.name, format)));
    if is_misnamed {
        let content = if format == "data" { "of no known type" } else { format };
        out.hint(origin, format!("the name ends in .{extension}, but the content is {content}"));
    }
    is_misnamed
}

fn add_regions_and_fields(file: &Opened, inner: &Node, out: &mut Proposals) -> Result<(), Error> {
    let (regions, origin) = (&file.contents.regions, &inner.origin);
    let in_region = |Region { name, place, .. }: &Region| {
        let place = origin.place.as_ref().map_or_else(|| place.clone(), |outer| format!("{outer}, {place}"));
        let origin = Origin { part: Some(name.clone()), place: Some(place), among: regions.len(), ..origin.clone() };
        Node::new(inner.value.clone(), origin)
    };
    let mut labels: Vec<_> = (regions.iter().zip(&file.regions))
        .map(|(Region { name, role, .. }, bytes)| {
            let is_listed = matches!(role, Role::Unknown | Role::Vendor | Role::Metadata | Role::MetadataWithFiles);
            is_listed.then(|| Label { name: name.clone(), is_field: false, is_written: false, length: bytes.len() })
        })
        .collect();
    let mut values = Vec::new();
    for (Field { name, value, is_written, region }, key) in file.contents.fields.iter().zip(file.field_keys()) {
        let length = region.map_or(file.bytes.len(), |index| file.regions[index].len());
        let label = Label { name: name.clone(), is_field: true, is_written: *is_written, length };
        if let &Some(index) = region {
            // A region that is nothing but its field is examined once, as both.
            if file.regions[index].in_memory() == Some(value.as_bytes()) {
                labels[index] = Some(label);
                continue;
            }
            labels[index].take_if(|label| !label.is_field);
        }
        let whole = || Node::new(inner.value.clone(), Origin { part: Some(layout::FILE.into()), ..origin.clone() });
        let place = region.map_or_else(whole, |index| in_region(&regions[index]));
        values.push(Ok((place.derived(FIELD.with(key), &format!("in the field {name:?}"))?, Role::Text, Some(label))));
    }
    let parts = regions.iter().zip(labels).filter(|(region, _)| region.role != Role::RunsJoined);
    let parts = parts.map(|(region, label)| {
        in_region(region).then(PART.with(region.name.clone())).map(|own| (own, region.role, label))
    });
    for part in parts.chain(values) {
        let (mut node, role, label) = part?;
        let is_written = label.as_ref().is_some_and(|label| label.is_written) || role == Role::HiddenText;
        node.label = label;
        out.examine(node.taken_for(Kind::Region(role)).with_intent(origin.intent_of_part(is_written)));
    }
    Ok(())
}

fn add_members(file: &Opened, inner: &Node, out: &mut Proposals) -> Result<(), Error> {
    /// The end of a longer chain of members says enough.
    const LONGEST_PATH: usize = 240;
    /// A byte of a picture or a recording is about so much more work than one of a text.
    const OF_MEDIA: usize = 256;
    let (contents, origin) = (&file.contents, &inner.origin);
    // A name can spell something too, and so can all of them together.
    out.examine(inner.derived(NAMES.step(), "in the members' names")?.taken_for(Kind::TEXT));
    let media = contents.members.iter().filter(|own| own.name.as_deref().is_some_and(is_named_as_media));
    let is_package =
        contents.members.iter().any(|own| matches!(own.name.as_deref(), Some("[Content_Types].xml" | "mimetype")));
    let is_document = is_package || matches!(contents.format, "pdf" | "compound" | "rtf");
    let is_crowd = media.take(limits::CROWD).count() == limits::CROWD;
    let (mut joined, mut working) = (HashSet::new(), 0);
    for (own, key) in contents.members.iter().zip(file.member_keys()) {
        if own.standing == Standing::Explained || joined.contains(&key) {
            continue;
        }
        let shown = own.name.clone().unwrap_or_else(|| format!("({} contents)", contents.format));
        let member = origin.member.as_ref().map_or_else(
            || shown.clone(),
            |outer| {
                let cut = outer.ceil_char_boundary(outer.len().saturating_sub(LONGEST_PATH));
                format!("{}{} > {shown}", if cut > 0 { "…" } else { "" }, &outer[cut..])
            },
        );
        // An archive that is a finding has been counted as a level already.
        let depth = origin.depth + usize::from(origin.parent.is_none() || origin.member.is_some());
        let is_unused = own.name.as_ref().is_some_and(|name| contents.unused.contains(name));
        working += usize::from(own.standing == Standing::Working);
        // The long searches are kept for the first streams that are short enough for a person to have made them.
        let is_bulk = own.standing == Standing::Working && (own.size > 1 << 18 || working > 256);
        let intent = if is_bulk || own.standing == Standing::Partial {
            Intent::Incidental
        } else {
            origin.intent_of_part(is_unused)
        };
        let mut origin = Origin { intent, depth, member: Some(member), part: None, place: None, ..origin.clone() };
        origin.is_in_plain_sight |= own.standing == Standing::Working;
        origin.is_in_crowd |= is_crowd;
        origin.is_in_document |= is_document && !is_unused;
        origin.is_lossy = own.standing == Standing::Lossy;
        let mut budget = Budget::new(out.bytes_left);
        if let Some(Together { bytes, names }) = together::of_member(&key, file, &mut budget) {
            let origin = origin.then(together::STEP.with(Some(key)));
            out.note_flaws(&origin, &budget.warnings, &budget.gaps);
            let bytes =
                if bytes.len() > limits::IN_MEMORY { bytes } else { bytes.load().map_err(DecodeError::from)? };
            out.examine(Node::new(Value::Bytes(bytes), origin));
            joined.extend(names);
            continue;
        }
        let unseen = own.name.as_ref().and_then(|name| contents.unseen.get(name));
        if let Some(unseen) = unseen.filter(|_| !origin.is_incidental())
            && unseen::tell(own, unseen, origin.then(member_step(key.clone())), out)?
        {
            continue;
        }
        let size = own.size.min(1 << 32) as usize;
        out.make_later(Unmade {
            from: Node::new(inner.value.clone(), origin),
            step: member_step(key),
            kind: if own.standing == Standing::Remains { Kind::Region(Role::Remains) } else { Kind::File },
            file_name: own.name.clone().filter(|_| own.standing != Standing::Working),
            is_deleted: own.standing == Standing::Deleted,
            window_at: None,
            size,
            work: size * if is_named_as_media(&shown) { OF_MEDIA } else { 1 },
        });
    }
    Ok(())
}

pub(super) fn is_named_as_media(name: &str) -> bool {
    let format = name.rsplit_once('.').and_then(|(_, extension)| Format::for_extension(extension));
    format.is_some_and(|own| matches!(own.class, Class::Picture | Class::Sound | Class::Film))
}

#[cfg(test)]
mod tests {
    use warpsmith_tests::payloads::{gzip, small_png, tar, zip};

    use crate::detectors::testing::{assert_finds, assert_quiet};
    use crate::{Backend, Extractor};

    #[test]
    fn members_of_members_are_reached_even_where_names_repeat() {
        let inner = tar(&[("a", b"nothing here\n"), ("a", &zip("b|c.txt", b"flag{second_of_its_name}"))]);
        assert_finds(&gzip(&inner), "flag{second_of_its_name}", "unpack member member");
        assert_quiet(&gzip(&tar(&[("holiday.png", &small_png(1))])));
    }

    #[test]
    fn an_extension_that_does_not_fit_gets_a_hint() {
        let hints = |name| Extractor::new(Backend::Cpu).extract_named(name, &small_png(1)).unwrap().hints;
        assert_eq!(hints("a.JPG")[0].text, "the name ends in .JPG, but the content is png");
        assert!(hints("a.PNG").is_empty() && hints("a.dat").is_empty() && hints("png").is_empty());
    }
}
