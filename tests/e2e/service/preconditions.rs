//! Transactions that say what their sender read, and those that replace a source's verdicts.

use serde_json::{Value, json};

use super::harness::{Answer, Http, Server, application, fleet, result, token};
use crate::support::Sandbox;

fn send(http: &Http, transaction: Value) -> Answer {
    let media_type = ("content-type", "application/vnd.corollary.transaction+json");
    http.send("POST /v1/transactions", &[media_type], &transaction.to_string())
}

#[test]
fn each_precondition_holds_until_what_it_names_changes() {
    let sandbox = Sandbox::new();
    let server = Server::start(&sandbox);
    server.commit(fleet(2)).ok();
    let digest = server.get("/v1/documents?kind=note").ok()["digest"].take();
    let note = json!({"type": "document", "kind": "note", "name": "a", "text": "b"});
    let upgraded = |name| application(name, "set(core, other)");
    let cases = [
        (json!({"live": application("app-00000", "set(c0, core)")}), upgraded("app-00000"), "has changed"),
        (json!({"absent": {"type": "application", "name": "new"}}), upgraded("new"), "there is now a record"),
        (json!({"application": {"name": "app-00001", "combination": ["c1", "core"]}}), upgraded("app-00001"), "is now"),
        (json!({"documents": {"kind": "note", "digest": digest}}), note, "have changed"),
        (json!({"revision": 5}), upgraded("newer"), "at revision 6, not 5"),
    ];
    for (revision, (precondition, change, refusal)) in (2..).zip(cases) {
        let with = |record: Value| send(&server, json!({"records": [record], "preconditions": [precondition]}));
        assert_eq!(with(change).ok()["revision"], revision);
        with(result("core", "builds", "failed")).fails(412, refusal);
    }
    assert_eq!(sandbox.cell("core", "builds"), "unknown");
    send(&server, json!({"records": [], "precondition": []})).fails(400, "unknown field `precondition`");
}

#[test]
fn of_two_writers_who_read_one_revision_only_the_first_stores() {
    let shop = Sandbox::with_shop();
    let load = |name: &str| shop.pipe("load - --if-revision 1", &application(name, "cart").to_string()).code;
    for is_served in [false, true] {
        let _server = is_served.then(|| Server::start(&shop));
        let mut codes = std::thread::scope(|scope| {
            ["one", "two"].map(|name| scope.spawn(move || load(name))).map(|writer| writer.join().unwrap())
        });
        codes.sort_unstable();
        assert_eq!((codes, shop.revision()), (if is_served { [2, 2] } else { [0, 2] }, 2));
    }
}

#[test]
fn replacing_verdicts_retracts_the_others_of_that_source_and_combination_alone() {
    let sandbox = Sandbox::new();
    let from = |source: &str, combination, property, status| {
        let mut record = result(combination, property, status);
        record["source"] = source.into();
        record
    };
    let mut records = Vec::from(["p", "q", "r", "s"].map(|name| json!({"type": "property", "name": name})));
    records.extend([from("ci", "a", "p", "passed"), from("ci", "a", "q", "passed"), from("ci", "a", "r", "failed")]);
    records.extend([from("other", "a", "s", "passed"), from("ci", "b", "q", "passed")]);
    sandbox.load(&json!(records).to_string()).exits(0);
    let secret = token(&sandbox, "ci --role reporter");
    let server = Server::start(&sandbox);
    let statuses = |http: &Http| {
        let rows = http.all("/v1/status?all=true");
        String::from_iter(rows.iter().map(|row| &row["status"].as_str().unwrap()[..1]))
    };
    let replace = |verdicts: Value| {
        send(&server.bearing(&secret), json!({"records": [from("ci", "a", "p", "failed")], "replace": [verdicts]}))
    };

    replace(json!({"source": "other", "combination": "a"})).fails(403, "reports as the source `ci`");
    replace(json!({"source": "ci", "property": "typo"})).fails(400, "unknown property `typo`");
    replace(json!({"source": "ci"})).fails(400, "give their `combination` or their `property`");
    replace(json!({"source": "ci", "combination": "a", "keep_failures": true})).ok();
    assert_eq!(statuses(&server.bearing(&secret)), "fufpupuu");
    replace(json!({"source": "ci", "combination": "a"})).ok();
    assert_eq!(statuses(&server.restart(&sandbox).bearing(&secret)), "fuupupuu");
}
