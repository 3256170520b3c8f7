//! Statistics of a photograph's gradient, curvature and contrast at each level of a pyramid.
//!
//! They are taken on the logarithm of luminance, where exposure is an offset that none of them sees. The bend is
//! half the Laplacian, and is positive in a dark spot. The twist is half the difference of the principal
//! curvatures. The shade is how much brighter a pixel is than its surround.

use num_complex::Complex32;

use super::bands;
use crate::features::patches::SIDES;
use crate::filter::resample::{Kernel, Taps, enlarge, shrink};
use crate::filter::{blur_directly, blurred_within};
use crate::image::{Border, Plane, View, Window};
use crate::runtime::simd::*;
use crate::source::cut;

/// Their samples are 1, 2, 4 and 8 pixels apart.
const LEVELS: usize = 4;
/// From one level to the next, in the finer one's samples.
const BLUR: f32 = 1.1;
/// Of the surround, in the next level's samples.
const SURROUND_SIGMA: f32 = 2.0;
/// Shadows darker than this share of the mean hold little but noise, and are levelled.
const SHADOW_FLOOR: f32 = 0.08;
/// The contrast of a good camera's noise at the finest level, and how it falls to the next.
const FINEST_NOISE: f32 = 0.002;
const NOISE_BY_LEVEL: f32 = 0.75;
/// In pixels: how far the inside of a mask is continued, so that its edge is no step.
const FILLING_SIGMA: f32 = 4.0;
/// A mean gradient below this is no more than rounding.
const LEAST_CONTRAST: f32 = 1e-5;
/// Keeps the logarithm of black, and the direction of a zero gradient, finite.
const TINY: f32 = 1e-14;

/// Declares the terms whose means are features: each with its name, the power of the contrast that it grows
/// with, and its value at a pixel.
macro_rules! terms {
    (|$at:ident| $($name:literal, $power:literal: $term:expr,)*) => {
        const TERMS: [(&str, f32); [$($name),*].len()] = [$(($name, $power)),*];

        #[inline(always)]
        fn terms<S: Simd>($at: &Pixels<S>) -> [Lanes<S>; TERMS.len()] {
            [$($term),*]
        }
    };
}

terms! { |at|
    "gradient", 1.0: at.gradient,
    "gradient squared", 2.0: square(at.gradient),
    "twist", 1.0: at.twist,
    "twist squared", 2.0: square(at.twist),
    "root of gradient", 0.5: root(at.gradient),
    "gradient to the fourth", 4.0: square(square(at.gradient)),
    "dark bend", 1.0: at.dark_bend,
    "dark bend squared", 2.0: square(at.dark_bend),
    "bright bend squared", 2.0: square(at.bright_bend),
    "root of dark bend", 0.5: root(at.dark_bend),
    "root of bright bend", 0.5: root(at.bright_bend),
    "dark blobs", 1.0: positive(at.bend - at.twist),
    "bright blobs", 1.0: positive(-at.bend - at.twist),
    "saddles", 1.0: positive(at.twist - at.bend.abs()),
    "gradient times dark bend", 2.0: at.gradient * at.dark_bend,
    "gradient times bright bend", 2.0: at.gradient * at.bright_bend,
    "gradient times twist", 2.0: at.gradient * at.twist,
    "twist times dark bend", 2.0: at.twist * at.dark_bend,
    "twist times bright bend", 2.0: at.twist * at.bright_bend,
    "curvature along the gradient", 1.0: (at.bend + at.twist_along).abs(),
    "dark curvature across the gradient", 1.0: positive(at.bend - at.twist_along),
    "bright curvature across the gradient", 1.0: positive(at.twist_along - at.bend),
    "twist along the gradient", 1.0: positive(at.twist_along),
    "twist askew to the gradient", 1.0: at.twist_askew.abs(),
    "light", 1.0: at.light,
    "light squared", 2.0: square(at.light),
    "dark squared", 2.0: square(at.dark),
    "root of light", 0.5: root(at.light),
    "root of dark", 0.5: root(at.dark),
    "light to the fourth", 4.0: square(square(at.light)),
    "dark to the fourth", 4.0: square(square(at.dark)),
    "gradient times light", 2.0: at.gradient * at.light,
    "gradient times dark", 2.0: at.gradient * at.dark,
    "twist times light", 2.0: at.twist * at.light,
    "twist times dark", 2.0: at.twist * at.dark,
}

