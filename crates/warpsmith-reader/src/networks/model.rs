//! A network's layers, from the ONNX file that `training/models.py` exports. The tests load the same files, so nothing here
//! can fail for a user.

use std::collections::HashMap;

use rten_onnx::onnx::{ModelProto, NodeProto};
use warpsmith_kernels_reader::{Convolution, GROUP};

use super::Features;
use super::memory::Memory;

pub(super) struct Model {
    pub layers: Vec<Layer>,
    /// The reader's last layers, which run on the CPU.
    memory: Option<(Memory, Vec<Layer>)>,
}

/// It takes the output of the layer before it.
pub(super) struct Layer {
    pub shape: Convolution,
    pub weights: Vec<[f32; GROUP]>,
    /// The number of the earlier layer whose output is added to its own.
    pub added: Option<usize>,
}

pub(super) struct Tensor {
    pub sides: Vec<usize>,
    pub values: Vec<f32>,
}

impl Layer {
    /// `weights` are by output channel, input channel, row and column. With a `zoom` of 2, each four output channels in a
    /// row make the square of one.
    pub fn new(weights: &Tensor, biases: &[f32], zoom: usize) -> Self {
        let side = |axis: usize| weights.sides.get(axis).copied().unwrap_or(1);
        let (outputs, inputs, taps) = (side(0) / (zoom * zoom), side(1), side(2) * side(3));
        let shape = Convolution {
            inputs: inputs.next_multiple_of(4) as u32,
            groups: outputs.div_ceil(GROUP) as u32,
            taps: [side(3) as u32, side(2) as u32],
            stride: [1; 2],
            padding: [0; 2],
            dilation: [1; 2],
            zoom: zoom as u32,
            is_rectified: 0,
            shrinking: [1; 2],
        };
        let (groups, rows) = (shape.groups as usize, shape.rows() as usize);
        let mut all = vec![[0.0; GROUP]; zoom * zoom * groups * rows];
        for (number, (own, &bias)) in weights.values.chunks(inputs * taps).zip(biases).enumerate() {
            let (output, place) = (number / (zoom * zoom), number % (zoom * zoom));
            let (rows, lane) = (&mut all[(place * groups + output / GROUP) * rows..], output % GROUP);
            rows[0][lane] = bias;
            for (input, own) in own.chunks(taps).enumerate() {
                for (tap, &weight) in own.iter().enumerate() {
                    rows[1 + tap * shape.inputs as usize + input][lane] = weight;
                }
            }
        }
        Self { shape, weights: all, added: None }
    }
}

fn pair(node: &NodeProto, name: &str) -> [u32; 2] {
    let attribute = node.attribute.iter().find(|own| own.name.as_deref() == Some(name)).expect("it is exported");
    [attribute.ints[1] as u32, attribute.ints[0] as u32]
}

impl Model {
    pub fn parse(file: &[u8]) -> Self {
        let graph = ModelProto::parse_buf(file).ok().and_then(|own| own.graph).expect("the file is sound");
        let tensor = |name: &str| {
            let is_named =
                |own: &Option<String>| own.as_deref().and_then(|own| own.strip_suffix(".half")) == Some(name);
            let own = graph.initializer.iter().find(|own| is_named(&own.name)).expect("each weight has 16 bits");
            let bytes = own.raw_data.as_ref().expect("they are stored as bytes").borrow();
            let values = bytes.as_chunks().0.iter().map(|&own| half::f16::from_le_bytes(own).to_f32()).collect();
            Tensor { sides: own.dims.iter().map(|&own| own as usize).collect(), values }
        };
        let is = |node: Option<&NodeProto>, kind| node.is_some_and(|own| own.op_type.as_deref() == Some(kind));
        let (mut layers, mut before_memory, mut makers) = (Vec::<Layer>::new(), None, HashMap::new());
        for (index, node) in graph.node.iter().enumerate() {
            match (node.op_type.as_deref(), layers.last_mut()) {
                (Some("Conv"), last) => {
                    let shrinking = last.map_or([1; 2], |own| own.shape.output_shrinking());
                    let zoom = if is(graph.node.get(index + 1), "DepthToSpace") { 2 } else { 1 };
                    let mut layer = Layer::new(&tensor(&node.input[1]), &tensor(&node.input[2]).values, zoom);
                    let (mut stride, padding, dilation) =
                        (pair(node, "strides"), pair(node, "pads"), pair(node, "dilations"));
                    // The one layer with several rows and no padding takes all rows of its input at once.
                    stride[1] = if padding[1] == 0 { layer.shape.taps[1] } else { stride[1] };
                    layer.shape = Convolution { stride, padding, dilation, shrinking, ..layer.shape };
                    layers.push(layer);
                }
                (Some("Relu"), Some(last)) => last.shape.is_rectified = 1,
                (Some("Add"), Some(last)) => last.added = Some(makers[&node.input[0]]),
                (Some("GRU"), _) => {
                    let memory = Memory::new([1, 2, 3].map(|input| tensor(&node.input[input])));
                    before_memory = Some((memory, std::mem::take(&mut layers)));
                }
                _ => {}
            }
            makers.extend(layers.len().checked_sub(1).map(|last| (&node.output[0], last)));
        }
        match before_memory {
            Some((memory, first)) => Self { layers: first, memory: Some((memory, layers)) },
            None => Self { layers, memory: None },
        }
    }

    /// The scores, from the output of its `layers`.
    pub fn finish(&self, features: Features) -> Features {
        match &self.memory {
            Some((memory, head)) => super::cpu::run(head, super::cpu::Map::of_row(&memory.beside(&features))),
            None => features,
        }
    }
}
