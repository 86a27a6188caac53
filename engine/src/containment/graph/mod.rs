//! One worker's graph between the wholes that it owns and their subs.
//!
//! A new set needs edges in both directions. Its subsets are found in a set trie. Its supersets are found by
//! intersecting, for each of its members, the list of wholes that have that member. For example, the supersets of
//! `{a, b}` are the wholes that are in both the list of `a` and the list of `b`.
//!
//! A node that is removed keeps its edges until [`Graph::sweep`], because the operators downstream still have to carry
//! the retractions along them.

mod implicit;

use std::borrow::Cow;
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use rustc_hash::FxHashMap;
use slab::Slab;

use super::bitmaps::Key;
use super::dense::Dense;
use super::set::Members;
use super::trie::LazyTrie;
use crate::dataflow::exchange::owner;
use crate::gallop::gallop;
use crate::plan::Direction;
use crate::radix;

pub(crate) type SharedGraph = Rc<RefCell<Graph>>;

/// A whole with more subsets than this is crowded. Once such wholes have had so many edges for each set, the graph is
/// dense. From then on it lists the edges only of a whole whose subsets it finds in few steps for each member.
const CROWDED: usize = 256;
const CROWDED_EDGES_OF_A_SET: usize = 16;
const FEW_STEPS: usize = 10;
/// New edges enter their subs' lists this many at a time. One by one, nearly each would miss the cache.
const EDGES_AT_ONCE: usize = 1 << 17;

/// `(id, kind, size, worker, node)`, and whether it begins or ends.
pub(super) type RouteChange = ([u32; 5], i32);

/// A row of the containment relation, with all its members: `(sub, whole, kind, size, width)`.
pub(crate) struct Edge<'a> {
    pub columns: [u32; 5],
    pub members: &'a [u32],
}

impl<'a> Edge<'a> {
    /// `members` are those of the whole that the sub spans.
    pub fn new(sub: u32, [whole, kind, size]: [u32; 3], members: &'a [u32]) -> Self {
        Edge { columns: [sub, whole, kind, size, members.len() as u32], members }
    }
}

struct Set {
    key: Key,
    members: Members,
    is_alive: bool,
    /// Empty on the workers that do not own this set.
    subs: Vec<u32>,
    as_sub: Option<u32>,
    /// In the bitmaps, if its edges are implicit. It then has no `subs`, and is in no list of `wholes`.
    place: Option<u32>,
}

/// A member or a set, for as long as a whole of this worker contains it. In a dense graph, each set has one.
struct Sub {
    key: Key,
    set: Option<u32>,
    /// Ascending. For a member, this is also the inverted index that finds supersets.
    wholes: Vec<u32>,
    /// No element of `wholes` is higher than this. Reading the last element instead would miss the cache.
    highest: u32,
    live_wholes: u32,
    is_alive: bool,
}

#[derive(Default)]
pub(crate) struct Graph {
    worker: usize,
    workers: usize,
    sets: Slab<Set>,
    subs: Slab<Sub>,
    live_sets: FxHashMap<u32, u32>,
    live_members: FxHashMap<Key, u32>,
    /// By kind, then size.
    tries: BTreeMap<u32, BTreeMap<usize, LazyTrie>>,
    /// `(sub, whole)`: the edges that only their wholes list so far. There are none between calls of `replace`.
    new_edges: Vec<[u32; 2]>,
    dead_sets: Vec<u32>,
    dead_subs: Vec<u32>,
    crowded_edges: usize,
    dense: Option<Dense>,
    pub(super) sub_routes: Vec<RouteChange>,
    pub(super) whole_routes: Vec<RouteChange>,
}

impl Graph {
    pub(super) fn new(worker: usize, workers: usize) -> Self {
        Graph { worker, workers, ..Graph::default() }
    }

    fn set(&self, set: u32) -> &Set {
        &self.sets[set as usize]
    }

    fn sub(&self, sub: u32) -> &Sub {
        &self.subs[sub as usize]
    }

    fn owns(&self, set: u32) -> bool {
        owner(&self.set(set).key, self.workers) == self.worker
    }

