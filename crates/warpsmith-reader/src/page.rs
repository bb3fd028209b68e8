//! Reads all lines of a picture, with the most care for those that may hold an answer, and puts them in order.

use warpsmith_media::image::{Raster, Rect};
use warpsmith_runtime::Result;

use crate::finder;
use crate::line::{Doubt, Line};
use crate::networks::Gpu;
use crate::pyramid::Pyramid;
use crate::spelling::Letter;
use crate::strip::{Framing, Strip};

/// What is written in a picture.
#[derive(Clone, Debug, Default)]
pub struct Page {
    /// In the order of reading.
    pub lines: Vec<Line>,
}

/// How many columns of cuts are read a second time for each picture and each four of its megapixels, and how many are
/// studied. A flag has some 500.
const REREAD: usize = 2500;
const STUDIED: usize = 1500;

/// Reads a picture on the CPU.
pub fn read(picture: &Raster) -> Page {
    read_where(None, picture, |_| true).expect("only a GPU can fail")
}

/// Reads the lines of a picture whose areas pass a test. The page is the same with a `gpu` as without.
///
/// # Errors
/// If the GPU fails.
pub fn read_where(gpu: Option<Gpu>, picture: &Raster, counts: impl Fn(Rect) -> bool) -> Result<Page> {
    let pyramid = Pyramid::of(picture, gpu);
    let mut strips = finder::strips(&pyramid)?;
    strips.retain(|own| own.area().overlaps(picture.bounds()) && counts(own.area().grown([0, 0], picture.bounds())));
    let mut lines = in_order(Line::skimmed(&pyramid, strips)?);
    let shares = 1 + picture.bounds().area() / 4_000_000;
    Line::reread(&pyramid, chosen(&mut lines, Promise::Writing, REREAD * shares))?;
    lines.retain(|line| !line.letters.is_empty() && line.evidence() > -0.1 * line.letters.len() as f32);
    let mut lines = in_order(without_overlaps(lines));
    Line::study(&pyramid, chosen(&mut lines, Promise::Token, STUDIED * shares))?;
    Ok(Page { lines })
}

/// What a line may be, from the least to the most worth reading exactly.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Promise {
    Texture,
    Writing,
    /// A long run with no space, such as hex.
    Token,
    /// A word with a brace right after it, or what follows one that is still open.
    Braces,
    /// The same, or any line, with a name that flags have.
    Named,
}

/// The most promising lines, as far as their cuts have no more than `columns` together.
fn chosen(lines: &mut [Line], least: Promise, mut columns: usize) -> Vec<&mut Line> {
    /// A flag is broken over no more lines than this.
    const MOST_LINES: usize = 12;
    let mut open = (0, Promise::Texture);
    let mut promise = |line: &Line| {
        let text = line.text().to_ascii_lowercase();
        let brace = text
            .as_bytes()
            .windows(2)
            .position(|pair| pair[0] != b' ' && pair[1] == b'{')
            .or(text.find('{').filter(|&at| at == 0 && text.len() > 1));
        let own = match () {
            () if text.contains("flag") || text.contains("ctf") => Promise::Named,
            () if brace.is_some() => Promise::Braces,
            () if text.split(' ').any(|word| word.len() >= 14) && line.evidence() > 3.0 => Promise::Token,
            () if line.evidence() >= 2.0 || line.strip.odds > 0.96 => Promise::Writing,
            () => Promise::Texture,
        };
        let promise = if open.0 > 0 { own.max(open.1) } else { own };
        open = match (text.contains('}'), brace) {
            (true, _) => (0, own),
            (false, Some(_)) => (MOST_LINES, own),
            (false, None) => (open.0.max(1) - 1, open.1),
        };
        promise
    };
    let mut ranked: Vec<_> =
        lines.iter_mut().map(|line| (promise(line), line)).filter(|(own, _)| *own >= least).collect();
    ranked.sort_by(|a, b| b.0.cmp(&a.0).then(b.1.strip.merit().total_cmp(&a.1.strip.merit())));
    // The best line is taken however long it is.
    ranked.retain(|(_, line)| {
        let has_room = columns > 0;
        columns = columns.saturating_sub(line.strip.columns(Framing::USUAL));
        has_room
    });
    ranked.into_iter().map(|(_, line)| line).collect()
}

/// The strokes of large letters pass for small writing, and a block of small writing for a line of large letters.
fn without_overlaps(mut lines: Vec<Line>) -> Vec<Line> {
    lines.sort_by(|a, b| b.evidence().total_cmp(&a.evidence()));
    let lies_on = |line: &Strip, other: &Strip| {
        let [along, down] = other.locate(line.centre());
        (0.0..other.length()).contains(&along) && down.abs() < 0.6 * other.height.abs()
    };
    let mut kept = Vec::<Line>::new();
    for line in lines {
        let mut near = kept.iter().filter(|other| other.area.overlaps(line.area));
        if !near.any(|other| lies_on(&line.strip, &other.strip) || lies_on(&other.strip, &line.strip)) {
            kept.push(line);
        }
    }
    kept
}

