//! Combinations that nobody asked about, but whose runs may decide many that somebody did.

use std::cmp::Reverse;

use corollary_model::canonical::{choices, parts_of};
use corollary_model::{Attribute, Combination, Pattern, Status};
use corollary_rules::values::Id;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::goal::{Cell, Goal, PlanContext};
use crate::error::Error;

/// These bound the time for a plan. Beyond them it has fewer runs to choose from, and is still right.
const CHOICES_PER_WHOLE: f64 = 200_000.0;
const CHOICES: usize = 10_000_000;
const FRAGMENTS: usize = 200_000;

pub(super) fn suppose(context: &mut PlanContext, goal: &Goal) -> Result<Vec<Id>, Error> {
    let shared = shared_subs(context, goal);
    let mut fragments = context.engine.suppose(shared)?;
    if context.question.sub_combinations.is_some() {
        fragments.extend(near_misses(context, goal)?);
    }
    Ok(fragments)
}

/// The pairs, and the subs that `all-agree` counts, that at least two unknown targets have.
fn shared_subs(context: &PlanContext, goal: &Goal) -> Vec<Combination> {
    let (mut numbers, mut counts, mut seen) =
        (FxHashMap::default(), FxHashMap::<(Pattern, Vec<u32>), u32>::default(), 0);
    let targets = goal.unknown.chunk_by(|a, b| a.0 == b.0).filter(|cells| goal.targets.contains_key(&cells[0].0));
    let wholes =
        targets.flat_map(|cells| context.combination(cells[0].0).wholes().into_iter().map(move |whole| (whole, cells)));
    for ((pattern, text), cells) in wholes {
        let sizes = cells.iter().map(|cell| context.property(cell.1)).flat_map(|property| {
            let size = |attribute: &_| if *attribute == Attribute::AllAgree { property.strength as usize } else { 2 };
            property.attributes.of(pattern).iter().map(size)
        });
        let number = |part| {
            let next = numbers.len() as u32;
            *numbers.entry(part).or_insert(next)
        };
        let parts = parts_of(text).map(number).collect_vec();
        for size in sizes.sorted().dedup().filter(|size| (2..parts.len()).contains(size)) {
            if seen < CHOICES && !context.cancellation.is_cancelled() && choices(parts.len(), size) <= CHOICES_PER_WHOLE
            {
                for choice in parts.iter().copied().combinations(size) {
                    *counts.entry((pattern, choice)).or_default() += 1;
                    seen += 1;
                }
            }
        }
    }
    let texts = numbers.into_iter().sorted_unstable_by_key(|&(_, number)| number).map(|(text, _)| text).collect_vec();
    let shared = counts.into_iter().filter(|&(_, count)| count > 1).map(|(choice, count)| (Reverse(count), choice));
    let combination = |(_, (pattern, parts)): (_, (_, Vec<u32>))| {
        Combination::of_parts(pattern, &parts.iter().map(|&part| texts[part as usize]).collect_vec())
    };
    shared.sorted_unstable().take(FRAGMENTS).map(combination).collect()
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
