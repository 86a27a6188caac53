//! The moves of BPEL's links, with dead-path elimination.

use rustc_hash::FxHashMap;

use super::{Move, Net, Place, Role, Wait};
use crate::bpel::flag_of;
use crate::expression::Expression;
use crate::graph::{Id, Link, Linked};

/// A join condition that leaves more cases than this open is taken to go either way.
const CASES: usize = 256;

impl Net<'_> {
    fn link(&mut self, link: Link) -> Place {
        let (known, at) = (self.links.get(&link).copied(), &self.model.links[link]);
        let place =
            known.unwrap_or_else(|| ["true", "false", "read"].map(|word| self.place(Role::Status(word), at))[0]);
        *self.links.entry(link).or_insert(place)
    }

    /// What becomes of the links that leave a block which does not run.
    pub(super) fn leaving(&mut self, block: Id) -> Vec<(Place, bool)> {
        let leaving = self.model.traits(block).crossing.iter().filter(|(_, leaves)| *leaves);
        leaving.map(|&(link, _)| (self.link(link), false)).collect()
    }

    pub(super) fn linked(&mut self, id: Id, linked: &Linked, to: Place) -> Place {
        let (at, mut end) = (&linked.at, to);
        for (link, guard) in linked.sources.iter().rev() {
            let (link, from) = (self.link(*link), self.flow("after", at));
            for value in [true, false] {
                if self.can_be(guard, value) && (value || guard.own.is_some()) {
                    let tests = guard.own.iter().map(|own| (own.clone(), value)).collect();
                    self.add(Move { sets: vec![(link, value)], tests, ..Move::new([from], [end]) });
                }
            }
            end = from;
        }
        let body = self.enter(linked.body, end);
        if linked.targets.is_empty() {
            return body;
        }

        // The links are read one by one. Each place stands for what is left of the join condition.
        let entry = self.place(Role::Waiting(Wait::Link), at);
        let mut cases = vec![(linked.join.clone(), entry)];
        for &link in &linked.targets {
            let (status, name, mut next) = (self.link(link), flag_of(&self.model.links[link]), FxHashMap::default());
            for ((left, from), value) in cases.iter().flat_map(|case| [(case, true), (case, false)]) {
                let left = if next.len() < CASES { left.given(&name, value) } else { Expression::Opaque };
                let to = *next.entry(left).or_insert_with(|| self.place(Role::Waiting(Wait::Link), at));
                self.add(Move::new([*from, status + usize::from(!value)], [status + 2, to]));
            }
            cases = next.into_iter().collect();
            cases.sort_by_key(|case| case.1);
        }
        for (left, from) in cases {
            if left.constant() != Some(false) {
                self.add(Move::new([from], [body]));
            }
            match linked.failure {
                _ if left.constant() == Some(true) => {}
                Some(catch) => self.jumps.push((from, catch)),
                None => {
                    let sets = self.leaving(id);
                    self.add(Move { sets, ..Move::new([from], [to]) });
                }
            }
        }
        entry
    }
}
