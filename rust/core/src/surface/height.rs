//! Height from slopes by least squares, with free edges and within a mask; and slopes from height.

use super::cosine::Poisson;
use super::fields::{Surface, bounded};
use crate::image::{Plane, Shape, View};
use crate::runtime::buffer::Buffer;
use crate::runtime::error::{Result, expect_range, expect_shape};
use crate::runtime::parallel::{GRAIN, for_band_pairs, for_bands, for_runs, total};
use crate::runtime::simd::*;

/// Conjugate gradients stop when the energy of the residual has fallen by this much over the squared rounds.
/// The rounds grow as the root of the condition number, which is how far the residual understates the error.
const TOLERANCE: f64 = 1e-6;
/// Ordinary masks take tens of rounds, and a maze of thin paths thousands.
const MOST_ROUNDS: usize = 20_000;

/// The height in pixels, with a mean of zero, and zero outside the mask.
pub fn height(surface: Surface, out: &mut [f32]) -> Result<()> {
    height_across_holes(surface, surface.mask, out)
}

/// [`height`] from the slopes inside the surface's mask, continued smoothly over the rest of `extent`.
pub fn height_across_holes(surface: Surface, extent: Option<&[bool]>, out: &mut [f32]) -> Result<()> {
    expect_shape("the mask", &[extent.map_or(out.len(), <[bool]>::len)], &[out.len()])?;
    surface.expect_plane(out)?;
    let (shape, weight) = (surface.shape(), surface.weight());
    let (poisson, weight) = (Poisson::new(shape), weight.as_ref().map(Plane::view));
    // Between two pixels the height changes by the mean of their slopes.
    let rightward = |y: usize, out: &mut [f32]| {
        let (here, next) = (surface.p.row(y), &surface.p.row(y)[1..]);
        each_lane!(out, |here, next| (bounded(here) + bounded(next)) * 0.5);
    };
    let downward = |y: usize, out: &mut [f32]| {
        let (here, next) = (surface.q.row(y), surface.q.row(y + 1));
        each_lane!(out, |here, next| (bounded(here) + bounded(next)) * -0.5);
    };
    inflow(shape, weight, &rightward, &downward, out);
    match weight {
        None => poisson.solve(out),
        Some(weight) => solve_within(&poisson, weight, out)?,
    }
    let [all, area] = total(out.len(), GRAIN, |span| match weight {
        None => [sum(&out[span.clone()]), span.len() as f64],
        Some(weight) => [dot(&out[span.clone()], &weight.values[span.clone()]), sum(&weight.values[span])],
    });
    let mean = (all / area.max(1.0)) as f32;
    for_runs(out, |span, out| match extent {
        None => each_lane!(out, z, || z - mean),
        Some(extent) => out
            .iter_mut()
            .zip(&extent[span])
            .for_each(|(z, &inside)| *z = if inside { *z - mean } else { 0.0 }),
    });
    Ok(())
}

type Edges<'a> = &'a (dyn Fn(usize, &mut [f32]) + Sync);

/// Minus the divergence of a field given on the edges between pixels. Edges that leave the mask carry nothing.
fn inflow([rows, cols]: Shape, weight: Option<View>, rightward: Edges, downward: Edges, out: &mut [f32]) {
    let cut = |edges: &mut [f32], y: usize, [down, right]: [usize; 2]| {
        if let Some(weight) = weight {
            let (here, next) = (weight.row(y), &weight.row(y + down)[right..]);
            each_lane!(edges, edge, |here, next| edge * here * next);
        }
    };
    let below_row = |y: usize, edges: &mut [f32]| {
        if y + 1 == rows {
            return edges.fill(0.0);
        }
        downward(y, edges);
        cut(edges, y, [1, 0]);
    };
    for_bands(out, cols, |first, band| {
        let (mut above, mut below) = (Buffer::filled(cols, 0.0), Buffer::scratch(cols));
        let mut across = Buffer::filled(cols + 1, 0.0);
        if first > 0 {
            below_row(first - 1, &mut above);
        }
        for (y, out) in (first..).zip(band.chunks_mut(cols)) {
            below_row(y, &mut below);
            rightward(y, &mut across[1..cols]);
            cut(&mut across[1..cols], y, [0, 1]);
            let (left, right) = (&across[..], &across[1..]);
            each_lane!(out, |left, right, above, below| left - right + above - below);
            std::mem::swap(&mut above, &mut below);
        }
    });
}

