//! The inspector.

use ndarray::{Array2, Array3, ArrayView2};
use numpy::{
    IntoPyArray, PyArray2, PyArray3, PyReadonlyArray2, PyReadwriteArray2, PyUntypedArrayMethods, ToPyArray,
};
use pyo3::prelude::*;
use pyo3::types::PyIterator;
use rakelight_core::Shape;
use rakelight_core::inspect::{self, Fault, Measures, Settings, Squares, WholeStrip};

use crate::archive::Archive;
use crate::arrays::*;
use crate::runtime::{InputError, refusal, run};
use crate::source::{AcquisitionFields, SourceArg, acquisition_fields};

/// The share of false alarms, the smallest defect, the limit, whether to look for a layout, and the length of web.
type SettingsFields = (f64, Option<f64>, f64, bool, Option<f64>);

fn settings((false_alarms, smallest, limit, layout, per_length): SettingsFields) -> Settings {
    Settings { false_alarms, smallest, limit, layout, per_length }
}

#[pyclass(frozen, module = "rakelight._core")]
struct Inspector(inspect::Inspector);

#[pymethods]
impl Inspector {
    #[new]
    fn new(chosen: SettingsFields) -> PyResult<Self> {
        inspect::Inspector::new(settings(chosen)).map(Self).map_err(refusal)
    }

    fn with_settings(&self, chosen: SettingsFields) -> PyResult<Self> {
        self.0.with_settings(settings(chosen)).map(Self).map_err(refusal)
    }

    fn with_region(&self, py: Python, region: PyReadonlyArray2<bool>) -> PyResult<Self> {
        let (shape, inside) = ([region.shape()[0], region.shape()[1]], flat(&region)?);
        run(py, || self.0.with_region(shape, inside)).map(Self)
    }

    fn fitting(&self, count: usize) -> Training {
        Training(Some(self.0.fitting(count)))
    }

    fn adding(&self) -> PyResult<Training> {
        Ok(Training(Some(self.0.adding().map_err(refusal)?)))
    }

    fn inspect(&self, py: Python, part: SourceArg, names: Vec<String>) -> PyResult<Inspection> {
        let source = part.get()?;
        Inspection::new(py, run(py, || self.0.inspect(source))?, &names)
    }

    fn is_strip(&self, shape: Shape) -> bool {
        self.0.is_strip(shape)
    }

    /// Of a strip of this shape, from its blocks in order.
    fn inspect_blocks(&self, py: Python, shape: Shape, blocks: Bound<PyIterator>) -> PyResult<Inspection> {
        let (mut strip, mut whole) = run(py, || Ok((self.0.strip(Some(shape[0]))?, WholeStrip::new(shape))))?;
        for block in blocks {
            let block: SourceArg = block?.extract()?;
            let block = block.get()?;
            run(py, || strip.add(block, |stretch| whole.add(&stretch)))?;
        }
        whole.add(&run(py, || strip.finish())?);
        Inspection::new(py, whole.finish(), &[])
    }

    fn strip(&self) -> PyResult<Strip> {
        Ok(Strip(Some(self.0.strip(None).map_err(refusal)?)))
    }

    /// (rows, columns, channels), in sRGB from 0 to about 1.
    fn picture<'py>(&self, py: Python<'py>, number: usize) -> Option<Bound<'py, PyArray3<f32>>> {
        let planes = self.0.picture(number)?;
        let [rows, cols] = planes[0].shape();
        Some(
            Array3::from_shape_fn((rows, cols, planes.len()), |(y, x, k)| planes[k].row(y)[x])
                .into_pyarray(py),
        )
    }

    #[getter]
    fn settings(&self) -> SettingsFields {
        let Settings { false_alarms, smallest, limit, layout, per_length } = self.0.settings();
        (false_alarms, smallest, limit, layout, per_length)
    }

    #[getter]
    fn region<'py>(&self, py: Python<'py>) -> Option<Bound<'py, PyArray2<bool>>> {
        self.0.region().map(|grid| booleans(py, grid))
    }

    #[getter]
    fn acquisitions(&self) -> Vec<AcquisitionFields> {
        self.0.acquisitions().into_iter().map(acquisition_fields).collect()
    }

    #[getter]
    fn takes_captures(&self) -> bool {
        self.0.takes_captures()
    }

    #[getter]
    fn part_counts(&self) -> [usize; 2] {
        self.0.part_counts()
    }

    #[getter]
    fn kinds(&self) -> Vec<&str> {
        self.0.kinds()
    }

    #[getter]
    fn variant_count(&self) -> usize {
        self.0.variant_count()
    }

    /// The strays, the copies, and the bad parts that pass.
    #[getter]
    fn noted_parts(&self) -> PyResult<[Vec<usize>; 3]> {
        let notes = self.0.notes().map_err(refusal)?.clone();
        Ok([notes.strays, notes.copies, notes.missed])
    }

    #[getter]
    fn layout_is_grain(&self) -> PyResult<bool> {
        Ok(self.0.notes().map_err(refusal)?.layout_is_grain)
    }

    #[getter]
    fn expected_false_alarms(&self) -> PyResult<f64> {
        self.0.expected_false_alarms().map_err(refusal)
    }

    #[getter]
    fn learnt_again(&self) -> bool {
        self.0.learnt_again()
    }

    fn to_archive(&self, py: Python) -> PyResult<Archive> {
        run(py, || Ok(self.0.to_archive())).map(Archive)
    }

    #[staticmethod]
    fn from_archive(py: Python, archive: &Archive) -> PyResult<Self> {
        run(py, || inspect::Inspector::from_archive(&archive.0)).map(Self)
    }
}

/// It is empty once it has finished.
#[pyclass(module = "rakelight._core")]
struct Training(Option<inspect::Training>);

