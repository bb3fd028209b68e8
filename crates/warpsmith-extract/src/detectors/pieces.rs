//! Joins a flag that was cut into pieces and spread over a file.

use warpsmith_text::language::{legibility};
use warpsmith_text::flag;

use super::Detector;
use crate::Error;
use crate::pipeline::{Artifact, Claim, Context, Origin, Step};

pub(super) static DETECTOR: Detector = Detector::new(
    "pieces",
    "Joins a flag whose start, middle and end stand in different fields, members or findings. The middle pieces are \
     taken in the order in which they are met.",
    |artifact| artifact.is_text() && !artifact.origin.is_incidental && artifact.len() <= LONGEST_TEXT,
    collect,
)
.finishing(join);

const LONGEST_TEXT: usize = 1 << 13;
const MOST_MIDDLES: usize = 8;

/// The pieces so far, each with the steps that lead to it.
#[derive(Default)]
struct Pieces {
    starts: Vec<Piece>,
    middles: Vec<Piece>,
    ends: Vec<Piece>,
}

type Piece = (String, Vec<String>);

fn collect(artifact: &Artifact, context: &mut Context) -> Result<(), Error> {
    let Ok(text) = str::from_utf8(artifact) else { return Ok(()) };
    // Source code has braces that open on one line and close on another.
    if text.matches(['{', '}']).count() > 2 {
        return Ok(());
    }
    let is_body = |body: &str| body.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-!?@$".contains(&byte));
    let pieces = context.notes::<Pieces>();
    for word in text.split([' ', '\t', '\r', '\n', '\0', '"', '\'', ':']).filter(|word| word.len() >= 3) {
        let list = match (word.split_once('{'), word.strip_suffix('}')) {
            (Some((name, body)), None) if flag::is_known_name(name.as_bytes()) && is_body(name) && is_body(body) => {
                &mut pieces.starts
            }
            (None, Some(body)) if is_body(body) => &mut pieces.ends,
            (None, None) if is_body(word) && is_middle(word, text, artifact.origin.is_deliberate) => {
                &mut pieces.middles
            }
            _ => continue,
        };
        let start = word.as_ptr().addr() - text.as_ptr().addr();
        if list.len() <= MOST_MIDDLES && list.iter().all(|(other, _)| other != word) {
            list.push((word.to_owned(), artifact.origin.stretch(start..start + word.len(), text.len()).steps));
        }
    }
    Ok(())
}

/// A middle has no brace to show, so it must be spelt as only flags are.
fn is_middle(word: &str, text: &str, is_deliberate: bool) -> bool {
    let is_leet =
        flag::leet_digits(word) >= if word.len() + 16 >= text.len() { 1 } else { 2 } && word.contains(['_', '-']);
    let is_cut = is_deliberate && word.len() > 3 && (word.starts_with('_') || word.ends_with('_'));
    // Dates and identifiers have no small letter past f.
    (is_leet || is_cut) && word.bytes().any(|byte| byte > b'f')
}

fn join(context: &mut Context) -> Result<(), Error> {
    let Pieces { starts, middles, ends } = std::mem::take(context.notes::<Pieces>());
    let ([start], [end]) = (&starts[..], &ends[..]) else { return Ok(()) };
    let middles = middles.iter().filter(|_| middles.len() <= MOST_MIDDLES);
    let (texts, chains): (String, Vec<_>) =
        [start].into_iter().chain(middles).chain([end]).map(|(text, steps)| (&**text, &steps[..])).unzip();
    let whole = Origin { part: Some(crate::layout::FILE.into()), ..Origin::default() };
    let origin = Origin {
        guess: Some("other pieces may belong between these, or their order may differ".into()),
        ..whole.derived(Step::joining(Step::JOIN, &chains), 1, &format!("joined from {} pieces", chains.len()))
    };
    let evidence = legibility(texts.as_bytes());
    context.report(texts.into(), &origin, Claim::text(evidence));
    Ok(())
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
}
