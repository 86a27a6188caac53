//! `ranking` and `rankings`.

use anyhow::Result;
use clap::builder::NonEmptyStringValueParser as NonEmpty;
use corollary_formats::Located;
use corollary_ranking::{Oracles, RankedServices, RankedTests, Stored, WhyRanked};

use super::print::{self, or_blank};
use super::rank::own_source;
use crate::arguments::Globals;
use crate::output::{Progress, Table, counted};
use crate::{Exit, base};

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("report").args(["tests", "oracles", "why", "forget"]))]
pub struct Ranking {
    /// Its name. It is needed where there are several
    #[arg(value_parser = NonEmpty::new())]
    name: Option<String>,

    /// Its tests, most potent first
    #[arg(long)]
    tests: bool,

    /// Its oracles
    #[arg(long)]
    oracles: bool,

    /// Only the oracles in dispute
    #[arg(long, conflicts_with_all = ["tests", "why", "forget"])]
    disputed: bool,

    /// Why this service has its place
    #[arg(long, value_name = "SERVICE", value_parser = NonEmpty::new())]
    why: Option<String>,

    /// Remove it and its runs. Results that it has recorded stay
    #[arg(long, requires = "name", conflicts_with = "at")]
    forget: bool,

    /// Who made it. It is needed where several sources have that name
    #[arg(long, value_parser = NonEmpty::new())]
    source: Option<String>,

    /// Answer as of this revision
    #[arg(long, value_name = "REVISION")]
    at: Option<u64>,
}

impl Ranking {
    pub fn run(self, globals: &Globals) -> Result<Exit> {
        macro_rules! ask {
            ($question:ident $(, $field:ident = $value:expr)?) => {{
                let mut question = $question::default();
                (question.name, question.source, question.at) = (self.name, self.source, self.at);
                $(question.$field = $value;)?
                base::ask(globals, &question)?
            }};
        }
        if self.forget {
            return self.remove(globals);
        } else if let Some(service) = self.why {
            print::why(globals.format, &ask!(WhyRanked, service = service))?;
        } else if self.oracles || self.disputed {
            let list = ask!(Oracles, disputed = self.disputed);
            print::oracles(globals.format, &list, &list.items, &list.summary)?;
        } else if self.tests {
            let list = ask!(RankedTests);
            print::tests(globals.format, &list, &list.items, &list.summary)?;
        } else {
            let list = ask!(RankedServices);
            print::warn(&list.name, &list.summary, &list.items[..list.summary.best.min(list.items.len())]);
            print::services(globals.format, &list, &list.items, &list.summary, "")?;
        }
        Ok(Exit::Done)
    }

    fn remove(&self, globals: &Globals) -> Result<Exit> {
        let progress = Progress::spinner("opening the base");
        let receipt = base::writing(globals, false, |base| {
            let (documents, own) = (base.ask(&Stored::question(None))?.items, own_source(base)?);
            let stored = Stored::find(documents, self.name.as_deref(), self.source.as_deref().or(own.as_deref()))?;
            let mut located = Located::default();
            located.records = stored.retractions();
            base::commit_to(base, &located, None, &progress)
        })?;
        drop(progress);
        let done = format!("the ranking {} is removed", or_blank(self.name.as_ref()));
        crate::commands::load::print_receipt(globals, &receipt, &done)
    }
}

#[derive(clap::Args)]
pub struct Rankings {
    /// Answer as of this revision
    #[arg(long, value_name = "REVISION")]
    at: Option<u64>,
}

impl Rankings {
    pub fn run(self, globals: &Globals) -> Result<Exit> {
        let mut question = corollary_ranking::Rankings::default();
        question.at = self.at;
        let list = base::ask(globals, &question)?;
        let table = Table::of(&["name", "source", "mode", "top", "services", "tests"], &list.items, |row| {
            let counts = [row.top, row.services, row.tests].map(or_blank);
            [row.name.clone(), row.source.to_string(), or_blank(row.mode)]
                .into_iter()
                .chain(counts)
                .map(Into::into)
                .collect()
        });
        let closing = format!("{} at revision {}", counted(list.items.len(), "ranking", "rankings"), list.revision);
        globals.format.print_list(&list, &list.items, table, &[0, 1, 2, 3, 4, 5], &closing)?;
        Ok(Exit::Done)
    }
}
