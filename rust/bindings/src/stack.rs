//! Captures: decoding, and photometric stereo.

use numpy::{IntoPyArray, PyArray2, PyArray3, PyReadonlyArray3, ToPyArray};
use pyo3::prelude::*;
use rakelight_core::capture::{self, Levels, Light, Stack};
use rakelight_core::surface::{self, Fields, Method};

use crate::arrays::*;
use crate::runtime::{InputError, refusal, run};

#[derive(FromPyObject)]
pub enum LevelsArg<'py> {
    F32(PyReadonlyArray3<'py, f32>),
    U8(PyReadonlyArray3<'py, u8>),
    U16(PyReadonlyArray3<'py, u16>),
}

impl LevelsArg<'_> {
    fn get(&self) -> PyResult<(Levels<'_>, (usize, usize, usize))> {
        Ok(match self {
            Self::F32(array) => (Levels::F32(flat(array)?), strided(array)?.dim()),
            Self::U8(array) => (Levels::U8(flat(array)?), strided(array)?.dim()),
            Self::U16(array) => (Levels::U16(flat(array)?), strided(array)?.dim()),
        })
    }
}

/// The levels, their encoding, whether they saturate, a dark frame and a flat field.
#[derive(FromPyObject)]
pub struct StackArg<'py>(
    LevelsArg<'py>,
    EncodingArg,
    bool,
    Option<PlaneArg<'py>>,
    Option<PyReadonlyArray3<'py, f32>>,
);

impl StackArg<'_> {
    fn get(&self) -> PyResult<Stack<'_>> {
        let (levels, (count, rows, cols)) = self.0.get()?;
        let mut stack = Stack::new(levels, count, [rows, cols], self.1.get()).map_err(refusal)?;
        if self.2 {
            stack = stack.saturating();
        }
        if let Some(dark) = &self.3 {
            stack = stack.with_dark(view(dark)?).map_err(refusal)?;
        }
        if let Some(falloff) = &self.4 {
            stack = stack.with_falloff(strided(falloff)?).map_err(refusal)?;
        }
        Ok(stack)
    }
}

pub fn lights(vectors: &PlaneArg) -> PyResult<Vec<Light>> {
    Ok(flat(vectors)?.as_chunks().0.iter().copied().map(Light).collect())
}

#[pyfunction]
pub fn check_lights(vectors: PlaneArg) -> PyResult<()> {
    surface::check_lights(&lights(&vectors)?).map_err(refusal)
}

#[pyfunction]
pub fn decode_stack(py: Python, stack: StackArg, first: usize, last: usize, mut out: Out) -> PyResult<()> {
    let (stack, out) = (stack.get()?, flat_mut(&mut out)?);
    run(py, || stack.decode_into(first..last, out))
}

#[pyfunction]
pub fn gather<'py>(
    py: Python<'py>,
    stack: StackArg,
    pixels: numpy::PyReadonlyArray1<usize>,
) -> PyResult<Bound<'py, PyArray2<f32>>> {
    let (stack, pixels) = (stack.get()?, flat(&pixels)?);
    Ok(run(py, || stack.gather(pixels))?.view().array().to_pyarray(py))
}

#[derive(FromPyObject)]
pub enum GreyOut<'py> {
    U16(Out<'py, u16>),
    F32(Out<'py>),
}

#[pyfunction]
pub fn luminance(
    py: Python,
    rgb: LevelsArg,
    encoding: EncodingArg,
    weights: [f32; 3],
    mut out: GreyOut,
) -> PyResult<()> {
    let (rgb, encoding) = (rgb.get()?.0, encoding.get());
    match &mut out {
        GreyOut::U16(out) => {
            flat_mut(out).and_then(|out| run(py, || capture::luminance(rgb, encoding, weights, out)))
        }
        GreyOut::F32(out) => {
            flat_mut(out).and_then(|out| run(py, || capture::luminance(rgb, encoding, weights, out)))
        }
    }
}

#[pyfunction]
pub fn lamp_gains(py: Python, stack: StackArg, vectors: PlaneArg, inside: MaskArg) -> PyResult<Vec<f32>> {
    let (stack, lights, mask) = (stack.get()?, lights(&vectors)?, mask(&inside)?);
    run(py, || surface::lamp_gains(&stack, &lights, mask))
}

#[pyfunction]
pub fn lighting_trend<'py>(
    py: Python<'py>,
    stack: StackArg,
    inside: MaskArg,
    nodes: usize,
) -> PyResult<Bound<'py, PyArray3<f32>>> {
    let (stack, mask) = (stack.get()?, mask(&inside)?);
    Ok(run(py, || surface::lighting_trend(&stack, mask, nodes))?.into_pyarray(py))
}

/// `fields` takes p, q, albedo and, with more than three lights, the residual.
#[pyfunction]
pub fn recover(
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
    run(py, || surface::recover(&stack, &lights, mask, method, out))
}
