//! `watch --relation`.

use std::io::{self, Write};

use anyhow::Result;
use corollary_base::Error;
use corollary_client::ClientError;
use corollary_model::{Datum, RowChanges, WatchRelation};
use itertools::Itertools;
use serde_json::json;

use crate::base::{self, Base};
use crate::exit::Exit;
use crate::globals::Globals;
use crate::output::{self, Format, Table};

pub fn relation(globals: &Globals, mut question: WatchRelation, follow: bool) -> Result<Exit> {
    let (mut is_first, mut is_known, mut problem) = (true, false, None);
    base::reading(globals, |base| {
        loop {
            let answer = match base {
                Base::Served(client) if is_known && problem.is_none() => {
                    client.next_rows(&question).map_err(Into::into)
                }

                _ => base.ask(&question),
            };
            match answer {
                Ok(changes) => {
                    let is_news = !changes.items.is_empty();
                    let write =
                        |out: &mut dyn Write| write(out, &changes, globals.format, std::mem::take(&mut is_first));
                    if (is_news && !output::print_if_read(write)?) || !follow {
                        return Ok(Exit::Done);
                    }
                    (question.since, question.rules) =
                        (Some(changes.revision), changes.rules.map(|name| name.to_string()));
                    (is_known, problem) = (true, None);
                }
                // A later revision can mend a stopped rule set, and what it missed comes then.
                Err(error) if is_known && is_stopped(&error) => {
                    if problem.replace(error.to_string()) != problem {
                        output::warning(&error.to_string());
                    }
                    std::thread::sleep(20 * base::POLL);
                }
                Err(error) => return Err(error),
            }
            if let Base::Embedded(base) = base {
                let seen = question.since.filter(|_| problem.is_none());
                while base.refresh().map(|()| Some(base.revision()) == seen)? {
                    std::thread::sleep(base::POLL);
                }
            }
        }
    })
}

fn is_stopped(error: &anyhow::Error) -> bool {
    matches!(base::embedded_cause(error), Some(Error::Stopped(_)))
        || matches!(error.downcast_ref(), Some(ClientError::Refused(problem)) if problem.status == 409)
}

fn write(out: &mut dyn Write, changes: &RowChanges, format: Format, is_first: bool) -> io::Result<()> {
    let RowChanges { revision, relation, columns, items, .. } = changes;
    let names = || columns.iter().map(|column| &*column.name);
    if format == Format::Csv {
        let start = |added: bool| [revision.to_string().into(), added.to_string().into()];
        let rows =
            items.iter().map(|item| start(item.added).into_iter().chain(output::cells(&item.row, format)).collect());
        return Table::new(&Vec::from_iter(["revision", "added"].into_iter().chain(names())), rows)
            .write_csv(out, is_first);
    }
    items.iter().try_for_each(|item| match format {
        Format::Table => {
            let spell = |datum: &Datum| output::printable(datum.as_str());
            let sign = if item.added { '+' } else { '-' };
            writeln!(out, "revision {revision}: {sign} {relation}({})", item.row.iter().map(spell).join(", "))
        }
        _ => output::json_line(
            out,
            &json!({"revision": revision, "relation": relation, "added": item.added, "row": item.row}),
        ),
    })
}
