use std::f32::consts::TAU;

use ndarray::{Array3, s};
use num_complex::Complex64;

use crate::filter::gabor::Channel;
use crate::filter::{GaborBank, Span};
use crate::image::{Border, Plane};
use crate::testing::{assert_close, fourier, grid, plain_gaussian, random_plane};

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

fn features(bank: &GaborBank, image: &Plane) -> Array3<f32> {
    let mut found = Array3::zeros([bank.channels(), image.rows, image.cols]);
    bank.features(image.view().into(), found.view_mut()).unwrap();
    found
}

#[test]
fn a_feature_is_the_smoothed_magnitude_of_the_filtered_image() {
    let (shape, image) = ([64, 96], random_plane([64, 96], 0));
    let spectrum =
        fourier(&image.iter().map(|&value| f64::from(value).into()).collect::<Vec<_>>(), shape, -1.0);
    let signed = |k: usize, len: usize| (k as f32 / len as f32 + 0.5).fract() - 0.5;
    for (frequency, degrees, smoothing) in [(0.2, 20.0, 0.0), (0.1, 100.0, 3.5), (0.05, 250.0, 7.0)] {
        let filtered: Vec<Complex64> = grid(shape, |y, x| {
            let passed =
                if y + x == 0 { 0.0 } else { gain(frequency, degrees, [signed(x, 96), -signed(y, 64)]) };
            spectrum[y * 96 + x] * f64::from(passed) / (64.0 * 96.0)
        });
        let response = fourier(&filtered, shape, 1.0);
        let magnitude = Plane::from_fn(shape, |y, x| response[y * 96 + x].norm() as f32);
        let expected = if smoothing > 0.0 { plain_gaussian(&magnitude, smoothing) } else { magnitude };

        // The plain Gaussian mirrors where the bank wraps, so only the middle is compared.
        let bank = GaborBank::new(&[frequency], &[degrees], [1.0, 45.0], smoothing, Border::Wrap).unwrap();
        let found: Vec<f32> = features(&bank, &image).slice(s![0, 24..40, 24..72]).iter().copied().collect();
        assert_close(&found, &expected.view().crop(24..40, 24..72), 0.02 * expected.view().mean() as f32);
    }
}

#[test]
fn tiles_leave_no_seam() {
    let bank = GaborBank::new(&[0.1], &[30.0], [1.0, 45.0], 6.0, Border::Reflect).unwrap();
    let image = random_plane([16, 1008], 1);
    let seam = bank.tiles(image.shape())[0][1].core.end;
    let (whole, part) =
        (features(&bank, &image), features(&bank, &image.view().crop(0..16, seam - 96..seam + 96)));
    let gaps = &whole.slice(s![.., .., seam - 40..seam + 40]) - &part.slice(s![.., .., 56..136]);
    assert!(gaps.iter().all(|gap| gap.abs() < 2e-3 * whole.mean().unwrap()));
}

#[test]
fn a_channel_is_sampled_as_coarsely_as_its_band_allows() {
    // An octave's half-width at half the peak is a third of the frequency, which is 1.18 standard deviations.
    for frequency in [0.005, 0.04, 0.07, 0.12, 0.2, 0.3] {
        let (channel, sigma) = (Channel::new(frequency, 0.0, 1.0, 20.0), frequency / 3.0 / 1.177);
        let coarsest = [16, 8, 4, 2, 1].into_iter().find(|&step| 3.5 * sigma * (step as f32) < 0.5);
        assert_eq!(Some(channel.step(3.5)), coarsest);
        // Across 20 degrees the band is narrower, so the filter is longest that way.
        assert_close(&[channel.extent() * TAU * frequency * 10f32.to_radians().tan()], &[1.177], 1e-3);
    }
}

#[test]
fn the_thesiss_cells_are_eight_pixels_across_and_its_halo_holds_the_widest_filter() {
    let bank = GaborBank::thesis(Border::Reflect);
    let centres =
        |core| bank.cell_centres(&Span { core, origin: 0, len: 0, inside: 0..0 }).collect::<Vec<_>>();
    assert_eq!(
        (bank.grid(), centres(16..38), centres(0..3)),
        ((8, 2), vec![(2, 20), (3, 28), (4, 36)], vec![(2, 1)])
    );
    // The envelope's sigma of 11.5 pixels and the smoothing's of 12 make 16.6, of which 3.8 are read.
    assert_eq!(bank.tiles([9, 9])[0][0].origin, -64);
}

#[test]
fn a_bank_outside_its_ranges_is_refused() {
    let accepts = |[frequency, degrees, octaves, width, smoothing]: [f32; 5]| {
        GaborBank::new(&[frequency], &[degrees], [octaves, width], smoothing, Border::Wrap).is_ok()
    };
    let usual = [0.5, -30.0, 8.0, 179.0, 0.0];
    assert!(accepts(usual) && GaborBank::new(&[], &[0.0], [1.0, 45.0], 0.0, Border::Wrap).is_err());
    for (index, wrong) in [
        &[0.0, -0.1, 0.51, 1e-4][..],
        &[f32::NAN],
        &[0.0, -1.0, 8.1],
        &[0.0, -9.0, 180.0, 200.0],
        &[-1.0, 600.0],
    ]
    .iter()
    .enumerate()
    {
        for &value in *wrong {
            let mut settings = [0.1, 0.0, 1.0, 45.0, 3.0];
            settings[index] = value;
            assert!(!accepts(settings), "{settings:?}");
        }
    }
}
