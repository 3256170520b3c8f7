//! A piece of a material as the user gave it, and made ready to be cut up and lit.

use fastrand::Rng;

use super::options::Options;
use super::subject::add_gloss;
use crate::features::frame::FeatureSet;
use crate::filter::binned;
use crate::filter::blurred;
use crate::image::{Border, Image, Light, Plane, Shape, View};
use crate::runtime::error::{Error, Result, expect_range, expect_shape};
use crate::runtime::simd::*;
use crate::stats::random::index;
use crate::stereo::Geometry;
use crate::surface::{Surface, bounded, height};

/// The smallest square, in pixels, whose area a specimen must have.
const SMALLEST: usize = 12;
/// In pixels. The slower part of a height is unreliable, and must throw no shadows.
const TREND_SIGMA: f32 = 48.0;

/// A crop of a surface, of its photographs, or of both. All planes have one shape.
#[derive(Clone, Default)]
pub struct Specimen<'a> {
    /// What stereo recovered.
    pub surface: Option<Surface<'a>>,
    /// The lights that it was recovered from, if they are known.
    pub stereo_lights: Vec<Light>,
    /// Real photographs.
    pub photographs: Vec<Image<'a>>,
    /// The light of each of them, or none.
    pub lights: Vec<Light>,
    /// Red and blue over luminance.
    pub chroma: Option<[View<'a>; 2]>,
    /// True on the pixels to learn from.
    pub mask: Option<&'a [bool]>,
    /// The size of its pixels over that of the model's; `None` is 1.
    pub scale: Option<f32>,
}

/// The planes of a recovered surface.
pub(super) struct Fields {
    pub p: Plane,
    pub q: Plane,
    pub albedo: Plane,
    /// Without its slow part. Only photographs need it, for their shadows.
    pub height: Plane,
    /// The strength, the roughness and the indirect light of its gloss.
    pub gloss: Option<[Plane; 3]>,
    pub mean_albedo: f32,
    geometry: Option<Geometry>,
}

impl Fields {
    /// Whether stereo predicts the opposite light clearly better, as it does with three lamps on one side.
    pub fn prefers_opposite(&self, light: Light) -> bool {
        const CLEARLY: f32 = 1.5;
        let opposite = Light::new(light.tilt() + 180.0, light.slant());
        self.geometry.as_ref().is_some_and(|rig| rig.leverage(light) > CLEARLY * rig.leverage(opposite))
    }
}

/// A specimen without holes.
pub(super) struct Piece {
    pub shape: Shape,
    /// The number of pixels that are its own.
    pub area: usize,
    pub scale: f32,
    pub fields: Option<Fields>,
    pub photographs: Vec<(Plane, Option<Light>)>,
    /// These have half the rows and columns.
    pub chroma: Option<[Plane; 2]>,
}

impl Piece {
    pub fn new(specimen: &Specimen, options: Options) -> Result<Self> {
        let shape = specimen.shape()?;
        let scale = specimen.scale.unwrap_or(1.0);
        expect_range("a specimen's scale", scale.into(), (0.1..=10.0).contains(&scale), "from 0.1 to 10")?;
        let area = specimen.area();
        if area < SMALLEST * SMALLEST {
            return Err(Error::TooSmall { what: "the sample", side: SMALLEST });
        }
        let sources = specimen.mask.map(|mask| patchwork(mask, shape));
        let filled = |plane: View| match &sources {
            Some(sources) => Plane::from_fn(shape, |y, x| plane.values[sources[y * shape[1] + x] as usize]),
            None => plane.to_plane(),
        };
        let fields = specimen.surface.map(|surface| {
            let [mut p, mut q, mut albedo] = [surface.p, surface.q, surface.albedo].map(filled);
            [&mut p, &mut q].into_iter().for_each(|slopes| each_lane!(slopes, slope, || bounded(slope)));
            let mut gloss =
                surface.gloss.map(|gloss| [gloss.strength, gloss.roughness, gloss.indirect].map(filled));
            let mut relief =
                Plane::scratch(if options.set == FeatureSet::Photograph { shape } else { [0, 0] });
            if options.set == FeatureSet::Photograph {
                height(Surface::new(p.view(), q.view(), albedo.view(), None)?, &mut relief)?;
                let trend = blurred(relief.view(), TREND_SIGMA);
                each_lane!(&mut relief, whole, |trend| whole - trend);
            } else if let Some([strength, ..]) = gloss.take() {
                add_gloss(&mut albedo, strength.view());
            }
            let (mean_albedo, geometry) =
                (albedo.view().mean() as f32, Geometry::new(&specimen.stereo_lights).ok());
            Ok(Fields { p, q, albedo, height: relief, gloss, mean_albedo, geometry })
        });
        let wanted = if options.set == FeatureSet::Photograph { specimen.photographs.len() } else { 0 };
        let photographs = specimen.photographs[..wanted].iter().enumerate().map(|(k, image)| {
            (filled(image.read([0, 0], shape, Border::Reflect).view()), specimen.lights.get(k).copied())
        });
        let (fields, photographs) = (fields.transpose()?, photographs.collect::<Vec<_>>());
        // Bright pixels give most of the colour that a group of them shows.
        let brightness = fields.as_ref().map_or_else(|| &photographs[0].0, |fields| &fields.albedo);
        let chroma = specimen.chroma.filter(|_| options.colour).map(|planes| {
            planes.map(|plane| {
                let (mut channel, total) = (filled(plane), binned(brightness.view()));
                each_lane!(&mut channel, ratio, |brightness| ratio * (brightness + 1e-20));
                let mut half = binned(channel.view());
                each_lane!(&mut half, channel, |total| channel / (total + 1e-20));
                half
            })
        });
        Ok(Self { shape, area, scale, fields, photographs, chroma })
    }
}

