//! Writes names from a workflow into the text of rules and queries.

/// The text as a quoted Datalog symbol.
pub(crate) fn symbol(text: &str) -> String {
    let escaped = text.replace('\\', "\\\\").replace('"', "\\\"");
    format!(
        "\"{}\"",
        escaped.replace('\n', "\\n").replace('\r', "\\r").replace('\t', "\\t").replace(char::is_control, " ")
    )
}
