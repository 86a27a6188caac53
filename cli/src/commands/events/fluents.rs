//! `fluents`.

use anyhow::Result;
use clap::builder::NonEmptyStringValueParser as NonEmpty;
use corollary_model::{Interval, Time};

use crate::base;
use crate::exit::Exit;
use crate::globals::Globals;
use crate::output::{Format, Table, listed, or_blank};

#[derive(clap::Args)]
pub struct Fluents {
    /// Only this fluent: a name, or a name with its arguments, as in 'available(veh2)'
    #[arg(value_parser = NonEmpty::new())]
    fluent: Option<String>,

    /// Only what is so at this time: RFC 3339, or an integer
    #[arg(long, allow_negative_numbers = true)]
    time: Option<Time>,

    /// Answer as of this revision
    #[arg(long, value_name = "REVISION")]
    at: Option<u64>,
}

impl Fluents {
    pub fn run(self, globals: &Globals) -> Result<Exit> {
        let question = corollary_model::Fluents {
            fluent: self.fluent,
            time: self.time.map(|time| time.to_string()),
            at: self.at,
            ..corollary_model::Fluents::default()
        };
        let list = base::ask(globals, &question)?;
        let header = ["fluent", "subject", "value", "from", "to", "rules"];
        let none = if globals.format == Format::Table { "(does not hold)" } else { "" };
        let rows = list.items.iter().map(|Interval { fluent, subject, value, from, to, rules, .. }| {
            let (value, rules) = (value.as_deref().unwrap_or(none), rules.as_deref().unwrap_or_default());
            vec![
                fluent.into(),
                subject.into(),
                value.into(),
                or_blank(*from).into(),
                or_blank(*to).into(),
                rules.into(),
            ]
        });
        let table = Table::new(&header, rows).showing("fluent subject value from to rules?");
        let closing = listed(list.items.len(), "interval", "intervals", list.revision) + "; all else is unknown";
        globals.format.print_list(&list, &list.items, table, &closing)?;
        Ok(Exit::Done)
    }
}
