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

kernel! {
    fn store_odd_items(output: warpsmith_simt::SliceMut<[u8; 3]>) [max_threads = 1] {
        let shared = SharedMemory::start().take::<[u8; 3]>(2048);
        warpsmith_collectives::tile::WarpTile::<_, 8>::load_shared(shared).store(output, 0);
    }
}

/// A GPU would not check these stores, and they would land past the view's end.
#[test]
fn a_tile_of_items_that_do_not_fill_a_pack_panics_before_it_stores() {
    let mut memory = [0u128; 48];
    let call = store_odd_items(warpsmith_simt::SliceMut::of(&mut memory).cast());
    let fault = emulator::run(call, emulator::Shape { blocks: 1, threads: 1, shared_bytes: 6144 }, 1).unwrap_err();
    assert!(matches!(fault.kind, emulator::FaultKind::Panic { .. }), "{fault}");
    assert_eq!(memory, [0; 48]);
}
