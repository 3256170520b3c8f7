use ndarray::{Array2, s};

use crate::image::Plane;
use crate::segment::strokes::{candidates, seeds};
use crate::segment::{Content, Subject, grow_strokes};
use crate::testing::{cells_from, grid, random_plane};

/// Noise of the contrast `depth(row, column)`, with the classes that `stroke` paints grown through it.
fn grown(
    shape: [usize; 2],
    depth: impl Fn(usize, usize) -> f32 + Sync,
    stroke: impl Fn(usize, usize) -> u16,
) -> Array2<u16> {
    let grain = random_plane(shape, 0);
    let image = Plane::from_fn(shape, |y, x| 1.0 + (grain.row(y)[x] - 0.5) * depth(y, x));
    let subject = Subject::new(Content::Photographs(vec![image.view().into()]), None).unwrap();
    let (strokes, mut out) =
        (Array2::from_shape_fn(shape, |(y, x)| stroke(y, x)), Array2::zeros(shape.map(|len| len / 8)));
    grow_strokes(&subject, strokes.view(), 2, out.view_mut()).unwrap();
    out
}

#[test]
fn a_stroke_grows_by_sixteen_cells_in_any_tile_and_keeps_off_borders_and_unpainted_materials() {
    // Along a strip of two tiles: a smooth class, a rough one, and from cell 140 a material that is not painted.
    let depth = |along: usize| match along / 8 {
        ..110 => 0.1,
        110..140 => 0.4,
        _ => 1.8,
    };
    let stroke = |along: usize| match along / 8 {
        80..88 => 1,
        120..128 => 2,
        _ => 0,
    };
    let level = grown([48, 1280], |_, x| depth(x), |_, x| stroke(x));
    let upright = grown([1280, 48], |y, _| depth(y), |y, _| stroke(y));
    for line in [level.slice(s![3, ..]), upright.slice(s![.., 3])] {
        for (cells, class) in [(0..64, 0), (64..104, 1), (104..111, 0), (113..137, 2), (141..160, 0)] {
            assert!(line.slice(s![cells]).iter().all(|&found| found == class), "{line}");
        }
    }
}

#[test]
fn a_seed_has_the_class_of_the_middle_of_its_cell() {
    // Each cell is half of one class and half of the other: side by side, and then one above the other.
    let strokes = Array2::from_shape_fn([8, 16], |(y, x)| 1 + u16::from(if x < 8 { x >= 4 } else { y < 4 }));
    assert_eq!(seeds(strokes.view(), 2), [Some(1), Some(0)]);
}

#[test]
fn a_cell_may_join_the_class_that_it_clearly_resembles_but_not_one_that_it_only_leans_to() {
    // The classes have means of -1 and 1, and a variance of 1. Between their rows lie rows of another value.
    for (value, expected) in [(0.02, None), (2.0, Some(1)), (-2.0, Some(0)), (14.0, None)] {
        let feature = |y: usize, x: usize| {
            [-1.0, value, value, 1.0][y / 10] + if (10..30).contains(&y) { 0.0 } else { [-1.0, 1.0][x % 2] }
        };
        let features = cells_from([40, 4], 16, |y, x, lane| if lane == 0 { feature(y, x) } else { 0.0 });
        let members = grid([40, 4], |y, _| [Some(0), None, None, Some(1)][y / 10]);
        assert_eq!(candidates(&features, &members, 2)[20 * 4], expected, "{value}");
    }
}
