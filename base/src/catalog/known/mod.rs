//! The combinations that the rules range over.
//!
//! The axioms speak of the subs of a combination, but there are far too many of those to list. So the rules know only
//! the combinations that some live record mentions, and all their parts. Each gets a small id, and counts who holds it:
//! when the last holder goes, so do its `part` facts. An application `set(a, loop(b))` holds itself, `a`, `loop(b)` and `b`.

mod saved;

use std::sync::Arc;

use corollary_engine::{Changes, EngineError};
use corollary_model::Combination;
use corollary_model::canonical::{parts_of, pattern_of};
use corollary_rules::algebra::{Facts, rank};
use corollary_rules::values::Id;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use self::saved::SavedTables;
use super::HashMap;
use super::ids::Ids;

/// How many holders make a part popular.
const POPULAR: u32 = 64;
/// How many departures are listed.
const DEPARTED: usize = 1024;

#[derive(Clone, Copy)]
pub(super) enum Holder {
    /// An application, or a deployment of one.
    Application,
    /// A result that is not `unknown`, or a question.
    Evidence,
    /// Needs the combination's id, but does not make it known.
    Mention,
}

/// By [`Holder`]: the records of that kind, and the wholes that such records hold.
#[derive(Clone, Copy, Default)]
struct Holders([u32; 3]);

impl Holders {
    fn make_known(self) -> bool {
        self.0[Holder::Application as usize] + self.0[Holder::Evidence as usize] > 0
    }
}

#[derive(Clone, Default)]
struct Tables {
    by_text: HashMap<Combination, Id>,
    by_id: imbl::Vector<Option<Combination>>,
    /// By id. They change most often, and a piece of this list is much cheaper to copy than one of the map.
    holders: imbl::Vector<Holders>,
}

#[derive(Clone, Default)]
pub(crate) struct Known {
    /// Empty while they are `saved`.
    tables: Tables,
    saved: Option<Arc<SavedTables>>,
    ids: Ids,
    /// How often a combination has ceased to be known, and the ids of the last few.
    departures: u64,
    departed: imbl::Vector<Id>,
    /// By [`Holder`]: holds on popular parts that `holders` does not count yet. A plain map is several times as fast.
    uncounted: [FxHashMap<Combination, (Id, u32)>; 3],
}

impl Known {
    /// `None` once all of them have been read.
    #[inline]
    fn pages(&self) -> Option<&SavedTables> {
        self.saved.as_deref().filter(|saved| saved.whole.get().is_none())
    }

    #[inline]
    fn tables(&self) -> &Tables {
        self.saved.as_ref().map_or(&self.tables, |saved| saved.whole.get_or_init(|| saved.read_all()))
    }

    fn holders(&self, id: Id) -> Holders {
        self.pages().map_or_else(|| self.tables().holders[id as usize], |saved| saved.get(id).expect("it is an id").1)
    }

    /// The id of a combination that anything mentions.
    pub fn id(&self, text: &str) -> Option<Id> {
        self.pages().map_or_else(|| self.tables().by_text.get(text).copied(), |saved| saved.id(text))
    }

    /// The id of a combination that the rules range over.
    pub fn known_id(&self, text: &str) -> Option<Id> {
        self.id(text).filter(|&id| self.holders(id).make_known())
    }

    pub fn combination(&self, id: Id) -> Option<&Combination> {
        match self.pages() {
            Some(saved) => saved.get(id)?.0.as_ref(),
            None => self.tables().by_id.get(id as usize)?.as_ref(),
        }
    }

    /// Whether the rules range over this id, and it has stood for this very text since that was taken from here.
    pub fn still_has(&self, id: Id, taken: &Combination) -> bool {
        self.combination(id).is_some_and(|own| std::ptr::eq(own.as_str(), taken.as_str()))
            && self.holders(id).make_known()
    }

    /// It grows whenever a combination ceases to be known.
    pub fn departures(&self) -> u64 {
        self.departures
    }

    /// A quicker [`Known::still_has`], for what was known when the [departures](Known::departures) stood at this count.
    pub fn still_has_since(&self, departures: u64) -> impl Fn(Id, &Combination) -> bool + Sync {
        let older =
            self.departures.checked_sub(departures).and_then(|new| self.departed.len().checked_sub(new as usize));
        let departed = older.map(|older| FxHashSet::from_iter(self.departed.iter().skip(older).copied()));
        move |id, taken| departed.as_ref().is_some_and(|all| !all.contains(&id)) || self.still_has(id, taken)
    }

