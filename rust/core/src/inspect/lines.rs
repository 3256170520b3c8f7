//! The latest lines of a strip, gathered from blocks of any length.

use std::ops::Range;

use ndarray::ArrayView3;

use crate::image::{Clipping, Encoding, Grey, Levels, Light, Pixels, Plane, Stack, View};
use crate::runtime::error::{Error, Result};
use crate::runtime::parallel::for_rows;
use crate::source::{Acquisition, Capture, Lamp, Photograph, Source};

/// What all the blocks of a strip share. A photograph has no lamps.
#[derive(Debug, PartialEq)]
struct Form {
    cols: usize,
    channels: usize,
    bits: Option<u8>,
    lamps: Vec<Lamp>,
}

impl Form {
    fn of(block: &Source) -> Self {
        let (lamps, channels) = match block {
            Source::Capture(capture) => {
                (capture.lights.to_vec(), if capture.chroma.is_some() { 3 } else { 1 })
            }
            _ => (Vec::new(), block.acquisition().channels.into()),
        };
        Self { cols: block.shape()[1], channels, bits: block.acquisition().bits, lamps }
    }
}

pub struct Lines {
    form: Form,
    /// Of the first block. A later one that is saturated may show another white, which must make no step.
    acquisition: Acquisition,
    vectors: Option<Vec<Light>>,
    /// Each has `room` rows. A photograph has one layer, of interleaved levels. A capture has one of linear values
    /// for each lamp, whose lowest bit marks clipping, and then its chroma.
    layers: Plane,
    room: usize,
    /// Of the lines that it holds.
    pub count: usize,
}

impl Lines {
    /// Refuses what cannot be cut into stretches.
    pub fn admit(block: &Source) -> Result<()> {
        let cause = match block {
            Source::Surface(_) => "a strip is made of photographs or captures, and not of surfaces",
            Source::Capture(capture) if capture.lights.iter().any(|lamp| lamp.distance.is_some()) => {
                "a lamp's distance is from the middle of a frame, which a strip has not; leave it out"
            }
            _ if block.mask().is_some() => {
                "a strip takes no mask; give the inspector a region of whole columns"
            }
            _ => return Ok(()),
        };
        Err(Error::Refused(cause.into()))
    }

    /// With `room` for so many lines like those of the `first` block.
    pub fn new(first: &Source, room: usize) -> Self {
        let form = Form::of(first);
        let (shape, vectors) = match first {
            Source::Capture(capture) => {
                ([room * (form.lamps.len() + form.channels - 1), form.cols], capture.vectors.map(Vec::from))
            }
            _ => ([room, form.cols * form.channels], None),
        };
        Self {
            form,
            acquisition: first.acquisition(),
            vectors,
            layers: Plane::filled(shape, 0.0),
            room,
            count: 0,
        }
    }

    /// Takes the rows of a block from `start`, as far as there is room. Returns the first that it did not take.
    pub fn take(&mut self, block: &Source, start: usize) -> Result<usize> {
        if Form::of(block) != self.form {
            let needs = "the width, the bits, the channels and the lamps of the strip's first lines";
            return Err(Error::Refused(format!("these lines must have {needs}")));
        }
        let (len, width) = ((block.shape()[0] - start).min(self.room - self.count), self.layers.cols);
        let gain = block.acquisition().encoding().white / self.acquisition.encoding().white;
        for (k, layer) in self.layers.chunks_mut(self.room * width).enumerate() {
            for_rows(&mut layer[self.count * width..][..len * width], width, |y, row| match block {
                Source::Photograph(photograph) => photograph.image.read_levels(start + y, row),
                Source::Capture(capture) => read_layer(capture, k, start + y, gain, row),
                Source::Surface(_) => unreachable!("it is not admitted"),
            });
        }
        self.count += len;
        Ok(start + len)
    }

    pub fn is_full(&self) -> bool {
        self.count == self.room
    }

    /// Drops the oldest lines.
    pub fn forget(&mut self, count: usize) {
        let width = self.layers.cols;
        for layer in self.layers.chunks_mut(self.room * width) {
            layer.copy_within(count * width..self.count * width, 0);
        }
        self.count -= count;
    }

    /// Gives up the room that is left, at the end of the strip.
    pub fn shrink(&mut self) {
        let (width, layers) = (self.layers.cols, self.layers.rows / self.room);
        for k in 1..layers {
            let held: Range<usize> = k * self.room * width..(k * self.room + self.count) * width;
            self.layers.copy_within(held, k * self.count * width);
        }
        self.room = self.count;
    }

    /// Calls `work` on the lines as one frame. They must fill the room.
    pub fn with_frame<T>(&self, work: impl FnOnce(Source) -> Result<T>) -> Result<T> {
        let Form { cols, channels, ref lamps, .. } = self.form;
        let (shape, pixels) = ([self.room, cols], self.room * cols);
        if lamps.is_empty() {
            let levels = ArrayView3::from_shape([self.room, cols, channels], &self.layers);
            let white_level = Some(self.acquisition.encoding().white.into());
            let pixels = Pixels::F32(levels.expect("the layer holds them"));
            let photograph = Photograph::new(pixels, Acquisition { white_level, ..self.acquisition }, None)?;
            return work(Source::Photograph(photograph));
        }
        let (values, chroma) = self.layers.split_at(lamps.len() * pixels);
        let stack = Stack::new(Levels::F32(values), lamps.len(), shape, Encoding::LINEAR)?;
        let chroma = (channels == 3).then(|| [0, 1].map(|k| View::new(shape, &chroma[k * pixels..])));
        let capture = Capture::new(stack.with_clipping(Clipping::LowestBit), lamps, self.acquisition, None)?;
        work(Source::Capture(Capture::with_chroma(capture, chroma).and_then(|capture| {
            self.vectors.as_ref().map_or(Ok(capture), |vectors| capture.with_vectors(vectors))
        })?))
    }
}

/// Row `y` of one of the layers of a capture. Its photographs are multiplied by `gain`.
fn read_layer(capture: &Capture, layer: usize, y: usize, gain: f32, out: &mut [f32]) {
    if let Some((chroma, k)) = capture.chroma.zip(layer.checked_sub(capture.lights.len())) {
        return out.copy_from_slice(chroma[k].row(y));
    }
    let mut saturated = vec![0.0; out.len()];
    capture.stack.read_with_saturation(layer, y * out.len(), out, &mut saturated);
    for (value, saturated) in out.iter_mut().zip(saturated) {
        *value = Grey::new(*value * gain, u32::from(saturated > 0.0));
    }
}
