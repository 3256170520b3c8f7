//! One convolutional layer, and the gradients of its weights and of its input.

use std::sync::OnceLock;

use fastrand::Rng;

use super::kernels::{Band, Destination, Filters, Tap, Windows, add_weight_gradient, convolve};
use super::maps::Maps;
use super::whole::WholeLayer;
use super::winograd::{self, Winograd};
use crate::filter::transpose::columns_to_rows;
use crate::image::{Plane, View};
use crate::runtime::parallel::spans;
use crate::runtime::simd::*;
use crate::stats::random::normal;

/// Values of the input and of the errors that are gone over once for each tap. They stay in the second cache.
const BAND_VALUES: usize = 1 << 14;

/// The form of a layer. The output has the input's size over the stride.
#[derive(Debug, Clone, Copy)]
pub(super) struct Form {
    /// Of the square window: 1 or 3, or 4 over a picture.
    pub side: usize,
    pub stride: usize,
    pub inputs: usize,
    /// A multiple of the lanes.
    pub outputs: usize,
    pub rectified: bool,
}

impl Form {
    /// A window of 3 x 3, and a rectifier.
    pub const fn spatial(inputs: usize, outputs: usize, stride: usize) -> Self {
        Self { side: 3, stride, inputs, outputs, rectified: true }
    }

    /// A linear map of each cell's channels.
    pub const fn pointwise(inputs: usize, outputs: usize) -> Self {
        Self { side: 1, stride: 1, inputs, outputs, rectified: false }
    }

    /// The values in one window.
    pub const fn fan_in(&self) -> usize {
        self.side * self.side * self.inputs
    }

    /// The weights and the biases.
    pub const fn len(&self) -> usize {
        (self.fan_in() + 1) * self.outputs
    }

    /// How far a window starts before its cell.
    pub const fn padding(&self) -> usize {
        (self.side - 1) / 2
    }

    /// Whether its rows are mixed as Winograd's are.
    pub const fn is_mixed(&self) -> bool {
        self.side == 3 && self.stride == 1
    }
}

pub(super) struct Convolution {
    pub form: Form,
    /// A column for each output. The rows are in the order of the window's row, column and channel, and a last one
    /// holds the biases.
    values: Plane,
    /// Made from the values when it is first wanted.
    mixed: OnceLock<Winograd>,
    /// Once it is trained, this takes every band of input that is in its range. Floats take the others.
    whole: Option<WholeLayer>,
}

impl Convolution {
    pub fn new(form: Form, values: &[f32]) -> Self {
        Self::of(form, View::new([form.fan_in() + 1, form.outputs], values).to_plane())
    }

    fn of(form: Form, values: Plane) -> Self {
        Self { form, values, mixed: OnceLock::new(), whole: None }
    }

    pub fn values(&self) -> &Plane {
        &self.values
    }

    pub fn values_mut(&mut self) -> &mut Plane {
        (self.mixed, self.whole) = (OnceLock::new(), None);
        &mut self.values
    }

    /// Has it work in whole numbers on inputs of up to this size, until its values change.
    pub fn set_range(&mut self, range: f32) {
        let weights = &self.values[..self.form.fan_in() * self.form.outputs];
        self.whole = Some(WholeLayer::new(self.form, weights, range));
    }

    pub fn range(&self) -> Option<f32> {
        self.whole.as_ref().map(|whole| whole.range)
    }

    /// Layers from their values, one after the other.
    pub fn split(forms: impl Iterator<Item = Form>, mut values: &[f32]) -> Vec<Self> {
        forms
            .map(|form| Self::new(form, values.split_off(..form.len()).expect("the values fit the forms")))
            .collect()
    }

    /// With weights that multiply the variance of independent inputs by `gain`.
    pub fn random(form: Form, gain: f32, rng: &mut Rng) -> Self {
        let (mut values, spread) = (vec![0.0; form.len()], (gain / form.fan_in() as f32).sqrt());
        values[..form.fan_in() * form.outputs].fill_with(|| spread * normal(rng));
        Self::new(form, &values)
    }

    /// The taps in the order of the weights, and the values in each. A row of a picture's window is one tap.
    fn taps(&self, input: &Maps) -> (Vec<Tap>, usize) {
        let (Form { side, inputs, .. }, width) = (self.form, input.width());
        assert_eq!(input.depth, inputs);
        let run = if inputs < LANES { side * inputs } else { LANES };
        let tap = |weights: usize| {
            let (place, block) = (weights / inputs, weights % inputs / width);
            let [down, across] = [place / side, place % side].map(|at| at + 1 - self.form.padding());
            Tap { input: down * input.row_len() + block * input.line_len() + across * width, weights }
        };
        ((0..self.form.fan_in()).step_by(run).map(tap).collect(), run)
    }

