//! The light that each lamp throws on a batch of pixels. The solvers are written once for distant and near lamps.

use super::geometry::Geometry;
use crate::image::light::{Beam, Vector};
use crate::image::{Light, NearLamp, Shape, View};
use crate::runtime::simd::*;

/// The upper triangle of a symmetric matrix: xx, xy, xz, yy, yz, zz.
pub(super) type Symmetric<S> = [Lanes<S>; 6];

/// The vectors of sixteen pixels, or *parts*, that are solved together. Each round of a fit waits for the
/// divisions of the round before, so the parts take turns, and the processor works on one while another waits.
pub(super) const PARTS: usize = 4;
/// The pixels of those parts.
pub(super) const BATCH: usize = PARTS * LANES;

pub(super) trait Lighting {
    type Lamp: Lamp;

    /// Whether the lights are those of the geometry at every pixel.
    const UNIFORM: bool;

    /// Moves on to another batch. `pixel` gives the index in the image of each of its pixels.
    fn aim<S: Simd>(&mut self, simd: S, pixel: impl Fn(usize) -> usize);

    /// All the lamps, as one part of the batch sees them.
    fn lamps(&self, part: usize) -> &[Self::Lamp];
}

/// One lamp as sixteen pixels see it.
pub(super) trait Lamp {
    /// The vector toward it, whose length is its brightness.
    fn vector<S: Simd>(&self, simd: S) -> Vector<S>;

    /// That vector's outer product with itself.
    #[inline(always)]
    fn outer_product<S: Simd>(&self, simd: S) -> Symmetric<S> {
        let [x, y, z] = self.vector(simd);
        [x * x, x * y, x * z, y * y, y * z, z * z]
    }

    #[inline(always)]
    fn beam<S: Simd>(&self, simd: S) -> Beam<S> {
        Beam::new(self.vector(simd))
    }
}

/// Lamps that light every pixel alike, so that all that follows from them is worked out once.
pub(super) struct Distant(Vec<DistantLamp>);

pub(super) struct DistantLamp {
    vector: Light,
    outer_product: [f32; 6],
    direction: Light,
    halfway: Light,
    brightness: f32,
    squared_bisector: f32,
}

impl Distant {
    pub fn new(geometry: &Geometry) -> Self {
        let lamp = |&[x, y, z]: &[f32; 3]| {
            let vector = nalgebra::Vector3::new(x, y, z);
            let direction = vector.normalize();
            let bisector = direction + nalgebra::Vector3::z();
            DistantLamp {
                vector: Light([x, y, z]),
                outer_product: [x * x, x * y, x * z, y * y, y * z, z * z],
                direction: Light(direction.into()),
                halfway: Light(bisector.normalize().into()),
                brightness: vector.norm(),
                squared_bisector: bisector.norm_squared(),
            }
        };
        Self(geometry.lights.iter().map(lamp).collect())
    }
}

impl Lighting for Distant {
    type Lamp = DistantLamp;

    const UNIFORM: bool = true;

    #[inline(always)]
    fn aim<S: Simd>(&mut self, _: S, _: impl Fn(usize) -> usize) {}

    #[inline(always)]
    fn lamps(&self, _: usize) -> &[DistantLamp] {
        &self.0
    }
}

impl Lamp for DistantLamp {
    #[inline(always)]
    fn vector<S: Simd>(&self, simd: S) -> Vector<S> {
        self.vector.lanes(simd)
    }

    #[inline(always)]
    fn outer_product<S: Simd>(&self, simd: S) -> Symmetric<S> {
        let mut product = [splat(simd, 0.0); 6];
        for i in 0..6 {
            product[i] = splat(simd, self.outer_product[i]);
        }
        product
    }

    #[inline(always)]
    fn beam<S: Simd>(&self, simd: S) -> Beam<S> {
        Beam {
            direction: self.direction.lanes(simd),
            halfway: self.halfway.lanes(simd),
            brightness: splat(simd, self.brightness),
            squared_bisector: splat(simd, self.squared_bisector),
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
    seen: [Vec<SeenLamp>; PARTS],
}

/// The vectors from sixteen pixels toward a near lamp.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
pub(super) struct SeenLamp([[f32; LANES]; 3]);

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
        let seen = std::array::from_fn(|_| vec![SeenLamp::default(); gains.len()]);
        Self { placement, cols: shape[1], rest, gains, seen }
    }
}

impl Lighting for Near<'_> {
    type Lamp = SeenLamp;

    const UNIFORM: bool = false;

    #[inline(always)]
    fn aim<S: Simd>(&mut self, simd: S, pixel: impl Fn(usize) -> usize) {
        let [mut x, mut y, mut z] = [[0.0; BATCH]; 3];
        for i in 0..BATCH {
            [x[i], y[i], z[i]] = self.placement.position(pixel(i) / self.cols, pixel(i) % self.cols);
        }
        for (at, lamps) in steps(BATCH).zip(&mut self.seen) {
            let points = [load(simd, &x, at), load(simd, &y, at), load(simd, &z, at)];
            for (k, SeenLamp(vector)) in lamps.iter_mut().enumerate() {
                let seen = self.placement.lamps[k].seen_from(points);
                for axis in 0..3 {
                    vector[axis] = seen[axis].mul_add(self.gains[k], self.rest[k][axis]).to_array();
                }
            }
        }
    }

    #[inline(always)]
    fn lamps(&self, part: usize) -> &[SeenLamp] {
        &self.seen[part]
    }
}

impl Lamp for SeenLamp {
    #[inline(always)]
    fn vector<S: Simd>(&self, simd: S) -> Vector<S> {
        let [x, y, z] = self.0;
        [Lanes::load_array(simd, x), Lanes::load_array(simd, y), Lanes::load_array(simd, z)]
    }
}
