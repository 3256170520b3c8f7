//! Means and covariances, summed in single precision over short runs and merged in double.

use nalgebra::{DMatrix, DVector};
use ndarray::ArrayView2;

use crate::image::View;
use crate::runtime::buffer::Buffer;
use crate::runtime::error::{Error, Result, expect_range, expect_shape};
use crate::runtime::memory::with_capacity;
use crate::runtime::parallel::map;
use crate::runtime::simd::*;

/// Samples in a run: with its features, it fits the first cache.
const RUN: usize = 256;
const STRIDE: usize = RUN + LANES;
const SAMPLES_PER_TASK: usize = 32 * RUN;
/// The side of the block of products that stays in registers.
const TILE: usize = 4;

/// A type that feature matrices come in.
pub trait Feature: Copy + Send + Sync + std::ops::Sub<Output = Self> + Into<f64> {
    /// In single precision.
    fn narrow(self) -> f32;
    /// The nearest value of this type.
    fn from_f64(value: f64) -> Self;
}

macro_rules! features {
    ($($type:ty),*) => {$(
        impl Feature for $type {
            #[inline(always)]
            fn narrow(self) -> f32 {
                self as f32
            }

            fn from_f64(value: f64) -> Self {
                value as Self
            }
        }
    )*};
}
features!(f32, f64);

/// The count, mean and scatter about the mean of some samples.
#[derive(Debug, Clone)]
pub struct Moments {
    /// How many samples there are.
    pub count: f64,
    /// Of each feature.
    pub mean: DVector<f64>,
    /// The sum of the outer products of the deviations from the mean.
    pub scatter: DMatrix<f64>,
}

impl Moments {
    /// Of no samples.
    pub fn empty(features: usize) -> Self {
        Self { count: 0.0, mean: DVector::zeros(features), scatter: DMatrix::zeros(features, features) }
    }

    /// Of one row a sample.
    pub(crate) fn of(rows: View) -> Result<Self> {
        Ok(class_moments(rows.array(), None, 1)?.remove(0))
    }

    /// Chan's rule for pooling two sets.
    pub fn merge(&mut self, other: &Self) {
        if other.count == 0.0 {
            return;
        }
        let (gap, share) = (&other.mean - &self.mean, other.count / (self.count + other.count));
        self.scatter += &other.scatter;
        self.scatter.ger(self.count * share, &gap, &gap, 1.0);
        self.mean.axpy(share, &gap, 1.0);
        self.count += other.count;
    }

    /// Divided by the count less one; zero for a single sample.
    pub fn covariance(&self) -> DMatrix<f64> {
        &self.scatter / (self.count - 1.0).max(1.0)
    }

    /// Of the listed positions in planes of one feature each.
    pub(crate) fn of_planes(planes: &[impl std::ops::Deref<Target = [f32]>], positions: &[usize]) -> Self {
        Self::of_runs(planes.len(), positions, |run, out| {
            for (plane, out) in planes.iter().zip(out.chunks_mut(STRIDE)) {
                let plane: &[f32] = plane;
                out.iter_mut().zip(run).for_each(|(out, &at)| *out = plane[at]);
            }
        })
    }

    fn of_rows<T: Feature>(samples: ArrayView2<T>, rows: &[usize]) -> Self {
        // Taking off one sample first keeps the digits of data that lie far from zero.
        let origin = samples.row(rows[0]).to_vec();
        let mut moments =
            Self::of_runs(origin.len(), rows, |run, out| gather(samples, run, &origin, out, STRIDE));
        moments.mean += DVector::from_iterator(origin.len(), origin.iter().map(|&value| value.into()));
        moments
    }

    fn of_runs(features: usize, positions: &[usize], fill: impl Fn(&[usize], &mut [f32])) -> Self {
        let mut values = Buffer::filled(features.next_multiple_of(TILE) * STRIDE, 0.0);
        let (mut all, mut part) = (Self::empty(features), Self::empty(features));
        for run in positions.chunks(RUN) {
            fill(run, &mut values);
            for (mean, row) in part.mean.iter_mut().zip(values.chunks_mut(STRIDE)) {
                let centre = (sum(&row[..run.len()]) / run.len() as f64) as f32;
                each_lane!(&mut row[..run.len()], value, || value - centre);
                row[run.len()..].fill(0.0);
                *mean = centre.into();
            }
            products(&values, run.len(), &mut part.scatter);
            part.count = run.len() as f64;
            all.merge(&part);
        }
        all
    }
}

/// Copies the listed rows of `samples`, less `origin`, into one run for each feature.
pub(super) fn gather<T: Feature>(
    samples: ArrayView2<T>,
    rows: &[usize],
    origin: &[T],
    out: &mut [f32],
    stride: usize,
) {
    let features = origin.len();
    let Some(flat) = samples.as_slice() else {
        for ((column, &origin), out) in samples.columns().into_iter().zip(origin).zip(out.chunks_mut(stride))
        {
            out.iter_mut().zip(rows).for_each(|(out, &row)| *out = (column[row] - origin).narrow());
        }
        return;
    };
    vectorized!(simd => for first in steps(features) {
        let width = LANES.min(features - first);
        let offsets: [T; LANES] = std::array::from_fn(|i| origin[first + i.min(width - 1)]);
        for (group, rows) in rows.chunks(LANES).enumerate() {
            let mut block = [splat(simd, 0.0); LANES];
            for (lanes, row) in block.iter_mut().zip(rows) {
                // Lanes past the last feature come from the next sample, and are never stored.
                let (values, mut narrowed) = (&flat[row * features + first..], [0.0; LANES]);
                match values.first_chunk::<LANES>() {
                    Some(whole) => for i in 0..LANES {
                        narrowed[i] = (whole[i] - offsets[i]).narrow();
                    },
                    None => (0..width).for_each(|i| narrowed[i] = (values[i] - offsets[i]).narrow()),
                }
                *lanes = Lanes::load_array(simd, narrowed);
            }
            let block = crate::filter::transpose::transpose_block(block);
            for i in 0..width {
                store(block[i], out, (first + i) * stride + group * LANES);
            }
        }
    })
}

