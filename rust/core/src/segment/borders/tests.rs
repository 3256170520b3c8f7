use ndarray::Array2;

use super::cues::{Cue, Side};
use super::label_pixels;
use super::patch::{Neighbours, Patch, Spreading, WINDOW, soften, softmax_patches, write_labels};
use crate::features::frame::Frame;
use crate::features::pyramid::Level;
use crate::filter::resample::Kernel;
use crate::image::Plane;
use crate::segment::tests::planted_regions;
use crate::segment::tuning::{COARSE, DETAILED};
use crate::surface::Surface;
use crate::testing::{assert_close, grid, mirrored, random_plane};

fn level(shape: [usize; 2], value: impl Fn(usize, usize) -> f32 + Sync) -> Level {
    Level::from_rows(shape, |y, row| row.iter_mut().enumerate().for_each(|(x, out)| *out = value(y, x)))
}

fn patch(value: impl Fn(usize, usize) -> f32) -> Patch {
    Patch(std::array::from_fn(|y| std::array::from_fn(|x| value(y, x))))
}

#[test]
fn a_border_moves_from_the_cells_to_a_step_in_brightness_or_in_contrast() {
    let (grain, regions) = (
        random_plane([96, 160], 0),
        planted_regions([12, 20], |_, x| if x < 11 { 2 } else { 1 }, |_, _| 0.1, 0.5),
    );
    for (tuning, edge, [gain, depth]) in
        [(&COARSE, 84, [2.0, 0.1]), (&DETAILED, 90, [0.5, 0.1]), (&COARSE, 92, [1.0, 0.9])]
    {
        let image = Plane::from_fn([96, 160], |y, x| {
            let [gain, depth] = if x < edge { [1.0, 0.1] } else { [gain, depth] };
            gain * (1.0 + depth * (grain.row(y)[x] - 0.5))
        });
        // The output starts one cell down and two across.
        let mut found = Array2::zeros([85, 141]);
        label_pixels(&Frame::of_photograph(image.view(), None), &regions, tuning, [1, 2], found.view_mut());
        for ((_, x), &label) in
            found.indexed_iter().filter(|((_, x), _)| !(edge - 2..edge + 2).contains(&(x + 16)))
        {
            assert_eq!(label, if x + 16 < edge { 2 } else { 1 }, "column {} beside {edge}", x + 16);
        }
    }
}

#[test]
fn contrast_measures_slope_and_detail_measures_curvature() {
    let slope = |steepness: f32| {
        Cue::Contrast(&level([8, 80], |y, x| steepness * (3.0 * x as f32 - 2.0 * y as f32))).patch([0, 0]).0
            [1][20]
    };
    let bend = |size: f32, slope: f32| {
        Cue::Detail(&level([8, 20], |y, x| size * (y * y) as f32 + slope * x as f32)).patch([0, 0]).0[3][9]
    };
    assert_close(&[slope(3.0) - slope(1.0), bend(6.0, 5.0) - bend(2.0, 0.0)], &[3f32.ln(); 2], 0.01);
}

#[test]
fn a_window_is_mirrored_past_every_edge_of_a_frame_of_any_size() {
    for [rows, cols] in [[8, 8], [40, 24], [64, 48], [56, 104]] {
        let plane = level([rows, cols], |y, x| (1000 * y + x) as f32);
        for (top, left) in
            [(-8, -8), (0, 0), (rows as isize - 12, cols as isize - 12), (3, cols as isize / 2 - 8)]
        {
            let expected = patch(|y, x| {
                (1000 * mirrored(top + y as isize, rows) + mirrored(left + x as isize, cols)) as f32
            });
            assert_eq!(Cue::Plain(&plane).patch([top, left]).0, expected.0);
        }
    }
}

#[test]
fn a_side_is_likeliest_at_the_mean_of_its_cues_and_less_likely_across_their_correlation_than_along_it() {
    let (a, b) = (random_plane([WINDOW; 2], 1), random_plane([WINDOW; 2], 2));
    // The right half of the window is another region, which has no weight.
    let other = |x: usize| if x < WINDOW / 2 { 0.0 } else { 9.0 };
    let cues = [
        patch(|y, x| 5.0 + a.row(y)[x] - other(x)),
        patch(|y, x| a.row(y)[x] + 0.1 * b.row(y)[x] + other(x)),
    ];
    let (weights, mut found) = (grid([WINDOW / 4; 2], |_, x| f32::from(x < WINDOW / 8)), Patch::ZERO);
    let gaps = [[0.0, 0.0], [0.6, 0.6], [0.6, -0.6]];
    let queries = [0, 1].map(|cue| patch(|_, x| [5.5, 0.55][cue] + gaps[x % 3][cue]));
    Side::fitted(&cues, &weights).log_likelihood(&queries, &mut found);
    assert!(found.0[0][0] > found.0[0][1] && found.0[0][1] > found.0[0][2] + 3.0);
}

#[test]
fn spreading_by_a_tent_is_linear_interpolation() {
    let (position, mut found) = (|at: usize| (at as f32 + 0.5) / 4.0 - 0.5, Patch::ZERO);
    Spreading::new(WINDOW / 4, Kernel::Tent(1.0), position)
        .apply(&grid([WINDOW / 4; 2], |y, x| (3 * y + x) as f32), &mut found);
    let inside = |at: usize| position(at).clamp(0.0, (WINDOW / 4 - 1) as f32);
    assert_close(found.flat(), patch(|y, x| 3.0 * inside(y) + inside(x)).flat(), 1e-4);
}