    /// Gives each id its new kind and members. An id without members is removed.
    pub(super) fn replace(&mut self, changed: Vec<(Key, Members)>) {
        let removed: Vec<u32> = changed.iter().filter_map(|(key, _)| self.remove(key[0])).collect();
        let new = changed.into_iter().filter(|(_, members)| !members.ids.is_empty());
        let added: Vec<u32> = new.map(|(key, members)| self.insert(key, members)).collect();
        for (_, smaller) in self.tries.values_mut().flat_map(|by_size| by_size.iter_mut().rev().skip(1)) {
            smaller.catch_up(&|set| &self.sets[set as usize].members.ids);
        }
        // In this order, a new set finds the old wholes around it, and a new whole finds all its subs: no edge twice.
        added.iter().for_each(|&set| self.link_to_wholes(set));
        let (mut found, mut implicit) = (Vec::new(), Vec::new());
        for set in added {
            if self.owns(set) && !self.link_to_subs(set, &mut found) {
                implicit.push(set);
            }
        }
        self.enter_new_edges();
        self.new_edges = Vec::new();
        // Wholes that are alike then share a block, and a search rules out whole blocks.
        implicit.sort_unstable_by_key(|&set| self.whole_members(set));
        implicit.into_iter().for_each(|set| self.add_implicit(set));
        // This comes last, so that a sub which only passes from an old whole to a new one keeps its route.
        for set in removed {
            let Set { key: [_, kind], members, subs, place, .. } = self.set(set);
            let members = members.ids.iter().filter(|_| place.is_some()).map(|&id| self.live_members[&[id, *kind]]);
            for sub in Vec::from_iter(subs.iter().copied().chain(members)) {
                self.subs[sub as usize].live_wholes -= 1;
                if self.sub(sub).live_wholes == 0 {
                    self.end_sub(sub);
                }
            }
        }
    }

    fn insert(&mut self, key: Key, members: Members) -> u32 {
        let trie = self.tries.entry(key[1]).or_default().entry(members.ids.len()).or_default();
        let set = Set { key, members, is_alive: true, subs: Vec::new(), as_sub: None, place: None };
        let set = self.sets.insert(set) as u32;
        trie.insert(set);
        self.live_sets.insert(key[0], set);
        self.announce_whole(set, 1);
        if self.dense.is_some() {
            self.keep_as_sub(set);
        }
        set
    }

    fn remove(&mut self, id: u32) -> Option<u32> {
        let set = self.live_sets.remove(&id)?;
        let Set { key, members, is_alive, as_sub, .. } = &mut self.sets[set as usize];
        *is_alive = false;
        let tries = self.tries.get_mut(&key[1])?;
        let trie = tries.get_mut(&members.ids.len())?;
        trie.remove(set, &members.ids);
        if trie.is_empty() {
            tries.remove(&members.ids.len());
        }
        if let Some(sub) = *as_sub {
            self.end_sub(sub);
        }
        self.announce_whole(set, -1);
        self.dead_sets.push(set);
        Some(set)
    }

    fn route(&self, [id, kind]: Key, size: usize, node: u32) -> [u32; 5] {
        [id, kind, size as u32, self.worker as u32, node]
    }

    fn announce_whole(&mut self, set: u32, diff: i32) {
        if self.owns(set) {
            self.whole_routes.push((self.route(self.set(set).key, self.whole_members(set).len(), set), diff));
        }
    }

    fn begin_sub(&mut self, key: Key, set: Option<u32>) -> u32 {
        let sub = Sub { key, set, wholes: Vec::new(), highest: 0, live_wholes: 0, is_alive: true };
        let sub = self.subs.insert(sub) as u32;
        self.add_to_dense(sub);
        self.sub_routes.push((self.route(key, self.spanned(sub).len(), sub), 1));
        sub
    }

    fn end_sub(&mut self, sub: u32) {
        let Sub { key, set, is_alive, .. } = &mut self.subs[sub as usize];
        if std::mem::take(is_alive) {
            match *set {
                Some(set) => self.sets[set as usize].as_sub = None,
                None => drop(self.live_members.remove(key)),
            }
            self.sub_routes.push((self.route(self.sub(sub).key, self.spanned(sub).len(), sub), -1));
            self.dead_subs.push(sub);
        }
    }

    #[inline]
    fn link(&mut self, sub: u32, whole: u32) {
        self.sets[whole as usize].subs.push(sub);
        self.new_edges.push([sub, whole]);
        if self.new_edges.len() == EDGES_AT_ONCE {
            self.enter_new_edges();
        }
    }

