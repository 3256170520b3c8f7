//! The six unknowns of a glossy pixel: what they predict, the derivatives of that, and how a step changes them.

use crate::image::light::{Beam, Vector, dot3, scaled};
use crate::runtime::simd::*;
use crate::stereo::equations::{Unknowns, has};
use crate::stereo::lighting::Lamp;
use crate::surface::reflectance::{Lobe, NARROWEST, indirect_share};

/// The model is near enough linear within this turn of the normal, in radians, and this change of log width.
const LARGEST_TURN: f32 = 0.25;
const LARGEST_WIDENING: f32 = 0.7;
/// A wider lobe cannot be told from the albedo.
const WIDEST: f32 = 0.74;
/// The normal's z is kept above this, so that it has slopes.
const LEAST_Z: f32 = 0.03;

/// The unknowns, in the order of the equations. The first two are the x and y of the normal.
pub(super) const ALBEDO: usize = 2;
pub(super) const STRENGTH: usize = 3;
pub(super) const LOG_WIDTH: usize = 4;
pub(super) const INDIRECT: usize = 5;
pub(super) const UNKNOWNS: usize = 6;
pub(super) const NORMAL: Unknowns = 0b11;
/// Those in which the model is linear.
pub(super) const LINEAR: Unknowns = 1 << ALBEDO | 1 << STRENGTH | 1 << INDIRECT;
pub(super) const ALL: Unknowns = NORMAL | LINEAR | 1 << LOG_WIDTH;

/// A normal and a material for sixteen pixels. Albedo, strength and indirect light are over the pixels' levels.
#[derive(Clone, Copy)]
pub(super) struct Estimate<S: Simd> {
    pub normal: Vector<S>,
    pub albedo: Lanes<S>,
    pub strength: Lanes<S>,
    pub log_width: Lanes<S>,
    /// It follows from the logarithm.
    pub squared_width: Lanes<S>,
    pub indirect: Lanes<S>,
    /// The weighted mean of the relative errors at the last step, which sets the width of the next weights.
    pub spread: Lanes<S>,
    /// One over the prior variances.
    pub strength_precision: Lanes<S>,
    pub width_precision: Lanes<S>,
}

impl<S: Simd> Estimate<S> {
    #[inline(always)]
    pub fn or(self, keep: Flags<S>, other: Self) -> Self {
        let mut normal = self.normal;
        for axis in 0..3 {
            normal[axis] = keep.select(self.normal[axis], other.normal[axis]);
        }
        Self {
            normal,
            albedo: keep.select(self.albedo, other.albedo),
            strength: keep.select(self.strength, other.strength),
            log_width: keep.select(self.log_width, other.log_width),
            squared_width: keep.select(self.squared_width, other.squared_width),
            indirect: keep.select(self.indirect, other.indirect),
            spread: keep.select(self.spread, other.spread),
            strength_precision: keep.select(self.strength_precision, other.strength_precision),
            width_precision: keep.select(self.width_precision, other.width_precision),
        }
    }

    /// Zero, unless the fit has failed.
    #[inline(always)]
    pub fn nan_if_failed(&self) -> Lanes<S> {
        (self.squared_width + self.albedo + self.strength + self.normal[2]) * 0.0
    }

    /// As the normal's x or y grows, its z falls at these rates.
    #[inline(always)]
    pub fn lean(&self) -> [Lanes<S>; 2] {
        let inverse_z = -self.normal[2].max(LEAST_Z).recip();
        [self.normal[0] * inverse_z, self.normal[1] * inverse_z]
    }

