//! Buffers and streams that pass between cudarc and the runtime. All but the first test need a GPU.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use warpsmith_kernels_selftest::containers::increment_at;
use warpsmith_kernels_selftest::{THREADS, add};
use warpsmith_primitives::{Op, fill, inclusive_scan, reduce};
use warpsmith_runtime::cudarc::driver::{CudaContext, CudaStream, DevicePtr, LaunchConfig, PushKernelArg};
use warpsmith_runtime::cudarc::nvrtc::Ptx;
use warpsmith_runtime::{Device, Error, Launch, Stream};
use warpsmith_simt::{Call, Slice};
use warpsmith_tests::gpu;

type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

const LEN: usize = 1 << 20;

fn context(device: &Device) -> Outcome<Arc<CudaContext>> {
    Ok(CudaContext::new(device.info().ordinal)?)
}

/// Queues some milliseconds of work, so that whatever fails to wait for this stream overtakes it.
fn hold_up(stream: &Arc<CudaStream>) -> Outcome {
    let mut ballast = stream.alloc_zeros::<u8>(1 << 28)?;
    Ok((0..40).try_for_each(|_| stream.memset_zeros(&mut ballast))?)
}

fn first_and_second(device: &Device) -> (Stream, Stream) {
    (device.stream(), device.streams().nth(1).unwrap())
}

#[test]
fn the_emulator_has_no_cudarc_stream() {
    assert_eq!(Device::emulated(0).stream().as_cudarc(), Err(Error::OtherDevice));
}

#[test]
fn primitives_work_in_place_on_cudarc_buffers_and_views() -> Outcome {
    let Some(device) = gpu() else { return Ok(()) };
    let (stream, theirs) = (device.stream(), context(&device)?.default_stream());
    let items: Vec<u32> = (0..5000).collect();
    let (input, mut output) = (theirs.clone_htod(&items)?, theirs.alloc_zeros::<u32>(items.len())?);

    // The views start at odd items, and the input is borrowed twice over.
    let sum = stream.borrow_cudarc(&input, |whole| {
        assert_eq!(whole.address(), input.device_ptr(&theirs).0);
        stream.borrow_cudarc(&input.slice(1..4001), |part| {
            stream
                .borrow_cudarc_mut(&mut output.slice_mut(3..4003), |sums| inclusive_scan(&stream, part, Op::Sum, sums))
        })?;
        reduce(&stream, whole, Op::Sum)
    })?;
    assert_eq!(sum.get()?, items.iter().sum::<u32>());
    let expected = (0..5000).map(|index| if (3..4003).contains(&index) { (index - 2) * (index - 1) / 2 } else { 0 });
    assert_eq!(theirs.clone_dtoh(&output)?, expected.collect::<Vec<u32>>());
    assert_eq!(stream.borrow_cudarc(&theirs.null::<u32>()?, |none| reduce(&stream, none, Op::Sum))?.get()?, 0);
    Ok(())
}

#[test]
fn raw_memory_is_borrowed_in_order_with_its_stream() -> Outcome {
    let Some(device) = gpu() else { return Ok(()) };
    let stream = device.stream();
    for theirs in [context(&device)?.default_stream(), context(&device)?.new_stream()?] {
        let mut items = theirs.clone_htod(&vec![7u32; LEN])?;
        hold_up(&theirs)?;
        theirs.memset_zeros(&mut items.slice_mut(1..))?;
        let address = items.device_ptr(&theirs).0;
        // SAFETY: the items live until they have been copied back, on the stream that is named.
        unsafe {
            stream.borrow_raw(address, LEN, theirs.cu_stream().cast(), |view| -> Outcome {
                hold_up(stream.as_cudarc()?)?;
                Ok(inclusive_scan::<u32>(&stream, view, Op::Sum, view)?)
            })?;
        }
        assert!(theirs.clone_dtoh(&items)? == vec![7; LEN]);
    }
    Ok(())
}

#[test]
fn work_on_a_borrowed_buffer_is_ordered_both_ways() -> Outcome {
    let Some(device) = gpu() else { return Ok(()) };
    let (stream, second) = first_and_second(&device);
    let (untracked, tracked) = (context(&device)?.default_stream(), context(&device)?);
    // With one stream cudarc tracks nothing. With several, the buffer's own is not the one that uses it.
    for (owner, user) in [(untracked.clone(), untracked), (tracked.new_stream()?, tracked.new_stream()?)] {
        let (mut items, mut output) = (owner.alloc_zeros::<u32>(LEN)?, stream.zeros::<u32>(LEN)?);
        // The first round loads the kernel, which waits for the whole device.
        for round in 1..4 {
            let source = owner.clone_htod(&vec![round; LEN])?;
            hold_up(&user)?;
            user.memcpy_dtod(&source, &mut items)?;
            stream.borrow_cudarc_mut(&mut items, |items| -> Outcome {
                second.launch(Launch::resident(LEN, THREADS), add(items.read_only(), 10, output.view_mut()))?;
                hold_up(second.as_cudarc()?)?;
                Ok(second.copy(output.view(), items)?)
            })?;
            assert!(user.clone_dtoh(&items)? == vec![round + 10; LEN]);

            stream.borrow_cudarc(&items, |items| -> Outcome {
                hold_up(second.as_cudarc()?)?;
                Ok(second.launch(Launch::resident(LEN, THREADS), add(items, 10, output.view_mut()))?)
            })?;
            user.memset_zeros(&mut items)?;
            assert!(output.to_vec()? == vec![round + 20; LEN]);
        }
    }
    Ok(())
}

