//! The engines of a base's rule sets, and the bounds on how many others its questions can start.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use corollary_engine::{Interrupt, Relation, Snapshot};
use parking_lot::{Mutex, MutexGuard};

use super::runner::Runner;
use crate::base::KnowledgeBase;
use crate::base::view::View;
use crate::catalog::StoredRules;
use crate::error::Error;
use crate::name::{Name, quoted};

const PATIENCE: Duration = Duration::from_secs(60);
const WATCHED: usize = 32;

/// A rule set, a relation and a revision.
pub(super) type Watched = (Option<Name>, String, u64);

/// A snapshot with the rows and bytes that its engine holds, or why that is stopped.
type Run = Result<(Snapshot, (u64, u64)), String>;

struct Slot {
    rules: Option<Arc<StoredRules>>,
    runner: Arc<Mutex<Runner>>,
    interrupt: Interrupt,
}

#[derive(Default)]
pub(crate) struct Runners {
    live: Mutex<Vec<Slot>>,
    /// Held while an engine runs for another revision than the latest.
    past: Mutex<()>,
    /// Each query has a whole budget, so only this many run at once.
    turns: [Mutex<()>; 2],
    /// Where watchers have got to.
    watched: Mutex<VecDeque<(Watched, Snapshot, Instant)>>,
}

impl Runners {
    pub fn release_idle(&self, idle: Duration) {
        let is_idle = |Slot { rules, runner, .. }: &mut Slot| {
            rules.is_none() && runner.try_lock().is_some_and(|own| own.used.elapsed() >= idle)
        };
        let _idle = Vec::from_iter(self.live.lock().extract_if(.., is_idle));
        self.watched.lock().retain(|(.., used)| used.elapsed() < 2 * idle);
    }

    pub(super) fn turn(&self) -> Result<MutexGuard<'_, ()>, Error> {
        let wait = || fastrand::choice(&self.turns)?.try_lock_for(PATIENCE);
        self.turns.iter().find_map(Mutex::try_lock).or_else(wait).ok_or(Error::Busy)
    }

    pub(super) fn remember(&self, key: Watched, snapshot: &Snapshot) {
        let mut watched = self.watched.lock();
        watched.retain(|(other, ..)| *other != key);
        watched.truncate(WATCHED - 1);
        watched.push_front((key, snapshot.clone(), Instant::now()));
    }

    pub(super) fn recall(&self, key: &Watched) -> Option<Snapshot> {
        self.watched.lock().iter().find(|(other, ..)| other == key).map(|(_, snapshot, _)| snapshot.clone())
    }
}

fn is_same(one: Option<&Arc<StoredRules>>, other: Option<&Arc<StoredRules>>) -> bool {
    one.map(Arc::as_ptr) == other.map(Arc::as_ptr)
}

impl KnowledgeBase {
    /// Brings each rule set up to the latest revision, and frees those that are gone. It returns why any is stopped.
    ///
    /// A question does this for the rule sets that it needs. A service calls it after a write, so that none has to wait.
    pub fn advance_rule_sets(&self) -> Vec<(Name, String)> {
        self.drop_outdated_runners();
        let advance = |name: &Name| {
            let view = self.view();
            let run = self.run((&view, None), Some(view.catalog.rule_sets.get(name)?), &[]);
            Some((name.clone(), run.ok()?.err()?))
        };
        self.view().catalog.rule_sets.keys().filter_map(advance).collect()
    }

    /// Whether there is any rule set. Then a gate may have to wait for one.
    pub fn has_rule_sets(&self) -> bool {
        !self.view().catalog.rule_sets.is_empty()
    }

    fn is_live(&self, rules: Option<&Arc<StoredRules>>) -> bool {
        rules.is_none_or(|own| is_same(self.view().catalog.rule_sets.get(&own.record.name), rules))
    }

    /// Freeing them takes longer, and is not for a writer to wait for.
    pub(crate) fn interrupt_outdated_runners(&self) {
        self.runners
            .live
            .lock()
            .iter()
            .filter(|slot| !self.is_live(slot.rules.as_ref()))
            .for_each(|slot| slot.interrupt.raise());
    }

    fn drop_outdated_runners(&self) {
        let _outdated =
            Vec::from_iter(self.runners.live.lock().extract_if(.., |slot| !self.is_live(slot.rules.as_ref())));
        let view = self.view();
        self.runners
            .watched
            .lock()
            .retain(|((rules, ..), ..)| rules.as_ref().is_none_or(|name| view.catalog.rule_sets.contains_key(name)));
    }

    /// An earlier revision, a rule set that has just been replaced, and a monitor, whose own is the writer's, get a runner that is thrown away.
    pub(super) fn with_runner<T>(
        &self,
        rules: Option<&Arc<StoredRules>>,
        at: Option<u64>,
        work: impl FnOnce(&mut Runner) -> T,
    ) -> Result<T, Error> {
        let interrupt = Interrupt::default();
        let new = || Runner::new(rules.cloned(), &self.placement, interrupt.clone());
        if at.is_some_and(|at| at != self.revision())
            || !self.is_live(rules)
            || rules.is_some_and(|own| own.is_monitor())
        {
            let _turn = self.runners.past.try_lock_for(PATIENCE).ok_or(Error::Busy)?;
            return Ok(work(&mut new()));
        }
        let known = |live: &[Slot]| {
            live.iter().find(|slot| is_same(slot.rules.as_ref(), rules)).map(|slot| slot.runner.clone())
        };
        let runner = known(&self.runners.live.lock());
        let runner = runner.unwrap_or_else(|| {
            self.drop_outdated_runners();
            let mut live = self.runners.live.lock();
            let slot = || Slot { rules: rules.cloned(), runner: Arc::new(new().into()), interrupt: interrupt.clone() };
            known(&live).unwrap_or_else(|| live.push_mut(slot()).runner.clone())
        });
        Ok(work(&mut runner.lock()))
    }

    /// Of a rule set, or else of the built-in relations that are `wanted`.
    pub(super) fn snapshot(
        &self,
        (view, at): (&View, Option<u64>),
        rules: Option<&Arc<StoredRules>>,
        wanted: &[Relation],
    ) -> Result<Snapshot, Error> {
        self.run((view, at), rules, wanted)?.map(|(snapshot, _)| snapshot).map_err(|reason| stopped(rules, &reason))
    }

    pub(super) fn run(
        &self,
        (view, at): (&View, Option<u64>),
        rules: Option<&Arc<StoredRules>>,
        wanted: &[Relation],
    ) -> Result<Run, Error> {
        let stored = rules.filter(|own| is_same(view.catalog.rule_sets.get(&own.record.name), rules));
        match stored.and_then(|own| view.monitored.monitors.get(&own.record.name)) {
            Some(watch) => Ok(watch.sound().map(|snapshot| (snapshot, watch.held))),
            None => self.with_runner(rules, at, |runner| Ok((runner.sound_at(view, wanted)?, runner.held()))),
        }
    }
}

pub(super) fn stopped(rules: Option<&Arc<StoredRules>>, reason: &str) -> Error {
    let subject =
        rules.map_or("the engine for queries".into(), |rules| format!("the rule set {}", quoted(&rules.record.name)));
    Error::Stopped(format!("{subject} is stopped: {reason}"))
}