impl Specimen<'_> {
    /// The number of pixels to learn from.
    pub(super) fn area(&self) -> usize {
        let whole = self.shape().map_or(0, |[rows, cols]| rows * cols);
        self.mask.map_or(whole, |mask| mask.iter().filter(|&&own| own).count())
    }

    /// Differs between any two real specimens. It starts with the contrast, in which materials lie far apart, so
    /// that noise seldom changes their order.
    pub(super) fn sorting_key(&self) -> Vec<u64> {
        let photographs =
            self.photographs.iter().map(|image| image.read([0, 0], image.shape(), Border::Reflect));
        let of_surface = self.surface.iter().flat_map(|surface| [surface.p, surface.q, surface.albedo]);
        let describe = |plane: View| {
            let (mean, square) = (plane.mean(), dot(plane.values, plane.values) / plane.values.len() as f64);
            [square - mean * mean, mean].map(f64::to_bits)
        };
        let planes = of_surface.chain(self.chroma.into_iter().flatten()).map(describe);
        photographs
            .map(|plane| describe(plane.view()))
            .chain(planes)
            .flatten()
            .chain([self.area() as u64])
            .collect()
    }

    fn shape(&self) -> Result<Shape> {
        let of_images = self.photographs.iter().map(Image::shape);
        let mut shapes = self.surface.iter().map(Surface::shape).chain(of_images);
        let shape = shapes.next().ok_or(Error::Empty("the specimen"))?;
        for other in shapes.chain(self.chroma.iter().flatten().map(View::shape)) {
            expect_shape("a plane of the specimen", &other, &shape)?;
        }
        let pixels = shape[0] * shape[1];
        expect_shape("the mask", &[self.mask.map_or(pixels, <[bool]>::len)], &[pixels])?;
        Ok(shape)
    }
}

/// For each pixel, one inside the mask to take its place. Holes are covered by shifted copies of the rest.
fn patchwork(mask: &[bool], [rows, cols]: Shape) -> Vec<u32> {
    const MISSING: u32 = u32::MAX;
    let mut sources: Vec<u32> =
        (0..).zip(mask).map(|(pixel, &own)| if own { pixel } else { MISSING }).collect();
    let (mut holes, own): (Vec<usize>, Vec<usize>) = (0..mask.len()).partition(|&pixel| !mask[pixel]);
    let mut rng = Rng::with_seed(0);
    while !holes.is_empty() {
        // This shift covers at least one hole, and with it all that the same shift brings from filled pixels.
        let (to, from) = (holes[index(&mut rng, holes.len())], own[index(&mut rng, own.len())]);
        let shift = (from + rows * cols - to) % (rows * cols);
        let found: Vec<u32> = holes.iter().map(|&hole| sources[(hole + shift) % (rows * cols)]).collect();
        holes.iter().zip(found).for_each(|(&hole, source)| sources[hole] = source);
        holes.retain(|&hole| sources[hole] == MISSING);
    }
    sources
}
