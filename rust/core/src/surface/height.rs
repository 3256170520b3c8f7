//! Height from slopes by least squares, with free edges and within a mask; and slopes from height.

use super::conjugate::{blend, has_converged, inner_product};
use super::cosine::Poisson;
use super::fields::{Surface, bounded, clear_outside};
use super::rim::Rim;
use crate::image::{Plane, View};
use crate::runtime::buffer::Buffer;
use crate::runtime::error::{Result, expect_shape};
use crate::runtime::parallel::{GRAIN, band_rows, for_band_pairs, for_runs, map, total};
use crate::runtime::simd::*;

/// A mask is thin if it has fewer pixels than this for each edge that leaves it.
const THIN: f64 = 8.0;

/// The height in pixels, with a mean of zero, and zero outside the mask.
pub fn height(surface: Surface, out: &mut [f32]) -> Result<()> {
    height_across_holes(surface, surface.mask, out)
}

/// [`height`] from the slopes inside the surface's mask, continued smoothly over the rest of `extent`.
pub fn height_across_holes(surface: Surface, extent: Option<&[bool]>, out: &mut [f32]) -> Result<()> {
    expect_shape("the mask", &[extent.map_or(out.len(), <[bool]>::len)], &[out.len()])?;
    surface.expect_plane(out)?;
    let poisson = Poisson::new(surface.shape()[1]);
    // Between two pixels the height changes by the mean of their slopes.
    let rightward = |y: usize, out: &mut [f32]| {
        let (here, next) = (surface.p.row(y), &surface.p.row(y)[1..]);
        each_lane!(out, |here, next| (bounded(here) + bounded(next)) * 0.5);
    };
    let downward = |y: usize, out: &mut [f32]| {
        let (here, next) = (surface.q.row(y), surface.q.row(y + 1));
        each_lane!(out, |here, next| (bounded(here) + bounded(next)) * -0.5);
    };
    let energy = inflow(surface, &rightward, &downward, out);
    match surface.mask {
        None => poisson.solve(out),
        Some(mask) if is_thin(mask, surface.shape()[1]) => solve_within(&poisson, surface, energy, out)?,
        Some(mask) => {
            poisson.transform_rows(out, |_| true);
            if let Some(rim) = Rim::of(mask, surface.shape()) {
                rim.add_sources(&poisson, out, energy)?;
            }
            poisson.eliminate(out, None);
            poisson.restore_rows(out, |_| true);
        }
    }
    let [all, area] = total(out.len(), GRAIN, |span| {
        if surface.mask.is_none() {
            return [sum(&out[span.clone()]), span.len() as f64];
        }
        let mut weight = Buffer::scratch(span.len());
        surface.read_weight(span.start, &mut weight);
        [dot(&out[span], &weight), sum(&weight)]
    });
    let mean = (all / area.max(1.0)) as f32;
    for_runs(out, |span, out| {
        each_lane!(&mut *out, z, || z - mean);
        extent.inspect(|extent| clear_outside(&extent[span], out));
    });
    Ok(())
}

/// Working on the rim alone saves nothing on a thin mask, and along its paths the rounding there would add up.
fn is_thin(mask: &[bool], cols: usize) -> bool {
    let [area, edges] = total(mask.len(), GRAIN, |span| {
        let (own, from) =
            (&mask[span.clone()], |reach: usize| mask.get(span.start + reach..).unwrap_or_default());
        vectorized!(_ => {
            let (mut area, mut edges) = (0u32, 0u32);
            for &inside in own {
                area += u32::from(inside);
            }
            for neighbours in [from(1), from(cols)] {
                for (inside, neighbour) in own.iter().zip(neighbours) {
                    edges += u32::from(inside != neighbour);
                }
            }
            [area.into(), edges.into()]
        })
    });
    area < THIN * edges
}

/// Writes the values on the edges that start in one row.
type Edges<'a> = &'a (dyn Fn(usize, &mut [f32]) + Sync);

/// Minus the divergence of a field given on the edges between pixels. Edges that leave the mask carry nothing.
///
/// With a mask, it returns the field's energy: the sum of the squares on the other edges.
fn inflow(surface: Surface, rightward: Edges, downward: Edges, out: &mut [f32]) -> f64 {
    let [rows, cols] = surface.shape();
    // The edges start at the pixels of row `y`, and end `reach` pixels further on.
    let cut = |edges: &mut [f32], y: usize, reach: usize| {
        let Some(mask) = surface.mask else { return 0.0 };
        clear_outside(&mask[y * cols..], edges);
        clear_outside(&mask[y * cols + reach..], edges);
        dot(edges, edges)
    };
    let below_row = |y: usize, edges: &mut [f32]| {
        if y + 1 == rows {
            edges.fill(0.0);
            return 0.0;
        }
        downward(y, edges);
        cut(edges, y, cols)
    };
    let bands = (0..).step_by(band_rows(cols)).zip(out.chunks_mut(band_rows(cols) * cols));
    let energies = map(bands, |(first, band)| {
        let (mut above, mut below) = (Buffer::filled(cols, 0.0), Buffer::scratch(cols));
        let (mut across, mut energy) = (Buffer::filled(cols + 1, 0.0), 0.0);
        if first > 0 {
            below_row(first - 1, &mut above);
        }
        for (y, out) in (first..).zip(band.chunks_mut(cols)) {
            rightward(y, &mut across[1..cols]);
            energy += below_row(y, &mut below) + cut(&mut across[1..cols], y, 1);
            let (left, right) = (&across[..], &across[1..]);
            each_lane!(out, |left, right, above, below| left - right + above - below);
            std::mem::swap(&mut above, &mut below);
        }
        energy
    });
    energies.iter().sum()
}

/// Conjugate gradients on the masked problem, preconditioned by the whole rectangle's.
///
/// Every step solves Poisson's equation with sources in the mask alone, so the result is harmonic outside it.
fn solve_within(poisson: &Poisson, surface: Surface, of_slopes: f64, solution: &mut [f32]) -> Result<()> {
    let shape = surface.shape();
    let mut residual = View::new(shape, solution).to_plane();
    let (mut direction, mut work) = (Plane::filled(shape, 0.0), Plane::scratch(shape));
    let mut previous = f64::INFINITY;
    solution.fill(0.0);
    for round in 1.. {
        for_runs(&mut work, |span, work| work.copy_from_slice(&residual[span]));
        poisson.solve(&mut work);
        let energy = inner_product(&residual, &work);
        if has_converged(energy, of_slopes, round)? {
            break;
        }
        blend(&mut direction, energy / std::mem::replace(&mut previous, energy), &work, 1.0);
        let difference = |y: usize, [down, right]: [usize; 2], out: &mut [f32]| {
            let (here, next) = (direction.row(y), &direction.row(y + down)[right..]);
            each_lane!(out, |here, next| next - here);
        };
        let stiffness = inflow(
            surface,
            &|y, out| difference(y, [0, 1], out),
            &|y, out| difference(y, [1, 0], out),
            &mut work,
        );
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
    use crate::image::Shape;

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
