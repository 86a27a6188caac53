//! Follows the decision of each application's gate, as it is declared and in each environment.
//!
//! A decision is no status. It also rests on waivers, policies, monitors and the clock, so a commit does not work it out,
//! and no write waits for it. A tracker remembers the decisions of one moment. To go on to the next, it finds the gates that
//! can have changed (`affected`), and asks only those. Now and then it asks all, so that nothing can stay unnoticed.

mod affected;
mod components;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use corollary_model::{Application, Decision, GateChange, Name};
use itertools::Itertools;
use jiff::{SignedDuration, Timestamp};
use rustc_hash::FxHashMap;

use self::affected::{Affected, Denials};
use self::components::ComponentIndex;
use crate::error::Error;
use crate::mark::Mark;
use crate::questions::Gates;
use crate::reader::Reader;
use crate::view::View;

/// All gates are asked at most this often, and for at most a fiftieth of the time.
const SWEEP_PAUSE: Duration = Duration::from_secs(60);
const SWEEP_SHARE: u32 = 50;

/// A revision, and a time at which it was the latest.
#[derive(Clone)]
pub struct GateMoment {
    view: Arc<View>,
    time: Timestamp,
}

impl GateMoment {
    /// The revision.
    pub fn mark(&self) -> Mark {
        self.view.mark()
    }

    /// A tracker's moments all have different times, in ascending order.
    pub fn time(&self) -> Timestamp {
        self.time
    }
}

struct GateState {
    application: Arc<Application>,
    decision: Decision,
    to_run: Vec<Name>,
}

/// The applications as they are declared, or those of one environment.
#[derive(Default)]
struct Place {
    gates: FxHashMap<Name, GateState>,
    denials: Denials,
    components: ComponentIndex,
    /// By decision.
    counts: [usize; Decision::ALL.len()],
}

/// The decisions of all gates in a reader's scope, at one moment.
pub struct GateTracker {
    moment: GateMoment,
    places: BTreeMap<Option<Name>, Place>,
    next_sweep: Instant,
    is_swept: bool,
}

impl GateTracker {
    /// Starts at the reader's revision. Without a `time`, that is now, or for an earlier revision its arrival.
    pub fn start(reader: &Reader, time: Option<Timestamp>) -> Result<GateTracker, Error> {
        let moment = GateMoment { view: reader.stored_view()?.clone(), time: time.map_or_else(|| reader.now(), Ok)? };
        let mut tracker = GateTracker {
            moment: moment.clone(),
            places: BTreeMap::new(),
            next_sweep: Instant::now(),
            is_swept: false,
        };
        tracker.go_to(reader, moment, &mut |_| {})?;
        Ok(tracker)
    }

    /// Where it stands.
    pub fn moment(&self) -> &GateMoment {
        &self.moment
    }

    /// How many gates have each decision, by environment.
    pub fn counts(&self) -> impl Iterator<Item = (Option<&Name>, Decision, usize)> {
        let places = self.places.iter();
        places.flat_map(|(name, place)| {
            Decision::ALL.iter().map(|&each| (name.as_ref(), each, place.counts[each as usize]))
        })
    }

    /// Goes on to the reader's revision, as of now, and tells what has changed. After an error it must be started anew.
    pub fn advance(&mut self, reader: &Reader) -> Result<Vec<GateChange>, Error> {
        let time =
            reader.now()?.max(self.moment.time.checked_add(SignedDuration::from_nanos(1)).unwrap_or(Timestamp::MAX));
        // A clock that was far ahead has been set back, and waivers must not be judged by it any longer.
        let time = crate::clock::after(time, reader.now()?);
        self.advance_to(reader, &GateMoment { view: reader.stored_view()?.clone(), time })
    }

    /// Likewise, to the moment of another tracker.
    pub fn advance_to(&mut self, reader: &Reader, moment: &GateMoment) -> Result<Vec<GateChange>, Error> {
        let mut changes = Vec::new();
        self.go_to(&reader.as_if_latest(&moment.view), moment.clone(), &mut |change| changes.push(change))?;
        Ok(changes)
    }

