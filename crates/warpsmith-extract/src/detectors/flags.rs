//! Finds flags that stand in the clear.

use std::ops::Range;

use warpsmith_formats::Role;
use warpsmith_sweep::encodings::{Encoding, legibility};
use warpsmith_sweep::flag::{self, Flag};
use warpsmith_sweep::search::Content;

use super::Detector;
use crate::Error;
use crate::pipeline::{Artifact, Claim, Context, Kind};

pub(super) static DETECTOR: Detector = Detector::new(
    "flags",
    "Finds flags and matches of --pattern in the clear, as ASCII or UTF-16, in any bytes. Braces in source code and \
     style sheets are not flags.",
    |artifact| artifact.is_readable(),
    run,
);

/// A text with more braces than this is written in some language that has them.
const MOST_BRACES: usize = 3;

fn run(artifact: &Artifact, context: &mut Context) -> Result<(), Error> {
    let is_technical = match artifact.kind {
        Kind::Region(Role::Internal) => true,
        // Samples spell letters by themselves, and the sweep weighs those against their neighbours.
        Kind::Raw => matches!(artifact.format, "pnm" | "bmp" | "tga" | "tiff" | "wav" | "aiff" | "au"),
        Kind::Region(Role::Text) => memchr::memchr_iter(b'{', artifact).nth(MOST_BRACES).is_some(),
        _ => false,
    };
    let wanted = context.wanted();
    let flags_in =
        |bytes: &[u8]| wanted.flags_in(bytes).into_iter().filter(|flag| !is_technical || flag.kind > flag::Kind::Plain);
    let mut found: Vec<(Range<usize>, Encoding)> =
        flags_in(artifact).map(|flag| (flag.range, Encoding::Utf8)).collect();

    // Latin UTF-16 has a zero beside every letter, whichever its byte order.
    let may_be_wide = wanted.pattern.is_some() || memchr::memmem::find_iter(artifact, b"\0{\0").next().is_some();
    for parity in (0..2).filter(|_| may_be_wide) {
        let units = artifact[parity.min(artifact.len())..].chunks(2);
        let letters: Vec<u8> =
            units.map(|unit| if unit.get(1).is_none_or(|high| *high == 0) { unit[0] } else { 0 }).collect();
        let widen = |Flag { range, .. }| parity + 2 * range.start..artifact.len().min(parity + 2 * range.end);
        found.extend(flags_in(&letters).map(|flag| (widen(flag), Encoding::Utf16Le)));
    }
    for (range, encoding) in found {
        // Big-endian text at the very end lacks the zero that would follow its last letter.
        let text = encoding.lossy(
            &[&artifact[range.clone()], &[0][..range.len() % 2 * usize::from(encoding != Encoding::Utf8)]].concat(),
        );
        if !context.has_flag(&text) {
            let claim = Claim::new(Content::Text(encoding), legibility(text.as_bytes()));
            context.report(artifact[range.clone()].to_vec(), &artifact.origin.stretch(range, artifact.len()), claim);
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use warpsmith_tests::payloads::{noise, utf16};

    use crate::detectors::testing::{assert_quiet, search};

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
            for bytes in [flag.as_bytes().to_vec(), utf16(flag)] {
                let report = search(&[noise(900, seed), vec![0x80], bytes, noise(900, seed + 9)].concat());
                let [finding] = &report.findings[..] else { panic!("{flag}: {:?}", report.findings) };
                assert!(finding.preview == flag && finding.format == "flag", "{finding:?}");
            }
        }
    }

    #[test]
    fn code_is_quiet() {
        assert_quiet(b"use Config;\nprint \"$Config{cf_email} $flag{verbose}\\n\";\n");
        assert_quiet(b"import{readFile as read}from 'the file system of this machine'\n");
        assert_quiet(b"Faster now: quantize_block{_small,_large_blocks} and others.\n");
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
}
