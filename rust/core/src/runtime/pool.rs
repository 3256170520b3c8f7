//! The worker threads, which join the calling thread in a loop.
//!
//! A frame takes about a millisecond and has several loops, so waking a thread for each would cost much of
//! what it gains. Workers therefore spin briefly after a loop, and on Linux are kept off the caller's
//! processor (`placement`). Spinning always yields, and both end when other processes want the processors
//! (`contention`).
//!
//! Threads that run out of pieces, or that a loop of few pieces leaves over, join the loops within the pieces of
//! the others (`helping`). So the serial steps of a few large tiles run side by side, and their parallel steps
//! still use every thread.

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::*};
use std::sync::{Arc, Mutex, OnceLock, TryLockError};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use rayon::{ThreadBuilder, ThreadPool, ThreadPoolBuilder};

use super::contention::Contention;
use super::helping::{OnDrop, Step, Team, run_on_caller, spin_until};
use super::placement::Placement;

/// How long a worker spins for the next loop: a few times what waking it would cost.
const WORKER_SPIN: Duration = Duration::from_micros(250);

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

/// A thread's part in an outer loop.
#[derive(Clone)]
struct Member {
    team: Arc<Team>,
    number: usize,
    /// Workers that the outer loop left asleep. The first loop within this thread's pieces calls them.
    reserve: Option<(Arc<Pool>, usize)>,
}

thread_local! {
    /// Whether this thread runs its loops without the pool: it is within a loop, or was told to.
    static ALONE: Cell<bool> = const { Cell::new(false) };
    static MEMBER: Cell<Option<Member>> = const { Cell::new(None) };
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
pub(super) fn run_shared(pieces: usize, step: Step) {
    if pieces > 1
        && let Some(mut member) = MEMBER.take()
    {
        if let Some((pool, workers)) = member.reserve.take() {
            (0..workers).for_each(|_| pool.send_helper(member.team.clone()));
        }
        let _restore = OnDrop(|| MEMBER.set(Some(member.clone())));
        return member.team.run_inner(member.number, step);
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
    pub(super) fn share(self: &Arc<Self>, contention: &mut Contention, pieces: usize, step: Step) {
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
                self.placement.keep_clear_of_caller();
                let delay = self.run(workers, allowed - workers, &step_within_pause);
                contention.record(delay, allowed, Instant::now());
            }
        }
    }

    /// Returns the longest wait for a processor: the first worker's, or the caller's when it yielded.
    fn run(self: &Arc<Self>, workers: usize, left_over: usize, step: Step) -> Duration {
        let team = Arc::new(Team::of(workers + 1));
        let take_part = |number: usize, take_pieces: &dyn Fn()| {
            let reserve = (left_over + number) / (workers + 1);
            let reserve = (reserve > 0).then(|| (self.clone(), reserve));
            let _alone = run_loops_alone();
            MEMBER.set(Some(Member { team: team.clone(), number, reserve }));
            let leave = OnDrop(|| {
                MEMBER.set(None);
                team.leave_outer();
            });
            take_pieces();
            drop(leave);
            team.help()
        };
        let (working, stopped) = (AtomicUsize::new(workers), AtomicBool::new(false));
        let (start, first_wake) = (Instant::now(), OnceLock::new());
        let work = |number| {
            first_wake.get_or_init(|| start.elapsed());
            team.enter_outer();
            take_part(number, &|| {
                let mut more = true;
                while more && !stopped.load(Relaxed) {
                    more = step(false);
                }
            });
            rayon::spawn(spin_for_next_loop);
            working.fetch_sub(1, Release);
        };
        let longest_yield = self.workers.in_place_scope(|scope| {
            (1..=workers).for_each(|number| scope.spawn(move |_| work(number)));
            let _stop_workers = OnDrop(|| stopped.store(true, Relaxed));
            take_part(0, &|| run_on_caller(step)).max(spin_until(|| working.load(Acquire) == 0))
        });
        longest_yield.max(first_wake.into_inner().unwrap_or_default())
    }

    fn send_helper(&self, team: Arc<Team>) {
        self.workers.spawn(move || {
            let _alone = run_loops_alone();
            team.help();
            rayon::spawn(spin_for_next_loop);
        });
    }
}

/// Until the result is dropped, this thread's loops do not ask for the pool.
fn run_loops_alone() -> OnDrop<impl FnMut()> {
    let was_alone = ALONE.replace(true);
    OnDrop(move || ALONE.set(was_alone))
}

/// Keeps a worker awake. Called again from within its own spin, it only restarts the clock.
fn spin_for_next_loop() {
    thread_local!(static IDLE_SINCE: Cell<Option<Instant>> = const { Cell::new(None) });
    if IDLE_SINCE.replace(Some(Instant::now())).is_none() {
        while IDLE_SINCE.get().is_some_and(|since| since.elapsed() < WORKER_SPIN) {
            if rayon::yield_now() != Some(rayon::Yield::Executed) {
                std::thread::yield_now();
            }
        }
        IDLE_SINCE.set(None);
    }
}
