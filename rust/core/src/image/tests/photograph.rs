use ndarray::{Array3, s};

use crate::image::*;
use crate::testing::{assert_close, grid, mirrored, random_plane};

#[test]
fn a_rectangle_may_reach_far_outside() {
    let plane = random_plane([3, 5], 0);
    let read = |border| Image::from(plane.view()).read([-7, -12], [16, 29], border);
    assert_close(
        &read(Border::Reflect),
        &grid([16, 29], |y, x| plane.row(mirrored(y as isize - 7, 3))[mirrored(x as isize - 12, 5)]),
        0.0,
    );
    assert_close(&read(Border::Wrap), &grid([16, 29], |y, x| plane.row((y + 2) % 3)[(x + 3) % 5]), 0.0);
}

#[test]
fn colour_of_any_strides_is_read_as_luminance_and_halved_channels() {
    let stored =
        Array3::from_shape_fn([39, 42, 3], |(y, x, channel)| ((y * 31 + x * 17 + channel * 83) % 251) as u8);
    for array in [stored.slice(s![.., ..21, ..]), stored.slice(s![..;-1, ..;2, ..;-1])] {
        let image = Image::new(Pixels::U8(array), Encoding { white: 255.0, ..Encoding::LINEAR }).unwrap();
        let level = |y: usize, x: usize, channel: usize| {
            f32::from(array[[mirrored(y as isize, 39), mirrored(x as isize, 21), channel]]) / 255.0
        };
        let grey =
            |y: usize, x: usize| (0..3).map(|channel| LUMINANCE[channel] * level(y, x, channel)).sum::<f32>();
        let (found, colour) = image.read_with_colour([2, 4], [40, 20]);
        assert_close(&found, &grid([40, 20], |y, x| grey(y + 2, x + 4)), 1e-6);
        for (half, channel) in colour.unwrap().iter().zip([0, 2]) {
            let mean = |y: usize, x: usize| {
                grid([2, 2], |i, j| level(2 + 2 * y + i, 4 + 2 * x + j, channel) / 4.0).iter().sum()
            };
            assert_close(half, &grid([20, 10], mean), 1e-6);
        }
        let mut whole = vec![0.0; 39 * 21];
        image.decode_into(&mut whole).unwrap();
        assert_close(&whole, &grid([39, 21], grey), 1e-6);
        assert_close(&[image.mean()], &[whole.iter().sum::<f32>() / whole.len() as f32], 1e-5);
    }
}

#[test]
fn three_equal_channels_are_grey_and_the_faintest_tint_is_not() {
    for (gains, is_grey) in
        [([1.0; 3], true), ([1.002, 1.0, 1.0], false), ([1.0, 1.002, 1.0], false), ([1.0, 1.0, 1.002], false)]
    {
        let stored = Array3::from_shape_fn([4, 6, 3], |(y, x, channel)| (1 + y + x) as f32 * gains[channel]);
        let image = Image::new(Pixels::F32(stored.view()), Encoding::LINEAR).unwrap();
        assert_eq!(image.read_with_colour([0, 0], [4, 6]).1.is_none(), is_grey, "{gains:?}");
    }
}

#[test]
fn a_pixel_that_is_not_finite_reads_as_a_near_one() {
    let nan = f32::NAN;
    let values = [nan, 2.0, f32::INFINITY, 4.0, nan, nan, nan, nan, 5.0, 6.0, 7.0, 8.0];
    let found = Image::from(View::new([3, 4], &values)).read([0, 0], [3, 4], Border::Reflect);
    assert_eq!(found[..], [2.0, 2.0, 2.0, 4.0, 2.0, 2.0, 2.0, 4.0, 5.0, 6.0, 7.0, 8.0]);
}

