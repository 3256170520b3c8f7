use std::collections::HashSet;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use crate::runtime::contention::Contention;
use crate::runtime::pool::{Pool, run_shared};

#[test]
fn a_loop_that_starts_in_a_pause_gets_its_workers_when_that_ends() {
    let (pause, patience) = (Duration::from_millis(20), Duration::from_secs(30));
    let (mut contention, start, helped) = (Contention::default(), Instant::now(), AtomicBool::new(false));
    contention.record(pause, 1, start);
    Arc::new(Pool::new(1).unwrap()).share(&mut contention, 2, &|is_caller| {
        if !is_caller {
            assert!(start.elapsed() >= pause);
            helped.store(true, Relaxed);
        }
        !helped.load(Relaxed) && start.elapsed() < patience
    });
    assert!(helped.into_inner());
}

#[test]
fn threads_that_a_short_loop_leaves_over_join_the_loops_within_it() {
    let (start, patience) = (Instant::now(), Duration::from_secs(30));
    let (pieces_taken, seen) = (AtomicUsize::new(0), Mutex::new(HashSet::new()));
    // No inner loop ends before all six threads are at work in one.
    let inner = |_| {
        let mut seen = seen.lock().unwrap();
        seen.insert(std::thread::current().id());
        seen.len() < 6 && start.elapsed() < patience
    };
    Arc::new(Pool::new(5).unwrap()).share(&mut Contention::default(), 2, &|_| {
        let has_piece = pieces_taken.fetch_add(1, Relaxed) < 2;
        if has_piece {
            run_shared(100, &inner);
        }
        has_piece
    });
    assert_eq!(seen.into_inner().unwrap().len(), 6);
}
