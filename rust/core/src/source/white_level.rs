//! Where white lies when a camera's 10, 12 or 14 bits are stored in 16.

use std::collections::BTreeSet;

use ndarray::ArrayView3;

use super::acquisition::Acquisition;
use crate::image::Response;

/// The highest levels of 10, 12, 14 and 16 bits.
const TOPS: [u16; 4] = [1023, TWELVE_BITS, 16383, u16::MAX];
const TWELVE_BITS: u16 = 4095;
/// Levels that are enough to show how some photographs use their range.
const SAMPLED: usize = 20_000;
/// Some sensors saturate a few levels below the top of their range.
const NEAR_TOP: f64 = 0.98;
/// The share of samples at the very highest level that shows saturation, and not a bright spot.
const PILED: f64 = 1e-3;
/// Levels this many times the stated white are on another scale, and not merely overexposed, if this share has them.
const FAR_ABOVE: f64 = 3.0;
const SHARE_FAR_ABOVE: f64 = 0.01;
/// Among this many distinct levels, low bits that are all zero are no accident.
const VARIED: usize = 16;

/// The white of 16-bit levels, from a `sample` of them and the highest of all. `None` is 65,535.
///
/// Saturation shows the white for certain. Without it, and with `guess`, the likeliest depth is taken.
pub fn white_level(sample: &[u16], peak: u16, response: Response, guess: bool) -> Option<f64> {
    let top = TOPS.into_iter().find(|&top| peak <= top)?;
    let at_peak = || sample.iter().filter(|&&level| level == peak).count() as f64;
    let is_piled =
        f64::from(peak) >= NEAR_TOP * f64::from(top) && at_peak() > (PILED * sample.len() as f64).max(1.0);
    let white = match response {
        _ if peak == top || is_piled => peak,
        _ if !guess => u16::MAX,
        // The curve needs the true scale, and sRGB files are seldom dark.
        Response::Srgb => top,
        // A guess only scales the albedo, so it matters most that all of one camera's captures get the same one.
        // Dim captures of 12 and 16 bits are far commoner than cameras of 10 and 14.
        Response::Linear if peak <= TWELVE_BITS => TWELVE_BITS,
        Response::Linear => u16::MAX,
    };
    (white < u16::MAX).then_some(white.into())
}

/// `stated`, moved to the top of 16 bits if that is where the camera put the levels of `sample`.
pub fn stated_white_level(stated: f64, sample: &[u16]) -> f64 {
    let bits @ (8 | 10 | 12 | 14) = (stated + 1.0).log2().ceil() as u32 else { return stated };
    let (step, mut distinct) = (1 << (u16::BITS - bits), BTreeSet::new());
    let is_padded = sample.iter().all(|level| level.is_multiple_of(step))
        && sample.iter().any(|level| distinct.insert(level) && distinct.len() >= VARIED);
    let far_above = sample.iter().filter(|&&level| f64::from(level) > FAR_ABOVE * stated).count();
    if is_padded || far_above as f64 > SHARE_FAR_ABOVE * sample.len() as f64 {
        stated * f64::from(step)
    } else {
        stated
    }
}

impl Acquisition {
    /// With the white level that some photographs show. Each has rows, columns and channels.
    pub fn with_white_level(self, photographs: &[ArrayView3<u16>], guess: bool) -> Self {
        let sample = sample_of(photographs);
        let found = |peak: Option<u16>| white_level(&sample, peak?, self.response, guess);
        let peak = || photographs.iter().map(|levels| levels.fold(0, |peak, &level| level.max(peak))).max();
        let white_level = match self.white_level {
            Some(stated) => Some(stated_white_level(stated, &sample)),
            // Usually the sample shows none, and that spares a pass over all the levels.
            None => found(sample.iter().copied().max()).and_then(|_| found(peak())),
        };
        Self { white_level, ..self }
    }
}

/// About [`SAMPLED`] levels, evenly spaced in the order of rows, columns and channels.
fn sample_of(photographs: &[ArrayView3<u16>]) -> Vec<u16> {
    // An odd step does not keep to one column of a frame whose width is a power of two.
    let step = (photographs.iter().map(|levels| levels.len()).sum::<usize>() / SAMPLED) | 1;
    let (mut sample, mut at) = (Vec::new(), 0);
    for row in photographs.iter().flat_map(|levels| levels.outer_iter()) {
        while at < row.len() {
            sample.push(row[[at / row.ncols(), at % row.ncols()]]);
            at += step;
        }
        at -= row.len();
    }
    sample
}
