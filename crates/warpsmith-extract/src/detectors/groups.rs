//! Finds groups of like things, and joins and compares their items.

use std::collections::BTreeMap;

use warpsmith_formats::{Role, Standing};
use warpsmith_text::codes::{self, Code};
use warpsmith_text::transform::Transform;

use super::sense::{self, Making};
use super::{Detector, open};
use crate::Error;
use crate::search::{Node, Proposals};
use crate::step::{Argument, Budget, Chains, Problem, Step, StepKind};
use crate::value::{Joint, Value};

pub(super) static DETECTOR: Detector = Detector::new(
    "groups",
    "Joins the members of an archive in the order of their numbers, and a file's comments or other like parts in the \
     order in which they stand. Of those that have one length, it takes the XOR and the bytes in which they differ.",
    |node| node.is_as_it_stands() && node.file().is_some() && !node.origin.is_incidental(),
    run,
)
.with_steps(&[&MEMBERS, &PARTS, &FIELDS, &EACH, &CONCAT, &TRIM, &XOR, &DIFFERING]);

static MEMBERS: StepKind<Option<String>> = StepKind::new(
    "members, members:NAME",
    "a group of all members, or of those with this name, in which `*` stands for each number. They are sorted by name and \
     number. As bytes, a group is its items as lines.",
    |shape, value, budget| {
        let file = value.opened()?;
        let names = file.contents.members.iter().map(|member| member.name.as_deref().unwrap_or_default());
        let mut own: Vec<_> =
            names.zip(0..).filter(|(name, _)| shape.as_ref().is_none_or(|own| *own == shape_of(name))).collect();
        own.sort_by_cached_key(|(name, _)| naturally(name));
        group(own.into_iter().map(|(_, place)| Value::Bytes(file.member(place, budget))))
    },
);
static PARTS: StepKind<String> = StepKind::new(
    "parts:NAME",
    "a group of the regions with this name, in which `*` stands for each number",
    |shape, value, _| {
        let file = value.opened()?;
        let own =
            file.contents.regions.iter().zip(&file.regions).filter(|(region, _)| *shape == shape_of(&region.name));
        group(own.map(|(_, bytes)| Value::Bytes(bytes.clone())))
    },
);
static FIELDS: StepKind<()> =
    StepKind::new("fields", "a group of the fields of metadata that people write", |(), value, _| {
        group(
            value
                .opened()?
                .contents
                .fields
                .iter()
                .filter(|field| field.is_written)
                .map(|field| field.value.clone().into()),
        )
    });
static EACH: StepKind<Inner> =
    StepKind::new("each:STEP", "the group of what one step makes of each item", |Inner(step), value, budget| {
        let items: Result<Vec<_>, _> = value.items(budget)?.iter().map(|item| step.apply(item, budget)).collect();
        group(items?.into_iter())
    });
static CONCAT: StepKind<()> =
    StepKind::new("concat", "the items of a group, or the members of an archive, end to end", |(), value, budget| {
        Ok(Joint::EndToEnd.join(bytes_of(value, budget)?.into_iter()).into())
    });
static TRIM: StepKind<()> = StepKind::new("trim", "a text without the white space at its ends", |(), value, _| {
    value.with_bytes(|text| text.trim_ascii().to_vec().into())
});
static XOR: StepKind<()> =
    StepKind::new("xor-items", "the XOR of all items, as far as the shortest goes", |(), value, budget| {
        let xor = |one: Vec<u8>, other: Vec<u8>| one.iter().zip(other).map(|(a, b)| a ^ b).collect();
        Ok(bytes_of(value, budget)?.into_iter().reduce(xor).ok_or(NO_ITEMS)?.into())
    });
static DIFFERING: StepKind<usize> = StepKind::new(
    "differing:N",
    "the bytes of the first or the second of two items where the other has another",
    |&number, value, budget| {
        let items = bytes_of(value, budget)?;
        let (([own, other], 1) | ([other, own], 2)) = (&items[..], number) else {
            return Err("takes two items, and 1 or 2".into());
        };
        Ok(Vec::from_iter(own.iter().zip(other).filter(|(a, b)| a != b).map(|(own, _)| *own)).into())
    },
);

const NO_ITEMS: &str = "finds no items";

/// A step that holds no others.
struct Inner(Step);

impl Argument for Inner {
    fn write(&self) -> String {
        self.0.to_string()
    }

    fn read(written: &str) -> Option<Self> {
        let name = written.split(':').next()?.trim();
        (name != EACH.name() && !Chains::are_held_by(name)).then(|| Step::parse(written).ok()).flatten().map(Self)
    }
}

fn group(items: impl Iterator<Item = Value>) -> Result<Value, Problem> {
    let items: Vec<_> = items.collect();
    if items.is_empty() { Err(NO_ITEMS.into()) } else { Ok(Value::Group(items.into(), Joint::Lines)) }
}

pub(super) fn bytes_of(group: &Value, budget: &mut Budget) -> Result<Vec<Vec<u8>>, Problem> {
    group.items(budget)?.iter().map(|item| item.with_bytes(<[u8]>::to_vec)).collect()
}

