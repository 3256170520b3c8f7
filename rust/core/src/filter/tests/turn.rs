use crate::filter::turn;
use crate::image::{Border, Plane};
use crate::testing::{assert_close, grid, random_plane};

#[test]
fn quarter_turns_move_pixels_exactly() {
    let (source, mut out) = (random_plane([7, 10], 0), [0.0; 70]);
    turn(source.view(), 90.0, Border::Reflect, [10, 7], &mut out);
    assert_close(&out, &grid([10, 7], |y, x| source.row(x)[9 - y]), 1e-5);
    turn(source.view(), 180.0, Border::Wrap, [7, 10], &mut out);
    assert_close(&out, &grid([7, 10], |y, x| source.row(6 - y)[9 - x]), 1e-5);
}

#[test]
fn a_slanting_wave_turns_by_any_angle() {
    let wave = |right: f32, up: f32| (0.5 * right + 0.3 * up + 1.0).sin();
    let (source, mut out) =
        (Plane::from_fn([31, 41], |y, x| wave(x as f32 - 20.0, 15.0 - y as f32)), [0.0; 81]);
    for degrees in [17.0, 130.0, -100f32] {
        let (sin, cos) = degrees.to_radians().sin_cos();
        turn(source.view(), degrees, Border::Reflect, [9, 9], &mut out);
        let expected = grid([9, 9], |y, x| {
            let (right, up) = (x as f32 - 4.0, 4.0 - y as f32);
            wave(right * cos + up * sin, up * cos - right * sin)
        });
        assert_close(&out, &expected, 0.03);
    }
}
