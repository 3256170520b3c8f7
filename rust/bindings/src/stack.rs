//! Captures: their stacks of photographs, and their colour.

use numpy::{PyArray2, PyReadonlyArray3, PyReadwriteArray3, ToPyArray};
use pyo3::prelude::*;
use rakelight_core::image::{self, Clipping, ColourSums, Levels, Light, Stack, Unlit};

use crate::arrays::*;
use crate::runtime::{InputError, refusal, run};

array_of_any! {
    pub enum LevelsArg<'py> {
        F32(PyReadonlyArray3<'py, f32>),
        U8(PyReadonlyArray3<'py, u8>),
        U16(PyReadonlyArray3<'py, u16>),
    }
}

impl LevelsArg<'_> {
    pub fn get(&self) -> PyResult<(Levels<'_>, (usize, usize, usize))> {
        Ok(match self {
            Self::F32(array) => (Levels::F32(flat(array)?), strided(array)?.dim()),
            Self::U8(array) => (Levels::U8(flat(array)?), strided(array)?.dim()),
            Self::U16(array) => (Levels::U16(flat(array)?), strided(array)?.dim()),
        })
    }
}

/// The levels, their encoding, how they show clipping, a dark frame and a flat field.
#[derive(FromPyObject)]
pub struct StackArg<'py>(
    LevelsArg<'py>,
    EncodingArg,
    String,
    Option<PlaneArg<'py>>,
    Option<PyReadonlyArray3<'py, f32>>,
);

impl StackArg<'_> {
    pub fn get(&self) -> PyResult<Stack<'_>> {
        let (levels, (count, rows, cols)) = self.0.get()?;
        let mut stack = Stack::new(levels, count, [rows, cols], self.1.get()).map_err(refusal)?;
        stack = stack.with_clipping(match self.2.as_str() {
            "never" => Clipping::Never,
            "at white" => Clipping::AtWhite,
            "lowest bit" => Clipping::LowestBit,
            other => return Err(InputError::new_err(format!("there is no kind of clipping {other:?}"))),
        });
        if let Some(dark) = &self.3 {
            stack = stack.with_dark(view(dark)?).map_err(refusal)?;
        }
        if let Some(falloff) = &self.4 {
            stack = stack.with_falloff(strided(falloff)?).map_err(refusal)?;
        }
        Ok(stack)
    }
}

pub fn lights(vectors: &PlaneArg) -> PyResult<Vec<Light>> {
    Ok(flat(vectors)?.as_chunks().0.iter().copied().map(Light).collect())
}

#[pyfunction]
fn decode_stack(py: Python, stack: StackArg, first: usize, last: usize, mut out: Out) -> PyResult<()> {
    let (stack, out) = (stack.get()?, flat_mut(&mut out)?);
    run(py, || stack.decode_into(first..last, out))
}

#[pyfunction]
fn gather<'py>(
    py: Python<'py>,
    stack: StackArg,
    pixels: numpy::PyReadonlyArray1<usize>,
) -> PyResult<Bound<'py, PyArray2<f32>>> {
    let (stack, pixels) = (stack.get()?, flat(&pixels)?);
    Ok(run(py, || stack.gather(pixels))?.view().array().to_pyarray(py))
}

#[pyfunction]
fn regrid(
    py: Python,
    grids: PyReadonlyArray3<f32>,
    ends: [[f32; 2]; 2],
    mut out: PyReadwriteArray3<f32>,
) -> PyResult<()> {
    let (grids, out) = (strided(&grids)?, strided_mut(&mut out)?);
    run(py, || image::regrid(grids, ends, out))
}

array_of_any! {
    pub enum GreyOut<'py> {
        U16(Out<'py, u16>),
        F32(Out<'py>),
        U8(Out<'py, u8>),
    }
}

/// Runs the body on the values of a [`GreyOut`], whatever their type.
macro_rules! any_grey {
    ($grey:expr, $values:ident => $body:expr) => {
        match $grey {
            GreyOut::U16(array) => flat_mut(array).and_then(|$values| $body),
            GreyOut::F32(array) => flat_mut(array).and_then(|$values| $body),
            GreyOut::U8(array) => flat_mut(array).and_then(|$values| $body),
        }
    };
}

/// From the planes of red and blue, and that of the weights.
fn colour_sums<'a>((chroma, weight): &'a mut (Out, Out)) -> PyResult<ColourSums<'a>> {
    let chroma = flat_mut(chroma)?;
    let (red, blue) = chroma.split_at_mut(chroma.len() / 2);
    Ok(ColourSums { red, blue, weight: flat_mut(weight)? })
}

