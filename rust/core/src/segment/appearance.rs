//! How one material looks under every light: the statistics of its features, learnt by rendering it.

use nalgebra::{DMatrix, DVector};

use super::measures::{CELL, FEATURES, Measures, before_quarter_turn, is_odd};
use crate::capture::Light;
use crate::classify::Moments;
use crate::error::{Error, Result, expect_shape};
use crate::filter::tiling::Halo;
use crate::filter::turn;
use crate::parallel::map;
use crate::plane::{Border, Plane, View};
use crate::simd::*;
use crate::surface::{Camera, Geometry, Relief, Surface, bounded, height, photograph, without_trend};
use crate::tune;

/// The table of lights: every tilt at the first slant, then at the next.
pub(super) const TILTS: usize = 16;
pub(super) const SLANTS: [f32; 5] = [12.0, 28.0, 43.0, 57.0, 71.0];
pub(super) const NODES: usize = TILTS * SLANTS.len();
/// Poses of a material that may lie at any angle, over 180 degrees.
const POSES: usize = 12;
pub(super) const HALO: Halo = Halo { inner: 112, outer: 16, border: Border::Reflect };
/// The fewest context cells that a class can be learnt from: a square of 48 pixels.
const FEWEST_CELLS: f64 = 36.0;

pub(super) fn node_light(node: usize) -> Light {
    Light::new((node % TILTS) as f32 * 360.0 / TILTS as f32, SLANTS[node / TILTS])
}

/// The node whose light is this one's, turned by so many steps.
pub(super) fn turned_node(node: usize, steps: usize) -> usize {
    node / TILTS * TILTS + (node + steps) % TILTS
}

/// A piece of a material, and the lights that it was recovered from, if it was.
#[derive(Clone, Copy)]
pub struct Specimen<'a> {
    pub surface: Surface<'a>,
    pub lights: &'a [Light],
}

/// A mean and a covariance.
#[derive(Clone)]
pub(super) struct Normal {
    pub mean: DVector<f32>,
    pub covariance: DMatrix<f32>,
}

/// Floats in a stored [`Normal`]: the mean and the lower triangle.
const PACKED: usize = FEATURES + FEATURES * (FEATURES + 1) / 2;

impl Normal {
    /// The one normal with the moments of a weighted mixture.
    pub fn mixture<'a>(parts: impl Iterator<Item = (f32, &'a Self)> + Clone) -> Self {
        let mut mixed = Self { mean: DVector::zeros(FEATURES), covariance: DMatrix::zeros(FEATURES, FEATURES) };
        parts.clone().for_each(|(weight, part)| mixed.mean.axpy(weight, &part.mean, 1.0));
        for (weight, part) in parts {
            let (gap, covariance) = (&part.mean - &mixed.mean, part.covariance.as_slice());
            each_lane!(mixed.covariance.as_mut_slice(), sum, |covariance| covariance.mul_add(weight, sum));
            mixed.covariance.ger(weight, &gap, &gap, 1.0);
        }
        mixed
    }

    /// Feature `i` of the result is `sign` times feature `from`, where `source(i)` is `(from, sign)`.
    fn rearranged(&self, source: impl Fn(usize) -> (usize, f32)) -> Self {
        let (from, sign): (Vec<usize>, Vec<f32>) = (0..FEATURES).map(source).unzip();
        Self {
            mean: DVector::from_fn(FEATURES, |i, _| sign[i] * self.mean[from[i]]),
            covariance: DMatrix::from_fn(FEATURES, FEATURES, |i, j| sign[i] * sign[j] * self.covariance[(from[i], from[j])]),
        }
    }

    fn pack(&self) -> impl Iterator<Item = f32> {
        let triangle = (0..FEATURES).flat_map(move |i| (0..=i).map(move |j| self.covariance[(i, j)]));
        self.mean.iter().copied().chain(triangle)
    }

    fn unpack(values: &[f32]) -> Self {
        let entry = |i: usize, j: usize| values[FEATURES + i.max(j) * (i.max(j) + 1) / 2 + i.min(j)];
        Self { mean: DVector::from_column_slice(&values[..FEATURES]), covariance: DMatrix::from_fn(FEATURES, FEATURES, entry) }
    }
}

