//! The worker threads, which join the calling thread in a loop.
//!
//! A frame takes about a millisecond and has several loops, so waking a thread for each would cost much of
//! what it gains. Workers therefore spin briefly after a loop, and on Linux are kept off the caller's
//! processor (`placement`). Spinning always yields, and both end when other processes want the processors
//! (`contention`).
//!
//! A loop of fewer pieces than threads leaves workers over. Those join the loops within its pieces, so the serial
//! steps of a few large tiles run side by side, and their parallel steps still use every thread.

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::*};
use std::sync::{Arc, Mutex, OnceLock, TryLockError};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use rayon::{ThreadBuilder, ThreadPool, ThreadPoolBuilder};

use super::contention::Contention;
use super::interrupt::poll_interrupt;
use super::placement::Placement;

/// How long a worker spins for the next loop: a few times what waking it would cost.
const WORKER_SPIN: Duration = Duration::from_micros(250);
/// How long the caller spins for the workers' last pieces before it sleeps: about one piece.
const CALLER_SPIN: Duration = Duration::from_millis(1);

pub(super) struct Pool {
    workers: ThreadPool,
    handles: Vec<JoinHandle<()>>,
    /// After `fork`, the threads exist in this process only.
    process: u32,
    placement: Placement,
    /// Held by the one call that has the workers.
    in_use: Mutex<Contention>,
}

static POOL: Mutex<Option<Arc<Pool>>> = Mutex::new(None);
static THREADS: AtomicUsize = AtomicUsize::new(0);

/// The workers that may join the loops within one piece of an outer loop.
#[derive(Clone)]
struct Team {
    pool: Arc<Pool>,
    workers: usize,
}

thread_local! {
    /// Whether this thread runs its loops without the pool: it is within a loop, or was told to.
    static ALONE: Cell<bool> = const { Cell::new(false) };
    static TEAM: Cell<Option<Team>> = const { Cell::new(None) };
}

/// Sets the number of threads; 0 means one for each processor that this process may use.
pub fn set_threads(count: usize) {
    THREADS.store(count, Relaxed);
}

/// The most threads that a call uses, its caller included.
pub fn threads() -> usize {
    if THREADS.load(Relaxed) == 0 {
        THREADS.store(std::thread::available_parallelism().map_or(1, usize::from), Relaxed);
    }
    THREADS.load(Relaxed).max(1)
}

/// Keeps every later call of this thread on it: for the workers of a caller who fills the processors already.
pub fn work_alone() {
    ALONE.set(true);
}

/// Ends the workers and waits for them, unless a call has them. A later call starts others.
pub fn stop_workers() {
    let Ok(mut slot) = POOL.try_lock() else { return };
    let own = slot.take_if(|pool| pool.process == std::process::id());
    if let Some(Pool { workers, handles, .. }) = own.and_then(Arc::into_inner) {
        drop(workers);
        handles.into_iter().for_each(|handle| drop(handle.join()));
    }
}

/// The pool, started on first use. Its lock is only tried: `fork` may have left it held.
fn current_pool() -> Option<Arc<Pool>> {
    let count = threads() - 1;
    if count == 0 {
        return None;
    }
    let (mut slot, process) = (POOL.try_lock().ok()?, std::process::id());
    if slot.as_ref().is_some_and(|pool| pool.process != process) {
        std::mem::forget(slot.take()); // dropping it would signal threads that are not here
    }
    if slot.as_ref().is_none_or(|pool| pool.workers.current_num_threads() != count) {
        *slot = Some(Arc::new(Pool::new(count)?));
    }
    slot.clone()
}

/// Calls `step(is_caller)` on the caller and on the workers that are free, until it returns false.
pub(super) fn run_shared(pieces: usize, step: &(dyn Fn(bool) -> bool + Sync)) {
    if pieces > 1
        && let Some(team) = TEAM.take()
    {
        let _restore = OnDrop(|| TEAM.set(Some(team.clone())));
        team.pool.run(team.workers.min(pieces - 1), None, step);
        return;
    }
    let pool = if pieces > 1 && !ALONE.get() { current_pool() } else { None };
    let Some(pool) = pool else { return run_on_caller(step) };
    let mut contention = match pool.in_use.try_lock() {
        Ok(contention) => contention,
        Err(TryLockError::Poisoned(interrupted)) => interrupted.into_inner(),
        Err(TryLockError::WouldBlock) => return run_on_caller(step),
    };
    pool.share(&mut contention, pieces, step);
}

fn run_on_caller(step: &dyn Fn(bool) -> bool) {
    while step(true) {
        poll_interrupt();
    }
}

