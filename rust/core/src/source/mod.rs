//! What every model takes: a photograph, a capture or a surface, with how it was acquired.
//!
//! A [`Source`] borrows its pixels. A model keeps a [`Crop`] of it, which is owned and rounded, holds nothing
//! that a mask hid, and goes into an archive. [`Zoom`] changes the pixel size. [`Frames`] makes a capture of a
//! camera's buffers and their [`Rig`].

mod acquisition;
mod capture;
mod capture_windows;
mod crop;
mod crop_file;
mod frames;
mod masks;
mod photograph;
mod rig;
mod rounding;
mod surface;
#[cfg(test)]
mod tests;
mod white_level;
mod zoom;

pub use acquisition::{Acquisition, Lamp, Stated};
pub use capture::{Capture, Recovery};
pub use crop::Crop;
pub(crate) use crop::is_tinted;
pub use crop_file::CropHeader;
pub use frames::Frames;
pub use masks::{area, fill_outside, intersection};
pub(crate) use masks::{cut, set_outside};
pub use photograph::{OwnedPhotograph, Photograph};
pub use rig::{Rig, falloff_on_a_plane};
pub use surface::{OwnedSurface, SurfaceMaps};
pub use white_level::{stated_white_level, white_level};
pub use zoom::Zoom;

use crate::image::Shape;

/// One view of a sample, in any of the forms that a model takes.
#[derive(Debug, Clone, Copy)]
pub enum Source<'a> {
    /// One photograph, whose light is not known.
    Photograph(Photograph<'a>),
    /// Photographs under known lights.
    Capture(Capture<'a>),
    /// Slopes and albedo.
    Surface(SurfaceMaps<'a>),
}

impl<'a> Source<'a> {
    /// Rows and columns.
    pub fn shape(&self) -> Shape {
        match self {
            Self::Photograph(photograph) => photograph.shape(),
            Self::Capture(capture) => capture.shape(),
            Self::Surface(maps) => maps.shape(),
        }
    }

    /// How its pixels were acquired.
    pub fn acquisition(&self) -> Acquisition {
        match self {
            Self::Photograph(photograph) => photograph.acquisition,
            Self::Capture(capture) => capture.acquisition,
            Self::Surface(maps) => maps.acquisition,
        }
    }

    /// True on the sample, row by row. `None` is everywhere.
    pub fn mask(&self) -> Option<&'a [bool]> {
        match self {
            Self::Photograph(photograph) => photograph.mask,
            Self::Capture(capture) => capture.mask,
            Self::Surface(maps) => maps.mask,
        }
    }
}
