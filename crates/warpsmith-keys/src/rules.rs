//! Rules that vary a word, in hashcat's notation.

use std::sync::Arc;

/// Rules, each of which makes one key of a word. There is at least one.
#[derive(Clone, Debug)]
pub struct Rules(Arc<[Vec<Function>]>);

/// Why a text is no list of rules.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct RuleError(String);

/// Its sign, and its arguments: each a position or a byte.
#[derive(Clone, Copy, Debug)]
struct Function(u8, [u8; 2]);

/// A function that would make a word this long leaves it as it is.
const TOO_LONG: usize = 256;

/// `N` for each argument that is a position, and `X` for each that is a byte.
fn arguments(sign: u8) -> Option<&'static str> {
    let kinds =
        [("", ":lucCtrdf{}[]qkKE"), ("N", "TpD'zZLR+-.,yY"), ("X", "$^@e"), ("NN", "xO*"), ("NX", "io3"), ("XX", "s")];
    kinds.into_iter().find(|(_, signs)| signs.as_bytes().contains(&sign)).map(|(kinds, _)| kinds)
}

fn parse_rule(line: &[u8]) -> Result<Vec<Function>, String> {
    let (mut rest, mut functions) = (line, Vec::new());
    while let [sign, after @ ..] = rest {
        rest = after;
        if *sign == b' ' {
            continue;
        }
        let shown = char::from(*sign);
        let kinds =
            arguments(*sign).ok_or_else(|| format!("{shown:?} is no function that a file of rules may have"))?;
        let mut values = [0; 2];
        for (kind, value) in kinds.bytes().zip(&mut values) {
            let escaped =
                rest.strip_prefix(b"\\x").and_then(|own| data_encoding::HEXLOWER_PERMISSIVE.decode(own.get(..2)?).ok());
            let (byte, length) = escaped.map_or((rest.first().copied(), 1), |bytes| (Some(bytes[0]), 4));
            let position =
                |byte: u8| char::from(byte).to_digit(36).filter(|_| !byte.is_ascii_lowercase()).map(|own| own as u8);
            *value = match kind {
                b'N' => byte
                    .and_then(position)
                    .ok_or_else(|| format!("{shown:?} needs a position from 0 to 9 or A to Z"))?,
                _ => byte.ok_or_else(|| format!("{shown:?} needs a character"))?,
            };
            rest = &rest[length..];
        }
        functions.push(Function(*sign, values));
    }
    Ok(functions)
}

impl Rules {
    /// One rule to a line. Empty lines and those that start with `#` are left out.
    ///
    /// # Errors
    /// If a line is no rule, or there are none.
    pub fn parse(text: &[u8]) -> Result<Self, RuleError> {
        let lines = (1..).zip(text.split(|&byte| byte == b'\n').map(|line| line.strip_suffix(b"\r").unwrap_or(line)));
        let rules = lines.filter(|(_, line)| !line.trim_ascii().is_empty() && line[0] != b'#');
        let parse = |(number, line): (usize, _)| {
            parse_rule(line).map_err(|problem| RuleError(format!("line {number}: {problem}")))
        };
        let rules: Arc<[_]> = rules.map(parse).collect::<Result<_, _>>()?;
        if rules.is_empty() { Err(RuleError("it has no rules".into())) } else { Ok(Self(rules)) }
    }

    /// Each of these rules followed by each of the `next`, as hashcat joins several files.
    ///
    /// # Errors
    /// If that makes too many.
    pub fn then(&self, next: &Self) -> Result<Self, RuleError> {
        const MOST: usize = 1 << 22;
        if self.len().saturating_mul(next.len()) > MOST {
            return Err(RuleError(format!("the files together make more than {MOST} rules")));
        }
        Ok(Self(
            next.0.iter().flat_map(|second| self.0.iter().map(move |first| [&first[..], second].concat())).collect(),
        ))
    }

    pub(crate) fn len(&self) -> usize {
        self.0.len()
    }

    /// Shows what each rule makes of the word.
    pub(crate) fn for_each(&self, word: &[u8], mut visit: impl FnMut(&[u8])) {
        let mut key = Vec::new();
        for rule in self.0.iter() {
            word.clone_into(&mut key);
            rule.iter().for_each(|function| _ = function.apply(&mut key));
            visit(&key);
        }
    }

    #[cfg(test)]
    pub(crate) fn apply(&self, word: &[u8]) -> impl Iterator<Item = Vec<u8>> {
        let mut keys = Vec::new();
        self.for_each(word, |key| keys.push(key.to_vec()));
        keys.into_iter()
    }
}

fn toggle(byte: &mut u8) {
    *byte ^= if byte.is_ascii_alphabetic() { 0x20 } else { 0 };
}

