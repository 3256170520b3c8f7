//! The key under which statistics of a set of features are cached in a model's file.
//!
//! It follows from the features' names and from the code that measures them, so nobody has to remember to
//! change it. A key that differs without need only makes a model learn again from its crops.

use std::hash::{DefaultHasher, Hash, Hasher};

/// Each folder of the core with a digest of its code, made by `build.rs`.
const DIGESTS: &[(&str, u64)] = include!(concat!(env!("OUT_DIR"), "/digests.rs"));
/// The folders whose code every feature set uses.
const SHARED: [&str; 6] = ["runtime", "image", "filter", "stats", "surface", "features"];

/// A key such as `recognize-98/1f0c...`. `task` is the folder of the code that learns from the features.
pub fn cache_key(task: &str, feature_names: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    assert!(DIGESTS.iter().any(|(folder, _)| *folder == task), "the core has no folder {task}");
    let (mut hasher, mut count) = (DefaultHasher::new(), 0);
    for name in feature_names {
        name.as_ref().hash(&mut hasher);
        count += 1;
    }
    for (folder, digest) in DIGESTS {
        if *folder == task || SHARED.contains(folder) {
            digest.hash(&mut hasher);
        }
    }
    format!("{task}-{count}/{:016x}", hasher.finish())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_key_follows_the_names_their_order_and_the_code() {
        let digest = |task, names: [&str; 2]| cache_key(task, names).split_once('/').unwrap().1.to_owned();
        let usual = digest("recognize", ["a", "b"]);
        assert_eq!(usual, digest("recognize", ["a", "b"]));
        assert_ne!(usual, digest("recognize", ["b", "a"]));
        assert_ne!(usual, digest("recognize", ["ab", ""]));
        assert_ne!(usual, digest("segment", ["a", "b"]));
        assert!(cache_key("segment", ["a", "b"]).starts_with("segment-2/"));
    }
}
