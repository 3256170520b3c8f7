use crate::filter::warp::sample_line;
use crate::testing::{assert_close, grid, keys, random_plane};

#[test]
fn a_line_is_sampled_by_keyss_kernel_at_the_nearest_phase_and_stays_inside() {
    let (source, mut found) = (random_plane([9, 12], 0), [0.0; 40]);
    let (start, step) = ([-1.0, 13.0], [0.29, -0.37]);
    sample_line(source.view(), start, step, &mut found);
    let expected = (0..40).map(|i| {
        let [y, x] = [0, 1].map(|axis| {
            let at = ((start[axis] + i as f32 * step[axis]) * 32.0).round() / 32.0;
            at.clamp(1.0, source.shape()[axis] as f32 - 2.0 - 1.0 / 32.0)
        });
        grid([9, 12], |i, j| source.row(i)[j] * keys(-0.75, y - i as f32) * keys(-0.75, x - j as f32))
            .iter()
            .sum()
    });
    assert_close(&found, &expected.collect::<Vec<f32>>(), 1e-4);
}
