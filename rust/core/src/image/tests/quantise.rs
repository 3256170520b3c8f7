use crate::image::{Curve, quantise};
use crate::testing::random_plane;

#[test]
fn a_value_gets_the_nearest_level_on_its_curve_and_nan_is_black() {
    let mut values = random_plane([1, 34_001], 0);
    values.iter_mut().for_each(|value| *value = 4.0 * *value - 1.5);
    values[..3].copy_from_slice(&[f32::NAN, f32::INFINITY, -0.999]);
    let srgb =
        |share: f32| if share <= 0.003_130_8 { 12.92 * share } else { 1.055 * share.powf(1.0 / 2.4) - 0.055 };
    let plain_forms: [fn(f32) -> f32; 3] = [|share| share, f32::sqrt, srgb];
    for (curve, plain) in [Curve::Linear, Curve::Root, Curve::Srgb].into_iter().zip(plain_forms) {
        let (mut bytes, mut words) = (vec![9u8; values.len()], vec![9u16; values.len()]);
        quantise(&values, [-1.0, 2.0], curve, &mut bytes).unwrap();
        quantise(&values, [-1.0, 2.0], curve, &mut words).unwrap();
        for (i, value) in values.iter().enumerate() {
            let share = if value.is_nan() { 0.0 } else { plain(((value + 1.0) / 3.0).clamp(0.0, 1.0)) };
            assert!((f32::from(bytes[i]) - 255.0 * share).abs() < 0.501, "{curve:?} of {value}");
            assert!((f32::from(words[i]) - 65_535.0 * share).abs() < 0.55, "{curve:?} of {value}");
        }
        assert!(quantise(&values, [0.0, 1.0], curve, &mut bytes[1..]).is_err());
    }
}
