//! Photographs as cameras store them, and how they become linear floats a few pixels at a time.

mod encoding;
mod image;
mod light;
mod luminance;
mod stack;

use encoding::Level;
pub use encoding::{Encoding, Response};
pub use image::{Image, Pixels};
pub use light::Light;
pub use luminance::{Grey, luminance};
pub(crate) use stack::Samples;
pub use stack::{Levels, Stack};
