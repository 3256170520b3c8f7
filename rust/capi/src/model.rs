//! A model of any task, from its file.

use std::ffi::{CString, c_char};
use std::mem::MaybeUninit;

use rakelight_core::inspect::{Inspector, Settings};
use rakelight_core::model::Model;
use rakelight_core::source::Acquisition;

use crate::arguments::{self, cleared, required, stated};
use crate::status::{Outcome, RlStatus, bad_argument, c_text, guarded};

/// A model that Python or the command line has saved. It never changes.
pub struct RlModel {
    pub(crate) core: Model,
    pub(crate) known: Vec<Acquisition>,
    /// Owns what `pointers` point to.
    _names: Vec<CString>,
    pointers: Vec<*const c_char>,
}

/// Which call a model answers.
#[repr(C)]
pub enum RlTask {
    Segment = 1,
    Recognize = 2,
    Inspect = 3,
}

/// What a model is. Its pointers last as long as the model.
#[repr(C)]
pub struct RlModelInfo {
    pub task: RlTask,
    /// The classes, in the order of their labels. Of an inspector, the kinds of defect that it was taught.
    pub names: *const *const c_char,
    pub name_count: usize,
    /// Of a segmenter: the side in pixels of a cell of confidence and novelty.
    pub cell: usize,
    /// Of an inspector: whether it needs captures, and not single frames.
    pub takes_captures: bool,
    /// Whether its file is of another version of the method, so that it was learnt again. Close cases may
    /// then get other answers. Save it again from Python to spare that time.
    pub learnt_again: bool,
}

/// What decides an inspector's verdict. docs/inspect.md explains each.
#[repr(C)]
pub struct RlSettings {
    /// The share of good parts that may fail.
    pub false_alarms: f64,
    /// The length of web for which that share holds: in millimetres if the good parts have a pixel size, or
    /// else in lines. 0 is each part.
    pub per_length: f64,
    /// Shorter defects are ignored, in the same unit. 0 ignores none.
    pub smallest: f64,
    /// Every score is divided by this.
    pub limit: f64,
}

impl RlModel {
    fn new(core: Model) -> Box<Self> {
        let names: Vec<CString> = core.names().into_iter().map(c_text).collect();
        let pointers = names.iter().map(|name| name.as_ptr()).collect();
        Box::new(Self { known: core.acquisitions(), core, _names: names, pointers })
    }

    pub(crate) fn inspector(&self) -> Outcome<&Inspector> {
        match &self.core {
            Model::Inspector(inspector) => Ok(inspector),
            _ => Err(bad_argument("the model is not an inspector")),
        }
    }
}

/// Opens a file of this release or an earlier one. It runs no code from the file.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rl_model_open(
    path: *const c_char,
    model: Option<&mut MaybeUninit<Option<Box<RlModel>>>>,
) -> RlStatus {
    guarded(|| {
        let out = cleared(model)?;
        let core = Model::open(unsafe { arguments::path(path) }?)?;
        core.prepare()?;
        *out = Some(RlModel::new(core));
        Ok(())
    })
}

/// No call may be using it. Its strips and inspections stay valid.
#[unsafe(no_mangle)]
pub extern "C" fn rl_model_free(model: Option<Box<RlModel>>) {
    drop(model);
}

/// Says what a model is.
#[unsafe(no_mangle)]
pub extern "C" fn rl_model_info(
    model: Option<&RlModel>,
    info: Option<&mut MaybeUninit<RlModelInfo>>,
) -> RlStatus {
    guarded(|| {
        let model = required(model, "the model")?;
        let (task, cell, takes_captures) = match &model.core {
            Model::SampleSegmenter(segmenter) => (RlTask::Segment, segmenter.cell(), false),
            Model::SceneSegmenter(_) => (RlTask::Segment, 1, false),
            Model::Recognizer(_) => (RlTask::Recognize, 0, false),
            Model::Inspector(inspector) => (RlTask::Inspect, 0, inspector.takes_captures()),
        };
        let (names, name_count) = (model.pointers.as_ptr(), model.pointers.len());
        let learnt_again = model.core.learnt_again();
        required(info, "info")?.write(RlModelInfo {
            task,
            names,
            name_count,
            cell,
            takes_captures,
            learnt_again,
        });
        Ok(())
    })
}

/// Gives the settings of an inspector.
#[unsafe(no_mangle)]
pub extern "C" fn rl_model_settings(
    model: Option<&RlModel>,
    settings: Option<&mut MaybeUninit<RlSettings>>,
) -> RlStatus {
    guarded(|| {
        let Settings { false_alarms, per_length, smallest, limit, .. } =
            required(model, "the model")?.inspector()?.settings();
        let (per_length, smallest) = (per_length.unwrap_or(0.0), smallest.unwrap_or(0.0));
        required(settings, "settings")?.write(RlSettings { false_alarms, per_length, smallest, limit });
        Ok(())
    })
}

/// Makes another inspector that knows the same parts, with other settings. It is quick, and shares their memory.
#[unsafe(no_mangle)]
pub extern "C" fn rl_model_with_settings(
    model: Option<&RlModel>,
    settings: Option<&RlSettings>,
    changed: Option<&mut MaybeUninit<Option<Box<RlModel>>>>,
) -> RlStatus {
    guarded(|| {
        let (out, inspector) = (cleared(changed)?, required(model, "the model")?.inspector()?);
        let &RlSettings { false_alarms, per_length, smallest, limit } = required(settings, "settings")?;
        let (per_length, smallest) = (stated(per_length), stated(smallest));
        let settings = Settings { false_alarms, per_length, smallest, limit, ..inspector.settings() };
        *out = Some(RlModel::new(Model::Inspector(inspector.with_settings(settings)?)));
        Ok(())
    })
}
