//! What a pipeline's token may write.

use serde_json::{Value, json};

use super::{put, shop};
use crate::service::harness::{Server, application, result, token};
use crate::support::eventually;

#[test]
fn only_a_deployer_redefines_an_application_and_a_reporter_of_format_1_is_one() {
    let base = shop("");
    let old = token(&base, "old --role reporter");
    // Format 1 had the bare map, without the fields that came later.
    let file = base.path(".corollary/tokens.json");
    let mut tokens = serde_json::from_slice::<Value>(&std::fs::read(&file).unwrap()).unwrap()["tokens"].take();
    for own in tokens.as_object_mut().unwrap().values_mut() {
        own.as_object_mut().unwrap().retain(|field, _| !["applications", "properties", "expires"].contains(&&**field));
    }
    std::fs::write(&file, tokens.to_string()).unwrap();
    let [reporter, deployer] = ["ci --role reporter", "cd --role deployer"].map(|grant| token(&base, grant));
    let server = Server::start(&base);

    let send = |record: Value| server.bearing(&reporter).commit(json!([record]));
    send(application("shop", "set(pay@1, web@1)")).ok();
    send(application("new", "web@1")).ok();
    send(application("shop", "web@1")).fails(403, "only a deployer or an administrator");
    send(json!({"type": "application", "name": "shop", "retract": true})).fails(403, "only a deployer");
    base.run(&format!("upgrade pay@1 pay@2 --token {reporter}")).exits(2);
    base.run(&format!("upgrade pay@1 pay@2 --token {deployer}")).exits(0);
    base.run(&format!("upgrade pay@2 pay@3 --token {old}")).exits(0);
}

#[test]
fn a_token_with_limits_writes_only_about_its_applications_and_properties() {
    let base = shop("");
    put(&base, &["type: property, name: pci", "type: application, name: acme/eu, combination: [web@1, pay@1, tax]"]);
    base.run("token create eyes --role reader --application acme").exits(2).says("limit a reader by its tenant");
    let secret = token(&base, "default --role deployer --application acme --property tests");
    let reporter = token(&base, "ci --role reporter --application acme");
    let server = Server::start(&base);
    server
        .bearing(&reporter)
        .commit(json!([application("acme/twin", "set(web@1, pay@1)")]))
        .fails(403, "a deployer can");
    for (record, status) in [
        (result("set(web@1, pay@1, tax)", "tests", "passed"), 200),
        (result("set(web@1, tax)", "tests", "passed"), 200),
        (result("set(web@1, tax)", "pci", "passed"), 403),
        (result("set(web@1, pay@1)", "tests", "passed"), 403),
        (result("set(web@1, pay@1, tax, more)", "tests", "passed"), 403),
        (application("shop", "tax"), 403),
        (application("acme-labs", "tax"), 403),
        (json!({"type": "event", "id": "1", "name": "ship"}), 403),
        (application("acme/eu", "other"), 200),
        (result("set(web@1, pay@1, tax)", "tests", "failed"), 200),
    ] {
        assert_eq!(server.bearing(&secret).commit(json!([record])).status, status, "{record}");
    }
}

#[test]
fn a_token_stops_working_when_it_expires() {
    let base = shop("");
    let [short, long] =
        ["short --expires 3s", "long --expires 90d"].map(|grant| token(&base, &format!("{grant} --role reader")));
    base.run("token create past --role reader --expires 0s").exits(2).says("expired already");
    let server = Server::start(&base);
    let answer =
        eventually("the end", || Some(server.bearing(&short).get("/v1/status")).filter(|answer| answer.status != 200));
    answer.fails(401, "this token expired at");
    server.bearing(&long).get("/v1/status").ok();
}
