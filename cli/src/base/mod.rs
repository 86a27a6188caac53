//! Reaches the base that the global options name: through a server, in its folder, or made from files.

mod send;
mod visits;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail, ensure};
use corollary_formats::Intent;
use corollary_rules::{Assign, Combination, Error, KnowledgeBase, LogError, Name, Options, Statuses, quoted};
use corollary_server::{Client, ClientError, Remote, server_holding};
use corollary_workflows::Disassemble;

pub use self::send::{commit_to, preview, store, tell};
pub use self::visits::Visits;
use crate::arguments::{Globals, Location};
use crate::input;
use crate::output::Progress;

/// How long to wait for another command that has the base. Between turns, we look whether a server has taken it.
const TURN: Duration = Duration::from_millis(500);
const TURNS: usize = 120;
/// How often a command without a server looks for news.
pub const POLL: Duration = Duration::from_millis(50);

#[derive(Clone, Copy)]
pub enum Base<'a> {
    Embedded(&'a KnowledgeBase),
    Served(&'a Client),
}

pub enum Place<'a> {
    Folder(&'a Path, &'a Options),
    Server(&'a Client),
}

/// `work` starts again whenever it finds the folder busy.
pub fn reach<T>(globals: &Globals, mut work: impl FnMut(Place) -> Result<T>) -> Result<T> {
    let path = match &globals.location {
        Location::Files(_) => bail!("`--from` makes a throwaway base, so nothing can be stored in it"),
        Location::Server(url) => return work(Place::Server(&globals.client(url)?)).map_err(with_token_hint),
        Location::Folder(path) => path,
    };
    let (mut options, mut turns) = (globals.options.clone(), 0);
    options.patience = TURN;
    loop {
        if let Some(url) = server_holding(path) {
            return work(Place::Server(&globals.client(&url)?)).map_err(|error| match error.downcast_ref() {
                Some(ClientError::Unreachable { .. }) => {
                    error.context(format!("a server holds {}; name it with `--server` and `--ca-cert`", path.display()))
                }
                _ => with_token_hint(error),
            });
        }
        let started = Instant::now();
        match work(Place::Folder(path, &options)) {
            Err(error) if matches!(error.downcast_ref(), Some(Error::Log(LogError::Busy(_)))) && turns < TURNS => {
                turns = if started.elapsed() < 4 * TURN { turns + 1 } else { 0 };
            }
            outcome => return outcome,
        }
    }
}

fn with_token_hint(error: anyhow::Error) -> anyhow::Error {
    match error.downcast_ref() {
        Some(ClientError::Refused(problem)) if problem.status == 401 => {
            anyhow!("{problem}; give one with `--token` or COROLLARY_TOKEN")
        }
        _ => error,
    }
}

#[derive(Debug, thiserror::Error)]
#[error("there is no base at {}; `corollary load` creates one, and `--from` answers from files", .0.display())]
pub struct NoBase(PathBuf);

pub fn no_base(path: &Path) -> anyhow::Error {
    NoBase(path.into()).into()
}

/// After success the process is about to end, and freeing a large base row by row takes longer than answering from it.
fn last_use<T>(base: KnowledgeBase, work: impl FnOnce(&KnowledgeBase) -> Result<T>) -> Result<T> {
    work(&base).inspect(|_| std::mem::forget(base))
}

fn from_files(paths: &[PathBuf], options: &Options) -> Result<KnowledgeBase> {
    let progress = Progress::spinner("deriving");
    let mut located = input::read(&input::record_files(paths)?, &input::Readers::default(), Intent::Load, &progress)?;
    progress.step("deriving");
    let derived = KnowledgeBase::of_records(std::mem::take(&mut located.records), options);
    let (base, notices) = derived.map_err(|error| send::placed(error, &located))?;
    progress.suspend(|| tell(&notices, &located));
    Ok(base)
}

fn copy_of(path: &Path, options: &Options) -> Result<Option<KnowledgeBase>> {
    let _progress = Progress::spinner("deriving");
    Ok(KnowledgeBase::copy_of(path, options)?)
}

pub fn reading<T>(globals: &Globals, work: impl FnMut(Base) -> Result<T>) -> Result<T> {
    reading_or(globals, |path| Err(no_base(path)), work)
}

pub fn reading_or_empty<T>(globals: &Globals, work: impl FnMut(Base) -> Result<T>) -> Result<T> {
    reading_or(globals, |_| Ok(KnowledgeBase::in_memory(&globals.options)?), work)
}

fn reading_or<T>(
    globals: &Globals,
    missing: impl Fn(&Path) -> Result<KnowledgeBase>,
    mut work: impl FnMut(Base) -> Result<T>,
) -> Result<T> {
    if let Location::Files(paths) = &globals.location {
        return last_use(from_files(paths, &globals.options)?, |base| work(Base::Embedded(base)));
    }
    reach(globals, |place| match place {
        Place::Server(client) => work(Base::Served(client)),
        Place::Folder(path, options) => {
            last_use(copy_of(path, options)?.map_or_else(|| missing(path), Ok)?, |base| work(Base::Embedded(base)))
        }
    })
}

/// Only a command that may `create` the base gets an empty one.
pub fn writing<T>(globals: &Globals, create: bool, mut work: impl FnMut(Base) -> Result<T>) -> Result<T> {
    reach(globals, |place| match place {
        Place::Server(client) => work(Base::Served(client)),
        Place::Folder(path, options) => match KnowledgeBase::open(path, options)? {
            base if base.revision() == 0 && !create => Err(no_base(path)),
            base => last_use(base, |base| work(Base::Embedded(base))),
        },
    })
}

/// For a command that goes on afterwards. It creates the base.
pub fn writing_and_letting_go<T>(globals: &Globals, mut work: impl FnMut(Base) -> Result<T>) -> Result<T> {
    reach(globals, |place| match place {
        Place::Server(client) => work(Base::Served(client)),
        Place::Folder(path, options) => work(Base::Embedded(&KnowledgeBase::open(path, options)?)),
    })
}

pub fn ask<Q: Remote>(globals: &Globals, question: &Q) -> Result<Q::Answer> {
    reading(globals, |base| base.ask(question))
}

/// A reporter's `own` source, or else the one that `--source` names.
pub fn source(own: Option<Name>, named: Option<&Name>) -> Result<Option<Name>> {
    if let Some((own, named)) = own.as_ref().zip(named) {
        ensure!(own == named, "this token reports as the source {}, not as {}", quoted(own), quoted(named));
    }
    Ok(own.or(named.cloned()))
}

impl Base<'_> {
    pub fn ask<Q: Remote>(self, question: &Q) -> Result<Q::Answer> {
        match self {
            Base::Embedded(base) => Ok(question.ask(base)?),
            Base::Served(client) => Ok(client.ask(question)?),
        }
    }

    /// The application that a target names, if it does, and the combination that it stands for.
    pub fn resolve(self, target: &str) -> Result<(Option<Name>, Combination)> {
        let (mut statuses, mut tree) = (Statuses::default(), Disassemble::default());
        (statuses.target, tree.target) = (Some(target.into()), target.into());
        match self.ask(&statuses)?.items.pop() {
            Some(row) => Ok((row.application, row.combination)),
            // A base without properties has no rows.
            None => {
                self.ask(&tree)?.items.pop().map(|tree| (tree.application, tree.combination)).context("it has no tree")
            }
        }
    }

    /// The one source of a reporter's token. A request for no runs tells it, and refuses a token that cannot write.
    pub fn own_source(self) -> Result<Option<Name>> {
        let Base::Served(client) = self else { return Ok(None) };
        Ok(client.assign(&Assign::new(crate::values::name("nobody")?))?.source)
    }
}
