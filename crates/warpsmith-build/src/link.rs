//! Does a linker's part: drops what no kernel uses, and finds what is used and missing.

use std::collections::HashSet;

use crate::Error;
use crate::finish::regex;

/// What the driver supplies.
const OF_THE_DRIVER: [&str; 4] = ["vprintf", "malloc", "free", "__assertfail"];

/// The text at the top level, cut into declarations and definitions.
fn items(ptx: &str) -> Vec<&str> {
    let (mut items, mut start, mut end, mut depth) = (Vec::new(), 0, 0, 0);
    for line in ptx.split_inclusive('\n') {
        end += line.len();
        depth += line.matches('{').count() as isize - line.matches('}').count() as isize;
        let is_header = [".version", ".target", ".address_size"].iter().any(|word| line.starts_with(word));
        if depth == 0 && (is_header || line.trim_end().ends_with([';', '}'])) {
            items.push(&ptx[std::mem::replace(&mut start, end)..end]);
        }
    }
    items.push(&ptx[start..]);
    items
}

pub(crate) fn keep_used(ptx: &str) -> Result<String, Error> {
    let head =
        regex(r"^(?:\.\w+\s+)*?(?:\.func\s*(?:\([^)]*\))?|\.(?:global|const)\s+(?:\.\w+\s+(?:\d+\s+)?)+)\s*([\w$]+)");
    let word = regex(r"[A-Za-z_$][\w$]*");
    let items: Vec<_> = items(ptx)
        .into_iter()
        .map(|text| (head.captures(text).and_then(|found| found.get(1)).map(|name| name.as_str()), text))
        .collect();

    // Entries and directives have no name here, and are always kept.
    let (mut used, mut waiting) = (HashSet::new(), vec![None]);
    while let Some(wanted) = waiting.pop() {
        if !items.iter().any(|(name, _)| *name == wanted) {
            continue;
        }
        for (_, text) in items.iter().filter(|(name, _)| *name == wanted) {
            waiting
                .extend(word.find_iter(text).map(|found| found.as_str()).filter(|word| used.insert(*word)).map(Some));
        }
    }
    let kept = || items.iter().filter(|(name, _)| name.is_none_or(|name| used.contains(name)));
    let missing = kept()
        .filter(|(_, text)| text.starts_with(".extern"))
        .find_map(|(name, _)| name.filter(|name| !OF_THE_DRIVER.contains(name)));
    match missing {
        Some(name) => Err(Error::MissingSymbol { name: name.to_owned() }),
        None => Ok(kept().map(|(_, text)| *text).collect()),
    }
}

#[cfg(test)]
mod tests {
    use super::keep_used;

    const ENTRY: &str = ".visible .entry kernel()\n{\n\tcall outer;\n}\n";

    #[test]
    fn only_what_an_entry_reaches_is_kept() {
        let function =
            |name: &str, body: &str| format!(".visible .func  (.param .b32 r) {name}(\n)\n{{\n\t{body};\n}}\n");
        let table = |name: &str| format!(".global .align 8 .b8 {name}[2] = {{1, 2}};\n");
        let used = [
            ".version 7.8\n",
            &table("table"),
            &function("inner", "ld table"),
            &function("outer", "call inner"),
            ENTRY,
        ]
        .concat();
        let unused =
            [".extern .func absent\n(\n)\n;\n", &table("other"), &function("idle", "call absent, other")].concat();
        assert_eq!(keep_used(&(used.clone() + &unused)).unwrap(), used);
    }

    #[test]
    fn a_missing_function_is_named() {
        let error = keep_used(&[".extern .func  (.param .b32 r) outer\n(\n)\n;\n", ENTRY].concat()).unwrap_err();
        assert!(error.to_string().contains("`outer`"), "{error}");
    }
}
