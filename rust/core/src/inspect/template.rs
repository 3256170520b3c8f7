//! The mean of good parts that share a rigid layout, and how a part departs from it.

use super::fields::{Fields, OwnedFields, Pyramid};
use super::filters::FULL_COVER;
use super::pose::{Place, Polisher, Pose};
use super::subtraction::{subtract_template, warp};
use crate::filter::{blurred, blurred_within};
use crate::image::{Plane, Shape, View};
use crate::runtime::error::Result;
use crate::runtime::parallel::map;
use crate::runtime::simd::*;
use crate::stats::quantile;
use crate::surface::differences;

/// The Gaussian, in pixels, that parts detail from uneven light.
pub const SLOW: f32 = 16.0;
/// A few parts give one pixel's variance poorly, so it is averaged over this Gaussian.
const SCATTER_SMOOTHING: f32 = 2.0;
/// How far an edge may lie from its place, in pixels, even if no good part's did.
const PLAY: f32 = 0.5;
const LEAST_NOISE: f32 = 1e-3;
/// Pixels that a median is taken from.
const SAMPLE: usize = 4096;
/// Up to this turn, in degrees, sixteen pixels of a row come from a few rows, and are read at once.
const NEARLY_LEVEL: f32 = 12.0;
/// The cubic kernel reaches so far, and a pixel nearer to an edge is not wholly seen.
const REACH: f32 = 1.0;

/// What the good parts of one variant look like at their full size.
pub struct Template {
    pub mean: OwnedFields,
    /// For each plane: the usual scatter of good parts over their scatter at each pixel, at most 1.
    pub trust: Vec<Plane>,
    /// Of its first pixel, in the variant's frame at full size.
    pub origin: Place,
    polisher: Polisher,
}

/// A part less the template, in the part's frame.
pub struct Departure {
    pub plain: OwnedFields,
    /// Made smaller where good parts differ too, so that it is equally noisy everywhere.
    pub weighted: OwnedFields,
}

impl Template {
    /// The model's overviews have `scale` times the size.
    pub fn new(mean: OwnedFields, trust: Vec<Plane>, origin: Place, scale: f32) -> Self {
        Self { polisher: Polisher::new(mean.view(), scale), mean, trust, origin }
    }

    /// `pose` takes the variant's frame to the part's, at full size.
    pub fn departure(&self, part: &Pyramid, pose: Pose) -> Result<Departure> {
        let pose = self.polisher.polish(part, pose.after(Pose::shifting(self.origin)));
        departure(&self.mean, &self.trust, part.level(0), pose)
    }

    /// The template of some parts, and the weighted departure of each from the template of the others.
    pub fn of(parts: &[(Fields, Pose)], scale: f32) -> Result<(Self, Vec<OwnedFields>)> {
        let (first, first_pose) = parts[0];
        let polisher = Polisher::new(first, scale);
        let poses = map(parts, |&(part, pose)| {
            polisher.polish(&Pyramid::new(part), pose.after(first_pose.inverse())).after(first_pose)
        });
        let corners = parts.iter().zip(&poses).flat_map(|((part, _), pose)| {
            let [bottom, right] = part.shape().map(|len| len as f32 - 1.0);
            [(0.0, 0.0), (right, 0.0), (0.0, bottom), (right, bottom)]
                .map(|(x, y)| pose.inverse().of(Place::new(x, y)))
        });
        let (low, high) = corners.fold(
            (Place::new(f32::MAX, f32::MAX), Place::new(f32::MIN, f32::MIN)),
            |(low, high), at| {
                (
                    Place::new(low.re.min(at.re), low.im.min(at.im)),
                    Place::new(high.re.max(at.re), high.im.max(at.im)),
                )
            },
        );
        let origin = Place::new(low.re.floor(), low.im.floor());
        let shape = [high.im - origin.im, high.re - origin.re].map(|len| len.ceil() as usize + 1);
        let poses: Vec<Pose> = poses.iter().map(|pose| pose.after(Pose::shifting(origin))).collect();

        let terms = |k: usize| Sums::of(parts[k].0, poses[k], shape);
        let mut sums = terms(0)?;
        for k in 1..parts.len() {
            sums.add(&terms(k)?, 1.0);
        }
        let departures = map(0..parts.len(), |k| {
            let mut others = terms(k)?;
            others.add(&sums, -1.0);
            let (mean, trust) = if parts.len() > 1 { others.template(-1.0) } else { sums.template(1.0) };
            Ok(departure(&mean, &trust, parts[k].0, poses[k])?.weighted)
        });
        let (mean, trust) = sums.template(1.0);
        Ok((Self::new(mean, trust, origin, scale), departures.into_iter().collect::<Result<_>>()?))
    }
}

