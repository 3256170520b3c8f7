use crate::stats::median;

#[test]
fn the_median_of_an_even_count_lies_between_the_middle_two() {
    assert_eq!([median(&mut [9.0, 1.0, 4.0]), median(&mut [9.0, 1.0, 6.0, 3.0])], [4.0, 4.5]);
}
