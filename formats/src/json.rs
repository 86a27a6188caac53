//! JSON Lines and JSON arrays. A record may span lines in either.

use rayon::prelude::*;
use serde_json::value::RawValue;

use crate::intent::Intent;
use crate::located::{InputError, Located};
use crate::text::Text;

const PIECE_BYTES: usize = 1 << 20;

/// Without the position that serde_json appends, which is within one record.
pub(crate) fn cause(error: &serde_json::Error) -> String {
    let message = error.to_string();
    message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause).into()
}

fn split<'a>(text: &'a Text) -> Result<Vec<&'a RawValue>, InputError> {
    let json = text.as_str();
    if json.trim_start().starts_with('[') {
        return serde_json::from_str(json)
            .map_err(|error| text.fault(Some(error.line()), format!("not JSON: {}", cause(&error))));
    }
    // If a cut falls within a record, its piece is not JSON, and the text is read as one.
    let in_pieces: Result<Vec<_>, _> =
        text.pieces(b"\n{", PIECE_BYTES).into_par_iter().map(|piece| values(piece.text)).collect();
    in_pieces.map(|pieces| pieces.concat()).or_else(|_| values(json)).map_err(|(start, error)| {
        // A line that is cut short shows only on the next one, so the record's own line comes first.
        text.fault(Some(text.lines().at(start)), format!("the record that starts here is not JSON: {error}"))
    })
}

/// An error comes with the offset of its value.
fn values(json: &str) -> Result<Vec<&RawValue>, (usize, serde_json::Error)> {
    let mut stream = serde_json::Deserializer::from_str(json).into_iter();
    let next = || {
        let start = json.len() - json[stream.byte_offset()..].trim_start().len();
        Some(stream.next()?.map_err(|error| (start, error)))
    };
    std::iter::from_fn(next).collect()
}

/// Each value's text, with the line on which it starts.
pub(crate) fn values_with_lines<'a>(text: &'a Text) -> Result<Vec<(usize, &'a str)>, InputError> {
    let (mut lines, start) = (text.lines(), text.as_str().as_ptr().addr());
    Ok(split(text)?.into_iter().map(|value| (lines.at(value.get().as_ptr().addr() - start), value.get())).collect())
}

pub(crate) fn read(text: &Text, intent: Intent) -> Result<Located, InputError> {
    let values = values_with_lines(text)?;
    let parse = |&(_, json): &(_, &str)| intent.record(serde_json::from_str(json).map_err(|error| cause(&error))?);
    let records: Vec<_> = values.par_iter().with_min_len(2048).map(parse).collect();
    Located::gather(values.iter().map(|&(line, _)| text.place(line)).zip(records))
}
