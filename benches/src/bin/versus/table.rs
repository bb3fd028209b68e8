//! The measurements, and their Markdown form.

use std::fmt;
use std::time::Duration;

use crate::bench::{Outcome, Side};
use crate::cases::Size;

/// The most scratch that we may use, over the peer's.
const SCRATCH_MARK: f64 = 1.1;
/// The share of a copy's bandwidth from which main memory is the limit, and the mark there.
const BOUND_SHARE: f64 = 0.9;
const BOUND_MARK: f64 = 0.98;
const ALLOCATION_MARK: Duration = Duration::from_micros(1);
const GIGA: f64 = 1e9;

pub struct Table {
    pub device: String,
    pub runs: u32,
    /// Bytes read and written in a second.
    pub copy_bandwidth: f64,
    pub warm_allocation: Duration,
    pub rows: Vec<Row>,
}

pub struct Row {
    pub case: &'static str,
    pub size: Size,
    pub outcome: Outcome,
}

impl Row {
    /// Where both sides are bound by main memory, a little less than the peer's rate is enough.
    pub fn new(case: &'static str, mut size: Size, outcome: Outcome, copy_bandwidth: f64) -> Self {
        let slower = outcome.ours.time.max(outcome.peer.time).as_secs_f64();
        if outcome.bytes_moved.is_some_and(|bytes| bytes as f64 / slower >= BOUND_SHARE * copy_bandwidth) {
            size.mark = size.mark.map(|mark| mark.min(BOUND_MARK));
        }
        Self { case, size, outcome }
    }

    /// Our throughput over the peer's.
    pub fn ratio(&self) -> f64 {
        self.outcome.peer.time.div_duration_f64(self.outcome.ours.time)
    }

    pub fn misses_its_mark(&self) -> bool {
        self.size.mark.is_some_and(|mark| self.ratio() < mark)
    }

    fn is_small_enough(&self) -> bool {
        let Outcome { ours, peer, scratch_limit, .. } = self.outcome;
        ours.scratch_bytes <= scratch_limit.unwrap_or((SCRATCH_MARK * peer.scratch_bytes as f64) as usize)
    }

    fn cells(&self, copy_bandwidth: f64) -> [String; COLUMNS.len()] {
        let Outcome { ours, peer, bytes_moved, .. } = self.outcome;
        let share = |bytes: usize| 100.0 * bytes as f64 / ours.time.as_secs_f64() / copy_bandwidth;
        let rate = |side: Side| four_digits(self.size.items as f64 / side.time.as_secs_f64() / GIGA);
        [
            self.case.to_owned(),
            self.size.label.clone(),
            format!("{:.1}", ours.time.as_secs_f64() * 1e6),
            rate(ours),
            rate(peer),
            format!("{:.3}", self.ratio()),
            self.size.mark.map_or("none".to_owned(), |mark| format!("{mark:.2} {}", verdict(!self.misses_its_mark()))),
            bytes_moved.map_or_else(String::new, |bytes| format!("{:.0}%", share(bytes))),
            format!("{}{}", ours.scratch_bytes, if self.is_small_enough() { "" } else { " **over**" }),
            peer.scratch_bytes.to_string(),
        ]
    }
}

const COLUMNS: [&str; 10] =
    ["case", "size", "our µs", "our rate", "peer's rate", "ratio", "mark", "of copy", "our scratch", "peer's scratch"];

fn verdict(is_met: bool) -> &'static str {
    if is_met { "met" } else { "**missed**" }
}

fn four_digits(number: f64) -> String {
    let decimals = (3.0 - number.log10().floor()).clamp(0.0, 12.0) as usize;
    format!("{number:.decimals$}")
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { device, runs, copy_bandwidth, warm_allocation, rows } = self;
        writeln!(f, "One {device}; medians of up to {runs} runs, timed by events; every result is checked.")?;
        writeln!(f, "Rates are in 10⁹ items a second, and scratch is in bytes. A large copy reads and writes")?;
        writeln!(
            f,
            "{:.0} GB/s; \"of copy\" is our share of that, counting each input and output once.",
            copy_bandwidth / GIGA
        )?;
        writeln!(f, "\n| {} |\n| --- |{}", COLUMNS.join(" | "), " ---: |".repeat(COLUMNS.len() - 1))?;
        for row in rows {
            writeln!(f, "| {} |", row.cells(*copy_bandwidth).join(" | "))?;
        }
        for row in rows.iter().filter(|row| !row.outcome.remark.is_empty()) {
            writeln!(f, "\n**{}:** {}", row.case, row.outcome.remark)?;
        }
        let marked = rows.iter().filter(|row| row.size.mark.is_some()).count();
        let fast = marked - rows.iter().filter(|row| row.misses_its_mark()).count();
        let small = rows.iter().filter(|row| row.is_small_enough()).count();
        let (rows, allocation) = (rows.len(), verdict(*warm_allocation < ALLOCATION_MARK));
        writeln!(f, "\nOf {marked} rows with a mark, {fast} meet it.")?;
        writeln!(f, "Of all {rows}, {small} keep to {SCRATCH_MARK}× the peer's scratch or to a limit of their own.")?;
        writeln!(
            f,
            "A warm pool allocation and its release take {warm_allocation:?} (under {ALLOCATION_MARK:?}: {allocation})."
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_mark_is_lower_only_where_both_sides_come_near_a_copy() {
        let misses = |ours, peer| {
            let side = |millis| Side { time: Duration::from_millis(millis), scratch_bytes: 0 };
            let (size, remark) = (Size { label: String::new(), items: 1, mark: Some(1.0) }, String::new());
            let outcome =
                Outcome { ours: side(ours), peer: side(peer), bytes_moved: Some(1000), scratch_limit: None, remark };
            Row::new("", size, outcome, 1000.0).misses_its_mark()
        };
        assert_eq!([misses(1010, 1000), misses(1030, 1000), misses(1115, 1105)], [false, true, true]);
    }
}
