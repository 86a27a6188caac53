//! `check`.

use anyhow::Result;
use corollary_rules::{Basis, Decision, Gate, Status};

use crate::arguments::Globals;
use crate::output::{self, Format, coloured};
use crate::{Exit, base};

#[derive(clap::Args)]
pub struct Check {
    /// An application's name, or else a combination
    target: String,

    /// Check this property instead of the required ones; repeatable
    #[arg(long, value_name = "PROPERTY")]
    property: Vec<String>,

    /// Count a pass only if a result on the target itself says so
    #[arg(long)]
    observed: bool,

    /// Exit 2 unless the target is this combination
    #[arg(long, value_name = "COMBINATION")]
    expect: Option<String>,
}

impl Check {
    pub fn run(self, globals: &Globals) -> Result<Exit> {
        let mut question = corollary_rules::Check::default();
        (question.target, question.property, question.observed, question.expect) =
            (self.target, self.property, self.observed, self.expect);
        let gate = base::ask(globals, &question)?;

        gate.warnings.iter().for_each(|warning| output::warning(&warning.message));
        let format = globals.format;
        output::print(|out| {
            format.write(out, &gate, &gate.items, || super::status::table(&gate.items, format))?;
            if format == Format::Table { writeln!(out, "\n{}", conclusion(&question, &gate)) } else { Ok(()) }
        })?;
        Ok(gate.decision.into())
    }
}

fn conclusion(question: &corollary_rules::Check, gate: &Gate) -> String {
    let has_derived_pass =
        gate.items.iter().any(|row| (row.status, row.basis) == (Status::Passed, Some(Basis::Derived)));
    let note = match gate.decision {
        Decision::Unknown if question.observed && has_derived_pass => ", as `--observed` counts no derived pass",
        _ => "",
    };
    format!(
        "{}: {} at revision {}{note}",
        output::printable(&question.target),
        coloured(gate.decision.word()),
        gate.revision
    )
}
