use std::f32::consts::PI;

use crate::filter::resample::{Kernel, zoomed};
use crate::testing::{assert_close, grid, mirrored, random_plane};

#[test]
fn a_kernel_reads_the_samples_within_its_reach_and_at_least_the_nearest() {
    for (kernel, position, samples) in [
        (Kernel::Gaussian(2.0), 0.0, -9..10),
        (Kernel::Gaussian(0.0), 3.3, 3..4),
        (Kernel::Pool(2.0), 0.5, -5..7),
        (Kernel::Tent(1.0), 4.0, 4..5),
        (Kernel::Tent(3.0), 4.5, 2..8),
        (Kernel::Cubic, 4.0, 3..6),
        (Kernel::Lanczos(2.0), 0.5, -5..7),
    ] {
        let (first, weights) = kernel.around(position);
        assert_eq!(first..first + weights.len() as isize, samples, "{kernel:?}");
        assert_close(&[weights.iter().sum()], &[1.0], 1e-6);
    }
}

#[test]
fn a_zoom_is_lanczoss_sum_about_the_centre() {
    let sinc = |x: f32| if x == 0.0 { 1.0 } else { (PI * x).sin() / (PI * x) };
    let source = random_plane([1, 30], 0);
    for zoom in [0.6, 1.0, 1.7f32] {
        let at = |_, x: usize| {
            let weight = |from: isize| {
                let distance = (from as f32 - 14.5 - (x as f32 - 11.5) / zoom) * zoom.min(1.0);
                if distance.abs() < 3.0 { sinc(distance) * sinc(distance / 3.0) } else { 0.0 }
            };
            let total: f32 = (-20..50).map(|from| weight(from) * source[mirrored(from, 30)]).sum();
            total / (-20..50).map(weight).sum::<f32>()
        };
        assert_close(&zoomed(source.view(), zoom, [2, 24]), &grid([2, 24], at), 1e-5);
    }
}
