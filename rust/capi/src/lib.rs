//! The C interface: it checks pointers and sizes, calls the core and maps errors.
//!
//! The comments on what is exported become those of `include/rakelight.h`.

#![allow(unsafe_code, reason = "C hands over raw pointers")]
#![allow(clippy::missing_safety_doc, reason = "the header states one rule for all pointers")]

mod arguments;
mod classes;
mod inspect;
mod model;
mod source;
mod status;
mod stereo;
mod strip;

use std::ffi::c_char;

use rakelight_core::runtime::parallel;

/// Of the library, such as "0.2.0". Use it with the header of the same version.
#[unsafe(no_mangle)]
pub extern "C" fn rl_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

/// Sets the most threads that a call uses, up to 1024. The default, 0, is one for each processor.
#[unsafe(no_mangle)]
pub extern "C" fn rl_set_threads(count: usize) -> status::RlStatus {
    const MOST_THREADS: usize = 1024;
    status::guarded(|| {
        if count > MOST_THREADS {
            return Err(status::bad_argument(format!("{count} threads are more than {MOST_THREADS}")));
        }
        parallel::set_threads(count);
        Ok(())
    })
}

/// Ends the library's own threads, while no other call is running. A later call starts them again.
#[unsafe(no_mangle)]
pub extern "C" fn rl_stop_threads() {
    parallel::stop_workers();
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    #[test]
    fn the_header_is_that_of_the_source() {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR"));
        let (path, mut generated) = (folder.join("include/rakelight.h"), Vec::new());
        let config = cbindgen::Config::from_root_or_default(folder);
        let builder = cbindgen::Builder::new().with_config(config).with_src(folder.join("src/lib.rs"));
        builder.generate().unwrap().write(&mut generated);
        if std::env::var_os("RAKELIGHT_RENEW_HEADER").is_some() {
            std::fs::write(&path, &generated).unwrap();
        }
        let (stored, generated) =
            (std::fs::read_to_string(path).unwrap(), String::from_utf8(generated).unwrap());
        assert!(stored.lines().eq(generated.lines()), "it is stale; run this with RAKELIGHT_RENEW_HEADER=1");
    }
}
