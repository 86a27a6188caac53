//! `why`.

use anyhow::Result;
use clap::builder::NonEmptyStringValueParser as NonEmpty;
use corollary_rules::{Combination, Explanation};
use itertools::Itertools;

use crate::arguments::Globals;
use crate::output::{self, Format, Table};
use crate::{Exit, base};

#[derive(clap::Args)]
pub struct Why {
    /// An application's name, or else a combination
    #[arg(value_parser = NonEmpty::new())]
    target: String,

    /// The property's name
    #[arg(value_parser = NonEmpty::new())]
    property: String,

    /// Answer as of this revision
    #[arg(long, value_name = "REVISION")]
    at: Option<u64>,
}

impl Why {
    pub fn run(self, globals: &Globals) -> Result<Exit> {
        let mut question = corollary_rules::Why::default();
        (question.target, question.property, question.at) = (self.target, self.property, self.at);
        let explanation = base::ask(globals, &question)?;
        output::print(|out| match globals.format {
            Format::Table => output::write_proof(out, &explanation),
            format => format.write(out, &explanation, std::slice::from_ref(&explanation), || table(&explanation)),
        })?;
        Ok(Exit::Done)
    }
}

/// A row for each step, and then one for each lack.
fn table(Explanation { cell, steps, lacks, .. }: &Explanation) -> Table<'_> {
    let steps = steps.iter().enumerate().map(|(place, step)| {
        let sources = step.results.iter().map(|result| &result.source).join(", ");
        let cell =
            [step.combination.as_ref().map_or("", Combination::as_str), &step.property, step.status.word(), &step.rule]
                .map(Into::into);
        let rest = [step.premises.iter().join(" "), step.declaration.clone().unwrap_or(sources)].map(Into::into);
        [place.to_string().into()].into_iter().chain(cell).chain(rest).collect()
    });
    let lacks = lacks.iter().map(|lack| {
        ["", cell.combination.as_str(), &cell.property, cell.status.word(), lack.rule.word(), "", &lack.message]
            .map(Into::into)
            .into()
    });
    Table::new(&["step", "combination", "property", "status", "rule", "premises", "detail"], steps.chain(lacks))
}
