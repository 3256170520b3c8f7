//! Opens a segmenter that Python or the command line has saved, and labels one frame with no Python.
//!
//! cargo run --release --example label -- model.npz frame.raw 640 labels.raw
//!
//! The frame is a camera's buffer: 8-bit grey levels, in rows of the given width. The labels are written in
//! the same order, as little-endian 16-bit integers, with -1 for "none of these".

use std::error::Error;
use std::fs;

use ndarray::ArrayView3;
use rakelight_core::classes::Learner;
use rakelight_core::image::Pixels;
use rakelight_core::model::Model;
use rakelight_core::segment::Request;
use rakelight_core::source::{Photograph, Source, Stated};

fn main() -> Result<(), Box<dyn Error>> {
    let [_, model, frame, width, result] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("give a model, a frame, its width, and the name of a file for the labels".into());
    };
    let Model::SampleSegmenter(segmenter) = Model::open(model)? else {
        return Err("the model is not a segmenter of samples".into());
    };

    let (levels, width) = (fs::read(frame)?, width.parse()?);
    let height = levels.len().checked_div(width).filter(|height| height * width == levels.len());
    let shape = [height.ok_or("the frame is not made of rows of that width")?, width, 1];
    let pixels = Pixels::U8(ArrayView3::from_shape(shape, &levels)?);
    let photograph = Photograph::of_frame(pixels, &segmenter.acquisitions(), Stated::default(), None)?;

    let labels = segmenter.segment(&Source::Photograph(photograph), Request::default())?.labels;

    for (class, name) in (0..).zip(segmenter.names()) {
        println!("{name}: {} pixels", labels.iter().filter(|&&label| label == class).count());
    }
    Ok(fs::write(result, labels.iter().flat_map(|label| label.to_le_bytes()).collect::<Vec<_>>())?)
}
