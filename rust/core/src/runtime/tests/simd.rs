use fearless_simd::{Level, dispatch};

use crate::runtime::simd::*;
use crate::testing::random_plane;

/// The largest error of a function of lanes against its exact form, at the best level and at the plainest.
/// It is relative where the exact value is larger than `$least`.
macro_rules! largest_error {
    ($function:ident, $inputs:expr, $exact:expr, $least:expr) => {{
        let mut largest = 0f64;
        for level in [Level::new(), Level::baseline()] {
            for x in $inputs {
                let found = f64::from(dispatch!(level, simd => $function(splat(simd, x))[7]));
                let exact: f64 = $exact(f64::from(x));
                assert!(found.is_finite(), "{found} at {x}");
                largest = largest.max((found - exact).abs() / exact.abs().max($least));
            }
        }
        largest
    }};
}

/// From 1e-30 to 1e30.
fn magnitudes() -> impl Iterator<Item = f32> {
    (-3000..3000).map(|step| 10f32.powf(step as f32 / 100.0))
}

#[test]
fn roots_are_right_to_rounding() {
    assert!(largest_error!(inverse_root, magnitudes(), |x: f64| x.sqrt().recip(), 0.0) < 2e-7);
    assert!(largest_error!(root, magnitudes().chain([0.0]), f64::sqrt, 1e-30) < 3e-7);
}

#[test]
fn the_logarithm_is_right_to_rounding() {
    assert!(largest_error!(ln, magnitudes(), f64::ln, 1.0) < 2e-7);
}

#[test]
fn the_exponential_is_right_to_rounding_and_stays_a_normal_number() {
    let small = || (-1000..1000).map(|step| step as f32 / 1000.0);
    assert!(largest_error!(exp, small(), f64::exp, 0.0) < 4e-7);
    // Here the rounding of the argument itself sets the error.
    let large = || small().map(|x| 200.0 * x);
    assert!(largest_error!(exp, large(), |x: f64| x.clamp(-60.0, 80.0).exp(), 0.0) < 1e-5);
}

#[test]
fn sums_are_the_plain_ones_at_any_length() {
    for len in [0, 1, 15, 16, 17, 33, 4096, 4097, 9001] {
        let [a, b] = [0, 1].map(|seed| random_plane([1, len], seed));
        let products: f64 = a.iter().zip(&b[..]).map(|(&a, &b)| f64::from(a) * f64::from(b)).sum();
        let total: f64 = a.iter().copied().map(f64::from).sum();
        assert!((dot(&a, &b) - products).abs() <= 1e-6 * products && (sum(&a) - total).abs() <= 1e-6 * total);
    }
}

#[test]
fn past_the_end_a_load_reads_zeros_and_a_store_writes_nothing() {
    let values: Vec<f32> = (1..=21).map(|value| value as f32).collect();
    for at in 0..25 {
        let mut out = [0.0; 21];
        let lanes = vectorized!(simd => {
            store(load(simd, &values, at), &mut out, at);
            load(simd, &values, at).to_array()
        });
        assert_eq!(lanes, std::array::from_fn(|lane| values.get(at + lane).copied().unwrap_or(0.0)));
        assert_eq!(out, std::array::from_fn(|i| if (at..at + LANES).contains(&i) { values[i] } else { 0.0 }));
    }
}
