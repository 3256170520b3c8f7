//! Rigs, and the surface that a capture shows.

use std::ffi::c_char;
use std::mem::MaybeUninit;

use rakelight_core::source::{Lamp, Recovery, Rig, Source};

use crate::arguments::{self, cleared, input, output, stated};
use crate::source::{RlSource, with_source};
use crate::status::{RlStatus, bad_argument, guarded};

/// The lamps of a capture, with whatever was calibrated.
pub struct RlRig(pub(crate) Rig);

/// Where a lamp stands. x is right, y is up and z points to the camera.
#[repr(C)]
pub struct RlLamp {
    /// In degrees, counter-clockwise from +x.
    pub tilt: f64,
    /// In degrees from the camera's axis.
    pub slant: f64,
    /// In millimetres from the middle of the part, which needs a pixel size. 0 is far away.
    pub distance: f64,
}

/// Opens the JSON file that `rakelight calibrate` writes. Its corrections apply to each capture that names it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rl_rig_open(
    path: *const c_char,
    rig: Option<&mut MaybeUninit<Option<Box<RlRig>>>>,
) -> RlStatus {
    guarded(|| {
        let out = cleared(rig)?;
        *out = Some(Box::new(RlRig(Rig::open(unsafe { arguments::path(path) }?)?)));
        Ok(())
    })
}

/// Makes a rig of lamps alone.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rl_rig_new(
    lamps: *const RlLamp,
    count: usize,
    rig: Option<&mut MaybeUninit<Option<Box<RlRig>>>>,
) -> RlStatus {
    guarded(|| {
        let out = cleared(rig)?;
        let lamp = |it: &RlLamp| Lamp { tilt: it.tilt, slant: it.slant, distance: stated(it.distance) };
        let lamps: Vec<Lamp> = unsafe { input(lamps, count, "lamps") }?.iter().map(lamp).collect();
        lamps.iter().try_for_each(Lamp::check)?;
        *out = Some(Box::new(RlRig(Rig { lamps, ..Rig::default() })));
        Ok(())
    })
}

/// Null is allowed, here and wherever a handle is freed.
#[unsafe(no_mangle)]
pub extern "C" fn rl_rig_free(rig: Option<Box<RlRig>>) {
    drop(rig);
}

/// Recovers the surface of a capture by the robust method, top row first.
///
/// `normals` takes x, y and z of a unit vector for each pixel, and `albedo` one value. Either may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rl_recover(
    source: Option<&RlSource>,
    normals: *mut f32,
    normal_count: usize,
    albedo: *mut f32,
    albedo_count: usize,
) -> RlStatus {
    let recover = |source: Source| {
        let Source::Capture(capture) = source else {
            return Err(bad_argument("one frame gives no surface; give one for each lamp"));
        };
        let pixels: usize = capture.shape().iter().product();
        let wanted = |start: *mut f32, count, needed, name| {
            (!start.is_null()).then(|| unsafe { output(start, count, needed, name) }).transpose()
        };
        let normals = wanted(normals, normal_count, 3 * pixels, "normals")?;
        let albedo = wanted(albedo, albedo_count, pixels, "albedo")?;
        let surface = capture.recover(Recovery::GLOSSY)?;
        if let Some(albedo) = albedo {
            albedo.copy_from_slice(surface.albedo());
        }
        Ok(normals.map_or(Ok(()), |normals| surface.normals_into(normals))?)
    };
    guarded(|| unsafe { with_source(source, &[], recover) })
}