#[pyfunction]
fn luminance(
    py: Python,
    rgb: LevelsArg,
    encoding: EncodingArg,
    can_clip: bool,
    balance: [f32; 3],
    mut out: GreyOut,
    mut sums: Option<(Out, Out)>,
) -> PyResult<()> {
    let (rgb, encoding, sums) = (rgb.get()?.0, encoding.get(), sums.as_mut().map(colour_sums).transpose()?);
    any_grey!(&mut out, out => run(py, || image::luminance(rgb, encoding, can_clip, balance, out, sums)))
}

/// A linear black level, or the levels of a dark frame with their encoding.
#[derive(FromPyObject)]
enum UnlitArg<'py> {
    Frame(LevelsArg<'py>, EncodingArg),
    BlackLevel(f32),
}

#[pyfunction]
fn add_lit_colour(
    py: Python,
    rgb: LevelsArg,
    encoding: EncodingArg,
    can_clip: bool,
    balance: [f32; 3],
    unlit: UnlitArg,
    mut sums: (Out, Out),
) -> PyResult<()> {
    let unlit = match &unlit {
        UnlitArg::Frame(levels, encoding) => Unlit::Frame(levels.get()?.0, encoding.get()),
        UnlitArg::BlackLevel(black) => Unlit::BlackLevel(*black),
    };
    let (rgb, encoding, sums) = (rgb.get()?.0, encoding.get(), colour_sums(&mut sums)?);
    run(py, || image::add_lit_colour(rgb, encoding, can_clip, balance, unlit, sums))
}

/// `rgb` holds one photograph after another.
#[pyfunction]
fn luminance_and_chroma(
    py: Python,
    rgb: LevelsArg,
    encoding: EncodingArg,
    can_clip: bool,
    mut out: GreyOut,
    mut chroma: Out,
) -> PyResult<()> {
    let (rgb, encoding, chroma) = (rgb.get()?.0, encoding.get(), flat_mut(&mut chroma)?);
    let chroma = chroma.split_at_mut(chroma.len() / 2).into();
    any_grey!(&mut out, out => run(py, || image::luminance_and_chroma(rgb, encoding, can_clip, out, chroma)))
}

#[pyfunction]
fn clear_chroma(py: Python, mut sums: (Out, Out)) -> PyResult<()> {
    let sums = colour_sums(&mut sums)?;
    run(py, || {
        sums.clear();
        Ok(())
    })
}

#[pyfunction]
fn finish_chroma(py: Python, mut sums: (Out, Out)) -> PyResult<()> {
    let sums = colour_sums(&mut sums)?;
    run(py, || {
        sums.finish();
        Ok(())
    })
}

#[pyfunction]
fn coloured(py: Python, luminance: PlaneArg, chroma: PyReadonlyArray3<f32>, mut out: Out) -> PyResult<()> {
    let (luminance, chroma, out) = (flat(&luminance)?, flat(&chroma)?, flat_mut(&mut out)?);
    run(py, || image::coloured(luminance, chroma.split_at(chroma.len() / 2).into(), out))
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add("CEILING", image::CEILING)?;
    module.add("WHITE_OF_16_BIT_LUMINANCE", image::LUMINANCE_OF_16_BITS.white)?;
    module.add_function(wrap_pyfunction!(decode_stack, module)?)?;
    module.add_function(wrap_pyfunction!(regrid, module)?)?;
    module.add_function(wrap_pyfunction!(gather, module)?)?;
    module.add_function(wrap_pyfunction!(luminance, module)?)?;
    module.add_function(wrap_pyfunction!(luminance_and_chroma, module)?)?;
    module.add_function(wrap_pyfunction!(add_lit_colour, module)?)?;
    module.add_function(wrap_pyfunction!(clear_chroma, module)?)?;
    module.add_function(wrap_pyfunction!(finish_chroma, module)?)?;
    module.add_function(wrap_pyfunction!(coloured, module)?)?;
    Ok(())
}
