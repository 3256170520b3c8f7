//! What the default segmenter learns, and the evidence that it gives for each cell of a frame.

use super::appearance::Appearance;
use super::conditions::{Code, ESTIMATED, HAS_COLOUR, LIGHT_LANES, LIGHT_STATED, Survey};
use super::examples::{Example, examples};
use super::generic::fit_generic;
use super::holding_out::fit_classes;
use super::montage::Origin;
use super::novelty::{self, Familiar, Place, familiarity};
use super::options::Options;
use super::smoothing::IMPOSSIBLE;
use super::specimen::Specimen;
use super::training::{Effort, MEMBERS, train, widths};
use crate::features::frame::{FeatureSet, Features};
use crate::filter::pooling::doubled;
use crate::image::{Cells, Plane};
use crate::runtime::error::{Error, Result, expect_shape};
use crate::runtime::parallel::map;
use crate::runtime::simd::*;
use crate::stats::network::{Layer, Network};
use crate::stats::quantile;

/// About how many nodes the wide features average.
const WIDE_AREA: f32 = 4.0;
/// At least this many cells, where there are any, are asked for a frame's conditions.
const SURVEYED: usize = 160;
/// Rows in one product of matrices.
const BATCH: usize = 48;

/// The trained default segmenter.
pub struct Classifier {
    pub(super) options: Options,
    networks: Vec<Network>,
    /// For each class, the median lead of its cells in training over the next class, up to the limit of evidence.
    pub(super) usual_leads: Vec<f32>,
    pub(super) appearance: Appearance,
    pub(super) familiar: Vec<[Familiar; 2]>,
}

impl Classifier {
    /// Learns from the specimens of each class.
    pub fn train(classes: &[Vec<Specimen>], options: Options) -> Result<Self> {
        if classes.is_empty() || classes.iter().any(Vec::is_empty) {
            return Err(Error::Empty("a class"));
        }
        if options.set == FeatureSet::Surface && classes.iter().flatten().any(|each| each.surface.is_none()) {
            return Err(Error::Empty("the surface of a specimen"));
        }
        // The montages are drawn class by class. In an order of their own, they are the same however they were given.
        let mut classes = classes.to_vec();
        classes.iter_mut().for_each(|class| class.sort_by_cached_key(Specimen::sorting_key));
        let mut order: Vec<usize> = (0..classes.len()).collect();
        order.sort_by_cached_key(|&class| {
            classes[class].iter().map(Specimen::sorting_key).collect::<Vec<_>>()
        });
        let classes: Vec<Vec<Specimen>> = order.iter().map(|&class| classes[class].clone()).collect();

        let effort = Effort::of(options, classes.len());
        let mut examples = examples(&classes, options, effort.montages_per_class)?;
        let areas: Vec<usize> = classes.iter().map(|class| class.iter().map(Specimen::area).sum()).collect();
        let mut familiar = fit_classes(&examples, options.set, &areas)?;
        for (pair, class) in familiar.iter_mut().zip(&classes) {
            if class.iter().all(|specimen| specimen.chroma.is_none()) {
                pair.iter_mut().for_each(Familiar::forget_colour);
            }
        }
        let appearance = Appearance::fit(&examples, options.set.depth())?;
        let first_cells: Vec<f32> = examples.iter().flat_map(|each| each.cells.row(0)).copied().collect();
        let networks = train(&mut examples, options, classes.len(), effort.batches)?;
        let mut learnt = Self { options, networks, usual_leads: Vec::new(), appearance, familiar };
        learnt.usual_leads = learnt.median_leads(&examples, &first_cells);
        Ok(learnt.renumbered(&order))
    }

    /// From the first cell of each example, as it was before training whitened it.
    fn median_leads(&self, examples: &[Example], cells: &[f32]) -> Vec<f32> {
        const ENOUGH: usize = 200;
        let (width, mut leads) = (self.options.features(), vec![Vec::new(); self.classes()]);
        for (example, cell) in examples.iter().zip(cells.chunks(width)) {
            let (Origin { class, light_known, .. }, mut told) = (example.origins[0], example.code);
            if leads[class].len() == ENOUGH {
                continue;
            }
            if !light_known {
                told[..LIGHT_LANES].fill(0.0);
            }
            (told[ESTIMATED], told[LIGHT_STATED]) = (1.0, f32::from(light_known && example.one_lamp));
            told[HAS_COLOUR] = f32::from(self.options.colour);
            let scores = self.outputs(0..1, &told, |_, row| row[..width].copy_from_slice(cell));
            leads[class].push(self.lead(&scores, class).max(0.0));
        }
        leads.iter_mut().map(|leads| if leads.is_empty() { 0.0 } else { quantile(leads, 0.5) }).collect()
    }

    /// The class with the highest of these `scores`.
    pub(super) fn best(&self, scores: &[f32]) -> usize {
        (0..self.classes()).max_by(|&a, &b| scores[a].total_cmp(&scores[b])).unwrap_or(0)
    }

