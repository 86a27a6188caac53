//! `load` and `retract` of a table of facts.

use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use corollary_formats::{FactTable, Intent, Located};
use corollary_model::{Name, Precondition, RuleSets, quoted, suggestion};
use itertools::Itertools;

use crate::globals::Globals;
use crate::output::Progress;
use crate::{base, input};

const FACTS: &str = "Facts of a rule set";

#[derive(clap::Args)]
pub struct FactOptions {
    /// The tables are facts of this input. Their header names its columns
    #[arg(long, value_name = "NAME", conflicts_with_all = ["outcome", "target"], group = "sourced", help_heading = FACTS)]
    relation: Option<Name>,

    /// The input's rule set, where several have it
    #[arg(long, value_name = "NAME", requires = "relation", help_heading = FACTS)]
    rules: Option<String>,

    /// Retract the source's other facts of the input in the same transaction
    #[arg(long, requires = "relation", help_heading = FACTS)]
    replace: bool,
}

impl FactOptions {
    /// `None` if the files are not facts. Their columns are those of the rule set that the precondition names.
    pub fn read(
        &self,
        globals: &Globals,
        files: &[PathBuf],
        source: Option<&Name>,
        intent: Intent,
        progress: &Progress,
    ) -> Result<Option<(Located, Precondition)>> {
        let Some(relation) = &self.relation else { return Ok(None) };
        ensure!(intent == Intent::Load || !self.replace, "`--replace` is for `load`");
        let question = RuleSets { name: self.rules.clone(), declared: true, ..RuleSets::default() };
        let list = base::ask(globals, &question)?;
        let all = list.items.iter().flat_map(|rules| rules.relations.iter().map(move |own| (rules, own)));
        let inputs = all.filter(|(_, own)| own.input).collect_vec();
        let (rules, input) = match &inputs.iter().filter(|(_, own)| own.name == **relation).collect_vec()[..] {
            &[&only] => only,
            [] => {
                let hint = suggestion(relation, inputs.iter().map(|(_, own)| &*own.name));
                bail!("no rule set has an `.input` {}{hint}", quoted(relation))
            }
            several => {
                let names = several.iter().map(|(rules, _)| quoted(&rules.name)).join(", ");
                bail!("the rule sets {names} all have this input; name one with `--rules`")
            }
        };
        let columns = input.columns.iter().map(|column| column.name.clone()).collect();
        let (table, mut located) =
            (FactTable::new(rules.name.clone(), relation.clone(), source.cloned(), columns), Located::default());
        for path in files {
            located.append(input::with_text(path, progress, |text| Ok(table.read(text, intent)?))?);
        }
        if self.replace {
            located.prepend(table.retraction_of_all(), "--replace");
        }
        Ok(Some((located, Precondition::Live(rules.record()))))
    }
}
