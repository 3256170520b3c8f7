//! Statistics of slope, curvature and albedo at each level of a pyramid: what power spectra cannot show.
//!
//! The bend is the divergence of the slopes, twice the mean curvature. The twist is the difference of the
//! principal curvatures. The curl is zero on any real surface.

use crate::features::patches::Patch;
use crate::filter::blur_directly;
use crate::filter::resample::{Kernel, Taps, shrink};
use crate::image::{Border, Plane, View};
use crate::runtime::simd::*;

pub(super) const LEVELS: usize = 3;
/// The blur from the first level to the second, in pixels. The third has twice that, and half the samples.
/// Samples stay this dense, or a weave's threads would lock to them at some angles.
const BLUR: f32 = 1.3;
/// About this many rows of a level are measured, picked by the golden ratio so that they follow no period.
const ROWS_MEASURED: f32 = 100.0;
const GOLDEN_RATIO: f32 = 0.618_034;
/// A pixel counts where this share of its neighbourhood lies in the mask.
const LEAST_COVER: f32 = 0.9;
/// Keeps the features of a blank patch finite.
const FLOOR: f32 = 1e-5;
/// The mean deviation of the albedo that a good camera's noise gives.
const ALBEDO_FLOOR: f32 = 0.003;
/// Noise gives bend and curl the same variance. For each level, chance takes their ratio past 1 by less than
/// this over the patch's side: about five standard deviations.
const CHANCE_EXCESS: [f32; LEVELS] = [40.0, 50.0, 100.0];

/// What each level gives. The factors in [`Means::features`] make their scatter alike.
pub(super) const SHAPE_FEATURES: [&str; 16] = [
    "slope",
    "bend",
    "steep slopes",
    "level ground",
    "sharp bends",
    "skew of sharp bends",
    "skew of gentle bends",
    "twist over bend",
    "sharp twists",
    "signed bend on slopes",
    "bend on slopes",
    "signed bend on twists",
    "bend on twists",
    "albedo contrast",
    "albedo skew",
    "albedo on bends",
];

#[derive(Default)]
pub(super) struct Shapes {
    pub features: Vec<f32>,
    /// Whether the slopes fit together as those of a surface do, and those of noise do not.
    pub has_relief: bool,
}

pub(super) fn measure(patch: &Patch) -> Shapes {
    let softened = |plane: &Plane| {
        let mut out = Plane::scratch(plane.shape());
        blur_directly(plane.view(), Kernel::Pool(BLUR), &mut out);
        out
    };
    let halving = |len: usize| Taps::shrinking(len / 2, 0.5, 2, Kernel::Pool(2.0 * BLUR), Border::Reflect);
    let halved = |plane: &Plane| shrink(plane.view(), &plane.shape().map(halving));
    let (middle, cover) = (patch.fields.each_ref().map(softened), patch.weight.as_ref().map(softened));
    let levels = [
        Means::of(&patch.fields, cover.as_ref()),
        Means::of(&middle, cover.as_ref()),
        Means::of(&middle.each_ref().map(halved), cover.as_ref().map(halved).as_ref()),
    ];
    let side = patch.fields[0].cols as f32;
    Shapes {
        features: levels.iter().flat_map(Means::features).collect(),
        has_relief: levels
            .iter()
            .zip(CHANCE_EXCESS)
            .any(|(level, excess)| level.has_relief(1.0 + excess / side)),
    }
}

/// Scharr's derivatives to the right and up, which a turn changes least.
#[inline(always)]
fn derivatives<S: Simd>(simd: S, field: View, at: usize) -> [Lanes<S>; 2] {
    let around = &field.values[at - field.cols - 1..at + field.cols + 1 + LANES];
    let (above, here, below) = (around, &around[field.cols..], &around[2 * field.cols..]);
    let rising = (load(simd, above, 2) - load(simd, below, 0)) * (3.0 / 32.0);
    let falling = (load(simd, below, 2) - load(simd, above, 0)) * (3.0 / 32.0);
    let (right, up) =
        (load(simd, here, 2) - load(simd, here, 0), load(simd, above, 1) - load(simd, below, 1));
    [right.mul_add(10.0 / 32.0, rising + falling), up.mul_add(10.0 / 32.0, rising - falling)]
}

/// Declares the means that are taken over a level, each once, by its name and its value at a pixel.
macro_rules! means {
    (|$pixel:ident| $($name:ident: $term:expr,)*) => {
        struct Means {
            $($name: f32,)*
        }

        const TERMS: usize = [$(stringify!($name)),*].len();

        impl Means {
            fn from_array([$($name),*]: [f32; TERMS]) -> Self {
                Self { $($name),* }
            }

            #[inline(always)]
            fn terms<S: Simd>($pixel: &Pixels<S>) -> [Lanes<S>; TERMS] {
                [$($term),*]
            }
        }
    };
}

