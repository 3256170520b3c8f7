mod camera;
mod curvature;
mod height;
mod normals;
mod render;
mod roughness;

use super::Surface;
use crate::image::{Plane, Shape};
use crate::testing::{grid, random_plane};

/// Slopes from -1 to 1, which are those of no real surface, and an albedo.
fn random_fields(shape: Shape) -> [Plane; 3] {
    let mut fields = [0, 1, 2].map(|seed| random_plane(shape, seed));
    fields[..2].iter_mut().flat_map(|slopes| slopes.iter_mut()).for_each(|slope| *slope = 2.0 * *slope - 1.0);
    fields
}

fn surface<'a>([p, q, albedo]: &'a [Plane; 3], mask: Option<&'a [bool]>) -> Surface<'a> {
    Surface::new(p.view(), q.view(), albedo.view(), mask).unwrap()
}

/// All but one corner and some single pixels.
fn ragged_mask(shape: Shape) -> Vec<bool> {
    grid(shape, |y, x| y + x > 6 && (3 * y + x) % 23 != 0)
}

/// Central differences to the right and up, which are one-sided at the edges.
fn differences(plane: &Plane, y: usize, x: usize) -> [f32; 2] {
    let (left, right) = (x.saturating_sub(1), (x + 1).min(plane.cols - 1));
    let (above, below) = (y.saturating_sub(1), (y + 1).min(plane.rows - 1));
    [
        (plane.row(y)[right] - plane.row(y)[left]) / (right - left).max(1) as f32,
        (plane.row(above)[x] - plane.row(below)[x]) / (below - above).max(1) as f32,
    ]
}
