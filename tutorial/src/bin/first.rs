use warpsmith_runtime::{Device, Launch};

mod kernels {
    use warpsmith_simt::{SliceMut, kernel, thread};

    kernel! {
        pub fn scale(items: SliceMut<f32>, factor: f32) [max_threads = 256] {
            thread::for_each_index(items.len(), |index| items.store(index, items.load(index) * factor));
        }
    }
}

fn main() -> anyhow::Result<()> {
    let stream = Device::best().unwrap_or_else(|_| Device::emulated(1)).stream();
    let mut items = stream.upload(&[1.0, 2.0, 3.0])?;
    stream.launch(Launch::resident(items.len(), 256), kernels::scale(items.view_mut(), 10.0))?;
    println!("{:?}", items.to_vec()?);
    Ok(())
}
