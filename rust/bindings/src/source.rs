//! Python's `Photograph`, `Capture` and `Surface` as the core's sources. They are read by their attributes.

use numpy::PyReadonlyArray3;
use pyo3::intern;
use pyo3::prelude::*;
use rakelight_core::View;
use rakelight_core::image::{Light, Response};
use rakelight_core::source::{Acquisition, Capture, Lamp, Photograph, Source, SurfaceMaps};

use crate::arrays::*;
use crate::runtime::{InputError, refusal};
use crate::stack::{StackArg, lights};
use crate::surface::{GlossArg, with_gloss};

/// The arguments of Python's `Acquisition`, in order.
pub type AcquisitionFields = (&'static str, Option<f64>, f64, Option<f64>, u8, Option<u8>);

pub fn acquisition_fields(acquisition: Acquisition) -> AcquisitionFields {
    let Acquisition { response, white_level, black_level, pixel_size, channels, bits } = acquisition;
    (
        if response == Response::Srgb { "srgb" } else { "linear" },
        white_level,
        black_level,
        pixel_size,
        channels,
        bits,
    )
}

pub fn acquisition(object: &Bound<PyAny>) -> PyResult<Acquisition> {
    let py = object.py();
    let is_srgb = object.getattr(intern!(py, "response"))?.eq(intern!(py, "srgb"))?;
    Ok(Acquisition {
        response: if is_srgb { Response::Srgb } else { Response::Linear },
        white_level: object.getattr(intern!(py, "white_level"))?.extract()?,
        black_level: object.getattr(intern!(py, "black_level"))?.extract()?,
        pixel_size: object.getattr(intern!(py, "pixel_size"))?.extract()?,
        channels: object.getattr(intern!(py, "channels"))?.extract()?,
        bits: object.getattr(intern!(py, "bits"))?.extract()?,
    })
}

/// Python's `Light`.
#[derive(FromPyObject)]
pub struct LampArg {
    tilt: f64,
    slant: f64,
    distance: Option<f64>,
}

impl From<LampArg> for Lamp {
    fn from(LampArg { tilt, slant, distance }: LampArg) -> Self {
        Self { tilt, slant, distance }
    }
}

pub fn lamps(object: &Bound<PyAny>) -> PyResult<Vec<Lamp>> {
    Ok(object.extract::<Vec<LampArg>>()?.into_iter().map(Lamp::from).collect())
}

fn vectors(object: &Bound<PyAny>) -> PyResult<Vec<Light>> {
    lights(&object.extract()?)
}

type ChromaArg<'py> = Option<PyReadonlyArray3<'py, f32>>;

/// Red and blue over luminance.
fn chroma<'a>(planes: &'a ChromaArg) -> PyResult<Option<[View<'a>; 2]>> {
    let Some(planes) = planes else { return Ok(None) };
    let views = strided(planes)?.into_outer_iter().map(View::try_from).collect::<Result<Vec<_>, _>>();
    let pair = views.map_err(refusal)?.try_into();
    pair.map(Some).map_err(|_| InputError::new_err("the chroma must have two planes"))
}

/// What `as_photograph` gives.
#[derive(FromPyObject)]
pub struct PhotographArg<'py> {
    levels: PixelsArg<'py>,
    #[pyo3(from_py_with = acquisition)]
    acquisition: Acquisition,
    mask: MaskArg<'py>,
}

impl PhotographArg<'_> {
    pub fn get(&self) -> PyResult<Photograph<'_>> {
        Photograph::new(self.levels.get()?, self.acquisition, mask(&self.mask)?).map_err(refusal)
    }
}

#[derive(FromPyObject)]
struct StackObject<'py> {
    for_core: StackArg<'py>,
    chroma: ChromaArg<'py>,
}

#[derive(FromPyObject)]
pub struct CaptureArg<'py> {
    stack: StackObject<'py>,
    #[pyo3(from_py_with = lamps)]
    lights: Vec<Lamp>,
    #[pyo3(from_py_with = vectors)]
    vectors: Vec<Light>,
    mask: MaskArg<'py>,
    #[pyo3(from_py_with = acquisition)]
    acquisition: Acquisition,
    centre: [f32; 2],
}

impl CaptureArg<'_> {
    pub fn get(&self) -> PyResult<Capture<'_>> {
        let (stack, chroma) = (self.stack.for_core.get()?, chroma(&self.stack.chroma)?);
        Capture::new(stack, &self.lights, self.acquisition, mask(&self.mask)?)
            .and_then(|capture| {
                capture.with_centre(self.centre).with_chroma(chroma)?.with_vectors(&self.vectors)
            })
            .map_err(refusal)
    }
}

#[derive(FromPyObject)]
pub struct SurfaceMapsArg<'py> {
    for_core: SurfaceArg<'py>,
    gloss_for_core: Option<GlossArg<'py>>,
    mask: MaskArg<'py>,
    chroma: ChromaArg<'py>,
    fit_residual: Option<PlaneArg<'py>>,
    #[pyo3(from_py_with = lamps)]
    lights: Vec<Lamp>,
    #[pyo3(from_py_with = acquisition)]
    acquisition: Acquisition,
}

impl SurfaceMapsArg<'_> {
    pub fn get(&self) -> PyResult<SurfaceMaps<'_>> {
        let (mask, chroma) = (mask(&self.mask)?, chroma(&self.chroma)?);
        let residual = self.fit_residual.as_ref().map(view).transpose()?;
        SurfaceMaps::new(with_gloss(&self.for_core, &self.gloss_for_core)?, self.acquisition)
            .and_then(|maps| maps.with_mask(mask)?.with_chroma(chroma)?.with_residual(residual))
            .and_then(|maps| maps.with_lights(&self.lights))
            .map_err(refusal)
    }
}

/// A `Capture`, a `Surface`, or what `as_photograph` gives.
pub enum SourceArg<'py> {
    Photograph(PhotographArg<'py>),
    Capture(CaptureArg<'py>),
    Surface(SurfaceMapsArg<'py>),
}

impl<'py> FromPyObject<'_, 'py> for SourceArg<'py> {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        if object.hasattr(intern!(object.py(), "levels"))? {
            object.extract().map(Self::Photograph)
        } else if object.hasattr(intern!(object.py(), "stack"))? {
            object.extract().map(Self::Capture)
        } else {
            object.extract().map(Self::Surface)
        }
    }
}

impl SourceArg<'_> {
    pub fn get(&self) -> PyResult<Source<'_>> {
        match self {
            Self::Photograph(photograph) => photograph.get().map(Source::Photograph),
            Self::Capture(capture) => capture.get().map(Source::Capture),
            Self::Surface(surface) => surface.get().map(Source::Surface),
        }
    }
}
