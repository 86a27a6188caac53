//! The live rule sets, and their facts.

use std::sync::{Arc, OnceLock};

use corollary_engine::{Kind, Program, Relation, Value};
use corollary_model::{Datum, Fact, Name, RuleSet, limits, quoted, suggestion};
use corollary_rules::events::{LIBRARY, is_fed};
use corollary_rules::rule_sets::{DENY, compile, is_built_in};
use imbl::OrdSet;

use super::Catalog;

/// Each is a relation, a source and a row.
pub(crate) type StoredFacts = OrdSet<(Name, Name, Arc<[Datum]>)>;

fn stored(fact: &Fact) -> (Name, Name, Arc<[Datum]>) {
    (fact.relation.clone(), fact.source.clone(), fact.row.clone())
}

pub(crate) struct StoredRules {
    pub record: Arc<RuleSet>,
    /// If not, a commit need not compile it.
    may_be_monitor: bool,
    /// With whether it is a monitor. One that does not compile is only stopped, so none can keep a base from opening.
    program: OnceLock<Result<(Arc<Program>, bool), String>>,
}

super::stored::stored_as!(StoredRules, Arc<RuleSet>, |own| own.record.clone(), |own| Some(StoredRules::new(own)));

impl StoredRules {
    pub fn new(record: Arc<RuleSet>) -> StoredRules {
        StoredRules { may_be_monitor: record.text.contains(LIBRARY), record, program: OnceLock::new() }
    }

    fn compiled(&self) -> Result<&(Arc<Program>, bool), String> {
        self.program.get_or_init(|| compile(&self.record)).as_ref().map_err(String::clone)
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
        let has_other_rows = is_built_in(relation) || (self.is_monitor() && is_fed(program.name(relation)));
        program.is_input(relation) && !has_other_rows
    }

    /// One that no longer compiles may have been.
    pub fn is_policy(&self) -> bool {
        self.program().map_or(true, |program| program.relation(DENY).is_some())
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

    pub fn facts_of(&self, rules: &str) -> StoredFacts {
        self.facts.get(rules).cloned().unwrap_or_default()
    }

    pub fn has_fact(&self, fact: &Fact) -> bool {
        self.facts.get(&fact.rules).is_some_and(|facts| facts.contains(&stored(fact)))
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

    pub fn add_fact(&mut self, fact: &Fact) {
        self.facts.entry(fact.rules.clone()).or_default().insert(stored(fact));
    }

    pub(super) fn remove_facts(
        &mut self,
        rules: &Name,
        (relation, source): (&Name, &Name),
        row: Option<&Arc<[Datum]>>,
    ) -> bool {
        let Some(facts) = self.facts.get_mut(rules) else { return false };
        if let Some(row) = row {
            return facts.remove(&(relation.clone(), source.clone(), row.clone())).is_some();
        }
        let all = facts
            .range((relation.clone(), source.clone(), Arc::default())..)
            .take_while(|fact| (&fact.0, &fact.1) == (relation, source));
        Vec::from_iter(all.cloned()).iter().filter_map(|fact| facts.remove(fact)).count() > 0
    }
}
