//! The workflow graph, which both languages become. It is held as nested blocks, each with one way in and one way out.
//! What has no simpler form is a [`Region`], whose edges are blocks again.

mod draft;
mod fragments;
mod guard;
mod reduce;

use std::ops::{Index, Range};
use std::sync::Arc;

pub(crate) use self::draft::Draft;
pub(crate) use self::guard::{Condition, Guard};
use crate::analysis::Rule;
use crate::element::{Element, Notice};
use crate::expression::{Expression, Term};
use crate::timer::Timer;

pub(crate) type Id = usize;
/// Where a jump lands: in a handler, or after a scope.
pub(crate) type Catch = usize;
pub(crate) type Link = usize;

pub(crate) const EMPTY: Id = 0;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Role {
    #[default]
    Activity,
    /// A start or an end event, or a setting. It is no component, but changes the version of one.
    Structure,
    /// We do not know what it does to the flow of control.
    Unmodelled,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Logging {
    #[default]
    Always,
    /// It is deduced where the log lacks it.
    Seldom,
    /// Likewise, and it may have taken any time.
    SeldomAndWaits,
}

#[derive(Default)]
pub(crate) struct Step {
    pub at: Arc<Element>,
    pub role: Role,
    pub label: String,
    /// All else that makes it behave as it does.
    pub detail: String,
    /// Its events in a log, in order, each by any of several names.
    pub events: Vec<Vec<String>>,
    pub logging: Logging,
    pub timer: Option<Timer>,
    /// The variables that a message fills.
    pub receives: Vec<String>,
    /// Variables and their new values, where those are known.
    pub copies: Vec<(String, Option<Term>)>,
    /// Message flows to other pools, by their target.
    pub sends: Vec<usize>,
    /// The mailbox that only pools of this file fill.
    pub awaits: Option<usize>,
    pub starts_pool: bool,
    /// Another process of the file, by its place there.
    pub calls: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Gate {
    Exclusive,
    /// Exclusive, and the first event decides.
    Race,
    Parallel,
    Inclusive,
}

#[derive(Clone)]
pub(crate) struct Arm {
    pub guard: Guard,
    pub body: Id,
}

/// Runs `body`, and then either leaves, or runs `redo` and starts over.
pub(crate) struct Loop {
    pub at: Arc<Element>,
    pub body: Id,
    pub redo: Id,
    pub again: Guard,
    pub exit: Guard,
    pub detail: String,
    /// Its rounds may overlap.
    pub is_concurrent: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Cause {
    /// Any activity may fault, so it can come at any time. But no run can count on it.
    Fault,
    /// An event that ends the scope.
    Interrupt,
    /// An event that is handled while the scope goes on.
    Aside,
    /// Compensation or termination, which is asked for from elsewhere.
    Undoing,
}

#[derive(Clone, Copy)]
pub(crate) struct Handler {
    pub cause: Cause,
    pub catch: Catch,
    pub body: Id,
}

pub(crate) struct Scope {
    pub body: Id,
    pub end: Catch,
    pub handlers: Vec<Handler>,
}

/// A BPEL activity with the links that enter and leave it.
pub(crate) struct Linked {
    pub at: Arc<Element>,
    pub body: Id,
    pub targets: Vec<Link>,
    pub join: Expression,
    /// Where a false join condition leads, unless that is suppressed.
    pub failure: Option<Catch>,
    pub sources: Vec<(Link, Guard)>,
}

#[derive(Clone)]
pub(crate) enum Kind {
    Entry,
    Exit,
    /// Where the edges go that no token ever gets to the end of.
    Nowhere,
    /// Takes every token, and goes on when none is left.
    Drain,
    Gate(Gate),
    /// An activity with boundary events. The handlers' bodies are only the events.
    Bounded(Id, Vec<Handler>),
}

#[derive(Clone)]
pub(crate) struct Node {
    pub kind: Kind,
    pub at: Arc<Element>,
}

pub(crate) struct Edge {
    pub from: usize,
    pub to: usize,
    /// Out of a bounded activity: for which of its handlers.
    pub handler: Option<usize>,
    pub arm: Arm,
}

/// Its first node is its entry.
pub(crate) struct Region {
    pub nodes: Vec<Node>,
    pub edges: Vec<Edge>,
    /// It is the end of its process or sub-process, so nothing goes on until all its tokens are gone.
    pub is_last: bool,
}

pub(crate) enum Block {
    Empty,
    Step(Box<Step>),
    Sequence(Vec<Id>),
    Split(Gate, Arc<Element>, Vec<Arm>),
    Loop(Box<Loop>),
    Scope(Scope),
    /// The word is for the tree, where no activity shows the jump.
    Jump(Catch, &'static str, Arc<Element>),
    /// A gateway that no flow leaves.
    DeadEnd(Arc<Element>),
    /// Declares the links that are used within it.
    Flow(Vec<Link>, Id),
    Linked(Box<Linked>),
    Region(Region),
}

impl Block {
    pub fn parts(&self) -> Vec<Id> {
        let bodies =
            |body: Id, handlers: &[Handler]| [body].into_iter().chain(handlers.iter().map(|h| h.body)).collect();
        match self {
            Block::Empty | Block::Step(_) | Block::Jump(..) | Block::DeadEnd(_) => Vec::new(),
            Block::Sequence(parts) => parts.clone(),
            Block::Split(_, _, arms) => arms.iter().map(|arm| arm.body).collect(),
            Block::Loop(repeated) => vec![repeated.body, repeated.redo],
            Block::Scope(scope) => bodies(scope.body, &scope.handlers),
            Block::Flow(_, body) => vec![*body],
            Block::Linked(linked) => vec![linked.body],
            Block::Region(Region { nodes, edges, .. }) => {
                let bounded = nodes.iter().flat_map(|node| match &node.kind {
                    Kind::Bounded(body, handlers) => bodies(*body, handlers),
                    _ => Vec::new(),
                });
                bounded.chain(edges.iter().map(|edge| edge.arm.body)).collect()
            }
        }
    }
}

/// What a block has at any depth.
#[derive(Clone, Default)]
pub(crate) struct Traits {
    pub depth: usize,
    /// It sends to another pool, or waits for one.
    pub talks: bool,
    /// The links that cross its border, and whether each leaves it.
    pub crossing: Vec<(Link, bool)>,
}

/// A static rule that an element breaks.
pub(crate) struct Breach {
    pub rule: Rule,
    pub at: Arc<Element>,
    pub message: String,
}

pub(crate) struct Process {
    pub at: Arc<Element>,
    /// What tells it from the other processes of its file.
    pub name: String,
    pub root: Id,
    pub end: Catch,
    /// Its place in the file.
    pub bytes: Range<usize>,
    pub breaches: Vec<Breach>,
    /// The rules of which we cannot tell whether it breaks them.
    pub doubts: Vec<Rule>,
}

impl Process {
    /// Whether its graph says what it would do, whatever else is wrong with it.
    pub fn is_runnable(&self) -> bool {
        use Rule::*;
        let is_harmless = |rule| {
            matches!(rule, NoStart | BeforeStart | AlarmAtStart | UndeclaredVariable | DuplicateVariable)
                || matches!(rule, ParallelLinks | LinkCycle | ScopeCycle)
        };
        self.breaches.iter().all(|breach| is_harmless(breach.rule))
    }
}

/// The processes of one file. A block comes after its parts.
pub(crate) struct Model {
    blocks: Vec<Block>,
    traits: Vec<Traits>,
    catches: usize,
    pub links: Vec<Arc<Element>>,
    pub processes: Vec<Process>,
    pub notices: Vec<Notice>,
}

impl Index<Id> for Model {
    type Output = Block;

    fn index(&self, id: Id) -> &Block {
        &self.blocks[id]
    }
}

impl Model {
    pub fn new() -> Model {
        let (blocks, traits) = (vec![Block::Empty], vec![Traits::default()]);
        Model { blocks, traits, catches: 0, links: Vec::new(), processes: Vec::new(), notices: Vec::new() }
    }

    pub fn len(&self) -> usize {
        self.blocks.len()
    }

    pub fn traits(&self, id: Id) -> &Traits {
        &self.traits[id]
    }

    pub fn catch(&mut self) -> Catch {
        self.catches += 1;
        self.catches
    }

    pub fn add(&mut self, block: Block) -> Id {
        let mut traits = Traits::default();
        for part in block.parts().into_iter().map(|part| &self.traits[part]) {
            (traits.depth, traits.talks) = (traits.depth.max(part.depth + 1), traits.talks || part.talks);
            traits.crossing.extend(&part.crossing);
        }
        match &block {
            Block::Step(step) => traits.talks = step.awaits.is_some() || !step.sends.is_empty(),
            Block::Flow(links, _) => traits.crossing.retain(|(link, _)| links.binary_search(link).is_err()),
            Block::Linked(linked) => {
                traits.crossing.extend(linked.targets.iter().map(|&link| (link, false)));
                traits.crossing.extend(linked.sources.iter().map(|&(link, _)| (link, true)));
            }
            _ => {}
        }
        self.blocks.push(block);
        self.traits.push(traits);
        self.blocks.len() - 1
    }

    pub fn step(&mut self, step: Step) -> Id {
        self.add(Block::Step(step.into()))
    }

    /// A setting that is no activity, but must count in the combination.
    pub fn note(&mut self, at: &Arc<Element>, detail: String) -> Id {
        self.step(Step { at: at.clone(), role: Role::Structure, detail, ..Step::default() })
    }

    pub fn unmodelled(&mut self, at: &Arc<Element>, what: &str, detail: String) -> Id {
        let message = format!("the behaviour of {what} is not modelled, so what depends on it is inconclusive");
        self.notices.push((at.line, message));
        let label = at.name.clone().unwrap_or_else(|| at.kind.clone());
        self.step(Step { at: at.clone(), role: Role::Unmodelled, label, detail, ..Step::default() })
    }

    pub fn sequence(&mut self, parts: impl IntoIterator<Item = Id>) -> Id {
        match Vec::from_iter(parts.into_iter().filter(|&part| part != EMPTY)) {
            parts if parts.len() > 1 => self.add(Block::Sequence(parts)),
            parts => parts.first().copied().unwrap_or(EMPTY),
        }
    }

    pub fn parallel(&mut self, at: &Arc<Element>, parts: impl IntoIterator<Item = Id>) -> Id {
        let arms = parts.into_iter().filter(|&part| part != EMPTY).map(|body| Arm { guard: Guard::default(), body });
        match Vec::from_iter(arms) {
            arms if arms.len() > 1 => self.add(Block::Split(Gate::Parallel, at.clone(), arms)),
            arms => arms.first().map_or(EMPTY, |arm| arm.body),
        }
    }

    /// What a sequence begins with, settings aside.
    pub fn first_part(&self, parts: &[Id]) -> Id {
        let is_note =
            |id: &Id| matches!(&self[*id], Block::Step(step) if step.role == Role::Structure && step.label.is_empty());
        parts.iter().copied().find(|part| !is_note(part)).unwrap_or(parts[0])
    }

    /// The step that a block begins with, if it has just one.
    pub fn first_step(&self, id: Id) -> Option<(Id, &Step)> {
        match &self[id] {
            Block::Step(step) => Some((id, step)),
            Block::Sequence(parts) => self.first_step(self.first_part(parts)),
            _ => None,
        }
    }

    /// Whether a block plainly ends in a jump.
    pub fn never_ends(&self, id: Id) -> bool {
        match &self[id] {
            Block::Sequence(parts) => self.never_ends(parts[parts.len() - 1]),
            block => matches!(block, Block::Jump(..) | Block::DeadEnd(_)),
        }
    }

    /// The steps of a block at every depth, in the order of the file.
    pub fn steps(&self, id: Id) -> Vec<(Id, &Step)> {
        let (mut steps, mut waiting) = (Vec::new(), vec![id]);
        while let Some(id) = waiting.pop() {
            match &self[id] {
                Block::Step(step) => steps.push((id, &**step)),
                block => waiting.extend(block.parts()),
            }
        }
        steps.sort_by_key(|(_, step)| step.at.offset);
        steps
    }
}
