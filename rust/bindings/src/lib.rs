//! The extension `rakelight._core`: it checks arrays, releases the GIL, calls the core and maps errors.
//!
//! Each file here has its type stubs under the same name in `python/rakelight/_core/`.

mod acquisition;
mod archive;
mod arrays;
mod checks;
mod classes;
mod features;
mod filter;
mod inspect;
mod network;
mod recognize;
mod runtime;
mod samples;
mod scenes;
mod segment;
mod source;
mod stack;
mod stats;
mod stereo;
mod surface;

use pyo3::prelude::*;

#[pymodule]
fn _core(module: &Bound<PyModule>) -> PyResult<()> {
    acquisition::register(module)?;
    archive::register(module)?;
    arrays::register(module)?;
    checks::register(module)?;
    features::register(module)?;
    filter::register(module)?;
    inspect::register(module)?;
    network::register(module)?;
    recognize::register(module)?;
    runtime::register(module)?;
    samples::register(module)?;
    scenes::register(module)?;
    segment::register(module)?;
    stack::register(module)?;
    stats::register(module)?;
    stereo::register(module)?;
    surface::register(module)?;
    Ok(())
}