    pub fn is_in_application(&self, text: &str) -> bool {
        self.id(text).is_some_and(|id| self.holders(id).0[Holder::Application as usize] > 0)
    }

    /// In no order.
    pub fn all(&self) -> impl Iterator<Item = &Combination> {
        let Tables { by_id, holders, .. } = self.tables();
        by_id.iter().zip(holders).filter(|(_, holders)| holders.make_known()).flat_map(|(known, _)| known)
    }

    /// Reads all that is still in a checkpoint.
    pub(super) fn load(&mut self) {
        if self.saved.is_some() {
            (self.tables, self.saved) = (self.tables().clone(), None);
        }
    }

    pub(super) fn end_transaction(&mut self) {
        self.ids.end_transaction();
        for (by, uncounted) in std::mem::take(&mut self.uncounted).into_iter().enumerate() {
            uncounted.into_values().for_each(|(id, holds)| self.tables.holders[id as usize].0[by] += holds);
        }
    }

    pub(super) fn hold(
        &mut self,
        combination: &Combination,
        by: Holder,
        facts: &mut Changes,
    ) -> Result<Id, EngineError> {
        self.load();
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
        let id = self
            .id(text)
            .unwrap_or_else(|| self.add(shared.cloned().unwrap_or_else(|| Combination::from_canonical(text))));
        let holders = &mut self.tables.holders[id as usize];
        let was_known = holders.make_known();
        holders.0[by as usize] += 1;
        if holders.0[by as usize] >= POPULAR {
            self.uncounted[by as usize].insert(Combination::from_canonical(text), (id, 0));
        }
        if holders.0[by as usize] > 1 {
            return Ok(id);
        }
        let pattern = pattern_of(text).filter(|_| !was_known && !matches!(by, Holder::Mention));
        let mut parts = SmallVec::<[(Id, u32); 16]>::new();
        for (place, part) in (0..).zip(parts_of(text)) {
            parts.push((self.hold_text(part, None, by, facts)?, place));
        }
        let Some(pattern) = pattern else { return Ok(id) };
        // In the engine's order, a large load needs no sorting.
        parts.sort_unstable_by_key(|&(part, place)| (rank(pattern, place), part));
        let mut facts = Facts { changes: facts, present: true };
        parts.into_iter().try_for_each(|(part, place)| facts.part(id, pattern, place, part))?;
        Ok(id)
    }

    fn add(&mut self, combination: Combination) -> Id {
        let id = self.ids.take();
        if id as usize == self.tables.by_id.len() {
            self.tables.by_id.push_back(Some(combination.clone()));
            self.tables.holders.push_back(Holders::default());
        } else {
            self.tables.by_id[id as usize] = Some(combination.clone());
        }
        self.tables.by_text.insert(combination, id);
        id
    }

    pub(super) fn release(&mut self, text: &str, by: Holder, facts: &mut Changes) -> Result<Id, EngineError> {
        self.load();
        let id = self.id(text).expect("only what is held is released");
        let holders = &mut self.tables.holders[id as usize];
        let was_known = holders.make_known();
        holders.0[by as usize] += self.uncounted[by as usize].remove(text).map_or(0, |(_, holds)| holds);
        holders.0[by as usize] -= 1;
        if holders.0[by as usize] > 0 {
            return Ok(id);
        }
        let departs = was_known && !holders.make_known();
        let pattern = pattern_of(text).filter(|_| departs);
        if departs {
            self.departures += 1;
            self.departed.push_back(id);
            if self.departed.len() > DEPARTED {
                self.departed.pop_front();
            }
        }
        if holders.0 == [0; 3] {
            self.tables.by_text.remove(text);
            self.tables.by_id[id as usize] = None;
            self.ids.release(id);
        }
        for (place, part) in (0..).zip(parts_of(text)) {
            let part = self.release(part, by, facts)?;
            pattern
                .map(|pattern| Facts { changes: facts, present: false }.part(id, pattern, place, part))
                .transpose()?;
        }
        Ok(id)
    }
}
