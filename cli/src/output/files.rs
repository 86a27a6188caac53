//! Files that a command writes beside its output.

use std::path::Path;

use anyhow::{Context, Result};

/// What messages call a file.
pub fn name_of(path: &Path) -> String {
    if path == "-" { "stdin".into() } else { super::printable(&path.to_string_lossy()) }
}

pub fn save(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    std::fs::write(path, content).with_context(|| format!("cannot write {}", path.display()))
}

pub fn make_folder(path: &Path) -> Result<()> {
    std::fs::create_dir_all(path).with_context(|| format!("cannot make the folder {}", path.display()))
}

/// An earlier run's report must not stand for one that could not be made. Links, pipes and devices stay.
pub fn remove_stale(path: &Path) -> Result<()> {
    if path.symlink_metadata().is_ok_and(|found| found.is_file()) {
        std::fs::remove_file(path).with_context(|| format!("cannot replace {}", path.display()))?;
    }
    Ok(())
}
