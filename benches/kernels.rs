//! Each kernel, from Rust. `run.py` writes the inputs and sets `RAKELIGHT_BENCH_INPUT`; without it they are made here.

use std::time::Duration;

use criterion::{Criterion, criterion_group, criterion_main};
use ndarray::{Array2, Array3, ArrayView2};
use rakelight_core::classes::Learner;
use rakelight_core::features::{CELL, FeatureSet, spectra};
use rakelight_core::filter::{GaborBank, gaussian};
use rakelight_core::image::{Encoding, Levels, Light, Stack};
use rakelight_core::recognize::Recognizer;
use rakelight_core::segment::{
    Classifier, Content, Labeller, Options, Outputs, Published, Query, Specimen, Subject,
};
use rakelight_core::source::{Acquisition, Source, SurfaceMaps};
use rakelight_core::stats::class_moments;
use rakelight_core::stereo::*;
use rakelight_core::surface::*;
use rakelight_core::{Border, Plane, Shape, View};
use rustfft::{FftPlanner, num_complex::Complex32};

const SHAPE: Shape = [1024, 1024];
const PIXELS: usize = SHAPE[0] * SHAPE[1];
const COUNT: usize = 50;

/// The first three are the thesis's; the rest wind outward. `inputs.py` has the same.
fn lights() -> Vec<Light> {
    let light = |k: usize| {
        if k < 3 {
            Light::new(90.0 * k as f32, 45.0)
        } else {
            Light::new(137.5 * k as f32, (20 + k * 7 % 50) as f32)
        }
    };
    (0..COUNT).map(light).collect()
}

fn photographs() -> Vec<f32> {
    if let Some(path) = std::env::var_os("RAKELIGHT_BENCH_INPUT") {
        return std::fs::read(path)
            .unwrap()
            .as_chunks()
            .0
            .iter()
            .map(|&bytes| f32::from_le_bytes(bytes))
            .collect();
    }
    let wave = |a: usize, b: usize| 0.4 * (a as f32 * 0.31 + 3.0 * (b as f32 * 0.07).sin()).sin();
    let fields =
        [Plane::from_fn(SHAPE, |y, x| wave(x, y)), Plane::from_fn(SHAPE, wave), Plane::filled(SHAPE, 0.7)];
    let mut all = vec![0.0; COUNT * PIXELS];
    for (light, image) in lights().into_iter().zip(all.chunks_mut(PIXELS)) {
        render(surface(&fields), light, Shadows::Own, image).unwrap();
    }
    all
}

fn surface(fields: &[Plane]) -> Surface<'_> {
    Surface::new(fields[0].view(), fields[1].view(), fields[2].view(), None).unwrap()
}

