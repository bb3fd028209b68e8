//! Runs each way of writing device code on the emulator, and on the GPU if there is one.

mod closures;

use anyhow::Result;
use warpsmith_primitives::{OneToMany, RowOrder};
use warpsmith_runtime::{Device, Launch, Stream};

mod kernels {
    use bytemuck::{Pod, Zeroable};
    use warpsmith_algorithms::Operator;
    use warpsmith_simt::{Float, SliceMut, kernel, thread};

    #[repr(C)]
    #[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
    pub struct Point {
        pub x: f32,
        pub y: f32,
    }

    pub fn length(point: Point) -> f32 {
        (point.x * point.x + point.y * point.y).sqrt()
    }

    #[repr(C)]
    #[derive(Clone, Copy, Pod, Zeroable)]
    pub struct Compose;

    impl Operator<[f32; 2]> for Compose {
        const IDENTITY: [f32; 2] = [1.0, 0.0];
        fn combine(self, [a, b]: [f32; 2], [c, d]: [f32; 2]) -> [f32; 2] {
            [a * c, b * c + d]
        }
    }

    kernel! {
        pub fn roots<T: Float>(items: SliceMut<T>) [max_threads = 64] {
            thread::for_each_index(items.len(), |index| items.store(index, items.load(index).sqrt()));
        }

        pub fn reverse(items: SliceMut<u32>) [max_threads = 4, shared = { tile: [u32; 4] }] {
            let own = thread::thread_idx_x() as usize;
            tile.store(own, items.load(own));
            thread::sync_threads();
            items.store(own, tile.load(3 - own));
        }
    }
}

fn main() -> Result<()> {
    for device in [Device::emulated(1)].into_iter().chain(Device::best().ok()) {
        for check in [in_a_module, in_a_kernel_crate, closures::check] {
            check(&device.stream())?;
        }
        println!("all is right on {}", device.info().name);
    }
    Ok(())
}

fn in_a_module(stream: &Stream) -> Result<()> {
    let (mut narrow, mut wide) = (stream.upload(&[4f32, 9.0])?, stream.upload(&[16f64])?);
    stream.launch(Launch::exact(1, 64), kernels::roots(narrow.view_mut()))?;
    stream.launch(Launch::exact(1, 64), kernels::roots(wide.view_mut()))?;
    assert_eq!((narrow.to_vec()?, wide.to_vec()?), (vec![2.0, 3.0], vec![4.0]));

    let mut items = stream.upload(&[1, 2, 3, 4])?;
    stream.launch(Launch::exact(1, 4), kernels::reverse(items.view_mut()))?;
    assert_eq!(items.to_vec()?, [4, 3, 2, 1]);
    Ok(())
}

fn in_a_kernel_crate(stream: &Stream) -> Result<()> {
    use balances_kernels::{SHARED_BYTES, THREADS, add_up};

    let (accounts, payments) = (stream.upload(&[1, 0, 1])?, stream.upload(&[0, 1, 2])?);
    let (amounts, mut balances) = (stream.upload(&[5, 7, -2])?, stream.alloc(3)?);
    let mut by_account = OneToMany::new(stream, 2, 3)?;
    by_account.build(stream, &accounts, payments.view(), RowOrder::Stable)?;
    let launch = Launch::exact(2, THREADS).shared_bytes(SHARED_BYTES);
    stream.launch(launch, add_up(by_account.view(), amounts.view(), balances.view_mut()))?;
    assert_eq!(balances.to_vec()?, [5, 7, 3]);
    Ok(())
}