means! { |at|
    slope: at.slope,
    slope_squared: at.slope * at.slope,
    slope_root: root(at.slope),
    bend: at.bend,
    size: at.bend.abs(),
    size_squared: at.bend * at.bend,
    size_root: root(at.bend.abs()),
    signed_square: at.bend * at.bend.abs(),
    signed_root: root(at.bend.abs()).copysign(at.bend),
    twist: at.twist,
    twist_squared: at.twist * at.twist,
    curl_squared: at.curl * at.curl,
    bend_slope: at.bend * at.slope,
    size_slope: at.bend.abs() * at.slope,
    bend_twist: at.bend * at.twist,
    size_twist: at.bend.abs() * at.twist,
    shade: at.shade.abs(),
    shade_squared: at.shade * at.shade,
    shade_signed_square: at.shade * at.shade.abs(),
    shade_bend: at.shade * at.bend,
}

/// Sixteen pixels of a level.
struct Pixels<S: Simd> {
    slope: Lanes<S>,
    /// Positive in a hollow. Its magnitude is called `size` in [`Means`].
    bend: Lanes<S>,
    twist: Lanes<S>,
    curl: Lanes<S>,
    /// The albedo over its mean, less one.
    shade: Lanes<S>,
}

impl<S: Simd> Pixels<S> {
    #[inline(always)]
    fn at(simd: S, [p, q, albedo]: [View; 3], at: usize) -> Self {
        let ([px, py], [qx, qy]) = (derivatives(simd, p, at), derivatives(simd, q, at));
        let (p, q) = (load(simd, p.values, at), load(simd, q.values, at));
        let (stretch, shear) = (px - qy, py + qx);
        Self {
            slope: root(p.mul_add(p, q * q)),
            bend: px + qy,
            twist: root(stretch.mul_add(stretch, shear * shear)),
            curl: qx - py,
            shade: load(simd, albedo.values, at),
        }
    }
}

impl Means {
    fn of(fields: &[Plane; 3], cover: Option<&Plane>) -> Self {
        let (fields, side) = (fields.each_ref().map(Plane::view), fields[0].cols);
        let rows: Vec<usize> = (1..side - 2)
            .filter(|&y| (y as f32 * GOLDEN_RATIO).fract() * (side as f32) < ROWS_MEASURED)
            .collect();
        let mut means = [0.0; TERMS];
        vectorized!(simd => {
            let (mut sums, mut count) = ([splat(simd, 0.0); TERMS], splat(simd, 0.0));
            for &y in &rows {
                for first in steps(side - 2) {
                    // The last vector of a row overlaps the one before.
                    let x = (first + 1).min(side - 1 - LANES);
                    let mut counts = (ramp(simd) + x as f32).simd_gt(first as f32);
                    if let Some(cover) = cover {
                        counts &= load(simd, cover, y * side + x).simd_gt(LEAST_COVER);
                    }
                    let terms = Self::terms(&Pixels::at(simd, fields, y * side + x));
                    for i in 0..TERMS {
                        sums[i] = counts.select(sums[i] + terms[i], sums[i]);
                    }
                    count = counts.select(count + 1.0, count);
                }
            }
            for i in 0..TERMS {
                means[i] = sums[i].reduce_sum() / count.reduce_sum().max(1.0);
            }
        });
        Self::from_array(means)
    }

    fn features(&self) -> [f32; SHAPE_FEATURES.len()] {
        let [slope, size, twist] = [self.slope, self.size, self.twist].map(|mean| mean + FLOOR);
        let [slope_squared, size_squared, twist_squared] =
            [self.slope_squared, self.size_squared, self.twist_squared].map(|mean| mean + FLOOR * FLOOR);
        let shade_squared = self.shade_squared + FLOOR;
        [
            slope.ln(),
            size.ln(),
            2.0 * (slope_squared / slope.powi(2)).ln(),
            4.0 * ((self.slope_root.powi(2) + FLOOR) / slope).ln(),
            (size_squared / size.powi(2)).ln(),
            self.signed_square / size_squared,
            2.0 * self.signed_root / (self.size_root + FLOOR),
            2.0 * (twist / size).ln(),
            2.0 * (twist_squared / twist.powi(2)).ln(),
            self.bend_slope / (size * slope),
            2.0 * self.size_slope / (size * slope),
            self.bend_twist / (size * twist),
            self.size_twist / (size * twist),
            (self.shade + ALBEDO_FLOOR).ln(),
            self.shade_signed_square / shade_squared,
            self.shade_bend / (shade_squared * size_squared).sqrt(),
        ]
    }

    /// The mean bend is left out, since near lamps make a flat card a dome.
    fn has_relief(&self, least_ratio: f32) -> bool {
        self.size_squared - self.bend.powi(2) > least_ratio * self.curl_squared + FLOOR * FLOOR
    }
}
