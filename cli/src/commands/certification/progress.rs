//! Shows how far `certify` is, and what is running.

use std::sync::atomic::AtomicBool;
use std::sync::{Mutex, PoisonError};

use corollary_certification::{Execution, Invocation, Runner};

use crate::output::{Progress, counted};

pub struct ProgressRunner<'a> {
    runner: &'a dyn Runner,
    progress: &'a Progress,
    components: usize,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    done: usize,
    running: Vec<String>,
}

impl<'a> ProgressRunner<'a> {
    pub fn new(runner: &'a dyn Runner, progress: &'a Progress, components: usize) -> Self {
        ProgressRunner { runner, progress, components, state: Mutex::default() }
    }

    pub fn done(&self, components: usize) {
        self.show(|state| state.done = components);
    }

    fn show(&self, change: impl FnOnce(&mut State)) {
        let mut state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        change(&mut state);
        let so_far = format!("{} of {}", state.done, counted(self.components, "component", "components"));
        self.progress.set(state.done, self.components, &[&[so_far], &state.running[..]].concat().join("; "));
    }
}

impl Runner for ProgressRunner<'_> {
    fn run(&self, invocation: &Invocation, cancel: &AtomicBool) -> Execution {
        let label = format!("{}: {}", invocation.component, invocation.purpose.join(" "));
        self.show(|state| state.running.push(label.clone()));
        let execution = self.runner.run(invocation, cancel);
        self.show(|state| state.running.retain(|other| *other != label));
        execution
    }
}
