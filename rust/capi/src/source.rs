//! The caller's frames as the core's photograph or capture.

use std::ffi::c_void;

use ndarray::{ArrayView3, Axis, ShapeBuilder, s};
use rakelight_core::image::{Light, Pixels, Response};
use rakelight_core::runtime::memory::{with_capacity, zeroed};
use rakelight_core::source::{Acquisition, Frames, Photograph, Source, Stated};

use crate::arguments::{input, required, stated};
use crate::status::{Outcome, bad_argument};
use crate::stereo::RlRig;

/// The orders of channels. The fourth of four is not read.
pub const RL_GREY: u32 = 1;
pub const RL_RGB: u32 = 2;
pub const RL_BGR: u32 = 3;
pub const RL_RGBA: u32 = 4;
pub const RL_BGRA: u32 = 5;

/// The curves between light and level.
pub const RL_LINEAR: u32 = 1;
pub const RL_SRGB: u32 = 2;

/// One photograph in the caller's memory.
#[repr(C)]
pub struct RlFrame {
    /// The lowest address of the buffer.
    pub data: *const c_void,
    /// Of the buffer, in bytes. Nothing beyond it is read.
    pub size: usize,
    pub width: usize,
    pub height: usize,
    /// Bytes from one row to the next. 0 is rows without gaps. It is negative if the bottom row comes first.
    pub stride: isize,
    /// Of each level: 8, or 16 in the machine's byte order. Those of 10, 12 or 14 bits are stored in 16.
    pub bits: u32,
    /// RL_GREY, RL_RGB, RL_BGR, RL_RGBA or RL_BGRA.
    pub channels: u32,
}

/// One view of a part: a frame, or a capture. Set it to zero, and then fill in what you know.
#[repr(C)]
pub struct RlSource {
    pub frames: *const RlFrame,
    /// 1 for a frame. A capture has one for each lamp of the rig, in that order.
    pub frame_count: usize,
    /// A capture needs it. For one frame it may be null. A rig of one lamp tells a segmenter that frame's light.
    pub rig: *const RlRig,
    /// RL_LINEAR or RL_SRGB. 0 is the rig's, or else that of the model's training photographs, or else linear.
    pub response: u32,
    /// The level of white, such as 4095. 0 is the rig's, or else the model's, or else the top of the range.
    pub white_level: f64,
    /// On the part, in millimetres. 0 is the rig's, or else the model's.
    pub pixel_size: f64,
    /// Null, or a byte for each pixel, top row first and without gaps, which is 0 off the part.
    pub mask: *const u8,
    pub mask_size: usize,
}

impl RlSource {
    /// Of a single frame, if it is known.
    pub(crate) unsafe fn light(&self) -> Option<Light> {
        let lamps = &unsafe { self.rig.as_ref() }?.0.lamps;
        (lamps.len() == 1).then(|| lamps[0].direction())
    }
}

/// A frame whose sizes have been checked against its buffer.
struct Checked<'a> {
    frame: &'a RlFrame,
    bytes: &'a [u8],
    /// Levels in a pixel, and bytes in a row.
    depth: usize,
    stride: usize,
    /// Of a frame whose 16-bit levels lie at odd addresses: its rows without gaps.
    copy: Option<Vec<u16>>,
}

impl<'a> Checked<'a> {
    unsafe fn new(frame: &'a RlFrame) -> Outcome<Self> {
        let &RlFrame { size, width, height, bits, .. } = frame;
        let bytes = unsafe { input(frame.data.cast::<u8>(), size, "a frame's data") }?;
        let depth = match frame.channels {
            RL_GREY => 1,
            RL_RGB | RL_BGR => 3,
            RL_RGBA | RL_BGRA => 4,
            other => return Err(bad_argument(format!("channels is {other}; give one such as RL_GREY"))),
        };
        if !matches!(bits, 8 | 16) {
            return Err(bad_argument(format!("bits is {bits}, and must be 8 or 16")));
        }
        let row = width.saturating_mul(depth * bits as usize / 8);
        let stride = if frame.stride == 0 { row } else { frame.stride.unsigned_abs() };
        let needed = stride.saturating_mul(height.saturating_sub(1)).saturating_add(row);
        if row == 0 || height == 0 || stride < row || needed > size {
            return Err(bad_argument(format!(
                "a frame of {width} x {height} pixels, with rows of {row} bytes that are {stride} apart, \
                 is empty, overlaps itself or does not fit its {size} bytes"
            )));
        }
        let is_odd = bits == 16 && (stride % 2 == 1 || !bytes.as_ptr().cast::<u16>().is_aligned());
        let copy = is_odd.then(|| {
            let mut levels = zeroed::<u16>(height * row / 2);
            let rows = bytemuck::cast_slice_mut(&mut levels).chunks_mut(row).zip(bytes.chunks(stride));
            rows.for_each(|(copy, own): (&mut [u8], _)| copy.copy_from_slice(&own[..row]));
            levels
        });
        Ok(Self { frame, bytes: &bytes[..needed], depth, stride: stride.min(needed), copy })
    }

