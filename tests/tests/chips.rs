//! The code for each chip, Hopper's instructions, and graphs.

use fastrand::Rng;
use warpsmith_kernels_chips as kernels;
use warpsmith_primitives::{Op, Order, inclusive_scan, sort};
use warpsmith_runtime::{Chip, Device, Error, Launch, Stream};
use warpsmith_simt::{
    Barriers, Bf16, Call, F16, Slice, SliceMut, cluster, finish_stores, grid, kernel, module, thread,
};
use warpsmith_tests::gpu;

module!("");

/// The emulator as each chip, and the GPU.
fn streams() -> impl Iterator<Item = Stream> {
    Chip::ALL.iter().zip(1..).map(|(&chip, seed)| Device::emulated_as(chip, seed)).chain(gpu()).map(|own| own.stream())
}

#[test]
fn a_device_runs_the_code_that_it_names() {
    for stream in streams() {
        let mut output = stream.alloc(1).unwrap();
        stream.launch(Launch::exact(1, 1), kernels::name_chip(output.view_mut())).unwrap();
        assert_eq!(output.to_vec().unwrap(), [stream.device().info().chip as u32]);
    }
}

#[test]
fn stretches_of_any_length_and_alignment_are_conveyed() {
    let (items, mut rng) = (Vec::from_iter(1..=600), Rng::with_seed(1));
    for stream in streams() {
        let input = stream.upload(&items).unwrap();
        for len in (0..24).chain(570..590) {
            let ([from, to], mut output) = ([rng.usize(..4), rng.usize(..4)], stream.zeros(600).unwrap());
            let skew = if len % 2 == 0 { from } else { to };
            let call =
                kernels::convey(input.view().range(from..from + len), skew, output.view_mut().range(to..to + len));
            stream.launch(Launch::exact(1, 64), call).unwrap();
            assert_eq!(
                output.to_vec().unwrap(),
                [&[0; 3][..to], &items[from..from + len], &[0; 600][to + len..]].concat()
            );
        }
    }
}

#[test]
fn the_blocks_of_a_cluster_share_their_memory() {
    for (stream, blocks) in streams().flat_map(|stream| [1, 2, 4].map(|blocks| (stream.clone(), blocks))) {
        let items = Vec::from_iter((0..256).map(|item| item * item));
        let mut output = stream.upload(&items).unwrap();
        let launched = stream.launch(Launch::exact(8, 32).clusters_of(blocks), kernels::pass_on(output.view_mut()));
        assert_eq!(launched.is_ok(), blocks == 1 || stream.device().info().chip >= Chip::Hopper, "{launched:?}");
        let passed_on = |own: &[u32]| {
            Vec::from_iter(
                own.iter().cycle().skip(own.len() - 32).take(own.len()).map(|item| item + own.iter().sum::<u32>()),
            )
        };
        let expected = Vec::from_iter(items.chunks(32 * blocks as usize).flat_map(passed_on));
        assert_eq!(output.to_vec().unwrap(), if launched.is_ok() { expected } else { items });
    }
}

#[test]
fn launches_that_overlap_keep_their_order() {
    for stream in streams() {
        let len = if stream.device().info().multiprocessors > 32 { 1 << 20 } else { 700 };
        let (mut first, mut second) =
            (stream.upload(&Vec::from_iter(0..len)).unwrap(), stream.alloc(len as usize).unwrap());
        let (views, launch) = ([first.view_mut(), second.view_mut()], Launch::exact(3, 256));
        (0..8).for_each(|turn| {
            stream.launch(launch, kernels::mirror(views[turn % 2].read_only(), views[1 - turn % 2])).unwrap()
        });
        assert!(first.to_vec().unwrap().into_iter().eq(8..len + 8));
    }
}

/// The items are small whole numbers, so each sum is exact.
macro_rules! products {
    ($test:ident, $half:ident) => {
        #[test]
        fn $test() {
            let mut rng = Rng::with_seed(2);
            let rows: [[f32; 56]; 60] = [(); 60].map(|()| [(); 56].map(|()| rng.i8(-9..10).into()));
            let dot = |a: usize, b: usize, len| {
                (0..len).filter(|_| a.max(b) < 60).map(|at| rows[a][at] * rows[b][at]).sum::<f32>()
            };
            let pair =
                |row: usize, column: usize| [column, column + 1].map(|column| $half::from_f32(rows[row][column]));
            let lanes = || (0..32).map(|lane| (lane / 4, lane % 4 * 2));
            for stream in streams() {
                let left = lanes().map(|(y, x)| [pair(y, x), pair(y + 8, x), pair(y, x + 8), pair(y + 8, x + 8)]);
                let right = lanes().map(|(y, x)| [pair(20 + y, x), pair(20 + y, x + 8)]);
                let (left, right) =
                    (stream.upload(&Vec::from_iter(left)).unwrap(), stream.upload(&Vec::from_iter(right)).unwrap());
                let mut sums = stream.upload(&[[1.0; 4]; 32]).unwrap();
                stream
                    .launch(Launch::exact(1, 32), kernels::multiply_in_warp(left.view(), right.view(), sums.view_mut()))
                    .unwrap();
                let expected =
                    lanes().map(|(y, x)| [0, 1, 2, 3].map(|at| 1.0 + dot(y + at / 2 * 8, 20 + x + at % 2, 16)));
                assert_eq!(sums.to_vec().unwrap(), Vec::from_iter(expected));

                // The matrix is smaller than a panel, both ways.
                let items =
                    stream.upload(&Vec::from_iter(rows.as_flattened().iter().copied().map($half::from_f32))).unwrap();
                let (matrix, mut all) = (stream.tile(items.view(), 56).unwrap(), stream.alloc(64 * 32).unwrap());
                stream
                    .launch(Launch::exact(1, 128), kernels::multiply_in_group(matrix.view(), all.view_mut()))
                    .unwrap();
                assert_eq!(
                    all.to_vec().unwrap().as_flattened(),
                    Vec::from_iter((0..64 * 64).map(|at| dot(at / 64, at % 64, 56)))
                );
                assert!(matches!(stream.tile::<$half, 64>(items.view(), 60), Err(Error::MatrixShape { .. })));
            }
        }
    };
}

