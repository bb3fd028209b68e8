//! Joins a flag that was cut into pieces and spread over a file.

use warpsmith_text::flag;
use warpsmith_text::language::legibility;

use super::{Detector, PIECES};
use crate::Error;
use crate::search::{Claim, Node, Origin, Proposals};
use crate::step::joining;
use crate::value::Joint;

pub(super) static DETECTOR: Detector = Detector::new(
    PIECES,
    "Joins a flag whose start, middle and end stand in different fields, members or findings. The middle pieces are \
     taken in the order in which they are met.",
    |node| node.is_text() && !node.origin.is_incidental() && node.bytes().len() <= LONGEST_TEXT,
    collect,
);

const LONGEST_TEXT: usize = 1 << 13;
const MOST_MIDDLES: usize = 8;

pub(super) const DOUBT: &str = "other pieces may belong between these, or their order may differ";

/// A word that may be a part of a flag.
pub(crate) struct Piece {
    role: Role,
    word: String,
    origin: Origin,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Role {
    Start,
    Middle,
    End,
}

/// The pieces of one file so far.
#[derive(Default)]
pub(crate) struct Pieces(Vec<Piece>);

fn collect(node: &Node, out: &mut Proposals) -> Result<(), Error> {
    let Ok(text) = str::from_utf8(node.bytes()) else { return Ok(()) };
    // Source code has braces that open on one line and close on another.
    if text.matches(['{', '}']).count() > 2 {
        return Ok(());
    }
    let is_body = |body: &str| body.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-!?@$".contains(&byte));
    let words = text.split([' ', '\t', '\r', '\n', '\0', '"', '\'', ':']).map(|own| own.trim_end_matches(['.', ',']));
    for word in words.filter(|word| word.len() >= 3) {
        let role = match (word.split_once('{'), word.strip_suffix('}')) {
            (Some((name, body)), None) if is_start(name, body) && is_body(name) && is_body(body) => Role::Start,
            (None, Some(body)) if is_body(body) => Role::End,
            (None, None)
                if is_body(word) && is_middle(word, text, node.origin.is_deliberate() || text.contains('{')) =>
            {
                Role::Middle
            }
            _ => continue,
        };
        let start = word.as_ptr().addr() - text.as_ptr().addr();
        out.keep_piece(Piece { role, word: word.to_owned(), origin: node.stretch(start..start + word.len()).origin });
    }
    Ok(())
}

/// Under a name that is not known, it must be spelt as only flags are.
fn is_start(name: &str, body: &str) -> bool {
    flag::is_known_name(name.as_bytes()) || name.len() >= 3 && flag::leet_digits(body) >= 2 && body.contains('_')
}

/// A middle has no brace to show, so it must be spelt as only flags are.
fn is_middle(word: &str, text: &str, is_likely: bool) -> bool {
    let is_leet =
        flag::leet_digits(word) >= if word.len() + 16 >= text.len() { 1 } else { 2 } && word.contains(['_', '-']);
    let is_cut = is_likely && word.len() > 3 && (word.starts_with('_') || word.ends_with('_'));
    // Dates and identifiers have no small letter past f.
    (is_leet || is_cut) && word.bytes().any(|byte| byte > b'f')
}

impl Pieces {
    fn count(&self, role: Role) -> usize {
        self.0.iter().filter(|piece| piece.role == role).count()
    }

    pub fn add(&mut self, piece: Piece) {
        let is_joined = piece.origin.path.names_backwards().any(crate::step::Chains::are_held_by);
        if !is_joined && self.count(piece.role) <= MOST_MIDDLES && self.0.iter().all(|other| other.word != piece.word) {
            self.0.push(piece);
        }
    }

    pub fn join(mut self, out: &mut Proposals) {
        // A text that runs several fields together repeats their pieces.
        let words: Vec<_> = self.0.iter().map(|piece| piece.word.clone()).collect();
        self.0.retain(|piece| {
            !words.iter().any(|other| *other != piece.word && other.len() > 5 && piece.word.contains(other))
        });
        if self.count(Role::Start) != 1 || self.count(Role::End) != 1 {
            return;
        }
        if self.count(Role::Middle) > MOST_MIDDLES {
            self.0.retain(|piece| piece.role != Role::Middle);
        }
        self.0.sort_by_key(|piece| (piece.role, piece.origin.order));
        // A word with hyphens, between pieces that have underscores, is some other token.
        let is_joined = |piece: &Piece| piece.word.contains('_');
        if self.0.iter().filter(|piece| piece.role != Role::Middle).all(is_joined) {
            self.0.retain(|piece| is_joined(piece) || !piece.word.contains('-'));
        }
        let (text, chains): (String, Vec<_>) = self.0.iter().map(|own| (&*own.word, own.origin.path.after(0))).unzip();
        let guess = Some(DOUBT.into());
        let whole = Origin { part: Some(crate::layout::FILE.into()), guess, ..Origin::default() };
        let origin = whole.derived(joining(Joint::EndToEnd, chains), &format!("joined from {} pieces", self.0.len()));
        let claim = Claim::text(legibility(text.as_bytes()));
        out.list(Node::new(text, origin), claim);
    }
}

#[cfg(test)]
mod tests {
    use warpsmith_tests::payloads::{exif, png_with_chunk, zip};

    use crate::detectors::testing::{assert_finds, assert_quiet, search};

    #[test]
    fn fields_and_findings_make_one_flag() {
        let picture = png_with_chunk(b"eXIf", &exif(&[(270, b"and the rest: three}"), (315, b"flag{one_")]));
        let file = [picture, zip("a.txt", b"Part 2: tw0_\n")].concat();
        assert_finds(&file, "flag{one_tw0_three}", "join");
        let findings = search(&file).findings;
        assert_eq!(findings.iter().map(|finding| finding.guess.is_some()).collect::<Vec<_>>(), [false, true]);
    }

    #[test]
    fn a_start_alone_is_nothing() {
        assert_quiet(b"A flag starts with flag{ and goes on from there.\n");
    }

    #[test]
    fn a_start_with_any_name_counts_if_it_is_spelt_as_flags_are() {
        let file = |start: &[u8]| png_with_chunk(b"eXIf", &exif(&[(270, b"h4lv3s}"), (315, start)]));
        assert_finds(&file(b"PORT{c0mes_1n_"), "PORT{c0mes_1n_h4lv3s}", "join");
        assert_quiet(&file(b"table{column_name_"));
    }
}
