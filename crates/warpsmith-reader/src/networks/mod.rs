//! Runs the networks, whose weights are part of the program. Both back ends add the same products in the same order, so
//! their scores are equal to the last bit.

mod cpu;
mod gpu;
mod memory;
mod model;
#[cfg(test)]
mod tests;

use std::sync::LazyLock;

use rayon::prelude::*;
use warpsmith_kernels_reader::{Quad, scaled, widen};
use warpsmith_runtime::{Buffer, Launch, Result, Stream};

pub use self::gpu::{Gpu, Weights};
use self::model::Model;

pub(crate) struct Network {
    /// Its place among a GPU's [`Weights`].
    number: usize,
    model: LazyLock<Model>,
}

pub(crate) static FINDER: Network = Network::new(0, || Model::parse(include_bytes!("../../models/finder.onnx")));
pub(crate) static SKIMMER: Network = Network::new(1, || Model::parse(include_bytes!("../../models/skimmer.onnx")));
pub(crate) static READER: Network = Network::new(2, || Model::parse(include_bytes!("../../models/reader.onnx")));

/// Red, green, blue and a fourth sample that counts for nothing. Its sides are multiples of the network's strides.
pub(crate) struct Picture<S> {
    pub width: usize,
    pub pixels: Vec<[S; 4]>,
}

pub(crate) trait Sample: Copy + Send + Sync {
    fn value(self) -> f32;
    fn upload(stream: &Stream, pixels: &[[Self; 4]]) -> Result<Buffer<Quad>>;
}

impl Sample for u8 {
    #[inline(always)]
    fn value(self) -> f32 {
        scaled(self)
    }

    fn upload(stream: &Stream, pixels: &[[u8; 4]]) -> Result<Buffer<Quad>> {
        let (mut bytes, mut values) = (stream.alloc_roomy(pixels.len())?, stream.alloc_roomy(pixels.len())?);
        stream.write(pixels, bytes.view_mut().cast())?;
        let launch = Launch::covering([pixels.len() / 4], [warpsmith_kernels_reader::THREADS]);
        stream.launch(launch, widen(bytes.view(), values.view_mut())).map(|()| values)
    }
}

impl Sample for f32 {
    #[inline(always)]
    fn value(self) -> f32 {
        self
    }

    fn upload(stream: &Stream, pixels: &[[f32; 4]]) -> Result<Buffer<Quad>> {
        let mut values = stream.alloc_roomy(pixels.len())?;
        stream.write(pixels, values.view_mut().cast()).map(|()| values)
    }
}

/// What a network makes of a picture: `depth` channels for each of its own pixels, row by row.
#[derive(Debug, PartialEq)]
pub(crate) struct Features {
    pub depth: usize,
    pub values: Vec<f32>,
}

impl Network {
    const fn new(number: usize, load: fn() -> Model) -> Self {
        Self { number, model: LazyLock::new(load) }
    }

    /// Draws a picture of about so many `pixels` for each item, and gives what `finish` makes of its scores.
    pub fn run<I: Sync, S: Sample, T: Send>(
        &self,
        gpu: Option<Gpu>,
        items: &[I],
        pixels: impl Fn(&I) -> usize,
        draw: impl Fn(&I) -> Picture<S> + Sync,
        finish: impl Fn(&I, Features) -> T + Sync,
    ) -> Result<Vec<T>> {
        /// Fewer pixels are done before other threads have woken.
        const WORTH_THREADS: usize = 100_000;
        /// A pixel takes up to 200 bytes on a GPU.
        const MOST_AT_ONCE: usize = 1 << 21;
        let model = &*self.model;
        let least = if items.iter().map(&pixels).sum::<usize>() < WORTH_THREADS { usize::MAX } else { 1 };
        let finish = |item, features| finish(item, model.finish(features));
        let Some(gpu) = gpu else {
            let of_item = |item| finish(item, cpu::run(&model.layers, cpu::Map::of_picture(&draw(item))));
            return Ok(items.par_iter().with_min_len(least).map(of_item).collect());
        };
        let (mut results, mut total) = (Vec::new(), None);
        let fits = |last: &I, next: &I| {
            total = Some(total.unwrap_or_else(|| pixels(last)) + pixels(next)).filter(|&own| own <= MOST_AT_ONCE);
            total.is_some()
        };
        for batch in items.chunk_by(fits) {
            let pictures: Vec<_> = batch.par_iter().with_min_len(least).map(&draw).collect();
            let all = batch.par_iter().zip(gpu.run(self.number, model, &pictures)?).with_min_len(least);
            results.par_extend(all.map(|(item, features)| finish(item, features)));
        }
        Ok(results)
    }
}
