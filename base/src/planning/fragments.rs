//! Combinations that nobody asked about, but whose runs may decide many that somebody did.

use std::cmp::Reverse;
use std::ops::BitOr;

use corollary_model::canonical::{choices, parts_of};
use corollary_model::{Attribute, Combination, Pattern, Property, Status};
use corollary_rules::values::Id;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::context::PlanContext;
use super::goal::{Cell, Goal};
use crate::error::Error;

/// These bound the time for a plan. Beyond them it has fewer runs to choose from, and is still right.
const CHOICES_PER_WHOLE: f64 = 200_000.0;
const CHOICES: usize = 10_000_000;
const FRAGMENTS: usize = 200_000;

pub(super) fn suppose(context: &mut PlanContext, goal: &Goal, shared: &mut SharedSubs) -> Result<Vec<Id>, Error> {
    shared.update(context, goal)?;
    let mut fragments = context.engine.suppose(shared.most_shared())?;
    if context.question.sub_combinations.is_some() {
        fragments.extend(near_misses(context, goal)?);
    }
    Ok(fragments)
}

/// A pattern and a number of parts.
type Shape = (Pattern, usize);

/// A target, and a bit for each shape of its subs that are counted.
type Counted = (Id, Combination, u128);

/// The pairs, and the subs that `all-agree` counts, that at least two unknown targets have.
#[derive(Default)]
pub(super) struct SharedSubs {
    /// In the order of their ids.
    counted: Vec<Counted>,
    /// By a hash of the sub. A collision could only make a plan weigh one run more or less.
    counts: FxHashMap<u64, u32>,
    shared: FxHashMap<u64, Combination>,
    choices: usize,
    /// How many combinations had left the engine at the last update.
    departures: u64,
}

fn shapes_of(property: &Property) -> impl Iterator<Item = Shape> {
    let size = |attribute: &_| if *attribute == Attribute::AllAgree { property.strength as usize } else { 2 };
    Pattern::ALL.iter().flat_map(move |&own| property.attributes.of(own).iter().map(move |each| (own, size(each))))
}

impl SharedSubs {
    fn update(&mut self, context: &PlanContext, goal: &Goal) -> Result<(), Error> {
        let catalog = &context.engine.view().catalog;
        let shapes = catalog.properties().flat_map(|(_, own)| shapes_of(own)).unique().take(u128::BITS as usize);
        let shapes = shapes.collect_vec();
        let bit = |shape| shapes.iter().position(|own| *own == shape).map_or(0, |at| 1_u128 << at);
        let bits = |property| shapes_of(property).map(bit).fold(0, BitOr::bitor);
        let bits = FxHashMap::from_iter(catalog.properties().map(|(id, property)| (id, bits(property))));

        let targets = goal.unknown.chunk_by(|a, b| a.0 == b.0).filter(|cells| goal.targets.contains_key(&cells[0].0));
        let wanted = targets.map(|cells| (cells[0].0, cells.iter().map(|cell| bits[&cell.1]).fold(0, BitOr::bitor)));
        let (mut new, old) = (Vec::new(), std::mem::take(&mut self.counted));
        let still_has =
            catalog.known.still_has_since(std::mem::replace(&mut self.departures, catalog.known.departures()));
        self.counted.reserve(old.len());
        for pair in old.into_iter().merge_join_by(wanted, |old, new| old.0.cmp(&new.0)) {
            match pair.left_and_right() {
                (Some(old), Some((id, bits))) if old.2 == bits && still_has(id, &old.1) => self.counted.push(old),
                (old, wanted) => {
                    old.iter().try_for_each(|old| self.count(context, old, &shapes, false))?;
                    new.extend(wanted);
                }
            }
        }
        for (id, bits) in new {
            if self.choices >= CHOICES {
                break;
            }
            let target = (id, context.combination(id).clone(), bits);
            self.count(context, &target, &shapes, true)?;
            self.counted.push(target);
        }
        self.counted.sort_by_key(|target| target.0);
        Ok(())
    }

    /// Adds a target's subs to the counts, or takes them off.
    fn count(&mut self, context: &PlanContext, target: &Counted, shapes: &[Shape], adds: bool) -> Result<(), Error> {
        let mut seen = 0;
        for (pattern, text) in target.1.wholes() {
            context.cancellation.check()?;
            let parts = parts_of(text).map(|part| (part, xxh3_64(part.as_bytes()))).collect_vec();
            let wanted = shapes.iter().enumerate().filter(|(at, shape)| target.2 >> at & 1 == 1 && shape.0 == pattern);
            for size in wanted.map(|(_, shape)| shape.1).filter(|size| (2..parts.len()).contains(size)) {
                if seen >= CHOICES || choices(parts.len(), size) > CHOICES_PER_WHOLE {
                    continue;
                }
                for choice in parts.iter().combinations(size) {
                    let hash =
                        choice.iter().fold(pattern as u64, |all, part| xxh3_64_with_seed(&part.1.to_le_bytes(), all));
                    let count = self.counts.entry(hash).or_default();
                    *count = if adds { *count + 1 } else { *count - 1 };
                    match (*count, adds) {
                        (0, _) => _ = self.counts.remove(&hash),
                        (1, false) => _ = self.shared.remove(&hash),
                        (2, true) => {
                            let parts = choice.iter().map(|part| part.0).collect_vec();
                            self.shared.insert(hash, Combination::of_parts(pattern, &parts));
                        }
                        _ => {}
                    }
                    seen += 1;
                }
            }
        }
        self.choices = if adds { self.choices + seen } else { self.choices - seen };
        Ok(())
    }

    fn most_shared(&self) -> impl Iterator<Item = Combination> {
        let shared = self.shared.iter().map(|(hash, sub)| (Reverse(self.counts[hash]), sub));
        shared.sorted_unstable().take(FRAGMENTS).map(|(_, sub)| sub.clone())
    }
}

/// Under `any-fail`, a failed whole without one of its parts may pass, and so clear most of its subs at once.
fn near_misses(context: &mut PlanContext, goal: &Goal) -> Result<Vec<Id>, Error> {
    let (unknown, mut seen) = (FxHashSet::from_iter(&goal.unknown), FxHashSet::default());
    let (mut failed, mut found) = (goal.failed.clone(), Vec::new());
    while !failed.is_empty() {
        failed.retain(|&(id, property)| {
            let (pattern, property) = (context.combination(id).pattern(), context.property(property));
            property.reverses(Attribute::AnyFail)
                && pattern.is_some_and(|of| property.attributes.of(of).contains(&Attribute::AnyFail))
        });
        let (mut smaller, mut properties) = (Vec::new(), Vec::new());
        for (&(id, property), subs) in
            failed.iter().zip(context.engine.subs(&failed.iter().map(|cell| cell.0).collect_vec())?)
        {
            let whole = context.combination(id);
            let parts = parts_of(whole.as_str()).count();
            // The size of what is made counts, as each has nearly all the parts.
            let has_room = (seen.len() + smaller.len() + parts) * parts < 20 * FRAGMENTS;
            if has_room && subs.iter().any(|&sub| unknown.contains(&(sub, property))) {
                smaller.extend(whole.without_each_share(parts));
                properties.resize(smaller.len(), property);
            }
        }
        let new: Vec<Cell> =
            context.engine.suppose(smaller)?.into_iter().zip(properties).filter(|&cell| seen.insert(cell)).collect();
        found.extend(new.iter().map(|cell| cell.0));
        failed =
            new.into_iter().filter(|&(id, property)| context.cells(id).get(property).0 == Status::Failed).collect();
    }
    Ok(found)
}
