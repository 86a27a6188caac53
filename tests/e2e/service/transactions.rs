//! Writing and reading over HTTP.

use std::sync::atomic::{AtomicBool, Ordering};

use itertools::Itertools;
use serde_json::{Value, json};

use super::harness::{Http, JSON, NDJSON, Server, application, column, fleet, result};
use crate::algebra::{cells_of, histories};
use crate::support::Sandbox;

#[test]
fn every_history_holds_for_concurrent_readers() {
    for history in histories::all() {
        let sandbox = Sandbox::new();
        let (server, is_done) = (Server::start(&sandbox), AtomicBool::new(false));
        let read = |query: &str| {
            let page = server.get(&format!("/v1/status?all=true&limit=10000{query}")).ok();
            let revision = page["revision"].as_u64().unwrap() as usize;
            let expected = revision.checked_sub(1).map(|step| history.steps[step].1.clone()).unwrap_or_default();
            assert_eq!(cells_of(&page["items"]), expected, "{} at {revision}", history.name);
            revision
        };
        std::thread::scope(|scope| {
            for _ in 0..2 {
                scope.spawn(|| {
                    assert!(
                        std::iter::repeat_with(|| read(""))
                            .take_while(|_| !is_done.load(Ordering::Relaxed))
                            .is_sorted()
                    )
                });
            }
            let writer = scope.spawn(|| {
                for (step, (records, _)) in history.steps.iter().enumerate() {
                    let lines = records.iter().join("\n");
                    assert_eq!(server.send("POST /v1/transactions", &[NDJSON], &lines).ok()["revision"], step + 1);
                    assert_eq!(read(""), step + 1);
                }
            });
            let written = writer.join();
            is_done.store(true, Ordering::Relaxed);
            written.unwrap();
        });
        for revision in [3, 4, 7, 1, 0].map(|revision| history.steps.len().min(revision)) {
            assert_eq!(read(&format!("&at={revision}")), revision);
        }
    }
}

fn keyed(http: &Http, key: &str, records: &str) -> super::harness::Answer {
    http.send("POST /v1/transactions", &[JSON, ("idempotency-key", key)], records)
}

#[test]
fn a_key_applies_its_transaction_once_across_restarts_and_compactions() {
    let sandbox = Sandbox::new();
    let mut server = Server::start(&sandbox);
    server.commit(fleet(3)).ok();
    let failure = json!([result("core", "builds", "failed")]);
    let first = keyed(&server, "run-1", &failure.to_string()).ok();
    assert_eq!(first, json!({"revision": 2, "changed": 3, "notices": []}));
    server.commit(json!([result("core", "builds", "passed")])).ok();

    for step in ["at once", "after a restart", "after a compaction"] {
        if step == "after a compaction" {
            assert_eq!(server.post("/v1/compact", json!({"horizon": 3})).ok()["horizon"], 3);
        }
        if step != "at once" {
            server = server.restart(&sandbox);
        }
        assert_eq!(keyed(&server, "run-1", &format!("{failure:#}")).ok(), first, "{step}");
        keyed(&server, "run-1", "[]").fails(422, "was used for other records, in revision 2");
        let page = server.get("/v1/status?target=core").ok();
        assert_eq!((&page["revision"], &page["items"][0]["status"]), (&json!(3), &json!("passed")), "{step}");
    }
}

#[test]
fn simultaneous_repeats_are_applied_once_and_a_refusal_uses_no_key() {
    let sandbox = Sandbox::new();
    let server = Server::start(&sandbox);
    let records = json!([result("core", "builds", "failed")]).to_string();
    keyed(&server, "key-0", &records).fails(422, "unknown property");
    server.commit(fleet(200)).ok();
    let revisions: Vec<Value> = std::thread::scope(|scope| {
        let (server, records) = (&server, &records);
        let senders = (0..32).map(|n| scope.spawn(move || keyed(server, &format!("key-{}", n % 4), records).ok()));
        senders.collect_vec().into_iter().map(|sender| sender.join().unwrap()["revision"].take()).collect()
    });
    assert!(revisions.chunks(4).all_equal());
    assert_eq!(revisions[..4].iter().filter_map(Value::as_u64).sorted().collect_vec(), [2, 3, 4, 5]);
}

#[test]
fn a_refusal_names_each_line_and_stores_nothing() {
    let sandbox = Sandbox::with_shop();
    let server = Server::start(&sandbox);
    let send = |second: Value| {
        server.send("POST /v1/transactions", &[NDJSON], &format!("{}\n\n{second}\n", application("new", "a")))
    };
    let problem = send(result("a", "bulids", "passed")).fails(422, "did you mean `builds`?");
    assert_eq!((&problem["problems"][0]["record"], &problem["problems"][0]["line"]), (&json!(1), &json!(3)));
    send(result("a", "builds", "pased")).fails(400, "line 3: in `status`: unknown status `pased`");
    server.send("POST /v1/transactions", &[("content-type", "text/plain")], "[]").fails(415, "application/x-ndjson");
    server.send("POST /v1/transactions?dry_run=true", &[JSON], "[]").fails(400, "no query");
    server.get("/v1/status?target=new").fails(404, "neither an application");
    assert_eq!(server.get("/v1/status?target=&property=").ok()["revision"], 1);
}

#[test]
fn a_gate_takes_no_mistyped_or_empty_parameter_for_an_absent_one() {
    let sandbox = Sandbox::with_shop();
    let server = Server::start(&sandbox);
    assert_eq!(server.get("/v1/check?target=acme/shop").ok()["decision"], "passed");
    for (query, status) in [
        ("observd=true", 400),
        ("observed=", 400),
        ("expect=", 400),
        ("property=", 400),
        ("expect=a", 409),
        ("at=2", 404),
        ("at=", 400),
        ("wait=-1", 400),
    ] {
        let answer = server.get(&format!("/v1/check?target=acme/shop&{query}"));
        assert_eq!(answer.status, status, "{query}: {}", answer.text);
    }
    server.get("/v1/status?at=").fails(400, "`at` has no value");
    server.get("/v1/nothing").fails(404, "no such route");
    server.get("/v1/transactions").fails(405, "method");
}

#[test]
fn a_cursor_outlives_later_writes() {
    let sandbox = Sandbox::new();
    let server = Server::start(&sandbox);
    server.commit(fleet(1500)).ok();
    let first = server.get("/v1/status").ok();
    assert_eq!(first["items"].as_array().unwrap().len(), 1000);
    let last_seen = json!({"type": "application", "name": "app-00999", "retract": true});
    server.commit(json!([application("aaa", "a"), application("zzz", "z"), last_seen])).ok();

    let names = |query: &str| {
        let page = server.get(&format!("/v1/status?cursor={}{query}", first["next"].as_str().unwrap())).ok();
        (page["revision"].clone(), column(page["items"].as_array().unwrap(), "application"), page["next"].clone())
    };
    let rest = (1000..1500).map(|n| json!(format!("app-{n:05}"))).collect_vec();
    assert_eq!(names(""), (json!(2), [&rest[..], &[json!("zzz")]].concat(), Value::Null));
    assert_eq!(names("&at=1"), (json!(1), rest, Value::Null));
    server.get("/v1/status?cursor=nonsense").fails(400, "cursor");
}
