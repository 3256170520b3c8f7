//! The kinds of feature.

/// What a feature measures, which sets how far another rig or another piece may move it.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    /// The logarithm of the slopes' contrast.
    Relief,
    /// The logarithm of the albedo's contrast.
    Albedo,
    /// How much the relief favours some directions, whichever they are.
    Direction,
    /// How evenly a band's power is spread: lowest where a few peaks hold it.
    Flatness,
    /// The form of the relief, whatever its depth.
    Shape,
    /// The form of the markings, whatever their contrast.
    AlbedoShape,
}
