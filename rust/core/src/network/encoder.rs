//! The encoder that ships with rakelight. `tools/train_encoder.py` makes its weights.

use std::sync::OnceLock;

use fastrand::Rng;

use super::convolution::{Convolution, Form};
use super::maps::{Maps, Scaling};
use crate::image::{Plane, View};
use crate::runtime::error::{Error, Result, expect_shape};

/// The channels of each stage. The stages have a half, a quarter, an eighth and a sixteenth of the picture's size.
pub(super) const WIDTHS: [usize; 4] = [16, 32, 64, 96];
/// In pixels: a cell of the last stage. The sides of a picture must be multiples of it.
pub const COARSEST_CELL: usize = 1 << WIDTHS.len();
/// Of the sRGB levels, from 0 to 1, that the encoder was taught on.
const AS_TAUGHT: Scaling = Scaling { middle: 0.45, spread: 0.225 };

/// The red, green and blue that one plane of a picture is seen as.
pub(crate) type Tint = [f32; 3];
const GREY: [Tint; 1] = [[1.0; 3]];
const COLOUR: [Tint; 3] = [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]];

/// Seven rectified convolutions: one of 4 x 4 that halves the picture, and then three pairs of 3 x 3, each of
/// which halves it again.
pub struct Encoder {
    pub(super) layers: Vec<Convolution>,
}

impl Encoder {
    /// The channels of its last stage.
    pub const DEPTH: usize = WIDTHS[WIDTHS.len() - 1];

    pub(super) fn forms(channels: usize) -> impl Iterator<Item = Form> {
        let first = Form { side: 4, ..Form::spatial(channels, WIDTHS[0], 2) };
        let pair = |widths: &[usize]| {
            [Form::spatial(widths[0], widths[1], 2), Form::spatial(widths[1], widths[1], 1)]
        };
        [first].into_iter().chain(WIDTHS.windows(2).flat_map(pair))
    }

    /// As it was taught, for pictures whose planes have these `tints`.
    pub(crate) fn taught(tints: &[Tint]) -> Self {
        let bytes = include_bytes!("encoder.f32").as_chunks().0;
        let all: Vec<f32> = bytes.iter().map(|&bytes| f32::from_le_bytes(bytes)).collect();
        let mut layers = Convolution::split(Self::forms(3), &all);
        let form = Form { inputs: tints.len(), ..layers[0].form };
        let (weights, biases) = layers[0].values().split_at(layers[0].form.fan_in() * form.outputs);
        let mut mixed = Vec::new();
        for place in weights.chunks(3 * form.outputs) {
            for colour in tints {
                mixed.extend(
                    (0..form.outputs)
                        .map(|j| (0..3).map(|k| colour[k] * place[k * form.outputs + j]).sum::<f32>()),
                );
            }
        }
        layers[0] = Convolution::new(form, &[&mixed, biases].concat());
        Self { layers }
    }

    /// Each layer's range is what a [`harsh_picture`] gives it. That is raised to a power of two, so that the rounding
    /// of floats, which differs among processors, does not reach it.
    fn in_whole_numbers(mut self) -> Self {
        let (picture, mut halved) = (harsh_picture(self.layers[0].form.inputs), Vec::new());
        let stages = stages_of(&self.layers, &picture, WIDTHS.len(), |maps| halved.push(maps));
        for (layer, input) in self.layers.iter_mut().zip(inputs_of(&picture, &stages, &halved)) {
            layer.set_range((input.largest().ceil() as u32).next_power_of_two() as f32);
        }
        self
    }

    pub(crate) fn last_stage(&self, picture: &Maps) -> Maps {
        stages_of(&self.layers, picture, WIDTHS.len(), drop).pop().expect("there are stages")
    }

    /// The first `stages` of the four for a picture, given as one plane or as red, green and blue, in sRGB from 0 to 1.
    ///
    /// The picture is mirrored at its far edges to a multiple of [`COARSEST_CELL`]. In a stage whose cells are `c` pixels
    /// apart, cell `k` is centred on pixel `c k + 1/2`.
    pub fn features(planes: &[View], stages: usize) -> Result<Vec<Maps>> {
        static OF_GREY: OnceLock<Encoder> = OnceLock::new();
        static OF_COLOUR: OnceLock<Encoder> = OnceLock::new();
        let [rows, cols] = planes.first().ok_or(Error::Empty("the picture"))?.shape();
        expect_shape("a pixel", &[planes.len()], &[if planes.len() == 1 { 1 } else { 3 }])?;
        planes.iter().try_for_each(|plane| expect_shape("a channel", &plane.shape(), &[rows, cols]))?;
        let picture = Maps::of_picture(planes, &[AS_TAUGHT; 3]);
        let (kept, tints) = if planes.len() == 1 { (&OF_GREY, &GREY[..]) } else { (&OF_COLOUR, &COLOUR[..]) };
        let encoder = kept.get_or_init(|| Self::taught(tints).in_whole_numbers());
        Ok(stages_of(&encoder.layers, &picture, stages, drop))
    }
}

/// Squares that are at random 0 or 1 in each plane. There is a band of them for each size, from a pixel to a coarsest
/// cell.
fn harsh_picture(channels: usize) -> Maps {
    const BAND: usize = 2 * COARSEST_CELL;
    let shape = [(WIDTHS.len() + 1) * BAND, 4 * BAND];
    let plane = |channel: usize| {
        Plane::from_fn(shape, |y, x| {
            let side = 1 << (y / BAND);
            let corner = (y - y % side) * shape[1] + x - x % side;
            f32::from(Rng::with_seed((corner * channels + channel) as u64).bool())
        })
    };
    let planes: Vec<Plane> = (0..channels).map(plane).collect();
    Maps::of_picture(&planes.iter().map(Plane::view).collect::<Vec<_>>(), &[AS_TAUGHT; 3])
}

/// The first `count` stages that an encoder's `layers` give. `spent` gets the maps between them.
pub(super) fn stages_of(
    layers: &[Convolution],
    picture: &Maps,
    count: usize,
    mut spent: impl FnMut(Maps),
) -> Vec<Maps> {
    let mut stages = vec![layers[0].apply(picture)];
    for [halving, second] in layers[1..].as_chunks().0.iter().take(count.saturating_sub(1)) {
        let halved = halving.apply(&stages[stages.len() - 1]);
        stages.push(second.apply(&halved));
        spent(halved);
    }
    stages
}

/// What each of an encoder's layers read, from what [`stages_of`] gave.
pub(super) fn inputs_of<'a>(
    picture: &'a Maps,
    stages: &'a [Maps],
    halved: &'a [Maps],
) -> impl Iterator<Item = &'a Maps> {
    [picture].into_iter().chain(stages.iter().zip(halved).flat_map(<[&Maps; 2]>::from))
}