/// Each is the length of a mean vector, over the mean of the term with this index: 0 where no direction is favoured.
const DIRECTIONS: [(&str, usize); 6] = [
    ("twofold direction of edges", 0),
    ("fourfold direction of edges", 0),
    ("twofold direction of lines", 2),
    ("fourfold direction of lines", 2),
    ("direction of the steeper edges", 1),
    ("direction of gradient times bend", 1),
];

/// How many there are.
pub(crate) const FEATURES: usize = LEVELS * (TERMS.len() + DIRECTIONS.len());

pub(crate) fn names() -> Vec<String> {
    let of_level = || TERMS.iter().map(|(name, _)| name).chain(DIRECTIONS.iter().map(|(name, _)| name));
    (0..LEVELS).flat_map(|level| of_level().map(move |name| format!("{name}, level {level}"))).collect()
}

/// A window of a photograph, as the logarithm of its luminance about its mean.
pub(crate) struct Brightness {
    plane: Plane,
    /// Ones inside the mask; `None` where it covers the window.
    weight: Option<Plane>,
}

impl Brightness {
    /// Pixels that are not finite are outside the mask.
    pub fn cut(luminance: View, mask: Option<&[bool]>, window: &Window) -> Self {
        let mut plane = luminance.crop(window[0].clone(), window[1].clone());
        let (mask, shape) = (cut(mask, luminance.cols, window), plane.shape());
        let is_inside = |at: usize| plane[at].is_finite() && mask.as_ref().is_none_or(|mask| mask[at]);
        let weight = (mask.is_some() || !sum(&plane).is_finite())
            .then(|| Plane::from_fn(shape, |y, x| is_inside(y * shape[1] + x).into()));
        if let Some(weight) = &weight {
            each_lane!(&mut plane, value, |weight| weight.simd_gt(0.0).select(value, weight));
        }
        let area = weight.as_ref().map_or(plane.len() as f64, |weight| sum(weight).max(1.0));
        let scale = ((sum(&plane) / area) as f32).max(TINY).recip();
        each_lane!(&mut plane, value, || ln(value.max(0.0).mul_add(scale, SHADOW_FLOOR)));
        if let Some(weight) = &weight {
            let mean = (dot(&plane, weight) / area) as f32;
            each_lane!(&mut plane, value, || value - mean);
            let filling = blurred_within(plane.view(), weight.view(), FILLING_SIGMA);
            each_lane!(&mut plane, value, |weight, filling| weight.simd_gt(0.0).select(value, filling));
        }
        Self { plane, weight }
    }

    /// Whether it has no contrast at all, as where it is black or saturated.
    pub fn is_blank(features: &[f32]) -> bool {
        features[0].exp() < FINEST_NOISE + LEAST_CONTRAST
    }

    pub fn features(&self) -> Vec<f32> {
        let mut features = Vec::with_capacity(FEATURES);
        let mut coarser: Option<(Plane, Option<Plane>)> = None;
        for level in 0..LEVELS {
            let (plane, weight) = coarser.as_ref().map_or((&self.plane, &self.weight), |(a, b)| (a, b));
            let next = (halved(plane), weight.as_ref().map(halved));
            let (terms, vectors) = means(plane, &surround(&next.0, plane), weight.as_ref());
            let noise = FINEST_NOISE * NOISE_BY_LEVEL.powi(level as i32);
            let floored = |term: usize| terms[term] + noise.powf(TERMS[term].1);
            features.extend((0..TERMS.len()).map(|term| floored(term).ln() / TERMS[term].1));
            features
                .extend(vectors.iter().zip(DIRECTIONS).map(|([x, y], (_, by))| x.hypot(*y) / floored(by)));
            coarser = Some(next);
        }
        features
    }

