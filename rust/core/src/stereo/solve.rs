//! Photometric stereo over a whole capture: which solver each run of pixels gets.

use super::fields::{Fields, Fit};
use super::geometry::Geometry;
use super::glossy::GlossySolver;
use super::lighting::{BATCH, Distant, Lighting, Near, PARTS};
use super::linear::{ThreeLights, solve_linearly};
use super::matte::{MatteSolver, Weights};
use super::scene::Scene;
use crate::image::Samples;
use crate::runtime::error::{Error, Result};
use crate::runtime::parallel::{GRAIN, map, spans, streaming_grain};
use crate::runtime::simd::*;
use crate::stats::median;

/// The side of the grid of pixels on which the exposure is judged. It need be right only to a factor of two.
const EXPOSURE_GRID: usize = 6;
/// The exposure is the brightness that this share of the pixels stay below, so a black background does not set it.
const EXPOSURE_QUANTILE: f32 = 0.75;

/// How the samples of a pixel are weighed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Method {
    /// The thesis's closed form, for distant lamps at tilts 0, 90 and 180 and one slant.
    Simple,
    /// All finite samples count alike.
    LeastSquares,
    /// Shadows and saturated samples lose their weight. Highlights are fitted if the scene has gloss.
    Robust,
}

/// Recovers every pixel. Outside the mask the surface is flat, black and not measured.
///
/// Returns whether `out.measured` holds the whole mask.
pub fn recover(scene: &Scene, method: Method, mut out: Fields) -> Result<bool> {
    let (geometry, pixels) = (scene.geometry()?, scene.stack.pixels());
    out.expect_size(pixels)?;
    let three = match method {
        Method::Simple => {
            let found = ThreeLights::find(scene.lights).filter(|_| scene.placement.is_none());
            Some(found.ok_or(Error::NotSimpleGeometry)?)
        }
        _ => None,
    };
    let robust = method == Method::Robust && scene.lights.len() > 3;
    let job = Job { scene, geometry: &geometry, robust, three, exposure: exposure(scene)? };

    let iterative = robust || scene.placement.is_some();
    let size = if iterative { GRAIN / 4 } else { streaming_grain(pixels) };
    let parts = spans(pixels, size).map(|span| (out.split_off(span.len()), span));
    let complete = map(parts, |(mut out, span)| {
        let mut complete = true;
        let work = |start, samples: Samples| {
            let mut out = out.split_off(samples.len);
            job.solve_run(samples, start, &mut out);
            complete &= out.apply_mask(scene.mask.map(|mask| &mask[start..][..samples.len]));
        };
        if iterative {
            scene.stack.for_samples(span, work)
        } else {
            scene.stack.stream_samples(span, work)
        }
        complete
    });
    Ok(complete.into_iter().all(|complete| complete))
}

/// The usual brightness of the sample, against which a pixel is black.
pub(super) fn exposure(scene: &Scene) -> Result<f32> {
    let pixels = scene.grid(EXPOSURE_GRID);
    if pixels.is_empty() {
        return Ok(0.0);
    }
    let samples = scene.stack.gather(&pixels)?;
    let (mut levels, mut own) = (Vec::new(), Vec::new());
    for i in 0..pixels.len() {
        own.clear();
        own.extend((0..samples.rows).map(|k| f64::from(samples.row(k)[i])).filter(|value| value.is_finite()));
        levels.push(if own.is_empty() { 0.0 } else { median(&mut own).max(0.0) });
    }
    let rank = (EXPOSURE_QUANTILE * (levels.len() - 1) as f32) as usize;
    Ok(*levels.select_nth_unstable_by(rank, f64::total_cmp).1 as f32)
}

/// What all runs of pixels share.
pub(super) struct Job<'a> {
    pub scene: &'a Scene<'a>,
    pub geometry: &'a Geometry,
    pub robust: bool,
    pub three: Option<ThreeLights>,
    pub exposure: f32,
}

