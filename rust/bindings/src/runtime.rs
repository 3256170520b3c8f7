//! Running the core without the GIL: errors, Ctrl-C, threads and the SIMD level.

use std::cell::RefCell;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use pyo3::exceptions::{PyKeyboardInterrupt, PyMemoryError, PyValueError};
use pyo3::prelude::*;
use rakelight_core::Error;
use rakelight_core::runtime::memory::OutOfMemory;
use rakelight_core::runtime::{parallel, simd};

pyo3::create_exception!(
    rakelight,
    InputError,
    PyValueError,
    "Input that is broken or ambiguous. The message names the cause."
);

thread_local! {
    /// What a signal's handler raised during the present call.
    static RAISED: RefCell<Option<PyErr>> = const { RefCell::new(None) };
}

pub fn watch_signals() {
    parallel::set_interrupt_check(|| {
        RAISED.set(Python::try_attach(|py| py.check_signals().err()).flatten());
        RAISED.with_borrow(Option::is_some)
    });
}

pub fn refusal(error: Error) -> PyErr {
    InputError::new_err(error.to_string())
}

/// Runs `work` without the GIL. A refusal, a signal and a lack of memory each become their exception.
pub fn run<T: Send>(py: Python, work: impl FnOnce() -> Result<T, Error> + Send) -> PyResult<T> {
    match py.detach(|| catch_unwind(AssertUnwindSafe(work))) {
        Ok(result) => result.map_err(refusal),
        Err(payload) if payload.is::<parallel::Interrupted>() => {
            Err(RAISED.take().unwrap_or_else(|| PyKeyboardInterrupt::new_err(())))
        }
        Err(payload) => match payload.downcast::<OutOfMemory>() {
            Ok(wanted) => Err(PyMemoryError::new_err(wanted.to_string())),
            Err(payload) => resume_unwind(payload),
        },
    }
}

/// The most threads that a call uses.
///
/// Example:
///     >>> rl.get_threads() >= 1
///     True
#[pyfunction]
fn threads() -> usize {
    parallel::threads()
}

#[pyfunction]
fn set_threads(count: usize) {
    parallel::set_threads(count);
}

#[pyfunction]
fn work_alone() {
    parallel::work_alone();
}

/// The instruction sets that this processor runs, the best first.
#[pyfunction]
fn simd_levels() -> Vec<&'static str> {
    simd::levels()
}

/// The instruction set in use.
#[pyfunction]
fn simd_level() -> &'static str {
    simd::level_name()
}

#[pyfunction]
fn set_simd_level(name: &str) -> bool {
    simd::set_level(name)
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(threads, module)?)?;
    module.add_function(wrap_pyfunction!(set_threads, module)?)?;
    module.add_function(wrap_pyfunction!(work_alone, module)?)?;
    module.add_function(wrap_pyfunction!(simd_levels, module)?)?;
    module.add_function(wrap_pyfunction!(simd_level, module)?)?;
    module.add_function(wrap_pyfunction!(set_simd_level, module)?)?;
    module.add("InputError", module.py().get_type::<InputError>())?;
    module.add("VERSION", env!("CARGO_PKG_VERSION"))?;
    watch_signals();
    Ok(())
}
