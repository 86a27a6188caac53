//! The knowledge base: one writer, and any number of readers.

mod upkeep;

use std::io::{Read, Write};
use std::num::NonZeroUsize;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use corollary_engine::{Interrupt, Log, Placement};
use corollary_model::{
    ChangeFilter, Compact, Compacted, Expire, Expired, Name, Notice, Receipt, Record, Restored, Scope, Transaction,
};
use jiff::Timestamp;
use parking_lot::Mutex;

use crate::admission::{Admitted, admit};
use crate::cancellation::Cancellation;
use crate::catalog::Catalog;
use crate::changes::RevisionChanges;
use crate::checkpoint::Use;
use crate::deviations::{abandoned_cases, old_events};
use crate::engines::Deriver;
use crate::error::Error;
use crate::log::archive::Export;
use crate::log::{Entry, Header, Journal, Replay, SharedLog, Storage, archive, compaction, refuse_a_replica};
use crate::mark::Mark;
use crate::published::Published;
use crate::reader::{Reader, Shared};
use crate::view::View;
use crate::writer::{AdoptTokens, Writer};

/// How to run a [`KnowledgeBase`].
#[derive(Clone, Debug)]
pub struct Options {
    /// Dataflow threads. All cores by default.
    pub workers: NonZeroUsize,
    /// How long to wait for another process that has the base open.
    pub patience: Duration,
    /// The branch that questions and transactions are about, unless they name one. Main by default.
    pub branch: Option<Name>,
}

impl Default for Options {
    fn default() -> Self {
        let workers = std::thread::available_parallelism().unwrap_or(NonZeroUsize::MIN);
        Options { workers, patience: Duration::from_secs(60), branch: None }
    }
}

/// Stores records, and answers [questions](crate::Question) about what follows from them.
pub struct KnowledgeBase {
    shared: Shared,
    pub(crate) writer: Mutex<Writer>,
    /// The log, if other servers write it too.
    replicated: Option<Arc<dyn SharedLog>>,
    ticks: AtomicU64,
    resumed_from: Option<u64>,
    branch: Option<Name>,
    /// Held by a step of a release. No other write waits for it.
    pub(crate) releasing: Mutex<()>,
}

/// Opening.
impl KnowledgeBase {
    /// An empty base that is forgotten when it is dropped.
    pub fn in_memory(options: &Options) -> Result<Self, Error> {
        Self::start(Storage::Memory(imbl::Vector::new()), Use::Lasting, options)
    }

    /// Like [`KnowledgeBase::in_memory`] and a first commit, but quicker, as it does not work out what that changed.
    pub fn of_records(records: Vec<Record>, options: &Options) -> Result<(Self, Vec<Notice>), Error> {
        let (transaction, time) = (Transaction::from(records), Timestamp::now());
        let Admitted { edit, held, notices, rewritten } = admit(&Catalog::default(), 0, &transaction, time)?;
        let replay = Replay { edit, revision: 1, time, overruns: None };
        let deriver = Deriver::start(replay, &Placement::Threads(options.workers), &Interrupt::default())?;
        let header = Header { time, held, overruns: deriver.view.monitored.overruns(), ..Header::default() };
        let entry = Entry { revision: 1, header, records: rewritten.unwrap_or(transaction.records) };
        let journal = Journal::new(Storage::Memory(imbl::Vector::unit(Arc::new(entry))), options.patience);
        Ok((Self::assemble(Writer { journal, deriver, checkpointed: 0 }, options)?, notices))
    }

    /// Opens the base in a folder, and keeps other processes out of it. The first commit creates a missing one.
    pub fn open(path: &Path, options: &Options) -> Result<Self, Error> {
        let storage = Log::open(path, options.patience)?.map_or(Storage::NotYet(path.into()), Storage::Log);
        refuse_a_replica(path).and_then(|()| Self::start(storage, Use::Brief, options))
    }

    /// A copy of the base in a folder, which it holds only while it reads or commits. `None` if there is no base.
    pub fn copy_of(path: &Path, options: &Options) -> Result<Option<Self>, Error> {
        refuse_a_replica(path)?;
        if Log::last_acknowledged(path).is_none() && Log::open(path, options.patience)?.is_none() {
            return Ok(None);
        }
        Self::start(Storage::CopyOf(path.into()), Use::Brief, options).map(Some)
    }

