use ndarray::Array2;

use crate::features::frame::Frame;
use crate::features::frame::Sampling;
use crate::filter::binned;
use crate::image::Plane;
use crate::segment::subject::{Content, Subject, cells_outside, tiles};
use crate::source::{Acquisition, SurfaceMaps};
use crate::surface::{Gloss, Surface};
use crate::testing::{assert_close, grid, mirrored, random_plane};

#[test]
fn cores_cover_each_pixel_once_and_read_a_halo_inside_the_image() {
    for len in [1, 17, 1280, 1408, 1409, 2688, 2689, 5000] {
        let spans: Vec<_> = tiles([len, 9]).into_iter().map(|[rows, _]| rows).collect();
        assert!(spans.iter().flat_map(|span| span.core.clone()).eq(0..len));
        assert_eq!(spans.len() == 1, len <= 1408);
        for span in &spans {
            assert!(span.core.start % 16 == 0 && span.len <= 1280 + 4 * 64);
            assert_eq!(span.origin as usize, span.core.start.saturating_sub(64));
            assert_eq!(span.origin as usize + span.len, len.min(span.core.end + 64));
        }
        assert_eq!(tiles([len, len]).len(), spans.len().pow(2));
    }
}

#[test]
fn a_cell_is_outside_the_mask_if_its_middle_is() {
    let mask = Array2::from_shape_fn([18, 43], |(y, x)| y > 4 && x <= 20);
    let expected = grid([4, 6], |y, x| y == 0 || x > 2);
    assert_eq!(cells_outside(mask.view(), [4, 6]), expected);
    let (image, tile) = (random_plane([18, 43], 0), &tiles([18, 43])[0]);
    let subject = Subject::new(Content::Photographs(vec![image.view().into()]), Some(mask.view())).unwrap();
    assert_eq!(subject.outside(tile, [4, 6]), expected);
}

#[test]
fn planes_of_other_shapes_are_refused() {
    let [tall, wide] = [[5, 4], [4, 5]].map(|shape| Plane::filled(shape, 1.0));
    let mask = Array2::from_elem([4, 5], true);
    assert!(Subject::new(Content::Photographs(vec![]), None).is_err());
    assert!(Subject::new(Content::Photographs(vec![tall.view().into(), wide.view().into()]), None).is_err());
    assert!(Subject::new(Content::Photographs(vec![tall.view().into()]), Some(mask.view())).is_err());
}

#[test]
fn a_surface_is_measured_with_its_gloss_added_to_its_albedo_and_mirrored_to_whole_nodes() {
    let mut maps = [0, 1, 2, 3, 4, 5, 6].map(|seed| random_plane([27, 40], seed));
    maps[0][100] = 1e4;
    let [p, q, albedo, strength, red, blue, residual] = maps.each_ref().map(Plane::view);
    let surface =
        Surface::new(p, q, albedo, None).unwrap().with_gloss(Gloss { strength, roughness: p, indirect: q });
    let maps_of = |surface| {
        SurfaceMaps::new(surface, Acquisition::default())?
            .with_chroma(Some([red, blue]))?
            .with_residual(Some(residual))
    };
    let content = Content::Surface(surface.and_then(maps_of).unwrap());
    let found = Subject::new(content, None).unwrap().node_features().unwrap();

    let whole = |value: &(dyn Fn(usize) -> f32 + Sync)| {
        Plane::from_fn([32, 48], |y, x| value(mirrored(y as isize, 27) * 40 + mirrored(x as isize, 40)))
    };
    let brightness = |i: usize| maps[2][i] + maps[3][i];
    let [p, q, albedo] = [whole(&|i| maps[0][i].min(5.67)), whole(&|i| maps[1][i]), whole(&brightness)];
    let colour = [4, 5].map(|map| binned(whole(&|i| maps[map][i] * brightness(i)).view()));
    let (surface, gloss) = (
        Surface::new(p.view(), q.view(), albedo.view(), None).unwrap(),
        binned(whole(&|i| maps[6][i]).view()),
    );
    let frame =
        Frame::of_surface(surface, Some(colour.each_ref().map(Plane::view)), Some(gloss.view())).unwrap();
    assert_close(&found, &frame.features(false, Sampling::Every).nodes, 1e-4);
}

#[test]
fn the_middle_of_a_cell_is_its_fifth_pixel_or_the_last_of_the_image() {
    let mask = Array2::from_shape_fn([10, 19], |(y, x)| [4, 9].contains(&y) && [12, 18].contains(&x));
    assert_eq!(cells_outside(mask.view(), [2, 3]), [true, false, false, true, false, false]);
}
