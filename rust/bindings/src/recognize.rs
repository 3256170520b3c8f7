//! Spectra and the recognizers.

use std::sync::Arc;

use numpy::{IntoPyArray, PyArray1, PyArray2, PyReadonlyArray1, PyReadwriteArray2};
use pyo3::prelude::*;
use rakelight_core::recognize::{self as core, Match, Piece, Variant};

use crate::arrays::*;
use crate::runtime::{refusal, run};

type Vector<'py, T = f32> = Bound<'py, PyArray1<T>>;
/// The plane, the polar and the radial spectrum, and the frequencies of the last.
type Spectra<'py> = (Bound<'py, PyArray2<f32>>, Vector<'py>, Vector<'py>, Vector<'py>);
/// The classes in order, their probabilities, the novelty, and the rotation with its period.
type Answer<'py> = (Vector<'py, usize>, Vector<'py>, f32, Option<(f32, f32)>);

fn answer(py: Python, Match { ranking, novelty, rotation }: Match) -> Answer {
    let (order, chances): (Vec<_>, Vec<_>) = ranking.into_iter().unzip();
    (order.into_pyarray(py), chances.into_pyarray(py), novelty, rotation)
}

/// A surface, with red and blue over luminance if it has colour.
#[derive(FromPyObject)]
struct PieceArg<'py>(SurfaceArg<'py>, Option<(PlaneArg<'py>, PlaneArg<'py>)>);

impl PieceArg<'_> {
    fn get(&self) -> PyResult<Piece<'_>> {
        let chroma = match &self.1 {
            Some((red, blue)) => Some([view(red)?, view(blue)?]),
            None => None,
        };
        Piece::new(self.0.get()?, chroma).map_err(refusal)
    }
}

/// The default recognizer's features of one square patch, each with its name.
#[pyfunction]
fn patch_features(py: Python, piece: PieceArg) -> PyResult<Vec<(&'static str, f32)>> {
    let piece = piece.get()?;
    Ok(core::feature_names().zip(run(py, || core::patch_features(piece))?).collect())
}

#[pyfunction]
fn rescale_field(py: Python, field: PlaneArg, zoom: f32, mut out: PyReadwriteArray2<f32>) -> PyResult<()> {
    let (field, shape) = (view(&field)?, out.as_array().dim().into());
    let out = flat_mut(&mut out)?;
    run(py, || core::rescale(field, zoom, shape, out))
}

/// Of p, q and the albedo.
#[pyfunction]
fn spectra<'py>(py: Python<'py>, surface: SurfaceArg) -> PyResult<[Spectra<'py>; 3]> {
    let surface = surface.get()?;
    Ok(run(py, || rakelight_core::features::spectra(surface))?.map(|each| {
        (
            each.plane.into_pyarray(py),
            each.polar.into_pyarray(py),
            each.radial.into_pyarray(py),
            each.frequencies.into_pyarray(py),
        )
    }))
}

#[pyclass(frozen, module = "rakelight._core")]
pub struct Templates(Arc<core::Templates>);

#[pymethods]
impl Templates {
    #[staticmethod]
    fn learn(py: Python, pieces: Vec<SurfaceArg>) -> PyResult<Self> {
        let pieces = surfaces(&pieces)?;
        run(py, || core::Templates::learn(&pieces)).map(Arc::new).map(Self)
    }
}

#[pyclass(frozen, module = "rakelight._core")]
pub struct Matcher(core::Matcher);

#[pymethods]
impl Matcher {
    #[new]
    fn new(
        classes: Vec<PyRef<Templates>>,
        gradient: bool,
        albedo: bool,
        two_dimensional: bool,
    ) -> PyResult<Self> {
        let classes = classes.iter().map(|class| class.0.clone()).collect();
        core::Matcher::new(classes, Variant { gradient, albedo, two_dimensional }).map(Self).map_err(refusal)
    }

    fn recognize<'py>(&self, py: Python<'py>, surface: SurfaceArg) -> PyResult<Answer<'py>> {
        let surface = surface.get()?;
        Ok(answer(py, run(py, || self.0.recognize(surface))?))
    }
}

#[pyclass(frozen, module = "rakelight._core")]
pub struct Signature(Arc<core::Signature>);

#[pymethods]
impl Signature {
    #[staticmethod]
    fn cache_key() -> String {
        core::Signature::cache_key()
    }

    #[new]
    fn new(values: PyReadonlyArray1<f32>) -> PyResult<Self> {
        core::Signature::from_values(flat(&values)?).map(Arc::new).map(Self).map_err(refusal)
    }

    #[staticmethod]
    fn learn(py: Python, pieces: Vec<PieceArg>) -> PyResult<Self> {
        let pieces = pieces.iter().map(PieceArg::get).collect::<PyResult<Vec<_>>>()?;
        run(py, || core::Signature::learn(&pieces)).map(Arc::new).map(Self)
    }

    fn values<'py>(&self, py: Python<'py>) -> Vector<'py> {
        self.0.values().into_pyarray(py)
    }
}

#[pyclass(frozen, module = "rakelight._core")]
pub struct Gallery(core::Gallery);

#[pymethods]
impl Gallery {
    #[new]
    fn new(py: Python, classes: Vec<PyRef<Signature>>) -> PyResult<Self> {
        let classes = classes.iter().map(|class| class.0.clone()).collect();
        run(py, || core::Gallery::new(classes)).map(Self)
    }

    fn recognize<'py>(&self, py: Python<'py>, piece: PieceArg) -> PyResult<Answer<'py>> {
        let piece = piece.get()?;
        Ok(answer(py, run(py, || self.0.recognize(piece))?))
    }
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_class::<Templates>()?;
    module.add_class::<Matcher>()?;
    module.add_class::<Signature>()?;
    module.add_class::<Gallery>()?;
    module.add_function(wrap_pyfunction!(patch_features, module)?)?;
    module.add_function(wrap_pyfunction!(rescale_field, module)?)?;
    module.add_function(wrap_pyfunction!(spectra, module)?)?;
    Ok(())
}
