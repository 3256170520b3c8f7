//! The segmenters.

use std::sync::Arc;

use numpy::{PyArray1, PyReadonlyArray1, PyReadonlyArray2, PyReadwriteArray2};
use pyo3::exceptions::PyIndexError;
use pyo3::prelude::*;
use rakelight_core::Shape;
use rakelight_core::image::Light;
use rakelight_core::segment::{self, LightEstimate, Outputs, Published, Specimen};

use crate::arrays::*;
use crate::runtime::{refusal, run};
use crate::stack::lights;

/// Labels, and the cells of confidence and of novelty.
#[derive(FromPyObject)]
pub struct OutputsArg<'py>(
    PyReadwriteArray2<'py, i16>,
    PyReadwriteArray2<'py, f32>,
    PyReadwriteArray2<'py, f32>,
);

impl OutputsArg<'_> {
    fn get(&mut self) -> PyResult<Outputs<'_>> {
        Ok(Outputs {
            labels: strided_mut(&mut self.0)?,
            confidence: strided_mut(&mut self.1)?,
            novelty: strided_mut(&mut self.2)?,
        })
    }
}

enum Method {
    Published(Published),
    Default(segment::Lit),
}

/// Either method, ready for one light.
#[pyclass(frozen, module = "rakelight._core")]
pub struct Labeller(Method);

impl Labeller {
    fn with<T>(&self, mean: impl FnOnce() -> f32, work: impl FnOnce(&dyn segment::Labeller) -> T) -> T {
        match &self.0 {
            Method::Published(published) => work(&published.with_mean(mean())),
            Method::Default(lit) => work(lit),
        }
    }
}

/// Along each axis: the first pixel that a tile reads, how many it reads, and how many it labels.
type TileArg = [(isize, usize, usize); 2];

#[pymethods]
impl Labeller {
    #[staticmethod]
    fn from_surfaces(py: Python, classes: Vec<Vec<SurfaceArg>>, light: [f32; 3]) -> PyResult<Self> {
        let classes = classes.iter().map(|pieces| surfaces(pieces)).collect::<PyResult<Vec<_>>>()?;
        run(py, || Published::from_surfaces(&classes, Light(light))).map(Method::Published).map(Self)
    }

    #[staticmethod]
    fn from_image(
        py: Python,
        image: ImageArg,
        truth: PyReadonlyArray2<i16>,
        classes: usize,
    ) -> PyResult<Self> {
        let (image, truth) = (image.get()?, flat(&truth)?);
        run(py, || Published::from_image(image, truth, classes)).map(Method::Published).map(Self)
    }

    #[getter]
    fn cell(&self) -> usize {
        self.with(|| 0.0, |labeller| labeller.cell())
    }

    fn tiles(&self, shape: Shape) -> Vec<TileArg> {
        let tiles = self.with(|| 0.0, |labeller| labeller.tiles(shape));
        tiles.into_iter().map(|tile| tile.map(|span| (span.origin, span.len, span.core.len()))).collect()
    }

    fn segment(&self, py: Python, image: ImageArg, mut out: OutputsArg) -> PyResult<()> {
        let (image, out) = (image.get()?, out.get()?);
        run(py, || self.with(|| image.mean(), |labeller| labeller.segment(image, out)))
    }

    /// Tile `index` of an image of `shape` and `mean`, from the pixels that it reads.
    fn segment_window(
        &self,
        py: Python,
        window: ImageArg,
        shape: Shape,
        index: usize,
        mean: f32,
        mut out: OutputsArg,
    ) -> PyResult<()> {
        let (window, out, tiles) =
            (window.get()?, out.get()?, self.with(|| mean, |labeller| labeller.tiles(shape)));
        let tile = tiles.get(index).ok_or_else(|| PyIndexError::new_err("no such tile"))?;
        run(py, || self.with(|| mean, |labeller| labeller.segment_window(window, tile, out)))
    }
}

#[pyfunction]
fn image_total(py: Python, image: ImageArg) -> PyResult<f64> {
    let image = image.get()?;
    run(py, || Ok(image.total()))
}

#[pyfunction]
fn enlarge_cells(py: Python, cells: PlaneArg, cell: usize, mut out: PyReadwriteArray2<f32>) -> PyResult<()> {
    let (cells, shape) = (view(&cells)?, out.as_array().dim().into());
    let out = flat_mut(&mut out)?;
    run(py, || segment::enlarge_cells(cells, cell, shape, out))
}

#[pyclass(frozen, module = "rakelight._core")]
pub struct Appearance(Arc<segment::Appearance>);

#[pymethods]
impl Appearance {
    #[classattr]
    const FEATURE_SET: &str = segment::Appearance::FEATURE_SET;

    #[new]
    fn new(values: PyReadonlyArray1<f32>) -> PyResult<Self> {
        segment::Appearance::from_values(flat(&values)?.to_vec()).map(Arc::new).map(Self).map_err(refusal)
    }

    #[staticmethod]
    fn learn(
        py: Python,
        pieces: Vec<SurfaceArg>,
        their_lights: Vec<PlaneArg>,
        any_rotation: bool,
    ) -> PyResult<Self> {
        let lights = their_lights.iter().map(lights).collect::<PyResult<Vec<_>>>()?;
        let specimens: Vec<_> = surfaces(&pieces)?
            .into_iter()
            .zip(&lights)
            .map(|(surface, lights)| Specimen { surface, lights })
            .collect();
        run(py, || segment::Appearance::learn(&specimens, any_rotation)).map(Arc::new).map(Self)
    }

    fn values<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray1<f32>> {
        PyArray1::from_slice(py, self.0.values())
    }
}

#[pyclass(frozen, module = "rakelight._core")]
pub struct Catalogue(segment::Catalogue);

/// Tilt, slant, and whether the opposite tilt is ruled out.
fn angles(LightEstimate { light, sided }: LightEstimate) -> (f32, f32, bool) {
    (light.tilt(), light.slant(), sided)
}

#[pymethods]
impl Catalogue {
    #[classattr]
    const CELL: usize = segment::CELL;

    #[new]
    fn new(py: Python, classes: Vec<PyRef<Appearance>>) -> PyResult<Self> {
        let classes = classes.iter().map(|class| class.0.clone()).collect();
        run(py, || segment::Catalogue::new(classes)).map(Self)
    }

    fn under(&self, py: Python, light: [f32; 3]) -> PyResult<Labeller> {
        run(py, || self.0.under(Light(light))).map(Method::Default).map(Labeller)
    }

    #[staticmethod]
    fn light_windows(shape: Shape) -> (Vec<[usize; 2]>, Shape) {
        segment::Catalogue::light_windows(shape)
    }

    fn estimate_light(&self, py: Python, windows: Vec<ImageArg>) -> PyResult<(f32, f32, bool)> {
        let windows = windows.iter().map(ImageArg::get).collect::<PyResult<Vec<_>>>()?;
        run(py, || self.0.estimate_light(&windows)).map(angles)
    }

    fn segment_unlit(&self, py: Python, image: ImageArg, mut out: OutputsArg) -> PyResult<(f32, f32, bool)> {
        let (image, out) = (image.get()?, out.get()?);
        run(py, || self.0.segment_unlit(image, out)).map(angles)
    }
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_class::<Labeller>()?;
    module.add_class::<Appearance>()?;
    module.add_class::<Catalogue>()?;
    module.add_function(wrap_pyfunction!(image_total, module)?)?;
    module.add_function(wrap_pyfunction!(enlarge_cells, module)?)?;
    Ok(())
}
