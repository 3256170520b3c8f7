//! Copies of a piece as another camera or another rig would have seen it. They state what the recognizer bears.

use fastrand::Rng;

use super::piece::{Content, Kind, OwnedPiece, Piece};
use crate::features::patches::STEEPEST;
use crate::filter::resample::zoomed;
use crate::filter::{blurred, turn};
use crate::image::{Border, Encoding, Image, Levels, Light, Plane, Shape, Stack, View, Window};
use crate::runtime::error::Result;
use crate::runtime::simd::*;
use crate::source::{Acquisition, Capture, Lamp, Recovery, cut, fill_outside};
use crate::stats::random::noise;
use crate::surface::{Relief, Shadows, Surface, height, render};

/// One thing that may change after training.
#[derive(Debug, Clone, Copy)]
pub(super) enum Change {
    /// Counter-clockwise in degrees. Features hardly change, but the square grid of pixels leaves a trace in them.
    Turn(f32),
    Zoom(f32),
    /// A Gaussian's sigma in pixels.
    Blur(f32),
    /// Its standard deviation, as a share of the mean.
    Noise(f32),
    /// What JPEG adds at wavelengths longer than its blocks, by rounding their means.
    Blocks(f32),
    /// The power that a photograph or an albedo is raised to.
    Contrast(f32),
    /// The factor on a surface's slopes.
    Depth(f32),
    /// A ring of so many lamps at this slant, whose shadows are printed on a surface.
    Rig(usize, f32),
}

use Change::*;

const OF_PHOTOGRAPHS: &[&[Change]] = &[
    &[Turn(45.0)],
    &[Turn(22.0), Zoom(0.8)],
    &[Turn(68.0), Zoom(1.25)],
    &[Zoom(0.9)],
    &[Zoom(1.12)],
    &[Blur(0.7)],
    &[Turn(45.0), Blur(1.3)],
    &[Noise(0.02)],
    &[Noise(0.04), Blocks(0.04)],
    &[Contrast(1.8)],
    &[Contrast(0.55)],
];
const OF_SURFACES: &[&[Change]] = &[
    &[Turn(45.0)],
    &[Turn(22.0), Zoom(0.8)],
    &[Zoom(1.25)],
    &[Blur(1.0)],
    &[Blur(1.9), Noise(0.005)],
    &[Noise(0.015)],
    &[Noise(0.045)],
    &[Noise(0.02), Blocks(0.04)],
    &[Contrast(0.7)],
    &[Depth(1.2)],
    &[Rig(3, 50.0)],
    &[Rig(4, 60.0)],
];

/// The width of JPEG's blocks of 8 pixels, as a Gaussian's sigma.
const BLOCK_SIGMA: f32 = 2.3;
/// The noise of a normal's three parts, under the usual lamps.
const NOISE_OF_NORMALS: [f32; 3] = [1.0, 1.0, 0.5];
/// On each side of a region, as a share of its longer side: what a turn or a zoom brings into it.
const MARGIN: f32 = 0.25;
/// In degrees, from one region to the next. The golden section of a quarter turn spreads any number of them evenly.
const FURTHER_TURN: f32 = 55.6;
/// In pixels: how far the filter of a zoom reads.
const ZOOM_REACH: usize = 5;
/// As a share of the mean. Resampling rings, and may leave a dark pixel nothing to divide by.
const DARKEST: f32 = 1e-3;

/// The changes that make each copy.
pub(super) fn recipes(kind: Kind) -> &'static [&'static [Change]] {
    if kind == Kind::Surface { OF_SURFACES } else { OF_PHOTOGRAPHS }
}

/// A `region` of a piece after some `changes`, without colour. Each `number` has its own noise and turn.
pub(super) fn copy(piece: &Piece, region: &Window, changes: &[Change], number: usize) -> Result<OwnedPiece> {
    let shape = region.each_ref().map(ExactSizeIterator::len);
    let is_moved = changes.iter().any(|change| matches!(change, Turn(_) | Zoom(_)));
    let margin = if is_moved { (MARGIN * shape[0].max(shape[1]) as f32) as usize } else { 0 };
    let (mut copy, mut rng) = (Linear::cut(piece, region, margin), Rng::with_seed(number as u64));
    for (index, &change) in changes.iter().enumerate() {
        // A turn keeps as much as a later zoom reads, with an even rim so that the centre stays.
        let shape = match changes.get(index + 1) {
            Some(Zoom(zoom)) => shape.map(|len| {
                len + 2 * ((len as f32 * (zoom.recip() - 1.0) / 2.0).max(0.0) as usize + ZOOM_REACH)
            }),
            _ => shape,
        };
        let change =
            if let Turn(degrees) = change { Turn(degrees + FURTHER_TURN * number as f32) } else { change };
        copy = copy.changed(change, shape, &mut rng)?;
    }
    let content = match copy.content {
        Content::Surface(normals) => Content::Surface(slopes_and_albedo(&normals)),
        photograph => photograph,
    };
    Ok(OwnedPiece { content, mask: copy.mask, chroma: None })
}

