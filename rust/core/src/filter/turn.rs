//! Turns a plane about its centre.

use super::resample::{Kernel, LOBES};
use crate::image::{Border, Shape, View};
use crate::runtime::parallel::for_rows;

const TAPS: usize = 2 * LOBES;
/// Positions between two samples that have weights of their own.
const PHASES: usize = 64;

fn lanczos_table() -> Vec<[f32; TAPS]> {
    let weights = |phase: usize| {
        let position = (LOBES - 1) as f32 + phase as f32 / PHASES as f32;
        let raw: [f32; TAPS] = std::array::from_fn(|i| Kernel::Lanczos(1.0).weight(i as f32 - position));
        raw.map(|weight| weight / raw.iter().sum::<f32>())
    };
    (0..PHASES).map(weights).collect()
}

/// Writes `source`, turned counter-clockwise by `degrees`, into `out` of `shape`, centre on centre.
pub fn turn(source: View, degrees: f32, border: Border, shape: Shape, out: &mut [f32]) {
    let (sin, cos) = f64::from(degrees).to_radians().sin_cos();
    let (table, middle) = (lanczos_table(), |len: usize| (len as f64 - 1.0) / 2.0);
    let locate = |position: f64| {
        // Truncation is quicker than `floor`, and the same for positive numbers.
        const OFFSET: isize = 1 << 22;
        let fine = (position * PHASES as f64 + OFFSET as f64 + 0.5) as isize - OFFSET;
        (
            fine.div_euclid(PHASES as isize) + 1 - LOBES as isize,
            &table[fine.rem_euclid(PHASES as isize) as usize],
        )
    };
    for_rows(out, shape[1], |y, row| {
        let down = y as f64 - middle(shape[0]);
        for (x, value) in row.iter_mut().enumerate() {
            let right = x as f64 - middle(shape[1]);
            let (top, by_row) = locate(middle(source.rows) + down * cos + right * sin);
            let (left, by_col) = locate(middle(source.cols) + right * cos - down * sin);
            let mut sums = [0.0; TAPS];
            for (i, weight) in by_row.iter().enumerate() {
                let line = source.row(border.index(top + i as isize, source.rows));
                let run = match line.get(left as usize..).and_then(<[f32]>::first_chunk::<TAPS>) {
                    Some(run) => *run,
                    None => std::array::from_fn(|j| line[border.index(left + j as isize, source.cols)]),
                };
                sums = std::array::from_fn(|j| sums[j] + weight * run[j]);
            }
            *value = sums.iter().zip(by_col).map(|(sum, weight)| sum * weight).sum();
        }
    });
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::image::Plane;

    #[test]
    fn a_slope_to_the_right_turns_upward() {
        let (source, mut out) = (Plane::from_fn([31, 41], |_, x| x as f32 - 20.0), [0.0; 81]);
        turn(source.view(), 30.0, Border::Reflect, [9, 9], &mut out);
        for (at, found) in out.iter().enumerate() {
            let (right, up) = ((at % 9) as f32 - 4.0, 4.0 - (at / 9) as f32);
            assert!((found - (right * 0.75f32.sqrt() + up * 0.5)).abs() < 0.04);
        }
    }
}
