//! A JSON report as a tree.

use serde_json::Value;

use crate::json;
use crate::located::InputError;
use crate::text::Text;

/// The items of an array. Any other value has none.
pub(super) fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// A string, trimmed. Any other value is empty.
pub(super) fn string(value: &Value) -> &str {
    value.as_str().unwrap_or_default().trim()
}

/// A number, also where it is in quotes.
pub(super) fn number(value: &Value) -> Option<f64> {
    value.as_f64().or_else(|| string(value).parse().ok())
}

/// Refuses a file that is not JSON. `line` is where the text that failed to parse begins.
pub(super) fn refusal(text: &Text, line: usize, error: &serde_json::Error) -> InputError {
    let message = match json::cause(error) {
        cause if cause == "recursion limit exceeded" => "this JSON is nested more than 127 deep".into(),
        cause => format!("this JSON is broken or cut short: {cause}"),
    };
    text.fault(Some(line + error.line().saturating_sub(1)), message)
}
