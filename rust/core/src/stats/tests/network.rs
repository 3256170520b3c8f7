use fastrand::Rng;

use crate::image::Plane;
use crate::stats::network::{Layer, Network, Trainer};
use crate::testing::{assert_close, mean_and_spread, random_plane};

const WIDTHS: [usize; 4] = [16, 32, 16, 16];

/// The weights of each layer in double precision.
fn weights(network: &Network) -> Vec<Vec<f64>> {
    network.layers.iter().map(|layer| layer.0.iter().map(|&weight| weight.into()).collect()).collect()
}

/// Shamir's SmeLU, with a half width of 1.
fn rectified(value: f64) -> f64 {
    if value.abs() < 1.0 { (value + 1.0).powi(2) / 4.0 } else { value.max(0.0) }
}

fn forward(layers: &[Vec<f64>], sample: &[f32]) -> Vec<f64> {
    let mut values: Vec<f64> = sample.iter().map(|&value| value.into()).collect();
    for (depth, layer) in layers.iter().enumerate() {
        let inputs: Vec<f64> = values
            .iter()
            .map(|&value| if depth > 0 { rectified(value) } else { value })
            .chain([1.0])
            .collect();
        let outputs = layer.len() / inputs.len();
        values = (0..outputs)
            .map(|j| inputs.iter().enumerate().map(|(i, input)| input * layer[i * outputs + j]).sum())
            .collect();
    }
    values
}

/// Of half the sum of the squared outputs, by finite differences.
fn derivative(layers: &mut [Vec<f64>], samples: &Plane, layer: usize, at: usize) -> f64 {
    let weight = layers[layer][at];
    let [below, above] = [-1e-6, 1e-6].map(|step| {
        layers[layer][at] = weight + step;
        samples
            .chunks(16)
            .flat_map(|sample| forward(layers, sample))
            .map(|output| output * output / 2.0)
            .sum::<f64>()
    });
    layers[layer][at] = weight;
    (above - below) / 2e-6
}

#[test]
fn steps_follow_adam_on_the_gradient_of_finite_differences() {
    let (rate, decay) = (0.01, 3.0);
    let mut trainer = Trainer::new(Network::random(&WIDTHS, &mut Rng::with_seed(0)));
    // Some weights and biases of each layer, with Adam's two running means.
    let mut watched: Vec<(usize, usize, f64, f64)> = Vec::new();
    for (layer, values) in weights(&trainer.network).iter().enumerate() {
        watched.extend((0..values.len()).step_by(13).map(|at| (layer, at, 0.0, 0.0)));
    }
    for step in 1..=3 {
        let (samples, mut before) = (random_plane([5, 16], step as u64), weights(&trainer.network));
        let outputs: Vec<f32> = samples
            .chunks(16)
            .flat_map(|sample| forward(&before, sample))
            .map(|value| value as f32)
            .collect();
        assert_close(&trainer.network.apply(samples.view()), &outputs, 1e-5);
        // The derivative of that loss in the outputs is the outputs.
        trainer.step(samples.view(), rate as f32, decay as f32, |_| ());
        for (layer, at, mean, square) in &mut watched {
            let gradient = derivative(&mut before, &samples, *layer, *at);
            (*mean, *square) = (0.9 * *mean + 0.1 * gradient, 0.99 * *square + 0.01 * gradient * gradient);
            let direction =
                *mean / (1.0 - 0.9f64.powi(step)) / ((*square + 1e-15) / (1.0 - 0.99f64.powi(step))).sqrt();
            let expected = before[*layer][*at] * (1.0 - rate * decay) - rate * direction;
            assert_close(&[trainer.network.layers[*layer].0[*at]], &[expected as f32], 1e-4);
        }
    }
}

#[test]
fn it_learns_exclusive_or() {
    let samples =
        Plane::from_fn([4, 16], |row, input| if input < 2 { (row >> input & 1) as f32 } else { 0.0 });
    let targets = Plane::from_fn([4, 16], |row, _| f32::from(row == 1 || row == 2));
    let mut trainer = Trainer::new(Network::random(&WIDTHS, &mut Rng::with_seed(1)));
    for _ in 0..200 {
        trainer.step(samples.view(), 0.01, 0.0, |outputs| {
            outputs.iter_mut().zip(&targets[..]).for_each(|(output, target)| *output -= target)
        });
    }
    assert_close(&trainer.network.apply(samples.view()), &targets, 0.1);
}

#[test]
fn first_weights_shrink_with_the_number_of_inputs_and_biases_are_zero() {
    let Layer(values) = &Network::random(&[50, 64], &mut Rng::with_seed(2)).layers[0];
    assert_close(&mean_and_spread(&values[..50 * 64]), &[0.0, 0.1], 0.006);
    assert_eq!(values.row(50), [0.0; 64]);
}
