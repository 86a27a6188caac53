//! The content that verdicts are about: files, what they include, and the scripts of tactics.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;
use std::rc::Rc;

use corollary_formats::Text;
use itertools::Itertools;
use sha2::{Digest, Sha256};

use super::annotations::{self, Assertion};
use super::paths;
use crate::catalog::Tactic;

/// What a script is taken to run, of the files that it names.
const SCRIPTS: [&str; 8] = [".sh", ".bash", ".py", ".pl", ".rb", ".js", ".awk", ".sed"];
/// What follows these is written to, and so is no input.
const WRITERS: [&str; 5] = [">", "-o", "--output", "tee", "touch"];

/// Each file with its SHA-256.
pub(crate) type Digests = BTreeMap<String, String>;

pub(crate) fn hex(bytes: &[u8]) -> String {
    bytes
        .iter()
        .flat_map(|byte| [byte >> 4, byte & 15])
        .map(|digit| b"0123456789abcdef"[digit as usize] as char)
        .collect()
}

pub(crate) fn sha256(bytes: impl AsRef<[u8]>) -> String {
    hex(&Sha256::digest(bytes))
}

/// Says which file is not as it was, if one is not.
pub(crate) fn first_change<'a>(
    folder: &Path,
    digests: impl IntoIterator<Item = (&'a String, &'a String)>,
) -> Option<String> {
    digests.into_iter().find_map(|(file, digest)| match paths::read(folder, file) {
        Ok(bytes) => (sha256(bytes) != *digest).then(|| format!("{} has changed", corollary_rules::quoted(file))),
        Err(cause) => Some(cause),
    })
}

pub(super) struct File {
    digest: String,
    pub assertions: Result<Vec<Assertion>, String>,
    includes: Vec<String>,
    /// The scripts that it names, if it is one.
    scripts: Vec<String>,
}

/// Reads each file once, however many components share it.
pub(super) struct Files<'a> {
    folder: &'a Path,
    read: HashMap<String, Rc<File>>,
}

impl<'a> Files<'a> {
    pub fn new(folder: &'a Path) -> Self {
        Files { folder, read: HashMap::new() }
    }

    pub fn get(&mut self, name: &str) -> Result<Rc<File>, String> {
        if let Some(file) = self.read.get(name) {
            return Ok(file.clone());
        }
        let bytes = paths::read(self.folder, name)?;
        let decoded = Text::decode(name, &bytes);
        let text = decoded.as_ref().map_or_else(|_| String::from_utf8_lossy(&bytes), |text| text.as_str().into());
        let is_script = |name: &str| SCRIPTS.iter().any(|end| name.ends_with(end));
        let words = if is_script(name) || text.starts_with("#!") { words(&text) } else { Vec::new() };
        let file = Rc::new(File {
            digest: sha256(&bytes),
            assertions: annotations::assertions(&text).map_err(|(line, cause)| format!("{name}:{line}: {cause}")),
            includes: text.lines().filter_map(included).map(String::from).collect(),
            scripts: words.into_iter().filter(|word| is_script(word)).collect(),
        });
        Ok(self.read.entry(name.into()).insert_entry(file).get().clone())
    }

    /// These files, and at any depth those that they name. `named` gives the paths that a name may stand for.
    fn closure(&mut self, files: Vec<String>, named: impl Fn(&str, &File) -> Vec<String>) -> Result<Digests, String> {
        let (mut digests, mut seen, mut waiting) = (Digests::new(), HashSet::new(), files);
        let folder = Path::new(".").join(self.folder);
        let real = |path: &str| folder.join(path).canonicalize().ok();
        seen.extend(waiting.iter().filter_map(|file| real(file)));
        while let Some(name) = waiting.pop() {
            let file = self.get(&name)?;
            // By the real path, as two headers can name each other by ever longer ones.
            let is_new = |path: &String| real(path).is_some_and(|real| real.is_file() && seen.insert(real));
            waiting.extend(named(&name, &file).into_iter().filter(is_new));
            digests.insert(name, file.digest.clone());
        }
        Ok(digests)
    }

    /// With what they `#include`, from their own folders and from those of the tactics' `-I` options.
    pub fn sources(&mut self, files: Vec<String>, tactics: &[&Tactic]) -> Result<Digests, String> {
        let words = tactics.iter().flat_map(|tactic| {
            let command = tactic.entry.command.iter().flat_map(|command| command.split_whitespace());
            command.chain(tactic.entry.options.iter().map(|option| &**option)).chain([""])
        });
        let folders = words.tuple_windows().filter_map(|(word, next)| match word.strip_prefix("-I")? {
            "" => Some(next),
            folder => Some(folder),
        });
        let folders = Vec::from_iter(folders.filter(|folder| !folder.is_empty() && !folder.starts_with('/')).unique());
        self.closure(files, |name, file| {
            let places = file.includes.iter().flat_map(|path| {
                let searched = folders.iter().map(move |folder| paths::tidy(&format!("{folder}/{path}")));
                [paths::beside(name, path)].into_iter().chain(searched)
            });
            places.collect()
        })
    }

    /// Its `inputs`, the files that its commands name, and the scripts that those name.
    pub fn scripts(&mut self, tactic: &Tactic) -> Result<Digests, String> {
        let Tactic { entry, platforms, .. } = tactic;
        let commands = [&entry.command, &entry.deploy, &entry.instantiate, &entry.release].into_iter();
        let commands = commands.chain(platforms.iter().map(|platform| &platform.prefix)).flatten();
        let mut text = commands.map(|command| &**command).chain(entry.options.iter().map(|option| &**option));
        let named = words(&text.join("\n")).into_iter().filter(|word| self.folder.join(word).is_file());
        let files = paths::expand(self.folder, &entry.inputs)?.into_iter().chain(named).collect();
        self.closure(files, |name, file| {
            let own_name = |path: &str| paths::beside(name, path.rsplit('/').next().unwrap_or(path));
            file.scripts.iter().flat_map(|path| [path.clone(), paths::beside(name, path), own_name(path)]).collect()
        })
    }
}

fn included(line: &str) -> Option<&str> {
    let rest = line.trim_start().strip_prefix('#')?.trim_start().strip_prefix("include")?.trim_start();
    rest.strip_prefix(['"', '<'])?.split(['"', '>']).next()
}

/// The words of a command that could be paths to read. One in quotes counts both whole and in pieces.
fn words(command: &str) -> Vec<String> {
    let spaced = command.replace('>', " > ").replace("${PWD}", ".").replace("$PWD", ".");
    let is_break = |c: char| c.is_whitespace() || ";&|()<=\"'`,".contains(c);
    let plain = Vec::from_iter(spaced.split(is_break).filter(|word| !matches!(*word, "" | "-a")));
    let written = plain.iter().tuple_windows().filter(|(before, _)| WRITERS.contains(before));
    let written: HashSet<String> = written.map(|(_, word)| paths::tidy(word)).collect();
    let quoted = ['"', '\''].into_iter().flat_map(|mark| spaced.split(mark).skip(1).step_by(2));
    let all = plain.iter().copied().chain(quoted).map(paths::tidy);
    all.filter(|word| !word.is_empty() && !written.contains(word) && !word.contains(char::is_control)).collect()
}
