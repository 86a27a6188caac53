//! What we read of an OTLP request to export traces, in Protocol Buffers and in JSON.

use std::fmt;
use std::str::FromStr;

use itertools::Itertools;
use serde::de::Error;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

macro_rules! messages {
    ($($name:ident { $($(#[$how:meta])* $field:ident: $type:ty,)* })*) => {$(
        #[derive(Clone, PartialEq, prost::Message, Deserialize)]
        #[serde(default, rename_all = "camelCase")]
        pub(super) struct $name {
            $($(#[$how])* pub $field: $type,)*
        }
    )*};
}

messages! {
    Request {
        #[prost(message, repeated, tag = "1")] resource_spans: Vec<ResourceSpans>,
    }
    ResourceSpans {
        #[prost(message, optional, tag = "1")] resource: Option<Pairs>,
        #[prost(message, repeated, tag = "2")] scope_spans: Vec<ScopeSpans>,
    }
    ScopeSpans {
        #[prost(message, repeated, tag = "2")] spans: Vec<Span>,
    }
    Span {
        #[prost(bytes = "vec", tag = "1")] #[serde(deserialize_with = "hexadecimal")] trace_id: Vec<u8>,
        #[prost(bytes = "vec", tag = "2")] #[serde(deserialize_with = "hexadecimal")] span_id: Vec<u8>,
        #[prost(bytes = "vec", tag = "4")] #[serde(deserialize_with = "hexadecimal")] parent_span_id: Vec<u8>,
        #[prost(string, tag = "5")] name: String,
        #[prost(fixed64, tag = "7")] #[serde(deserialize_with = "number")] start_time_unix_nano: u64,
        #[prost(fixed64, tag = "8")] #[serde(deserialize_with = "number")] end_time_unix_nano: u64,
        #[prost(message, repeated, tag = "9")] attributes: Vec<Pair>,
        #[prost(message, repeated, tag = "11")] events: Vec<SpanEvent>,
        #[prost(message, optional, tag = "15")] status: Option<Status>,
    }
    SpanEvent {
        #[prost(fixed64, tag = "1")] #[serde(deserialize_with = "number")] time_unix_nano: u64,
        #[prost(string, tag = "2")] name: String,
        #[prost(message, repeated, tag = "3")] attributes: Vec<Pair>,
    }
    Status {
        #[prost(int32, tag = "3")] #[serde(deserialize_with = "status_code")] code: i32,
    }
    Pairs {
        #[prost(message, repeated, tag = "1")] #[serde(alias = "values")] attributes: Vec<Pair>,
    }
    Pair {
        #[prost(string, tag = "1")] key: String,
        #[prost(message, optional, tag = "2")] value: Option<Any>,
    }
    List {
        #[prost(message, repeated, tag = "1")] values: Vec<Any>,
    }
    Any {
        #[prost(string, optional, tag = "1")] string_value: Option<String>,
        #[prost(bool, optional, tag = "2")] bool_value: Option<bool>,
        #[prost(int64, optional, tag = "3")] #[serde(deserialize_with = "some_number")] int_value: Option<i64>,
        #[prost(double, optional, tag = "4")] #[serde(deserialize_with = "some_number")] double_value: Option<f64>,
        #[prost(message, optional, tag = "5")] array_value: Option<List>,
        #[prost(message, optional, tag = "6")] kvlist_value: Option<Pairs>,
    }
}

impl fmt::Display for Any {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let pair = |Pair { key, value }: &Pair| format!("{key}={}", value.iter().format(""));
        self.string_value.iter().try_for_each(|text| f.write_str(text))?;
        write!(
            f,
            "{}{}{}",
            self.bool_value.iter().format(""),
            self.int_value.iter().format(""),
            self.double_value.iter().format("")
        )?;
        self.array_value.iter().try_for_each(|list| write!(f, "[{}]", list.values.iter().format(", ")))?;
        self.kvlist_value.iter().try_for_each(|map| write!(f, "{{{}}}", map.attributes.iter().map(pair).format(", ")))
    }
}

/// JSON has a 64-bit number as text, or as itself.
fn number<'de, D: Deserializer<'de>, T: FromStr>(deserializer: D) -> Result<T, D::Error> {
    let value = Value::deserialize(deserializer)?;
    value.as_str().map_or_else(|| value.to_string().parse(), str::parse).map_err(|_| Error::custom("expected a number"))
}

fn some_number<'de, D: Deserializer<'de>, T: FromStr>(deserializer: D) -> Result<Option<T>, D::Error> {
    number(deserializer).map(Some)
}

fn status_code<'de, D: Deserializer<'de>>(deserializer: D) -> Result<i32, D::Error> {
    let (value, names) =
        (Value::deserialize(deserializer)?, ["STATUS_CODE_UNSET", "STATUS_CODE_OK", "STATUS_CODE_ERROR"]);
    (0..)
        .zip(names)
        .find(|&(code, name)| value == code || value == name)
        .map(|found| found.0)
        .ok_or_else(|| Error::custom("expected a status code"))
}

fn hexadecimal<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<u8>, D::Error> {
    hex::decode(String::deserialize(deserializer)?).map_err(|_| Error::custom("expected an id in hexadecimal"))
}
