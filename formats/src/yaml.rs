//! YAML lists of records.

use corollary_rules::RecordFields;
use serde_saphyr::Spanned;

use crate::Intent;
use crate::located::{InputError, Located};
use crate::text::Text;

const IN_PLAIN_WORDS: [(&str, &str); 4] = [
    ("string scalar", "text"),
    ("sequence start", "a list"),
    ("mapping start", "a map"),
    ("cannot deserialize null into string; use Option<String>", "a name is missing; quote it if it is the word null"),
];

pub(crate) fn read(text: &Text, intent: Intent) -> Result<Located, InputError> {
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
    let documents: Vec<Vec<Spanned<RecordFields>>> = serde_saphyr::from_multiple_with_options(text.as_str(), options)
        .map_err(|error| {
        let message = error.to_string();
        let cause = match message.split(" at line ").next().unwrap_or_default() {
            "expected sequence start" | "expected sequence" => "expected a list; each record starts with `- `".into(),
            "expected mapping start" => "expected a record, like `- {type: property, name: builds}`".into(),
            cause => IN_PLAIN_WORDS.iter().fold(cause.to_owned(), |cause, (theirs, ours)| cause.replace(theirs, ours)),
        };
        text.fault(error.location().map(|location| location.line() as usize), cause)
    })?;
    let fields = documents.into_iter().flatten();
    Located::gather(fields.map(|fields| (text.place(fields.referenced.line() as usize), intent.record(fields.value))))
}