#[test]
fn only_linear_finite_grey_floats_are_read_in_place() {
    let (plane, colour) = (random_plane([3, 4], 1), Array3::zeros([3, 4, 3]));
    let grey = plane.view().array().insert_axis(ndarray::Axis(2));
    let in_place = |array, white| {
        Image::new(Pixels::F32(array), Encoding { white, ..Encoding::LINEAR }).unwrap().as_view()
    };
    assert_eq!(in_place(grey, 1.0).unwrap().values, &plane[..]);
    assert!(in_place(grey, 2.0).is_none() && in_place(colour.view(), 1.0).is_none());
    assert!(Image::from(View::new([1, 2], &[1.0, f32::NAN])).as_view().is_none());
}

#[test]
fn a_row_without_a_finite_pixel_reads_as_the_nearest_of_six_others_and_else_as_black() {
    // Only the listed rows are finite, and each holds its own number.
    for (finite, expected) in [
        (&[4, 6][..], 4.0),
        (&[6, 3], 6.0),
        (&[3, 7], 3.0),
        (&[7, 1], 7.0),
        (&[1, 9], 1.0),
        (&[9], 9.0),
        (&[10], 0.0),
    ] {
        let plane = Plane::from_fn([11, 2], |y, _| if finite.contains(&y) { y as f32 } else { f32::NAN });
        assert_eq!(Image::from(plane.view()).read([5, 0], [1, 2], Border::Reflect)[..], [expected; 2]);
    }
}

#[test]
fn a_colour_that_is_not_finite_reads_as_the_grey_of_a_near_pixel() {
    let mut stored = Array3::from_shape_fn([2, 4, 3], |(_, _, channel)| [0.8, 0.4, 0.2][channel]);
    stored.slice_mut(s![.., 2.., ..]).fill(f64::NAN);
    let image = Image::new(Pixels::F64(stored.view()), Encoding::LINEAR).unwrap();
    let (luminance, colour) = image.read_with_colour([0, 0], [2, 4]);
    let ([red, blue], grey) = (colour.unwrap(), 0.8 * LUMINANCE[0] + 0.4 * LUMINANCE[1] + 0.2 * LUMINANCE[2]);
    assert_close(&luminance, &[grey; 8], 1e-6);
    assert_close(&[&red[..], &blue].concat(), &[0.8, grey, 0.2, grey], 1e-6);
}

#[test]
fn a_tint_that_averages_out_is_still_colour() {
    let tint = |x: usize, channel: usize| [0.002, 0.0, -0.002][channel] * if x < 2 { 1.0 } else { -1.0 };
    let stored = Array3::from_shape_fn([2, 4, 3], |(_, x, channel)| 50.0 * (1.0 + tint(x, channel)));
    let image = Image::new(Pixels::F32(stored.view()), Encoding::LINEAR).unwrap();
    assert!(image.read_with_colour([0, 0], [2, 4]).1.is_some());
}

#[test]
fn an_image_has_pixels_of_one_channel_or_three() {
    for (shape, fits) in
        [([2, 2, 1], true), ([2, 2, 3], true), ([2, 2, 2], false), ([2, 2, 4], false), ([0, 2, 1], false)]
    {
        assert_eq!(Image::new(Pixels::U8(Array3::zeros(shape).view()), Encoding::LINEAR).is_ok(), fits);
    }
}

#[test]
fn channels_that_differ_by_less_than_a_ten_thousandth_are_grey() {
    for (red, green, is_grey) in
        [(5e-5, 0.0, true), (0.0, 1e-4, true), (2e-4, 1e-4, false), (0.0, 2e-4, false)]
    {
        let stored =
            Array3::from_shape_fn([4, 6, 3], |(_, _, channel)| 0.1 * [1.0 + red, 1.0 + green, 1.0][channel]);
        let image = Image::new(Pixels::F64(stored.view()), Encoding::LINEAR).unwrap();
        assert_eq!(image.read_with_colour([0, 0], [4, 6]).1.is_none(), is_grey, "{red}, {green}");
    }
}
