//! Counts a module's work, in a global that the copy of it gets.
//!
//! wasmtime's own fuel does the same, but it is saved and loaded around each call. circom's code is little else than
//! calls, so that adds half to the time of compiling it and of running it.

use wasm_encoder::{BlockType, ConstExpr, Function, GlobalSection, GlobalType, ValType};
use wasmparser::Operator;

/// The work that is left. It is the first global, and the module traps once it is negative.
pub const COUNTER: u32 = 0;
/// Holds the length of a copy while it is charged.
const LENGTH: u32 = 1;
/// The module's own come after these.
pub const GLOBALS: u32 = 2;
pub const COUNTER_NAME: &str = "work left";

/// A unit of work is a call, a turn of a loop, or this many other instructions.
const INSTRUCTIONS_A_UNIT: usize = 32;

/// One idle core of today does about three times as many.
pub const UNITS_A_SECOND: f64 = 4e8;

/// A function that is no more work than this, with no call in it, is paid for by its caller.
const TRIFLE: i64 = 3;

pub fn add_globals(globals: &mut GlobalSection) {
    globals.global(GlobalType { val_type: ValType::I64, mutable: true, shared: false }, &ConstExpr::i64_const(0));
    globals.global(GlobalType { val_type: ValType::I32, mutable: true, shared: false }, &ConstExpr::i32_const(0));
}

/// The work of entering a function, and then that of a turn of each of its loops, as if every branch were taken.
pub fn costs(operators: &[Operator]) -> Vec<i64> {
    let (mut weights, mut open, mut current, mut has_calls) = (vec![0], Vec::new(), 0, false);
    for operator in operators {
        weights[current] += 1;
        match operator {
            Operator::Block { .. } | Operator::If { .. } => open.push(current),
            Operator::Loop { .. } => {
                open.push(std::mem::replace(&mut current, weights.len()));
                weights.push(0);
            }
            Operator::End => current = open.pop().unwrap_or(0),
            Operator::Call { .. } | Operator::CallIndirect { .. } => {
                weights[current] += INSTRUCTIONS_A_UNIT;
                has_calls = true;
            }
            _ => {}
        }
    }
    let mut costs: Vec<_> = weights.iter().map(|weight| (1 + weight / INSTRUCTIONS_A_UNIT) as i64).collect();
    if !has_calls && costs[0] <= TRIFLE {
        costs[0] = 0;
    }
    costs
}

pub fn charge(function: &mut Function, cost: Option<i64>) {
    if let Some(cost @ 1..) = cost {
        let mut code = function.instructions();
        code.global_get(COUNTER).i64_const(cost).i64_sub().global_set(COUNTER);
        code.global_get(COUNTER).i64_const(0).i64_lt_s().if_(BlockType::Empty).unreachable().end();
    }
}

/// Goes before each instruction. One that copies or fills is charged by its length, which is on top of the stack.
pub fn charge_by_length(function: &mut Function, operator: &Operator) {
    use Operator::{MemoryCopy, MemoryFill, MemoryInit, TableCopy, TableFill, TableInit};
    const ITEM_BITS: i64 = 4;
    if let MemoryCopy { .. }
    | MemoryFill { .. }
    | MemoryInit { .. }
    | TableCopy { .. }
    | TableFill { .. }
    | TableInit { .. } = operator
    {
        let mut code = function.instructions();
        code.global_set(LENGTH).global_get(COUNTER).global_get(LENGTH).i64_extend_i32_u();
        code.i64_const(ITEM_BITS).i64_shr_u().i64_sub().global_set(COUNTER).global_get(LENGTH);
        charge(function, Some(1));
    }
}
