//! Refuses a policy that a typo would keep from closing any gate.

use corollary_engine::{Program, Value};
use corollary_model::{Key, Name, Record, quoted};
use corollary_rules::rule_sets::DENY;

use crate::catalog::{Catalog, StoredRules};

/// The built-in relations that name a property, each with the place of that column.
const PROPERTY_COLUMNS: [(&str, usize); 5] =
    [("property", 0), ("required", 1), ("status", 1), ("result", 1), ("waiver", 1)];

/// Of a record of the transaction that led here. Their order does not matter.
pub(super) fn check_policies(catalog: &Catalog, record: &Record) -> Result<(), String> {
    match record {
        Record::Rules(rules) => {
            let Some(stored) = catalog.rule_sets.get(&rules.name).filter(|stored| !stored.is_monitor()) else {
                return Ok(());
            };
            let program = stored.program()?;
            check_spelling(program)?;
            let undeclared = named_properties(program).find(|name| catalog.property(name).is_none());
            undeclared.map_or(Ok(()), |name| {
                Err(format!("the policy {} names an {}", quoted(&rules.name), catalog.unknown_property(&name)))
            })
        }
        Record::Retraction(Key::Property { name }) if catalog.property(name).is_none() => {
            let names_it = |stored: &StoredRules| {
                stored.program().is_ok_and(|own| named_properties(own).any(|each| each == **name))
            };
            let policy = catalog.rule_sets.iter().find(|(_, stored)| names_it(stored));
            policy.map_or(Ok(()), |(rules, _)| {
                Err(format!("{} is still in use by the policy {}", quoted(name), quoted(rules)))
            })
        }
        _ => Ok(()),
    }
}

/// The properties that a policy's rules name as constants. Any other rule set has none.
fn named_properties(program: &Program) -> impl Iterator<Item = String> {
    let columns = PROPERTY_COLUMNS.into_iter().filter(|_| program.relation(DENY).is_some());
    let values =
        columns.filter_map(|(relation, column)| Some(program.constants(program.relation(relation)?, column))).flatten();
    values.filter_map(|value| if let Value::Symbol(name) = value { Some(name.to_string()) } else { None })
}

/// A relation may have such a name if it is an input, or helps to derive a real `deny`.
fn check_spelling(program: &Program) -> Result<(), String> {
    let is_policy = program.relation(DENY).is_some();
    let is_slip = |&relation: &corollary_engine::Relation| {
        let (name, is_read) = (program.name(relation), !program.patterns(relation).is_empty());
        let is_like_a_policy =
            !is_read && program.columns(relation).len() == 2 && name.to_lowercase().starts_with(DENY);
        name != DENY
            && (nearly_spells_deny(name) || is_like_a_policy)
            && !program.is_input(relation)
            && !(is_policy && is_read)
    };
    program.relations().find(is_slip).map_or(Ok(()), |relation| {
        let name = quoted(program.name(relation));
        Err(format!(
            "{name} closes no gate; only a `{DENY}` outside of components does. Derive that from it, or rename it"
        ))
    })
}

fn nearly_spells_deny(name: &str) -> bool {
    let word = name.rsplit('.').next().unwrap_or(name).trim_matches('_').to_lowercase();
    strsim::damerau_levenshtein(&word, DENY) <= 1
        || ["denies", "denied", "denyed", "denial", "denials"].contains(&&*word)
}

/// Why the author may take a rule set for a policy that it is not.
pub(super) fn policy_warning(catalog: &Catalog, before: &Catalog, rules: &Name) -> Option<String> {
    let [was_policy, is_policy] = [before, catalog].map(|side| side.rule_sets.get(rules).map(|own| own.is_policy()));
    (was_policy? && !is_policy?).then(|| format!("{} declares no `deny` any more, so it closes no gate", quoted(rules)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slips_and_other_forms_of_the_word_are_near_it() {
        assert!(
            ["Deny", "DENY", "dney", "denny", "deni", "_deny", "denied", "Denies", "p.deny"]
                .into_iter()
                .all(nearly_spells_deny)
        );
        assert!(!["any", "denylist", "dependency", "deny.list"].into_iter().any(nearly_spells_deny));
    }
}
