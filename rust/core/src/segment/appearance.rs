//! How one material looks under every light: the statistics of its features, learnt by rendering it.

use nalgebra::{DMatrix, DVector};

use super::measures::{FEATURES, before_quarter_turn, is_energy, is_odd};
use super::piece::{Piece, Specimen};
use crate::filter::tiling::Halo;
use crate::image::Border;
use crate::image::Light;
use crate::runtime::error::{Error, Result, expect_shape};
use crate::runtime::parallel::map;
use crate::runtime::simd::*;
use crate::stats::{Gaussian, Moments};
use crate::surface::Camera;

/// The table of lights: every tilt at the first slant, then at the next.
pub(super) const TILTS: usize = 16;
pub(super) const SLANTS: [f32; 5] = [12.0, 28.0, 43.0, 57.0, 71.0];
pub(super) const NODES: usize = TILTS * SLANTS.len();
/// Poses of a material that may lie at any angle, over 180 degrees.
const POSES: usize = 12;
pub(super) const HALO: Halo = Halo { inner: 112, outer: 16, border: Border::Reflect };
/// The side of the patch on which the effects of gloss, noise and blur are measured.
const PROBE: usize = 160;
/// No feature is known more closely than this.
const FLOOR: f32 = 0.03;
/// The fewest context cells that a class can be learnt from: a square of 48 pixels.
const FEWEST_CELLS: f64 = 36.0;

pub(super) fn node_light(node: usize) -> Light {
    Light::new((node % TILTS) as f32 * 360.0 / TILTS as f32, SLANTS[node / TILTS])
}

/// The node whose light is this one's, turned by so many steps.
pub(super) fn turned_node(node: usize, steps: usize) -> usize {
    node / TILTS * TILTS + (node + steps) % TILTS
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
    /// The discriminant on the first `features`.
    pub fn gaussian(&self, features: usize) -> Result<Gaussian> {
        let covariance = self.covariance.view((0, 0), (features, features)).map(f64::from);
        Gaussian::new(
            &self.mean.rows(0, features).map(f64::from),
            &covariance,
            &DVector::repeat(features, 1e-2),
        )
    }

    /// The one normal with the moments of a weighted mixture.
    pub fn mixture<'a>(parts: impl Iterator<Item = (f32, &'a Self)> + Clone) -> Self {
        let mut mixed =
            Self { mean: DVector::zeros(FEATURES), covariance: DMatrix::zeros(FEATURES, FEATURES) };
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
            covariance: DMatrix::from_fn(FEATURES, FEATURES, |i, j| {
                sign[i] * sign[j] * self.covariance[(from[i], from[j])]
            }),
        }
    }

    fn pack(&self) -> impl Iterator<Item = f32> {
        let triangle = (0..FEATURES).flat_map(move |i| (0..=i).map(move |j| self.covariance[(i, j)]));
        self.mean.iter().copied().chain(triangle)
    }

    fn unpack(values: &[f32]) -> Self {
        let entry = |i: usize, j: usize| values[FEATURES + i.max(j) * (i.max(j) + 1) / 2 + i.min(j)];
        Self {
            mean: DVector::from_column_slice(&values[..FEATURES]),
            covariance: DMatrix::from_fn(FEATURES, FEATURES, entry),
        }
    }
}

/// The scales at which features are modelled.
#[derive(Clone, Copy)]
pub(super) enum Scale {
    Context,
    Fine,
    /// Means over a whole [`REGION`].
    Region,
}