    pub(crate) fn start(storage: Storage, usage: Use, options: &Options) -> Result<Self, Error> {
        let mut journal = Journal::new(storage, options.patience);
        let (deriver, checkpointed) = Writer::derive_from(&mut journal, usage, &Placement::Threads(options.workers))?;
        Self::assemble(Writer { journal, deriver, checkpointed }, options)
    }

    pub(crate) fn assemble(writer: Writer, options: &Options) -> Result<Self, Error> {
        let Writer { journal, deriver, checkpointed } = &writer;
        let resumed_from = Some(*checkpointed).filter(|&revision| revision > 0);
        let published = Published::new(deriver.view.clone(), journal.source()?, deriver.placement());
        let shared = Shared::new(published, deriver.placement().clone());
        let replicated = if let Storage::Shared(log) = &journal.storage { Some(log.clone()) } else { None };
        let (writer, branch) = (Mutex::new(writer), options.branch.clone());
        Ok(KnowledgeBase {
            shared,
            writer,
            replicated,
            ticks: AtomicU64::default(),
            resumed_from,
            branch,
            releasing: Mutex::default(),
        })
    }
}

/// Reading.
impl KnowledgeBase {
    /// Pins a revision, or with `None` the latest. Most callers use [`Question::ask`](crate::Question::ask) instead.
    ///
    /// If a deadline has passed since the latest revision, it first stores the revision that says so. That is the one
    /// case in which a question waits for the writer: the earlier revision would give a pass that no longer holds.
    pub fn reader(&self, at: Option<u64>, scope: Scope, cancellation: Cancellation) -> Result<Reader<'_>, Error> {
        if at.is_none() {
            self.keep_time()?;
        }
        let reader = Reader::new(&self.shared, at, scope, cancellation);
        Ok(if self.branch.is_some() { reader.on_branch(self.branch.as_ref()) } else { reader })
    }

    /// The latest revision, for everyone's applications.
    pub fn latest(&self) -> Result<Reader<'_>, Error> {
        self.reader(None, Scope::ALL, Cancellation::default())
    }

    /// A reader for each view since the last call, ending with the latest. It is for one follower, and skips those that
    /// came in a burst.
    pub fn unseen_revisions(&self) -> Result<Vec<Reader<'_>>, Error> {
        let (unseen, latest) = (self.shared.published.take_unseen(), self.latest()?);
        let earlier =
            unseen.iter().filter(|view| view.revision < latest.revision()).map(|view| latest.as_if_latest(view));
        Ok(earlier.collect::<Vec<_>>().into_iter().chain([latest]).collect())
    }

    fn view(&self) -> Arc<View> {
        self.shared.published.view()
    }

    /// The number of the last transaction, or zero.
    pub fn revision(&self) -> u64 {
        self.view().revision
    }

    /// Names the latest revision in this history.
    pub fn latest_mark(&self) -> Mark {
        self.view().mark()
    }

    /// Names a revision in this history.
    pub fn mark_of(&self, revision: u64) -> Result<Mark, Error> {
        self.shared.published.mark_of(revision)
    }

    /// Refuses a mark that another history gave, as before a restore.
    pub fn check_mark(&self, mark: Mark) -> Result<(), Error> {
        self.shared.published.check_mark(mark)
    }

    /// The revision of the checkpoint that it started from, if there was a sound one.
    pub fn resumed_from(&self) -> Option<u64> {
        self.resumed_from
    }

    /// How many records have been read again for questions about earlier revisions.
    pub fn replayed_records(&self) -> u64 {
        self.shared.past.replayed_records.load(Ordering::Relaxed)
    }

    /// How many applications there are.
    pub fn application_count(&self) -> usize {
        self.view().catalog.applications.len()
    }

    /// Whether there is an application of this name in the scope.
    pub fn has_application(&self, name: &str, scope: &Scope) -> bool {
        self.view().catalog.applications.get(name).is_some_and(|application| scope.sees(application))
    }

    /// Whether an application's gate may take more than a few lookups: to wait for a rule set, or to search its wholes.
    pub fn has_slow_gates(&self) -> bool {
        let catalog = &self.view().catalog;
        !catalog.rule_sets.is_empty() || catalog.properties().any(|(_, property)| property.leaves_contrapositive_open())
    }

    /// The changes of the next few revisions after this one, without a gap. It is empty only for the latest.
    pub fn changes_after(
        &self,
        revision: u64,
        cancellation: &Cancellation,
    ) -> Result<Vec<Arc<RevisionChanges>>, Error> {
        let Shared { published, past, placement, .. } = &self.shared;
        self.recent_changes_after(revision)?
            .map_or_else(|| past.changes_after(&published.entries()?, revision, placement, cancellation), Ok)
    }

    /// Like [`KnowledgeBase::changes_after`], but `None` where that would have to derive them again.
    pub fn recent_changes_after(&self, revision: u64) -> Result<Option<Vec<Arc<RevisionChanges>>>, Error> {
        if revision == self.revision() {
            return Ok(Some(Vec::new()));
        }
        let Shared { published, past, .. } = &self.shared;
        let entries = published.entries()?;
        entries.check_known(revision)?;
        let recent = [&published.feed, &past.feed].into_iter().find_map(|feed| feed.lock().after(revision));
        // The feed gets a revision just before readers do.
        Ok(recent.map(|recent| recent.into_iter().take_while(|changes| changes.revision() <= entries.last()).collect()))
    }

    /// Refuses a filter that names a property or an environment which does not exist, and so could never match.
    pub fn check_filter(&self, filter: &ChangeFilter, scope: &Scope) -> Result<(), Error> {
        let view = self.view();
        if filter.gates && !(filter.property.is_empty() && filter.requirement.is_empty()) {
            return Err(Error::Invalid(
                "a gate is about all of its properties, so `gates` takes no `property` or `requirement`".into(),
            ));
        }
        filter.environment.iter().try_for_each(|name| view.find_environment(name, scope).map(drop))?;
        filter.property.iter().try_for_each(|name| view.property(name).map(drop))
    }

    /// Writes every transaction up to the latest revision, and returns that. Writers do not wait for it.
    ///
    /// `tokens` is the text of the base's file of tokens, if it has one.
    pub fn export(&self, tokens: Option<String>, out: &mut dyn Write) -> Result<u64, Error> {
        let entries = self.shared.published.entries()?;
        archive::export(&entries, tokens, out).map(|()| entries.last())
    }
}