    fn enter_new_edges(&mut self) {
        if !radix::sort(self.new_edges.as_flattened_mut(), 2, 1, false) {
            self.new_edges.sort_unstable();
        }
        for edges in self.new_edges.chunk_by(|one, other| one[0] == other[0]) {
            let Sub { wholes, highest, live_wholes, .. } = &mut self.subs[edges[0][0] as usize];
            *live_wholes += edges.len() as u32;
            // These lists are most of the graph, so they do not double.
            if wholes.capacity() < wholes.len() + edges.len() {
                wholes.reserve_exact(edges.len() + wholes.len() / 4);
            }
            for &[_, whole] in edges {
                if whole < *highest {
                    wholes.insert(wholes.partition_point(|&other| other < whole), whole);
                } else {
                    *highest = whole;
                    wholes.push(whole);
                }
            }
        }
        self.new_edges.clear();
    }

    /// The whole is known to have all the set's members, and more.
    #[inline]
    fn link_subset(&mut self, set: u32, whole: u32) {
        let (&Set { key, ref members, .. }, around) = (self.set(set), &self.set(whole).members);
        // A set that is also a member of the whole is its sub once, as a member.
        if members.keeps_order_in(around) && !around.has(key[0]) {
            let sub = self.set_as_sub(set);
            self.link(sub, whole);
        }
    }

    #[inline]
    fn set_as_sub(&mut self, set: u32) -> u32 {
        self.set(set).as_sub.unwrap_or_else(|| {
            let sub = self.begin_sub(self.set(set).key, Some(set));
            *self.sets[set as usize].as_sub.insert(sub)
        })
    }

    fn member_as_sub(&mut self, key: Key) -> u32 {
        self.live_members.get(&key).copied().unwrap_or_else(|| {
            let sub = self.begin_sub(key, None);
            self.live_members.insert(key, sub);
            sub
        })
    }

    /// Returns false, and links nothing, if its edges are to be implicit.
    fn link_to_subs(&mut self, whole: u32, found: &mut Vec<u32>) -> bool {
        let Set { key: [_, kind], members, .. } = self.set(whole);
        let (kind, size) = (*kind, members.ids.len());
        let mut steps = if self.dense.is_some() { FEW_STEPS * size } else { usize::MAX };
        found.clear();
        for (&smaller, trie) in self.tries[&kind].range(..size) {
            trie.indexed.subsets(smaller, &members.ids, &|set| self.whole_members(set), found, &mut steps);
        }
        if steps == 0 {
            return false;
        }
        self.sets[whole as usize].subs.reserve_exact(size + found.len());
        for at in 0..size {
            let sub = self.member_as_sub([self.whole_members(whole)[at], kind]);
            self.link(sub, whole);
        }
        found.iter().for_each(|&set| self.link_subset(set, whole));
        if self.dense.is_none() && found.len() > CROWDED {
            self.crowded_edges += found.len();
            if self.crowded_edges > CROWDED_EDGES_OF_A_SET * self.live_sets.len() {
                self.become_dense();
            }
        }
        true
    }

    fn link_to_wholes(&mut self, set: u32) {
        let Set { key: [_, kind], members, .. } = self.set(set);
        let size = members.ids.len();
        if self.tries[kind].last_key_value().is_none_or(|(&largest, _)| largest <= size) {
            return;
        }
        let holders =
            members.ids.iter().map(|&id| self.live_members.get(&[id, *kind]).map(|&sub| &self.sub(sub).wholes));
        let Some(mut holders) = holders.collect::<Option<Vec<_>>>() else { return };
        holders.sort_unstable_by_key(|wholes| wholes.len());
        let mut wholes = holders[0].clone();
        for others in &holders[1..] {
            intersect(&mut wholes, others);
        }
        for whole in wholes {
            if self.set(whole).is_alive && self.whole_members(whole).len() > size {
                self.link_subset(set, whole);
            }
        }
    }

    /// Frees the dead nodes. No epoch may be in flight.
    pub fn sweep(&mut self) {
        let (mut dead_sets, dead_subs) = (std::mem::take(&mut self.dead_sets), std::mem::take(&mut self.dead_subs));
        let mut wholes: Vec<u32> = dead_subs.iter().flat_map(|&sub| &self.sub(sub).wholes).copied().collect();
        wholes.sort_unstable();
        wholes.dedup();
        for whole in wholes {
            self.sets[whole as usize].subs.retain(|&sub| self.subs[sub as usize].is_alive);
        }
        for sub in dead_subs {
            self.subs.remove(sub as usize);
            self.dense.iter_mut().for_each(|dense| dense.remove_sub(sub));
        }

        dead_sets.sort_unstable();
        let mut lost: FxHashMap<u32, Vec<u32>> = FxHashMap::default();
        for set in dead_sets {
            let Set { key: [_, kind], members, subs, place, .. } = self.sets.remove(set as usize);
            if let Some((dense, place)) = self.dense.as_mut().zip(place) {
                dense.wholes.remove(place, kind, &members);
            } else if subs.len() > members.ids.len() + CROWDED {
                self.crowded_edges = self.crowded_edges.saturating_sub(subs.len());
            }
            subs.into_iter().for_each(|sub| lost.entry(sub).or_default().push(set));
        }
        for (sub, lost) in lost {
            subtract(&mut self.subs[sub as usize].wholes, &lost);
        }
    }