pub(super) const SCALES: usize = 3;
/// The half-width in context cells of the triangle that averages a region.
pub(super) const REGION: usize = 6;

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
            let pieces = specimens
                .iter()
                .map(|specimen| Piece::new(specimen, degrees, usize::MAX))
                .collect::<Result<Vec<_>>>()?;
            let probe = Piece::new(specimens.first().ok_or(Error::Empty("the class"))?, degrees, PROBE)?;
            let seen =
                map(0..NODES, |node| observe(&pieces, node)).into_iter().collect::<Result<Vec<_>>>()?;
            let seen = map(0..NODES, |node| with_doubts(&seen, node, &probe))
                .into_iter()
                .collect::<Result<Vec<_>>>()?;
            let widening = scarcity(pieces.iter().map(Piece::cells).sum());
            for node in 0..NODES {
                let opposite = turned_node(node, TILTS / 2);
                let [own, other] = [node, opposite]
                    .map(|node| pieces.iter().map(|piece| piece.trust(node_light(node))).sum::<f32>());
                for scale in 0..SCALES {
                    let share = other / (own + other);
                    let mut normal = pooled(&seen[node][scale], &seen[opposite][scale], share, any_rotation);
                    normal.covariance *= widening;
                    values.extend(normal.pack());
                }
            }
        }
        Self::from_values(values)
    }

    /// From what [`Self::values`] gave under the same [`Self::FEATURE_SET`].
    pub fn from_values(values: Vec<f32>) -> Result<Self> {
        let poses = if values.len() > SCALES * NODES * PACKED { POSES / 2 } else { 1 };
        expect_shape("a class's statistics", &[values.len()], &[poses * SCALES * NODES * PACKED])?;
        if values.iter().all(|value| value.abs() < 1e6) {
            Ok(Self { values })
        } else {
            Err(Error::NotFinite("a class's statistics"))
        }
    }

    pub fn values(&self) -> &[f32] {
        &self.values
    }

    pub(super) fn poses(&self) -> usize {
        if self.values.len() > SCALES * NODES * PACKED { POSES } else { 1 }
    }

    pub(super) fn at(&self, pose: usize, node: usize, scale: Scale) -> Normal {
        if pose >= POSES / 2 {
            return self
                .at(pose - POSES / 2, turned_node(node, 3 * TILTS / 4), scale)
                .rearranged(before_quarter_turn);
        }
        Normal::unpack(&self.values[((pose * NODES + node) * SCALES + scale as usize) * PACKED..][..PACKED])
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

/// Few cells show too little of a material's scatter, and the rest of it would then seem strange.
fn scarcity(cells: usize) -> f32 {
    1.0 + (85.0 / cells as f32).powf(1.75)
}

fn observe(pieces: &[Piece], node: usize) -> Result<[Normal; SCALES]> {
    let mut moments = [(); SCALES].map(|_| Moments::empty(FEATURES));
    for piece in pieces {
        moments.iter_mut().zip(piece.moments(node_light(node))?).for_each(|(all, part)| all.merge(&part));
    }
    if moments[0].count < FEWEST_CELLS {
        return Err(Error::TooSmall { what: "the sample", side: 64 });
    }
    Ok(moments
        .map(|moments| Normal { mean: moments.mean.clone().cast(), covariance: moments.covariance().cast() }))
}

/// Widens a node's normals along the ways in which a photograph may differ from the render.
fn with_doubts(seen: &[[Normal; SCALES]], node: usize, probe: &Piece) -> Result<[Normal; SCALES]> {
    let (light, plain, mean) = (node_light(node), Camera::default(), |node: usize| &seen[node][0].mean);
    // Each doubt is a shift of the features by one standard deviation.
    let cameras = [
        (Camera { gloss: 0.15, shininess: 20.0, ..plain }, 1.4),
        (Camera { noise: 0.008, ..plain }, 1.0),
        (Camera { blur: 0.5, ..plain }, 0.5),
    ];
    let (rendered, mut doubts) = (probe.mean(light, plain)?, Vec::new());
    for (camera, weight) in cameras {
        doubts.push((probe.mean(light, camera)? - &rendered) * weight);
    }
    // The light is known only roughly, and so are the relief's depth and the contrast.
    let rings = [node.checked_sub(TILTS), Some(node + TILTS).filter(|&outer| outer < NODES)];
    doubts.extend(rings.into_iter().flatten().map(|other| (mean(other) - mean(node)) * 0.3));
    doubts.extend([1, TILTS - 1].map(|steps| (mean(turned_node(node, steps)) - mean(node)) * 0.35));
    doubts.push(DVector::from_fn(FEATURES, |i, _| if is_energy(i) { 0.1 } else { 0.0 }));

    let [mut context, mut fine, mut region] = seen[node].clone();
    let tolerance = tolerance(&context, &region);
    // A crop holds few regions, so their covariance borrows from that of its cells.
    region.covariance += &context.covariance * 0.15;
    // In naming a class, doubts count little: they would blur the difference between similar ones.
    for (normal, weight) in [(&mut context, 0.1), (&mut fine, 0.1), (&mut region, 1.0)] {
        doubts.iter().for_each(|doubt| normal.covariance.ger(weight, doubt, doubt, 1.0));
    }
    (0..FEATURES).for_each(|i| region.covariance[(i, i)] *= 1.03);
    for normal in [&mut context, &mut fine, &mut region] {
        (0..FEATURES).for_each(|i| normal.covariance[(i, i)] += FLOOR * FLOOR);
    }
    region.covariance *= tolerance;
    Ok([context, fine, region])
}

/// Regions that differ beyond chance show an uneven material, of which more kinds of region exist than were seen.
fn tolerance(context: &Normal, region: &Normal) -> f32 {
    /// The regions of an even texture keep less than this share of the variance of their cells.
    const BY_CHANCE: f32 = 0.3;
    let energies = (0..FEATURES).filter(|&i| is_energy(i));
    let shares = energies.clone().map(|i| region.covariance[(i, i)] / (context.covariance[(i, i)] + 1e-6));
    1.0 + 8.0 * (shares.sum::<f32>() / energies.count() as f32 - BY_CHANCE).max(0.0)
}
