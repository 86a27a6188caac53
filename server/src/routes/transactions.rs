//! `POST /v1/transactions`, and its dry run.

use corollary_formats::{Intent, Located, Text, read_records};
use corollary_rules::{Name, Preview, Receipt, Record, Transaction};
use serde_json::json;

use super::body::{self, JSON, JSON_LINES};
use super::{Call, Reply, Route};
use crate::access::Access;
use crate::openapi::Description;
use crate::problem::ProblemDetails;
use crate::tokens::Role;
use crate::writer;

const KEY_BYTES: usize = 255;
/// A larger body is parsed on a thread of its own, so that it holds up no other request.
const INLINE_BYTES: usize = 32 << 10;

fn taking_records(mut description: Description) -> Description {
    let records = json!({"type": "array", "items": description.schema::<Record>()});
    let lines = json!({"type": "string", "description": "A `Record` on each line."});
    description.takes(JSON, records).takes(JSON_LINES, lines).errors(&[422])
}

pub(super) fn routes() -> Vec<Route> {
    let key = json!({"type": "string", "minLength": 1, "maxLength": KEY_BYTES});
    let storing = taking_records(Description::new("commit", "Store records, all or none"))
        .details("It answers once the records are on disk, and everything that follows from them is derived.")
        .parameter(
            "header",
            "Idempotency-Key",
            key,
            "A repeat with the same records gets the first receipt, and stores nothing.",
        )
        .gives_json::<Receipt>()
        .errors(&[507]);
    let trying =
        taking_records(Description::new("preview", "What storing records would change")).gives_json::<Preview>();
    let reporter = Access::Role(Role::Reporter);
    vec![
        Route::new(("POST", "/v1/transactions"), reporter, commit, storing),
        Route::new(("POST", "/v1/previews"), reporter, preview, trying),
    ]
}

fn idempotency_key(call: &Call) -> Result<Option<Name>, ProblemDetails> {
    let Some(key) = call.request.headers.get("idempotency-key") else { return Ok(None) };
    let key = str::from_utf8(key.as_bytes()).ok().filter(|key| key.len() <= KEY_BYTES).and_then(|key| key.parse().ok());
    key.map(Some)
        .ok_or_else(|| ProblemDetails::bad_request(format!("an `Idempotency-Key` is 1 to {KEY_BYTES} bytes of text")))
}

fn parse(bytes: &[u8]) -> Result<Located, ProblemDetails> {
    Ok(read_records(&Text::decode("body.json", bytes)?, Intent::Load)?)
}

fn check_records(call: &Call) -> Result<(), ProblemDetails> {
    // An option that this release does not know, such as a dry run, must not be taken for a write.
    if call.request.uri.query().is_some_and(|query| !query.is_empty()) {
        return Err(ProblemDetails::bad_request("this route takes no query"));
    }
    body::check_media_type(&call.request.headers, &[JSON_LINES, JSON]).map(drop)
}

async fn commit(call: Call) -> Reply {
    check_records(&call)?;
    Ok(super::json(&store(call, parse).await?))
}

/// Commits the records that `read` makes of the body.
pub(super) async fn store(call: Call, read: impl Reader) -> Result<Receipt, ProblemDetails> {
    let (key, service) = (idempotency_key(&call)?, call.service.clone());
    with_records(call, read, async |mut transaction| {
        transaction.key = key;
        writer::submit(&service, transaction).await
    })
    .await
}

async fn preview(call: Call) -> Reply {
    check_records(&call)?;
    let (service, base) = (call.service.clone(), call.service.base()?);
    let work = async |transaction| service.slowly(move || Ok(base.preview(transaction)?)).await;
    Ok(super::json(&with_records(call, parse, work).await?))
}

pub(super) trait Reader: FnOnce(&[u8]) -> Result<Located, ProblemDetails> + Send + 'static {}

impl<F: FnOnce(&[u8]) -> Result<Located, ProblemDetails> + Send + 'static> Reader for F {}

async fn with_records<T>(
    call: Call,
    read: impl Reader,
    work: impl AsyncFnOnce(Transaction) -> Result<T, ProblemDetails>,
) -> Result<T, ProblemDetails> {
    let service = call.service;
    service.base()?;
    let (bytes, _memory) = body::read(&service, call.body, service.settings.max_body).await?;
    // Gzip starts with this byte, and may stand for much more.
    let is_small = bytes.len() <= INLINE_BYTES && bytes.first() != Some(&0x1f);
    let located = if is_small { read(&bytes) } else { service.slowly(move || read(&bytes)).await }?;

    call.caller.check_still_admitted(&service.tokens)?;
    let mut transaction = Transaction::from(located.records);
    transaction.author = call.caller.author();
    work(transaction).await.map_err(|mut refusal| {
        for problem in &mut refusal.problems {
            problem.line = problem.record.and_then(|record| located.places.get(record)?.line);
        }
        refusal
    })
}
