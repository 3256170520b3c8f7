//! Spectra and the recognizer.

use numpy::{IntoPyArray, PyArray1, PyArray2, PyArray3};
use pyo3::prelude::*;
use rakelight_core::classes::Learner;
use rakelight_core::recognize::{self as core, Method, Recognition};

use crate::archive::Archive;
use crate::arrays::*;
use crate::classes::{self, Sources};
use crate::runtime::{refusal, run};
use crate::source::{AcquisitionFields, SourceArg, acquisition_fields};

type Vector<'py, T = f32> = Bound<'py, PyArray1<T>>;
/// The plane, the polar and the radial spectrum, and the frequencies of the last.
type Spectra<'py> = (Bound<'py, PyArray2<f32>>, Vector<'py>, Vector<'py>, Vector<'py>);
/// The class, the confidence, the novelty, the rotation with its period, and all classes with their chances.
type Answer<'py> = (Option<usize>, f32, f32, Option<(f32, f32)>, Vector<'py, usize>, Vector<'py>);

/// The names of the default recognizer's features, and their values on each cell.
#[pyfunction]
fn features<'py>(
    py: Python<'py>,
    source: SourceArg,
    cell: Option<usize>,
) -> PyResult<(Vec<String>, Bound<'py, PyArray3<f32>>)> {
    let source = source.get()?;
    let core::Features { names, values } = run(py, || core::features(&source, cell))?;
    Ok((names, values.into_pyarray(py)))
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
pub struct Recognizer(core::Recognizer);

#[pymethods]
impl Recognizer {
    #[classattr]
    #[allow(non_snake_case, reason = "a constant in Python")]
    fn METHODS() -> [&'static str; Method::ALL.len()] {
        Method::ALL.map(|(name, _)| name)
    }

    #[new]
    fn new(method: &str) -> PyResult<Self> {
        method.parse().map(core::Recognizer::new).map(Self).map_err(refusal)
    }

    #[staticmethod]
    fn from_archive(py: Python, archive: &Archive) -> PyResult<Self> {
        run(py, || core::Recognizer::from_archive(&archive.0)).map(Self)
    }

    fn to_archive(&self, py: Python) -> PyResult<Archive> {
        run(py, || Ok(Archive(self.0.to_archive())))
    }

    fn with_class(&self, name: &str, sources: Sources) -> PyResult<(Self, Option<String>)> {
        classes::with_class(&self.0, name, sources).map(|(model, weakness)| (Self(model), weakness))
    }

    fn settled(&self, py: Python) -> PyResult<Self> {
        let model = self.0.settled();
        run(py, || model.prepare()).map(|()| Self(model))
    }

    fn variant(&self, method: &str) -> PyResult<Self> {
        method.parse().and_then(|method| self.0.variant(method)).map(Self).map_err(refusal)
    }

    #[getter]
    fn method(&self) -> Option<&'static str> {
        self.0.method().name()
    }

    #[getter]
    fn names(&self) -> Vec<&str> {
        self.0.names()
    }

    #[getter]
    fn acquisitions(&self) -> Vec<AcquisitionFields> {
        self.0.acquisitions().into_iter().map(acquisition_fields).collect()
    }

    /// Whether colour counts, and whether relief does.
    #[getter]
    fn uses(&self) -> (bool, bool) {
        (self.0.uses_colour(), self.0.uses_relief())
    }

    #[getter]
    fn learnt_again(&self) -> bool {
        self.0.learnt_again()
    }

    fn recognize<'py>(&self, py: Python<'py>, source: SourceArg, strictness: f32) -> PyResult<Answer<'py>> {
        let source = source.get()?;
        let Recognition { class, confidence, found } = run(py, || self.0.recognize(&source, strictness))?;
        let (order, chances): (Vec<_>, Vec<_>) = found.ranking.into_iter().unzip();
        Ok((
            class,
            confidence,
            found.novelty,
            found.rotation,
            order.into_pyarray(py),
            chances.into_pyarray(py),
        ))
    }
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_class::<Recognizer>()?;
    module.add_function(wrap_pyfunction!(features, module)?)?;
    module.add_function(wrap_pyfunction!(spectra, module)?)?;
    Ok(())
}
