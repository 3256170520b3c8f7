//! The settings that hold for a whole process: the threads, the instruction set and the check for Ctrl-C.

use std::cell::Cell;
use std::collections::HashSet;
use std::panic::catch_unwind;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

use rakelight_core::Plane;
use rakelight_core::runtime::parallel::{Interrupted, set_interrupt_check, set_threads, threads, work_alone};
use rakelight_core::runtime::simd::{level_name, levels, set_level};
use rakelight_core::surface::{Surface, height};

/// How long a test waits for what must happen, even on a busy machine.
const PATIENCE: Duration = Duration::from_secs(8);

/// Keeps the other tests waiting, and sets the number of threads.
fn with_threads(count: usize) -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    let turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    set_threads(count);
    turn
}

/// A loop of eight pieces. Each calls `visit`, and sleeps so that other threads have time to join.
fn slow_loop(visit: impl Fn() + Sync) {
    Plane::from_fn([8 * 16, 2048], |y, x| {
        if x == 0 && y % 16 == 0 {
            visit();
            thread::sleep(Duration::from_millis(1));
        }
        0.0
    });
}

fn threads_of_a_loop() -> HashSet<ThreadId> {
    let seen = Mutex::new(HashSet::new());
    slow_loop(|| _ = seen.lock().unwrap().insert(thread::current().id()));
    seen.into_inner().unwrap()
}

fn this_thread() -> HashSet<ThreadId> {
    HashSet::from([thread::current().id()])
}

/// The pool gives up its workers for a while if the processors are busy, so one loop proves nothing.
#[track_caller]
fn assert_soon(mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < PATIENCE);
    }
}

#[test]
fn loops_use_as_many_threads_as_are_set_and_no_more() {
    for count in [2, 1, 3, 2] {
        let (_turn, mut seen) = (with_threads(count), HashSet::new());
        assert_eq!(threads(), count);
        assert_soon(|| {
            let now = threads_of_a_loop();
            seen.extend(now.iter().copied());
            now.len() >= count
        });
        // The workers stay from one loop to the next.
        seen.extend(threads_of_a_loop());
        assert!(seen.len() == count && seen.is_superset(&this_thread()));
    }
}

#[test]
fn by_default_there_is_a_thread_for_each_processor() {
    let _turn = with_threads(0);
    assert_eq!(threads(), thread::available_parallelism().unwrap().get());
}

#[test]
fn loops_within_a_loop_use_the_same_threads_and_no_more() {
    let _turn = with_threads(3);
    let seen = Mutex::new(HashSet::new());
    assert_soon(|| {
        slow_loop(|| {
            let used = threads_of_a_loop();
            seen.lock().unwrap().extend(used);
        });
        seen.lock().unwrap().len() >= 3
    });
    assert_eq!(seen.into_inner().unwrap().len(), 3);
}

#[test]
fn a_thread_that_works_alone_gets_no_workers() {
    let _turn = with_threads(2);
    let alone = thread::spawn(|| {
        work_alone();
        threads_of_a_loop() == this_thread()
    });
    assert!(alone.join().unwrap());
}

#[cfg(target_os = "linux")]
#[test]
fn workers_leave_one_processor_to_the_caller() {
    let processors = || rustix::thread::sched_getaffinity(None).unwrap().count();
    let (all, caller) = (processors(), thread::current().id());
    // Another number of threads makes a new pool.
    for count in [4, 2] {
        let _turn = with_threads(count);
        assert_soon(|| {
            let of_worker = Mutex::new(None);
            slow_loop(|| {
                if thread::current().id() != caller {
                    *of_worker.lock().unwrap() = Some(processors());
                }
            });
            let of_worker = of_worker.into_inner().unwrap();
            of_worker.inspect(|&found| assert_eq!(found, (all - 1).max(1))).is_some()
        });
    }
    assert_eq!(processors(), all);
}

#[test]
fn an_interrupt_is_asked_for_ten_times_a_second_and_stops_a_call() {
    thread_local! {
        static STOP: Cell<bool> = const { Cell::new(false) };
        static ASKED: Cell<u128> = const { Cell::new(0) };
    }
    let (_turn, start) = (with_threads(2), Instant::now());
    set_interrupt_check(|| {
        ASKED.set(ASKED.get() + 1);
        STOP.get()
    });
    slow_loop(|| ());
    assert!((1..=1 + start.elapsed().as_millis() / 100).contains(&ASKED.get()));

    STOP.set(true);
    thread::sleep(Duration::from_millis(101));
    assert_soon(|| catch_unwind(|| slow_loop(|| ())).is_err_and(|payload| payload.is::<Interrupted>()));
    STOP.set(false);
    assert_soon(|| threads_of_a_loop().len() == 2);
}

#[test]
fn a_height_is_the_same_on_any_threads_and_nearly_so_at_every_level() {
    let slope = Plane::from_fn([150, 301], |y, x| (0.01 * (y * x) as f32).sin());
    let integrated = || {
        let mut out = Plane::scratch(slope.shape());
        height(Surface::new(slope.view(), slope.view(), slope.view(), None).unwrap(), &mut out).unwrap();
        out
    };
    let _turn = with_threads(1);
    let expected = integrated();
    set_threads(3);
    assert_eq!(integrated()[..], expected[..]);

    assert_eq!((levels()[0], levels().last()), (level_name(), Some(&"baseline")));
    assert!(!set_level("abacus"));
    // The best comes last, so that it stays.
    for level in levels().into_iter().rev() {
        assert!(set_level(level) && level_name() == level);
        assert!(integrated().iter().zip(&expected[..]).all(|(a, b)| (a - b).abs() < 1e-3), "{level}");
    }
}
