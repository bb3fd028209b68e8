//! Masks in hashcat's notation, such as `flag?d?d?l`.

use std::str::FromStr;

/// All the keys that have one of some bytes in each place. They are numbered with the last place counting fastest.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mask {
    pub(crate) places: Vec<Vec<u8>>,
    count: u64,
}

/// Why a text is no mask.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct MaskError(pub String);

const LONGEST: usize = 256;

impl Mask {
    /// All numbers of so many digits, up to 19.
    pub fn digits(count: u32) -> Self {
        Self { places: vec![(b'0'..=b'9').collect(); count as usize], count: 10u64.pow(count) }
    }

    pub fn count(&self) -> u64 {
        self.count
    }

    pub fn key(&self, number: u64) -> Vec<u8> {
        self.keys(number, 1)
    }

    /// The mask whose places from `split` on have only their first choice.
    pub(crate) fn start(&self, split: usize) -> Self {
        let mut places = self.places.clone();
        places[split..].iter_mut().for_each(|choices| choices.truncate(1));
        Self { count: places.iter().map(|choices| choices.len() as u64).product(), places }
    }

    /// So many keys from number `first` on, end to end.
    pub(crate) fn keys(&self, mut first: u64, count: usize) -> Vec<u8> {
        let mut digits = vec![0; self.places.len()];
        for (digit, choices) in digits.iter_mut().zip(&self.places).rev() {
            (*digit, first) = ((first % choices.len() as u64) as usize, first / choices.len() as u64);
        }
        let mut key: Vec<u8> = digits.iter().zip(&self.places).map(|(&digit, choices)| choices[digit]).collect();
        let mut keys = Vec::with_capacity(count * key.len());
        for _ in 0..count {
            keys.extend_from_slice(&key);
            for ((digit, byte), choices) in digits.iter_mut().zip(&mut key).zip(&self.places).rev() {
                *digit = if *digit + 1 == choices.len() { 0 } else { *digit + 1 };
                *byte = choices[*digit];
                if *digit != 0 {
                    break;
                }
            }
        }
        keys
    }
}

/// The choices for each place of `text`, in which `?1` to `?8` stand for the `custom` sets.
fn places(text: &str, custom: &[Vec<u8>]) -> Result<Vec<Vec<u8>>, MaskError> {
    let matching = |test: fn(&u8) -> bool| (0..=u8::MAX).filter(test).collect::<Vec<u8>>();
    let (mut places, mut bytes) = (Vec::new(), text.bytes());
    while let Some(byte) = bytes.next() {
        places.push(match (byte, (byte == b'?').then(|| bytes.next()).flatten()) {
            (_, Some(b'l')) => matching(u8::is_ascii_lowercase),
            (_, Some(b'u')) => matching(u8::is_ascii_uppercase),
            (_, Some(b'd')) => matching(u8::is_ascii_digit),
            (_, Some(b'h')) => matching(|byte| byte.is_ascii_hexdigit() && !byte.is_ascii_uppercase()),
            (_, Some(b'H')) => matching(|byte| byte.is_ascii_hexdigit() && !byte.is_ascii_lowercase()),
            (_, Some(b's')) => matching(|byte| byte.is_ascii_punctuation() || *byte == b' '),
            (_, Some(b'a')) => matching(|byte| (b' '..=b'~').contains(byte)),
            (_, Some(b'b')) => matching(|_| true),
            (_, Some(b'?')) => vec![b'?'],
            (_, Some(digit @ b'1'..=b'8')) => {
                let set = custom.get(usize::from(digit - b'1')).filter(|set| !set.is_empty());
                let name = char::from(digit);
                let missing = || format!("?{name} has no set; give sets first, with commas, as in ?l?d,?1?1?1");
                set.ok_or_else(|| MaskError(missing()))?.clone()
            }
            (b'?', _) => return Err(MaskError("? must be followed by one of l, u, d, h, H, s, a, b and ?".into())),
            _ => vec![byte],
        });
    }
    Ok(places)
}

