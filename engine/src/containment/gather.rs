//! The operator that turns rows of members into sets, and sends each set that changes to all workers.
//!
//! All rows of a set are on one worker, since they begin with its id. But any worker may own a whole that the set lies
//! within, so every worker needs every set.

use std::collections::BTreeMap;

use differential_dataflow::operators::arrange::Arranged;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use timely::container::NoopBuilder;
use timely::dataflow::Stream;
use timely::dataflow::channels::pact::Pipeline;
use timely::dataflow::operators::Operator;

use super::bitmaps::Key;
use super::set::{Member, Members};
use crate::dataflow::batch::{HasRun, SortedRun, Trace};
use crate::dataflow::broadcast::Copies;
use crate::dataflow::time::Time;
use crate::dataflow::updates::Updates;

/// A message is held whole on its way between processes, so it has at most this many sets.
const PIECE: usize = 1 << 11;

/// Sets as they are from an epoch on. One without members is gone.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Changed {
    pub epoch: u64,
    pub sender: usize,
    pub sets: Vec<(Key, Members)>,
}

/// Takes `(whole, kind, rank, member)`. Earlier times count as `floor`, so a set can change twice in that epoch.
pub(super) fn gather<'s>(members: &Arranged<'s, Trace<u64>>, floor: Time) -> Stream<'s, u64, Copies<Changed>> {
    let scope = members.stream.scope();
    let (sender, workers, mut owned) = (scope.index(), scope.peers(), Owned::default());
    members.stream.clone().unary::<NoopBuilder<Copies<Changed>>, _, _, _>(Pipeline, "Sets", |_, _| {
        move |input, output| {
            input.for_each(|capability, spans| {
                let batches = spans.drain(..).filter_map(|span| span.inner);
                for (epoch, updates) in batches.flat_map(|batch| by_epoch(batch.run().clone(), floor)) {
                    let mut changed = owned.change(&updates).peekable();
                    while changed.peek().is_some() {
                        let sets = changed.by_ref().take(PIECE).collect();
                        let mut copies = Copies::new(Changed { epoch, sender, sets }, workers);
                        output.session_with_builder(&capability).give_container(&mut copies);
                    }
                }
            });
        }
    })
}

fn by_epoch(run: SortedRun, floor: Time) -> Vec<(u64, SortedRun)> {
    let first = run.get(0).time;
    if run.iter().all(|update| update.time == first) {
        return vec![(first.join(floor).epoch(), run)];
    }
    let mut all = BTreeMap::<u64, Updates>::new();
    for update in run.iter() {
        all.entry(update.time.join(floor).epoch()).or_default().push(update.row, Time::default(), update.diff);
    }
    all.values_mut().for_each(Updates::consolidate);
    all.into_iter().map(|(epoch, updates)| (epoch, updates.into())).collect()
}

#[derive(Default)]
struct Owned {
    /// Each set with its kind. The members are shared with the graphs of this process.
    sets: FxHashMap<u32, (u32, Members)>,
    /// A set has one kind, the least among its rows. Rows of other kinds wait here, in case those of that kind are
    /// removed.
    outranked: FxHashMap<u32, Vec<(u32, Member)>>,
}

impl Owned {
    /// What the updates make of each set that they touch.
    fn change(&mut self, updates: &Updates) -> impl Iterator<Item = (Key, Members)> {
        let (mut rows, mut removed, mut at) = (Vec::new(), Vec::new(), 0);
        std::iter::from_fn(move || {
            let id = (at < updates.len()).then(|| updates.get(at).row[0])?;
            rows.extend(self.outranked.remove(&id).unwrap_or_default());
            if let Some((kind, members)) = self.sets.remove(&id) {
                rows.extend(members.rows().into_iter().map(|member| (kind, member)));
            }
            for update in updates.group(at, &[id]) {
                let row = (update.row[1], (update.row[3], update.row[2] as i32));
                if update.diff > 0 { &mut rows } else { &mut removed }.push(row);
                at += 1;
            }
            removed.sort_unstable();
            rows.retain(|row| removed.binary_search(row).is_err());
            removed.clear();

            let kind = rows.iter().map(|row| row.0).min_by_key(|&kind| kind as i32).unwrap_or_default();
            rows.extract_if(.., |row| row.0 != kind).for_each(|row| self.outranked.entry(id).or_default().push(row));
            let members = Members::new(rows.drain(..).map(|row| row.1).collect());
            if !members.ids.is_empty() {
                self.sets.insert(id, (kind, members.clone()));
            }
            Some(([id, kind], members))
        })
    }
}
