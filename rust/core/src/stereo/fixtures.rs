//! A small rendered capture for the tests of stereo.

use super::fields::Fields;
use super::scene::Scene;
use super::solve::{Method, recover};
use crate::image::{Encoding, Levels, Light, Plane, Shape, Stack};
use crate::surface::{Gloss, Shadows, Surface, render};

pub const SHAPE: Shape = [24, 35];
pub const PIXELS: usize = SHAPE[0] * SHAPE[1];

/// `count` lamps all round, at three slants in turn.
pub fn dome(count: usize) -> Vec<Light> {
    (0..count).map(|k| Light::new((k * 360 / count) as f32, [25.0, 45.0, 60.0][k % 3])).collect()
}

/// Slopes of up to 0.3 each way, and a material that is the same everywhere.
pub struct Truth {
    /// p, q, albedo, strength, roughness and indirect light.
    pub maps: [Plane; 6],
}

impl Truth {
    pub fn new([albedo, strength, roughness, indirect]: [f32; 4]) -> Self {
        let p = Plane::from_fn(SHAPE, |y, x| 0.3 * (0.4 * x as f32 + 0.1 * y as f32).sin());
        let q = Plane::from_fn(SHAPE, |y, x| 0.3 * (0.5 * y as f32 - 0.1 * x as f32).cos());
        let even = |value| Plane::filled(SHAPE, value);
        Self { maps: [p, q, even(albedo), even(strength), even(roughness), even(indirect)] }
    }

    pub fn matte() -> Self {
        Self::new([0.6, 0.0, 1.0, 0.0])
    }

    pub fn surface(&self) -> Surface<'_> {
        let [p, q, albedo, strength, roughness, indirect] = self.maps.each_ref().map(Plane::view);
        Surface::new(p, q, albedo, None).unwrap().with_gloss(Gloss { strength, roughness, indirect }).unwrap()
    }

    pub fn photographs(&self, lights: &[Light]) -> Vec<f32> {
        let mut levels = vec![0.0; lights.len() * PIXELS];
        for (&light, image) in lights.iter().zip(levels.chunks_mut(PIXELS)) {
            render(self.surface(), light, Shadows::Own, image).unwrap();
        }
        levels
    }

    /// The mean error of each map.
    pub fn errors(&self, found: &Found) -> [f32; 6] {
        let error =
            |i: usize| self.maps[i].iter().zip(&*found.maps[i]).map(|(a, b)| (a - b).abs()).sum::<f32>();
        std::array::from_fn(|i| error(i) / PIXELS as f32)
    }

    /// The mean error of p and q together.
    pub fn slope_error(&self, found: &Found) -> f32 {
        self.errors(found)[..2].iter().sum()
    }
}

pub fn stack(levels: &[f32]) -> Stack<'_> {
    Stack::new(Levels::F32(levels), levels.len() / PIXELS, SHAPE, Encoding::LINEAR).unwrap()
}

pub struct Found {
    /// As in [`Truth`].
    pub maps: [Plane; 6],
    pub residual: Plane,
    pub not_valid: Vec<usize>,
    pub not_measured: Vec<usize>,
    pub complete: bool,
}

pub fn solved(scene: &Scene, method: Method) -> Found {
    let (mut maps, mut residual) = ([(); 6].map(|_| Plane::filled(SHAPE, 0.0)), Plane::scratch(SHAPE));
    let [mut valid, mut measured] = [[0; PIXELS.div_ceil(16)]; 2];
    let [p, q, albedo, gloss @ ..] = maps.each_mut().map(|map| &mut map[..]);
    let out =
        Fields { p, q, albedo, valid: &mut valid, measured: &mut measured, residual: &mut residual, gloss };
    let complete = recover(scene, method, out).unwrap();
    let [not_valid, not_measured] =
        [valid, measured].map(|bits| (0..PIXELS).filter(|i| bits[i / 16] >> (i % 16) & 1 == 0).collect());
    Found { maps, residual, not_valid, not_measured, complete }
}
