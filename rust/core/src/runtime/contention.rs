//! Uses fewer threads while other processes want the processors.
//!
//! On an idle machine a thread that is woken, or that yields, runs again within microseconds. If it takes a
//! whole time slice, another process has the processor, and more threads only add switches and waiting.

use std::time::{Duration, Instant};

/// Longer than any wake-up on an idle machine, and shorter than the usual time slices.
const LONG_DELAY: Duration = Duration::from_millis(1);
/// Threads are given up for so many times the delay: after the first delay in a row, the second, and any later.
/// One alone is often a passing task of the system. With the last, trying them again loses at most 2.5%.
const PAUSES_PER_DELAY: [u32; 3] = [1, 6, 40];
/// A delay is in a row with the last if it comes this soon after that one's pause.
const IN_A_ROW: Duration = Duration::from_millis(20);
/// A process that was suspended has seen a very long delay, which says nothing of the future.
const LONGEST_PAUSE: Duration = Duration::from_millis(500);

/// What recent delays have shown.
#[derive(Debug, Default)]
pub(super) struct Contention {
    /// The most workers to use, and until when.
    limit: Option<(usize, Instant)>,
    /// How many delays came in a row before the last.
    repeats: usize,
}

impl Contention {
    /// How many of `workers` are worth waking.
    pub fn allowed(&self, workers: usize, now: Instant) -> usize {
        self.limit.filter(|&(_, until)| now < until).map_or(workers, |(limit, _)| limit.min(workers))
    }

    /// When all the workers are worth waking again; `None` if they are now.
    pub fn end_of_pause(&self, now: Instant) -> Option<Instant> {
        self.limit.map(|(_, until)| until).filter(|&until| now < until)
    }

    /// Halves the workers for a while, if a loop that could use `workers` had to wait for a processor.
    pub fn record(&mut self, delay: Duration, workers: usize, now: Instant) {
        if delay > LONG_DELAY {
            let again = self.limit.is_some_and(|(_, until)| now < until + delay + IN_A_ROW);
            self.repeats = if again { (self.repeats + 1).min(PAUSES_PER_DELAY.len() - 1) } else { 0 };
            let pause = (delay * PAUSES_PER_DELAY[self.repeats]).min(LONGEST_PAUSE);
            self.limit = Some((workers / 2, now + pause));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_delay_halves_the_workers_and_for_longer_if_it_repeats() {
        let (mut contention, start) = (Contention::default(), Instant::now());
        let after = |milliseconds| start + Duration::from_millis(milliseconds);
        contention.record(Duration::from_micros(200), 7, start);
        assert_eq!(contention.allowed(7, start), 7);
        for (time, until) in [(0, 3), (10, 28), (40, 160), (170, 290), (400, 403)] {
            contention.record(Duration::from_millis(3), 7, after(time));
            assert_eq!([until - 1, until + 1].map(|time| contention.allowed(7, after(time))), [3, 7]);
            let ends = [until - 1, until + 1].map(|time| contention.end_of_pause(after(time)));
            assert_eq!(ends, [Some(after(until)), None]);
        }
        contention.record(Duration::from_secs(60), 1, start);
        assert_eq!([499, 501].map(|time| contention.allowed(1, after(time))), [0, 1]);
    }
}