    pub fn apply(&self, input: &Maps) -> Maps {
        let Form { stride, outputs, rectified, .. } = self.form;
        let (weights, biases) = self.values.split_at(self.form.fan_in() * outputs);
        let filters = Filters { weights, biases, floor: if rectified { 0.0 } else { f32::MIN } };
        let ((taps, run), shape) = (self.taps(input), input.shape().map(|len| len / stride));
        let windows = Windows { taps: &taps, run, step: stride * input.width(), count: shape[1] };
        Maps::from_bands(shape, outputs, winograd::OUTPUTS, |first, out| {
            if self
                .whole
                .as_ref()
                .is_some_and(|whole| whole.fill(self.form, (windows, filters), input, first, out))
            {
                return;
            }
            if self.form.is_mixed() {
                return self
                    .mixed
                    .get_or_init(|| Winograd::new(weights))
                    .fill(windows, filters, input, first, out);
            }
            for (y, row) in (first..).zip(out.chunks_mut((shape[1] + 2) * outputs)) {
                let out = Destination { row: vectors_mut(row), first: 1, step: 1 };
                convolve(&input.with_rim()[y * stride * input.row_len()..], windows, filters, out);
            }
        })
    }

    /// Adds the gradient of the weights and biases. `errors` is the gradient of the output before its rectifier.
    pub fn add_gradient(&self, input: &Maps, errors: &Maps, gradient: &mut [f32]) {
        let ((taps, run), stride) = (self.taps(input), self.form.stride);
        let windows = Windows { taps: &taps, run, step: stride * input.width(), count: errors.cols };
        let (weights, biases) = gradient.split_at_mut(self.form.fan_in() * self.form.outputs);
        let (input_step, blocks) = (stride * input.row_len(), errors.depth / LANES);
        for rows in spans(errors.rows, BAND_VALUES.div_ceil(errors.row_len())) {
            let values =
                &errors.with_rim()[(rows.start + 1) * errors.row_len()..][..rows.len() * errors.row_len()];
            let input = &input.with_rim()[rows.start * input_step..];
            add_weight_gradient(
                &Band { input, input_step, errors: vectors(values), blocks },
                windows,
                weights,
            );
            vectorized!(simd => for (index, line) in vectors(values).chunks_exact(errors.cols + 2).enumerate() {
                let mut sum = splat(simd, 0.0);
                for cell in line {
                    sum += Lanes::load_array(simd, *cell);
                }
                let at = index % blocks * LANES;
                store(load(simd, biases, at) + sum, biases, at);
            });
        }
    }

    /// The layer that takes errors back to this one's input, which must not be a picture.
    pub fn transposed(&self) -> Transposed {
        let Form { inputs, outputs, .. } = self.form;
        let form = Form { inputs: outputs, outputs: inputs, rectified: false, ..self.form };
        let mut values = Plane::scratch([form.fan_in() + 1, inputs]);
        let (weights, biases) = values.split_at_mut(form.fan_in() * inputs);
        for (out, place) in
            weights.chunks_mut(inputs * outputs).rev().zip(self.values.chunks(inputs * outputs))
        {
            columns_to_rows(View::new([inputs, outputs], place), 0, out);
        }
        biases.fill(0.0);
        Transposed(Self::of(form, values))
    }
}

/// A [`Convolution`] with its inputs and outputs exchanged, and its window turned by half a turn.
pub(super) struct Transposed(Convolution);

impl Transposed {
    /// The gradient of the layer's input.
    ///
    /// Under a stride, it is as if zeros stood between the errors. Which places of the window meet an error then
    /// depends on the cell's row and column modulo the stride, so the cells are taken in those phases.
    pub fn apply(&self, errors: &Maps) -> Maps {
        let Form { stride, outputs, .. } = self.0.form;
        if stride == 1 {
            return self.0.apply(errors);
        }
        let phases: Vec<Vec<Tap>> =
            (0..stride * stride).map(|k| self.taps(errors, [k / stride, k % stride])).collect();
        let (weights, biases) = self.0.values.split_at(self.0.form.fan_in() * outputs);
        let filters = Filters { weights, biases, floor: f32::MIN };
        Maps::from_rows(errors.shape().map(|len| len * stride), outputs, |y, row| {
            for (column, taps) in phases[y % stride * stride..][..stride].iter().enumerate() {
                let windows = Windows { taps, run: LANES, step: LANES, count: errors.cols };
                let out = Destination { row: vectors_mut(row), first: 1 + column, step: stride };
                convolve(&errors.with_rim()[y / stride * errors.row_len()..], windows, filters, out);
            }
        })
    }

    fn taps(&self, errors: &Maps, phase: [usize; 2]) -> Vec<Tap> {
        let form = self.0.form;
        // The error, counted from the rim, that a cell of this phase has at this place of its window.
        let error = |phase: usize, place: usize| {
            let at = form.stride + phase + place - form.padding();
            at.is_multiple_of(form.stride).then_some(at / form.stride)
        };
        let tap = |weights: usize| {
            let (place, block) = (weights / form.inputs, weights % form.inputs / LANES);
            let (down, across) = (error(phase[0], place / form.side)?, error(phase[1], place % form.side)?);
            Some(Tap { input: down * errors.row_len() + block * errors.line_len() + across * LANES, weights })
        };
        (0..form.fan_in()).step_by(LANES).filter_map(tap).collect()
    }
}
