//! The segmenter of scenes.

use numpy::{PyReadonlyArray2, PyReadwriteArray3};
use pyo3::exceptions::PyIndexError;
use pyo3::prelude::*;
use rakelight_core::Shape;
use rakelight_core::segment::scenes::{self, PaintedClass};
use rakelight_core::segment::{Query, Request};

use crate::archive::Archive;
use crate::arrays::*;
use crate::runtime::{refusal, run};
use crate::segment::{OutputsArg, TileArg, tile_argument};
use crate::source::{AcquisitionFields, PhotographArg, SourceArg, acquisition_fields};

/// A name, and the colour that it was painted in.
type ClassArg = (String, Option<(u8, u8, u8)>);

#[pyclass(frozen, module = "rakelight._core")]
pub struct SceneSegmenter(scenes::SceneSegmenter);

#[pymethods]
impl SceneSegmenter {
    #[new]
    fn new(any_rotation: bool) -> Self {
        Self(scenes::SceneSegmenter::new(any_rotation))
    }

    #[getter]
    fn any_rotation(&self) -> bool {
        self.0.any_rotation()
    }

    #[staticmethod]
    fn from_archive(py: Python, archive: &Archive) -> PyResult<Self> {
        run(py, || scenes::SceneSegmenter::from_archive(&archive.0)).map(Self)
    }

    fn to_archive(&self, py: Python) -> PyResult<Archive> {
        run(py, || self.0.to_archive()).map(Archive)
    }

    fn with_scene(
        &self,
        py: Python,
        source: SourceArg,
        labels: PyReadonlyArray2<i16>,
        numbers: Vec<i16>,
    ) -> PyResult<Self> {
        let (source, labels) = (source.get()?, flat(&labels)?);
        run(py, || self.0.with_scene(&source, labels, &numbers)).map(Self)
    }

    /// The same model, with these classes too, in this order.
    fn with_classes(&self, classes: Vec<ClassArg>) -> PyResult<Self> {
        let class = |(name, colour): ClassArg| PaintedClass { name, colour: colour.map(Into::into) };
        self.0.with_classes(classes.into_iter().map(class)).map(Self).map_err(refusal)
    }

    fn settled(&self, py: Python) -> PyResult<Self> {
        run(py, || self.0.settled()).map(Self)
    }

    fn prepare(&self, py: Python) -> PyResult<()> {
        run(py, || self.0.prepare())
    }

    fn prepare_all(&self, py: Python) -> PyResult<()> {
        run(py, || self.0.prepare_all())
    }

    #[getter]
    fn names(&self) -> Vec<&str> {
        self.0.classes().iter().map(|class| class.name.as_str()).collect()
    }

    #[getter]
    fn colours(&self) -> Vec<Option<(u8, u8, u8)>> {
        self.0.classes().iter().map(|class| class.colour.map(Into::into)).collect()
    }

    #[getter]
    fn acquisitions(&self) -> Vec<AcquisitionFields> {
        self.0.acquisitions().into_iter().map(acquisition_fields).collect()
    }

    /// Whether colour counts, and whether relief does.
    #[getter]
    fn uses(&self) -> (bool, bool) {
        let uses = self.0.uses();
        (uses.colour, uses.relief)
    }

    #[getter]
    fn learnt_again(&self) -> bool {
        self.0.learnt_again()
    }

    fn held_out(&self, py: Python) -> PyResult<Option<Vec<Vec<u64>>>> {
        run(py, || Ok(self.0.held_out()?.cloned()))
    }

    fn zoom_factor(&self, pixel_size: Option<f64>) -> PyResult<Option<f64>> {
        self.0.zoom_factor(pixel_size).map_err(refusal)
    }

    fn segment(
        &self,
        py: Python,
        source: SourceArg,
        strictness: f32,
        inside: MaskArg,
        pixel_size: Option<f64>,
        mut out: OutputsArg,
    ) -> PyResult<()> {
        let (source, out) = (source.get()?, out.get()?);
        let query = Query { strictness, ..Query::default() };
        let request = Request { query, mask: mask(&inside)?, pixel_size };
        run(py, || self.0.segment_into(&source, request, out))
    }

    fn probabilities(
        &self,
        py: Python,
        source: SourceArg,
        pixel_size: Option<f64>,
        mut out: PyReadwriteArray3<f32>,
    ) -> PyResult<()> {
        let (source, out) = (source.get()?, strided_mut(&mut out)?);
        run(py, || self.0.probabilities_into(&source, Request { pixel_size, ..Request::default() }, out))
    }

    fn tiles(&self, py: Python, shape: Shape, has_colour: bool) -> PyResult<Vec<TileArg>> {
        Ok(run(py, || self.0.tiles(shape, has_colour))?.into_iter().map(tile_argument).collect())
    }

    /// One tile of an image, from the pixels that it reads. `place` is the image's shape and the tile's index.
    fn segment_window(
        &self,
        py: Python,
        window: PhotographArg,
        strictness: f32,
        place: (Shape, usize),
        mut out: OutputsArg,
    ) -> PyResult<()> {
        let (window, out) = (window.get()?, out.get()?);
        let tiles = run(py, || self.0.tiles(place.0, window.image().has_colour()))?;
        let tile = tiles.get(place.1).ok_or_else(|| PyIndexError::new_err("no such tile"))?;
        run(py, || self.0.segment_window(&window, strictness, tile, out))
    }
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_class::<SceneSegmenter>()
}
