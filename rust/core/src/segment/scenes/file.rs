//! A segmenter of scenes as an archive. `docs/formats.md` describes the entries.

use std::sync::Arc;

use ndarray::{ArrayView2, Ix2, Ix3};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::holding_out::HeldOut;
use super::novelty::Familiar;
use super::picture::Form;
use super::scene::{Content, KeptPhotograph, Scene, Stored};
use super::targets::NONE;
use super::training::Trained;
use super::{PaintedClass, SceneSegmenter, Uses};
use crate::archive::{Archive, damaged};
use crate::classes::MOST_CLASSES;
use crate::classes::file::{is_painted, read_classes, read_method, read_options};
use crate::image::Encoding;
use crate::network::{Encoder, Scaling, UNet};
use crate::runtime::error::{Error, Result};
use crate::segment::SampleSegmenter;
use crate::source::{Acquisition, Crop, CropHeader};
use crate::stats::nearest::Neighbours;

const METHOD: &str = "default";

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum ContentHeader {
    Photograph { acquisition: Acquisition, encoding: Encoding },
    Surface(CropHeader),
}

#[derive(Serialize, Deserialize)]
struct SceneHeader {
    source: usize,
    content: ContentHeader,
}

#[derive(Serialize, Deserialize)]
struct NetworkHeader {
    scalings: Vec<Scaling>,
    /// For each layer, the largest input that it takes in whole numbers.
    ranges: Vec<f32>,
    temperature: f32,
    novelty_limit: f32,
    least_detail: f32,
    held_out: Option<HeldOut>,
}

/// The name of a network's field in the header, with which its arrays' names start too.
fn name_of(form: Form) -> String {
    let (shade, source) =
        (if form.colour { "colour" } else { "grey" }, if form.relief { "surfaces" } else { "photographs" });
    format!("network.{shade}_{source}")
}

impl SceneSegmenter {
    /// As its file states it.
    pub const KIND: &str = "scenes";

    /// Its scenes, and as caches the networks that it has.
    pub fn to_archive(&self) -> Result<Archive> {
        self.prepare()?;
        let mut archive = Archive::new(SampleSegmenter::TASK, Self::VERSION);
        archive.set("kind", Self::KIND);
        archive.set("method", METHOD);
        archive.set("options", json!({ "any_rotation": self.any_rotation }));
        archive.set("uses", self.uses());
        archive.set("classes", &self.classes);
        let scenes = self.scenes.iter().enumerate().map(|(k, scene)| SceneHeader {
            source: scene.source,
            content: write_scene(scene, &mut archive, &format!("scene{k}")),
        });
        let scenes: Vec<SceneHeader> = scenes.collect();
        archive.set("scenes", scenes);
        for form in Form::all() {
            if let Some(trained) = self.networks[form.index()].get() {
                write_network(trained, &mut archive, &name_of(form));
            }
        }
        Ok(archive)
    }

    /// From an archive of any format. The caches of another version of the method are not read.
    pub fn from_archive(archive: &Archive) -> Result<Self> {
        read_method(archive, SampleSegmenter::TASK, |name| {
            (name == METHOD).then_some(()).ok_or(Error::Empty(""))
        })?;
        let any_rotation =
            read_options(archive, &["any_rotation"])?.get("any_rotation").is_some_and(|it| *it == true);
        if archive.get::<Option<String>>("kind")?.is_none() && is_painted(archive)? {
            return Self::new(any_rotation).with_painted_classes(archive);
        }
        let (classes, uses): (Vec<PaintedClass>, Uses) = (archive.get("classes")?, archive.get("uses")?);
        let names: std::collections::HashSet<&str> =
            classes.iter().map(|class| class.name.as_str()).collect();
        if names.len() < classes.len() || classes.len() > MOST_CLASSES {
            return Err(damaged("too many classes, or two of one name"));
        }
        let mut scenes = Vec::new();
        for (k, header) in archive.get::<Vec<SceneHeader>>("scenes")?.into_iter().enumerate() {
            let scene = read_scene(archive, &format!("scene{k}"), header, classes.len())?;
            uses.admit(&scene).map_err(damaged)?;
            scenes.push(Arc::new(scene));
        }
        let mut model = Self { classes, scenes, settled_uses: Some(uses), ..Self::new(any_rotation) }
            .settled()
            .map_err(damaged)?;
        model.learnt_again = !archive.is_current(Self::VERSION);
        for form in Form::all().into_iter().filter(|_| archive.is_current(Self::VERSION)) {
            model.networks[form.index()] = read_network(archive, form, model.classes.len())?.into();
        }
        Ok(model)
    }

    /// Formats 2 and 3 kept each class's strokes as crops with masks. Each becomes a scene that is labelled all over.
    fn with_painted_classes(self, archive: &Archive) -> Result<Self> {
        let mut model = self;
        for (number, class) in (0..).zip(read_classes(archive)?) {
            model.classes.push(PaintedClass { name: class.name().to_owned(), colour: None });
            for crop in class.into_crops() {
                let inside = |at: usize| crop.mask.as_ref().is_none_or(|mask| mask[at]);
                let labels = (0..crop.shape[0] * crop.shape[1])
                    .map(|at| if inside(at) { number } else { NONE })
                    .collect();
                let content = match crop.photograph(0).filter(|_| crop.maps().is_none()) {
                    Some(own) => {
                        Content::Photograph(KeptPhotograph::of(&own.view(), &crop.shape.map(|len| 0..len)))
                    }
                    None => Content::Surface(crop),
                };
                model.scenes.push(Arc::new(Scene { content, labels, source: 0 }));
            }
        }
        Ok(Self { learnt_again: true, ..model.settled().map_err(damaged)? })
    }
}

