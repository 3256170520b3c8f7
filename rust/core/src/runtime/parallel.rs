//! The thread pool, and the one driver that hands work to it.
//!
//! Work is cut by its size and never by the number of threads, so results do not depend on that.

use std::cell::Cell;
use std::ops::Range;
use std::panic::resume_unwind;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::*};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::runtime::placement::Placement;

/// Pixels in one piece of per-pixel work. Less than this is not worth a second thread.
pub(crate) const GRAIN: usize = 1 << 15;
/// Waking a sleeping thread costs as much as a small kernel, so helpers stay awake this long.
const LINGER: Duration = Duration::from_micros(250);
const POLL_PERIOD: Duration = Duration::from_millis(100);

struct Crew {
    pool: ThreadPool,
    process: u32,
    busy: AtomicBool,
    placement: Placement,
}

static CREW: Mutex<Option<Arc<Crew>>> = Mutex::new(None);
static THREADS: AtomicUsize = AtomicUsize::new(0);
static SHOULD_STOP: OnceLock<fn() -> bool> = OnceLock::new();

thread_local! {
    static NESTED: Cell<bool> = const { Cell::new(false) };
    static LAST_POLL: Cell<Option<Instant>> = const { Cell::new(None) };
}

/// The payload that unwinds a call which [`set_interrupt_check`]'s function has stopped.
pub struct Interrupted;

/// Installs a function that long calls ask, ten times a second and on the calling thread,
/// whether to stop. They stop by unwinding with [`Interrupted`].
pub fn set_interrupt_check(should_stop: fn() -> bool) {
    SHOULD_STOP.get_or_init(|| should_stop);
}

/// Sets the number of threads; 0 means one for each processor that this process may use.
pub fn set_threads(count: usize) {
    THREADS.store(count, Relaxed);
}

/// The number of threads that a call uses, its caller included.
pub fn threads() -> usize {
    if THREADS.load(Relaxed) == 0 {
        THREADS.store(std::thread::available_parallelism().map_or(1, usize::from), Relaxed);
    }
    THREADS.load(Relaxed).max(1)
}

/// Keeps every later call of this thread on it: for the workers of a caller who fills the processors already.
pub fn work_alone() {
    NESTED.set(true);
}

/// The helpers, unless another call has them. A lock is only tried: `fork` may have left it held.
fn hire() -> Option<Arc<Crew>> {
    let (helpers, process) = (threads() - 1, std::process::id());
    if helpers == 0 {
        return None;
    }
    let mut slot = CREW.try_lock().ok()?;
    if slot.as_ref().is_some_and(|crew| crew.process != process) {
        std::mem::forget(slot.take()); // its threads exist in the parent only
    }
    if slot.as_ref().is_none_or(|crew| crew.pool.current_num_threads() != helpers) {
        let builder = ThreadPoolBuilder::new().num_threads(helpers).start_handler(|_| work_alone());
        let pool = builder.build().ok()?;
        *slot = Some(Arc::new(Crew {
            placement: Placement::of(&pool),
            pool,
            process,
            busy: AtomicBool::new(false),
        }));
    }
    slot.clone().filter(|crew| !crew.busy.swap(true, Acquire))
}

pub(crate) fn poll_interrupt() {
    let Some(should_stop) = SHOULD_STOP.get() else { return };
    if rayon::current_thread_index().is_none() && LAST_POLL.get().is_none_or(|at| at.elapsed() > POLL_PERIOD)
    {
        LAST_POLL.set(Some(Instant::now()));
        if should_stop() {
            resume_unwind(Box::new(Interrupted));
        }
    }
}

/// Runs its function when dropped, so on unwinding too.
struct Finally<F: FnMut()>(F);

impl<F: FnMut()> Drop for Finally<F> {
    fn drop(&mut self) {
        self.0();
    }
}

fn linger() {
    thread_local!(static IDLE_SINCE: Cell<Option<Instant>> = const { Cell::new(None) });
    if IDLE_SINCE.replace(Some(Instant::now())).is_none() {
        while IDLE_SINCE.get().is_some_and(|since| since.elapsed() < LINGER) {
            if rayon::yield_now() != Some(rayon::Yield::Executed) {
                std::thread::yield_now();
            }
        }
        IDLE_SINCE.set(None);
    }
}

/// Calls `work` on every item. The caller works too; loops within `work` stay on their thread.
pub(crate) fn for_each<T: Send>(items: impl IntoIterator<Item = T>, work: impl Fn(T) + Sync) {
    let items: Vec<T> = items.into_iter().collect();
    let count = items.len();
    let queue = Mutex::new(items.into_iter());
    // Opposite ends keep each thread on the data that it touched in the step before.
    share(count, &|is_caller| {
        let mut rest = queue.lock().unwrap_or_else(PoisonError::into_inner);
        let item = if is_caller { rest.next() } else { rest.next_back() };
        drop(rest);
        item.map(&work).is_some()
    });
}

/// Calls `step` on every thread until it returns false.
fn share(count: usize, step: &(dyn Fn(bool) -> bool + Sync)) {
    let take_part = || {
        while step(true) {
            poll_interrupt();
        }
    };
    let Some(crew) = (count > 1 && !NESTED.get()).then(hire).flatten() else { return take_part() };
    NESTED.set(true);
    let _release = Finally(|| {
        NESTED.set(false);
        crew.busy.store(false, Release);
    });
    crew.placement.keep_clear_of_caller();
    let helpers = crew.pool.current_num_threads().min(count - 1);
    let (working, stopped) = (AtomicUsize::new(helpers), AtomicBool::new(false));
    crew.pool.in_place_scope(|scope| {
        for _ in 0..helpers {
            scope.spawn(|_| {
                while !stopped.load(Relaxed) {
                    if !step(false) {
                        break;
                    }
                }
                rayon::spawn(linger);
                working.fetch_sub(1, Release);
            });
        }
        let _stop = Finally(|| stopped.store(true, Relaxed));
        take_part();
        let finished = Instant::now();
        while working.load(Acquire) > 0 && finished.elapsed() < 4 * LINGER {
            std::thread::yield_now();
        }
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

/// [`for_each`] for big items that are parallel within: too few to share evenly go one by one.
pub(crate) fn for_each_large<T: Send>(items: Vec<T>, work: impl Fn(T) + Sync) {
    if items.len().is_multiple_of(threads()) || items.len() >= 4 * threads() {
        for_each(items, work);
    } else {
        items.into_iter().for_each(work);
    }
}

/// The piece for kernels that memory bounds. On large images each thread takes whole huge pages of the
/// output, and does not wait for another's faults.
pub(crate) fn streaming_grain(pixels: usize) -> usize {
    if pixels < 1 << 22 { GRAIN } else { 32 * GRAIN }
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
