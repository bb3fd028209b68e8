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

/// The choices for each place of `text`, in which `?1` to `?4` stand for the `custom` sets.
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
            (_, Some(digit @ b'1'..=b'4')) => {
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

impl FromStr for Mask {
    type Err = MaskError;

    /// As in a line of an `.hcmask` file, custom sets come first, each ended by a comma. In a mask that uses none, a
    /// comma stands for itself.
    fn from_str(text: &str) -> Result<Self, MaskError> {
        let unescaped = text.replace("??", "");
        let places = if ["?1", "?2", "?3", "?4"].iter().any(|name| unescaped.contains(name)) {
            let marked = text.replace("\\,", "\0");
            let mut fields: Vec<_> = marked.split(',').map(|field| field.replace('\0', ",")).collect();
            let (last, mut custom) = (fields.pop().unwrap_or_default(), Vec::new());
            for field in fields {
                let mut set = places(&field, &custom)?.concat();
                set.sort_unstable();
                set.dedup();
                custom.push(set);
            }
            places(&last, &custom)?
        } else {
            places(text, &[])?
        };
        if !(1..=LONGEST).contains(&places.len()) {
            return Err(MaskError(format!("a mask has from 1 to {LONGEST} places")));
        }
        let count = places.iter().try_fold(1u64, |count, choices| count.checked_mul(choices.len() as u64));
        Ok(Self { places, count: count.ok_or_else(|| MaskError("it stands for 2⁶⁴ keys or more".into()))? })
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
