//! JSON Lines and JSON arrays. A record may span lines in either.

use rayon::prelude::*;
use serde_json::value::RawValue;

use crate::Intent;
use crate::located::{InputError, Located};
use crate::text::Text;

/// Without the position that serde_json appends, which is within one record.
fn cause(error: &serde_json::Error) -> String {
    let message = error.to_string();
    message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause).into()
}

fn split<'a>(text: &'a Text) -> Result<Vec<&'a RawValue>, InputError> {
    let json = text.as_str();
    if json.trim_start().starts_with('[') {
        return serde_json::from_str(json)
            .map_err(|error| text.fault(Some(error.line()), format!("not JSON: {}", cause(&error))));
    }
    let (mut values, mut stream) = (Vec::new(), serde_json::Deserializer::from_str(json).into_iter());
    loop {
        let start = json.len() - json[stream.byte_offset()..].trim_start().len();
        match stream.next() {
            None => return Ok(values),
            Some(Ok(value)) => values.push(value),
            // A line that is cut short shows only on the next one, so the record's own line comes first.
            Some(Err(error)) => {
                let message = format!("the record that starts here is not JSON: {error}");
                return Err(text.fault(Some(text.lines().at(start)), message));
            }
        }
    }
}

pub(crate) fn read(text: &Text, intent: Intent) -> Result<Located, InputError> {
    let values = split(text)?;
    let parse = |value: &&RawValue| intent.record(serde_json::from_str(value.get()).map_err(|error| cause(&error))?);
    let records: Vec<_> = values.par_iter().with_min_len(2048).map(parse).collect();
    let mut lines = text.lines();
    let places =
        values.iter().map(|value| text.place(lines.at(value.get().as_ptr().addr() - text.as_str().as_ptr().addr())));
    Located::gather(places.zip(records))
}
