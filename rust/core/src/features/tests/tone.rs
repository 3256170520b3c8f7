use super::{beside, level_of};
use crate::features::pyramid::Slot;
use crate::features::tone::Tone;
use crate::image::Plane;
use crate::testing::{assert_close, grid, random_plane};

#[test]
fn every_term_is_the_mean_of_its_definition() {
    let [red, blue, shade, gloss] = [0, 1, 2, 3].map(|seed| random_plane([4, 22], seed));
    let terms = |at: [usize; 2]| {
        let value = |plane: &Plane| beside(plane, at, 0, 0);
        let change = |plane: &Plane| {
            value(plane)
                - [(0, 1), (1, 0), (0, -1), (-1, 0)]
                    .map(|(x, y)| beside(plane, at, x, y) / 4.0)
                    .iter()
                    .sum::<f32>()
        };
        let (r, b, dr, db) = (value(&red).exp(), value(&blue).exp(), change(&red), change(&blue));
        let brighter = change(&shade) / (change(&shade).abs() + 0.02);
        let hue = [r, b, 1.0 / r, 1.0 / b, r / b, r * b];
        let changes = [dr, db, dr - db, dr + db].map(f32::abs);
        let with_shade = [dr, -dr, db, -db].map(|change| (change * brighter).max(0.0));
        [&hue[..], &changes, &with_shade, &[value(&shade).exp(), value(&gloss)]].concat()
    };
    let tone = Tone {
        colour: Some([level_of(&red), level_of(&blue)]),
        brightness: &level_of(&shade),
        gloss: Some(level_of(&gloss)),
    };
    for row in 0..2 {
        let mut found = [0.0; 11 * 16];
        tone.measure(row, Slot { cells: &mut found, depth: 16, offset: 0 });
        let mean = |col: usize, term: usize| {
            grid([2, 2], |y, x| terms([2 * row + y, 2 * col + x])[term] / 4.0).iter().sum()
        };
        assert_close(&found, &grid([11, 16], mean), 2e-3);
    }
}
