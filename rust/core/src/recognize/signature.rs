//! What the default recognizer keeps of one class: the features of its tiles, their harmonics and their colour.

use num_complex::Complex32;

use super::copies::{copy, recipes};
use super::piece::{Kind, Measured, Piece, mean};
use super::rotation::{AngularTemplate, HarmonicStatistics, sum_harmonics, turn_harmonics};
use super::samples::{FOLDS, Sample, Samples};
use crate::features::descriptor::colour::{COLOUR_FEATURES, Colour};
use crate::features::patches::{LEAST_COVER_OF_SMALLEST, SIDES, TOO_SMALL, cover, tiles};
use crate::image::Window;
use crate::runtime::error::{Error, Result};
use crate::runtime::parallel::map;
use crate::source::cut;

/// In pixels: about the most of a class that each copy is made of.
const AREA_COPIED: usize = 2 * 512 * 512;
/// With this many crops, whole ones are held out, since they differ more than the parts of one.
const CROPS_FOR_FOLDS: usize = 3;
/// No statistic comes near this, and products of two still fit single precision.
const LARGEST: f32 = 1e9;
/// Few tiles show too little of how harmonics scatter, so the next size down stands in: with this share of its
/// scatter, over the count of tiles. A tile of twice the side has about a third of it.
const BORROWED: f32 = 0.5;
/// Bounds Bessel's correction where a class is one tile.
const FEWEST_TILES: f32 = 1.5;

/// A class's tiles of one size.
#[derive(Debug, PartialEq)]
struct Tiles {
    samples: Vec<Sample>,
    harmonics: HarmonicStatistics,
    /// Means and variances; `None` for a grey class.
    colour: Option<[Colour; 2]>,
}

/// A class as surfaces, or as photographs.
#[derive(Debug, PartialEq)]
pub(super) struct Signature {
    kind: Kind,
    /// For each size of which it holds two tiles, so that one can be held out; and always for the smallest.
    sizes: Vec<Tiles>,
}

/// One of the largest tiles of a piece.
struct Region<'a> {
    piece: &'a Piece<'a>,
    crop: usize,
    window: Window,
    size: usize,
}

impl Region<'_> {
    /// Its tiles of a `size`, counted from its corner, and the size that they have: it may be too small itself.
    fn tiles(&self, size: usize) -> Vec<(Window, usize)> {
        let (shape, size) = (self.window.each_ref().map(ExactSizeIterator::len), size.min(self.size));
        let mask = cut(self.piece.mask, self.piece.shape()[1], &self.window);
        let windows = tiles(shape, mask.as_deref(), SIDES[size], SIDES[size]);
        if size == self.size || windows.is_empty() {
            return vec![(shape.map(|len| 0..len), self.size)];
        }
        windows.into_iter().map(|window| (window, size)).collect()
    }

    fn measure(&self, size: usize) -> Vec<Measured> {
        let in_piece = |(tile, size): (Window, usize)| {
            let moved = |axis: usize| {
                self.window[axis].start + tile[axis].start..self.window[axis].start + tile[axis].end
            };
            self.piece.measure(&[moved(0), moved(1)], size)
        };
        self.tiles(size).into_iter().map(in_piece).collect()
    }

    /// For each of the first `sizes`, the features of the same tiles in a `copy` of it.
    fn features_in(&self, copy: Piece, sizes: usize) -> Vec<Vec<Vec<f32>>> {
        let is_seen =
            |(tile, _): &(Window, usize)| cover(copy.mask, copy.shape()[1], tile) >= LEAST_COVER_OF_SMALLEST;
        let of_size = |size| {
            self.tiles(size)
                .into_iter()
                .filter(is_seen)
                .map(|(tile, size)| copy.features(&tile, size))
                .collect()
        };
        (0..sizes).map(of_size).collect()
    }
}

