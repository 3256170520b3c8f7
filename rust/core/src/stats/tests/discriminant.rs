use nalgebra::{DMatrix, DVector};
use ndarray::{Array2, array};

use crate::stats::{Discriminant, Gaussian, class_moments};
use crate::testing::{assert_close, random_plane};

fn random_class(features: usize, seed: u64) -> (DVector<f64>, DMatrix<f64>) {
    let draws = DMatrix::from_row_slice(features, 40, &random_plane([features, 40], seed)).cast::<f64>();
    (draws.column(0).into(), &draws * draws.transpose() / 40.0)
}

#[test]
fn every_sample_of_a_long_table_gets_its_own_scores_and_label() {
    let (means, covariances): (Vec<_>, Vec<_>) = (0..3).map(|seed| random_class(5, seed)).unzip();
    let samples = random_plane([8300, 5], 9);
    let pooled = vec![covariances.iter().sum::<DMatrix<f64>>() / 3.0; 3];
    for (quadratic, used) in [(true, &covariances), (false, &pooled)] {
        let rule = Discriminant::new(&means, &covariances, quadratic).unwrap();
        let (mut scores, mut labels) = (vec![f64::NAN; 3 * 8300], vec![-1; 8300]);
        rule.scores(samples.view().array(), &mut scores).unwrap();
        rule.predict(samples.view().array(), &mut labels).unwrap();
        for row in (0..8300).step_by(43) {
            let log_density = |k: usize| {
                let gap = DVector::from_row_slice(samples.row(row)).cast() - &means[k];
                -0.5 * (gap.dot(&used[k].clone().lu().solve(&gap).unwrap()) + used[k].determinant().ln())
            };
            let own = &scores[rule.classes() * row..][..3];
            assert!((1..3).all(|k| (own[k] - own[0] - log_density(k) + log_density(0)).abs() < 1e-3));
            assert!(own.iter().all(|&score| score <= own[labels[row] as usize]));
        }
    }
}

#[test]
fn whitening_is_by_choleskys_factor_and_the_first_features_have_their_own_determinant() {
    let ((mean, covariance), sample) = (random_class(19, 0), random_plane([1, 19], 1));
    let class = Gaussian::new(&mean, &covariance, &DVector::repeat(19, 1.0)).unwrap();
    let gap = DVector::from_row_slice(&sample).cast() - mean;
    let expected = covariance.clone().cholesky().unwrap().l().solve_lower_triangular(&gap).unwrap();
    assert_close(&class.whiten(&sample), expected.cast().as_slice(), 1e-4);
    for count in [1, 7, 19] {
        let determinant = covariance.view((0, 0), (count, count)).determinant();
        assert_close(&[class.half_log_det(count)], &[determinant.ln() as f32 / 2.0], 1e-4);
    }
}

#[test]
fn a_variance_that_is_next_to_nothing_is_raised_by_a_millionth_of_the_features_scale() {
    // A negative one, from rounding, takes as much more as it needs.
    for (variance, raised) in [(0.0, 4e-6), (1.5e-6, 5.5e-6), (2.5e-6, 2.5e-6), (-1e-5, 3e-5f32)] {
        let [mean, covariance, scale] = [0.0, variance, 4.0].map(|value| DVector::repeat(1, value));
        let class = Gaussian::new(&mean, &DMatrix::from_diagonal(&covariance), &scale).unwrap();
        assert_close(&[class.half_log_det(1)], &[raised.ln() / 2.0], 1e-3);
    }
}

#[test]
fn a_feature_that_is_constant_within_the_classes_decides_and_one_that_all_share_does_not() {
    let means = [[0.0, 1.0, 7.0], [1.0, 4.0, 7.0]].map(|mean| DVector::from_row_slice(&mean));
    let covariances = [(); 2].map(|_| DMatrix::from_diagonal(&DVector::from_row_slice(&[1.0, 0.0, 0.0])));
    let (rule, mut scores) = (Discriminant::new(&means, &covariances, true).unwrap(), [0.0; 2]);
    rule.scores(array![[0.5, 1.0, 7.0]].view(), &mut scores).unwrap();
    // The floor is a millionth of the scale, which is a millionth of the squared distance between the classes.
    assert!(((scores[0] - scores[1]) / 0.5e12 - 1.0).abs() < 1e-3, "{scores:?}");
}

#[test]
fn what_is_empty_misshapen_or_not_finite_is_refused() {
    let (mean, covariance) = random_class(2, 0);
    let (means, covariances) = ([mean], [covariance]);
    assert!(Discriminant::new(&[], &[], true).is_err() && Discriminant::new(&means, &[], true).is_err());
    assert!(Discriminant::new(&means, &[DMatrix::identity(3, 3)], true).is_err());
    let rule = Discriminant::new(&means, &covariances, false).unwrap();
    for samples in [array![[0.0, f32::NAN]], array![[0.0, 0.0, 0.0]]] {
        assert!(rule.predict(samples.view(), &mut [0]).is_err());
    }
    for (samples, classes) in
        [(Array2::zeros([0, 2]), 1), (Array2::zeros([2, 2]), 0), (array![[f32::NAN]], 1)]
    {
        assert!(class_moments(samples.view(), None, classes).is_err());
    }
    assert!(class_moments(array![[0.0f32]].view(), Some(&[-1]), 1).is_err());
}
