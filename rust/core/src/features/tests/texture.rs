use nalgebra::{Matrix2, Vector2};

use super::{beside, level_of};
use crate::features::pyramid::Slot;
use crate::features::texture::{BANKS, Bank, LOCAL_BANKS, Pyramid, Sampling};
use crate::image::Plane;
use crate::runtime::simd::LANES;
use crate::testing::{assert_close, grid, random_plane};

/// The terms of a bank at one sample, from Sobel's gradient and the Hessian as a matrix. `f` takes x and y, with y up.
fn terms(bank: Bank, f: impl Fn(isize, isize) -> f32) -> [f32; LANES] {
    let sobel = |step: &dyn Fn(isize) -> f32| (step(-1) + 2.0 * step(0) + step(1)) / 4.0;
    let gradient = Vector2::new(sobel(&|y| f(1, y) - f(-1, y)), sobel(&|x| f(x, 1) - f(x, -1)));
    let corners = |r: isize| (f(r, r) + f(-r, r) + f(r, -r) + f(-r, -r)) / 4.0 - f(0, 0);
    let (l, wide_l) = (corners(1), corners(2));
    let sideways = (f(1, 0) + f(-1, 0) - f(0, 1) - f(0, -1)) / 2.0;
    let mixed = (f(1, 1) + f(-1, -1) - f(1, -1) - f(-1, 1)) / 4.0;
    let hessian = Matrix2::new(l + sideways, mixed, mixed, l - sideways);
    let wide =
        Vector2::new(f(2, 2) + f(2, -2) - f(-2, 2) - f(-2, -2), f(2, 2) + f(-2, 2) - f(2, -2) - f(-2, -2))
            / 4.0;
    let third = Vector2::new(
        (f(2, 0) - f(-2, 0)) / 2.0 - f(1, 0) + f(-1, 0),
        (f(0, 2) - f(0, -2)) / 2.0 - f(0, 1) + f(0, -1),
    );
    let (g, u) = (gradient.norm(), gradient.normalize());
    let across = Vector2::new(-u.y, u.x);
    let toward = |degrees: f32| Vector2::new(degrees.to_radians().cos(), degrees.to_radians().sin());
    let first = |degrees: f32| gradient.dot(&toward(degrees)).abs();
    let second = |direction: Vector2<f32>| direction.dot(&(hessian * direction));
    let (plus, minus) = (|value: f32| value.max(0.0), |value: f32| (-value).max(0.0));
    let blob = plus(hessian.determinant()).sqrt();
    let rises = [(1, 0), (1, 1), (0, 1), (-1, 1), (-1, 0), (-1, -1), (0, -1), (1, -1)]
        .map(|(x, y)| f(x, y) - f(0, 0));
    let [most, least] = [f32::max, f32::min].map(|pick| rises.into_iter().reduce(pick).unwrap());
    let twice_across = |y: isize| f(1, y) - 2.0 * f(0, y) + f(-1, y);
    match bank {
        Bank::Energy => [
            first(0.0),
            first(45.0),
            first(90.0),
            first(135.0),
            second(toward(0.0)).abs(),
            second(toward(45.0)).abs(),
            second(toward(90.0)).abs(),
            second(toward(135.0)).abs(),
            mixed.abs(),
            g * g,
            g * g * (1.0 + u.x),
            g * g * (1.0 + u.y),
            plus(l).powi(2),
            minus(l).powi(2),
            g * plus(l),
            g * minus(l),
        ],
        Bank::Shape => [
            second(u).abs(),
            plus(second(across)),
            minus(second(across)),
            u.dot(&(hessian * across)).abs(),
            g.sqrt(),
            l.abs().sqrt(),
            if l > 0.0 { blob } else { 0.0 },
            if l > 0.0 { 0.0 } else { blob },
            minus(wide.dot(&u)),
            g * plus(wide.dot(&u)),
            g * plus(wide_l),
            g * minus(wide_l),
            g * l.abs() * (1.0 + u.x),
            g * l.abs() * (1.0 + u.y),
            minus(l * wide_l),
            g.powi(3),
        ],
        Bank::Extent => [
            minus(most),
            plus(least),
            plus(most),
            minus(least),
            (f(2, 0) - 2.0 * f(0, 0) + f(-2, 0)).abs(),
            (f(0, 2) - 2.0 * f(0, 0) + f(0, -2)).abs(),
            third.x.abs(),
            third.y.abs(),
            wide.dot(&across).abs(),
            wide.dot(&u).abs(),
            (twice_across(1) - 2.0 * twice_across(0) + twice_across(-1)).abs() / 4.0,
            wide_l.abs(),
            plus(third.dot(&u)),
            minus(third.dot(&u)),
            g.min(wide.dot(&u).abs()),
            if wide_l > 0.0 { g } else { 0.0 },
        ],
    }
}

