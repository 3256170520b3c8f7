//! A photograph or a surface made ready to be measured, and its features on cells of eight pixels.

use super::pyramid::{Level, Slot};
pub(crate) use super::texture::Sampling;
use super::texture::{BANKS, LOCAL_BANKS, Pyramid};
use super::tone::{self, Tone};
use crate::filter::pooling::pool_some_cells;
use crate::filter::resample::{Kernel, Taps};
use crate::filter::{binned, block_means, blurred};
use crate::image::{Cells, Plane, Shape, View};
use crate::runtime::buffer::Buffer;
use crate::runtime::error::Result;
use crate::runtime::parallel::for_each;
use crate::runtime::simd::*;
use crate::stats::seeds::nearest_seeds;
use crate::surface::{Surface, height};

/// The side of a cell in pixels.
pub const CELL: usize = 8;
/// The side of a node in pixels.
pub(crate) const NODE: usize = 2 * CELL;
/// The features of one plane.
const PER_PLANE: usize = BANKS.len() * LANES;
/// Shadows darker than this share of the brightness around them hold little but noise, and are levelled.
const SHADOW_FLOOR: f32 = 0.08;
/// In cells: how far that brightness is averaged.
const SURROUND_SIGMA: f32 = 2.5;
/// In nodes: how far the wide features are averaged.
pub(crate) const WIDE_SIGMA: f32 = 1.0;
/// The contrast of a good camera's noise at the finest level.
const FINEST_NOISE: f32 = 0.002;
/// How it changes from one level to the next: it falls in brightness, and integration makes it grow in height.
const NOISE_BY_LEVEL: [f32; 2] = [0.75, 1.4];
/// Keeps the logarithm of a black frame finite.
const BLACK: f32 = 1e-20;

/// What is measured. Each set has the texture of its planes, and then the tone.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FeatureSet {
    /// One plane: the logarithm of luminance.
    Photograph,
    /// Two planes: the logarithm of albedo, and the height.
    Surface,
}

/// What a feature measures. Colour may be missing, and shade names no class.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Group {
    Texture,
    Colour,
    Shade,
}

impl FeatureSet {
    fn planes(self) -> &'static [&'static str] {
        match self {
            Self::Photograph => &["luminance"],
            Self::Surface => &["albedo", "height"],
        }
    }

    /// How many of the features are of texture. They come first.
    pub(crate) fn textures(self) -> usize {
        self.planes().len() * PER_PLANE
    }

    /// The number of features.
    pub(crate) fn depth(self) -> usize {
        self.textures() + LANES
    }

    /// Where each sixteen local features start among all: the two finest energies of each plane, and the tone.
    pub(crate) fn local_sources(self) -> &'static [usize] {
        match self {
            Self::Photograph => &[0, LANES, PER_PLANE],
            Self::Surface => &[0, LANES, PER_PLANE, PER_PLANE + LANES, 2 * PER_PLANE],
        }
    }

    /// Likewise for the textures that novelty is judged on. Two whole planes would be too many for a covariance.
    pub(crate) fn novelty_sources(self) -> impl ExactSizeIterator<Item = usize> {
        const BANKS_OF_A_SURFACE: usize = 6;
        let banks = if self == Self::Surface { BANKS_OF_A_SURFACE } else { BANKS.len() };
        (0..self.planes().len() * banks).map(move |i| i / banks * PER_PLANE + i % banks * LANES)
    }

    pub(crate) fn group(self, feature: usize) -> Group {
        match feature.checked_sub(self.textures()) {
            None => Group::Texture,
            Some(term) if term < tone::SHADE => Group::Colour,
            Some(_) => Group::Shade,
        }
    }

    /// The name of each feature.
    pub fn names(self) -> Vec<String> {
        let mut names = Vec::new();
        for plane in self.planes() {
            for (bank, level) in BANKS {
                names.extend(bank.terms().map(|(term, _)| format!("{plane}, level {level}, {term}")));
            }
        }
        names.extend(tone::TERMS.map(|(term, _)| term.to_string()));
        names
    }

    /// What is added to each mean before its logarithm is taken. Contrast below it is a camera's noise.
    fn floors(self) -> Vec<f32> {
        let mut floors = Vec::new();
        for plane in 0..self.planes().len() {
            for (bank, level) in BANKS {
                let contrast = FINEST_NOISE * NOISE_BY_LEVEL[plane].powi(level as i32);
                floors.extend(bank.terms().map(|(_, power)| contrast.powf(power)));
            }
        }
        floors.extend(tone::TERMS.map(|(_, floor)| floor));
        floors
    }
}

/// The planes of one tile. Its sides are multiples of [`CELL`].
pub(crate) struct Frame {
    pub set: FeatureSet,
    /// The logarithm of brightness first, then for a surface the height.
    pub pyramids: Vec<Pyramid>,
    /// The logarithms of red and blue over luminance, with one sample for each two pixels.
    pub colour: Option<[Level; 2]>,
    /// Likewise one sample for each two pixels.
    pub gloss: Option<Level>,
    /// The mean luminance of each cell.
    pub levels: Plane,
}

