//! Reads what the like things of a file spell together: the fields of packets, the notes of a tune, the rows of a table.

use warpsmith_formats::{Items, Role};
use warpsmith_media::image::{self, Mark, Motif, Sighting};
use warpsmith_text::{flag, language, numbers};

use super::chains::{self, Aim, BRIEF};
use super::numbers::{AS_BYTES, DIFFERENCES, DIVIDE};
use super::sense::{self, Making};
use super::{Detector, groups, writing};
use crate::search::{Claim, Kind, Node, Proposals};
use crate::step::{Budget, Problem, StepKind};
use crate::value::{Joint, Value};
use crate::{Error, media};

pub(super) static DETECTOR: Detector = Detector::new(
    super::CHANNELS,
    "Reads covert channels: each field of a flow's headers, the lengths of its packets and the gaps between them, the \
     data of pings, and the labels and records of DNS. It does the same for MIDI's notes, subtitles and a database's \
     columns, and draws the path of a mouse or a pen, and MIDI's piano roll.",
    |node| node.kind == Kind::Channels,
    run,
)
.with_steps(&[
    &CHANNEL,
    &DISTINCT,
    &MIDDLES,
    &SPLIT,
    &COLUMN,
    &LENGTHS,
    &BY_NUMBER,
    &SUBTRACT,
    &ROUND,
    &RANKS,
    &SHORT_LONG,
    &AS_WORDS,
])
.slow();

static CHANNEL: StepKind<String> = StepKind::new(
    "series:NAME",
    "a row of like things in a capture, a MIDI file, subtitles or a database, as numbers, a group or a picture",
    |name, value, _| {
        let file = value.opened()?;
        let own = file.contents.channels.iter().find(|own| own.name == *name).ok_or("names no channel of the file")?;
        Ok(value_of(&own.items))
    },
);
static DISTINCT: StepKind<()> = StepKind::new(
    "distinct",
    "the numbers or items, with each once where it was sent several times",
    |(), value, _| {
        // Where each is sent twice, four of one in a row are a doubled letter.
        fn distinct<T: PartialEq + Clone>(all: Vec<T>) -> Vec<T> {
            let copies = usual_run(&all);
            let meant = |run: &[T]| if copies > 1 && run.len() == 2 * copies { 2 } else { 1 };
            all.chunk_by(T::eq).flat_map(|run| run[..meant(run)].to_vec()).collect()
        }
        Ok(if let Value::Group(..) = value {
            group(distinct(pieces(value)?))
        } else {
            distinct(value.numbers()?.to_vec()).into()
        })
    },
);
static MIDDLES: StepKind<()> =
    StepKind::new("middles", "the items without the start and the end that all of them share", |(), value, _| {
        Ok(group(middles(&pieces(value)?)))
    });
static SPLIT: StepKind<usize> = StepKind::new(
    "label:N",
    "the Nth of each item's labels, which dots or the signs of a URL set apart. 0 gives all of them end to end.",
    |&number, value, _| {
        let of = |piece: &Vec<u8>| {
            labels(piece)
                .enumerate()
                .filter(|(index, _)| number == 0 || index + 1 == number)
                .flat_map(|own| own.1)
                .copied()
                .collect()
        };
        Ok(group(pieces(value)?.iter().map(of).collect()))
    },
);
static COLUMN: StepKind<usize> =
    StepKind::new("byte:N", "the byte at this position in each item that has one, as numbers", |&at, value, _| {
        Ok(Vec::from_iter(pieces(value)?.iter().filter_map(|piece| piece.get(at)).map(|&byte| i64::from(byte))).into())
    });
