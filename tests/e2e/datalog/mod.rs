//! Users' Datalog: batches, rule sets, policies and queries.

mod batch;
mod built_in;
mod policies;
mod queries;

use serde_json::{Value, json};

use crate::support::{Sandbox, project};

/// The shop, with the policy that denies `acme/shop`.
fn guarded_shop() -> Sandbox {
    let sandbox = Sandbox::with_shop();
    sandbox.run(&format!("load '{}'", project("datasets/security"))).exits(0);
    sandbox
}

fn rules(name: &str, text: &str) -> Value {
    json!({"type": "rules", "name": name, "text": text})
}

fn fact(rules: &str, relation: &str, row: Value) -> Value {
    json!({"type": "fact", "rules": rules, "relation": relation, "row": row})
}

fn retracted(mut record: Value) -> Value {
    record["retract"] = true.into();
    record
}

#[track_caller]
fn rows(sandbox: &Sandbox, arguments: &str) -> Value {
    sandbox.run(&format!("query --format json {arguments}")).exits(0).json()["rows"].take()
}
