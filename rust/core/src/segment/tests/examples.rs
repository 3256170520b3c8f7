use fastrand::Rng;

use super::{GREY, SET};
use crate::features::frame::Frame;
use crate::image::Plane;
use crate::segment::examples::{Example, examples};
use crate::segment::montage::{Conditions, Montage, Origin};
use crate::segment::options::Options;
use crate::segment::{Classifier, Specimen};
use crate::testing::{grid, random_plane};

/// A montage of 20 cells by 20, whose red tells the column of cells and whose blue tells the row.
/// Its top fifth is background, and below that it has two regions side by side.
fn charted_montage() -> Montage {
    let grain = random_plane([160, 160], 0);
    let image = Plane::from_fn([160, 160], |y, x| 1.0 + 0.01 * grain.row(y)[x]);
    let [red, blue] =
        [1, 0].map(|axis| Plane::from_fn([80, 80], |y, x| (([y, x][axis] / 4) as f32 / 50.0).exp()));
    let origin = |y: usize, x: usize| {
        (y >= 4).then_some(Origin { class: 7 + x / 11, region: x / 11, light_known: true, half: 0 })
    };
    Montage {
        frame: Frame::of_photograph(image.view(), Some([red.view(), blue.view()])),
        origins: grid([20, 20], origin),
    }
}

/// The row and the column of cells that sixteen features of tone come from.
fn place(tone: &[f32]) -> [f32; 2] {
    [tone[1], tone[0]].map(|logarithm| 50.0 * logarithm + 0.2)
}

#[test]
fn an_example_holds_cells_and_means_of_the_regions_that_it_names_and_no_background() {
    let (montage, mut rng) = (charted_montage(), Rng::with_seed(0));
    let conditions = Conditions::random(&mut rng, None);
    let example = Example::of(&montage, Options { colour: true, ..GREY }, &conditions, &mut rng).unwrap();
    assert!(example.code == conditions.code() && example.one_lamp == (conditions.lamps.len() == 1));

    for (row, origin) in example.origins.iter().enumerate() {
        // The wide features reach a few cells.
        let [y, x] = place(&example.cells.row(row)[SET.textures()..]);
        assert!(y > 3.0 && ((x - 11.0).abs() < 2.0 || usize::from(x > 11.0) == origin.region), "{y}, {x}");
    }
    // Each region fills two quarters. The first also holds a strip of the others, too narrow to count.
    assert_eq!(example.patches.len(), 4);
    for patch in &example.patches {
        for [y, x] in [&patch.mean, &patch.node].map(|features| place(&features[SET.textures()..])) {
            assert!(y > 4.0 && usize::from(x > 11.0) == patch.origin.region, "{y}, {x}");
        }
    }
}

#[test]
fn many_classes_share_montages_in_equal_groups_and_all_appear() {
    let grain = random_plane([32, 32], 2);
    let classes = vec![vec![Specimen { photographs: vec![grain.view().into()], ..Specimen::default() }]; 34];
    let (all, mut appearances, mut most_regions) = (examples(&classes, GREY, 2.0).unwrap(), [0; 34], 0);
    assert_eq!(all.len(), 68);
    for (index, example) in all.iter().enumerate() {
        let mut shown: Vec<usize> = example
            .origins
            .iter()
            .chain(example.patches.iter().map(|patch| &patch.origin))
            .map(|origin| origin.class)
            .collect();
        shown.sort_unstable();
        shown.dedup();
        assert!(shown.iter().all(|class| class / 17 == index / 34));
        shown.iter().for_each(|&class| appearances[class] += 1);
        most_regions = most_regions.max(shown.len());
    }
    assert!(most_regions == 4 && appearances.iter().all(|times| (3..=6).contains(times)), "{appearances:?}");
}

#[test]
fn a_new_table_of_textures_in_general_has_the_size_of_the_stored_one() {
    let grain = random_plane([32, 32], 3);
    let class = vec![Specimen { photographs: vec![grain.view().into()], ..Specimen::default() }];
    let table = Classifier::generic_table(&[class], SET, 4.0).unwrap();
    assert_eq!(size_of_val(&table[..]), include_bytes!("../generic_photograph.f32").len());
}
