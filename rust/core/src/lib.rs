//! The arithmetic of rakelight: photometric stereo, relighting, and classification of surface texture.
//!
//! x is right, y is up (row 0 is the top) and z points to the camera. Angles are in degrees and frequencies
//! in cycles per pixel. Callers own the outputs. `examples/relight.rs` goes from photographs to a class map.

mod buffer;
mod cache;
pub mod capture;
pub mod classify;
mod error;
pub mod filter;
pub mod parallel;
mod placement;
mod plane;
pub mod segment;
pub mod simd;
pub mod spectra;
pub mod surface;

pub use error::{Error, Result};
pub use nalgebra::{DMatrix, DVector};
pub use plane::{Border, Plane, Shape, View};
