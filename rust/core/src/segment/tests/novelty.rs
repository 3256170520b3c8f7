use fastrand::Rng;

use super::{GREY, SET};
use crate::image::Plane;
use crate::segment::examples::Example;
use crate::segment::montage::Origin;
use crate::segment::novelty::{Familiar, Place};
use crate::segment::recipe::Recipe;
use crate::stats::random::normal;
use crate::testing::assert_close;

/// Of a condition that the first feature follows, and the second does not.
const BLUR: usize = 5;
/// The allowance for new regions, after a fit to 600 rows of 128 values.
const OUT_OF_SAMPLE: f32 = 1.0 + 3.0 * 128.0 / 600.0;

fn fitted(recipe: Recipe, area: usize) -> Familiar {
    let mut rng = Rng::with_seed(0);
    let example = |_| {
        let (mut regions, mut code) = (Plane::filled([1, SET.depth()], 0.0), [0.0; 16]);
        regions.fill_with(|| 0.1 * normal(&mut rng));
        code[BLUR] = 2.0 * normal(&mut rng);
        (regions[0], regions[SET.depth() - 1]) = (regions[0] + code[BLUR], 9.0);
        let region_origins = vec![Origin { class: 0, region: 0, light_known: true }];
        Example {
            cells: Plane::scratch([0, 0]),
            origins: vec![],
            regions,
            region_origins,
            code,
            one_lamp: true,
        }
    };
    let [gentle, _] = Familiar::fit_all(&(0..600).map(example).collect::<Vec<_>>(), recipe, &[area], false)
        .unwrap()
        .remove(0);
    gentle
}

/// Of the class's mean with one feature moved.
fn novelty(class: &Familiar, (feature, shift): (usize, f32), blur: f32, area: f32, colour: bool) -> f32 {
    let (mut features, mut code) = (vec![0.0; SET.depth()], [0.0; 16]);
    (features[feature], code[BLUR]) = (shift, blur);
    class.novelty(&[&Place { class: 0, features: &features, area, code }], SET, colour)[0]
}

#[test]
fn the_usual_distance_is_that_of_a_chi_square_and_wider_for_scarce_or_painted_classes() {
    let plenty = fitted(GREY, 1 << 30).usual;
    // There are 96 textures and 6 colours. Floors and shrinkage take a little off.
    let [grey, colour] = plenty.map(|usual| usual / OUT_OF_SAMPLE);
    assert!((82.0..96.0).contains(&grey) && (4.0..6.5).contains(&(colour - grey)), "{plenty:?}");
    assert_close(&fitted(GREY, 96 * 96).usual, &plenty.map(|usual| 2.0 * usual), 0.01);
    assert_close(
        &fitted(Recipe { shade: true, ..GREY }, 1 << 30).usual,
        &plenty.map(|usual| 3.0 * usual),
        0.01,
    );
}

#[test]
fn novelty_grows_with_the_distance_that_the_conditions_do_not_explain() {
    let (class, red) = (fitted(GREY, 1 << 30), SET.textures());
    assert!(novelty(&class, (0, 3.0), 0.0, 9.0, false) > 3.0 * novelty(&class, (0, 3.0), 3.0, 9.0, false));
    // Colour does not move the distance to textures in general, so novelty is in proportion.
    let [near, far] = [2.0, 6.0].map(|shift| novelty(&class, (red, shift), 0.0, 1e6, true));
    assert_close(
        &[far / near, novelty(&class, (red, 6.0), 0.0, 2.0, true) / far],
        &[3.0, 0.5f32.sqrt()],
        0.03,
    );
    let mean = |colour: bool| novelty(&class, (red, 0.0), 0.0, 9.0, colour);
    assert_eq!(novelty(&class, (red, 6.0), 0.0, 9.0, false), mean(false));
    assert_eq!(novelty(&class, (red + 14, 6.0), 0.0, 9.0, true), mean(true));
}
