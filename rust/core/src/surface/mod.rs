//! The surface: lit again, integrated and measured.

mod camera;
mod conjugate;
mod cosine;
mod curvature;
mod fields;
mod height;
mod normals;
mod prediction;
pub(crate) mod reflectance;
mod render;
mod rim;
mod roughness;
mod shadows;
#[cfg(test)]
mod tests;

pub use camera::{Camera, photograph};
pub use curvature::{curl, curvature};
pub use fields::Surface;
pub(crate) use fields::bounded;
pub(crate) use height::differences;
pub use height::{height, height_across_holes, slopes};
pub use normals::{normals, slopes_of_normals};
pub use prediction::prediction_error;
pub use reflectance::Gloss;
pub use render::{Shadows, render, render_near};
pub use roughness::{Roughness, roughness, without_slow_slope, without_trend};
pub use shadows::Relief;
