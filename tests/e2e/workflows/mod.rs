use crate::service::Walked;

pub const ROUTES: &[Walked] =
    &[("GET /v1/tree?target=globex/shop", "", "tenant", 200), ("POST /v1/analyses", "{}", "tenant", 415)];
