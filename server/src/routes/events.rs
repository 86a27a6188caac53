//! Logs that are posted, the questions about their events, and retention.

use axum::http::{HeaderMap, header};
use axum::response::IntoResponse;
use corollary_formats::{Intent, Located, Log, LogKind, Text, unzipped};
use corollary_model::{DeviationState, Deviations, Expire, Expired, Fluents, Receipt, Role, Timeline};
use percent_encoding::percent_decode;
use serde::Deserialize;
use serde_json::{Map, Value, json};
use utoipa::IntoParams;

use super::body::{self, JSON};
use super::questions::{not_for_tenants, route};
use super::{Call, Reply, Route, transactions};
use crate::access::Access;
use crate::openapi::Description;
use crate::problem::HttpError;

const PROTOBUF: &str = "application/x-protobuf";
const LOGS: [(&str, LogKind); 6] = [
    ("application/cloudevents+json", LogKind::CloudEvents),
    ("application/cloudevents-batch+json", LogKind::CloudEvents),
    ("text/csv", LogKind::Table),
    ("application/xml", LogKind::Xes),
    ("text/xml", LogKind::Xes),
    ("application/gzip", LogKind::Xes),
];

#[derive(Default, Deserialize, IntoParams)]
#[serde(default, deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct Mapping {
    /// The column or attribute that has the case.
    case: Option<String>,
    /// Those that, joined by `+`, have the event's name.
    event: Vec<String>,
    /// The one that has the time.
    time: Option<String>,
    /// The one that has a key for the event.
    id: Option<String>,
    /// `dmy`, `mdy`, `epoch-s`, `epoch-ms`, `epoch-us`, `epoch-ns`, `integer`, or a format of `strftime`.
    time_format: Option<String>,
    /// For the times that have no offset, such as `UTC` or `Europe/Amsterdam`.
    timezone: Option<String>,
    /// Whether the cases stay open. By default those of CloudEvents and traces do.
    open: Option<bool>,
}

impl Mapping {
    fn log(self, is_stream: bool) -> Log {
        let Mapping { case, event, time, id, time_format, timezone, open } = self;
        Log { case, event, time, id, time_format, timezone, open: open.unwrap_or(is_stream), ..Log::default() }
    }
}

pub(super) fn routes() -> Vec<Route> {
    let (reporter, bytes) = (Access::Role(Role::Reporter), json!({"type": "string", "format": "binary"}));
    let events = Description::new("events", "Store the events of a log: CloudEvents, XES or CSV")
        .details("A CloudEvent may also come in binary mode, with `ce-` headers. Any body may be gzipped.");
    let events = LOGS.iter().fold(events, |events, (media_type, _)| events.takes(media_type, json!({})));
    let traces = Description::new("traces", "Store OTLP traces as events")
        .takes(PROTOBUF, bytes.clone())
        .takes(JSON, json!({"type": "object"}));
    let traces = traces.gives(JSON, json!({"type": "object"})).gives(PROTOBUF, bytes);
    let storing = |description: Description| description.query::<Mapping>().errors(&[422, 507]);
    let expiring = Description::new("expire", "Drop old events, and change no deviation").takes_json::<Expire>();
    let mut deviations = not_for_tenants(route::<Deviations>("What is violated, and what is pending"));
    deviations.description = deviations.description.mentions::<DeviationState>();
    vec![
        Route::new(("POST", "/v1/events"), reporter, post_events, storing(events.gives_json::<Receipt>())),
        Route::new(("POST", "/v1/traces"), reporter, post_traces, storing(traces)),
        deviations,
        not_for_tenants(route::<Fluents>("The intervals of fluents, or what holds at a time")),
        not_for_tenants(route::<Timeline>("A case's events, effects and deviations")),
        Route::new(
            ("POST", "/v1/expire"),
            Access::Role(Role::Admin),
            expire,
            expiring.gives_json::<Expired>().errors(&[409, 507]),
        )
        .untimed(),
    ]
}

async fn post_events(call: Call) -> Reply {
    let (headers, mapping): (_, Mapping) = (&call.request.headers, call.query()?.parse()?);
    let context = headers.contains_key("ce-specversion").then(|| context_of(headers));
    let kind = match context {
        Some(_) => LogKind::CloudEvents,
        None => LOGS[body::check_media_type(headers, &LOGS.map(|(media_type, _)| media_type))?].1,
    };
    let (log, limit) = (mapping.log(kind == LogKind::CloudEvents), call.service.settings.max_body);
    let read = move |bytes: &[u8]| -> Result<Located, HttpError> {
        let mut bytes = unzipped("body", bytes, limit as u64)?;
        if let Some(mut event) = context {
            let as_text = || str::from_utf8(&bytes).map_or(Value::Null, Value::from);
            event.insert("data".into(), serde_json::from_slice(&bytes).unwrap_or_else(|_| as_text()));
            bytes = Value::from(event).to_string().into_bytes().into();
        }
        Ok(log.read(kind, &Text::decode_xml("body", &bytes)?, Intent::Load)?)
    };
    Ok(super::json(&transactions::store(call, read).await?))
}

/// In binary mode the headers have all of a CloudEvent but its data.
fn context_of(headers: &HeaderMap) -> Map<String, Value> {
    let own = headers.iter().filter_map(|(name, value)| Some((name.as_str().strip_prefix("ce-")?, value.as_bytes())));
    own.map(|(key, value)| (key.into(), percent_decode(value).decode_utf8_lossy().into())).collect()
}

async fn post_traces(call: Call) -> Reply {
    let is_binary = body::check_media_type(&call.request.headers, &[PROTOBUF, JSON])? == 0;
    let (log, limit) = (call.query()?.parse::<Mapping>()?.log(true), call.service.settings.max_body);
    let read = move |bytes: &[u8]| -> Result<Located, HttpError> {
        let bytes = unzipped("body", bytes, limit as u64)?;
        Ok(match is_binary {
            true => log.read_binary_traces("body", &bytes, Intent::Load)?,
            false => log.read(LogKind::Traces, &Text::decode("body", &bytes)?, Intent::Load)?,
        })
    };
    transactions::store(call, read).await?;
    // OTLP's answer to a request that is taken whole is a message without fields.
    Ok(if is_binary { [(header::CONTENT_TYPE, PROTOBUF)].into_response() } else { super::json(&Map::new()) })
}

async fn expire(mut call: Call) -> Reply {
    let (request, base): (Expire, _) = (body::object(&mut call).await?, call.service.base()?);
    call.caller.check_still_admitted(&call.service.tokens)?;
    let expired = call.service.off_the_event_loop(move || Ok(base.expire(&request)?)).await?;
    call.service.news.send_replace(());
    Ok(super::json(&expired))
}
