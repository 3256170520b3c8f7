use fastrand::Rng;

use super::{square, steady};
use crate::features::FeatureSet;
use crate::image::{Light, Plane};
use crate::segment::montage::Conditions;
use crate::segment::montage::canvas::Canvas;
use crate::segment::montage::laying::Laying;
use crate::segment::montage::layout::Region;
use crate::segment::options::Options;
use crate::segment::specimen::{Piece, Specimen};
use crate::segment::tests::GREY;
use crate::surface::Surface;
use crate::testing::{assert_close, mean_and_spread};

/// The tilts and slants of the piece's photographs. The first three lit its stereo, all from the upper half.
const TAKEN: [(f32, f32); 4] = [(0.0, 45.0), (90.0, 45.0), (180.0, 45.0), (90.0, 80.0)];

/// A small square in the corner of a montage, with a piece that is one sloping facet, even in every map.
struct Scene {
    piece: Piece,
    region: Region,
    options: Options,
    conditions: Conditions,
}

impl Scene {
    fn new(options: Options, conditions: Conditions) -> Self {
        let maps = [0.3, -0.2, 0.5, 3.0, 1.0].map(|value| Plane::filled([16, 16], value));
        let [p, q, albedo, red, blue] = maps.each_ref().map(Plane::view);
        let lights = TAKEN.map(|(tilt, slant)| Light::new(tilt, slant));
        let specimen = Specimen {
            surface: Surface::new(p, q, albedo, None).ok(),
            stereo_lights: lights[..3].to_vec(),
            photographs: vec![albedo.into(); 4],
            lights: lights.to_vec(),
            chroma: Some([red, blue]),
            ..Specimen::default()
        };
        let mut piece = Piece::new(&specimen, options).unwrap();
        // So that nothing casts a shadow.
        piece.fields.as_mut().unwrap().height.fill(0.0);
        Self { piece, region: square(4), options, conditions }
    }

    fn laying(&self) -> Laying<'_> {
        Laying {
            piece: &self.piece,
            region: &self.region,
            options: self.options,
            conditions: &self.conditions,
        }
    }

    /// The mean and the spread of `read`, over many canvases that the piece is laid on.
    fn moments(&self, read: impl Fn(&Canvas) -> f32) -> [f32; 2] {
        let mut rng = Rng::with_seed(0);
        let mut canvas = Canvas::plain(self.options, &mut rng);
        let draw = |_| {
            assert!(self.laying().lay(&mut canvas, &mut rng).unwrap().1);
            read(&canvas)
        };
        mean_and_spread(&(0..400).map(draw).collect::<Vec<_>>())
    }
}

#[test]
fn at_any_rotation_a_photograph_turns_to_the_light_and_a_surface_turns_freely() {
    let scene = Scene::new(Options { any_rotation: true, ..GREY }, steady(Light::new(200.0, 45.0)));
    let mut rng = Rng::with_seed(0);
    assert_close(&[scene.laying().turn(Some(Some(Light::new(30.0, 45.0))), &mut rng)], &[170.0], 1e-3);
    let turns: Vec<f32> = (0..2000).map(|_| scene.laying().turn(None, &mut rng)).collect();
    assert_close(&mean_and_spread(&turns), &[180.0, 360.0 / 12f32.sqrt()], 6.0);
}

#[test]
fn a_photograph_stands_for_a_light_within_twenty_degrees_after_the_turns_that_are_allowed() {
    let any_rotation = Options { any_rotation: true, ..GREY };
    for (options, (tilt, slant), prefers_photographs, expected) in [
        (GREY, (10.0, 50.0), true, &[0, 2][..]),
        (GREY, (270.0, 62.0), true, &[1, 3]),
        (GREY, (90.0, 66.0), true, &[3]),
        (GREY, (45.0, 45.0), true, &[]),
        (GREY, (0.0, 45.0), false, &[]),
        (any_rotation, (45.0, 26.0), true, &[0, 1, 2]),
        (any_rotation, (45.0, 66.0), true, &[3]),
    ] {
        let scene =
            Scene::new(options, Conditions { prefers_photographs, ..steady(Light::new(tilt, slant)) });
        let (laying, mut rng) = (scene.laying(), Rng::with_seed(0));
        let drawn: Vec<Light> = (0..40).filter_map(|_| laying.real_photograph(&mut rng)?.1).collect();
        let used = (0..4).filter(|&k| drawn.contains(&Light::new(TAKEN[k].0, TAKEN[k].1)));
        assert_eq!(used.collect::<Vec<_>>(), expected, "{tilt}, {slant}");
    }
}

#[test]
fn depth_and_size_vary_a_little_about_the_pieces_scale_and_the_cameras_zoom() {
    let conditions = Conditions { zoom: 1.2, ..steady(Light::new(0.0, 45.0)) };
    let mut scene = Scene::new(Options { set: FeatureSet::Surface, any_rotation: true, ..GREY }, conditions);
    let depth = scene.moments(|canvas| canvas.slopes.as_ref().map(|[p, q]| p[0].hypot(q[0]).ln()).unwrap());
    assert!((depth[0] - f32::hypot(0.3, 0.2).ln()).abs() < 0.02 && depth[1] > 0.0);

    // The slopes now tell the place in the piece, times the depth, whose spread adds to that of the size.
    scene.options.any_rotation = false;
    (scene.piece.scale, scene.piece.shape, scene.region) = (1.5, [64, 64], square(12));
    let fields = scene.piece.fields.as_mut().unwrap();
    (fields.p, fields.q) = (Plane::from_fn([64, 64], |_, x| x as f32), Plane::filled([64, 64], 0.0));
    fields.albedo = Plane::filled([64, 64], 0.5);
    let size = scene.moments(|canvas| {
        let length = |x: usize| canvas.slopes.as_ref().map(|[p, q]| p[x].hypot(q[x])).unwrap();
        (11.0 / (length(11) - length(0)).abs()).ln()
    });
    assert!((size[0] - 1.8f32.ln()).abs() < 0.02 && size[1] > depth[1]);
}

#[test]
fn a_real_photograph_is_turned_half_round_just_when_that_brings_its_lamp_to_the_montages() {
    for (tilt, expected) in [(100.0, 0.0), (260.0, 180.0)] {
        let (scene, mut rng) = (Scene::new(GREY, steady(Light::new(tilt, 45.0))), Rng::with_seed(0));
        let mut turns = (0..100).map(|_| scene.laying().turn(Some(Some(Light::new(90.0, 45.0))), &mut rng));
        assert!(turns.all(|turn| (turn - expected).abs() < 20.0));
    }
}

#[test]
fn hue_varies_about_the_pieces_own_under_the_cameras_cast() {
    let scene = Scene::new(
        Options { colour: true, ..GREY },
        Conditions { cast: [0.0, 0.4], ..steady(Light::new(0.0, 45.0)) },
    );
    let ratios =
        [0, 1].map(|channel| scene.moments(|canvas| canvas.chroma.as_ref().unwrap()[channel][0].ln())[0]);
    assert_close(&ratios, &[3f32.ln(), 0.4], 0.02);
}
