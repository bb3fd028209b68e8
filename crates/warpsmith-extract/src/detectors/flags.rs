//! Finds flags that stand in the clear.

use std::cmp::Reverse;
use std::ops::Range;

use warpsmith_formats::{Class, Format, Role};
use warpsmith_sweep::search::Content;
use warpsmith_text::charsets::Charset;
use warpsmith_text::flag::{self, Flag};
use warpsmith_text::language::legibility;

use super::Detector;
use super::sense::{self, Making};
use crate::Error;
use crate::search::{Claim, Kind, Node, Proposals};
use crate::step::StepKind;

pub(super) static DETECTOR: Detector = Detector::new(
    "flags",
    "Finds flags and matches of --pattern in the clear, as ASCII or UTF-16, in any bytes, and over the ends of lines in a text. Braces in source code and \
     style sheets are not flags. In a short text, `flag_…` and what follows \"the flag is\" count too.",
    |node| node.is_readable(),
    run,
)
.with_steps(&[&UNWRAP]);

static UNWRAP: StepKind<()> = StepKind::new("unwrap", "a text without its line ends", |(), value, _| {
    value.with_bytes(|text| Vec::from_iter(lines(text).flatten().copied()).into())
});

/// A text with more braces than this is written in some language that has them.
const MOST_BRACES: usize = 3;

/// Each order of UTF-16, with the place of the low byte in a unit.
const ORDERS: [(Charset, usize); 2] = [(Charset::Utf16Le, 0), (Charset::Utf16Be, 1)];

fn run(node: &Node, out: &mut Proposals) -> Result<(), Error> {
    let bytes = node.bytes();
    let is_technical = match node.kind {
        Kind::Region(Role::Internal | Role::Remains) => true,
        // An archive's members are judged by what each is.
        Kind::Raw if Format::named(node.format()).is_some_and(|own| own.class == Class::Archive) => true,
        // Samples spell letters by themselves, and the sweep weighs those against their neighbours.
        Kind::Raw => matches!(node.format(), "pnm" | "bmp" | "tga" | "tiff" | "wav" | "aiff" | "au"),
        Kind::TEXT => memchr::memchr_iter(b'{', bytes).nth(MOST_BRACES).is_some(),
        _ => false,
    };
    let wanted = out.wanted();
    let flags_in = |bytes: &[u8]| {
        // Some compilers store their strings with nothing between them.
        let is_run_in = |Flag { range, .. }: &Flag| {
            let body = bytes[range.start..range.end - 1].rsplit(|&byte| byte == b'{').next().unwrap_or_default();
            body.len() < 12
                && body.iter().all(u8::is_ascii_alphabetic)
                && bytes.get(range.end).is_some_and(u8::is_ascii_graphic)
        };
        // A shell makes several names of `CFLAGS_{KERNEL,MODULE}`.
        let is_expansion = |Flag { range, .. }: &Flag| {
            let own = &bytes[range.clone()];
            wanted.pattern.is_none() && own.contains(&b',') && memchr::memmem::find(own, b"_{").is_some()
        };
        let mut flags = wanted.flags_in(bytes);
        flags.retain(|flag| !is_expansion(flag));
        flags.retain(|flag| {
            !is_technical
                || flag.kind > flag::Kind::Plain && (node.is_text() || wanted.pattern.is_some() || !is_run_in(flag))
        });
        flags.into_iter()
    };
    let mut found: Vec<(Range<usize>, Charset)> = flags_in(bytes).map(|flag| (flag.range, Charset::Utf8)).collect();

    // Latin UTF-16 has a zero beside every letter. Amid zeros both orders read it, and the usual one is taken.
    let may_be_wide = wanted.pattern.is_some() || memchr::memmem::find_iter(bytes, b"\0{\0").next().is_some();
    for (parity, (order, low)) in (0..2).filter(|_| may_be_wide).flat_map(|parity| ORDERS.map(|order| (parity, order)))
    {
        let units = bytes[parity.min(bytes.len())..].as_chunks::<2>().0.iter();
        let letters: Vec<u8> = units.map(|unit| if unit[1 - low] == 0 { unit[low] } else { 0 }).collect();
        let widen = |Flag { range, .. }| parity + 2 * range.start..parity + 2 * range.end;
        found.extend(flags_in(&letters).map(|flag| (widen(flag), order)));
    }
    // The other order loses a letter where no zero stands beside the flag, so the longer reading comes first.
    found.sort_by_key(|(range, order)| {
        (
            *order != Charset::Utf8,
            Reverse(if *order == Charset::Utf8 { 0 } else { range.len() }),
            *order != Charset::Utf16Le,
        )
    });
    if found.is_empty() && node.is_text() && bytes.len() <= flag::LONGEST_STATEMENT && !node.origin.is_incidental() {
        // A program has names that start so, and a comment that speaks of a flag has marks around it.
        let is_plain = |answer: &Range<usize>| {
            let is_alone = answer.len() + 2 >= bytes.len();
            is_alone && node.is_written()
                || !bytes[answer.clone()].starts_with(b"flag_") && !bytes.iter().any(|own| b"#/*;=<".contains(own))
        };
        if flag::stated(bytes).iter().any(is_plain) {
            out.report(node.clone(), Claim::text(legibility(bytes)));
        }
    }
    let mut wide = Vec::new();
    for (range, encoding) in found {
        let text = encoding.lossy(&bytes[range.clone()]);
        if !wide.iter().any(|longer: &String| longer.ends_with(&text)) {
            wide.extend(Some(text.clone()).filter(|_| encoding != Charset::Utf8 && wide.len() < 64));
            let claim = Claim::new(Content::Text(encoding), legibility(text.as_bytes()));
            out.report(node.stretch(range), claim);
        }
    }
    if node.is_text() && !is_technical { report_wrapped(node, out) } else { Ok(()) }
}