fn halved(plane: &Plane) -> Plane {
    const WEIGHTS: [f32; 4] = [0.125, 0.375, 0.375, 0.125];
    Plane::from_fn(plane.shape().map(|len| len / 2), |y, x| {
        let tap = |i: usize, j: usize| {
            WEIGHTS[i] * WEIGHTS[j] * beside(plane, [2 * y, 2 * x], j as isize - 1, 1 - i as isize)
        };
        grid([4, 4], tap).iter().sum()
    })
}

/// Calls `check(bank, level, the square's side in samples, its row and column, its means)` on all that is measured.
fn measure(plane: &Plane, sampling: Sampling, mut check: impl FnMut(Bank, usize, usize, [usize; 2], &[f32])) {
    let (pyramid, depth) = (Pyramid::new(level_of(plane)), BANKS.len() * LANES);
    for row in 0..plane.rows / 16 {
        let mut found = [16, 8, 8].map(|side| Plane::scratch([plane.cols / side, depth]));
        let [nodes, upper, lower] = found.each_mut().map(|cells| Slot { cells, depth, offset: 0 });
        pyramid.measure(row, sampling, nodes, [upper, lower]);
        for (index, (bank, level)) in BANKS.into_iter().enumerate() {
            let (side, rows) = if index < LOCAL_BANKS { (8, &found[1..]) } else { (16, &found[..1]) };
            for (y, squares) in (row * rows.len()..).zip(rows) {
                for (x, square) in squares.chunks(depth).enumerate() {
                    check(bank, level, side >> level, [y, x], &square[index * LANES..][..LANES]);
                }
            }
        }
    }
}

#[test]
fn every_term_is_the_mean_of_its_definition_up_to_the_edges() {
    let mut levels = vec![random_plane([32, 144], 0)];
    levels[0].iter_mut().for_each(|value| *value *= 3.0);
    (0..3).for_each(|level| levels.push(halved(&levels[level])));
    for (sampling, period) in [(Sampling::Every, 1), (Sampling::Checkerboard, 2)] {
        measure(&levels[0], sampling, |bank, level, side, [row, col], found| {
            let places = grid([side; 2], |y, x| [row * side + y, col * side + x]).into_iter();
            let samples: Vec<_> = places
                .filter(|[y, x]| level > 0 || (y + x) % period == 0)
                .map(|place| terms(bank, |right, up| beside(&levels[level], place, right, up)))
                .collect();
            let mean =
                |term: usize| samples.iter().map(|terms| terms[term]).sum::<f32>() / samples.len() as f32;
            assert_close(found, &(0..LANES).map(mean).collect::<Vec<_>>(), 5e-3);
        });
    }
}

#[test]
fn every_term_grows_with_the_power_of_contrast_that_it_states() {
    let plane = random_plane([16, 32], 1);
    let [plain, doubled] = [1.0, 2.0].map(|gain| {
        let mut all = Vec::new();
        measure(
            &Plane::from_fn([16, 32], |y, x| gain * plane.row(y)[x]),
            Sampling::Every,
            |bank, _, _, _, means| {
                all.extend(means.iter().copied().zip(bank.terms()));
            },
        );
        all
    });
    for ((plain, (name, power)), (doubled, _)) in plain.into_iter().zip(doubled) {
        assert!((doubled - plain * power.exp2()).abs() < 1e-3 * doubled + 1e-6, "{name}");
    }
}