static LENGTHS: StepKind<()> = StepKind::new("item-lengths", "the length of each item, as numbers", |(), value, _| {
    Ok(Vec::from_iter(pieces(value)?.iter().map(|piece| piece.len() as i64)).into())
});
static BY_NUMBER: StepKind<usize> = StepKind::new(
    "by-label:N",
    "the items in the order of the number that is the Nth label of each, once each and without that label",
    |&number, value, _| Ok(group(by_label(&pieces(value)?, number).ok_or("finds no such numbers")?)),
);
static SUBTRACT: StepKind<i64> = StepKind::new("subtract:N", "each number less N", |&less, value, _| {
    Ok(Vec::from_iter(value.numbers()?.iter().map(|number| number.wrapping_sub(less))).into())
});
static ROUND: StepKind<u32> =
    StepKind::new("round:N", "each number in whole units of N, to the nearest", |&unit, value, _| {
        Ok(Vec::from_iter(value.numbers()?.iter().map(|&number| (number as f64 / f64::from(unit)).round() as i64))
            .into())
    });
static RANKS: StepKind<()> =
    StepKind::new("ranks", "a digit for each number, by its place among up to eight different ones", |(), value, _| {
        Ok(numbers::ranks(&value.numbers()?).ok_or("takes at most eight different numbers")?.into())
    });
static SHORT_LONG: StepKind<()> = StepKind::new(
    "short-long",
    "0 for each small number and 1 for each large one, where they fall in two such sets",
    |(), value, _| Ok(numbers::short_or_long(&value.numbers()?).ok_or("finds no two sets of numbers")?.into()),
);
static AS_WORDS: StepKind<i8> = StepKind::new(
    "as-words:N",
    "the lowest N bytes of each number, with the highest of them first. A negative N puts the lowest first.",
    |&width, value, _| {
        let count = usize::from(width.unsigned_abs()).min(8);
        let bytes = |number: &i64| {
            if width < 0 { number.to_le_bytes()[..count].to_vec() } else { number.to_be_bytes()[8 - count..].to_vec() }
        };
        Ok(Vec::from_iter(value.numbers()?.iter().flat_map(bytes)).into())
    },
);

fn value_of(items: &Items) -> Value {
    match items {
        Items::Numbers(numbers) | Items::Gaps(numbers) => numbers.clone().into(),
        Items::Pieces(pieces) => group(pieces.clone()),
        Items::Strokes(strokes) => image::strokes::draw(strokes).into(),
        Items::Notes(notes) => image::strokes::piano_roll(notes).into(),
    }
}

fn group(pieces: Vec<Vec<u8>>) -> Value {
    Value::Group(pieces.into_iter().map(Value::from).collect(), Joint::Lines)
}

fn pieces(group: &Value) -> Result<Vec<Vec<u8>>, Problem> {
    groups::bytes_of(group, &mut Budget::whole())
}

fn labels(piece: &[u8]) -> impl Iterator<Item = &[u8]> {
    piece.split(|byte| b".?&:;".contains(byte))
}

fn middles(pieces: &[Vec<u8>]) -> Vec<Vec<u8>> {
    let Some(first) = pieces.first() else { return Vec::new() };
    let start = pieces.iter().map(|own| own.iter().zip(first).take_while(|(a, b)| a == b).count()).min().unwrap_or(0);
    let shared =
        |own: &Vec<u8>| own[start..].iter().rev().zip(first[start..].iter().rev()).take_while(|(a, b)| a == b).count();
    let end = pieces.iter().map(shared).min().unwrap_or(0);
    pieces.iter().map(|own| own[start..own.len() - end].to_vec()).collect()
}

fn by_label(pieces: &[Vec<u8>], number: usize) -> Option<Vec<Vec<u8>>> {
    let numbered = |piece: &Vec<u8>| {
        let mut own: Vec<_> = piece.split(|byte| b".-:".contains(byte)).collect();
        let place: u32 = str::from_utf8(own.get(number.checked_sub(1)?)?).ok()?.parse().ok()?;
        own.remove(number - 1);
        Some((place, own.concat()))
    };
    let sorted: std::collections::BTreeMap<_, _> = pieces.iter().filter_map(numbered).collect();
    (sorted.len() >= 2 && 4 * sorted.len() >= pieces.len()).then(|| sorted.into_values().collect())
}

