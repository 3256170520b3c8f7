//! What counts in a segmenter of either kind.

use serde::{Deserialize, Serialize};

/// What counts in a model, beside the texture of a photograph.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Uses {
    /// Whether hue tells its classes apart.
    pub colour: bool,
    /// Whether it knows the surface of all that it learnt from, and so labels a capture by its surface.
    pub relief: bool,
}
