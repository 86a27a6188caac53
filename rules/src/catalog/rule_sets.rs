//! The live rule sets and their facts, and what a transaction must leave true of them.

use std::sync::{Arc, OnceLock};

use corollary_engine::{Column, Kind, Program, Relation, Value};
use imbl::OrdSet;
use itertools::Itertools;

use super::Catalog;
use crate::limits;
use crate::name::{Name, quoted, suggestion};
use crate::records::{Datum, Fact, Record, RuleSet};
use crate::{datalog, events};

/// Each is a relation and a row.
pub(crate) type Facts = OrdSet<(Name, Arc<[Datum]>)>;

pub(crate) struct StoredRules {
    pub record: Arc<RuleSet>,
    /// If not, a commit need not compile it.
    may_be_monitor: bool,
    /// With whether it is a monitor. One that does not compile is only stopped, so none can keep a base from opening.
    program: OnceLock<Result<(Arc<Program>, bool), String>>,
}

impl StoredRules {
    pub fn new(record: Arc<RuleSet>) -> StoredRules {
        StoredRules { may_be_monitor: record.text.contains(events::LIBRARY), record, program: OnceLock::new() }
    }

    fn compiled(&self) -> Result<&(Arc<Program>, bool), String> {
        self.program.get_or_init(|| datalog::compile(&self.record)).as_ref().map_err(String::clone)
    }

    pub fn program(&self) -> Result<&Arc<Program>, String> {
        self.compiled().map(|(program, _)| program)
    }

    /// Whether it reads events. One that no longer compiles may have.
    pub fn is_monitor(&self) -> bool {
        self.may_be_monitor && self.compiled().map_or(true, |&(_, is_monitor)| is_monitor)
    }

    /// Whether the relation takes `fact` records.
    pub fn takes_facts(&self, program: &Program, relation: Relation) -> bool {
        let is_fed = datalog::is_built_in(relation) || (self.is_monitor() && events::is_fed(program.name(relation)));
        program.is_input(relation) && !is_fed
    }

    /// One that no longer compiles may have been.
    pub fn is_policy(&self) -> bool {
        self.program().map_or(true, |program| program.relation(datalog::DENY).is_some())
    }

    pub fn parse(&self, relation: &str, row: &[Datum]) -> Result<(Relation, Vec<Value>), String> {
        let program = self.program()?;
        let inputs = || program.relations().filter(|&each| self.takes_facts(program, each));
        let input = program.relation(relation).filter(|&each| self.takes_facts(program, each));
        let input = input.ok_or_else(|| {
            let hint = suggestion(relation, inputs().map(|input| program.name(input)));
            format!("{} has no `.input` {}{hint}", quoted(&self.record.name), quoted(relation))
        })?;
        for (datum, column) in row.iter().zip(program.columns(input)) {
            if datum.is_number() && column.kind != Kind::Numbers {
                return Err(format!("column `{}` takes text, so put {} in quotes", column.name, datum.as_str()));
            } else if datum.as_str().len() > limits::RULES_BYTES {
                return Err(format!("column `{}` has over {} MiB", column.name, limits::RULES_BYTES >> 20));
            }
        }
        Ok((input, program.parse_row(input, row.iter().map(Datum::as_str)).map_err(|error| error.to_string())?))
    }
}

impl Catalog {
    pub fn rules(&self, name: &str) -> Result<&Arc<StoredRules>, String> {
        let hint = || suggestion(name, self.rule_sets.keys().map(|name| &**name));
        self.rule_sets.get(name).ok_or_else(|| format!("unknown rule set {}{}", quoted(name), hint()))
    }

    pub fn facts_of(&self, rules: &str) -> Facts {
        self.facts.get(rules).cloned().unwrap_or_default()
    }

    pub fn has_fact(&self, fact: &Fact) -> bool {
        self.facts.get(&fact.rules).is_some_and(|facts| facts.contains(&(fact.relation.clone(), fact.row.clone())))
    }

    pub(super) fn set_rules(&mut self, record: &Arc<RuleSet>) {
        if self.rule_sets.get(&record.name).is_none_or(|live| live.record != *record) {
            self.rule_sets.insert(record.name.clone(), Arc::new(StoredRules::new(record.clone())));
        }
    }

    pub(super) fn remove_rules(&mut self, name: &Name) -> bool {
        self.facts.remove(name);
        self.rule_sets.remove(name).is_some()
    }

    pub(super) fn add_fact(&mut self, fact: &Fact) {
        self.facts.entry(fact.rules.clone()).or_default().insert((fact.relation.clone(), fact.row.clone()));
    }

    pub(super) fn remove_facts(&mut self, rules: &Name, relation: &Name, row: Option<&Arc<[Datum]>>) -> bool {
        let Some(facts) = self.facts.get_mut(rules) else { return false };
        if let Some(row) = row {
            return facts.remove(&(relation.clone(), row.clone())).is_some();
        }
        let all = facts.range((relation.clone(), Arc::default())..).take_while(|fact| fact.0 == *relation);
        Vec::from_iter(all.cloned()).iter().filter_map(|fact| facts.remove(fact)).count() > 0
    }

    /// Of a record of the transaction that led here from `before`. Their order does not matter.
    pub(super) fn check_datalog(&self, before: &Catalog, record: &Record) -> Result<(), String> {
        match record {
            Record::Rules(new) => {
                new.check_limits()?;
                self.rule_sets.get(&new.name).map_or(Ok(()), |stored| self.check_rules(before, stored, new))
            }
            Record::Fact(fact) if self.has_fact(fact) => match self.rules(&fact.rules)? {
                // That is reported once, for the rule set.
                stored if stored.program().is_err() => Ok(()),
                stored => stored.parse(&fact.relation, &fact.row).map(drop),
            },
            _ => Ok(()),
        }
    }

    fn check_rules(&self, before: &Catalog, stored: &StoredRules, new: &RuleSet) -> Result<(), String> {
        if stored.record.text != new.text {
            return Err(format!("a later record is another rule set {}; give each its own name", quoted(&new.name)));
        } else if self.rule_sets.len() > limits::RULE_SETS {
            return Err(format!("a base has at most {} rule sets", limits::RULE_SETS));
        }
        let (program, facts, old_facts) = (stored.program()?, self.facts_of(&new.name), before.facts_of(&new.name));
        for (relation, row) in &facts {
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

    /// Why the author may take a rule set for a policy that it is not.
    pub(super) fn doubt_about(&self, before: &Catalog, rules: &Name) -> Option<String> {
        let program = self.rule_sets.get(rules).filter(|stored| !stored.is_policy())?.program().ok()?;
        let nested = program
            .relations()
            .map(|own| program.name(own))
            .find(|name| name.rsplit('.').next() == Some(datalog::DENY));
        let was_policy = before.rule_sets.get(rules).is_some_and(|old| old.is_policy());
        let nested =
            nested.map(|name| format!("{} closes no gate; only a `deny` outside of components does", quoted(name)));
        nested.or_else(|| {
            was_policy.then(|| format!("{} declares no `deny` any more, so it closes no gate", quoted(rules)))
        })
    }
}
