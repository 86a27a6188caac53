//! Holds a base's folder while nothing is derived from it: before the first replay, and while a cluster has lost a node.

use std::path::Path;

use corollary_engine::{Formation, Log, Lost, Placement};

use super::deriver::Deriver;
use super::journal::{Journal, Storage};
use super::{KnowledgeBase, Options};
use crate::error::Error;

/// A base's folder, which no other process can open for as long as this or its base exists.
pub struct Claim {
    log: Log,
    options: Options,
}

impl KnowledgeBase {
    /// Takes hold of the base in a folder, and creates a missing one. The slow part is left to [`Claim::open`].
    pub fn claim(path: &Path, options: &Options) -> Result<Claim, Error> {
        Ok(Claim { log: Log::open_or_create(path, options.patience)?, options: options.clone() })
    }

    /// Gives the folder up without letting another process in, if it has one. After that it stores nothing more.
    pub fn surrender(&self, options: &Options) -> Option<Claim> {
        Some(Claim { log: self.journal.lock().surrender()?, options: options.clone() })
    }
}

impl Claim {
    /// Reads the log, and derives every status.
    pub fn open(self) -> Result<KnowledgeBase, Error> {
        KnowledgeBase::start(Storage::Log(self.log), &self.options)
    }

    /// Likewise, on nodes. If they are lost meanwhile, it gives the claim back.
    ///
    /// If they are lost later, each call that needs them unwinds with [`Lost`], and a commit that does so has stored
    /// nothing. Then [surrender](KnowledgeBase::surrender) the base, and open it on another formation.
    pub fn open_on(self, formation: &Formation) -> Result<Result<KnowledgeBase, Claim>, Error> {
        let Claim { log, options } = self;
        let mut journal = Journal::new(Storage::Log(log), options.patience);
        let (replay, placement) = (journal.replay()?, Placement::Nodes(formation.clone()));
        match Lost::catch(|| Deriver::start(replay, &placement)) {
            Ok(deriver) => KnowledgeBase::assemble(journal, deriver?, placement).map(Ok),
            Err(_) => Ok(Err(Claim { log: journal.surrender().expect("it was made of a log"), options })),
        }
    }
}
