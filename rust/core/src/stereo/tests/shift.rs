use crate::image::{Clipping, Encoding, Levels, Stack};
use crate::stereo::shifted;
use crate::testing::{assert_close, grid, keys, random_plane};

#[test]
fn each_pixel_is_the_cubic_mean_of_its_sixteen_sources_and_saturated_if_they_weigh_enough() {
    // The wide one is cut into several bands.
    for (shape, shift) in [([9, 21], [0.3, -0.8]), ([9, 21], [-5.6, 13.25]), ([19, 2050], [1.7, 0.1])] {
        let [rows, cols] = shape;
        let levels = random_plane([2 * rows, cols], 0);
        let stack = Stack::new(Levels::F32(&levels), 2, shape, Encoding { white: 0.9, ..Encoding::LINEAR });
        let mut found = vec![0f32; rows * cols];
        shifted(&stack.unwrap().with_clipping(Clipping::AtWhite), 1, shift, &mut found).unwrap();

        let taps = |at: usize, axis: usize| {
            let position = at as f64 + f64::from(shift[axis]);
            [-1.0, 0.0, 1.0, 2.0].map(|step| {
                let source = position.floor() + step;
                ((source as usize).min(shape[axis] - 1), keys(-0.5, (source - position) as f32))
            })
        };
        for pixel in (0..rows * cols).step_by(1 + cols / 200) {
            let (mut value, mut saturated) = (0.0, 0.0);
            for (y, by_row) in taps(pixel / cols, 0) {
                for (x, by_column) in taps(pixel % cols, 1) {
                    let source = levels.row(rows + y)[x] / 0.9;
                    value += by_row * by_column * source;
                    saturated += (by_row * by_column).abs() * f32::from(source >= 0.998);
                }
            }
            assert_close(&[found[pixel]], &[value], 1e-5);
            assert_eq!(found[pixel].to_bits() & 1 == 1, saturated > 0.02);
        }
    }
}

#[test]
fn a_whole_shift_does_not_spread_a_lost_pixel_and_a_shift_out_of_the_frame_is_refused() {
    let levels = grid([4, 6], |y, x| if (y, x) == (2, 3) { f32::NAN } else { 0.5 });
    let (stack, mut out) =
        (Stack::new(Levels::F32(&levels), 1, [4, 6], Encoding::LINEAR).unwrap(), [0f32; 24]);
    shifted(&stack, 0, [1.0, -2.0], &mut out).unwrap();
    assert_eq!(out.map(f32::is_nan)[..], grid([4, 6], |y, x| (y, x) == (1, 5)));
    for (photograph, shift) in [(1, [0.0, 0.0]), (0, [4.0, 0.0]), (0, [0.0, -6.0])] {
        assert!(shifted(&stack, photograph, shift, &mut out).is_err());
    }
}
