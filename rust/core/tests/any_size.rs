//! Seeded properties of the kernels at awkward sizes. Debug builds fill scratch memory with NaN, so a read
//! before a write shows here as a value that is not finite.

use std::sync::LazyLock;

use ndarray::{Array2, Array3};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rakelight_core::classes::Learner;
use rakelight_core::features::{CELL, FeatureSet};
use rakelight_core::filter::{GaborBank, gaussian};
use rakelight_core::image::{Encoding, Levels, Light, Stack};
use rakelight_core::recognize::Recognizer;
use rakelight_core::segment::{
    Classifier, Content, Labeller, Options, Outputs, Published, Query, Specimen, Subject,
};
use rakelight_core::source::{Acquisition, Source, SurfaceMaps};
use rakelight_core::stereo::*;
use rakelight_core::surface::*;
use rakelight_core::{Border, Plane, Shape};

/// Uniform in `-0.5..0.5`.
fn noise(shape: Shape, seed: usize) -> Plane {
    Plane::from_fn(shape, |y, x| {
        let bits = ((y * shape[1] + x) as u64 ^ (seed as u64) << 32).wrapping_mul(0x9E37_79B9_7F4A_7C15);
        ((bits ^ bits >> 29).wrapping_mul(0xBF58_476D_1CE4_E5B9) >> 40) as f32 / (1 << 24) as f32 - 0.5
    })
}

fn fields(shape: Shape, seed: usize) -> [Plane; 3] {
    [noise(shape, seed), noise(shape, seed + 1), Plane::filled(shape, 0.7)]
}

fn surface(fields: &[Plane; 3]) -> Surface<'_> {
    Surface::new(fields[0].view(), fields[1].view(), fields[2].view(), None).unwrap()
}

fn shapes(longest: usize) -> impl Strategy<Value = Shape> {
    [1..longest, 1..longest]
}

fn largest_gap(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(a, b)| (a - b).abs()).max_by(f32::total_cmp).unwrap()
}

/// In colour it trains quickest.
static CLASSIFIER: LazyLock<Classifier> = LazyLock::new(|| {
    let (known, neutral) = ([0, 2].map(|seed| fields([64, 70], seed)), Plane::filled([64, 70], 1.0));
    let classes = known.each_ref().map(|each| {
        vec![Specimen {
            surface: Some(surface(each)),
            chroma: Some([neutral.view(); 2]),
            ..Specimen::default()
        }]
    });
    Classifier::train(&classes, Options { set: FeatureSet::Photograph, any_rotation: false, colour: true })
        .unwrap()
});

