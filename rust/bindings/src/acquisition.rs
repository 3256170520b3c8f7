//! What stored levels mean, and the corrections of a rig.

use ndarray::{Array2, Axis};
use numpy::{IntoPyArray, PyArray2, PyArray3, PyReadonlyArray1, PyReadonlyArray3, PyReadonlyArray4};
use pyo3::prelude::*;
use rakelight_core::Shape;
use rakelight_core::image::Response;
use rakelight_core::source::{self, Acquisition, Lamp, Rig};

use crate::arrays::*;
use crate::runtime::refusal;
use crate::source::{AcquisitionFields, LampArg, acquisition, acquisition_fields, lamps};

fn acquisitions(known: &[Bound<PyAny>]) -> PyResult<Vec<Acquisition>> {
    known.iter().map(acquisition).collect()
}

#[pyfunction]
fn acquisition_at_depth(known: Vec<Bound<PyAny>>, bits: u8) -> PyResult<AcquisitionFields> {
    Ok(acquisition_fields(Acquisition::at_depth(&acquisitions(&known)?, bits)))
}

#[pyfunction]
fn acquisition_of_array(known: Vec<Bound<PyAny>>, bits: u8) -> PyResult<AcquisitionFields> {
    Ok(acquisition_fields(Acquisition::of_array(&acquisitions(&known)?, bits)))
}

/// `levels` has photographs, rows, columns and channels.
#[pyfunction]
fn shown_white_level(
    py: Python,
    levels: PyReadonlyArray4<u16>,
    #[pyo3(from_py_with = acquisition)] known: Acquisition,
    guess: bool,
) -> PyResult<Option<f64>> {
    let photographs: Vec<_> = strided(&levels)?.into_axis_iter(Axis(0)).collect();
    Ok(py.detach(|| known.with_white_level(&photographs, guess).white_level))
}

#[pyfunction]
fn white_level(
    sample: PyReadonlyArray1<u16>,
    peak: u16,
    is_srgb: bool,
    guess: bool,
) -> PyResult<Option<f64>> {
    let response = if is_srgb { Response::Srgb } else { Response::Linear };
    Ok(source::white_level(flat(&sample)?, peak, response, guess))
}

#[pyfunction]
fn stated_white_level(stated: f64, sample: PyReadonlyArray1<u16>) -> PyResult<f64> {
    Ok(source::stated_white_level(stated, flat(&sample)?))
}

/// Of Python's `Rig`, what its lamps are corrected by.
#[derive(FromPyObject)]
struct RigArg<'py> {
    #[pyo3(from_py_with = lamps)]
    lights: Vec<Lamp>,
    gains: Option<Vec<f32>>,
    flat_field: Option<PyReadonlyArray3<'py, f32>>,
    shape: Option<Shape>,
    ambient: f32,
}

impl RigArg<'_> {
    fn get(self) -> PyResult<Rig> {
        let Self { lights, gains, flat_field, shape, ambient } = self;
        let flat_field = flat_field.as_ref().map(strided).transpose()?.map(|grids| grids.to_owned());
        Ok(Rig { lamps: lights, gains, flat_field, shape, ambient, ..Rig::default() })
    }
}

#[pyfunction]
fn rig_vectors<'py>(py: Python<'py>, rig: RigArg) -> PyResult<Bound<'py, PyArray2<f32>>> {
    let vectors: Vec<[f32; 3]> = rig.get()?.vectors().iter().map(|light| light.0).collect();
    Ok(Array2::from(vectors).into_pyarray(py))
}

#[pyfunction]
fn rig_falloff<'py>(
    py: Python<'py>,
    rig: RigArg,
    shape: Shape,
    pixel_size: Option<f64>,
) -> PyResult<Option<Bound<'py, PyArray3<f32>>>> {
    Ok(rig.get()?.falloff(shape, pixel_size).map_err(refusal)?.map(|grids| grids.into_pyarray(py)))
}

#[pyfunction]
fn falloff_on_a_plane(
    py: Python<'_>,
    lamp: LampArg,
    nearness: f64,
    nodes: Shape,
    shape: Shape,
) -> Bound<'_, PyArray2<f64>> {
    source::falloff_on_a_plane(&lamp.into(), nearness, nodes, shape).into_pyarray(py)
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(acquisition_at_depth, module)?)?;
    module.add_function(wrap_pyfunction!(acquisition_of_array, module)?)?;
    module.add_function(wrap_pyfunction!(shown_white_level, module)?)?;
    module.add_function(wrap_pyfunction!(white_level, module)?)?;
    module.add_function(wrap_pyfunction!(stated_white_level, module)?)?;
    module.add_function(wrap_pyfunction!(rig_vectors, module)?)?;
    module.add_function(wrap_pyfunction!(rig_falloff, module)?)?;
    module.add_function(wrap_pyfunction!(falloff_on_a_plane, module)?)
}
