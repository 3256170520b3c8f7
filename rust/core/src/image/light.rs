//! Lamps, distant and near.

use crate::runtime::simd::*;

/// The direction toward a lamp: x right, y up, z to the camera. Stereo reads its length as the lamp's gain.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Light(pub [f32; 3]);

impl Light {
    /// Tilt is counter-clockwise from +x and slant is from z, in degrees.
    pub fn new(tilt: f32, slant: f32) -> Self {
        let (tilt, slant) = (f64::from(tilt).to_radians(), f64::from(slant).to_radians());
        Self([tilt.cos() * slant.sin(), tilt.sin() * slant.sin(), slant.cos()].map(|part| part as f32))
    }

    /// In `0..360`.
    pub fn tilt(self) -> f32 {
        self.0[1].atan2(self.0[0]).to_degrees().rem_euclid(360.0)
    }

    /// In `0..=180`.
    pub fn slant(self) -> f32 {
        self.0[0].hypot(self.0[1]).atan2(self.0[2]).to_degrees()
    }

    /// The vector in every lane.
    #[inline(always)]
    pub(crate) fn lanes<S: Simd>(self, simd: S) -> Vector<S> {
        [splat(simd, self.0[0]), splat(simd, self.0[1]), splat(simd, self.0[2])]
    }
}

/// A small lamp so near that its direction and its brightness change across the sample.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct NearLamp {
    /// The unit vector toward it from the middle of the sample.
    pub direction: Light,
    /// From the middle of the sample, in pixels. It may be infinite.
    pub distance: f32,
}

impl NearLamp {
    /// The vectors toward the lamp from points given in pixels from the middle of the sample.
    /// Their lengths follow the inverse-square law, and are 1 in the middle.
    #[inline(always)]
    pub(crate) fn seen_from<S: Simd>(self, [x, y, z]: Vector<S>) -> Vector<S> {
        /// Points nearer than a tenth of the distance are wrong heights, and must not give infinities.
        const LEAST_SQUARED_DISTANCE: f32 = 0.01;
        let (toward, scale) = (self.direction.0, -self.distance.recip());
        let ray = [x.mul_add(scale, toward[0]), y.mul_add(scale, toward[1]), z.mul_add(scale, toward[2])];
        let closeness = inverse_root(dot3(ray, ray).max(LEAST_SQUARED_DISTANCE));
        scaled(ray, closeness * closeness * closeness)
    }
}

/// x, y and z of sixteen vectors.
pub(crate) type Vector<S> = [Lanes<S>; 3];

#[inline(always)]
pub(crate) fn dot3<S: Simd>(a: Vector<S>, b: Vector<S>) -> Lanes<S> {
    a[0].mul_add(b[0], a[1].mul_add(b[1], a[2] * b[2]))
}

#[inline(always)]
pub(crate) fn length<S: Simd>(vector: Vector<S>) -> Lanes<S> {
    dot3(vector, vector).sqrt()
}

#[inline(always)]
pub(crate) fn scaled<S: Simd>([x, y, z]: Vector<S>, factor: Lanes<S>) -> Vector<S> {
    [x * factor, y * factor, z * factor]
}

/// The unit normals of slopes.
#[inline(always)]
pub(crate) fn normal_of<S: Simd>(p: Lanes<S>, q: Lanes<S>) -> Vector<S> {
    let z = inverse_root(p.mul_add(p, q.mul_add(q, 1.0)));
    [-p * z, -q * z, z]
}

/// Light that arrives at sixteen pixels, in the parts that a highlight depends on.
#[derive(Clone, Copy)]
pub(crate) struct Beam<S: Simd> {
    /// The unit vector toward the lamp.
    pub direction: Vector<S>,
    /// The unit vector halfway between that and the camera: the normal that would mirror the lamp.
    pub halfway: Vector<S>,
    pub brightness: Lanes<S>,
    /// The squared length of the direction plus the camera's. It is one over Kelemen's term for the microfacets
    /// that both lamp and camera see.
    pub squared_bisector: Lanes<S>,
}

impl<S: Simd> Beam<S> {
    /// From the vector toward the lamp, whose length is its brightness.
    #[inline(always)]
    pub fn new(vector: Vector<S>) -> Self {
        let squared = dot3(vector, vector).max(1e-20);
        let inverse = inverse_root(squared);
        let direction = scaled(vector, inverse);
        let bisector = [direction[0], direction[1], direction[2] + 1.0];
        let squared_bisector = dot3(bisector, bisector).max(1e-6);
        let halfway = scaled(bisector, inverse_root(squared_bisector));
        Self { direction, halfway, brightness: squared * inverse, squared_bisector }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn angles_come_back() {
        let light = Light::new(200.0, 35.0);
        assert!(light.0[0] < 0.0 && light.0[1] < 0.0);
        assert!((light.tilt() - 200.0).abs() < 1e-3 && (light.slant() - 35.0).abs() < 1e-3);
    }

    #[test]
    fn a_near_lamp_follows_the_inverse_square_law() {
        // The lamp is at (60, 0, 80), and the point is 30 to its right, 40 above it in y, and 120 below.
        let lamp = NearLamp { direction: Light([0.6, 0.0, 0.8]), distance: 100.0 };
        let found = vectorized!(simd => lamp.seen_from(Light([90.0, 40.0, -40.0]).lanes(simd)).map(|v| v[0]));
        for (found, ray) in found.into_iter().zip([-30.0, -40.0, 120.0]) {
            assert!((found - ray / 130.0 * (100.0f32 / 130.0).powi(2)).abs() < 1e-6);
        }
    }

    #[test]
    fn the_halfway_vector_has_half_the_slant() {
        let light = Light(Light::new(70.0, 60.0).0.map(|part| 3.0 * part));
        let (halfway, brightness) = vectorized!(simd => {
            let beam = Beam::new(light.lanes(simd));
            (Light(beam.halfway.map(|v| v[0])), beam.brightness[0])
        });
        assert!((halfway.slant() - 30.0).abs() < 1e-3 && (halfway.tilt() - 70.0).abs() < 1e-3);
        assert!((brightness - 3.0).abs() < 1e-5);
    }
}
