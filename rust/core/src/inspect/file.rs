//! An inspector in a model's file. Its examples are the source of truth, and all else is a cache.

use std::sync::Arc;

use ndarray::{Array3, ArrayView2, Ix1, Ix2, Ix3};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::examples::{BadExample, Example, Piece, STEP};
use super::faults::{Condition, Exposures};
use super::fields::OwnedFields;
use super::inspector::{Examples, Inspector, Settings};
use super::region::Region;
use crate::archive::{Archive, damaged};
use crate::image::{Plane, Shape};
use crate::runtime::error::{Error, Result};
use crate::source::Acquisition;

/// The first format in which an inspector keeps whole examples.
const WITH_EXAMPLES: u32 = 4;
const OPTIONS: [&str; 5] = ["false_alarms", "smallest", "limit", "layout", "per_length"];

/// What the header says of one part. Its pieces are given by their origins.
#[derive(Serialize, Deserialize)]
struct PartHeader {
    number: usize,
    added: bool,
    rebuilt: bool,
    kind: Option<String>,
    acquisition: Acquisition,
    frame: Shape,
    area: f64,
    condition: Condition,
    whole: Option<[usize; 2]>,
    overview: Option<[usize; 2]>,
    crops: Vec<[usize; 2]>,
}

impl Inspector {
    /// What a model's file states as its task.
    pub const TASK: &str = "inspect";
    /// Of the method. Raise it whenever the same examples would give other answers.
    pub const VERSION: u32 = 1;

    /// As plain data.
    pub fn to_archive(&self) -> Archive {
        let (mut archive, examples) = (Archive::new(Self::TASK, Self::VERSION), &self.examples);
        archive.set("options", self.settings);
        archive.set("parts", examples.count);
        archive.set("relief", self.takes_captures());
        archive.set("overview_scale", examples.scale);
        if let Some(region) = &self.region {
            write_region(&mut archive, "region", region);
        }
        let good: Vec<_> = examples.good.iter().map(|part| write_part(&mut archive, "good", part)).collect();
        let write_bad = |bad: &Arc<BadExample>| {
            if let Some(mask) = &bad.mask {
                write_region(&mut archive, &format!("bad{}.mask", bad.part.number), mask);
            }
            PartHeader { kind: bad.kind.clone(), ..write_part(&mut archive, "bad", &bad.part) }
        };
        let bad: Vec<_> = examples.bad.iter().map(write_bad).collect();
        archive.set("good", good);
        archive.set("bad", bad);
        if let Some(known) = &self.known {
            super::cache::write(known, &mut archive);
        }
        archive
    }

    /// From what [`Self::to_archive`] gave, in this release or an earlier one.
    pub fn from_archive(archive: &Archive) -> Result<Self> {
        if let Some(option) =
            archive.get::<Map<String, Value>>("options")?.keys().find(|it| !OPTIONS.contains(&it.as_str()))
        {
            return Err(Error::Newer(format!("the option '{option}'")));
        }
        let settings: Settings = archive.get("options")?;
        settings.check().map_err(damaged)?;
        let examples = if archive.format() < WITH_EXAMPLES {
            super::older::examples(archive)?
        } else {
            read_examples(archive)?
        };
        let kind = |part: &Example| {
            let pieces = part.whole.iter().chain(&part.overview).chain(&part.crops);
            pieces.map(|piece| piece.fields.planes.len()).collect::<Vec<_>>()
        };
        let planes: Vec<usize> = examples
            .good
            .iter()
            .map(Arc::as_ref)
            .chain(examples.bad.iter().map(|it| &it.part))
            .flat_map(kind)
            .collect();
        if planes.iter().any(|&count| count != planes[0]) {
            return Err(damaged("its parts are of different kinds"));
        }
        let (region, learnt_again) =
            (read_region(archive, "region")?.map(Arc::new), !archive.is_current(Self::VERSION));
        let known = if learnt_again || examples.good.is_empty() {
            None
        } else {
            super::cache::read(archive)?.map(Arc::new)
        };
        let inspector = Self { settings, region, examples, known, learnt_again };
        if inspector.known.is_some() { Ok(inspector) } else { inspector.learnt() }
    }
}

fn write_region(archive: &mut Archive, name: &str, region: &Region) {
    archive.insert(
        name,
        ArrayView2::from_shape(region.shape, &region.inside).expect("a region fills its shape"),
    );
}

pub(super) fn write_cover(archive: &mut Archive, name: &str, cover: &Plane) {
    write_region(archive, &format!("{name}.cover"), &Region::of(cover.shape(), |at| cover[at] > 0.5));
}

pub(super) fn read_region(archive: &Archive, name: &str) -> Result<Option<Region>> {
    let array = archive.has(name).then(|| archive.array::<bool, Ix2>(name)).transpose()?;
    Ok(array.map(|array| Region { shape: array.dim().into(), inside: array.iter().copied().collect() }))
}