impl Job<'_> {
    pub fn solve_run(&self, samples: Samples, start: usize, out: &mut Fields) {
        let scene = self.scene;
        if let Some(placement) = scene.placement {
            let lighting = Near::new(self.geometry, |k| scene.gain(k), placement, scene.stack.shape());
            self.solve_iteratively(lighting, samples, start, out);
        } else if self.robust || !solve_linearly(self.geometry, self.three, samples, self.exposure, out) {
            self.solve_iteratively(Distant::new(self.geometry), samples, start, out);
        }
    }

    fn solve_iteratively(
        &self,
        mut lighting: impl Lighting,
        samples: Samples,
        start: usize,
        out: &mut Fields,
    ) {
        let mut matte =
            MatteSolver::new(self.geometry, if self.robust { Weights::Robust } else { Weights::Finite });
        let typical = self.scene.gloss.filter(|_| self.robust);
        let mut glossy = typical.map(|typical| GlossySolver::new(typical, self.geometry.lights.len()));
        if glossy.is_some() {
            matte = matte.before_gloss();
        }
        let mut maps = std::mem::take(&mut out.gloss);
        let mask = self.scene.mask.map(|mask| &mask[start..][..samples.len]);
        vectorized!(simd => {
            let mut fits = [Fit::black(simd); PARTS];
            out.fill(simd, self.exposure, #[inline(always)] |at| {
                let part = at % BATCH / LANES;
                if part > 0 {
                    return fits[part];
                }
                let batch = at..samples.len.min(at + BATCH);
                if mask.is_some_and(|mask| !mask[batch.clone()].contains(&true)) {
                    fits = [Fit::black(simd); PARTS];
                    maps.iter_mut().filter(|map| !map.is_empty()).for_each(|map| map[batch.clone()].fill(0.0));
                    return fits[0];
                }
                lighting.aim(simd, |pixel| start + at + pixel);
                matte.solve(simd, &lighting, &samples, at, &mut fits);
                if let Some(glossy) = &mut glossy {
                    for (part, found) in glossy.solve(simd, &lighting, &samples, at, &mut fits).iter().enumerate() {
                        for (map, values) in maps.iter_mut().zip(found.gloss()) {
                            store(values, map, at + part * LANES);
                        }
                    }
                }
                fits[0]
            })
        });
        out.gloss = maps;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::image::{Clipping, Light, NearLamp, Plane};
    use crate::stereo::fixtures::*;
    use crate::stereo::lighting::Placement;
    use crate::stereo::survey;
    use crate::surface::{Shadows, render_near};

    fn ring(count: usize) -> Vec<Light> {
        (0..count).map(|k| Light::new(90.0 * k as f32, 45.0)).collect()
    }

    fn cases() -> [(Method, Vec<Light>); 5] {
        use Method::*;
        [
            (Simple, ring(3)),
            (LeastSquares, ring(3)),
            (LeastSquares, dome(7)),
            (Robust, ring(4)),
            (Robust, dome(7)),
        ]
    }

    #[test]
    fn every_method_undoes_lamberts_law() {
        let truth = Truth::matte();
        for (method, lights) in cases() {
            let levels = truth.photographs(&lights);
            let found = solved(&Scene::new(stack(&levels), &lights, None).unwrap(), method);
            assert!(truth.errors(&found)[..3].iter().all(|&error| error < 1e-5), "{method:?}");
            assert!(found.complete && found.not_valid.is_empty() && found.residual.view().mean() < 1e-5);
        }
    }

    #[test]
    fn black_saturated_and_masked_pixels_are_not_measured() {
        for (method, lights) in cases() {
            let mut levels = Truth::matte().photographs(&lights);
            for (k, image) in levels.chunks_mut(PIXELS).enumerate() {
                image[3] *= 0.003;
                image[4] *= 0.03;
                image[40] = if k > 1 { 1.0 } else { image[40] };
            }
            let mask: Vec<bool> = (0..PIXELS).map(|i| i != 100).collect();
            let stack = stack(&levels).with_clipping(Clipping::AtWhite);
            let found = solved(&Scene::new(stack, &lights, Some(&mask)).unwrap(), method);
            assert_eq!(
                (&found.not_measured[..], &found.not_valid[..]),
                (&[3, 40, 100][..], &[3, 40, 100][..])
            );
            assert_eq!((found.maps[0][3], found.maps[1][100], found.maps[2][100]), (0.0, 0.0, 0.0));
            assert!(!found.complete);
        }
    }

    #[test]
    fn a_mask_changes_nothing_inside_it_and_clears_every_map_outside() {
        let (lights, truth) = (dome(12), Truth::new([0.4, 0.05, 0.4, 0.0]));
        let (levels, mask) = (truth.photographs(&lights), Vec::from_iter((0..PIXELS).map(|i| i % 300 > 200)));
        let gloss =
            survey(&Scene::new(stack(&levels), &lights, None).unwrap(), false, true).unwrap().gloss.unwrap();
        let [whole, masked] = [None, Some(&mask[..])].map(|mask| {
            solved(&Scene::new(stack(&levels), &lights, mask).unwrap().with_gloss(gloss), Method::Robust)
        });
        for (whole, masked) in whole.maps.iter().zip(&masked.maps) {
            assert!((0..PIXELS).all(|i| masked[i] == if mask[i] { whole[i] } else { 0.0 }));
        }
    }

    #[test]
    fn a_shadow_loses_its_weight_and_among_four_a_highlight_does_not_misplace_it() {
        let truth = Truth::matte();
        let errors = |lights: &[Light], factor: f32| {
            let mut levels = truth.photographs(lights);
            levels[PIXELS..2 * PIXELS].iter_mut().for_each(|value| *value *= factor);
            let scene = Scene::new(stack(&levels), lights, None).unwrap();
            [Method::Robust, Method::LeastSquares].map(|method| truth.slope_error(&solved(&scene, method)))
        };
        for (lights, factor) in [(ring(4), 0.02), (dome(9), 0.02), (dome(12), 2.0)] {
            let [robust, plain] = errors(&lights, factor);
            assert!(robust < 0.05 * plain, "{robust} against {plain}");
        }
        let [robust, plain] = errors(&ring(4), 3.0);
        assert!(robust < 1.001 * plain);
    }

    #[test]
    fn near_lamps_with_gains_are_undone() {
        let (truth, lights, centre) = (Truth::matte(), ring(4), [9.0, 20.0]);
        let lamps: Vec<_> = lights.iter().map(|&direction| NearLamp { direction, distance: 70.0 }).collect();
        let coarse = Plane::from_fn([12, 18], |y, x| (x as f32 - y as f32) * 0.4);
        let height = Plane::from_fn(SHAPE, |y, x| coarse.row(y.div_ceil(2).min(11))[x.div_ceil(2)]);
        let (mut levels, gains) = (vec![0.0; 4 * PIXELS], [1.0, 1.3, 0.8, 1.0]);
        for (k, image) in levels.chunks_mut(PIXELS).enumerate() {
            render_near(truth.surface(), lamps[k], centre, height.view(), Shadows::Own, image).unwrap();
            image.iter_mut().for_each(|value| *value *= gains[k]);
        }
        let far = Scene::new(stack(&levels), &lights, None).unwrap().with_gains(&gains).unwrap();
        let near =
            far.with_near_lamps(Placement { lamps: &lamps, centre, height: coarse.view(), step: 2 }).unwrap();
        assert!(truth.slope_error(&solved(&far, Method::LeastSquares)) > 0.1);
        assert!(truth.errors(&solved(&near, Method::LeastSquares))[..3].iter().all(|&error| error < 1e-4));
    }
}
