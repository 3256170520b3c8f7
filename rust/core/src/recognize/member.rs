//! One class of a recognizer, with what has been learnt from it alone.

use std::sync::Arc;

use super::conversion::{Converted, photographs_of};
use super::matcher::Templates;
use super::piece::{Kind, OwnedPiece};
use super::signature::Signature;
use crate::classes::Class;
use crate::runtime::deferred::Deferred;
use crate::runtime::error::Result;

/// Each part is learnt when it is first wanted, and is shared by all the models that have this class.
pub(super) struct Member {
    pub class: Arc<Class>,
    /// The model's.
    pixel_size: Option<f64>,
    /// One for each [`Kind`].
    signatures: [Deferred<Arc<Signature>>; 2],
    templates: Deferred<Arc<Templates>>,
}

impl Member {
    pub fn new(class: Arc<Class>, pixel_size: Option<f64>) -> Self {
        Self { class, pixel_size, signatures: Default::default(), templates: Deferred::default() }
    }

    /// Takes a signature from the `values` that a file has for it.
    pub fn restore(&self, kind: Kind, values: &[f32]) -> Result<()> {
        self.signatures[kind as usize]
            .get_or_make(|| Signature::from_values(values, kind).map(Arc::new))
            .map(drop)
    }

    pub fn signature(&self, kind: Kind) -> Result<Arc<Signature>> {
        let learn = || match kind {
            Kind::Surface => {
                Signature::learn(&self.surfaces()?.iter().map(|it| vec![it.piece()]).collect::<Vec<_>>())
            }
            Kind::Photograph => {
                let crops = photographs_of(&self.class, self.pixel_size)?;
                Signature::learn(
                    &crops.iter().map(|it| it.iter().map(OwnedPiece::piece).collect()).collect::<Vec<_>>(),
                )
            }
        };
        self.signatures[kind as usize].get_or_make(|| learn().map(Arc::new)).cloned()
    }

    pub fn templates(&self) -> Result<Arc<Templates>> {
        let learn = || Templates::learn(&self.surfaces()?.iter().map(Converted::surface).collect::<Vec<_>>());
        self.templates.get_or_make(|| learn().map(Arc::new)).cloned()
    }

    fn surfaces(&self) -> Result<Vec<Converted<'_>>> {
        self.class.surfaces()?.into_iter().map(|maps| Converted::new(maps, self.pixel_size)).collect()
    }
}
