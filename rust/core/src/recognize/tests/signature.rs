use nalgebra::{DMatrix, DVector};

use super::{piece, ridges};
use crate::recognize::piece::Kind;
use crate::recognize::samples::{Sample, Samples};
use crate::recognize::signature::Signature;
use crate::testing::{assert_close, random_plane};

#[test]
fn a_signature_survives_storage_and_damage_is_refused() {
    let signature = Signature::learn(&[vec![piece(&ridges([128, 300], 9.0, 0.0, 0))]]).unwrap();
    let mut values = signature.values();
    assert_eq!(signature.sizes(), 2);
    assert_eq!(Signature::from_values(&values, Kind::Surface).unwrap(), signature);
    assert!(Signature::from_values(&values[..values.len() - 1], Kind::Surface).is_err());
    for wrong in [f32::NAN, -1e9, 1e8, 0.0] {
        values[0] = wrong;
        assert!(Signature::from_values(&values, Kind::Surface).is_err());
    }
}

#[test]
fn each_copy_weighs_the_same_in_the_mean_and_the_covariances() {
    let sample = |(copy, features): (usize, [f32; 2])| Sample {
        region: 0,
        fold: 0,
        copy,
        features: features.to_vec(),
    };
    let all = [(0, [-1.0, 1.0]), (0, [1.0, -1.0]), (1, [4.0, 0.0])].map(sample);
    let samples = Samples { own: all.iter().collect(), smaller: Vec::new() };
    assert_eq!([samples.mean_as_given(), samples.mean()], [[0.0, 0.0], [2.0, 0.0]]);
    let within = DMatrix::from_row_slice(2, 2, &[0.5, -0.5, -0.5, 0.5]);
    let between = DMatrix::from_diagonal(&DVector::from_column_slice(&[4.0, 0.0]));
    assert!((samples.steady_covariance() - &within).amax() < 1e-6);
    assert!((samples.covariance() - within - between).amax() < 1e-6);
}

#[test]
fn a_material_without_direction_has_no_turn() {
    let fields = [0, 1, 2].map(|seed| random_plane([128, 128], seed));
    let signature = Signature::learn(&[vec![piece(&fields)]]).unwrap();
    assert!(signature.angular_template(0).period.is_none() && signature.colour(0).is_none());
}

#[test]
fn pieces_at_other_angles_are_turned_to_the_first() {
    // The first is the smallest, so the others would outvote it.
    let pieces = [([64, 64], 10.0), ([128, 128], 60.0), ([128, 128], 125.0)]
        .map(|(shape, degrees)| ridges(shape, 9.0, degrees, 0));
    let signature = Signature::learn(&pieces.each_ref().map(|fields| vec![piece(fields)])).unwrap();
    let seen = piece(&ridges([128, 128], 9.0, 40.0, 1)).measure(&[0..128, 0..128], 1).harmonics;
    let (turn, period) = signature.angular_template(1).turn(&seen).unwrap();
    assert_close(&[turn, period], &[30.0, 180.0], 1.5);
}
