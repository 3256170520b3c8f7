//! The extension `rakelight._core`: it checks arrays, releases the GIL, calls the core and maps errors.

mod arrays;
mod classify;
mod filter;
mod runtime;
mod segment;
mod spectra;
mod stack;
mod surface;

#[pyo3::pymodule]
mod _core {
    #[pymodule_export]
    use crate::{
        arrays::address,
        classify::{Discriminant, class_moments},
        filter::{GaborBank, decode_image, gaussian, turn},
        runtime::{InputError, set_simd_level, set_threads, simd_level, simd_levels, threads, work_alone},
        segment::{Appearance, Catalogue, Labeller, enlarge_cells, image_total},
        spectra::{Gallery, Matcher, Signature, Templates, spectra},
        stack::{check_lights, decode_stack, gather, lamp_gains, lighting_trend, luminance, recover},
        surface::{
            Relief, curl, curvature, height, normals, photograph, prediction_error, render, roughness,
            slopes, without_trend,
        },
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    #[pymodule_init]
    fn init(_module: &pyo3::Bound<pyo3::types::PyModule>) -> pyo3::PyResult<()> {
        crate::runtime::watch_signals();
        Ok(())
    }
}
