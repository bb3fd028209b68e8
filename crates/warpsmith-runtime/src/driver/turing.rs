//! Turing (compute capability 7.5) lacks three of the instructions that kernels use, so they are spelt out for it.

use crate::DeviceInfo;

/// Makes every device pass for a Turing, so that its code and its limits can be tested on any card and on the emulator.
const PRETENCE: &str = "WARPSMITH_AS_TURING";

pub(crate) fn if_pretended(info: DeviceInfo) -> DeviceInfo {
    match std::env::var_os(PRETENCE) {
        Some(_) => DeviceInfo { compute_capability: (7, 5), max_shared_bytes: 64 << 10, ..info },
        None => info,
    }
}

/// PTX that was built for `sm_80`, as PTX for `sm_75`.
pub fn ptx_for_turing(ptx: &str) -> String {
    ptx.lines().map(|line| spelt_out(line).unwrap_or_else(|| line.to_owned()) + "\n").collect()
}

fn spelt_out(line: &str) -> Option<String> {
    let words: Vec<_> = line.split([' ', '\t', ',', ';']).filter(|word| !word.is_empty()).collect();
    Some(match words[..] {
        [".target", "sm_80"] => ".target sm_75".to_owned(),
        // The copy is done at once, so there is nothing to wait for.
        ["cp.async.wait_all"] => String::new(),
        ["cp.async.ca.shared.global" | "cp.async.cg.shared.global", to, from, bytes] => {
            let (kind, held) = match bytes {
                "4" => ("b32", "held0"),
                "8" => ("v2.b32", "{held0, held1}"),
                _ => ("v4.b32", "{held0, held1, held2, held3}"),
            };
            format!("\t{{ .reg .b32 held<4>; ld.global.{kind} {held}, {from}; st.shared.{kind} {to}, {held}; }}")
        }
        // `warp::sum` names all lanes.
        ["redux.sync.add.s32", sum, own, lanes] => {
            let step =
                |by| format!("shfl.sync.bfly.b32 other, total, {by}, 31, {lanes}; add.s32 total, total, other; ");
            let steps = [1, 2, 4, 8, 16].map(step).concat();
            format!("\t{{ .reg .b32 total, other; mov.b32 total, {own}; {steps}mov.b32 {sum}, total; }}")
        }
        ["cvt.rn.bf16.f32", narrow, wide] => format!(
            "\t{{ .reg .b32 bits, odd; .reg .pred is_nan; mov.b32 bits, {wide}; testp.notanumber.f32 is_nan, bits; \
             bfe.u32 odd, bits, 16, 1; add.u32 bits, bits, odd; add.u32 bits, bits, 0x7FFF; shr.u32 bits, bits, 16; \
             selp.b32 bits, 0x7FFF, bits, is_nan; cvt.u16.u32 {narrow}, bits; }}"
        ),
        _ => return None,
    })
}
