//! Files that are written for Corollary: records in JSON or YAML, and rule sets.

use corollary_model::{Name, Record, RuleSet};

use crate::intent::Intent;
use crate::located::{InputError, Located, Place};
use crate::report::is_named_as_report;
use crate::syntax::Syntax;
use crate::text::Text;
use crate::{json, xml, yaml};

/// Reads JSON Lines, a JSON array, a YAML list or a rule set. Where the name does not say which, the first character does.
pub fn read_records(text: &Text, intent: Intent) -> Result<Located, InputError> {
    let looks_like_json = text.as_str().trim_start().starts_with(['{', '[']);
    if is_named_as_report(text.name()) || xml::root_tag(text.as_str()).is_some() {
        return Err(text.fault(None, "a report needs `--target` and `--property`, to say what it is about"));
    }
    match Syntax::of(text.name()).unwrap_or(if looks_like_json { Syntax::Json } else { Syntax::Yaml }) {
        Syntax::Json => json::read(text, intent),
        Syntax::Yaml => yaml::read(text, intent),
        Syntax::Datalog => read_rule_set(text, None, intent),
        Syntax::Table => Err(text.fault(
            None,
            "a table needs `--outcome COLUMN=PROPERTY` to say which column has the results, `--relation` if it has facts, or `--case`, `--event` and `--time` if it is a log",
        )),
    }
}

/// Reads a file of Datalog as one record. Without a `name`, the rule set has the file's, less its extension.
pub fn read_rule_set(text: &Text, name: Option<Name>, intent: Intent) -> Result<Located, InputError> {
    let stem = || std::path::Path::new(text.name()).file_stem().unwrap_or_default().to_string_lossy().parse();
    // However the file was saved, it is one version.
    let rules =
        |name| Record::Rules(RuleSet::new(name, text.as_str().replace("\r\n", "\n").replace('\r', "\n").into()).into());
    let record = name.map_or_else(stem, Ok).map(rules).map(|record| intent.applied(record));
    Located::gather([(Place { file: text.name().into(), line: None }, record)])
}