impl Frame {
    /// From linear luminance, and red and blue at half the size.
    pub fn of_photograph(luminance: View, colour: Option<[View; 2]>) -> Self {
        let half = colour.map(|_| binned(luminance));
        let levels = half
            .as_ref()
            .map_or_else(|| cell_levels(luminance, CELL), |half| cell_levels(half.view(), CELL / 2));
        let floors = shadow_floors(&levels);
        Self {
            set: FeatureSet::Photograph,
            colour: half.zip(colour).map(|(half, channels)| log_chroma(half.view(), &floors, channels)),
            pyramids: vec![Pyramid::new(log_brightness(luminance, &floors, None))],
            levels,
            gloss: None,
        }
    }

    /// From a surface, and its red, its blue and the strength of its gloss at half the size.
    pub fn of_surface(surface: Surface, colour: Option<[View; 2]>, gloss: Option<View>) -> Result<Self> {
        /// In pixels. The slower part of a height depends on the rig, and on how the sample leans.
        const TREND_SIGMA: f32 = 32.0;
        let mut whole = Plane::scratch(surface.shape());
        height(surface, &mut whole)?;
        let trend = blurred(whole.view(), TREND_SIGMA);
        let relief = Level::from_rows(whole.shape(), |y, out| {
            let (whole, trend) = (whole.row(y), trend.row(y));
            each_lane!(out, |whole, trend| whole - trend);
        });
        let mut frame = Self::of_photograph(surface.albedo, colour);
        frame.set = FeatureSet::Surface;
        frame.pyramids.push(Pyramid::new(relief));
        frame.gloss =
            gloss.map(|gloss| Level::from_rows(gloss.shape(), |y, out| out.copy_from_slice(gloss.row(y))));
        Ok(frame)
    }

    /// Rows and columns of cells.
    pub fn cells(&self) -> Shape {
        self.pyramids[0].0[0].shape().map(|len| len / CELL)
    }

    /// The sides of the frame are multiples of [`NODE`].
    pub fn features(&self, with_local: bool, sampling: Sampling) -> Features {
        let tone = Tone {
            colour: self.colour.as_ref().map(|planes| planes.each_ref().map(Level::halved)),
            brightness: &self.pyramids[0].0[2],
            gloss: self.gloss.as_ref().map(Level::halved),
        };
        let ([rows, cols], depth, floors) = (self.cells(), self.set.depth(), self.set.floors());
        let mut nodes = Cells::scratch([rows / 2, cols / 2], depth);
        let (sources, mut blank) = (self.set.local_sources(), vec![false; rows * cols]);
        let local_depth = sources.len() * LANES;
        let mut local = Cells::scratch([rows, cols], if with_local { local_depth } else { 0 });
        let mut local_rows = local.chunks_mut(2 * cols * local_depth);
        let bands = nodes
            .chunks_mut(cols / 2 * depth)
            .zip(blank.chunks_mut(2 * cols))
            .map(|(nodes, blank)| (nodes, blank, local_rows.next()));
        for_each(bands.enumerate(), |(y, (nodes, blank, local))| {
            let mut means = Buffer::scratch(2 * cols * local_depth);
            self.measure(&tone, y, sampling, nodes, &mut means);
            for (blank, cell) in blank.iter_mut().zip(means.chunks(local_depth)) {
                *blank = is_blank(self.set, cell);
            }
            vectorized!(simd => {
                let (upper, lower) = means.split_at(cols * local_depth);
                let pairs = upper.chunks(2 * local_depth).zip(lower.chunks(2 * local_depth));
                for (node, (upper, lower)) in nodes.chunks_mut(depth).zip(pairs) {
                    for (at, &to) in steps(local_depth).zip(sources) {
                        let left = load(simd, upper, at) + load(simd, lower, at);
                        let right = load(simd, upper, local_depth + at) + load(simd, lower, local_depth + at);
                        store((left + right) * 0.25, node, to);
                    }
                    for (means, floors) in vectors_mut(node).iter_mut().zip(vectors(&floors)) {
                        *means = ln(load(simd, means, 0).max(0.0) + load(simd, floors, 0)).to_array();
                    }
                }
                for (out, cell) in local.unwrap_or_default().chunks_mut(local_depth).zip(means.chunks(local_depth)) {
                    for (at, &from) in steps(local_depth).zip(sources) {
                        store(ln(load(simd, cell, at).max(0.0) + load(simd, &floors, from)), out, at);
                    }
                }
            })
        });
        if self.set == FeatureSet::Photograph && blank.contains(&true) {
            // An edge gives contrast to the cells beside it. But no material has cells of exactly one level.
            let is_level = |seed: usize, cell: usize| self.levels[cell] == self.levels[seed];
            blank = nearest_seeds(&blank, cols, blank.len(), is_level).iter().map(Option::is_some).collect();
        }
        Features { nodes, local, blank }
    }

