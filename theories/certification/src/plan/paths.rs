//! Paths in a catalog, their patterns, and the files that they name.

use std::io;
use std::path::Path;

use corollary_formats::MAX_BYTES;
use corollary_rules::{Name, quoted};
use itertools::Itertools;

/// Without `./` and doubled slashes, so that a file has one name.
pub(crate) fn tidy(path: &str) -> String {
    let root = if path.starts_with('/') { "/" } else { "" };
    format!("{root}{}", path.split('/').filter(|part| !matches!(*part, "" | ".")).join("/"))
}

pub(crate) fn read(folder: &Path, file: &str) -> Result<Vec<u8>, String> {
    let path = folder.join(file);
    let bytes = path.metadata().and_then(|found| match found.len() {
        // A pipe or a device might never end.
        _ if !found.is_file() => Err(io::Error::other("it is not a file")),
        size if size > MAX_BYTES => Err(io::Error::other("it is larger than 1 GiB")),
        _ => std::fs::read(&path),
    });
    bytes.map_err(|error| format!("cannot read {}: {error}", quoted(&path.to_string_lossy())))
}

/// Whether a pattern of items matches, where `is_run` tells the items that stand for any number of others.
fn matches<P, T>(pattern: &[P], items: &[T], is_run: impl Fn(&P) -> bool, is_match: impl Fn(&P, &T) -> bool) -> bool {
    let (mut at, mut done, mut run) = (0, 0, None);
    while done < items.len() {
        match (pattern.get(at), run) {
            (Some(part), _) if is_run(part) => (at, run) = (at + 1, Some((at + 1, done))),
            (Some(part), _) if is_match(part, &items[done]) => (at, done) = (at + 1, done + 1),
            (_, Some((after, from))) => (at, done, run) = (after, from + 1, Some((after, from + 1))),
            (_, None) => return false,
        }
    }
    pattern[at..].iter().all(is_run)
}

fn matches_path(pattern: &str, path: &str) -> bool {
    let matches_name = |pattern: &&str, name: &&str| {
        matches(pattern.as_bytes(), name.as_bytes(), |byte| *byte == b'*', |one, other| one == other)
    };
    matches(&Vec::from_iter(pattern.split('/')), &Vec::from_iter(path.split('/')), |part| *part == "**", matches_name)
}

/// A pattern without a slash is about a file's own name, in any folder.
pub(crate) fn selects(pattern: &str, file: &str) -> bool {
    let name = if pattern.contains('/') { file } else { file.rsplit('/').next().unwrap_or(file) };
    matches_path(&tidy(pattern), name)
}

/// The files that some paths name: a folder stands for all that is in it, but for hidden files.
pub(crate) fn expand(folder: &Path, paths: &[Name]) -> Result<Vec<String>, String> {
    let (mut files, folder) = (Vec::new(), Path::new(".").join(folder));
    for written in paths {
        let (path, before) = (tidy(written), files.len());
        let is_pattern = path.contains('*') && !folder.join(&path).exists();
        if !is_pattern && !folder.join(&path).is_dir() {
            files.push(path);
            continue;
        }
        // It would match one name only, and leave the files below out of the certificate.
        if is_pattern && path.split('/').any(|part| part.contains("**") && part != "**") {
            return Err(format!("in {}, `**` must stand alone between slashes, as in `src/**/*.c`", quoted(written)));
        }
        let fixed = path.split('/').take_while(|part| !is_pattern || !part.contains('*')).join("/");
        let depth = path.split('/').count() - fixed.split_terminator('/').count();
        let depth = if is_pattern && !path.contains("**") { depth } else { usize::MAX };
        let root = folder.join(&fixed);
        let walk = walkdir::WalkDir::new(&root).follow_links(true).max_depth(depth).sort_by_file_name();
        let is_hidden = |entry: &walkdir::DirEntry| entry.file_name().as_encoded_bytes().starts_with(b".");
        for entry in walk.into_iter().filter_entry(|entry| entry.depth() == 0 || !is_hidden(entry)) {
            let entry = entry.map_err(|error| format!("cannot list {}: {error}", quoted(written)))?;
            let found = Path::new(&fixed).join(entry.path().strip_prefix(&root).unwrap_or(entry.path()));
            let found = found.to_string_lossy();
            if entry.file_type().is_file() && (!is_pattern || matches_path(&path, &found)) {
                files.push(found.parse::<Name>()?.to_string());
            }
        }
        if files.len() == before {
            return Err(format!("{} names no file", quoted(written)));
        }
    }
    Ok(files.into_iter().unique().collect())
}

/// A path that a file names, from that file's own folder.
pub(super) fn beside(file: &str, path: &str) -> String {
    match file.rsplit_once('/') {
        Some((folder, _)) if !path.starts_with('/') => tidy(&format!("{folder}/{path}")),
        _ => tidy(path),
    }
}
