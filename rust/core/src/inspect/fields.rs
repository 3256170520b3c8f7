//! What is known of a part at each pixel, and the pyramid of it.

use std::sync::Arc;

use super::pose::Pose;
use crate::filter::halved;
use crate::image::{Plane, Shape, View, Window};
use crate::runtime::parallel::for_runs;
use crate::runtime::simd::*;

/// Added to brightness over its mean before the logarithm, which would magnify the noise of shadows.
pub const DARK_FLOOR: f32 = 0.05;

/// Borrowed planes of one shape.
#[derive(Debug, Clone, Copy)]
pub struct Fields<'a> {
    /// `ln(linear / mean + DARK_FLOOR)`, which no change of exposure alters.
    pub brightness: View<'a>,
    /// p and q.
    pub slopes: Option<[View<'a>; 2]>,
    /// Red and blue over luminance.
    pub chroma: Option<[View<'a>; 2]>,
    /// 1 where a pixel lies wholly on the part. None if all do.
    pub cover: Option<View<'a>>,
}

/// The same, owned.
#[derive(Debug)]
pub struct OwnedFields {
    /// In the order of [`Fields::planes`].
    pub planes: Vec<Plane>,
    pub relief: bool,
    pub cover: Option<Plane>,
}

impl<'a> Fields<'a> {
    #[cfg(test)]
    pub fn new(
        brightness: View<'a>,
        slopes: Option<[View<'a>; 2]>,
        chroma: Option<[View<'a>; 2]>,
        cover: Option<View<'a>>,
    ) -> crate::Result<Self> {
        for plane in slopes.iter().chain(&chroma).flatten().chain(&cover) {
            crate::runtime::error::expect_shape("a field of the part", &plane.shape(), &brightness.shape())?;
        }
        Ok(Self { brightness, slopes, chroma, cover })
    }

    pub fn shape(&self) -> Shape {
        self.brightness.shape()
    }

    /// With its chroma or without.
    pub fn shown(self, in_colour: bool) -> Self {
        Self { chroma: self.chroma.filter(|_| in_colour), ..self }
    }

    pub fn pixels(&self) -> usize {
        self.brightness.values.len()
    }

    /// Pixels on the part.
    pub fn area(&self) -> f64 {
        self.cover.map_or(self.pixels() as f64, |cover| sum(cover.values))
    }

    /// Brightness, then the slopes and the chroma as far as there are any.
    pub fn planes(&self) -> impl Iterator<Item = View<'a>> + use<'a> {
        std::iter::once(self.brightness).chain(self.slopes.into_iter().chain(self.chroma).flatten())
    }

    /// With `change` applied to each plane and to the cover.
    pub fn mapped(&self, change: impl Fn(View) -> Plane) -> OwnedFields {
        let planes = self.planes().map(&change).collect();
        OwnedFields { planes, relief: self.slopes.is_some(), cover: self.cover.map(change) }
    }

    pub fn crop(&self, [rows, cols]: &Window) -> OwnedFields {
        self.mapped(|plane| plane.crop(rows.clone(), cols.clone()))
    }
}

impl OwnedFields {
    pub fn view(&self) -> Fields<'_> {
        let pair = |first: usize| Some([self.planes.get(first)?.view(), self.planes.get(first + 1)?.view()]);
        let (slopes, chroma) = if self.relief { (pair(1), pair(3)) } else { (None, pair(1)) };
        Fields {
            brightness: self.planes[0].view(),
            slopes,
            chroma,
            cover: self.cover.as_ref().map(Plane::view),
        }
    }

    pub fn shape(&self) -> Shape {
        self.planes[0].shape()
    }
}

/// Some fields, and then each level half as wide as the last.
pub struct Pyramid<'a> {
    base: Fields<'a>,
    coarser: Arc<[OwnedFields]>,
}

impl<'a> Pyramid<'a> {
    /// With the levels that the filters read.
    pub fn new(base: Fields<'a>) -> Self {
        Self::with_levels(base, super::filters::LEVELS)
    }

    /// With `count` levels in all.
    pub fn with_levels(base: Fields<'a>, count: usize) -> Self {
        let mut coarser: Vec<OwnedFields> = Vec::new();
        while coarser.len() + 1 < count {
            coarser.push(coarser.last().map_or(base, OwnedFields::view).mapped(halved));
        }
        Self { base, coarser: coarser.into() }
    }

    /// The same levels, with their chroma or without.
    pub fn shown(&self, in_colour: bool) -> Self {
        Self { base: self.base.shown(in_colour), coarser: self.coarser.clone() }
    }

    pub fn level(&self, level: usize) -> Fields<'_> {
        level
            .checked_sub(1)
            .map_or(self.base, |coarser| self.coarser[coarser].view().shown(self.base.chroma.is_some()))
    }

    /// The part at `scale` times its size, which is at most 1.
    pub fn reduced(&self, scale: f32) -> OwnedFields {
        self.reduced_to(scale, reduced_shape(self.base.shape(), scale))
    }

    /// The same in this `shape`, unless the scale is that of a level.
    pub fn reduced_to(&self, scale: f32, shape: Shape) -> OwnedFields {
        let wanted = (-scale.log2()) as usize;
        let nearest = wanted.min(self.coarser.len());
        let further = Pyramid::with_levels(self.level(nearest), wanted - nearest + 1);
        let (level, rest) = (further.level(wanted - nearest), scale * (1 << wanted) as f32);
        level.mapped(|plane| {
            if rest == 1.0 { plane.to_plane() } else { Pose::magnifying(rest.recip()).resample(plane, shape) }
        })
    }

    pub fn levels(&self) -> Vec<Fields<'_>> {
        (0..=self.coarser.len()).map(|level| self.level(level)).collect()
    }
}

pub fn reduced_shape(shape: Shape, scale: f32) -> Shape {
    shape.map(|len| (len as f32 * scale).round().max(1.0) as usize)
}

/// How often a plane must be halved for no side to exceed `longest`.
pub fn level_within(shape: Shape, longest: usize) -> usize {
    shape[0].max(shape[1]).div_ceil(longest).next_power_of_two().ilog2() as usize
}

/// Turns linear values with this `mean` into the brightness field.
pub fn take_logarithm(values: &mut [f32], mean: f32) {
    let gain = mean.max(f32::MIN_POSITIVE).recip();
    for_runs(values, |_, run| {
        each_lane!(run, linear, || ln((linear.max_precise(0.0) * gain).min(f32::MAX) + DARK_FLOOR))
    });
}

/// Linear values over their mean, from the brightness field.
pub fn linear_brightness(brightness: View) -> Plane {
    let (mut out, brightness) = (Plane::scratch(brightness.shape()), brightness.values);
    each_lane!(&mut out, |brightness| (exp(brightness) - DARK_FLOOR).max(0.0));
    out
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::assert_close;

    #[test]
    fn brightness_is_relative_and_has_a_floor() {
        let mut brightness = View::new([1, 4], &[0.5, 2.0, -1.0, f32::NAN]).to_plane();
        take_logarithm(&mut brightness, 0.5);
        assert_close(&brightness, &[1.05_f32, 4.05, 0.05, 0.05].map(f32::ln), 1e-6);
        assert_close(&linear_brightness(brightness.view()), &[1.0, 4.0, 0.0, 0.0], 1e-4);
    }
}
