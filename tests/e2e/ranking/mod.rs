use crate::service::Walked;

pub const ROUTES: &[Walked] = &[
    ("GET /v1/rankings", "", "reader", 200),
    ("GET /v1/ranked-services", "", "reader", 404),
    ("GET /v1/ranked-tests", "", "reader", 404),
    ("GET /v1/oracles", "", "reader", 404),
    ("GET /v1/why-ranked?service=pay", "", "reader", 404),
];
