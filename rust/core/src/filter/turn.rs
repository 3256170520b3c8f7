//! Turns a plane about its centre.

use crate::image::{Border, Shape, View};
use crate::runtime::parallel::for_rows;

/// Lanczos's kernel on six samples, which keeps the fine detail that texture features measure.
const TAPS: usize = 6;
const PHASES: usize = 64;

fn lanczos_table() -> Vec<[f32; TAPS]> {
    let sinc =
        |x: f32| if x == 0.0 { 1.0 } else { (std::f32::consts::PI * x).sin() / (std::f32::consts::PI * x) };
    let weights = |phase: usize| {
        let raw: [f32; TAPS] = std::array::from_fn(|i| {
            let distance = i as f32 - 2.0 - phase as f32 / PHASES as f32;
            sinc(distance) * sinc(distance / 3.0)
        });
        raw.map(|weight| weight / raw.iter().sum::<f32>())
    };
    (0..PHASES).map(weights).collect()
}

/// Writes `source`, turned counter-clockwise by `degrees`, into `out` of `shape`, centre on centre.
pub fn turn(source: View, degrees: f32, border: Border, shape: Shape, out: &mut [f32]) {
    let (sin, cos) = f64::from(degrees).to_radians().sin_cos();
    let (table, middle) = (lanczos_table(), |len: usize| (len as f64 - 1.0) / 2.0);
    let locate = |position: f64| {
        let fine = ((position + 65536.0) * PHASES as f64 + 0.5) as isize - 65536 * PHASES as isize;
        (fine.div_euclid(PHASES as isize) - 2, &table[fine.rem_euclid(PHASES as isize) as usize])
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
