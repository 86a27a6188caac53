//! What a transaction must leave true of rule sets and their facts.

use corollary_engine::Column;
use corollary_model::{Record, RuleSet, limits, quoted};
use itertools::Itertools;

use crate::catalog::{Catalog, StoredRules};

/// Of a record of the transaction that led here from `before`. Their order does not matter.
pub(super) fn check_datalog(catalog: &Catalog, before: &Catalog, record: &Record) -> Result<(), String> {
    match record {
        Record::Rules(new) => {
            new.check_limits()?;
            catalog.rule_sets.get(&new.name).map_or(Ok(()), |stored| check_rules(catalog, before, stored, new))
        }
        Record::Fact(fact) if catalog.has_fact(fact) => match catalog.rules(&fact.rules)? {
            // That is reported once, for the rule set.
            stored if stored.program().is_err() => Ok(()),
            stored => stored.parse(&fact.relation, &fact.row).map(drop),
        },
        _ => Ok(()),
    }
}

fn check_rules(catalog: &Catalog, before: &Catalog, stored: &StoredRules, new: &RuleSet) -> Result<(), String> {
    if stored.record.text != new.text {
        return Err(format!("a later record is another rule set {}; give each its own name", quoted(&new.name)));
    } else if catalog.rule_sets.len() > limits::RULE_SETS {
        return Err(format!("a base has at most {} rule sets", limits::RULE_SETS));
    }
    let (program, facts, old_facts) = (stored.program()?, catalog.facts_of(&new.name), before.facts_of(&new.name));
    for (relation, _, row) in &facts {
        let misfit = |why| format!("a fact of {} does not fit these rules: {why}", quoted(relation));
        stored.parse(relation, row).map_err(misfit)?;
    }
    let Some(old) = before.rule_sets.get(&new.name).and_then(|old| old.program().ok()) else { return Ok(()) };
    for relation in facts.iter().filter(|fact| old_facts.contains(*fact)).map(|fact| &fact.0).dedup() {
        let [was, is] = [old, program].map(|side| side.relation(relation).map_or(&[][..], |own| side.columns(own)));
        let has_moved = |&(at, column): &(usize, &Column)| {
            was.iter().position(|own| own.name == column.name).is_some_and(|then| then != at)
        };
        if let Some((_, column)) = is.iter().enumerate().find(has_moved) {
            let (column, relation) = (quoted(&column.name), quoted(relation));
            return Err(format!(
                "this moves the column {column} of {relation}, whose facts would stay as they are; retract them first"
            ));
        }
    }
    Ok(())
}
