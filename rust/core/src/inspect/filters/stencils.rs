//! The arithmetic of each node of a pipeline, on the rows of one step.

use super::pipeline::{Due, Placed, Rows, Tap};
use super::tile::{MARGIN, Tile};
use crate::image::{Border, View};
use crate::runtime::simd::*;

/// A spot's curvature must exceed this share of the difference between its two principal curvatures.
const ELONGATION: f32 = 0.7;
/// A Gaussian of variance 1, nearly, from its middle outward.
const BINOMIAL: [f32; 3] = [0.375, 0.25, 0.0625];

/// The tile and its margin, mirrored where they leave `source`.
pub(super) fn read(source: View, tile: &Tile, mut out: Due) {
    let (left, width) = (tile.cols.start as isize - MARGIN as isize, out.width);
    let inside = (-left).max(0) as usize..width.min((source.cols as isize - left) as usize);
    let mirror = |x: usize| (x, Border::Reflect.index(left + x as isize, source.cols));
    let mirrored: Vec<(usize, usize)> = (0..inside.start).chain(inside.end..width).map(mirror).collect();
    let row_of = |y: isize| source.row(Border::Reflect.index(tile.rows.start as isize + y, source.rows));
    for y in out.rows.clone() {
        // The next step's rows arrive while this one's are filtered.
        prefetch(&row_of(y + out.rows.len() as isize)[left.max(0) as usize..][..inside.len()]);
        let row = row_of(y);
        let out = out.row_mut(y).as_flattened_mut();
        out[inside.clone()].copy_from_slice(&row[left.max(0) as usize..][..inside.len()]);
        mirrored.iter().for_each(|&(x, from)| out[x] = row[from]);
    }
}

pub(super) fn sum(inputs: &Rows, taps: &[Tap], within: Option<Placed>, mut out: Due) {
    vectorized!(simd => match taps.len() {
        2 => sum_of::<_, 2>(simd, inputs, taps, within, &mut out),
        3 => sum_of::<_, 3>(simd, inputs, taps, within, &mut out),
        4 => sum_of::<_, 4>(simd, inputs, taps, within, &mut out),
        5 => sum_of::<_, 5>(simd, inputs, taps, within, &mut out),
        _ => unreachable!("no filter has so many taps"),
    })
}

#[inline(always)]
fn sum_of<S: Simd, const N: usize>(
    simd: S,
    inputs: &Rows,
    taps: &[Tap],
    within: Option<Placed>,
    out: &mut Due,
) {
    let (mut placed, mut weights) = ([inputs.place(taps[0]); N], [splat(simd, 0.0); N]);
    for k in 0..N {
        (placed[k], weights[k]) = (inputs.place(taps[k]), splat(simd, taps[k].weight));
    }
    for y in out.rows.clone() {
        let (out, mut rows) = (out.row_mut(y), [&[][..]; N]);
        for k in 0..N {
            rows[k] = &inputs.whole(&placed[k], y)[..out.len()];
        }
        let within = within.as_ref().map(
            #[inline(always)]
            |node| &inputs.whole(node, y)[..out.len()],
        );
        for at in 0..out.len() {
            let mut total = Lanes::load_array(simd, rows[0][at]) * weights[0];
            for k in 1..N {
                total = Lanes::load_array(simd, rows[k][at]).mul_add(weights[k], total);
            }
            if let Some(within) = within {
                total *= Lanes::load_array(simd, within[at]);
            }
            out[at] = total.to_array();
        }
    }
}

pub(super) fn above(inputs: &Rows, node: &Placed, least: f32, mut out: Due) {
    vectorized!(simd => for y in out.rows.clone() {
        for (out, &value) in out.row_mut(y).iter_mut().zip(inputs.whole(node, y)) {
            *out = Lanes::load_array(simd, value).simd_gt(least).select(splat(simd, 1.0), splat(simd, 0.0)).to_array();
        }
    })
}

/// The same weights down the columns and along the rows.
#[derive(Debug, Clone, Copy)]
pub(super) enum Smoothing {
    /// The mean of three pixels by three.
    Box,
    /// Nearly Gaussians, of these variances in square pixels. The wider two take every other pixel.
    Variance1,
    Variance2,
    Variance4,
}

impl Smoothing {
    pub fn radius(self) -> isize {
        match self {
            Self::Box => 1,
            Self::Variance1 | Self::Variance2 => 2,
            Self::Variance4 => 4,
        }
    }

