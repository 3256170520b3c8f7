//! Loops over the threads of the pool.
//!
//! Work is cut by its size and never by the number of threads, so results do not depend on that.

use std::ops::Range;
use std::sync::{Mutex, PoisonError};

pub use super::interrupt::{Interrupted, set_interrupt_check};
use super::pool::run_shared;
pub use super::pool::{set_threads, stop_workers, threads, work_alone};

/// Pixels in one piece of per-pixel work. Less than this is not worth a second thread.
pub(crate) const GRAIN: usize = 1 << 15;
/// From this many pixels on, an output spans several huge pages.
const LARGE_IMAGE: usize = 1 << 22;
/// Pixels that fill a huge page of floats.
const LARGE_GRAIN: usize = 1 << 19;

/// Calls `work` on every item. The caller works too; loops within `work` get the threads that are idle.
pub(crate) fn for_each<T: Send>(items: impl IntoIterator<Item = T>, work: impl Fn(T) + Sync) {
    let items: Vec<T> = items.into_iter().collect();
    let count = items.len();
    let queue = Mutex::new(items.into_iter());
    // Opposite ends keep each thread on the data that it touched in the step before.
    run_shared(count, &|is_caller| {
        let mut rest = queue.lock().unwrap_or_else(PoisonError::into_inner);
        let item = if is_caller { rest.next() } else { rest.next_back() };
        drop(rest);
        item.map(&work).is_some()
    });
}

/// [`for_each`] that keeps the results, in the order of the items.
pub(crate) fn map<T: Send, R: Send>(
    items: impl IntoIterator<Item = T>,
    work: impl Fn(T) -> R + Sync,
) -> Vec<R> {
    let items: Vec<T> = items.into_iter().collect();
    let mut results: Vec<Option<R>> = items.iter().map(|_| None).collect();
    for_each(items.into_iter().zip(&mut results), |(item, slot)| *slot = Some(work(item)));
    results.into_iter().flatten().collect()
}

/// [`map`] on two items.
pub(crate) fn map_pair<T: Send, R: Send>(items: [T; 2], work: impl Fn(T) -> R + Sync) -> [R; 2] {
    map(items, work).try_into().ok().expect("each item gives one result")
}

/// The piece for kernels that memory bounds. On large images each thread takes whole huge pages of the
/// output, and does not wait for another's faults.
pub(crate) fn streaming_grain(pixels: usize) -> usize {
    if pixels < LARGE_IMAGE { GRAIN } else { LARGE_GRAIN }
}

/// `0..len` in pieces of `size`.
pub(crate) fn spans(len: usize, size: usize) -> impl Iterator<Item = Range<usize>> {
    (0..len).step_by(size.max(1)).map(move |start| start..len.min(start + size.max(1)))
}

/// How many rows of this width make one piece of work: a multiple of 16.
pub(crate) fn band_rows(cols: usize) -> usize {
    (GRAIN / cols.max(1)).max(1).next_multiple_of(16)
}

/// Calls `work(first row, rows)` on bands of a row-major array.
pub(crate) fn for_bands<T: Send>(values: &mut [T], cols: usize, work: impl Fn(usize, &mut [T]) + Sync) {
    let rows = band_rows(cols);
    for_each(values.chunks_mut(rows * cols.max(1)).enumerate(), |(band, part)| work(band * rows, part));
}

/// [`for_bands`] on two arrays of one shape.
pub(crate) fn for_band_pairs(
    a: &mut [f32],
    b: &mut [f32],
    cols: usize,
    work: impl Fn(usize, &mut [f32], &mut [f32]) + Sync,
) {
    let rows = band_rows(cols);
    let bands = a.chunks_mut(rows * cols).zip(b.chunks_mut(rows * cols));
    for_each(bands.enumerate(), |(band, (a, b))| work(band * rows, a, b));
}

/// Calls `work(y, row)` on every row of a row-major array.
pub(crate) fn for_rows<T: Send>(values: &mut [T], cols: usize, work: impl Fn(usize, &mut [T]) + Sync) {
    for_bands(values, cols, |first, band| {
        band.chunks_mut(cols).enumerate().for_each(|(y, row)| work(first + y, row));
    });
}

/// Calls `work(positions, values)` on runs of a flat array.
pub(crate) fn for_runs<T: Send>(values: &mut [T], work: impl Fn(Range<usize>, &mut [T]) + Sync) {
    for_each(spans(values.len(), GRAIN).zip(values.chunks_mut(GRAIN)), |(span, run)| work(span, run));
}

/// Adds up what `work` returns for each piece of `0..len`, in order.
pub(crate) fn total<const N: usize>(
    len: usize,
    size: usize,
    work: impl Fn(Range<usize>) -> [f64; N] + Sync,
) -> [f64; N] {
    map(spans(len, size), work).iter().fold([0.0; N], |sums, part| std::array::from_fn(|i| sums[i] + part[i]))
}

#[cfg(test)]
mod tests {
    use std::panic::catch_unwind;

    use super::*;
    use crate::runtime::memory::{OutOfMemory, zeroed};

    #[test]
    fn every_row_and_run_is_visited_once_at_its_own_position() {
        let (rows, cols) = (1000, 99);
        let mut values = vec![0; rows * cols];
        for_rows(&mut values, cols, |y, row| row.iter_mut().for_each(|value| *value += y));
        for_runs(&mut values, |span, run| run.iter_mut().zip(span).for_each(|(value, at)| *value += at));
        assert!(values.iter().enumerate().all(|(at, &value)| value == at + at / cols));
        assert_eq!(map(0..5, |i| i * i), [0, 1, 4, 9, 16]);
        assert_eq!(total(10, 3, |span| [span.len() as f64, 1.0]), [10.0, 4.0]);
    }

    #[test]
    fn a_lack_of_memory_on_any_thread_reaches_the_caller_and_the_pool_goes_on() {
        for failing in [0, 63] {
            let size = |item| if item == failing { isize::MAX as usize } else { 1 };
            let attempt = catch_unwind(|| map(0..64, |item| zeroed::<u8>(size(item))));
            assert!(attempt.unwrap_err().is::<OutOfMemory>());
        }
        assert_eq!(map(0..3, |i| i), [0, 1, 2]);
    }
}
