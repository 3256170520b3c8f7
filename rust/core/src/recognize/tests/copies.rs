use std::f32::consts::TAU;

use super::piece;
use crate::image::Plane;
use crate::recognize::copies::{Change, copy};

const FREQUENCY: f32 = 0.1;

/// The slope across a faint ripple, at so many pixels from the middle.
fn ripple(across: f32) -> f32 {
    0.05 * (TAU * FREQUENCY * across).sin()
}

#[test]
fn a_ripple_changes_as_geometry_and_optics_say() {
    let fields = [
        Plane::from_fn([128; 2], |_, x| ripple(x as f32 - 63.5)),
        Plane::filled([128; 2], 0.0),
        Plane::filled([128; 2], 0.5),
    ];
    let check = |changes: &[Change], expected: &dyn Fn(f32, f32) -> [f32; 2]| {
        let copy = copy(&piece(&fields), &[32..96, 32..96], changes, 0).unwrap();
        assert!(copy.mask.is_none());
        for (y, x) in (8..56).flat_map(|y| (8..56).map(move |x| (y, x))) {
            for (found, expected) in
                copy.content.planes().iter().zip(expected(x as f32 - 31.5, 31.5 - y as f32))
            {
                assert!((found.row(y)[x] - expected).abs() < 1e-3, "{changes:?} at {y}, {x}");
            }
        }
    };
    check(&[Change::Zoom(1.25)], &|right, _| [ripple(right / 1.25), 0.0]);
    check(&[Change::Turn(90.0), Change::Zoom(0.8)], &|_, up| [0.0, ripple(up / 0.8)]);
    check(&[Change::Blur(1.0)], &|right, _| [ripple(right) * (-0.5 * (TAU * FREQUENCY).powi(2)).exp(), 0.0]);
    check(&[Change::Depth(1.2)], &|right, _| [1.2 * ripple(right), 0.0]);
    // So faint a relief casts no shadow.
    check(&[Change::Rig(3, 50.0)], &|right, _| [ripple(right), 0.0]);
}

#[test]
fn what_a_turn_brings_from_beyond_the_piece_is_outside_the_mask() {
    let fields = [0.0, 0.0, 0.5].map(|value| Plane::filled([64; 2], value));
    let mask = copy(&piece(&fields), &[0..64, 0..64], &[Change::Turn(45.0)], 0).unwrap().mask.unwrap();
    // The octagon that a square shares with itself, turned by 45 degrees.
    let share = mask.iter().filter(|&&inside| inside).count() as f32 / mask.len() as f32;
    assert!((share - 2.0 * (2f32.sqrt() - 1.0)).abs() < 0.01);
}
