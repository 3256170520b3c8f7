//! The recognizer as a model: its classes, its answer and its file.

use std::sync::Arc;

use serde_json::json;

use super::answer::Match;
use super::conversion::{self, Converted};
use super::gallery::Gallery;
use super::matcher::{Matcher, Variant};
use super::member::Member;
use super::method::Method;
use super::piece::{Kind, OwnedPiece};
use crate::archive::{Archive, damaged};
use crate::classes::file::{
    entry, is_of_version, read_classes, read_method, read_options, read_pixel_size, write_classes,
};
use crate::classes::{Class, Cutter, Learner, commonest_pixel_size, untrained};
use crate::features::patches::{SIDES, TOO_SMALL, tiles};
use crate::runtime::deferred::Deferred;
use crate::runtime::error::{Error, Result, expect_range};
use crate::source::{Crop, Source, SurfaceMaps, area};

/// At this strictness, a query is rejected from the novelty at which it is as likely untrained as not.
pub const USUAL_STRICTNESS: f32 = 0.5;

/// The answer for one query.
#[derive(Debug, Clone, PartialEq)]
pub struct Recognition {
    /// Its index. `None` for a material that was not trained, and for a blank query.
    pub class: Option<usize>,
    /// The chance that `class` is right.
    pub confidence: f32,
    /// All the classes with their chances, the novelty, and the turn unless `class` is `None`.
    pub found: Match,
}

/// Names the material in a capture, a surface or a photograph, and tells how far it is turned. It learns through
/// [`Learner`].
pub struct Recognizer {
    method: Method,
    members: Vec<Arc<Member>>,
    /// The indices of the members in the order of their names. All is computed in this order, so that no rounding
    /// depends on the order in which they came.
    by_name: Vec<usize>,
    /// Classes and queries are converted to it.
    pixel_size: Option<f64>,
    /// Whether its first classes have all come.
    is_settled: bool,
    learnt_again: bool,
    /// One for each [`Kind`].
    galleries: [Deferred<Gallery>; 2],
    matcher: Deferred<Matcher>,
}

impl Recognizer {
    /// As its file states it.
    pub const TASK: &str = "recognize";

    /// Without classes.
    pub fn new(method: Method) -> Self {
        Self::of(method, Vec::new(), None, false)
    }

    fn of(method: Method, members: Vec<Arc<Member>>, pixel_size: Option<f64>, is_settled: bool) -> Self {
        let mut by_name: Vec<usize> = (0..members.len()).collect();
        by_name.sort_by_key(|&index| members[index].class.name());
        let (galleries, matcher) = Default::default();
        Self { method, members, by_name, pixel_size, is_settled, learnt_again: false, galleries, matcher }
    }

    /// As it was made with.
    pub fn method(&self) -> Method {
        self.method
    }

    /// Whether colour counts for any class. It does for each class that has it, whatever the others have.
    pub fn uses_colour(&self) -> bool {
        self.method == Method::Default && self.classes().any(Class::has_colour)
    }

    /// Whether captures are compared by their surfaces. They are unless a class has plain photographs.
    pub fn uses_relief(&self) -> bool {
        self.classes().all(Class::has_relief)
    }

    /// Whether its file was made by another version of the method, so that it was learnt again from the crops.
    pub fn learnt_again(&self) -> bool {
        self.learnt_again
    }

    /// Another of Wu and Chantler's classifiers, from the spectra that this one has learnt.
    pub fn variant(&self, method: Method) -> Result<Self> {
        if [self.method, method].contains(&Method::Default) {
            return Err(Error::Refused("only the methods of wu2003 are variants of one another".into()));
        }
        Ok(Self::of(method, self.members.clone(), self.pixel_size, self.is_settled))
    }

