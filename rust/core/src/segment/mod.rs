//! A label for every pixel of one photograph.

mod published;

use ndarray::ArrayViewMut2;
pub use published::Published;

use crate::capture::Image;
use crate::error::{Error, Result, expect_shape};

fn expect_labels(image: Image, labels: &ArrayViewMut2<i16>) -> Result<()> {
    expect_shape("the output", labels.shape(), &image.shape())?;
    if labels.is_standard_layout() { Ok(()) } else { Err(Error::Layout("the output")) }
}
