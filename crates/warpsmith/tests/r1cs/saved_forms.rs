//! However a file was saved, named or handed over, it gives the clean file's result.

use warpsmith_tests::circuits::{self, Container};

use crate::{Folder, NAMES, RIGHT, WRONG, WRONG_REPORT, element, r1cs, system, wtns};

fn forms(text: &str) -> [Vec<u8>; 6] {
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    [
        text.trim_end().into(),
        format!("\n \n{}\n\n", text.replace('\n', " \n\n")).into(),
        text.replace(',', " , ").into(),
        windows.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        windows.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        windows.into(),
    ]
}

#[test]
fn text_files_read_alike_in_every_form() {
    let folder = Folder::new();
    for (json, sym) in forms(&circuits::json(&WRONG.map(element))).into_iter().zip(forms(&circuits::sym(&NAMES))) {
        folder.write("w", json);
        folder.write("names", sym);
        assert_eq!(folder.text("check c.r1cs w --sym names", 1), format!("w{WRONG_REPORT}"));
    }
    folder.write("w", format!(r#"[1, "{}", 3, "000{}", "09"]"#, element(-12), element(-5)));
    assert_eq!(folder.text("check c.r1cs w", 1), format!("w{WRONG_REPORT}"));
}

#[test]
fn content_counts_and_neither_extension_nor_the_order_of_sections() {
    let folder = Folder::new();
    let mut circuit = r1cs().with_section(77, b"unknown").with_section(4, &[0; 4]).with_section(5, &[0; 4]);
    let mut witness = wtns(&WRONG).with_section(0, b"");
    circuit.sections.reverse();
    witness.sections.reverse();
    folder.write("c.wtns", circuit.bytes());
    folder.write("w.json", witness.bytes());
    assert_eq!(folder.text("check c.wtns w.json", 1), format!("w.json{WRONG_REPORT}"));
}

#[test]
fn any_one_file_may_be_a_pipe() {
    let folder = Folder::new();
    for pipe in ["-"].into_iter().chain(cfg!(unix).then_some("/dev/stdin")) {
        let cases = [
            (format!("{pipe} wrong.wtns --sym c.sym"), r1cs().bytes()),
            (format!("c.r1cs {pipe}"), wtns(&WRONG).bytes()),
            (format!("c.r1cs {pipe}"), circuits::json(&WRONG.map(element)).into()),
            (format!("c.r1cs wrong.wtns --sym {pipe}"), circuits::sym(&NAMES).into()),
        ];
        for (arguments, input) in cases {
            let outcome = folder.run(&format!("check {arguments}"), &input);
            assert!(outcome.status == 1 && outcome.out.ends_with(WRONG_REPORT), "{}", outcome.complaints);
        }
    }
}

#[test]
fn a_header_of_old_circom_that_leaves_out_wire_0_is_read() {
    const PUBLIC_INPUTS: usize = 44;
    let folder = Folder::new();
    let product: [&[_]; 3] = [&[(2, 1)], &[(3, 1)], &[(1, 1)]];
    folder.write("old.r1cs", Container::r1cs(&system(3, &[product])).bytes());
    folder.write("w", wtns(&RIGHT[..4]).bytes());
    assert_eq!(folder.text("check old.r1cs w", 0), "w: satisfied (1 constraint)\n");
    // Its output and its input are in no constraint, and fill the count.
    folder.write("old.r1cs", Container::r1cs(&system(2, &[])).with_word(1, PUBLIC_INPUTS, 1).bytes());
    assert_eq!(folder.json("info old.r1cs", 0)["wires"], 3);
}
