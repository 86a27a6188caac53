//! Sends records to a base, and tells of faults and notices by their place in a file.

use anyhow::{Result, anyhow};
use corollary_formats::Located;
use corollary_rules::{Error, Name, Notice, Preview, Receipt, Record, Transaction};
use corollary_server::ClientError;

use super::Base;
use crate::output::{self, Progress};

pub fn commit_to(base: Base, located: &Located, key: Option<&Name>, progress: &Progress) -> Result<Receipt> {
    let receipt = match base {
        Base::Embedded(base) => {
            let mut transaction = Transaction::from(located.records.clone());
            transaction.key = key.cloned();
            base.commit(transaction).map_err(|error| placed(error, located))
        }
        Base::Served(client) => client.commit(&located.records, key).map_err(|error| placed_remotely(error, located)),
    }?;
    progress.suspend(|| tell(&receipt.notices, located));
    Ok(receipt)
}

/// For records that come from no file.
pub fn store(base: Base, records: Vec<Record>, progress: &Progress) -> Result<Receipt> {
    let mut located = Located::default();
    located.records = records;
    commit_to(base, &located, None, progress)
}

pub fn preview(base: Base, located: &Located, progress: &Progress) -> Result<Preview> {
    let preview = match base {
        Base::Embedded(base) => base.preview(located.records.clone().into()).map_err(|error| placed(error, located)),
        Base::Served(client) => client.preview(&located.records).map_err(|error| placed_remotely(error, located)),
    }?;
    progress.suspend(|| tell(&preview.notices, located));
    Ok(preview)
}

fn placed_remotely(error: ClientError, located: &Located) -> anyhow::Error {
    match &error {
        ClientError::Refused(details) if !details.problems.is_empty() => {
            refusal(details.problems.iter().map(|each| (each.record, &*each.message)), located)
        }
        _ => error.into(),
    }
}

pub fn tell(notices: &[Notice], located: &Located) {
    for notice in notices {
        let place = located.places.get(notice.record).map(|place| format!("{place}: ")).unwrap_or_default();
        let more = if notice.count > 1 { format!(" (and {} more like it)", notice.count - 1) } else { String::new() };
        output::notice(&format!("{place}{}{more}", notice.message));
    }
}

pub(super) fn placed(error: Error, located: &Located) -> anyhow::Error {
    match &error {
        Error::Refused(all) => refusal(all.iter().map(|each| (Some(each.record), &*each.message)), located),
        _ => error.into(),
    }
}

/// Each problem on a line of its own, after its record's place if that came from a file.
fn refusal<'a>(problems: impl Iterator<Item = (Option<usize>, &'a str)>, located: &Located) -> anyhow::Error {
    let line = |(record, message): (Option<usize>, &str)| match record.and_then(|at| located.places.get(at)) {
        Some(place) => format!("{place}: {message}"),
        None => message.into(),
    };
    anyhow!(problems.map(line).collect::<Vec<_>>().join("\n"))
}
