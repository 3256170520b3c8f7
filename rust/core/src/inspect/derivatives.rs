//! The curvature of each field on one tile, at three scales.

use super::channel::Field;
use super::fields::Fields;
use super::tile::{Tap, Tile, filtered, smoothed};
use crate::image::Plane;
use crate::runtime::simd::*;

/// A Gaussian of variance 1, nearly.
pub(super) const BINOMIAL: [f32; 5] = [0.0625, 0.25, 0.375, 0.25, 0.0625];
/// The variance of the smoothing of each band, in square pixels.
pub(super) const BAND_VARIANCES: [f32; 3] = [1.0, 3.0, 7.0];
/// Slopes below this count as level, so that steepness is smooth at 0.
const LEVEL_SLOPE: f32 = 0.1;
/// A pixel with less cover than this has some of the background in it.
pub(super) const FULL_COVER: f32 = 0.99;

// Curvatures have the sign that is positive on a bump or a bright spot. y is down here, and q is the slope up.
const BEND_X: [Tap; 3] = [(0, -1, -1.0), (0, 0, 2.0), (0, 1, -1.0)];
const BEND_Y: [Tap; 3] = [(-1, 0, -1.0), (0, 0, 2.0), (1, 0, -1.0)];
const BEND: [Tap; 5] = [(-1, 0, -1.0), (0, -1, -1.0), (0, 0, 4.0), (0, 1, -1.0), (1, 0, -1.0)];
const TWIST: [Tap; 4] = [(-1, -1, -0.25), (-1, 1, 0.25), (1, -1, 0.25), (1, 1, -0.25)];
const FALL_X: [Tap; 2] = [(0, -1, 0.5), (0, 1, -0.5)];
const FALL_Y: [Tap; 2] = [(-1, 0, 0.5), (1, 0, -0.5)];
const RISE_Y: [Tap; 2] = [(-1, 0, -0.5), (1, 0, 0.5)];

/// Minus the Hessian of one field, smoothed as the first band is.
pub(super) struct Hessian {
    pub xx: Plane,
    pub yy: Plane,
    pub xy: Plane,
    /// `xx + yy` before the smoothing.
    pub grain: Plane,
}

/// The planes of one tile, ready to be differentiated.
pub(super) struct Derivatives {
    brightness: Plane,
    slopes: Option<[Plane; 2]>,
    chroma: Option<[Plane; 2]>,
    /// 1 where a pixel and its eight neighbours lie on the part, and 0 elsewhere.
    pub inside: Option<Plane>,
}

impl Derivatives {
    pub fn read(fields: &Fields, tile: &Tile) -> Self {
        let inside = fields.cover.map(|cover| {
            let mut inside = smoothed(&tile.read(cover), &[1.0 / 3.0; 3], 1);
            inside.iter_mut().for_each(|cover| *cover = f32::from(*cover > FULL_COVER));
            inside
        });
        Self {
            brightness: tile.read(fields.brightness),
            slopes: fields.slopes.map(|pair| pair.map(|plane| tile.read(plane))),
            chroma: fields.chroma.map(|pair| pair.map(|plane| tile.read(plane))),
            inside,
        }
    }

    /// The values of brightness or of chroma.
    pub fn values(&self, field: Field) -> &Plane {
        match (field, &self.chroma) {
            (Field::Red, Some([red, _])) => red,
            (Field::Blue, Some([_, blue])) => blue,
            _ => &self.brightness,
        }
    }

    /// Differences that reach off the part are zero, so its outline is no edge.
    fn difference(&self, plane: &Plane, taps: &[Tap]) -> Plane {
        let mut difference = filtered(plane, taps);
        if let Some(inside) = &self.inside {
            each_lane!(&mut difference, old, |inside| old * inside);
        }
        difference
    }

    /// Minus the gradient of brightness along x and y, smoothed.
    pub fn gradient(&self) -> [Plane; 2] {
        [FALL_X, FALL_Y].map(|taps| smoothed(&self.difference(&self.brightness, &taps), &BINOMIAL, 1))
    }

    /// Of brightness, and then of relief if there are slopes.
    pub fn hessians(&self) -> Vec<Hessian> {
        let of_brightness =
            [&BEND_X[..], &BEND_Y, &TWIST].map(|taps| self.difference(&self.brightness, taps));
        let of_relief = self.slopes.as_ref().map(|[p, q]| {
            let (mut xy, q_along_x) = (self.difference(p, &FALL_Y), self.difference(q, &FALL_X));
            each_lane!(&mut xy, p_along_y, |q_along_x| (p_along_y - q_along_x) * 0.5);
            [self.difference(p, &FALL_X), self.difference(q, &RISE_Y), xy]
        });
        let smooth = |raw: [Plane; 3]| {
            let grain = added(&raw[0], &raw[1]);
            let [xx, yy, xy] = raw.map(|plane| smoothed(&plane, &BINOMIAL, 1));
            Hessian { xx, yy, xy, grain }
        };
        [Some(of_brightness), of_relief].into_iter().flatten().map(smooth).collect()
    }

    /// Minus the Laplacian at each of [`BAND_VARIANCES`]: of brightness, then of relief, of red and blue, and of
    /// steepness, as far as the part has them. Steep places are darkened by shadows, so steepness explains marks.
    pub fn bands(&self, hessians: &[Hessian]) -> Vec<Plane> {
        let steepness = self.slopes.as_ref().map(|[p, q]| {
            let mut steepness = Plane::scratch(p.shape());
            each_lane!(&mut steepness, |p, q| p.mul_add(p, q * q + LEVEL_SLOPE * LEVEL_SLOPE).sqrt());
            steepness
        });
        let others = self.chroma.iter().flatten().chain(&steepness);
        let others = others.map(|plane| smoothed(&self.difference(plane, &BEND), &BINOMIAL, 1));
        let finest = hessians.iter().map(|hessian| added(&hessian.xx, &hessian.yy)).chain(others);
        let widen = |fine: Plane| {
            let middle = smoothed(&fine, &[0.25, 0.5, 0.25], 2);
            let coarse = smoothed(&middle, &BINOMIAL, 2);
            [fine, middle, coarse]
        };
        finest.flat_map(widen).collect()
    }
}

fn added(first: &Plane, second: &Plane) -> Plane {
    let mut sum = Plane::scratch(first.shape());
    each_lane!(&mut sum, |first, second| first + second);
    sum
}
