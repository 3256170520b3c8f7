//! The layers against the plain sum that defines them, and the gradients against finite differences.

use fastrand::Rng;
use nalgebra::DMatrix;

use super::convolution::{Convolution, Form};
use super::optimiser::add_orthogonalised;
use super::*;
use crate::image::Shape;
use crate::runtime::simd::{LANES, dot};
use crate::stats::random::normal;
use crate::testing::{assert_close, grid};

/// Repeatable, from -1 to 1.
fn noise(seed: usize, y: usize, x: usize, channel: usize) -> f32 {
    2.0 * Rng::with_seed((((seed * 1000 + y) * 1000 + x) * 1000 + channel) as u64).f32() - 1.0
}

fn noisy_maps(shape: Shape, depth: usize, seed: usize) -> Maps {
    let width = depth.min(LANES);
    Maps::from_rows(shape, depth, |y, row| {
        for (at, value) in row.iter_mut().enumerate() {
            let (block, x) = (at / width / (shape[1] + 2), at / width % (shape[1] + 2));
            *value = noise(seed, y, x.max(1) - 1, block * width + at % width);
        }
    })
}

fn noisy_layer(form: Form) -> Convolution {
    let mut layer = Convolution::random(form, 1.0, &mut Rng::with_seed(1));
    layer
        .values_mut()
        .row_mut(form.fan_in())
        .iter_mut()
        .enumerate()
        .for_each(|(j, bias)| *bias = noise(9, 0, 0, j));
    layer
}

/// Every way through the kernels: each run and step, each number of blocks, and rows that are narrow or uneven.
fn cases() -> impl Iterator<Item = (Form, Shape)> {
    let pictures = [1, 3, 6].map(|channels| Form { side: 4, ..Form::spatial(channels, 16, 2) });
    let others = [
        Form::spatial(16, 32, 2),
        Form::spatial(32, 48, 1),
        Form::spatial(16, 16, 1),
        Form::pointwise(48, 80),
    ];
    pictures.into_iter().chain(others).flat_map(|form| [[2, 2], [4, 10], [6, 38]].map(|shape| (form, shape)))
}

#[test]
fn a_layer_gives_the_sum_over_its_window() {
    for (form, [rows, cols]) in cases() {
        let layer = noisy_layer(form);
        let plain = |cell: usize, j: usize| {
            let corner =
                [cell / (cols / form.stride), cell % (cols / form.stride)].map(|at| at * form.stride);
            let term = |k: usize| {
                let (place, reach) = (k / form.inputs, usize::from(form.side > 1));
                let [y, x] = [corner[0] + place / form.side, corner[1] + place % form.side]
                    .map(|at| at.wrapping_sub(reach));
                if y < rows && x < cols {
                    noise(0, y, x, k % form.inputs) * layer.values().row(k)[j]
                } else {
                    0.0
                }
            };
            let sum = (0..form.fan_in()).map(term).sum::<f32>() + layer.values().row(form.fan_in())[j];
            if form.rectified { sum.max(0.0) } else { sum }
        };
        let expected = grid([rows * cols / form.stride.pow(2), form.outputs], plain);
        assert_close(&layer.apply(&noisy_maps([rows, cols], form.inputs, 0)).to_vec(), &expected, 1e-4);
    }
}

#[test]
fn whole_numbers_give_nearly_what_floats_do_and_leave_to_them_what_is_out_of_range() {
    let odd = (Form::spatial(16, 16, 1), [7, 19]);
    for (form, shape) in cases().chain([odd]) {
        let (mut layer, input) = (noisy_layer(form), noisy_maps(shape, form.inputs, 0));
        let floats = layer.apply(&input).to_vec();
        layer.set_range(1.0);
        let whole = layer.apply(&input).to_vec();
        assert_close(&whole, &floats, 4e-3);
        assert_ne!(whole, floats);
        layer.set_range(0.1);
        assert_eq!(layer.apply(&input).to_vec(), floats);
    }
}

#[test]
fn the_largest_sums_of_whole_numbers_do_not_overflow() {
    for form in [Form::spatial(96, 16, 1), Form::spatial(64, 16, 2), Form::pointwise(16, 16)] {
        // Even weights fill the sum, and a lone column of the window fills the weights' own bits.
        for (spacing, level) in [(1, 1.0), (1, -1.0), (3 * form.inputs * form.outputs, 1.0)] {
            let values: Vec<f32> = (0..form.len()).map(|at| f32::from(at % spacing == 0)).collect();
            let mut layer = Convolution::new(Form { rectified: false, ..form }, &values);
            let input = Maps::from_rows([8, 8], form.inputs, |_, row| row.fill(level));
            let floats = layer.apply(&input).to_vec();
            layer.set_range(1.0);
            assert_close(
                &layer.apply(&input).to_vec(),
                &floats,
                0.02 * form.fan_in() as f32 / spacing.min(form.fan_in()) as f32,
            );
        }
    }
}

