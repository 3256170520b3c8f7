//! What is known of a camera and its lamps, and the corrections that follow from it.

use std::path::Path;

use ndarray::{Array2, Array3, Zip};
use serde::Deserialize;

use super::acquisition::{Acquisition, Lamp, Stated};
use crate::image::{Light, Response, Shape};
use crate::runtime::error::{Error, Result, expect_range, expect_shape};

/// The calibration of a camera and its lamps.
#[derive(Debug, Clone, Default)]
pub struct Rig {
    /// In the order in which they are photographed.
    pub lamps: Vec<Lamp>,
    /// Each lamp's brightness, about 1.
    pub gains: Option<Vec<f32>>,
    /// How evenly each lamp lit a white card, on a coarse grid from edge to edge.
    pub flat_field: Option<Array3<f32>>,
    /// Of the photographs that the flat field holds for.
    pub shape: Option<Shape>,
    /// The room's light as a share of one lamp's.
    pub ambient: f32,
    /// The linear value, from 0 to 1, that the sensor gives for no light.
    pub black_level: f64,
    /// What it knows of its camera.
    pub stated: Stated,
}

impl Rig {
    /// Opens the JSON file that `rakelight calibrate` writes.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let text = std::fs::read_to_string(path)
            .map_err(|error| Error::File(format!("{}: {error}", path.display())))?;
        let refusal = |cause| Error::Refused(format!("{}: is not a whole rig ({cause})", path.display()));
        // Editors on Windows put a byte order mark first.
        let file: RigFile = serde_json::from_str(text.trim_start_matches('\u{feff}'))
            .map_err(|error| refusal(error.to_string()))?;
        file.rig().map_err(|error| refusal(error.to_string()))
    }

    /// What stereo takes each light to be. The room lights the sample as a second lamp overhead would.
    pub fn vectors(&self) -> Vec<Light> {
        let vector = |(k, lamp): (usize, &Lamp)| {
            let Light([x, y, z]) = lamp.direction();
            Light([x, y, z + self.ambient / self.gain(k)])
        };
        self.lamps.iter().enumerate().map(vector).collect()
    }

    /// Gains and flat field as one grid for each lamp, for photographs of `shape`. `None` if it has neither.
    ///
    /// Stereo corrects for the distances of the lamps, so their falloff is taken out.
    pub fn falloff(&self, shape: Shape, pixel_size: Option<f64>) -> Result<Option<Array3<f32>>> {
        let Some(mut grids) = self.flat_field.clone() else {
            let gains = || Array3::from_shape_fn((self.lamps.len(), 1, 1), |(k, _, _)| self.gain(k));
            return Ok(self.gains.is_some().then(gains));
        };
        if let Some([rows, cols]) = self.shape.filter(|&own| own != shape) {
            return Err(Error::Refused(format!(
                "the rig's flat field is for photographs of ({rows}, {cols}) pixels, and these are ({}, {}); \
                 calibrate again at this size",
                shape[0], shape[1]
            )));
        }
        for (k, (mut grid, lamp)) in grids.outer_iter_mut().zip(&self.lamps).enumerate() {
            if let Some((pixel_size, distance)) = pixel_size.zip(lamp.distance) {
                let explained = falloff_on_a_plane(lamp, pixel_size / distance, grid.dim().into(), shape);
                Zip::from(&mut grid)
                    .and(&explained)
                    .for_each(|it, part| *it = (f64::from(*it) / part) as f32);
            }
            grid *= self.gain(k);
        }
        Ok(Some(grids))
    }

    fn gain(&self, lamp: usize) -> f32 {
        self.gains.as_ref().and_then(|gains| gains.get(lamp).copied()).unwrap_or(1.0)
    }
}

/// How bright a level plane is, over its middle, at `nodes` that run from edge to edge of an image of `shape`.
///
/// `nearness` is one over the lamp's distance in pixels. The inverse-square law gives two powers of the range to
/// the lamp, and Lambert's cosine the third.
pub fn falloff_on_a_plane(lamp: &Lamp, nearness: f64, nodes: Shape, shape: Shape) -> Array2<f64> {
    let from_middle = |axis: usize, node: usize| match nodes[axis] {
        1 => 0.0,
        count => (node as f64 / (count - 1) as f64 - 0.5) * (shape[axis] as f64 - 1.0) * nearness,
    };
    let [right, up, toward] = lamp.xyz();
    Array2::from_shape_fn(nodes, |(row, col)| {
        let squared_range =
            (right - from_middle(1, col)).powi(2) + (up + from_middle(0, row)).powi(2) + toward.powi(2);
        squared_range.max(f32::EPSILON.into()).powf(-1.5)
    })
}

/// As docs/formats.md describes it. A misspelt key would silently drop a correction, so it is refused.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RigFile {
    format: String,
    version: u32,
    lamps: Vec<LampEntry>,
    response: Option<Response>,
    white_level: Option<f64>,
    black_level: Option<f64>,
    ambient: Option<f32>,
    pixel_size: Option<f64>,
    shape: Option<Shape>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct LampEntry {
    tilt: f64,
    slant: f64,
    distance: Option<f64>,
    gain: Option<f32>,
    flat_field: Option<Vec<Vec<f32>>>,
}

impl RigFile {
    fn rig(self) -> Result<Rig> {
        let Self { format, version, lamps, response, white_level, pixel_size, shape, .. } = self;
        if format != "rakelight-rig" || !matches!(version, 1 | 2) {
            return Err(Error::Refused(format!("it has the format {format:?} in version {version}")));
        }
        let has_gains = lamps.iter().any(|lamp| lamp.gain.is_some());
        let rig = Rig {
            lamps: lamps
                .iter()
                .map(|it| Lamp { distance: it.distance, ..Lamp::new(it.tilt, it.slant) })
                .collect(),
            gains: has_gains.then(|| lamps.iter().map(|lamp| lamp.gain.unwrap_or(1.0)).collect()),
            flat_field: flat_field(&lamps)?,
            shape,
            ambient: self.ambient.unwrap_or(0.0),
            black_level: self.black_level.unwrap_or(0.0),
            stated: Stated { response, white_level, pixel_size },
        };
        rig.lamps.iter().try_for_each(Lamp::check)?;
        Acquisition { black_level: rig.black_level, ..Acquisition::default() }.stating(rig.stated).check()?;
        expect_range("ambient", rig.ambient.into(), (0.0..1.0).contains(&rig.ambient), "from 0 to below 1")?;
        for &factor in rig.gains.iter().flatten().chain(rig.flat_field.iter().flatten()) {
            expect_range("a gain or a flat field", factor.into(), factor > 0.0, "above 0")?;
        }
        Ok(rig)
    }
}

fn flat_field(lamps: &[LampEntry]) -> Result<Option<Array3<f32>>> {
    let grids: Vec<&Vec<Vec<f32>>> = lamps.iter().filter_map(|lamp| lamp.flat_field.as_ref()).collect();
    let Some(first) = grids.first() else { return Ok(None) };
    let shape = [lamps.len(), first.len(), first.first().map_or(0, Vec::len)];
    for grid in &grids {
        let cols = grid.iter().map(Vec::len).find(|&len| len != shape[2]).unwrap_or(shape[2]);
        expect_shape("the flat field", &[grids.len(), grid.len(), cols], &shape.map(|len| len.max(1)))?;
    }
    Ok(Some(Array3::from_shape_fn(shape, |(k, row, col)| grids[k][row][col])))
}