    fn go_to(&mut self, reader: &Reader, new: GateMoment, tell: &mut dyn FnMut(GateChange)) -> Result<(), Error> {
        let (reader, old, started) =
            (&reader.with_clock(new.time), std::mem::replace(&mut self.moment, new.clone()), Instant::now());
        self.is_swept &= Arc::ptr_eq(&old.view, &new.view);
        let is_sweep = !self.is_swept && started >= self.next_sweep;
        let affected = if is_sweep { Affected::All } else { Affected::between(&old, &new) };
        if matches!(affected, Affected::None) {
            return Ok(());
        }
        let environments = new.view.environments(&reader.scope).map(|(name, _)| Some(name.clone()));
        let present = Vec::from_iter([None].into_iter().chain(environments));
        for name in present.iter().cloned().chain(self.places.keys().cloned()).sorted().dedup().collect_vec() {
            let mut place = self.places.remove(&name).unwrap_or_default();
            if !present.contains(&name) {
                let gone = place.gates.into_values().sorted_by(|a, b| a.application.name.cmp(&b.application.name));
                gone.for_each(|state| tell(change(&new, &name, Some(&state), None, Vec::new())));
                continue;
            }
            let there = reader.in_environment(name.as_deref());
            let (view, denials) = (there.view()?, Denials::of(&there)?);
            let names = affected
                .applications((&old.view, &place.denials), (view, &denials), &place.components)
                .unwrap_or_else(|| view.catalog.applications.keys().chain(place.gates.keys()).cloned().collect());
            let gates = Gates::new(&there, view)?;
            for application in names.into_iter().sorted_unstable().dedup() {
                let record = view.catalog.applications.get(&application).filter(|own| reader.scope.sees(own));
                let summary = record.map(|own| gates.summary(own)).transpose()?;
                // A policy that was cancelled looks like one that is stopped.
                reader.cancellation.check()?;
                let (now, reasons) = summary
                    .zip(record)
                    .map(|(gate, record)| {
                        let to_run = if gate.decision == Decision::Unknown { gate.to_run } else { Vec::new() };
                        (GateState { application: record.clone(), decision: gate.decision, to_run }, gate.reasons)
                    })
                    .unzip();
                let before = place.gates.remove(&application);
                if before.as_ref().map(|own| own.decision) != now.as_ref().map(|own| own.decision)
                    || needs_more(before.as_ref(), now.as_ref())
                {
                    tell(change(&new, &name, before.as_ref(), now.as_ref(), reasons.unwrap_or_default()));
                }
                place.components.replace([&before, &now].map(|own| own.as_ref().map(|own| &*own.application)));
                before.iter().for_each(|state| place.counts[state.decision as usize] -= 1);
                now.iter().for_each(|state| place.counts[state.decision as usize] += 1);
                place.gates.extend(now.map(|state| (application, state)));
            }
            self.places.insert(name, Place { denials, ..place });
        }
        if matches!(affected, Affected::All) {
            (self.is_swept, self.next_sweep) =
                (true, Instant::now() + SWEEP_PAUSE.max(started.elapsed() * SWEEP_SHARE));
        }
        Ok(())
    }
}

/// Whether it needs a run that it did not need before.
fn needs_more(before: Option<&GateState>, now: Option<&GateState>) -> bool {
    let Some(now) = now else { return false };
    let alike = before.filter(|own| own.application.combination == now.application.combination);
    now.to_run.iter().any(|property| alike.is_none_or(|own| !own.to_run.contains(property)))
}

fn change(
    moment: &GateMoment,
    environment: &Option<Name>,
    before: Option<&GateState>,
    now: Option<&GateState>,
    reasons: Vec<String>,
) -> GateChange {
    let GateState { application, to_run, .. } = now.or(before).expect("a change has a side");
    GateChange {
        revision: moment.view.revision,
        time: moment.time,
        application: application.name.clone(),
        tenant: application.tenant.clone(),
        environment: environment.clone(),
        combination: application.combination.clone(),
        from: before.map(|own| own.decision),
        to: now.map(|own| own.decision),
        reasons,
        to_run: if needs_more(before, now) { to_run.clone() } else { Vec::new() },
    }
}
