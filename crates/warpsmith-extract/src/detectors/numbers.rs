//! Finds rows of numbers, and reads each in every way.

use warpsmith_text::numbers;

use super::Detector;
use super::chains::{self, Aim, BRIEF};
use super::sense::{self, Making};
use crate::Error;
use crate::search::{Kind, Node, Proposals};
use crate::step::StepKind;

pub(super) static DETECTOR: Detector = Detector::new(
    "numbers",
    "Takes the numbers of a text that is little else, the lengths of its lines, and the lengths of runs of one byte. \
     Reads them, their differences and their quotients by a common divisor as bytes, as characters and as key codes.",
    |node| {
        node.kind == Kind::Numbers || (node.is_written() || node.kind == Kind::Data) && node.bytes().len() <= LONGEST
    },
    run,
)
.with_steps(&[
    &NUMBERS,
    &LINE_LENGTHS,
    &RUN_LENGTHS,
    &DIFFERENCES,
    &DIVIDE,
    &RUNGS,
    &AS_BYTES,
    &AS_DIGITS,
    &AS_CHARACTERS,
    &KEY_CODES,
]);

static NUMBERS: StepKind<()> =
    StepKind::new("numbers", "the whole numbers that are written in a text", |(), value, _| {
        Ok(value.numbers()?.to_vec().into())
    });
static LINE_LENGTHS: StepKind<()> =
    StepKind::new("line-lengths", "the length of each line that is not empty", |(), value, _| {
        value.with_bytes(|text| numbers::line_lengths(text).into())
    });
static RUN_LENGTHS: StepKind<Option<u8>> = StepKind::new(
    "run-lengths, run-lengths:BYTE",
    "the length of each run of equal bytes, or of the byte with this number",
    |&of, value, _| value.with_bytes(|bytes| numbers::run_lengths(bytes, of).into()),
);
pub(super) static DIFFERENCES: StepKind<()> =
    StepKind::new("differences", "each number less the one before it", |(), value, _| {
        Ok(numbers::differences(&value.numbers()?).into())
    });
pub(super) static DIVIDE: StepKind<i64> =
    StepKind::new("divide:N", "each number divided by N", |&divisor, value, _| {
        let quotients: Option<Vec<_>> = value.numbers()?.iter().map(|number| number.checked_div(divisor)).collect();
        Ok(quotients.ok_or("cannot divide by that")?.into())
    });
static RUNGS: StepKind<()> = StepKind::new(
    "rungs",
    "how many equal steps each number lies above the least, where they stand at about such steps",
    |(), value, _| Ok(numbers::rungs(&value.numbers()?).ok_or("finds no equal steps")?.into()),
);
static AS_DIGITS: StepKind<()> =
    StepKind::new("as-digits", "each number up to 15 as a digit of hex", |(), value, _| {
        let digits: Option<String> =
            value.numbers()?.iter().map(|&number| char::from_digit(number.try_into().ok()?, 16)).collect();
        Ok(digits.ok_or("takes numbers from 0 to 15")?.into())
    });
pub(super) static AS_BYTES: StepKind<()> =
    StepKind::new("as-bytes", "the lowest byte of each number", |(), value, _| {
        Ok(Vec::from_iter(value.numbers()?.iter().map(|&number| number as u8)).into())
    });
static AS_CHARACTERS: StepKind<()> =
    StepKind::new("as-characters", "the Unicode character of each number", |(), value, _| {
        let character =
            |&number: &i64| number.try_into().ok().and_then(char::from_u32).unwrap_or(char::REPLACEMENT_CHARACTER);
        Ok(String::from_iter(value.numbers()?.iter().map(character)).into())
    });
static KEY_CODES: StepKind<()> =
    StepKind::new("key-codes", "what the key codes of Windows or of a browser type", |(), value, _| {
        Ok(numbers::typed(&value.numbers()?).into())
    });

const LONGEST: usize = 1 << 22;
const FEWEST: usize = 8;

