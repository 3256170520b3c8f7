//! Properties that need many pixels to show.

use super::*;
use crate::image::{Light, Plane};
use crate::testing::{assert_close, mean_and_spread, random_plane};

#[test]
fn normals_of_any_length_give_their_slopes_unless_they_are_short() {
    let [p, q] =
        [0, 1].map(|seed| Plane::from_fn([1, 200], |_, x| 6.0 * random_plane([1, 200], seed)[x] - 3.0));
    let mut unit = [0.0; 600];
    normals(Surface::new(p.view(), q.view(), p.view(), None).unwrap(), &mut unit).unwrap();
    for (length, is_present) in [(0.26, true), (1.0, true), (255.0, true), (0.24, false)] {
        let ([mut found_p, mut found_q], mut present) = ([[9.0; 200]; 2], [!is_present; 200]);
        slopes_of_normals(&unit, [length, 0.0], [&mut found_p, &mut found_q], &mut present).unwrap();
        assert_eq!(present, [is_present; 200]);
        for (found, truth) in [(found_p, &p), (found_q, &q)] {
            assert_close(&found, if is_present { truth } else { &[0.0; 200] }, 1e-4);
        }
    }
}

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
