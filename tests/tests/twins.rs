//! Holds each device operation and its host twin to the same plain definition.

use fastrand::Rng;
use warpsmith_kernels_selftest::{self as kernels, SHARED_BYTES, THREADS, Wide};
use warpsmith_runtime::{Launch, Stream};
use warpsmith_tests::{devices, for_each_seed};

const BLOCKS: usize = 5;
const ITEMS: usize = BLOCKS * THREADS as usize;

fn on_each_device(case: impl Fn(&Stream, Launch, &mut Rng)) {
    let launch = Launch::exact(BLOCKS, THREADS).shared_bytes(SHARED_BYTES);
    for_each_seed(3, |seed| {
        devices(seed).iter().for_each(|device| case(&device.stream(), launch, &mut Rng::with_seed(seed)))
    });
}

#[test]
fn shuffles_and_votes() {
    on_each_device(|stream, launch, random| {
        let values: Vec<u64> = (0..ITEMS).map(|_| random.u64(..)).collect();
        for operand in [0, 1, 13, 31] {
            let (input, mut output) = (stream.upload(&values).unwrap(), stream.alloc(ITEMS).unwrap());
            stream.launch(launch, kernels::exchange(input.view(), operand as u32, output.view_mut())).unwrap();
            for (index, results) in output.to_vec().unwrap().into_iter().enumerate() {
                let (warp, lane) = (&values[index / 32 * 32..][..32], index % 32);
                let any = warp.iter().any(|value| value % 32 == 0);
                let expected = [
                    warp[operand],
                    warp[lane.checked_sub(operand).unwrap_or(lane)],
                    *warp.get(lane + operand).unwrap_or(&warp[lane]),
                    warp[lane ^ operand],
                    warp.iter().enumerate().map(|(lane, value)| (value & 1) << lane).sum(),
                    any.into(),
                    (!any).into(),
                    warp.iter().map(|value| value & 0xFFFF_FFFF).sum::<u64>() & 0xFFFF_FFFF,
                    (0..32).filter(|&other| warp[other] % 8 == warp[lane] % 8).map(|other| 1 << other).sum(),
                ];
                assert_eq!(results, expected, "{:?}, thread {index}", stream.device());
            }
        }
    });
}

#[test]
fn shared_memory_at_each_width() {
    on_each_device(|stream, launch, random| {
        let mut items: Vec<Wide> = (0..ITEMS).map(|_| Wide([(); 4].map(|()| random.u32(..)))).collect();
        let mut buffer = stream.upload(&items).unwrap();
        stream.launch(launch, kernels::reverse(buffer.view_mut())).unwrap();
        items.chunks_mut(THREADS as usize).for_each(<[_]>::reverse);
        assert_eq!(buffer.to_vec().unwrap(), items);
    });
}

#[test]
fn atomics_on_each_type() {
    on_each_device(|stream, launch, random| {
        // Small enough that the float sums are exact in any order; one bit is always set and one never.
        let values: Vec<i32> = (0..ITEMS).map(|_| random.i32(-4000..4000) & !4 | 2).collect();
        macro_rules! integers {
            ($type:ty, $shift:literal) => {{
                let values = || values.iter().map(|&value| (i64::from(value) << $shift) as $type);
                let sum = values().fold(0, <$type>::wrapping_add);
                let (or, and) = (values().fold(0, |a, b| a | b), values().fold(!0, |a, b| a & b));
                let expected =
                    [sum, sum, values().min().unwrap(), values().max().unwrap(), or, and, values().next().unwrap()];
                (stream.upload(&[0, 0, <$type>::MAX, <$type>::MIN, 0, !0, 0]).unwrap(), expected)
            }};
        }
        let (mut a, mut b, mut c, mut d) =
            (integers!(u32, 0), integers!(i32, 0), integers!(u64, 30), integers!(i64, 30));
        let (input, mut single, mut double) =
            (stream.upload(&values).unwrap(), stream.zeros(2).unwrap(), stream.zeros(2).unwrap());
        let views = (a.0.view_mut(), b.0.view_mut(), c.0.view_mut(), d.0.view_mut());
        let call =
            kernels::fold(input.view(), views.0, views.1, views.2, views.3, single.view_mut(), double.view_mut());
        stream.launch(launch, call).unwrap();

        assert_eq!(a.0.to_vec().unwrap(), a.1);
        assert_eq!(b.0.to_vec().unwrap(), b.1);
        assert_eq!(c.0.to_vec().unwrap(), c.1);
        assert_eq!(d.0.to_vec().unwrap(), d.1);
        assert_eq!(single.to_vec().unwrap(), [b.1[0] as f32; 2]);
        assert_eq!(double.to_vec().unwrap(), [f64::from(b.1[0]); 2]);
    });
}

#[test]
fn blocks_hand_on_with_release_and_acquire() {
    on_each_device(|stream, _, _| {
        let mut chain = stream.zeros(301).unwrap();
        stream.launch(Launch::exact(300, 32), kernels::relay(chain.view_mut())).unwrap();
        assert_eq!(chain.to_vec().unwrap()[1..], (1..=300).collect::<Vec<u64>>());
    });
}

#[test]
fn blocks_hand_on_with_signals_and_fences() {
    on_each_device(|stream, _, _| {
        for blocks in [300, 7, 300] {
            let mut counts = stream.alloc(blocks).unwrap();
            let (launch, view) = (Launch::exact(blocks, 1), counts.view_mut());
            stream.launch_with_signals(launch, blocks, |signals| kernels::signal_relay(view, signals)).unwrap();
            assert_eq!(counts.to_vec().unwrap(), (1..=blocks as u32).collect::<Vec<_>>());
        }
    });
}

/// rust-lang/rust#137086. The PTX shows the fault with no GPU.
#[test]
fn jump_threading_does_not_copy_a_barrier() {
    let entry = kernels::ptx().split(".entry ").find(|entry| entry.starts_with("threaded_jump")).unwrap();
    assert_eq!(entry.matches("bar.sync").count(), 1);
    on_each_device(|stream, _, random| {
        let values: Vec<u32> = (0..THREADS).map(|_| random.u32(..1000)).collect();
        let (input, mut output) = (stream.upload(&values).unwrap(), stream.alloc(values.len()).unwrap());
        let launch = Launch::exact(1, THREADS).shared_bytes(SHARED_BYTES);
        stream.launch(launch, kernels::threaded_jump(input.view(), output.view_mut())).unwrap();
        assert_eq!(
            output.to_vec().unwrap(),
            values.chunks(2).flat_map(|pair| [pair[1] + 1, pair[1]]).collect::<Vec<_>>()
        );
    });
}
