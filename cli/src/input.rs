//! Reads the files that a command names.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use corollary_formats::{
    InputError, Intent, Located, Log, MAX_BYTES, Matrix, Report, Syntax, Text, read_records, unzipped,
};
use corollary_rules::limits;
use itertools::Itertools;

use crate::output::{self, Progress, name_of};

pub fn record_files(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    files(paths, ".jsonl, .json, .yaml, .dl, .xes, .bpmn or .bpel", |path| match Syntax::of(&path.to_string_lossy()) {
        Some(Syntax::Table) if is_log(path) => true,
        None if path.extension().is_some_and(|own| own.eq_ignore_ascii_case("xml")) && is_log(path) => true,
        Some(Syntax::Table) => {
            output::notice(&format!("{} is a table, so it is left out", path.display()));
            false
        }
        syntax => {
            syntax.is_some()
                || Log::is_named(&path.to_string_lossy())
                || corollary_workflows::is_named(&path.to_string_lossy())
        }
    })
}

fn is_log(path: &Path) -> bool {
    decoded(path, |text| Ok(Log::default().kind_of(text).is_some())).unwrap_or(false)
}

pub fn report_files(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    files(paths, ".xml or .sarif", |path| {
        let name = path.to_string_lossy();
        if !Report::is_named(&name) && Syntax::of(&name) == Some(Syntax::Json) {
            output::notice(&format!("{name} is left out; if it is SARIF, name it on the command line"));
        }
        Report::is_named(&name)
    })
}

/// Those in a folder and below it, in order of their names, but for the hidden ones: the base may be among them.
pub fn files_in(folder: &Path) -> impl Iterator<Item = Result<PathBuf, walkdir::Error>> + use<> {
    let is_shown =
        |entry: &walkdir::DirEntry| entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".");
    let entries =
        walkdir::WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter().filter_entry(is_shown);
    entries.filter_ok(|entry| entry.file_type().is_file()).map_ok(walkdir::DirEntry::into_path)
}

/// A folder stands for the wanted files in it.
fn files(paths: &[PathBuf], kinds: &str, is_wanted: fn(&Path) -> bool) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for path in paths {
        if !path.is_dir() {
            files.push(path.clone());
            continue;
        }
        let before = files.len();
        for file in files_in(path) {
            files.extend(Some(file?).filter(|file| is_wanted(file)));
        }
        ensure!(files.len() > before, "{} has no {kinds} file", path.display());
    }
    Ok(files)
}

pub fn bytes(path: &Path) -> Result<Vec<u8>> {
    let (source, size): (Box<dyn Read>, u64) = if path == "-" {
        (Box::new(std::io::stdin()), 0)
    } else {
        let file = File::open(path).with_context(|| format!("cannot read {}", path.display()))?;
        let size = file.metadata()?.len();
        (Box::new(file), size)
    };
    let mut bytes = Vec::new();
    if size <= MAX_BYTES {
        bytes.reserve(size as usize);
        source
            .take(MAX_BYTES + 1)
            .read_to_end(&mut bytes)
            .with_context(|| format!("cannot read {}", path.display()))?;
    }
    if size.max(bytes.len() as u64) > MAX_BYTES {
        bail!("{} is larger than 1 GiB; split it", path.display());
    }
    Ok(bytes)
}

fn decoded<T>(path: &Path, read: impl FnOnce(&Text) -> Result<T>) -> Result<T> {
    let name = name_of(path);
    read(&Text::decode_xml(&name, &unzipped(&name, &bytes(path)?, MAX_BYTES)?)?)
}

pub fn with_text<T>(path: &Path, progress: &Progress, read: impl FnOnce(&Text) -> Result<T>) -> Result<T> {
    progress.step(&format!("reading {}", name_of(path)));
    decoded(path, read)
}

/// What the flags say of files that are not records.
#[derive(Default)]
pub struct Readers {
    /// With one, each file that is not named as JSON or YAML is read as a matrix.
    pub matrix: Option<Matrix>,
    pub workflows: corollary_workflows::Import,
    pub log: Log,
}

pub fn read(files: &[PathBuf], readers: &Readers, intent: Intent, progress: &Progress) -> Result<Located> {
    let (mut all, mut has_table, mut has_log, mut workflows) = (Located::default(), false, false, 0);
    let mut read = |path: &Path| {
        let name = name_of(path);
        if Log::is_named_binary(&name) {
            has_log = true;
            Ok(readers.log.read_binary_traces(&name, &unzipped(&name, &bytes(path)?, MAX_BYTES)?, intent)?)
        } else {
            with_text(path, progress, |text| {
                let matrix =
                    readers.matrix.as_ref().filter(|_| Syntax::of(&name).is_none_or(|own| own == Syntax::Table));
                Ok(if let Some(processes) = readers.workflows.read(text, intent)? {
                    workflows += 1;
                    processes
                } else if let Some(matrix) = matrix {
                    has_table = true;
                    matrix.read(text, intent)?
                } else if let Some(kind) = readers.log.kind_of(text) {
                    has_log = true;
                    readers.log.read(kind, text, intent)?
                } else {
                    read_records(text, intent)?
                })
            })
        }
    };
    let mut faults = Vec::new();
    for path in files {
        let mut located = match read(path) {
            Ok(located) => located,
            Err(error) => {
                match error.downcast() {
                    Ok(InputError(more)) => faults.extend(more.iter().map(ToString::to_string)),
                    Err(error) => faults.push(format!("{error:#}")),
                }
                if faults.len() < limits::PROBLEMS { continue } else { break }
            }
        };
        if located.records.is_empty() {
            progress.suspend(|| output::notice(&format!("{} has no records", name_of(path))));
        }
        located.notices.drain(..).for_each(|notice| progress.suspend(|| output::notice(&notice.to_string())));
        all.append(located);
    }
    ensure!(faults.is_empty(), "{}", faults.iter().take(limits::PROBLEMS).join("\n"));
    ensure!(has_log || !readers.log.is_given(), "some flags are for event logs, and none of these files is one");
    ensure!(has_table || readers.matrix.is_none(), "`--outcome` is for tables, and none of these files is one");
    ensure!(
        workflows == 1 || readers.workflows.name.is_none(),
        "`--name` is for one workflow, or goes with `--outcome`"
    );
    ensure!(
        workflows > 0 || readers.workflows.tenant.is_none(),
        "`--tenant` is for workflows, and none of these files is one"
    );
    Ok(all)
}
