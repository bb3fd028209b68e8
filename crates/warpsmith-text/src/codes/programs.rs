//! Esoteric programs that print a message. They get no input, and are stopped after a fixed amount of work.

use std::collections::HashMap;
use std::ops::Range;

const MOST_STEPS: usize = 20_000_000;
const MOST_OUTPUT: usize = 1 << 20;
/// No message is printed in fewer instructions.
const SHORTEST: usize = 48;

const SIGNS: &[u8] = b"+-<>[].,";

fn is_instruction(byte: &u8) -> bool {
    SIGNS.contains(byte)
}

/// A program gets steps in proportion to its length, so that a file of many endless ones does not take for ever.
fn steps_for(length: usize) -> usize {
    length.saturating_mul(10_000).min(MOST_STEPS)
}

pub(super) fn brainfuck(text: &[u8]) -> Vec<u8> {
    let mut program: Vec<u8> = text.iter().copied().filter(is_instruction).collect();
    // ReverseFuck has each instruction for its opposite.
    if program.iter().find(|own| b"[]".contains(own)) == Some(&b']') {
        let opposite = |own: u8| memchr::memchr(own, SIGNS).map_or(own, |at| SIGNS[at ^ 1]);
        program.iter_mut().for_each(|own| *own = opposite(*own));
    }
    let (mut partners, mut open) = (vec![program.len(); program.len()], Vec::new());
    for (at, &instruction) in program.iter().enumerate() {
        if instruction == b'[' {
            open.push(at);
        } else if let Some(start) = open.pop_if(|_| instruction == b']') {
            (partners[start], partners[at]) = (at, start);
        }
    }
    let (mut cells, mut cell, mut at, mut output) = (vec![0u8; 1 << 16], 0u16, 0, Vec::new());
    for _ in 0..steps_for(program.len()) {
        let value = &mut cells[usize::from(cell)];
        match program.get(at) {
            Some(b'+') => *value = value.wrapping_add(1),
            Some(b'-') => *value = value.wrapping_sub(1),
            Some(b'>') => cell = cell.wrapping_add(1),
            Some(b'<') => cell = cell.wrapping_sub(1),
            Some(b'[') if *value == 0 => at = partners[at],
            Some(b']') if *value != 0 => at = partners[at],
            Some(b',') => *value = 0,
            Some(b'.') if output.len() < MOST_OUTPUT => output.push(*value),
            Some(b'[' | b']') => {}
            _ => break,
        }
        at += 1;
    }
    output
}

pub(super) fn brainfuck_stretches(text: &[u8]) -> Vec<Range<usize>> {
    let is_part = |byte: &&u8| is_instruction(byte) || byte.is_ascii_whitespace();
    let (mut stretches, mut end) = (Vec::new(), 0);
    let marks = memchr::memmem::find_iter(text, b"+++").chain(memchr::memmem::find(text, b"---]<"));
    for at in std::collections::BTreeSet::from_iter(marks) {
        if at < end {
            continue;
        }
        let start = at - text[end..at].iter().rev().take_while(is_part).count();
        end = at + text[at..].iter().take_while(is_part).count();
        let program = &text[start..end];
        if program.iter().filter(|byte| is_instruction(byte)).count() >= SHORTEST
            && program.iter().any(|own| b".,".contains(own))
        {
            stretches.push(start..end);
        }
    }
    stretches
}

/// Ook is Brainfuck with two marks for each instruction. The word itself may be left out.
pub(super) fn ook(text: &[u8]) -> Vec<u8> {
    const PAIRS: [&[u8]; 8] = [b"..", b"!!", b"?.", b".?", b"!?", b"?!", b"!.", b".!"];
    let marks: Vec<u8> = text.iter().copied().filter(|byte| b".?!".contains(byte)).collect();
    let instruction = |pair: &[u8]| PAIRS.iter().position(|own| *own == pair).map(|at| SIGNS[at]);
    brainfuck(&marks.chunks_exact(2).filter_map(instruction).collect::<Vec<_>>())
}

pub(super) fn ook_stretches(text: &[u8]) -> Vec<Range<usize>> {
    let words = memchr::memmem::find_iter(text, b"Ook").map(|at| at..text.len().min(at + 4));
    let mut stretches = super::joined(words, 2);
    stretches.retain(|stretch| stretch.len() >= 8 * SHORTEST);
    let is_marks = text.len() >= 2 * SHORTEST && text.iter().all(|byte| b".?! \r\n".contains(byte));
    stretches.extend(is_marks.then_some(0..text.len()));
    stretches
}

/// A program may stand between the words of any text, and starts by pushing a number.
pub(super) fn whitespace_stretches(text: &[u8]) -> Vec<Range<usize>> {
    let is_program = text.len() <= MOST_OUTPUT
        && memchr::memchr_iter(b'\t', text).nth(SHORTEST / 4).is_some()
        && blanks(text).take(2).eq(*b"  ");
    Vec::from_iter(is_program.then_some(0..text.len()))
}

fn blanks(text: &[u8]) -> impl Iterator<Item = u8> {
    text.iter().copied().filter(|byte| b" \t\n".contains(byte))
}