fn runs(name: &str) -> impl Iterator<Item = &[u8]> {
    name.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit())
}

/// With `*` for each number.
fn shape_of(name: &str) -> String {
    runs(name).map(|run| if run[0].is_ascii_digit() { "*".into() } else { String::from_utf8_lossy(run) }).collect()
}

/// A key by which 9 comes before 10.
fn naturally(name: &str) -> Vec<(usize, &[u8])> {
    let of_run = |run| {
        let zeros = <[u8]>::iter(run).take_while(|&&digit| digit == b'0').count();
        if u8::is_ascii_digit(&run[0]) { (run.len() - zeros, &run[zeros..]) } else { (usize::MAX, run) }
    };
    runs(name).map(of_run).collect()
}

/// The shapes that most of the names have, of those that several have and that are not too large together.
fn commonest<'a>(names: impl Iterator<Item = (&'a str, u64)>) -> Vec<String> {
    const MOST_BYTES: u64 = 16 << 20;
    const MOST_GROUPS: usize = 4;
    let mut shapes: BTreeMap<String, (usize, u64)> = BTreeMap::new();
    for (name, size) in names {
        let (count, bytes) = shapes.entry(shape_of(name)).or_default();
        (*count, *bytes) = (*count + 1, bytes.saturating_add(size));
    }
    let mut shapes: Vec<_> =
        shapes.into_iter().filter(|(_, (count, bytes))| *count > 1 && *bytes <= MOST_BYTES).collect();
    shapes.sort_by_key(|(_, (count, _))| std::cmp::Reverse(*count));
    shapes.into_iter().take(MOST_GROUPS).map(|(shape, _)| shape).collect()
}

fn run(node: &Node, out: &mut Proposals) -> Result<(), Error> {
    const FEW_MEMBERS: usize = 64;
    const FEW_BYTES: u64 = 4 << 20;
    let Some(file) = node.file() else { return Ok(()) };
    let (contents, mut groups) = (&file.contents, Vec::new());
    let files = || contents.members.iter().filter(|own| matches!(own.standing, Standing::Listed | Standing::Deleted));
    let members = || files().map(|member| (member.name.as_deref().unwrap_or_default(), member.size));
    let shapes = commonest(members().filter(|(name, _)| !open::is_named_as_media(name)));
    let is_one_shape = shapes.first().is_some_and(|shape| members().all(|(name, _)| shape_of(name) == *shape));
    let bytes = members().fold(0u64, |sum, (_, size)| sum.saturating_add(size));
    let are_all_files = files().count() == contents.members.len() && contents.videos.is_empty();
    if !is_one_shape && are_all_files && (2..=FEW_MEMBERS).contains(&contents.members.len()) && bytes <= FEW_BYTES {
        groups.push((MEMBERS.with(None), "in the members", false));
    }
    groups.extend(shapes.into_iter().map(|shape| (MEMBERS.with(Some(shape)), "in the members", true)));
    let regions = contents.regions.iter().zip(&file.regions).filter(|(region, _)| region.role != Role::RunsJoined);
    let shapes = commonest(regions.map(|(region, bytes)| (&*region.name, bytes.len() as u64)));
    groups.extend(shapes.into_iter().map(|shape| (PARTS.with(shape), "in several parts", true)));
    if contents.fields.iter().filter(|field| field.is_written).count() > 1 {
        groups.push((FIELDS.step(), "in several fields", false));
    }
    let choices = groups.len();
    for (step, place, is_order_known) in groups {
        // A member may be larger than its archive says.
        let mut budget = Budget::new(32 << 20);
        let group = Node::new(step.apply(&node.value, &mut budget)?, node.origin.derived(step, place));
        if budget.gaps.is_empty() {
            combine(&group.among_choices(choices), is_order_known, out)?;
        }
    }
    Ok(())
}

fn items(group: &Node) -> Vec<Vec<u8>> {
    bytes_of(&group.value, &mut Budget::whole()).ok().unwrap_or_default()
}

/// The group as it stands, and with each item trimmed or decoded where that changes it.
fn forms(group: &Node) -> Result<Vec<Node>, Error> {
    let own = items(group);
    let mut forms = vec![group.clone()];
    if own.iter().all(|item| item.is_ascii()) {
        forms.extend(
            own.iter()
                .any(|item| item.trim_ascii() != item)
                .then(|| group.then(EACH.with(Inner(TRIM.step()))))
                .transpose()?,
        );
        // Pieces that were encoded one by one do not join up, and cannot be compared as they stand.
        let mut common = ["binary", "hex", "base32", "base64"].into_iter().filter_map(Code::named);
        if let Some(code) =
            common.find(|&code| own.iter().all(|item| codes::spelling(item.trim_ascii()).any(|own| own == code)))
        {
            let each = EACH.with(Inner(Transform::Decode(code).into()));
            forms.push(group.derived(each, &format!("each decoded from {}", code.name))?);
        }
    }
    Ok(forms)
}

