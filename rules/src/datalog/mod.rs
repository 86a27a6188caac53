//! Users' Datalog. Each rule set has an engine of its own, which catches up when it is read, so no write waits for it.
//! A monitor is the exception: it feeds the statuses, so `events` runs it within each commit.

mod built_in;
pub(crate) mod questions;
mod runner;
mod runners;

use std::cell::Cell;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use corollary_engine::{Budget, Column, CompileError, Kind, Mode, Program, Relation, Settings, Source, Value};

pub(crate) use self::runner::Runner;
pub(crate) use self::runners::Runners;
use crate::events;
use crate::name::{Name, quoted};
use crate::records::RuleSet;

/// The relation that makes a rule set a policy.
pub(crate) const DENY: &str = "deny";

/// It comes first in every program, so its relations and variants are the same in all.
static BUILT_IN: LazyLock<Arc<Program>> = LazyLock::new(|| {
    Arc::new(confined(&[]).unwrap_or_else(|error| panic!("the built-in relations are wrong:\n{error}")).0)
});

/// With whether it includes the events.
fn confined(sources: &[Source]) -> Result<(Program, bool), CompileError> {
    let is_monitor = Cell::new(false);
    let include = |from: &str, path: &str| {
        // Nothing else can be included first, so a rule set cannot pass for the library by its name.
        let text = events::included(path, if is_monitor.get() { from } else { "" });
        is_monitor.set(true);
        let refusal = || format!("only a batch can include a file; a rule set can include \"{}\"", events::LIBRARY);
        text.map(|text| (path.into(), text.into())).ok_or_else(refusal)
    };
    let mut settings = Settings::default();
    settings.include = Some(&include);
    settings.mode = Mode::Confined;
    settings.prelude = Some(Source { name: "built-in", text: include_str!("built_in.dl") });
    Ok((Program::compile_with(sources, &settings)?, is_monitor.get()))
}

pub(crate) fn is_built_in(relation: Relation) -> bool {
    BUILT_IN.relations().any(|own| own == relation)
}

/// With whether it is a monitor.
pub(crate) fn compile(RuleSet { name, text, .. }: &RuleSet) -> Result<(Arc<Program>, bool), String> {
    let program = confined(&[Source { name, text }]);
    let (program, is_monitor) =
        program.map_err(|errors| format!("the rule set {} does not check\n{errors}", quoted(name)))?;
    let is_sound = |columns: &[Column]| {
        columns.iter().map(|own| own.kind).eq([Kind::Symbols; 2])
            && columns[0].name != "reason"
            && !["application", "app"].contains(&&*columns[1].name)
    };
    if program.relation(DENY).is_some_and(|deny| !is_sound(program.columns(deny))) {
        return Err(format!("`{DENY}` closes gates, and is declared as `{DENY}(application: symbol, reason: symbol)`"));
    }
    let above = BUILT_IN.relations().find(|&own| !program.patterns(own).is_empty()).or(program.relation(DENY));
    if let Some(relation) = above.filter(|_| is_monitor) {
        let relation = program.name(relation);
        return Err(format!("statuses follow from events, so a rule set that includes those cannot have `{relation}`"));
    }
    Ok((Arc::new(program), is_monitor))
}

fn budget(rules: &RuleSet) -> Budget {
    let mut budget = Budget::default();
    budget.time = Duration::try_from_secs_f64(rules.max_seconds).ok();
    (budget.rows, budget.bytes) = (Some(rules.max_rows), Some(rules.max_megabytes.saturating_mul(1 << 20)));
    budget
}

/// For a query or a proof: that of a rule set by default.
fn default_budget() -> Budget {
    budget(&RuleSet::new(Name::hidden(), Arc::default()))
}

/// Whether a row has each value that the pattern gives.
fn fits(row: &[Value], pattern: &[Option<Value>]) -> bool {
    pattern.iter().zip(row).all(|(wanted, value)| wanted.as_ref().is_none_or(|own| own == value))
}