    fn pixels(&self) -> Pixels<'_> {
        match (&self.copy, self.frame.bits) {
            (Some(copy), _) => Pixels::U16(self.view(copy, self.frame.width * self.depth)),
            (None, 16) => Pixels::U16(self.view(bytemuck::cast_slice(self.bytes), self.stride / 2)),
            (None, _) => Pixels::U8(self.view(self.bytes, self.stride)),
        }
    }

    /// With the top row first, in grey or in red, green and blue. Rows are `step` levels apart.
    fn view<'b, T>(&self, levels: &'b [T], step: usize) -> ArrayView3<'b, T> {
        let shape = (self.frame.height, self.frame.width, self.depth).strides((step, self.depth, 1));
        let mut view = ArrayView3::from_shape(shape, levels).expect("the sizes were checked");
        view.slice_collapse(s![.., .., ..self.depth.min(3)]);
        if self.frame.stride < 0 {
            view.invert_axis(Axis(0));
        }
        if matches!(self.frame.channels, RL_BGR | RL_BGRA) {
            view.invert_axis(Axis(2));
        }
        view
    }
}

/// Calls `work` on a source, read as the training photographs that a model has `known`.
pub unsafe fn with_source<T>(
    source: Option<&RlSource>,
    known: &[Acquisition],
    work: impl FnOnce(Source) -> Outcome<T>,
) -> Outcome<T> {
    let source = required(source, "the source")?;
    let frames = unsafe { input(source.frames, source.frame_count, "frames") }?;
    let checked: Vec<_> = frames.iter().map(|it| unsafe { Checked::new(it) }).collect::<Outcome<_>>()?;
    let first = frames.first().ok_or_else(|| bad_argument("frame_count is 0"))?;
    let mask = unsafe { mask_of(source, first.width * first.height) }?;
    let stated = Stated {
        response: match source.response {
            0 => None,
            RL_LINEAR => Some(Response::Linear),
            RL_SRGB => Some(Response::Srgb),
            other => return Err(bad_argument(format!("response is {other}; give 0, RL_LINEAR or RL_SRGB"))),
        },
        white_level: stated(source.white_level),
        pixel_size: stated(source.pixel_size),
    };
    let rig = unsafe { source.rig.as_ref() }.map(|rig| &rig.0);
    match &checked.iter().map(Checked::pixels).collect::<Vec<_>>()[..] {
        &[frame] => {
            let stated = rig.map_or(stated, |rig| stated.or(rig.stated));
            work(Source::Photograph(Photograph::of_frame(frame, known, stated, mask.as_deref())?))
        }
        frames => {
            let frames = Frames::new(frames, required(rig, "the rig of a capture")?, known, stated)?;
            work(Source::Capture(frames.capture(mask.as_deref())?))
        }
    }
}

/// `None` if there is none, or it covers everything.
unsafe fn mask_of(source: &RlSource, pixels: usize) -> Outcome<Option<Vec<bool>>> {
    if source.mask.is_null() {
        return Ok(None);
    }
    let bytes = unsafe { input(source.mask, source.mask_size, "the mask") }?;
    if bytes.len() != pixels {
        return Err(bad_argument(format!("the mask has {} bytes, and needs {pixels}", bytes.len())));
    }
    let mut mask = with_capacity(pixels);
    mask.extend(bytes.iter().map(|&byte| byte != 0));
    if !mask.contains(&true) {
        return Err(rakelight_core::Error::Empty("the mask").into());
    }
    Ok(mask.contains(&false).then_some(mask))
}