/// Writing.
impl KnowledgeBase {
    fn write<T>(&self, work: impl FnOnce(&mut Writer, &Published) -> Result<T, Error>) -> Result<T, Error> {
        let published = &self.shared.published;
        self.writer.lock().holding_the_log(published, |writer| work(writer, published))
    }

    /// Stores all of a transaction or none of it. It returns once that is on disk and visible to the next question.
    pub fn commit(&self, transaction: Transaction) -> Result<Receipt, Error> {
        self.commit_all(vec![transaction])?.remove(0)
    }

    /// Commits transactions in turn, with one sync and one pass of the dataflow for all. Each can be refused alone.
    ///
    /// After an error of the whole call, the base must be opened anew, unless that is [`Error::Unavailable`].
    pub fn commit_all(&self, mut transactions: Vec<Transaction>) -> Result<Vec<Result<Receipt, Error>>, Error> {
        for Transaction { author, .. } in &mut transactions {
            author.branch = author.branch.take().or_else(|| self.branch.clone());
        }
        self.write(|writer, published| writer.commit(published, transactions))
    }

    /// Stores what `decide` makes of main's latest revision, if anything. Other writers wait meanwhile.
    pub(crate) fn commit_decided(
        &self,
        decide: impl FnOnce(&Reader) -> Result<Option<Transaction>, Error>,
    ) -> Result<Option<Receipt>, Error> {
        self.write(|writer, published| {
            let transaction = decide(&Reader::new(&self.shared, None, Scope::ALL, Cancellation::default()))?;
            transaction.map(|transaction| writer.commit(published, vec![transaction])?.remove(0)).transpose()
        })
    }

    /// Fills an empty base from an export: all of it, or nothing.
    ///
    /// If the export has tokens, `adopt_tokens` gets them just before the records become the base's.
    pub fn restore(&self, export: &mut dyn Read, adopt_tokens: AdoptTokens) -> Result<Restored, Error> {
        let export = Export::open(export)?;
        self.writer.lock().restore(&self.shared.published, export, adopt_tokens)
    }

    /// Drops the history before a horizon. No status changes, and live records keep their revision, time and author.
    pub fn compact(&self, request: &Compact) -> Result<Compacted, Error> {
        let entries = self.shared.published.entries()?;
        let horizon = compaction::horizon(&entries, request)?;
        if horizon <= entries.horizon().max(1) {
            return Ok(Compacted { revision: entries.last(), horizon: entries.horizon(), dropped: 0 });
        }
        // Writers wait only for the copying, not for this.
        let (baseline, dropped) = compaction::baseline(&entries, horizon)?;
        drop(entries);
        self.writer.lock().compact(&self.shared.published, &baseline, dropped)
    }

