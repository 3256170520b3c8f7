//! Moving a template onto a part, and what is left of the part when the template is taken away.

use crate::filter::blurred_within;
use crate::image::{Shape, View};
use crate::runtime::error::{Result, expect_range, expect_shape};
use crate::runtime::parallel::{band_rows, for_each, for_runs};
use crate::runtime::simd::*;

/// A map of positions: `[row, column]` goes to `matrix * [row, column, 1]`.
pub type Affine = [[f64; 3]; 2];

/// The cubic kernel reads this many samples along each axis.
const SUPPORT: usize = 4;
/// Columns whose weights are held in registers together. Under a small turn there are no more.
const COLUMNS: usize = SUPPORT + 1;

/// Fills each output, of `shape`, with its source at the mapped positions, by cubic interpolation.
/// Outside a source is zero.
pub fn warp(sources: &[View], map: Affine, shape: Shape, outputs: Vec<&mut [f32]>) -> Result<()> {
    expect_shape("the list of outputs", &[outputs.len()], &[sources.len()])?;
    for &value in map.as_flattened() {
        expect_range("the pose", value, value.abs() < f64::from(i32::MAX), "of an ordinary size")?;
    }
    let stride = map[0][1].hypot(map[1][1]);
    expect_range("the pose's scale", stride, stride < 2.0, "below 2")?;
    let (cols, rows_in_band) = (shape[1], band_rows(shape[1]));
    let mut bands: Vec<Vec<&mut [f32]>> = (0..shape[0].div_ceil(rows_in_band)).map(|_| Vec::new()).collect();
    for (source, out) in sources.iter().zip(outputs) {
        expect_shape("a source", &source.shape(), &sources[0].shape())?;
        expect_shape("an output", &[out.len()], &[shape[0] * cols])?;
        bands.iter_mut().zip(out.chunks_mut(rows_in_band * cols)).for_each(|(band, rows)| band.push(rows));
    }
    for_each(bands.into_iter().enumerate(), |(index, mut band)| {
        let first = index * rows_in_band;
        vectorized!(simd => {
            let counts = [sample_count(map[0][1]), sample_count(map[1][1] - 1.0).next_multiple_of(COLUMNS)];
            let mut weights = [vec![splat(simd, 0.0); counts[0]], vec![splat(simd, 0.0); counts[1]]];
            for y in first..shape[0].min(first + rows_in_band) {
                for x in steps(cols) {
                    let top = axis_weights(simd, map[0], [y, x], 0.0, &mut weights[0]);
                    let left = axis_weights(simd, map[1], [y, x], 1.0, &mut weights[1]);
                    for (source, out) in sources.iter().zip(&mut band) {
                        let values = interpolate(simd, source, top, left, &weights);
                        store(values, &mut out[(y - first) * cols..][..cols], x);
                    }
                }
            }
        });
    });
    Ok(())
}

/// Along one axis, for sixteen outputs whose positions each lie `drift` further from their lanes.
///
/// It is the most that any sixteen need. Loops of one length are far quicker than shorter ones that vary.
fn sample_count(drift: f64) -> usize {
    SUPPORT + (drift.abs() * (LANES - 1) as f64).ceil() as usize
}

/// The first sample along one axis that sixteen outputs from `[y, x]` need, and each sample's weight in each
/// lane.
///
/// A vector is loaded from sixteen columns of one row, so its lanes advance by `lane_step`: 1 column, and 0
/// rows. A small turn leaves the positions close to those, and only a sample or two more than [`SUPPORT`] are
/// read.
#[inline(always)]
fn axis_weights<S: Simd>(
    simd: S,
    map: [f64; 3],
    [y, x]: Shape,
    lane_step: f64,
    weights: &mut [Lanes<S>],
) -> isize {
    let start = map[0] * y as f64 + map[1] * x as f64 + map[2];
    let drift = map[1] - lane_step;
    let end = start + drift * (LANES - 1) as f64;
    let first = start.min(end).floor() - 1.0;
    let positions = ramp(simd).mul_add(drift as f32, (start - first) as f32);
    let mut sample = splat(simd, 0.0);
    for weight in weights {
        // Keys's kernel, which reproduces quadratics.
        let distance = (positions - sample).abs().min(2.0);
        let near = distance.mul_add(1.5, -2.5).mul_add(distance * distance, 1.0);
        let far = distance.mul_add(-0.5, 2.5).mul_add(distance, -4.0).mul_add(distance, 2.0);
        *weight = distance.simd_lt(1.0).select(near, far);
        sample += 1.0;
    }
    first as isize
}

