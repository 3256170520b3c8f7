use crate::stats::matrix::{Strided, add_product};
use crate::testing::{assert_close, grid, random_plane};

#[test]
fn a_product_of_any_shape_is_added_to_what_was_there() {
    for (rows, inner, cols) in [(1, 1, 16), (8, 5, 32), (19, 7, 48), (13, 20, 112), (4, 3, 128)] {
        let (left, right) = (random_plane([rows, inner], 0), random_plane([inner, cols], 1));
        let by_columns = grid([inner, rows], |k, y| left.row(y)[k]);
        let expected = grid([rows, cols], |y, x| {
            2.0 + (0..inner).map(|k| left.row(y)[k] * right.row(k)[x]).sum::<f32>()
        });
        for left in [Strided::rows(&left, inner), Strided::rows(&by_columns, rows).transposed()] {
            let mut found = vec![2.0; rows * cols];
            add_product(left, &right, cols, &mut found);
            assert_close(&found, &expected, 1e-5);
        }
    }
}