    /// Closes the abandoned cases. Then it retracts old closed cases, and changes no deviation by that. Other writers wait meanwhile.
    pub fn expire(&self, request: &Expire) -> Result<Expired, Error> {
        self.write(|writer, published| {
            let ends = abandoned_cases(&writer.deriver.view)?;
            let closed = ends.len();
            if closed > 0 {
                writer.commit(published, vec![ends.into()])?.remove(0)?;
            }
            let view = writer.deriver.view.clone();
            let old = old_events(&view, request.keep, |transaction| writer.monitored_after(transaction))?;
            if old.dropped > 0 {
                writer.commit(published, vec![old.retractions.into()])?.remove(0)?;
            }
            Ok(Expired {
                revision: writer.deriver.view.revision,
                dropped: old.dropped,
                kept: old.kept,
                closed,
                open: old.open,
            })
        })
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use corollary_model::{Check, Decision, PlanRuns, Query, Upgrade, Why};
    use serde_json::json;

    use super::*;
    use crate::Question;

    /// It only keeps a broken test from hanging.
    const PATIENCE: Duration = Duration::from_secs(180);

    fn result(status: &str) -> Transaction {
        let result = json!([{"type": "result", "combination": "pay", "property": "builds", "status": status}]);
        serde_json::from_value::<Vec<Record>>(result).unwrap().into()
    }

    fn failed_shop() -> Arc<KnowledgeBase> {
        let records = json!([
            {"type": "property", "name": "builds", "attributes": ["any-fail"]},
            {"type": "application", "name": "shop", "combination": ["cart", "pay"]},
        ]);
        let (base, _) =
            KnowledgeBase::of_records(serde_json::from_value(records).unwrap(), &Options::default()).unwrap();
        base.commit(result("failed")).unwrap();
        Arc::new(base)
    }

    fn check(target: &str) -> Check {
        Check { target: target.into(), ..Check::default() }
    }

    #[test]
    fn no_question_waits_for_the_writer() {
        let (base, (done, answers)) = (failed_shop(), mpsc::channel());
        let (_writing, own) = (base.writer.lock(), base.clone());
        std::thread::spawn(move || {
            let why = Why { target: "shop".into(), property: "builds".into(), ..Why::default() };
            let upgrade = Upgrade { old: "pay".into(), new: "pay@2".into(), ..Upgrade::default() };
            done.send((
                why.ask(&own).unwrap().steps.len(),
                check("set(pay, unseen)").ask(&own).unwrap().decision,
                Check { at: Some(1), ..check("shop") }.ask(&own).unwrap().decision,
                own.latest().unwrap().preview(result("passed")).unwrap().changed,
                upgrade.ask(&own).unwrap().items.len(),
                PlanRuns::default().ask(&own).unwrap().unknown,
            ))
        });
        assert_eq!(answers.recv_timeout(PATIENCE), Ok((2, Decision::Failed, Decision::Unknown, 1, 1, 0)));
    }

    #[test]
    fn a_reader_keeps_its_revision_whatever_is_written() {
        let base = failed_shop();
        let reader = base.latest().unwrap();
        base.commit(result("passed")).unwrap();
        for target in ["shop", "set(pay, unseen)"] {
            let [pinned, latest] = [check(target).answer(&reader), check(target).ask(&base)].map(Result::unwrap);
            assert_eq!((pinned.revision, pinned.decision), (2, Decision::Failed));
            assert_eq!((latest.revision, latest.decision), (3, Decision::Unknown));
        }
        assert_eq!(reader.preview(result("passed")).unwrap().changed, 1);
    }

    #[test]
    fn a_cancelled_question_gives_no_answer_and_leaves_the_base_as_it_was() {
        let (base, cancellation) = (failed_shop(), Cancellation::default());
        let endless =
            Query { query: "x = range(0, 2000000000), y = range(0, 2000000000), x + y < 0".into(), ..Query::default() };
        std::thread::scope(|scope| {
            let asker = scope.spawn(|| endless.ask_within(&base, Scope::ALL, &cancellation));
            cancellation.cancel();
            assert!(matches!(asker.join().unwrap(), Err(Error::Cancelled)));
        });
        assert!(matches!(PlanRuns::default().ask_within(&base, Scope::ALL, &cancellation), Err(Error::Cancelled)));
        assert_eq!(PlanRuns::default().ask(&base).unwrap().goal, 1);
    }
}
