//! `history`.

use anyhow::Result;
use clap::builder::NonEmptyStringValueParser as NonEmpty;
use corollary_model::{HistoryRow, Key, Record, RecordType};
use itertools::Itertools;

use crate::base;
use crate::exit::Exit;
use crate::globals::Globals;
use crate::output::{self, Table, listed};

#[derive(clap::Args)]
pub struct History {
    /// Only this application, its waivers, and results on what lies within it or within this combination
    #[arg(value_parser = NonEmpty::new())]
    target: Option<String>,

    /// Only this property's declarations, results and waivers; repeatable
    #[arg(long, value_name = "PROPERTY", value_parser = NonEmpty::new())]
    property: Vec<String>,

    /// Only records of this type; repeatable
    #[arg(long = "type", value_name = "TYPE", value_parser = crate::values::Words(RecordType::ALL, RecordType::word))]
    of_type: Vec<RecordType>,

    /// Only results from this source
    #[arg(long, value_parser = NonEmpty::new())]
    source: Option<String>,

    /// Only what the token of this name sent
    #[arg(long, value_name = "NAME", value_parser = NonEmpty::new())]
    author: Option<String>,

    /// Only what came after this revision
    #[arg(long, value_name = "REVISION")]
    since: Option<u64>,

    /// Only what came up to this revision
    #[arg(long, value_name = "REVISION")]
    at: Option<u64>,
}

impl History {
    pub fn run(self, globals: &Globals) -> Result<Exit> {
        let question = corollary_model::History {
            target: self.target,
            property: self.property,
            of_type: self.of_type,
            source: self.source,
            author: self.author,
            since: self.since,
            at: self.at,
            ..corollary_model::History::default()
        };
        let page = base::ask(globals, &question)?;
        if page.horizon > 0 && question.since.is_none() {
            output::notice(&format!(
                "up to revision {}, a compaction left only the records that were live",
                page.horizon
            ));
        }
        let closing = listed(page.items.len(), "record", "records", page.revision);
        globals.format.print_list(&page, &page.items, table(&page.items), &closing)?;
        Ok(Exit::Done)
    }
}

fn table(rows: &[HistoryRow]) -> Table<'_> {
    let table = Table::of(
        &["revision", "time", "author", "action", "record"],
        rows,
        |HistoryRow { revision, time, author, action, record, .. }| {
            let (author, record) =
                (author.as_deref().unwrap_or_default(), format!("{} {}", record.key().of_type(), describe(record)));
            vec![
                revision.to_string().into(),
                format!("{time:.0}").into(),
                author.into(),
                action.word().into(),
                record.into(),
            ]
        },
    );
    table.showing("revision time author? action record")
}

/// What tells most comes first, as a terminal cuts the end.
fn describe(record: &Record) -> String {
    match (record, record.key()) {
        (Record::Result(result), _) => {
            let link = result.url.as_ref().map(|url| format!(", see {url}")).unwrap_or_default();
            format!("{} {} from {} on {}{link}", result.property, result.status, result.source, result.combination)
        }
        (Record::Application(application), _) => {
            let requires =
                application.requires.as_ref().map(|names| format!(", requires [{}]", names.iter().format(", ")));
            format!("{} = {}{}", application.name, application.combination, requires.unwrap_or_default())
        }
        (Record::Waiver(waiver), _) => {
            format!("{} for {} until {:.0}: {}", waiver.property, waiver.application, waiver.expires, waiver.reason)
        }
        (_, Key::Result { combination, property, source }) => format!("{property} from {source} on {combination}"),
        (_, Key::Waiver { application, property }) => format!("{property} for {application}"),
        (_, Key::Infeasible(infeasible)) => infeasible.components.to_string(),
        (_, Key::Property { name } | Key::Relation { name } | Key::Component { name } | Key::Application { name }) => {
            name.to_string()
        }
        (_, key) => serde_json::json!(key).to_string(),
    }
}
