//! The encoder under a decoder with skips (Ronneberger and others 2015), which gives scores for every pixel.

use std::ops::Range;

use fastrand::Rng;

use super::convolution::{Convolution, Form, Transposed};
use super::encoder::{Encoder, Tint, WIDTHS, inputs_of, stages_of};
use super::maps::Maps;
use super::scores::ScoreRow;
use super::upsampling::{doubled_onto, gathered};
use crate::runtime::buffer::Buffer;
use crate::runtime::error::{Result, expect_shape};
use crate::runtime::parallel::{for_each, map};
use crate::runtime::simd::LANES;

pub(super) const ENCODER_LAYERS: usize = 2 * WIDTHS.len() - 1;
const DECODER_STEPS: usize = WIDTHS.len() - 1;
/// Rows of cells that a query takes through one step of the decoder together.
const BAND: usize = 8;

/// Each step of the decoder narrows the coarser maps, doubles their size, adds the encoder's maps of that size, and
/// convolves the sum. The last step ends at half the picture's size, where a head gives each cell the scores of its
/// four pixels: channel `4 class + 2 row + column`.
pub(crate) struct UNet {
    /// The encoder's, then the two of each step, and then the head.
    pub(super) layers: Vec<Convolution>,
}

/// What a picture gives up to the last step of the decoder.
///
/// A query takes each step a band at a time, which stays in the cache, and never holds all the scores of the last.
pub(crate) struct Trunk {
    /// The encoder's first stage, and its last.
    pub finest: Maps,
    pub coarsest: Maps,
    narrowed: Maps,
}

/// What every layer gave for one picture, for training.
pub(crate) struct Pass {
    /// The encoder's stages, and the maps between them.
    stages: Vec<Maps>,
    halved: Vec<Maps>,
    /// For each step of the decoder, the sum that it convolved and what that gave.
    steps: Vec<[Maps; 2]>,
    pub scores: Maps,
}

impl UNet {
    fn decoder_forms(classes: usize) -> impl Iterator<Item = Form> {
        let step = |widths: &[usize]| {
            [Form::pointwise(widths[1], widths[0]), Form::spatial(widths[0], widths[0], 1)]
        };
        let head = Form::pointwise(WIDTHS[0], (4 * classes).next_multiple_of(LANES));
        WIDTHS.windows(2).rev().flat_map(step).chain([head])
    }

    /// The taught encoder under a random decoder. The head starts at zero, so no class is preferred for its number.
    pub fn new(tints: &[Tint], classes: usize, rng: &mut Rng) -> Self {
        let mut layers = Encoder::taught(tints).layers;
        layers.extend(Self::decoder_forms(classes).enumerate().map(|(index, form)| {
            let is_head = index == 2 * DECODER_STEPS;
            Convolution::random(form, if is_head { 0.0 } else { 1.0 }, rng)
        }));
        Self { layers }
    }

    /// From what [`values`](Self::values) gave.
    pub fn from_values(channels: usize, classes: usize, values: &[f32]) -> Result<Self> {
        let forms = || Encoder::forms(channels).chain(Self::decoder_forms(classes));
        expect_shape("the network", &[values.len()], &[forms().map(|form| form.len()).sum()])?;
        Ok(Self { layers: Convolution::split(forms(), values) })
    }

    pub fn values(&self) -> Vec<f32> {
        self.layers.iter().flat_map(|layer| layer.values().iter().copied()).collect()
    }

    /// For each layer, the largest size of an input that this picture gives it.
    pub fn largest_inputs(&self, picture: &Maps) -> Vec<f32> {
        let Pass { stages, halved, steps, .. } = self.pass(picture);
        let later = [&stages[DECODER_STEPS]].into_iter().chain(steps.as_flattened());
        inputs_of(picture, &stages, &halved).chain(later).map(Maps::largest).collect()
    }

    /// Has each layer work in whole numbers on inputs of up to its range, until it is trained further.
    pub fn set_ranges(&mut self, ranges: &[f32]) -> Result<()> {
        expect_shape("the ranges", &[ranges.len()], &[self.layers.len()])?;
        for_each(self.layers.iter_mut().zip(ranges), |(layer, &range)| layer.set_range(range));
        Ok(())
    }

    /// What [`set_ranges`](Self::set_ranges) was given.
    pub fn ranges(&self) -> Vec<f32> {
        self.layers.iter().filter_map(Convolution::range).collect()
    }

    /// The narrowing and the spatial layer of each step of the decoder.
    fn steps(&self) -> &[[Convolution; 2]] {
        self.layers[ENCODER_LAYERS..].as_chunks().0
    }

    fn head(&self) -> &Convolution {
        &self.layers[ENCODER_LAYERS + 2 * DECODER_STEPS]
    }

    /// Some `rows` of a step's sum, and of its output.
    fn decode(&self, step: usize, skipped: &Maps, narrowed: &Maps, rows: Range<usize>) -> [Maps; 2] {
        let sum = doubled_onto(skipped, narrowed, rows);
        let output = self.steps()[step][1].apply(&sum);
        [sum, output]
    }

