//! The seeded base. Its results come from one hidden truth, so that nothing conflicts unless a shape asks for it.

use std::io::{self, Write};

use fastrand::Rng;
use itertools::Itertools;
use serde_json::{Value, json};

pub const PROPERTIES: usize = 12;
/// Each attribute, with the share of the fragments that have a result under it.
pub const ATTRIBUTES: [(&str, f64); 4] = [("any-pass", 0.05), ("any-fail", 0.6), ("all-agree", 0.99), ("cover", 0.2)];
/// A kind of component, how many there are, and how many an application takes. The paper's own figures.
const KINDS: [(&str, usize, usize); 4] = [("gui", 30, 4), ("workflow", 30, 3), ("service", 20, 2), ("data", 20, 1)];
/// All the pairs that those applications can hold.
const FRAGMENTS: usize = 4760;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Shape {
    /// Sets of 10 components out of 100
    Plain,
    /// One pair has both a pass and a failure
    Conflict,
    /// Workflows three patterns deep
    Nested,
    /// 500 components out of 5,000, and a fiftieth of the applications
    Wide,
    /// 10 components out of 100,000
    Diverse,
    /// Every application also holds one and the same component
    Universal,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Tree {
    Leaf(String),
    Node(&'static str, Vec<Tree>),
}

impl Tree {
    pub fn set<'a>(components: impl IntoIterator<Item = &'a str>) -> Tree {
        Tree::Node("set", components.into_iter().sorted().map(|name| Tree::Leaf(name.into())).collect())
    }

    pub fn leaves(&self) -> Vec<&str> {
        match self {
            Tree::Leaf(name) => vec![name],
            Tree::Node(_, parts) => parts.iter().flat_map(Tree::leaves).sorted().collect(),
        }
    }

    fn text(&self) -> String {
        match self {
            Tree::Leaf(name) => name.clone(),
            Tree::Node(pattern, parts) => format!("{pattern}({})", parts.iter().map(Tree::text).format(", ")),
        }
    }

    pub fn json(&self) -> Value {
        if matches!(self, Tree::Node("set", _)) { self.leaves().into() } else { self.text().into() }
    }

    /// A sub that spans two parts, of this combination or of one within it.
    fn fragment(&self, random: &mut Rng) -> Option<Tree> {
        let Tree::Node(pattern, parts) = self else { return None };
        let [first, second] = [(); 2].map(|()| random.usize(..parts.len()));
        if first == second {
            return parts[first].fragment(random);
        }
        Some(Tree::Node(pattern, vec![parts[first.min(second)].clone(), parts[first.max(second)].clone()]))
    }
}

pub struct Workload {
    shape: Shape,
    pub applications: Vec<Tree>,
    /// By property: the sets of one or two components that are at fault.
    faults: Vec<Vec<Vec<String>>>,
    /// Each with its property.
    pub verified: Vec<(Tree, usize)>,
}

pub fn name(application: usize) -> String {
    format!("tenant{application}")
}

pub fn property(number: usize) -> String {
    format!("p{number:02}")
}

pub fn application(name: &str, combination: &Tree) -> Value {
    json!({"type": "application", "name": name, "combination": combination.json()})
}

pub fn result(combination: &Tree, property: &str, has_failed: bool) -> Value {
    let status = if has_failed { "failed" } else { "passed" };
    json!({"type": "result", "combination": combination.json(), "property": property, "status": status, "source": "ci"})
}

pub fn retraction(mut record: Value) -> Value {
    record["retract"] = true.into();
    record
}

impl Shape {
    fn application(self, random: &mut Rng) -> Tree {
        let (more_there, more_taken) = match self {
            Shape::Wide => (50, 50),
            Shape::Diverse => (1000, 1),
            _ => (1, 1),
        };
        let mut names = Vec::new();
        for (kind, there, taken) in KINDS {
            let picks = std::iter::repeat_with(|| random.usize(..there * more_there)).unique();
            names.extend(picks.take(taken * more_taken).sorted().map(|number| format!("{kind}{number:02}")));
        }
        names.extend((self == Shape::Universal).then(|| "core".into()));
        if self != Shape::Nested {
            return Tree::set(names.iter().map(String::as_str));
        }
        let [a, b, c, d, e, f, g, h, i, j] = std::array::from_fn(|at| Tree::Leaf(names[at].clone()));
        let work = Tree::Node("choice", vec![e, Tree::Node("sequence", vec![f, g])]);
        Tree::Node("sequence", vec![a, b, Tree::Node("parallel", vec![c, d]), work, Tree::Node("sync", vec![h, i]), j])
    }
}

impl Workload {
    /// Twelve properties, three for each attribute, of which the first four imply the next four. Results are on
    /// fragments, and for each property on 1% of the applications.
    pub fn new(shape: Shape, size: usize, seed: u64) -> Workload {
        let random = &mut Rng::with_seed(seed);
        let size = if shape == Shape::Wide { size.div_ceil(50) } else { size };
        let applications: Vec<_> = (0..size).map(|_| shape.application(random)).collect();
        let drawn = (0..FRAGMENTS * 100).filter_map(|_| applications[random.usize(..size)].fragment(random));
        let fragments = drawn.unique().take(FRAGMENTS).collect_vec();

        let (mut faults, mut verified) = (Vec::<Vec<Vec<String>>>::new(), Vec::new());
        for property in 0..PROPERTIES {
            let (attribute, share) = ATTRIBUTES[property % 4];
            let (count, width) = if attribute == "cover" { (2, 1) } else { (24, 2) };
            let fault = |fragment: &Tree| fragment.leaves()[..width].iter().map(|&name| name.into()).collect();
            faults.push(match property {
                4..8 => faults[property - 4][..count / 2].to_vec(),
                _ => random.choose_multiple(&fragments, count).into_iter().map(fault).collect(),
            });
            let on_fragments = random.choose_multiple(&fragments, (share * fragments.len() as f64) as usize);
            let on_applications = random.choose_multiple(&applications, size / 100);
            verified.extend(on_fragments.into_iter().chain(on_applications).map(|tree| (tree.clone(), property)));
        }
        Workload { shape, applications, faults, verified }
    }

    pub fn another_application(&self, random: &mut Rng) -> Tree {
        self.shape.application(random)
    }

    pub fn has_failed(&self, combination: &Tree, property: usize) -> bool {
        let leaves = combination.leaves();
        let is_held = |fault: &&Vec<String>| fault.iter().all(|name| leaves.binary_search(&name.as_str()).is_ok());
        let held = self.faults[property].iter().filter(is_held).unique().count();
        if ATTRIBUTES[property % 4].0 == "any-pass" { held == leaves.len() * (leaves.len() - 1) / 2 } else { held > 0 }
    }

    pub fn true_result(&self, combination: &Tree, number: usize) -> Value {
        result(combination, &property(number), self.has_failed(combination, number))
    }

    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let applications = self.applications.iter().enumerate().map(|(number, tree)| application(&name(number), tree));
        let properties = (0..PROPERTIES).map(
            |number| json!({"type": "property", "name": property(number), "attributes": [ATTRIBUTES[number % 4].0], "contrapositive": true}),
        );
        let relations = (4..8).map(|number| {
            let [premise, conclusion] = [number - 4, number].map(|number| json!({property(number): "passed"}));
            json!({"type": "relation", "name": format!("r{number}"), "if": premise, "then": conclusion})
        });
        let results = self.verified.iter().map(|(tree, number)| self.true_result(tree, *number));
        let is_disputable = |(tree, number): &&(Tree, usize)| *number == 1 && self.has_failed(tree, 1);
        let dissent =
            self.verified.iter().find(is_disputable).filter(|_| self.shape == Shape::Conflict).map(|(tree, _)| {
                let mut record = result(tree, &property(1), false);
                record["source"] = "flaky".into();
                record
            });
        let mut records = applications.chain(properties).chain(relations).chain(results).chain(dissent);
        records.try_for_each(|record| writeln!(out, "{record}")).and_then(|()| out.flush())
    }
}
