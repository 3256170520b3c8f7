use super::beside;
use crate::features::descriptor::{Descriptor, names};
use crate::features::patches::Patch;
use crate::image::Plane;
use crate::testing::{plain_gaussian, random_plane};

/// Skewed and streaked, with fields that go together, so that no feature is zero by symmetry.
fn fields(depth: f32) -> [Plane; 3] {
    let side = 64;
    let grain = random_plane([side; 2], 0);
    let height = plain_gaussian(&Plane::from_fn([side; 2], |y, x| grain.row(y)[x].powi(12)), 1.0);
    [(1, 0), (0, 1), (0, 0)].map(|(right, up)| {
        Plane::from_fn([side; 2], |y, x| {
            let at = |steps: isize| {
                beside(&height, [y, x], steps * right, steps * up)
                    + beside(&height, [y, x], steps * right + 1, steps * up + 2)
            };
            if right + up == 0 {
                1.0 + depth * at(0)
            } else {
                depth * (at(1) - at(-1) + 0.1 * grain.row(x)[y])
            }
        })
    })
}

/// Each feature's name, and its values for the two patches.
fn compared(one: [Plane; 3], other: [Plane; 3]) -> impl Iterator<Item = (String, [f32; 2])> {
    let [one, other] = [one, other].map(|fields| Descriptor::of(&Patch::of_fields(fields, None)).features);
    names().into_iter().enumerate().map(move |(i, name)| (name, [one[i], other[i]]))
}

#[test]
fn a_quarter_turn_changes_no_feature() {
    let [p, q, albedo] = fields(2.0);
    // Counter-clockwise, a slope to the right becomes one upward.
    let turned = [(&q, -1.0), (&p, 1.0), (&albedo, 1.0)]
        .map(|(field, sign)| Plane::from_fn([64; 2], |y, x| sign * field.row(x)[63 - y]));
    for (name, [before, after]) in compared(fields(2.0), turned) {
        assert!((before - after).abs() < 0.15, "{name}: {before}, {after}");
    }
}

#[test]
fn a_cast_of_a_surface_has_its_features_but_for_the_sign_of_the_bends() {
    let mut cast = fields(2.0);
    cast[..2].iter_mut().for_each(|slopes| slopes.iter_mut().for_each(|slope| *slope = -*slope));
    for (name, [before, after]) in compared(fields(2.0), cast) {
        let is_signed =
            ["skew of", "signed bend", "albedo on bends"].iter().any(|start| name.starts_with(start));
        assert!((after - if is_signed { -before } else { before }).abs() < 1e-3, "{name}: {before}, {after}");
        assert!(!name.starts_with("skew of sharp bends, level 0") || before.abs() > 0.01);
    }
}

#[test]
fn deeper_relief_raises_its_levels_and_leaves_its_shape() {
    for (name, [shallow, deep]) in
        compared(fields(20.0), fields(40.0)).filter(|(name, _)| !name.contains("albedo"))
    {
        let is_level = ["slope,", "bend,", "gradient level"].iter().any(|start| name.starts_with(start));
        assert!(
            (deep - shallow - if is_level { 2f32.ln() } else { 0.0 }).abs() < 0.05,
            "{name}: {shallow}, {deep}"
        );
    }
}

#[test]
fn only_noise_that_a_camera_could_give_is_blank_though_the_card_be_a_dome_under_uneven_light() {
    let is_blank = |slope_noise: f32, albedo_noise: f32, dome: f32| {
        let noise = [0, 1, 2].map(|seed| random_plane([128; 2], seed));
        let field = |i: usize, y: usize, x: usize| {
            let (right, up) = (x as f32 / 128.0, -(y as f32) / 128.0);
            [dome * right, dome * up, 1.0 + dome * right][i]
                + [slope_noise, slope_noise, albedo_noise][i] * 12f32.sqrt() * (noise[i].row(y)[x] - 0.5)
        };
        Descriptor::of(&Patch::of_fields(
            [0, 1, 2].map(|i| Plane::from_fn([128; 2], |y, x| field(i, y, x))),
            None,
        ))
        .blank
    };
    assert!(is_blank(0.08, 0.1, 0.0) && is_blank(0.01, 0.005, 0.05));
    assert!(!is_blank(0.12, 0.1, 0.0) && !is_blank(0.02, 0.055, 0.0));
}
