//! YAML lists of records.

use corollary_rules::RecordFields;
use serde_saphyr::Spanned;

use crate::intent::Intent;
use crate::located::{InputError, Located};
use crate::text::Text;

const IN_PLAIN_WORDS: [(&str, &str); 4] = [
    ("string scalar", "text"),
    ("sequence start", "a list"),
    ("mapping start", "a map"),
    ("cannot deserialize null into string; use Option<String>", "a name is missing; quote it if it is the word null"),
];

/// Each document of a YAML file, within bounds on what its aliases expand to.
pub fn read_yaml<T: serde::de::DeserializeOwned>(text: &Text) -> Result<Vec<T>, InputError> {
    documents(text, |_| None)
}

fn documents<T: serde::de::DeserializeOwned>(
    text: &Text,
    reword: fn(&str) -> Option<&'static str>,
) -> Result<Vec<T>, InputError> {
    // The file's own size bounds its nodes. What aliases may expand to stays limited.
    let size = text.as_str().len().max(1 << 20);
    let options = serde_saphyr::options! {
        with_snippet: false,
        strict_booleans: true,
        budget: serde_saphyr::budget! {
            max_events: 4 * size,
            max_nodes: 2 * size,
            max_total_scalar_bytes: 16 * size,
            enforce_alias_anchor_ratio: false,
        },
    };
    serde_saphyr::from_multiple_with_options(text.as_str(), options).map_err(|error| {
        let message = error.to_string();
        let cause = message.split(" at line ").next().unwrap_or_default();
        let plainly =
            || IN_PLAIN_WORDS.iter().fold(cause.to_owned(), |cause, (theirs, ours)| cause.replace(theirs, ours));
        text.fault(
            error.location().map(|location| location.line() as usize),
            reword(cause).map_or_else(plainly, String::from),
        )
    })
}

pub(crate) fn read(text: &Text, intent: Intent) -> Result<Located, InputError> {
    let documents: Vec<Vec<Spanned<RecordFields>>> = documents(text, |cause| match cause {
        "expected sequence start" | "expected sequence" => Some("expected a list; each record starts with `- `"),
        "expected mapping start" => Some("expected a record, like `- {type: property, name: builds}`"),
        _ => None,
    })?;
    let fields = documents.into_iter().flatten();
    Located::gather(fields.map(|fields| (text.place(fields.referenced.line() as usize), intent.record(fields.value))))
}
