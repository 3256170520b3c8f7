//! The inspector's verdict, with its defects, its map and its mask.

use std::ffi::{CString, c_char};
use std::mem::MaybeUninit;
use std::ptr::null;

use ndarray::ArrayViewMut2;
use rakelight_core::inspect::{Inspection, Measures, draw_map};
use rakelight_core::source::Source;

use crate::arguments::{cleared, output, required};
use crate::model::RlModel;
use crate::source::{RlSource, with_source};
use crate::status::{RlStatus, c_text, guarded};

/// All that was found on one part, or on one stretch of a strip.
pub struct RlInspection {
    core: Inspection,
    unit: CString,
    /// Its name and its message.
    fault: Option<[CString; 2]>,
    defects: Vec<RlDefect>,
    /// Owns the kind and the outline that each defect points to.
    _owned: Vec<(CString, Measures)>,
}

/// The verdict of an inspection. Its pointers last as long as that.
#[repr(C)]
pub struct RlVerdict {
    /// Whether the part is good. One with a fault never is.
    pub passed: bool,
    /// How strange its worst place is. Above 1 fails.
    pub score: f32,
    /// Null, or why the frame could not be judged: "dead lamp", "blank frame", "exposure", "lost focus",
    /// "misplaced" or "wrong part".
    pub fault: *const c_char,
    /// Null, or what was seen and what to check.
    pub fault_message: *const c_char,
    /// The worst first.
    pub defects: *const RlDefect,
    pub defect_count: usize,
    /// Of the defects' lengths: "mm" where the pixel size is known, and "px" where not.
    pub unit: *const c_char,
    pub width: usize,
    pub height: usize,
    /// Of a stretch: the line of the strip at which it begins. Its defects count from the strip's start.
    pub first_line: u64,
}

/// One place where a part is unlike the good ones.
#[repr(C)]
pub struct RlDefect {
    /// A name that the model was taught, or "dent", "bump", "mark", "texture" or "anomaly".
    pub kind: *const c_char,
    /// Its highest value in the map.
    pub score: f32,
    /// Its score in a frame of the good parts' size, at the default settings. No length of strip changes it.
    pub strength: f32,
    /// Of its middle, in pixels.
    pub row: f64,
    pub column: f64,
    /// The same from the top left corner, in the verdict's unit.
    pub x: f64,
    pub y: f64,
    pub area: f64,
    /// Along its longest axis.
    pub length: f64,
    /// How deep a dent is, or how high a bump. NaN for the other kinds.
    pub depth: f64,
    /// The row and the column of each point of a closed line around it, in pixels.
    pub outline: *const f64,
    pub point_count: usize,
}

impl RlInspection {
    pub(crate) fn new(core: Inspection) -> Box<Self> {
        let owned: Vec<_> = core.defects.iter().map(|it| (c_text(it.label()), core.measures(it))).collect();
        let defects = core.defects.iter().zip(&owned).map(|(defect, (kind, measures))| RlDefect {
            kind: kind.as_ptr(),
            score: defect.score,
            strength: defect.strength,
            row: measures.middle[0],
            column: measures.middle[1],
            x: measures.x,
            y: measures.y,
            area: measures.area,
            length: measures.length,
            depth: measures.depth.unwrap_or(f64::NAN),
            outline: measures.outline.as_ptr().cast(),
            point_count: measures.outline.len(),
        });
        let fault = core.fault.as_ref().zip(core.fault_message(&[]));
        let fault = fault.map(|(fault, message)| [fault.name(), &message].map(c_text));
        Box::new(Self { unit: c_text(core.unit()), fault, defects: defects.collect(), _owned: owned, core })
    }
}

/// Inspects a frame or a capture. A line-scan image of any length takes bounded memory.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rl_inspect(
    model: Option<&RlModel>,
    source: Option<&RlSource>,
    inspection: Option<&mut MaybeUninit<Option<Box<RlInspection>>>>,
) -> RlStatus {
    guarded(|| {
        let (out, model) = (cleared(inspection)?, required(model, "the model")?);
        let inspector = model.inspector()?;
        let inspect = |source: Source| Ok(inspector.inspect(source)?);
        *out = Some(RlInspection::new(unsafe { with_source(source, &model.known, inspect) }?));
        Ok(())
    })
}

/// Its verdict's pointers end with it.
#[unsafe(no_mangle)]
pub extern "C" fn rl_inspection_free(inspection: Option<Box<RlInspection>>) {
    drop(inspection);
}

/// Gives the verdict and the defects.
#[unsafe(no_mangle)]
pub extern "C" fn rl_inspection_verdict(
    inspection: Option<&RlInspection>,
    verdict: Option<&mut MaybeUninit<RlVerdict>>,
) -> RlStatus {
    guarded(|| {
        let RlInspection { core, unit, fault, defects, .. } = required(inspection, "the inspection")?;
        let [fault, fault_message] =
            fault.as_ref().map_or([null(); 2], |it| it.each_ref().map(|it| it.as_ptr()));
        required(verdict, "the verdict")?.write(RlVerdict {
            passed: core.passed(),
            score: core.score,
            fault,
            fault_message,
            defects: defects.as_ptr(),
            defect_count: defects.len(),
            unit: unit.as_ptr(),
            width: core.shape[1],
            height: core.shape[0],
            first_line: core.first_line as u64,
        });
        Ok(())
    })
}

/// Writes the score of each pixel, top row first. It is 0 where nothing was inspected.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rl_inspection_map(
    inspection: Option<&RlInspection>,
    map: *mut f32,
    count: usize,
) -> RlStatus {
    guarded(|| {
        let Inspection { cells, cell, shape, .. } = &required(inspection, "the inspection")?.core;
        Ok(draw_map(cells.view(), *cell, *shape, unsafe {
            output(map, count, shape[0] * shape[1], "the map")
        }?)?)
    })
}

/// Writes a byte for each pixel, top row first: 255 on the defects, and 0 elsewhere.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rl_inspection_mask(
    inspection: Option<&RlInspection>,
    mask: *mut u8,
    count: usize,
) -> RlStatus {
    guarded(|| {
        let Inspection { defects, shape, .. } = &required(inspection, "the inspection")?.core;
        let mask = unsafe { output(mask, count, shape[0] * shape[1], "the mask") }?;
        let mut mask = ArrayViewMut2::from_shape(*shape, mask).expect("they fill the shape");
        mask.fill(0);
        defects.iter().for_each(|defect| defect.squares().draw(&mut mask, 1, u8::MAX));
        Ok(())
    })
}
