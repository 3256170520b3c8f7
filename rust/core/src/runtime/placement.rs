//! Keeps worker threads off the caller's processor.
//!
//! Linux often wakes a thread beside its waker and moves it some milliseconds later, when a frame is done.

pub(crate) use platform::Placement;

#[cfg(target_os = "linux")]
mod platform {
    use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

    use rustix::thread::{CpuSet, Pid, gettid, sched_getaffinity, sched_getcpu, sched_setaffinity};

    pub struct Placement {
        workers: Vec<Pid>,
        avoided: AtomicUsize,
    }

    impl Placement {
        pub fn of(pool: &rayon::ThreadPool) -> Self {
            Self { workers: pool.broadcast(|_| gettid()), avoided: AtomicUsize::new(usize::MAX) }
        }

        pub fn keep_clear_of_caller(&self) {
            let here = sched_getcpu();
            if self.avoided.swap(here, Relaxed) == here || here >= CpuSet::MAX_CPU {
                return;
            }
            let Ok(mut allowed) = sched_getaffinity(None) else { return };
            if allowed.count() > 1 {
                allowed.unset(here);
            }
            for &worker in &self.workers {
                let _ = sched_setaffinity(Some(worker), &allowed); // a refusal only costs speed
            }
        }
    }
}

#[cfg(not(target_os = "linux"))]
mod platform {
    pub struct Placement;

    impl Placement {
        pub fn of(_: &rayon::ThreadPool) -> Self {
            Self
        }

        pub fn keep_clear_of_caller(&self) {}
    }
}