/// The median length of the runs of equal items.
fn usual_run<T: PartialEq>(all: &[T]) -> usize {
    let mut lengths = Vec::from_iter(all.chunk_by(T::eq).map(<[T]>::len));
    lengths.sort_unstable();
    lengths.get(lengths.len() / 2).copied().unwrap_or(1)
}

fn run(node: &Node, out: &mut Proposals) -> Result<(), Error> {
    /// So many readings of a file get a search for a cipher.
    const MOST_SOLVED: usize = 512;
    let mut solves_left = MOST_SOLVED;
    for channel in node.file().iter().flat_map(|file| file.contents.telling_channels()) {
        if out.scene.is_stopped() {
            out.leave_out(&node.origin, crate::search::STOPPED);
            break;
        }
        let origin = node.origin.derived(CHANNEL.with(channel.name.clone()), &format!("in the {}", channel.name));
        let own = Node::new(value_of(&channel.items), origin);
        match &channel.items {
            Items::Numbers(_) => read_numbers(&own, &mut solves_left, out)?,
            Items::Gaps(gaps) => read_gaps(&own, gaps, &mut solves_left, out)?,
            Items::Pieces(pieces) => read_pieces(&own, pieces, &mut solves_left, out)?,
            Items::Notes(_) => writing::read(&own, false, out)?,
            Items::Strokes(strokes) => read_strokes(own, strokes.len(), out)?,
        }
    }
    Ok(())
}

fn read_numbers(row: &Node, solves_left: &mut usize, out: &mut Proposals) -> Result<(), Error> {
    let all = row.value.numbers().ok().unwrap_or_default();
    let (Some(&least), Some(&most)) = (all.iter().min(), all.iter().max()) else { return Ok(()) };
    if all.len() >= 48 && numbers::ranks(&all).is_some() {
        read_ranks(row, out)?;
    }
    let mut rows = vec![row.clone()];
    rows.extend((usual_run(&all) > 1).then(|| row.derived(DISTINCT.step(), "without repeats")).transpose()?);
    if all.is_sorted() {
        rows.push(row.derived(DIFFERENCES.step(), "as differences")?);
    } else if let Ok(divisor @ 2..) = i64::try_from(numbers::common_divisor(&all)) {
        rows.push(row.derived(DIVIDE.with(divisor), "divided")?);
    }
    // The numbers may stand above a round one.
    let mut bases = Vec::from_iter(
        [100, 1000]
            .map(|unit| least.saturating_sub(9) / unit * unit)
            .into_iter()
            .filter(|&base| base > 0 && most - base < 256),
    );
    bases.dedup();
    for base in bases {
        rows.push(row.derived(SUBTRACT.with(base), &format!("less {base}"))?);
    }
    let mut readings =
        rows.iter().map(|own| own.derived(AS_BYTES.step(), "read as bytes")).collect::<Result<Vec<_>, _>>()?;
    let width = if most > 0xFFFF { 4 } else { 2 };
    for width in [width, -width].into_iter().filter(|_| most - least > 255) {
        readings.push(row.derived(AS_WORDS.with(width), "read as bytes")?);
    }
    if most - least > 255 && all.len() <= 4096 {
        readings.push(row.then(DIVIDE.with(1 << (8 * width - 8)))?.derived(AS_BYTES.step(), "in the highest bytes")?);
    }
    let choices = readings.len();
    let readings = Vec::from_iter(readings.into_iter().map(|own| own.among_choices(choices)).filter(may_spell));
    if readings.iter().any(|own| sense::offer(own.clone(), Making::Picked, out) || report_flags(own, out)) {
        return Ok(());
    }
    for own in readings.iter().filter(|own| own.bytes().len() <= 512) {
        let Some(left) = solves_left.checked_sub(1) else { break };
        *solves_left = left;
        // Nothing but letters and digits is a code of some kind.
        let is_code = own.bytes().len() >= 24
            && own.bytes().iter().all(|own| own.is_ascii_alphanumeric() || b"+/=".contains(own));
        chains::solve(
            own,
            if is_code { BRIEF } else { BRIEF / 4 },
            if is_code { Aim::Anything } else { Aim::Flag },
            out,
        )?;
    }
    Ok(())
}