fn run(node: &Node, out: &mut Proposals) -> Result<(), Error> {
    if node.kind == Kind::Numbers {
        return read(node, out);
    }
    let (bytes, mut rows) = (node.bytes(), Vec::new());
    let head = &bytes[..bytes.len().min(4096)];
    let count = |test: fn(&u8) -> bool| head.iter().filter(|byte| test(byte)).count();
    if node.is_text() && count(u8::is_ascii_digit) > 3 * count(|&own| own.is_ascii_alphabetic() && own != b'x') {
        rows.push((NUMBERS.step(), "in the numbers"));
    }
    // Lines whose lengths are characters are all fairly long, and are few.
    if node.is_text()
        && bytes.len() <= 1 << 18
        && head.split(|&byte| byte == b'\n').rev().skip(1).all(|line| line.len() >= 32 || line.len() <= 1)
    {
        rows.push((LINE_LENGTHS.step(), "in the lengths of the lines"));
    }
    if let Some(run) = head
        .chunk_by(|a, b| a == b)
        .max_by_key(|run| run.len())
        .filter(|_| 8 * head.chunk_by(|a, b| a == b).count() < head.len())
    {
        rows.extend([Some(run[0]), None].map(|of| (RUN_LENGTHS.with(of), "in the lengths of the runs")));
    }
    let choices = rows.len();
    rows.into_iter()
        .try_for_each(|(step, place)| node.derived(step, place).map(|row| out.examine(row.among_choices(choices))))
}

fn read(row: &Node, out: &mut Proposals) -> Result<(), Error> {
    /// More numbers than this are measurements, unless they are plainly a file or a text.
    const MOST_ENCIPHERED: usize = 256;
    let numbers = row.value.numbers().ok().unwrap_or_default();
    if numbers.len() < FEWEST {
        return Ok(());
    }
    let mut rows = vec![row.clone(), row.derived(DIFFERENCES.step(), "as differences")?];
    if let Ok(divisor @ 2..) = i64::try_from(numbers::common_divisor(&numbers)) {
        rows.insert(1, row.derived(DIVIDE.with(divisor), "divided")?);
    }
    // Pitches and samples are measured, so they have no exact divisor, and they need not count from zero.
    let is_measured =
        row.origin.path.names_backwards().next().is_some_and(|last| ["pitches", "samples"].contains(&last));
    if let Some(rungs) = is_measured.then(|| row.derived(RUNGS.step(), "as steps").ok()).flatten() {
        if let Ok(digits) = rungs.then(AS_DIGITS.step()) {
            sense::offer(digits, Making::Picked, out);
        }
        rows.insert(1, rungs);
    }
    let mut readings = Vec::new();
    for own in &rows {
        readings.push(own.derived(AS_BYTES.step(), "read as bytes")?);
    }
    if numbers.iter().any(|&number| number > 255) && numbers.iter().all(|number| (9..0x20000).contains(number)) {
        readings.push(row.derived(AS_CHARACTERS.step(), "read as characters")?);
    }
    if numbers.iter().all(|number| (8..=222).contains(number)) && numbers.contains(&16) {
        readings.insert(0, row.derived(KEY_CODES.step(), "read as key codes")?);
    }
    let readings = Vec::from_iter(readings.iter().map(|own| own.clone().among_choices(readings.len())));
    if !readings.iter().any(|own| sense::offer(own.clone(), Making::Picked, out)) && numbers.len() <= MOST_ENCIPHERED {
        for own in &readings {
            chains::solve(own, BRIEF / 8, Aim::Flag, out)?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use crate::detectors::testing::{assert_finds, assert_quiet};

    const FLAG: &str = "flag{count_them_one_by_one}";

    #[test]
    fn each_row_gets_each_reading() {
        let listed = |number: &mut dyn FnMut(i64) -> i64| {
            format!("{:?}\n", Vec::from_iter(FLAG.bytes().map(i64::from).map(number)))
        };
        assert_finds(listed(&mut |byte| 1337 * byte).as_bytes(), FLAG, "numbers divide as-bytes");
        assert_finds(listed(&mut |byte| byte + 70_001).as_bytes(), FLAG, "numbers as-bytes add");
        let mut sum = 500;
        assert_finds(
            format!("500 {}", listed(&mut |byte| (sum += byte, sum).1)).as_bytes(),
            FLAG,
            "differences as-bytes",
        );
        let runs = |fill: u8, end: u8| {
            FLAG.bytes().flat_map(|byte| vec![fill; byte.into()].into_iter().chain([end])).collect::<Vec<_>>()
        };
        assert_finds(&runs(b'x', b'\n'), FLAG, "line-lengths as-bytes");
        assert_finds(&runs(0, 0xEE), FLAG, "run-lengths as-bytes");
        assert_finds(b"70 76 65 71 16 219 84 89 80 69 68 16 189 73 78 16 221", "flag{typed_in}", "key-codes");
    }

    #[test]
    fn measurements_are_quiet() {
        let mut random = fastrand::Rng::with_seed(1);
        for (count, range) in [(20, 90..125), (60, 32..127), (200, 97..123), (500, 0..9000)] {
            assert_quiet(
                String::from_iter((0..count).map(|_| format!("{}\n", 1000 + random.i32(range.clone())))).as_bytes(),
            );
        }
    }
}
