//! One photograph whose light is not known.

use ndarray::ArrayView3;

use super::acquisition::Acquisition;
use super::masks::expect_mask;
use crate::image::{Encoding, Image, Pixels, Plane, Shape, View, coloured};
use crate::runtime::error::Result;

/// Stored levels with what they mean.
#[derive(Debug, Clone, Copy)]
pub struct Photograph<'a> {
    pub(crate) image: Image<'a>,
    pub(crate) mask: Option<&'a [bool]>,
    pub(crate) acquisition: Acquisition,
}

impl<'a> Photograph<'a> {
    /// `mask` is true on the sample, row by row.
    pub fn new(pixels: Pixels<'a>, acquisition: Acquisition, mask: Option<&'a [bool]>) -> Result<Self> {
        acquisition.check()?;
        let acquisition = Acquisition { bits: Some(pixels.bits()), ..acquisition };
        let image = Image::new(pixels, acquisition.encoding())?;
        expect_mask(mask, image.shape())?;
        let channels = if image.has_colour() { 3 } else { 1 };
        Ok(Self { image, mask, acquisition: Acquisition { channels, ..acquisition } })
    }

    /// Rows and columns.
    pub fn shape(&self) -> Shape {
        self.image.shape()
    }

    /// Its pixels.
    pub fn image(&self) -> Image<'a> {
        self.image
    }
}

/// A photograph in linear floats, as a change of pixel size or a crop gives it.
#[derive(Debug)]
pub struct OwnedPhotograph {
    /// With the channels of each pixel side by side.
    pub(super) values: Plane,
    pub(super) channels: usize,
    pub(super) mask: Option<Vec<bool>>,
    /// Of the stored levels that it was made from.
    pub(super) acquisition: Acquisition,
}

impl OwnedPhotograph {
    /// From a linear luminance, with red and blue over it. The planes and the mask have one shape.
    pub(crate) fn new(
        luminance: Plane,
        chroma: Option<[View; 2]>,
        mask: Option<Vec<bool>>,
        acquisition: Acquisition,
    ) -> Self {
        let Some(chroma) = chroma else { return Self { values: luminance, channels: 1, mask, acquisition } };
        let mut values = Plane::scratch([luminance.rows, 3 * luminance.cols]);
        coloured(&luminance, chroma.map(|plane| plane.values), &mut values).expect("they have one shape");
        Self { values, channels: 3, mask, acquisition }
    }

    /// Borrows it.
    pub fn view(&self) -> Photograph<'_> {
        let shape = [self.values.rows, self.values.cols / self.channels, self.channels];
        let pixels = ArrayView3::from_shape(shape, &self.values).expect("the values fill the shape");
        let image = Image::new(Pixels::F32(pixels), Encoding::LINEAR).expect("it has one channel or three");
        Photograph { image, mask: self.mask.as_deref(), acquisition: self.acquisition }
    }
}
