//! One training example: pieces of a few classes side by side, under one light and one camera.
//!
//! A model has seen one piece of each material. Other pieces differ in depth, contrast, size and hue, so these vary too.

use fastrand::Rng;

use super::conditions::Conditions;
use super::degrade::{add_noise, compressed, refocused};
use super::layout::{Placement, Region, SIDE, random_regions, random_strip};
use super::recipe::Recipe;
use super::specimen::{Fields, Piece};
use crate::features::frame::{CELL, FeatureSet, Frame, box_halved};
use crate::image::{Light, Plane};
use crate::knob;
use crate::runtime::error::Result;
use crate::runtime::simd::*;
use crate::stats::random::{between, chance, factor, index, log_between, normal};
use crate::surface::{Camera, Gloss, Relief, Surface, photograph};

/// Where a cell of a montage came from.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Origin {
    pub class: usize,
    /// The number of its region in the montage.
    pub region: usize,
    /// Whether it shows the montage's light. A photograph that came without its light does not.
    pub light_known: bool,
}

pub(super) struct Montage {
    pub frame: Frame,
    /// For each cell; `None` on a plain background.
    pub origins: Vec<Option<Origin>>,
}

/// The planes that pieces are pasted into.
struct Canvas {
    /// The photograph, or the albedo.
    luminance: Plane,
    slopes: Option<[Plane; 2]>,
    chroma: Option<[Plane; 2]>,
    gloss: Option<Plane>,
}

/// A photograph stands for a light that is at most this many degrees away.
const SAME_LIGHT: f32 = 20.0;

impl Montage {
    /// Each of `members` gets a region, unless another covers it.
    pub fn random(
        classes: &[Vec<Piece>],
        members: &[usize],
        recipe: Recipe,
        conditions: &Conditions,
        rng: &mut Rng,
    ) -> Result<Self> {
        let (whole, half) =
            (|value| Plane::filled([SIDE; 2], value), |value| Plane::filled([SIDE / 2; 2], value));
        let of_surface = recipe.set == FeatureSet::Surface;
        let mut canvas = Canvas {
            luminance: whole(log_between(rng, [0.03, 3.0])),
            slopes: of_surface.then(|| [whole(0.0), whole(0.0)]),
            chroma: recipe.colour.then(|| [half(1.0), half(1.0)]),
            gloss: (of_surface && recipe.shade).then(|| half(0.0)),
        };
        let mut origins = vec![None; (SIDE / CELL).pow(2)];
        let background = usize::from(!recipe.shade && chance(rng, knob("belt", 0.1)));
        let exposure = if chance(rng, 0.2) { log_between(rng, [0.4, 2.0]) } else { factor(rng, 0.05) };
        // The last member may lie across the others as a thin strip.
        let strip = usize::from(recipe.is_detailed() && members.len() > 1 && chance(rng, knob("strip", 0.4)));
        let mut regions = random_regions(members.len() + background - strip, rng);
        regions.truncate(members.len() - strip);
        regions.extend((0..strip).map(|_| random_strip(rng)));
        for (place, (region, &class)) in regions.iter().zip(members).enumerate() {
            let piece = by_area(&classes[class], rng);
            let laying = Laying { piece, region, recipe, conditions, exposure };
            let light_known = laying.lay(&mut canvas, rng)?;
            for (y, span) in region.0.iter().skip(CELL / 2).step_by(CELL).enumerate() {
                let [first, end] =
                    [span.start, span.end].map(|x| y * (SIDE / CELL) + (x + CELL / 2 - 1) / CELL);
                origins[first..end].fill(Some(Origin { class, region: place, light_known }));
            }
        }
        Ok(Self { frame: canvas.photographed(recipe, conditions, rng)?, origins })
    }
}

/// A piece, with a chance in proportion to its area.
fn by_area<'a>(pieces: &'a [Piece], rng: &mut Rng) -> &'a Piece {
    let mut rest = index(rng, pieces.iter().map(|piece| piece.area).sum());
    let passes = |piece: &&Piece| rest.checked_sub(piece.area).inspect(|&left| rest = left).is_none();
    pieces.iter().find(passes).unwrap_or(&pieces[0])
}

