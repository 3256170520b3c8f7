use crate::stats::components::components;
use crate::testing::random_plane;

#[test]
fn two_cells_share_a_number_if_a_path_of_their_label_joins_them() {
    for (seed, [rows, cols]) in (0..).zip([[1, 1], [1, 9], [9, 1], [7, 12], [13, 6], [11, 11]]) {
        let labels: Vec<usize> =
            random_plane([rows, cols], seed).iter().map(|value| (2.3 * value) as usize).collect();
        // Each cell takes the lowest index among its like neighbours, until all have settled.
        let mut lowest: Vec<usize> = (0..rows * cols).collect();
        for _ in 0..rows * cols {
            for a in 0..rows * cols {
                for b in [(a % cols > 0).then(|| a - 1), a.checked_sub(cols)].into_iter().flatten() {
                    if labels[a] == labels[b] {
                        let least = lowest[a].min(lowest[b]);
                        (lowest[a], lowest[b]) = (least, least);
                    }
                }
            }
        }
        let (numbers, count) = components(&labels, cols);
        assert_eq!(count, (0..rows * cols).filter(|&cell| lowest[cell] == cell).count());
        for a in 0..rows * cols {
            assert!(numbers[a] < count);
            assert!((0..a).all(|b| (numbers[a] == numbers[b]) == (lowest[a] == lowest[b])));
        }
    }
}
