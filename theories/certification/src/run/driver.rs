//! Drives an orchestration: gives each activation a thread, keeps the time, and leaves no tactic deployed.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, Sender};
use std::task::{Context, Waker};
use std::thread::Scope;
use std::time::{Duration, Instant};

use super::interpreter::{Machine, ROUNDS};
use super::work::Work;
use crate::tcol::Action;

const GLANCE: Duration = Duration::from_millis(20);

/// A tactic, and the stage that it is now at.
type Done = (usize, Option<Action>);

/// Returns why it was cut short, if it was.
pub(super) fn drive(work: &Work) -> Option<String> {
    let (machine, certifier, started) = (Machine::new(work), work.job.certifier, Instant::now());
    let (mut root, (done, finished)) = (Some(machine.run(&certifier.orchestration)), mpsc::channel());
    let (mut cut_short, mut is_released) = (None, false);
    std::thread::scope(|scope| {
        loop {
            let reason = match () {
                _ if is_released || cut_short.is_some() => None,
                _ if work.session.cancel.load(Relaxed) => Some("it was interrupted".into()),
                _ if started.elapsed() > certifier.timeout => {
                    Some(format!("it timed out after {:?}", certifier.timeout))
                }
                _ => (machine.rounds.get() > ROUNDS).then(|| format!("it went round a `repeat` {ROUNDS} times")),
            };
            if reason.is_some() {
                (cut_short, root) = (reason, None);
                for lane in machine.lanes.borrow().values() {
                    let begun = lane.running.iter().chain(&lane.waiting).filter(|each| each.action != Action::Release);
                    begun.for_each(|each| each.cancel.store(true, Relaxed));
                }
            }
            root.take_if(|root| root.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_ready());
            machine.is_stuck.set(false);
            // What one branch activated may be what another waits for.
            if launch(&machine, work, scope, &done) {
                continue;
            }
            if machine.lanes.borrow().values().any(|lane| lane.running.is_some()) {
                finished.recv_timeout(GLANCE).into_iter().for_each(|done| settle(&machine, work, done));
            } else if root.is_some() {
                machine.is_stuck.set(true);
            } else if std::mem::replace(&mut is_released, true) {
                break;
            } else {
                let tactics = Vec::from_iter(machine.lanes.borrow().keys().copied());
                tactics.into_iter().for_each(|tactic| _ = machine.activate(tactic, Action::Release));
            }
        }
    });
    cut_short
}

/// Returns whether it began anything.
fn launch<'scope>(
    machine: &Machine,
    work: &'scope Work,
    scope: &'scope Scope<'scope, '_>,
    done: &Sender<Done>,
) -> bool {
    let mut has_begun = false;
    for (&tactic, lane) in machine.lanes.borrow_mut().iter_mut().filter(|(_, lane)| lane.running.is_none()) {
        let Some(next) = lane.waiting.pop_front() else { continue };
        let (action, cancel, stage, done) = (next.action, next.cancel.clone(), lane.stage, done.clone());
        scope.spawn(move || done.send((tactic, work.act(tactic, action, stage, &cancel))));
        (lane.running, has_begun) = (Some(next), true);
    }
    has_begun
}

fn settle(machine: &Machine, work: &Work, (tactic, stage): Done) {
    let mut lanes = machine.lanes.borrow_mut();
    let lane = lanes.entry(tactic).or_default();
    let Some(activation) = lane.running.take() else { return };
    let before = std::mem::replace(&mut lane.stage, stage);
    let steps = Action::ALL.iter().filter(|&&step| before < Some(step) && Some(step) <= stage);
    steps.for_each(|&step| lane.note(step));
    match activation.action {
        Action::Verify if work.open(tactic).is_empty() => lane.note(Action::Conclusive),
        Action::Verify => lane.note(Action::Inconclusive),
        Action::Release => lane.note(Action::Release),
        _ => {}
    }
    activation.is_done.set(true);
}
