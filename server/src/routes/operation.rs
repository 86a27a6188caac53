//! Health, readiness, metrics and the OpenAPI document.

use std::sync::LazyLock;

use axum::http::header;
use axum::response::IntoResponse;
use serde::Serialize;
use serde_json::{Value, json};
use utoipa::ToSchema;

use super::{Call, Reply, Route};
use crate::access::Access;
use crate::openapi::{self, Description};
use crate::problem::ProblemDetails;
use crate::service::STREAMS;
use crate::tokens::Role;

const OPEN_METRICS: &str = "application/openmetrics-text";

static DOCUMENT: LazyLock<Value> = LazyLock::new(|| openapi::document(super::all()));

/// All is well.
#[derive(Serialize, ToSchema)]
struct Health {
    /// `ok`
    status: &'static str,
}

const OK: Health = Health { status: "ok" };

pub(super) fn routes() -> Vec<Route> {
    let health = Description::new("health", "Whether the process answers").gives_json::<Health>();
    let readiness = Description::new("readiness", "Whether it answers questions").gives_json::<Health>().errors(&[503]);
    let figures = Description::new("metrics", "Figures for Prometheus").gives(OPEN_METRICS, json!({"type": "string"}));
    let document = Description::new("openapi", "This document").gives("application/json", json!({"type": "object"}));
    vec![
        Route::new(("GET", "/healthz"), Access::Public, async |_| Ok(super::json(&OK)), health),
        Route::new(("GET", "/readyz"), Access::Public, ready, readiness),
        Route::new(("GET", "/metrics"), Access::Role(Role::Reader), metrics, figures),
        Route::new(("GET", "/openapi.json"), Access::Public, async |_| Ok(super::json(&*DOCUMENT)), document),
    ]
}

async fn ready(Call { service, .. }: Call) -> Reply {
    if service.stopping.is_cancelled() {
        return Err(ProblemDetails::stopping());
    }
    service.base().map(|_| super::json(&OK))
}

async fn metrics(Call { service, .. }: Call) -> Reply {
    let metrics = &service.metrics;
    metrics.streams.set((STREAMS - service.streams.available_permits()) as i64);
    if let Ok(base) = service.base() {
        metrics.ready.set(1);
        metrics.revision.set(base.revision() as i64);
        metrics.applications.set(base.application_count() as i64);
    }
    Ok(([(header::CONTENT_TYPE, format!("{OPEN_METRICS}; version=1.0.0; charset=utf-8"))], metrics.text())
        .into_response())
}
