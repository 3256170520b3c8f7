//! One transform of any length, by RustFFT.

use std::cell::RefCell;
use std::sync::Arc;

use rustfft::{Fft, FftDirection, FftPlanner, FftPlannerScalar, FftPlannerSse};

use crate::runtime::buffer::Buffer;
use crate::runtime::cache::Recent;
use crate::runtime::simd::level_name;

type PlanKey = (usize, FftDirection, &'static str);

thread_local! {
    static PLANS: RefCell<Recent<PlanKey, Arc<dyn Fft<f32>>>> = const { RefCell::new(Recent::new(48)) };
}

/// A 1-D complex transform with its scratch memory. It does not normalise.
pub(crate) struct Transform {
    plan: Arc<dyn Fft<f32>>,
    scratch: Buffer,
}

impl Transform {
    pub fn new(len: usize, direction: FftDirection) -> Self {
        let level = level_name();
        let make = || match (level, FftPlannerSse::new()) {
            ("sse4.2", Ok(mut planner)) => planner.plan_fft(len, direction),
            ("baseline", Ok(_)) => FftPlannerScalar::new().plan_fft(len, direction),
            _ => FftPlanner::new().plan_fft(len, direction),
        };
        let plan = PLANS.with_borrow_mut(|plans| plans.get_or_make((len, direction, level), make));
        let scratch =
            Buffer::scratch(2 * plan.get_inplace_scratch_len().max(plan.get_outofplace_scratch_len()));
        Self { plan, scratch }
    }

    /// Transforms interleaved real and imaginary parts into `out`, and spoils `values`.
    pub fn run(&mut self, values: &mut [f32], out: &mut [f32]) {
        use bytemuck::cast_slice_mut as complex;
        let out = &mut out[..values.len()];
        self.plan.process_outofplace_with_scratch(complex(values), complex(out), complex(&mut self.scratch));
    }
}
