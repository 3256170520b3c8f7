//! Frames that cannot be judged, because the rig and not the part is at fault.

use serde::{Deserialize, Serialize};

use super::detail::Detail;
use super::fields::{Fields, Pyramid};
use super::region::Region;
use crate::image::{Plane, View, Window};
use crate::runtime::error::Result;
use crate::runtime::simd::{dot, sum};
use crate::stats::quantile;

/// Pixels at which the exposure of each photograph is sampled.
const SAMPLES: usize = 1024;
/// A blur of two pixels takes most of the detail of level 0, and little of this level's.
pub const COARSE_LEVEL: usize = 2;
const TINY: f32 = 1e-6;
/// A fault lies four standard deviations from the good parts' median, which is so many median deviations.
const MEDIAN_DEVIATIONS: f32 = 4.0 * 1.4826;
/// It lies further than this factor from every one of them.
const LIKE_A_GOOD_PART: f32 = 1.2;
/// It also differs by these factors, however alike the good parts are.
const DEAD_LAMP: f32 = 2.0;
const EXPOSURE: f32 = 3.0;
const BLANK: f32 = 5.0;
const BLUR: f32 = 1.4;
const OTHER_CONTRAST: f32 = 2.0;
const OTHER_COLOUR: f32 = 1.25;

/// Why a frame could not be judged.
#[derive(Debug, Clone, PartialEq)]
pub enum Fault {
    /// These photographs are far darker than in the good parts.
    DeadLamps(Vec<usize>),
    /// The frame shows almost nothing.
    Blank,
    /// It is so many times as bright as the good parts.
    Exposure(f32),
    /// This share of the good parts' fine detail is left.
    LostFocus(f32),
    /// It does not match the good parts' layout.
    Misplaced,
    /// As a whole it has so many times the good parts' relief or contrast.
    WrongContrast(f32),
    /// As a whole it has so many times the good parts' red or blue.
    WrongColour(f32),
    /// It looks like none of the good parts anywhere.
    WrongMaterial,
}

impl Fault {
    /// As users see it.
    pub fn name(&self) -> &'static str {
        match self {
            Self::DeadLamps(_) => "dead lamp",
            Self::Blank => "blank frame",
            Self::Exposure(_) => "exposure",
            Self::LostFocus(_) => "lost focus",
            Self::Misplaced => "misplaced",
            Self::WrongContrast(_) | Self::WrongColour(_) | Self::WrongMaterial => "wrong part",
        }
    }

    /// What was seen, and what to check. Photographs that have no `names` are numbered.
    pub fn message(&self, names: &[String]) -> String {
        let two_digits = |ratio: &f32| format!("{ratio:.1e}").parse().unwrap_or(*ratio);
        let name = |&k: &usize| names.get(k).cloned().unwrap_or_else(|| format!("photograph {}", k + 1));
        match self {
            Self::DeadLamps(dark) => format!(
                "far darker than in the good parts: {}; check the lamps",
                dark.iter().map(name).collect::<Vec<_>>().join(" and ")
            ),
            Self::Blank => "it shows almost nothing; check the lamps and that a part is in view".into(),
            Self::Exposure(ratio) => format!(
                "the frame is {} times as bright as the good parts; \
                 check the lamps, the exposure and the white level",
                two_digits(ratio)
            ),
            Self::LostFocus(share) => format!(
                "{:.0}% of the good parts' fine detail is left; check the focus, and that the part stood still",
                100.0 * share
            ),
            Self::Misplaced => {
                "it does not match the good parts' layout; it may be another part, or lie as none of them did"
                    .into()
            }
            Self::WrongContrast(ratio) => {
                format!("as a whole it has {} times the good parts' relief or contrast", two_digits(ratio))
            }
            Self::WrongColour(ratio) => {
                format!("as a whole it has {} times the good parts' red or blue", two_digits(ratio))
            }
            Self::WrongMaterial => "no place on it looks like any on the good parts".into(),
        }
    }
}

/// Samples of the linear values of a frame's photographs. A surface has none.
#[derive(Debug, Clone, Default)]
pub struct Exposures {
    /// In the frame, counted row after row.
    pub pixels: Vec<usize>,
    /// For each photograph, its values there.
    pub values: Vec<Vec<f32>>,
}

