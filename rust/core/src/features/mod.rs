//! What the tasks measure on photographs and surfaces.

pub(crate) mod descriptor;
pub(crate) mod patches;
pub(crate) mod polar;
pub(crate) mod power;

pub use polar::{ANGLES, Spectra, spectra};
