//! The knowledge base: it ties the records, the log and the engine together.

mod archive;
mod claim;
mod commit;
mod compaction;
pub(crate) mod deriver;
mod difference;
pub(crate) mod entries;
pub(crate) mod entry;
mod feed;
mod journal;
mod keys;
mod past;
mod preview;
mod replay;
pub(crate) mod scratch;
pub(crate) mod view;

use std::num::NonZeroUsize;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::time::Duration;

use corollary_engine::{Log, Placement};
use jiff::Timestamp;
use parking_lot::{Mutex, RwLock};

pub use self::archive::Restored;
pub use self::claim::Claim;
pub use self::compaction::{Compact, Compacted};
use self::deriver::Deriver;
use self::entries::{Entries, Source};
use self::entry::{Entry, Header};
pub use self::feed::{Change, ChangeFilter, Changes};
use self::feed::{Feed, RevisionChanges};
use self::journal::{Journal, Storage};
use self::past::Past;
pub use self::preview::Preview;
use self::replay::Replay;
use self::scratch::ScratchSlot;
use self::view::View;
use crate::algebra::planning::leases::Leases;
use crate::catalog::{Admitted, Catalog, admit};
use crate::datalog::Runners;
use crate::error::Error;
use crate::records::Record;
use crate::scope::Scope;
use crate::transaction::{Notice, Transaction};

/// How to run a [`KnowledgeBase`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// Dataflow threads. All cores by default.
    pub workers: NonZeroUsize,
    /// How long to wait for another process that has the base open.
    pub patience: Duration,
}

impl Default for Options {
    fn default() -> Self {
        let workers = std::thread::available_parallelism().unwrap_or(NonZeroUsize::MIN);
        Options { workers, patience: Duration::from_secs(60) }
    }
}

/// Stores records, and answers questions about what follows from them.
pub struct KnowledgeBase {
    pub(crate) placement: Placement,
    /// What readers see. They wait for none of the locks below, which are taken in this order.
    published: RwLock<(Arc<View>, Source)>,
    feed: Mutex<Feed>,
    pub(crate) ticks: AtomicU64,
    pub(crate) leases: Leases,
    pub(crate) runners: Runners,
    scratch: ScratchSlot,
    past: Past,
    journal: Mutex<Journal>,
    deriver: Mutex<Deriver>,
}

impl KnowledgeBase {
    /// An empty base that is forgotten when it is dropped.
    pub fn in_memory(options: &Options) -> Result<Self, Error> {
        Self::start(Storage::Memory(imbl::Vector::new()), options)
    }

    /// Like [`KnowledgeBase::in_memory`] and a first commit, but quicker, as it does not work out what that changed.
    pub fn of_records(records: Vec<Record>, options: &Options) -> Result<(Self, Vec<Notice>), Error> {
        let (transaction, time) = (Transaction::from(records), Timestamp::now());
        let Admitted { edit, held, notices } = admit(&Catalog::default(), &transaction, time)?;
        let entry =
            Entry { revision: 1, header: Header { time, held, ..Header::default() }, records: transaction.records };
        let journal = Journal::new(Storage::Memory(imbl::Vector::unit(Arc::new(entry))), options.patience);
        let placement = Placement::Threads(options.workers);
        let deriver = Deriver::start(Replay { edit, revision: 1, time }, &placement)?;
        Ok((Self::assemble(journal, deriver, placement)?, notices))
    }

    /// Opens the base in a folder, and keeps other processes out of it. The first commit creates a missing one.
    pub fn open(path: &Path, options: &Options) -> Result<Self, Error> {
        Self::start(Log::open(path, options.patience)?.map_or(Storage::NotYet(path.into()), Storage::Log), options)
    }

    /// A copy of the base in a folder, which it holds only while it reads or commits. `None` if there is no base.
    pub fn copy_of(path: &Path, options: &Options) -> Result<Option<Self>, Error> {
        if Log::last_acknowledged(path).is_none() && Log::open(path, options.patience)?.is_none() {
            return Ok(None);
        }
        Self::start(Storage::CopyOf(path.into()), options).map(Some)
    }

    fn start(storage: Storage, options: &Options) -> Result<Self, Error> {
        let (mut journal, placement) = (Journal::new(storage, options.patience), Placement::Threads(options.workers));
        let deriver = Deriver::start(journal.replay()?, &placement)?;
        Self::assemble(journal, deriver, placement)
    }

    fn assemble(journal: Journal, deriver: Deriver, placement: Placement) -> Result<Self, Error> {
        Ok(KnowledgeBase {
            placement,
            published: RwLock::new((deriver.view.clone(), journal.source()?)),
            feed: Mutex::default(),
            ticks: AtomicU64::default(),
            leases: Leases::new(),
            runners: Runners::default(),
            scratch: Mutex::default(),
            past: Past::default(),
            journal: Mutex::new(journal),
            deriver: Mutex::new(deriver),
        })
    }

    /// Brings a copy up to date with its folder. It costs next to nothing if there is no news.
    pub fn refresh(&self) -> Result<(), Error> {
        let mut journal = self.journal.lock();
        let Storage::CopyOf(path) = &journal.storage else { return Ok(()) };
        if Log::last_acknowledged(path) == Some(self.revision()) {
            return Ok(());
        }
        self.catch_up(&mut journal)
    }

    fn catch_up(&self, journal: &mut Journal) -> Result<(), Error> {
        let (entries, mut deriver) = (journal.source()?.open(u64::MAX)?, self.deriver.lock());
        entries.check_known(deriver.view.revision)?;
        let follow = |revision| {
            entries.header(revision)?.keys.iter().for_each(|used| journal.keys.remember(used));
            deriver.follow(&entries)
        };
        let changes = (self.revision() + 1..=entries.last()).map(follow).collect::<Result<_, _>>()?;
        self.publish(journal, &deriver, changes)
    }

    /// The number of the last transaction, or zero.
    pub fn revision(&self) -> u64 {
        self.published.read().0.revision
    }

    /// How many applications there are.
    pub fn application_count(&self) -> usize {
        self.published.read().0.catalog.applications.len()
    }

    /// Whether there is an application of this name in the scope. `status` and `check` of one never wait for a write.
    pub fn has_application(&self, name: &str, scope: &Scope) -> bool {
        self.view().catalog.applications.get(name).is_some_and(|application| scope.sees(application))
    }

    fn publish(&self, journal: &Journal, deriver: &Deriver, changes: Vec<RevisionChanges>) -> Result<(), Error> {
        self.feed.lock().extend(changes);
        let new = (deriver.view.clone(), journal.source()?);
        // Freeing the old view can take long, so it happens outside the lock.
        let _old = std::mem::replace(&mut *self.published.write(), new);
        self.interrupt_outdated_runners();
        Ok(())
    }

    pub(crate) fn view(&self) -> Arc<View> {
        self.published.read().0.clone()
    }

    /// The latest view, and the transactions that led to it.
    pub(crate) fn history(&self) -> Result<(Arc<View>, Entries), Error> {
        let (view, source) = self.published.read().clone();
        let entries = source.open(view.revision)?;
        Ok((view, entries))
    }
}
