//! Checkpoints: the live records of a revision and what is derived from them, so that a start need not begin from nothing.
//!
//! The log stays the only truth. A checkpoint is stamped with the build, the axioms, and a digest of the log up to its
//! revision. One whose stamp or checksum does not fit is ignored, so it can only cost time.

use std::io;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::time::Duration;

use corollary_engine::{Block, BlockFile, BlockWriter, Log, LogReader, Snapshot};
use corollary_model::Record;
use corollary_rules::algebra::{ALGEBRA, AXIOMS};
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::Xxh3;

use crate::cancellation::Cancellation;
use crate::catalog::{Catalog, Edit};
use crate::error::Error;
use crate::log::{Entries, Entry, Header, Keys, Replay, UsedKey};
use crate::view::View;

const PREFIX: &str = "checkpoint-";
const DRAFT_PREFIX: &str = "checkpoint-draft-";
/// A draft this old was left by a process that died.
const ABANDONED: Duration = Duration::from_secs(3600);
/// Besides the newest. They serve questions about earlier revisions.
const OLDER_KEPT: usize = 2;
/// Checkpoints must not take the room that the log needs. So there are none unless this much stays free, and twice their size.
const SPARE_BYTES: u64 = 64 << 20;

#[derive(Serialize, Deserialize)]
struct Root {
    catalog: [Block; 2],
    derived: Block,
    /// An entry as the log has them, with the events, the idempotency keys and the monitors' overruns.
    entry: Block,
    /// When each event was heard.
    heard: Block,
}

/// For how long what a checkpoint gives will be used.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Use {
    /// For a question or two, which read only their part of it.
    Brief,
    /// For long, or for most of it. The file is then not needed any more.
    Lasting,
}

/// The records of a revision, on their way to being derived.
#[derive(Default)]
pub(crate) struct Start {
    /// Its facts are those that have changed since the checkpoint, or all.
    pub replay: Replay,
    /// The checkpoint's revision, and what was derived there.
    pub saved: Option<(u64, Snapshot)>,
    pub keys: Keys,
}

impl Start {
    /// The log's last revision, from its newest checkpoint or else from nothing.
    pub fn latest(entries: &Entries, usage: Use) -> Result<Start, Error> {
        let mut start = Start::nearest(entries, 1..=entries.last(), usage).unwrap_or_default();
        if start.replay.revision < entries.last() {
            start.replay.edit.catalog.load();
        }
        let later = start.replay.advance(entries, entries.last(), &Cancellation::default())?;
        later.all().for_each(|used| start.keys.remember(used));
        Ok(start)
    }

    /// The newest sound checkpoint among these revisions.
    pub fn nearest(entries: &Entries, revisions: RangeInclusive<u64>, usage: Use) -> Option<Start> {
        let log = entries.log()?;
        let is_wanted = |revision: &u64| revisions.contains(revision) && log.revisions().contains(revision);
        revisions_in(log.path()).into_iter().filter(is_wanted).find_map(|revision| Start::read(log, revision, usage))
    }

    fn read(log: &LogReader, revision: u64, usage: Use) -> Option<Start> {
        let path = path_of(log.path(), revision);
        let (file, root) = BlockFile::open(&path, stamp(log, revision)?, usage == Use::Lasting).ok()?;
        let root: Root = file.get(root);
        let Entry { header: Header { time, overruns, keys: used, .. }, records, .. } =
            Entry::decode(revision, &file.bytes(root.entry)).ok()?;
        let (mut catalog, mut keys) = (Catalog::open(&file, root.catalog)?, Keys::default());
        catalog.events.restore(&records, &file.get::<Vec<i64>>(root.heard));
        used.iter().for_each(|used| keys.remember(used));
        let saved = Some((revision, Snapshot::read(&ALGEBRA.program, &file, root.derived)));
        Some(Start { replay: Replay { edit: Edit::new(catalog), revision, time, overruns }, saved, keys })
    }
}

/// Where a checkpoint is to go. It is taken from the log, which need not stay open for the rest.
pub(crate) struct Destination {
    folder: PathBuf,
    stamp: u128,
    /// The log's first revision.
    first: u64,
}

impl Destination {
    /// `None` if the folder has been emptied, as a checkpoint would keep a new base from being made there.
    pub fn of(log: &LogReader, revision: u64) -> Option<Destination> {
        Log::last_acknowledged(log.path())?;
        Some(Destination { folder: log.path().into(), stamp: stamp(log, revision)?, first: *log.revisions().start() })
    }
}

