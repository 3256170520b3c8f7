//! Fourier transforms.

pub(crate) mod batch;
mod single;
mod spectrum;

pub(crate) use single::Transform;
pub(crate) use spectrum::{Spectrum, is_fast, next_fast};
