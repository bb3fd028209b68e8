//! Finds the chain of codes and simple ciphers that a text or a file is under.
//!
//! A reading is some bytes with the chain that led to them. Each round takes the reading that is shortest to describe, and
//! looks for substitutions that turn it into a flag, into a file, or into text in some code, whose bytes are a new reading.
//! Longer rows of substitutions cost more work, so they are kept for the few readings that nothing else improves on.

mod goals;
mod long_keys;
mod reading;
mod size;
mod substitution;
mod targets;
#[cfg(test)]
mod tests;

use std::hash::BuildHasher;
use std::ops::ControlFlow::{self, Break, Continue};

use rustc_hash::{FxBuildHasher, FxHashSet};

pub use self::goals::{Goal, Solution};
pub use self::long_keys::with_key_in_header;
use self::reading::{Order, Reading};
use self::substitution::{Substitution, for_each_row};
use self::targets::{OPENINGS, PRINTABLE, TARGETS, Target};
use crate::charsets::wide_order;
use crate::codes;
use crate::flag::{self, Pattern};
use crate::transform::Transform;

/// What a search looks for, and how hard.
#[derive(Clone, Copy)]
pub struct Task<'a> {
    /// In units of about a nanosecond. They are counted and not timed, so every machine tries the same.
    pub work: u64,
    pub pattern: Option<&'a Pattern>,
    /// Keys that the user gave, for XOR and Vigenère.
    pub keys: &'a [Vec<u8>],
    /// Whether a goal with this evidence is believed, after choices of this cost.
    pub accepts: &'a dyn Fn(Goal, f64, f64) -> bool,
    pub is_stopped: &'a dyn Fn() -> bool,
}

/// What came of a search.
pub struct Outcome {
    pub solution: Option<Solution>,
    /// Whether more work would have tried more.
    pub is_cut_short: bool,
}

/// The ways in which a reading is tried, from the cheapest on.
#[derive(Clone, Copy, PartialEq)]
enum Round {
    AsItStands,
    /// Rows of so many.
    Substitutions(usize, Aim),
    /// Longer keys, and other orders.
    Others,
}

/// What a row of substitutions is to lead to. Far more rows lead to text that may be in a code.
#[derive(Clone, Copy, PartialEq)]
enum Aim {
    Goals,
    Codes,
    Both,
}

/// Each with about what it costs. The rounds take turns so that each gets the same work, and a costly one waits until
/// the others have had as much as it will take.
const ROUNDS: [(Round, u64); 6] = [
    (Round::AsItStands, 0),
    (Round::Substitutions(1, Aim::Both), 0),
    (Round::Others, 200_000),
    (Round::Substitutions(2, Aim::Both), 1_000_000),
    (Round::Substitutions(3, Aim::Goals), 8_000_000),
    (Round::Substitutions(3, Aim::Codes), 30_000_000),
];
/// A gzip file of a few letters.
const SMALLEST_FILE: usize = 24;
/// What a reading loses in its turn by being only another order of the same bytes.
const REORDERED: f64 = 24.0;

/// A reading that is due for a round.
struct Waiting {
    size: f64,
    reading: usize,
    /// What is to be done to that reading first, if anything.
    further: Vec<Transform>,
}

/// The readings that are due for one round, and the work that it has had.
#[derive(Default)]
struct Queue {
    waiting: Vec<Waiting>,
    work: u64,
}

impl Queue {
    fn take_shortest(&mut self) -> Option<Waiting> {
        const MOST_WAITING: usize = 1024;
        if self.waiting.len() > 2 * MOST_WAITING {
            self.waiting.sort_by(|a, b| a.size.total_cmp(&b.size));
            self.waiting.truncate(MOST_WAITING);
        }
        let shortest =
            (0..self.waiting.len()).min_by(|&a, &b| self.waiting[a].size.total_cmp(&self.waiting[b].size))?;
        Some(self.waiting.swap_remove(shortest))
    }
}

struct Search<'a> {
    task: Task<'a>,
    work_left: u64,
    cribs: Vec<Vec<u8>>,
    queues: [Queue; ROUNDS.len()],
    best: Option<Solution>,
}

