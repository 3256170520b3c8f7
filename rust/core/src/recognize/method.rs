//! The recognizer's methods, by their names.

use std::str::FromStr;

use super::matcher::Variant;
use crate::runtime::error::{Error, Result};
use crate::source::Recovery;

/// How a recognizer learns.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Method {
    /// It bears another rig and a camera that drifts, and rejects what it has not seen.
    Default,
    /// One of Wu and Chantler's six classifiers, as published.
    Wu2003(Variant),
}

const fn wu2003(gradient: bool, albedo: bool, two_dimensional: bool) -> Method {
    Method::Wu2003(Variant { gradient, albedo, two_dimensional })
}

impl Method {
    /// Each with the name that a file has for it.
    pub const ALL: [(&str, Self); 7] = [
        ("default", Self::Default),
        ("wu2003-1d-albedo", wu2003(false, true, false)),
        ("wu2003-1d-gradient", wu2003(true, false, false)),
        ("wu2003-1d", wu2003(true, true, false)),
        ("wu2003-albedo", wu2003(false, true, true)),
        ("wu2003-gradient", wu2003(true, false, true)),
        ("wu2003", wu2003(true, true, true)),
    ];

    /// `None` for a variant that uses neither spectrum, which is no method.
    pub fn name(self) -> Option<&'static str> {
        Self::ALL.iter().find(|(_, method)| *method == self).map(|(name, _)| *name)
    }

    /// Raise it with any change of what the method learns or answers. A file of another is learnt again.
    pub fn version(self) -> u32 {
        match self {
            Self::Default => 3,
            Self::Wu2003(_) => 1,
        }
    }

    pub(super) fn recovery(self) -> Recovery {
        if self == Self::Default { Recovery::MATTE } else { Recovery::LEAST_SQUARES }
    }
}

impl FromStr for Method {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let found = Self::ALL.iter().find(|(known, _)| *known == name);
        found
            .map(|(_, method)| *method)
            .ok_or_else(|| Error::Refused(format!("a recognizer has no method {name:?}")))
    }
}