    /// By how much the score of one class is above all the others, up to the limit of evidence.
    pub(super) fn lead(&self, scores: &[f32], class: usize) -> f32 {
        let others = (0..self.classes()).filter(|&other| other != class).map(|other| scores[other]);
        (scores[class] - others.fold(f32::MIN, f32::max)).min(self.options.tuning().evidence_limit)
    }

    /// Class `k` becomes class `numbers[k]`.
    fn renumbered(mut self, numbers: &[usize]) -> Self {
        for Layer(scores) in self.networks.iter_mut().filter_map(|network| network.layers.last_mut()) {
            for row in 0..scores.rows {
                let before = scores.row(row).to_vec();
                numbers.iter().zip(before).for_each(|(&number, weight)| scores.row_mut(row)[number] = weight);
            }
        }
        fn moved<T>(items: Vec<T>, numbers: &[usize]) -> Vec<T> {
            let mut items: Vec<_> = numbers.iter().zip(items).collect();
            items.sort_by_key(|&(number, _)| number);
            items.into_iter().map(|(_, item)| item).collect()
        }
        Self {
            familiar: moved(self.familiar, numbers),
            usual_leads: moved(self.usual_leads, numbers),
            ..self
        }
    }

    /// The table of textures in general that novelty is judged against, from many classes in all poses.
    pub fn generic_table(
        classes: &[Vec<Specimen>],
        set: FeatureSet,
        montages_per_class: f32,
    ) -> Result<Vec<f32>> {
        let options = Options { set, any_rotation: true, colour: false };
        fit_generic(&examples(classes, options, montages_per_class)?, set)
    }

    /// The number of classes.
    pub fn classes(&self) -> usize {
        self.familiar.len()
    }

    /// All that was learnt, for [`Self::from_values`].
    pub fn values(&self) -> Vec<f32> {
        let mut values = Vec::new();
        for layer in self.networks.iter().flat_map(|network| &network.layers) {
            values.extend_from_slice(&layer.0);
        }
        values.extend_from_slice(&self.usual_leads);
        values.extend_from_slice(&self.appearance.0.0);
        for class in self.familiar.as_flattened() {
            values.extend_from_slice(&class.whitener.0);
            values.extend(class.limits);
        }
        values
    }

    /// From what [`Self::values`] gave in the same version of the method.
    pub fn from_values(values: &[f32], classes: usize, options: Options) -> Result<Self> {
        let (widths, depth) = (widths(options, classes), novelty::width(options.set));
        let weights: usize = widths.windows(2).map(|pair| (pair[0] + 1) * pair[1]).sum();
        let expected = MEMBERS * weights
            + classes
            + (options.set.depth() + 1) * LANES
            + 2 * classes * ((depth + 1) * depth + 2);
        expect_shape("the model's statistics", &[values.len()], &[expected])?;
        if classes == 0 || !values.iter().all(|value| value.abs() < 1e9) {
            return Err(Error::NotFinite("the model's statistics"));
        }
        let mut rest = values.iter().copied();
        let layer = |rest: &mut dyn Iterator<Item = f32>, inputs: usize, outputs: usize| {
            let mut plane = Plane::scratch([inputs + 1, outputs]);
            plane.iter_mut().zip(rest).for_each(|(to, from)| *to = from);
            Layer(plane)
        };
        let network = |_| Network {
            layers: widths.windows(2).map(|pair| layer(&mut rest, pair[0], pair[1])).collect(),
        };
        let networks = (0..MEMBERS).map(network).collect();
        let usual_leads = rest.by_ref().take(classes).collect();
        let appearance = Appearance(layer(&mut rest, options.set.depth(), LANES));
        let familiar = (0..classes)
            .map(|_| {
                [(); 2].map(|_| Familiar {
                    whitener: layer(&mut rest, depth, depth),
                    limits: [(); 2].map(|_| rest.next().unwrap_or(1.0)),
                })
            })
            .collect();
        Ok(Self { options, networks, usual_leads, appearance, familiar })
    }

    /// The networks' mean outputs for some items, of which `gather(item, row)` writes the features.
    fn outputs(
        &self,
        items: impl ExactSizeIterator<Item = usize>,
        told: &Code,
        gather: impl Fn(usize, &mut [f32]),
    ) -> Plane {
        let width = self.options.features() + LANES;
        let mut inputs = Plane::scratch([items.len(), width]);
        for (row, item) in inputs.chunks_mut(width).zip(items) {
            gather(item, row);
            self.options.complete(row, told);
        }
        let mut mean = self.networks[0].apply(inputs.view());
        for other in self.networks[1..].iter().map(|network| network.apply(inputs.view())) {
            each_lane!(&mut mean, total, |other| total + other);
        }
        each_lane!(&mut mean, total, || total * (MEMBERS as f32).recip());
        mean
    }

