//! Rows of whole numbers: where a text has them, and what they may stand for.

/// Those that are written in decimal, or in hex after `0x`. A minus sign counts unless it joins two numbers.
pub fn written_in(text: &[u8]) -> Vec<i64> {
    let (mut numbers, mut at) = (Vec::new(), 0);
    while let Some(start) = text[at..].iter().position(u8::is_ascii_digit).map(|skipped| at + skipped) {
        let (radix, first) = if text[start..].starts_with(b"0x") { (16, start + 2) } else { (10, start) };
        let digits = text[first..].iter().map_while(|&byte| char::from(byte).to_digit(radix));
        let size =
            digits.clone().fold(0i64, |size, digit| size.saturating_mul(radix.into()).saturating_add(digit.into()));
        let is_negative =
            text[..start].strip_suffix(b"-").is_some_and(|before| !before.last().is_some_and(u8::is_ascii_digit));
        numbers.push(if is_negative { -size } else { size });
        at = first + digits.count();
    }
    numbers
}

/// Of the lines that are not empty, in characters.
pub fn line_lengths(text: &[u8]) -> Vec<i64> {
    String::from_utf8_lossy(text).lines().map(|line| line.chars().count() as i64).filter(|&length| length > 0).collect()
}

/// Of the runs of one byte, or of any.
pub fn run_lengths(bytes: &[u8], of: Option<u8>) -> Vec<i64> {
    let runs = bytes.chunk_by(|a, b| a == b).filter(|run| of.is_none_or(|byte| byte == run[0]));
    runs.map(|run| run.len() as i64).collect()
}

pub fn differences(numbers: &[i64]) -> Vec<i64> {
    numbers.array_windows().map(|[before, own]| own.wrapping_sub(*before)).collect()
}

/// The greatest number that divides them all, or 0 if all are 0.
pub fn common_divisor(numbers: &[i64]) -> u64 {
    let of_two = |mut a: u64, mut b: u64| {
        while b > 0 {
            (a, b) = (b, a % b);
        }
        a
    };
    numbers.iter().map(|number| number.unsigned_abs()).fold(0, of_two)
}

/// How many steps each number lies above the least, for the largest step that fits them all to within their rounding.
pub fn rungs(numbers: &[i64]) -> Option<Vec<i64>> {
    const MOST_STEPS: u32 = 255;
    let (least, most) = (*numbers.iter().min()? as f64, *numbers.iter().max()? as f64);
    let with_steps = |steps: u32| {
        let step = (most - least) / f64::from(steps);
        let rung = |&number: &i64| {
            let own = (number as f64 - least) / step;
            ((own - own.round()).abs() * step <= (step / 8.0).clamp(1.0, 6.0).min(step / 3.0).max(step / 24.0))
                .then_some(own.round() as i64)
        };
        numbers.iter().map(rung).collect()
    };
    (1..=MOST_STEPS).find_map(with_steps)
}

/// A digit for each number, by its place among the different ones, if there are at most eight.
pub fn ranks(numbers: &[i64]) -> Option<String> {
    let mut kinds = std::collections::BTreeSet::new();
    numbers.iter().all(|number| (kinds.insert(number), kinds.len() <= 8).1).then_some(())?;
    Some(numbers.iter().map(|number| char::from(b'0' + kinds.range::<&i64, _>(..number).count() as u8)).collect())
}

/// 0 for each small number and 1 for each large one, if the middle ones fall into two sets with clear room between them.
pub fn short_or_long(numbers: &[i64]) -> Option<String> {
    let mut sorted = numbers.to_vec();
    sorted.sort_unstable();
    // Text has about as many ones as zeros, so the room lies among the middle numbers.
    let (outer, inner) = (sorted.len() / 20, sorted.len() / 6);
    let pairs = sorted.get(inner..sorted.len() - inner)?.array_windows();
    let &[short, long] = pairs.max_by_key(|[a, b]| b.saturating_sub(*a))?;
    let spread = sorted[sorted.len() - 1 - outer].saturating_sub(sorted[outer]);
    (long.saturating_sub(short) > spread / 5)
        .then(|| numbers.iter().map(|&own| if own > short { '1' } else { '0' }).collect())
}

/// What is typed on a US keyboard by the key codes of Windows and of browsers. Shift holds for the next key.
pub fn typed(codes: &[i64]) -> String {
    const SIGNS: [(i64, &str, &str); 3] =
        [(48, "0123456789", ")!@#$%^&*("), (186, ";=,-./`", ":+<_>?~"), (219, "[\\]'", "{|}\"")];
    let (mut text, mut is_shifted, mut is_locked) = (String::new(), false, false);
    for &code in codes {
        match code {
            8 => _ = text.pop(),
            13 => text.push('\n'),
            20 => is_locked = !is_locked,
            32 => text.push(' '),
            65..=90 => text.push(char::from(code as u8 | if is_shifted == is_locked { 0x20 } else { 0 })),
            96..=105 => text.push(char::from(code as u8 - 48)),
            _ => text.extend(SIGNS.iter().find_map(|&(first, plain, shifted)| {
                if is_shifted { shifted } else { plain }.chars().nth(code.checked_sub(first)?.try_into().ok()?)
            })),
        }
        is_shifted = matches!(code, 16 | 160 | 161);
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_read_in_any_dress() {
        assert_eq!(written_in(b"[-3, 0x1F,7-8] 0x 99999999999999999999"), [-3, 31, 7, 8, 0, i64::MAX]);
        assert_eq!(rungs(&[1037, 1000, 1251, 1124, 1012]), Some(vec![3, 0, 20, 10, 1]));
        assert_eq!(ranks(&[64, 3, 128, 64]).unwrap(), "1021");
        assert_eq!(short_or_long(&[98, 310, 104, 290, 305, 101, 99, 300]).unwrap(), "01011001");
        assert_eq!(short_or_long(&Vec::from_iter(100..140)), None);
        assert_eq!(common_divisor(&[-12, 0, 18]), 6);
    }

    #[test]
    fn keys_are_typed_with_shift_and_backspace() {
        assert_eq!(typed(&[16, 65, 66, 67, 8, 16, 219, 49, 16, 189, 20, 68, 16, 221]), "Ab{1_D}");
    }
}
