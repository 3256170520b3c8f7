mod copies;
mod gallery;
mod matcher;
mod signature;

use std::f32::consts::TAU;

use super::piece::{Content, Piece};
use crate::image::Plane;
use crate::surface::Surface;
use crate::testing::random_plane;

/// Slopes and albedo of ridges on a rough ground, turned counter-clockwise by `degrees`.
fn ridges(shape: [usize; 2], pitch: f32, degrees: f32, seed: u64) -> [Plane; 3] {
    let (sin, cos) = degrees.to_radians().sin_cos();
    std::array::from_fn(|field| {
        let grain = random_plane(shape, 3 * seed + field as u64);
        Plane::from_fn(shape, |y, x| {
            let wave = 0.3 * (TAU * (x as f32 * cos - y as f32 * sin) / pitch).sin();
            [wave * cos, wave * sin, 0.6][field] + 0.2 * (grain.row(y)[x] - 0.5)
        })
    })
}

fn piece(fields: &[Plane; 3]) -> Piece<'_> {
    Piece { content: Content::Surface(fields.each_ref().map(Plane::view)), mask: None, chroma: None }
}

fn surface([p, q, albedo]: &[Plane; 3]) -> Surface<'_> {
    Surface::new(p.view(), q.view(), albedo.view(), None).unwrap()
}
