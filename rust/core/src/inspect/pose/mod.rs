//! Where a part lies on a reference: a search over shifts and turns on thumbnails, and then least squares.

mod refine;
mod search;
#[cfg(test)]
mod tests;

use fearless_simd::i32x16;
use num_complex::Complex32;

use super::fields::{Fields, Pyramid, level_within};
use super::filters::FULL_COVER;
use crate::filter::warp::sample_line;
use crate::filter::{blurred, blurred_within};
use crate::image::{Plane, Shape, View};
use crate::runtime::parallel::{for_each, for_rows};
use crate::runtime::simd::*;
use crate::stats::quantile;
use crate::surface::differences;
use refine::Landmarks;
use search::Thumbnails;
pub use search::{SLIGHT_TURN, Turns};

/// The longest side of the coarsest level, at which parts are said to match or not.
const COARSEST: usize = 64;
/// The Gaussians whose difference is compared. The wider takes uneven light away.
const DETAIL: [f32; 2] = [0.7, 4.0];
/// Of the poses that are left, one in so many goes on to the next level.
const THINNING: usize = 3;
/// Nor does one that matches less than this share of the best.
const CONTENDING: f32 = 0.85;

/// A frame is even if, of so many squares along each side, the busy ones have under this many times the detail of the calm.
const EVEN_SQUARES: usize = 6;
const EVEN_WITHIN: f32 = 2.5;
/// In pixels of the coarsest level: a pose further than this from the best, and at its turn, is a rival.
const RIVAL_DISTANCE: f32 = 3.0;
/// Of a weave, in pixels of the coarsest level.
const LONGEST_PERIOD: usize = 16;
/// The reach of the cubic kernel.
const PADDING: usize = 2;

/// A place in a plane: the column is the real part, and the row the imaginary one.
pub type Place = Complex32;

/// A turn, a slight change of scale and a shift: `place` goes to `turn * place + shift`.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Pose {
    pub turn: Complex32,
    pub shift: Place,
}

impl Pose {
    pub fn shifting(shift: Place) -> Self {
        Self { turn: Complex32::ONE, shift }
    }

    pub fn of(&self, place: Place) -> Place {
        self.turn * place + self.shift
    }

    /// Of sixteen places, as rows and columns.
    #[inline(always)]
    pub fn of_lanes<S: Simd>(&self, [y, x]: [Lanes<S>; 2]) -> [Lanes<S>; 2] {
        let Self { turn, shift } = self;
        [x.mul_add(turn.im, y.mul_add(turn.re, shift.im)), x.mul_add(turn.re, y.mul_add(-turn.im, shift.re))]
    }

    /// `first`, and then this.
    pub fn after(&self, first: Self) -> Self {
        Self { turn: self.turn * first.turn, shift: self.of(first.shift) }
    }

    pub fn inverse(&self) -> Self {
        Self { turn: self.turn.inv(), shift: -self.shift / self.turn }
    }

    /// From the pixels of a plane to those of one that has `factor` times as many along a side.
    pub fn magnifying(factor: f32) -> Self {
        Self { turn: factor.into(), shift: Place::new(0.5, 0.5) * (factor - 1.0) }
    }

    /// The same pose between planes that both have `factor` times as many pixels along a side.
    pub fn magnified(&self, factor: f32) -> Self {
        Self::magnifying(factor).after(self.after(Self::magnifying(factor.recip())))
    }

    /// Its turn, either way, in degrees.
    pub fn degrees(&self) -> f32 {
        self.turn.arg().abs().to_degrees()
    }

