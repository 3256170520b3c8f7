//! Planes of floats, photographs as cameras store them, and how the second become the first.

mod cells;
mod colour;
mod encoding;
mod grid;
pub(crate) mod light;
mod lit_colour;
mod mask;
mod photograph;
mod plane;
mod quantise;
mod stack;
#[cfg(test)]
mod tests;

pub(crate) use cells::Cells;
pub(crate) use colour::luminances;
pub use colour::{
    ColourSums, Grey, LUMINANCE, LUMINANCE_OF_16_BITS, coloured, luminance, luminance_and_chroma,
};
pub use encoding::{CEILING, Clipping, Encoding, Levels, Response};
pub(crate) use encoding::{Level, linear_to_srgb};
pub use grid::regrid;
pub use light::{Light, NearLamp};
pub use lit_colour::{Unlit, add_lit_colour};
pub use mask::bounds;
pub use photograph::{Image, Pixels};
pub(crate) use photograph::{halve_rows, with_run};
pub use plane::{Border, Plane, Shape, View, Window};
pub use quantise::{Curve, Quantised, quantise};
pub use stack::Stack;
pub(crate) use stack::{Gathered, Samples};