impl Pool {
    pub(super) fn new(workers: usize) -> Option<Self> {
        let mut handles = Vec::new();
        let builder = ThreadPoolBuilder::new().num_threads(workers);
        let spawn = |worker: ThreadBuilder| {
            std::thread::Builder::new().spawn(|| worker.run()).map(|handle| handles.push(handle))
        };
        let workers = builder.spawn_handler(spawn).build().ok()?;
        let placement = Placement::of(&workers);
        Some(Self { workers, handles, process: std::process::id(), placement, in_use: Mutex::default() })
    }

    /// With as many workers as `contention` allows. A long loop outlasts a pause, and then goes on with all of them.
    pub(super) fn share(
        self: &Arc<Self>,
        contention: &mut Contention,
        pieces: usize,
        step: &(dyn Fn(bool) -> bool + Sync),
    ) {
        let finished = AtomicBool::new(false);
        while !finished.load(Relaxed) {
            let now = Instant::now();
            let allowed = contention.allowed(self.workers.current_num_threads(), now);
            let end_of_pause = contention.end_of_pause(now);
            let step_within_pause = |is_caller| {
                let more = step(is_caller);
                if !more {
                    finished.store(true, Relaxed);
                }
                more && end_of_pause.is_none_or(|end| Instant::now() < end)
            };
            if allowed == 0 {
                run_on_caller(&step_within_pause);
            } else {
                let workers = allowed.min(pieces - 1);
                let for_each_piece = (allowed - workers) / pieces;
                let team = (for_each_piece > 0).then(|| Team { pool: self.clone(), workers: for_each_piece });
                self.placement.keep_clear_of_caller();
                let delay = self.run(workers, team, &step_within_pause);
                contention.record(delay, allowed, Instant::now());
            }
        }
    }

    /// Returns the longest wait for a processor: the first worker's, or the caller's when it yielded.
    fn run(&self, workers: usize, team: Option<Team>, step: &(dyn Fn(bool) -> bool + Sync)) -> Duration {
        let _within_loop = enter_loop(&team);
        let (working, stopped) = (AtomicUsize::new(workers), AtomicBool::new(false));
        let (start, first_wake) = (Instant::now(), OnceLock::new());
        let longest_yield = self.workers.in_place_scope(|scope| {
            for _ in 0..workers {
                scope.spawn(|_| {
                    first_wake.get_or_init(|| start.elapsed());
                    // Rayon may hand this to a worker that waits within another piece, and holds locks there.
                    if !ALONE.get() {
                        let _within_loop = enter_loop(&team);
                        let mut more = true;
                        while more && !stopped.load(Relaxed) {
                            more = step(false);
                        }
                        rayon::spawn(spin_for_next_loop);
                    }
                    working.fetch_sub(1, Release);
                });
            }
            let _stop_workers = OnDrop(|| stopped.store(true, Relaxed));
            run_on_caller(step);
            spin_until(|| working.load(Acquire) == 0)
        });
        longest_yield.max(first_wake.into_inner().unwrap_or_default())
    }
}

/// Until the result is dropped, this thread's loops have only the `team`.
fn enter_loop(team: &Option<Team>) -> OnDrop<impl FnMut()> {
    let was_alone = ALONE.replace(true);
    TEAM.set(team.clone());
    OnDrop(move || {
        ALONE.set(was_alone);
        TEAM.set(None);
    })
}

/// Spins for at most [`CALLER_SPIN`], and returns the longest that one yield took.
fn spin_until(done: impl Fn() -> bool) -> Duration {
    let (start, mut longest) = (Instant::now(), Duration::ZERO);
    while !done() && start.elapsed() < CALLER_SPIN {
        let before = Instant::now();
        std::thread::yield_now();
        longest = longest.max(before.elapsed());
    }
    longest
}

/// Keeps a worker awake. Called again from within its own spin, it only restarts the clock.
fn spin_for_next_loop() {
    thread_local!(static IDLE_SINCE: Cell<Option<Instant>> = const { Cell::new(None) });
    if !ALONE.get() && IDLE_SINCE.replace(Some(Instant::now())).is_none() {
        while IDLE_SINCE.get().is_some_and(|since| since.elapsed() < WORKER_SPIN) {
            if rayon::yield_now() != Some(rayon::Yield::Executed) {
                std::thread::yield_now();
            }
        }
        IDLE_SINCE.set(None);
    }
}

/// Runs its function when dropped, so on unwinding too.
struct OnDrop<F: FnMut()>(F);

impl<F: FnMut()> Drop for OnDrop<F> {
    fn drop(&mut self) {
        self.0();
    }
}
