//! The maps that make up a surface.

use std::ops::Range;

use super::reflectance::Gloss;
use crate::filter::blurred;
use crate::image::{Plane, Shape, View};
use crate::runtime::error::{Result, expect_shape};
use crate::runtime::parallel::for_runs;
use crate::runtime::simd::*;

/// Slopes steeper than this (80 degrees) are failures of stereo, and are held to it before they are summed.
pub(crate) const STEEPEST: f32 = 5.67;
/// About how far, in pixels, the filters of the features reach.
const FILTER_SIGMA: f32 = 6.0;
/// The share of such a filter that must lie inside the mask.
const LEAST_COVER: f32 = 0.95;
/// A mask is too thin for an interior that would be less than this share of it.
const LEAST_INTERIOR: f64 = 0.25;

#[inline(always)]
pub(crate) fn bounded<S: Simd>(slope: Lanes<S>) -> Lanes<S> {
    slope.max(-STEEPEST).min(STEEPEST)
}

/// `p = dz/dx`, `q = dz/dy` with y up, and albedo.
#[derive(Debug, Clone, Copy)]
pub struct Surface<'a> {
    pub(crate) p: View<'a>,
    pub(crate) q: View<'a>,
    pub(crate) albedo: View<'a>,
    pub(crate) mask: Option<&'a [bool]>,
    pub(crate) gloss: Option<Gloss<'a>>,
}

impl<'a> Surface<'a> {
    /// A matte surface. `mask` is true on the pixels that belong to it.
    pub fn new(p: View<'a>, q: View<'a>, albedo: View<'a>, mask: Option<&'a [bool]>) -> Result<Self> {
        expect_shape("q", &q.shape(), &p.shape())?;
        expect_shape("the albedo", &albedo.shape(), &p.shape())?;
        expect_shape("the mask", &[mask.map_or(p.values.len(), <[bool]>::len)], &[p.values.len()])?;
        Ok(Self { p, q, albedo, mask, gloss: None })
    }

    /// The same with highlights and indirect light, which rendering then shows.
    pub fn with_gloss(self, gloss: Gloss<'a>) -> Result<Self> {
        for map in [gloss.strength, gloss.roughness, gloss.indirect] {
            expect_shape("the gloss", &map.shape(), &self.shape())?;
        }
        Ok(Self { gloss: Some(gloss), ..self })
    }

    /// Rows and columns.
    pub fn shape(&self) -> Shape {
        self.p.shape()
    }

    pub(crate) fn pixels(&self) -> usize {
        self.p.values.len()
    }

    /// p, q and the albedo of a run of pixels.
    pub(super) fn run(&self, span: Range<usize>) -> [&'a [f32]; 3] {
        [self.p, self.q, self.albedo].map(|field| &field.values[span.clone()])
    }

    pub(crate) fn expect_plane(&self, out: &[f32]) -> Result<()> {
        expect_shape("the output", &[out.len()], &[self.pixels()])
    }

    /// Ones where filters see little of the mask's edge; the whole mask where it is too thin for that.
    pub(crate) fn interior(&self) -> Option<Plane> {
        let weight = self.weight()?;
        let mut inner = blurred(weight.view(), FILTER_SIGMA);
        each_lane!(&mut inner, cover, |weight| cover.simd_gt(LEAST_COVER).select(weight, weight * 0.0));
        Some(if inner.view().mean() > LEAST_INTERIOR * weight.view().mean() { inner } else { weight })
    }

    /// The mask as ones and zeros.
    pub(crate) fn weight(&self) -> Option<Plane> {
        self.mask.map(|_| {
            let mut weight = Plane::scratch(self.shape());
            for_runs(&mut weight, |span, out| self.read_weight(span.start, out));
            weight
        })
    }

    /// The same for some pixels from `start`. Without a mask they are all ones.
    pub(super) fn read_weight(&self, start: usize, out: &mut [f32]) {
        let Some(mask) = self.mask else { return out.fill(1.0) };
        vectorized!(_ => for (weight, &inside) in out.iter_mut().zip(&mask[start..]) {
            *weight = inside.into();
        })
    }
}

/// Sets the values outside a mask to zero.
pub(super) fn clear_outside(mask: &[bool], values: &mut [f32]) {
    vectorized!(_ => for (value, &inside) in values.iter_mut().zip(mask) {
        *value = if inside { *value } else { 0.0 };
    })
}
