//! The segmenter's labels and the recognizer's match.

use std::mem::MaybeUninit;

use ndarray::ArrayViewMut2;
use rakelight_core::model::Model;
use rakelight_core::recognize::Recognition;
use rakelight_core::segment::{Outputs, Query, Request};
use rakelight_core::source::Source;
use rakelight_core::{Plane, Shape};

use crate::arguments::{output, required};
use crate::model::RlModel;
use crate::source::{RlSource, with_source};
use crate::status::{Outcome, RlStatus, bad_argument, guarded};

/// The usual strictness. At 0 only what is blank is "none of these", and at 1 much more is.
pub const RL_STRICTNESS: f32 = 0.5;
const _: () = assert!(RL_STRICTNESS == rakelight_core::recognize::USUAL_STRICTNESS);

/// The caller's room for a class map. Each array has the top row first, and no gaps.
#[repr(C)]
pub struct RlLabels {
    /// For each pixel the index of a class, or -1 for none of them and off the mask.
    pub labels: *mut i16,
    pub label_count: usize,
    /// Null, or for each cell the chance that its label is right. A row has width / cell cells, rounded up.
    pub confidence: *mut f32,
    /// Null, or for each cell how unlike its class it is. Above 1 is strange.
    pub novelty: *mut f32,
    /// Of each of those two.
    pub cell_count: usize,
}

/// The material that a source shows.
#[repr(C)]
pub struct RlMatch {
    /// The index of its class, or -1 for none of them.
    pub label: i32,
    /// The chance that the label is right.
    pub confidence: f32,
    /// How unlike its best class it is. At 1 it is as likely untrained as not, and a blank is infinite.
    pub novelty: f32,
    /// In degrees, counter-clockwise from the class's first piece. NaN where it has no direction.
    pub rotation: f32,
    /// The turn after which the material looks the same, or NaN.
    pub period: f32,
}

/// Labels every pixel of a frame or a capture.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rl_segment(
    model: Option<&RlModel>,
    source: Option<&RlSource>,
    strictness: f32,
    out: Option<&RlLabels>,
) -> RlStatus {
    guarded(|| {
        let (model, out) = (required(model, "the model")?, required(out, "the room for the labels")?);
        if !(0.0..=1.0).contains(&strictness) {
            return Err(bad_argument(format!("strictness is {strictness}, and must be from 0 to 1")));
        }
        let light = source.and_then(|source| unsafe { source.light() });
        let request =
            Request { query: Query { light, strictness, ..Query::default() }, ..Request::default() };
        let segment = |source: Source| match &model.core {
            Model::SampleSegmenter(segmenter) => unsafe {
                let label = |out: Outputs| segmenter.segment_into(&source, request, out).map(drop);
                with_outputs(out, source.shape(), segmenter.cell(), label)
            },
            Model::SceneSegmenter(segmenter) => unsafe {
                with_outputs(out, source.shape(), 1, |out| segmenter.segment_into(&source, request, out))
            },
            _ => Err(bad_argument("the model is not a segmenter")),
        };
        unsafe { with_source(source, &model.known, segment) }
    })
}

unsafe fn with_outputs(
    out: &RlLabels,
    shape: Shape,
    cell: usize,
    work: impl FnOnce(Outputs) -> rakelight_core::Result<()>,
) -> Outcome {
    fn shaped<T>(shape: Shape, values: &mut [T]) -> ArrayViewMut2<'_, T> {
        ArrayViewMut2::from_shape(shape, values).expect("they fill the shape")
    }
    let grid = shape.map(|len| len.div_ceil(cell));
    let mut unwanted =
        [out.confidence, out.novelty].map(|start| start.is_null().then(|| Plane::scratch(grid)));
    let [for_confidence, for_novelty] = unwanted.each_mut().map(|plane| plane.as_deref_mut());
    let cells = |start, name| unsafe { output(start, out.cell_count, grid[0] * grid[1], name) };
    Ok(work(Outputs {
        labels: shaped(shape, unsafe { output(out.labels, out.label_count, shape[0] * shape[1], "labels") }?),
        confidence: shaped(grid, for_confidence.map_or_else(|| cells(out.confidence, "confidence"), Ok)?),
        novelty: shaped(grid, for_novelty.map_or_else(|| cells(out.novelty, "novelty"), Ok)?),
    })?)
}

/// Names the material in a frame or a capture.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rl_recognize(
    model: Option<&RlModel>,
    source: Option<&RlSource>,
    strictness: f32,
    out: Option<&mut MaybeUninit<RlMatch>>,
) -> RlStatus {
    guarded(|| {
        let (model, out) = (required(model, "the model")?, required(out, "the room for the match")?);
        let Model::Recognizer(recognizer) = &model.core else {
            return Err(bad_argument("the model is not a recognizer"));
        };
        let recognize = |source: Source| Ok(recognizer.recognize(&source, strictness)?);
        let Recognition { class, confidence, found } =
            unsafe { with_source(source, &model.known, recognize) }?;
        let (rotation, period) = found.rotation.unwrap_or((f32::NAN, f32::NAN));
        let label = class.map_or(-1, |class| class as i32);
        out.write(RlMatch { label, confidence, novelty: found.novelty, rotation, period });
        Ok(())
    })
}
