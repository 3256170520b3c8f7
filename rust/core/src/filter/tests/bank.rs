use std::f32::consts::TAU;

use ndarray::Array3;

use crate::filter::GaborBank;
use crate::image::{Border, Plane};
use crate::testing::{assert_close, grid};

/// Thesis 5.17, with a gain of a half at an octave's ends and 22.5 degrees to each side.
fn gain(frequency: f32, degrees: f32, [right, up]: [f32; 2]) -> f32 {
    let (sin, cos) = degrees.to_radians().sin_cos();
    let along = (right * cos + up * sin - frequency) / (frequency / 3.0);
    let across = (up * cos - right * sin) / (frequency * 22.5f32.to_radians().tan());
    (-along * along - across * across).exp2()
}

#[test]
fn each_channel_of_the_thesiss_bank_answers_a_wave_with_its_gain() {
    let (bank, mut found) = (GaborBank::thesis(Border::Wrap), Array3::zeros([12, 128, 128]));
    let mut scale = None;
    for cycles in [[6, 0], [5, 4], [1, 12], [-8, 9], [25, 3], [-20, 19], [0, 32], [19, 0]] {
        let [right, up] = cycles.map(|count| count as f32 / 128.0);
        let wave = Plane::from_fn([128, 128], |y, x| 2.0 + (TAU * (right * x as f32 - up * y as f32)).cos());
        bank.features(wave.view().into(), found.view_mut()).unwrap();
        let gains = grid([3, 4], |octave, turn| {
            let (frequency, degrees) = ((25 << octave) as f32 / 512.0, 45.0 * turn as f32);
            gain(frequency, degrees, [right, up]).max(gain(frequency, degrees, [-right, -up]))
        });
        // One factor holds for all waves: the amplitude, or half of it.
        let scale = *scale.get_or_insert(found[[0, 0, 0]] / gains[0]);
        assert!((0.49..1.01).contains(&scale));
        for [y, x] in [[0, 0], [61, 127]] {
            assert_close(&grid([1, 12], |_, channel| found[[channel, y, x]] / scale), &gains, 0.02);
        }
    }
}

#[test]
fn the_features_of_a_patch_of_texture_are_centred_on_it() {
    let (bank, mut found) = (GaborBank::thesis(Border::Reflect), Array3::zeros([12, 192, 256]));
    let patch = Plane::from_fn([192, 256], |y, x| {
        let (down, right) = (y as f32 - 90.0, x as f32 - 141.0);
        (-(down * down + right * right) / 200.0).exp() * (TAU * right * 100.0 / 512.0).cos()
    });
    bank.features(patch.view().into(), found.view_mut()).unwrap();
    let own = found.index_axis(ndarray::Axis(0), 8);
    let centre = [0, 1].map(|axis| {
        own.indexed_iter().map(|((y, x), value)| [y, x][axis] as f32 * value).sum::<f32>() / own.sum()
    });
    assert_close(&centre, &[90.0, 141.0], 0.4);
}