    pub fn apply(self, inputs: &Rows, node: &Placed, mut out: Due) {
        vectorized!(simd => match self {
            Self::Box => smooth::<_, 1, 2>(simd, inputs, node, [1.0 / 3.0; 2], &mut out),
            Self::Variance1 => smooth::<_, 1, 3>(simd, inputs, node, BINOMIAL, &mut out),
            Self::Variance2 => smooth::<_, 2, 2>(simd, inputs, node, [0.5, 0.25], &mut out),
            Self::Variance4 => smooth::<_, 2, 3>(simd, inputs, node, BINOMIAL, &mut out),
        })
    }
}

/// The `weights` run from the middle outward, and lie `SPACING` apart.
#[inline(always)]
fn smooth<S: Simd, const SPACING: isize, const N: usize>(
    simd: S,
    inputs: &Rows,
    node: &Placed,
    weights: [f32; N],
    out: &mut Due,
) {
    for y in out.rows.clone() {
        let out = out.row_mut(y);
        let (mut up, mut down) = ([&[][..]; N], [&[][..]; N]);
        for k in 0..N {
            up[k] = &inputs.whole(node, y - k as isize * SPACING)[..out.len()];
            down[k] = &inputs.whole(node, y + k as isize * SPACING)[..out.len()];
        }
        // The sums down the columns stay in registers, from where their neighbours are shifted in.
        let zero = splat(simd, 0.0);
        let mut sums = [zero, zero, column_sum(simd, &up, &down, weights, 0)];
        for at in 1..out.len() {
            sums = [sums[1], sums[2], column_sum(simd, &up, &down, weights, at)];
            out[at - 1] = row_sum::<S, SPACING, N>(sums, weights);
        }
        out[out.len() - 1] = row_sum::<S, SPACING, N>([sums[1], sums[2], zero], weights);
    }
}

#[inline(always)]
fn column_sum<S: Simd, const N: usize>(
    simd: S,
    up: &[&[Vector]; N],
    down: &[&[Vector]; N],
    weights: [f32; N],
    at: usize,
) -> Lanes<S> {
    let mut total = Lanes::load_array(simd, up[0][at]) * weights[0];
    for k in 1..N {
        let pair = Lanes::load_array(simd, up[k][at]) + Lanes::load_array(simd, down[k][at]);
        total = pair.mul_add(weights[k], total);
    }
    total
}

/// For the middle one of three neighbouring vectors.
#[inline(always)]
fn row_sum<S: Simd, const SPACING: isize, const N: usize>(
    [before, middle, after]: [Lanes<S>; 3],
    weights: [f32; N],
) -> Vector {
    let mut total = middle * weights[0];
    for k in 1..N {
        let pair = match k as isize * SPACING {
            1 => before.slide::<15>(middle) + middle.slide::<1>(after),
            2 => before.slide::<14>(middle) + middle.slide::<2>(after),
            4 => before.slide::<12>(middle) + middle.slide::<4>(after),
            _ => unreachable!("no filter has this tap"),
        };
        total = pair.mul_add(weights[k], total);
    }
    total.to_array()
}

/// How far each pixel is curved the same way in every direction.
pub(super) fn spot(inputs: &Rows, across: &[Placed; 4], mut out: Due) {
    vectorized!(simd => of_principal_curvatures(simd, inputs, across, &mut out, #[inline(always)] |sum, square| {
        (sum.abs() - square * inverse_root(square) * ELONGATION).max(0.0).copysign(sum)
    }))
}

/// How much each pixel is curved at all.
pub(super) fn size(inputs: &Rows, across: &[Placed; 4], mut out: Due) {
    vectorized!(simd => of_principal_curvatures(simd, inputs, across, &mut out, #[inline(always)] |sum, square| {
        let total = sum.mul_add(sum, square);
        total * inverse_root(total)
    }))
}

/// `formula` takes their sum, and the square of their difference, which is above zero.
#[inline(always)]
fn of_principal_curvatures<S: Simd>(
    simd: S,
    inputs: &Rows,
    across: &[Placed; 4],
    out: &mut Due,
    formula: impl Fn(Lanes<S>, Lanes<S>) -> Lanes<S>,
) {
    for y in out.rows.clone() {
        let out = out.row_mut(y);
        let mut rows = [&[][..]; 4];
        for k in 0..4 {
            rows[k] = &inputs.whole(&across[k], y)[..out.len()];
        }
        for at in 0..out.len() {
            let (yy, xx) = (Lanes::load_array(simd, rows[0][at]), Lanes::load_array(simd, rows[2][at]));
            let twist = Lanes::load_array(simd, rows[3][at]) - Lanes::load_array(simd, rows[1][at]);
            let square = (xx - yy).mul_add(xx - yy, twist.mul_add(twist, f32::MIN_POSITIVE));
            out[at] = formula(xx + yy, square).to_array();
        }
    }
}
