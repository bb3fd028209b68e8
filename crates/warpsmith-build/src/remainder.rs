//! Makes `%` on floats exact.
//!
//! LLVM writes it as `x − trunc(x / y) · y`, which rounds, and is far out once the quotient is large. Nothing else in a
//! kernel has LLVM truncate a float, so each such instruction marks one. Its last step is replaced by a call.

use std::collections::HashSet;

pub(crate) fn make_exact(ptx: &str) -> String {
    let (mut output, mut widths) = (String::new(), Vec::new());
    let (mut quotients, mut remainders, mut infinities) = (HashSet::new(), HashSet::new(), HashSet::new());
    for line in ptx.split_inclusive('\n') {
        let (instruction, operands) = line.trim().trim_end_matches(';').split_once(" \t").unwrap_or_default();
        let operands: Vec<_> = operands.split(", ").collect();
        match (instruction, &operands[..]) {
            _ if line.starts_with('}') => (quotients, remainders, infinities) = Default::default(),
            ("cvt.rzi.f32.f32" | "cvt.rzi.f64.f64", &[whole, _]) => _ = quotients.insert(whole),
            ("neg.f32" | "neg.f64", &[negated, whole]) if quotients.contains(whole) => _ = quotients.insert(negated),
            // The divisor may have been negated instead of the quotient, which changes no remainder.
            ("fma.rn.f32" | "fma.rn.f64", &[result, whole, divisor, dividend]) if quotients.contains(whole) => {
                let bits = &instruction["fma.rn.f".len()..];
                widths.push(bits);
                remainders.insert((dividend, result));
                output += &format!(
                    "\t{{ .param .b{bits} x; .param .b{bits} y; .param .b{bits} r; st.param.b{bits} [x], {dividend}; \
                     st.param.b{bits} [y], {divisor}; call.uni (r), warpsmith_remainder_f{bits}, (x, y); \
                     ld.param.b{bits} {result}, [r]; }}\n"
                );
                continue;
            }
            // LLVM then takes the dividend if the divisor is infinite, which is wrong if both are.
            ("testp.infinite.f32" | "testp.infinite.f64", &[test, _]) => _ = infinities.insert(test),
            ("selp.f32" | "selp.f64", &[result, dividend, exact, test])
                if remainders.contains(&(dividend, exact)) && infinities.contains(test) =>
            {
                output += &format!("\tmov{} {result}, {exact};\n", &instruction["selp".len()..]);
                continue;
            }
            _ => {}
        }
        output += line;
    }
    // A function is declared before its first call.
    let declaration = |bits| {
        format!(
            ".visible .func (.param .b{bits} r) warpsmith_remainder_f{bits}(.param .b{bits} x, .param .b{bits} y);\n"
        )
    };
    let declarations: String = ["32", "64"].into_iter().filter(|bits| widths.contains(bits)).map(declaration).collect();
    output.replacen(".address_size 64\n", &format!(".address_size 64\n{declarations}"), 1)
}
