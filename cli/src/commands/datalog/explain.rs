//! `explain`.

use anyhow::Result;
use corollary_model::{RuleCost, RulePlans};

use crate::base;
use crate::exit::Exit;
use crate::globals::Globals;
use crate::output::{self, Format, Table};

#[derive(clap::Args)]
pub struct Explain {
    /// A rule set's name, or else a query, which is run
    target: String,

    /// The rule set that the query reads, where several have its relations
    #[arg(long, value_name = "NAME")]
    rules: Option<String>,
}

impl Explain {
    pub fn run(self, globals: &Globals) -> Result<Exit> {
        let question = corollary_model::Explain { target: self.target, rules: self.rules };
        print(globals.format, &base::ask(globals, &question)?).map(|()| Exit::Done)
    }
}

pub(super) fn print(format: Format, plans: &RulePlans) -> Result<()> {
    let table = || {
        Table::of(
            &["rule", "rows", "seconds", "text", "steps"],
            &plans.items,
            |RuleCost { rule, text, steps, rows, seconds, .. }| {
                [rule.clone(), rows.to_string(), seconds.to_string(), text.clone(), steps.join("; ")]
                    .map(Into::into)
                    .into()
            },
        )
    };
    output::print(|out| match format {
        Format::Table if plans.items.is_empty() => writeln!(out, "it has no rules"),
        Format::Table => output::write_plans(out, &plans.items),
        _ => format.write(out, plans, &plans.items, table),
    })
}
