//! The thesis's classifier: Gabor features and a linear discriminant (5.2).

use nalgebra::DVector;
use ndarray::ArrayViewMut2;

use crate::capture::{Image, Light};
use crate::classify::labels::{label_pixels, score_planes};
use crate::classify::{Linear, Moments};
use crate::error::{Error, Result, expect_shape};
use crate::filter::GaborBank;
use crate::filter::tiling::split_cores;
use crate::parallel::{for_each_large, map};
use crate::plane::{Border, Plane};
use crate::surface::{Shadows, Surface, render};

/// A classifier for one light.
pub struct Published {
    bank: GaborBank,
    discriminant: Linear,
}

impl Published {
    /// The model-based training stage (5.2.2): each class is rendered alone under `light`.
    pub fn from_surfaces(classes: &[Vec<Surface>], light: Light) -> Result<Self> {
        let bank = GaborBank::thesis(Border::Wrap);
        let pieces = classes.iter().enumerate().flat_map(|(class, pieces)| pieces.iter().map(move |piece| (class, piece)));
        let mut moments = vec![Moments::empty(bank.channels()); classes.len()];
        for part in map(pieces, |(class, &surface)| {
            let mut image = Plane::scratch(surface.shape());
            render(surface, light, Shadows::None, &mut image)?;
            let label = |y: usize, x: usize| surface.mask.is_none_or(|mask| mask[y * image.cols + x]).then_some(0);
            Ok((class, measure(&bank, image.view().into(), 1, label)))
        }) {
            let (class, part) = part?;
            moments[class].merge(&part[0]);
        }
        Self::new(bank, &moments)
    }

    /// Trains on one image and its true labels, as the thesis's experiments do (7.2). Negative labels are left out.
    pub fn from_image(image: Image, truth: &[i16], classes: usize) -> Result<Self> {
        let (bank, [rows, cols]) = (GaborBank::thesis(Border::Wrap), image.shape());
        expect_shape("the class map", &[truth.len()], &[rows * cols])?;
        let moments = measure(&bank, image, classes, |y, x| usize::try_from(truth[y * cols + x]).ok().filter(|&k| k < classes));
        Self::new(bank, &moments)
    }

    fn new(bank: GaborBank, classes: &[Moments]) -> Result<Self> {
        if classes.is_empty() || classes.iter().any(|class| class.count == 0.0) {
            return Err(Error::TooSmall { what: "a class", side: 16 });
        }
        let (means, covariances): (Vec<_>, Vec<_>) = classes.iter().map(|class| (class.mean.clone(), class.covariance())).unzip();
        let discriminant = Linear::new(&means, &covariances, &DVector::zeros(bank.channels()))?;
        Ok(Self { bank, discriminant })
    }

    /// Labels every pixel. The scores are linear in the features, so they are enlarged in their place.
    pub fn segment(&self, image: Image, out: ArrayViewMut2<i16>) -> Result<()> {
        super::expect_labels(image, &out)?;
        let (tiles, mean) = (self.bank.tiles(image.shape()), image.mean());
        let labels: Vec<i16> = (0..self.discriminant.rows.len() as i16).collect();
        for_each_large(tiles.iter().zip(split_cores(out, &tiles, 1)).collect(), |(tile, out)| {
            let scores = score_planes(&self.bank.cells(image, mean, tile), labels.len(), |features, scores| {
                scores.iter_mut().enumerate().for_each(|(class, out)| self.discriminant.score(class, features, out));
            });
            label_pixels(&scores, &labels, &self.bank.enlarging(tile), out);
        });
        Ok(())
    }
}

/// The moments of the features of the cells that `label(y, x)` gives to each class.
fn measure(bank: &GaborBank, image: Image, classes: usize, label: impl Fn(usize, usize) -> Option<usize>) -> Vec<Moments> {
    let (mut moments, mean) = (vec![Moments::empty(bank.channels()); classes], image.mean());
    for tile in bank.tiles(image.shape()) {
        let (cells, mut members) = (bank.cells(image, mean, &tile), vec![Vec::new(); classes]);
        for (row, y) in bank.cell_centres(&tile[0]) {
            for (col, x) in bank.cell_centres(&tile[1]) {
                if let Some(class) = label(y, x) {
                    members[class].push(row * cells[0].cols + col);
                }
            }
        }
        moments.iter_mut().zip(&members).for_each(|(class, members)| class.merge(&Moments::of_planes(&cells, members)));
    }
    moments
}