/// The regions of the first `sizes`: of each piece, the largest that it holds.
fn regions<'a>(crops: &'a [Vec<Piece<'a>>], sizes: usize) -> Vec<Region<'a>> {
    let mut regions = Vec::new();
    for (crop, piece) in
        crops.iter().enumerate().flat_map(|(crop, pieces)| pieces.iter().map(move |it| (crop, it)))
    {
        if let Ok((size, windows)) = piece.largest_tiles(sizes) {
            regions.extend(windows.into_iter().map(|window| Region { piece, crop, window, size }));
        }
    }
    regions
}

impl Signature {
    /// From the pieces of each crop, which are of one kind. Crops may lie at any angles: turns count from the first.
    pub fn learn(crops: &[Vec<Piece>]) -> Result<Self> {
        let held = |size: usize| crops.iter().flatten().map(|piece| piece.tiles(size).len()).sum::<usize>();
        let sizes = 1 + (1..SIDES.len()).take_while(|&size| held(size) >= 2).count();
        let regions = regions(crops, sizes);
        let kind = regions.first().ok_or(TOO_SMALL)?.piece.kind();
        let of_regions = |size: usize| -> Vec<(usize, Measured)> {
            let measured = map(&regions, |region| region.measure(size)).into_iter().enumerate();
            measured.flat_map(|(region, tiles)| tiles.into_iter().map(move |tile| (region, tile))).collect()
        };
        let mut given: Vec<Vec<(usize, Measured)>> = (0..sizes).map(of_regions).collect();
        align_to_first(&mut given, |region| regions[region].crop, kind);

        let fold = folds(&regions);
        let sample = |region, copy, features| Sample { region, fold: fold(region, copy), copy, features };
        let of_size = |tiles: &Vec<(usize, Measured)>| Tiles {
            samples: tiles.iter().map(|(region, tile)| sample(*region, 0, tile.features.clone())).collect(),
            harmonics: harmonics(tiles.iter().map(|(_, tile)| tile)),
            colour: colour(tiles.iter().map(|(_, tile)| tile)),
        };
        let mut learnt = Self { kind, sizes: given.iter().map(of_size).collect() };

        // In a large class, the regions take turns to be copied.
        let area: usize = regions.iter().map(|region| region.window[0].len() * region.window[1].len()).sum();
        let (stride, recipes) = (area.div_ceil(AREA_COPIED).min(regions.len()), recipes(kind));
        let pairs = (0..recipes.len())
            .flat_map(|recipe| (recipe % stride..regions.len()).step_by(stride).map(move |it| (recipe, it)));
        let copies = map(pairs, |(recipe, index)| {
            let region = &regions[index];
            let copy = copy(region.piece, &region.window, recipes[recipe], index)?;
            Ok((index, 1 + recipe, region.features_in(copy.piece(), sizes)))
        });
        for (region, copy, by_size) in copies.into_iter().collect::<Result<Vec<_>>>()? {
            for (tiles, features) in learnt.sizes.iter_mut().zip(by_size) {
                tiles.samples.extend(features.into_iter().map(|features| sample(region, copy, features)));
            }
        }
        expect_ordinary(&learnt.values()).map(|()| learnt)
    }

    /// All of it, for a model's file.
    pub fn values(&self) -> Vec<f32> {
        let mut values = Vec::new();
        for Tiles { samples, harmonics, colour } in &self.sizes {
            values.extend([samples.len() as f32, harmonics.independent, colour.is_some().into()]);
            values.extend(colour.unwrap_or_default().as_flattened());
            values.extend(bytemuck::cast_slice::<_, f32>(&harmonics.means));
            values.extend(&harmonics.variances);
            for sample in samples {
                values.extend([sample.region, sample.fold, sample.copy].map(|label| label as f32));
                values.extend(&sample.features);
            }
        }
        values
    }

    /// From what [`Self::values`] gave in the same version of the method.
    pub fn from_values(mut values: &[f32], kind: Kind) -> Result<Self> {
        expect_ordinary(values)?;
        let mut sizes = Vec::new();
        while sizes.is_empty() || (!values.is_empty() && sizes.len() < SIDES.len()) {
            sizes.push(
                Tiles::read(&mut values, kind)
                    .ok_or(Error::Refused("a class's statistics are cut short".into()))?,
            );
        }
        Ok(Self { kind, sizes })
    }

    pub fn kind(&self) -> Kind {
        self.kind
    }

    pub fn sizes(&self) -> usize {
        self.sizes.len()
    }

    /// Whether it has just one tile, and so shows nothing of how its pieces differ.
    pub fn is_one_tile(&self) -> bool {
        self.sizes[0].harmonics.independent < 2.0
    }

    pub fn samples(&self, size: usize) -> Samples<'_> {
        let of_size = |size: usize| self.sizes[size].samples.iter().collect();
        Samples { own: of_size(size), smaller: size.checked_sub(1).map(of_size).unwrap_or_default() }
    }

    /// The means at this size, with the variances of the smallest tiles, which show the most of them.
    pub fn colour(&self, size: usize) -> Option<[Colour; 2]> {
        Some([self.sizes[size].colour?[0], self.sizes[0].colour?[1]])
    }

    pub fn angular_template(&self, size: usize) -> AngularTemplate {
        let [mut template, surest] = [size, self.sizes() - 1].map(|size| {
            template(&self.sizes[..=size].iter().map(|tiles| &tiles.harmonics).collect::<Vec<_>>(), self.kind)
        });
        // The symmetry is the material's, whatever the size of the query.
        template.period = template.period.and(surest.period);
        template
    }
}

