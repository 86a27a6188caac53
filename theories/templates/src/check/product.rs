//! The states that a design can reach, as `product.dl` derives them.
//!
//! A full state also holds the latest message and the state that has just completed, which multiplies the number of
//! states. So the product tracks only the messages and completions that a guard or a requirement asks about. If nothing
//! names `Charge.SYNC`, the states that differ only in that message are one state.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use corollary_engine::theory::{Derived, Row, Theory};
use corollary_engine::{Value, theory};
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{CheckError, Resources};
use crate::design::{Design, Guard};
use crate::vocabulary::{Atom, Control, MessageType, Op};

static PRODUCT: LazyLock<Theory> = theory!("rules/product.dl", "rules/well_formed.dl");

/// Counting the whole product decides nothing, so it is left out where it could take long.
const COUNTED_STATES: usize = 200_000;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct State {
    pub control: Control,
    pub running: Option<Op>,
    /// The latest message's operational state, unless nothing asks about it.
    pub sender: Option<Op>,
    /// The latest message's type, unless nothing asks about it.
    pub message: Option<MessageType>,
    /// The state that has just completed, unless nothing asks about it.
    pub completed: Option<Op>,
    pub is_deadlock: bool,
}

impl State {
    pub fn holds(&self, atom: Atom) -> bool {
        match atom {
            Atom::In(control) => self.control == control,
            Atom::Running(op) => self.running == Some(op),
            Atom::Message(op, kind) => self.sender == Some(op) && self.message == Some(kind),
            Atom::Completed(op) => self.completed == Some(op),
            Atom::Rest => self.is_deadlock || Control::FINAL.contains(&self.control),
        }
    }
}

/// States are numbered by their distance from the initial one.
pub(super) struct Product {
    pub states: Vec<State>,
    /// A deadlock is its own successor.
    pub successors: Vec<Vec<usize>>,
    /// The state before each, on a shortest path.
    parents: Vec<usize>,
    pub livelocks: Vec<usize>,
    pub unreachable: Vec<Op>,
    /// Indexes of the design's rows.
    pub never_sent: Vec<usize>,
}

impl Product {
    /// It tells apart what the atoms and the guards ask about. That keeps every verdict, and the length of every path.
    pub fn explore(
        design: &Design,
        atoms: impl Iterator<Item = Atom>,
        resources: &Resources,
    ) -> Result<Self, CheckError> {
        let derived = derive(design, atoms, resources)?;
        let controls = Vec::from_iter(Control::ALL.iter().map(|&each| (PRODUCT.variant(each.word()), each)));
        let kinds = Vec::from_iter(MessageType::ALL.iter().map(|&each| (PRODUCT.variant(each.word()), each)));
        let op = |value| Some(value as Op).filter(|&op| op != 0);
        let state = |row: &Row, at: usize| State {
            control: controls.iter().find(|(value, _)| *value == row[at]).expect("it is a control state").1,
            running: op(row.number(at + 1)),
            sender: op(row.number(at + 2)),
            message: kinds.iter().find(|(value, _)| *value == row[at + 3]).map(|&(_, kind)| kind),
            completed: op(row.number(at + 4)),
            is_deadlock: false,
        };
        let mut steps = FxHashMap::<State, Vec<State>>::default();
        derived.rows("step").for_each(|row| steps.entry(state(&row, 0)).or_default().push(state(&row, 5)));
        let deadlocks = Vec::from_iter(derived.rows("deadlock").map(|row| state(&row, 0)));
        steps.extend(deadlocks.iter().map(|&deadlock| (deadlock, vec![deadlock])));

        let initial = steps.keys().find(|state| state.control == Control::NotActivated).expect("every design starts");
        let (mut states, mut parents, mut successors) = (vec![*initial], vec![0], Vec::new());
        let mut numbers = FxHashMap::from_iter([(*initial, 0)]);
        while let Some(from) = states.get(successors.len()) {
            let numbered = steps[from].iter().sorted().map(|&next| {
                *numbers.entry(next).or_insert_with(|| {
                    states.push(next);
                    parents.push(successors.len());
                    states.len() - 1
                })
            });
            successors.push(Vec::from_iter(numbered));
        }
        deadlocks.iter().for_each(|deadlock| states[numbers[deadlock]].is_deadlock = true);
        Ok(Product {
            livelocks: derived.rows("livelock").map(|row| numbers[&state(&row, 0)]).sorted().collect(),
            unreachable: derived.rows("unreachable").map(|row| row.number(0) as Op).sorted().collect(),
            never_sent: derived.rows("never_sent").map(|row| row.number(0)).sorted().collect(),
            states,
            successors,
            parents,
        })
    }

    /// The states and the edges of the product in which everything is told apart.
    pub fn size_in_full(design: &Design, resources: &Resources) -> Result<Option<(usize, usize)>, CheckError> {
        let lasting = design.rows.iter().filter(|row| row.kind.lasts()).map(|row| Atom::Message(row.op, row.kind));
        let lasting = Vec::from_iter(lasting.unique());
        if lasting.len() * (design.transitions.len() + design.rows.len()) > COUNTED_STATES {
            return Ok(None);
        }
        let derived = derive(design, lasting.into_iter().chain(design.states.all().map(Atom::Completed)), resources)?;
        Ok(Some((derived.count("state"), derived.count("step") + derived.count("deadlock"))))
    }

    pub fn path_to(&self, state: usize) -> Vec<usize> {
        let mut path = Vec::from_iter(std::iter::successors(Some(state), |&at| (at != 0).then(|| self.parents[at])));
        path.reverse();
        path
    }

    /// It includes the state itself.
    pub fn reachable_from(&self, state: usize) -> BTreeSet<usize> {
        let (mut seen, mut open) = (BTreeSet::from([state]), vec![state]);
        while let Some(at) = open.pop() {
            open.extend(self.successors[at].iter().filter(|&&next| seen.insert(next)));
        }
        seen
    }
}

fn derive(design: &Design, atoms: impl Iterator<Item = Atom>, resources: &Resources) -> Result<Derived, CheckError> {
    let (mut facts, mut tracked) = (PRODUCT.facts(), FxHashSet::from_iter(atoms));
    let op = |op: Op| Value::Number(op.into());
    facts.add("operational", design.states.all().map(|each| [op(each)]));
    facts.add("transition", design.transitions.iter().map(|&(from, to)| [op(from), op(to)]));
    for (n, row) in design.rows.iter().enumerate() {
        let (guard_op, guard_type) = match row.guard {
            Guard::Always => (0, "AnyMessage"),
            Guard::NoMessage => (0, "NoMessage"),
            Guard::Any(kind) => (0, kind.word()),
            Guard::Exactly(op, kind) => {
                tracked.insert(Atom::Message(op, kind));
                (op, kind.word())
            }
        };
        // A message that the next step replaces adds hardly any states.
        tracked.extend((!row.kind.lasts()).then_some(Atom::Message(row.op, row.kind)));
        let [kind, control, guard_type] =
            [row.kind.word(), row.control.word(), guard_type].map(|name| PRODUCT.variant(name));
        facts.add("row", [[Value::Number(n as i64), kind, control, op(row.op), op(guard_op), guard_type]]);
    }
    for atom in tracked {
        match atom {
            Atom::Message(of, kind) => facts.add("tracked_message", [[op(of), PRODUCT.variant(kind.word())]]),
            Atom::Completed(of) => facts.add("tracked_completion", [[op(of)]]),
            _ => {}
        }
    }
    resources.derive(facts)
}
