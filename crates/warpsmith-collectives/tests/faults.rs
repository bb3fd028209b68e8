//! A mistake that shows inside a collective is reported at the line that called it.

use warpsmith_collectives::{Sum, block};
use warpsmith_simt::{SharedMemory, emulator, kernel, module, thread};

module!("");

kernel! {
    fn leaves_early(leaver: u32) [max_threads = 64] {
        if thread::thread_idx_x() != leaver {
            block::Scan::new(&mut SharedMemory::start()).exclusive(Sum, 1u32);
        }
    }
}

#[test]
fn the_callers_line_is_cited() {
    for (leaver, shared_bytes) in [(5, block::Scan::<u32>::BYTES), (99, 16)] {
        let fault = emulator::run(leaves_early(leaver), emulator::Shape { blocks: 1, threads: 64, shared_bytes }, 1)
            .unwrap_err();
        assert!(fault.to_string().contains("faults.rs:11:"), "{fault}");
    }
}