/// Whether the bytes are shorter to describe as text than as anything under a key, as names and paths are.
pub fn reads_as_it_stands(bytes: &[u8]) -> bool {
    let head = &bytes[..bytes.len().min(size::HEAD / 4)];
    let letters = head.iter().filter(|byte| byte.is_ascii_alphabetic()).count();
    // The model of text knows the usual codes too.
    let is_code = |target: &Target| {
        target.most_substitutions == 3 && target.alphabet.size < 80 && target.alphabet.holds(head.iter().copied())
    };
    let may_be_code = TARGETS.iter().any(is_code) && !head.starts_with(b"/");
    !may_be_code
        && 3 * letters > head.len()
        && size::as_text(head).is_some_and(|bits| bits < size::under_any_key(head) + 0.1 * head.len() as f64)
}

pub fn solve(bytes: &[u8], task: Task) -> Outcome {
    const LONGEST_CHAIN: usize = 40;
    let cribs = task.pattern.into_iter().flat_map(Pattern::starts).chain(flag::known_starts()).collect();
    let mut search = Search { task, work_left: task.work, cribs, queues: Default::default(), best: None };
    let (mut readings, mut seen) = (vec![Reading::new(bytes.into(), Vec::new(), None)], FxHashSet::default());
    seen.insert(FxBuildHasher.hash_one(bytes));
    search.queue(0, Vec::new(), readings[0].size);
    while search.work_left > 0 && !(task.is_stopped)() && !search.best.as_ref().is_some_and(Solution::is_final) {
        let due = (0..ROUNDS.len()).filter(|&round| !search.queues[round].waiting.is_empty());
        let Some(round) = due.min_by_key(|&round| search.queues[round].work + ROUNDS[round].1) else { break };
        let Some(Waiting { reading, further, .. }) = search.queues[round].take_shortest() else { break };
        let work_before = search.work_left;
        _ = search.spend(2 * search.queues[round].waiting.len() + 500);
        if further.is_empty() {
            let own = &readings[reading];
            match ROUNDS[round].0 {
                Round::AsItStands => search.as_it_stands(own, reading),
                Round::Substitutions(length, aim) => _ = search.substituted(own, reading, length, aim),
                Round::Others => search.in_other_ways(own, reading),
            }
            if round + 1 < own.rounds() {
                search.queues[round + 1].waiting.push(Waiting { size: own.size, reading, further });
            }
        } else {
            let made = readings[reading].then(further);
            _ = search.spend(30 * made.bytes.len() + 3000);
            let is_new = seen.insert(FxBuildHasher.hash_one(&made.bytes[..]));
            if is_new && made.bytes.len() >= 8 && made.chain.len() <= LONGEST_CHAIN {
                search.queue(readings.len(), Vec::new(), made.size);
                readings.push(made);
            }
        }
        search.queues[round].work += work_before - search.work_left;
    }
    let is_unfinished = search.queues.iter().any(|queue| !queue.waiting.is_empty());
    Outcome { is_cut_short: search.best.is_none() && is_unfinished, solution: search.best }
}