/// The two scales at which features are modelled.
#[derive(Clone, Copy)]
pub(super) enum Scale {
    Context,
    Fine,
}

/// For each pose that was rendered and each light of the table, a normal at each scale.
pub struct Appearance {
    values: Vec<f32>,
}

impl Appearance {
    /// Changes whenever stored values stop meaning what they did.
    pub const FEATURE_SET: &str = "contrast-43/1";

    /// Renders the specimens under every light of the table and, with `any_rotation`, in every pose.
    pub fn learn(specimens: &[Specimen], any_rotation: bool) -> Result<Self> {
        let mut values = Vec::new();
        // The other poses are these, turned by a quarter.
        for pose in 0..if any_rotation { POSES / 2 } else { 1 } {
            let degrees = (pose * 180 / POSES) as f32;
            let pieces = specimens.iter().map(|specimen| Piece::new(specimen, degrees)).collect::<Result<Vec<_>>>()?;
            let seen = map(0..NODES, |node| observe(&pieces, node)).into_iter().collect::<Result<Vec<_>>>()?;
            for node in 0..NODES {
                let opposite = turned_node(node, TILTS / 2);
                let [own, other] = [node, opposite].map(|node| pieces.iter().map(|piece| piece.trust(node_light(node))).sum::<f32>());
                for scale in 0..2 {
                    values.extend(pooled(&seen[node][scale], &seen[opposite][scale], other / (own + other), any_rotation).pack());
                }
            }
        }
        Self::from_values(values)
    }

    /// From what [`Self::values`] gave under the same [`Self::FEATURE_SET`].
    pub fn from_values(values: Vec<f32>) -> Result<Self> {
        let poses = if values.len() > 2 * NODES * PACKED { POSES / 2 } else { 1 };
        expect_shape("a class's statistics", &[values.len()], &[poses * 2 * NODES * PACKED])?;
        if values.iter().all(|value| value.abs() < 1e6) { Ok(Self { values }) } else { Err(Error::NotFinite("a class's statistics")) }
    }

    pub fn values(&self) -> &[f32] {
        &self.values
    }

    pub(super) fn poses(&self) -> usize {
        if self.values.len() > 2 * NODES * PACKED { POSES } else { 1 }
    }

    pub(super) fn at(&self, pose: usize, node: usize, scale: Scale) -> Normal {
        if pose >= POSES / 2 {
            return self.at(pose - POSES / 2, turned_node(node, 3 * TILTS / 4), scale).rearranged(before_quarter_turn);
        }
        Normal::unpack(&self.values[((pose * NODES + node) * 2 + scale as usize) * PACKED..][..PACKED])
    }
}

/// Pools a light with its opposite, which stereo may predict better.
///
/// The opposite image, turned by 180 degrees, is the piece turned by 180 degrees under this light. Unless the
/// piece may lie that way, its odd features say nothing of this one's.
fn pooled(own: &Normal, opposite: &Normal, share: f32, may_turn: bool) -> Normal {
    let mut opposite = opposite.rearranged(|i| (i, if is_odd(i) { -1.0 } else { 1.0 }));
    for i in (0..FEATURES).filter(|&i| is_odd(i) && !may_turn) {
        opposite.mean[i] = own.mean[i];
    }
    Normal::mixture([(1.0 - share, own), (share, &opposite)].into_iter())
}

/// A specimen in one pose, ready to be photographed.
struct Piece {
    fields: [Plane; 3],
    relief: Relief,
    /// The cells to learn from, at each scale.
    cells: [Vec<usize>; 2],
    geometry: Option<Geometry>,
    brightness: f32,
}