/// Conjugate gradients on the masked problem, preconditioned by the whole rectangle's.
///
/// Every step solves Poisson's equation with sources in the mask alone, so the result is harmonic outside it.
fn solve_within(poisson: &Poisson, weight: View, solution: &mut [f32]) -> Result<()> {
    let shape = weight.shape();
    let inner = |a: &[f32], b: &[f32]| total(a.len(), GRAIN, |span| [dot(&a[span.clone()], &b[span])])[0];
    let blend = |out: &mut [f32], keep: f64, other: &[f32], share: f64| {
        let (keep, share) = (keep as f32, share as f32);
        for_runs(out, |span, out| {
            let other = &other[span];
            each_lane!(out, old, |other| other.mul_add(share, old * keep));
        });
    };
    let mut residual = View::new(shape, solution).to_plane();
    let (mut direction, mut work) = (Plane::filled(shape, 0.0), Plane::scratch(shape));
    let (mut first, mut previous) = (None, f64::INFINITY);
    solution.fill(0.0);
    for round in 1.. {
        let allowed = "fewer: the mask is a maze of thin paths, so close its gaps or crop it";
        expect_range(
            "the number of rounds that the height needs",
            round as f64,
            round <= MOST_ROUNDS,
            allowed,
        )?;
        for_runs(&mut work, |span, work| work.copy_from_slice(&residual[span]));
        poisson.solve(&mut work);
        let energy = inner(&residual, &work);
        if energy * (round * round) as f64 <= TOLERANCE * *first.get_or_insert(energy) {
            break;
        }
        blend(&mut direction, energy / std::mem::replace(&mut previous, energy), &work, 1.0);
        let difference = |y: usize, [down, right]: [usize; 2], out: &mut [f32]| {
            let (here, next) = (direction.row(y), &direction.row(y + down)[right..]);
            each_lane!(out, |here, next| next - here);
        };
        inflow(
            shape,
            Some(weight),
            &|y, out| difference(y, [0, 1], out),
            &|y, out| difference(y, [1, 0], out),
            &mut work,
        );
        let stiffness = inner(&direction, &work);
        if stiffness <= 0.0 {
            break;
        }
        blend(solution, 1.0, &direction, energy / stiffness);
        blend(&mut residual, 1.0, &work, -energy / stiffness);
    }
    Ok(())
}

/// Central differences of row `y`, one-sided at the edges: to the right, and up.
pub(crate) fn differences(field: View, y: usize, right: &mut [f32], up: &mut [f32]) {
    let (row, last) = (field.row(y), field.cols - 1);
    if last > 1 {
        let (before, after) = (row, &row[2..]);
        each_lane!(&mut right[1..last], |before, after| (after - before) * 0.5);
    }
    (right[0], right[last]) = (row[last.min(1)] - row[0], row[last] - row[last.saturating_sub(1)]);
    let (top, bottom) = (y.saturating_sub(1), (y + 1).min(field.rows - 1));
    let (above, below, scale) = (field.row(top), field.row(bottom), ((bottom - top).max(1) as f32).recip());
    each_lane!(up, |above, below| (above - below) * scale);
}

/// The slopes `p` and `q` of a height map.
pub fn slopes(height: View, p: &mut [f32], q: &mut [f32]) -> Result<()> {
    expect_shape("the output", &[p.len(), q.len()], &[height.values.len(); 2])?;
    for_band_pairs(p, q, height.cols, |first, p, q| {
        for (y, (p, q)) in (first..).zip(p.chunks_mut(height.cols).zip(q.chunks_mut(height.cols))) {
            differences(height, y, p, q);
        }
    });
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    const SHAPE: Shape = [40, 50];

    /// Sampled slopes of a quadratic integrate to it exactly.
    fn saddle(y: usize, x: usize) -> [f32; 3] {
        let (x, y) = (x as f32, -(y as f32));
        [0.004 * x * y + 0.2 * x - 0.003 * y * y, 0.004 * y + 0.2, 0.004 * x - 0.006 * y]
    }

    /// The largest error, up to a constant, within `extent` when only the pixels of `mask` hold true slopes.
    fn error(mask: impl Fn(usize, usize) -> bool + Sync, bridged: bool) -> f32 {
        let [z, p, q] = [0, 1, 2]
            .map(|i| Plane::from_fn(SHAPE, |y, x| if i == 0 || mask(y, x) { saddle(y, x)[i] } else { 3.0 }));
        let inside: Vec<bool> = (0..z.len()).map(|i| mask(i / SHAPE[1], i % SHAPE[1])).collect();
        let given = inside.contains(&false).then_some(&inside[..]);
        let (surface, mut out) =
            (Surface::new(p.view(), q.view(), p.view(), given).unwrap(), Plane::scratch(SHAPE));
        height_across_holes(surface, given.filter(|_| !bridged), &mut out).unwrap();
        assert!((0..z.len()).filter(|&i| inside[i]).map(|i| out[i]).sum::<f32>().abs() < 0.1);
        assert!(bridged || (0..z.len()).all(|i| inside[i] || out[i] == 0.0));
        let counted = (0..z.len()).filter(|&i| bridged || inside[i]);
        counted.map(|i| (out[i] - out[0] - z[i]).abs()).fold(0.0, f32::max)
    }

    #[test]
    fn a_quadratic_comes_back_whole_or_along_a_winding_path() {
        assert!(error(|_, _| true, false) < 1e-3);
        assert!(error(|y, x| y % 2 == 0 || x == if y % 4 == 1 { 49 } else { 0 }, false) < 0.01);
    }

    #[test]
    fn a_hole_is_bridged() {
        assert!(error(|y, x| y.abs_diff(20) > 3 || x.abs_diff(25) > 3, true) < 0.05);
    }

    #[test]
    fn slopes_have_y_up() {
        let (z, [mut p, mut q]) =
            (Plane::from_fn(SHAPE, |y, x| saddle(y, x)[0]), [(); 2].map(|_| Plane::scratch(SHAPE)));
        slopes(z.view(), &mut p, &mut q).unwrap();
        let [_, true_p, true_q] = saddle(7, 0);
        assert!((p.row(7)[0] - true_p).abs() < 1e-5 && (q.row(7)[0] - true_q).abs() < 1e-5);
        assert!((p.row(7)[9] - true_p).abs() < 1e-5 && (p.row(7)[49] - true_p).abs() < 1e-5);
    }
}