/// For a linear layer, <errors, layer(input)> is <gradient, values>, and also <transposed(errors), input> but for the biases.
#[test]
fn the_gradients_of_a_layer_are_its_adjoints() {
    for (form, shape) in cases() {
        let (layer, input) =
            (noisy_layer(Form { rectified: false, ..form }), noisy_maps(shape, form.inputs, 0));
        let output = layer.apply(&input);
        let errors = noisy_maps(output.shape(), form.outputs, 1);
        let mut gradient = vec![0.0; form.len()];
        layer.add_gradient(&input, &errors, &mut gradient);
        let expected = dot(errors.with_rim(), output.with_rim());
        assert!((dot(&gradient, layer.values()) - expected).abs() < 1e-3, "{form:?} {shape:?}");
        if form.inputs >= LANES {
            let of_biases = dot(&gradient[form.fan_in() * form.outputs..], layer.values().row(form.fan_in()));
            let back = layer.transposed().apply(&errors);
            assert!(
                (dot(back.with_rim(), input.with_rim()) + of_biases - expected).abs() < 1e-3,
                "{form:?} {shape:?}"
            );
        }
    }
}

#[test]
fn the_gradient_of_the_whole_network_matches_finite_differences() {
    let mut rng = Rng::with_seed(0);
    let (mut network, picture) = (UNet::new(&[[0.3; 3]; 3], 5, &mut rng), noisy_maps([32, 48], 3, 0));
    network.layers.last_mut().unwrap().values_mut().fill_with(|| normal(&mut rng));
    let errors = || noisy_maps([16, 24], 32, 1);
    let gradient = network.backward().gradient(&picture, &network.pass(&picture), &errors());
    for (index, gradient) in gradient.0.iter().enumerate() {
        // Along a random sample of the gradient's own signs, the loss changes far more than it is rounded.
        let direction: Vec<f32> =
            gradient.iter().map(|value| value.signum() * f32::from(rng.bool())).collect();
        let step = 0.5 / dot(gradient, &direction) as f32;
        let mut loss_after = |step: f32| {
            network.layers[index]
                .values_mut()
                .iter_mut()
                .zip(&direction)
                .for_each(|(value, way)| *value += step * way);
            dot(network.pass(&picture).scores.with_rim(), errors().with_rim())
        };
        let change = loss_after(step) - loss_after(-2.0 * step);
        loss_after(step);
        assert!((change - 1.0).abs() < 0.03, "layer {index} changed the loss by {change}");
    }
}

#[test]
fn orthogonalising_keeps_the_singular_vectors_and_evens_their_values() {
    let mut values = grid([144, 32], |y, x| noise(0, y, x, 0) / (1 + x) as f32);
    let before = DMatrix::from_row_slice(144, 32, &values).svd(true, true);
    let mut out = vec![0.0; values.len()];
    add_orthogonalised(&mut values, 32, 2.0, &mut out);
    let after = before.u.unwrap().transpose()
        * DMatrix::from_row_slice(144, 32, &out)
        * before.v_t.unwrap().transpose();
    for ((row, column), value) in grid([32, 32], |y, x| ((y, x), after[(y, x)] / 2.0)) {
        assert!(if row == column { (0.65..1.25).contains(&value) } else { value.abs() < 0.01 }, "{value}");
    }
}

#[test]
fn a_query_in_bands_gets_the_scores_of_a_training_pass() {
    let mut rng = Rng::with_seed(0);
    let (mut network, picture) = (UNet::new(&[[1.0; 3]], 5, &mut rng), || noisy_maps([48, 48], 1, 0));
    network.layers.last_mut().unwrap().values_mut().fill_with(|| normal(&mut rng));
    let (whole, mut rows) = (network.pass(&picture()).scores.to_vec(), Vec::new());
    network.for_scores(&network.trunk(picture()), 5, 3..48, |y, scores| {
        let of_cell =
            |x: usize, class: usize| whole[(y / 2 * 24 + x / 2) * 32 + 4 * class + 2 * (y % 2) + x % 2];
        assert_close(&(0..48).flat_map(|x| scores.at(x)).collect::<Vec<_>>(), &grid([48, 5], of_cell), 1e-2);
        rows.push(y);
    });
    assert_eq!(rows, Vec::from_iter(3..48));
}
