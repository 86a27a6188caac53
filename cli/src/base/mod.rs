//! Reaches the base that the global options name: through a server, in its folder, or made from files.

mod send;
mod shared_access;
mod waiting;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, bail, ensure};
use corollary_base::{Error, KnowledgeBase, Options, Question};
use corollary_client::{Client, ClientError, HttpClient};
use corollary_engine::LogError;
use corollary_formats::Intent;
use corollary_model::{Identity, Name, Preview, Receipt, Resolve, Resolved, Transaction, quoted};
use corollary_server::server_holding;

pub use self::send::{commit, commit_located, preview, store, store_for_candidate, tell};
pub use self::shared_access::SharedAccess;
pub use self::waiting::reading_patiently;
use crate::globals::{Globals, Location};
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
    Served(&'a HttpClient),
}

/// One attempt at reading and then writing.
pub type Update<'a, 'b> = corollary_client::Update<'a, Base<'b>>;

pub enum Place<'a> {
    Folder(&'a Path, &'a Options),
    Server(&'a HttpClient),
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
            Err(error) if matches!(embedded_cause(&error), Some(Error::Log(LogError::Busy(_)))) && turns < TURNS => {
                turns = if started.elapsed() < 4 * TURN { turns + 1 } else { 0 };
            }
            outcome => return outcome,
        }
    }
}

/// What an embedded base said, however the error has travelled.
pub fn embedded_cause(error: &anyhow::Error) -> Option<&Error> {
    match error.downcast_ref() {
        Some(ClientError::Base(cause)) => Some(cause),
        _ => error.downcast_ref(),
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
    work(&base).inspect(|_| {
        // Without one, the next command only takes longer.
        let _ = base.save_checkpoint();
        std::mem::forget(base)
    })
}

fn from_files(paths: &[PathBuf], options: &Options) -> Result<KnowledgeBase> {
    let progress = Progress::spinner("deriving");
    let mut located = input::read(&input::record_files(paths)?, &input::Readers::default(), Intent::Load, &progress)?;
    progress.step("deriving");
    let derived = KnowledgeBase::of_records(std::mem::take(&mut located.records), options);
    let (base, notices) = derived.map_err(|error| send::placed(error.into(), &located.places))?;
    progress.suspend(|| tell(&notices, &located.places));
    // A large answer comes on top of what the process holds now.
    crate::allocator::give_back();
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

pub fn ask<Q: Question>(globals: &Globals, question: &Q) -> Result<Q::Answer> {
    reading(globals, |base| base.ask(question))
}

/// A reporter's `own` source, or else the one that `--source` names.
pub fn source(own: Option<Name>, named: Option<&Name>) -> Result<Option<Name>> {
    if let Some((own, named)) = own.as_ref().zip(named) {
        ensure!(own == named, "this token reports as the source {}, not as {}", quoted(own), quoted(named));
    }
    Ok(own.or(named.cloned()))
}

impl Client for Base<'_> {
    fn ask<Q: Question>(&self, question: &Q) -> Result<Q::Answer, ClientError> {
        match self {
            Base::Embedded(base) => base.ask(question),
            Base::Served(client) => client.ask(question),
        }
    }

    fn commit(&self, transaction: Transaction) -> Result<Receipt, ClientError> {
        match *self {
            Base::Embedded(base) => Client::commit(base, transaction),
            Base::Served(client) => client.commit(transaction),
        }
    }

    fn identity(&self) -> Result<Identity, ClientError> {
        match self {
            Base::Embedded(base) => base.identity(),
            Base::Served(client) => client.identity(),
        }
    }
}

impl Base<'_> {
    /// [`Client::ask`], with the error type of the commands.
    pub fn ask<Q: Question>(self, question: &Q) -> Result<Q::Answer> {
        Ok(Client::ask(&self, question)?)
    }

    pub fn resolve(self, target: &str) -> Result<Resolved> {
        self.ask(&Resolve { target: target.into(), ..Resolve::default() })
    }

    /// The one source of a reporter's token. A token that cannot write is refused.
    pub fn own_source(self) -> Result<Option<Name>> {
        Ok(self.identity()?.source().map_err(anyhow::Error::msg)?.cloned())
    }

    pub fn preview(self, transaction: Transaction) -> Result<Preview, ClientError> {
        match self {
            Base::Embedded(base) => Ok(base.latest()?.preview(transaction)?),
            Base::Served(client) => client.preview(&transaction),
        }
    }
}
