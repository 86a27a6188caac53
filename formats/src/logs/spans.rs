//! A span is an event at its start, one more at its end, and each that it records between.

use std::collections::BTreeMap;

use itertools::Itertools;
use jiff::Timestamp;
use prost::Message;

use super::otlp::{Pair, Request, Span};
use super::reading::{DefaultFields, Fields};
use super::{Log, Reading};
use crate::json;
use crate::located::InputError;
use crate::text::Text;

/// No attribute of a user's is likely to have these names.
const DEFAULTS: DefaultFields = DefaultFields {
    case: &["corollary.case", "trace_id"],
    event: "span:name",
    time: "span:time",
    id: Some("span:key"),
    may_lack_time: false,
    may_lack_case: true,
};

pub(super) fn read_json<'a>(log: &'a Log, text: &Text) -> Result<Reading<'a>, InputError> {
    let mut reading = Reading::new(log, text.name(), DEFAULTS);
    for (line, written) in json::values_with_lines(text)? {
        match serde_json::from_str::<Request>(written) {
            Ok(request) if request.resource_spans.is_empty() && written.contains("\"resource_spans\"") => {
                reading.refuse(Some(line), "OTLP spells its JSON keys like `resourceSpans`".into());
            }
            Ok(request) => add(&mut reading, Some(line), &request),
            Err(error) => reading.refuse(
                Some(line + error.line().saturating_sub(1)),
                format!("this is not OTLP: {}", json::cause(&error)),
            ),
        }
    }
    Ok(reading)
}

pub(super) fn read_binary<'a>(log: &'a Log, name: &str, bytes: &[u8]) -> Result<Reading<'a>, InputError> {
    let mut reading = Reading::new(log, name, DEFAULTS);
    match Request::decode(bytes) {
        Ok(request) => add(&mut reading, None, &request),
        Err(error) => reading.refuse(None, format!("this is not OTLP: {error}")),
    }
    Ok(reading)
}

/// An exporter does not send a refused batch again, so one long text must not lose the other spans.
fn cut(text: &str) -> &str {
    &text[..text.floor_char_boundary(corollary_model::limits::NAME_BYTES)]
}

fn add(reading: &mut Reading, line: Option<usize>, request: &Request) {
    for group in &request.resource_spans {
        let resource = group.resource.as_ref().map_or(&[][..], |resource| &resource.attributes);
        for span in group.scope_spans.iter().flat_map(|scope| &scope.spans) {
            let (start, end) = (span.start_time_unix_nano, span.end_time_unix_nano);
            if span.trace_id.is_empty() || span.span_id.is_empty() || start == 0 {
                reading.refuse(line, "a span needs `traceId`, `spanId` and `startTimeUnixNano`".into());
                continue;
            }
            let name = Some(&*span.name).filter(|name| !name.trim().is_empty()).unwrap_or("span");
            let within = (1..)
                .zip(&span.events)
                .map(|(at, own)| (format!("/{at}"), own.name.clone(), own.time_unix_nano, &own.attributes[..]));
            let ends = [
                (String::new(), name.into(), start, &[][..]),
                ("/end".into(), format!("{name}:end"), end.max(start), &[]),
            ];
            for (suffix, name, time, own) in ends.into_iter().chain(within.filter(|own| !own.1.trim().is_empty())) {
                let (mut all, mut fields) = (describe(span, [resource, &span.attributes, own]), Fields::new());
                let time =
                    Timestamp::from_nanosecond(time.max(start).into()).map(|time| time.to_string()).unwrap_or_default();
                let id = format!("{}/{}{suffix}", all["trace_id"], all["span_id"]);
                all.extend([(DEFAULTS.event, name), (DEFAULTS.time, time), ("span:key", id)]);
                let read = all
                    .iter()
                    .filter(|(key, _)| !key.trim().is_empty())
                    .try_for_each(|(key, value)| reading.push(&mut fields, cut(key), cut(value)));
                reading.add(line, read.map(|()| fields));
            }
        }
    }
}

/// Of several attributes with one key, the last counts.
fn describe<'a>(span: &Span, attributes: [&'a [Pair]; 3]) -> BTreeMap<&'a str, String> {
    let given = attributes.into_iter().flatten().map(|pair| (&*pair.key, pair.value.iter().join("")));
    let status =
        span.status.as_ref().and_then(|status| ["unset", "ok", "error"].get(status.code as usize)).unwrap_or(&"unset");
    let milliseconds = span.end_time_unix_nano.saturating_sub(span.start_time_unix_nano) / 1_000_000;
    let ids = [("trace_id", &span.trace_id), ("span_id", &span.span_id), ("parent_span_id", &span.parent_span_id)];
    let own = [("span_status", status.to_string()), ("span_ms", milliseconds.to_string())];
    given.chain(ids.map(|(key, id)| (key, hex::encode(id)))).chain(own).collect()
}
