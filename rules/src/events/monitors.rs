//! The engines that derive from events: one for the records' patterns and effects, and one for each monitor.

use std::collections::BTreeMap;
use std::sync::Arc;

use corollary_engine::{Changes, Engine, EngineError, Interrupt, Placement, Snapshot};
use imbl::OrdMap;
use jiff::Timestamp;

use super::feed::EventFeed;
use super::ledger::Ledger;
use super::theory::{START, THEORY};
use crate::base::deriver::start_engine;
use crate::base::view::View;
use crate::catalog::{Catalog, StoredRules};
use crate::datalog::Runner;
use crate::name::Name;

/// A monitor as of one revision.
#[derive(Clone, Default)]
pub(crate) struct Watch {
    /// There is one if only some expression has no value, and none after an overrun. So it follows from the records alone.
    pub snapshot: Option<Snapshot>,
    pub problem: Option<String>,
    /// Its rows and bytes.
    pub held: (u64, u64),
}

impl Watch {
    pub fn sound(&self) -> Result<Snapshot, String> {
        self.snapshot.clone().filter(|_| self.problem.is_none()).ok_or_else(|| self.problem.clone().unwrap_or_default())
    }
}

/// What follows from the events of one revision.
#[derive(Clone, Default)]
pub(crate) struct Monitored {
    pub ledger: Ledger,
    pub theory: Option<Snapshot>,
    pub monitors: OrdMap<Name, Watch>,
}

impl Monitored {
    /// Each with its rule set.
    pub fn snapshots(&self) -> impl Iterator<Item = (Option<&Name>, &Snapshot)> {
        let monitors = self.monitors.iter().filter_map(|(name, watch)| Some((Some(name), watch.snapshot.as_ref()?)));
        monitors.chain(self.theory.iter().map(|snapshot| (None, snapshot)))
    }

    /// Each monitor that is stopped, and why.
    pub fn stopped(&self) -> impl Iterator<Item = (&Name, &str)> {
        self.monitors.iter().filter_map(|(name, watch)| Some((name, watch.problem.as_deref()?)))
    }
}

/// It goes from any records to any others, so a dry run needs no undoing.
pub(crate) struct Monitors {
    placement: Placement,
    theory: Option<(Engine, EventFeed)>,
    runners: BTreeMap<Name, (Arc<StoredRules>, Runner)>,
    latest: Monitored,
}

impl Monitors {
    pub fn new(placement: &Placement) -> Monitors {
        Monitors { placement: placement.clone(), theory: None, runners: BTreeMap::new(), latest: Monitored::default() }
    }

    /// `algebra` only completes the view that a rule set is run on. No monitor reads it.
    pub fn advance(
        &mut self,
        catalog: &Catalog,
        time: Timestamp,
        algebra: &Snapshot,
    ) -> Result<Monitored, EngineError> {
        let (events, Monitored { ledger, theory, monitors }) = (&catalog.events, &mut self.latest);
        ledger.set_clock(true, time.as_millisecond());
        ledger.set_clock(false, events.latest_integer().unwrap_or(START));

        let has_work = !events.requirements.is_empty() || !events.effects.is_empty() || !events.fluents.is_empty();
        if has_work && self.theory.is_none() {
            self.theory = Some((start_engine(&THEORY, &self.placement)?, EventFeed::new(&THEORY, false)));
        }
        if let Some((engine, feed)) = &mut self.theory {
            let mut changes = Changes::new(&THEORY);
            feed.advance(events, &mut changes)?;
            if !changes.is_empty() {
                let old = theory.replace(engine.commit(changes)?);
                ledger.follow(None, [old.as_ref(), theory.as_ref()], events);
            }
        }

        let is_live = |name: &Name| catalog.rule_sets.get(name).is_some_and(|rules| rules.is_monitor());
        for (name, _) in self.runners.extract_if(.., |name, _| !is_live(name)) {
            ledger.follow(Some(&name), [monitors.remove(&name).and_then(|old| old.snapshot).as_ref(), None], events);
        }
        for (name, rules) in catalog.rule_sets.iter().filter(|(_, rules)| rules.is_monitor()) {
            let new = || (rules.clone(), Runner::new(Some(rules.clone()), &self.placement, Interrupt::default()));
            let (own, runner) = self.runners.entry(name.clone()).or_insert_with(new);
            if own.record != rules.record {
                (*own, *runner) = new();
            }
            let monitored = Monitored::default();
            let view = View { revision: 0, time, catalog: catalog.clone(), derived: algebra.clone(), monitored };
            let watch = monitors.entry(name.clone()).or_default();
            let problem = runner.sound_at(&view, &[]).err();
            let snapshot = runner.snapshot();
            ledger.follow(Some(name), [watch.snapshot.as_ref(), snapshot.as_ref()], events);
            *watch = Watch { snapshot, problem, held: runner.held() };
        }
        Ok(self.latest.clone())
    }
}
