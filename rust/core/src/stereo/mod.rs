//! Photometric stereo: from photographs under known lights to slopes and albedo.

mod gains;
mod robust;
mod solve;
mod trend;

pub use gains::lamp_gains;
pub(crate) use solve::Geometry;
pub use solve::{Fields, Method, check_lights, recover};
pub use trend::lighting_trend;
