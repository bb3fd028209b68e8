//! Takes a file apart.

use std::collections::HashSet;
use std::rc::Rc;

use warpsmith_formats::{Body, Contents, Field, Member, Options, Region, Role, Samples};
use warpsmith_text::charsets::{Charset};

use super::{Detector, OPEN};
use crate::pipeline::{Artifact, Context, Kind, Label, Origin, Step};
use crate::{Error, NestedFile, layout, limits};

pub(super) static DETECTOR: Detector = Detector::new(
    OPEN,
    "Tells a file's type by its content, and takes out its samples, regions, metadata and members for the other \
     detectors. Gives a hint if the extension does not fit.",
    |artifact| artifact.kind == Kind::File,
    run,
)
.replaying(replay);

/// The end of a longer chain of members says enough.
const LONGEST_PATH: usize = 240;

fn run<'f>(file: &Artifact<'f>, context: &mut Context<'_, 'f>) -> Result<(), Error> {
    let origin = &file.origin;
    let recast = |length, kind| {
        // What was derived from a part keeps that part's name.
        let part = origin.part.clone().or_else(|| Some(layout::FILE.to_owned()));
        file.recast(length, kind, Origin { part, ..origin.clone() })
    };
    let opened = warpsmith_formats::open(&file[..].into(), &context.options());
    let format = opened.as_ref().ok().and_then(Option::as_ref).map(|contents| contents.format);
    let is_listed = !origin.steps.is_empty() && (format.is_some() || !origin.is_incidental);
    if is_listed && context.report.files.len() < limits::LISTED_FILES {
        let (name, steps) = (origin.file_name.clone(), origin.steps.clone());
        context.report.files.push(NestedFile { name, format: format.unwrap_or("data"), length: file.len(), steps });
    }
    let contents = match opened {
        Ok(Some(contents)) => contents,
        Ok(None) if origin.is_incidental => {
            context.examine(recast(file.len(), Kind::Region(Role::Internal)));
            return Ok(());
        }
        Ok(None) => {
            check_extension("data", origin, context);
            context.examine(recast(file.len(), Kind::Damaged));
            context.examine(file.recast(file.len(), Kind::Data, origin.clone()));
            return Ok(());
        }
        Err(error) => {
            // Its samples are lost, but its bytes may still hold something.
            context.examine(recast(file.len(), Kind::Damaged));
            if matches!(error, warpsmith_formats::DecodeError::Damaged { .. }) {
                context.examine(recast(file.len(), Kind::Region(Role::MetadataWithFiles)));
            }
            return Err(error.into());
        }
    };
    let Contents {
        format,
        body,
        surfaces,
        regions,
        fields,
        members,
        unused,
        locked,
        hints,
        warnings,
        gaps,
        has_coded_sound,
        framing: _,
        coefficients,
    } = contents;
    if origin.steps.is_empty() && origin.parent.is_none() {
        context.report.format = format;
    }
    let is_misnamed = check_extension(format, origin, context);
    if !origin.is_incidental {
        hints.iter().for_each(|hint| context.hint(origin, hint));
    }
    context.note_flaws(origin, &warnings, &gaps);
    context.describe_members(origin, &members);

    if body == Body::Text {
        let mut text = recast(file.len(), Kind::Region(Role::Text));
        // A text file is somebody's work as a whole, unless it is a part of something else's working data.
        text.origin.is_deliberate |= !origin.is_incidental;
        context.examine(text);
    }
    // What a file that was decoded from a part holds is named within that file, and no layout of the outer one reads it.
    let inner = Origin { file_name: None, bit_offset: None, is_deliberate: false, ..origin.clone() };
    add_regions_and_fields(regions, fields, file.len(), &inner, context);
    add_members(format, members, &unused, &inner, context);
    let (among, surfaces) = (surfaces.len(), Vec::from_iter(surfaces.into_iter().map(Rc::new)));
    for (index, surface) in surfaces.iter().cloned().enumerate() {
        context.examine(Artifact::samples(
            surface,
            format,
            Origin { part: layout::frame_name(index), among, ..inner.clone() },
        ));
    }
    if surfaces.get(1).is_some_and(|second| matches!(&second.samples, Samples::Picture(own) if own.showing.is_some())) {
        let mut artifact = file.recast(file.len(), Kind::Frames, inner);
        artifact.frames = surfaces;
        context.examine(artifact);
    }
    if coefficients.is_some() {
        let mut artifact = recast(file.len(), Kind::Coefficients);
        (artifact.coefficients, artifact.origin.is_deliberate) = (coefficients.map(Into::into), false);
        context.examine(artifact);
    }
    if !locked.is_empty() {
        context.examine(recast(file.len(), Kind::Locked));
    }
    // A spoilt magic may be that of another format, and then only the name tells.
    if !warnings.is_empty() || gaps.iter().any(|gap| gap.may_be_chance) || is_misnamed && matches!(body, Body::Opaque(_)) {
        context.examine(recast(file.len(), Kind::Damaged));
    }
    // These come last, so that what is found in a part is said to be found there.
    let as_they_stand = |length, kind| {
        let mut bytes = recast(length, kind);
        (bytes.origin.is_deliberate, bytes.format, bytes.has_coded_sound) = (false, format, has_coded_sound);
        bytes
    };
    match body {
        Body::Opaque(length) => context.examine(as_they_stand(length, Kind::Region(Role::Internal))),
        Body::Decoded => context.examine(as_they_stand(file.len(), Kind::Raw)),
        Body::Text | Body::Large => {}
    }
    Ok(())
}

