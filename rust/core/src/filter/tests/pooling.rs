use crate::filter::pooling::{doubled, pooled_cells};
use crate::testing::{assert_close, cells_from, grid, mirrored, random_plane};

#[test]
fn pooling_is_a_mirrored_gaussian_of_each_lane() {
    for ([rows, cols], sigma) in [([1, 1], 1.0), ([2, 3], 2.5), ([11, 7], 0.7), ([9, 12], 1.5f32)] {
        let values = random_plane([rows * cols, 32], 0);
        let value = |y: usize, x: usize, lane: usize| values.row(y * cols + x)[lane];
        let reach = (3.0 * sigma) as isize;
        let taps: Vec<(isize, f32)> =
            (-reach..=reach).map(|at| (at, (-0.5 * (at as f32 / sigma).powi(2)).exp())).collect();
        let total: f32 = taps.iter().map(|tap| tap.1).sum();
        let expected = cells_from([rows, cols], 32, |y, x, lane| {
            let term = |i: usize, j: usize| {
                taps[i].1
                    * taps[j].1
                    * value(
                        mirrored(y as isize + taps[i].0, rows),
                        mirrored(x as isize + taps[j].0, cols),
                        lane,
                    )
            };
            grid([taps.len(); 2], term).iter().sum::<f32>() / (total * total)
        });
        assert_close(&pooled_cells(&cells_from([rows, cols], 32, value), sigma), &expected, 1e-5);
    }
}

#[test]
fn doubling_keeps_a_ramp_and_holds_its_ends() {
    let ramp = |y: f32, x: f32, lane: usize| 3.0 * y + x * lane as f32;
    let source = |at: usize, last: f32| (at as f32 / 2.0 - 0.25).clamp(0.0, last);
    let found = doubled(&cells_from([3, 5], 32, |y, x, lane| ramp(y as f32, x as f32, lane)));
    assert_close(
        &found,
        &cells_from([6, 10], 32, |y, x, lane| ramp(source(y, 2.0), source(x, 4.0), lane)),
        1e-4,
    );
}