    /// Learns each class now, and not at the first query. A model of captures learns what their photographs look
    /// like only when it is first asked about one.
    pub fn prepare(&self) -> Result<()> {
        match self.method {
            _ if self.members.is_empty() => Ok(()),
            Method::Default => self.gallery(self.kind()).map(drop),
            Method::Wu2003(variant) => self.matcher(variant).map(drop),
        }
    }

    /// What its classes were given as.
    fn kind(&self) -> Kind {
        if self.uses_relief() { Kind::Surface } else { Kind::Photograph }
    }

    /// What `learn` gives for each class, in the order of their names.
    fn of_each<T>(&self, learn: impl Fn(&Member) -> Result<T>) -> Result<Vec<T>> {
        let named = |member: &Member| {
            learn(member).map_err(|error| Error::Refused(format!("class {:?}: {error}", member.class.name())))
        };
        self.by_name.iter().map(|&index| named(&self.members[index])).collect()
    }

    fn gallery(&self, kind: Kind) -> Result<&Gallery> {
        self.galleries[kind as usize]
            .get_or_make(|| Gallery::new(self.of_each(|member| member.signature(kind))?))
    }

    fn matcher(&self, variant: Variant) -> Result<&Matcher> {
        self.matcher.get_or_make(|| Matcher::new(self.of_each(Member::templates)?, variant))
    }

    /// The material that a photograph, a capture or a surface shows.
    ///
    /// `strictness` is from 0, which rejects only a blank, to 1. A novelty over 0.5 / strictness is rejected.
    pub fn recognize(&self, source: &Source, strictness: f32) -> Result<Recognition> {
        if self.members.is_empty() {
            return Err(untrained());
        }
        expect_range("strictness", strictness.into(), (0.0..=1.0).contains(&strictness), "from 0 to 1")?;
        let mut found = match (source, self.uses_relief()) {
            (Source::Surface(maps), true) => self.compare_surface(*maps)?,
            (Source::Capture(capture), true) => {
                capture.with_surface(self.method.recovery(), |maps| self.compare_surface(maps))?
            }
            (Source::Capture(capture), false) => {
                self.compare_photographs(&conversion::of_capture(capture, self.pixel_size)?)?
            }
            (Source::Photograph(photograph), _) => {
                self.compare_photographs(&[conversion::of_photograph(photograph, self.pixel_size)?])?
            }
            (Source::Surface(_), false) => {
                return Err(Error::Refused(
                    "this model was trained on plain photographs; give it a photograph or a capture, and not a surface".into(),
                ));
            }
        };
        found.ranking.iter_mut().for_each(|(class, _)| *class = self.by_name[*class]);
        if found.novelty.is_infinite() || found.novelty * strictness > USUAL_STRICTNESS {
            let of_any: f32 = found.ranking.iter().map(|(_, chance)| chance).sum();
            let found = Match { rotation: None, ..found };
            return Ok(Recognition { class: None, confidence: (1.0 - of_any).max(0.0), found });
        }
        let (class, confidence) = found.ranking[0];
        Ok(Recognition { class: Some(class), confidence, found })
    }

    fn compare_photographs(&self, photographs: &[OwnedPiece]) -> Result<Match> {
        if self.method != Method::Default {
            return Err(Error::Refused(
                "this method takes a capture or a surface; the default one also takes a photograph".into(),
            ));
        }
        self.gallery(Kind::Photograph)?
            .recognize(&photographs.iter().map(OwnedPiece::piece).collect::<Vec<_>>())
    }

    fn compare_surface(&self, maps: SurfaceMaps) -> Result<Match> {
        let converted = Converted::new(maps, self.pixel_size)?;
        let found = match self.method {
            Method::Default => self.gallery(Kind::Surface)?.recognize(&[converted.piece()]),
            Method::Wu2003(variant) => self.matcher(variant)?.recognize(converted.surface()),
        };
        let is_mostly_unmeasured =
            || 2 * area(maps.surface.mask, maps.shape()) < area(maps.mask, maps.shape());
        match found {
            // No patch was found because the capture is black or saturated, and not because it is small.
            Err(Error::TooSmall { .. }) if is_mostly_unmeasured() => {
                let ranking = (0..self.members.len()).map(|class| (class, 0.0)).collect();
                Ok(Match { ranking, novelty: f32::INFINITY, rotation: None })
            }
            found => found,
        }
    }