/// Gives a hint if the name does not fit the content, and says whether it did.
fn check_extension(format: &str, origin: &Origin, context: &mut Context) -> bool {
    let Some((_, extension)) = origin.file_name.as_deref().and_then(|name| name.rsplit_once('.')) else { return false };
    let is_misnamed = warpsmith_formats::Format::for_extension(extension)
        .is_some_and(|expected| expected.name != format && (expected.name, format) != ("text", "mail"));
    if is_misnamed {
        let content = if format == "data" { "of no known type" } else { format };
        context.hint(origin, &format!("the name ends in .{extension}, but the content is {content}"));
    }
    is_misnamed
}

fn add_regions_and_fields(
    regions: Vec<Region>,
    fields: Vec<Field>,
    size: usize,
    origin: &Origin,
    context: &mut Context,
) {
    let among = regions.len();
    let of_region = |Region { name, place, .. }: &Region| {
        let place = origin.place.as_ref().map_or_else(|| place.clone(), |outer| format!("{outer}, {place}"));
        Origin { part: Some(name.clone()), place: Some(place), among, ..origin.clone() }
    };
    let mut labels: Vec<_> = (regions.iter())
        .map(|Region { name, bytes, role, .. }| {
            let is_listed = matches!(role, Role::Unknown | Role::Vendor | Role::Metadata | Role::MetadataWithFiles);
            is_listed.then(|| Label { name: name.clone(), is_field: false, is_written: false, length: bytes.len() })
        })
        .collect();
    let mut values = Vec::new();
    let keys: Vec<_> = unique(fields.iter().map(|field| field.name.as_str())).collect();
    for (Field { name, value, is_written, region }, key) in fields.into_iter().zip(keys) {
        let own = region.map(|index| &regions[index]);
        let label = Label { name, is_field: true, is_written, length: own.map_or(size, |region| region.bytes.len()) };
        if let Some(index) = region {
            // A region that is nothing but its field is examined once, as both.
            if regions[index].bytes == value.as_bytes() {
                labels[index] = Some(label);
                continue;
            }
            labels[index].take_if(|label| !label.is_field);
        }
        let place = own.map_or_else(|| Origin { part: Some(layout::FILE.into()), ..origin.clone() }, of_region);
        let origin = place.derived(Step::with("field", key), 1, &format!("in the field {:?}", label.name));
        values.push((value.into_bytes(), Role::Text, Some(label), origin));
    }
    let parts = regions.into_iter().zip(labels).map(|(region, label)| {
        let origin = of_region(&region).then(Step::with("part", &region.name), 1);
        (region.bytes, region.role, label, origin)
    });
    for (bytes, role, label, origin) in parts.chain(values) {
        let is_deliberate = label.as_ref().is_some_and(|label| label.is_written) || role == Role::HiddenText;
        let mut artifact = Artifact::new(bytes, Kind::Region(role), Origin { is_deliberate, ..origin });
        artifact.label = label;
        context.examine(artifact);
    }
}

