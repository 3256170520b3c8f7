use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use crate::runtime::contention::Contention;
use crate::runtime::pool::Pool;

#[test]
fn a_loop_that_starts_in_a_pause_gets_its_workers_when_that_ends() {
    let (pause, patience) = (Duration::from_millis(20), Duration::from_secs(30));
    let (mut contention, start, helped) = (Contention::default(), Instant::now(), AtomicBool::new(false));
    contention.record(pause, 1, start);
    Pool::new(1).unwrap().share(&mut contention, 2, &|is_caller| {
        if !is_caller {
            assert!(start.elapsed() >= pause);
            helped.store(true, Relaxed);
        }
        !helped.load(Relaxed) && start.elapsed() < patience
    });
    assert!(helped.into_inner());
}