fn write_part(archive: &mut Archive, group: &str, part: &Example) -> PartHeader {
    let name = format!("{group}{}", part.number);
    let mut write = |piece: &Piece, role: &str| {
        let ([rows, cols], planes) = (piece.fields.shape(), &piece.fields.planes);
        let steps = planes.iter().flat_map(|plane| plane.iter().map(|value| (value / STEP) as i16)).collect();
        let steps =
            Array3::from_shape_vec((planes.len(), rows, cols), steps).expect("the planes have one shape");
        archive.insert(format!("{name}.{role}"), steps.view());
        if let Some(cover) = &piece.fields.cover {
            write_cover(archive, &format!("{name}.{role}"), cover);
        }
        piece.origin
    };
    let header = PartHeader {
        number: part.number,
        added: part.added,
        rebuilt: part.rebuilt,
        kind: None,
        acquisition: part.acquisition,
        frame: part.frame,
        area: part.area,
        condition: part.condition.clone(),
        whole: part.whole.as_ref().map(|piece| write(piece, "whole")),
        overview: part.overview.as_ref().map(|piece| write(piece, "overview")),
        crops: part.crops.iter().enumerate().map(|(k, piece)| write(piece, &format!("crop{k}"))).collect(),
    };
    if !part.exposures.pixels.is_empty() {
        let pixels: Vec<f64> = part.exposures.pixels.iter().map(|&at| at as f64).collect();
        archive.insert_values(format!("{name}.sampled"), &pixels);
        archive.insert_values(format!("{name}.exposures"), &part.exposures.values.concat());
    }
    header
}

fn read_examples(archive: &Archive) -> Result<Examples> {
    let (good, bad): (Vec<PartHeader>, Vec<PartHeader>) = (archive.get("good")?, archive.get("bad")?);
    let scale: f32 = archive.get("overview_scale")?;
    if !good.is_empty() && !(1e-4..=1.0).contains(&scale) {
        return Err(damaged(format!("its overviews have the scale {scale}")));
    }
    let read_bad = |mut header: PartHeader| {
        let (kind, mask) = (header.kind.take(), read_region(archive, &format!("bad{}.mask", header.number))?);
        Ok(Arc::new(BadExample { part: read_part(archive, "bad", header)?, kind, mask }))
    };
    Ok(Examples {
        good: good
            .into_iter()
            .map(|header| read_part(archive, "good", header).map(Arc::new))
            .collect::<Result<_>>()?,
        bad: bad.into_iter().map(read_bad).collect::<Result<_>>()?,
        count: archive.get("parts")?,
        scale,
    })
}

fn read_part(archive: &Archive, group: &str, header: PartHeader) -> Result<Example> {
    let PartHeader { number, added, rebuilt, acquisition, frame, area, condition, .. } = header;
    let name = format!("{group}{number}");
    acquisition.check().map_err(damaged)?;
    if header.whole.is_none() && (header.overview.is_none() || header.crops.is_empty()) {
        return Err(damaged(format!("{name} has no pixels")));
    }
    let read = |origin: [usize; 2], role: &str| {
        let name = format!("{name}.{role}");
        let plane = |steps: ArrayView2<i16>| {
            let mut plane = Plane::scratch(steps.dim().into());
            plane.iter_mut().zip(steps).for_each(|(value, &steps)| *value = f32::from(steps) * STEP);
            plane
        };
        let planes = archive.array::<i16, Ix3>(&name)?.outer_iter().map(plane).collect();
        Ok(Piece { origin, fields: checked_fields(archive, &name, planes)? })
    };
    let mut exposures = Exposures::default();
    if archive.has(&format!("{name}.sampled")) {
        exposures.pixels =
            archive.array::<f64, Ix1>(&format!("{name}.sampled"))?.iter().map(|&at| at as usize).collect();
        let values = archive.values(&format!("{name}.exposures"))?;
        exposures.values = values.chunks_exact(exposures.pixels.len().max(1)).map(<[f32]>::to_vec).collect();
    }
    Ok(Example {
        number,
        added,
        rebuilt,
        acquisition,
        frame,
        area,
        exposures,
        condition,
        whole: header.whole.map(|origin| read(origin, "whole")).transpose()?,
        overview: header.overview.map(|origin| read(origin, "overview")).transpose()?,
        crops: header
            .crops
            .iter()
            .enumerate()
            .map(|(k, &origin)| read(origin, &format!("crop{k}")))
            .collect::<Result<_>>()?,
    })
}

/// Some planes that were read under `name`, with their cover if the file has one.
pub(super) fn checked_fields(archive: &Archive, name: &str, planes: Vec<Plane>) -> Result<OwnedFields> {
    let (relief, cover) = (archive.get::<bool>("relief")?, read_region(archive, &format!("{name}.cover"))?);
    let grey = if relief { 3 } else { 1 };
    if ![grey, grey + 2].contains(&planes.len())
        || planes[0].is_empty()
        || cover.as_ref().is_some_and(|it| it.shape != planes[0].shape())
    {
        return Err(damaged(format!("{name} has the wrong shape")));
    }
    Ok(OwnedFields { planes, relief, cover: cover.map(|cover| cover.to_plane()) })
}
