//! How a glossy facet reflects a lamp. Stereo fits this, and rendering repeats it.
//!
//! ```text
//! image = brightness * (shading * (albedo + strength * lobe) + indirect * indirect_share)
//! ```
//!
//! The shading is the cosine between normal and lamp. The lobe is pi times the GGX distribution of microfacets
//! times Kelemen's visibility term, so `strength` is the reflectance of a mirror facet on the scale of the albedo.

use crate::image::View;
use crate::image::light::{Beam, Vector, dot3};
use crate::runtime::simd::*;

/// The share of the indirect light that fades as the lamp sinks, since the surroundings then receive less.
const FADING: f32 = 0.3;
/// The least width of a lobe, which is a roughness of 0.135. A dome's lamps cannot resolve a narrower one.
pub(crate) const NARROWEST: f32 = 0.0183;

/// What a surface reflects besides Lambert's law.
#[derive(Debug, Clone, Copy)]
pub struct Gloss<'a> {
    /// Of the highlight, on the scale of the albedo.
    pub strength: View<'a>,
    /// From 0 to 1, as in glTF: the root of the lobe's width.
    pub roughness: View<'a>,
    /// The light that reaches a pixel by way of its surroundings, and stays in shadows.
    pub indirect: View<'a>,
}

/// The highlight of unit strength under one beam.
pub(crate) struct Lobe<S: Simd> {
    pub value: Lanes<S>,
    /// The normal times the beam's bisector, which is its direction plus the camera's.
    alignment: Lanes<S>,
    /// One over GGX's `cosine^2 (width^2 - 1) + 1`, and over the squared bisector.
    falloff: Lanes<S>,
    squared_width: Lanes<S>,
}

impl<S: Simd> Lobe<S> {
    /// The value means nothing where the facet turns from the lamp.
    #[inline(always)]
    pub fn new(normal: Vector<S>, beam: &Beam<S>, squared_width: Lanes<S>) -> Self {
        // The shading needs this product too, which the halfway vector's would not share.
        let alignment = dot3(normal, beam.direction) + normal[2];
        let falloff = (alignment * alignment).mul_add(squared_width - 1.0, beam.squared_bisector).recip();
        let value = (squared_width * beam.squared_bisector) * (falloff * falloff);
        Self { value, alignment, falloff, squared_width }
    }

    /// The derivative of the value's logarithm by the product of the normal and the bisector.
    #[inline(always)]
    pub fn by_alignment(&self) -> Lanes<S> {
        self.alignment * self.falloff * self.squared_width.mul_add(-4.0, 4.0)
    }

    /// The derivative of the value's logarithm by the width's logarithm.
    #[inline(always)]
    pub fn by_log_width(&self) -> Lanes<S> {
        (self.alignment * self.alignment * self.falloff).mul_add(self.squared_width * -4.0, 2.0)
    }
}

#[inline(always)]
pub(crate) fn squared_width<S: Simd>(roughness: Lanes<S>) -> Lanes<S> {
    let width = (roughness * roughness).max(NARROWEST);
    width * width
}

/// The indirect light under a beam, over that under a lamp overhead.
#[inline(always)]
pub(crate) fn indirect_share<S: Simd>(beam: &Beam<S>) -> Lanes<S> {
    beam.direction[2].mul_add(FADING, 1.0 - FADING)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::image::Light;

    /// The value and its two derivatives, for a facet that leans by `lean` degrees under a lamp at slant 60.
    fn lobe(lean: f32, width: f32) -> [f32; 3] {
        vectorized!(simd => {
            let beam = Beam::new(Light::new(0.0, 60.0).lanes(simd));
            let lobe = Lobe::new(Light::new(0.0, lean).lanes(simd), &beam, splat(simd, width * width));
            [lobe.value[0], lobe.by_alignment()[0], lobe.by_log_width()[0]]
        })
    }

    #[test]
    fn the_lobe_is_ggx_over_kelemens_term() {
        let (width, off) = (0.3f32, 10f32.to_radians());
        let ggx = (width / (width * width + off.tan().powi(2))).powi(2) / off.cos().powi(4);
        assert!((lobe(20.0, width)[0] * 3.0 / ggx - 1.0).abs() < 1e-4);
    }

    #[test]
    fn the_derivatives_match_differences() {
        let [_, by_alignment, by_log_width] = lobe(20.0, 0.3);
        let rise = (lobe(20.5, 0.3)[0] / lobe(19.5, 0.3)[0]).ln();
        let alignment = |lean: f32| (60.0 - lean).to_radians().cos() + lean.to_radians().cos();
        assert!((rise / (alignment(20.5) - alignment(19.5)) / by_alignment - 1.0).abs() < 0.01);
        let rise = (lobe(20.0, 0.303)[0] / lobe(20.0, 0.297)[0]).ln();
        assert!((rise / 0.02 / by_log_width - 1.0).abs() < 0.01);
    }
}
