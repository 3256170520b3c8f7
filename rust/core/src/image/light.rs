//! A distant lamp.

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

    pub fn slant(self) -> f32 {
        self.0[0].hypot(self.0[1]).atan2(self.0[2]).to_degrees()
    }
}
