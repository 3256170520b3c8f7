//! From the pixels of a tile to its cells, and averages over those cells that lie on the part.

use std::ops::Range;

use super::pipeline::{Placed, Rows, Tap};
use crate::filter::{blurred, blurred_within};
use crate::image::{Plane, Shape};
use crate::runtime::simd::*;

/// Vectors of a row that are filtered together. So many sums hide the latency of each.
pub(super) const TOGETHER: usize = 8;

/// A filter whose values are pooled into cells.
pub(super) struct Filter<T = Tap> {
    pub taps: Vec<T>,
    /// It is worked out for the middle one of so many rows.
    pub row_step: usize,
}

impl Filter {
    pub fn of_every_row(taps: Vec<Tap>) -> Self {
        Self { taps, row_step: 1 }
    }
}

/// What each cell keeps of its pixels.
pub(super) struct Pooled {
    /// The highest, and minus the lowest.
    pub extremes: [Plane; 2],
    /// Their mean size.
    pub activity: Plane,
}

impl Pooled {
    pub fn scratch(shape: Shape) -> Self {
        Self { extremes: [(); 2].map(|()| Plane::scratch(shape)), activity: Plane::scratch(shape) }
    }

    /// Fills the cells, which are 1, 2 or 4 pixels across, of some `rows` of pixels. Those must come in order.
    pub fn fill(&mut self, side: usize, filter: &Filter<Placed>, pixels: &Rows, rows: &Range<usize>) {
        let rows = rows.start / side..rows.end.div_ceil(side);
        vectorized!(simd => match side {
            1 => reduce::<_, 1>(simd, filter, pixels, rows, self),
            2 => reduce::<_, 2>(simd, filter, pixels, rows, self),
            _ => reduce::<_, 4>(simd, filter, pixels, rows, self),
        })
    }
}

/// The grid of cells on one tile.
pub(super) struct Cells {
    pub shape: Shape,
    /// Pixels along the side of a cell: 1, 2 or 4.
    side: usize,
    /// The share of each cell that lies on the part.
    pub cover: Option<Plane>,
}

impl Cells {
    pub fn new(shape: Shape, side: usize, cover: Option<Plane>) -> Self {
        Self { shape, side, cover }
    }

    /// Turns the mean size of a cell's pixels into that of those on the part. The others are zero.
    pub fn undilute(&self, activity: &mut Plane) {
        if let Some(cover) = &self.cover {
            let one_pixel = ((self.side * self.side) as f32).recip();
            each_lane!(activity, old, |cover| old / cover.max(one_pixel));
        }
    }

    /// The mean of the cells on the part.
    pub fn mean(&self, cells: &Plane) -> f32 {
        match &self.cover {
            Some(cover) => (dot(cells, cover) / sum(cover).max(f64::MIN_POSITIVE)) as f32,
            None => cells.view().mean() as f32,
        }
    }

    /// Their Gaussian mean around each cell. `sigma` is in pixels of the level.
    pub fn around(&self, cells: &Plane, sigma: f32) -> Plane {
        let sigma = sigma / self.side as f32;
        match &self.cover {
            Some(cover) => blurred_within(cells.view(), cover.view(), sigma),
            None => blurred(cells.view(), sigma),
        }
    }

    /// Beside the tile's edge, [`Self::around`] counts cells twice and so is noisier. This scales that noise back.
    pub fn even_out_noise(&self, deviations: &mut Plane, sigma: f32) {
        let [down, across] = self.shape.map(|len| -> Vec<f32> {
            let distance = |index: usize| (index.min(len - 1 - index) as f32 + 0.5) * self.side as f32;
            // A mirrored Gaussian's variance is 1 + exp(-(distance / sigma)^2) times the plain one's.
            (0..len).map(|index| (1.0 + (-(distance(index) / sigma).powi(2)).exp()).sqrt().recip()).collect()
        });
        for (row, down) in deviations.chunks_mut(self.shape[1]).zip(down) {
            row.iter_mut().zip(&across).for_each(|(value, across)| *value *= down * across);
        }
    }
}

#[inline(always)]
fn reduce<S: Simd, const SIDE: usize>(
    simd: S,
    filter: &Filter<Placed>,
    pixels: &Rows,
    rows: Range<usize>,
    out: &mut Pooled,
) {
    let cols = out.activity.cols;
    let Pooled { extremes: [highest, deepest], activity } = out;
    let mut planes = [&mut highest[..], &mut deepest[..], &mut activity[..]];
    for y in rows {
        let mut x = 0;
        while x < cols {
            // Lanes past the end of a row land in the next, which is written later.
            let at = y * cols + x;
            x += if (cols - x) * SIDE > TOGETHER * LANES / 2 {
                reduce_run::<S, SIDE, TOGETHER>(simd, filter, pixels, [y, x], &mut planes, at)
            } else {
                reduce_run::<S, SIDE, { TOGETHER / 2 }>(simd, filter, pixels, [y, x], &mut planes, at)
            };
        }
    }
}

