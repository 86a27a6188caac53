//! Export, restore, compaction, and bases that earlier releases wrote.

use serde_json::{Value, json};

use super::harness::{Http, Server, column, fleet, result};
use crate::algebra::{cells_of, histories};
use crate::support::{Sandbox, project};

fn served_history(number: usize) -> (Sandbox, Server, histories::History) {
    let (sandbox, history) = (Sandbox::new(), histories::all().swap_remove(number));
    let server = Server::start(&sandbox);
    history.steps.iter().for_each(|(records, _)| drop(server.commit(json!(records)).ok()));
    (sandbox, server, history)
}

fn assert_holds_from(http: &Http, history: &histories::History, first: usize) {
    for (revision, (_, expected)) in (1..).zip(&history.steps).skip(first - 1) {
        assert_eq!(cells_of(&http.all(&format!("/v1/status?all=true&at={revision}")).into()), *expected, "{revision}");
    }
}

#[test]
fn a_restored_base_has_the_same_records_history_and_revisions() {
    let (sandbox, server, history) = served_history(5);
    sandbox.run("export backup.jsonl").exits(0);
    let backup = std::fs::read_to_string(sandbox.path("backup.jsonl")).unwrap();
    let (embedded, served) = (Sandbox::new(), Sandbox::new());
    embedded.pipe("restore -", &format!("\u{feff}{}\r\n", backup.replace('\n', "\r\n"))).exits(0);
    let copies = [Server::start(&embedded), Server::start(&served)];
    served.write("backup.jsonl", &backup).run("restore backup.jsonl").exits(0);
    for copy in &copies {
        assert_holds_from(copy, &history, 1);
        assert_eq!(copy.all("/v1/history?"), server.all("/v1/history?"));
        assert_eq!(copy.get("/v1/export").text, backup);
        assert_eq!(copy.commit(fleet(0)).ok()["revision"], history.steps.len() + 1);
    }
    sandbox.run("restore backup.jsonl").exits(2).says("restore into an empty one");
}

#[test]
fn a_damaged_export_restores_nothing() {
    let backup = Sandbox::with_shop().run("export").exits(0).out;
    let short = &backup[..backup.trim_end().rfind('\n').unwrap()];
    let sandbox = Sandbox::new();
    for (export, cause) in [
        (short.into(), "cut short, before the end of revision 1"),
        (backup.replacen("failed", "passed", 1), "fails its checksum"),
        (backup.replacen("\"last\":1", "\"last\":2", 1), "before the start of revision 2"),
        (backup.repeat(2), "more after the last revision"),
        (backup.replacen("export\":2", "export\":3", 1), "upgrade Corollary"),
        (result("a", "b", "passed").to_string(), "line 1 of the export: this is not the start of an export"),
    ] {
        sandbox.pipe("restore -", &export).exits(2).says(cause);
        sandbox.run("check acme/shop").exits(2);
    }
    sandbox.pipe("restore -", &backup).exits(0);
    sandbox.run("check acme/shop").exits(0);
}

#[test]
fn a_compaction_keeps_everything_from_its_horizon_and_answers_410_before_it() {
    for number in [2, 9, 17] {
        let (sandbox, mut server, history) = served_history(number);
        let (whole, last) = (server.all("/v1/history?"), history.steps.len());
        let cursor = server.get("/v1/history?limit=1").ok()["next"].take();
        let mut dropped = 0;
        for horizon in [2, last - 1, last] {
            let compacted = server.post("/v1/compact", json!({"horizon": horizon})).ok();
            assert_eq!((&compacted["horizon"], &compacted["revision"]), (&json!(horizon), &json!(last)));
            server = server.restart(&sandbox);
            assert_holds_from(&server, &history, horizon);

            let left = server.all("/v1/history?limit=7");
            dropped += compacted["dropped"].as_u64().unwrap() as usize;
            let mut rows = whole.iter();
            // What an application replaced has gone with the history.
            let as_stored =
                |row: &Value| ["revision", "time", "author", "action", "record"].map(|field| row[field].clone());
            assert!(
                left.len() == whole.len() - dropped
                    && left.iter().all(|row| rows.any(|each| as_stored(each) == as_stored(row)))
            );
            for route in
                ["status?at", "check?target=x&at", "why?target=x&property=y&at", "history?since", "changes?since"]
            {
                server.get(&format!("/v1/{route}={}", horizon - 1)).fails(410, &format!("before revision {horizon}"));
            }
        }
        assert!(dropped > 0);
        server.get(&format!("/v1/history?cursor={}", cursor.as_str().unwrap())).fails(410, "compacted");
        let copy = Sandbox::new();
        copy.pipe("restore -", &server.get("/v1/export").text).exits(0);
        assert_holds_from(&Server::start(&copy), &history, last);
    }
}

#[test]
fn a_compaction_bounds_the_log_and_keeps_the_age_of_a_result() {
    let sandbox = Sandbox::new();
    let server = Server::start(&sandbox);
    let mut old_pass = result("core", "builds", "passed");
    old_pass["time"] = jiff::Timestamp::now().to_string().into();
    server.commit(fleet(1)).ok();
    server.commit(json!([result("core", "builds", "failed")])).ok();
    let proof = server.get("/v1/why?target=app-00000&property=builds").ok()["steps"].take();
    (0..30).for_each(|_| drop(server.commit(fleet(1000)).ok()));
    let before = server.get("/v1/export").text.len();
    sandbox.run("compact --keep 1h").exits(0).prints("0 records dropped");
    sandbox.run("compact --keep 0s").exits(0).prints("from revision 32 to 32");
    assert!(server.get("/v1/export").text.len() < before / 20);

    let server = server.restart(&sandbox);
    assert_eq!(server.commit(json!([old_pass])).ok()["notices"][0]["kind"], "older-result");
    assert_eq!(server.get("/v1/why?target=app-00000&property=builds").ok()["steps"], proof);
    server.post("/v1/compact", json!({"horizon": 99})).fails(404, "no revision 99");
    server.post("/v1/compact", json!({})).fails(400, "either");
}

/// The fixtures are never written again: each stands for what its release left on users' disks.
#[test]
fn the_base_and_the_export_of_format_1_open_whole() {
    let fixture = |name: &str| project(&format!("tests/data/format-1/{name}"));
    let expected: Value = serde_json::from_slice(&std::fs::read(fixture("expected.json")).unwrap()).unwrap();
    let (stored, exported) = (Sandbox::new(), Sandbox::new());
    assert!(
        std::process::Command::new("cp")
            .arg("-r")
            .arg(fixture("base"))
            .arg(stored.path(".corollary"))
            .status()
            .unwrap()
            .success()
    );
    exported.run(&format!("restore '{}'", fixture("export.jsonl"))).exits(0);
    std::fs::copy(fixture("base/tokens.json"), exported.path(".corollary/tokens.json")).unwrap();

    for sandbox in [stored, exported] {
        let server = Server::start(&sandbox);
        server.get("/v1/status").fails(401, "token");
        let admin = server.bearing(expected["token"].as_str().unwrap());
        for (path, items) in expected["answers"].as_object().unwrap() {
            let rows = admin.all(path);
            // A later release may add fields.
            for field in items[0].as_object().unwrap().keys() {
                assert_eq!(column(&rows, field), column(items.as_array().unwrap(), field), "{path}");
            }
        }
        let headers = [super::harness::JSON, ("idempotency-key", "kept")];
        admin.send("POST /v1/transactions", &headers, "[]").fails(422, "was used for other records");
        assert_eq!(admin.commit(fleet(1)).ok()["revision"], 6);
    }
}
