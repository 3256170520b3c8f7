//! A camera's frames as a photograph or a capture, read as a model's training photographs were.

use std::borrow::Cow;

use ndarray::{Array3, ArrayView3, ArrayViewMut3};

use super::acquisition::{Acquisition, Stated};
use super::capture::Capture;
use super::photograph::Photograph;
use super::rig::Rig;
use crate::image::{
    Clipping, Encoding, LUMINANCE_OF_16_BITS, Level, Levels, Light, Pixels, Plane, Stack, luminances,
};
use crate::runtime::buffer::Buffer;
use crate::runtime::error::{Error, Result, expect_shape};
use crate::runtime::memory::with_capacity;
use crate::runtime::parallel::for_each;
use crate::stereo::check_lights;

impl<'a> Photograph<'a> {
    /// Of a camera's frame. What is not `stated` is as the training photographs that a model has `known`.
    pub fn of_frame(
        frame: Pixels<'a>,
        known: &[Acquisition],
        stated: Stated,
        mask: Option<&'a [bool]>,
    ) -> Result<Self> {
        Self::new(frame, acquisition_of(&[frame], known, stated), mask)
    }
}

/// The owner of a [`Capture`] that was gathered from a camera's frames, with the corrections of its rig.
pub struct Frames<'a> {
    rig: &'a Rig,
    acquisition: Acquisition,
    /// The grey levels of one frame after another, or the luminances of frames in colour.
    levels: Buffer,
    dimensions: [usize; 3],
    chroma: Option<[Plane; 2]>,
    vectors: Vec<Light>,
    dark: Option<Plane>,
    falloff: Option<Array3<f32>>,
}

impl<'a> Frames<'a> {
    /// From a frame of 8 or 16 bits for each lamp of the rig.
    ///
    /// What neither the caller nor the rig has `stated` is as the training photographs that a model has `known`.
    pub fn new(frames: &[Pixels], rig: &'a Rig, known: &[Acquisition], stated: Stated) -> Result<Self> {
        if frames.len() != rig.lamps.len() {
            let (frames, lamps) = (frames.len(), rig.lamps.len());
            return Err(Error::Refused(format!("there are {frames} frames and {lamps} lamps in the rig")));
        }
        check_lights(&rig.lamps.iter().map(|lamp| lamp.direction()).collect::<Vec<_>>())?;
        let acquisition = acquisition_of(frames, known, stated.or(rig.stated));
        let first =
            Photograph::new(frames[0], Acquisition { black_level: rig.black_level, ..acquisition }, None)?;
        let ([rows, cols], encoding) = (first.shape(), first.image.stored().1);
        let (levels, chroma) = match (of_8_bits(frames), of_16_bits(frames)) {
            (Some(frames), _) => gathered(&frames, encoding)?,
            (_, Some(frames)) => gathered(&frames, encoding)?,
            _ => return Err(Error::Refused("the frames must all have 8 bits, or all 16".into())),
        };
        Ok(Self {
            rig,
            acquisition: first.acquisition,
            levels,
            dimensions: [frames.len(), rows, cols],
            chroma,
            vectors: rig.vectors(),
            dark: (rig.black_level > 0.0).then(|| Plane::filled([rows, cols], rig.black_level as f32)),
            falloff: rig.falloff([rows, cols], acquisition.pixel_size)?,
        })
    }

    /// Borrows it. `mask` is true on the sample, row by row.
    pub fn capture<'b>(&'b self, mask: Option<&'b [bool]>) -> Result<Capture<'b>> {
        let [count, rows, cols] = self.dimensions;
        let levels = match (self.acquisition.bits, &self.chroma) {
            (Some(8), None) => Levels::U8(&bytemuck::cast_slice(&self.levels)[..count * rows * cols]),
            _ => Levels::U16(&bytemuck::cast_slice(&self.levels)[..count * rows * cols]),
        };
        let (encoding, clipping) = match self.chroma {
            Some(_) => (LUMINANCE_OF_16_BITS, Clipping::LowestBit),
            None => (self.acquisition.encoding(), Clipping::AtWhite),
        };
        let mut stack = Stack::new(levels, count, [rows, cols], encoding)?.with_clipping(clipping);
        if let Some(dark) = &self.dark {
            stack = stack.with_dark(dark.view())?;
        }
        if let Some(falloff) = &self.falloff {
            stack = stack.with_falloff(falloff.view())?;
        }
        Capture::new(stack, &self.rig.lamps, self.acquisition, mask)?
            .with_chroma(self.chroma.as_ref().map(super::surface::views))?
            .with_vectors(&self.vectors)
    }
}

/// Of one frame or more.
fn acquisition_of(frames: &[Pixels], known: &[Acquisition], stated: Stated) -> Acquisition {
    let acquisition = Acquisition::of_array(known, frames[0].bits()).stating(stated);
    of_16_bits(frames).map_or(acquisition, |frames| acquisition.with_white_level(&frames, false))
}

fn of_8_bits<'a>(frames: &[Pixels<'a>]) -> Option<Vec<ArrayView3<'a, u8>>> {
    frames.iter().map(|frame| if let Pixels::U8(levels) = frame { Some(*levels) } else { None }).collect()
}

fn of_16_bits<'a>(frames: &[Pixels<'a>]) -> Option<Vec<ArrayView3<'a, u16>>> {
    frames.iter().map(|frame| if let Pixels::U16(levels) = frame { Some(*levels) } else { None }).collect()
}

/// The levels and the chroma of [`Frames`].
fn gathered<T: Level + bytemuck::Pod>(
    frames: &[ArrayView3<T>],
    encoding: Encoding,
) -> Result<(Buffer, Option<[Plane; 2]>)> {
    frames.iter().try_for_each(|frame| expect_shape("a later frame", frame.shape(), frames[0].shape()))?;
    let (rows, cols, channels) = frames[0].dim();
    let len = frames.len() * rows * cols;
    let mut levels = Buffer::scratch((len * size_of::<u16>()).div_ceil(size_of::<f32>()));
    if channels == 1 {
        let copies = bytemuck::cast_slice_mut::<_, T>(&mut levels).chunks_exact_mut(rows * cols);
        for_each(frames.iter().zip(copies), |(frame, copy)| {
            let mut copy = ArrayViewMut3::from_shape(frame.dim(), copy).expect("it has the frame's size");
            copy.outer_iter_mut().zip(frame.outer_iter()).for_each(|(mut copy, row)| copy.assign(&row));
        });
        return Ok((levels, None));
    }
    let packed: Vec<Cow<[T]>> = frames.iter().map(packed).collect();
    let mut chroma = [(); 2].map(|()| Plane::scratch([rows, cols]));
    luminances(
        &packed.iter().map(AsRef::as_ref).collect::<Vec<_>>(),
        encoding,
        true,
        &mut bytemuck::cast_slice_mut::<_, u16>(&mut levels)[..len],
        chroma.each_mut().map(|plane| &mut plane[..]),
    )?;
    Ok((levels, Some(chroma)))
}

/// Its levels without gaps, copied only if they have any.
fn packed<'a, T: Level>(frame: &ArrayView3<'a, T>) -> Cow<'a, [T]> {
    frame.to_slice().map(Cow::Borrowed).unwrap_or_else(|| {
        let mut levels = with_capacity(frame.len());
        for y in 0..frame.dim().0 {
            crate::image::with_run(*frame, y, 0..frame.dim().1, |row| levels.extend_from_slice(row));
        }
        levels.into()
    })
}