    /// Makes as much of a change as the linear model can be trusted with.
    #[inline(always)]
    pub fn advance<const FREE: Unknowns>(&mut self, change: [Lanes<S>; UNKNOWNS]) {
        let mut share = splat(self.albedo.simd, 1.0);
        if FREE & NORMAL != 0 {
            let (lean, [x, y, z]) = (self.lean(), self.normal);
            let turn = [change[0], change[1], lean[0].mul_add(change[0], lean[1] * change[1])];
            let widening = change[LOG_WIDTH] * LARGEST_WIDENING.recip();
            let squared_excess = (dot3(turn, turn) * LARGEST_TURN.powi(-2)).max(widening * widening);
            share = inverse_root(squared_excess.max(1.0));
            let z = share.mul_add(turn[2], z).max(LEAST_Z);
            self.normal = unit([share.mul_add(turn[0], x), share.mul_add(turn[1], y), z]);
        }
        if has(FREE, LOG_WIDTH) {
            let log_width = share.mul_add(change[LOG_WIDTH], self.log_width);
            self.log_width = log_width.max(NARROWEST.ln()).min(WIDEST.ln());
            self.squared_width = exp(self.log_width * 2.0);
        }
        self.albedo = share.mul_add(change[ALBEDO], self.albedo).max(0.0);
        self.strength = share.mul_add(change[STRENGTH], self.strength).max(0.0);
        self.indirect = share.mul_add(change[INDIRECT], self.indirect).max(0.0);
    }

    /// The sample that it predicts under a beam of unit brightness.
    #[inline(always)]
    pub fn predict(&self, beam: &Beam<S>, lobe: &Lobe<S>) -> Lanes<S> {
        let shading = dot3(self.normal, beam.direction).max(0.0);
        shading.mul_add(self.strength.mul_add(lobe.value, self.albedo), self.indirect * indirect_share(beam))
    }
}

/// One light's equation in a step: what the estimate predicts, and how far the sample lies above that.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
pub(super) struct Linearised {
    pub derivatives: [[f32; LANES]; UNKNOWNS],
    pub predicted: [f32; LANES],
    pub weight: [f32; LANES],
    pub gap: [f32; LANES],
}

impl Linearised {
    #[inline(always)]
    pub fn derivatives<S: Simd>(&self, simd: S) -> [Lanes<S>; UNKNOWNS] {
        let mut derivatives = [splat(simd, 0.0); UNKNOWNS];
        for i in 0..UNKNOWNS {
            derivatives[i] = Lanes::load_array(simd, self.derivatives[i]);
        }
        derivatives
    }
}

/// Writes what an estimate predicts under each lamp, and the derivatives of that.
#[inline(always)]
pub(super) fn linearise<S: Simd, const FREE: Unknowns>(
    simd: S,
    lamps: &[impl Lamp],
    now: &Estimate<S>,
    rows: &mut [Linearised],
) {
    let (now, lean) = (*now, now.lean());
    for (lamp, row) in lamps.iter().zip(rows) {
        let beam = lamp.beam(simd);
        let lobe = Lobe::new(now.normal, &beam, now.squared_width);
        let shading = dot3(now.normal, beam.direction).max(0.0);
        row.predicted = now.predict(&beam, &lobe).to_array();
        row.derivatives[ALBEDO] = shading.to_array();
        row.derivatives[STRENGTH] = (shading * lobe.value).to_array();
        row.derivatives[INDIRECT] = indirect_share(&beam).to_array();
        let highlight = shading * lobe.value * now.strength;
        if FREE & NORMAL != 0 {
            let by_shading =
                shading.simd_gt(0.0).select(now.strength.mul_add(lobe.value, now.albedo), splat(simd, 0.0));
            // The bisector is the direction plus z, so the gradient by the normal has just those two terms.
            let along_z = highlight * lobe.by_alignment();
            let along_direction = by_shading + along_z;
            let by_z = along_direction.mul_add(beam.direction[2], along_z);
            for axis in 0..2 {
                row.derivatives[axis] =
                    lean[axis].mul_add(by_z, along_direction * beam.direction[axis]).to_array();
            }
        }
        if has(FREE, LOG_WIDTH) {
            row.derivatives[LOG_WIDTH] = (highlight * lobe.by_log_width()).to_array();
        }
    }
}

#[inline(always)]
pub(super) fn unit<S: Simd>(vector: Vector<S>) -> Vector<S> {
    scaled(vector, inverse_root(dot3(vector, vector)))
}