impl Exposures {
    /// `read` gives a row for each photograph, with NaN where it is saturated. The frame has `cols` columns.
    pub(super) fn sampled(
        [down, across]: &Window,
        cols: usize,
        shown: Option<&Region>,
        read: impl FnOnce(&[usize]) -> Result<Plane>,
    ) -> Result<Self> {
        // Steps of the golden ratio follow no period of the part.
        let spread = |len: usize| {
            (0..SAMPLES).map(move |k| ((k as f64 * 0.618_033_988_749_895).fract() * len as f64) as usize)
        };
        let in_window =
            |at: usize| (down.start + at / across.len()) * cols + across.start + at % across.len();
        let pixels: Vec<usize> = match shown {
            Some(shown) => shown.nth_members(spread(shown.count())),
            None => spread(down.len() * across.len()).map(in_window).collect(),
        };
        let finite =
            |row: &[f32]| row.iter().map(|&value| if value.is_finite() { value } else { 1.0 }).collect();
        Ok(Self { values: read(&pixels)?.chunks(pixels.len()).map(finite).collect(), pixels })
    }

    /// Those in a region of the frame, unless there are none.
    pub(super) fn within(&self, region: &Region) -> Self {
        let kept: Vec<usize> =
            (0..self.pixels.len()).filter(|&k| region.inside.get(self.pixels[k]) == Some(&true)).collect();
        if kept.is_empty() {
            return self.clone();
        }
        let values = self.values.iter().map(|values| kept.iter().map(|&k| values[k]).collect()).collect();
        Self { pixels: kept.iter().map(|&k| self.pixels[k]).collect(), values }
    }

    /// Of each photograph.
    pub(super) fn means(&self) -> Vec<f32> {
        self.values.iter().map(|values| (sum(values) / values.len().max(1) as f64) as f32).collect()
    }
}

/// How a frame was lit and focused.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Condition {
    /// The mean of each photograph.
    pub exposures: Vec<f32>,
    /// The detail at the finest level: of brightness, and of the slopes if there are any.
    fine: Vec<f32>,
    coarse: Vec<f32>,
    /// The mean red and blue over luminance.
    colour: Vec<f32>,
}

impl Condition {
    pub fn of(pyramid: &Pyramid, exposures: &Exposures) -> Self {
        Self::new(&Detail::of(pyramid.level(0)), pyramid.level(COARSE_LEVEL), exposures)
    }

    /// From the detail of level 0, and the fields of [`COARSE_LEVEL`].
    pub fn new(fine: &Detail, coarse: Fields, exposures: &Exposures) -> Self {
        let total =
            |plane: &View| coarse.cover.map_or(sum(plane.values), |cover| dot(plane.values, cover.values));
        Self {
            exposures: exposures.means(),
            fine: fine.values(),
            coarse: Detail::of(coarse).values(),
            colour: coarse
                .chroma
                .iter()
                .flatten()
                .map(|plane| (total(plane) / coarse.area().max(1.0)) as f32)
                .collect(),
        }
    }

    /// Whether it shows nothing at all, by any standard.
    pub fn is_blank(&self) -> bool {
        highest(&self.fine) < 10.0 * TINY
    }

    fn sharpness(&self) -> Vec<f32> {
        self.fine.iter().zip(&self.coarse).map(|(fine, coarse)| fine / coarse.max(TINY)).collect()
    }

    /// Of each photograph, over the brightest.
    fn shares(&self) -> Vec<f32> {
        self.exposures.iter().map(|exposure| exposure / highest(&self.exposures).max(TINY)).collect()
    }

    fn exposure(&self) -> Vec<f32> {
        self.exposures.iter().copied().reduce(f32::max).into_iter().collect()
    }
}

fn highest(values: &[f32]) -> f32 {
    values.iter().copied().fold(0.0, f32::max)
}

/// The ratio that lies furthest from 1, if that is by more than `factor`.
fn beyond(ratios: impl IntoIterator<Item = f32>, factor: f32) -> Option<f32> {
    let furthest = ratios.into_iter().max_by(|a, b| a.ln().abs().total_cmp(&b.ln().abs()));
    furthest.filter(|ratio| ratio.ln().abs() >= factor.ln())
}

