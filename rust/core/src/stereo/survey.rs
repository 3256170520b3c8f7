//! What a whole capture shares, judged on a grid of its pixels: the lamps' gains, and the typical gloss.

use super::fields::Fit;
use super::gains::lamp_gains;
use super::glossy::{GlossySolver, TypicalGloss};
use super::lighting::{BATCH, Distant, Lamp, Lighting, Near, PARTS};
use super::matte::{MatteSolver, Weights};
use super::scene::Scene;
use crate::image::light::{dot3, scaled};
use crate::image::{Gathered, Plane};
use crate::runtime::error::Result;
use crate::runtime::parallel::{map, spans};
use crate::runtime::simd::*;
use crate::stats::quantile;

/// With fewer lights, an odd lamp or a highlight cannot be told from a lean of the facet.
const FEWEST_LIGHTS: usize = 6;
/// The side of the grid. It is doubled while a mask leaves less than a third of it.
const GRID: usize = 32;
const FINEST_GRID: usize = 1024;
const FEWEST_PIXELS: usize = 32;
/// A pixel shows gloss if the matte fit misses by more than this share,
const CLEAR_MISFIT: f32 = 0.03;
/// and the glossy fit leaves less than this share of that.
const CLEAR_GAIN: f32 = 0.8;
/// A sample is glossy if this share of its pixels show gloss. Shadows alone deceive fewer.
const GLOSSY_SHARE: f32 = 0.02;
/// The width is judged on the pixels past this quantile of glossiness. The others hardly constrain it.
const GLOSSY_QUANTILE: f32 = 0.3;
/// The prior spreads, in interquartile ranges. Materials differ more in strength than in width.
const STRENGTH_SPREADS: f32 = 2.0;
const WIDTH_SPREADS: f32 = 1.0;
/// The least spreads: of the strength as a share of the reflectance, and of the log width.
const LEAST_STRENGTH_SPREAD: f32 = 0.01;
const LEAST_WIDTH_SPREAD: f32 = 0.1;
/// Pixels in one piece of work.
const RUN: usize = 2 * BATCH;

/// The result of [`survey`], for [`Scene::with_gains`] and [`Scene::with_gloss`].
#[derive(Debug, Clone, PartialEq)]
pub struct Survey {
    /// Each lamp's brightness. It is 1 unless the photographs say otherwise.
    pub gains: Vec<f32>,
    /// None if the sample is matte.
    pub gloss: Option<TypicalGloss>,
}

/// Looks for unequal lamps and for gloss, as far as each is asked for.
pub fn survey(scene: &Scene, find_gains: bool, find_gloss: bool) -> Result<Survey> {
    let count = scene.lights.len();
    let mut found = Survey { gains: vec![1.0; count], gloss: None };
    if count < FEWEST_LIGHTS || !(find_gains || find_gloss) {
        return Ok(found);
    }
    let mut grids =
        std::iter::successors(Some(GRID), |side| Some(2 * side)).map(|side| (side, scene.grid(side)));
    let (_, pixels) = grids
        .find(|(side, pixels)| 3 * pixels.len() >= GRID * GRID || *side >= FINEST_GRID)
        .expect("the sides grow without end");
    if pixels.len() < FEWEST_PIXELS {
        return Ok(found);
    }
    let grid = Grid { samples: scene.stack.gather_with_clipping(&pixels)?, pixels };

    if find_gains {
        let samples = match scene.placement {
            None => grid.samples.without_clipped(),
            Some(_) => grid.fit(scene, None)?.1,
        };
        found.gains = lamp_gains(&samples, scene.lights)?;
    }
    if find_gloss {
        let (fits, _) = grid.fit(&scene.with_gains(&found.gains)?, Some(TypicalGloss::UNKNOWN))?;
        found.gloss = typical_gloss(&fits);
        if find_gains && found.gloss.is_some() {
            // Highlights have passed for bright lamps, so the gains are judged again without them.
            found.gains = lamp_gains(&grid.fit(scene, found.gloss)?.1, scene.lights)?;
        }
    }
    Ok(found)
}

struct Grid {
    pixels: Vec<usize>,
    samples: Gathered,
}

