use fastrand::Rng;

use crate::stats::random::*;
use crate::testing::{assert_close, mean_and_spread};

#[test]
fn draws_have_the_mean_and_the_spread_of_their_distributions() {
    let moments = |draw: &dyn Fn(&mut Rng) -> f32| {
        let mut rng = Rng::with_seed(1);
        mean_and_spread(&(0..20_000).map(|_| draw(&mut rng)).collect::<Vec<_>>())
    };
    let uniform = 12f32.sqrt().recip();
    let mixture = Mixture(&[(0.2, [1.0, 1.0]), (0.5, [2.0, 2.0]), (0.3, [3.0, 3.0])]);
    assert_close(&moments(&|rng| between(rng, [2.0, 5.0])), &[3.5, 3.0 * uniform], 0.03);
    assert_close(&moments(&|rng| log_between(rng, [2.0, 8.0]).log2()), &[2.0, 2.0 * uniform], 0.03);
    assert_close(&moments(&|rng| mixture.uniform(rng)), &[2.1, 0.7], 0.03);
    assert_close(&moments(&|rng| mixture.logarithmic(rng)), &[2.1, 0.7], 0.03);
    assert_close(&moments(&|rng| chance(rng, 0.2).into()), &[0.2, 0.4], 0.02);
    assert_close(&moments(&normal), &[0.0, 1.0], 0.03);
    assert_close(&moments(&|rng| factor(rng, 0.3).ln()), &[0.0, 0.3], 0.01);
    assert_close(&moments(&|rng| noise(rng, 4096)[4095]), &[0.0, 1.0], 0.03);
    assert_close(&moments(&|rng| index(rng, 3) as f32), &[1.0, (2.0f32 / 3.0).sqrt()], 0.03);
}
