//! A piece of a material as the default recognizer takes it, and what is measured on its tiles.

use num_complex::Complex32;

use super::rotation::sum_harmonics;
use crate::features::descriptor::bands::{BANDS, HARMONICS};
use crate::features::descriptor::colour::{self, Colour};
use crate::features::descriptor::photograph::{self, Brightness};
use crate::features::descriptor::{self, Descriptor};
use crate::features::patches::{Patch, SIDES, TOO_SMALL, tiles};
use crate::image::{Plane, Shape, View, Window};
use crate::runtime::error::Result;
use crate::runtime::parallel::map;
use crate::surface::Surface;

/// In pixels: the most that is measured along each axis of a piece. More would add little.
const LONGEST_MEASURED: usize = 1024;

/// What a piece is. Each kind has features of its own, and is compared only with its like.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Surface,
    Photograph,
}

impl Kind {
    pub fn features(self) -> usize {
        if self == Self::Surface { descriptor::FEATURES } else { photograph::FEATURES }
    }

    pub fn feature_names(self) -> Vec<String> {
        if self == Self::Surface { descriptor::names() } else { photograph::names() }
    }

    /// Those of each band: of a surface's gradient and albedo, or of a photograph's brightness.
    pub fn harmonics(self) -> usize {
        BANDS * HARMONICS * if self == Self::Surface { 2 } else { 1 }
    }
}

#[derive(Debug, Clone, Copy)]
pub(super) enum Content<P> {
    /// The slopes p and q, and the albedo.
    Surface([P; 3]),
    /// Linear luminance.
    Photograph(P),
}

impl<P> Content<P> {
    pub fn planes(&self) -> &[P] {
        match self {
            Self::Surface(planes) => planes,
            Self::Photograph(plane) => std::slice::from_ref(plane),
        }
    }

    pub fn map<'a, Q>(&'a self, mut change: impl FnMut(&'a P) -> Q) -> Content<Q> {
        match self {
            Self::Surface(planes) => Content::Surface(planes.each_ref().map(change)),
            Self::Photograph(plane) => Content::Photograph(change(plane)),
        }
    }
}

/// All its planes have one shape.
#[derive(Debug, Clone, Copy)]
pub(super) struct Piece<'a> {
    pub content: Content<View<'a>>,
    pub mask: Option<&'a [bool]>,
    /// Red and blue over luminance.
    pub chroma: Option<[View<'a>; 2]>,
}

pub(super) struct OwnedPiece {
    pub content: Content<Plane>,
    pub mask: Option<Vec<bool>>,
    pub chroma: Option<[Plane; 2]>,
}

impl OwnedPiece {
    pub fn piece(&self) -> Piece<'_> {
        let chroma = self.chroma.as_ref().map(|planes| planes.each_ref().map(Plane::view));
        Piece { content: self.content.map(Plane::view), mask: self.mask.as_deref(), chroma }
    }
}

/// One tile, or several together.
pub(super) struct Measured {
    /// A turn leaves them alone.
    pub features: Vec<f32>,
    /// A turn shifts their phases.
    pub harmonics: Vec<Complex32>,
    pub colour: Option<Colour>,
    /// Whether it shows nothing, or nothing but a camera's noise.
    pub blank: bool,
}

impl Measured {
    /// Of at least one.
    fn mean(parts: &[Self]) -> Self {
        let harmonics = sum_harmonics(parts.iter().map(|part| &part.harmonics[..]));
        let colour = mean(parts.iter().filter_map(|part| Some(&part.colour.as_ref()?[..])));
        Self {
            features: mean(parts.iter().map(|part| &part.features[..])),
            harmonics: harmonics.iter().map(|sum| sum / parts.len() as f32).collect(),
            colour: colour.try_into().ok(),
            blank: 2 * parts.iter().filter(|part| part.blank).count() > parts.len(),
        }
    }

    /// The mean of the largest tiles that all `pieces` hold, among the first `sizes`; and the index of their size.
    pub fn of_whole(pieces: &[Piece], sizes: usize) -> Result<(usize, Self)> {
        let (size, _) = pieces[0].largest_tiles(sizes)?;
        let tiles =
            pieces.iter().flat_map(|piece| piece.tiles(size).into_iter().map(move |tile| (piece, tile)));
        Ok((size, Self::mean(&map(tiles, |(piece, tile)| piece.measure(&tile, size)))))
    }
}

/// Empty if there are no samples.
pub(super) fn mean<'a>(samples: impl Iterator<Item = &'a [f32]>) -> Vec<f32> {
    let (mut sums, mut count) = (Vec::new(), 0.0);
    for sample in samples {
        sums.resize(sample.len(), 0.0);
        sums.iter_mut().zip(sample).for_each(|(sum, &value)| *sum += f64::from(value));
        count += 1.0;
    }
    sums.into_iter().map(|sum| (sum / count) as f32).collect()
}

impl Piece<'_> {
    pub fn kind(&self) -> Kind {
        if matches!(self.content, Content::Surface(_)) { Kind::Surface } else { Kind::Photograph }
    }

    pub fn shape(&self) -> Shape {
        self.content.planes()[0].shape()
    }

    /// `size` is an index into [`SIDES`].
    pub fn tiles(&self, size: usize) -> Vec<Window> {
        tiles(self.shape(), self.mask, SIDES[size], LONGEST_MEASURED / SIDES[size])
    }

    /// The largest of the first `sizes` that it holds, and its tiles of that size.
    pub fn largest_tiles(&self, sizes: usize) -> Result<(usize, Vec<Window>)> {
        (0..sizes)
            .rev()
            .map(|size| (size, self.tiles(size)))
            .find(|(_, tiles)| !tiles.is_empty())
            .ok_or(TOO_SMALL)
    }

    /// Of a `tile` of this `size`.
    pub fn measure(&self, tile: &Window, size: usize) -> Measured {
        let colour = self.chroma.and_then(|chroma| colour::measure(chroma, self.mask, tile));
        let Content::Photograph(luminance) = self.content else {
            return Measured { colour, ..self.measure_surface(tile, SIDES[size]) };
        };
        let brightness = Brightness::cut(luminance, self.mask, tile);
        let (features, harmonics) = (brightness.features(), brightness.harmonics(SIDES[size]));
        Measured { blank: Brightness::is_blank(&features), features, harmonics, colour }
    }

    /// The features of [`Self::measure`] alone.
    pub fn features(&self, tile: &Window, size: usize) -> Vec<f32> {
        match self.content {
            Content::Photograph(luminance) => Brightness::cut(luminance, self.mask, tile).features(),
            Content::Surface(_) => self.measure_surface(tile, SIDES[size]).features,
        }
    }

    /// Spectra need squares. One stands for a tile that is hardly longer, and one at each end for the others.
    fn measure_surface(&self, tile: &Window, side: usize) -> Measured {
        let [down, across] = tile.each_ref().map(|span| match span.len() - side {
            spare if 4 * spare <= side => vec![span.start + spare / 2],
            spare => vec![span.start, span.start + spare],
        });
        let corners = down.iter().flat_map(|&y| across.iter().map(move |&x| [y, x]));
        let &[p, q, albedo] = self.content.planes() else { unreachable!("it is a surface") };
        let surface = Surface { p, q, albedo, mask: self.mask, gloss: None };
        Measured::mean(&map(corners, |corner| {
            let Descriptor { features, harmonics, blank } =
                Descriptor::of(&Patch::cut(surface, corner, [side; 2]));
            Measured { features, harmonics, colour: None, blank }
        }))
    }
}
