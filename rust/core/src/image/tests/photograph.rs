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
