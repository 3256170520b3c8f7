use ndarray::Array2;

use crate::image::Plane;
use crate::segment::subject::{Content, Subject, cells_outside, tiles};
use crate::testing::{grid, random_plane};

#[test]
fn cores_cover_each_pixel_once_and_read_a_halo_inside_the_image() {
    for len in [1, 17, 1024, 1152, 1153, 2176, 2177, 5000] {
        let spans: Vec<_> = tiles([len, 9]).into_iter().map(|[rows, _]| rows).collect();
        assert!(spans.iter().flat_map(|span| span.core.clone()).eq(0..len));
        assert_eq!(spans.len() == 1, len <= 1152);
        for span in &spans {
            assert!(span.core.start % 16 == 0 && span.len <= 1024 + 4 * 64);
            assert_eq!(span.origin as usize, span.core.start.saturating_sub(64));
            assert_eq!(span.origin as usize + span.len, len.min(span.core.end + 64));
        }
        assert_eq!(tiles([len, len]).len(), spans.len().pow(2));
    }
}

#[test]
fn a_cell_is_outside_the_mask_if_its_middle_is_and_then_counts_as_blank() {
    let mask = Array2::from_shape_fn([18, 43], |(y, x)| y > 4 && x <= 20);
    let expected = grid([4, 6], |y, x| y == 0 || x > 2);
    assert_eq!(cells_outside(mask.view(), [4, 6]), expected);
    let (image, tile) = (random_plane([18, 43], 0), &tiles([18, 43])[0]);
    let subject = Subject::new(Content::Photographs(vec![image.view().into()]), Some(mask.view())).unwrap();
    assert_eq!(subject.features(&subject.frames(tile).unwrap()[0], tile).blank, expected);
}

#[test]
fn planes_of_other_shapes_are_refused() {
    let [tall, wide] = [[5, 4], [4, 5]].map(|shape| Plane::filled(shape, 1.0));
    let mask = Array2::from_elem([4, 5], true);
    assert!(Subject::new(Content::Photographs(vec![]), None).is_err());
    assert!(Subject::new(Content::Photographs(vec![tall.view().into(), wide.view().into()]), None).is_err());
    assert!(Subject::new(Content::Photographs(vec![tall.view().into()]), Some(mask.view())).is_err());
}
