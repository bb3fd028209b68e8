//! Takes one chip's code out of a crate's PTX, and one kernel out of that, so that the driver compiles only the kernels that a
//! program runs. `warpsmith-build`'s `chips.rs` describes the file.

use warpsmith_simt::Chip;

/// The module that a chip runs.
pub fn ptx_for(ptx: &str, chip: Chip) -> String {
    let hopper = (chip > Chip::Hopper).then(|| ptx_for(ptx, Chip::Hopper));
    let base = hopper.as_deref().unwrap_or(ptx).lines().take_while(|line| !line.starts_with("/* "));
    let (mut base, mut module) = (base.enumerate().peekable(), String::new());
    let mut keep = |line: &str| module.extend([line, "\n"]);
    let changes = ptx.lines().skip_while(|line| line.strip_prefix("/* ") != Some(chip.target())).skip(1);
    for line in changes.take_while(|line| *line != "*/") {
        let numbers = line.strip_prefix("@ ").and_then(|own| own.split_once(' '));
        let Some((first, dropped)) = numbers.and_then(|(first, dropped)| first.parse().ok().zip(dropped.parse().ok()))
        else {
            keep(line);
            continue;
        };
        std::iter::from_fn(|| base.next_if(|(number, _)| *number < first)).for_each(|(_, line)| keep(line));
        base.by_ref().take(dropped).for_each(drop);
    }
    base.for_each(|(_, line)| keep(line));
    module
}

/// The text without its other entries, if it has this one. An entry ends at the first brace that stands alone at the start of a
/// line.
pub(super) fn only_entry(ptx: &str, name: &str) -> Option<String> {
    let (mut in_other_entry, mut is_found) = (false, false);
    let lines = ptx.split_inclusive('\n').filter(|line| {
        if let Some(signature) = line.strip_prefix(".visible .entry ") {
            in_other_entry = signature.split('(').next() != Some(name);
            is_found |= !in_other_entry;
        }
        let keep = !in_other_entry;
        in_other_entry &= line.trim_end() != "}";
        keep
    });
    Some(lines.collect()).filter(|_| is_found)
}

/// The text without the functions that nothing else in it names. The driver would take time to read them.
pub(super) fn without_unused_functions(mut ptx: String) -> String {
    let starts: Vec<_> = ptx.match_indices("\n.func ").map(|(place, _)| place + 1).collect();
    for start in starts.into_iter().rev() {
        let Some((function, after)) = ptx[start..].split_once("\n}\n") else { continue };
        let name = function.lines().next().and_then(|line| line.trim_end_matches(['(', ')']).rsplit(' ').next());
        let is_declaration = function.split("\n{").next().is_some_and(|head| head.contains(';'));
        if !is_declaration && name.is_some_and(|name| !ptx[..start].contains(name) && !after.contains(name)) {
            ptx.replace_range(start..ptx.len() - after.len(), "");
        }
    }
    ptx
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_chip_gets_its_own_lines() {
        let ptx = "a\r\nb\r\nc\r\n/* sm_75\r\n@ 0 1\r\nx\r\n@ 2 0\r\n@%p y\r\n*/\r\n/* sm_90a\r\n@ 1 2\r\n*/\r\n/* sm_100a\r\n@ 1 0\r\nz\r\n*/\r\n";
        let modules = Vec::from_iter(Chip::ALL.iter().map(|&chip| ptx_for(ptx, chip)));
        assert_eq!(modules, ["x\nb\n@%p y\nc\n", "a\nb\nc\n", "a\n", "a\nz\n"]);
    }

    #[test]
    fn other_entries_go_and_all_else_stays() {
        let entry = |name: &str| format!(".visible .entry {name}(\r\n)\r\n{{\r\n\t{{\r\n\t}}\r\n\tret;\r\n}}\r\n");
        let (header, function) = (".version 7.8\r\n", ".func helper()\r\n{\r\n}\r\n");
        let ptx = [header, &entry("sum_u32"), function, &entry("sum"), &entry("min")].concat();
        assert_eq!(only_entry(&ptx, "sum"), Some([header, function, &entry("sum")].concat()));
    }

    #[test]
    fn a_function_stays_if_it_is_called_or_declared() {
        let function = |name: &str, body: &str| {
            format!(".func  (.param .b32 result) {name}(\n\t.param .b32 {name}_0\n)\n{{\n{body}\n}}\n")
        };
        let (declared, called) = (".target\n.func late\n()\n;\n", function("called", ""));
        let rest = [&function("late", ""), ".visible .entry main()\n{\ncall called;\n}\n"].concat();
        let ptx = [declared, &called, &function("inner", ""), &function("outer", "call inner;"), &rest].concat();
        assert_eq!(without_unused_functions(ptx), [declared, &called, &rest].concat());
    }

    #[test]
    fn only_the_named_entry_is_kept() {
        let entry = |name: &str| format!(".visible .entry {name}(\n)\n{{\n\t{{\n\t}}\n}}\n");
        let ptx = [".target\n", &entry("ab"), &entry("a"), ".func f\n{\n}\n"].concat();
        assert_eq!(only_entry(&ptx, "a"), Some([".target\n", &entry("a"), ".func f\n{\n}\n"].concat()));
        assert_eq!(only_entry(&ptx, "b"), None);
    }
}
