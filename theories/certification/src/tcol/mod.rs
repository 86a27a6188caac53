//! TCOL, the language in which a certifier orchestrates its tactics.

mod condition;
mod tokens;
mod xml;

use std::collections::{BTreeMap, BTreeSet};

use corollary_model::{quoted, suggestion, words};

pub(crate) use self::condition::{Condition, Variables};
pub(crate) use self::xml::read;
use crate::contract::Context;
use crate::entries::TacticEntry;

/// Tasks within tasks, and parentheses within parentheses.
const NESTING: usize = 64;

words! {
    /// In the order of a tactic's life.
    pub(crate) enum Action("action") {
        Resolve = "resolve",
        Deploy = "deploy",
        Instantiate = "instantiate",
        Verify = "verify_perform",
        Conclusive = "verify_conclusive",
        Inconclusive = "verify_inconclusive",
        Release = "release",
    }
}

impl Action {
    /// The tactic activates these itself.
    pub fn is_ending(self) -> bool {
        matches!(self, Action::Conclusive | Action::Inconclusive)
    }
}

/// A tactic is its place in the catalog.
#[derive(Debug)]
pub(crate) enum Task {
    Skip,
    Perform(usize, Action),
    Start(usize, Action, Option<String>),
    Wait(String),
    Cancel(String),
    Sequence(Vec<Task>),
    Parallel(Vec<Task>),
    Repeat(Box<Task>),
    Break,
    Continue,
    Select(Vec<(Guard, Task)>),
    Switch(Vec<(Condition, Task)>),
}

#[derive(Debug)]
pub(crate) struct Guard {
    /// No other guard has it.
    pub id: usize,
    pub tactic: usize,
    pub action: Action,
}

impl Task {
    fn children(&self) -> Vec<&Task> {
        match self {
            Task::Sequence(tasks) | Task::Parallel(tasks) => tasks.iter().collect(),
            Task::Repeat(task) => vec![task],
            Task::Select(choices) => choices.iter().map(|(_, task)| task).collect(),
            Task::Switch(choices) => choices.iter().map(|(_, task)| task).collect(),
            _ => Vec::new(),
        }
    }

    /// The tactics that it may set to verify.
    pub fn verifiers(&self) -> Vec<usize> {
        match self {
            Task::Perform(tactic, Action::Verify) | Task::Start(tactic, Action::Verify, _) => vec![*tactic],
            _ => self.children().into_iter().flat_map(Task::verifiers).collect(),
        }
    }

    /// Whether it can end the `repeat` around it.
    fn can_break(&self) -> bool {
        match self {
            Task::Break => true,
            Task::Repeat(_) => false,
            Task::Sequence(tasks) => {
                tasks.iter().take_while(|task| !matches!(task, Task::Continue)).any(Task::can_break)
            }
            _ => self.children().into_iter().any(Task::can_break),
        }
    }
}

/// The names that an orchestration may use.
pub(crate) struct Vocabulary<'a> {
    pub tactics: &'a [(usize, &'a TacticEntry)],
    pub context: &'a Context,
    pub ancestry: &'a BTreeMap<String, BTreeSet<String>>,
}

impl Vocabulary<'_> {
    fn tactic(&self, name: &str) -> Result<usize, String> {
        self.tactics.iter().find(|(_, tactic)| &*tactic.name == name).map(|(at, _)| *at).ok_or_else(|| {
            let hint = suggestion(name, self.tactics.iter().map(|(_, tactic)| &*tactic.name));
            format!("this certifier has no tactic {}{hint}", quoted(name))
        })
    }

    /// Ad hoc and annotated properties come with a component, so with those only a near miss is refused.
    fn property(&self, name: &str) -> Result<(), String> {
        let standard = || self.tactics.iter().flat_map(|(_, tactic)| &tactic.properties).map(|name| &**name);
        let is_open = self.tactics.iter().any(|(_, tactic)| tactic.ad_hoc || tactic.annotated);
        match suggestion(name, standard()) {
            hint if standard().any(|known| known == name) || (is_open && hint.is_empty()) => Ok(()),
            hint => Err(format!("no tactic verifies {}{hint}", quoted(name))),
        }
    }
}