/// Counters, checksums and ports take all values or step evenly. Characters keep to a part of the values, under any key
/// of one byte.
fn may_spell(reading: &Node) -> bool {
    const RUN: usize = 16;
    let bytes = reading.bytes();
    let is_like_text = |run: &[u8]| {
        let (mut kinds, mut steps) =
            (run.to_vec(), Vec::from_iter(run.array_windows().map(|[a, b]| b.wrapping_sub(*a))));
        for own in [&mut kinds, &mut steps] {
            own.sort_unstable();
            own.dedup();
        }
        let widest_gap =
            kinds.iter().zip(kinds.iter().cycle().skip(1)).map(|(a, b)| b.wrapping_sub(*a)).max().unwrap_or(0);
        3 * kinds.len() > run.len() && 2 * steps.len() > run.len() && widest_gap >= 128 && !run.is_sorted()
    };
    warpsmith_formats::may_begin_file(bytes)
        || bytes.len() >= 8 && bytes.windows(RUN.min(bytes.len())).step_by(4).take(1 << 14).any(is_like_text)
}

/// Ordinary packets may come before and after those that spell a flag.
fn report_flags(reading: &Node, out: &mut Proposals) -> bool {
    let bytes = reading.bytes();
    let mut flags = out.wanted().flags_in(bytes);
    flags.retain(|own| {
        sense::is_named_or_clear(own, reading) && own.range.len() >= 12 && flag::is_credible(&bytes[own.range.clone()])
    });
    for own in &flags {
        out.report(reading.stretch(own.range.clone()), Claim::text(language::legibility(&bytes[own.range.clone()])));
    }
    !flags.is_empty()
}

/// Has numbers of only a few values searched as digits.
pub(super) fn read_ranks(row: &Node, out: &mut Proposals) -> Result<(), Error> {
    row.derived(RANKS.step(), "as digits").map(|digits| read_digits(digits, out))
}

fn read_digits(digits: Node, out: &mut Proposals) {
    // Most rows of a few values have one of them nearly all the time.
    let changes = digits.bytes().array_windows().filter(|[a, b]| a != b).count();
    if changes >= 24 && 8 * changes >= digits.bytes().len().min(4096) {
        out.examine(digits.among_choices(256).taken_for(Kind::Region(Role::Choices)));
    }
}

/// `gaps` are in microseconds.
fn read_gaps(row: &Node, gaps: &[i64], solves_left: &mut usize, out: &mut Proposals) -> Result<(), Error> {
    if let Some(digits) = (gaps.len() >= 48).then(|| row.derived(SHORT_LONG.step(), "as short and long").ok()).flatten()
    {
        read_digits(digits, out);
    }
    let is_character = |unit: i64| move |gap: &&i64| (32 * unit..127 * unit).contains(*gap);
    let unit = [1000, 10_000, 100_000, 1_000_000]
        .into_iter()
        .find(|&unit| 10 * gaps.iter().filter(is_character(unit)).count() >= 9 * gaps.len());
    unit.map_or(Ok(()), |unit| read_numbers(&row.derived(ROUND.with(unit as u32), "rounded")?, solves_left, out))
}

