use ndarray::{Array2, s};

use super::{Answer, SET, planted_classifier};
use crate::features::FeatureSet;
use crate::image::Plane;
use crate::segment::*;
use crate::source::{Acquisition, SurfaceMaps};
use crate::surface::Surface;
use crate::testing::{assert_close, random_plane};

fn photographs<'a>(images: &[&'a Plane]) -> Content<'a> {
    Content::Photographs(images.iter().map(|image| image.view().into()).collect())
}

#[test]
fn a_window_gives_its_tiles_part_of_the_whole_answer_and_the_light_is_from_all_tiles() {
    let (classifier, shape, query) = (planted_classifier(2), [20, 1500], Query::default());
    let (image, mask) = (random_plane(shape, 0), Array2::from_shape_fn(shape, |(y, x)| (y + x) % 90 > 20));
    let mut whole = Answer::new(shape);
    let subject = Subject::new(photographs(&[&image]), Some(mask.view())).unwrap();
    let mut support = classifier.segment(&subject, query, whole.outputs()).unwrap().support;
    assert!(mask.iter().zip(&whole.labels).all(|(&inside, &label)| inside || label == -1));

    for tile @ [_, cols] in &tiles(shape) {
        let read = cols.origin as usize..cols.origin as usize + cols.len;
        let (pixels, mut part) = (image.view().crop(0..20, read.clone()), Answer::new([20, cols.core.len()]));
        let window = Subject::new(photographs(&[&pixels]), Some(mask.slice(s![.., read]))).unwrap();
        support -= classifier.segment_window(&window, query, tile, part.outputs()).unwrap().support;
        assert_eq!(part.labels, whole.labels.slice(s![.., cols.core.clone()]));
        assert_eq!(
            part.confidence,
            whole.confidence.slice(s![.., cols.core.start / 8..cols.core.end.div_ceil(8)])
        );
        assert!(classifier.segment_window(&subject, query, tile, part.outputs()).is_err());
    }
    assert_eq!(support, 0.0);
}

#[test]
fn the_evidence_of_several_photographs_is_their_mean() {
    // The network passes on one feature, the logarithm of the shade, as the score of the second class.
    let mut values = planted_classifier(2).values();
    let widths = training::widths(super::GREY, 2);
    let mut start = 0;
    let path = [[SET.depth() - 2, 0], [0, 0], [0, 1]].into_iter().enumerate();
    for (layer, [input, output]) in path.cycle().take(3 * training::MEMBERS) {
        values[start + input * widths[layer + 1] + output] = 1.0;
        start += (widths[layer] + 1) * widths[layer + 1];
    }
    let classifier =
        Classifier::from_values(&values, 2, Options { set: SET, any_rotation: false, colour: false })
            .unwrap();
    let grain = random_plane([32, 32], 1);
    let [a, b, c] = [1.1, 2.5, 1.2f32]
        .map(|shade| Plane::from_fn([32, 32], |y, x| shade.exp() / 1.08 * (0.95 + 0.1 * grain.row(y)[x])));
    for (images, mean) in [(&[&a][..], 1.1), (&[&a, &b], 1.8), (&[&a, &b, &c], 1.6)] {
        let cues = classifier
            .confidence_cues(&Subject::new(photographs(images), None).unwrap(), Query::default())
            .unwrap();
        // The third cue is the margin by which the network prefers the region's class.
        assert_close(&[cues[5][2]], &[mean], 0.01);
    }
}

#[test]
fn a_query_or_a_training_set_of_the_wrong_kind_is_refused() {
    let (classifier, image) = (planted_classifier(2), random_plane([32, 32], 2));
    let surface = Surface::new(image.view(), image.view(), image.view(), None).unwrap();
    let maps = Content::Surface(SurfaceMaps::new(surface, Acquisition::default()).unwrap());
    for (content, strictness) in [(maps, 0.5), (photographs(&[&image]), 1.1), (photographs(&[&image]), -0.1)]
    {
        let (subject, query) =
            (Subject::new(content, None).unwrap(), Query { strictness, ..Query::default() });
        assert!(classifier.segment(&subject, query, Answer::new([32, 32]).outputs()).is_err());
    }
    let plain = vec![Specimen { photographs: vec![image.view().into()], ..Specimen::default() }];
    for (classes, set) in
        [(vec![], SET), (vec![plain.clone(), vec![]], SET), (vec![plain], FeatureSet::Surface)]
    {
        assert!(Classifier::train(&classes, Options { set, any_rotation: false, colour: false }).is_err());
    }
}

#[test]
fn a_blank_patch_shows_in_its_own_cells_and_pixels_in_any_tile() {
    let (shape, grain) = ([48, 1500], random_plane([48, 1500], 3));
    let (image, mut found) = (
        Plane::from_fn(shape, |y, x| if (960..1360).contains(&x) { 0.0 } else { grain.row(y)[x] }),
        Answer::new(shape),
    );
    let subject = Subject::new(photographs(&[&image]), None).unwrap();
    planted_classifier(2).segment(&subject, Query::default(), found.outputs()).unwrap();
    // The light around a black patch reaches some way into it, through the floor of the shadows.
    let blank: Vec<usize> = (0..found.novelty.ncols()).filter(|&x| found.novelty[[3, x]] == 10.0).collect();
    assert!(blank.len() > 20 && (blank[0] + blank[blank.len() - 1]).abs_diff(120 + 169) <= 1, "{blank:?}");
    assert!(
        blank[2..blank.len() - 2].iter().all(|&x| found.labels[[24, 8 * x]] == -1)
            && found.labels[[24, 900]] >= 0
    );
}