    /// The far ends of a node's edges.
    #[inline]
    pub(super) fn neighbours(&self, node: u32, direction: Direction) -> Cow<'_, [u32]> {
        let listed = self.listed(node, direction);
        match &self.dense {
            None => listed.into(),
            Some(dense) => self.implicit(dense, node, direction).into_iter().chain(listed.iter().copied()).collect(),
        }
    }

    /// The same, but with `only_listed` without the implicit edges.
    #[inline]
    pub(super) fn far_ends(&self, node: u32, direction: Direction, only_listed: bool) -> Cow<'_, [u32]> {
        if only_listed { self.listed(node, direction).into() } else { self.neighbours(node, direction) }
    }

    #[inline]
    fn listed(&self, node: u32, direction: Direction) -> &[u32] {
        match direction {
            Direction::ToWholes => self.subs.get(node as usize).map_or(&[], |sub| &sub.wholes),
            Direction::ToSubs => self.sets.get(node as usize).map_or(&[], |set| &set.subs),
        }
    }

    /// The id and the size of a node that lies in the given direction.
    #[inline]
    pub(super) fn describe(&self, node: u32, direction: Direction) -> [u32; 2] {
        match direction {
            Direction::ToWholes => [self.set(node).key[0], self.whole_members(node).len() as u32],
            Direction::ToSubs => [self.sub(node).key[0], self.spanned(node).len() as u32],
        }
    }

    #[inline]
    pub(super) fn whole_members(&self, whole: u32) -> &[u32] {
        &self.set(whole).members.ids
    }

    /// The members of its wholes that a sub spans.
    #[inline]
    pub(super) fn spanned(&self, sub: u32) -> &[u32] {
        let Sub { key, set, .. } = self.sub(sub);
        set.map_or(&key[..1], |set| self.whole_members(set))
    }

    /// The ids of a whole's subs. Only its owner has any.
    pub fn subs_of(&self, whole: u32) -> Vec<i32> {
        let subs = self.live_sets.get(&whole).map(|&set| self.neighbours(set, Direction::ToSubs)).unwrap_or_default();
        subs.iter().map(|&sub| self.sub(sub).key[0] as i32).collect()
    }
}

/// Visits every edge between the sets that these sorted rows describe, in a graph that is built for the purpose.
pub(crate) fn all_edges(rows: &[&[u32]], visit: &mut dyn FnMut(Edge)) {
    let set =
        |rows: &[&[u32]]| super::Set::of_rows(rows.iter().copied()).map(|set| ([rows[0][0], set.kind], set.members));
    let mut graph = Graph::new(0, 1);
    graph.replace(rows.chunk_by(|one, other| one[0] == other[0]).filter_map(set).collect());
    for (set, Set { key: [id, kind], members, .. }) in &graph.sets {
        let (whole, subs) = ([*id, *kind, members.ids.len() as u32], graph.neighbours(set as u32, Direction::ToSubs));
        subs.iter().for_each(|&sub| visit(Edge::new(graph.sub(sub).key[0], whole, graph.spanned(sub))));
    }
}

/// Keeps only the elements that `others` has too. Both lists ascend, and `kept` is the shorter.
fn intersect(kept: &mut Vec<u32>, mut others: &[u32]) {
    kept.retain(|&id| {
        others = &others[gallop(0, 1, |end| others.get(end - 1).is_some_and(|&other| other < id))..];
        others.first() == Some(&id)
    });
}

/// Removes the `lost` elements, which must all be in the list. Both lists ascend.
fn subtract(list: &mut Vec<u32>, lost: &[u32]) {
    let holes: Vec<usize> = lost.iter().map(|id| list.partition_point(|other| other < id)).collect();
    for (closed, &hole) in holes.iter().enumerate() {
        let end = holes.get(closed + 1).copied().unwrap_or(list.len());
        list.copy_within(hole + 1..end, hole - closed);
    }
    list.truncate(list.len() - holes.len());
}
