//! Layouts to and from their names.

use std::fmt;
use std::str::FromStr;

use super::{Channel, Layout, Order, Pick, low_bits};

/// Why a layout cannot be read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum LayoutError {
    /// The name is not a layout's.
    #[error("{word:?} {problem}; a layout looks like b1,rgb,lsb,xy")]
    Name {
        /// The part of the name at fault.
        word: String,
        /// What is wrong with it.
        problem: &'static str,
    },
    /// The layout asks for a channel, byte or part that the file does not have.
    #[error("the file has no {0}")]
    Absent(String),
}

const LETTERS: [(char, Channel); 5] =
    [('r', Channel::Red), ('g', Channel::Green), ('b', Channel::Blue), ('a', Channel::Alpha), ('i', Channel::Index)];

/// More channels than any picture has, which bounds the work that a name can ask for.
const MOST_CHANNELS: usize = 8;

fn channel(letter: char) -> Option<Channel> {
    LETTERS.iter().find(|(known, _)| *known == letter).map(|(_, channel)| *channel)
}

/// `rgb`, or `c2` for a recording.
fn channels(word: &str) -> Option<Vec<Channel>> {
    match word.strip_prefix('c') {
        Some(number) => Some(vec![Channel::Track(number.parse().ok().filter(|&number| number > 0)?)]),
        None => word.chars().map(channel).collect::<Option<Vec<_>>>().filter(|all| !all.is_empty()),
    }
}

/// `r3g2b3`.
fn counted_channels(word: &str) -> Option<Vec<Pick>> {
    let pick = |pair: &[u8]| match *pair {
        [letter, count @ b'1'..=b'8'] => {
            Some(Pick { channel: channel(letter.into())?, mask: low_bits((count - b'0').into()) })
        }
        _ => None,
    };
    word.as_bytes().chunks(2).map(pick).collect()
}

/// What stands between the `b` and the optional `p` of `b3p`, `b0x80` or `b00010000`, or before the `b` of `3b`.
fn bits_word(word: &str) -> Option<(&str, bool)> {
    let (word, aligned) = word.strip_suffix('p').map_or((word, false), |rest| (rest, true));
    let number = word.strip_prefix('b').or_else(|| word.strip_suffix('b'))?;
    let is_number = number.starts_with(|first: char| first.is_ascii_digit()) && !number.contains(['r', 'g']);
    is_number.then_some((number, aligned))
}

/// As in zsteg, a number made of zeros and ones is a binary mask, and any other a count.
fn mask(number: &str) -> Option<u8> {
    let mask = match (number.strip_prefix("0x"), number.as_bytes()) {
        (Some(hex), _) => u8::from_str_radix(hex, 16).ok()?,
        (None, [count @ b'1'..=b'8']) => low_bits((count - b'0').into()),
        (None, _) => u8::from_str_radix(number.strip_prefix("0b").unwrap_or(number), 2).ok()?,
    };
    (mask != 0).then_some(mask)
}

fn order(word: &str) -> Option<Order> {
    let (columns_first, across, down) = match *word.as_bytes() {
        [across @ (b'x' | b'X' | b'b' | b'B'), down @ (b'y' | b'Y')] => (false, across, down),
        [down @ (b'y' | b'Y'), across @ (b'x' | b'X' | b'b' | b'B')] => (true, across, down),
        _ => return None,
    };
    let (right_to_left, bottom_up) = (across.is_ascii_uppercase(), down.is_ascii_uppercase());
    Some(Order { stored: across.eq_ignore_ascii_case(&b'b'), columns_first, right_to_left, bottom_up })
}

/// What a name that leaves it unsaid means.
#[derive(Clone, Copy)]
pub enum Unstated {
    /// Pixels are read in this order, and the bits must be given.
    Order(Order),
    /// With no bits given, the stored bytes are read whole.
    WholeBytes,
}

impl FromStr for Layout {
    type Err = LayoutError;

    fn from_str(name: &str) -> Result<Self, LayoutError> {
        Self::parse(name, Unstated::Order(Order::ROWS))
    }
}

impl Layout {
    pub fn parse(name: &str, unstated: Unstated) -> Result<Self, LayoutError> {
        let error = |word: &str, problem| LayoutError::Name { word: word.to_owned(), problem };
        let mut layout = Self::plain();
        let (mut bits, mut listed, mut counted, mut walk, mut msb) = (None, None, None, None, None);
        for word in name.split(',').map(str::trim) {
            // Letter case means something in an order, and nothing elsewhere.
            let lower = word.to_ascii_lowercase();
            let repeated = match &*lower {
                "lsb" | "msb" => msb.replace(lower == "msb").is_some(),
                "prime" => std::mem::replace(&mut layout.prime, true),
                "inverted" => std::mem::replace(&mut layout.inverted, true),
                "lowfirst" => std::mem::replace(&mut layout.low_first, true),
                "planar" => std::mem::replace(&mut layout.planar, true),
                _ if let Some(Ok(byte)) = lower.strip_prefix("byte").map(str::parse) => {
                    std::mem::replace(&mut layout.byte, byte) != 0
                }
                _ if let Some(order) = order(word) => walk.replace(order).is_some(),
                _ if let Some(channels) = channels(&lower) => listed.replace(channels).is_some() || counted.is_some(),
                _ if let Some((number, aligned)) = bits_word(&lower) => {
                    layout.pixel_aligned = aligned;
                    let mask = mask(number).ok_or_else(|| error(word, "is not 1 to 8 bits, nor an 8-bit mask"))?;
                    bits.replace(mask).is_some()
                }
                _ if let Some(picks @ [_, ..]) = counted_channels(&lower).as_deref() => {
                    counted.replace(picks.to_vec()).is_some() || listed.is_some()
                }
                _ => return Err(error(word, "is not a bit count, channel list, packing or order")),
            };
            if repeated {
                return Err(error(word, "repeats or contradicts an earlier part"));
            }
        }

        let whole_part =
            matches!(unstated, Unstated::WholeBytes) && bits.is_none() && listed.is_none() && counted.is_none();
        layout.order = walk.unwrap_or(match unstated {
            Unstated::Order(order) => order,
            Unstated::WholeBytes if whole_part => Order::STORED,
            Unstated::WholeBytes => Order::ROWS,
        });
        layout.msb = msb == Some(true);
        layout.picks = match (counted, bits) {
            (Some(picks), None) => picks,
            (Some(_), Some(_)) => return Err(error(name, "gives a bit count twice")),
            (None, Some(mask)) => Self::new(mask, listed.as_deref().unwrap_or(&[Channel::Every]), layout.order).picks,
            (None, None) if whole_part => layout.picks,
            (None, None) => return Err(error(name, "gives no bit count")),
        };
        if layout.picks.len() > MOST_CHANNELS {
            return Err(error(name, "has more than 8 channels"));
        }
        if layout.order.stored {
            // Stored bytes have neither channels nor pixels, and zsteg ignores both here.
            (layout.picks, layout.pixel_aligned) = (vec![Pick { channel: Channel::Every, ..layout.picks[0] }], false);
        }
        Ok(layout)
    }
}