/// Without the blanks at their ends.
fn lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(|own| b"\r\n".contains(own)).map(<[u8]>::trim_ascii_end)
}

/// A page breaks a long flag wherever its line is full.
fn report_wrapped(text: &Node, out: &mut Proposals) -> Result<(), Error> {
    const LONGEST: usize = 256;
    let bytes = text.bytes();
    // In a narrow column, the name is broken too.
    if bytes.len() <= 4 * LONGEST && bytes.contains(&b'{') && lines(bytes).all(|line| line.len() <= 4) {
        sense::offer(text.derived(UNWRAP.step(), "over several lines")?, Making::Picked, out);
        return Ok(());
    }
    for brace in memchr::memchr_iter(b'{', bytes).take(MOST_BRACES) {
        let name = bytes[..brace].iter().rev().take(24).take_while(|own| own.is_ascii_alphanumeric()).count();
        let Some(body) = bytes[brace..].iter().take(LONGEST).position(|&own| own == b'}') else { continue };
        let stored = brace - name..brace + body + 1;
        let is_in_words = lines(&bytes[stored.clone()]).any(|line| line.iter().any(u8::is_ascii_whitespace));
        // A block of code has a line end right after its brace.
        if lines(&bytes[stored.clone()]).count() > 1 && !is_in_words && bytes[brace + 1].is_ascii_graphic() {
            let whole = text.stretch(stored).derived(UNWRAP.step(), "over several lines")?;
            if out.wanted().flags_in(whole.bytes()).iter().any(|own| own.kind > flag::Kind::Plain) {
                let claim = Claim::text(legibility(whole.bytes()));
                out.report(whole, claim);
            }
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use warpsmith_tests::payloads::{noise, utf16, zip};

    use crate::detectors::testing::{assert_finds, assert_quiet, search};

    #[test]
    fn a_flag_may_be_wrapped_or_hold_base64() {
        assert_finds(b"Well done.\r\nHarbour{wr4pp3d_at_th \r\ne_edge}\r\n", "Harbour{wr4pp3d_at_the_edge}", "unwrap");
        assert_eq!(
            search(b"// PORT{Z2l0IGNvbW1pdCAtbSAiRXoiIQ==}\n").findings[0].flags,
            ["PORT{Z2l0IGNvbW1pdCAtbSAiRXoiIQ==}"]
        );
    }

    #[test]
    fn any_flag_is_found_among_binary_bytes() {
        let flags = [
            "flag{hi!}",
            "CTFschool{GoSkiing}",
            "myFlAg{a b}",
            "sun{r1s1ng_4g41n}",
            "acme{plain_words_only}",
            "DH{0f1e2d3c4b5a6978}",
        ];
        for (seed, flag) in (0..).zip(flags) {
            for bytes in
                [flag.as_bytes().to_vec(), utf16(flag), flag.encode_utf16().flat_map(u16::to_be_bytes).collect()]
            {
                let report = search(&[noise(900, seed), vec![0x80], bytes, noise(900, seed + 9)].concat());
                let [finding] = &report.findings[..] else { panic!("{flag}: {:?}", report.findings) };
                assert!(finding.preview == flag && finding.format == "flag", "{finding:?}");
            }
        }
    }

    #[test]
    fn an_answer_needs_no_braces_if_it_is_stated() {
        for text in ["flag_north_gate_7\n", "Well done. The flag is: north_gate_7\r\n"] {
            assert!(search(text.as_bytes()).findings[0].flags[0].ends_with("north_gate_7"), "{text}");
        }
        assert_quiet(b"# the flag is ignored_by_v2\nflag_values = 1\n");
        assert_quiet(b"If the flag is enabled, nothing is written.\n");
    }

    #[test]
    fn code_is_quiet() {
        assert_quiet(b"use Config;\nprint \"$Config{cf_email} $flag{verbose}\\n\";\n");
        assert_quiet(b"import{readFile as read}from 'the file system of this machine'\n");
        assert_quiet(b"Faster now: quantize_block{_small,_large_blocks} and others.\n");
        assert_quiet(b"kbuild: pass CFLAGS_{KERNEL,MODULE} on to the linker\n");
        assert_quiet(b"Passed: parse{Double, Float} in 3 ms\n");
        assert_quiet(b"/page{fnt invertflag{PaintBlack}\nif}def\n");
        assert_quiet(b".flag{top:0}.icon-flag{background-position:0 -16px}a{b:c}");
        assert_quiet(b"print(f'file{file_number}')\nx = {}\ny = {}\nz = {}\n");
    }

    #[test]
    fn a_flood_is_folded_and_keeps_every_flag() {
        let lines: Vec<_> = (0..3000).map(|number| format!("flag{{decoy_{number}}}")).collect();
        let report = search(lines.join("\n").as_bytes());
        assert_eq!((report.findings.len(), &report.findings[0].flags), (1, &lines));
    }

    #[test]
    fn a_flag_may_stand_in_a_column_or_hold_an_address() {
        let column = String::from_iter("PORT{0ne_t0_a_l1ne}".chars().flat_map(|own| [own, '\r', '\n']));
        assert_finds(&zip("sheet.xml", column.as_bytes()), "PORT{0ne_t0_a_l1ne}", "unwrap");
        let page = b"<p>one</p>\n<!--portCTF{https://short.example/x1} -->\n";
        assert_eq!(search(page).findings[0].flags, ["portCTF{https://short.example/x1}"]);
    }
}
