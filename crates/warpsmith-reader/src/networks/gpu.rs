//! Runs a network's convolutions over a batch of pictures on a GPU. Only the pictures go up, and only the last layer comes back.

use std::sync::OnceLock;

use warpsmith_kernels_reader::{GROUP, Piece, Quad, THREADS, convolve};
use warpsmith_runtime::{Buffer, Launch, Result, Stream};

use super::model::Model;
use super::{Features, Picture, Sample};

/// The networks' weights on one GPU. Each network's are uploaded when it first runs there.
#[derive(Default)]
pub struct Weights([OnceLock<Vec<Buffer<Quad>>>; 3]);

/// A GPU to read on.
#[derive(Clone, Copy)]
#[allow(missing_docs)]
pub struct Gpu<'a> {
    pub stream: &'a Stream,
    pub weights: &'a Weights,
}

impl Gpu<'_> {
    fn weights(&self, number: usize, model: &Model) -> Result<&[Buffer<Quad>]> {
        let own = &self.weights.0[number];
        if let Some(weights) = own.get() {
            return Ok(weights);
        }
        let layers =
            model.layers.iter().map(|layer| f32::upload(self.stream, layer.weights.as_flattened().as_chunks().0));
        let weights = layers.collect::<Result<_>>()?;
        Ok(own.get_or_init(|| weights))
    }

    pub(super) fn run<S: Sample>(
        &self,
        number: usize,
        model: &Model,
        pictures: &[Picture<S>],
    ) -> Result<Vec<Features>> {
        let (stream, mut pieces, mut pixels) = (self.stream, Vec::new(), Vec::new());
        for Picture { width, pixels: own } in pictures {
            pieces.push(Piece { first_pixel: pixels.len() as u32, size: [*width as u32, (own.len() / width) as u32] });
            pixels.extend_from_slice(own);
        }
        let (pieces, mut maps) = (stream.upload_roomy(&pieces)?, vec![S::upload(stream, &pixels)?]);
        let (mut shrinking, mut depth) = (1, 4);
        for (layer, weights) in model.layers.iter().zip(self.weights(number, model)?) {
            shrinking = layer.shape.output_shrinking().iter().product::<u32>() as usize;
            depth = layer.shape.groups as usize * GROUP;
            let (count, is_last) = (pixels.len() / shrinking, maps.len() == model.layers.len());
            let (mut output, input) = (stream.alloc_roomy(count * depth / 4)?, maps[maps.len() - 1].view());
            let added = layer.added.map_or(input.range(0..0), |earlier| maps[earlier + 1].view());
            let call =
                convolve(layer.shape, weights.view(), pieces.view(), input, added, is_last.into(), output.view_mut());
            stream.launch(Launch::covering([count, depth / GROUP], [THREADS, 1]), call)?;
            maps.push(output);
        }
        let all: Vec<f32> = stream.download(maps[model.layers.len()].view().cast())?;
        let mut rest = &all[..];
        let of_picture = |own: &Picture<S>| {
            let values = rest.split_off(..own.pixels.len() / shrinking * depth).unwrap_or_default();
            Features { depth, values: values.into() }
        };
        Ok(pictures.iter().map(of_picture).collect())
    }
}
