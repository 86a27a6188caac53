//! What would decide an unknown cell: for each rule that could pass it, the evidence that is missing.

use corollary_model::canonical::{parts_of, pattern_of};
use corollary_model::{
    Attribute, Combination, DecidingRule, MissingEvidence, Outcome, Pattern, Property, Status, quoted,
};
use corollary_rules::algebra::ALGEBRA;
use corollary_rules::values::{Id, id, number};
use itertools::Itertools;
use rustc_hash::FxHashSet;

use crate::view::View;

/// How many of the missing combinations one way names.
const SHOWN: usize = 10;

pub(super) fn missing_evidence(
    view: &View,
    (combination_id, combination): (Id, &Combination),
    (property_id, property): (Id, &Property),
) -> Vec<MissingEvidence> {
    let needs = |rule, message: String| MissingEvidence { rule, message, combinations: Vec::new() };
    let inconclusive =
        view.catalog.results_on(combination_id, property_id).filter(|live| live.record.status == Outcome::Unknown);
    let mut missing = vec![match inconclusive.map(|live| format!("{:.0}", live.time)).max() {
        None => needs(DecidingRule::Result, "a result of its own".into()),
        Some(time) => needs(DecidingRule::Result, format!("a result of its own: the run of {time} was inconclusive")),
    }];

    if let Some(pattern) = combination.pattern() {
        let subs = view.derived_for(combination_id).matching(ALGEBRA.sub, &[None, Some(number(combination_id))]);
        let passed =
            subs.iter().map(|row| id(&row[0])).filter(|&sub| view.cells(sub).get(property_id).0 == Status::Passed);
        let passed = passed.filter_map(|sub| view.catalog.known.combination(sub)).map(Combination::as_str).collect();
        let whole = Whole { pattern, parts: parts_of(combination.as_str()).collect(), passed };
        missing.extend(property.attributes.of(pattern).iter().filter_map(|attribute| match attribute {
            Attribute::AnyPass => Some(needs(DecidingRule::AnyPass, "a pass of any of its subs".into())),
            Attribute::AllAgree => whole.all_agree(property.strength as usize),
            Attribute::Cover => Some(whole.cover()),
            Attribute::AnyFail => None,
        }));
    }
    if property.contrapositive
        && Pattern::ALL.iter().any(|&pattern| property.attributes.of(pattern).contains(&Attribute::AnyFail))
    {
        missing.push(needs(DecidingRule::AnyFailContrapositive, "a pass of a combination that it is a sub of".into()));
    }

    let cells = view.cells(combination_id);
    for relation in view.catalog.relations.values() {
        let Some(conclusion) = relation.conclusions.get(&property.name) else { continue };
        let unmet = relation.premises.iter().filter_map(|(name, &needed)| {
            let (status, _) = cells.get(view.catalog.property(name)?.0);
            (status != needed.into()).then(|| format!("{} {needed} (it is {status})", quoted(name)))
        });
        let message = format!("{}, which by {} makes it {conclusion}", unmet.format(" and "), quoted(&relation.name));
        missing.push(needs(DecidingRule::Relation, message));
    }
    missing
}

struct Whole<'a> {
    pattern: Pattern,
    parts: Vec<&'a str>,
    /// The subs that passed.
    passed: FxHashSet<&'a str>,
}

impl<'a> Whole<'a> {
    fn spanned_by(&self, sub: &'a str) -> Vec<&'a str> {
        let is_subset = self.pattern != Pattern::Loop && pattern_of(sub) == Some(self.pattern);
        if is_subset { parts_of(sub).collect() } else { vec![sub] }
    }

    fn all_agree(&self, strength: usize) -> Option<MissingEvidence> {
        if self.parts.len() <= strength {
            return None;
        }
        let have = self.passed.iter().filter(|sub| self.spanned_by(sub).len() == strength).count();
        let needed =
            self.parts.iter().copied().combinations(strength).map(|parts| Combination::of_parts(self.pattern, &parts));
        let out_of = needed.size_hint().1.map(|all| format!(" of {all}")).unwrap_or_default();
        Some(MissingEvidence {
            rule: DecidingRule::AllAgree,
            message: format!("a pass of each sub that spans {strength} of its parts; {have}{out_of} have one"),
            combinations: needed.filter(|sub| !self.passed.contains(sub.as_str())).take(SHOWN).collect(),
        })
    }

    fn cover(&self) -> MissingEvidence {
        let covered: FxHashSet<&str> = self.passed.iter().flat_map(|sub| self.spanned_by(sub)).collect();
        let uncovered = self.parts.iter().filter(|part| !covered.contains(*part));
        MissingEvidence {
            rule: DecidingRule::Cover,
            message: format!(
                "passed subs that span all its parts; {} of {} are spanned",
                covered.len(),
                self.parts.len()
            ),
            combinations: uncovered.take(SHOWN).map(|part| Combination::from_canonical(part)).collect(),
        }
    }
}
