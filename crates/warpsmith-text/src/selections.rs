//! Ways to pick some characters out of a text.

use rustc_hash::FxHashMap;

fn firsts<'a>(pieces: impl Iterator<Item = &'a str>) -> String {
    pieces.filter_map(|piece| piece.trim_start().chars().next()).collect()
}

pub fn first_of_lines(text: &str) -> String {
    firsts(text.lines())
}

pub fn last_of_lines(text: &str) -> String {
    text.lines().filter_map(|line| line.trim_end().chars().next_back()).collect()
}

pub fn first_of_words(text: &str) -> String {
    firsts(text.split_whitespace())
}

pub fn first_of_sentences(text: &str) -> String {
    firsts(text.split(['.', '!', '?']))
}

/// With the digits, braces and underscores, which belong to a flag that is spelt in capitals.
pub fn capitals(text: &str) -> String {
    text.chars().filter(|&own| own.is_uppercase() || own.is_ascii_digit() || "{}_".contains(own)).collect()
}

/// `0` for each small letter and `1` for each capital.
pub fn letter_case(text: &str) -> String {
    text.chars().filter(char::is_ascii_alphabetic).map(|own| if own.is_ascii_uppercase() { '1' } else { '0' }).collect()
}

/// What the other lines have in place of, or besides, the line that most of a text repeats.
pub fn odd_characters(text: &str) -> String {
    let mut counts = FxHashMap::default();
    let lines = || text.lines().filter(|line| !line.is_empty());
    lines().take(4096).for_each(|line| *counts.entry(line).or_insert(0usize) += 1);
    let Some((usual, _)) =
        counts.into_iter().filter(|(_, count)| *count >= 4).max_by_key(|&(line, count)| (count, line))
    else {
        return in_columns(&lines().take(4096).collect::<Vec<_>>());
    };
    let usual: Vec<char> = usual.chars().collect();
    let odd = |line: &str| {
        let line: Vec<char> = line.chars().collect();
        let odd: String = if line.len() == usual.len() {
            line.iter().zip(&usual).filter(|(own, other)| own != other).map(|(own, _)| own).collect()
        } else {
            let mut expected = usual.iter().peekable();
            line.iter().filter(|own| expected.next_if_eq(own).is_none()).collect()
        };
        // A line that is mostly other is no copy.
        Some(odd).filter(|odd| 2 * odd.chars().count() <= line.len())
    };
    lines().filter(|line| !line.chars().eq(usual.iter().copied())).filter_map(odd).collect()
}

/// Where every line has an odd character, the usual line is what most have in each column.
fn in_columns(lines: &[&str]) -> String {
    let usual = |column: usize| {
        let some = || lines.iter().take(9).map(|line| line.as_bytes()[column]);
        some().find(|own| 2 * some().filter(|other| other == own).count() > lines.len().min(9))
    };
    let is_even = lines.len() >= 8 && lines.iter().all(|line| line.len() == lines[0].len() && line.is_ascii());
    let usual: Option<Vec<u8>> = is_even.then(|| (0..lines[0].len()).map(usual).collect()).flatten();
    let odd = |line: &&str| {
        line.bytes()
            .zip(usual.iter().flatten())
            .filter(|(own, other)| own != *other)
            .map(|own| char::from(own.0))
            .collect::<String>()
    };
    lines.iter().map(odd).collect()
}

/// Each start and step at which the bytes spell one of the `cribs`, for steps from 2 to `widest`.
pub fn strides(bytes: &[u8], cribs: &[Vec<u8>], widest: usize) -> Vec<(usize, usize)> {
    let mut found = Vec::new();
    let mut lasts: Vec<_> = cribs.iter().filter_map(|crib| crib.last().copied()).collect();
    lasts.sort_unstable();
    lasts.dedup();
    for last in lasts {
        let (own, mut may_precede) =
            (Vec::from_iter(cribs.iter().filter(|crib| crib.last() == Some(&last))), [false; 256]);
        own.iter().for_each(|crib| may_precede[usize::from(crib[crib.len().saturating_sub(2)])] = true);
        for end in memchr::memchr_iter(last, bytes) {
            for step in (2..=widest.min(end / 2)).filter(|step| may_precede[usize::from(bytes[end - step])]) {
                let starts = own.iter().filter_map(|crib| Some((end.checked_sub((crib.len() - 1) * step)?, crib)));
                let mut spelt = starts.filter(|(start, crib)| bytes[*start..=end].iter().step_by(step).eq(crib.iter()));
                found.extend(spelt.next().map(|(start, _)| (start, step)));
            }
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::odd_characters;

    #[test]
    fn odd_characters_replace_or_join_those_of_the_usual_line() {
        let text = "all work\n".repeat(5) + "alH work\nall work\nall woirk\nsomething else\n";
        assert_eq!(odd_characters(&text), "Hi");
        let every_line: String =
            (0..8).map(|at| format!("{}{at}{}\n", &"abcdefgh"[..at], &"abcdefgh"[at + 1..])).collect();
        assert_eq!(odd_characters(&every_line), "01234567");
    }
}
