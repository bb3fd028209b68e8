//! The reader's gated recurrent unit (GRU), which goes along a line both ways. Each step needs the last, so it stays on the CPU.

use warpsmith_kernels_reader::GROUP;

use super::Features;
use super::cpu::{self, Map};
use super::model::{Layer, Tensor};

/// The size of its state in either direction, and of its three gates together.
const STATE: usize = 128;
const GATES: usize = 3 * STATE;

pub(super) struct Memory {
    /// What a moment adds to the gates of both directions.
    by_input: Layer,
    /// For each direction, what its state adds.
    by_state: [Layer; 2],
}

impl Memory {
    /// Takes ONNX's `W`, `R` and `B`.
    pub fn new([of_input, of_state, biases]: [Tensor; 3]) -> Self {
        let biases = Vec::from_iter(biases.values.chunks(GATES));
        let of_input = Tensor { sides: vec![2 * GATES, of_input.sides[2]], ..of_input };
        let by_state = [0, 1].map(|way| {
            let values = of_state.values[way * GATES * STATE..][..GATES * STATE].into();
            Layer::new(&Tensor { sides: vec![GATES, STATE], values }, biases[2 * way + 1], 1)
        });
        Self { by_input: Layer::new(&of_input, &[biases[0], biases[2]].concat(), 1), by_state }
    }

    /// Each moment's own channels, and then its state in both directions.
    pub fn beside(&self, moments: &Features) -> Features {
        let inputs = cpu::run(std::slice::from_ref(&self.by_input), Map::of_row(moments)).values;
        let (count, depth) = (inputs.len() / (2 * GATES), moments.depth + 2 * STATE);
        let with_room = |own: &[f32]| [own, &[0.0; 2 * STATE]].concat();
        let mut values = Vec::from_iter(moments.values.chunks(moments.depth).flat_map(with_room));
        let logistic = |sum: f32| 1.0 / (1.0 + (-sum).exp());
        for (way, layer) in self.by_state.iter().enumerate() {
            let (mut state, mut gates) = ([0.0; STATE], [[0.0; GROUP]; GATES / GROUP]);
            for moment in (0..count).map(|step| if way == 0 { step } else { count - 1 - step }) {
                cpu::one_pixel(layer, &state, &mut gates);
                let (input, own) = (&inputs[(2 * moment + way) * GATES..][..GATES], gates.as_flattened());
                for (at, state) in state.iter_mut().enumerate() {
                    let [kept, recalled] = [at, STATE + at].map(|gate| logistic(input[gate] + own[gate]));
                    let new = 2.0 * logistic(2.0 * (input[2 * STATE + at] + recalled * own[2 * STATE + at])) - 1.0;
                    *state = new + kept * (*state - new);
                }
                values[moment * depth + moments.depth + way * STATE..][..STATE].copy_from_slice(&state);
            }
        }
        Features { depth, values }
    }
}
