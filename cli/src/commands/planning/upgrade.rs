//! `upgrade`.

use anyhow::Result;
use clap::builder::NonEmptyStringValueParser as NonEmpty;
use corollary_model::{Status, UpgradeReport, UpgradedApplication};

use crate::base::{self, Base};
use crate::exit::Exit;
use crate::globals::Globals;
use crate::output::{Progress, Table, counted};

#[derive(clap::Args)]
pub struct Upgrade {
    /// The component that goes
    #[arg(value_parser = NonEmpty::new())]
    old: String,

    /// The component, or the combination, that takes its place
    #[arg(value_parser = NonEmpty::new())]
    new: String,

    /// Only in this application; repeatable
    #[arg(long, value_parser = NonEmpty::new())]
    application: Vec<String>,

    /// Only in the applications of this tenant and its sub-tenants
    #[arg(long, value_parser = NonEmpty::new())]
    tenant: Option<String>,

    /// Show what it would do, and store nothing
    #[arg(long)]
    dry_run: bool,
}

impl Upgrade {
    pub fn run(self, globals: &Globals) -> Result<Exit> {
        let question = corollary_model::Upgrade {
            old: self.old,
            new: self.new,
            application: self.application,
            tenant: self.tenant,
        };
        let report = if self.dry_run {
            base::ask(globals, &question).inspect(|report| base::tell(&report.notices, &[]))?
        } else {
            base::writing(globals, false, |base| carry_out(base, &question))?
        };

        let becoming = |is: fn(Status) -> bool| {
            report.items.iter().flat_map(|item| &item.cells).filter(|cell| is(cell.to)).count()
        };
        let (unknown, closed) = (
            becoming(|to| to == Status::Unknown),
            becoming(|to| matches!(to, Status::Failed | Status::Infeasible | Status::Conflict)),
        );
        let applications = counted(report.items.len(), "application", "applications");
        let done = match self.dry_run {
            true => format!("dry run at revision {}: {applications} would be upgraded", report.revision),
            false => format!("revision {}: {applications} upgraded", report.revision),
        };
        let closed =
            if closed > 0 { format!(", and {closed} that cannot pass as things stand") } else { String::new() };
        let closing = format!("{done}; {} to verify{closed}", counted(unknown, "cell", "cells"));
        globals.format.print_list(
            &report,
            &report.items,
            table(&report.items).showing("application property from to combination"),
            &closing,
        )?;
        Ok(Exit::Done)
    }
}

fn carry_out(base: Base, question: &corollary_model::Upgrade) -> Result<UpgradeReport> {
    let progress = Progress::spinner("deriving");
    let mut report = base.ask(question)?;
    report.revision = base::store(base, report.records(), &progress)?.revision;
    Ok(report)
}

/// An application whose gate asks for nothing still gets a row.
fn table(items: &[UpgradedApplication]) -> Table<'_> {
    let rows = items.iter().flat_map(|item| {
        let cells = item.cells.iter().map(|cell| [&*cell.property, cell.from.word(), cell.to.word()]);
        cells.chain(item.cells.is_empty().then_some([""; 3])).map(|[property, from, to]| {
            [
                &*item.application,
                item.tenant.as_deref().unwrap_or_default(),
                property,
                from,
                to,
                item.combination.as_str(),
            ]
            .map(Into::into)
            .into()
        })
    });
    Table::new(&["application", "tenant", "property", "from", "to", "combination"], rows)
}
