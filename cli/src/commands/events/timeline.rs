//! `timeline`.

use anyhow::Result;
use clap::builder::NonEmptyStringValueParser as NonEmpty;
use corollary_model::Moment;
use itertools::Itertools;

use crate::base;
use crate::exit::Exit;
use crate::globals::Globals;
use crate::output::{self, Table, counted};

#[derive(clap::Args)]
pub struct Timeline {
    /// The case's name
    #[arg(value_parser = NonEmpty::new())]
    case: String,

    /// Answer as of this revision
    #[arg(long, value_name = "REVISION")]
    at: Option<u64>,
}

impl Timeline {
    pub fn run(self, globals: &Globals) -> Result<Exit> {
        let question = corollary_model::Timeline { case: self.case, at: self.at };
        let case = base::ask(globals, &question)?;
        let by_event = case.deviations.iter().into_group_map_by(|each| &*each.event);
        let rows = case.items.iter().map(|Moment { event, effects, .. }| {
            let offences = by_event
                .get(&*event.id)
                .into_iter()
                .flatten()
                .map(|each| format!("{} {}", each.requirement, each.state));
            let texts = [output::attributes(event), effects.join("; "), offences.format("; ").to_string()];
            [event.time.to_string().into(), (*event.name).into(), (*event.id).into()]
                .into_iter()
                .chain(texts.map(Into::into))
                .collect()
        });
        let table = Table::new(&["time", "event", "id", "attributes", "effects", "deviations"], rows);
        let (name, state) = (output::printable(&case.case), if case.closed { "closed" } else { "open" });
        let closing = format!(
            "{name} is {state}, with {} at revision {}",
            counted(case.deviations.len(), "deviation", "deviations"),
            case.revision
        );
        globals.format.print_list(
            &case,
            &case.items,
            table.showing("time event deviations? effects? attributes?"),
            &closing,
        )?;
        Ok(Exit::Done)
    }
}