    /// A plane of `shape` whose pixels are read from where the pose takes them. The source's edge repeats.
    pub fn resample(&self, source: View, shape: Shape) -> Plane {
        // The sampler moves a place near the edge inward, so the edge is put further out.
        let mut padded = Plane::scratch(source.shape().map(|len| len + 2 * PADDING));
        for (y, row) in padded.chunks_mut(source.cols + 2 * PADDING).enumerate() {
            let line = source.row(y.saturating_sub(PADDING).min(source.rows - 1));
            row[..PADDING].fill(line[0]);
            row[PADDING..][..line.len()].copy_from_slice(line);
            row[PADDING + line.len()..].fill(line[line.len() - 1]);
        }
        let mut out = Plane::scratch(shape);
        for_rows(&mut out, shape[1], |y, row| {
            let start = self.of(Place::new(0.0, y as f32)) + Place::new(1.0, 1.0) * PADDING as f32;
            sample_line(padded.view(), [start.im, start.re], [self.turn.im, self.turn.re], row);
        });
        out
    }

    /// 1 on the pixels of a plane of `shape` that the pose takes into a frame, and onto its cover if it has one.
    pub fn landing(&self, frame: Shape, cover: Option<View>, margin: f32, shape: Shape) -> Plane {
        let mut out = Plane::scratch(shape);
        for_rows(&mut out, shape[1], |y, row| {
            let last = frame.map(|len| (len - 1) as f32);
            vectorized!(simd => for x in steps(row.len()) {
                let [down, right] = self.of_lanes([splat(simd, y as f32), ramp(simd) + x as f32]);
                let mut lands = down.min(right).min(-down + last[0]).min(-right + last[1]).simd_ge(margin);
                if let Some(cover) = cover {
                    let down = (down + 0.5).max(0.0).min(last[0]).to_int::<i32x16<_>>();
                    let right = (right + 0.5).max(0.0).min(last[1]).to_int::<i32x16<_>>();
                    lands &= gathered(cover.values, down * frame[1] as i32 + right).simd_gt(FULL_COVER);
                }
                store(lands.select(splat(simd, 1.0), splat(simd, 0.0)), row, x);
            });
        });
        out
    }
}

/// The values at sixteen positions. One that lies past the end gives the last.
#[inline(always)]
fn gathered<S: Simd>(values: &[f32], positions: i32x16<S>) -> Lanes<S> {
    let (mut found, at) = ([0.0; LANES], positions.to_array());
    if let Some(last) = values.len().checked_sub(1) {
        for lane in 0..LANES {
            found[lane] = values[(at[lane] as u32 as usize).min(last)];
        }
    }
    Lanes::load_array(positions.simd, found)
}

/// [`bilinear`] at sixteen rows and columns. What it gives outside the plane means nothing.
#[inline(always)]
pub fn interpolated<S: Simd>(simd: S, plane: View, [y, x]: [Lanes<S>; 2]) -> Lanes<S> {
    let (top, left) = (y.floor(), x.floor());
    let at = top.to_int::<i32x16<S>>() * i32x16::splat(simd, plane.cols as i32) + left.to_int::<i32x16<S>>();
    let mut rows = [splat(simd, 0.0); 2];
    for (down, row) in rows.iter_mut().enumerate() {
        let at = at + (down * plane.cols) as i32;
        let first = gathered(plane.values, at);
        *row = (gathered(plane.values, at + 1) - first).mul_add(x - left, first);
    }
    (rows[1] - rows[0]).mul_add(y - top, rows[0])
}

/// The value between four pixels, or None outside the plane.
#[inline(always)]
pub fn bilinear(plane: View, at: Place) -> Option<f32> {
    let (y, x) = (at.im as usize, at.re as usize);
    if !(at.im >= 0.0 && at.re >= 0.0) || y >= plane.rows - 1 || x >= plane.cols - 1 {
        return None;
    }
    let (down, right, values) = (at.im - y as f32, at.re - x as f32, &plane.values[y * plane.cols + x..]);
    let [upper, lower] = [0, plane.cols].map(|row| values[row] + right * (values[row + 1] - values[row]));
    Some(upper + down * (lower - upper))
}

/// How a part lies on a reference.
#[derive(Debug, Clone, Copy)]
pub struct Placement {
    /// From the reference's pixels to the part's.
    pub pose: Pose,
    /// The correlation of their coarse detail, from -1 to 1.
    pub coarse_match: f32,
    /// The same of their fine detail.
    pub fine_match: f32,
    /// How well the best other shift matches, as a share of the best. A weave or a grating matches at many.
    pub rival: f32,
}

