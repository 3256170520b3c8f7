//! Digests the code of each folder of `src`, for the keys of cached statistics (`src/features/key.rs`).

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::{env, fs, io};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=src");
    let mut table = String::new();
    for folder in sorted_entries(Path::new("src"))?.iter().filter(|path| path.is_dir()) {
        let mut hasher = DefaultHasher::new();
        digest(folder, &mut hasher)?;
        let name = folder.file_name().unwrap_or_default().to_string_lossy();
        table += &format!("({name:?}, {}),", hasher.finish());
    }
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets it"));
    fs::write(out.join("digests.rs"), format!("&[{table}]"))
}

fn sorted_entries(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut paths = fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    paths.sort();
    Ok(paths)
}

/// Comments, indentation and tests change no result, so they are left out. Tables count byte for byte.
fn digest(path: &Path, hasher: &mut DefaultHasher) -> io::Result<()> {
    if path.file_stem().is_some_and(|stem| stem == "tests") {
        return Ok(());
    }
    if path.is_dir() {
        return sorted_entries(path)?.iter().try_for_each(|entry| digest(entry, hasher));
    }
    if path.extension().is_none_or(|extension| extension != "rs") {
        fs::read(path)?.hash(hasher);
        return Ok(());
    }
    fs::read_to_string(path)?
        .lines()
        .take_while(|&line| line != "mod tests {")
        .map(str::trim)
        .filter(|line| !line.is_empty() && !line.starts_with("//"))
        .for_each(|line| line.hash(hasher));
    Ok(())
}
