use std::f32::consts::{PI, TAU};

use num_complex::Complex64;

use crate::features::patches::Patch;
use crate::features::power::{densities, disc, hann};
use crate::features::spectra;
use crate::image::Plane;
use crate::surface::Surface;
use crate::testing::{assert_close, fourier, grid, plain_gaussian, random_plane};

#[test]
fn the_windows_are_raised_cosines() {
    let raised = |share: f32| (1.0 - (PI * share).cos()) / 2.0;
    let across = |at: usize, len: f32| raised((2 * at + 1) as f32 / len);
    assert_close(&hann([5, 8]), &grid([5, 8], |y, x| across(y, 5.0) * across(x, 8.0)), 1e-6);
    // The disc's rim runs from 73% of the radius to just past it.
    let radius = |y: usize, x: usize| (y as f32 - 15.5).hypot(x as f32 - 15.5) / 16.0;
    assert_close(
        &disc(32),
        &grid([32, 32], |y, x| 1.0 - raised(((radius(y, x) - 0.73) / 0.3).clamp(0.0, 1.0))),
        1e-5,
    );
}

#[test]
fn a_density_is_the_periodogram_under_a_window_that_also_fades_at_the_masks_edge() {
    // Both are padded to 32 by 64.
    for (shape, masked) in [([32, 50], false), ([27, 64], true)] {
        let weight = masked.then(|| Plane::from_fn(shape, |y, x| f32::from(y + x > 20)));
        let fade = weight.as_ref().map_or(Plane::filled(shape, 1.0), |weight| plain_gaussian(weight, 3.0));
        let (patch, window) =
            (Patch::of_fields([0, 1, 2].map(|seed| random_plane(shape, seed)), weight), hann(shape));
        let faded = Plane::from_fn(shape, |y, x| window.row(y)[x] * (2.0 * fade.row(y)[x] - 1.0).max(0.0));
        let energy: f32 = faded.iter().map(|weight| weight * weight).sum();
        for (field, found) in
            patch.fields.iter().zip(densities(&patch.fields, patch.weight.as_ref(), &window))
        {
            let value = |y: usize, x: usize| {
                if y < shape[0] && x < shape[1] { field.row(y)[x] * faded.row(y)[x] } else { 0.0 }
            };
            let bins =
                fourier(&grid([32, 64], |y, x| Complex64::from(f64::from(value(y, x)))), [32, 64], -1.0);
            let expected =
                grid([65, 17], |row, ky| bins[ky * 64 + (row + 32) % 64].norm_sqr() as f32 / energy);
            assert_close(&found.view().crop(0..65, 0..17), &expected, 1e-3);
        }
    }
}

#[test]
fn the_polar_and_the_radial_spectrum_are_integrals_over_the_whole_plane() {
    let [p, q, albedo] = [0, 1, 2].map(|seed| random_plane([40, 90], seed));
    for found in spectra(Surface::new(p.view(), q.view(), albedo.view(), None).unwrap()).unwrap() {
        assert_eq!(found.plane.dim(), (64, 96));
        assert_close(&found.frequencies, &grid([1, 19], |_, ring| (ring + 1) as f32 / 40.0), 1e-7);
        let at = |ring: usize, degrees: usize| {
            let (sin, cos) = (degrees as f32).to_radians().sin_cos();
            let (y, x) =
                (32.0 - 64.0 * found.frequencies[ring] * sin, 48.0 + 96.0 * found.frequencies[ring] * cos);
            let tent = |position: f32| {
                [(position as usize, 1.0 - position.fract()), (position as usize + 1, position.fract())]
            };
            tent(y)
                .map(|(row, a)| tent(x).map(|(col, b)| a * b * found.plane[[row, col]]))
                .as_flattened()
                .iter()
                .sum::<f32>()
        };
        assert_close(
            &found.polar,
            &grid([1, 180], |_, degrees| (0..19).map(|ring| at(ring, degrees) / 40.0).sum()),
            1e-4,
        );
        assert_close(
            &found.radial,
            &grid([1, 19], |_, ring| (0..180).map(|degrees| at(ring, degrees) * TAU / 180.0).sum()),
            1e-3,
        );
    }
    for (rows, fits) in [(16, true), (15, false)] {
        let small = p.view().crop(0..rows, 0..90);
        assert_eq!(
            spectra(Surface::new(small.view(), small.view(), small.view(), None).unwrap()).is_ok(),
            fits
        );
    }
}
