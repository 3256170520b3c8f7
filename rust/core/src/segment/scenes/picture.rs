//! What the network sees of a photograph or a surface.

use std::sync::Arc;

use super::scene::Scene;
use crate::image::{Border, Image, LUMINANCE, Plane, Shape, View, Window, linear_to_srgb};
use crate::network::{Maps, Scaling, Tint};
use crate::runtime::buffer::Buffer;
use crate::runtime::error::{Error, Result};
use crate::runtime::parallel::{band_rows, for_each};
use crate::runtime::simd::*;
use crate::segment::Uses;
use crate::source::{SurfaceMaps, cut, set_outside};
use crate::surface::bounded;

/// No spread counts as less than this share of the level, so the noise of flat scenes is not made into texture.
const LEAST_CONTRAST: f32 = 0.005;
/// No spread of hue counts as less than this share of the brightness's.
const LEAST_HUE: f32 = 0.15;
/// The least spread of a normal's parts, and of the misfit of stereo.
const LEAST_SPREAD: f32 = 0.02;
/// The normals start with this many times less contrast than the brightness, so that a plain colour counts first.
const RELIEF_DAMPING: f32 = 2.0;
/// No linear value counts as further from 0, so the network's sums stay finite.
const BRIGHTEST: f32 = 1e12;

impl Uses {
    /// What all the scenes have. A grey picture that was saved in three channels is no reason for colour.
    pub(super) fn of(scenes: &[Arc<Scene>]) -> Self {
        let colour =
            scenes.iter().all(|scene| scene.form().colour) && scenes.iter().any(|scene| scene.is_tinted());
        Self { colour, relief: scenes.iter().all(|scene| scene.form().relief) }
    }

    /// Refuses a scene that lacks what counts.
    pub(super) fn admit(self, scene: &Scene) -> Result<()> {
        let lack = match scene.form() {
            own if self.relief && !own.relief => {
                "relief counts in this model, and the new scene is one photograph"
            }
            own if self.colour && !own.colour => "colour counts in this model, and the new scene is grey",
            _ => return Ok(()),
        };
        Err(Error::Refused(format!("{lack}; fit a model on all the scenes together")))
    }

    pub(super) fn own_form(self) -> Form {
        Form { colour: self.colour, relief: self.relief }
    }
}

/// What a source has. Each form is labelled by a network of its own, which learns from just that much of the scenes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Form {
    pub colour: bool,
    pub relief: bool,
}

impl Form {
    pub const COUNT: usize = 4;

    pub fn all() -> [Self; Self::COUNT] {
        std::array::from_fn(|index| Self { colour: index % 2 == 1, relief: index / 2 == 1 })
    }

    pub fn index(self) -> usize {
        usize::from(self.colour) + 2 * usize::from(self.relief)
    }

    /// What the encoder first sees in each plane of such a picture. Training then tells them apart.
    ///
    /// The planes are the brightness, in sRGB; the two of [`HUE`]; the two of [`NORMAL`]; and the [`MISFIT`]. A
    /// surface has them all. Its normals are seen as if a red and a blue lamp stood at two sides.
    pub fn tints(self) -> &'static [Tint] {
        const TINTS: [Tint; 6] =
            [[1.0; 3], [0.6, 0.0, -0.6], [-0.6, 0.6, -0.6], [1.0, 0.7, 0.0], [0.0, 0.7, 1.0], [0.3; 3]];
        &TINTS[..if self.relief {
            MISFIT + 1
        } else if self.colour {
            NORMAL[0]
        } else {
            HUE[0]
        }]
    }

    pub fn channels(self) -> usize {
        self.tints().len()
    }
}

/// Red against blue, and green against both. Paints often differ far less in these than light and shade do in
/// brightness, so they are scaled apart from it.
pub(super) const HUE: [usize; 2] = [1, 2];
/// Its x and y.
pub(super) const NORMAL: [usize; 2] = [3, 4];
/// Of matte stereo. It stands for gloss.
pub(super) const MISFIT: usize = 5;

/// The planes of one [`Form`], over a window of a source.
pub(super) struct Picture {
    pub planes: Vec<Plane>,
    /// True on the sample.
    pub mask: Option<Vec<bool>>,
}

impl Picture {
    /// `image` has colour if `form` has. The mask is that of the whole image.
    pub fn of_photograph(image: Image, mask: Option<&[bool]>, form: Form, window: &Window) -> Self {
        let (mask, image) = (cut(mask, image.shape()[1], window), image.window(window));
        let planes = planes_from(image.shape(), form.channels(), |y, rows| match rows {
            [red, green, blue] => {
                image.read_colours(y, [red, green, blue]);
                to_brightness_and_hue([red, green, blue]);
            }
            _ => {
                image.read_row(y as isize, 0, Border::Reflect, rows[0]);
                encode(rows[0]);
            }
        });
        Self { planes, mask }
    }

