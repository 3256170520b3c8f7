use crate::stats::softmax;
use crate::testing::{assert_close, random_plane};

#[test]
fn chances_go_as_the_exponentials_at_any_offset() {
    let scores = random_plane([1, 48], 0);
    let total: f32 = scores.iter().map(|score| (5.0 * score).exp()).sum();
    let expected: Vec<f32> = scores.iter().map(|score| (5.0 * score).exp() / total).collect();
    for offset in [0.0, -200.0, 200.0] {
        let mut found: Vec<f32> = scores.iter().map(|score| 5.0 * score + offset).collect();
        softmax(&mut found, 48);
        assert_close(&found, &expected, 1e-5);
    }
}

#[test]
fn a_hopeless_score_gets_a_tiny_chance_that_is_not_subnormal() {
    let mut scores = [f32::MIN; 32];
    scores[20] = 3.0;
    softmax(&mut scores, 32);
    assert!(scores[20] > 0.9999 && scores[0] < 1e-7 && scores[0].is_normal());
}
