//! Lights one piece, and lays it into its region of a montage.
//!
//! A model has seen one piece of each material. Others differ in depth, contrast, size and hue, so these vary too.

use fastrand::Rng;

use super::canvas::Canvas;
use super::drift::Conditions;
use super::layout::{Placement, Region};
use crate::features::frame::FeatureSet;
use crate::filter::{binned, blurred};
use crate::image::{Light, Plane};
use crate::runtime::error::Result;
use crate::runtime::simd::*;
use crate::segment::options::Options;
use crate::segment::specimen::{Fields, Piece};
use crate::stats::random::{Mixture, between, chance, factor, index, log_between, normal};
use crate::surface::{Camera, Gloss, Relief, Surface, photograph};

/// How pieces of one material differ, each as the standard deviation of a logarithm.
const SIZE: f32 = 0.04;
const STRETCH: f32 = 0.03;
const DEPTH: f32 = 0.12;
const CONTRAST: f32 = 0.12;
const MOTTLE: f32 = 0.15;
const SATURATION: f32 = 0.1;
const HUE: f32 = 0.025;
/// The same for a class whose colour is not known, and the chance that it lies about another's and not about grey.
const UNKNOWN_HUE: f32 = 0.25;
const ABOUT_ANOTHER: f32 = 0.6;
/// A borrowed colour goes with a power of the brightness over its surroundings: the spread of that power, and
/// the reach of those surroundings in half the pixels.
const COLOUR_OF_MARKINGS: f32 = 0.3;
const MARKINGS_SIGMA: f32 = 4.0;
/// The spread of the logarithm of brightness, which names no class.
const BRIGHTNESS: f32 = 0.4;
/// In degrees: how far a piece that should lie straight is turned.
const ASKEW: f32 = 3.0;
/// The chances of a half turn: for any piece, and for one whose stereo predicts the opposite light better.
const HALF_TURN: f32 = 0.3;
const HALF_TURN_TO_LAMPS: f32 = 0.6;
/// Shadows and bounced light make recovered slopes too shallow.
const DEEPER: f32 = 1.08;
/// Highlights that stereo may have missed: their strength over the albedo, and their exponent.
const EXTRA_GLOSS: Mixture = Mixture(&[(0.75, [0.0, 0.0]), (0.25, [0.0, 0.25])]);
const SHININESS: [f32; 2] = [10.0, 60.0];
/// Ambient light is a share of what a lamp gives a level surface, but of no less than this.
const LEAST_LEVEL: f32 = 0.2;
/// A photograph stands for a light that is at most this many degrees away.
const SAME_LIGHT: f32 = 20.0;

pub(super) struct Laying<'a> {
    pub piece: &'a Piece,
    pub region: &'a Region,
    pub options: Options,
    pub conditions: &'a Conditions,
}