    pub fn of_surface(maps: &SurfaceMaps, form: Form, window: &Window) -> Self {
        let (surface, shape) = (maps.surface, window.each_ref().map(ExactSizeIterator::len));
        let planes = planes_from(shape, form.channels(), |y, rows| {
            let [red, green, blue, across, up, misfit] = rows else {
                unreachable!("the form is of a surface")
            };
            let row = |plane| {
                View::row(&plane, window[0].start + y).get(window[1].clone()).expect("it lies inside")
            };
            green.copy_from_slice(row(surface.albedo));
            if let Some(strength) = surface.gloss.map(|gloss| row(gloss.strength)) {
                // A metal has next to no albedo, so brightness includes the strength of the highlights.
                each_lane!(green, albedo, |strength| albedo + strength);
            }
            if let Some([reds, blues]) = maps.chroma.filter(|_| form.colour).map(|planes| planes.map(row)) {
                each_lane!(red, |green, reds| green * reds);
                each_lane!(blue, |green, blues| green * blues);
                each_lane!(green, all, |red, blue| (all - red * LUMINANCE[0] - blue * LUMINANCE[2])
                    / LUMINANCE[1]);
                to_brightness_and_hue([red, green, blue]);
            } else {
                red.copy_from_slice(green);
                encode(red);
                [green, blue].into_iter().for_each(|hue| hue.fill(0.0));
            }
            let (p, q, mut height) = (row(surface.p), row(surface.q), Buffer::scratch(shape[1]));
            each_lane!(&mut height, |p, q| inverse_root(
                bounded(p) * bounded(p) + bounded(q) * bounded(q) + 1.0
            ));
            each_lane!(across, |p, height| -bounded(p) * height);
            each_lane!(up, |q, height| -bounded(q) * height);
            match maps.residual.map(row) {
                Some(residual) => each_lane!(misfit, |residual| residual.min(1.0)),
                None => misfit.fill(0.0),
            }
        });
        Self { planes, mask: cut(maps.mask, maps.shape()[1], window) }
    }

    pub fn shape(&self) -> Shape {
        self.planes[0].shape()
    }

    /// Gives what lies outside the mask the usual level, which is what the network sees past an image's edge too.
    pub fn erase_outside(&mut self, scalings: &[Scaling]) {
        if let Some(mask) = self.mask.take() {
            self.planes
                .iter_mut()
                .zip(scalings)
                .for_each(|(plane, usual)| set_outside(plane, &mask, usual.middle));
        }
    }

    pub fn into_input(mut self, scalings: &[Scaling]) -> Maps {
        self.erase_outside(scalings);
        self.input(scalings)
    }

    /// Of a picture whose outside is erased.
    pub fn input(&self, scalings: &[Scaling]) -> Maps {
        Maps::of_picture(&self.planes.iter().map(Plane::view).collect::<Vec<_>>(), scalings)
    }
}

/// For each plane, what brings these pictures to the contrast that the encoder was taught on.
pub(super) fn scalings(pictures: &[Picture], form: Form) -> Vec<Scaling> {
    let moments = |plane: usize| {
        let mut sums = [0.0; 3];
        for Picture { planes, mask } in pictures {
            let inside = |at: &usize| mask.as_ref().is_none_or(|mask| mask[*at]);
            for value in (0..planes[plane].len()).filter(inside).map(|at| f64::from(planes[plane][at])) {
                sums = [sums[0] + 1.0, sums[1] + value, sums[2] + value * value];
            }
        }
        let [mean, square] = [sums[1], sums[2]].map(|sum| sum / sums[0].max(1.0));
        Scaling { middle: mean as f32, spread: (square - mean * mean).max(0.0).sqrt() as f32 }
    };
    let mut all: Vec<Scaling> = (0..form.channels()).map(moments).collect();
    all[0].spread = all[0].spread.max(LEAST_CONTRAST * all[0].middle).max(BRIGHTEST.recip());
    if all.len() > HUE[1] {
        let spread = all[HUE[0]].spread.max(all[HUE[1]].spread).max(LEAST_HUE * all[0].spread);
        HUE.into_iter().for_each(|plane| all[plane].spread = spread);
    }
    if form.relief {
        // A normal is turned about 0, and a misfit is 0 where it is not known.
        let size = |Scaling { middle, spread }: Scaling| middle.hypot(spread).max(LEAST_SPREAD);
        let of_normal = size(all[NORMAL[0]]).max(size(all[NORMAL[1]]));
        NORMAL
            .into_iter()
            .for_each(|plane| all[plane] = Scaling { middle: 0.0, spread: of_normal * RELIEF_DAMPING });
        all[MISFIT] = Scaling { middle: 0.0, spread: size(all[MISFIT]) };
    }
    all
}

/// From linear red, green and blue, in their place.
fn to_brightness_and_hue([red, green, blue]: [&mut [f32]; 3]) {
    [&mut *red, &mut *green, &mut *blue].into_iter().for_each(encode);
    vectorized!(simd => for at in steps(red.len()) {
        let (r, g, b) = (load(simd, red, at), load(simd, green, at), load(simd, blue, at));
        store((r + b) * 0.25 + g * 0.5, red, at);
        store((r - b) * 0.5, green, at);
        store(g * 0.5 - (r + b) * 0.25, blue, at);
    })
}

/// From linear values to sRGB. What is not finite counts as black.
fn encode(row: &mut [f32]) {
    each_lane!(row, value, || linear_to_srgb(
        value.is_finite().select(value.max(0.0).min(BRIGHTEST), splat(value.simd, 0.0))
    ));
}

/// Calls `fill(y, rows)` with row `y` of each of `count` new planes, on all threads.
fn planes_from(shape: Shape, count: usize, fill: impl Fn(usize, &mut [&mut [f32]]) + Sync) -> Vec<Plane> {
    let (mut planes, band): (Vec<Plane>, _) =
        ((0..count).map(|_| Plane::scratch(shape)).collect(), band_rows(shape[1]));
    let mut bands: Vec<Vec<&mut [f32]>> = (0..shape[0].div_ceil(band)).map(|_| Vec::new()).collect();
    for plane in &mut planes {
        bands.iter_mut().zip(plane.chunks_mut(band * shape[1])).for_each(|(parts, part)| parts.push(part));
    }
    for_each(bands.into_iter().enumerate(), |(index, mut parts)| {
        for y in index * band..shape[0].min((index + 1) * band) {
            let next = |part| <[f32]>::split_off_mut(part, ..shape[1]).expect("the band has this row");
            fill(y, &mut parts.iter_mut().map(next).collect::<Vec<_>>());
        }
    });
    planes
}
