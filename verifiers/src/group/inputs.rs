//! Finds what a ranking's command reads, as far as its text shows.
//!
//! A stored run counts only while its inputs are the same. In `sh run.sh bin/$COROLLARY_SERVICE`, the script `run.sh`
//! is an input of every run, and `bin/acme` is an input only of the runs of `acme`. The first kind goes into the
//! ranking's origin, and the second into the version of a service or a test.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use corollary_ranking::{Setup, Versions};
use sha2::{Digest, Sha256};

use super::{GroupTest, SERVICE, TEST};
use crate::process::SECRETS;

const SCRIPTS: [&str; 12] = ["sh", "bash", "py", "js", "mjs", "ts", "rb", "pl", "php", "awk", "jq", "jar"];
const QUOTES: [char; 2] = ['"', '\''];

impl GroupTest {
    /// What must be the same for any stored run to count: the command, the time-out, the working folder, the variables
    /// that it names, and the content of `files` and of the programs whose paths are in it, as in `python3 -u run.py`.
    pub fn origin(&self, files: &[PathBuf]) -> io::Result<Vec<Vec<u8>>> {
        let (timeout, folder) = (self.timeout.map_or(0, |limit| limit.as_nanos()), std::env::current_dir()?);
        let mut parts =
            vec![self.command.clone().into(), timeout.to_string().into(), folder.into_os_string().into_vec()];
        parts
            .extend(self.command.split('$').skip(1).map(|rest| inherited(variable(rest).0).unwrap_or_default().into()));
        let words = self.words();
        let scripts = words.iter().filter_map(|word| expanded(word, &[])).filter(|path| is_program(path));
        for path in scripts.chain(files.iter().cloned()) {
            let named =
                |error: io::Error| io::Error::new(error.kind(), format!("cannot read {}: {error}", path.display()));
            parts.push(digest(&path).map_err(named)?.into());
            parts.push(path.into_os_string().into_vec());
        }
        Ok(parts)
    }

    /// Of each service's and each test's own files, as in `bin/$COROLLARY_SERVICE < cases/$COROLLARY_TEST`.
    pub fn versions(&self, setup: &Setup) -> Versions {
        let (mut words, mut digests) = (self.words(), HashMap::new());
        words.retain(|word| expanded(word, &[]).is_none());
        let mut version = |own: &[(&str, &str)]| {
            let paths = words.iter().filter_map(|word| expanded(word, own));
            let files = paths.filter(|path| path.is_file() && path.extension().is_none_or(|end| end != "log"));
            let known =
                files.filter_map(|path| digests.entry(path).or_insert_with_key(|path| digest(path).ok()).clone());
            Some(String::from_iter(known)).filter(|version| !version.is_empty())
        };
        let mut versions = Versions::default();
        for (place, service) in setup.services().iter().enumerate() {
            let mut own = vec![(SERVICE, &**service)];
            own.extend(self.variables.get(place).into_iter().flatten().map(|(name, value)| (&**name, &**value)));
            versions.services.extend(version(&own).map(|version| (service.clone(), version)));
        }
        for test in setup.tests() {
            versions.tests.extend(version(&[(TEST, &**test)]).map(|version| (test.clone(), version)));
        }
        versions
    }

    /// Those that may be paths. What follows a `>` is written, and not read.
    fn words(&self) -> Vec<String> {
        let is_break = |c: char| c.is_whitespace() || ";&|()<`=".contains(c);
        let bare = self.command.replace(QUOTES, "");
        let plain = bare.split('>').enumerate().flat_map(|(place, piece)| {
            piece.split(is_break).filter(|word| !word.is_empty()).skip(usize::from(place > 0))
        });
        let quoted = QUOTES.into_iter().flat_map(|quote| self.command.split(quote));
        plain.chain(quoted.filter(|text| text.contains(is_break))).map(String::from).collect()
    }
}

/// The name after a `$`, and the rest.
fn variable(text: &str) -> (&str, &str) {
    let inner = text.strip_prefix('{').unwrap_or(text);
    let (name, rest) =
        inner.split_at(inner.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(inner.len()));
    (name, if text.starts_with('{') { rest.split_once('}').map_or(rest, |(_, rest)| rest) } else { rest })
}

fn inherited(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|_| ![SERVICE, TEST].contains(&name) && !SECRETS.contains(&name))
}

/// `None` if a variable of it has no value.
fn expanded(word: &str, own: &[(&str, &str)]) -> Option<PathBuf> {
    let word = word.strip_prefix("~/").map_or(word.into(), |rest| format!("$HOME/{rest}"));
    let mut pieces = word.split('$');
    let mut path = String::from(pieces.next()?);
    for (name, rest) in pieces.map(variable) {
        let value = own.iter().find(|(other, _)| *other == name).map(|(_, value)| value.to_string());
        path += &value.or_else(|| inherited(name))?;
        path += rest;
    }
    Some(path.into())
}

/// Other files may be logs, or lists that grow with each service.
fn is_program(path: &Path) -> bool {
    let is_script = path.extension().is_some_and(|extension| SCRIPTS.iter().any(|script| extension == *script));
    path.metadata().is_ok_and(|about| about.is_file() && (is_script || about.permissions().mode() & 0o111 != 0))
}

fn digest(path: &Path) -> io::Result<String> {
    let (mut reader, mut hasher) = (BufReader::new(File::open(path)?), Sha256::new());
    while let read @ 1.. = reader.fill_buf()?.len() {
        hasher.update(reader.buffer());
        reader.consume(read);
    }
    Ok(hex::encode(&hasher.finalize()[..16]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_variable_ends_at_its_brace_or_with_its_name() {
        assert_eq!(["A_1/x", "{A}b", "{A:-default}/x"].map(variable), [("A_1", "/x"), ("A", "b"), ("A", "/x")]);
    }

    #[test]
    fn a_path_is_known_only_if_all_its_variables_are() {
        let word = "bin/${COROLLARY_SERVICE}.sh";
        assert_eq!(expanded(word, &[(SERVICE, "acme")]), Some("bin/acme.sh".into()));
        assert_eq!(expanded(word, &[(TEST, "one")]), None);
    }

    #[test]
    fn what_a_command_writes_is_no_input() {
        let command = "sh run.sh <cases/in >> out.sh; cat 'my file'".into();
        let group =
            GroupTest { command, timeout: None, jobs: std::num::NonZeroUsize::MIN, budget: 1, variables: Vec::new() };
        let words = group.words();
        let has = |word: &str| words.iter().any(|own| own == word);
        assert!(has("run.sh") && has("cases/in") && has("my file") && !has("out.sh"), "{words:?}");
    }
}