fn read_pieces(all: &Node, own: &[Vec<u8>], solves_left: &mut usize, out: &mut Proposals) -> Result<(), Error> {
    const MOST_LABELS: usize = 6;
    const MOST_COLUMNS: usize = 24;
    let has_repeats = own.array_windows().any(|[a, b]| a == b);
    let are_labelled = own.iter().take(64).all(|piece| piece.iter().all(u8::is_ascii_graphic));
    let label_count = own.iter().map(|piece| labels(piece).count()).max().filter(|_| are_labelled).unwrap_or(0);
    // A repeat is a packet that was sent again more often than a piece that is the same.
    let mut bases = vec![all.clone()];
    bases.extend(has_repeats.then(|| all.derived(DISTINCT.step(), "without repeats")).transpose()?);
    let is_doubled = own.len() >= 4 && own.as_chunks().0.iter().all(|[a, b]| a == b);
    bases.rotate_left(is_doubled.into());
    let mut forms = Vec::from_iter(
        (1..=2)
            .filter(|_| are_labelled)
            .filter_map(|number| all.derived(BY_NUMBER.with(number), "in the order of their numbers").ok()),
    );
    for base in bases {
        let cut =
            (own.len() > 1 && middles(own)[0].len() < own[0].len()).then(|| base.then(MIDDLES.step())).transpose()?;
        let labelled =
            (0..=label_count.min(MOST_LABELS)).filter(|_| label_count > 1).map(|number| base.then(SPLIT.with(number)));
        forms.extend([base.clone()].into_iter().chain(cut).chain(labelled.collect::<Result<Vec<_>, _>>()?));
    }
    let choices = forms.len();
    for form in forms {
        if groups::join(&form.among_choices(choices), true, out)? {
            return Ok(());
        }
    }
    if own.iter().filter(|piece| (32..127).contains(&piece.len())).count() >= 12 {
        read_numbers(&all.derived(LENGTHS.step(), "in their lengths")?, solves_left, out)?;
    }
    // A ping has a time and a pattern, and one byte of it may be the message.
    let shortest = own.iter().map(Vec::len).min().filter(|_| own.len() >= 8).unwrap_or(0);
    let varying = Vec::from_iter(
        (0..shortest).filter(|&at| own.iter().any(|piece| piece[at] != own[0][at])).take(MOST_COLUMNS + 1),
    );
    for &at in varying.iter().take(if varying.len() > MOST_COLUMNS { 1 } else { MOST_COLUMNS }) {
        read_numbers(
            &all.derived(COLUMN.with(at), &format!("at byte {at}"))?.among_choices(varying.len()),
            solves_left,
            out,
        )?;
    }
    Ok(())
}

fn read_strokes(drawn: Node, strokes: usize, out: &mut Proposals) -> Result<(), Error> {
    /// Somebody who only works with a mouse seldom drags it so often.
    const WRITTEN: usize = 8;
    let Value::Picture(picture) = &drawn.value else { return Ok(()) };
    let is_writing = strokes >= WRITTEN || out.scene.read(picture).clear_writing().is_some();
    let mark =
        Mark { motif: if is_writing { Motif::Drawing } else { Motif::Trace }, area: picture.bounds(), score: 32.0 };
    if !is_writing {
        writing::read(&drawn, false, out)?;
    }
    media::tell(out, drawn.clone(), &Sighting { views: Vec::new(), mark }, "drawn")
}

#[cfg(test)]
mod tests {
    use data_encoding::{BASE32_NOPAD, HEXLOWER};
    use warpsmith_tests::captures::*;
    use warpsmith_tests::payloads::{high_bits, noise, zip};

    use crate::detectors::testing::{assert_draws, assert_finds, assert_quiet, search};

    const FLAG: &[u8] = b"flag{between_the_packets}";

    fn capture(frames: impl Iterator<Item = Vec<u8>>) -> Vec<u8> {
        pcap(RAW, &Vec::from_iter(frames))
    }

    /// A packet for each value, with those bytes at this position.
    fn with_field<const N: usize>(at: usize, values: impl Iterator<Item = [u8; N]>) -> Vec<u8> {
        capture(values.map(|value| {
            let mut packet = udp(0, [4000, 9], b"x");
            packet[at..at + N].copy_from_slice(&value);
            packet
        }))
    }

    #[test]
    fn a_flag_with_any_name_counts_if_it_reads() {
        const OTHER: &[u8] = b"Harbour{sens1t1ve_d4ta_over_the_wire}";
        assert_finds(&with_field(8, OTHER.iter().map(|&own| [own])), OTHER, "series as-bytes");
    }

    #[test]
    fn questions_from_ports_that_come_again_keep_their_order() {
        let ask = |(number, piece): (usize, &[u8])| {
            let mut packet = question(&format!("{}.a.b", HEXLOWER.encode(piece)));
            packet[21] = number as u8 % 3;
            packet
        };
        assert_finds(&capture(FLAG.chunks(3).enumerate().map(ask)), FLAG, "hex");
    }

