//! The whole product of a design, by the manual's table of moves. It shares nothing with the checker.

use std::collections::{BTreeMap, BTreeSet};

use corollary_templates::DesignTrace;
use serde_json::Value;

use super::{list, text};

const FINAL: [&str; 3] = ["Done", "Aborted", "Compensated"];

/// Empty text stands for none.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct State<'a> {
    pub control: &'a str,
    pub running: &'a str,
    message: (&'a str, &'a str),
    completed: &'a str,
}

/// An event, its source and its target.
type Label<'a> = [&'a str; 3];

pub struct Model<'a> {
    pub states: Vec<State<'a>>,
    pub edges: Vec<Vec<(Label<'a>, usize)>>,
    pub deadlocks: BTreeSet<usize>,
    truth: BTreeMap<String, Vec<bool>>,
}

fn moves<'a>(design: &'a Value, state: State<'a>) -> Vec<(Label<'a>, State<'a>)> {
    let State { control, running, message, .. } = state;
    let (next, mut moves) = (State { completed: "", ..state }, Vec::new());
    let is_probed = matches!(message.1, "Delay" | "Ping");
    if control == "NotActivated" {
        moves.push((["start", control, "Activated"], State { control: "Activated", ..next }));
    } else if FINAL.contains(&control) {
        moves.push((["rest", control, control], next));
    }
    for to in list(&design["operational"]["transitions"][running]).iter().map(text).filter(|_| !is_probed) {
        let completed = if to == running { "" } else { running };
        moves.push((["step", running, to], State { running: to, completed, ..next }));
    }
    for row in list(&design["messages"]) {
        let label @ [kind, from, to] = ["type", "from", "to"].map(|field| text(&row[field]));
        let (guard, latest) = (text(&row["guard"]), message.1.to_uppercase());
        let is_open = match guard {
            "" => true,
            "no message" => latest.is_empty(),
            _ => guard == latest || guard == format!("{}.{latest}", message.0),
        };
        if !is_open {
            continue;
        }
        let may_undo = [("Activated", "Fault"), ("Done", "Success")].contains(&(control, message.1));
        if kind == "Recover" && running.is_empty() && may_undo {
            moves.push((["roll back", control, "Rollback"], State { control: "Rollback", ..next }));
        }
        let (is_sent, is_answer) = (from == control, (from, to) == (running, control));
        let outcome = |control| State { control, running: "", message: (from, kind), completed: "" };
        let after = match kind {
            "Sync" | "Recover" if is_sent && running.is_empty() => State { running: to, message: (to, kind), ..next },
            "Delay" | "Ping" if is_sent && to == running && !is_probed => State { message: (to, kind), ..next },
            "Ack" if is_answer && message == (running, "Ping") => State { message: (from, kind), ..next },
            "Success" if is_answer && control == "Activated" => State { completed: from, ..outcome("Done") },
            "Success" if is_answer => State { completed: from, ..outcome("Compensated") },
            "Fail" if is_answer => outcome("Aborted"),
            "Fault" if is_answer => outcome(control),
            "Syncreq" if is_answer => outcome("Activated"),
            _ => continue,
        };
        moves.push((label, after));
    }
    moves.into_iter().fold(Vec::new(), |mut distinct, each| {
        distinct.extend((!distinct.contains(&each)).then_some(each));
        distinct
    })
}

impl<'a> Model<'a> {
    pub fn of(design: &'a Value) -> Model<'a> {
        let initial = State { control: "NotActivated", running: "", message: ("", ""), completed: "" };
        let mut model =
            Model { states: vec![initial], edges: Vec::new(), deadlocks: BTreeSet::new(), truth: BTreeMap::new() };
        while let Some(&state) = model.states.get(model.edges.len()) {
            let mut moves = moves(design, state);
            if moves.is_empty() {
                model.deadlocks.insert(model.edges.len());
                moves.push((["stuck"; 3], state));
            }
            let edges = moves.into_iter().map(|(label, next)| {
                model.states.extend((!model.states.contains(&next)).then_some(next));
                (label, model.states.iter().position(|known| *known == next).unwrap())
            });
            let edges = edges.collect();
            model.edges.push(edges);
        }
        for at in 0..model.states.len() {
            for atom in model.atoms(at) {
                model.truth.entry(atom).or_insert_with(|| vec![false; model.states.len()])[at] = true;
            }
        }
        model
    }

    pub fn is_at_rest(&self, at: usize) -> bool {
        FINAL.contains(&self.states[at].control) || self.deadlocks.contains(&at)
    }

    fn atoms(&self, at: usize) -> [String; 5] {
        let State { control, running, message: (sender, kind), completed } = self.states[at];
        let (message, rest) =
            (format!("{sender}.{}", kind.to_uppercase()), if self.is_at_rest(at) { "rest" } else { "" });
        [control.into(), running.into(), message, format!("{completed}.OK"), rest.into()]
    }

    /// By state. It is empty for an atom that never holds.
    pub fn truth_of(&self, atom: &str) -> &[bool] {
        self.truth.get(atom).map_or(&[], Vec::as_slice)
    }

    pub fn successors(&self, at: usize) -> impl Iterator<Item = usize> {
        self.edges[at].iter().map(|&(_, next)| next)
    }

    pub fn livelocks(&self) -> BTreeSet<usize> {
        let mut caught = BTreeSet::from_iter((0..self.states.len()).filter(|&at| !self.is_at_rest(at)));
        while let Some(&free) = caught.iter().find(|&&at| self.successors(at).any(|next| !caught.contains(&next))) {
            caught.remove(&free);
        }
        caught
    }

    /// The states that a counterexample goes through. It panics at a step that the design cannot take.
    pub fn replay(&self, trace: &DesignTrace) -> Vec<usize> {
        let mut path = vec![0];
        for step in &trace.steps {
            let is_it = |(label, _): &&(Label, usize)| *label == [&*step.event, &step.from, &step.to];
            let &(_, next) = self.edges[path[path.len() - 1]].iter().find(is_it).unwrap_or_else(|| panic!("{step:?}"));
            assert_eq!(self.states[next].control, step.control);
            path.push(next);
        }
        path
    }

    /// A path to a resting state, and then the state that it stays in for ever.
    pub fn settled(&self, path: &[usize]) -> Vec<usize> {
        let last = path[path.len() - 1];
        assert!(self.is_at_rest(last));
        path.iter().copied().chain(self.successors(last).find(|&next| self.is_at_rest(next))).collect()
    }

    /// Every run that ends within some number of steps, shortest first; and that number, unless these are all runs.
    pub fn short_runs(&self) -> (Vec<Vec<usize>>, Option<usize>) {
        let (mut runs, mut paths) = (Vec::new(), vec![vec![0]]);
        for steps in 1..30 {
            let longer = paths.iter().flat_map(|path| {
                let last = path[path.len() - 1];
                let onwards = self.successors(last).filter(move |&next| next != last);
                onwards.map(move |next| [&path[..], &[next]].concat())
            });
            paths = longer.collect();
            runs.extend(paths.iter().filter(|path| self.is_at_rest(path[steps])).map(|path| self.settled(path)));
            if paths.is_empty() {
                return (runs, None);
            } else if paths.len() + runs.len() > 120 {
                return (runs, Some(steps));
            }
        }
        (runs, Some(29))
    }
}