    /// For training.
    pub fn pass(&self, picture: &Maps) -> Pass {
        let (mut halved, mut steps) = (Vec::new(), Vec::<[Maps; 2]>::new());
        let stages = stages_of(&self.layers, picture, WIDTHS.len(), |maps| halved.push(maps));
        for (step, skipped) in stages[..DECODER_STEPS].iter().rev().enumerate() {
            let narrowed =
                self.steps()[step][0].apply(steps.last().map_or(&stages[DECODER_STEPS], |maps| &maps[1]));
            steps.push(self.decode(step, skipped, &narrowed, 0..skipped.rows));
        }
        Pass { scores: self.head().apply(&steps[DECODER_STEPS - 1][1]), stages, halved, steps }
    }

    /// For a query. It lets go of each map as soon as it can, so that the next one takes its memory.
    pub fn trunk(&self, picture: Maps) -> Trunk {
        let mut stages = stages_of(&self.layers, &picture, WIDTHS.len(), drop);
        drop(picture);
        let mut coarser = || stages.pop().expect("each step has its stage");
        let coarsest = coarser();
        let mut narrowed = self.steps()[0][0].apply(&coarsest);
        for step in 1..DECODER_STEPS {
            let (skipped, narrowing) = (coarser(), &self.steps()[step][0]);
            narrowed = Maps::from_bands(skipped.shape(), narrowing.form.outputs, BAND, |first, out| {
                let [_, output] =
                    self.decode(step - 1, &skipped, &narrowed, first..skipped.rows.min(first + BAND));
                let band = narrowing.apply(&output);
                out.copy_from_slice(&band.with_rim()[band.row_len()..][..out.len()]);
            });
        }
        Trunk { finest: coarser(), narrowed, coarsest }
    }

    /// Calls `work(y, scores)` for some `rows` of the picture's pixels, in order. `classes` is the number that it has.
    pub fn for_scores(
        &self,
        trunk: &Trunk,
        classes: usize,
        rows: Range<usize>,
        mut work: impl FnMut(usize, &mut ScoreRow),
    ) {
        let (mut pair, end) = (ScoreRow::pair(trunk.finest.cols, classes), rows.end.div_ceil(2));
        for first in (rows.start / 2..end).step_by(BAND) {
            let [_, output] =
                self.decode(DECODER_STEPS - 1, &trunk.finest, &trunk.narrowed, first..end.min(first + BAND));
            let scores = self.head().apply(&output);
            for i in 0..scores.rows {
                scores.read_scores(i, &mut pair);
                for (y, row) in (2 * (first + i)..).zip(&mut pair).filter(|(y, _)| rows.contains(y)) {
                    work(y, row);
                }
            }
        }
    }

    /// For the gradients of all the pictures of one batch.
    pub fn backward(&self) -> Backward<'_> {
        Backward { layers: &self.layers, transposed: map(&self.layers[1..], Convolution::transposed) }
    }
}

/// One buffer for each layer, laid out as its values are.
pub(crate) struct Gradient(pub(super) Vec<Buffer>);

/// A network made ready for backpropagation.
pub(crate) struct Backward<'a> {
    layers: &'a [Convolution],
    /// Of each layer but the first, since nobody needs the gradient of the picture.
    transposed: Vec<Transposed>,
}

impl Backward<'_> {
    /// The gradient of a loss in the weights, from `errors`, which is its gradient in the scores of the `pass`.
    pub fn gradient(&self, picture: &Maps, pass: &Pass, errors: &Maps) -> Gradient {
        let mut gradient: Vec<Buffer> =
            self.layers.iter().map(|layer| Buffer::filled(layer.form.len(), 0.0)).collect();
        let mut later = (1..self.layers.len()).rev();
        // Each call takes the errors back through one more layer, from the head on.
        let mut back = |input: &Maps, errors: &Maps| {
            let index = later.next().expect("each layer is passed once");
            self.layers[index].add_gradient(input, errors, &mut gradient[index]);
            self.transposed[index - 1].apply(errors)
        };
        let mut errors = back(&pass.steps[DECODER_STEPS - 1][1], errors);
        let mut of_sums = Vec::new();
        for (step, [sum, output]) in pass.steps.iter().enumerate().rev() {
            let of_sum = back(sum, &errors.before_rectifier(output));
            let input =
                step.checked_sub(1).map_or(&pass.stages[DECODER_STEPS], |before| &pass.steps[before][1]);
            errors = back(input, &gathered(&of_sum));
            of_sums.push(of_sum);
        }
        for (stage, halved) in pass.halved.iter().enumerate().rev() {
            errors = back(halved, &errors.before_rectifier(&pass.stages[stage + 1]));
            errors = back(&pass.stages[stage], &errors.before_rectifier(halved));
            errors.add(&of_sums[stage]);
        }
        self.layers[0].add_gradient(picture, &errors.before_rectifier(&pass.stages[0]), &mut gradient[0]);
        Gradient(gradient)
    }
}