fn finished(what: &str) -> PyErr {
    InputError::new_err(format!("this {what} has finished"))
}

#[pymethods]
impl Training {
    fn good(&mut self, py: Python, part: SourceArg) -> PyResult<()> {
        let (training, source) = (self.0.as_mut().ok_or_else(|| finished("training"))?, part.get()?);
        run(py, || training.good(source))
    }

    fn bad(&mut self, py: Python, part: SourceArg, kind: Option<&str>, marked: MaskArg) -> PyResult<()> {
        let (training, source, marked) =
            (self.0.as_mut().ok_or_else(|| finished("training"))?, part.get()?, mask(&marked)?);
        run(py, || training.bad(source, kind, marked))
    }

    fn finish(&mut self, py: Python) -> PyResult<Inspector> {
        let training = self.0.take().ok_or_else(|| finished("training"))?;
        run(py, || training.finish()).map(Inspector)
    }
}

/// It is empty once it has finished.
#[pyclass(module = "rakelight._core")]
struct Strip(Option<inspect::Strip>);

#[pymethods]
impl Strip {
    fn add(&mut self, py: Python, block: SourceArg, names: Vec<String>) -> PyResult<Vec<Inspection>> {
        let (strip, block) = (self.0.as_mut().ok_or_else(|| finished("strip"))?, block.get()?);
        let mut stretches = Vec::new();
        run(py, || strip.add(block, |stretch| stretches.push(stretch)))?;
        stretches.into_iter().map(|stretch| Inspection::new(py, stretch, &names)).collect()
    }

    fn finish(&mut self, py: Python, names: Vec<String>) -> PyResult<Inspection> {
        let strip = self.0.take().ok_or_else(|| finished("strip"))?;
        Inspection::new(py, run(py, || strip.finish())?, &names)
    }
}

#[pyclass(frozen, get_all, module = "rakelight._core")]
struct Inspection {
    passed: bool,
    score: f32,
    defects: Vec<Py<Defect>>,
    /// Its name and its message.
    fault: Option<(&'static str, String)>,
    unit: &'static str,
    shape: (usize, usize),
    cells: Py<PyArray2<f32>>,
    cell: usize,
    first_line: usize,
    worst_lines: (usize, usize),
    nearest: Option<usize>,
    exposures: Vec<f32>,
}

impl Inspection {
    /// `names` are those of a capture's photographs.
    fn new(py: Python, found: inspect::Inspection, names: &[String]) -> PyResult<Self> {
        let defect = |defect| Py::new(py, Defect::new(py, defect, found.measures(defect)));
        Ok(Self {
            passed: found.passed(),
            score: found.score,
            defects: found.defects.iter().map(defect).collect::<PyResult<_>>()?,
            fault: found.fault.as_ref().map(Fault::name).zip(found.fault_message(names)),
            unit: found.unit(),
            shape: found.shape.into(),
            cells: found.cells.view().array().to_pyarray(py).unbind(),
            cell: found.cell,
            first_line: found.first_line,
            worst_lines: (found.worst_lines.start, found.worst_lines.end),
            nearest: found.nearest,
            exposures: found.exposures,
        })
    }
}

#[pyclass(frozen, get_all, module = "rakelight._core")]
struct Defect {
    kind: String,
    score: f32,
    strength: f32,
    middle: [f64; 2],
    x: f64,
    y: f64,
    area: f64,
    length: f64,
    depth: Option<f64>,
    outline: Py<PyArray2<f64>>,
    /// As in [`SquaresArg`].
    squares: (Py<PyArray2<bool>>, usize, usize, usize),
}

impl Defect {
    fn new(py: Python, defect: &inspect::Defect, measures: Measures) -> Self {
        let Measures { middle, x, y, area, length, depth, outline } = measures;
        let Squares { origin: [top, left], side, inside } = defect.squares();
        Self {
            kind: defect.label().to_owned(),
            score: defect.score,
            strength: defect.strength,
            middle,
            x,
            y,
            area,
            length,
            depth,
            outline: Array2::from(outline).into_pyarray(py).unbind(),
            squares: (inside.to_pyarray(py).unbind(), top, left, side),
        }
    }
}

#[pyfunction]
fn draw_map(py: Python, cells: PlaneArg, cell: usize, shape: Shape, mut out: Out) -> PyResult<()> {
    let (cells, out) = (view(&cells)?, flat_mut(&mut out)?);
    run(py, || inspect::draw_map(cells, cell, shape, out))
}

/// Which squares belong to a defect, the row and the column at which they begin, and their side.
type SquaresArg<'py> = (PyReadonlyArray2<'py, bool>, usize, usize, usize);

#[pyfunction]
fn draw_mask(defects: Vec<SquaresArg>, step: usize, mut out: PyReadwriteArray2<bool>) -> PyResult<()> {
    let mut out = strided_mut(&mut out)?;
    for (inside, top, left, side) in &defects {
        Squares { origin: [*top, *left], side: *side, inside: strided(inside)? }.draw(&mut out, step, true);
    }
    Ok(())
}

fn booleans<'py>(py: Python<'py>, (shape, values): ([usize; 2], &[bool])) -> Bound<'py, PyArray2<bool>> {
    ArrayView2::from_shape(shape, values).expect("they fill their shape").to_pyarray(py)
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_class::<Inspector>()?;
    module.add_class::<Training>()?;
    module.add_class::<Strip>()?;
    module.add("MAP_CELL", inspect::CELL)?;
    module.add_function(wrap_pyfunction!(draw_map, module)?)?;
    module.add_function(wrap_pyfunction!(draw_mask, module)?)?;
    module.add_class::<Inspection>()?;
    module.add_class::<Defect>()
}
