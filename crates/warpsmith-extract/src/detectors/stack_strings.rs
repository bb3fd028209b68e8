//! Finds a flag that a program for x86 builds out of the constants of its instructions.

use warpsmith_formats::{Class, Format};
use warpsmith_text::flag;
use warpsmith_text::language::legibility;

use super::Detector;
use crate::Error;
use crate::search::{Claim, Node, Proposals};
use crate::step::StepKind;

pub(super) static DETECTOR: Detector = Detector::new(
    "stack-strings",
    "Finds a flag that a program for x86 puts together a few characters at a time, as compilers do for a local array.",
    |node| node.is_readable() && Format::named(node.format()).is_some_and(|own| own.class == Class::Program),
    run,
)
.with_steps(&[&STEP]);

static STEP: StepKind<()> = StepKind::new(
    "stack-strings",
    "the texts that rows of `mov` instructions for x86 spell, as lines",
    |(), value, _| value.with_bytes(|code| texts(code).into()),
);

/// The length of the `mov` of a constant that starts `code`, and that constant.
fn moved(code: &[u8]) -> Option<(usize, &[u8])> {
    // To a place beside the frame's pointer or the stack's.
    let place = |operand: &[u8]| match operand {
        [0x45, ..] | [0x04, 0x24, ..] => Some(2),
        [0x44, 0x24, ..] => Some(3),
        [0x85, ..] => Some(5),
        [0x84, 0x24, ..] => Some(6),
        _ => None,
    };
    let (start, width) = match code {
        [0x48, 0xB8..=0xBF, ..] => (2, 8),
        [0x66, 0xC7, operand @ ..] => (2 + place(operand)?, 2),
        [0xC7, operand @ ..] => (1 + place(operand)?, 4),
        [0xC6, operand @ ..] => (1 + place(operand)?, 1),
        _ => return None,
    };
    Some((start + width, code.get(start..start + width)?))
}

fn texts(code: &[u8]) -> Vec<u8> {
    /// Two registers may be stored between two constants.
    const LONGEST_GAP: usize = 16;
    let (mut texts, mut end) = (Vec::new(), 0);
    for at in (0..code.len()).filter(|&at| matches!(code[at], 0x48 | 0x66 | 0xC6 | 0xC7)) {
        let Some((length, constant)) = moved(&code[at..]).filter(|_| at >= end) else { continue };
        let (text, rest) = constant.split_at(constant.iter().take_while(|own| matches!(own, b' '..=b'~')).count());
        if !text.is_empty() && warpsmith_formats::is_blank(rest) {
            texts.extend((at > end + LONGEST_GAP).then_some(b'\n'));
            texts.extend(text);
            end = at + length;
        }
    }
    texts
}

fn run(program: &Node, out: &mut Proposals) -> Result<(), Error> {
    let texts = program.derived(STEP.step(), "in the constants of the instructions")?;
    for own in out.wanted().flags_in(texts.bytes()).into_iter().filter(|own| own.kind > flag::Kind::Plain) {
        let claim = Claim::text(legibility(&texts.bytes()[own.range.clone()]));
        out.report(texts.stretch(own.range), claim);
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    #[test]
    fn constants_of_each_width_are_joined() {
        let wide = b"\x48\xB8flag{on_\x48\xBAthe_stac\x48\x89\x45\xD0\x48\x89\x55\xD8";
        let narrow = b"\xC7\x45\xE0k_fr\x66\xC7\x44\x24\x08am\xC6\x85\0\xFF\xFF\xFFe\xC7\x45\xE7}\0\0\0";
        let code = [&b"\xC7\x45\xFC\x01\0\0\0"[..], wide, narrow, &[0x90; 20], b"\xC6\x45\xF0x"].concat();
        assert_eq!(super::texts(&code), b"flag{on_the_stack_frame}\nx");
    }
}