impl Function {
    /// A function whose positions lie outside the word gives nothing, and leaves the word as it is.
    fn apply(self, word: &mut Vec<u8>) -> Option<()> {
        let (Self(sign, [x, y]), length) = (self, word.len());
        let (n, m) = (usize::from(x), usize::from(y));
        let insert = |word: &mut Vec<u8>, at: usize, more: Vec<u8>| {
            (at <= length && length + more.len() < TOO_LONG).then(|| _ = word.splice(at..at, more))
        };
        match sign {
            b'l' => word.make_ascii_lowercase(),
            b'u' => word.make_ascii_uppercase(),
            b'c' | b'C' => {
                word.make_ascii_lowercase();
                word.iter_mut()
                    .enumerate()
                    .filter(|(at, _)| (*at == 0) == (sign == b'c'))
                    .for_each(|(_, own)| toggle(own));
            }
            b'E' | b'e' => {
                let (separator, mut is_first) = (if sign == b'E' { b' ' } else { x }, true);
                for byte in word {
                    let is_separator = *byte == separator;
                    *byte = if is_first { byte.to_ascii_uppercase() } else { byte.to_ascii_lowercase() };
                    is_first = is_separator;
                }
            }
            b't' => word.iter_mut().for_each(toggle),
            b'T' => toggle(word.get_mut(n)?),
            b'3' => {
                let separator = memchr::memchr_iter(y, word).nth(n)?;
                toggle(word.get_mut(separator + 1)?);
            }
            b'r' => word.reverse(),
            b'{' => word.rotate_left(length.min(1)),
            b'}' => word.rotate_right(length.min(1)),
            b'k' => word.get_mut(..2)?.reverse(),
            b'K' => word[length.checked_sub(2)?..].reverse(),
            b'*' => (n.max(m) < length).then(|| word.swap(n, m))?,
            b'$' => insert(word, length, vec![x])?,
            b'^' => insert(word, 0, vec![x])?,
            b'i' => insert(word, n, vec![y])?,
            b'd' => insert(word, length, word.clone())?,
            b'p' => insert(word, length, word.repeat(n))?,
            b'f' => insert(word, length, word.iter().rev().copied().collect())?,
            b'z' => insert(word, 0, vec![*word.first()?; n])?,
            b'Z' => insert(word, length, vec![*word.last()?; n])?,
            b'y' => insert(word, 0, word.get(..n)?.to_vec())?,
            b'Y' => insert(word, length, word[length.checked_sub(n)?..].to_vec())?,
            b'q' if 2 * length < TOO_LONG => *word = word.iter().flat_map(|&byte| [byte; 2]).collect(),
            b'[' => (length > 0).then(|| _ = word.remove(0))?,
            b']' => _ = word.pop(),
            b'D' => (n < length).then(|| _ = word.remove(n))?,
            b'x' => *word = word.get(n..n + m).filter(|_| n < length)?.to_vec(),
            b'O' => (n + m <= length).then(|| _ = word.drain(n..n + m))?,
            b'\'' => word.truncate(n),
            b'@' => word.retain(|&byte| byte != x),
            b's' => word.iter_mut().filter(|byte| **byte == x).for_each(|byte| *byte = y),
            b'o' => *word.get_mut(n)? = y,
            b'L' => *word.get_mut(n)? <<= 1,
            b'R' => *word.get_mut(n)? >>= 1,
            b'+' => word[n] = word.get(n)?.wrapping_add(1),
            b'-' => word[n] = word.get(n)?.wrapping_sub(1),
            b'.' => word[n] = *word.get(n + 1)?,
            b',' => word[n] = *word.get(n.checked_sub(1)?).filter(|_| n < length)?,
            _ => {}
        }
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use super::Rules;

    /// The results are what `hashcat --stdout` 6.2.6 prints.
    #[test]
    fn each_function_does_what_hashcats_does() {
        let cases = ":=p@ss W0rd;l=p@ss w0rd;u=P@SS W0RD;c=P@ss w0rd;C=p@SS W0RD;t=P@SS w0RD;T2=p@Ss W0rd;TZ=p@ss W0rd;\
            r=dr0W ss@p;d=p@ss W0rdp@ss W0rd;p2=p@ss W0rdp@ss W0rdp@ss W0rd;f=p@ss W0rddr0W ss@p;{=@ss W0rdp;\
            }=dp@ss W0r;$1=p@ss W0rd1;^1=1p@ss W0rd;[=@ss W0rd;]=p@ss W0r;D3=p@s W0rd;x04=p@ss;x68=p@ss W0rd;\
            O12=ps W0rd;i4!=p@ss! W0rd;iA!=p@ss W0rd;o3$=p@s$ W0rd;'6=p@ss W;ss$=p@$$ W0rd;@s=p@ W0rd;\
            z2=ppp@ss W0rd;Z2=p@ss W0rddd;q=pp@@ssss  WW00rrdd;k=@pss W0rd;K=p@ss W0dr;*34=p@s sW0rd;\
            R2=p@9s W0rd;+2=p@ts W0rd;-1=p?ss W0rd;.1=psss W0rd;,1=ppss W0rd;,0=p@ss W0rd;y2=p@p@ss W0rd;\
            Y2=p@ss W0rdrd;E=P@ss W0rd;es=P@sS w0rd;30s=p@sS W0rd;$\\x41=p@ss W0rdA;";
        for (rule, expected) in cases.split(';').filter_map(|case| case.trim_start().split_once('=')) {
            let keys: Vec<_> = Rules::parse(rule.as_bytes()).unwrap().apply(b"p@ss W0rd").collect();
            assert_eq!(keys, [expected.as_bytes()], "{rule}");
        }
    }

    #[test]
    fn a_mistake_is_told_with_its_line() {
        let problem = |text: &[u8]| Rules::parse(text).unwrap_err().to_string();
        assert_eq!(problem(b"# first\r\nc $1\r\nTz"), "line 3: 'T' needs a position from 0 to 9 or A to Z");
        assert!(problem(b"M").contains("no function") && problem(b"s1").contains("a character"));
        assert_eq!(problem(b"\n# none\n"), "it has no rules");
    }

    #[test]
    fn no_rule_fails_on_any_word() {
        let mut random = fastrand::Rng::with_seed(1);
        let rules = std::iter::repeat_with(|| Rules::parse(&[(); 3].map(|()| random.u8(b'!'..=b'}')))).take(200_000);
        for rules in rules.flatten() {
            assert!(
                [&b""[..], b"a", b"abc", &[b'a'; 255]]
                    .iter()
                    .flat_map(|word| rules.apply(word))
                    .all(|key| key.len() < 256)
            );
        }
    }
}
