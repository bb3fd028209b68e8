//! Turns each failed check and each panic into a jump to one copy of the code that reports it.
//!
//! `warpsmith-simt` writes a call, but the assembler would keep registers free for that, and spill others.

use regex::Captures;

use crate::finish::regex;

pub(crate) fn inline(ptx: &str) -> String {
    let Some(report) = regex(r"(?s)\.func warpsmith_fault\(.*?\n\{\n(.*?\n)\}\n").captures(ptx) else {
        return ptx.to_owned();
    };
    // A panic is a bare `trap`. LLVM also puts one after a call that does not return.
    let failure = regex(r"\t(?:call warpsmith_fault, \((.*), (.*), (.*)\);(?:\n\ttrap; exit;)?|trap;(?: exit;)?)");
    let in_function = |function: &Captures| {
        let body = failure.replace_all(&function[1], |found: &Captures| {
            let [kind, index, len] = [1, 2, 3].map(|group| found.get(group).map_or("0", |operand| operand.as_str()));
            format!("\tmov.b32 %kind, {kind}; mov.b64 %index, {index}; mov.b64 %len, {len}; bra $fault;")
        });
        match body == function[1] {
            true => function[0].to_owned(),
            false => format!("\n{{\n\t.reg .b32 %kind; .reg .b64 %index, %len;\n{body}$fault:\n{}}}\n", &report[1]),
        }
    };
    regex(r"(?s)\n\{\n(.*?\n)\}\n").replace_all(&ptx.replacen(&report[0], "", 1), in_function).into()
}

#[cfg(test)]
mod tests {
    #[test]
    fn checks_and_panics_share_one_report() {
        let function = |name: &str, body: &str| format!(".func {name}()\n{{\n{body}}}\n");
        let failing = "\tcall warpsmith_fault, (%r1, %rd2, %rd3);\n\ttrap; exit;\n\ttrap; exit;\n";
        let ptx = super::inline(
            &[function("warpsmith_fault", " report;\n"), function("a", failing), function("b", "\tret;\n")].concat(),
        );
        assert_eq!((ptx.matches("bra $fault").count(), ptx.matches("report;").count()), (2, 1), "{ptx}");
        assert!(
            ptx.contains("%index, %rd2;") && ptx.contains("%kind, 0;") && ptx.ends_with(&function("b", "\tret;\n")),
            "{ptx}"
        );
    }
}