impl Placement {
    /// Of a part on itself.
    pub const ITSELF: Self = Self {
        pose: Pose { turn: Complex32::ONE, shift: Place::ZERO },
        coarse_match: 1.0,
        fine_match: 1.0,
        rival: 0.0,
    };

    pub fn unmatched(pose: Pose) -> Self {
        Self { pose, coarse_match: 0.0, fine_match: 0.0, rival: 0.0 }
    }
}

/// The detail of a part by which it is registered, at each level of its pyramid from the coarsest on.
pub struct Detail(Vec<Plane>);

impl Detail {
    /// `usual` is the shape of the good parts.
    pub fn new(fields: Fields, usual: Shape) -> Self {
        let pyramid = Pyramid::with_levels(fields, level_within(usual, COARSEST) + 1);
        Self(pyramid.levels().iter().rev().map(band_passed).collect())
    }

    /// The highest peak, but for the middle one, of the coarsest level's correlation with itself. A weave has nearly 1.
    pub fn repetition(&self) -> f32 {
        let plane = self.0[0].view();
        let reach = LONGEST_PERIOD.min(plane.rows.min(plane.cols) / 3);
        let matches = Plane::from_fn([reach + 2, 2 * reach + 1], |down, right| {
            let (rows, len) = (1..plane.rows - reach, plane.cols - 2 * reach);
            let pairs =
                rows.map(|y| (&plane.row(y)[reach..][..len], &plane.row(y + down - 1)[right..][..len]));
            let [both, first, second] = pairs.fold([0.0; 3], |sums, (a, b)| {
                [sums[0] + dot(a, b), sums[1] + dot(a, a), sums[2] + dot(b, b)]
            });
            (both / (first * second).sqrt().max(f64::MIN_POSITIVE)) as f32
        });
        let places =
            (1..=reach).flat_map(|y| (1..2 * reach).map(move |x| (y, x))).filter(|&at| at != (1, reach));
        let is_peak = |&(y, x): &(usize, usize)| {
            (y - 1..=y + 1)
                .all(|row| matches.row(row)[x - 1..=x + 1].iter().all(|&it| it <= matches.row(y)[x]))
        };
        places.filter(is_peak).map(|(y, x)| matches.row(y)[x]).fold(0.0, f32::max)
    }

    /// Whether every part of the frame holds about as much detail, as in a material and unlike an object.
    pub fn is_even(&self) -> bool {
        let plane = self.0[0].view();
        let squares = plane
            .shape()
            .map(|len| (0..EVEN_SQUARES).map(move |k| k * len / EVEN_SQUARES..(k + 1) * len / EVEN_SQUARES));
        let windows =
            squares[0].clone().flat_map(|rows| squares[1].clone().map(move |cols| (rows.clone(), cols)));
        let crops = windows
            .filter(|(rows, cols)| !rows.is_empty() && !cols.is_empty())
            .map(|(rows, cols)| plane.crop(rows, cols));
        let mut sizes: Vec<f32> =
            crops.map(|crop| (dot(&crop, &crop) as f32 / crop.len() as f32).sqrt()).collect();
        sizes.is_empty() || quantile(&mut sizes, 0.9) < EVEN_WITHIN * quantile(&mut sizes, 0.1)
    }
}

/// Brightness plus the curvature of the relief. Unlike a slope, that is the same however the part is turned.
pub fn band_passed(fields: &Fields) -> Plane {
    let mut marks = fields.brightness.to_plane();
    if let Some([p, q]) = fields.slopes {
        let [mut along_x, mut along_y, mut unused] = [(); 3].map(|()| vec![0.0; p.cols]);
        for y in 0..p.rows {
            differences(p, y, &mut along_x, &mut unused);
            differences(q, y, &mut unused, &mut along_y);
            each_lane!(marks.row_mut(y), brightness, |along_x, along_y| brightness - along_x - along_y);
        }
    }
    let Some(cover) = fields.cover else {
        let [mut fine, wide] = DETAIL.map(|sigma| blurred(marks.view(), sigma));
        each_lane!(&mut fine, fine, |wide| fine - wide);
        return fine;
    };
    // Pixels near the outline hold some of what lies outside it.
    let mut inside = blurred(cover, DETAIL[0]);
    inside.iter_mut().for_each(|cover| *cover = f32::from(*cover > FULL_COVER));
    let [mut fine, wide] = DETAIL.map(|sigma| blurred_within(marks.view(), inside.view(), sigma));
    each_lane!(&mut fine, fine, |wide, inside| (fine - wide) * inside);
    fine
}