    /// Of each band, on the square of `side` pixels in the middle. A turn shifts their phases.
    pub fn harmonics(&self, side: usize) -> Vec<Complex32> {
        debug_assert!(SIDES.contains(&side));
        let [rows, cols] = self.plane.shape().map(|len| (len - side) / 2..(len + side) / 2);
        let middle = |plane: &Plane| plane.view().crop(rows.clone(), cols.clone());
        let mut field = middle(&self.plane);
        let mean = field.view().mean() as f32;
        each_lane!(&mut field, value, || value - mean);
        bands::harmonics_of_field(field, self.weight.as_ref().map(middle).as_ref())
    }
}

fn halved(plane: &Plane) -> Plane {
    let taps = |len: usize| {
        // Centre on centre, so that a quarter turn picks the same samples.
        let start = if len.is_multiple_of(2) { 0.5 } else { 0.0 };
        Taps::shrinking(len.div_ceil(2), start, 2, Kernel::Pool(BLUR), Border::Reflect)
    };
    shrink(plane.view(), &plane.shape().map(taps))
}

/// The mean around each sample of `plane`, from the level that is `halved` of it.
fn surround(halved: &Plane, plane: &Plane) -> Plane {
    let (mut soft, mut out) = (Plane::scratch(halved.shape()), Plane::scratch(plane.shape()));
    blur_directly(halved.view(), Kernel::Pool(SURROUND_SIGMA), &mut soft);
    let taps = |len: usize| {
        Taps::enlarging(len, if len.is_multiple_of(2) { -0.25 } else { 0.0 }, 2, Kernel::Tent(1.0))
    };
    enlarge(soft.view(), &plane.shape().map(taps), &mut out);
    out
}

#[inline(always)]
fn square<S: Simd>(value: Lanes<S>) -> Lanes<S> {
    value * value
}

#[inline(always)]
fn positive<S: Simd>(value: Lanes<S>) -> Lanes<S> {
    value.max(0.0)
}

/// Sixteen samples of a level.
struct Pixels<S: Simd> {
    gradient: Lanes<S>,
    /// The bend, and its positive and its negative part.
    bend: Lanes<S>,
    dark_bend: Lanes<S>,
    bright_bend: Lanes<S>,
    /// The twist, and its parts in the frame of the gradient.
    twist: Lanes<S>,
    twist_along: Lanes<S>,
    twist_askew: Lanes<S>,
    /// The positive and the negative part of the shade.
    light: Lanes<S>,
    dark: Lanes<S>,
    /// One for each of [`DIRECTIONS`].
    vectors: [[Lanes<S>; 2]; DIRECTIONS.len()],
}