products!(tensor_cores_multiply_half_floats, F16);
products!(tensor_cores_multiply_brain_floats, Bf16);

#[test]
fn a_graph_runs_again_on_new_items_and_keeps_its_scratch() {
    let mut rng = Rng::with_seed(3);
    for stream in streams() {
        let (mut input, mut totals) = (stream.zeros::<u32>(5000).unwrap(), stream.zeros(5000).unwrap());
        let captured = stream.capture(|stream| {
            let mut keys = stream.alloc(input.len())?;
            stream.copy(input.view(), keys.view_mut())?;
            sort(stream, &mut keys, Order::ASCENDING)?;
            inclusive_scan(stream, &keys, Op::Sum, totals.view_mut())
        });
        let (graph, ()) = captured.unwrap();
        for _ in 0..2 {
            // It would get the memory of `keys`, if the graph did not hold that.
            let bystander = stream.upload(&[7u32; 5000]).unwrap();
            let mut items = Vec::from_iter((0..5000).map(|_| rng.u32(..1000)));
            stream.write(&items, input.view_mut()).unwrap();
            graph.launch(&stream).unwrap();
            items.sort();
            (1..5000).for_each(|index| items[index] += items[index - 1]);
            assert_eq!((totals.to_vec().unwrap(), bystander.to_vec().unwrap()), (items, vec![7; 5000]));
        }
        assert!(matches!(stream.capture(|stream| stream.download(input.view())), Err(Error::Capture)));
    }
}

kernel! {
    fn load_wrongly(input: Slice<u32>, mistake: u32) [max_threads = 32, shared = { filled: Barriers<1>, tile: [u32; 32] }] {
        if mistake != 0 {
            filled.init(1);
        }
        if thread::thread_idx_x() == 0 {
            filled.get(0).arrive_expecting(if mistake == 1 { 256 } else { 128 });
            tile.start_load(input, filled.get(0));
        }
        match mistake {
            1 => filled.get(0).wait(0),
            2 => {
                thread::sync_threads();
                tile.load(5);
            }
            _ => {}
        }
    }

    fn write_what_is_stored(output: SliceMut<u32>) [max_threads = 32, shared = { tile: [u32; 32] }] {
        if thread::index_1d() == 0 {
            tile.start_store(output);
            tile.store(3, 1);
            finish_stores();
        }
    }

    fn outlive_the_neighbour() [max_threads = 32, shared = { tile: [u32; 1] }] {
        cluster::sync();
        tile.in_block(1 - cluster::rank()).load(0);
    }

    fn wait_too_late(input: Slice<u32>) [max_threads = 32] {
        input.load(0);
        grid::wait_for_earlier();
    }
}

#[test]
fn the_emulator_reports_each_misuse() {
    fn check(stream: &Stream, call: impl Call, message: &str) {
        let launched = stream.launch(Launch::exact(2, 32).clusters_of(2), call).and_then(|()| stream.synchronize());
        let error = launched.expect_err(message).to_string();
        assert!(error.contains(message), "{error}");
    }
    for seed in 0..4 {
        let with_items = |case: &dyn Fn(&Stream, SliceMut<u32>)| {
            let stream = Device::emulated_as(Chip::Hopper, seed).stream();
            case(&stream, stream.zeros(32).unwrap().view_mut());
        };
        for (mistake, message) in
            (0..).zip(["has not been set up", "deadlock", "has not arrived", "ends while a bulk copy"])
        {
            with_items(&|stream, items| check(stream, load_wrongly(items.read_only(), mistake), message));
        }
        with_items(&|stream, items| check(stream, write_what_is_stored(items), "may still read it"));
        with_items(&|stream, _| check(stream, outlive_the_neighbour(), "of the cluster has ended"));
        with_items(&|stream, items| check(stream, wait_too_late(items.read_only()), "before it waits for earlier"));
    }
}
