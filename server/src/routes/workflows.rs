//! Trees of stored applications, and the analysis of a posted workflow, which reads nothing of the base.

use axum::http::StatusCode;
use corollary_formats::Text;
use corollary_model::Name;
use corollary_workflows::{Analysis, Disassemble, Workflows, limits};
use serde::Deserialize;
use serde_json::json;
use utoipa::IntoParams;

use super::{Call, Reply, Route, body, questions};
use crate::access::Access;
use crate::openapi::Description;
use crate::problem::HttpError;

const XML: [&str; 2] = ["application/xml", "text/xml"];

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct Options {
    /// What the findings call the file, and the processes are named after.
    #[param(value_type = Option<String>)]
    file: Option<Name>,
    /// Answer with SARIF 2.1.0 instead.
    #[serde(default)]
    #[param(required = false)]
    sarif: bool,
}

pub(super) fn routes() -> Vec<Route> {
    let description = Description::new("analyze", "Check the design of a BPEL or BPMN file")
        .details("Every decision is a 200, and nothing is stored. The bound on states is the default one.")
        .query::<Options>()
        .takes(XML[0], json!({"type": "string"}))
        .gives_json::<Analysis>()
        .errors(&[400, 422]);
    vec![
        questions::route::<Disassemble>("An application's component disassembly tree, with each node's statuses"),
        Route::new(("POST", "/v1/analyses"), Access::AnyToken, analyze, description),
    ]
}

async fn analyze(call: Call) -> Reply {
    body::check_media_type(&call.request.headers, &XML)?;
    let options: Options = call.query()?.parse()?;
    let limit = call.service.settings.max_body.min(limits::FILE_BYTES);
    let (bytes, permits) = body::read(&call.service, call.body, limit).await?;
    let work = move || {
        let (file, _permits) = (options.file.as_deref().unwrap_or("workflow"), permits);
        let workflows = Text::decode_xml(file, &bytes).and_then(|text| Workflows::read(&text, None));
        let workflows = workflows.map_err(|faults| HttpError::new(StatusCode::UNPROCESSABLE_ENTITY, faults))?;
        let analysis = workflows.analyze(limits::STATES);
        Ok(if options.sarif { super::json(&analysis.to_sarif()) } else { super::json(&analysis) })
    };
    call.service.off_the_event_loop(work).await
}
