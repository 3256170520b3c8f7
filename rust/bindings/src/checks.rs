//! The measurements behind the checks of a capture.

use ndarray::Array2;
use numpy::{IntoPyArray, PyArray2};
use pyo3::prelude::*;
use rakelight_core::Shape;
use rakelight_core::image::Response;
use rakelight_core::stereo::checks;

use crate::arrays::*;
use crate::runtime::{refusal, run};
use crate::stack::{StackArg, lights};

#[pyclass(frozen, module = "rakelight._core")]
struct PixelSample(checks::Sample);

#[pymethods]
impl PixelSample {
    #[new]
    fn new(values: PlaneArg, vectors: PlaneArg) -> PyResult<Self> {
        checks::Sample::new(view(&values)?, &lights(&vectors)?).map(Self).map_err(refusal)
    }

    fn means(&self) -> Vec<f64> {
        self.0.means()
    }

    fn quantiles(&self, share: f32) -> Vec<f32> {
        self.0.quantiles(share)
    }

    fn saturated(&self) -> Vec<f64> {
        self.0.saturated()
    }

    fn unsolvable(&self) -> f64 {
        self.0.unsolvable()
    }

    fn residuals(&self, py: Python) -> PyResult<Vec<f64>> {
        run(py, || Ok(self.0.residuals()))
    }

    fn shadings(&self, py: Python) -> PyResult<Vec<[f32; 2]>> {
        run(py, || Ok(self.0.shadings()))
    }

    fn gain(&self, py: Python, photograph: usize) -> PyResult<Option<[f32; 2]>> {
        run(py, || self.0.gain(photograph))
    }

    fn misfit(&self, py: Python, srgb: bool) -> PyResult<f32> {
        run(py, || Ok(self.0.misfit(if srgb { Response::Srgb } else { Response::Linear })))
    }
}

#[pyclass(frozen, module = "rakelight._core")]
struct Contrast(checks::Contrast);

#[pymethods]
impl Contrast {
    #[new]
    fn new(py: Python, window: StackArg, inside: MaskArg) -> PyResult<Self> {
        let (window, mask) = (window.get()?, mask(&inside)?);
        run(py, || checks::Contrast::new(&window, mask).map(Self))
    }

    fn middle(&self, py: Python, shape: Shape, steps: Vec<[isize; 2]>) -> PyResult<Self> {
        run(py, || self.0.middle(shape, &steps).map(Self))
    }

    fn products<'py>(&self, py: Python<'py>, pixels: usize) -> PyResult<Bound<'py, PyArray2<f64>>> {
        let products = run(py, || Ok(self.0.products(pixels)))?;
        Ok(Array2::from_shape_fn(products.shape(), |at| products[at]).into_pyarray(py))
    }

    fn relief_structure(&self, py: Python) -> PyResult<[[f64; 2]; 2]> {
        run(py, || Ok(self.0.relief_structure()))
    }

    fn mosaic_means(&self, py: Python, photograph: usize) -> PyResult<[f64; 4]> {
        run(py, || self.0.mosaic_means(photograph))
    }

    fn fine_matches(&self, py: Python, weights: PlaneArg) -> PyResult<Vec<f64>> {
        let weights = view(&weights)?;
        run(py, || self.0.fine_matches(weights))
    }

    /// The step, its height and that of its rival.
    fn peak(&self, py: Python, photograph: usize, weights: Vec<f32>) -> PyResult<([isize; 2], f32, f32)> {
        run(py, || self.0.peak(photograph, &weights)).map(|peak| (peak.step, peak.height, peak.rival))
    }

    fn repetition(&self, py: Python, photograph: usize, radius: usize) -> PyResult<f32> {
        run(py, || self.0.repetition(photograph, radius))
    }

    fn tile_matches(
        &self,
        py: Python,
        photograph: usize,
        weights: Vec<f32>,
        quarters: usize,
        step: [isize; 2],
    ) -> PyResult<Vec<f64>> {
        run(py, || self.0.tile_matches(photograph, &weights, quarters, step))
    }

    fn fine_detail(&self, py: Python) -> PyResult<Self> {
        run(py, || self.0.fine_detail().map(Self))
    }

    fn turned_matches(&self, py: Python, weights: Vec<f32>, quarters: usize) -> PyResult<Vec<f64>> {
        run(py, || self.0.turned_matches(&weights, quarters))
    }
}

#[pyfunction]
fn curls(py: Python, surface: SurfaceArg) -> PyResult<[f64; 4]> {
    let surface = surface.get()?;
    run(py, || checks::curls(surface))
}

/// The share of the frame that the sample fills, and the slopes.
#[pyfunction]
fn light_slopes(
    py: Python,
    stack: StackArg,
    inside: MaskArg,
    photographs: Vec<usize>,
    pixels: usize,
) -> PyResult<Option<(f64, Vec<[f64; 2]>)>> {
    let (stack, mask) = (stack.get()?, mask(&inside)?);
    let found = run(py, || checks::light_slopes(&stack, mask, &photographs, pixels))?;
    Ok(found.map(|found| (found.filled, found.slopes)))
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_class::<PixelSample>()?;
    module.add_class::<Contrast>()?;
    module.add_function(wrap_pyfunction!(curls, module)?)?;
    module.add_function(wrap_pyfunction!(light_slopes, module)?)
}
