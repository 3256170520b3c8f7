use nalgebra::{DMatrix, DVector};

use super::{ridges, surface};
use crate::features::patches::training_patches;
use crate::image::Plane;
use crate::recognize::piece::Piece;
use crate::recognize::signature::Signature;
use crate::testing::assert_close;

#[test]
fn a_signature_holds_the_moments_of_its_patches_and_survives_storage() {
    let (fields, chroma) =
        (ridges([128, 176], 9.0, 0.0, 0), [1.4, 0.7].map(|ratio| Plane::filled([128, 176], ratio)));
    let piece = Piece::new(surface(&fields), Some(chroma.each_ref().map(Plane::view))).unwrap();
    let values = Signature::learn(&[piece]).unwrap().values();
    let stored = Signature::from_values(&values).unwrap();
    assert_eq!((stored.values(), stored.sizes(), stored.area()), (values.clone(), 2, 5.5));
    assert!(Signature::from_values(&values[1..]).is_err());

    let patches = training_patches(&[piece.surface], |_, corner, side| piece.measure(corner, side)).unwrap();
    let mut borrowed = None;
    for (size, patches) in patches.iter().enumerate().take(2) {
        let (count, features) = (
            patches.len() as f64,
            patches.iter().map(|patch| DVector::from_column_slice(&patch.texture.features).cast::<f64>()),
        );
        let mean = features.clone().sum::<DVector<f64>>() / count;
        let scatter: DMatrix<f64> = features.map(|each| (&each - &mean) * (&each - &mean).transpose()).sum();
        let own = scatter / (count - 1.0).max(1.0);
        let covariance =
            borrowed.take().map_or(own.clone(), |smaller: DMatrix<f64>| own + smaller * (0.5 / 1.375));
        assert!(
            (stored.mean(size) - mean).amax() < 1e-3 && (stored.covariance(size) - &covariance).amax() < 1e-3
        );
        assert_close(&stored.colour(size).unwrap()[0], &patches[0].colour.unwrap(), 1e-3);
        borrowed = Some(covariance);
    }
}
