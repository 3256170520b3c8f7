//! A web whose lines come in blocks.

use std::collections::VecDeque;
use std::mem::MaybeUninit;

use rakelight_core::inspect::{Inspection, Strip};
use rakelight_core::source::{Acquisition, Source};

use crate::arguments::{cleared, required};
use crate::inspect::RlInspection;
use crate::model::RlModel;
use crate::source::{RlSource, with_source};
use crate::status::{Failure, RlStatus, bad_argument, guarded};

/// A web of any length, which is judged a stretch at a time. Its memory does not grow while its stretches are taken.
pub struct RlStrip {
    /// `None` once it has finished.
    core: Option<Strip>,
    known: Vec<Acquisition>,
    judged: VecDeque<Inspection>,
}

fn finished() -> Failure {
    bad_argument("the strip has finished")
}

/// Begins a strip. The inspector's settings must have a per_length.
#[unsafe(no_mangle)]
pub extern "C" fn rl_strip_new(
    model: Option<&RlModel>,
    strip: Option<&mut MaybeUninit<Option<Box<RlStrip>>>>,
) -> RlStatus {
    guarded(|| {
        let (out, model) = (cleared(strip)?, required(model, "the model")?);
        let core = Some(model.inspector()?.strip(None)?);
        *out = Some(Box::new(RlStrip { core, known: model.known.clone(), judged: VecDeque::new() }));
        Ok(())
    })
}

/// Takes the next lines: any number, of the width and the kind of the first. Then call rl_strip_next.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rl_strip_add(strip: Option<&mut RlStrip>, lines: Option<&RlSource>) -> RlStatus {
    guarded(|| {
        let RlStrip { core, known, judged } = required(strip, "the strip")?;
        let core = core.as_mut().ok_or_else(finished)?;
        let add = |lines: Source| Ok(core.add(lines, |stretch| judged.push_back(stretch))?);
        unsafe { with_source(lines, known, add) }
    })
}

/// Ends the strip, and judges its last stretch. Then call rl_strip_next.
#[unsafe(no_mangle)]
pub extern "C" fn rl_strip_finish(strip: Option<&mut RlStrip>) -> RlStatus {
    guarded(|| {
        let strip = required(strip, "the strip")?;
        strip.judged.push_back(strip.core.take().ok_or_else(finished)?.finish()?);
        Ok(())
    })
}

/// Hands over the next stretch that has been judged, for the caller to free. It is null if none is waiting.
#[unsafe(no_mangle)]
pub extern "C" fn rl_strip_next(
    strip: Option<&mut RlStrip>,
    stretch: Option<&mut MaybeUninit<Option<Box<RlInspection>>>>,
) -> RlStatus {
    guarded(|| {
        let out = cleared(stretch)?;
        *out = required(strip, "the strip")?.judged.pop_front().map(RlInspection::new);
        Ok(())
    })
}

/// The stretches that it has handed over stay valid.
#[unsafe(no_mangle)]
pub extern "C" fn rl_strip_free(strip: Option<Box<RlStrip>>) {
    drop(strip);
}
