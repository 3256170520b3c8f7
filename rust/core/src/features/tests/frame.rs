use std::f32::consts::TAU;

use crate::features::frame::{FeatureSet, Features, Frame, Group, Sampling};
use crate::filter::binned;
use crate::image::Plane;
use crate::surface::Surface;
use crate::testing::{assert_close, grid, random_plane};

const SHAPE: [usize; 2] = [48, 48];
/// The node in the middle.
const MIDDLE: usize = 4;

fn features(value: impl Fn(usize, usize) -> f32 + Sync) -> Features {
    Frame::of_photograph(Plane::from_fn(SHAPE, value).view(), None).features(true, Sampling::Every)
}

fn named(set: FeatureSet, features: &Features, name: &str) -> f32 {
    features.nodes.cell(MIDDLE)[set.names().iter().position(|each| each == name).unwrap()]
}

fn wide(features: &Features, node: usize) -> Vec<f32> {
    let mut row = vec![0.0; features.nodes.depth];
    features.write_wide([(node, &mut row[..])].into_iter());
    row
}

fn grating(period: f32, degrees: usize) -> Features {
    let (sin, cos) = (degrees as f32).to_radians().sin_cos();
    features(|y, x| 1.0 + 0.3 * (TAU * (x as f32 * cos - y as f32 * sin) / period + 0.4).sin())
}

#[test]
fn a_grating_excites_its_own_direction_and_level_most() {
    for (level, period) in [(0, 3.5), (1, 7.0), (2, 14.0), (3, 28.0)] {
        for degrees in [0, 90, 45, 135] {
            let found = grating(period, degrees);
            let energy = |order: &str, level: usize, degrees: usize| {
                named(
                    FeatureSet::Photograph,
                    &found,
                    &format!("luminance, level {level}, {order} derivative at {degrees} degrees"),
                )
            };
            for other in [0, 45, 90, 135].into_iter().filter(|&other| other != degrees) {
                assert!(energy("first", level, degrees) > energy("first", level, other) + 0.2);
            }
            for other in (0..4).filter(|&other| other != level && degrees % 90 == 0) {
                assert!(
                    energy("second", level, degrees) > energy("second", other, degrees),
                    "{period}, {other}"
                );
            }
        }
    }
}

#[test]
fn exposure_changes_only_the_shade() {
    let image = random_plane(SHAPE, 0);
    let [dim, bright] = [0.01, 7.0].map(|gain| features(|y, x| gain * image.row(y)[x]));
    for (feature, name) in FeatureSet::Photograph.names().iter().enumerate() {
        let change = wide(&bright, MIDDLE)[feature] - wide(&dim, MIDDLE)[feature];
        let expected = if name == "shade" { 700f32.ln() } else { 0.0 };
        assert!((change - expected).abs() < 5e-3, "{name}: {change}");
    }
}

#[test]
fn a_quarter_turn_exchanges_features_as_their_names_say() {
    let (image, set) = (random_plane(SHAPE, 1), FeatureSet::Photograph);
    let (plain, turned) = (features(|y, x| image.row(y)[x]), features(|y, x| image.row(x)[47 - y]));
    // Counter-clockwise, right becomes up. Up becomes left, which has no feature.
    let exchanges = [
        ("at 0 ", "at 90 "),
        ("at 90 ", "at 0 "),
        ("at 45", "at 135"),
        ("at 135", "at 45"),
        ("to the right: g squared (1 + ux", "upward: g squared (1 + uy"),
        ("to the right: g |l| (1 + ux", "upward: g |l| (1 + uy"),
    ];
    for name in set.names().iter().filter(|name| !name.contains("uy")) {
        let exchange = exchanges.iter().find(|(from, _)| name.contains(from));
        let other = exchange.map_or(name.clone(), |(from, to)| name.replace(from, to));
        assert!((named(set, &plain, name) - named(set, &turned, &other)).abs() < 5e-3, "{name}");
    }
}

#[test]
fn a_node_is_the_mean_of_its_four_cells() {
    let found = Frame::of_photograph(random_plane([32, 48], 2).view(), None).features(true, Sampling::Every);
    for node in 0..6 {
        let cells: Vec<usize> = (0..24).filter(|&cell| found.node(cell) == node).collect();
        assert_eq!(cells, [0, 1, 6, 7].map(|step| found.cell(node) + step));
        for (local, from) in
            FeatureSet::Photograph.local_sources().iter().flat_map(|&first| first..first + 16).enumerate()
        {
            let mean: f32 = cells.iter().map(|&cell| found.local.cell(cell)[local].exp() / 4.0).sum();
            assert_close(&[found.nodes.cell(node)[from]], &[mean.ln()], 2e-3);
        }
    }
}

