//! The segmenters.

use numpy::{PyReadonlyArray2, PyReadwriteArray2};
use pyo3::prelude::*;
use rakelight_core::capture::Light;
use rakelight_core::segment;

use crate::arrays::*;
use crate::runtime::run;

#[pyclass(frozen, module = "rakelight._core")]
pub struct Published(segment::Published);

#[pymethods]
impl Published {
    #[staticmethod]
    fn from_surfaces(py: Python, classes: Vec<Vec<SurfaceArg>>, light: [f32; 3]) -> PyResult<Self> {
        let classes = classes.iter().map(|pieces| surfaces(pieces)).collect::<PyResult<Vec<_>>>()?;
        run(py, || segment::Published::from_surfaces(&classes, Light(light)).map(Self))
    }

    #[staticmethod]
    fn from_image(py: Python, image: ImageArg, truth: PyReadonlyArray2<i16>, classes: usize) -> PyResult<Self> {
        let (image, truth) = (image.get()?, flat(&truth)?);
        run(py, || segment::Published::from_image(image, truth, classes).map(Self))
    }

    fn segment(&self, py: Python, image: ImageArg, mut out: PyReadwriteArray2<i16>) -> PyResult<()> {
        let (image, out) = (image.get()?, strided_mut(&mut out)?);
        run(py, || self.0.segment(image, out))
    }
}