fn add_members(format: &str, members: Vec<Member>, unused: &[String], origin: &Origin, context: &mut Context) {
    let keys: Vec<_> = unique(members.iter().map(|member| member.name.as_deref().unwrap_or_default())).collect();
    // A name can spell something too, and so can all of them together.
    let names: Vec<_> = members.iter().filter_map(|member| member.name.as_deref()).collect();
    let of_names = origin.derived(Step::new("names"), 1, "in the members' names");
    context.examine(Artifact::new(names.join("\n").into(), Kind::Region(Role::Text), of_names));
    for (own, key) in members.into_iter().zip(keys) {
        let (unpacked, name) = (own.unpack(context.bytes_left), own.name);
        let shown = name.clone().unwrap_or_else(|| format!("({format} contents)"));
        let member = origin.member.as_ref().map_or_else(
            || shown.clone(),
            |outer| {
                let cut = outer.ceil_char_boundary(outer.len().saturating_sub(LONGEST_PATH));
                format!("{}{} > {shown}", if cut > 0 { "…" } else { "" }, &outer[cut..])
            },
        );
        // An archive that is a finding has been counted as a level already.
        let depth = origin.depth + usize::from(origin.parent.is_none() || origin.member.is_some());
        let step = if key.is_empty() { Step::new("unpack") } else { Step::with("member", key) };
        let is_deliberate = name.as_ref().is_some_and(|name| unused.contains(name));
        let origin = Origin {
            is_deliberate,
            depth,
            member: Some(member),
            file_name: name,
            part: None,
            place: None,
            ..origin.then(step, 1)
        };
        context.note_flaws(&origin, unpacked.warning.as_slice(), unpacked.gap.as_slice());
        context.bytes_left = context.bytes_left.saturating_sub(unpacked.weight.saturating_sub(unpacked.bytes.len() as u64));
        if context.bytes_left == 0 {
            return context.leave_out(&origin, "more nested bytes than the limit for a file of this size; the rest is not searched");
        }
        match unpacked.bytes.read() {
            Ok(bytes) => context.examine(Artifact::new(bytes.into_owned(), Kind::File, origin)),
            Err(error) => context.leave_out(&origin, &format!("it cannot be read: {error}")),
        }
    }
}

/// Each name, with `#2`, `#3` and so on after one that has come before.
fn unique<'a>(names: impl Iterator<Item = &'a str>) -> impl Iterator<Item = String> {
    let (mut taken, mut counts) = (HashSet::new(), std::collections::HashMap::<&str, usize>::new());
    names.map(move |name| {
        loop {
            let count = *counts.entry(name).and_modify(|count| *count += 1).or_insert(1);
            let key = if count == 1 { name.to_owned() } else { format!("{name}#{count}") };
            if taken.insert(key.clone()) {
                return key;
            }
        }
    })
}

fn replay(step: &Step, file: &[u8]) -> Option<Result<Vec<u8>, Error>> {
    let argument = step.argument();
    if step.name == "charset" {
        let encoding = Charset::ALL.into_iter().find(|encoding| encoding.name() == argument);
        return Some(
            encoding.map(|encoding| encoding.lossy(file).into()).ok_or_else(|| step.refuse("names no known encoding")),
        );
    }
    ["member", "unpack", "names", "part", "field"].contains(&step.name).then_some(())?;
    let mut contents = match warpsmith_formats::open(&file[..].into(), &Options::default()) {
        Ok(contents) => contents.unwrap_or_default(),
        Err(error) => return Some(Err(error.into())),
    };
    let names = contents.members.iter().map(|member| member.name.as_deref());
    let found = match step.name {
        "names" => Some(names.flatten().collect::<Vec<_>>().join("\n").into()),
        "part" => contents.regions.into_iter().find(|region| region.name == argument).map(|region| region.bytes),
        "field" => {
            let index = unique(contents.fields.iter().map(|field| field.name.as_str())).position(|key| key == argument);
            index.map(|index| contents.fields.swap_remove(index).value.into())
        }
        _ => {
            let index = unique(names.map(Option::unwrap_or_default)).position(|key| key == argument);
            index.and_then(|index| Some(contents.members[index].unpack(u64::MAX).bytes.read().ok()?.into_owned()))
        }
    };
    Some(found.ok_or_else(|| step.refuse("names something that the file does not have")))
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
