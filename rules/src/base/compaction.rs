//! Bounds the log: everything up to a horizon becomes one checkpoint of the records that were live then.

use itertools::Itertools;
use jiff::Timestamp;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::KnowledgeBase;
use super::entries::Entries;
use super::entry::{Entry, Header};
use super::keys::Keys;
use super::replay::Replay;
use crate::error::Error;
use crate::records::Record;

/// How much history to drop. Give one of the two.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Compact {
    /// The earliest revision that can still be asked about.
    pub horizon: Option<u64>,
    /// The earliest time that can still be asked about.
    #[schema(value_type = Option<String>, format = DateTime)]
    pub before: Option<Timestamp>,
}

/// What a compaction left.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct Compacted {
    /// The latest revision. A compaction does not make one.
    pub revision: u64,
    /// The earliest revision that can still be asked about.
    pub horizon: u64,
    /// How many records that had been replaced, retracted or held off are now gone.
    pub dropped: usize,
}

impl KnowledgeBase {
    /// Drops the history before a horizon. No status changes, and live records keep their revision, time and author.
    pub fn compact(&self, request: &Compact) -> Result<Compacted, Error> {
        let (_, entries) = self.history()?;
        let horizon = match (request.horizon, request.before) {
            (Some(horizon), None) => entries.check_known(horizon.max(entries.horizon())).map(|()| horizon)?,
            (None, Some(time)) => revision_at(&entries, time)?,
            _ => return Err(Error::Invalid("give either `horizon` or `before`".into())),
        };
        let unchanged =
            |entries: &Entries| Compacted { revision: entries.last(), horizon: entries.horizon(), dropped: 0 };
        if horizon <= entries.horizon().max(1) {
            return Ok(unchanged(&entries));
        }
        // Writers wait only for the copying, not for this.
        let (checkpoint, dropped) = checkpoint(&entries, horizon)?;
        drop(entries);

        let mut journal = self.journal.lock();
        journal.prepare()?;
        let entries = journal.source()?.open(u64::MAX)?;
        if horizon <= entries.horizon() {
            return Ok(unchanged(&entries));
        }
        let later = (horizon + 1..=entries.last()).map(|revision| entries.bytes(revision));
        journal.rewrite(horizon, &mut [Ok(checkpoint.encode())].into_iter().chain(later))?;
        self.publish(&journal, &self.deriver.lock(), Vec::new())?;
        Ok(Compacted { revision: entries.last(), horizon, dropped })
    }
}

/// The revision that was the latest at that time, or the horizon.
fn revision_at(entries: &Entries, time: Timestamp) -> Result<u64, Error> {
    let (mut earlier, mut later) = (entries.horizon(), entries.last() + 1);
    while later - earlier > 1 {
        let middle = earlier.midpoint(later);
        *if entries.header(middle)?.time <= time { &mut earlier } else { &mut later } = middle;
    }
    Ok(earlier)
}

fn checkpoint(entries: &Entries, horizon: u64) -> Result<(Entry, usize), Error> {
    let (mut replay, mut keys, mut latest, mut seen) = (Replay::default(), Keys::default(), FxHashMap::default(), 0);
    for revision in *entries.revisions().start()..=horizon {
        let entry = entries.read(revision)?;
        replay.apply(&entry)?;
        replay.edit.forget_facts();
        entry.header.keys.iter().for_each(|used| keys.remember(used));
        for logged in entry.records() {
            seen += 1;
            match logged.record {
                _ if !logged.took_effect => None,
                Record::Retraction(key) => latest.remove(key),
                record => latest.insert(record.key(), (seen, record.clone(), logged.origin)),
            };
        }
    }
    // A waiver or a fact can end without a record of its own, and an application can have fields from earlier ones.
    let catalog = &replay.edit.catalog;
    let live = latest.into_values().filter_map(|(place, record, origin)| {
        let live = match record {
            Record::Waiver(waiver) => Record::Waiver(catalog.waiver(&waiver.application, &waiver.property)?.clone()),
            Record::Application(application) => {
                Record::Application(catalog.applications.get(&application.name)?.clone())
            }
            Record::Fact(fact) if !catalog.has_fact(&fact) => return None,
            record => record,
        };
        Some((place, live, origin))
    });
    let (records, origins): (Vec<_>, Vec<_>) =
        live.sorted_unstable_by_key(|live| live.0).map(|(_, record, origin)| (record, origin)).unzip();
    let (carried, keys) = (origins.into_iter().dedup_with_count().collect(), keys.all().cloned().collect());
    let dropped = seen - records.len();
    let header = Header { time: replay.time, keys, carried, ..Header::default() };
    Ok((Entry { revision: horizon, header, records }, dropped))
}