impl<S: Simd> Pixels<S> {
    /// The stencils are those of three by three samples that a turn changes least.
    #[inline(always)]
    fn at(simd: S, plane: View, surround: &[f32], at: usize) -> Self {
        let (above, here, below) = (at - plane.cols, at, at + plane.cols);
        let [north_west, north, north_east] = three(simd, plane.values, above);
        let [west, centre, east] = three(simd, plane.values, here);
        let [south_west, south, south_east] = three(simd, plane.values, below);
        let (rising, falling) = (north_east - south_west, south_east - north_west);
        let right = (east - west).mul_add(4.0, rising + falling) * (1.0 / 12.0);
        let up = (north - south).mul_add(4.0, rising - falling) * (1.0 / 12.0);
        let (sideways, upright) = (east + west, north + south);
        let (diagonal, other_diagonal) = (north_east + south_west, north_west + south_east);
        let bend = centre.mul_add(-20.0, (sideways + upright).mul_add(4.0, diagonal + other_diagonal))
            * (1.0 / 12.0);
        let (stretch, shear) = ((sideways - upright) * 0.5, (diagonal - other_diagonal) * 0.25);

        let (gradient_squared, twist_squared) =
            (right.mul_add(right, up * up), stretch.mul_add(stretch, shear * shear));
        let (per_gradient, per_twist) =
            (inverse_root(gradient_squared + TINY), inverse_root(twist_squared + TINY));
        let (gradient, twist) = (gradient_squared * per_gradient, twist_squared * per_twist);
        let [cos2, sin2] = doubled([right * per_gradient, up * per_gradient]);
        let ([cos4, sin4], [stretch4, shear4]) = (doubled([cos2, sin2]), doubled([stretch, shear]));
        let (of_line, shade) = (bend / (twist + bend.abs() + TINY), centre - load(simd, surround, at));
        Self {
            gradient,
            bend,
            dark_bend: positive(bend),
            bright_bend: positive(-bend),
            twist,
            twist_along: stretch.mul_add(cos2, shear * sin2),
            twist_askew: shear.mul_add(cos2, -stretch * sin2),
            light: positive(shade),
            dark: positive(-shade),
            vectors: [
                [gradient * cos2, gradient * sin2],
                [gradient * cos4, gradient * sin4],
                [stretch * of_line, shear * of_line],
                [stretch4 * per_twist, shear4 * per_twist],
                [right * gradient, up * gradient],
                [right * bend, up * bend],
            ],
        }
    }
}

#[inline(always)]
fn three<S: Simd>(simd: S, values: &[f32], at: usize) -> [Lanes<S>; 3] {
    [load(simd, values, at - 1), load(simd, values, at), load(simd, values, at + 1)]
}

/// The square of a complex number, which has twice its angle.
#[inline(always)]
fn doubled<S: Simd>([x, y]: [Lanes<S>; 2]) -> [Lanes<S>; 2] {
    [(x - y) * (x + y), x * y * 2.0]
}

/// Of the terms and of the vectors, over all but the rim of a level.
fn means(
    plane: &Plane,
    surround: &Plane,
    weight: Option<&Plane>,
) -> ([f32; TERMS.len()], [[f32; 2]; DIRECTIONS.len()]) {
    let [rows, cols] = plane.shape();
    let (mut means, mut vectors) = ([0.0; TERMS.len()], [[0.0; 2]; DIRECTIONS.len()]);
    vectorized!(simd => {
        let zero = splat(simd, 0.0);
        let (mut sums, mut vector_sums, mut total) = ([zero; TERMS.len()], [[zero; 2]; DIRECTIONS.len()], zero);
        for y in 1..rows - 1 {
            for first in steps(cols - 2) {
                let at = y * cols + first + 1;
                // Lanes past the end of a row read on into the next, and do not count.
                let mut share = ramp(simd).simd_lt((cols - 2 - first) as f32).select(splat(simd, 1.0), zero);
                if let Some(weight) = weight {
                    // At the coarser levels, the power keeps samples near the mask's edge from counting much.
                    share *= square(square(load(simd, weight, at)));
                }
                let pixels = Pixels::at(simd, plane.view(), surround, at);
                let terms = terms(&pixels);
                for i in 0..TERMS.len() {
                    sums[i] = terms[i].mul_add(share, sums[i]);
                }
                for i in 0..DIRECTIONS.len() {
                    for axis in 0..2 {
                        vector_sums[i][axis] = pixels.vectors[i][axis].mul_add(share, vector_sums[i][axis]);
                    }
                }
                total += share;
            }
        }
        let scale = total.reduce_sum().max(TINY).recip();
        for i in 0..TERMS.len() {
            means[i] = sums[i].reduce_sum() * scale;
        }
        for i in 0..DIRECTIONS.len() {
            vectors[i] = [vector_sums[i][0].reduce_sum() * scale, vector_sums[i][1].reduce_sum() * scale];
        }
    });
    (means, vectors)
}
