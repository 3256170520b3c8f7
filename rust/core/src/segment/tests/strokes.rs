use ndarray::{Array2, s};

use crate::image::Plane;
use crate::segment::{Content, Subject, grow_strokes};
use crate::testing::random_plane;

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
