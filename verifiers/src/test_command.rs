//! Runs a pipeline's test command, and finds the reports that it wrote.
//!
//! A workspace is often reused, so a green report of an earlier run can lie where this run's should be. We note each
//! matching file before the command starts, and afterwards take only those that are new or have changed.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::{self, IsTerminal};
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};

use itertools::Itertools;

use crate::process::{self, End};

/// A program with its arguments, and where it leaves its reports.
#[derive(Clone, Debug)]
pub struct TestCommand {
    /// No shell reads them.
    pub words: Vec<OsString>,
    /// Paths or glob patterns. A folder stands for the files in it and below it, without the hidden ones.
    pub files: Vec<String>,
}

/// What a [`TestCommand`] did.
#[derive(Debug)]
pub struct TestRun {
    /// As a shell would give it: 128 and the signal's number for a command that was killed, and 127 for one that did not start.
    pub exit_code: i32,
    /// Why it did not start.
    pub error: Option<io::Error>,
    /// The matching files that it wrote.
    pub written: Vec<PathBuf>,
    /// The matching files that were there before, and are as they were.
    pub untouched: Vec<PathBuf>,
    /// The patterns for which it wrote no file.
    pub missing: Vec<String>,
}

/// The inode, the size, and the time of the last change. Unlike the time of modification, no program can set that back.
type Stamp = (u64, u64, i64, i64);

impl TestCommand {
    /// The error is about a pattern or a folder. Setting `cancel` ends the command.
    pub fn run(&self, cancel: &AtomicBool) -> io::Result<TestRun> {
        let before: Vec<_> = self.files.iter().map(|pattern| matching_files(pattern)).try_collect()?;
        let (program, arguments) = self.words.split_first().ok_or_else(|| io::Error::other("there is no command"))?;
        let mut command = Command::new(program);
        // It has a process group of its own, which a terminal would stop if it read from there.
        command.args(arguments).stdin(if io::stdin().is_terminal() { Stdio::null() } else { Stdio::inherit() });
        let (exit_code, error) = match process::run(&mut command, None, || cancel.load(Ordering::Relaxed)) {
            Ok(End::Exited(status)) => (status.code().unwrap_or(128 + status.signal().unwrap_or_default()), None),
            Ok(End::Cancelled | End::TimedOut) => (130, None),
            Err(error) => (127, Some(error)),
        };
        // By their stamps, because two patterns can spell one file differently, and its tests must count once.
        let (mut written, mut untouched, mut missing) = (BTreeMap::new(), BTreeMap::new(), Vec::new());
        for (pattern, before) in self.files.iter().zip(before) {
            let (old, new): (Vec<_>, Vec<_>) =
                matching_files(pattern)?.into_iter().partition(|(stamp, _)| before.contains_key(stamp));
            missing.extend(new.is_empty().then(|| pattern.clone()));
            written.extend(new);
            untouched.extend(old);
        }
        let [written, untouched] = [written, untouched].map(|files| files.into_values().sorted().collect());
        Ok(TestRun { exit_code, error, written, untouched, missing })
    }
}

fn matching_files(pattern: &str) -> io::Result<BTreeMap<Stamp, PathBuf>> {
    let options = glob::MatchOptions { require_literal_leading_dot: true, ..glob::MatchOptions::new() };
    let invalid = |error| io::Error::other(format!("in the pattern `{pattern}`: {error}"));
    // A name such as `test[1].xml` means itself, if there is such a file.
    let literal = Some(PathBuf::from(pattern)).filter(|path| path.exists());
    let is_shown =
        |entry: &walkdir::DirEntry| entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".");
    let roots = glob::glob_with(pattern, options).map_err(invalid)?.flatten().chain(literal);
    let entries = roots
        .flat_map(|root| walkdir::WalkDir::new(root).follow_links(true).into_iter().filter_entry(is_shown).flatten());
    let stamped = |entry: walkdir::DirEntry| {
        let found = entry.path().metadata().ok().filter(|found| found.is_file())?;
        Some(((found.ino(), found.size(), found.ctime(), found.ctime_nsec()), entry.into_path()))
    };
    Ok(entries.filter_map(stamped).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_files_that_the_command_wrote_are_taken_and_each_once() {
        let folder = tempfile::tempdir().unwrap();
        let path = |name: &str| folder.path().join(name);
        ["old.xml", "again.xml"].iter().for_each(|name| std::fs::write(path(name), "1").unwrap());
        let script = r#"cd "$0"; echo 22 > again.xml; mkdir deep; echo > deep/new.xml; echo > notes.txt; kill -9 $$"#;
        let words = ["sh".into(), "-c".into(), script.into(), folder.path().into()].into();
        let files = ["**/*.xml", "deep", "old*"].map(|pattern| path(pattern).display().to_string()).into();
        let run = TestCommand { words, files }.run(&AtomicBool::new(false)).unwrap();
        assert_eq!(
            (run.written, run.untouched),
            (vec![path("again.xml"), path("deep/new.xml")], vec![path("old.xml")])
        );
        assert_eq!((run.exit_code, run.missing), (137, vec![path("old*").display().to_string()]));
    }
}
