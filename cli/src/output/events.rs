//! Deviations and their events, for people.

use std::io::{self, Write};

use console::style;
use corollary_model::{Deviation, EventRow};
use itertools::Itertools;

use super::{coloured, printable};

/// Those of its case come last.
pub fn attributes(event: &EventRow) -> String {
    let in_order = event.attributes.iter().sorted_by_key(|(key, _)| key.starts_with("case:"));
    in_order.map(|(key, value)| format!("{key}={value}")).join(", ")
}

pub fn write_deviation(out: &mut dyn Write, deviation: &Deviation) -> io::Result<()> {
    let Deviation { requirement, case, state, deadline, reason, events, .. } = deviation;
    let due = deadline.map(|time| format!("; the deadline is {time}")).unwrap_or_default();
    let rest = printable(&format!("in {case}: {reason}{due}"));
    writeln!(out, "{} is {} {rest}", style(printable(requirement)).bold(), coloured(state.word()))?;
    for (at, event) in events.iter().enumerate() {
        let fork = if at + 1 == events.len() { "└─" } else { "├─" };
        let mark = if *event.id == deviation.event { " ← offends" } else { "" };
        let place = if *event.case == *case { String::new() } else { format!(" in {}", event.case) };
        let more =
            Some(attributes(event)).filter(|own| !own.is_empty()).map(|own| format!(": {own}")).unwrap_or_default();
        writeln!(
            out,
            "{fork} {} {}{place} {}{mark}",
            event.time,
            event.name,
            style(printable(&format!("[{}{more}]", event.id))).dim()
        )?;
    }
    Ok(())
}
