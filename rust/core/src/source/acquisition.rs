//! How pixels were acquired: what their levels mean, how large they are, and where the lamps stood.

use std::cmp::Reverse;

use serde::{Deserialize, Serialize};

use crate::image::{Encoding, Light, Response};
use crate::runtime::error::{Result, expect_range};

/// What the stored levels of a photograph mean, and how large its pixels are.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Acquisition {
    /// The curve between light and stored level.
    pub response: Response,
    /// The stored level of white, such as 4095. `None` is the range of the stored type.
    pub white_level: Option<f64>,
    /// The linear value, from 0 to 1, that the sensor gives for no light.
    pub black_level: f64,
    /// On the sample, in millimetres.
    pub pixel_size: Option<f64>,
    /// 1 for grey, and 3 for colour.
    pub channels: u8,
    /// Of the type that the levels were stored in: 8, 16, or 32 for floats. `None` if it is not known.
    pub bits: Option<u8>,
}

impl Default for Acquisition {
    fn default() -> Self {
        Self {
            response: Response::Linear,
            white_level: None,
            black_level: 0.0,
            pixel_size: None,
            channels: 1,
            bits: None,
        }
    }
}

/// What a user says of some levels. It overrules what a model has known.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Stated {
    /// As in [`Acquisition`].
    pub response: Option<Response>,
    /// Likewise.
    pub white_level: Option<f64>,
    /// Likewise.
    pub pixel_size: Option<f64>,
}

impl Stated {
    /// With what `other` states, where this does not.
    pub fn or(self, other: Self) -> Self {
        Self {
            response: self.response.or(other.response),
            white_level: self.white_level.or(other.white_level),
            pixel_size: self.pixel_size.or(other.pixel_size),
        }
    }
}

impl Acquisition {
    /// The first among a model's `known` ones that has so many `bits`, or else the first.
    ///
    /// Only a query itself can state its pixel size.
    pub fn at_depth(known: &[Self], bits: u8) -> Self {
        let usual = known.iter().find(|each| each.bits == Some(bits)).or(known.first());
        Self { pixel_size: None, channels: 1, ..usual.copied().unwrap_or_default() }
    }

    /// What levels in memory mean to a model. Floats are linear, since that is what rakelight itself gives.
    pub fn of_array(known: &[Self], bits: u8) -> Self {
        let usual = Self::at_depth(known, bits);
        if bits > 16 || bits == 8 && usual.bits.is_some_and(|own| own != 8) {
            return Self::default();
        }
        // A higher white is that of a deeper camera.
        Self { white_level: usual.white_level.filter(|&white| white <= f64::from(1 << bits)), ..usual }
    }

    /// The same, but for what is stated.
    pub fn stating(self, stated: Stated) -> Self {
        Self {
            response: stated.response.unwrap_or(self.response),
            white_level: stated.white_level.or(self.white_level),
            pixel_size: stated.pixel_size.or(self.pixel_size),
            ..self
        }
    }

    /// What a stored level means.
    pub(crate) fn encoding(&self) -> Encoding {
        let range = match self.bits {
            Some(8) => u8::MAX.into(),
            Some(16) => u16::MAX.into(),
            _ => 1.0,
        };
        Encoding { response: self.response, white: self.white_level.unwrap_or(range) as f32 }
    }

    /// Refuses values that no camera has.
    pub fn check(&self) -> Result<()> {
        expect_size("the white level", self.white_level)?;
        expect_size("the pixel size", self.pixel_size)?;
        let black = self.black_level;
        expect_range("the black level", black, (0.0..1.0).contains(&black), "from 0 to below 1")?;
        expect_range("the number of channels", self.channels.into(), matches!(self.channels, 1 | 3), "1 or 3")
    }

    /// Each kind among `all` once: those of the commonest response first, and among them the commonest.
    ///
    /// Each has the first pixel size that any of `all` states, which is that of a model.
    pub fn commonest_first(all: impl IntoIterator<Item = Self>) -> Vec<Self> {
        let mut pixel_size = None;
        let mut counts: Vec<(Self, usize)> = Vec::new();
        for acquisition in all {
            pixel_size = pixel_size.or(acquisition.pixel_size);
            let acquisition = Self { pixel_size: None, ..acquisition };
            match counts.iter_mut().find(|(known, _)| *known == acquisition) {
                Some((_, count)) => *count += 1,
                None => counts.push((acquisition, 1)),
            }
        }
        let with_response = |response| -> usize {
            counts.iter().filter(|(each, _)| each.response == response).map(|(_, count)| count).sum()
        };
        let mut sorted = counts.clone();
        sorted.sort_by_key(|(each, count)| Reverse((with_response(each.response), *count)));
        sorted.into_iter().map(|(each, _)| Self { pixel_size, ..each }).collect()
    }
}

fn expect_size(what: &'static str, value: Option<f64>) -> Result<()> {
    const ORDINARY: std::ops::Range<f64> = 1e-30..1e30;
    value.map_or(Ok(()), |it| {
        expect_range(what, it, ORDINARY.contains(&it), "above 0 and of an ordinary size")
    })
}

/// Where a lamp stands. A file has it as a list of these three.
#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
pub struct Lamp {
    /// In degrees, counter-clockwise from +x.
    pub tilt: f64,
    /// In degrees from the camera's axis.
    pub slant: f64,
    /// In millimetres from the middle of the sample. `None` is far away.
    #[serde(default)]
    pub distance: Option<f64>,
}

impl Serialize for Lamp {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        (self.tilt, self.slant, self.distance).serialize(serializer)
    }
}

impl Lamp {
    /// A distant lamp.
    pub fn new(tilt: f64, slant: f64) -> Self {
        Self { tilt, slant, distance: None }
    }

    /// The unit vector toward it.
    pub fn direction(&self) -> Light {
        Light(self.xyz().map(|part| part as f32))
    }

    pub(super) fn xyz(&self) -> [f64; 3] {
        let (tilt, slant) = (self.tilt.to_radians(), self.slant.to_radians());
        [tilt.cos() * slant.sin(), tilt.sin() * slant.sin(), slant.cos()]
    }

    /// Refuses a place that no lamp has.
    pub fn check(&self) -> Result<()> {
        expect_range("a lamp's tilt", self.tilt, true, "finite")?;
        expect_range("a lamp's slant", self.slant, (0.0..=90.0).contains(&self.slant), "from 0 to 90")?;
        expect_size("a lamp's distance", self.distance)
    }
}
