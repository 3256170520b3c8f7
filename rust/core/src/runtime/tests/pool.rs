use std::collections::HashSet;
use std::panic::{catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Barrier, Mutex};
use std::time::{Duration, Instant};

use crate::runtime::contention::Contention;
use crate::runtime::helping::Step;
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

/// Two threads take a piece each. One is done at once. The other waits for `pause`, and runs `inner` within its own.
fn with_one_long_piece(of_caller: bool, pause: Duration, inner: Step) {
    let (both_have_a_piece, taken) = (Barrier::new(2), [false, true].map(|_| AtomicBool::new(false)));
    Arc::new(Pool::new(1).unwrap()).share(&mut Contention::default(), 2, &|is_caller| {
        if taken[usize::from(is_caller)].swap(true, Relaxed) {
            return false;
        }
        both_have_a_piece.wait();
        if is_caller == of_caller {
            std::thread::sleep(pause);
            run_shared(100, inner);
        }
        true
    });
}

#[test]
fn a_thread_that_is_done_helps_the_other_whether_it_spins_or_sleeps() {
    for (of_caller, pause) in [(true, 0), (false, 0), (true, 20), (false, 20)] {
        let (start, patience, helped) = (Instant::now(), Duration::from_secs(30), AtomicBool::new(false));
        with_one_long_piece(of_caller, Duration::from_millis(pause), &|began_it| {
            helped.fetch_or(!began_it, Relaxed);
            !helped.load(Relaxed) && start.elapsed() < patience
        });
        assert!(helped.into_inner());
    }
}

#[test]
fn a_failure_on_either_side_of_an_inner_loop_reaches_the_caller_after_the_other_side_is_done() {
    for (of_caller, helper_fails) in [(true, true), (false, true), (true, false), (false, false)] {
        let (both_are_in, finished) = (Barrier::new(2), AtomicBool::new(false));
        let inner = |began_it: bool| {
            both_are_in.wait();
            if began_it != helper_fails {
                resume_unwind(Box::new("failed"));
            }
            std::thread::sleep(Duration::from_millis(20));
            finished.store(true, Relaxed);
            false
        };
        let attempt = catch_unwind(|| with_one_long_piece(of_caller, Duration::ZERO, &inner));
        assert_eq!(attempt.unwrap_err().downcast_ref(), Some(&"failed"));
        assert!(finished.into_inner());
    }
}
