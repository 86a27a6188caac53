//! What users' rule sets and queries are compiled against: the built-in relations, and the rules for `deny`.

mod rows;

use std::cell::Cell;
use std::sync::{Arc, LazyLock};

use corollary_engine::{Column, CompileError, Kind, Mode, Program, Relation, Settings, Source};
use corollary_model::{RuleSet, quoted};

pub use self::rows::{component_row, result_row, status_columns, waiver_row};
use crate::events::{LIBRARY, included};

/// The relation that makes a rule set a policy.
pub const DENY: &str = "deny";

/// The built-in relations alone. They come first in every program, so their numbers are the same in all.
pub static BUILT_IN: LazyLock<Arc<Program>> = LazyLock::new(|| {
    Arc::new(confined(&[]).unwrap_or_else(|error| panic!("the built-in relations are wrong:\n{error}")).0)
});

/// With whether it includes the events.
fn confined(sources: &[Source]) -> Result<(Program, bool), CompileError> {
    let is_monitor = Cell::new(false);
    let include = |from: &str, path: &str| {
        // Nothing else can be included first, so a rule set cannot pass for the library by its name.
        let text = included(path, if is_monitor.get() { from } else { "" });
        is_monitor.set(true);
        let refusal = || format!("only a batch can include a file; a rule set can include \"{}\"", LIBRARY);
        text.map(|text| (path.into(), text.into())).ok_or_else(refusal)
    };
    let prelude = Some(Source { name: "built-in", text: include_str!("built_in.dl") });
    let settings = Settings { include: Some(&include), mode: Mode::Confined, prelude, ..Settings::default() };
    Ok((Program::compile_with(sources, &settings)?, is_monitor.get()))
}

/// Whether a relation of any rule set or query is a built-in one.
pub fn is_built_in(relation: Relation) -> bool {
    BUILT_IN.relations().any(|own| own == relation)
}

/// Compiles a rule set, and tells whether it is a monitor.
pub fn compile(RuleSet { name, text, .. }: &RuleSet) -> Result<(Arc<Program>, bool), String> {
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