    #[test]
    fn the_lengths_of_bodies_spell() {
        let post = |(port, &length): (u16, &u8)| {
            let request =
                format!("POST / HTTP/1.1\r\nHost: a\r\nContent-Length: {length}\r\n\r\n{}", "x".repeat(length.into()));
            connection([port, 80], [request.as_bytes(), &response(200, "", b"")], 16)
        };
        assert_finds(&capture((4000..).zip(FLAG).flat_map(post)), FLAG, "item-lengths as-bytes");
    }

    #[test]
    fn a_piano_roll_is_read() {
        let drawing = warpsmith_tests::drawings::printed("flag{played_in_chords}", 1);
        let mut track = Vec::new();
        for x in 0..drawing[0].len() {
            let keys = || (0..drawing.len()).filter(|&y| drawing[y][x]).map(|y| 90 - y as u8);
            track.extend(keys().flat_map(|key| [0, 0x90, key, 64]).chain([24, 0x80, 1, 0]));
            track.extend(keys().flat_map(|key| [0, 0x80, key, 0]));
        }
        let tune = [&b"MThd\0\0\0\x06\0\0\0\x01\0\x60MTrk"[..], &(track.len() as u32).to_be_bytes(), &track].concat();
        assert_finds(&tune, "flag{played_in_chords}", "series read");
    }

    #[test]
    fn a_field_spells_in_each_way() {
        let bytes = || FLAG.iter().copied();
        assert_finds(&with_field(8, [64; 30].into_iter().chain(bytes()).map(|own| [own])), FLAG, "series as-bytes");
        assert_finds(&with_field(8, bytes().flat_map(|own| [[own]; 3])), FLAG, "distinct as-bytes");
        assert_finds(&with_field(8, bytes().map(|own| [own ^ 0x9C])), FLAG, "as-bytes xor");
        assert_finds(
            &with_field(20, bytes().map(|own| (5000 + u16::from(own)).to_be_bytes())),
            FLAG,
            "subtract as-bytes",
        );
        assert_finds(
            &with_field(4, b"flag{two_in_each_id}".as_chunks::<2>().0.iter().copied()),
            "two_in_each",
            "as-words",
        );
        assert_finds(&with_field(6, high_bits(FLAG).map(|bit| [bit << 7])), FLAG, "ranks digits");
        assert_finds(&with_field(15, bytes().map(|own| [own])), FLAG, "series as-bytes");
        let morse =
            "- .... . .--. --- .-. - . .-. .... .- ... - .... . -.- . -.-- ... .. -. .... .. ... .-. --- --- --";
        assert_finds(&with_field(1, morse.bytes().map(|own| [own])), "THEPORTERHAS", "signs morse");
    }

    #[test]
    fn lengths_and_gaps_spell() {
        assert_finds(
            &capture((0..).zip(FLAG).map(|(number, &own)| ping(number, &vec![0; own.into()]))),
            FLAG,
            "as-bytes",
        );
        let mut time = 0;
        let at_times = (0..).zip([0].into_iter().chain(high_bits(FLAG))).map(|(number, bit)| {
            time += 100_000 + 200_000 * u32::from(bit) + u32::from(number) * 7919 % 9000;
            (time, ping(number, b"tick"))
        });
        assert_finds(&timed(RAW, at_times), FLAG, "short-long digits");
    }

    #[test]
    fn the_data_of_pings_is_joined_and_picked() {
        let archive = zip("a", b"sent in pings");
        assert_finds(
            &capture((0..).zip(archive.chunks(16)).map(|(number, own)| ping(number, own))),
            &archive,
            "concat",
        );
        let padded = (0..)
            .zip(FLAG)
            .map(|(number, &own)| ping(number, &[&noise(8, number.into())[..], b"abc", &[own]].concat()));
        assert_finds(&capture(padded), FLAG, "byte as-bytes");
        let marked =
            FLAG.iter().zip(noise(99, 1)).flat_map(|(&own, decoy)| [(0, own), (0x80, decoy)]).map(|(mark, own)| {
                let mut packet = udp(0, [4000, 9], &[own]);
                packet[6] = mark;
                packet
            });
        assert_finds(&capture(marked), FLAG, "");
    }

