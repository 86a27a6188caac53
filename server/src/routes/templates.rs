//! Model checking. These routes read nothing of the base.

use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use corollary_formats::Text;
use corollary_templates::{CheckError, Checker, Design, DesignReport, ModelLanguage, TemplateList, limits};
use serde::Deserialize;
use serde_json::json;
use tokio::sync::Semaphore;
use utoipa::IntoParams;

use super::{Call, Reply, Route, body};
use crate::access::Access;
use crate::openapi::Description;
use crate::problem::HttpError;

const YAML: &str = "application/yaml";
const PLAIN_TEXT: &str = "text/plain; charset=utf-8";
const MEGABYTES: u64 = 256;
/// Any token may send a design, so together they get a bounded share of the machine. The others wait their turn.
static AT_WORK: Semaphore = Semaphore::const_new(2);

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct CheckOptions {
    /// Answer `unknown` in place of `passed` if there is a warning.
    #[serde(default)]
    #[param(required = false)]
    strict: bool,
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct ExportOptions {
    /// The checker's language.
    language: ModelLanguage,
}

pub(super) fn routes() -> Vec<Route> {
    let of_a_design = |id, summary| {
        let schema = json!({"type": "object", "required": ["operational", "messages"], "description": "A design."});
        Description::new(id, summary).takes(body::JSON, schema.clone()).takes(YAML, schema)
    };
    let checking = of_a_design("model-check", "Check a design's transactional requirements")
        .details("Every verdict is a 200, and nothing is stored. A design that is too large to check is a 422.")
        .query::<CheckOptions>()
        .gives_json::<DesignReport>()
        .errors(&[422]);
    let exporting = of_a_design("model-export", "A design as SMV or Promela")
        .query::<ExportOptions>()
        .mentions::<ModelLanguage>()
        .gives("text/plain", json!({"type": "string"}));
    let listing =
        Description::new("templates", "The templates of transactional requirements").gives_json::<TemplateList>();
    vec![
        Route::new(("POST", "/v1/model-check"), Access::AnyToken, check, checking),
        Route::new(("POST", "/v1/model-export"), Access::AnyToken, export, exporting),
        Route::new(
            ("GET", "/v1/templates"),
            Access::AnyToken,
            async |_| Ok(super::json(&TemplateList::all())),
            listing,
        ),
    ]
}

async fn with_design(call: Call, work: impl FnOnce(Design) -> Reply + Send + 'static) -> Reply {
    body::check_media_type(&call.request.headers, &[YAML, body::JSON, "application/x-yaml", "text/yaml"])?;
    let limit = call.service.settings.max_body.min(limits::DESIGN_BYTES);
    let (bytes, permits) = body::read(&call.service, call.body, limit).await?;
    let turn = AT_WORK.acquire().await.map_err(|_| HttpError::stopping())?;
    let held_work = move || {
        let _held = (permits, turn);
        work(Design::read(&Text::decode("design", &bytes)?)?)
    };
    call.service.off_the_event_loop(held_work).await
}

async fn check(call: Call) -> Reply {
    let (CheckOptions { strict }, mut checker) = (call.query()?.parse()?, Checker::default());
    (checker.strict, checker.time, checker.megabytes) = (strict, Some(call.service.settings.timeout), MEGABYTES);
    let answer = move |design| match checker.check(&design) {
        Ok(report) => Ok(super::json(&report)),
        Err(error @ CheckError::TooLarge(_)) => Err(HttpError::new(StatusCode::UNPROCESSABLE_ENTITY, error)),
        Err(error) => Err(HttpError::new(StatusCode::INTERNAL_SERVER_ERROR, error)),
    };
    with_design(call, answer).await
}

async fn export(call: Call) -> Reply {
    let ExportOptions { language } = call.query()?.parse()?;
    with_design(call, move |design| Ok(([(header::CONTENT_TYPE, PLAIN_TEXT)], design.export(language)).into_response()))
        .await
}
