use nalgebra::{DMatrix, DVector};
use ndarray::{Array2, Array3, s};

use super::Answer;
use crate::filter::GaborBank;
use crate::image::{Border, Light, Plane};
use crate::segment::{Labeller, Outputs, Published, enlarge_cells};
use crate::surface::Surface;
use crate::testing::{assert_close, grid, random_plane};

/// Noise that grows stronger to the right.
fn image(shape: [usize; 2]) -> Plane {
    let grain = random_plane(shape, 0);
    Plane::from_fn(shape, |y, x| 2.0 + (grain.row(y)[x] - 0.5) * (1.0 + x as f32 / 400.0))
}

fn answer(published: &Published, image: &Plane) -> Answer {
    let mut found = Answer::new(image.shape());
    published.with_mean(image.view().mean() as f32).segment(image.view().into(), found.outputs()).unwrap();
    found
}

#[test]
fn labels_confidence_and_novelty_are_those_of_a_linear_discriminant_of_the_features() {
    let (shape, bank) = ([128, 192], GaborBank::thesis(Border::Wrap));
    // The top rows have labels that are no class.
    let truth = grid(shape, |y, x| [-1, 3].get(y / 8).copied().unwrap_or(x as i16 / 64));
    let (image, mut features) = (image(shape), Array3::zeros([12, 128, 192]));
    let found = answer(&Published::from_image(image.view().into(), &truth, 3).unwrap(), &image);

    bank.features(image.view().into(), features.view_mut()).unwrap();
    let centres = grid([16, 24], |y, x| [8 * y + 4, 8 * x + 4]);
    let sample =
        |&[y, x]: &[usize; 2]| DVector::from_vec(features.slice(s![.., y, x]).to_vec()).cast::<f64>();
    let mut pooled = DMatrix::zeros(12, 12);
    let means = [0, 1, 2].map(|class| {
        let own: Vec<DVector<f64>> =
            centres.iter().filter(|[y, x]| truth[y * 192 + x] == class).map(sample).collect();
        let mean = own.iter().sum::<DVector<f64>>() / own.len() as f64;
        own.iter().for_each(|each| {
            pooled += (each - &mean) * (each - &mean).transpose() / (3 * (own.len() - 1)) as f64
        });
        mean
    });
    let precision = pooled.try_inverse().unwrap();
    for centre @ [y, x] in &centres {
        let distances = means
            .each_ref()
            .map(|mean| (sample(centre) - mean).dot(&(&precision * (sample(centre) - mean))) as f32);
        let least = distances.into_iter().fold(f32::MAX, f32::min);
        let chance = distances.map(|distance| ((least - distance) / 2.0).exp()).iter().sum::<f32>().recip();
        assert_close(&[distances[found.labels[[*y, *x]] as usize]], &[least], 1e-2);
        assert_close(
            &[found.confidence[[y / 8, x / 8]], found.novelty[[y / 8, x / 8]]],
            &[chance, (least / 60.0).sqrt()],
            2e-3,
        );
    }
    assert!(Published::from_image(image.view().into(), &truth, 5).is_err());
    assert!(Published::from_image(image.view().into(), &truth[1..], 3).is_err());
}

#[test]
fn what_lies_well_outside_a_mask_is_not_learnt() {
    let (shape, light) = ([64, 256], Light::new(0.0, 45.0));
    let (flat, grey, grain) = (Plane::filled(shape, 0.0), Plane::filled(shape, 1.0), random_plane(shape, 1));
    let slopes = |inside: f32, outside: f32| {
        Plane::from_fn(shape, |y, x| {
            (grain.row(y)[x] - 0.5) * if (48..208).contains(&x) { inside } else { outside }
        })
    };
    // With their surroundings, the smooth class would be the rougher one.
    let (both, mask) = ([slopes(0.1, 0.9), slopes(0.3, 0.0)], grid(shape, |_, x| (88..168).contains(&x)));
    let classes =
        both.each_ref().map(|p| vec![Surface::new(p.view(), flat.view(), grey.view(), Some(&mask)).unwrap()]);
    let published = Published::from_surfaces(&classes, light).unwrap();
    for (class, depth) in [(0, 0.1), (1, 0.3)] {
        let image = Plane::from_fn(shape, |y, x| (1.0 - (grain.row(y)[x] - 0.5) * depth) * light.0[0]);
        assert_eq!(answer(&published, &image).labels[[32, 128]], class);
    }
}

#[test]
fn a_window_gives_its_tiles_part_of_the_whole_answer() {
    let (shape, image) = ([32, 1000], image([32, 1000]));
    let published =
        Published::from_image(image.view().into(), &grid(shape, |_, x| x as i16 / 500), 2).unwrap();
    let (whole, labeller) = (answer(&published, &image), published.with_mean(image.view().mean() as f32));
    let tile @ [rows, cols] = &labeller.tiles(shape)[1];
    let wrapped = |y: usize, x: usize| image.row(y)[(cols.origin as usize + x) % 1000];
    let (window, mut part) =
        (Plane::from_fn([rows.len, cols.len], wrapped), Answer::new([32, cols.core.len()]));
    labeller.segment_window(window.view().into(), tile, part.outputs()).unwrap();
    assert_eq!(part.labels, whole.labels.slice(s![.., cols.core.clone()]));
    assert_eq!(part.novelty, whole.novelty.slice(s![.., cols.core.start / 8..]));

    assert!(labeller.segment_window(image.view().into(), tile, part.outputs()).is_err());
    assert!(labeller.segment_window(window.view().into(), tile, Answer::new(shape).outputs()).is_err());
    let mut by_columns = Array2::zeros([cols.core.len(), 32]).reversed_axes();
    let out = Outputs { labels: by_columns.view_mut(), ..part.outputs() };
    assert!(labeller.segment_window(window.view().into(), tile, out).is_err());
}

#[test]
fn cells_are_enlarged_linearly_between_their_middles() {
    let (cells, mut found) = (Plane::from_fn([3, 4], |y, x| (10 * y + x) as f32), [0.0; 20 * 30]);
    enlarge_cells(cells.view(), 8, [20, 30], &mut found).unwrap();
    let in_cells = |pixel: usize, last: f32| (pixel as f32 / 8.0 - 0.5).clamp(0.0, last);
    assert_close(&found, &grid([20, 30], |y, x| 10.0 * in_cells(y, 2.0) + in_cells(x, 3.0)), 1e-4);
    assert!(enlarge_cells(cells.view(), 4, [20, 30], &mut found).is_err());
}
