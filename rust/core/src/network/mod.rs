//! Small convolutional networks, forward and backward, and the one [`Encoder`] that the tasks share.

mod convolution;
mod encoder;
mod kernels;
mod maps;
mod optimiser;
mod scores;
#[cfg(test)]
mod tests;
mod unet;
mod upsampling;
mod whole;
mod whole_kernels;
mod winograd;

pub(crate) use encoder::Tint;
pub use encoder::{COARSEST_CELL, Encoder};
pub use maps::Maps;
pub(crate) use maps::Scaling;
pub(crate) use optimiser::{Optimiser, Rates};
pub(crate) use scores::ScoreRow;
pub(crate) use unet::{Trunk, UNet};
