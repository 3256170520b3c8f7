//! Rendering, height and roughness.

use pyo3::prelude::*;
use pyo3::types::{IntoPyDict, PyDict};
use rakelight_core::image::Light;
use rakelight_core::surface::{self, Camera, Shadows};

use crate::arrays::*;
use crate::runtime::run;

#[pyclass(frozen, module = "rakelight._core")]
pub struct Relief(surface::Relief);

#[pymethods]
impl Relief {
    #[new]
    fn new(py: Python, height: PlaneArg, inside: MaskArg) -> PyResult<Self> {
        let (height, mask) = (view(&height)?, mask(&inside)?);
        run(py, || Ok(Self(surface::Relief::new(height, mask))))
    }
}

#[pyfunction]
fn render(
    py: Python,
    surface: SurfaceArg,
    light: [f32; 3],
    clip: bool,
    relief: Option<&Relief>,
    mut out: Out,
) -> PyResult<()> {
    let shadows =
        relief.map_or(if clip { Shadows::Own } else { Shadows::None }, |relief| Shadows::Cast(&relief.0));
    let (surface, out) = (surface.get()?, flat_mut(&mut out)?);
    run(py, || surface::render(surface, Light(light), shadows, out))
}

#[pyfunction]
fn photograph(
    py: Python,
    surface: SurfaceArg,
    relief: &Relief,
    light: [f32; 3],
    camera: [f32; 5],
    seed: u32,
    mut out: Out,
) -> PyResult<()> {
    let [gloss, shininess, bounce, blur, noise] = camera;
    let (surface, camera, out) =
        (surface.get()?, Camera { gloss, shininess, bounce, blur, noise }, flat_mut(&mut out)?);
    run(py, || surface::photograph(surface, &relief.0, Light(light), camera, seed, out))
}

#[pyfunction]
fn prediction_error(
    py: Python,
    actual: PlaneArg,
    predicted: PlaneArg,
    inside: MaskArg,
) -> PyResult<[f64; 2]> {
    let (actual, predicted, mask) = (view(&actual)?, view(&predicted)?, mask(&inside)?);
    run(py, || surface::prediction_error(actual, predicted, mask))
}

#[pyfunction]
fn normals(py: Python, surface: SurfaceArg, mut out: Out) -> PyResult<()> {
    let (surface, out) = (surface.get()?, flat_mut(&mut out)?);
    run(py, || surface::normals(surface, out))
}

#[pyfunction]
fn height(py: Python, surface: SurfaceArg, mut out: Out) -> PyResult<()> {
    let (surface, out) = (surface.get()?, flat_mut(&mut out)?);
    run(py, || surface::height(surface, out))
}

#[pyfunction]
fn slopes(py: Python, height: PlaneArg, mut p: Out, mut q: Out) -> PyResult<()> {
    let (height, p, q) = (view(&height)?, flat_mut(&mut p)?, flat_mut(&mut q)?);
    run(py, || surface::slopes(height, p, q))
}

#[pyfunction]
fn curvature(py: Python, surface: SurfaceArg, mut mean: Out, mut gaussian: Out) -> PyResult<()> {
    let (surface, mean, gaussian) = (surface.get()?, flat_mut(&mut mean)?, flat_mut(&mut gaussian)?);
    run(py, || surface::curvature(surface, mean, gaussian))
}

#[pyfunction]
fn curl(py: Python, surface: SurfaceArg) -> PyResult<f64> {
    let surface = surface.get()?;
    run(py, || Ok(surface::curl(surface)))
}

#[pyfunction]
fn without_trend(
    py: Python,
    surface: SurfaceArg,
    height: PlaneArg,
    cutoff: Option<f32>,
    mut out: Out,
) -> PyResult<()> {
    let (surface, height, out) = (surface.get()?, view(&height)?, flat_mut(&mut out)?);
    run(py, || surface::without_trend(surface, height, cutoff, out))
}

#[pyfunction]
fn roughness<'py>(
    py: Python<'py>,
    surface: SurfaceArg,
    height: PlaneArg,
    cutoff: Option<f32>,
) -> PyResult<(Bound<'py, PyDict>, [Vec<f64>; 2])> {
    let (surface, height) = (surface.get()?, view(&height)?);
    let r = run(py, || surface::roughness(surface, height, cutoff))?;
    let names = ["rms", "cla", "aasr", "sa", "sq", "ssk", "sku", "sdq", "sdr"];
    let values = [r.rms, r.centre_line_average, r.aasr, r.sa, r.sq, r.ssk, r.sku, r.sdq, r.sdr];
    Ok((names.into_iter().zip(values).into_py_dict(py)?, r.histograms))
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_class::<Relief>()?;
    module.add_function(wrap_pyfunction!(render, module)?)?;
    module.add_function(wrap_pyfunction!(photograph, module)?)?;
    module.add_function(wrap_pyfunction!(prediction_error, module)?)?;
    module.add_function(wrap_pyfunction!(normals, module)?)?;
    module.add_function(wrap_pyfunction!(height, module)?)?;
    module.add_function(wrap_pyfunction!(slopes, module)?)?;
    module.add_function(wrap_pyfunction!(curvature, module)?)?;
    module.add_function(wrap_pyfunction!(curl, module)?)?;
    module.add_function(wrap_pyfunction!(without_trend, module)?)?;
    module.add_function(wrap_pyfunction!(roughness, module)?)?;
    Ok(())
}
