//! Turns the paths that a crate mentions into a graph, and finds its cycles.
//!
//! The nodes are the top-level modules and the items that the crate root defines. So a module may use a plain
//! `enum Exit` of `main.rs`, but not a `struct Globals` whose fields lead back to that module.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use crate::source::{Crate, Mention, Segments};

/// For each node, the nodes that it uses, each with the place of the first use.
type Graph<'a> = BTreeMap<&'a str, BTreeMap<&'a str, &'a str>>;

/// A shortest cycle through each top-level module that is on one, with a line for each edge.
pub fn find(source: &Crate) -> Vec<String> {
    let globs_of_root = source.mentions.iter().filter(|each| from_root(each).is_some_and(|path| path == ["*"]));
    let sees_root = BTreeSet::from_iter(globs_of_root.map(|each| &each.module));
    let mut graph = Graph::new();
    for mention in &source.mentions {
        let is_local = source.names.get(&mention.module).is_some_and(|names| names.contains(&mention.path[0]));
        let starts_at_root = mention.module.is_empty() || sees_root.contains(&mention.module) && !is_local;
        // By itself, the name of a module is a variable that happens to have that name.
        let is_variable = mention.path.len() == 1 && source.top_level_modules.contains(&mention.path[0]);
        let path = from_root(mention).or_else(|| (starts_at_root && !is_variable).then(|| mention.path.clone()));
        let target = path.and_then(|path| node(source, path.first()?, 0));
        if let Some(target) = target.filter(|target| *target != mention.owner) {
            graph.entry(&mention.owner).or_default().entry(target).or_insert(&mention.place);
        }
    }
    let mut seen = BTreeSet::new();
    let cycles = source.top_level_modules.iter().filter_map(|module| shortest_cycle(&graph, module));
    let distinct = cycles.filter(|cycle| seen.insert(BTreeSet::from_iter(cycle.clone())));
    distinct.map(|cycle| describe(&graph, &cycle)).collect()
}

/// The path as seen from the crate root, if it starts with `crate`, `self` or `super`.
fn from_root(Mention { module, path, .. }: &Mention) -> Option<Segments> {
    let mut whole = module.clone();
    for (at, segment) in path.iter().enumerate() {
        match &**segment {
            "crate" => whole.clear(),
            "super" => _ = whole.pop(),
            "self" => {}
            _ if at == 0 => return None,
            _ => whole.push(segment.clone()),
        }
    }
    Some(whole)
}

/// The node that `crate::name` belongs to, after `hops` re-exports. There is none for an item of another crate.
fn node<'a>(source: &'a Crate, name: &str, hops: usize) -> Option<&'a str> {
    let relative =
        |path: &'a Segments| &path[path.iter().take_while(|each| matches!(&***each, "crate" | "self")).count()..];
    if let Some(defined) = source.names.get(&[][..]).and_then(|names| names.get(name)) {
        return Some(defined);
    }
    let mut globs = source.root_globs.iter().map(relative);
    let has_name =
        |module: &&[String]| source.names.get(*module).is_some_and(|names| names.contains(name) || names.contains("*"));
    let origin = source.root_imports.get(name).map(relative).or_else(|| globs.find(has_name))?;
    // `use log::log` names itself.
    node(source, origin.first().filter(|_| hops <= source.root_imports.len())?, hops + 1)
}

/// The nodes of the cycle, with `start` at both ends.
fn shortest_cycle<'a>(graph: &Graph<'a>, start: &'a str) -> Option<Vec<&'a str>> {
    let (mut walks, mut seen) = (VecDeque::from([vec![start]]), BTreeSet::new());
    while let Some(walk) = walks.pop_front() {
        for &next in graph.get(walk[walk.len() - 1]).into_iter().flat_map(BTreeMap::keys) {
            let longer = [&walk[..], &[next]].concat();
            if next == start {
                return Some(longer);
            }
            walks.extend(seen.insert(next).then_some(longer));
        }
    }
    None
}

fn describe(graph: &Graph, cycle: &[&str]) -> String {
    let edge = |pair: &[&str]| format!("\n  {} uses {} at {}", pair[0], pair[1], graph[pair[0]][pair[1]]);
    cycle.join(" -> ") + &String::from_iter(cycle.windows(2).map(edge))
}
