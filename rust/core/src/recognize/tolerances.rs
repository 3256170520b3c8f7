//! How another piece or another rig moves the features, beyond what a class's own patches show.
//!
//! These are standard deviations. Levels are logarithms, so 0.1 is about 10%. They state what the recognizer
//! is to put up with; what follows from them, the limit of novelty and the confidence, is fitted.

use nalgebra::{DMatrix, DVector};

use crate::features::descriptor::bands::{BANDS, centre};
use crate::features::descriptor::colour::Colour;
use crate::features::descriptor::{FEATURES, Feature, Kind, features};

/// One set of tolerances.
pub(super) struct Tolerances {
    /// A factor on what [`alone`] gives.
    alone: f64,
    /// All relief together: a deeper piece, or lamps whose slant is a little off.
    depth: f64,
    /// All markings together, since shadows and gloss add to them.
    contrast: f64,
    /// The finest band, with coarser ones as the square of their frequency: a lens that is no Gaussian.
    lens: f64,
    /// Neighbouring bands together, of the relief and of the markings.
    relief_bands: f64,
    albedo_bands: f64,
}

/// For choosing between classes, where tight limits tell look-alikes apart.
pub(super) const NAMING: Tolerances =
    Tolerances { alone: 1.0, depth: 0.1, contrast: 0.2, lens: 0.3, relief_bands: 0.0, albedo_bands: 0.0 };
/// For asking whether the best class is the material at all. It adds [`of_shadows`] and [`of_peaks`].
pub(super) const REJECTING: Tolerances =
    Tolerances { alone: 0.7, depth: 0.1, contrast: 0.2, lens: 0.15, relief_bands: 0.04, albedo_bands: 0.08 };

/// Bands within about this many of each other move together.
const BAND_REACH: f64 = 2.0;
/// Shadows make the most of the albedo where the relief's level is this many times the albedo's.
const SHADOWS_DOMINATE: f64 = 3.0;
/// Past this mean slope, every rig casts shadows.
const FULLY_SHADOWED: f64 = 0.5;
/// How far they then move the albedo's levels.
const OF_SHADOWS: f64 = 0.3;
/// Holes and a mask's edge spread up to this share of a peak's power over the frequencies around it, and
/// this far, in cycles per pixel.
const LEAK: f64 = 0.03;
const LEAK_REACH: f64 = 0.05;
/// The flatness of a band without peaks: ln(sqrt(pi) / 2), from Rayleigh's distribution.
const NO_PEAKS: f64 = -0.12;
/// The share of a band's lack of flatness by which another piece, or another size of patch, may move it.
const PEAK_CHANGE: f64 = 0.15;
/// A cast of 10% is a little over one standard deviation. Noise and gloss change the variation of colour.
pub(super) const COLOUR: Colour = [0.08, 0.08, 0.25, 0.25];

/// How far each feature moves by itself.
fn alone(kind: Kind) -> f64 {
    match kind {
        Kind::Relief => 0.03,
        Kind::Albedo | Kind::AlbedoShape => 0.07,
        Kind::Direction => 0.05,
        Kind::Flatness | Kind::Shape => 0.025,
    }
}

/// How far shadows move each feature by itself, where they move the albedo's levels together by 1.
fn alone_in_shadows(kind: Kind) -> f64 {
    match kind {
        Kind::Albedo => 0.25,
        Kind::AlbedoShape => 0.3,
        Kind::Flatness | Kind::Shape => 0.15,
        Kind::Relief | Kind::Direction => 0.0,
    }
}

/// How far each feature moves by itself, where peaks move its band's level by 1.
fn alone_with_peaks(kind: Kind) -> f64 {
    match kind {
        Kind::Relief | Kind::Flatness => 0.45,
        Kind::Direction => 0.3,
        Kind::Shape => 0.12,
        Kind::Albedo | Kind::AlbedoShape => 0.0,
    }
}

/// The value of the feature of this name.
fn named(values: &DVector<f64>, name: &str) -> f64 {
    values[features().iter().position(|feature| feature.name == name).expect("a name in the table")]
}

fn by_band(values: &DVector<f64>, name: &str) -> [f64; BANDS] {
    std::array::from_fn(|band| named(values, &format!("{name}, band {band}")))
}

fn vector(value: impl Fn(&Feature) -> f64) -> DVector<f64> {
    DVector::from_iterator(FEATURES, features().iter().map(value))
}

fn only(kind: Kind) -> DVector<f64> {
    vector(|feature| f64::from(feature.kind == kind))
}

/// The covariance of features that move by `spread`: each by itself, all as one, or with nearby bands.
fn independently(spread: DVector<f64>) -> DMatrix<f64> {
    DMatrix::from_diagonal(&spread.component_mul(&spread))
}

pub(super) fn together(spread: DVector<f64>) -> DMatrix<f64> {
    &spread * spread.transpose()
}

