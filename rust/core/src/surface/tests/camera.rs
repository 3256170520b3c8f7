use nalgebra::Vector3;

use super::{random_fields, surface};
use crate::image::{Light, Plane};
use crate::surface::*;
use crate::testing::{assert_close, mean_and_spread, plain_gaussian};

#[test]
fn a_cameras_noise_is_white_and_new_for_each_seed() {
    let [level, albedo] = [0.0, 0.5].map(|value| Plane::filled([128, 128], value));
    let noise = |seed| {
        let (surface, mut out) = (
            Surface::new(level.view(), level.view(), albedo.view(), None).unwrap(),
            Plane::scratch([128, 128]),
        );
        let camera = Camera { noise: 0.05, ..Camera::default() };
        photograph(surface, &Relief::new(level.view(), None), Light::new(0.0, 0.0), camera, seed, &mut out)
            .unwrap();
        let [mean, spread] = mean_and_spread(&out);
        assert!((mean - 0.5).abs() < 0.04 * spread);
        // Values would repeat if the hash lost bits.
        let mut distinct: Vec<[u32; 2]> =
            out.windows(2).map(|pair| [pair[0].to_bits(), pair[1].to_bits()]).collect();
        distinct.sort_unstable();
        distinct.dedup();
        assert!(distinct.len() > out.len() * 9 / 10);
        out.iter().map(|value| (value - mean) / spread).collect::<Vec<_>>()
    };
    let correlation =
        |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f32>() / b.len() as f32;
    let [first, second] = [0, 1].map(noise);
    assert!(correlation(&first, &second).abs() < 0.035);
    assert!((1..=256).all(|lag| correlation(&first, &first[lag..]).abs() < 0.035));
}

#[test]
fn a_photograph_is_shading_with_a_highlight_and_bounced_light_through_a_lens() {
    let (shape, light) = ([20, 37], Light::new(130.0, 55.0));
    let (fields, toward) = (random_fields(shape), Vector3::from(light.0));
    let normal =
        |y: usize, x: usize| Vector3::new(-fields[0].row(y)[x], -fields[1].row(y)[x], 1.0).normalize();
    let direct = Plane::from_fn(shape, |y, x| {
        let shading = normal(y, x).dot(&toward).max(0.0);
        let highlight = normal(y, x).dot(&(toward + Vector3::z()).normalize()).max(0.0).powi(3);
        fields[2].row(y)[x] * shading + 0.3 * highlight * (shading / 0.1).min(1.0)
    });
    let nearby = plain_gaussian(&direct, 6.0);
    let bounced = Plane::from_fn(shape, |y, x| {
        direct.row(y)[x] + 0.7 * fields[2].row(y)[x] * nearby.row(y)[x] * (1.0 - 0.94 * normal(y, x).z)
    });

    let (flat, mut found) = (Relief::new(Plane::filled(shape, 0.0).view(), None), Plane::scratch(shape));
    let camera = Camera { gloss: 0.3, shininess: 3.0, bounce: 0.7, blur: 0.8, noise: 0.0 };
    photograph(surface(&fields, None), &flat, light, camera, 0, &mut found).unwrap();
    assert_close(&found, &plain_gaussian(&bounced, 0.8), 1e-4);
    assert!(
        photograph(surface(&fields, None), &flat, light, Camera { blur: -1.0, ..camera }, 0, &mut found)
            .is_err()
    );
}

#[test]
fn noise_does_not_repeat_from_one_piece_of_work_to_the_next() {
    let (shape, camera) = ([300, 256], Camera { noise: 0.05, ..Camera::default() });
    let (fields, mut out) = ([0.0, 0.0, 0.5].map(|value| Plane::filled(shape, value)), Plane::scratch(shape));
    let flat = Relief::new(fields[0].view(), None);
    photograph(surface(&fields, None), &flat, Light::new(0.0, 0.0), camera, 0, &mut out).unwrap();
    assert!((1..300).all(|y| out.row(y) != out.row(0)));
}
