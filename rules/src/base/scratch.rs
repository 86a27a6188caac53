//! A second engine that follows the base and also knows combinations that no record mentions.
//!
//! A plan supposes many, and the next plan mostly the same, so they stay for as long as plans ask for them.

use std::time::{Duration, Instant};

use corollary_engine::{Engine, Placement};
use parking_lot::Mutex;
use rustc_hash::{FxHashMap, FxHashSet};

use super::KnowledgeBase;
use super::deriver::Deriver;
use super::view::View;
use crate::algebra::combination::Combination;
use crate::algebra::theory::{Id, THEORY};
use crate::catalog::Edit;
use crate::error::Error;

const PATIENCE: Duration = Duration::from_secs(60);
const FEW_PROOFS: usize = 200;

/// With the time of its last use.
pub(super) type ScratchSlot = Mutex<Option<(Scratch, Instant)>>;

pub(crate) struct Scratch {
    deriver: Deriver,
    /// Each with whether the plan in hand has asked for it.
    supposed: FxHashMap<Combination, (Id, bool)>,
    /// By a whole and the most parts that they have.
    small_subs: FxHashMap<(Combination, usize), Vec<Id>>,
}

impl KnowledgeBase {
    /// For work that starts a throwaway engine. Such work takes turns, so that it does not run out of memory.
    pub(crate) fn with_room_for_an_engine<T>(
        &self,
        work: impl FnOnce(&Placement) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let _turn = self.scratch.try_lock_for(PATIENCE).ok_or(Error::Busy)?;
        work(&self.placement.spare())
    }

    /// An engine at this view: the base's own, unless so many proofs would hold up its writers.
    pub(crate) fn with_engine_for<T>(
        &self,
        view: &View,
        proofs: usize,
        work: impl FnOnce(&Engine) -> Result<T, Error>,
    ) -> Result<T, Error> {
        if let Some(own) =
            Some(self.deriver.lock()).filter(|own| proofs <= FEW_PROOFS && own.view.revision == view.revision)
        {
            return own.check_health().and_then(|()| work(own.engine()));
        }
        self.with_room_for_an_engine(|placement| work(Deriver::copy_of(view, placement)?.engine()))
    }

    /// One at a time. `before` runs once it is this call's turn, and before the revision is chosen.
    pub(crate) fn with_scratch<B, T>(
        &self,
        before: impl FnOnce() -> B,
        work: impl FnOnce(&View, &mut Scratch, B) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let mut slot = self.scratch.try_lock_for(PATIENCE).ok_or(Error::Busy)?;
        let (given, view) = (before(), self.view_at(None)?);
        let mut scratch = slot.take().map(|(scratch, _)| scratch);
        if let Some(behind) = scratch.as_mut().filter(|scratch| scratch.view().revision != view.revision) {
            let (_, entries) = self.history()?;
            match entries.check_known(behind.view().revision) {
                Ok(()) => behind.deriver.advance(&entries, view.revision)?,
                Err(_) => scratch = None,
            }
        }
        let mut scratch = match scratch {
            Some(scratch) => scratch,
            None => Scratch {
                deriver: Deriver::copy_of(&view, &self.placement.spare())?,
                supposed: FxHashMap::default(),
                small_subs: FxHashMap::default(),
            },
        };
        let answer = work(&view, &mut scratch, given);
        if !matches!(answer, Err(Error::Engine(_))) {
            scratch.forget_unasked()?;
            *slot = Some((scratch, Instant::now()));
        }
        answer
    }
}

impl Scratch {
    pub fn view(&self) -> &View {
        &self.deriver.view
    }

    /// The known subs of each, its parts among them.
    pub fn subs(&self, wholes: &[Id]) -> Result<Vec<Vec<Id>>, Error> {
        let subs = self.deriver.engine().subs(THEORY.sub, &Vec::from_iter(wholes.iter().map(|&id| id as i32)))?;
        Ok(subs.into_iter().map(|subs| subs.into_iter().map(|id| id as Id).collect()).collect())
    }

    pub fn suppose(&mut self, combinations: impl IntoIterator<Item = Combination>) -> Result<Vec<Id>, Error> {
        let supposed = &mut self.supposed;
        self.deriver.edit(|edit| {
            let hold = |combination: Combination| {
                let id =
                    supposed.get(&combination).map_or_else(|| edit.suppose(&combination, true), |&(id, _)| Ok(id))?;
                supposed.insert(combination, (id, true));
                Ok(id)
            };
            combinations.into_iter().map(hold).collect()
        })
    }

    /// For each whole, its subs of two to `most_parts` parts, and those of the patterns within it.
    pub fn suppose_small_subs(&mut self, wholes: &[&Combination], most_parts: usize) -> Result<Vec<&[Id]>, Error> {
        let keys: Vec<_> = wholes.iter().map(|&whole| (whole.clone(), most_parts)).collect();
        let (wanted, held) = (FxHashSet::from_iter(&keys), &mut self.small_subs);
        self.deriver.edit(|edit| {
            for key in &keys {
                if !held.contains_key(key) {
                    let subs = key.0.small_subs(most_parts).into_iter().map(|sub| edit.suppose(&sub, true));
                    held.insert(key.clone(), subs.collect::<Result<_, _>>()?);
                }
            }
            held.extract_if(|key, _| !wanted.contains(key))
                .flat_map(|(_, subs)| subs)
                .try_for_each(|id| release(edit, id))
        })?;
        Ok(keys.iter().map(|key| &self.small_subs[key][..]).collect())
    }

    fn forget_unasked(&mut self) -> Result<(), Error> {
        let mut unasked = self.supposed.extract_if(|_, (_, is_asked)| !std::mem::take(is_asked));
        self.deriver.edit(|edit| unasked.try_for_each(|(_, (id, _))| release(edit, id)))
    }
}

fn release(edit: &mut Edit, id: Id) -> Result<(), Error> {
    let held = edit.catalog.known.combination(id).expect("what is held has its id").clone();
    Ok(edit.suppose(&held, false).map(drop)?)
}
