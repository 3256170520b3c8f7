use ndarray::Array3;

use crate::image::*;
use crate::testing::{assert_close, grid, random_plane};

const SHAPE: Shape = [67, 71];
const PIXELS: usize = SHAPE[0] * SHAPE[1];
const COUNT: usize = 3;

/// Checks every way of reading against `value` and `clipped`, which take the photograph and the pixel.
fn assert_reads(stack: Stack, value: impl Fn(usize, usize) -> f32, clipped: impl Fn(usize, usize) -> bool) {
    let mut whole = vec![0.0; 2 * PIXELS];
    stack.decode_into(1..3, &mut whole).unwrap();
    assert_close(&whole, &grid([2, PIXELS], |k, pixel| value(k + 1, pixel)), 1e-4);

    let pixels: Vec<usize> = (0..PIXELS).rev().step_by(97).collect();
    let gathered: Vec<f32> = stack
        .gather(&pixels)
        .unwrap()
        .iter()
        .map(|&value| if value.is_nan() { -9.0 } else { value })
        .collect();
    let expected =
        grid([COUNT, pixels.len()], |k, i| if clipped(k, pixels[i]) { -9.0 } else { value(k, pixels[i]) });
    assert_close(&gathered, &expected, 1e-4);
    assert!(stack.gather(&[PIXELS]).is_err() && stack.decode_into(2..4, &mut whole).is_err());

    let [mut run, mut saturated] = [[0.0; 75]; 2];
    stack.read_with_saturation(2, 40, &mut run, &mut saturated);
    assert_close(&run, &grid([1, 75], |_, i| value(2, 40 + i)), 1e-4);
    assert_close(&saturated, &grid([1, 75], |_, i| clipped(2, 40 + i).into()), 0.0);

    let mut next = 48;
    stack.stream_samples(48..PIXELS, |start, samples| {
        assert_eq!(start, next);
        next += samples.len;
        for k in 0..COUNT {
            assert_close(samples.of(k), &grid([1, samples.len], |_, i| value(k, start + i)), 1e-4);
            for i in 0..samples.len {
                assert_eq!(samples.clipped(k, i) >> (i % 16) & 1 == 1, clipped(k, start + i));
                assert!(samples.can_clip() || !clipped(k, start + i));
            }
        }
    });
    assert_eq!(next, PIXELS);
}

#[test]
fn every_type_of_level_is_read_with_every_mark_of_clipping() {
    let bytes: Vec<u8> = random_plane([COUNT, PIXELS], 0).iter().map(|value| (value * 270.0) as u8).collect();
    let words: Vec<u16> = bytes.iter().map(|&byte| byte.into()).collect();
    let floats: Vec<f32> = bytes
        .iter()
        .map(|&byte| f32::from_bits((f32::from(byte) / 255.0).to_bits() & !1 | u32::from(byte & 1)))
        .collect();
    let byte = |k: usize, pixel: usize| bytes[k * PIXELS + pixel];
    for (levels, white) in
        [(Levels::U8(&bytes), 255.0), (Levels::U16(&words), 255.0), (Levels::F32(&floats), 1.0)]
    {
        let stack = Stack::new(levels, COUNT, SHAPE, Encoding { white, ..Encoding::LINEAR }).unwrap();
        let value = |k: usize, pixel: usize| f32::from(byte(k, pixel)) / 255.0;
        assert_reads(stack, value, |_, _| false);
        assert_reads(stack.with_clipping(Clipping::AtWhite), value, |k, pixel| byte(k, pixel) == 255);
        assert_reads(stack.with_clipping(Clipping::LowestBit), value, |k, pixel| byte(k, pixel) % 2 == 1);
    }
}

#[test]
fn the_dark_frame_is_subtracted_before_each_lamps_falloff_divides() {
    let (levels, dark) = (random_plane([COUNT, PIXELS], 1), random_plane(SHAPE, 2));
    let falloff = Array3::from_shape_fn([COUNT, 2, 3], |(k, _, _)| 1.0 + k as f32);
    let plain = Stack::new(Levels::F32(&levels), COUNT, SHAPE, Encoding::LINEAR).unwrap();
    let darkened = plain.with_dark(dark.view()).unwrap();
    assert_reads(darkened, |k, pixel| levels.row(k)[pixel] - dark[pixel], |_, _| false);
    for (stack, share) in [(plain, 0.0), (darkened, 1.0)] {
        let value = |k: usize, pixel: usize| (levels.row(k)[pixel] - share * dark[pixel]) / (1.0 + k as f32);
        assert_reads(stack.with_falloff(falloff.view()).unwrap(), value, |_, _| false);
    }
}

#[test]
fn a_falloff_is_linear_between_its_nodes() {
    let (levels, nodes) = (random_plane([COUNT, PIXELS], 3), [[1.0, 3.0, 2.0], [2.0, 1.0, 4.0]]);
    let falloff = Array3::from_shape_fn([COUNT, 2, 3], |(k, y, x)| nodes[y][x] + k as f32);
    let stack = Stack::new(Levels::F32(&levels), COUNT, SHAPE, Encoding::LINEAR).unwrap();
    let value = |k: usize, pixel: usize| {
        let (row, col) = ((pixel / 71) as f32 / 66.0, (pixel % 71) as f32 / 35.0);
        let tent = |node: usize, at: f32| (1.0 - (at - node as f32).abs()).max(0.0);
        levels.row(k)[pixel]
            / grid([2, 3], |y, x| falloff[[k, y, x]] * tent(y, row) * tent(x, col)).iter().sum::<f32>()
    };
    assert_reads(stack.with_falloff(falloff.view()).unwrap(), value, |_, _| false);
}

#[test]
fn floats_with_another_white_are_scaled() {
    let levels = random_plane([COUNT, PIXELS], 4);
    let stack = Stack::new(Levels::F32(&levels), COUNT, SHAPE, Encoding { white: 4.0, ..Encoding::LINEAR });
    assert_reads(stack.unwrap(), |k, pixel| levels.row(k)[pixel] / 4.0, |_, _| false);
}

#[test]
fn a_photograph_of_several_pieces_of_work_is_decoded_whole() {
    let (levels, mut found) = (random_plane([2, 70_001], 5), vec![0.0; 2 * 70_001]);
    Stack::new(Levels::F32(&levels), 2, [1, 70_001], Encoding::LINEAR)
        .unwrap()
        .decode_into(0..2, &mut found)
        .unwrap();
    assert_eq!(found, levels[..]);
}