#[inline(always)]
fn interpolate<S: Simd>(
    simd: S,
    source: &View,
    top: isize,
    left: isize,
    weights: &[Vec<Lanes<S>>; 2],
) -> Lanes<S> {
    let [down, across] = [weights[0].len(), weights[1].len() + LANES - 1];
    if top < 0 || left < 0 || top as usize + down > source.rows || left as usize + across > source.cols {
        return interpolate_at_edge(simd, source, top, left, weights);
    }
    // With no calls in it, this loop keeps its sums in registers.
    let mut total = splat(simd, 0.0);
    for (group, &by_column) in weights[1].as_chunks::<COLUMNS>().0.iter().enumerate() {
        let mut start = top as usize * source.cols + left as usize + group * COLUMNS;
        for &by_row in &weights[0] {
            let run = &source.values[start..][..COLUMNS + LANES - 1];
            let mut along = splat(simd, 0.0);
            for x in 0..COLUMNS {
                along = Lanes::from_slice(simd, &run[x..x + LANES]).mul_add(by_column[x], along);
            }
            (total, start) = (along.mul_add(by_row, total), start + source.cols);
        }
    }
    total
}

#[inline(always)]
fn interpolate_at_edge<S: Simd>(
    simd: S,
    source: &View,
    top: isize,
    left: isize,
    weights: &[Vec<Lanes<S>>; 2],
) -> Lanes<S> {
    let mut total = splat(simd, 0.0);
    for (y, &row_weight) in (top..).zip(&weights[0]) {
        if !(0..source.rows as isize).contains(&y) {
            continue;
        }
        let (row, mut along) = (source.row(y as usize), splat(simd, 0.0));
        for (x, by_column) in (left..).step_by(COLUMNS).zip(weights[1].as_chunks::<COLUMNS>().0) {
            let run = padded_run(row, x);
            for x in 0..COLUMNS {
                along = Lanes::from_slice(simd, &run[x..x + LANES]).mul_add(by_column[x], along);
            }
        }
        total = along.mul_add(row_weight, total);
    }
    total
}

/// The values of a row from `start`, with zeros outside it.
#[inline(always)]
fn padded_run(row: &[f32], start: isize) -> [f32; COLUMNS + LANES - 1] {
    let mut run = [0.0; COLUMNS + LANES - 1];
    let [first, end] = [start, start + run.len() as isize].map(|at| at.clamp(0, row.len() as isize) as usize);
    if first < end {
        run[first.wrapping_sub(start as usize)..][..end - first].copy_from_slice(&row[first..end]);
    }
    run
}

/// Turns `template` into `part - template`, and `trust` into the same with its detail multiplied by `trust`.
///
/// Detail is what a Gaussian of `sigma` over the `cover` leaves. The slow remainder, such as uneven light, is
/// kept whole: multiplied by a trust that dips at every edge of the layout, it would show those edges again.
pub fn subtract_template(
    part: View,
    cover: View,
    sigma: f32,
    template: &mut [f32],
    trust: &mut [f32],
) -> Result<()> {
    expect_shape("the cover", &cover.shape(), &part.shape())?;
    expect_shape("the template", &[template.len(), trust.len()], &[part.values.len(); 2])?;
    for_runs(template, |span, template| {
        let (part, cover) = (&part.values[span.clone()], &cover.values[span]);
        each_lane!(template, expected, |part, cover| (part - expected) * cover);
    });
    let slow = blurred_within(View::new(part.shape(), template), cover, sigma);
    for_runs(trust, |span, trust| {
        let (difference, slow) = (&template[span.clone()], &slow[span]);
        each_lane!(trust, trust, |difference, slow| (difference - slow).mul_add(trust, slow));
    });
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::image::Plane;

    #[test]
    fn a_quadric_is_moved_exactly_and_outside_is_zero() {
        let quadric = |y: f64, x: f64| 0.01 * y * y - 0.02 * x * y + 0.3 * x + 1.0;
        let source = Plane::from_fn([50, 60], |y, x| quadric(y as f64, x as f64) as f32);
        for turn in [0.0_f64, 0.02, -0.3] {
            let map = [[turn.cos(), -turn.sin(), -3.3], [turn.sin(), turn.cos(), -6.6]];
            let mut out = vec![f32::NAN; 45 * 70];
            warp(&[source.view()], map, [45, 70], vec![&mut out]).unwrap();
            for (at, &found) in out.iter().enumerate() {
                let [y, x] = map.map(|row| row[0] * (at / 70) as f64 + row[1] * (at % 70) as f64 + row[2]);
                if (1.0..48.0).contains(&y) && (1.0..58.0).contains(&x) {
                    assert!((f64::from(found) - quadric(y, x)).abs() < 1e-3);
                } else if y.min(x) < -2.0 || y > 51.0 || x > 61.0 {
                    assert_eq!(found, 0.0);
                }
            }
        }
    }

    #[test]
    fn trust_scales_the_detail_and_not_the_slow_part() {
        let part = Plane::from_fn([32, 32], |y, x| if (x + y) % 2 == 0 { 6.0 } else { 4.0 });
        let (mut template, mut trust) = (vec![2.0; 1024], vec![0.25; 1024]);
        subtract_template(part.view(), Plane::filled([32, 32], 1.0).view(), 3.0, &mut template, &mut trust)
            .unwrap();
        assert_eq!(template[528..530], [4.0, 2.0]);
        assert!((trust[528] - 3.25).abs() < 1e-3 && (trust[529] - 2.75).abs() < 1e-3);
    }
}
