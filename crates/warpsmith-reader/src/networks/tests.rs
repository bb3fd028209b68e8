use super::*;

fn noise(width: usize, height: usize) -> Picture<u8> {
    let sample = |at: usize| (at * at / 7 % 251) as u8;
    Picture {
        width,
        pixels: (0..width * height).map(|at| [sample(3 * at), sample(3 * at + 1), sample(3 * at + 2), 9]).collect(),
    }
}

fn scores(network: &Network, gpu: Option<Gpu>, sizes: &[[usize; 2]]) -> Vec<Features> {
    network.run(gpu, sizes, |own| own[0] * own[1], |own| noise(own[0], own[1]), |_, own| own).unwrap()
}

#[test]
fn every_back_end_gives_the_same_scores() {
    for device in warpsmith_tests::devices(1) {
        let (stream, weights) = (device.stream(), Weights::default());
        let gpu = Some(Gpu { stream: &stream, weights: &weights });
        for (network, sizes) in
            [(&FINDER, [[48, 32], [16, 48]]), (&SKIMMER, [[12, 32], [8, 32]]), (&READER, [[4, 32], [8, 32]])]
        {
            assert_eq!(scores(network, gpu, &sizes), scores(network, None, &sizes));
        }
    }
}

/// The figures are ONNX Runtime's for the same files: three channels of the last pixel.
#[test]
fn the_scores_are_those_of_another_runtime() {
    let cases = [
        (&FINDER, [208, 48], [-5.869, -0.114, -8.172]),
        (&SKIMMER, [60, 32], [8.389, -6.387, -3.747]),
        (&READER, [60, 32], [1.200, -15.577, -10.354]),
    ];
    for (network, size, expected) in cases {
        let Features { depth, values } = scores(network, None, &[size]).remove(0);
        for (channel, expected) in [0, 5, 15].into_iter().zip(expected) {
            let own: f32 = values[values.len() - depth + channel];
            assert!((own - expected).abs() < 0.002, "{own} for {expected}");
        }
    }
}
