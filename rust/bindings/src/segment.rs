//! The published segmenter, and the outputs that it shares with the default one.

use numpy::{PyReadonlyArray2, PyReadwriteArray2};
use pyo3::exceptions::PyIndexError;
use pyo3::prelude::*;
use rakelight_core::Shape;
use rakelight_core::filter::Tile;
use rakelight_core::image::Light;
use rakelight_core::segment::{self, Outputs, Published};

use crate::arrays::*;
use crate::runtime::run;

/// Labels, and the cells of confidence and of novelty.
#[derive(FromPyObject)]
pub struct OutputsArg<'py>(
    PyReadwriteArray2<'py, i16>,
    PyReadwriteArray2<'py, f32>,
    PyReadwriteArray2<'py, f32>,
);

impl OutputsArg<'_> {
    pub fn get(&mut self) -> PyResult<Outputs<'_>> {
        Ok(Outputs {
            labels: strided_mut(&mut self.0)?,
            confidence: strided_mut(&mut self.1)?,
            novelty: strided_mut(&mut self.2)?,
        })
    }
}

/// The published method, ready for one light.
#[pyclass(frozen, module = "rakelight._core")]
pub struct Labeller(Published);

impl Labeller {
    fn with<T>(&self, mean: impl FnOnce() -> f32, work: impl FnOnce(&dyn segment::Labeller) -> T) -> T {
        work(&self.0.with_mean(mean()))
    }
}

/// Along each axis: the first pixel that a tile reads, how many it reads, and how many it labels.
pub type TileArg = [(isize, usize, usize); 2];

pub fn tile_argument(tile: Tile) -> TileArg {
    tile.map(|span| (span.origin, span.len, span.core.len()))
}

#[pymethods]
impl Labeller {
    #[staticmethod]
    fn from_surfaces(py: Python, classes: Vec<Vec<SurfaceArg>>, light: [f32; 3]) -> PyResult<Self> {
        let classes = classes.iter().map(|pieces| surfaces(pieces)).collect::<PyResult<Vec<_>>>()?;
        run(py, || Published::from_surfaces(&classes, Light(light))).map(Self)
    }

    #[staticmethod]
    fn from_image(
        py: Python,
        image: ImageArg,
        truth: PyReadonlyArray2<i16>,
        classes: usize,
    ) -> PyResult<Self> {
        let (image, truth) = (image.get()?, flat(&truth)?);
        run(py, || Published::from_image(image, truth, classes)).map(Self)
    }

    #[getter]
    fn cell(&self) -> usize {
        self.with(|| 0.0, |labeller| labeller.cell())
    }

    fn tiles(&self, shape: Shape) -> Vec<TileArg> {
        let tiles = self.with(|| 0.0, |labeller| labeller.tiles(shape));
        tiles.into_iter().map(tile_argument).collect()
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

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_class::<Labeller>()?;
    module.add_function(wrap_pyfunction!(image_total, module)?)?;
    module.add_function(wrap_pyfunction!(enlarge_cells, module)?)?;
    Ok(())
}