#[test]
fn labels_change_where_the_interpolated_scores_cross() {
    let lead = |y: f32, x: f32| 0.1 * (x + 0.37 * y - 33.01);
    let (mut scores, mut found) =
        ([patch(|_, _| 90.0), patch(|y, x| 90.0 + lead(y as f32, x as f32))], Array2::zeros([64, 61]));
    write_labels(&scores, &[-1, 7], found.view_mut());
    let sample = |pixel: usize| 8.0 + pixel as f32 / 2.0 - 0.25;
    assert_eq!(
        found.as_slice().unwrap(),
        grid([64, 61], |y, x| if lead(sample(y), sample(x)) > 0.0 { 7 } else { -1 })
    );
    softmax_patches(&mut scores);
    assert_close(scores[0].flat(), patch(|y, x| 1.0 / (1.0 + lead(y as f32, x as f32).exp())).flat(), 1e-4);
}

/// The pixels of a frame of 128 by 128 that do not get the class that `truth(row, column)` gives them.
fn mislabelled(
    frame: &Frame,
    cells: impl Fn(usize, usize) -> usize + Sync,
    truth: impl Fn(usize, usize) -> usize,
) -> usize {
    let (regions, mut found) = (planted_regions([16, 16], cells, |_, _| 0.1, 0.5), Array2::zeros([128, 128]));
    label_pixels(frame, &regions, &DETAILED, [0, 0], found.view_mut());
    found.indexed_iter().filter(|&((y, x), &label)| label != truth(y, x) as i16).count()
}

#[test]
fn where_the_frame_shows_nothing_a_border_stays_on_its_cells_edge() {
    let frame = Frame::of_photograph(Plane::filled([128, 128], 1.0).view(), None);
    // The stripe has a region of one class on each side.
    let layouts: [fn(usize, usize) -> usize; 3] =
        [|_, _| 2, |y, _| usize::from(y >= 6), |_, x| usize::from((5..10).contains(&x))];
    for (borders, class) in layouts.into_iter().enumerate() {
        let wrong = mislabelled(&frame, class, |y, x| class(y / 8, x / 8));
        assert_eq!(wrong, 0, "at {borders} borders");
    }
}

#[test]
fn a_slanting_border_follows_a_change_in_colour_or_in_any_one_map_of_a_surface() {
    let truth = |y: usize, x: usize| usize::from(4 * x + y > 330);
    let grain = [0, 1, 2].map(|seed| random_plane([128, 128], seed));
    let field = |i: usize, mean: f32, depths: [f32; 2]| {
        Plane::from_fn([128, 128], |y, x| mean + depths[truth(y, x)] * (grain[i].row(y)[x] - 0.5))
    };
    let of_surface = |relief: [f32; 2], markings: [f32; 2]| {
        let [p, q, albedo] = [field(0, 0.0, relief), field(1, 0.0, relief), field(2, 1.0, markings)];
        Frame::of_surface(Surface::new(p.view(), q.view(), albedo.view(), None).unwrap(), None, None).unwrap()
    };
    let red = Plane::from_fn([64, 64], |y, x| [1.0, 1.2][truth(2 * y, 2 * x + 1)]);
    let in_colour = Frame::of_photograph(Plane::filled([128, 128], 1.0).view(), Some([red.view(); 2]));
    // The cells put the border about four pixels to the right, which is wrong on some 500 pixels.
    let cells = |y: usize, x: usize| truth(8 * y + 4, 8 * x);
    for frame in [in_colour, of_surface([0.1, 1.0], [0.1; 2]), of_surface([0.1; 2], [0.6, 0.05])] {
        let wrong = mislabelled(&frame, cells, truth);
        assert!(wrong < 250, "{wrong}");
    }
}

#[test]
fn the_mean_over_squares_is_nearly_the_gaussian_of_its_sigma() {
    let wave = |gain: f32| patch(|y, x| gain * (0.2 * x as f32 + 1.0).sin() * (0.1 * y as f32).cos());
    for sigma in [2.0, 3.0, 4.0f32] {
        let mut found = Patch::ZERO;
        Neighbours::new(sigma).mean(&wave(1.0), &mut found);
        let middle = |patch: Patch| grid([20, 20], |y, x| patch.0[14 + y][14 + x]);
        assert_close(&middle(found), &middle(wave((-0.5 * sigma * sigma * 0.05).exp())), 0.01);
    }
}

#[test]
fn softening_is_a_plain_sum_over_the_block_and_the_samples_beside_it() {
    let (values, weights) = (random_plane([WINDOW; 2], 0), [0.1, 0.2, 0.3, 0.15, 0.25]);
    let mut found = patch(|y, x| values.row(y)[x]);
    soften(&mut found, &weights);
    let sum = |y: usize, x: usize| {
        grid([5, 5], |i, j| weights[i] * weights[j] * values.row(5 + y + i)[5 + x + j]).iter().sum()
    };
    assert_close(&grid([34, 34], |y, x| found.0[7 + y][7 + x]), &grid([34, 34], sum), 1e-5);
}