/// What is worked out once for a reference.
pub struct Registrar {
    thumbnails: Thumbnails,
    /// From the coarsest level on.
    landmarks: Vec<Landmarks>,
}

impl Registrar {
    pub fn new(reference: &Detail, usual: Shape, turns: Turns) -> Self {
        let coarsest = level_within(usual, COARSEST);
        Self {
            thumbnails: Thumbnails::new(
                reference.0[0].view(),
                usual[0].max(usual[1]).div_ceil(1 << coarsest),
                turns,
            ),
            landmarks: reference.0.iter().map(|plane| Landmarks::new(plane.view())).collect(),
        }
    }

    /// The best placement, unless the coarse detail matches less than `least`.
    ///
    /// A round part matches at every turn until its fine detail is seen, so several poses are followed.
    pub fn place(&self, part: &Detail, least: f32) -> Option<Placement> {
        let starts = self.thumbnails.search(part.0[0].view(), least);
        let mut contenders: Vec<(Pose, f32)> = starts.into_iter().map(|pose| (pose, 0.0)).collect();
        let (mut coarse_match, mut rival) = (0.0, 0.0);
        for (step, (landmarks, plane)) in self.landmarks.iter().zip(&part.0).enumerate() {
            for_each(&mut contenders, |(pose, fit)| {
                *pose = landmarks.refine(plane.view(), if step > 0 { pose.magnified(2.0) } else { *pose });
                *fit = landmarks.correlation(plane.view(), *pose);
            });
            contenders.sort_by(|a, b| b.1.total_cmp(&a.1));
            let best = contenders.first()?.1;
            if step == 0 {
                coarse_match = Some(best).filter(|&best| best >= least)?;
                let winner = contenders[0].0;
                let is_rival = |pose: &Pose| {
                    let change = winner.inverse().after(*pose);
                    change.degrees() < SLIGHT_TURN / 2.0
                        && (change.of(landmarks.middle) - landmarks.middle).norm() > RIVAL_DISTANCE
                };
                rival = contenders.iter().find(|each| is_rival(&each.0)).map_or(0.0, |each| each.1 / best);
            }
            let close = contenders.iter().take_while(|each| each.1 >= CONTENDING * best).count();
            contenders.truncate(close.min(contenders.len() / THINNING + 2).max(1));
        }
        let (pose, fine_match) = contenders[0];
        Some(Placement { pose, coarse_match, fine_match, rival })
    }
}

/// Takes a pose that was found on overviews to a small part of a pixel of the parts themselves.
pub struct Polisher(Vec<(usize, Landmarks)>);

impl Polisher {
    /// The overviews have `scale` times the size. A pose at half of the size is close enough.
    pub fn new(reference: Fields, scale: f32) -> Self {
        let levels = (-scale.log2()).ceil().clamp(1.0, super::filters::LEVELS as f32) as usize;
        let pyramid = Pyramid::with_levels(reference, levels);
        Self(
            (1..levels)
                .rev()
                .map(|level| (level, Landmarks::new(band_passed(&pyramid.level(level)).view())))
                .collect(),
        )
    }

    pub fn polish(&self, part: &Pyramid, pose: Pose) -> Pose {
        self.0.iter().fold(pose, |pose, (level, landmarks)| {
            let (plane, factor) = (band_passed(&part.level(*level)), (1 << level) as f32);
            landmarks.refine(plane.view(), pose.magnified(factor.recip())).magnified(factor)
        })
    }
}