impl Mask {
    /// The masks of an `.hcmask` file, one to a line. A line that starts with `#` is a comment.
    ///
    /// # Errors
    /// If a line is no mask, or there is none.
    pub fn list(file: &str) -> Result<Vec<Self>, MaskError> {
        let lines = (1..).zip(file.trim_start_matches('\u{FEFF}').lines());
        let masks = lines
            .filter(|(_, line)| !line.is_empty() && !line.starts_with('#'))
            .map(|(number, line)| Self::of_line(line).map_err(|error| MaskError(format!("line {number}: {error}"))));
        let masks = masks.collect::<Result<Vec<_>, _>>()?;
        if masks.is_empty() { Err(MaskError("the file holds no mask".into())) } else { Ok(masks) }
    }

    /// Custom sets come first, each ended by a comma. A backslash makes the next character stand for itself.
    fn of_line(line: &str) -> Result<Self, MaskError> {
        let (mut field, mut custom, mut characters) = (String::new(), Vec::new(), line.chars());
        while let Some(character) = characters.next() {
            match character {
                '\\' => field.extend(characters.next()),
                ',' => {
                    let mut set = places(&std::mem::take(&mut field), &custom)?.concat();
                    set.sort_unstable();
                    set.dedup();
                    custom.push(set);
                }
                _ => field.push(character),
            }
        }
        Self::of_places(places(&field, &custom)?)
    }

    fn of_places(places: Vec<Vec<u8>>) -> Result<Self, MaskError> {
        if !(1..=LONGEST).contains(&places.len()) {
            return Err(MaskError(format!("a mask has from 1 to {LONGEST} places")));
        }
        let count = places.iter().try_fold(1u64, |count, choices| count.checked_mul(choices.len() as u64));
        Ok(Self { places, count: count.ok_or_else(|| MaskError("it stands for 2⁶⁴ keys or more".into()))? })
    }
}

impl FromStr for Mask {
    type Err = MaskError;

    /// A mask that uses custom sets is read as a line of an `.hcmask` file. In any other, as on hashcat's command line,
    /// commas and backslashes stand for themselves.
    fn from_str(text: &str) -> Result<Self, MaskError> {
        let unescaped = text.replace("??", "");
        let uses_sets = unescaped.as_bytes().windows(2).any(|pair| matches!(pair, [b'?', b'1'..=b'8']));
        if uses_sets { Self::of_line(text) } else { Self::of_places(places(text, &[])?) }
    }
}

#[cfg(test)]
mod tests {
    use super::Mask;

    fn mask(text: &str) -> Mask {
        text.parse().unwrap()
    }

    #[test]
    fn sets_are_hashcats() {
        let counts =
            ["?l", "?u", "?d", "?h", "?H", "?s", "?a", "?b", "??", "a,b", "é?d"].map(|text| mask(text).count());
        assert_eq!(counts, [26, 26, 10, 16, 16, 33, 95, 256, 1, 1, 10]);
        assert_eq!(mask("ab\\,,?1?d,x?1?2").count(), 3 * 13);
        assert_eq!(mask("??1,2").key(0), b"?1,2");
    }

    #[test]
    fn a_file_has_comments_and_escapes() {
        let masks = Mask::list("\u{FEFF}# PINs\r\n\r\n?d,\\#?1\\,\\\\\r\nab\n").unwrap();
        assert_eq!(masks.iter().map(|mask| mask.key(0)).collect::<Vec<_>>(), [&b"#0,\\"[..], b"ab"]);
        assert!(Mask::list("a\n?x").unwrap_err().0.starts_with("line 2") && Mask::list("# none").is_err());
    }

    #[test]
    fn a_run_of_keys_is_each_key_by_its_number() {
        let mask = mask("?d-?h?d");
        assert_eq!(mask.key(1599), b"9-f9");
        assert_eq!(mask.keys(155, 900), (155..1055).flat_map(|number| mask.key(number)).collect::<Vec<_>>());
    }

    #[test]
    fn a_bad_mask_is_refused() {
        for text in ["", "a?", "?x", "?1", ",?1", "a,?2", "?b?b?b?b?b?b?b?b", &"a".repeat(257)] {
            assert!(text.parse::<Mask>().is_err(), "{text}");
        }
        warpsmith_tests::mutation::for_each_mutant(&["?l?d,ab\\,,x?1?2??"], 1 << 22, |text| {
            if let Ok(mask) = String::from_utf8_lossy(text).parse::<Mask>() {
                assert_eq!(mask.key(mask.count() - 1).len(), mask.places.len());
            }
        });
    }
}
