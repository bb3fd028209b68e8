//! Lets a module go on after a failed assertion.
//!
//! There circom's code calls `printErrorMessage` and returns the code of the failure. The copy that we run drops that
//! code instead, which changes one byte and nothing that a run with no failure does.

use wasmparser::{BinaryReaderError, Operator, Parser, Payload, TypeRef};

use super::running::{ASSERTION_FAILED, PRINT_ERROR};

const DROP: u8 = 0x1a;

pub fn go_past_assertions(wasm: &[u8]) -> Result<Vec<u8>, BinaryReaderError> {
    let (mut patched, mut print_error) = (wasm.to_vec(), None);
    for payload in Parser::new(0).parse_all(wasm) {
        match payload? {
            Payload::ImportSection(imports) => {
                let imports = imports.into_iter().collect::<Result<Vec<_>, _>>()?;
                let mut functions = imports.iter().filter(|import| matches!(import.ty, TypeRef::Func(_)));
                print_error = functions.position(|import| import.name == PRINT_ERROR);
            }
            Payload::CodeSectionEntry(body) if print_error.is_some() => {
                let mut matched = 0;
                for operator in body.get_operators_reader()?.into_iter_with_offsets() {
                    matched = match (matched, operator?) {
                        (_, (Operator::Call { function_index }, _)) if Some(function_index as usize) == print_error => {
                            1
                        }
                        (1, (Operator::I32Const { value: ASSERTION_FAILED }, _)) => 2,
                        (2, (Operator::Return, offset)) => {
                            patched[offset] = DROP;
                            0
                        }
                        _ => 0,
                    };
                }
            }
            _ => {}
        }
    }
    Ok(patched)
}
