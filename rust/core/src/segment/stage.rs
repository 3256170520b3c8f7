//! The stages of a query that can be left out, so that `benches/stages.py` can measure what each gains.

/// In the order in which they run. The features, the network's evidence and the confidence always do.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stage {
    /// Sets a plain background aside, such as a belt.
    Background,
    /// Estimates the light and the camera, and tells the network of them.
    Conditions,
    /// Keeps neighbours apart by how they look, and not only by their class.
    Appearance,
    /// Moves the borders by a discriminant that is fitted to this very frame.
    Adaptation,
    /// Answers "none of these" for what is unlike its class.
    Rejection,
    /// Fits the light and the camera to the regions, for their novelty and for the light that is reported.
    LightFit,
    /// Moves the borders from cells to pixels.
    Borders,
}

impl Stage {
    /// Each with its name.
    pub const ALL: [(&str, Self); 7] = [
        ("background", Self::Background),
        ("conditions", Self::Conditions),
        ("appearance", Self::Appearance),
        ("adaptation", Self::Adaptation),
        ("rejection", Self::Rejection),
        ("light fit", Self::LightFit),
        ("borders", Self::Borders),
    ];
}