/// `pose` takes the template to the part.
fn departure(mean: &OwnedFields, trust: &[Plane], part: Fields, pose: Pose) -> Result<Departure> {
    let (shape, back) = (part.shape(), pose.inverse());
    let (mut plain, mut weighted) = moved_fields(mean.view(), trust, back, shape)?;
    let cover = plain.cover.as_mut().expect("moved fields have a cover");
    if let Some(own) = part.cover.map(|cover| cover.values) {
        each_lane!(cover, seen, |own| seen * own);
    }
    for ((own, expected), trust) in part.planes().zip(&mut plain.planes).zip(&mut weighted) {
        subtract_template(own, cover.view(), SLOW, expected, trust)?;
    }
    let cover = Some(cover.view().to_plane());
    Ok(Departure { weighted: OwnedFields { planes: weighted, relief: plain.relief, cover }, plain })
}

/// Planes of `shape` whose pixels are read from where `pose` takes them.
fn moved(planes: &[View], pose: Pose, shape: Shape) -> Result<Vec<Plane>> {
    if pose.degrees() > NEARLY_LEVEL {
        return Ok(planes.iter().map(|&plane| pose.resample(plane, shape)).collect());
    }
    let Pose { turn, shift } = pose;
    let matrix = [[turn.re, turn.im, shift.im], [-turn.im, turn.re, shift.re]].map(|row| row.map(f64::from));
    let mut outputs: Vec<Plane> = planes.iter().map(|_| Plane::scratch(shape)).collect();
    warp(planes, matrix, shape, outputs.iter_mut().map(|plane| &mut plane[..]).collect())?;
    Ok(outputs)
}

/// Some `others` of their shape are moved with them, which is quicker than apart.
fn moved_fields(
    fields: Fields,
    others: &[Plane],
    pose: Pose,
    shape: Shape,
) -> Result<(OwnedFields, Vec<Plane>)> {
    let mut sources: Vec<View> = fields.planes().collect();
    sources.extend(others.iter().map(Plane::view));
    let mut planes = moved(&sources, pose, shape)?;
    let others = planes.split_off(planes.len() - others.len());
    let cover = pose.landing(fields.shape(), fields.cover, REACH, shape);
    let mut moved = OwnedFields { planes, relief: fields.slopes.is_some(), cover: Some(cover) };
    turn_slopes(&mut moved, pose);
    Ok((moved, others))
}

/// A slope is a vector, and turns with a part that was read through `pose`.
pub fn turn_slopes(fields: &mut OwnedFields, pose: Pose) {
    if let (true, [_, p, q, ..]) = (fields.relief, &mut fields.planes[..]) {
        let (sin, cos) = pose.turn.arg().sin_cos();
        // Rows run down, and q is the slope up.
        p.iter_mut()
            .zip(q.iter_mut())
            .for_each(|(p, q)| (*p, *q) = (cos * *p - sin * *q, cos * *q + sin * *p));
    }
}

/// Sums over registered parts, from which any one of them can be taken out again.
struct Sums {
    count: Plane,
    /// For each plane: of its values, of their detail, and of the detail's square.
    planes: Vec<[Plane; 3]>,
    relief: bool,
}