impl Piece {
    fn new(&Specimen { surface, lights }: &Specimen, degrees: f32) -> Result<Self> {
        let shape = surface.shape();
        let (mut raw, mut level) = (Plane::scratch(shape), Plane::scratch(shape));
        height(surface, &mut raw)?;
        without_trend(surface, raw.view(), None, &mut level)?;
        let turned = |source: View| {
            let mut out = Plane::scratch(shape);
            turn(source, degrees, Border::Reflect, shape, &mut out);
            out
        };
        let [p, q] = [surface.p, surface.q].map(|slope| {
            let (mut held, slope) = (Plane::scratch(shape), slope.values);
            each_lane!(&mut held, |slope| bounded(slope));
            turned(held.view())
        });
        let ((sin, cos), mut fields) = (degrees.to_radians().sin_cos(), [Plane::scratch(shape), Plane::scratch(shape), turned(surface.albedo)]);
        each_lane!(&mut fields[0], |p, q| p * cos - q * sin);
        each_lane!(&mut fields[1], |p, q| p * sin + q * cos);

        // The corners that a turn brings in are mirror images, and are not learnt from.
        let interior = surface.interior();
        let usable = |y: usize, x: usize| {
            let middle = shape.map(|len| (len - 1) as f32 / 2.0);
            let (down, right) = (y.min(shape[0] - 1) as f32 - middle[0], x.min(shape[1] - 1) as f32 - middle[1]);
            let from = [middle[0] + down * cos + right * sin, middle[1] + right * cos - down * sin].map(|at| at.round() as isize as usize);
            from[0] < shape[0] && from[1] < shape[1] && interior.as_ref().is_none_or(|inside| inside.row(from[0])[from[1]] > 0.0)
        };
        let cells = [2 * CELL, CELL].map(|side| {
            let [rows, cols] = shape.map(|len| len.div_ceil(side));
            // Neighbouring fine cells say much the same, so a third of them will do.
            let all = (0..rows * cols).step_by(if side == CELL { 3 } else { 1 });
            all.filter(|cell| usable(cell / cols * side + side / 2, cell % cols * side + side / 2)).collect()
        });
        let lights: Vec<Light> = lights.iter().map(|light| Light::new(light.tilt() + degrees, light.slant())).collect();
        let (relief, brightness) = (Relief::new(turned(level.view()).view(), None), surface.albedo.mean() as f32);
        Ok(Self { fields, relief, cells, geometry: Geometry::new(&lights).ok(), brightness })
    }

    /// How far a render under this light can be believed: less, the more it extrapolates.
    fn trust(&self, light: Light) -> f32 {
        self.geometry.as_ref().map_or(1.0, |geometry| geometry.leverage(light).max(0.5).powf(-tune("trust", 2.0)))
    }
}

fn observe(pieces: &[Piece], node: usize) -> Result<[Normal; 2]> {
    let mut moments = [Moments::empty(FEATURES), Moments::empty(FEATURES)];
    for piece in pieces {
        let [p, q, albedo] = piece.fields.each_ref().map(Plane::view);
        let (surface, mut image) = (Surface::new(p, q, albedo, None)?, Plane::scratch(p.shape()));
        let tiles = HALO.tiles(p.shape());
        expect_shape("the tiles of a specimen, which is at most 1024 pixels a side,", &[tiles.len()], &[1])?;
        for variant in 0..tune("variants", 1.0) as usize {
            let camera = match variant {
                0 => Camera { noise: tune("n0", 0.0) * piece.brightness.sqrt(), blur: tune("b0", 0.0), bounce: tune("o0", 0.3) / piece.brightness, ..Camera::default() },
                _ => Camera { gloss: tune("g1", 0.1) * piece.brightness, shininess: 20.0, bounce: tune("o1", 0.5) / piece.brightness, blur: tune("b1", 0.0), noise: tune("n1", 0.01) * piece.brightness.sqrt() },
            };
            photograph(surface, Some(&piece.relief), node_light(node), camera, node as u32, &mut image)?;
            let measures = Measures::of(image.view().into(), &tiles[0]);
            moments[0].merge(&Moments::of_planes(&measures.context, &piece.cells[0]));
            moments[1].merge(&Moments::of_planes(&measures.fine, &piece.cells[1]));
        }
    }
    if moments[0].count < FEWEST_CELLS {
        return Err(Error::TooSmall { what: "the sample", side: 64 });
    }
    Ok(moments.map(|moments| Normal { mean: moments.mean.clone().cast(), covariance: moments.covariance().cast() }))
}
