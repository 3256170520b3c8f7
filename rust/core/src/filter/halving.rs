//! Half the rows and columns: the next level of a pyramid, or the binning of a sensor.

use super::resample::weighted_sum;
use crate::image::{Border, Plane, View, halve_rows};
use crate::runtime::parallel::{for_each, for_rows};
use crate::runtime::simd::*;

/// The next level of a pyramid, by the weights 1, 3, 3, 1. The border is mirrored, and odd sides round up.
pub fn halved(plane: View) -> Plane {
    let mut half = Plane::scratch(plane.shape().map(|len| len.div_ceil(2)));
    for_rows(&mut half, plane.cols.div_ceil(2), |y, out| {
        let row = |down: isize| plane.row(Border::Reflect.index(2 * y as isize + down, plane.rows));
        halved_row([row(-1), row(0), row(1), row(2)], out);
    });
    half
}

/// One row of [`halved`], from the four rows that it lies among.
pub(crate) fn halved_row(rows: [&[f32]; 4], out: &mut [f32]) {
    let cols = rows[0].len();
    let mirrored = |x: isize| {
        let x = Border::Reflect.index(x, cols);
        (rows[1][x] + rows[2][x]).mul_add(3.0, rows[0][x] + rows[3][x])
    };
    let (left_edge, last) = (mirrored(-1), 2 * (out.len() as isize - 1));
    // Past its end a row reads as zeros, so the last output is found apart.
    let right_end =
        (mirrored(last) + mirrored(last + 1)).mul_add(3.0, mirrored(last - 1) + mirrored(last + 2));
    vectorized!(simd => {
        let mut odd_before = splat(simd, left_edge);
        let (mut even, mut odd) = column_sums(simd, &rows, 0);
        for x in steps(out.len()) {
            let (next_even, next_odd) =
                if 2 * (x + LANES) < cols { column_sums(simd, &rows, 2 * (x + LANES)) } else { (even, odd) };
            let outer = odd_before.slide::<15>(odd) + even.slide::<1>(next_even);
            store((even + odd).mul_add(3.0, outer) * (1.0 / 64.0), out, x);
            (odd_before, even, odd) = (odd, next_even, next_odd);
        }
    });
    out[out.len() - 1] = right_end / 64.0;
}

/// The weighted sums down 32 columns from `x`: the even ones, and the odd ones.
#[inline(always)]
fn column_sums<S: Simd>(simd: S, rows: &[&[f32]; 4], x: usize) -> (Lanes<S>, Lanes<S>) {
    let mut sums = [splat(simd, 0.0); 2];
    for (half, sum) in sums.iter_mut().enumerate() {
        let at = x + half * LANES;
        let inner = load(simd, rows[1], at) + load(simd, rows[2], at);
        *sum = inner.mul_add(3.0, load(simd, rows[0], at) + load(simd, rows[3], at));
    }
    sums[0].deinterleave(sums[1])
}

/// The mean of each two pixels by two, as a sensor with larger pixels would see. Odd sides round down.
pub(crate) fn binned(plane: View) -> Plane {
    let mut half = Plane::scratch([plane.rows / 2, plane.cols / 2]);
    for_rows(&mut half, plane.cols / 2, |y, out| halve_rows([plane.row(2 * y), plane.row(2 * y + 1)], out));
    half
}

/// The mean of each whole square of `side` pixels. For a side of 2, `binned` is quicker.
pub fn block_means(plane: View, side: usize) -> Plane {
    let (mut means, weights) =
        (Plane::scratch(plane.shape().map(|len| len / side)), vec![((side * side) as f32).recip(); side]);
    let starts: Vec<usize> = (0..side).map(|row| row * plane.cols).collect();
    for_each(means.chunks_mut((plane.cols / side).max(1)).enumerate(), |(y, out)| {
        let mut columns = Plane::scratch([1, plane.cols]);
        weighted_sum(&plane.values[y * side * plane.cols..], &starts, &weights, &mut columns);
        // Pairs are added while the side is even, which takes whole vectors.
        let (mut side, mut len) = (side, out.len() * side);
        while side % 2 == 0 {
            (side, len) = (side / 2, len / 2);
            vectorized!(simd => for x in steps(len) {
                store(pair_sums(load(simd, &columns, 2 * x), load(simd, &columns, 2 * x + LANES)), &mut columns, x);
            });
        }
        match side {
            1 => out.copy_from_slice(&columns[..len]),
            _ => out
                .iter_mut()
                .zip(columns.chunks_exact(side))
                .for_each(|(mean, run)| *mean = run.iter().sum()),
        }
    });
    means
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{assert_close, grid, mirrored, random_plane};

    #[test]
    fn halving_is_the_binomial_filter_at_every_other_pixel() {
        for shape @ [rows, cols] in [[1, 1], [2, 3], [5, 32], [4, 33], [7, 34], [6, 64], [3, 97]] {
            let plane = random_plane(shape, 0);
            let expected = grid(shape.map(|len| len.div_ceil(2)), |y, x| {
                let taps = |at: usize, len| {
                    (2 * at as isize - 1..).map(move |at| mirrored(at, len)).zip([1.0, 3.0, 3.0, 1.0])
                };
                let across = |y| taps(x, cols).map(|(x, weight)| weight * plane.row(y)[x]).sum::<f32>();
                taps(y, rows).map(|(y, weight)| weight * across(y) / 64.0).sum()
            });
            assert_close(&halved(plane.view()), &expected, 1e-6);
        }
    }

    #[test]
    fn the_mean_of_a_block_of_a_ramp_is_its_value_in_the_middle() {
        let ramp = Plane::from_fn([7, 38], |y, x| (100 * y + x) as f32);
        let expected = grid([2, 12], |y, x| ramp.row(3 * y + 1)[3 * x + 1]);
        assert_close(&block_means(ramp.view(), 3), &expected, 1e-3);
        for side in [4, 6] {
            let middle = |at: usize| (side * at) as f32 + (side - 1) as f32 / 2.0;
            let expected = grid([1, 38 / side], |y, x| 100.0 * middle(y) + middle(x));
            assert_close(&block_means(ramp.view(), side), &expected, 1e-3);
        }
        assert_close(&binned(ramp.view()), &block_means(ramp.view(), 2), 1e-3);
    }
}