fn products(values: &[f32], len: usize, out: &mut DMatrix<f64>) {
    let features = out.nrows();
    vectorized!(simd => for top in (0..features).step_by(TILE) {
        for left in (0..=top).step_by(TILE) {
            let (rows, columns) = (&values[top * STRIDE..][..TILE * STRIDE], &values[left * STRIDE..][..TILE * STRIDE]);
            let mut sums = [[splat(simd, 0.0); TILE]; TILE];
            for at in steps(len.min(RUN)) {
                for i in 0..TILE {
                    for j in 0..TILE {
                        let (a, b) = (&rows[i * STRIDE + at..][..LANES], &columns[j * STRIDE + at..][..LANES]);
                        sums[i][j] = Lanes::from_slice(simd, a).mul_add(Lanes::from_slice(simd, b), sums[i][j]);
                    }
                }
            }
            let totals = lane_totals(*sums.as_flattened().first_chunk().expect("sixteen sums"));
            for i in 0..TILE.min(features - top) {
                for j in 0..TILE.min(features - left) {
                    let total = totals[i * TILE + j].into();
                    (out[(top + i, left + j)], out[(left + j, top + i)]) = (total, total);
                }
            }
        }
    })
}

/// Lane `i` is the sum of the lanes of vector `i`.
#[inline(always)]
fn lane_totals<S: Simd>(mut vectors: [Lanes<S>; LANES]) -> Lanes<S> {
    for len in [8, 4, 2, 1] {
        for i in 0..len {
            let (even, odd) = vectors[2 * i].deinterleave(vectors[2 * i + 1]);
            vectors[i] = even + odd;
        }
    }
    vectors[0]
}

/// The rows that belong to each class, in order.
fn rows_by_class(count: usize, labels: Option<&[i64]>, classes: usize) -> Result<Vec<Vec<usize>>> {
    let mut sizes = vec![0; classes];
    let runs = || labels.unwrap_or_default().chunk_by(|a, b| a == b);
    match labels {
        None => sizes[0] = count,
        Some(labels) => expect_shape("the list of labels", &[labels.len()], &[count])?,
    }
    for run in runs() {
        expect_range("a label", run[0] as f64, (run[0] as usize) < classes, "the index of a class")?;
        sizes[run[0] as usize] += run.len();
    }
    let mut members: Vec<Vec<usize>> = sizes.into_iter().map(with_capacity).collect();
    let mut row = 0;
    for run in runs() {
        members[run[0] as usize].extend(row..row + run.len());
        row += run.len();
    }
    members[0].extend(row..count);
    Ok(members)
}

/// The moments of each class, from one row a sample. Without `labels` all samples are of class 0.
pub fn class_moments<T: Feature>(
    samples: ArrayView2<T>,
    labels: Option<&[i64]>,
    classes: usize,
) -> Result<Vec<Moments>> {
    let (count, features) = samples.dim();
    if samples.is_empty() || classes == 0 {
        return Err(Error::Empty("the feature matrix"));
    }
    let members = rows_by_class(count, labels, classes)?;
    let tasks = members
        .iter()
        .enumerate()
        .flat_map(|(class, rows)| rows.chunks(SAMPLES_PER_TASK).map(move |rows| (class, rows)));
    let mut all = vec![Moments::empty(features); classes];
    for (class, part) in map(tasks, |(class, rows)| (class, Moments::of_rows(samples, rows))) {
        all[class].merge(&part);
    }
    let finite =
        all.iter().all(|class| class.scatter.iter().chain(&class.mean).all(|value| value.is_finite()));
    if finite { Ok(all) } else { Err(Error::NotFinite("the feature matrix")) }
}

#[cfg(test)]
mod tests {
    use ndarray::Array2;

    use super::*;

    #[test]
    fn moments_are_the_plain_sums_in_either_order_of_memory() {
        let value = |(row, i): (usize, usize)| 1e6 + ((row * row * (i + 3) + row / 50) % 17) as f64;
        let rows = Array2::from_shape_fn([700, 19], value);
        let columns = Array2::from_shape_fn([19, 700], |(i, row)| value((row, i))).reversed_axes();
        let labels: Vec<i64> = (0..700).map(|row| i64::from(row % 5 > 1)).collect();
        let members: Vec<usize> = (0..700).filter(|&row| labels[row] == 1).collect();
        let plain = DMatrix::from_fn(members.len(), 19, |row, i| rows[[members[row], i]]);
        let centred = DMatrix::from_fn(members.len(), 19, |row, i| plain[(row, i)] - plain.column(i).mean());
        for samples in [rows.view(), columns.view()] {
            let found = &class_moments(samples, Some(&labels), 2).unwrap()[1];
            assert!((&found.mean - plain.row_mean_tr()).amax() < 1e-4);
            assert!((found.covariance() - centred.tr_mul(&centred) / 419.0).amax() < 1e-3);
        }
        assert_eq!(class_moments(rows.view(), None, 1).unwrap()[0].count, 700.0);
        assert!(class_moments(rows.view(), Some(&labels), 1).is_err());
    }
}