/// The fit of one pixel of the grid.
struct Fitted {
    albedo: f32,
    strength: f32,
    roughness: f32,
    shows_gloss: bool,
}

impl Grid {
    /// The fit of each pixel, and the samples as they would be on a matte sample under distant lamps.
    /// Each lamp's gain stays in those.
    fn fit(&self, scene: &Scene, gloss: Option<TypicalGloss>) -> Result<(Vec<Fitted>, Plane)> {
        let geometry = scene.geometry()?;
        let runs = map(spans(self.pixels.len(), RUN), |run| {
            let mut matte = MatteSolver::new(&geometry, Weights::Robust);
            match scene.placement {
                None => self.fit_run(scene, &mut matte, Distant::new(&geometry), gloss, run),
                Some(placement) => {
                    let near = Near::new(&geometry, |k| scene.gain(k), placement, scene.stack.shape());
                    self.fit_run(scene, &mut matte, near, gloss, run)
                }
            }
        });
        let (mut fits, mut ideal) = (Vec::new(), self.samples.without_clipped());
        for (run, corrections) in runs {
            for k in 0..ideal.rows {
                let correction = corrections.row(k);
                each_lane!(&mut ideal.row_mut(k)[fits.len()..][..run.len()], value, |correction| value
                    * correction);
            }
            fits.extend(run);
        }
        Ok((fits, ideal))
    }

    /// The fits of some pixels, and for each light the ideal sample over the one that the fit predicts.
    fn fit_run(
        &self,
        scene: &Scene,
        matte: &mut MatteSolver,
        mut lighting: impl Lighting,
        gloss: Option<TypicalGloss>,
        run: std::ops::Range<usize>,
    ) -> (Vec<Fitted>, Plane) {
        let (samples, count) = (self.samples.samples(), scene.lights.len());
        let mut glossy = gloss.map(|typical| GlossySolver::new(typical, count));
        let (mut fits, mut corrections) = (Vec::new(), Plane::scratch([count, run.len()]));
        vectorized!(simd => for first in run.clone().step_by(BATCH) {
            lighting.aim(simd, |pixel| self.pixels[(first + pixel).min(run.end - 1)]);
            let mut batch = [Fit::black(simd); PARTS];
            matte.solve(simd, &lighting, &samples, first, &mut batch);
            let found = match &mut glossy {
                Some(glossy) => &glossy.solve(simd, &lighting, &samples, first, &mut batch)[..],
                None => &[],
            };
            for (part, at) in (first..run.end).step_by(LANES).take(PARTS).enumerate() {
                let (fit, found) = (batch[part], found.get(part));
                let ideal = scaled(fit.normal, fit.brightness / fit.length);
                for (k, lamp) in lighting.lamps(part).iter().enumerate() {
                    let predicted = match found {
                        Some(found) => found.predict(&lamp.beam(simd)),
                        None => dot3(fit.normal, lamp.vector(simd)),
                    };
                    let wanted = dot3(ideal, scene.lights[k].lanes(simd)).max(0.0) * scene.gain(k);
                    let correction = predicted.simd_gt(0.0).select(wanted / predicted, splat(simd, 0.0));
                    store(correction, corrections.row_mut(k), at - run.start);
                }
                let (mut maps, mut shows_gloss) = ([splat(simd, 0.0); 3], 0);
                if let Some(found) = found {
                    let explained = found.misfit.simd_lt(found.matte_misfit * CLEAR_GAIN);
                    shows_gloss = (found.matte_misfit.simd_gt(CLEAR_MISFIT) & explained).to_bitmask();
                    maps = found.gloss();
                }
                for lane in 0..LANES.min(run.end - at) {
                    fits.push(Fitted {
                        albedo: fit.albedo[lane],
                        strength: maps[0][lane],
                        roughness: maps[1][lane],
                        shows_gloss: shows_gloss >> lane & 1 == 1,
                    });
                }
            }
        });
        (fits, corrections)
    }
}

