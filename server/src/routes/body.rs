//! Reads a request's body, within the limits.

use axum::body::{Body, HttpBody};
use axum::extract::Request;
use axum::http::{HeaderMap, HeaderValue, Method, StatusCode, header};
use axum::middleware::Next;
use axum::response::Response;
use futures_util::StreamExt;
use serde::de::DeserializeOwned;
use tokio::sync::OwnedSemaphorePermit;

use super::Call;
use crate::problem::HttpError;
use crate::service::Service;

pub(super) const JSON: &str = "application/json";
pub(super) const JSON_LINES: &str = "application/x-ndjson";
/// For a body that is one small object.
const SMALL: usize = 64 << 10;

/// Only a POST that succeeds is sure to be read whole. After an unread body hyper drops the connection, and a client that
/// was not told would lose its next request.
pub(super) async fn close_if_unread(request: Request, next: Next) -> Response {
    let (has_body, is_post) = (!request.body().is_end_stream(), request.method() == Method::POST);
    let mut response = next.run(request).await;
    if has_body && !(is_post && response.status().is_success()) {
        response.headers_mut().insert(header::CONNECTION, HeaderValue::from_static("close"));
    }
    response
}

/// A form cannot send these types, and a script on another site cannot without leave, which we never give.
pub(super) fn check_media_type(headers: &HeaderMap, accepted: &[&str]) -> Result<usize, HttpError> {
    let given = headers.get(header::CONTENT_TYPE).and_then(|value| value.to_str().ok()).unwrap_or_default();
    let given = given.split(';').next().unwrap_or_default().trim();
    if let Some(place) = accepted.iter().position(|accepted| given.eq_ignore_ascii_case(accepted)) {
        return Ok(place);
    }
    Err(HttpError::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, format!("send `Content-Type: {}`", accepted.join("` or `"))))
}

/// The permits count its bytes against the memory for all bodies, until they are dropped.
pub(super) async fn read(
    service: &Service,
    body: Body,
    limit: usize,
) -> Result<(Vec<u8>, Vec<OwnedSemaphorePermit>), HttpError> {
    let too_large = || {
        let detail = format!("the body is larger than {limit} bytes; split it, or raise the server's `--max-body`");
        HttpError::new(StatusCode::PAYLOAD_TOO_LARGE, detail)
    };
    if body.size_hint().lower() > limit as u64 {
        return Err(too_large());
    }
    let (mut chunks, mut bytes, mut permits) = (body.into_data_stream(), Vec::new(), Vec::new());
    while let Some(chunk) = chunks.next().await {
        let chunk = chunk.map_err(|error| HttpError::bad_request(format!("the body was cut off: {error}")))?;
        if bytes.len() + chunk.len() > limit {
            return Err(too_large());
        }
        let permit = service.body_bytes.clone().try_acquire_many_owned(chunk.len() as u32);
        permits.push(permit.map_err(|_| HttpError::too_many("large bodies in memory"))?);
        bytes.extend_from_slice(&chunk);
    }
    Ok((bytes, permits))
}

pub(super) async fn object<T: DeserializeOwned>(call: &mut Call) -> Result<T, HttpError> {
    object_within(call, SMALL).await
}

pub(super) async fn object_within<T: DeserializeOwned>(call: &mut Call, limit: usize) -> Result<T, HttpError> {
    check_media_type(&call.request.headers, &[JSON])?;
    let (bytes, _) = read(&call.service, std::mem::take(&mut call.body), limit).await?;
    // Through a map, as serde would also take a list for a struct.
    let fields: serde_json::Map<_, _> = serde_json::from_slice(&bytes).map_err(HttpError::bad_request)?;
    serde_path_to_error::deserialize(fields).map_err(HttpError::bad_request)
}
