//! The light that each lamp throws on sixteen pixels. The solvers are written once for distant and near lamps.

use super::geometry::Geometry;
use crate::image::light::{Beam, Vector};
use crate::image::{Light, NearLamp, Shape, View};
use crate::runtime::simd::*;

/// The upper triangle of a symmetric matrix: xx, xy, xz, yy, yz, zz.
pub(super) type Symmetric<S> = [Lanes<S>; 6];

pub(super) trait Lighting {
    /// Whether the lights are those of the geometry at every pixel.
    const UNIFORM: bool;

    /// Moves on to other pixels, given by their index in the image.
    fn aim<S: Simd>(&mut self, simd: S, pixel_of_lane: impl Fn(usize) -> usize);

    /// The vector toward lamp `k`, whose length is its brightness.
    fn vector<S: Simd>(&self, simd: S, k: usize) -> Vector<S>;

    /// That vector's outer product with itself.
    #[inline(always)]
    fn outer_product<S: Simd>(&self, simd: S, k: usize) -> Symmetric<S> {
        let [x, y, z] = self.vector(simd, k);
        [x * x, x * y, x * z, y * y, y * z, z * z]
    }

    #[inline(always)]
    fn beam<S: Simd>(&self, simd: S, k: usize) -> Beam<S> {
        Beam::new(self.vector(simd, k))
    }
}

/// Lamps that light every pixel alike, so that all that follows from them is worked out once.
pub(super) struct Distant(Vec<DistantLamp>);

struct DistantLamp {
    vector: Light,
    outer_product: [f32; 6],
    direction: Light,
    halfway: Light,
    brightness: f32,
    visibility: f32,
}

impl Distant {
    pub fn new(geometry: &Geometry) -> Self {
        let lamp = |&[x, y, z]: &[f32; 3]| {
            let vector = nalgebra::Vector3::new(x, y, z);
            let direction = vector.normalize();
            DistantLamp {
                vector: Light([x, y, z]),
                outer_product: [x * x, x * y, x * z, y * y, y * z, z * z],
                direction: Light(direction.into()),
                halfway: Light((direction + nalgebra::Vector3::z()).normalize().into()),
                brightness: vector.norm(),
                visibility: 0.5 / (1.0 + direction.z),
            }
        };
        Self(geometry.lights.iter().map(lamp).collect())
    }
}

impl Lighting for Distant {
    const UNIFORM: bool = true;

    #[inline(always)]
    fn aim<S: Simd>(&mut self, _: S, _: impl Fn(usize) -> usize) {}

    #[inline(always)]
    fn vector<S: Simd>(&self, simd: S, k: usize) -> Vector<S> {
        self.0[k].vector.lanes(simd)
    }

    #[inline(always)]
    fn outer_product<S: Simd>(&self, simd: S, k: usize) -> Symmetric<S> {
        let mut product = [splat(simd, 0.0); 6];
        for i in 0..6 {
            product[i] = splat(simd, self.0[k].outer_product[i]);
        }
        product
    }

    #[inline(always)]
    fn beam<S: Simd>(&self, simd: S, k: usize) -> Beam<S> {
        let lamp = &self.0[k];
        Beam {
            direction: lamp.direction.lanes(simd),
            halfway: lamp.halfway.lanes(simd),
            brightness: splat(simd, lamp.brightness),
            visibility: splat(simd, lamp.visibility),
        }
    }
}

/// Where near lamps stand, and what is known of the height of the pixels that they light.
#[derive(Debug, Clone, Copy)]
pub struct Placement<'a> {
    /// One for each photograph.
    pub lamps: &'a [NearLamp],
    /// The row and column from which their distances are measured.
    pub centre: [f32; 2],
    /// The height in pixels of every `step`th row and column.
    pub height: View<'a>,
    /// At least 1.
    pub step: usize,
}

impl Placement<'_> {
    /// x, y and z of a pixel, from the middle of the sample.
    #[inline(always)]
    fn position(&self, row: usize, col: usize) -> [f32; 3] {
        let nearest = |at: usize, len: usize| ((at + self.step / 2) / self.step).min(len - 1);
        let z = self.height.row(nearest(row, self.height.rows))[nearest(col, self.height.cols)];
        [col as f32 - self.centre[1], self.centre[0] - row as f32, z]
    }
}

/// Lamps whose direction and brightness differ from pixel to pixel.
pub(super) struct Near<'a> {
    placement: Placement<'a>,
    cols: usize,
    /// What each light has besides its lamp: that of the room.
    rest: Vec<[f32; 3]>,
    gains: Vec<f32>,
    vectors: Vec<[[f32; LANES]; 3]>,
}

impl<'a> Near<'a> {
    /// `geometry` holds the lights in the middle of the sample, already multiplied by their `gain`.
    pub fn new(
        geometry: &Geometry,
        gain: impl Fn(usize) -> f32,
        placement: Placement<'a>,
        shape: Shape,
    ) -> Self {
        let gains: Vec<f32> = (0..geometry.lights.len()).map(gain).collect();
        let rest = (0..gains.len())
            .map(|k| {
                let own = placement.lamps[k].direction.0;
                [0, 1, 2].map(|axis| geometry.lights[k][axis] - gains[k] * own[axis])
            })
            .collect();
        let vectors = vec![[[0.0; LANES]; 3]; gains.len()];
        Self { placement, cols: shape[1], rest, gains, vectors }
    }
}

impl Lighting for Near<'_> {
    const UNIFORM: bool = false;

    #[inline(always)]
    fn aim<S: Simd>(&mut self, simd: S, pixel_of_lane: impl Fn(usize) -> usize) {
        let [mut x, mut y, mut z] = [[0.0; LANES]; 3];
        for lane in 0..LANES {
            let pixel = pixel_of_lane(lane);
            [x[lane], y[lane], z[lane]] = self.placement.position(pixel / self.cols, pixel % self.cols);
        }
        let points = [Lanes::load_array(simd, x), Lanes::load_array(simd, y), Lanes::load_array(simd, z)];
        for (k, vector) in self.vectors.iter_mut().enumerate() {
            let seen = self.placement.lamps[k].seen_from(points);
            for axis in 0..3 {
                vector[axis] = seen[axis].mul_add(self.gains[k], self.rest[k][axis]).to_array();
            }
        }
    }

    #[inline(always)]
    fn vector<S: Simd>(&self, simd: S, k: usize) -> Vector<S> {
        let [x, y, z] = self.vectors[k];
        [Lanes::load_array(simd, x), Lanes::load_array(simd, y), Lanes::load_array(simd, z)]
    }
}
