//! Translates blocks into a Petri net with resets.
//!
//! The analysis and the monitors must agree on what a workflow can do, so both use this one net. The analysis plays the
//! token game on it, and a monitor replays event logs on it. A move takes tokens from some places and gives tokens to
//! others: a parallel split takes one and gives one to each branch. A move may also clear an area, which is how a fault
//! ends everything that runs in its scope.

mod blocks;
mod links;
mod regions;
mod scopes;

use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::element::Element;
use crate::graph::{Catch, Condition, Guard, Id, Link, Model};
use crate::timer::Timer;

pub(crate) type Place = usize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Role {
    /// A token that is on its way.
    Flow(&'static str),
    /// Likewise, where flows merge.
    Merge,
    /// A token that may wait here for ever.
    Waiting(Wait),
    /// A link is true, false, or has been read.
    Status(&'static str),
    /// Holds the messages that have been sent. Each may start a pool.
    Mailbox { starts_pool: bool },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Wait {
    Join,
    Branch,
    Link,
    Message,
    Flow,
}

#[derive(Clone)]
pub(crate) struct PlaceInfo {
    pub role: Role,
    pub at: Arc<Element>,
    /// The place whose areas it is in: itself, unless it was added later.
    pub home: Place,
    /// It is in the middle of a gateway, so nothing else happens until its token has gone on.
    pub is_passing: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Urgency {
    #[default]
    Due,
    /// An event that may never come.
    Optional,
    /// No run should need it in order to end.
    Fault,
}

#[derive(Clone, Default)]
pub(crate) enum Requirement {
    #[default]
    None,
    Marked(Place),
    /// No token is left in this area.
    Drained(usize),
    /// An inclusive join, which takes what there is in these places when no more can come.
    Gathered(Arc<[Place]>),
}

#[derive(Clone, Default)]
pub(crate) struct Move {
    pub takes: Vec<Place>,
    pub gives: Vec<Place>,
    pub requires: Requirement,
    pub clears: Option<usize>,
    /// Gives these links this status, unless they have one. A link is its `true` place; `false` and `read` follow.
    pub sets: Vec<(Place, bool)>,
    pub urgency: Urgency,
    /// It can happen only while the area that it clears still has something to do.
    pub preempts: bool,
    /// What the data must be like.
    pub tests: Vec<(Arc<Condition>, bool)>,
    /// How many loops are around it.
    pub loops: usize,
    pub begins_round: bool,
}

impl Move {
    pub fn new(takes: impl Into<Vec<Place>>, gives: impl Into<Vec<Place>>) -> Move {
        Move { takes: takes.into(), gives: gives.into(), ..Move::default() }
    }

    fn guarded(self, guard: &Guard) -> Move {
        let rivals = guard.rivals().iter().map(|rival| (rival.clone(), false));
        Move { tests: rivals.chain(guard.own.clone().map(|own| (own, true))).collect(), ..self }
    }
}

/// A block that is left whole, for the user of the net to fill in.
pub(crate) struct Atom {
    pub block: Id,
    pub from: Place,
    pub to: Place,
    /// The tokens by which the scopes around it can be interrupted.
    pub watches: Vec<Place>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    /// One region, or one flow with links.
    Fragment(Id),
    /// The messages between the pools.
    Pools,
    /// Only steps are atoms, and tokens stand for what may have happened.
    Log,
}

pub(crate) struct Net<'a> {
    model: &'a Model,
    purpose: Purpose,
    trusts_constants: bool,
    pub places: Vec<PlaceInfo>,
    pub moves: Vec<Move>,
    pub atoms: Vec<Atom>,
    /// The places of each scope and region.
    pub areas: Vec<Range<Place>>,
    /// What a jump does, but for the token that it takes.
    pub landings: FxHashMap<Catch, Move>,
    pub jumps: Vec<(Place, Catch)>,
    /// Tokens that a timer takes away.
    pub expiries: Vec<(Place, Timer)>,
    /// The beginnings of compensation handlers, which outlive their scopes.
    pub undoings: Vec<Place>,
    links: FxHashMap<Link, Place>,
    mailboxes: FxHashMap<usize, Place>,
    watches: Vec<Place>,
    loops: usize,
}

impl<'a> Net<'a> {
    pub fn new(model: &'a Model, purpose: Purpose, trusts_constants: bool) -> Net<'a> {
        Net {
            model,
            purpose,
            trusts_constants,
            places: Vec::new(),
            moves: Vec::new(),
            atoms: Vec::new(),
            areas: Vec::new(),
            landings: FxHashMap::default(),
            jumps: Vec::new(),
            expiries: Vec::new(),
            undoings: Vec::new(),
            links: FxHashMap::default(),
            mailboxes: FxHashMap::default(),
            watches: Vec::new(),
            loops: 0,
        }
    }

    pub fn place(&mut self, role: Role, at: &Arc<Element>) -> Place {
        self.places.push(PlaceInfo { role, at: at.clone(), home: self.places.len(), is_passing: false });
        self.places.len() - 1
    }

    pub fn flow(&mut self, word: &'static str, at: &Arc<Element>) -> Place {
        self.place(Role::Flow(word), at)
    }

    /// A place that is in the same areas as another.
    pub fn beside(&mut self, word: &'static str, other: Place) -> Place {
        self.places.push(PlaceInfo { role: Role::Flow(word), ..self.places[other].clone() });
        self.places.len() - 1
    }

    pub fn add(&mut self, one: Move) {
        self.moves.push(Move { loops: self.loops, ..one });
    }

    /// A place, with the one move that leaves it.
    fn leading_to(&mut self, word: &'static str, at: &Arc<Element>, one: Move) -> Place {
        let from = self.flow(word, at);
        self.add(Move { takes: vec![from], ..one });
        from
    }

    pub fn mailbox(&mut self, mailbox: usize, at: &Arc<Element>) -> Place {
        let known = self.mailboxes.get(&mailbox).copied();
        let place = known.unwrap_or_else(|| self.place(Role::Mailbox { starts_pool: false }, at));
        *self.mailboxes.entry(mailbox).or_insert(place)
    }

    pub fn is_control(&self, place: Place) -> bool {
        !matches!(self.places[place].role, Role::Status(_) | Role::Mailbox { .. })
    }

    pub fn is_inside(&self, place: Place, area: usize) -> bool {
        self.is_control(place) && self.areas[area].contains(&self.places[place].home)
    }

    /// The places that `fill` makes are a new area.
    pub fn area<T>(&mut self, fill: impl FnOnce(&mut Self, usize) -> T) -> T {
        let area = self.areas.len();
        self.areas.push(self.places.len()..usize::MAX);
        let answer = fill(self, area);
        self.areas[area].end = self.places.len();
        answer
    }

    fn can_be(&self, guard: &Guard, value: bool) -> bool {
        !self.trusts_constants || guard.constant != Some(!value)
    }
}
