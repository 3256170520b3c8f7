//! What the core refuses, with the offending values.

/// Input that has no right answer.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum Error {
    #[error("{what} has shape {found:?}, and {expected:?} is needed")]
    Shape { what: &'static str, found: Vec<usize>, expected: Vec<usize> },
    #[error("{what} is {value}, and must be {allowed}")]
    Range { what: &'static str, value: f64, allowed: &'static str },
    #[error("{0} is empty")]
    Empty(&'static str),
    #[error("{0} must be contiguous in memory, row after row")]
    Layout(&'static str),
    #[error("{0} holds NaN, inf or values too large for single precision")]
    NotFinite(&'static str),
    #[error("{0} lights cannot give a surface: take three or more photographs under different lights")]
    TooFewLights(usize),
    #[error("the lights lie in one plane, so one slope cannot be measured: add a light from another tilt")]
    CoplanarLights,
    #[error("method 'simple' needs lights at tilts 0, 90 and 180 and one slant; use 'least_squares'")]
    NotSimpleGeometry,
    #[error("{what} is too small: it needs a region of about {side} x {side} pixels")]
    TooSmall { what: &'static str, side: usize },
}

pub type Result<T> = std::result::Result<T, Error>;

pub(crate) fn expect_shape(what: &'static str, found: &[usize], expected: &[usize]) -> Result<()> {
    if found == expected {
        return Ok(());
    }
    Err(Error::Shape { what, found: found.to_vec(), expected: expected.to_vec() })
}

pub(crate) fn expect_range(what: &'static str, value: f64, holds: bool, allowed: &'static str) -> Result<()> {
    if holds && value.is_finite() { Ok(()) } else { Err(Error::Range { what, value, allowed }) }
}