    #[test]
    fn names_are_joined_though_they_repeat_or_come_out_of_order() {
        let encoded = BASE32_NOPAD.encode(FLAG).to_lowercase();
        let labels = || encoded.as_bytes().chunks(7).map(|own| str::from_utf8(own).unwrap());
        assert_finds(
            &capture(labels().flat_map(|own| vec![question(&format!("{own}.t.example.org")); 2])),
            FLAG,
            "base32",
        );
        let numbered = FLAG
            .chunks(2)
            .enumerate()
            .rev()
            .map(|(number, own)| question(&format!("{number}.{}.example.org", HEXLOWER.encode(own))));
        assert_finds(&capture(numbered), FLAG, "by-label concat hex");
    }

    #[test]
    fn a_mouse_draws() {
        let zigzag = (0..900i32).map(|step| {
            vec![
                u8::from(step % 90 < 60),
                [2, 3, 2, 0xFE][step as usize / 10 % 4],
                [4, 0xFC, 1, 0xFF][step as usize / 15 % 4],
                0,
            ]
        });
        assert_draws(&usb(zigzag), "series:strokes of the USB pointer");
    }

    #[test]
    fn ordinary_traffic_is_quiet() {
        let names = ["www", "mail", "images", "static", "login", "api", "cdn", "docs", "help"];
        let questions = names.into_iter().map(|name| question(&format!("{name}.example.org")));
        let pings =
            (0..200).map(|number| ping(number, &[&noise(4, number.into())[..], b"abcdefghijklmnopqrstuvw"].concat()));
        let request = b"GET / HTTP/1.1\r\nCookie: id=dGhlIHVzZXIgaXMgc2lnbmVkIGluIGZvciB0b2RheQ==\r\n\r\n";
        let pages = (0..40).flat_map(|number| {
            connection([4000 + 37 * number % 90, 80], [request, &response(200, "", b"<p>Hello</p>")], 30)
        });
        assert_quiet(&capture(questions.chain(pings).chain(pages)));
    }

    #[test]
    fn shuffled_packets_are_read_by_their_times() {
        let packet = |number: usize| {
            let mut packet = udp(0, [4000, 9], b"x");
            packet[8] = FLAG[number];
            (1000 * number as u32, packet)
        };
        assert_finds(&timed(RAW, (0..FLAG.len()).map(|at| packet(11 * at % FLAG.len()))), FLAG, "series as-bytes");
    }

    #[test]
    fn a_question_that_is_sent_again_counts_once_and_a_doubled_letter_twice() {
        for are_numbered in [true, false] {
            let ask = |(number, letter): (usize, &u8)| {
                let mut packet = question(&format!("{letter:02x}.a.b"));
                packet[29] = if are_numbered { number as u8 } else { 0 };
                std::iter::repeat_n(packet, 1 + usize::from(are_numbered && number % 4 == 2))
            };
            let findings = search(&capture(FLAG.iter().enumerate().flat_map(ask))).findings;
            assert_eq!(Vec::from_iter(findings.iter().flat_map(|own| &own.flags)), [str::from_utf8(FLAG).unwrap()]);
        }
    }

    #[test]
    fn a_web_address_is_a_message() {
        const ADDRESS: &[u8] = b"https://paste.example/raw/Xq7Zk2Lw";
        assert_finds(&with_field(22, ADDRESS.iter().map(|&own| [0, own])), ADDRESS, "series as-bytes");
    }

    #[test]
    fn a_file_in_pieces_may_be_under_a_key() {
        let archive = zip("a.bin", &noise(400, 3));
        let keyed = Vec::from_iter(archive.iter().map(|own| own ^ 0x44));
        assert_finds(&capture((0..).zip(keyed.chunks(48)).map(|(at, own)| ping(at, own))), &archive, "concat xor");
    }
}