/// The highest, minus the lowest, and the mean size of the cells from `[y, x]` that `N` vectors span: first down their
/// rows, then between neighbouring lanes. It writes them from position `at`, and returns how many they are.
#[inline(always)]
fn reduce_run<S: Simd, const SIDE: usize, const N: usize>(
    simd: S,
    Filter { taps, row_step }: &Filter<Placed>,
    pixels: &Rows,
    [y, x]: Shape,
    [highest, deepest, sizes]: &mut [&mut [f32]; 3],
    at: usize,
) -> usize {
    let mut row = y * SIDE + row_step / 2;
    let mut high = filtered::<S, N>(simd, taps, pixels, [row, x * SIDE]);
    let (mut low, mut size) = (high, high);
    for k in 0..N {
        size[k] = size[k].abs();
    }
    while row + row_step < (y + 1) * SIDE {
        row += row_step;
        let values = filtered::<S, N>(simd, taps, pixels, [row, x * SIDE]);
        for k in 0..N {
            (high[k], low[k], size[k]) =
                (high[k].max(values[k]), low[k].min(values[k]), size[k] + values[k].abs());
        }
    }
    for round in 1..=SIDE.ilog2() {
        for k in 0..N >> round {
            let (highs, lows) =
                (high[2 * k].deinterleave(high[2 * k + 1]), low[2 * k].deinterleave(low[2 * k + 1]));
            (high[k], low[k]) = (highs.0.max(highs.1), lows.0.min(lows.1));
            size[k] = pair_sums(size[2 * k], size[2 * k + 1]);
        }
    }
    let share = *row_step as f32 / (SIDE * SIDE) as f32;
    for k in 0..N / SIDE {
        store(high[k], highest, at + k * LANES);
        store(-low[k], deepest, at + k * LANES);
        store(size[k] * share, sizes, at + k * LANES);
    }
    N / SIDE * LANES
}

/// `N` vectors of a row of pixels.
#[inline(always)]
fn filtered<S: Simd, const N: usize>(
    simd: S,
    taps: &[Placed],
    pixels: &Rows,
    [y, x]: Shape,
) -> [Lanes<S>; N] {
    let mut sums = [splat(simd, 0.0); N];
    for tap in taps {
        let run = vectors(pixels.core(tap, y, x..x + N * LANES));
        for k in 0..N {
            sums[k] = Lanes::load_array(simd, run[k]).mul_add(tap.weight, sums[k]);
        }
    }
    sums
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::inspect::filters::pipeline::{Operation, Pipeline};
    use crate::inspect::filters::tile::Tile;

    fn pooled(pixels: &Plane, side: usize) -> Pooled {
        let (mut pipeline, mut pooled) =
            (Pipeline::default(), Pooled::scratch(pixels.shape().map(|len| len / side)));
        let tap = pipeline.add(Operation::Read(pixels.view())).times(1.0);
        let plan = pipeline.plan(&Tile { rows: 0..pixels.rows, cols: 0..pixels.cols }, [tap].into_iter());
        let filter = Filter { taps: vec![plan.place(tap)], row_step: 1 };
        pipeline.run(&plan, |rows, pixels| pooled.fill(side, &filter, pixels, &rows));
        pooled
    }

    #[test]
    fn cells_keep_the_extremes_and_the_mean_size_of_their_pixels() {
        let source = Plane::from_fn([24, 72], |y, x| ((y * 31 + x * 17) % 23) as f32 - 9.0);
        for side in [1, 2, 4] {
            let Pooled { extremes: [highest, deepest], activity } = pooled(&source, side);
            let found = [highest, deepest, activity];
            for (y, x) in (0..24 / side).flat_map(|y| (0..72 / side).map(move |x| (y, x))) {
                let own = source.view().crop(y * side..(y + 1) * side, x * side..(x + 1) * side);
                let highest = |sign: f32| own.iter().map(|value| sign * value).fold(f32::MIN, f32::max);
                let size = own.iter().map(|value| value.abs()).sum::<f32>() / own.len() as f32;
                assert_eq!(
                    found.each_ref().map(|plane| plane.row(y)[x]),
                    [highest(1.0), highest(-1.0), size]
                );
            }
        }
    }

    #[test]
    fn noise_is_evened_out_up_to_the_corners() {
        let cells = Cells::new([12, 16], 4, None);
        // White noise adds the squares of each cell's weights.
        let mut variances = vec![0.0; 12 * 16];
        for impulse in 0..12 * 16 {
            let mut spread =
                cells.around(&Plane::from_fn([12, 16], |y, x| f32::from(16 * y + x == impulse)), 6.0);
            cells.even_out_noise(&mut spread, 6.0);
            variances
                .iter_mut()
                .zip(spread.iter())
                .for_each(|(variance, weight)| *variance += weight * weight);
        }
        assert!(variances.iter().all(|variance| (variance / variances[6 * 16 + 8] - 1.0).abs() < 0.01));
    }

    #[test]
    fn what_lies_off_the_part_does_not_dilute_a_mean() {
        let inside = Plane::from_fn([32, 32], |_, x| f32::from(x < 18));
        let [cover, mut activity] = [(); 2].map(|()| pooled(&inside, 4).activity);
        let cells = Cells::new([8, 8], 4, Some(cover));
        cells.undilute(&mut activity);
        assert!((cells.mean(&activity) - 1.0).abs() < 1e-6);
        assert!((cells.around(&activity, 8.0).row(3)[4] - 1.0).abs() < 1e-4);
    }
}