/// Says whether the items spell something when they are put end to end.
fn offer_joined(form: &Node, is_order_known: bool, out: &mut Proposals) -> Result<bool, Error> {
    let items = items(form);
    let making = Making::Joined { ends: &sense::ends_of(&items), is_order_known };
    if are_whole_files(&items) {
        return Ok(false);
    }
    let joined = form.derived(CONCAT.step(), "joined")?;
    if sense::offer(joined.clone(), making, out) {
        return Ok(true);
    }
    // A file that is smuggled out in pieces often has one byte XORed to each of its own.
    let Some(head) = joined.bytes().first_chunk::<64>().filter(|own| !own.is_ascii()) else { return Ok(false) };
    for key in (1..=u8::MAX).filter(|key| warpsmith_formats::may_begin_file(&head.map(|own| own ^ key))) {
        let plain = joined.transformed(&Transform::Xor(vec![key]))?;
        if warpsmith_formats::identify(plain.bytes()).is_some() && sense::offer(plain, making, out) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// The same, in any of the group's forms.
pub(super) fn join(group: &Node, is_order_known: bool, out: &mut Proposals) -> Result<bool, Error> {
    forms(group)?.iter().try_fold(false, |is_found, form| Ok(is_found || offer_joined(form, is_order_known, out)?))
}

fn combine(group: &Node, is_order_known: bool, out: &mut Proposals) -> Result<(), Error> {
    for form in forms(group)? {
        if offer_joined(&form, is_order_known, out)? {
            break;
        }
        compare(&form, &items(&form), out)?;
    }
    Ok(())
}

/// Such items are no pieces or shares of anything, though gzip files join up and like headers survive an XOR.
fn are_whole_files(items: &[Vec<u8>]) -> bool {
    items
        .iter()
        .take(8)
        .all(|item| warpsmith_formats::identify(item).is_some_and(|(_, parsed)| parsed.damage.is_none()))
}

fn compare(group: &Node, own: &[Vec<u8>], out: &mut Proposals) -> Result<(), Error> {
    let is_even = own.len() <= 8 && own.array_windows().all(|[a, b]| a.len() == b.len() && a.len() >= 8 && a != b);
    // What an item says by itself shows through another that is blank, or is nearly the same.
    let is_plain = |item: &Vec<u8>| {
        warpsmith_formats::is_blank(item) || warpsmith_text::language::legibility(item) > 0.0 && item.contains(&b' ')
    };
    if is_even && !are_whole_files(own) && !own.iter().any(|item| warpsmith_formats::is_blank(item)) {
        sense::offer(group.derived(XOR.step(), "XORed")?, Making::Picked, out);
    }
    for number in (1..=2).filter(|_| is_even && own.len() == 2) {
        let differing = group.derived(DIFFERING.with(number), "where they differ")?.among_choices(2);
        let is_few = differing.bytes().len() >= 8 && 4 * differing.bytes().len() <= own[0].len();
        if is_few && (!own.iter().all(is_plain) || differing.bytes().contains(&b'{')) {
            sense::offer(differing, Making::Picked, out);
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use data_encoding::{BASE64, BASE64_NOPAD};
    use warpsmith_tests::payloads::{noise, sentence, small_png, zip_of};

    use crate::detectors::testing::{assert_finds, assert_quiet};

    const FLAG: &str = "flag{better_together_than_apart}";

    /// The pieces in the order of their names' letters, which is not that of their numbers.
    fn archive(pieces: impl Iterator<Item = Vec<u8>>) -> Vec<u8> {
        let mut members: Vec<_> =
            (1..).zip(pieces).map(|(number, piece)| (format!("part{number}.dat"), piece)).collect();
        members.sort();
        zip_of(&Vec::from_iter(members.iter().map(|(name, piece)| (&**name, &piece[..]))))
    }

    #[test]
    fn pieces_are_joined_in_the_order_of_their_numbers() {
        let picture = small_png(1);
        assert_finds(&archive(picture.chunks(picture.len() / 12).map(Vec::from)), &picture, "members concat");
        assert_finds(&archive(FLAG.bytes().map(|byte| vec![byte, b'\n'])), FLAG, "members each concat");
        assert_finds(
            &archive(BASE64.encode(FLAG.as_bytes()).as_bytes().chunks(3).map(Vec::from)),
            FLAG,
            "concat base64",
        );
        assert_finds(
            &archive(FLAG.as_bytes().chunks(2).map(|piece| BASE64_NOPAD.encode(piece).into())),
            FLAG,
            "each concat",
        );
        assert_quiet(&archive((0..12).map(|seed| sentence(50, seed))));
    }

    #[test]
    fn two_items_are_compared() {
        let pad = noise(FLAG.len(), 1);
        let padded = pad.iter().zip(FLAG.bytes()).map(|(pad, own)| pad ^ own).collect();
        assert_finds(&archive([pad, padded].into_iter()), FLAG, "xor-items");
        let (first, mut second) = (noise(4000, 2), noise(4000, 2));
        (0..).zip(FLAG.bytes()).for_each(|(at, own)| second[at * at + at] = own);
        assert_finds(&archive([first, second].into_iter()), FLAG, "differing");
    }
}
