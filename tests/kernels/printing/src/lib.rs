//! A kernel that prints, for a test. It has a crate to itself, since printing takes local memory.

#![no_std]

use warpsmith_simt::{Slice, kernel, module, println, thread};

module!(include_str!("../kernels.ptx"));

kernel! {
    /// Prints a line for each item.
    pub fn describe(items: Slice<f32>) [max_threads = 64] {
        thread::for_each_index(items.len(), |index| {
            let item = items.load(index);
            println!("item {index:02x} is {item}, 100% {:?}", [item.round() as i32; 2]);
        });
    }
}
