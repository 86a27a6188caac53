//! Interprets the tasks of a TCOL orchestration.
//!
//! Branches of a `parallel` wait for tactics and for each other, and with a thread for each we could not tell when all
//! of them are stuck. So each task is a future, and one thread polls them all. Branches then interleave only where one
//! waits, and the driver sees when none can go on.
//!
//! For example, `<perform action="verify_perform" comp="spin"/>` adds an activation to the queue of `spin`, and stays
//! pending until the driver marks that activation as done.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};
use std::future::poll_fn;
use std::pin::Pin;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::Poll;

use super::tactics::TacticRunner;
use crate::tcol::{Action, Guard, Task, Variables};

/// Of all the `repeat`s of an orchestration together.
pub(super) const MAX_ROUNDS: usize = 1000;

/// Where branches of a `parallel` end differently, the last in this order counts.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Flow {
    Next,
    Continue,
    Break,
}

pub(super) struct Activation {
    pub action: Action,
    pub cancel: Arc<AtomicBool>,
    pub is_done: Cell<bool>,
}

/// A tactic does one thing at a time.
#[derive(Default)]
pub(super) struct TacticQueue {
    pub waiting: VecDeque<Rc<Activation>>,
    pub running: Option<Rc<Activation>>,
    /// The last step of its life cycle.
    pub stage: Option<Action>,
    /// How often each action has happened.
    happened: BTreeMap<Action, usize>,
    /// How its last verification ended, if no other has been asked for since.
    ending: Option<Action>,
}

impl TacticQueue {
    pub fn note(&mut self, action: Action) {
        *self.happened.entry(action).or_default() += 1;
        if action.is_ending() && self.waiting.iter().all(|next| next.action != Action::Verify) {
            self.ending = Some(action);
        }
    }
}

pub(super) struct Interpreter<'a> {
    work: &'a TacticRunner<'a>,
    pub queues: RefCell<BTreeMap<usize, TacticQueue>>,
    handles: RefCell<HashMap<&'a str, Rc<Activation>>>,
    /// Each guard with the occurrences that it has answered.
    taken: RefCell<HashSet<(usize, usize)>>,
    pub rounds: Cell<usize>,
    /// Nothing runs, and no branch can go on. The first that waits takes this, and gives up.
    pub is_stuck: Cell<bool>,
}

impl Variables for Interpreter<'_> {
    fn formal_property(&self, file: Option<&str>, property: &str) -> Option<bool> {
        self.work.formal_property(file, property)
    }

    fn is_applied(&self, tactic: usize) -> bool {
        self.queues.borrow().get(&tactic).is_some_and(|queue| queue.happened.contains_key(&Action::Verify))
    }
}

impl<'a> Interpreter<'a> {
    pub fn new(work: &'a TacticRunner<'a>) -> Self {
        let (queues, handles, taken, rounds, is_stuck) = Default::default();
        Interpreter { work, queues, handles, taken, rounds, is_stuck }
    }

    pub fn activate(&self, tactic: usize, action: Action) -> Rc<Activation> {
        let activation = Rc::new(Activation { action, cancel: Arc::default(), is_done: Cell::new(false) });
        let mut queues = self.queues.borrow_mut();
        let queue = queues.entry(tactic).or_default();
        queue.waiting.push_back(activation.clone());
        if action == Action::Verify {
            queue.ending = None;
            queue.note(action);
        }
        activation
    }

    /// `None` if it can no longer come.
    async fn until<T>(&self, found: impl Fn() -> Option<T>) -> Option<T> {
        poll_fn(|_| match found() {
            None if !self.is_stuck.take() => Poll::Pending,
            found => Poll::Ready(found),
        })
        .await
    }

    async fn finish(&self, activation: &Activation) {
        self.until(|| activation.is_done.get().then_some(())).await;
    }

    /// Each guard answers each occurrence once, so that a `select` in a `repeat` moves on.
    fn take(&self, Guard { id, tactic, action }: &Guard) -> bool {
        let queues = self.queues.borrow();
        let queue = queues.get(tactic).filter(|queue| !action.is_ending() || queue.ending == Some(*action));
        queue
            .and_then(|queue| queue.happened.get(action))
            .is_some_and(|&count| self.taken.borrow_mut().insert((*id, count)))
    }

    pub fn run<'b>(&'b self, task: &'a Task) -> Pin<Box<dyn Future<Output = Flow> + 'b>> {
        Box::pin(self.step(task))
    }

    async fn step(&self, task: &'a Task) -> Flow {
        let handled = |handle: &str| self.handles.borrow().get(handle).cloned();
        match task {
            Task::Skip => {}
            Task::Break => return Flow::Break,
            Task::Continue => return Flow::Continue,
            Task::Perform(tactic, action) if action.is_ending() => {
                self.until(|| self.queues.borrow().get(tactic)?.ending).await;
            }
            Task::Perform(tactic, action) => self.finish(&self.activate(*tactic, *action)).await,
            Task::Start(tactic, action, handle) => {
                let activation = self.activate(*tactic, *action);
                self.handles.borrow_mut().extend(handle.as_deref().map(|handle| (handle, activation)));
            }
            Task::Wait(handle) => _ = self.until(|| handled(handle).filter(|found| found.is_done.get())).await,
            Task::Cancel(handle) => {
                if let Some(activation) = handled(handle) {
                    activation.cancel.store(true, Ordering::Relaxed);
                    self.finish(&activation).await;
                }
            }
            Task::Sequence(tasks) => {
                for task in tasks {
                    match self.run(task).await {
                        Flow::Next => {}
                        leaving => return leaving,
                    }
                }
            }
            Task::Parallel(tasks) => {
                let (mut branches, mut flow) = (Vec::from_iter(tasks.iter().map(|task| self.run(task))), Flow::Next);
                let join = poll_fn(|context| {
                    branches
                        .retain_mut(|each| each.as_mut().poll(context).map(|end| flow = flow.max(end)).is_pending());
                    if branches.is_empty() { Poll::Ready(flow) } else { Poll::Pending }
                });
                return join.await;
            }
            Task::Repeat(body) => loop {
                self.rounds.set(self.rounds.get() + 1);
                if self.rounds.get() > MAX_ROUNDS {
                    return std::future::pending().await;
                }
                if self.run(body).await == Flow::Break {
                    break;
                }
            },
            Task::Select(choices) => {
                if let Some((_, task)) = self.until(|| choices.iter().find(|(guard, _)| self.take(guard))).await {
                    return self.run(task).await;
                }
            }
            Task::Switch(choices) => {
                if let Some((_, task)) = choices.iter().find(|(condition, _)| condition.holds(self)) {
                    return self.run(task).await;
                }
            }
        }
        Flow::Next
    }
}