#[test]
fn a_plain_photograph_is_blank_and_the_faintest_grain_is_not() {
    let image = random_plane(SHAPE, 3);
    let (plain, black) = (features(|_, _| 0.5), features(|_, _| 0.0));
    assert!(plain.blank.iter().chain(&black.blank).all(|&blank| blank));
    assert!(black.nodes.iter().all(|value| value.is_finite()));
    assert!(!features(|y, x| 0.5 + 0.001 * image.row(y)[x]).blank.contains(&true));
}

#[test]
fn colour_is_a_ratio_to_luminance_whatever_the_texture() {
    let (image, set) = (random_plane(SHAPE, 4), FeatureSet::Photograph);
    let half = binned(image.view());
    assert_close(
        &half,
        &grid([24, 24], |y, x| grid([2, 2], |i, j| image.row(2 * y + i)[2 * x + j] / 4.0).iter().sum()),
        1e-6,
    );
    let [red, blue] = [1.5, 0.4].map(|ratio| Plane::from_fn([24, 24], |y, x| ratio * half.row(y)[x]));
    let found =
        Frame::of_photograph(image.view(), Some([red.view(), blue.view()])).features(false, Sampling::Every);
    assert_close(
        &["r", "b", "r / b", "change of r"].map(|name| named(set, &found, name)),
        &[1.5, 0.4, 3.75, 0.01].map(f32::ln),
        0.01,
    );
}

#[test]
fn a_surface_keeps_relief_and_albedo_apart() {
    let (flat, grey, set) = (Plane::filled(SHAPE, 0.0), Plane::filled(SHAPE, 0.5), FeatureSet::Surface);
    let [shallow, deep] = [0.2, 0.6].map(|depth| {
        let p = Plane::from_fn(SHAPE, |_, x| depth * (TAU * x as f32 / 8.0).sin());
        let surface = Surface::new(p.view(), flat.view(), grey.view(), None).unwrap();
        Frame::of_surface(surface, None, Some(Plane::filled([24, 24], depth).view()))
            .unwrap()
            .features(true, Sampling::Every)
    });
    assert!(!deep.blank.contains(&true));
    let names = [
        "height, level 0, first derivative at 0 degrees",
        "albedo, level 0, first derivative at 0 degrees",
        "gloss",
    ];
    let ratios = names.map(|name| (named(set, &deep, name) - named(set, &shallow, name)).exp());
    assert_close(&ratios, &[3.0, 1.0, 0.62 / 0.22], 0.05);
}

#[test]
fn sources_and_groups_point_at_the_features_that_they_name() {
    for (set, planes) in
        [(FeatureSet::Photograph, &["luminance"][..]), (FeatureSet::Surface, &["albedo", "height"])]
    {
        let names = set.names();
        let energies = planes.iter().flat_map(|plane| {
            [0, 1].map(|level| format!("{plane}, level {level}, first derivative at 0 degrees"))
        });
        let local: Vec<&str> = set.local_sources().iter().map(|&at| names[at].as_str()).collect();
        assert_eq!(local, energies.chain(["r".into()]).collect::<Vec<_>>());
        assert_eq!(names.len(), set.depth());
        for plane in planes {
            assert!(set.novelty_sources().any(|at| names[at].starts_with(plane)));
        }
        assert!(set.novelty_sources().all(|at| set.group(at + 15) == Group::Texture));
        for (feature, name) in names.iter().enumerate() {
            let tone = if name == "shade" || name == "gloss" { Group::Shade } else { Group::Colour };
            assert_eq!(set.group(feature), if name.contains("level") { Group::Texture } else { tone });
        }
    }
}

#[test]
fn an_even_surface_is_blank_only_if_it_is_black() {
    let (shape, grain) = ([48, 80], random_plane([48, 80], 5));
    let flat = Plane::filled(shape, 0.0);
    for (albedo, is_blank) in [(0.0, true), (1e-18, false)] {
        let albedo = Plane::filled(shape, albedo);
        let surface = Surface::new(grain.view(), flat.view(), albedo.view(), None).unwrap();
        let found = Frame::of_surface(surface, None, None).unwrap().features(true, Sampling::Every);
        assert_eq!(found.blank, [is_blank; 6 * 10]);
    }
}

#[test]
fn a_lamp_that_falls_off_across_the_frame_hardly_changes_the_features_of_texture() {
    let grain = random_plane([112, 336], 0);
    let [even, uneven] = [0.0, 0.005].map(|falloff| {
        let image = Plane::from_fn([112, 336], |y, x| grain.row(y)[x] * (falloff * x as f32).exp());
        Frame::of_photograph(image.view(), None).features(false, Sampling::Every)
    });
    // The two finest levels. At the coarser ones, the falloff is a gradient like any other.
    for node in [3 * 21 + 4, 3 * 21 + 16] {
        assert_close(&wide(&uneven, node)[..32], &wide(&even, node)[..32], 0.15);
    }
}