impl Sums {
    fn of(part: Fields, pose: Pose, shape: Shape) -> Result<Self> {
        let inner = part.cover.map(eroded);
        let (OwnedFields { planes, relief, cover }, _) =
            moved_fields(Fields { cover: inner.as_ref().map(Plane::view), ..part }, &[], pose, shape)?;
        let count = cover.expect("moved fields have a cover");
        let terms = |mut values: Plane| {
            let (mut detail, mut square) =
                (blurred_within(values.view(), count.view(), SLOW), Plane::scratch(shape));
            each_lane!(&mut detail, slow, |values, count| (values - slow) * count);
            each_lane!(&mut square, |detail| detail * detail);
            each_lane!(&mut values, values, |count| values * count);
            [values, detail, square]
        };
        Ok(Self { planes: planes.into_iter().map(terms).collect(), count, relief })
    }

    fn add(&mut self, other: &Self, sign: f32) {
        let own = self.planes.iter_mut().flatten().chain([&mut self.count]);
        for (own, other) in own.zip(other.planes.iter().flatten().chain([&other.count])) {
            each_lane!(own, own, |other| other.mul_add(sign, own));
        }
    }

    /// The mean and the trust, from sums that have this `sign`.
    fn template(&self, sign: f32) -> (OwnedFields, Vec<Plane>) {
        let (shape, signed) = (self.count.shape(), &self.count);
        let [mut count, mut freedom, mut cover] = [(); 3].map(|()| Plane::scratch(shape));
        let most =
            signed.iter().fold(0.0_f32, |most, count| if count * sign > most { count * sign } else { most });
        each_lane!(&mut count, |signed| (signed * sign).max(1.0));
        each_lane!(&mut freedom, |count| count - 1.0);
        // Where one part alone was seen, nothing says how parts differ, unless it is the only one.
        each_lane!(&mut cover, |signed| (signed * sign - (most.min(2.0) - 1.0)).max(0.0).min(1.0));
        let freedom = blurred(freedom.view(), SCATTER_SMOOTHING);
        let median = |plane: &Plane| {
            let seen = (0..plane.len()).step_by((plane.len() / SAMPLE) | 1).filter(|&at| cover[at] > 0.0);
            let mut sample: Vec<f32> = seen.map(|at| plane[at]).collect();
            if sample.is_empty() { 0.0 } else { quantile(&mut sample, 0.5) }
        };
        let mean_and_trust = |[values, details, squares]: &[Plane; 3]| {
            let [mut mean, mut scatter] = [(); 2].map(|()| Plane::scratch(shape));
            each_lane!(&mut mean, |values, count| values * sign / count);
            each_lane!(&mut scatter, |squares, details, count| squares * sign - details * details / count);
            let (mut variance, steepness) =
                (blurred(scatter.view(), SCATTER_SMOOTHING), squared_gradient(mean.view()));
            each_lane!(&mut variance, scatter, |freedom| scatter / freedom.max(1e-3));
            let noise = median(if most < 2.0 { &steepness } else { &variance }).max(LEAST_NOISE.powi(2));
            each_lane!(&mut variance, variance, |steepness| {
                inverse_root(steepness.mul_add(PLAY * PLAY, variance.max(noise)) * noise.recip())
            });
            (mean, variance)
        };
        let (planes, trust) = self.planes.iter().map(mean_and_trust).unzip();
        (OwnedFields { planes, relief: self.relief, cover: Some(eroded(cover.view())) }, trust)
    }
}

/// Without the pixels that interpolation would mix with what lies outside.
fn eroded(cover: View) -> Plane {
    let mut inner = blurred(cover, REACH);
    inner.iter_mut().for_each(|cover| *cover = f32::from(*cover > FULL_COVER));
    inner
}

fn squared_gradient(plane: View) -> Plane {
    let (mut squares, mut up) = (Plane::scratch(plane.shape()), vec![0.0; plane.cols]);
    for y in 0..plane.rows {
        differences(plane, y, squares.row_mut(y), &mut up);
        each_lane!(squares.row_mut(y), right, |up| right.mul_add(right, up * up));
    }
    blurred(squares.view(), 1.0)
}