fn typical_gloss(fits: &[Fitted]) -> Option<TypicalGloss> {
    let showing = fits.iter().filter(|fit| fit.shows_gloss).count();
    if (showing as f32) < GLOSSY_SHARE * fits.len() as f32 {
        return None;
    }
    let glossiness = |fit: &Fitted| fit.strength / (fit.albedo + fit.strength).max(f32::MIN_POSITIVE);
    let [least_glossiness] = quantiles(fits.iter().map(glossiness), [GLOSSY_QUANTILE]);
    let glossy = fits.iter().filter(|fit| glossiness(fit) >= least_glossiness);
    let [narrow, log_width, wide] = quantiles(glossy.map(|fit| 2.0 * fit.roughness.ln()), QUARTILES);
    let [weak, strength, strong] = quantiles(fits.iter().map(|fit| fit.strength), QUARTILES);
    let [_, _, reflectance] = quantiles(fits.iter().map(|fit| fit.albedo + fit.strength), QUARTILES);
    let least_spread = (LEAST_STRENGTH_SPREAD * reflectance).max(f32::MIN_POSITIVE);
    Some(TypicalGloss {
        strength,
        strength_spread: STRENGTH_SPREADS * (strong - weak) + least_spread,
        log_width,
        log_width_spread: WIDTH_SPREADS * (wide - narrow) + LEAST_WIDTH_SPREAD,
    })
}

const QUARTILES: [f32; 3] = [0.25, 0.5, 0.75];

fn quantiles<const N: usize>(values: impl Iterator<Item = f32>, shares: [f32; N]) -> [f32; N] {
    let mut values: Vec<f32> = values.collect();
    shares.map(|share| quantile(&mut values, share))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::stereo::fixtures::*;
    use crate::stereo::solve::Method;

    #[test]
    fn a_matte_sample_has_no_gloss_and_shows_its_lamps() {
        let (lights, gains) = (dome(12), [1.0, 1.1, 0.9, 1.0, 0.6, 1.05, 0.95, 1.0, 1.1, 1.0, 0.9, 1.0]);
        let mut levels = Truth::matte().photographs(&lights);
        for (image, gain) in levels.chunks_mut(PIXELS).zip(gains) {
            image.iter_mut().for_each(|value| *value *= gain);
        }
        let scene = Scene::new(stack(&levels), &lights, None).unwrap();
        let found = survey(&scene, true, true).unwrap();
        assert_eq!(found.gloss, None);
        for k in 0..12 {
            assert!((found.gains[k] / found.gains[0] / gains[k] - 1.0).abs() < 0.04, "{:?}", found.gains);
        }
        assert_eq!(survey(&scene, false, false).unwrap().gains, [1.0; 12]);
    }

    #[test]
    fn plastic_and_metal_give_back_their_normals_and_their_gloss() {
        let lights = dome(24);
        for material in [[0.4, 0.05, 0.4, 0.0], [0.02, 0.4, 0.55, 0.0], [0.4, 0.05, 0.5, 0.05]] {
            let truth = Truth::new(material);
            let levels = truth.photographs(&lights);
            let scene = Scene::new(stack(&levels), &lights, None).unwrap();
            let typical = survey(&scene, false, true).unwrap().gloss.unwrap();
            assert!((typical.strength / material[1] - 1.0).abs() < 0.1, "{typical:?}");
            assert!((typical.log_width - 2.0 * material[2].ln()).abs() < 0.1, "{typical:?}");
            let found = solved(&scene.with_gloss(typical), Method::Robust);
            assert!(truth.errors(&found).iter().all(|&error| error < 0.005), "{:?}", truth.errors(&found));
            assert!(truth.slope_error(&solved(&scene, Method::Robust)) > 3.0 * truth.slope_error(&found));
            assert!(found.not_valid.is_empty() && found.residual.view().mean() < 0.01);
        }
    }

    #[test]
    fn five_lights_are_too_few_for_gloss() {
        let (lights, levels) = (dome(5), Truth::new([0.1, 0.4, 0.5, 0.0]).photographs(&dome(5)));
        assert_eq!(
            survey(&Scene::new(stack(&levels), &lights, None).unwrap(), true, true).unwrap().gloss,
            None
        );
    }
}