impl fmt::Display for Layout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let aligned = if self.pixel_aligned { "p" } else { "" };
        let mut words = match self.mask() {
            Some(mask) if mask == low_bits(mask.count_ones()) => vec![format!("b{}{aligned}", mask.count_ones())],
            Some(mask) => vec![format!("b0x{mask:02x}{aligned}")],
            None => Vec::new(),
        };
        let pick = |pick: &Pick| match self.mask() {
            Some(_) => pick.channel.to_string(),
            None => format!("{}{}", pick.channel, pick.mask.count_ones()),
        };
        words.push(self.picks.iter().map(pick).collect());
        words.extend([if self.msb { "msb" } else { "lsb" }.to_owned(), self.order.to_string()]);
        let flags =
            [(self.prime, "prime"), (self.planar, "planar"), (self.low_first, "lowfirst"), (self.inverted, "inverted")];
        words.extend(flags.iter().filter(|(set, _)| *set).map(|(_, word)| (*word).to_owned()));
        words.extend((self.byte > 0).then(|| format!("byte{}", self.byte)));
        words.retain(|word| !word.is_empty());
        f.pad(&words.join(","))
    }
}

impl fmt::Display for Channel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Track(number) => write!(f, "c{number}"),
            _ => {
                LETTERS.iter().filter(|(_, channel)| channel == self).try_for_each(|(letter, _)| write!(f, "{letter}"))
            }
        }
    }
}

impl fmt::Display for Order {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let letter = |letter: char, backwards| if backwards { letter.to_ascii_uppercase() } else { letter };
        let (across, down) =
            (letter(if self.stored { 'b' } else { 'x' }, self.right_to_left), letter('y', self.bottom_up));
        if self.columns_first { write!(f, "{down}{across}") } else { write!(f, "{across}{down}") }
    }
}

#[cfg(test)]
mod tests {
    use super::Layout;

    fn canonical(name: &str) -> String {
        name.parse::<Layout>().map_or_else(|error| error.to_string(), |layout| layout.to_string())
    }

    #[test]
    fn canonical_names_come_back_unchanged() {
        let names = [
            "b1,rgb,lsb,xy",
            "b3p,abgr,msb,Yx,prime",
            "b0x80,b,lsb,XY",
            "r3g2b3,lsb,xy",
            "b3g2r3,msb,yx",
            "b2,lsb,bY",
            "b2,grb,lsb,xy,planar,lowfirst,inverted",
            "b1,c2,lsb,xy,byte1",
            "b1,i,lsb,xy",
        ];
        for name in names {
            assert_eq!(canonical(name), name);
        }
    }

    #[test]
    fn other_spellings_mean_the_same() {
        let pairs = [
            ("1b,rgb,lsb", "b1,rgb,lsb,xy"),
            ("xY, MSB, BGR, B2", "b2,bgr,msb,xY"),
            ("b10,r,lsb,xy", "b0x02,r,lsb,xy"),
            ("b00001111,r,lsb,xy", "b4,r,lsb,xy"),
            ("b0b101,g", "b0x05,g,lsb,xy"),
            ("r2g2,lsb,xy", "b2,rg,lsb,xy"),
            ("b3p,rgb,lsb,bY", "b3,lsb,bY"),
        ];
        for (name, expected) in pairs {
            assert_eq!(canonical(name), expected);
        }
    }

    #[test]
    fn bad_names_say_which_word_is_wrong() {
        let cases = [
            ("b9,rgb,lsb,xy", "\"b9\" is not 1 to 8 bits"),
            ("b0,rgb", "\"b0\" is not 1 to 8 bits"),
            ("b1,rgx,lsb,xy", "\"rgx\" is not a bit count"),
            ("b1,rgb,lsb,msb", "\"msb\" repeats or contradicts"),
            ("rgb,lsb,xy", "gives no bit count"),
            ("b1,r3g2b3", "gives a bit count twice"),
            ("", "\"\" is not a bit count"),
        ];
        for (name, expected) in cases {
            assert!(canonical(name).contains(expected), "{name}: {}", canonical(name));
        }
    }
}