/// The luminance of a surface under each light, with cast shadows.
pub(super) fn rendered(surface: Surface, lights: &[Light]) -> Result<Vec<Plane>> {
    let mut heights = Plane::scratch(surface.shape());
    // Holes hold ordinary slopes, and integration without a mask is many times as quick.
    height(Surface { mask: None, ..surface }, &mut heights)?;
    let relief = Relief::new(heights.view(), surface.mask);
    let under = |&light: &Light| {
        let mut luminance = Plane::scratch(surface.shape());
        render(surface, light, Shadows::Cast(&relief), &mut luminance).map(|()| luminance)
    };
    lights.iter().map(under).collect()
}

/// Planes that blur as photographs do, of which the last has a mean of 1. For a surface they are the albedo times
/// the unit normal, but for signs.
struct Linear {
    content: Content<Plane>,
    mask: Option<Vec<bool>>,
}

impl Linear {
    /// With a `margin`, which is outside the mask where the piece ends.
    fn cut(piece: &Piece, region: &Window, margin: usize) -> Self {
        let corner = region.each_ref().map(|span| span.start as isize - margin as isize);
        let (shape, [rows, cols]) = (region.each_ref().map(|span| span.len() + 2 * margin), piece.shape());
        let is_inside = |at: usize| {
            let y = (at / shape[1]).wrapping_add_signed(corner[0]);
            let x = (at % shape[1]).wrapping_add_signed(corner[1]);
            y < rows && x < cols && piece.mask.is_none_or(|mask| mask[y * cols + x])
        };
        let mask = match margin {
            0 => cut(piece.mask, cols, region),
            _ => Some((0..shape[0] * shape[1]).map(is_inside).collect()),
        };
        let content =
            match piece.content.map(|&plane| Image::from(plane).read(corner, shape, Border::Reflect)) {
                Content::Surface(fields) => Content::Surface(scaled_normals(&fields)),
                photograph => photograph,
            };
        let mean = content.planes().last().expect("there is a plane").view().mean() as f32;
        Self { content: content.map(|plane| times(plane, mean.max(f32::MIN_POSITIVE).recip())), mask }
    }

    /// What moves the planes also cuts them to `shape`.
    fn changed(self, change: Change, shape: Shape, rng: &mut Rng) -> Result<Self> {
        let content = match (change, &self.content) {
            (Turn(degrees), _) => return Ok(self.turned(degrees, shape)),
            (Zoom(zoom), _) => return Ok(self.moved(|plane| zoomed(plane, zoom, shape))),
            (Blur(sigma), content) => content.map(|plane| blurred(plane.view(), sigma)),
            (Noise(level), _) => self.noisy(level, None, rng),
            (Blocks(level), _) => self.noisy(level, Some(BLOCK_SIGMA), rng),
            (Contrast(power), Content::Photograph(luminance)) => {
                Content::Photograph(raised(luminance, power))
            }
            (_, Content::Photograph(_)) => unreachable!("a photograph has no relief to change"),
            (_, Content::Surface(normals)) => {
                let [p, q, albedo] = slopes_and_albedo(normals);
                Content::Surface(scaled_normals(&match change {
                    Rig(lamps, slant) => recovered_again([p, q, albedo], self.mask.as_deref(), lamps, slant)?,
                    Depth(factor) => [times(&p, factor), times(&q, factor), albedo],
                    Contrast(power) => [p, q, raised(&albedo, power)],
                    _ => unreachable!("the others are the same for both kinds"),
                }))
            }
        };
        Ok(Self { content, ..self })
    }