fn kernels(criterion: &mut Criterion) {
    let mut time = |name: &str, work: &mut dyn FnMut()| {
        criterion.bench_function(name, |bencher| bencher.iter(&mut *work));
    };
    let (levels, lights, light) = (photographs(), lights(), Light::new(30.0, 70.0));
    let image = View::try_from(ArrayView2::from_shape(SHAPE, &levels[..PIXELS]).unwrap()).unwrap();
    let (mut fields, mut valid) = ([(); 4].map(|_| Plane::filled(SHAPE, 0.0)), vec![0; PIXELS / 16]);
    let mut stereo = |count: usize, method: Method| {
        let stack =
            Stack::new(Levels::F32(&levels[..count * PIXELS]), count, SHAPE, Encoding::LINEAR).unwrap();
        let scene = Scene::new(stack, &lights[..count], None).unwrap();
        if method == Method::Robust {
            survey(&scene, true, true).unwrap();
        }
        let [p, q, albedo, residual] = &mut fields;
        let out = Fields {
            p,
            q,
            albedo,
            valid: &mut valid,
            residual: if count > 3 { residual } else { &mut [] },
            ..Fields::default()
        };
        recover(&scene, method, out).unwrap();
    };
    for count in [12, 50] {
        time(&format!("least squares, {count} lights"), &mut || stereo(count, Method::LeastSquares));
        time(&format!("robust stereo, {count} lights"), &mut || stereo(count, Method::Robust));
    }
    time("three-light stereo", &mut || stereo(3, Method::Simple));
    stereo(3, Method::Simple);

    let (whole, [mut z, mut out, mut other]) = (surface(&fields), [(); 3].map(|_| Plane::scratch(SHAPE)));
    height(whole, &mut z).unwrap();
    let relief = Relief::new(z.view(), None);
    time("height", &mut || height(whole, &mut out).unwrap());
    time("render", &mut || render(whole, light, Shadows::None, &mut out).unwrap());
    for tilt in [30, 100] {
        let light = Light::new(tilt as f32, 70.0);
        time(&format!("cast shadows, tilt {tilt}"), &mut || {
            render(whole, light, Shadows::Cast(&relief), &mut out).unwrap()
        });
    }
    time("curvature", &mut || curvature(whole, &mut out, &mut other).unwrap());
    time("roughness", &mut || drop(roughness(whole, z.view(), Some(204.8))));
    time("spectra", &mut || drop(spectra(whole)));
    for sigma in [2, 12] {
        time(&format!("Gaussian, sigma {sigma}"), &mut || {
            gaussian(image.into(), sigma as f32, &mut out).unwrap()
        });
    }
    let (bank, mut features) = (GaborBank::thesis(Border::Wrap), Array3::zeros([12, SHAPE[0], SHAPE[1]]));
    time("Gabor features", &mut || bank.features(image.into(), features.view_mut()).unwrap());
    let samples = ArrayView2::from_shape([PIXELS, 12], &levels[..12 * PIXELS]).unwrap();
    let classes: Vec<i64> = (0..PIXELS).map(|row| (4 * row / PIXELS) as i64).collect();
    time("covariance by class", &mut || drop(class_moments(samples, Some(&classes), 4)));

    let crops = [0, 256, 512, 768]
        .map(|at| fields.each_ref().map(|field| field.view().crop(at..at + 256, at..at + 256)));
    let pieces = crops.each_ref().map(|crop| surface(crop));
    let published = Published::from_surfaces(&pieces.map(|piece| vec![piece]), light).unwrap();
    let published = published.with_mean(image.mean() as f32);
    let specimens = pieces.map(|piece| {
        vec![Specimen { surface: Some(piece), stereo_lights: lights[..3].to_vec(), ..Specimen::default() }]
    });
    let options = Options { set: FeatureSet::Photograph, any_rotation: false, colour: false };
    let classifier = Classifier::train(&specimens, options).unwrap();
    let subject = Subject::new(Content::Photographs(vec![image.into()]), None).unwrap();
    let mut time_segmenter = |name: &str, cell: usize, segment: &dyn Fn(Outputs)| {
        let mut labels = Array2::zeros(SHAPE);
        let [mut confidence, mut novelty] = [(); 2].map(|_| Array2::zeros(SHAPE.map(|len| len / cell)));
        time(&format!("segment, {name}"), &mut || {
            segment(Outputs {
                labels: labels.view_mut(),
                confidence: confidence.view_mut(),
                novelty: novelty.view_mut(),
            })
        });
    };
    time_segmenter("gonzalez2002", published.cell(), &|out| published.segment(image.into(), out).unwrap());
    time_segmenter("default", CELL, &|out| {
        classifier.segment(&subject, Query { light: Some(lights[0]), ..Query::default() }, out).unwrap();
    });
    let sources =
        pieces.map(|piece| [Source::Surface(SurfaceMaps::new(piece, Acquisition::default()).unwrap())]);
    let names: Vec<String> = (0..sources.len()).map(|class| class.to_string()).collect();
    let classes: Vec<_> = names.iter().zip(&sources).map(|(name, source)| (&name[..], &source[..])).collect();
    for method in ["default", "wu2003"] {
        let model = Recognizer::new(method.parse().unwrap()).extended(&classes).unwrap();
        time(&format!("recognize 256 px, {method}"), &mut || drop(model.recognize(&sources[0][0], 0.0)));
    }

    // One transform in the first cache: the rate that bounds the pipelines.
    let plan = FftPlanner::new().plan_fft_forward(512);
    let [mut values, mut result] = [(); 2].map(|_| vec![Complex32::ZERO; 512]);
    let mut scratch = vec![Complex32::ZERO; plan.get_outofplace_scratch_len()];
    time("FFT of 512", &mut || plan.process_outofplace_with_scratch(&mut values, &mut result, &mut scratch));
}

criterion_group! {
    name = benches;
    config = Criterion::default().sample_size(15).warm_up_time(Duration::from_millis(200)).measurement_time(Duration::from_millis(700));
    targets = kernels
}
criterion_main!(benches);
