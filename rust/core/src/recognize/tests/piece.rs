use std::f32::consts::TAU;

use super::{ridges, surface};
use crate::image::Plane;
use crate::recognize::{Piece, feature_names, patch_features, rescale};
use crate::testing::assert_close;

#[test]
fn a_square_patch_has_a_feature_for_each_name_and_those_of_colour_come_last() {
    let (fields, chroma) =
        (ridges([64, 64], 9.0, 0.0, 0), [1.95, 0.95].map(|ratio| Plane::filled([64, 64], ratio)));
    let grey = patch_features(surface(&fields).into()).unwrap();
    let colour =
        patch_features(Piece::new(surface(&fields), Some(chroma.each_ref().map(Plane::view))).unwrap())
            .unwrap();
    assert!(colour.len() == feature_names().count() && colour.starts_with(&grey));
    assert_eq!(feature_names().nth(grey.len()), Some("red"));
    assert_close(&colour[grey.len()..][..2], &[2f32.ln(), 0.0], 1e-4);
    for shape in [[64, 128], [96, 96]] {
        let other = ridges(shape, 9.0, 0.0, 0);
        assert!(patch_features(surface(&other).into()).is_err());
        assert!(Piece::new(surface(&other), Some(chroma.each_ref().map(Plane::view))).is_err());
    }
}

#[test]
fn a_camera_with_fewer_pixels_keeps_the_blur_of_its_lens_in_those_pixels() {
    let wave = |side: usize, frequency: f32, gain: f32| {
        Plane::from_fn([side; 2], |_, x| {
            gain * (TAU * frequency * (x as f32 - (side - 1) as f32 / 2.0)).cos()
        })
    };
    let through_lens = |frequency: f32| (-0.5 * (0.65 * TAU * frequency).powi(2)).exp();
    for zoom in [0.4, 0.7, 1.0, 1.5] {
        let mut found = [0.0; 20 * 20];
        rescale(wave(90, 0.08, through_lens(0.08)).view(), zoom, [20, 20], &mut found).unwrap();
        assert_close(&found, &wave(20, 0.08 / zoom, through_lens(0.08 / f32::min(zoom, 1.0))), 0.02);
    }
    assert!(rescale(wave(9, 0.1, 1.0).view(), 0.0, [2, 2], &mut [0.0; 4]).is_err());
}
