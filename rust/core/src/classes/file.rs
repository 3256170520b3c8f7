//! Classes as entries of an archive, with what else the files of both their models state.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::MOST_CLASSES;
use super::class::Class;
use super::cutter::LONGEST_CROP;
use crate::archive::{Archive, damaged};
use crate::image::Response;
use crate::runtime::error::{Error, Result};
use crate::source::{Crop, CropHeader};

/// The version of every method in formats 1 to 3, which state none.
const UNSTATED_VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct ClassHeader {
    name: String,
    crops: Vec<CropHeader>,
    /// Format 1 knows only the response of each capture, whose crops are in order.
    #[serde(default, skip_serializing)]
    responses: Vec<Response>,
}

/// The name of an entry of one class.
pub(crate) fn entry(class: usize, name: &str) -> String {
    format!("class{class}.{name}")
}

pub(crate) fn write_classes<'a>(archive: &mut Archive, classes: impl Iterator<Item = &'a Class>) {
    let mut headers = Vec::new();
    for (k, class) in classes.enumerate() {
        let write = |(j, crop): (usize, &Crop)| crop.write(archive, &entry(k, &format!("crop{j}")));
        let crops = class.crops().iter().enumerate().map(write).collect();
        headers.push(ClassHeader { name: class.name().to_owned(), crops, responses: Vec::new() });
    }
    archive.set("classes", headers);
}

pub(crate) fn read_classes(archive: &Archive) -> Result<Vec<Class>> {
    let headers: Vec<ClassHeader> = archive.get("classes")?;
    let names: std::collections::HashSet<&str> = headers.iter().map(|class| class.name.as_str()).collect();
    if names.len() < headers.len() || headers.len() > MOST_CLASSES {
        return Err(damaged("too many classes, or two of one name"));
    }
    let read_class = |(k, ClassHeader { name, crops, responses }): (usize, ClassHeader)| {
        let count = crops.len();
        let read_crop = |(j, mut header): (usize, CropHeader)| {
            if let Some(&response) = responses.get(j * responses.len() / count) {
                header.acquisition.response = response;
            }
            let crop = Crop::read(archive, &entry(k, &format!("crop{j}")), header)?;
            let is_bounded = crop.shape().iter().all(|&len| len <= LONGEST_CROP);
            if is_bounded { Ok(crop) } else { Err(damaged("a crop that is too large")) }
        };
        Class::new(&name, crops.into_iter().enumerate().map(read_crop).collect::<Result<_>>()?)
            .map_err(damaged)
    };
    headers.into_iter().enumerate().map(read_class).collect()
}

/// Whether every crop is of strokes on a scene, as formats 2 and 3 kept those.
pub(crate) fn is_painted(archive: &Archive) -> Result<bool> {
    let classes: Vec<ClassHeader> = archive.get("classes")?;
    Ok(!classes.is_empty() && classes.iter().flat_map(|class| &class.crops).all(|crop| crop.painted))
}

/// The method that a file names, which must be of this `task`. `parse` knows the names.
pub(crate) fn read_method<M>(archive: &Archive, task: &str, parse: impl Fn(&str) -> Result<M>) -> Result<M> {
    let (stated, name): (String, String) = (archive.get("task")?, archive.get("method")?);
    if stated != task {
        return Err(Error::Refused(format!("the model was trained to {stated}, and not to {task}")));
    }
    parse(&name).map_err(|_| Error::Newer(format!("the method {name:?}")))
}

/// The options that a file states, which must all be `known`.
pub(crate) fn read_options(archive: &Archive, known: &[&str]) -> Result<Map<String, Value>> {
    let options: Map<String, Value> = archive.get("options")?;
    match options.keys().find(|option| !known.contains(&option.as_str())) {
        Some(unknown) => Err(Error::Newer(format!("the option {unknown:?}"))),
        None => Ok(options),
    }
}

/// Whether this `version` of its method made the file.
pub(crate) fn is_of_version(archive: &Archive, version: u32) -> Result<bool> {
    Ok(archive.get::<Option<u32>>("method_version")?.unwrap_or(UNSTATED_VERSION) == version)
}

/// The model's pixel size. A file that states none has the first that its `classes` state.
pub(crate) fn read_pixel_size(archive: &Archive, classes: &[Class]) -> Result<Option<f64>> {
    let stated: Option<f64> = archive.get("pixel_size")?;
    let pixel_size = stated.or_else(|| classes.iter().find_map(Class::pixel_size));
    crate::source::Acquisition { pixel_size, ..Default::default() }.check().map_err(damaged)?;
    Ok(pixel_size)
}
