//! Finds all the files that a verdict depends on.
//!
//! A catalog lists a component's files and a tactic's command, but a tool reads more than those. If we missed a file, a
//! pass would survive a change to it. So we follow `#include` lines from the sources, and the names of scripts from the
//! commands. For the command `sh check.sh`, where `check.sh` calls `python3 lint.py`, both scripts count.
//!
//! The search reads text and runs nothing. It takes any word that names an existing file, because one file too many
//! only costs a needless run.

use std::collections::{HashMap, HashSet};
use std::io::Read;
use std::path::Path;
use std::rc::Rc;

use itertools::Itertools;

use super::annotations::{self, Assertion};
use crate::catalog::Tactic;
use crate::digests::{Digests, sha256};
use crate::paths;

/// What a script is taken to run, of the files that it names.
const SCRIPTS: [&str; 9] = ["Makefile", ".sh", ".bash", ".py", ".pl", ".rb", ".js", ".awk", ".sed"];
/// What follows these is written to, and so is no input.
const WRITERS: [&str; 5] = [">", "-o", "--output", "tee", "touch"];

pub(super) struct File {
    digest: String,
    pub assertions: Result<Vec<Assertion>, String>,
    includes: Vec<String>,
    /// What may be paths in it, if it is a script.
    words: Vec<String>,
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
        // Only annotations and includes are read from the text, so a comment in another encoding does no harm.
        let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
        let words = if is_named_as_script(name) || text.starts_with("#!") { words(&text) } else { Vec::new() };
        let file = Rc::new(File {
            digest: sha256(&bytes),
            assertions: annotations::assertions(&text).map_err(|(line, cause)| format!("{name}:{line}: {cause}")),
            includes: text.lines().filter_map(included).map(String::from).collect(),
            words,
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
                let searched = folders.iter().map(move |folder| paths::normalize(&format!("{folder}/{path}")));
                // z3 looks in the folder that it runs in.
                let for_z3 = name.ends_with(".smt2").then(|| paths::normalize(path));
                [paths::beside(name, path)].into_iter().chain(searched).chain(for_z3)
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
        let folder = self.folder;
        self.closure(files, |name, file| {
            let own_name = |path: &str| paths::beside(name, path.rsplit('/').next().unwrap_or(path));
            let places = file.words.iter().flat_map(|path| [path.clone(), paths::beside(name, path), own_name(path)]);
            places.unique().filter(|path| is_named_as_script(path) || names_its_interpreter(folder, path)).collect()
        })
    }
}

fn is_named_as_script(path: &str) -> bool {
    SCRIPTS.iter().any(|end| path.ends_with(end))
}

/// Those at absolute paths are the system's, and differ between machines.
fn names_its_interpreter(folder: &Path, path: &str) -> bool {
    let (whole, mut start) = (folder.join(path), [0; 2]);
    !path.starts_with('/')
        && whole.is_file()
        && std::fs::File::open(whole).and_then(|mut file| file.read_exact(&mut start)).is_ok()
        && start == *b"#!"
}

fn included(line: &str) -> Option<&str> {
    let rest = line.trim_start().strip_prefix(['#', '('])?.trim_start().strip_prefix("include")?.trim_start();
    rest.strip_prefix(['"', '<'])?.split(['"', '>']).next()
}

/// The words of a command that could be paths to read. One in quotes counts both whole and in pieces.
fn words(command: &str) -> Vec<String> {
    let spaced = command.replace('>', " > ").replace("${PWD}", ".").replace("$PWD", ".");
    let is_break = |c: char| c.is_whitespace() || ";&|()<=\"'`,".contains(c);
    let plain = Vec::from_iter(spaced.split(is_break).filter(|word| !matches!(*word, "" | "-a")));
    let after = |marks: &[&str]| {
        let marked = plain.iter().tuple_windows().filter(|(before, _)| marks.contains(before));
        Vec::from_iter(marked.map(|(_, word)| paths::normalize(word)).unique())
    };
    let written = HashSet::<String>::from_iter(after(&WRITERS));
    let modules = after(&["import", "from", "-m"]).into_iter();
    let modules = modules.map(|module| module.trim_start_matches('.').replace('.', "/") + ".py");
    let implied = modules.chain(plain.contains(&"make").then(|| "Makefile".into()));
    let quoted = ['"', '\''].into_iter().flat_map(|mark| spaced.split(mark).skip(1).step_by(2));
    let all = plain.iter().copied().chain(quoted).map(paths::normalize).chain(implied).unique();
    let read = all.filter(|word| !word.is_empty() && !written.contains(word) && !word.contains(char::is_control));
    let folders = after(&["cd", "pushd", "-C"]);
    let places = |word: String| {
        Vec::from_iter(folders.iter().map(|folder| paths::normalize(&format!("{folder}/{word}"))).chain([word.clone()]))
    };
    read.flat_map(places).collect()
}
