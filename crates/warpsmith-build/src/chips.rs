//! Puts the code for all chips in one file.
//!
//! The file is a module for `sm_80`, or for `sm_75` if that serves all. For each chip whose code differs, a comment follows that
//! has the changes: `/* sm_90a`, then for each change `@ LINE DROPPED` and its new lines, and `*/`. Blackwell's are changes to
//! Hopper's code. `warpsmith-runtime` applies them.

use std::fmt::Write;

use similar::{Algorithm, DiffTag, capture_diff_slices};

/// A target, and the oldest version of PTX that has all that `warpsmith-simt` uses on it.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Chip {
    pub target: &'static str,
    version: &'static str,
}

pub(crate) const TURING: Chip = Chip { target: "sm_75", version: "7.8" };
pub(crate) const AMPERE: Chip = Chip { target: "sm_80", version: "7.8" };
pub(crate) const HOPPER: Chip = Chip { target: "sm_90a", version: "8.3" };
pub(crate) const BLACKWELL: Chip = Chip { target: "sm_100a", version: "8.6" };

/// `warpsmith-simt` leaves this wherever it goes by the chip.
pub(crate) const MARK: &str = "// by chip";

/// LLVM writes for the oldest chip. All that is newer comes from `warpsmith-simt`.
pub(crate) fn with_header(ptx: &str, Chip { target, version }: Chip) -> String {
    let header = crate::finish::regex(r"\.version [\d.]+\n\.target \w+");
    header.replace(ptx, format!(".version {version}\n.target {target}")).into()
}

/// The file for these modules. Hopper and Blackwell get no comments if Ampere's module serves both.
pub(crate) fn join([turing, ampere, hopper, blackwell]: &[String; 4]) -> String {
    let mut file = ampere.clone() + &changes(ampere, turing, TURING);
    if [hopper, blackwell].iter().any(|own| with_header(own, AMPERE) != *ampere) {
        file.extend([changes(ampere, hopper, HOPPER), changes(hopper, blackwell, BLACKWELL)]);
    }
    file
}

fn changes(base: &str, own: &str, chip: Chip) -> String {
    // Entry by entry, since one that is all different would make the whole search slow.
    let [base, own] = [base, own].map(|ptx| Vec::from_iter(ptx.lines()));
    let [mut old_parts, mut new_parts] =
        [&base, &own].map(|lines| Vec::from_iter(lines.split_inclusive(|line| *line == "}")));
    if old_parts.len() != new_parts.len() {
        (old_parts, new_parts) = (vec![&base[..]], vec![&own[..]]);
    }
    let (mut text, mut first) = (format!("/* {}\n", chip.target), 0);
    for (old, new) in old_parts.into_iter().zip(new_parts) {
        let edits = capture_diff_slices(Algorithm::Myers, old, new);
        for (_, dropped, added) in
            edits.iter().map(|edit| edit.as_tag_tuple()).filter(|(tag, ..)| *tag != DiffTag::Equal)
        {
            _ = writeln!(text, "@ {} {}", first + dropped.start, dropped.len());
            text.extend(new[added].iter().flat_map(|line| [line, "\n"]));
        }
        first += old.len();
    }
    text + "*/\n"
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_differs_is_written() {
        let module =
            |chip, body: &str| with_header(&format!(".version 7.8\n.target sm_75\na\n}}\nb\n{body}}}\n"), chip);
        let comments = |bodies: [&str; 4]| {
            let modules = [(TURING, bodies[0]), (AMPERE, bodies[1]), (HOPPER, bodies[2]), (BLACKWELL, bodies[3])];
            join(&modules.map(|(chip, body)| module(chip, body))).replace(&module(AMPERE, bodies[1]), "")
        };
        assert_eq!(comments(["d\ne\n", "c\n", "c\n", "c\n"]), "/* sm_75\n@ 1 1\n.target sm_75\n@ 5 1\nd\ne\n*/\n");
        assert_eq!(comments(["c\n", "c\n", "new\n", "new\n"]).matches("new").count(), 1);
    }
}
