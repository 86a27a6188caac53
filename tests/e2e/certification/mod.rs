use crate::service::Walked;

pub const ROUTES: &[Walked] = &[
    ("GET /v1/certificates", "", "reader", 200),
    (
        "GET /v1/certified?target=globex/shop&trust=MCowBQYDK2VwAyEA11qYAYKxCrfVS_7TyWQHOg7hcvPapiMlrwIaaPcHURo",
        "",
        "tenant",
        200,
    ),
];