#[test]
fn lent_buffers_work_in_cudarc_launches_and_are_ordered_both_ways() -> Outcome {
    let Some(device) = gpu() else { return Ok(()) };
    let (stream, second) = first_and_second(&device);
    let (untracked, tracked) = (context(&device)?.default_stream(), context(&device)?);
    let own = stream.as_cudarc()?.clone();
    let kernel = increment_at(0, 0, 0).kernel();
    let function = tracked.load_module(Ptx::from_src(*kernel.ptx))?.load_function(kernel.name)?;
    let config =
        LaunchConfig { grid_dim: (LEN as u32 / THREADS, 1, 1), block_dim: (THREADS, 1, 1), shared_mem_bytes: 0 };
    let (mut input, mut output) = (stream.zeros::<u32>(LEN)?, stream.zeros::<u32>(LEN)?);

    let pairs = [(own.clone(), own), (untracked.clone(), untracked), (tracked.new_stream()?, tracked.new_stream()?)];
    for (round, (to, user)) in (1..7).zip(pairs.iter().cycle()) {
        hold_up(second.as_cudarc()?)?;
        fill(&second, input.view_mut(), round)?;
        stream.lend_to_cudarc(input.view(), to, |input| {
            stream.lend_to_cudarc_mut(output.view_mut(), to, |mut output| -> Outcome {
                // Holding up only some rounds leaves the others to show a start that is too early.
                if round > 3 {
                    hold_up(user)?;
                }
                // SAFETY: these are the kernel's parameters, and both buffers have `LEN` items.
                unsafe { user.launch_builder(&function).arg(&input).arg(&mut output).arg(&LEN).launch(config)? };
                Ok(())
            })
        })?;
        second.zero(input.view_mut())?;
        assert!(second.download(output.view())? == vec![round + 1; LEN], "round {round}");
        let copy = stream
            .lend_to_cudarc(output.view().range(5..8), to, |part| -> Outcome<_> { Ok(user.clone_dtoh(&part)?) })?;
        assert_eq!(copy, [round + 1; 3]);
    }
    Ok(())
}

#[test]
fn a_device_runs_on_a_cudarc_stream_and_its_own_streams_outlive_it() -> Outcome {
    let Some(device) = gpu() else { return Ok(()) };
    let context = context(&device)?;
    for theirs in [context.default_stream(), context.new_stream()?] {
        let stream = Device::from_cudarc(&theirs)?.stream();
        assert_eq!(stream.as_cudarc()?.cu_stream(), theirs.cu_stream());
        let mut items = theirs.alloc_zeros::<u64>(100)?;
        stream.borrow_cudarc_mut(&mut items, |items| fill(&stream, items, 7))?;
        assert_eq!(theirs.clone_dtoh(&items)?, [7; 100]);
    }
    assert_eq!(Device::from_cudarc(&context.per_thread_stream()).unwrap_err(), Error::PerThreadStream);

    let kept = device.stream().as_cudarc()?.clone();
    drop(device);
    assert_eq!(kept.clone_dtoh(&kept.clone_htod(&[1, 2])?)?, [1, 2]);
    Ok(())
}

#[test]
fn another_device_or_context_is_refused() -> Outcome {
    let Some(device) = gpu() else { return Ok(()) };
    let (stream, emulated) = (device.stream(), Device::emulated(0).stream());
    let theirs = context(&device)?.default_stream();
    let apart = CudaContext::new_non_primary(device.info().ordinal, 0)?.default_stream();
    let (ours, on_emulator) = (stream.upload(&[1u32])?, emulated.upload(&[1u32])?);
    let (mut near, mut far) = (theirs.clone_htod(&[1u32])?, apart.clone_htod(&[1u32])?);

    let refused = Err::<(), _>(Error::OtherDevice);
    assert_eq!(emulated.borrow_cudarc(&near, |_| Ok(())), refused);
    assert_eq!(emulated.borrow_cudarc_mut(&mut near, |_| Ok(())), refused);
    assert_eq!(emulated.lend_to_cudarc(on_emulator.view(), &theirs, |_| Ok(())), refused);
    assert_eq!(stream.lend_to_cudarc(on_emulator.view(), &theirs, |_| Ok(())), refused);
    assert_eq!(stream.borrow_cudarc(&far, |_| Ok(())), refused);
    assert_eq!(stream.borrow_cudarc_mut(&mut far, |_| Ok(())), refused);
    assert_eq!(stream.lend_to_cudarc(ours.view(), &apart, |_| Ok(())), refused);
    assert_eq!(ours.to_vec()?, [1]);

    // A device that is opened in that context takes its buffers.
    let inside = Device::from_cudarc(&apart)?.stream();
    assert_eq!(inside.borrow_cudarc(&far, |items| inside.download(items))?, [1]);
    // cudarc frees in whichever context is current.
    drop((inside, far));
    Ok(theirs.context().bind_to_thread()?)
}

#[test]
fn a_loan_ends_even_if_its_work_panics() -> Outcome {
    let Some(device) = gpu() else { return Ok(()) };
    let (stream, theirs) = (device.stream(), context(&device)?.default_stream());
    let (foreign, ours) = (theirs.clone_htod(&[1u32, 2])?, stream.upload(&[3u32, 4])?);
    let borrow = || stream.borrow_cudarc(&foreign, |_| -> Outcome { panic!("on purpose") });
    let lend = || stream.lend_to_cudarc(ours.view(), &theirs, |_| -> Outcome { panic!("on purpose") });
    assert!(catch_unwind(AssertUnwindSafe(borrow)).is_err() && catch_unwind(AssertUnwindSafe(lend)).is_err());

    // SAFETY: the buffer holds two items and outlives the view.
    let stale = unsafe { Slice::<u32>::from_raw(foreign.device_ptr(&theirs).0, 2) };
    assert_eq!(stream.download(stale), Err(Error::OtherDevice));
    assert_eq!(ours.to_vec()?, [3, 4]);
    Ok(theirs.synchronize()?)
}