/// The instructions of Whitespace 0.3, with S, T and L for a space, a tab and a line feed. Those that take a number or
/// a label come first.
const INSTRUCTIONS: [&str; 24] = [
    "SS", "STS", "STL", "LSS", "LST", "LSL", "LTS", "LTT", "SLS", "SLT", "SLL", "TSSS", "TSST", "TSSL", "TSTS", "TSTT",
    "TTS", "TTT", "LTL", "LLL", "TLSS", "TLST", "TLTS", "TLTT",
];
const WITH_ARGUMENT: usize = 8;

pub(super) fn whitespace(text: &[u8]) -> Vec<u8> {
    let source: String = blanks(text)
        .map(|blank| match blank {
            b' ' => 'S',
            b'\t' => 'T',
            _ => 'L',
        })
        .collect();
    let (mut program, mut rest) = (Vec::new(), &source[..]);
    while let Some(index) = INSTRUCTIONS.iter().position(|name| rest.starts_with(name)) {
        let argument;
        rest = &rest[INSTRUCTIONS[index].len()..];
        (argument, rest) = if index < WITH_ARGUMENT { rest.split_once('L').unwrap_or((rest, "")) } else { ("", rest) };
        program.push((INSTRUCTIONS[index], argument));
    }
    let mut output = Vec::new();
    run_whitespace(&program, &mut output);
    output
}

/// Ends at the first fault.
fn run_whitespace(program: &[(&str, &str)], output: &mut Vec<u8>) -> Option<()> {
    let marks = program.iter().enumerate().filter(|(_, (name, _))| *name == "LSS");
    let labels: HashMap<_, _> = marks.map(|(at, (_, label))| (*label, at)).collect();
    let (mut stack, mut heap, mut calls, mut at) = (Vec::<i64>::new(), HashMap::new(), Vec::new(), 0);
    for _ in 0..steps_for(program.len()).min(MOST_STEPS / 8) {
        let &(name, argument) = program.get(at).filter(|_| output.len() < MOST_OUTPUT)?;
        let number = || {
            let size = argument
                .bytes()
                .skip(1)
                .try_fold(0i64, |size, bit| Some(size.checked_mul(2)? | i64::from(bit == b'T')))?;
            Some(if argument.starts_with('T') { -size } else { size })
        };
        at += 1;
        match name {
            "SS" => stack.push(number()?),
            "STS" => stack.push(*stack.iter().nth_back(number()?.try_into().ok()?)?),
            "STL" => {
                let top = stack.pop()?;
                stack.truncate(stack.len().saturating_sub(number()?.try_into().ok()?));
                stack.push(top);
            }
            "SLS" => stack.push(*stack.last()?),
            "SLT" => stack.last_chunk_mut::<2>()?.reverse(),
            "SLL" => _ = stack.pop()?,
            "TSSS" | "TSST" | "TSSL" | "TSTS" | "TSTT" => {
                let operations = [
                    i64::checked_add,
                    i64::checked_sub,
                    i64::checked_mul,
                    i64::checked_div_euclid,
                    i64::checked_rem_euclid,
                ];
                let operation =
                    operations[["TSSS", "TSST", "TSSL", "TSTS", "TSTT"].iter().position(|own| *own == name)?];
                let (right, left) = (stack.pop()?, stack.pop()?);
                stack.push(operation(left, right)?);
            }
            "TTS" => {
                let value = stack.pop()?;
                heap.insert(stack.pop()?, value);
            }
            "TTT" => *stack.last_mut()? = heap.get(stack.last()?).copied().unwrap_or(0),
            "LSS" => {}
            "LST" | "LSL" | "LTS" | "LTT" => {
                calls.extend((name == "LST").then_some(at));
                if name.starts_with("LS") || if name == "LTS" { stack.pop()? == 0 } else { stack.pop()? < 0 } {
                    at = *labels.get(argument)?;
                }
            }
            "LTL" => at = calls.pop()?,
            "TLSS" => output.push(stack.pop()?.try_into().ok()?),
            "TLST" => output.extend(stack.pop()?.to_string().bytes()),
            _ => return None,
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::{brainfuck, ook, whitespace};

    #[test]
    fn each_language_prints_and_an_endless_program_is_stopped() {
        let program = "++++++++[>+++++++++<-]>.+.";
        assert_eq!(brainfuck(program.as_bytes()), b"HI");
        let pair = |own: char| ["..", "!!", "?.", ".?", "!?", "?!", "!."]["+-<>[].".find(own).unwrap()];
        let spoken: String =
            program.chars().flat_map(|own| pair(own).chars()).map(|mark| format!("Ook{mark} ")).collect();
        assert_eq!(ook(spoken.as_bytes()), b"HI");
        // Counts down from 3, printing each number.
        let counting = "SSSTTL LSSSL SLS TLST SSSTL TSST SLS LTSTL LSLSL LSSTL LLL";
        let blanks = counting.replace(' ', "x").replace('S', " ").replace('T', "\t").replace('L', "\n");
        assert_eq!(whitespace(blanks.as_bytes()), b"321");
        assert!(brainfuck(b"+[.]").len() <= 40_000 && whitespace(b"\n   \n\n \n \n").is_empty());
    }
}