/// `None` if the log is damaged, or the linker has not given this program an id.
fn stamp(log: &LogReader, revision: u64) -> Option<u128> {
    let (mut digest, first) = (Xxh3::new(), *log.revisions().start());
    digest.update(buildid::build_id()?);
    AXIOMS.iter().for_each(|source| digest.update(source.text.as_bytes()));
    [first, revision].iter().for_each(|number| digest.update(&number.to_le_bytes()));
    log.digest(first..=revision, &mut digest).ok().map(|()| digest.digest128())
}

fn path_of(folder: &Path, revision: u64) -> PathBuf {
    folder.join(format!("{PREFIX}{revision}"))
}

fn files_in(folder: &Path) -> impl Iterator<Item = (String, std::fs::DirEntry)> {
    let files = std::fs::read_dir(folder).into_iter().flatten().flatten();
    files.filter_map(|file| Some((file.file_name().into_string().ok()?, file)))
}

/// Newest first.
fn revisions_in(folder: &Path) -> Vec<u64> {
    files_in(folder).filter_map(|(name, _)| name.strip_prefix(PREFIX)?.parse().ok()).sorted().rev().collect()
}

/// It needs no sync: a file that a power cut has damaged fails its checksum.
pub(crate) fn save(destination: &Destination, view: &View, keys: Vec<UsedKey>) -> io::Result<()> {
    let &Destination { ref folder, stamp, first } = destination;
    let free = || rustix::fs::statvfs(folder).map(|about| about.f_bavail.saturating_mul(about.f_frsize));
    let no_room = || Err(io::ErrorKind::StorageFull.into()).inspect_err(|_| remove_all(folder));
    if free()? < SPARE_BYTES {
        return no_room();
    }
    let draft = tempfile::Builder::new().prefix(DRAFT_PREFIX).tempfile_in(folder)?;
    let writer = BlockWriter::new(draft.as_file().try_clone()?, stamp);
    let (derived, catalog) = rayon::join(|| view.derived.save(&writer), || view.catalog.save(&writer));
    let (records, heard): (_, Vec<i64>) =
        view.catalog.events.all().map(|live| (Record::Event(live.record.clone()), live.heard)).unzip();
    let header = Header { time: view.time, overruns: view.monitored.overruns(), keys, ..Header::default() };
    let entry = writer.add(&Entry { revision: view.revision, header, records }.encode());
    let derived = derived.ok_or(io::ErrorKind::Unsupported)?;
    let root = writer.put(&Root { catalog, derived, entry, heard: writer.put(&heard) });
    if writer.finish(root)? > free()?.saturating_sub(SPARE_BYTES) / 2 {
        return no_room();
    }
    draft.persist(path_of(folder, view.revision))?;
    thin_out(folder, first, view.revision);
    Ok(())
}

/// Of the older ones it keeps those whose revision is roundest for its age, so they lie further and further apart.
fn thin_out(folder: &Path, first: u64, newest: u64) {
    let others = revisions_in(folder).into_iter().filter(|&revision| revision != newest);
    let (dropped, others): (Vec<_>, Vec<_>) = others.partition(|&revision| revision < first);
    let age = |revision: u64| f64::log2(newest.abs_diff(revision) as f64);
    let worth = |&revision: &u64| f64::from(revision.trailing_zeros()) - age(revision);
    for revision in
        others.into_iter().sorted_by(|one, other| worth(other).total_cmp(&worth(one))).skip(OLDER_KEPT).chain(dropped)
    {
        let _ = std::fs::remove_file(path_of(folder, revision));
    }
    for (_, draft) in files_in(folder).filter(|(name, _)| name.starts_with(DRAFT_PREFIX)) {
        if draft
            .metadata()
            .and_then(|about| about.modified())
            .is_ok_and(|at| at.elapsed().is_ok_and(|age| age > ABANDONED))
        {
            let _ = std::fs::remove_file(draft.path());
        }
    }
}

/// For a log that has been written anew. They no longer fit it, and may have records that it was to lose.
pub(crate) fn remove_all(folder: &Path) {
    files_in(folder)
        .filter(|(name, _)| name.starts_with(PREFIX))
        .for_each(|(_, file)| _ = std::fs::remove_file(file.path()));
}
