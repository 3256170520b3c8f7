//! Trains a classifier from the specimens of its classes.

use super::Classifier;
use crate::features::FeatureSet;
use crate::runtime::error::{Error, Result};
use crate::segment::appearance::Appearance;
use crate::segment::conditions::{ESTIMATED, HAS_COLOUR, LIGHT_LANES, LIGHT_STATED};
use crate::segment::examples::{Example, examples};
use crate::segment::generic::fit_generic;
use crate::segment::holding_out::fit_classes;
use crate::segment::montage::Origin;
use crate::segment::novelty::Familiar;
use crate::segment::training::{Effort, train};
use crate::segment::{Options, Specimen};
use crate::stats::network::Layer;
use crate::stats::quantile;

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
            let mut inputs = self.inputs(1);
            inputs[..width].copy_from_slice(cell);
            let scores = self.outputs(&mut inputs, &told);
            leads[class].push(self.lead(&scores, class).max(0.0));
        }
        leads.iter_mut().map(|leads| if leads.is_empty() { 0.0 } else { quantile(leads, 0.5) }).collect()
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
}
