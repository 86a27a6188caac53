//! Runs an orchestration to its end, and releases every tactic afterwards.
//!
//! The interpreter only queues actions, and never blocks. This loop polls it, starts a thread for each queued action
//! whose tactic is free, and notes the actions that have finished. It also enforces the certifier's time limit.
//!
//! If nothing runs and the orchestration still waits, what it waits for can no longer happen. An example is a `select`
//! on `verify_conclusive` of a tactic that was inconclusive. The loop then lets one waiting branch give up.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, Sender};
use std::task::{Context, Waker};
use std::thread::Scope;
use std::time::{Duration, Instant};

use super::interpreter::{Interpreter, MAX_ROUNDS};
use super::tactics::TacticRunner;
use crate::tcol::Action;

const POLL_INTERVAL: Duration = Duration::from_millis(20);

/// A tactic, and the stage that it is now at.
type Done = (usize, Option<Action>);

/// Returns why it was cut short, if it was.
pub(super) fn drive(work: &TacticRunner) -> Option<String> {
    let (interpreter, certifier, started) = (Interpreter::new(work), work.job.certifier, Instant::now());
    let (mut root, (done, finished)) = (Some(interpreter.run(&certifier.orchestration)), mpsc::channel());
    let (mut cut_short, mut is_released) = (None, false);
    std::thread::scope(|scope| {
        loop {
            let reason = match () {
                _ if is_released || cut_short.is_some() => None,
                _ if work.scheduler.cancel.load(Relaxed) => Some("it was interrupted".into()),
                _ if started.elapsed() > certifier.timeout => {
                    Some(format!("it timed out after {:?}", certifier.timeout))
                }
                _ => (interpreter.rounds.get() > MAX_ROUNDS)
                    .then(|| format!("it went round a `repeat` {MAX_ROUNDS} times")),
            };
            if reason.is_some() {
                (cut_short, root) = (reason, None);
                for queue in interpreter.queues.borrow().values() {
                    let begun =
                        queue.running.iter().chain(&queue.waiting).filter(|each| each.action != Action::Release);
                    begun.for_each(|each| each.cancel.store(true, Relaxed));
                }
            }
            root.take_if(|root| root.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_ready());
            interpreter.is_stuck.set(false);
            // What one branch activated may be what another waits for.
            if launch(&interpreter, work, scope, &done) {
                continue;
            }
            if interpreter.queues.borrow().values().any(|queue| queue.running.is_some()) {
                finished.recv_timeout(POLL_INTERVAL).into_iter().for_each(|done| settle(&interpreter, work, done));
            } else if root.is_some() {
                interpreter.is_stuck.set(true);
            } else if std::mem::replace(&mut is_released, true) {
                break;
            } else {
                let tactics = Vec::from_iter(interpreter.queues.borrow().keys().copied());
                tactics.into_iter().for_each(|tactic| _ = interpreter.activate(tactic, Action::Release));
            }
        }
    });
    cut_short
}

/// Returns whether it began anything.
fn launch<'scope>(
    interpreter: &Interpreter,
    work: &'scope TacticRunner,
    scope: &'scope Scope<'scope, '_>,
    done: &Sender<Done>,
) -> bool {
    let mut has_begun = false;
    for (&tactic, queue) in interpreter.queues.borrow_mut().iter_mut().filter(|(_, queue)| queue.running.is_none()) {
        let Some(next) = queue.waiting.pop_front() else { continue };
        let (action, cancel, stage, done) = (next.action, next.cancel.clone(), queue.stage, done.clone());
        scope.spawn(move || done.send((tactic, work.act(tactic, action, stage, &cancel))));
        (queue.running, has_begun) = (Some(next), true);
    }
    has_begun
}

fn settle(interpreter: &Interpreter, work: &TacticRunner, (tactic, stage): Done) {
    let mut queues = interpreter.queues.borrow_mut();
    let queue = queues.entry(tactic).or_default();
    let Some(activation) = queue.running.take() else { return };
    let before = std::mem::replace(&mut queue.stage, stage);
    let steps = Action::ALL.iter().filter(|&&step| before < Some(step) && Some(step) <= stage);
    steps.for_each(|&step| queue.note(step));
    match activation.action {
        Action::Verify if work.open(tactic).is_empty() => queue.note(Action::Conclusive),
        Action::Verify => queue.note(Action::Inconclusive),
        Action::Release => queue.note(Action::Release),
        _ => {}
    }
    activation.is_done.set(true);
}