proptest! {
    #![proptest_config(ProptestConfig { cases: 24, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn stereo_undoes_rendering(shape in shapes(90), count in 3usize..9, robust: bool) {
        let (truth, pixels) = (fields(shape, 0), shape[0] * shape[1]);
        let lights: Vec<Light> = (0..count).map(|k| Light::new((k * 360 / count) as f32, 35.0)).collect();
        let mut levels = vec![0.0; count * pixels];
        for (&light, image) in lights.iter().zip(levels.chunks_mut(pixels)) {
            render(surface(&truth), light, Shadows::Own, image).unwrap();
        }
        let stack = Stack::new(Levels::F32(&levels), count, shape, Encoding::LINEAR).unwrap();
        let [mut p, mut q, mut albedo] = [(); 3].map(|_| Plane::scratch(shape));
        let (valid, residual) = (&mut vec![0; pixels.div_ceil(16)], &mut vec![0.0; if count > 3 { pixels } else { 0 }]);
        let out = Fields { p: &mut p, q: &mut q, albedo: &mut albedo, valid, residual, ..Fields::default() };
        recover(&Scene::new(stack, &lights, None).unwrap(), if robust { Method::Robust } else { Method::LeastSquares }, out).unwrap();
        for (found, truth) in [p, q, albedo].iter().zip(&truth) {
            prop_assert!(largest_gap(found, truth) < 1e-4);
        }
    }

    #[test]
    fn shadows_only_darken(shape in shapes(90), tilt in 0f32..360.0, slant in 0f32..90.0) {
        let (fields, light) = (fields(shape, 3), Light::new(tilt, slant));
        let [mut z, mut own, mut cast] = [(); 3].map(|_| Plane::scratch(shape));
        height(surface(&fields), &mut z).unwrap();
        render(surface(&fields), light, Shadows::Own, &mut own).unwrap();
        render(surface(&fields), light, Shadows::Cast(&Relief::new(z.view(), None)), &mut cast).unwrap();
        prop_assert!(cast.iter().zip(&own[..]).all(|(&cast, &own)| (0.0..=own + 1e-6).contains(&cast)));
        prop_assert!(roughness(surface(&fields), z.view(), Some(8.0)).unwrap().sq.is_finite());
    }

    #[test]
    fn the_gaussian_keeps_the_mean(shape in shapes(150), sigma in 0f32..40.0) {
        let (image, mut smooth) = (noise(shape, 5), Plane::scratch(shape));
        gaussian(image.view().into(), sigma, &mut smooth).unwrap();
        prop_assert!((smooth.view().mean() - image.view().mean()).abs() < 1e-4);
    }

    #[test]
    fn gabor_features_scale_with_contrast_and_ignore_an_offset(shape in shapes(70), frequency in 0.02f32..0.5, smoothing in 0f32..30.0, wrap: bool) {
        let border = if wrap { Border::Wrap } else { Border::Reflect };
        let (bank, image) = (GaborBank::new(&[frequency], &[20.0, 200.0], [1.0, 45.0], smoothing, border).unwrap(), noise(shape, 7));
        let [plain, brighter] = [(1.0, 0.0), (3.0, 2.0)].map(|(gain, offset)| {
            let (image, mut out) = (Plane::from_fn(shape, |y, x| gain * image.row(y)[x] + offset), Array3::zeros([2, shape[0], shape[1]]));
            bank.features(image.view().into(), out.view_mut()).unwrap();
            out / gain
        });
        prop_assert!(largest_gap(plain.as_slice().unwrap(), brighter.as_slice().unwrap()) < 1e-4);
    }

    #[test]
    fn both_segmenters_label_every_pixel(shape in prop_oneof![shapes(100), [1usize..40, 1350usize..1650]], tilt in 0f32..360.0) {
        let (light, known, image) = (Light::new(tilt, 50.0), [0, 2].map(|seed| fields([64, 64], seed)), noise(shape, 9));
        let published = Published::from_surfaces(&known.each_ref().map(|each| vec![surface(each)]), light).unwrap();
        let (published, subject) = (published.with_mean(0.0), Subject::new(Content::Photographs(vec![image.view().into()]), None).unwrap());
        for (is_default, cell) in [(false, published.cell()), (true, CELL)] {
            let mut labels = Array2::from_elem(shape, 99);
            let [mut confidence, mut novelty] = [(); 2].map(|_| Array2::from_elem(shape.map(|len| len.div_ceil(cell)), f32::NAN));
            let out = Outputs { labels: labels.view_mut(), confidence: confidence.view_mut(), novelty: novelty.view_mut() };
            if is_default {
                CLASSIFIER.segment(&subject, Query { light: Some(light), ..Query::default() }, out).unwrap();
            } else {
                published.segment(image.view().into(), out).unwrap();
            }
            prop_assert!(labels.iter().all(|label| (-1..2).contains(label)));
            prop_assert!(confidence.iter().all(|chance| (0.0..=1.0).contains(chance)) && novelty.iter().all(|value| value.is_finite()));
        }
    }

    #[test]
    fn both_recognizers_tell_rough_from_smooth(shape in [64usize..150, 64usize..150]) {
        let scaled = |shape, seed, depth: f32| fields(shape, seed).map(|field| Plane::from_fn(shape, |y, x| depth * field.row(y)[x]));
        let (known, query) = ([0.3, 1.0].map(|depth| scaled([128, 128], 0, depth)), scaled(shape, 4, 1.0));
        let [smooth, rough, query] = [&known[0], &known[1], &query].map(|each| Source::Surface(SurfaceMaps::new(surface(each), Acquisition::default()).unwrap()));
        for method in ["default", "wu2003"] {
            let model = Recognizer::new(method.parse().unwrap()).extended(&[("smooth", &[smooth]), ("rough", &[rough])]).unwrap();
            let (class, chance) = model.recognize(&query, 0.0).unwrap().found.ranking[0];
            prop_assert!(class == 1 && chance > 0.5);
        }
    }
}
