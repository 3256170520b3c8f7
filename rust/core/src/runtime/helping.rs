//! Lets the threads that have no piece of a loop left join the loops within the pieces of the others.
//!
//! A frame has only a few large tiles. They differ in their work, and processors in their speed, so without
//! help every frame would take as long as its slowest thread.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Condvar, Mutex, PoisonError, RwLock, TryLockError};
use std::time::{Duration, Instant};

use super::interrupt::poll_interrupt;

/// How long a thread spins for work before it sleeps: about one small piece.
const SPIN: Duration = Duration::from_millis(1);

/// Does one piece of a loop, and says whether there was one. It is told whether its thread began the loop.
pub(super) type Step<'a> = &'a (dyn Fn(bool) -> bool + Sync);

/// The loop that one thread runs within its piece.
#[derive(Default)]
struct InnerLoop {
    /// Set only during [`Team::run_inner`]. Each helper holds the lock while it works.
    step: RwLock<Option<Step<'static>>>,
    has_pieces: AtomicBool,
    /// What unwound a helper. The loop then lacks a result, so its own thread must unwind too.
    failure: Mutex<Option<Box<dyn Any + Send>>>,
}

/// The threads that share one outer loop. Its members are numbered from 0.
pub(super) struct Team {
    inner_loops: Vec<InnerLoop>,
    /// The members that may still take a piece of the outer loop.
    busy: AtomicUsize,
    sleepers: AtomicUsize,
    sleep: Mutex<()>,
    changed: Condvar,
}

impl Team {
    /// The caller is in the outer loop from the start.
    pub fn of(members: usize) -> Self {
        Self {
            inner_loops: (0..members).map(|_| InnerLoop::default()).collect(),
            busy: AtomicUsize::new(1),
            sleepers: AtomicUsize::new(0),
            sleep: Mutex::default(),
            changed: Condvar::new(),
        }
    }

    /// Runs a loop within the piece of `member`, with whoever helps.
    #[allow(
        unsafe_code,
        reason = "rayon lends borrowed work to its own threads only, and the caller helps too"
    )]
    pub fn run_inner(&self, member: usize, step: Step) {
        let inner = &self.inner_loops[member];
        let close = OnDrop(|| inner.replace(None));
        // SAFETY: helpers use the reference only while they hold the read lock. `close` takes the write lock and
        // removes the reference before this function returns or unwinds.
        inner.replace(Some(unsafe { std::mem::transmute::<Step<'_>, Step<'static>>(step) }));
        inner.has_pieces.store(true, SeqCst);
        self.wake_sleepers();
        run_on_caller(step);
        drop(close);
        if let Some(failure) = inner.failure.lock().unwrap_or_else(PoisonError::into_inner).take() {
            resume_unwind(failure);
        }
    }

    /// A worker counts only from when it arrives, so that nobody waits here for one that is late.
    pub fn enter_outer(&self) {
        self.busy.fetch_add(1, SeqCst);
    }

    /// Each member calls this once, when it takes no more pieces of the outer loop.
    pub fn leave_outer(&self) {
        if self.busy.fetch_sub(1, SeqCst) == 1 {
            self.wake_sleepers();
        }
    }

    /// Helps until the outer loop is done. Returns the longest that one yield of the processor took.
    pub fn help(&self) -> Duration {
        let has_pieces = |inner: &&InnerLoop| inner.has_pieces.load(SeqCst);
        let is_done = || self.busy.load(SeqCst) == 0;
        let is_called = || is_done() || self.inner_loops.iter().any(|inner| has_pieces(&inner));
        let mut longest_yield = Duration::ZERO;
        while !is_done() {
            longest_yield = longest_yield.max(spin_until(is_called));
            if !is_called() {
                let asleep = self.sleep.lock().unwrap_or_else(PoisonError::into_inner);
                self.sleepers.fetch_add(1, SeqCst);
                drop(self.changed.wait_while(asleep, |()| !is_called()));
                self.sleepers.fetch_sub(1, SeqCst);
            }
            self.inner_loops.iter().filter(has_pieces).for_each(InnerLoop::join);
        }
        longest_yield
    }

    fn wake_sleepers(&self) {
        if self.sleepers.load(SeqCst) > 0 {
            // Whoever is about to sleep holds the lock, and would miss the call.
            drop(self.sleep.lock());
            self.changed.notify_all();
        }
    }
}

impl InnerLoop {
    /// Waits for the helpers' last pieces first.
    fn replace(&self, step: Option<Step<'static>>) {
        self.has_pieces.store(false, SeqCst);
        spin_until(|| !matches!(self.step.try_write(), Err(TryLockError::WouldBlock)));
        *self.step.write().unwrap_or_else(PoisonError::into_inner) = step;
    }

    fn join(&self) {
        let Ok(open) = self.step.try_read() else { return };
        let Some(step) = *open else { return };
        while self.has_pieces.load(SeqCst) {
            let more = catch_unwind(AssertUnwindSafe(|| step(false))).unwrap_or_else(|failure| {
                *self.failure.lock().unwrap_or_else(PoisonError::into_inner) = Some(failure);
                false
            });
            if !more {
                self.has_pieces.store(false, SeqCst);
            }
        }
    }
}

/// Takes steps on this thread until there is none left.
pub(super) fn run_on_caller(step: &dyn Fn(bool) -> bool) {
    while step(true) {
        poll_interrupt();
    }
}

/// Spins for at most [`SPIN`], and returns the longest that one yield took.
pub(super) fn spin_until(done: impl Fn() -> bool) -> Duration {
    let mut longest = Duration::ZERO;
    if done() {
        return longest;
    }
    let start = Instant::now();
    while !done() && start.elapsed() < SPIN {
        let before = Instant::now();
        std::thread::yield_now();
        longest = longest.max(before.elapsed());
    }
    longest
}

/// Runs its function when dropped, so on unwinding too.
pub(super) struct OnDrop<F: FnMut()>(pub F);

impl<F: FnMut()> Drop for OnDrop<F> {
    fn drop(&mut self) {
        self.0();
    }
}