struct Laying<'a> {
    piece: &'a Piece,
    region: &'a Region,
    recipe: Recipe,
    conditions: &'a Conditions,
    exposure: f32,
}

impl Laying<'_> {
    /// Returns whether the piece shows the montage's light.
    fn lay(&self, canvas: &mut Canvas, rng: &mut Rng) -> Result<bool> {
        let Self { piece, region, recipe, conditions, .. } = *self;
        let light = conditions.lamps[0].0;
        let mut degrees =
            if recipe.any_rotation { between(rng, [0.0, 360.0]) } else { knob("turn", 3.0) * normal(rng) };
        let real = self.real_photograph(rng);
        match (real, &piece.fields) {
            (Some((_, Some(taken))), _) if recipe.any_rotation => degrees = light.tilt() - taken.tilt(),
            (Some((_, Some(taken))), _) if !is_near(*taken, light) => degrees += 180.0,
            (Some((_, Some(_))), _) => {}
            (None, Some(fields))
                if !recipe.any_rotation
                    && recipe.set == FeatureSet::Photograph
                    && fields.prefers_opposite(light)
                    && chance(rng, 0.6) =>
            {
                degrees += 180.0
            }
            _ if chance(rng, knob("half", 0.3)) => degrees += 180.0,
            _ => {}
        }
        let size = conditions.zoom * piece.scale * factor(rng, knob("size", 0.04));
        let zoom = [size * factor(rng, knob("stretch", 0.03)), size * factor(rng, knob("stretch", 0.03))];
        let placement = Placement::random(region, piece.shape, degrees, zoom, rng);
        let depth = factor(rng, knob("depth", 0.12));
        let mut window = match (real, &piece.fields) {
            (Some((photograph, _)), _) => {
                with_contrast(placement.cut(photograph), factor(rng, knob("contrast", 0.12)))
            }
            (None, Some(fields)) => {
                let albedo = with_contrast(placement.cut(&fields.albedo), factor(rng, knob("mottle", 0.15)));
                if let Some(slopes) = &mut canvas.slopes {
                    paste_slopes(fields, &placement, region, [degrees, depth], slopes);
                    albedo
                } else {
                    self.rendered(fields, albedo, &placement, [degrees, depth], rng)?
                }
            }
            (None, None) => unreachable!("a piece has a surface or a photograph"),
        };
        let gain = if recipe.shade {
            self.exposure * factor(rng, 0.06)
        } else {
            factor(rng, knob("gain", 0.4)) / (window.view().mean() as f32).max(1e-30)
        };
        each_lane!(&mut window, value, || value * gain);
        placement.paste(window.view(), region, &mut canvas.luminance);
        if let (Some(planes), Some(own)) = (&mut canvas.chroma, &piece.chroma) {
            placement.paste_halves(own.each_ref(), region, planes.each_mut());
            let saturation = factor(rng, knob("sat", 0.1));
            for (plane, cast) in planes.iter_mut().zip(conditions.cast) {
                let gain = cast.exp() * factor(rng, knob("hue", 0.025));
                region.for_half_rows(|y, span| {
                    plane.row_mut(y)[span].iter_mut().for_each(|ratio| *ratio = gain * (1.0 + (*ratio - 1.0) * saturation));
                });
            }
        }
        if let (Some(gloss), Some(own)) = (&mut canvas.gloss, &piece.residual) {
            placement.paste_halves([own], region, [gloss]);
        }
        Ok(real.is_none_or(|(_, light)| light.is_some()))
    }

    /// A photograph that can stand for the montage's light, perhaps turned. A piece without a surface gives any.
    fn real_photograph(&self, rng: &mut Rng) -> Option<&(Plane, Option<Light>)> {
        let (photographs, light) = (&self.piece.photographs, self.conditions.lamps[0].0);
        if self.piece.fields.is_none() {
            return photographs.get(index(rng, photographs.len()));
        }
        if self.recipe.set == FeatureSet::Surface || !self.conditions.prefers_photographs {
            return None;
        }
        let opposite = Light::new(light.tilt() + 180.0, light.slant());
        let fits = |taken: Light| match self.recipe.any_rotation {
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
        let depth = depth * knob("deeper", 1.05);
        let higher = between(rng, [1.0, knob("higher", 1.0)]);
        let [p, q, height] = [&fields.p, &fields.q, &fields.height].map(|plane| {
            let mut window = placement.cut(plane);
            each_lane!(&mut window, value, || value * depth);
            window
        });
        let mut height = height;
        each_lane!(&mut height, z, || z * higher);
        let shine = fields.gloss.as_ref().map(|maps| maps.each_ref().map(|map| placement.cut(map)));
        let mut surface = Surface::new(p.view(), q.view(), albedo.view(), None)?;
        if let Some([strength, roughness, indirect]) =
            shine.as_ref().map(|maps| maps.each_ref().map(Plane::view))
        {
            surface = surface.with_gloss(Gloss { strength, roughness, indirect })?;
        }
        let relief = Relief::new(height.view(), None);
        let gloss = if chance(rng, knob("pgloss", 0.25)) {
            fields.mean_albedo * between(rng, [0.0, knob("gloss", 0.25)])
        } else {
            0.0
        };
        let camera = Camera { gloss, shininess: log_between(rng, [10.0, 60.0]), ..Camera::default() };
        let (mut total, mut image) = (Plane::scratch(placement.window), Plane::scratch(placement.window));
        let ambient = self.conditions.ambient
            * self.conditions.lamps.iter().map(|(light, share)| light.0[2].max(0.2) * share).sum::<f32>();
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

impl Canvas {
    fn photographed(mut self, recipe: Recipe, conditions: &Conditions, rng: &mut Rng) -> Result<Frame> {
        // The camera's noise is relative to a brightness of 1.
        let level = if recipe.shade { (self.luminance.view().mean() as f32).max(1e-30) } else { 1.0 };
        each_lane!(&mut self.luminance, value, || value * level.recip());
        let sharp = self.chroma.is_some().then(|| box_halved(self.luminance.view()));
        let mut luminance = refocused(self.luminance, conditions.blur);
        // Stereo averages the noise of several photographs.
        let noise = conditions.noise * if self.slopes.is_some() { 0.5 } else { 1.0 };
        add_noise(&mut luminance, noise * if self.chroma.is_some() { 0.85 } else { 1.0 }, rng);
        if let (Some(quality), None) = (conditions.quality, &self.slopes) {
            luminance = compressed(luminance, quality);
        }
        each_lane!(&mut luminance, value, || value * level);
        let colour = self.chroma.zip(sharp).map(|(chroma, sharp)| {
            // Colour blurs as light does, so each channel is blurred before it is divided by the luminance.
            let blur =
                (conditions.blur.max(0.0) / 2.0).hypot(if conditions.quality.is_some() { 1.0 } else { 0.0 });
            let (soft, seen) = (refocused(sharp.view().to_plane(), blur), box_halved(luminance.view()));
            let (around, paleness) = (crate::filter::blurred(sharp.view(), 6.0), between(rng, [knob("pale0", -0.1), knob("pale1", 0.5)]));
            chroma.map(|mut channel| {
                // Highlights are paler than the surface, and light that has bounced is deeper in colour.
                each_lane!(&mut channel, ratio, |sharp, around| {
                    let paling = ((sharp - around) / (sharp + around + 1e-9)).mul_add(-paleness, 1.0);
                    (ratio - 1.0).mul_add(paling, 1.0).max(0.0) * sharp
                });
                add_noise(&mut channel, 0.6 * noise, rng);
                let mut channel = refocused(channel, blur);
                each_lane!(&mut channel, value, |soft, seen| value * seen / soft.max(1e-3));
                channel
            })
        });
        let colour = colour.as_ref().map(|planes| planes.each_ref().map(Plane::view));
        let Some(slopes) = self.slopes else { return Ok(Frame::of_photograph(luminance.view(), colour)) };
        let [p, q] = slopes.map(|plane| {
            let mut plane = refocused(plane, conditions.blur);
            for row in plane.chunks_mut(SIDE) {
                let grain = crate::stats::random::noise(rng, SIDE);
                each_lane!(row, slope, |grain| grain.mul_add(1.4 * noise, slope));
            }
            plane
        });
        let surface = Surface::new(p.view(), q.view(), luminance.view(), None)?;
        Frame::of_surface(surface, colour, self.gloss.as_ref().map(Plane::view))
    }
}
