//! Planes of floats, photographs as cameras store them, and how the second become the first.

mod colour;
mod encoding;
mod grid;
pub(crate) mod light;
mod photograph;
mod plane;
mod stack;

pub use colour::{ColourSums, Grey, LUMINANCE, coloured, luminance};
pub use encoding::{Clipping, Encoding, Levels, Response};
pub use grid::regrid;
pub use light::{Light, NearLamp};
pub use photograph::{Image, Pixels};
pub use plane::{Border, Plane, Shape, View};
pub use stack::Stack;
pub(crate) use stack::{Gathered, Samples};
