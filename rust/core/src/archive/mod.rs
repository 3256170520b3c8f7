//! The container of every model: a JSON header and named arrays, in a NumPy `.npz` without pickles.
//!
//! `docs/formats.md` describes the formats. All of them are read, and [`FORMAT`] is written.

mod array;
mod npy;
mod reading;
#[cfg(test)]
mod tests;
mod writing;

use std::collections::BTreeMap;
use std::fmt::Display;

pub use array::{Array, Element};
use ndarray::{ArrayView, Dimension};
pub use reading::unpacked_size;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::image::{Plane, View};
use crate::runtime::error::{Error, Result};
use crate::runtime::memory::with_capacity;

/// The version of the format that is written.
pub const FORMAT: u32 = 4;
/// What the header's `format` says.
const FORMAT_NAME: &str = "rakelight-model";
/// No measurement is this large, and the squares of smaller values still fit a float.
const LARGEST_VALUE: f32 = 1e15;

/// A model as plain data.
#[derive(Debug, Clone, PartialEq)]
pub struct Archive {
    format: u32,
    header: Map<String, Value>,
    arrays: BTreeMap<String, Array>,
}

/// The refusal of a file, for this `cause`.
pub fn damaged(cause: impl Display) -> Error {
    Error::Damaged(cause.to_string())
}

impl Archive {
    /// An empty archive of a `task`, whose caches are made by this version of its method.
    pub fn new(task: &str, method_version: u32) -> Self {
        let mut archive = Self { format: FORMAT, header: Map::new(), arrays: BTreeMap::new() };
        archive.set("task", task);
        archive.set("method_version", method_version);
        archive
    }

    /// The version of the format that it was read from.
    pub fn format(&self) -> u32 {
        self.format
    }

    /// Whether its caches were made by this version of the method. Formats 1 to 3 state no version.
    pub fn is_current(&self, method_version: u32) -> bool {
        self.header.get("method_version").is_some_and(|stated| *stated == method_version)
    }

    /// Puts a field into the header.
    pub fn set(&mut self, field: &str, value: impl Serialize) {
        let value = serde_json::to_value(value).expect("the keys of a header's maps are text");
        self.header.insert(field.to_owned(), value);
    }

    /// A field of the header. One that may be missing is read as an `Option`.
    pub fn get<T: DeserializeOwned>(&self, field: &str) -> Result<T> {
        T::deserialize(self.header.get(field).unwrap_or(&Value::Null))
            .map_err(|error| damaged(format!("{field}: {error}")))
    }

    /// Puts in a copy of an array.
    pub fn insert<T: Element, D: Dimension>(&mut self, name: impl Into<String>, array: ArrayView<T, D>) {
        let mut values = with_capacity(array.len());
        match array.as_slice() {
            Some(all) => values.extend_from_slice(all),
            None => values.extend(array.iter().copied()),
        }
        self.arrays.insert(name.into(), Array::new(array.shape(), values));
    }

    /// Puts in a copy of some values, as an array of one axis.
    pub fn insert_values<T: Element>(&mut self, name: impl Into<String>, values: &[T]) {
        self.insert(name, ArrayView::from(values));
    }

    /// Puts in a copy of some planes of one shape, as an array of three axes.
    pub fn insert_planes(&mut self, name: impl Into<String>, planes: &[View]) {
        let [rows, cols] = planes.first().map_or([0; 2], View::shape);
        let mut values = with_capacity(planes.len() * rows * cols);
        planes.iter().for_each(|plane| values.extend_from_slice(plane.values));
        self.arrays.insert(name.into(), Array::new(&[planes.len(), rows, cols], values));
    }

    /// Whether it has an array of this name.
    pub fn has(&self, name: &str) -> bool {
        self.arrays.contains_key(name)
    }

    /// An array, in row-major order. It is damage if there is none of this name, type and number of axes.
    pub fn array<T: Element, D: Dimension>(&self, name: &str) -> Result<ArrayView<'_, T, D>> {
        let array = self.arrays.get(name).ok_or_else(|| damaged(format!("{name} is missing")))?;
        let typed = T::inside(array).ok_or_else(|| damaged(format!("{name} is not of {}", T::NAME)))?;
        typed
            .view()
            .into_dimensionality()
            .map_err(|_| damaged(format!("{name} has shape {:?}", typed.shape())))
    }

    /// [`Self::array`] of floats, which must all be finite.
    pub fn finite<D: Dimension>(&self, name: &str) -> Result<ArrayView<'_, f32, D>> {
        let array = self.array::<f32, D>(name)?;
        let sound = array.fold(true, |sound, value| sound & (value.abs() < LARGEST_VALUE));
        if sound { Ok(array) } else { Err(damaged(format!("{name} holds values that are not finite"))) }
    }

    /// The finite floats of an array of one axis.
    pub fn values(&self, name: &str) -> Result<&[f32]> {
        Ok(self.finite::<ndarray::Ix1>(name)?.to_slice().expect("an archive's arrays are in row-major order"))
    }

    /// A copy of a finite array of two axes.
    pub fn plane(&self, name: &str) -> Result<Plane> {
        Ok(View::try_from(self.finite(name)?).map_err(damaged)?.to_plane())
    }

    /// Copies of the planes of a finite array of three axes.
    pub fn planes(&self, name: &str) -> Result<Vec<Plane>> {
        let planes = self.finite::<ndarray::Ix3>(name)?.into_outer_iter();
        planes.map(|plane| Ok(View::try_from(plane).map_err(damaged)?.to_plane())).collect()
    }
}