    /// The terms' means in one row of nodes: the local ones on its two rows of `cells`, and the others on its `nodes`.
    fn measure(
        &self,
        tone: &Tone,
        node_row: usize,
        sampling: Sampling,
        nodes: &mut [f32],
        cells: &mut [f32],
    ) {
        let (upper, lower) = cells.split_at_mut(cells.len() / 2);
        let depth = self.set.local_sources().len() * LANES;
        for (plane, pyramid) in self.pyramids.iter().enumerate() {
            let of_nodes = Slot { cells: nodes, depth: self.set.depth(), offset: plane * PER_PLANE };
            let offset = plane * LOCAL_BANKS * LANES;
            pyramid.measure(
                node_row,
                sampling,
                of_nodes,
                [&mut *upper, lower].map(|cells| Slot { cells, depth, offset }),
            );
        }
        for (cell_row, cells) in (2 * node_row..).zip([upper, lower]) {
            tone.measure(cell_row, Slot { cells, depth, offset: depth - LANES });
        }
    }
}

/// The logarithms of the terms' means.
pub(crate) struct Features {
    /// All features, on each node of two cells by two.
    pub nodes: Cells,
    /// On each cell, the few features that reach least far across a border.
    pub local: Cells,
    /// The cells without signal.
    pub blank: Vec<bool>,
}

impl Features {
    /// The wide features of some nodes: their means over the nodes around. They are written to the start of each row.
    pub fn write_wide<'a>(&self, rows: impl Iterator<Item = (usize, &'a mut [f32])>) {
        pool_some_cells(&self.nodes, WIDE_SIGMA, rows);
    }

    /// The node that holds a cell.
    #[inline]
    pub fn node(&self, cell: usize) -> usize {
        cell / self.local.cols / 2 * self.nodes.cols + cell % self.local.cols / 2
    }

    /// From the first cell of a node to each of its four.
    pub fn corners(&self) -> [usize; 4] {
        [0, 1, self.local.cols, self.local.cols + 1]
    }

    /// The first cell of a node.
    #[inline]
    pub fn cell(&self, node: usize) -> usize {
        node / self.nodes.cols * 2 * self.local.cols + node % self.nodes.cols * 2
    }
}

/// A photograph without the least contrast is black, saturated or filled in. A surface may be smooth, but not black.
fn is_blank(set: FeatureSet, local_means: &[f32]) -> bool {
    const LEAST_CONTRAST: f32 = 1e-5;
    let black = local_means[local_means.len() - LANES + tone::SHADE] < 10.0 * BLACK;
    black || (set == FeatureSet::Photograph && local_means[..4].iter().sum::<f32>() < LEAST_CONTRAST)
}

/// The mean of each square of `side` samples, and never quite 0.
fn cell_levels(luminance: View, side: usize) -> Plane {
    let mut cells = block_means(luminance, side);
    each_lane!(&mut cells, mean, || mean.max(0.0) + BLACK);
    cells
}

/// For each cell, the brightness below which its shadows are levelled.
fn shadow_floors(levels: &Plane) -> Plane {
    let mut surround = blurred(levels.view(), SURROUND_SIGMA);
    each_lane!(&mut surround, level, || level * SHADOW_FLOOR);
    surround
}

/// In the logarithm, exposure and an uneven lamp are an offset, which no derivative sees.
fn log_brightness(luminance: View, floors: &Plane, over: Option<(&Level, f32)>) -> Level {
    let ([rows, cols], side) = (luminance.shape(), luminance.rows / floors.rows);
    let first = 0.5 / side as f32 - 0.5;
    let [down, across] = [rows, cols].map(|len| Taps::enlarging(len, first, side, Kernel::Tent(1.0)));
    let floors = across.horizontally(floors.view());
    Level::from_rows([rows, cols], |y, out| {
        let (top, weights) = down.at(y);
        let [upper, lower] =
            [top, top + 1].map(|y| floors.row(y.clamp(0, floors.rows as isize - 1) as usize));
        let (value, share) = (luminance.row(y), weights[0]);
        each_lane!(out, |value, upper, lower| ln(
            value.max(0.0) + (upper - lower).mul_add(share, lower).max(BLACK)
        ));
        if let Some((grey, range)) = over {
            let grey = grey.row(y);
            each_lane!(out, value, |grey| (value - grey).max(-range).min(range));
        }
    })
}

/// The logarithms of red and of blue over luminance, from planes of half the size.
fn log_chroma(luminance: View, floors: &Plane, channels: [View; 2]) -> [Level; 2] {
    /// A channel that is all but missing would have an unbounded logarithm.
    const RANGE: f32 = 3.0;
    let grey = log_brightness(luminance, floors, None);
    channels.map(|channel| {
        log_brightness(channel, &shadow_floors(&cell_levels(channel, CELL / 2)), Some((&grey, RANGE)))
    })
}
