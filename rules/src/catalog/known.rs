//! The combinations that live records mention, with all their parts, each counted by who holds it.

use corollary_engine::{Changes, EngineError};
use rustc_hash::FxHashMap;

use super::HashMap;
use super::ids::Ids;
use crate::algebra::combination::{Combination, parts_of, pattern_of};
use crate::algebra::status::Pattern;
use crate::algebra::theory::{Id, THEORY, number};

/// How many holders make a part popular.
const POPULAR: u32 = 64;

#[derive(Clone, Copy)]
pub(super) enum Holder {
    Application,
    /// A result that is not `unknown`, or a question.
    Evidence,
    /// Needs the combination's id, but does not make it known.
    Mention,
}

#[derive(Clone)]
struct Entry {
    id: Id,
    /// By [`Holder`]: the records of that kind, and the wholes that such records hold.
    holders: [u32; 3],
}

impl Entry {
    fn is_known(&self) -> bool {
        self.holders[Holder::Application as usize] + self.holders[Holder::Evidence as usize] > 0
    }
}

#[derive(Clone, Default)]
pub(crate) struct Known {
    entries: HashMap<Combination, Entry>,
    by_id: imbl::Vector<Option<Combination>>,
    ids: Ids,
    /// By [`Holder`]: holds on popular parts that `entries` does not count yet. A plain map is several times as fast.
    uncounted: [FxHashMap<Combination, (Id, u32)>; 3],
}

impl Known {
    /// The id of a combination that anything mentions.
    pub fn id(&self, text: &str) -> Option<Id> {
        self.entries.get(text).map(|entry| entry.id)
    }

    /// The id of a combination that the rules range over.
    pub fn known_id(&self, text: &str) -> Option<Id> {
        self.entries.get(text).filter(|entry| entry.is_known()).map(|entry| entry.id)
    }

    pub fn combination(&self, id: Id) -> Option<&Combination> {
        self.by_id.get(id as usize)?.as_ref()
    }

    pub fn is_in_application(&self, text: &str) -> bool {
        self.entries.get(text).is_some_and(|entry| entry.holders[Holder::Application as usize] > 0)
    }

    /// In no order.
    pub fn all(&self) -> impl Iterator<Item = (&Combination, Id)> {
        self.entries.iter().filter(|(_, entry)| entry.is_known()).map(|(combination, entry)| (combination, entry.id))
    }

    pub(super) fn end_transaction(&mut self) {
        self.ids.end_transaction();
        for (by, uncounted) in std::mem::take(&mut self.uncounted).into_iter().enumerate() {
            for (part, (_, holds)) in uncounted.into_iter().filter(|(_, (_, holds))| *holds > 0) {
                self.entries[&part].holders[by] += holds;
            }
        }
    }

    pub(super) fn hold(
        &mut self,
        combination: &Combination,
        by: Holder,
        facts: &mut Changes,
    ) -> Result<Id, EngineError> {
        self.hold_text(combination.as_str(), Some(combination), by, facts)
    }

    fn hold_text(
        &mut self,
        text: &str,
        shared: Option<&Combination>,
        by: Holder,
        facts: &mut Changes,
    ) -> Result<Id, EngineError> {
        if let Some((id, holds)) = self.uncounted[by as usize].get_mut(text) {
            *holds += 1;
            return Ok(*id);
        }
        let (id, was_known) = match self.entries.get_mut(text) {
            Some(entry) => {
                let was_known = entry.is_known();
                entry.holders[by as usize] += 1;
                if entry.holders[by as usize] >= POPULAR {
                    self.uncounted[by as usize].insert(Combination::from_canonical(text), (entry.id, 0));
                }
                if entry.holders[by as usize] > 1 {
                    return Ok(entry.id);
                }
                (entry.id, was_known)
            }
            None => {
                let combination = shared.cloned().unwrap_or_else(|| Combination::from_canonical(text));
                let (id, holders) = (self.ids.take(), std::array::from_fn(|kind| u32::from(kind == by as usize)));
                match self.by_id.get_mut(id as usize) {
                    Some(freed) => *freed = Some(combination.clone()),
                    None => self.by_id.push_back(Some(combination.clone())),
                }
                self.entries.insert(combination, Entry { id, holders });
                (id, false)
            }
        };
        let pattern = pattern_of(text).filter(|_| !was_known && !matches!(by, Holder::Mention));
        for (place, part) in (0..).zip(parts_of(text)) {
            let part = self.hold_text(part, None, by, facts)?;
            pattern.map(|pattern| set_part(facts, [id, part], pattern, place, true)).transpose()?;
        }
        Ok(id)
    }

    pub(super) fn release(&mut self, text: &str, by: Holder, facts: &mut Changes) -> Result<Id, EngineError> {
        let entry = self.entries.get_mut(text).expect("only what is held is released");
        let (id, was_known) = (entry.id, entry.is_known());
        entry.holders[by as usize] += self.uncounted[by as usize].remove(text).map_or(0, |(_, holds)| holds);
        entry.holders[by as usize] -= 1;
        if entry.holders[by as usize] > 0 {
            return Ok(id);
        }
        let pattern = pattern_of(text).filter(|_| was_known && !entry.is_known());
        if entry.holders == [0; 3] {
            self.entries.remove(text);
            self.by_id[id as usize] = None;
            self.ids.release(id);
        }
        for (place, part) in (0..).zip(parts_of(text)) {
            let part = self.release(part, by, facts)?;
            pattern.map(|pattern| set_part(facts, [id, part], pattern, place, false)).transpose()?;
        }
        Ok(id)
    }
}

fn set_part(
    facts: &mut Changes,
    [whole, part]: [Id; 2],
    pattern: Pattern,
    place: u32,
    present: bool,
) -> Result<(), EngineError> {
    let rank = if pattern == Pattern::Sequence { place } else { 0 };
    facts.set(THEORY.part, &[number(whole), THEORY.pattern(pattern), number(rank), number(part)], present)
}
