//! Cuts one kernel out of its crate's PTX, so that the driver compiles only the kernels that a program runs.

/// The text without its other entries. An entry ends at the first brace that stands alone at the start of a line.
pub(super) fn only_entry(ptx: &str, name: &str) -> String {
    let mut in_other_entry = false;
    let lines = ptx.split_inclusive('\n').filter(|line| {
        if let Some(signature) = line.strip_prefix(".visible .entry ") {
            in_other_entry = signature.split('(').next() != Some(name);
        }
        let keep = !in_other_entry;
        in_other_entry &= line.trim_end() != "}";
        keep
    });
    lines.collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn other_entries_go_and_all_else_stays() {
        let entry = |name: &str| format!(".visible .entry {name}(\r\n)\r\n{{\r\n\t{{\r\n\t}}\r\n\tret;\r\n}}\r\n");
        let (header, function) = (".version 7.8\r\n", ".func helper()\r\n{\r\n}\r\n");
        let ptx = [header, &entry("sum_u32"), function, &entry("sum"), &entry("min")].concat();
        assert_eq!(super::only_entry(&ptx, "sum"), [header, function, &entry("sum")].concat());
    }
}
