//! Bicubic sampling of a plane along straight lines, for zooms, small turns and shifts.

use std::sync::LazyLock;

use fearless_simd::f32x4;

use crate::image::View;
use crate::runtime::simd::*;

/// Positions are rounded to this fraction of a pixel.
const PHASES: usize = 32;
/// Keys's parameter. At -0.75 the kernel keeps more fine detail than at the usual -0.5.
const SHARPNESS: f32 = -0.75;
/// The bits of a fixed-point position that lie after the point.
const FRACTION: u32 = 16;

static WEIGHTS: LazyLock<[[f32; 4]; PHASES]> = LazyLock::new(|| {
    let near = |d: f32| ((SHARPNESS + 2.0) * d - (SHARPNESS + 3.0)) * d * d + 1.0;
    let far = |d: f32| SHARPNESS * (((d - 5.0) * d + 8.0) * d - 4.0);
    std::array::from_fn(|phase| {
        let t = phase as f32 / PHASES as f32;
        [far(1.0 + t), near(t), near(1.0 - t), far(2.0 - t)]
    })
});

/// Fills `out` from the positions `start + i * step`, as row and column. Those near an edge move inward.
///
/// The source has at least four rows and columns.
pub(crate) fn sample_line(source: View, start: [f32; 2], step: [f32; 2], out: &mut [f32]) {
    let fixed = |value: f32| (f64::from(value) * f64::from(1 << FRACTION)) as i64;
    let [mut y, mut x] = start.map(|at| fixed(at - 1.0 + 0.5 / PHASES as f32));
    let ([down, right], weights) = (step.map(fixed), &*WEIGHTS);
    let [last_y, last_x] = source.shape().map(|len| ((len as i64 - 3) << FRACTION) - 1);
    let phase = |at: usize| (at >> (FRACTION - PHASES.ilog2())) % PHASES;
    vectorized!(simd => for value in out {
        let (row, col) = (y.min(last_y).max(0) as usize, x.min(last_x).max(0) as usize);
        let patch = &source.values[(row >> FRACTION) * source.cols + (col >> FRACTION)..][..3 * source.cols + 4];
        let by_row = &weights[phase(row)];
        let mut sums = f32x4::splat(simd, 0.0);
        for i in 0..4 {
            sums = f32x4::from_slice(simd, &patch[i * source.cols..][..4]).mul_add(by_row[i], sums);
        }
        *value = (sums * f32x4::load_array(simd, weights[phase(col)])).reduce_sum();
        (y, x) = (y + down, x + right);
    })
}