/// The conditions of the good parts.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Usual {
    pub good: Vec<Condition>,
    /// Whether what any one good part shows is no fault. Not while those parts are themselves checked.
    pub trusted: bool,
}

impl Usual {
    /// Each of a frame's measures over the good parts' median, or 1 where the good parts explain the difference.
    fn ratios(&self, frame: &Condition, measures: impl Fn(&Condition) -> Vec<f32>) -> Vec<f32> {
        let logarithms =
            |each: &Condition| -> Vec<f32> { measures(each).iter().map(|it| it.max(TINY).ln()).collect() };
        let own = logarithms(frame);
        let others: Vec<Vec<f32>> =
            self.good.iter().map(logarithms).filter(|each| each.len() == own.len()).collect();
        let ratio = |k: usize| {
            let mut values: Vec<f32> = others.iter().map(|each| each[k]).collect();
            if values.is_empty()
                || self.trusted && values.iter().any(|it| (it - own[k]).abs() < LIKE_A_GOOD_PART.ln())
            {
                return 1.0;
            }
            let median = quantile(&mut values, 0.5);
            values.iter_mut().for_each(|value| *value = (*value - median).abs());
            if (own[k] - median).abs() > MEDIAN_DEVIATIONS * quantile(&mut values, 0.5) {
                (own[k] - median).exp()
            } else {
                1.0
            }
        };
        (0..own.len()).map(ratio).collect()
    }

    /// The fewest photographs of any good capture.
    pub fn fewest_lamps(&self) -> usize {
        self.good.iter().map(|each| each.exposures.len()).filter(|&count| count > 0).min().unwrap_or(0)
    }

    pub fn fault(&self, frame: &Condition) -> Option<Fault> {
        let exposure = self.ratios(frame, Condition::exposure).first().copied().unwrap_or(1.0);
        let dead = self.dead_lamps(frame);
        if exposure > EXPOSURE.recip() && !dead.is_empty() {
            return Some(Fault::DeadLamps(dead));
        }
        // In the dark there is only noise, which has much fine detail once the exposure is divided out.
        let coarse = highest(&self.ratios(frame, |each| each.coarse.clone()));
        if frame.is_blank() || coarse < BLANK.recip() || exposure < EXPOSURE.powi(-3) {
            return Some(Fault::Blank);
        }
        if let Some(ratio) = beyond([exposure], EXPOSURE) {
            return Some(Fault::Exposure(ratio));
        }
        // A large stain lowers sharpness too, by adding coarse detail, but takes no fine detail away.
        let (fine, sharpness) =
            (self.ratios(frame, |each| each.fine.clone()), self.ratios(frame, Condition::sharpness));
        let blurred =
            fine.iter().zip(sharpness).filter(|(fine, sharpness)| fine.max(*sharpness) < BLUR.recip());
        blurred
            .map(|(&fine, _)| fine)
            .reduce(f32::min)
            .filter(|_| highest(&fine) <= 1.0)
            .map(Fault::LostFocus)
    }

    /// For a frame with no defect. If good parts are busy, every place of another may pass.
    pub fn wrong_part(&self, frame: &Condition) -> Option<Fault> {
        let contrasts = self.ratios(frame, |each| [&each.fine[..], &each.coarse].concat());
        let colours = self.ratios(frame, |each| each.colour.clone());
        beyond(contrasts, OTHER_CONTRAST)
            .map(Fault::WrongContrast)
            .or(beyond(colours, OTHER_COLOUR).map(Fault::WrongColour))
    }

    fn dead_lamps(&self, frame: &Condition) -> Vec<usize> {
        let (shares, count) = (frame.shares(), frame.exposures.len());
        let ratios = if self.good.iter().any(|each| each.exposures.len() == count) {
            self.ratios(frame, Condition::shares)
        } else {
            // Under other lamps, each is compared with the dimmest of the good parts'.
            let dimmest = self.good.iter().flat_map(Condition::shares).fold(1.0, f32::min);
            shares.iter().map(|share| share / dimmest.max(TINY)).collect()
        };
        (0..count).filter(|&k| ratios[k] < DEAD_LAMP.recip()).collect()
    }
}
