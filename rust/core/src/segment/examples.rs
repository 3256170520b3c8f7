//! The features of many montages, as the rows that the network and the test of novelty learn from.

use fastrand::Rng;

use super::conditions::Code;
use super::montage::{Conditions, Montage, Origin};
use super::novelty::Place;
use super::options::Options;
use super::purity::purities;
use super::specimen::{Piece, Specimen};
use crate::features::frame::Features;
use crate::image::Plane;
use crate::runtime::error::Result;
use crate::runtime::parallel::map;
use crate::stats::random::index;

/// Cells that are kept of each montage.
pub(super) const CELLS_KEPT: usize = 48;
/// In nodes. The mean of a smaller patch is not typical.
const LEAST_PATCH: f32 = 2.0;
/// The most classes in one montage.
const MOST_REGIONS: usize = 4;

/// What is kept of one montage.
pub(super) struct Example {
    /// One row a cell: its wide features, then perhaps its local ones. In random order.
    pub cells: Plane,
    pub origins: Vec<Origin>,
    pub patches: Vec<Patch>,
    pub code: Code,
    /// Whether one lamp lit it, so that a user could have stated the light.
    pub one_lamp: bool,
}

/// The part of one region that lies in one quarter of a montage.
pub(super) struct Patch {
    pub origin: Origin,
    /// The mean features of its nodes, and how many whole ones went into that.
    pub mean: Vec<f32>,
    pub area: f32,
    /// The features of one of those nodes.
    pub node: Vec<f32>,
}

impl Patch {
    pub fn place(&self, code: Code) -> Place<'_> {
        Place { class: self.origin.class, features: &self.mean, area: self.area, code }
    }
}

/// Classes whose pieces are in memory together, and share montages.
const GROUP: usize = 32;

/// About `per_class` montages for each class. Blank ones are left out.
pub(super) fn examples(classes: &[Vec<Specimen>], options: Options, per_class: f32) -> Result<Vec<Example>> {
    let (mut all, mut rng) = (Vec::new(), Rng::with_seed(0));
    let size = classes.len().div_ceil(classes.len().div_ceil(GROUP));
    for (first, group) in (0..).step_by(size).zip(classes.chunks(size)) {
        let pieces = map(group, |specimens| {
            specimens.iter().map(|each| Piece::new(each, options)).collect::<Result<Vec<_>>>()
        });
        let pieces = pieces.into_iter().collect::<Result<Vec<_>>>()?;
        for mut example in of_group(&pieces, options, (per_class * group.len() as f32) as usize, rng.fork())?
        {
            example
                .origins
                .iter_mut()
                .chain(example.patches.iter_mut().map(|patch| &mut patch.origin))
                .for_each(|origin| origin.class += first);
            all.push(example);
        }
    }
    Ok(all)
}

/// `count` montages, in which all classes appear about equally often.
fn of_group(classes: &[Vec<Piece>], options: Options, count: usize, mut rng: Rng) -> Result<Vec<Example>> {
    let mut turns = Vec::new();
    let plans: Vec<(Vec<usize>, Rng)> = (0..count)
        .map(|_| {
            let members = (0..=index(&mut rng, MOST_REGIONS)).map(|_| {
                if turns.is_empty() {
                    turns.extend(0..classes.len());
                }
                turns.swap_remove(index(&mut rng, turns.len()))
            });
            (members.collect(), rng.fork())
        })
        .collect();
    let made = map(plans, |(members, mut rng)| {
        let pieces = &classes[members[0]];
        let photographs = &pieces[index(&mut rng, pieces.len())].photographs;
        let taken =
            photographs.get(index(&mut rng, photographs.len().max(1))).and_then(|photograph| photograph.1);
        let conditions = Conditions::random(&mut rng, taken);
        let montage = Montage::random(classes, &members, options, &conditions, &mut rng)?;
        Ok(Example::of(&montage, options, &conditions, &mut rng))
    });
    made.into_iter().filter_map(Result::transpose).collect()
}

impl Example {
    pub(super) fn of(
        montage: &Montage,
        options: Options,
        conditions: &Conditions,
        rng: &mut Rng,
    ) -> Option<Self> {
        let features = montage.frame.features(options.is_detailed(), options.sampling());
        let origin = |cell: usize| montage.origins[cell].filter(|_| !features.blank[cell]);
        // Each node is stood for by one of its cells.
        let corners = features.corners();
        let chosen =
            (0..features.nodes.count()).map(|node| features.cell(node) + corners[index(rng, corners.len())]);
        let mut usable: Vec<(usize, Origin)> =
            chosen.filter_map(|cell| Some((cell, origin(cell)?))).collect();
        if usable.is_empty() {
            return None;
        }
        (1..usable.len()).for_each(|i| usable.swap(i, index(rng, i + 1)));
        let mut cells = Plane::scratch([CELLS_KEPT, options.features()]);
        let (kept, origins): (Vec<usize>, Vec<Origin>) = usable.into_iter().cycle().take(CELLS_KEPT).unzip();
        options.gather(&features, &kept, &mut cells);

        let patches = patches(&features, &montage.origins, rng);
        Some(Self { cells, origins, patches, code: conditions.code(), one_lamp: conditions.lamps.len() == 1 })
    }
}

fn patches(features: &Features, origins: &[Option<Origin>], rng: &mut Rng) -> Vec<Patch> {
    let (nodes, [rows, cols]) = (&features.nodes, features.nodes.shape());
    let regions: Vec<usize> =
        origins.iter().map(|cell| cell.map_or(MOST_REGIONS, |cell| cell.region)).collect();
    let background: Vec<bool> = origins.iter().map(Option::is_none).collect();
    let weights = purities(features, &regions, &background);
    let quarter = |node: usize| 2 * (2 * (node / cols) / rows) + 2 * (node % cols) / cols;
    let groups: Vec<usize> =
        (0..nodes.count()).map(|node| 4 * regions[features.cell(node)] + quarter(node)).collect();
    let (means, areas) = nodes.group_means(&groups, &weights, 4 * (MOST_REGIONS + 1));
    let patch = |group: usize| {
        // A node is drawn with a chance in proportion to its weight.
        let mut rest = rng.f32() * areas[group];
        let node = (0..nodes.count()).filter(|&node| groups[node] == group).find(|&node| {
            rest -= weights[node];
            rest < 0.0
        })?;
        let (origin, mean) = (origins[features.cell(node)]?, means.row(group).to_vec());
        Some(Patch { origin, mean, area: areas[group], node: nodes.cell(node).to_vec() })
    };
    (0..areas.len()).filter(|&group| areas[group] >= LEAST_PATCH).filter_map(patch).collect()
}