/// Row by row, as the line that is read best runs.
fn in_order(mut lines: Vec<Line>) -> Vec<Line> {
    let Some(main) = lines.iter().max_by(|a, b| a.evidence().total_cmp(&b.evidence())).map(|line| line.strip.clone())
    else {
        return lines;
    };
    let place = |line: &Line| main.locate(line.strip.centre());
    lines.sort_by(|a, b| place(a)[1].total_cmp(&place(b)[1]));
    let is_level =
        |a: &Line, b: &Line| place(b)[1] - place(a)[1] < 0.5 * a.strip.height.abs().min(b.strip.height.abs());
    for row in lines.chunk_by_mut(is_level) {
        row.sort_by(|a, b| place(a)[0].total_cmp(&place(b)[0]));
    }
    lines
}

impl Page {
    /// One line for each of its own, but that what stands in the braces of a flag is closed up.
    pub fn text(&self) -> String {
        self.letters().iter().map(|letter| char::from(letter.character)).collect()
    }

    /// The characters of its [text](Self::text) that may be others.
    pub fn doubts(&self) -> Vec<Doubt> {
        let doubtful = self.letters().into_iter().enumerate().filter(|(_, letter)| letter.odds < 0.93);
        doubtful.map(|(place, letter)| Doubt { place, rival: letter.rival.into() }).collect()
    }

    /// The area that its clear lines take, and their evidence.
    pub fn clear_writing(&self) -> Option<(Rect, f32)> {
        let clear = self.lines.iter().filter(|line| line.is_clear()).map(|line| (line.area, line.evidence()));
        clear.reduce(|a, b| (a.0.union(b.0), a.1 + b.1))
    }

    fn letters(&self) -> Vec<Letter> {
        let end = Letter { character: b'\n', odds: 1.0, rival: b'\n', place: 1.0 };
        let mut letters: Vec<_> =
            self.lines.iter().flat_map(|line| line.letters.iter().copied().chain([end])).collect();
        let text: Vec<_> = letters.iter().map(|letter| letter.character).collect();
        let mut is_kept = vec![true; text.len()];
        for span in (0..text.len()).filter(|&at| text[at] == b'{').filter_map(|brace| closed_up(&text, brace)) {
            span.for_each(|at| is_kept[at] &= !text[at].is_ascii_whitespace());
        }
        let mut is_kept = is_kept.into_iter();
        letters.retain(|_| is_kept.next() == Some(true));
        letters
    }
}

/// The stretch around a brace in which gaps are only those of the layout. Flags have underscores where prose has spaces,
/// and none of the punctuation that a block of code has.
fn closed_up(text: &[u8], brace: usize) -> Option<std::ops::Range<usize>> {
    const LONGEST: usize = 300;
    let length = text[brace + 1..].iter().take(LONGEST).position(|own| b"{}".contains(own))?;
    let (body, before) = (&text[brace + 1..][..length], &text[..brace]);
    let count = |signs: &[u8]| body.iter().filter(|own| signs.contains(own)).count();
    (text[brace + 1 + length] == b'}' && count(b";=(:,\"") == 0).then_some(())?;
    let is_word = |text: &[u8]| text.last().is_some_and(u8::is_ascii_alphanumeric);
    let (spaces, is_spaced_out) = (count(b" "), 3 * count(b" \n") > body.len());
    (spaces == 0 || spaces <= count(b"_") || is_spaced_out).then_some(())?;
    let start = match before {
        // The name is spaced out too.
        _ if is_spaced_out => {
            let pairs = before
                .rchunks_exact(2)
                .take_while(|pair| pair[0].is_ascii_alphabetic() && pair[1].is_ascii_whitespace());
            brace - 2 * pairs.count()
        }
        _ if is_word(before) => brace,
        // A narrow column breaks a flag anywhere. A block of code has its brace alone on the line.
        [name @ .., b'\n'] if is_word(name) && body.trim_ascii_start() == body => brace - 1,
        // A program has a space there, but hardly one long name alone in its braces.
        [name @ .., _] if is_word(name) && count(b"_") >= 2 && body.trim_ascii() == body => brace - 1,
        _ => return None,
    };
    Some(start..brace + 1 + length)
}

#[cfg(test)]
mod tests {
    use super::closed_up;

    #[test]
    fn a_flag_is_closed_up_and_code_is_not() {
        let closed = |text: &str| {
            let span = closed_up(text.as_bytes(), text.find('{').unwrap()).unwrap_or(0..0);
            let kept = text.char_indices().filter(|(at, own)| !span.contains(at) || !own.is_whitespace());
            kept.map(|(_, own)| own).collect::<String>()
        };
        assert_eq!(closed("it is flag{one_\ntwo _three}\nend"), "it is flag{one_two_three}\nend");
        assert_eq!(closed("flag\n{one\n_two}"), "flag{one_two}");
        assert_eq!(closed("c t f { a b 1 2 }"), "ctf{ab12}");
        assert_eq!(closed("ctf {one_two_three}"), "ctf{one_two_three}");
        for text in ["flag{two words here}", "if flag {\nreturn_at_once\n}", "a{\ntop:0;\n}"] {
            assert_eq!(closed(text), text);
        }
    }
}