fn write_scene(scene: &Scene, archive: &mut Archive, prefix: &str) -> ContentHeader {
    let entry = |name: &str| format!("{prefix}.{name}");
    archive.insert(
        entry("labels"),
        ArrayView2::from_shape(scene.shape(), &scene.labels).expect("they fill the shape"),
    );
    let kept = match &scene.content {
        Content::Surface(crop) => return ContentHeader::Surface(crop.write(archive, prefix)),
        Content::Photograph(kept) => kept,
    };
    match &kept.levels {
        Stored::U8(levels) => archive.insert(entry("levels"), levels.view()),
        Stored::U16(levels) => archive.insert(entry("levels"), levels.view()),
        Stored::F32(levels) => archive.insert(entry("levels"), levels.view()),
    }
    if let Some(mask) = &kept.mask {
        archive
            .insert(entry("mask"), ArrayView2::from_shape(scene.shape(), mask).expect("it fills the shape"));
    }
    ContentHeader::Photograph { acquisition: kept.acquisition, encoding: kept.encoding }
}

fn read_scene(archive: &Archive, prefix: &str, header: SceneHeader, classes: usize) -> Result<Scene> {
    let entry = |name: &str| format!("{prefix}.{name}");
    let misfit = || damaged(format!("the parts of {prefix} do not fit together"));
    let SceneHeader { source, content } = header;
    let content = match content {
        ContentHeader::Surface(header) => Content::Surface(
            Some(Crop::read(archive, prefix, header)?)
                .filter(|crop| crop.maps().is_some())
                .ok_or_else(misfit)?,
        ),
        ContentHeader::Photograph { acquisition, encoding } => {
            let name = entry("levels");
            let levels = (archive.array::<u8, Ix3>(&name).map(|levels| Stored::U8(levels.to_owned())))
                .or_else(|_| archive.array::<u16, Ix3>(&name).map(|levels| Stored::U16(levels.to_owned())))
                .or_else(|_| archive.array::<f32, Ix3>(&name).map(|levels| Stored::F32(levels.to_owned())))?;
            let mask = archive
                .has(&entry("mask"))
                .then(|| archive.array::<bool, Ix2>(&entry("mask")))
                .transpose()?;
            let kept = KeptPhotograph {
                levels,
                encoding,
                acquisition,
                mask: mask.map(|mask| mask.flatten().to_vec()),
            };
            acquisition.check().and(kept.checked_image().map(drop)).map_err(damaged)?;
            Content::Photograph(Some(kept).filter(|_| encoding.white.is_normal()).ok_or_else(misfit)?)
        }
    };
    let labels = archive.array::<i16, Ix2>(&entry("labels"))?;
    let scene = Scene { content, labels: labels.flatten().to_vec(), source };
    let is_sound = labels.shape() == scene.shape()
        && scene.mask().is_none_or(|mask| mask.len() == labels.len())
        && scene.labels.iter().all(|label| (NONE..classes as i16).contains(label));
    if is_sound { Ok(scene) } else { Err(misfit()) }
}

fn write_network(trained: &Trained, archive: &mut Archive, name: &str) {
    let Trained { scalings, network, temperature, familiar, held_out } = trained;
    let (scalings, held_out) = (scalings.clone(), held_out.clone());
    archive.set(
        name,
        NetworkHeader {
            scalings,
            ranges: network.ranges(),
            temperature: *temperature,
            novelty_limit: familiar.limit,
            least_detail: familiar.least_detail,
            held_out,
        },
    );
    archive.insert_values(format!("{name}.weights"), &network.values());
    archive.insert(format!("{name}.familiar"), familiar.cells.points().view().array());
}

fn read_network(archive: &Archive, form: Form, classes: usize) -> Result<Option<Trained>> {
    let name = name_of(form);
    let Some(NetworkHeader { scalings, ranges, temperature, novelty_limit, least_detail, held_out }) =
        archive.get(&name)?
    else {
        return Ok(None);
    };
    let mut network =
        UNet::from_values(form.channels(), classes, archive.values(&format!("{name}.weights"))?)
            .map_err(damaged)?;
    network.set_ranges(&ranges).map_err(damaged)?;
    let cells = archive.plane(&format!("{name}.familiar"))?;
    let is_square =
        |rows: &Vec<Vec<u64>>| rows.len() == classes && rows.iter().all(|row| row.len() == classes);
    let is_sound = scalings.len() == form.channels()
        && scalings
            .iter()
            .map(|each| each.spread)
            .chain([temperature, novelty_limit])
            .chain(ranges)
            .all(|size| size.is_normal() && size > 0.0)
        && cells.cols == Encoder::DEPTH
        && held_out.as_ref().is_none_or(is_square);
    if !is_sound {
        return Err(damaged(format!("the parts of {name} do not fit together")));
    }
    let familiar = Familiar { cells: Neighbours::new(cells.view()), limit: novelty_limit, least_detail };
    Ok(Some(Trained { scalings, network, temperature, familiar, held_out }))
}
