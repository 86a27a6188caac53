//! Bounds the log: everything up to a horizon becomes one baseline of the records that were live then.

use corollary_model::{Compact, Record};
use itertools::Itertools;
use jiff::Timestamp;
use rustc_hash::FxHashMap;

use super::entries::Entries;
use super::entry::{Entry, Header};
use super::keys::Keys;
use super::replay::Replay;
use crate::catalog::Catalog;
use crate::error::Error;

/// The earliest revision that the request keeps.
pub(crate) fn horizon(entries: &Entries, request: &Compact) -> Result<u64, Error> {
    match (request.horizon, request.before) {
        (Some(horizon), None) => entries.check_known(horizon.max(entries.horizon())).map(|()| horizon),
        (None, Some(time)) => revision_at(entries, time),
        _ => Err(Error::Invalid("give either `horizon` or `before`".into())),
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

/// One entry with the records that were live at the horizon, and how many others that drops.
pub(crate) fn baseline(entries: &Entries, horizon: u64) -> Result<(Entry, usize), Error> {
    let (mut replay, mut keys, mut latest, mut seen) = (Replay::default(), Keys::default(), FxHashMap::default(), 0);
    for revision in *entries.revisions().start()..=horizon {
        let entry = entries.read(revision)?;
        replay.apply(&entry)?;
        replay.edit.forget_facts();
        entry.header.keys.iter().for_each(|used| keys.remember(used));
        // Branches go into the baseline's memory.
        for logged in entry.records().filter(|_| entry.header.branch.is_none()) {
            seen += 1;
            match logged.record {
                _ if !logged.took_effect => None,
                Record::Retraction(key) => latest.remove(key),
                record => latest.insert(record.key(), (seen, record.clone(), logged.origin)),
            };
        }
    }
    // A waiver, a pin, a reservation or a fact can end without a record of its own, and an application can have fields from earlier ones.
    let catalog = &replay.edit.catalog;
    let live = latest.into_values().filter_map(|(place, record, origin)| {
        let live = match record {
            Record::Waiver(waiver) => Record::Waiver(catalog.waiver(&waiver.application, &waiver.property)?.clone()),
            Record::Application(application) => {
                Record::Application(catalog.applications.get(&application.name)?.clone())
            }
            Record::Fact(fact) if !catalog.has_fact(&fact) => return None,
            Record::Pin(_) | Record::Reservation(_) => catalog.live_record(&record.key())?,
            Record::Branch(_) => return None,
            record => record,
        };
        Some((place, live, origin))
    });
    let (records, origins): (Vec<_>, Vec<_>) =
        live.sorted_unstable_by_key(|live| live.0).map(|(_, record, origin)| (record, origin)).unzip();
    let (carried, keys) = (origins.into_iter().dedup_with_count().collect(), keys.all().cloned().collect());
    let dropped = seen - records.len();
    let memory = Some(catalog.stored_memory(replay.time));
    let began = Some(entries.header(*entries.revisions().start())?.beginning());
    let Replay { time, overruns, .. } = replay;
    let header = Header { time, overruns, keys, carried, memory, began, ..Header::default() };
    Ok((Entry { revision: horizon, header, records }, dropped))
}

/// A compaction forgets applications that are long gone, which a catalog from before it still remembers. This makes the
/// catalog what a replay of the compacted entries gives. It must be at their last revision.
pub(crate) fn forget_what_it_dropped(catalog: &mut Catalog, entries: &Entries) -> Result<(), Error> {
    let mut replay = Replay::default();
    for revision in entries.revisions() {
        replay.apply(&*entries.read(revision)?)?;
        replay.edit.forget_facts();
    }
    catalog.memory.adopt_applications(replay.edit.catalog.memory);
    Ok(())
}
