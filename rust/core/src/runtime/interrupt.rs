//! Stopping a long call, as on Ctrl-C.

use std::cell::Cell;
use std::panic::resume_unwind;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

/// Often enough to feel immediate. Asking takes Python's lock, so it is not done for every piece of work.
const POLL_PERIOD: Duration = Duration::from_millis(100);

static SHOULD_STOP: OnceLock<fn() -> bool> = OnceLock::new();

thread_local! {
    static LAST_POLL: Cell<Option<Instant>> = const { Cell::new(None) };
}

/// The payload that unwinds a call which [`set_interrupt_check`]'s function has stopped.
pub struct Interrupted;

/// Installs a function that long calls ask, ten times a second and on the calling thread,
/// whether to stop. They stop by unwinding with [`Interrupted`].
pub fn set_interrupt_check(should_stop: fn() -> bool) {
    SHOULD_STOP.get_or_init(|| should_stop);
}

pub(crate) fn poll_interrupt() {
    let Some(should_stop) = SHOULD_STOP.get() else { return };
    let is_caller = rayon::current_thread_index().is_none();
    if is_caller && LAST_POLL.get().is_none_or(|at| at.elapsed() > POLL_PERIOD) {
        LAST_POLL.set(Some(Instant::now()));
        if should_stop() {
            resume_unwind(Box::new(Interrupted));
        }
    }
}