    /// Its crops, and as a cache what the default method learnt from each class as it was given.
    pub fn to_archive(&self) -> Archive {
        let mut archive = Archive::new(Self::TASK, self.method.version());
        archive.set("method", self.method.name());
        archive.set("options", json!({}));
        archive.set("uses", json!({ "colour": self.uses_colour(), "relief": self.uses_relief() }));
        archive.set("pixel_size", self.pixel_size);
        write_classes(&mut archive, self.classes());
        for (index, member) in self.members.iter().enumerate().filter(|_| self.method == Method::Default) {
            if let Ok(signature) = member.signature(self.kind()) {
                archive.insert_values(entry(index, "statistics"), &signature.values());
            }
        }
        archive
    }

    /// From an archive of any format. The caches of another version of the method are not read.
    pub fn from_archive(archive: &Archive) -> Result<Self> {
        let method: Method = read_method(archive, Self::TASK, str::parse)?;
        read_options(archive, &[])?;
        let (classes, is_current) = (read_classes(archive)?, is_of_version(archive, method.version())?);
        let pixel_size = read_pixel_size(archive, &classes)?;
        let is_settled = !classes.is_empty();
        let members = classes.into_iter().map(|class| Arc::new(Member::new(Arc::new(class), pixel_size)));
        let model = Self::of(method, members.collect(), pixel_size, is_settled);
        for (index, member) in
            model.members.iter().enumerate().filter(|_| method == Method::Default && is_current)
        {
            let cache = entry(index, "statistics");
            if archive.has(&cache) {
                member.restore(model.kind(), archive.values(&cache)?).map_err(damaged)?;
            }
        }
        model.prepare()?;
        Ok(Self { learnt_again: !is_current, ..model })
    }
}

impl Learner for Recognizer {
    fn classes(&self) -> impl Iterator<Item = &Class> {
        self.members.iter().map(|member| member.class.as_ref())
    }

    fn cutter(&self, sources: usize) -> Result<Cutter> {
        Cutter::new(sources, self.method.recovery(), self.method == Method::Default)
    }

    /// If a later class brings the first pixel size, the others are taken to have it.
    fn with_class(&self, class: Class) -> Result<Self> {
        self.admit(class.name())?;
        if self.method != Method::Default {
            class.surfaces()?;
        } else if self.is_settled && self.uses_relief() && !class.has_relief() {
            return Err(Error::Refused(
                "is of plain photographs, and this model names captures by their relief; \
                 give a capture of it, or fit a model on all the classes together"
                    .into(),
            ));
        }
        let pixel_size = self.pixel_size.or(class.pixel_size());
        // Learning would find this too, but only once all the other classes are read.
        let has_no_tile = |crop: &Crop| tiles(crop.shape, crop.mask.as_deref(), SIDES[0], 1).is_empty();
        if class.pixel_size().is_none() && class.crops().iter().all(has_no_tile) {
            return Err(TOO_SMALL);
        }
        let members =
            self.members.iter().cloned().chain([Arc::new(Member::new(Arc::new(class), pixel_size))]);
        Ok(Self::of(self.method, members.collect(), pixel_size, self.is_settled))
    }

    fn settled(&self) -> Self {
        if self.is_settled {
            return Self::of(self.method, self.members.clone(), self.pixel_size, true);
        }
        let pixel_size = commonest_pixel_size(self.classes());
        let members =
            self.members.iter().map(|member| Arc::new(Member::new(member.class.clone(), pixel_size)));
        Self::of(self.method, members.collect(), pixel_size, true)
    }

    fn pixel_size(&self) -> Option<f64> {
        self.pixel_size
    }
}
