//! The surface: lit again, integrated and measured.

mod camera;
mod cosine;
mod curvature;
mod height;
mod prediction;
mod render;
mod roughness;
mod shadows;

pub use camera::{Camera, photograph};
pub use curvature::{curl, curvature};
pub(crate) use height::bounded;
pub use height::{height, slopes};
pub use prediction::prediction_error;
pub use render::{Shadows, normals, render};
pub use roughness::{Roughness, roughness, without_trend};
pub use shadows::Relief;

use crate::image::{Plane, Shape, View};
use crate::runtime::error::{Result, expect_shape};

/// Slopes steeper than this (80 degrees) are failures of stereo, and are held to it before they are summed.
pub(crate) const STEEPEST: f32 = 5.67;

/// `p = dz/dx`, `q = dz/dy` with y up, and albedo.
#[derive(Debug, Clone, Copy)]
pub struct Surface<'a> {
    pub(crate) p: View<'a>,
    pub(crate) q: View<'a>,
    pub(crate) albedo: View<'a>,
    pub(crate) mask: Option<&'a [bool]>,
}

impl<'a> Surface<'a> {
    /// `mask` is true on the pixels that belong to the surface.
    pub fn new(p: View<'a>, q: View<'a>, albedo: View<'a>, mask: Option<&'a [bool]>) -> Result<Self> {
        expect_shape("q", &q.shape(), &p.shape())?;
        expect_shape("the albedo", &albedo.shape(), &p.shape())?;
        expect_shape("the mask", &[mask.map_or(p.values.len(), <[bool]>::len)], &[p.values.len()])?;
        Ok(Self { p, q, albedo, mask })
    }

    pub fn shape(&self) -> Shape {
        self.p.shape()
    }

    pub(crate) fn pixels(&self) -> usize {
        self.p.values.len()
    }

    pub(crate) fn expect_plane(&self, out: &[f32]) -> Result<()> {
        expect_shape("the output", &[out.len()], &[self.pixels()])
    }

    /// Ones where filters see little of the mask's edge; the whole mask where it is too thin for that.
    pub(crate) fn interior(&self) -> Option<Plane> {
        let weight = self.weight()?;
        let cover = crate::filter::blurred(weight.view(), 6.0);
        let inner = Plane::from_fn(self.shape(), |y, x| weight.row(y)[x] * f32::from(cover.row(y)[x] > 0.95));
        Some(if inner.view().mean() > 0.25 * weight.view().mean() { inner } else { weight })
    }

    /// The mask as ones and zeros.
    pub(crate) fn weight(&self) -> Option<Plane> {
        let cols = self.p.cols;
        self.mask.map(|mask| Plane::from_fn(self.shape(), |y, x| mask[y * cols + x].into()))
    }
}
