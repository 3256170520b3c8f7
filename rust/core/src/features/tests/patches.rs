use crate::features::descriptor::colour;
use crate::features::patches::{Patch, corners, query_patches, training_patches};
use crate::image::{Plane, Shape};
use crate::surface::Surface;
use crate::testing::{assert_close, grid, mean_and_spread, random_plane};

/// Calls `work` on a surface whose mask is `inside(row, column)`.
fn with_mask<T>(shape: Shape, inside: impl Fn(usize, usize) -> bool, work: impl Fn(Surface) -> T) -> T {
    let (field, mask) = (random_plane(shape, 0), grid(shape, inside));
    work(Surface::new(field.view(), field.view(), field.view(), Some(&mask)).unwrap())
}

#[test]
fn patches_spread_evenly_from_one_end_of_the_mask_to_the_other() {
    let found = |stride, most| {
        with_mask(
            [120, 300],
            |y, x| (10..80).contains(&y) && (31..215).contains(&x),
            |surface| corners(surface, 64, stride, most),
        )
    };
    assert_eq!(found(50, 9), grid([2, 4], |y, x| [10 + 6 * y, 31 + 40 * x]));
    assert_eq!(found(50, 3), grid([2, 3], |y, x| [10 + 6 * y, 31 + 60 * x]));
    assert_eq!(found(50, 1), [[13, 91]]);
}

#[test]
fn a_narrow_mask_lies_in_the_middle_of_the_smallest_patch_if_it_covers_nearly_half() {
    let found = |columns: std::ops::Range<usize>, side| {
        with_mask([side, 200], |_, x| columns.contains(&x), |surface| corners(surface, side, side, 4))
    };
    assert_eq!(
        [found(100..130, 64), found(170..200, 64), found(0..30, 64)],
        [[[0, 83]], [[0, 136]], [[0, 0]]]
    );
    assert!(found(100..128, 64).is_empty() && found(0..0, 64).is_empty());
    // A larger patch must be nine tenths full.
    assert_eq!([found(40..156, 128).len(), found(40..154, 128).len()], [1, 0]);
}

#[test]
fn patches_move_off_a_hole_unless_it_is_small_and_stay_few() {
    let around_hole = |side: usize| {
        with_mask(
            [192, 192],
            |y, x| y.abs_diff(96).max(x.abs_diff(96)) >= side / 2,
            |surface| corners(surface, 64, 64, 3),
        )
    };
    assert_eq!(around_hole(12), grid([3, 3], |y, x| [64 * y, 64 * x]));
    // Of nine places by nine, 56 are clear of the hole, and every seventh of those is kept.
    let found = around_hole(32);
    assert!(
        found.len() == 8 && found.iter().all(|corner| corner.iter().any(|at| at.abs_diff(64) >= 48)),
        "{found:?}"
    );
}

#[test]
fn a_query_takes_the_largest_patches_and_training_takes_all_sizes_half_overlapped() {
    let field = Plane::filled([128, 600], 1.0);
    let surface = Surface::new(field.view(), field.view(), field.view(), None).unwrap();
    assert_eq!(query_patches(surface, 3).unwrap(), (1, vec![[0, 0], [0, 157], [0, 314], [0, 472]]));
    assert_eq!(query_patches(surface, 1).unwrap().0, 0);
    // The more surfaces, the fewer patches each gives.
    for (count, expected) in [(1, [3 * 9, 9]), (4, [4 * 3 * 5, 4 * 5]), (100, [100 * 2 * 2, 100 * 2])] {
        let sizes = training_patches(&vec![surface; count], |_, _, side| side).unwrap();
        assert_eq!(sizes, [vec![64; expected[0]], vec![128; expected[1]]]);
    }
    assert!(with_mask([63, 600], |_, _| true, |small| query_patches(small, 3).is_err()));
}

#[test]
fn a_patch_is_cut_with_its_part_of_the_mask() {
    let inside = |y: usize, x: usize| !(3 * y + x).is_multiple_of(7);
    let patch = with_mask([20, 30], inside, |surface| Patch::cut(surface, [5, 9], [8, 17]));
    assert_eq!(patch.weight.unwrap()[..], grid([8, 17], |y, x| f32::from(inside(y + 5, x + 9))));
    assert!(with_mask(
        [20, 30],
        |y, _| y > 4,
        |surface| Patch::cut(surface, [5, 9], [8, 17]).weight.is_none()
    ));
}

#[test]
fn colour_is_the_mean_and_the_spread_of_the_log_ratios_of_whole_cells() {
    let (planes, mask) =
        ([0, 1].map(|seed| random_plane([40, 50], seed)), grid([40, 50], |y, x| (y, x) != (15, 30)));
    // The hole takes the second cell of the second row. Every other row of a cell is read.
    let [red, blue] = planes.each_ref().map(|plane| {
        let cell = |row: usize, col: usize| {
            let pixels = grid([4, 8], |y, x| plane.row(5 + 8 * row + 2 * y)[17 + 8 * col + x]);
            ((row, col) != (1, 1)).then_some((mean_and_spread(&pixels)[0] + 0.05).ln())
        };
        mean_and_spread(&grid([3, 3], cell).into_iter().flatten().collect::<Vec<_>>())
    });
    let found = colour::measure(planes.each_ref().map(Plane::view), Some(&mask), &[5..29, 17..41]).unwrap();
    assert_close(&found, &[red[0], blue[0], (red[1] + 0.02).ln(), (blue[1] + 0.02).ln()], 1e-4);
}