impl Tiles {
    fn read(values: &mut &[f32], kind: Kind) -> Option<Self> {
        let mut take = |count: usize| values.split_off(..count);
        let &[count, independent, has_colour] = take(3)? else { return None };
        let colour =
            [take(COLOUR_FEATURES.len())?.try_into().ok()?, take(COLOUR_FEATURES.len())?.try_into().ok()?];
        let means = bytemuck::cast_slice(take(2 * kind.harmonics())?).to_vec();
        let harmonics = HarmonicStatistics {
            means,
            variances: take(kind.harmonics())?.to_vec(),
            independent: independent.max(1.0),
        };
        let read_sample = |_| {
            let [region, fold, copy] = <[f32; 3]>::try_from(take(3)?).ok()?.map(|label| label as usize);
            Some(Sample { region, fold: fold % FOLDS, copy, features: take(kind.features())?.to_vec() })
        };
        let samples: Vec<Sample> = (0..count as usize).map(read_sample).collect::<Option<_>>()?;
        (samples.first()?.copy == 0).then_some(Self {
            samples,
            harmonics,
            colour: (has_colour != 0.0).then_some(colour),
        })
    }
}

/// The fold of each region and copy.
fn folds(regions: &[Region]) -> impl Fn(usize, usize) -> usize {
    let by_crop = regions.chunk_by(|a, b| a.crop == b.crop).count() >= CROPS_FOR_FOLDS;
    // The same part of a crop under several lights is held out as one, if the class has another part.
    let place = |region: &Region| (region.crop, (!by_crop).then(|| region.window.clone()));
    let mut places = Vec::new();
    for place in regions.iter().map(place) {
        if !places.contains(&place) {
            places.push(place);
        }
    }
    let ranks: Vec<usize> =
        regions.iter().map(|region| places.iter().take_while(|it| **it != place(region)).count()).collect();
    move |region, copy| match (places.len(), ranks.len()) {
        (1, 1) => copy % FOLDS,
        (1, _) => region % FOLDS,
        _ => ranks[region] % FOLDS,
    }
}

fn harmonics<'a>(tiles: impl Iterator<Item = &'a Measured> + Clone) -> HarmonicStatistics {
    let (all, count) = (|| tiles.clone().map(|tile| &tile.harmonics[..]), tiles.clone().count() as f32);
    let means: Vec<Complex32> = sum_harmonics(all()).iter().map(|sum| sum / count).collect();
    let variance = |wave: usize| all().map(|tile| (tile[wave] - means[wave]).norm_sqr()).sum::<f32>() / count;
    HarmonicStatistics { variances: (0..means.len()).map(variance).collect(), means, independent: count }
}

fn colour<'a>(tiles: impl Iterator<Item = &'a Measured>) -> Option<[Colour; 2]> {
    let colours: Vec<Colour> = tiles.filter_map(|tile| tile.colour).collect();
    let means: Colour = mean(colours.iter().map(|colour| &colour[..])).try_into().ok()?;
    let variance =
        |i: usize| colours.iter().map(|it| (it[i] - means[i]).powi(2)).sum::<f32>() / colours.len() as f32;
    Some([means, std::array::from_fn(variance)])
}

/// For the last of some `sizes`.
fn template(sizes: &[&HarmonicStatistics], kind: Kind) -> AngularTemplate {
    let mut variances = vec![0.0; kind.harmonics()];
    for size in sizes {
        let count = size.independent.max(FEWEST_TILES);
        for (variance, own) in variances.iter_mut().zip(&size.variances) {
            *variance = own.abs() * count / (count - 1.0) + *variance * BORROWED / size.independent;
        }
    }
    let last = sizes[sizes.len() - 1];
    AngularTemplate::new(
        &HarmonicStatistics { means: last.means.clone(), variances, ..*last },
        sizes.len() - 1,
        kind,
    )
}

/// Turns the harmonics of every crop to the angle of the first, if that has a direction.
fn align_to_first(sizes: &mut [Vec<(usize, Measured)>], crop_of: impl Fn(usize) -> usize, kind: Kind) {
    let (first, last) = (crop_of(0), crop_of(sizes[0][sizes[0].len() - 1].0));
    let of_first = |tiles: &Vec<(usize, Measured)>| {
        harmonics(tiles.iter().filter(|(it, _)| crop_of(*it) == first).map(|(_, tile)| tile))
    };
    let statistics: Vec<HarmonicStatistics> = sizes.iter().map(of_first).collect();
    let template = template(&statistics.iter().collect::<Vec<_>>(), kind);
    if template.period.is_none() {
        return;
    }
    for crop in first + 1..=last {
        let mut own: Vec<_> =
            sizes.iter_mut().flatten().filter(|(region, _)| crop_of(*region) == crop).collect();
        let turn = template.best_turn(&sum_harmonics(own.iter().map(|(_, tile)| &tile.harmonics[..])));
        own.iter_mut().for_each(|(_, tile)| turn_harmonics(&mut tile.harmonics, -turn));
    }
}

fn expect_ordinary(values: &[f32]) -> Result<()> {
    if values.iter().all(|value| value.abs() < LARGEST) {
        Ok(())
    } else {
        Err(Error::NotFinite("a class's statistics"))
    }
}
