//! The moves of a design, as tests and assignments of five variables.

use itertools::Itertools;

use super::constant;
use crate::design::{Design, Guard, Row};
use crate::vocabulary::{Atom, Control, MessageType};

pub(super) const NONE: &str = "none";
/// The control state, the running state, the latest message's state and type, and the state that has just completed.
pub(super) const VARIABLES: [&str; 5] = ["ctl", "op", "msg_op", "msg_type", "ok"];

/// How a language writes a test.
pub(super) struct Operators {
    pub equals: &'static str,
    pub and: &'static str,
    pub or: &'static str,
}

pub(super) struct Move {
    pub test: String,
    /// The other variables keep their values.
    pub assignments: Vec<(&'static str, String)>,
}

pub(super) struct Moves<'a> {
    pub design: &'a Design,
    pub operators: Operators,
}

impl Moves<'_> {
    fn is(&self, variable: &str, value: impl std::fmt::Display) -> String {
        format!("{variable} {} {value}", self.operators.equals)
    }

    fn all(&self, tests: impl IntoIterator<Item = String>) -> String {
        tests.into_iter().join(self.operators.and)
    }

    /// `deadlock` is each language's to define.
    pub fn atom(&self, atom: Atom) -> String {
        let test = match atom {
            Atom::In(control) => self.is("ctl", control),
            Atom::Running(op) => self.is("op", constant(self.design, op)),
            Atom::Message(op, kind) => {
                self.all([self.is("msg_op", constant(self.design, op)), self.is("msg_type", kind)])
            }
            Atom::Completed(op) => self.is("ok", constant(self.design, op)),
            Atom::Rest => {
                let finals = Control::FINAL.map(|control| self.is("ctl", control));
                finals.into_iter().chain(["deadlock".into()]).join(self.operators.or)
            }
        };
        format!("({test})")
    }

    fn guard(&self, guard: Guard) -> Option<String> {
        match guard {
            Guard::Always => None,
            Guard::NoMessage => Some(self.is("msg_type", NONE)),
            Guard::Any(kind) => Some(self.is("msg_type", kind)),
            Guard::Exactly(op, kind) => Some(self.atom(Atom::Message(op, kind))),
        }
    }

    fn no_probe(&self) -> String {
        self.all(["msg_type != Delay".into(), "msg_type != Ping".into()])
    }

    /// All but that of a deadlock, which stays as it is.
    pub fn list(&self) -> Vec<Move> {
        let to_control = |test, control: Control| Move {
            test,
            assignments: vec![("ctl", control.to_string()), ("ok", NONE.into())],
        };
        let mut moves = vec![to_control(self.is("ctl", Control::NotActivated), Control::Activated)];
        moves.extend(self.design.transitions.iter().map(|&(from, to)| {
            let [from, to] = [from, to].map(|op| constant(self.design, op));
            let completed = if from == to { NONE.into() } else { from.clone() };
            Move {
                test: self.all([self.is("op", from), self.no_probe()]),
                assignments: vec![("op", to), ("ok", completed)],
            }
        }));
        moves.extend(self.design.rows.iter().map(|row| self.message(row)));
        for (control, after) in [(Control::Activated, MessageType::Fault), (Control::Done, MessageType::Success)] {
            let recoveries = self.design.rows.iter().filter(|row| row.kind == MessageType::Recover);
            let guards = recoveries.filter_map(|row| match row.guard {
                Guard::Always => self.guard(Guard::Any(after)),
                Guard::Any(kind) | Guard::Exactly(_, kind) if kind == after => self.guard(row.guard),
                _ => None,
            });
            let tests = guards.unique().map(|guard| self.all([self.is("ctl", control), self.is("op", NONE), guard]));
            moves.extend(tests.map(|test| to_control(test, Control::Rollback)));
        }
        moves.extend(Control::FINAL.map(|control| to_control(self.is("ctl", control), control)));
        moves
    }

    fn message(&self, row: &Row) -> Move {
        let op = constant(self.design, row.op);
        let mut assignments = vec![("msg_op", op.clone()), ("msg_type", row.kind.to_string())];
        assignments.push(("ok", if row.kind == MessageType::Success { op.clone() } else { NONE.into() }));
        let test = match row.kind {
            MessageType::Sync | MessageType::Recover => {
                assignments.push(("op", op));
                self.is("op", NONE)
            }
            MessageType::Delay | MessageType::Ping => self.all([self.is("op", op), self.no_probe()]),
            MessageType::Ack => self.all([self.is("op", op), self.is("msg_type", MessageType::Ping)]),
            MessageType::Success | MessageType::Fail | MessageType::Fault | MessageType::Syncreq => {
                assignments.extend([("op", NONE.into()), ("ctl", row.control.after(row.kind).to_string())]);
                self.is("op", op)
            }
        };
        Move {
            test: self.all([self.is("ctl", row.control), test].into_iter().chain(self.guard(row.guard))),
            assignments,
        }
    }
}
