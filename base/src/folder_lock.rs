//! Holds a base's log while nothing is derived from it.

use std::path::Path;
use std::sync::Arc;

use corollary_engine::{Formation, Log, Lost, Placement};

use crate::checkpoint::Use;
use crate::error::Error;
use crate::knowledge_base::{KnowledgeBase, Options};
use crate::log::{Journal, SharedLog, Storage, refuse_a_replica};
use crate::writer::Writer;

/// Holds a base's folder while nothing is derived from it: before the first replay, and while a cluster has lost a node.
/// No other process can open the folder for as long as this or its base exists.
pub struct FolderLock {
    journal: Journal,
    options: Options,
}

impl FolderLock {
    fn of(storage: Storage, options: &Options) -> FolderLock {
        FolderLock { journal: Journal::new(storage, options.patience), options: options.clone() }
    }

    /// Takes hold of the base in a folder, and creates a missing one. The slow part is left to [`FolderLock::open`].
    pub fn take(path: &Path, options: &Options) -> Result<FolderLock, Error> {
        let log = Log::open_or_create(path, options.patience)?;
        refuse_a_replica(path).map(|()| FolderLock::of(Storage::Log(log), options))
    }

    /// For a replica, whose log holds the folder. Its base must be [refreshed](KnowledgeBase::refresh) when that changes.
    pub fn sharing(log: Arc<dyn SharedLog>, options: &Options) -> FolderLock {
        FolderLock::of(Storage::Shared(log), options)
    }

    /// The number of the last transaction, or zero.
    pub fn revision(&self) -> Result<u64, Error> {
        Ok(self.journal.source()?.open(u64::MAX)?.last())
    }

    /// Reads the log. What a checkpoint has is left in that, until the base [warms up](KnowledgeBase::warm_up).
    pub fn open(self) -> Result<KnowledgeBase, Error> {
        KnowledgeBase::start(self.journal.storage, Use::Lasting, &self.options)
    }

    /// Reads the log, and derives every status on nodes. If they are lost meanwhile, it gives the lock back.
    ///
    /// If they are lost later, each call that needs them unwinds with [`Lost`], and a commit that does so has stored
    /// nothing. Then [surrender](KnowledgeBase::surrender) the base, and open it on another formation.
    pub fn open_on(mut self, formation: &Formation) -> Result<Result<KnowledgeBase, FolderLock>, Error> {
        let placement = Placement::Nodes(formation.clone());
        let derive = || {
            let (mut deriver, checkpointed) = Writer::derive_from(&mut self.journal, Use::Lasting, &placement)?;
            deriver.warm_up().map(|()| (deriver, checkpointed))
        };
        match Lost::catch(derive) {
            Ok(derived) => {
                let (deriver, checkpointed) = derived?;
                KnowledgeBase::assemble(Writer { journal: self.journal, deriver, checkpointed }, &self.options).map(Ok)
            }
            Err(_) => Ok(Err(self)),
        }
    }
}

impl KnowledgeBase {
    /// Gives the folder up without letting another process in, if it has one. After that it stores nothing more.
    pub fn surrender(&self, options: &Options) -> Option<FolderLock> {
        Some(FolderLock::of(self.writer.lock().journal.surrender()?, options))
    }
}