impl Search<'_> {
    fn spend(&mut self, work: usize) -> ControlFlow<()> {
        self.work_left = self.work_left.saturating_sub(work as u64);
        if self.work_left == 0 { Break(()) } else { Continue(()) }
    }

    fn offer(&mut self, solution: Option<Solution>) {
        let Some(mut solution) = solution.filter(|own| !own.chain.is_empty()) else { return };
        if !(self.task.accepts)(solution.goal, solution.evidence, solution.cost()) {
            return;
        }
        let Some(best) = &mut self.best else { return self.best = Some(solution) };
        let are_rivals =
            best.goal == solution.goal && best.flag != solution.flag && (best.size - solution.size).abs() < 4.0;
        if solution.goal > best.goal || solution.goal == best.goal && solution.size < best.size {
            solution.has_rival = best.has_rival && best.flag == solution.flag;
            *best = solution;
        }
        best.has_rival |= are_rivals;
    }

    fn offer_text(&mut self, own: &Reading, head: &[u8], chain: impl FnOnce() -> Vec<Transform>) {
        _ = self.spend(200 + 80 * head.len().min(512));
        self.offer(Solution::of_text(own, head, chain, self.task.pattern));
    }

    fn queue(&mut self, reading: usize, further: Vec<Transform>, size: f64) {
        self.queues[0].waiting.push(Waiting { size: size + goals::cost(&further), reading, further });
    }

    fn as_it_stands(&mut self, own: &Reading, index: usize) {
        self.offer(Solution::of_file(own.bytes.len(), |end| own.bytes[..end].to_vec(), || own.chain.clone()));
        if let Some(order) = wide_order(&own.bytes[..own.bytes.len().min(64)]) {
            self.queue(index, vec![Transform::Charset(order)], own.size / 2.0);
        }
        if is_reversed_utf8(&own.bytes) {
            self.queue(index, vec![Transform::Reverse], own.size - 8.0);
        }
        let mut between = own.head().trim_ascii_end().iter().skip(1).step_by(2);
        if between.all(|&byte| byte == own.bytes[1] && !byte.is_ascii_alphanumeric()) {
            self.queue(index, vec![Transform::Every(2)], own.size / 2.0);
        }
        // What has marks of its own is in no doubt.
        let is_all = |found: &codes::Encoded| 2 * found.range.len() > own.head().len() && found.code.name != "percent";
        for found in codes::find_marked(own.head()).into_iter().filter(is_all) {
            self.queue(index, vec![Transform::Decode(found.code)], own.size - 8.0);
        }
        _ = self.spend(30 * own.head().len());
        self.try_files(own, &[], &own.symbols, Order::Backwards);
        if PRINTABLE.holds(own.symbols.iter().copied()) {
            self.try_text(own, &[], &own.symbols, true);
            for target in TARGETS.iter().filter(|target| target.alphabet.holds(own.symbols.iter().copied())) {
                self.try_code(own, index, &[], &own.symbols, target);
            }
        }
    }

    /// Tries all rows of so many substitutions. The last of each is solved for.
    fn substituted(&mut self, own: &Reading, index: usize, length: usize, aim: Aim) -> ControlFlow<()> {
        let may_be_text = own.symbols.len() <= PRINTABLE.size;
        // Few symbols fit a wide alphabet in thousands of ways, and only a very short text of one has so few.
        let is_fit = |target: &&Target| {
            let is_filled = own.symbols.len() >= (target.alphabet.size / 3).min(own.bytes.len() / 2);
            target.most_substitutions >= length
                && own.symbols.len() <= target.alphabet.size
                && (length == 1 || is_filled)
                // The widest alphabet takes in most texts as they stand, so the longest rows would bury the right reading.
                && (length < 3 || target.alphabet.size < 80)
        };
        let targets: Vec<_> = TARGETS.iter().filter(|_| aim != Aim::Goals).filter(is_fit).collect();
        if aim == Aim::Codes && targets.is_empty() {
            return Continue(());
        }
        let (mut befores, mut images, mut image) = (FxHashSet::default(), FxHashSet::default(), Vec::new());
        let symbols = if may_be_text { &own.symbols[..] } else { own.outer_symbols() };
        for_each_row(symbols, length - 1, &mut Vec::new(), &mut |before, symbols| {
            if length > 2 && !befores.insert(FxBuildHasher.hash_one(symbols)) {
                return self.spend(symbols.len());
            }
            let mut once = |last: Substitution, kind: usize, visit: &mut dyn FnMut(&[Substitution], &[u8])| {
                last.map(symbols, &mut image);
                if image != own.symbols && images.insert(FxBuildHasher.hash_one((&image, kind))) {
                    visit(&[before, &[last]].concat(), &image);
                }
            };
            if aim != Aim::Codes {
                if own.bytes.len() >= SMALLEST_FILE {
                    self.try_openings(own, before, symbols);
                }
                for last in self.ways_to_text(own, before, symbols) {
                    once(last, usize::MAX, &mut |row, image| self.try_text(own, row, image, length == 1));
                }
            }
            for (kind, target) in targets.iter().enumerate() {
                target.alphabet.for_each_way_in(symbols, before, |last| {
                    once(last, kind, &mut |row, image| {
                        if self.spend(100).is_continue() {
                            self.try_code(own, index, row, image, target);
                        }
                    });
                });
            }
            self.spend(100 + 30 * targets.len())
        })
    }

    /// Solves for a last substitution that makes a file start. `symbols` are as those `before` it have left them.
    fn try_openings(&mut self, own: &Reading, before: &[Substitution], symbols: &[u8]) {
        for order in Order::BOTH {
            let [first, second, third] = [0, 1, 2].map(|at| symbols[own.symbol_at(at, order)]);
            for opening in OPENINGS.iter().take(if before.len() < 2 { 14 } else { 4 }) {
                Substitution::for_each_turning([first, second], [opening[0], opening[1]], before, |last| {
                    if opening.get(2).map_or(before.is_empty(), |&expected| expected == last.of(third)) {
                        let whole = [before, &[last]].concat();
                        // Two ciphers may undo each other.
                        let image = own.image(&whole);
                        if image != own.symbols {
                            self.try_files(own, &whole, &image, order);
                        }
                    }
                });
            }
        }
    }

    /// The last substitutions that may make a flag or writing of it.
    fn ways_to_text(&mut self, own: &Reading, before: &[Substitution], symbols: &[u8]) -> Vec<Substitution> {
        let (mut ways, is_short) = (Vec::new(), own.bytes.len() <= 512);
        if own.symbols.len() > PRINTABLE.size {
            return ways;
        }
        if before.is_empty() || before.len() == 1 && is_short {
            PRINTABLE.for_each_way_in(symbols, before, |last| {
                let of = |symbol: usize| last.of(symbols[symbol]);
                ways.extend(own.may_read(of, before.is_empty(), self.task.pattern.is_some()).then_some(last));
                _ = self.spend(3 * symbols.len());
            });
        } else if is_short {
            // Only a flag that is all of the text is worth so long a row, and its last brace gives the last key.
            for order in Order::BOTH {
                Substitution::for_each_turning([symbols[own.symbol_at(0, order.other())]], *b"}", before, |last| {
                    ways.extend(own.starts_with_known_name(|at| last.of(symbols[at]), order).then_some(last));
                });
            }
        }
        ways
    }

    /// `image` is what the `row` makes of the reading's symbols.
    fn try_files(&mut self, own: &Reading, row: &[Substitution], image: &[u8], order: Order) {
        if warpsmith_formats::may_begin_file(&own.start(image, order, 40)) {
            _ = self.spend(20_000);
            let start = |end| own.start(image, order, end);
            self.offer(Solution::of_file(own.bytes.len(), start, || own.chain_with(row, order, None)));
        }
        _ = self.spend(300);
    }

    fn try_text(&mut self, own: &Reading, row: &[Substitution], image: &[u8], may_be_any: bool) {
        for order in Order::BOTH {
            if own.may_read_in(|symbol| image[symbol], order, may_be_any, self.task.pattern.is_some()) {
                let head = own.start(image, order, size::HEAD);
                self.offer_text(own, &head, || own.chain_with(row, order, None));
            }
        }
    }

    fn try_code(&mut self, own: &Reading, index: usize, row: &[Substitution], image: &[u8], target: &Target) {
        /// A multiple of every code's block.
        const HEAD: usize = 240;
        for order in Order::BOTH {
            let head = own.start(image, order, if target.code.has_head() { HEAD } else { size::HEAD + 1 });
            _ = self.spend(100 + 2 * head.len());
            if !(target.is_spelt)(head.trim_ascii()) {
                continue;
            }
            let decoded = (target.code.decode)(&head);
            _ = self.spend(300 + 12 * head.len());
            if !target.is_explained(&head, decoded.len()) {
                continue;
            }
            let mut size = size::under_any_key(&decoded);
            if let Some(as_text) = (size < 7.0 * decoded.len() as f64).then(|| size::as_text(&decoded)).flatten() {
                _ = self.spend(40 * decoded.len());
                size = size.min(as_text);
            }
            // A file may be far shorter to describe than its start shows.
            size *= if decoded.len() >= 16 && warpsmith_formats::may_begin_file(&decoded) { 0.5 } else { 1.0 };
            // The share by which the start has become shorter holds for the whole.
            let whole = own.plain_size * size / own.size_of_start(order, head.len());
            let further = own.chain_with(row, order, Some(target.code)).split_off(own.chain.len());
            // The right code never makes it much longer.
            if whole < 1.1 * own.plain_size + 24.0 {
                self.queue(index, further, whole + goals::cost(&own.chain));
            }
        }
    }

    fn in_other_ways(&mut self, own: &Reading, index: usize) {
        use Transform::{Affine, Columns, Nibbles, RailFence, Rows, Swap, Vigenere, Xor};
        let (bytes, head, length) = (&own.bytes[..], own.head(), own.bytes.len());
        let chain = |last: &Transform| own.chain.iter().chain([last]).cloned().collect();
        let given = self.task.keys.iter().filter(|key| !key.is_empty());
        let reorderings = [Swap(2), Swap(4), Swap(8), Nibbles];
        let for_files = reorderings.iter().cloned().chain(given.clone().cloned().map(Xor));
        for transform in for_files.clone().chain(long_keys::for_files(head)) {
            let start = |end: usize| transform.apply(&bytes[..length.min(end.next_multiple_of(8))]);
            if warpsmith_formats::may_begin_file(&start(40)) {
                self.offer(Solution::of_file(length, start, || chain(&transform)));
                _ = self.spend(5000);
            }
        }
        let mut keyed: Vec<_> = for_files.chain(long_keys::for_text(bytes, &self.cribs)).collect();
        let mut orders = Vec::new();
        _ = self.spend(50_000 + 600 * head.len());
        if PRINTABLE.holds(own.symbols.iter().copied()) {
            keyed.extend(given.filter(|key| key.iter().all(u8::is_ascii_alphabetic)).cloned().map(Vigenere));
            keyed.extend(long_keys::of_letters(bytes, &self.cribs));
            let affine = [3, 5, 7, 9, 11, 15, 17, 19, 21, 23]
                .into_iter()
                .flat_map(|times| (0..26).map(move |plus| (times, plus)));
            keyed.extend(
                affine
                    .filter(|&(times, plus)| {
                        let of = |symbol: usize| {
                            crate::transform::with_letter(own.symbols[symbol], |own| own * times + plus)
                        };
                        own.may_read_in(of, Order::Forwards, false, false)
                    })
                    .map(|(times, plus)| Affine(times as u8, plus as u8)),
            );
            if length <= size::HEAD && !own.is_reordered() {
                orders.extend((2..=12.min(length / 2)).map(RailFence));
                orders.extend((2..=32.min(length / 2)).flat_map(|width| [Columns(width), Rows(width)]));
            }
        }
        for transform in keyed {
            let plain = transform.apply(head);
            if self.spend(200 + 3 * head.len()).is_break() || !PRINTABLE.holds(plain.iter().copied()) {
                continue;
            }
            if TARGETS.iter().any(|own| {
                own.most_substitutions == 3 && own.alphabet.size < 80 && own.alphabet.holds(plain.iter().copied())
            }) {
                self.queue(
                    index,
                    vec![transform.clone()],
                    size::under_any_key(&plain) * length as f64 / head.len() as f64,
                );
            }
            if reading::may_read(&plain, self.task.pattern.is_some()) {
                self.offer_text(own, &plain, || chain(&transform));
            }
        }
        for order in orders {
            let plain = order.apply(bytes);
            // A wrong order leaves the braces anywhere, with any letters between them.
            if plain.trim_ascii_end().ends_with(b"}") || !plain.contains(&b'{') && reading::may_read(&plain, false) {
                self.offer_text(own, &plain, || chain(&order));
            }
            _ = self.spend(300 + 15 * length);
            self.queue(index, vec![order], own.size + REORDERED);
        }
    }
}

fn is_reversed_utf8(bytes: &[u8]) -> bool {
    let start = Transform::Reverse.apply(&bytes[bytes.len().saturating_sub(256)..]);
    let text = crate::charsets::leading_text(&start);
    text.len() + 3 >= start.len() && text.chars().filter(|own| !own.is_ascii()).nth(3).is_some()
}
