//! The inspector.

use numpy::{PyArray2, PyReadonlyArray3, PyReadwriteArray3};
use pyo3::prelude::*;
use rakelight_core::inspect::{self, Affine, Fields, Scaling};
use rakelight_core::{DMatrix, Shape, View};

use crate::arrays::*;
use crate::runtime::{InputError, refusal, run};

type PairArg<'py> = Option<[PlaneArg<'py>; 2]>;

/// Log brightness, slopes, chroma and cover.
#[derive(FromPyObject)]
struct FieldsArg<'py>(PlaneArg<'py>, PairArg<'py>, PairArg<'py>, Option<PlaneArg<'py>>);

fn pair<'a>(planes: &'a PairArg) -> PyResult<Option<[View<'a>; 2]>> {
    planes.as_ref().map(|[first, second]| Ok([view(first)?, view(second)?])).transpose()
}

impl FieldsArg<'_> {
    fn get(&self) -> PyResult<Fields<'_>> {
        let cover = self.3.as_ref().map(view).transpose()?;
        Fields::new(view(&self.0)?, pair(&self.1)?, pair(&self.2)?, cover).map_err(refusal)
    }
}

fn known_level(level: usize) -> PyResult<usize> {
    if level < inspect::LEVELS {
        Ok(level)
    } else {
        Err(InputError::new_err("the pyramid has no such level"))
    }
}

#[pyclass(frozen, module = "rakelight._core")]
struct Detector(inspect::Detector);

#[pymethods]
impl Detector {
    #[classattr]
    const LEVELS: usize = inspect::LEVELS;
    #[classattr]
    const HIGH: f32 = inspect::HIGH;
    #[classattr]
    const ZONES: usize = inspect::ZONES;

    #[new]
    fn new(covariances: PyReadonlyArray3<f64>, relief: bool, colour: bool) -> PyResult<Self> {
        let covariances = strided(&covariances)?;
        let matrices =
            covariances.outer_iter().map(|c| DMatrix::from_fn(c.nrows(), c.ncols(), |i, j| c[[i, j]]));
        inspect::Detector::new(matrices.collect(), relief, colour).map(Self).map_err(refusal)
    }

    #[staticmethod]
    fn cache_key() -> String {
        inspect::cache_key()
    }

    #[staticmethod]
    fn cell_side(level: usize) -> PyResult<usize> {
        Ok(inspect::cell_side(known_level(level)?))
    }

    #[staticmethod]
    fn edge_zones(level: usize, len: usize) -> PyResult<Vec<usize>> {
        let level = known_level(level)?;
        Ok((0..len).map(|index| inspect::edge_zone(level, index, len)).collect())
    }

    #[staticmethod]
    fn band_covariance<'py>(py: Python<'py>, fields: FieldsArg) -> PyResult<Bound<'py, PyArray2<f64>>> {
        let fields = fields.get()?;
        let covariance = run(py, || Ok(inspect::band_covariance(&fields)))?;
        let array = ndarray::Array2::from_shape_fn(covariance.shape(), |at| covariance[at]);
        Ok(PyArray2::from_owned_array(py, array))
    }

    /// The field and the measure of each channel, by their names in the core.
    fn channels(&self, level: usize) -> PyResult<Vec<(String, String)>> {
        let channels = self.0.channels(known_level(level)?);
        Ok(channels.iter().map(|each| (format!("{:?}", each.field), format!("{:?}", each.measure))).collect())
    }

    fn readings(
        &self,
        py: Python,
        level: usize,
        fields: FieldsArg,
        mut out: PyReadwriteArray3<f32>,
    ) -> PyResult<()> {
        let (level, fields, out) = (known_level(level)?, fields.get()?, strided_mut(&mut out)?);
        run(py, || self.0.readings(level, &fields, out))
    }

    fn strangeness(
        &self,
        py: Python,
        pyramid: Vec<FieldsArg>,
        scalings: Vec<[PyReadonlyArray3<f32>; 2]>,
        mut out: Out,
        mut readings: Out<u16>,
    ) -> PyResult<()> {
        let pyramid = pyramid.iter().map(FieldsArg::get).collect::<PyResult<Vec<_>>>()?;
        let scalings = scalings
            .iter()
            .map(|[gain, offset]| Ok(Scaling { gain: strided(gain)?, offset: strided(offset)? }));
        let scalings = scalings.collect::<PyResult<Vec<_>>>()?;
        let (out, readings) = (flat_mut(&mut out)?, flat_mut(&mut readings)?);
        run(py, || self.0.strangeness(&pyramid, &scalings, out, readings))
    }
}

#[pyfunction]
fn log_brightness(py: Python, mut values: Out, mean: f32, floor: f32) -> PyResult<()> {
    let values = flat_mut(&mut values)?;
    run(py, || {
        inspect::log_brightness(values, mean, floor);
        Ok(())
    })
}

#[pyfunction]
fn halve(py: Python, planes: Vec<PlaneArg>, mut out: Out) -> PyResult<()> {
    let (planes, out) = (planes.iter().map(view).collect::<PyResult<Vec<_>>>()?, flat_mut(&mut out)?);
    run(py, || inspect::halve(&planes, out))
}

#[pyfunction]
fn detail(py: Python, plane: PlaneArg, cover: Option<PlaneArg>) -> PyResult<f32> {
    let (plane, cover) = (view(&plane)?, cover.as_ref().map(view).transpose()?);
    run(py, || inspect::detail(plane, cover))
}

#[pyfunction]
fn warp(
    py: Python,
    sources: Vec<PlaneArg>,
    map: Affine,
    shape: Shape,
    mut outputs: Vec<Out>,
) -> PyResult<()> {
    let sources = sources.iter().map(view).collect::<PyResult<Vec<_>>>()?;
    let outputs = outputs.iter_mut().map(flat_mut).collect::<PyResult<Vec<_>>>()?;
    run(py, || inspect::warp(&sources, map, shape, outputs))
}

#[pyfunction]
fn subtract_template(
    py: Python,
    part: PlaneArg,
    cover: PlaneArg,
    sigma: f32,
    mut template: Out,
    mut trust: Out,
) -> PyResult<()> {
    let (part, cover) = (view(&part)?, view(&cover)?);
    let (template, trust) = (flat_mut(&mut template)?, flat_mut(&mut trust)?);
    run(py, || inspect::subtract_template(part, cover, sigma, template, trust))
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_class::<Detector>()?;
    module.add_function(wrap_pyfunction!(log_brightness, module)?)?;
    module.add_function(wrap_pyfunction!(halve, module)?)?;
    module.add_function(wrap_pyfunction!(detail, module)?)?;
    module.add_function(wrap_pyfunction!(warp, module)?)?;
    module.add_function(wrap_pyfunction!(subtract_template, module)?)?;
    Ok(())
}