impl Laying<'_> {
    /// Returns where the piece lies, and whether it shows the montage's light.
    pub fn lay(&self, canvas: &mut Canvas, rng: &mut Rng) -> Result<(Placement, bool)> {
        let Self { piece, region, conditions, .. } = *self;
        let real = self.real_photograph(rng);
        let degrees = self.turn(real.map(|photograph| photograph.1), rng);
        let size = conditions.zoom * piece.scale * factor(rng, SIZE);
        let zoom = [size * factor(rng, STRETCH), size * factor(rng, STRETCH)];
        let placement = Placement::random(region, piece.shape, degrees, zoom, rng);
        let depth = factor(rng, DEPTH);
        let mut window = match (real, &piece.fields) {
            (Some((photograph, _)), _) => with_contrast(placement.cut(photograph), factor(rng, CONTRAST)),
            (None, Some(fields)) => {
                let albedo = with_contrast(placement.cut(&fields.albedo), factor(rng, MOTTLE));
                if let Some(slopes) = &mut canvas.slopes {
                    paste_slopes(fields, &placement, region, [degrees, depth], slopes);
                    albedo
                } else {
                    self.rendered(fields, albedo, &placement, [degrees, depth], rng)?
                }
            }
            (None, None) => unreachable!("a piece has a surface or a photograph"),
        };
        let gain = factor(rng, BRIGHTNESS) / (window.view().mean() as f32).max(1e-30);
        each_lane!(&mut window, value, || value * gain);
        placement.paste(window.view(), region, &mut canvas.luminance);
        self.paste_colour(canvas, piece, &placement, HUE, rng);
        Ok((placement, real.is_none_or(|(_, light)| light.is_some())))
    }

    /// The angle by which the piece is turned. `real` holds the light of its photograph, if it is not rendered.
    pub(super) fn turn(&self, real: Option<Option<Light>>, rng: &mut Rng) -> f32 {
        let (light, any_rotation) = (self.conditions.lamps[0].0, self.options.any_rotation);
        let prefers_opposite = self.options.set == FeatureSet::Photograph
            && self.piece.fields.as_ref().is_some_and(|fields| fields.prefers_opposite(light));
        let half_turn = match real {
            Some(Some(taken)) if any_rotation => return light.tilt() - taken.tilt(),
            _ if any_rotation => return between(rng, [0.0, 360.0]),
            Some(Some(taken)) => !is_near(taken, light),
            None if prefers_opposite && chance(rng, HALF_TURN_TO_LAMPS) => true,
            _ => chance(rng, HALF_TURN),
        };
        ASKEW * normal(rng) + if half_turn { 180.0 } else { 0.0 }
    }

    /// Gives a grey piece the colour of another of its `class`, or else that of a piece of any of the `classes`.
    ///
    /// A grey class is so seen in the colours of all, and is known by its texture alone.
    pub fn borrow_colour(&self, canvas: &mut Canvas, class: &[Piece], classes: &[Vec<Piece>], rng: &mut Rng) {
        let mut donors: Vec<&Piece> = class.iter().filter(|piece| piece.chroma.is_some()).collect();
        let is_known = !donors.is_empty();
        if !is_known && chance(rng, ABOUT_ANOTHER) {
            donors.extend(classes.iter().flatten().filter(|piece| piece.chroma.is_some()));
        }
        let donor = if donors.is_empty() { self.piece } else { donors[index(rng, donors.len())] };
        let placement = Placement::random(self.region, donor.shape, 0.0, [1.0; 2], rng);
        self.paste_colour(canvas, donor, &placement, if is_known { HUE } else { UNKNOWN_HUE }, rng);

        // A material's own colour follows its markings. Otherwise, a colour that does not would name the class.
        let brightness = binned(canvas.luminance.view());
        let around = blurred(brightness.view(), MARKINGS_SIGMA);
        for plane in canvas.chroma.iter_mut().flatten() {
            let power = COLOUR_OF_MARKINGS * normal(rng);
            self.region.for_half_rows(|y, span| {
                let (own, around) = (&brightness.row(y)[span.clone()], &around.row(y)[span.clone()]);
                each_lane!(&mut plane.row_mut(y)[span], ratio, |own, around| {
                    ratio * exp((own - around) / (own.abs() + around.abs() + 1e-9) * (2.0 * power))
                });
            });
        }
    }

    /// Fills the region with the colour of `piece`, whose hue strays by `hue`. A grey piece is neutral.
    fn paste_colour(
        &self,
        canvas: &mut Canvas,
        piece: &Piece,
        placement: &Placement,
        hue: f32,
        rng: &mut Rng,
    ) {
        let Self { region, conditions, .. } = *self;
        let Some(planes) = &mut canvas.chroma else { return };
        if let Some(own) = &piece.chroma {
            placement.paste_halves(own.each_ref(), region, planes.each_mut());
        }
        let saturation = if piece.chroma.is_some() { factor(rng, SATURATION) } else { 0.0 };
        for (plane, cast) in planes.iter_mut().zip(conditions.cast) {
            let gain = cast.exp() * factor(rng, hue);
            region.for_half_rows(|y, span| {
                plane.row_mut(y)[span]
                    .iter_mut()
                    .for_each(|ratio| *ratio = gain * (1.0 + (*ratio - 1.0) * saturation));
            });
        }
    }

    /// A photograph that can stand for the montage's light, perhaps turned. A piece without a surface gives any.
    pub(super) fn real_photograph(&self, rng: &mut Rng) -> Option<&(Plane, Option<Light>)> {
        let (photographs, light) = (&self.piece.photographs, self.conditions.lamps[0].0);
        if self.piece.fields.is_none() {
            return photographs.get(index(rng, photographs.len()));
        }
        if self.options.set == FeatureSet::Surface || !self.conditions.prefers_photographs {
            return None;
        }
        let opposite = Light::new(light.tilt() + 180.0, light.slant());
        let fits = |taken: Light| match self.options.any_rotation {
            true => (taken.slant() - light.slant()).abs() < SAME_LIGHT,
            false => is_near(taken, light) || is_near(taken, opposite),
        };
        let fitting: Vec<_> = photographs.iter().filter(|(_, taken)| taken.is_some_and(fits)).collect();
        (!fitting.is_empty()).then(|| fitting[index(rng, fitting.len())])
    }

    /// The window under all the lamps, before it is turned by `degrees`.
    fn rendered(
        &self,
        fields: &Fields,
        albedo: Plane,
        placement: &Placement,
        [degrees, depth]: [f32; 2],
        rng: &mut Rng,
    ) -> Result<Plane> {
        let depth = depth * DEEPER;
        let [p, q, height] = [&fields.p, &fields.q, &fields.height].map(|plane| {
            let mut window = placement.cut(plane);
            each_lane!(&mut window, value, || value * depth);
            window
        });
        let shine = fields.gloss.as_ref().map(|maps| maps.each_ref().map(|map| placement.cut(map)));
        let mut surface = Surface::new(p.view(), q.view(), albedo.view(), None)?;
        if let Some([strength, roughness, indirect]) =
            shine.as_ref().map(|maps| maps.each_ref().map(Plane::view))
        {
            surface = surface.with_gloss(Gloss { strength, roughness, indirect })?;
        }
        let relief = Relief::new(height.view(), None);
        let gloss = fields.mean_albedo * EXTRA_GLOSS.uniform(rng);
        let camera = Camera { gloss, shininess: log_between(rng, SHININESS), ..Camera::default() };
        let (mut total, mut image) = (Plane::scratch(placement.window), Plane::scratch(placement.window));
        let ambient = self.conditions.ambient
            * self
                .conditions
                .lamps
                .iter()
                .map(|(light, share)| light.0[2].max(LEAST_LEVEL) * share)
                .sum::<f32>();
        // A facet sees less of the sky the more it leans.
        each_lane!(&mut total, |albedo, p, q| albedo
            * (inverse_root(p.mul_add(p, q.mul_add(q, 1.0))) + 1.0)
            * (0.5 * ambient));
        for &(light, share) in &self.conditions.lamps {
            photograph(
                surface,
                &relief,
                Light::new(light.tilt() - degrees, light.slant()),
                camera,
                0,
                &mut image,
            )?;
            each_lane!(&mut total, total, |image| image.mul_add(share, total));
        }
        Ok(total)
    }
}

fn is_near(a: Light, b: Light) -> bool {
    (0..3).map(|axis| a.0[axis] * b.0[axis]).sum::<f32>() > SAME_LIGHT.to_radians().cos()
}

/// Raises the values to the power `contrast`, about their mean.
fn with_contrast(mut window: Plane, contrast: f32) -> Plane {
    let mean = (window.view().mean() as f32).max(1e-30);
    each_lane!(&mut window, value, || exp(ln((value * mean.recip()).max(1e-4)) * contrast) * mean);
    window
}

fn paste_slopes(
    fields: &Fields,
    placement: &Placement,
    region: &Region,
    [degrees, depth]: [f32; 2],
    out: &mut [Plane; 2],
) {
    let (p, q, (sin, cos)) =
        (placement.cut(&fields.p), placement.cut(&fields.q), degrees.to_radians().sin_cos());
    let mut turned = Plane::scratch(placement.window);
    for (montage, [of_p, of_q]) in out.iter_mut().zip([[cos, -sin], [sin, cos]]) {
        each_lane!(&mut turned, |p, q| p.mul_add(of_p * depth, q * (of_q * depth)));
        placement.paste(turned.view(), region, montage);
    }
}
