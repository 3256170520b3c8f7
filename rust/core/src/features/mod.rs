//! What the tasks measure on photographs and surfaces.

pub(crate) mod descriptor;
mod key;
pub(crate) mod patches;
pub(crate) mod polar;
pub(crate) mod power;

pub use key::cache_key;
pub use polar::{ANGLES, Spectra, spectra};