fn with_nearby_bands(spread: DVector<f64>) -> DMatrix<f64> {
    let by_gap: [f64; BANDS] = std::array::from_fn(|gap| (-0.5 * (gap as f64 / BAND_REACH).powi(2)).exp());
    let table = features();
    DMatrix::from_fn(FEATURES, FEATURES, |i, j| {
        spread[i] * spread[j] * by_gap[table[i].band.abs_diff(table[j].band)]
    })
}

impl Tolerances {
    pub fn covariance(&self) -> DMatrix<f64> {
        let (relief, albedo) = (only(Kind::Relief), only(Kind::Albedo));
        let fineness = vector(|feature| f64::from(centre(feature.band) / centre(BANDS - 1)).powi(2));
        independently(vector(|feature| alone(feature.kind)) * self.alone)
            + together(&relief * self.depth)
            + together(&albedo * self.contrast)
            + together((&relief + &albedo).component_mul(&fineness) * self.lens)
            + with_nearby_bands(relief * self.relief_bands)
            + with_nearby_bands(albedo * self.albedo_bands)
    }
}

/// What the shadows of another rig do to a class of this mean. They print a steep relief on a plain albedo.
pub(super) fn of_shadows(mean: &DVector<f64>) -> DMatrix<f64> {
    let steepness = (named(mean, "slope, level 0").exp() / FULLY_SHADOWED).min(1.0);
    let (gradient, albedo) = (by_band(mean, "gradient level"), by_band(mean, "albedo level"));
    let printed = |band: usize| ((gradient[band] - albedo[band]).exp() / SHADOWS_DOMINATE).min(1.0);
    let spread = vector(|feature| OF_SHADOWS * steepness * printed(feature.band));
    with_nearby_bands(spread.component_mul(&only(Kind::Albedo)))
        + independently(spread.component_mul(&vector(|feature| alone_in_shadows(feature.kind))))
}

/// What a regular pattern does to a class of this mean. Its power lies in a few sharp peaks, and what little
/// lies between them changes with the piece, the size of the patch and any holes.
pub(super) fn of_peaks(mean: &DVector<f64>) -> DMatrix<f64> {
    let (levels, flatness) = (by_band(mean, "gradient level"), by_band(mean, "gradient flatness"));
    let spreads: [f64; BANDS] = std::array::from_fn(|band| {
        let leak_from = |other: usize| {
            let gap = f64::from(centre(band) - centre(other)) / LEAK_REACH;
            LEAK * (2.0 * (levels[other] - levels[band]) - 0.5 * gap * gap).exp()
        };
        let leak = (0..BANDS).map(leak_from).fold(0.0, f64::max) - LEAK;
        0.5 * leak.ln_1p() + PEAK_CHANGE * (NO_PEAKS - flatness[band]).max(0.0)
    });
    independently(vector(|feature| spreads[feature.band] * alone_with_peaks(feature.kind)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn index(name: &str) -> usize {
        features().iter().position(|feature| feature.name == name).unwrap()
    }

    #[test]
    fn levels_move_together_and_shapes_alone() {
        let covariance = REJECTING.covariance();
        let check = |a: &str, b: &str, expected: f64| {
            assert!((covariance[(index(a), index(b))] - expected).abs() < 2e-5, "{a} and {b}");
        };
        let finest = "gradient level, band 9";
        check(finest, finest, 0.021f64.powi(2) + 0.01 + 0.0225 + 0.0016);
        check(finest, "albedo level, band 9", 0.0225);
        check("albedo level, band 0", "albedo level, band 2", 0.04 + 0.0064 * (-0.5f64).exp());
        check(finest, "sharp bends, level 0", 0.0);
    }

    #[test]
    fn a_peak_loosens_its_own_band_and_the_faint_ones_near_it() {
        let mut mean = only(Kind::Flatness) * NO_PEAKS;
        assert!(of_peaks(&mean).amax() < 1e-12);
        mean[index("gradient level, band 1")] = 3.0;
        mean[index("gradient flatness, band 1")] -= 2.0;
        let spread = |band: usize| {
            named(&of_peaks(&mean).diagonal(), &format!("gradient level, band {band}")).sqrt() / 0.45
        };
        assert!((spread(0) - 1.28).abs() < 0.01 && (spread(1) - 0.3).abs() < 1e-9 && spread(9) < 1e-3);
    }

    #[test]
    fn shadows_move_the_albedo_of_a_steep_plain_class_most() {
        let albedo = index("albedo level, band 4");
        let spread = |slope: f64, contrast: f64| {
            let mean = only(Kind::Relief) * slope.ln() + only(Kind::Albedo) * contrast.ln();
            (of_shadows(&mean)[(albedo, albedo)] / (1.0 + 0.25 * 0.25)).sqrt()
        };
        for (slope, contrast, expected) in [(0.3, 0.01, 0.18), (0.3, 0.2, 0.09), (2.0, 0.01, 0.3)] {
            assert!((spread(slope, contrast) - expected).abs() < 1e-9);
        }
    }
}