    /// The conditions of a frame: the mean estimate of a sample of its cells, of which strange ones count little.
    pub(super) fn survey(&self, features: &Features, told: Code) -> Survey {
        let shown = features.blank.iter().filter(|&&blank| !blank).count();
        let (stride, cols) = (((shown / SURVEYED) as f32).sqrt().max(1.0) as usize, features.local.cols);
        let on_grid = |cell: &usize| cell / cols % stride == stride / 2 && cell % cols % stride == stride / 2;
        let cells: Vec<usize> =
            (0..features.blank.len()).filter(|&cell| !features.blank[cell]).filter(on_grid).collect();
        let parts = map(cells.chunks(BATCH), |cells| {
            let outputs = self
                .outputs(cells.iter().copied(), &told, |cell, row| self.options.gather(features, cell, row));
            let place = |(row, &cell): (&[f32], &usize)| {
                self.place(row, features.wide.cell(features.node(cell)), WIDE_AREA)
            };
            let places: Vec<Place> = outputs.chunks(outputs.cols).zip(cells).map(place).collect();
            let weights = self.novelty(&places, told[HAS_COLOUR] > 0.0).into_iter().map(familiarity);
            places.iter().zip(weights).fold(Survey::new(told), |survey, (place, weight)| {
                survey.merged(&Survey { told, total: place.code.map(|lane| lane * weight), weight })
            })
        });
        parts.iter().fold(Survey::new(told), Survey::merged)
    }

    /// Some `features`, with the class and the conditions that the networks' `outputs` give them.
    fn place<'a>(&self, outputs: &[f32], features: &'a [f32], area: f32) -> Place<'a> {
        Place {
            class: self.best(outputs),
            features,
            area,
            code: *outputs.last_chunk().expect("the conditions come last"),
        }
    }

    /// The novelty of the mean features of some `areas` of a photograph, each under the conditions that it shows.
    pub(super) fn novelty_alone(&self, means: &Plane, areas: &[f32], told: &Code) -> Vec<f32> {
        let outputs =
            self.outputs(0..means.rows, told, |mean, row| row[..means.cols].copy_from_slice(means.row(mean)));
        let place = |(mean, row): (usize, &[f32])| self.place(row, means.row(mean), areas[mean]);
        let places: Vec<Place> = outputs.chunks(outputs.cols).enumerate().map(place).collect();
        self.novelty(&places, told[HAS_COLOUR] > 0.0)
    }

    /// The novelty of each place, for the class that it is taken for.
    pub(super) fn novelty(&self, places: &[Place], colour: bool) -> Vec<f32> {
        let (mut order, mut novelty): (Vec<usize>, _) =
            ((0..places.len()).collect(), vec![0.0; places.len()]);
        order.sort_by_key(|&index| places[index].class);
        let groups =
            order.chunk_by(|&a, &b| places[a].class == places[b].class).flat_map(|group| group.chunks(BATCH));
        let found = map(groups, |group| {
            let members: Vec<Place> = group.iter().map(|&index| places[index]).collect();
            Familiar::choose(&self.familiar[members[0].class], &members).novelty(
                &members,
                self.options.set,
                colour,
            )
        });
        order.iter().zip(found.into_iter().flatten()).for_each(|(&index, value)| novelty[index] = value);
        novelty
    }

    /// For each cell and class, the logarithm of its probability over that of the likeliest class.
    ///
    /// A blank cell speaks for no class.
    pub(super) fn evidence(&self, features: &Features, survey: &Survey) -> Cells {
        let (told, classes, cols) = (survey.told_with_estimate(), self.classes(), features.local.cols);
        let (depth, most) = (classes.next_multiple_of(LANES), self.options.tuning().evidence_limit);
        let step = self.options.cells_judged_together();
        let evidence = Cells::from_rows(features.local.shape().map(|len| len / step), depth, |y, row| {
            let cells = (y * step * cols..(y * step + 1) * cols).step_by(step);
            let outputs = self.outputs(cells, &told, |cell, row| self.options.gather(features, cell, row));
            vectorized!(simd => for (out, scores) in row.chunks_mut(depth).zip(outputs.chunks(depth + LANES)) {
                let mut best = splat(simd, IMPOSSIBLE);
                for at in steps(depth) {
                    let is_class = (ramp(simd) + at as f32).simd_lt(classes as f32);
                    let score = is_class.select(load(simd, scores, at), splat(simd, IMPOSSIBLE));
                    store(score, out, at);
                    best = best.max(score);
                }
                let best = best.reduce_max();
                for at in steps(depth) {
                    let score = load(simd, out, at);
                    store(score.simd_gt(IMPOSSIBLE).select((score - best).max(-most), score), out, at);
                }
            });
        });
        let mut evidence = if step == 1 { evidence } else { doubled(&evidence) };
        for (cell, _) in evidence.chunks_mut(depth).zip(&features.blank).filter(|(_, blank)| **blank) {
            cell[..classes].fill(0.0);
        }
        evidence
    }
}
