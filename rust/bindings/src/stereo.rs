//! Photometric stereo.

use numpy::{IntoPyArray, PyArray3};
use pyo3::prelude::*;
use rakelight_core::stereo::{self, Fields, Method};

use crate::arrays::*;
use crate::runtime::{InputError, refusal, run};
use crate::stack::{StackArg, lights};

#[pyfunction]
fn check_lights(vectors: PlaneArg) -> PyResult<()> {
    stereo::check_lights(&lights(&vectors)?).map_err(refusal)
}

#[pyfunction]
fn lamp_gains(py: Python, stack: StackArg, vectors: PlaneArg, inside: MaskArg) -> PyResult<Vec<f32>> {
    let (stack, lights, mask) = (stack.get()?, lights(&vectors)?, mask(&inside)?);
    run(py, || stereo::lamp_gains(&stack, &lights, mask))
}

#[pyfunction]
fn lighting_trend<'py>(
    py: Python<'py>,
    stack: StackArg,
    inside: MaskArg,
    nodes: usize,
) -> PyResult<Bound<'py, PyArray3<f32>>> {
    let (stack, mask) = (stack.get()?, mask(&inside)?);
    Ok(run(py, || stereo::lighting_trend(&stack, mask, nodes))?.into_pyarray(py))
}

/// `fields` takes p, q, albedo and, with more than three lights, the residual.
#[pyfunction]
fn recover(
    py: Python,
    stack: StackArg,
    vectors: PlaneArg,
    inside: MaskArg,
    method: &str,
    mut fields: Out,
    mut valid: Out<u16>,
) -> PyResult<()> {
    let method = match method {
        "simple" => Method::Simple,
        "least_squares" => Method::LeastSquares,
        "robust" => Method::Robust,
        _ => return Err(InputError::new_err(format!("there is no method {method:?}"))),
    };
    let (stack, lights, mask) = (stack.get()?, lights(&vectors)?, mask(&inside)?);
    let mut planes = flat_mut(&mut fields)?.chunks_mut(stack.pixels());
    let [p, q, albedo, residual] = [(); 4].map(|_| planes.next().unwrap_or_default());
    let out = Fields { p, q, albedo, residual, valid: flat_mut(&mut valid)? };
    run(py, || stereo::recover(&stack, &lights, mask, method, out))
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(check_lights, module)?)?;
    module.add_function(wrap_pyfunction!(lamp_gains, module)?)?;
    module.add_function(wrap_pyfunction!(lighting_trend, module)?)?;
    module.add_function(wrap_pyfunction!(recover, module)?)?;
    Ok(())
}