    fn moved(&self, resample: impl Fn(View) -> Plane) -> Self {
        let shape = self.content.planes()[0].shape();
        let moved_mask = |mask: &Vec<bool>| {
            let cover = resample(Plane::from_fn(shape, |y, x| mask[y * shape[1] + x].into()).view());
            cover.iter().map(|&cover| cover > 0.5).collect()
        };
        let mask = self.mask.as_ref().filter(|mask| mask.contains(&false)).map(moved_mask);
        Self { content: self.content.map(|plane| resample(plane.view())), mask }
    }

    fn turned(&self, degrees: f32, shape: Shape) -> Self {
        let mut turned = self.moved(|plane| {
            let mut out = Plane::scratch(shape);
            turn(plane, degrees, Border::Reflect, shape, &mut out);
            out
        });
        if let Content::Surface([right, up, _]) = &mut turned.content {
            let (sin, cos) = degrees.to_radians().sin_cos();
            for (x, y) in right.iter_mut().zip(up.iter_mut()) {
                (*x, *y) = (*x * cos - *y * sin, *x * sin + *y * cos);
            }
        }
        turned
    }

    /// With white noise of this `level`, which may be blurred by `sigma` first.
    fn noisy(&self, level: f32, sigma: Option<f32>, rng: &mut Rng) -> Content<Plane> {
        let mut levels = NOISE_OF_NORMALS.iter().map(|share| share * level);
        self.content.map(|plane| {
            let mut field = Plane::scratch(plane.shape());
            field.chunks_mut(plane.cols).for_each(|row| row.copy_from_slice(noise(rng, row.len())));
            let mut field = sigma.map(|sigma| blurred(field.view(), sigma)).unwrap_or(field);
            let level = levels.next().expect("there are three planes at most");
            each_lane!(&mut field, noise, |plane| noise.mul_add(level, plane));
            field
        })
    }
}

fn times(plane: &Plane, factor: f32) -> Plane {
    let mut out = Plane::scratch(plane.shape());
    each_lane!(&mut out, |plane| plane * factor);
    out
}

fn raised(plane: &Plane, power: f32) -> Plane {
    let mut out = Plane::scratch(plane.shape());
    each_lane!(&mut out, |plane| exp(ln(plane.max(DARKEST)) * power));
    out
}

fn scaled_normals([p, q, albedo]: &[Plane; 3]) -> [Plane; 3] {
    let [mut x, mut y, mut z] = [(); 3].map(|()| Plane::scratch(p.shape()));
    each_lane!(&mut z, |p, q, albedo| albedo * inverse_root(p * p + q * q + 1.0));
    each_lane!(&mut x, |p, z| p * z);
    each_lane!(&mut y, |q, z| q * z);
    [x, y, z]
}

fn slopes_and_albedo([x, y, z]: &[Plane; 3]) -> [Plane; 3] {
    let [mut p, mut q, mut albedo] = [(); 3].map(|()| Plane::scratch(z.shape()));
    for (slope, across) in [(&mut p, x), (&mut q, y)] {
        each_lane!(slope, |across, z| (across / z.max(DARKEST)).max(-STEEPEST).min(STEEPEST));
    }
    each_lane!(&mut albedo, |x, y, z| root(x * x + y * y + z * z));
    [p, q, albedo]
}

/// What stereo makes of a surface's photographs under a ring of `lamps`.
fn recovered_again(
    [p, q, albedo]: [Plane; 3],
    mask: Option<&[bool]>,
    lamps: usize,
    slant: f32,
) -> Result<[Plane; 3]> {
    /// Keeps the photographs below white.
    const EXPOSURE: f32 = 0.1;
    let lamps: Vec<Lamp> =
        (0..lamps).map(|i| Lamp::new(360.0 * (i as f64 + 0.5) / lamps as f64, slant.into())).collect();
    let (lights, albedo): (Vec<Light>, _) =
        (lamps.iter().map(Lamp::direction).collect(), times(&albedo, EXPOSURE));
    let photographs = rendered(Surface::new(p.view(), q.view(), albedo.view(), mask)?, &lights)?;
    let levels: Vec<f32> = photographs.iter().flat_map(|plane| plane.iter().copied()).collect();
    let stack = Stack::new(Levels::F32(&levels), lamps.len(), p.shape(), Encoding::LINEAR)?;
    let how = Recovery { gains: false, ..Recovery::MATTE };
    let mut fields = Capture::new(stack, &lamps, Acquisition::default(), None)?.recover(how)?.fields;
    fields.iter_mut().for_each(|field| fill_outside(field, mask));
    fields[2] = times(&fields[2], EXPOSURE.recip());
    Ok(fields)
}
