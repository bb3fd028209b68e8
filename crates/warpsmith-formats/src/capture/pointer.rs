//! The path of a USB mouse or pen. Captures seldom have the device's own description of its reports, so of the usual
//! layouts the one is taken that makes the smoothest path, as a hand does.

pub(super) struct Point {
    pub at: [i64; 2],
    pub is_pressed: bool,
}

#[derive(Clone, Copy)]
struct Layout {
    /// The byte at which x starts. y follows it.
    start: usize,
    bits: usize,
    /// Whether they give a place, as a pen does, and not a move.
    is_absolute: bool,
}

impl Layout {
    fn read(self, report: &[u8]) -> Option<[i64; 2]> {
        let both = crate::tape::number(report.get(self.start..self.start + self.bits / 4)?.iter().rev()) as i64;
        let value = |shift| match self.is_absolute {
            true => both >> shift & ((1 << self.bits) - 1),
            false => both >> shift << (64 - self.bits) >> (64 - self.bits),
        };
        Some([value(0), value(self.bits)])
    }

    fn moves(self, reports: &[Vec<u8>]) -> Option<Vec<[i64; 2]>> {
        let values: Vec<_> = reports.iter().map(|report| self.read(report)).collect::<Option<_>>()?;
        let between = || values.array_windows().map(|[a, b]| [b[0] - a[0], b[1] - a[1]]).collect();
        Some(if self.is_absolute { between() } else { values.clone() })
    }

    /// About how many bits a report takes under this layout. Wrong ones have an axis that is wild or that takes only a value
    /// or two, or leave bytes unexplained.
    fn roughness(self, reports: &[Vec<u8>]) -> Option<f64> {
        let moves = self.moves(&reports[..reports.len().min(4096)])?;
        let of_axis = |axis: usize| {
            let own = || moves.iter().map(|both| both[axis]);
            let kinds: std::collections::BTreeSet<_> = own().collect();
            let turns = moves.len() / 50;
            let goes_both_ways =
                own().filter(|&step| step < 0).count() > turns && own().filter(|&step| step > 0).count() > turns;
            let bits: f64 = own().map(|step| (1.0 + step.abs() as f64).log2()).sum();
            let values = reports.iter().filter_map(|report| self.read(report)).map(|both| both[axis]);
            // A small move to the left is a large number too, if it is taken for a place.
            let is_placed =
                !self.is_absolute || 10 * values.filter(|&own| !(32..0xFF00).contains(&own)).count() < reports.len();
            (kinds.len() >= 3 && goes_both_ways && is_placed).then(|| bits / moves.len() as f64)
        };
        let bits = of_axis(0)? + of_axis(1)?;
        let of_byte = |at: usize| {
            let change =
                |[a, b]: &[Vec<u8>; 2]| Some(b.get(at)?.wrapping_sub(*a.get(at)?).cast_signed().unsigned_abs());
            let changes = reports.array_windows().take(moves.len()).filter_map(change);
            changes.map(|change| (1.0 + f64::from(change)).log2()).sum::<f64>() / moves.len() as f64
        };
        let others = (0..10).filter(|at| !(self.start..self.start + self.bits / 4).contains(at));
        let unexplained = 4.0 * others.map(of_byte).sum::<f64>();
        (bits < if self.is_absolute { 14.0 } else { 9.0 }).then_some(bits + unexplained - self.bits as f64 / 8.0)
    }
}

pub(super) fn path(reports: &[Vec<u8>]) -> Option<Vec<Point>> {
    const KINDS: [(usize, bool); 4] = [(8, false), (12, false), (16, false), (16, true)];
    let layouts = (1..=4).flat_map(|start| KINDS.map(|(bits, is_absolute)| Layout { start, bits, is_absolute }));
    let weighed = layouts.filter_map(|layout| Some((layout.roughness(reports)?, layout)));
    let (_, layout) = weighed.min_by(|a, b| a.0.total_cmp(&b.0))?;
    // The buttons are in the first byte that changes. Those before it say what kind of report this is.
    let buttons = (0..layout.start).find(|&at| reports.iter().any(|report| report[at] != reports[0][at]));
    let count = |bit: u8| reports.iter().filter(|report| buttons.is_some_and(|at| report[at] & bit != 0)).count();
    let button = [1, 2, 4].into_iter().filter(|&bit| count(bit) < reports.len()).max_by_key(|&bit| count(bit))?;
    let mut at = [0, 0];
    let point = |report: &Vec<u8>| {
        let [x, y] = layout.read(report)?;
        at = if layout.is_absolute { [x, y] } else { [at[0] + x, at[1] + y] };
        let is_pressed = buttons.is_some_and(|buttons| report[buttons] & button != 0);
        // A pen that is out of range reports zeros.
        (!layout.is_absolute || at != [0, 0]).then_some(Point { at, is_pressed })
    };
    Some(reports.iter().filter_map(point).collect())
}
