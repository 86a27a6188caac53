//! The web page's files, the questions that it alone asks, and its tests in a browser.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};

use crate::service::harness::{Server, column, fleet, result, token};
use crate::support::{CommandOutput, Sandbox, binary, project};

fn files_in(folder: &Path) -> Vec<PathBuf> {
    let paths = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { files_in(&path) } else { vec![path] }).collect()
}

#[test]
fn every_file_of_the_page_is_served_without_a_token_under_a_strict_policy() {
    let sandbox = Sandbox::new();
    token(&sandbox, "root --role admin");
    let (server, root) = (Server::start(&sandbox), PathBuf::from(project("server")));
    for file in files_in(&root.join("web")) {
        let path = format!("/{}", file.strip_prefix(&root).unwrap().display()).replace("web/index.html", "");
        let answer = server.get(&path);
        assert!(answer.status == 200 && answer.text == std::fs::read_to_string(&file).unwrap(), "{path}");
        let header = |name: &str| answer.headers[name].to_str().unwrap();
        let policy = header("content-security-policy");
        assert!(policy.starts_with("default-src 'none'") && !policy.contains("unsafe"), "{policy}");
        let again = |tag| server.send(&format!("GET {path}"), &[("if-none-match", tag)], "").status;
        assert_eq!([again(header("etag")), again("\"older\"")], [304, 200]);
    }
    server.get("/web/absent.js").fails(404, "no such route");
    server.send("POST /", &[], "").fails(405, "another method");
}

#[test]
fn the_matrix_agrees_with_the_statuses_the_summary_and_the_gates() {
    let sandbox = Sandbox::with_shop();
    sandbox.run(&format!("load '{}'", project("datasets/security"))).exits(0);
    let server = Server::start(&sandbox);
    server
        .commit(json!([
            {"type": "waiver", "application": "globex/catalog", "property": "deadlock-free", "reason": "later", "expires": "2999-01-01T00:00:00Z"},
            {"type": "application", "name": "ungated", "combination": "cart", "requires": []},
        ]))
        .ok();
    let (rows, mut waived) = (server.all("/v1/applications?gates=true&limit=2"), Vec::new());
    for row in &rows {
        let name = row["application"].as_str().unwrap();
        let (cells, statuses) = (row["cells"].as_array().unwrap(), server.all(&format!("/v1/status?target={name}")));
        for field in ["property", "status", "basis"] {
            assert_eq!(column(cells, field), column(&statuses, field), "{name}");
        }
        let gate: Value = serde_json::from_str(&server.get(&format!("/v1/check?target={name}")).text).unwrap();
        assert_eq!(row["decision"], gate["decision"], "{name}");
        waived.extend(cells.iter().filter(|cell| cell["waived"] == true).map(|cell| json!([name, cell["property"]])));
    }
    // A policy denies `acme/shop`, whose cells all pass.
    let decisions = json!(["passed", "failed", "passed", "failed", "failed", "conflict", null]);
    assert_eq!(json!(column(&rows, "decision")), decisions);
    assert_eq!(waived, [json!(["globex/catalog", "deadlock-free"])]);
    let totals = &server.get("/v1/applications?totals=true&limit=1").ok()["totals"];
    assert_eq!([&totals["rows"], &totals["properties"]], [&json!(7), &server.get("/v1/summary").ok()["items"]]);
}

#[test]
fn the_matrix_is_filtered_by_name_tenant_component_status_and_basis() {
    let sandbox = Sandbox::with_shop();
    let server = Server::start(&sandbox);
    for (filter, names) in [
        ("search=SHOP+glo", json!(["globex/shop"])),
        ("tenant=acme", json!(["acme/eu/downloads", "acme/shop"])),
        ("tenant=acm", json!([])),
        ("component=db@2", json!(["globex/shop"])),
        ("component=db", json!([])),
        ("status=conflict&status=failed", json!(["globex/shop", "initech/shop"])),
        ("property=builds&status=passed&basis=derived", json!(["acme/eu/downloads"])),
    ] {
        let page = server.get(&format!("/v1/applications?totals=true&{filter}")).ok();
        assert_eq!(json!(column(page["items"].as_array().unwrap(), "application")), names, "{filter}");
        assert_eq!(page["totals"]["rows"], names.as_array().unwrap().len(), "{filter}");
    }
    server.get("/v1/applications?property=bilds").fails(404, "builds");
}

#[test]
fn rows_that_lie_far_apart_are_paged_forwards_and_backwards() {
    let sandbox = Sandbox::new();
    let server = Server::start(&sandbox);
    server.commit(fleet(4200)).ok();
    server.commit([0, 7, 2047, 2048, 4199].map(|n| result(&format!("c{n}"), "builds", "failed")).into()).ok();
    let page = |cursor: &Value| {
        server.get(&format!("/v1/applications?status=failed&limit=2&cursor={}", cursor.as_str().unwrap())).ok()
    };
    let first = page(&json!(""));
    let second = page(&first["next"]);
    let third = page(&second["next"]);
    let names = [&first, &second, &third].map(|page| column(page["items"].as_array().unwrap(), "application"));
    assert_eq!(json!(names), json!([["app-00000", "app-00007"], ["app-02047", "app-02048"], ["app-04199"]]));
    assert!(first["previous"].is_null() && third["next"].is_null());
    assert_eq!([page(&second["previous"]), page(&third["previous"])], [first, second]);
}

#[test]
fn the_openapi_document_keeps_two_types_of_one_name_apart() {
    let sandbox = Sandbox::new();
    let document = Server::start(&sandbox).get("/openapi.json").ok();
    for (row, word) in [("CertificateRow", "valid"), ("RankedService", "best")] {
        let text = document["components"]["schemas"][row].to_string();
        let standing = text.split('"').find(|part| part.starts_with("#/") && part.ends_with("Standing")).unwrap();
        assert_eq!(document.pointer(&standing[1..]).unwrap()["enum"][0], word);
    }
}

#[test]
#[ignore = "needs Node.js, chromium, and `npm ci` in tests/browser"]
fn the_page_works_in_a_browser() {
    let mut command = Command::new("npm");
    command.arg("test").current_dir(project("tests/browser")).env("COROLLARY_TEST_BINARY", binary());
    let run = CommandOutput::of(&mut command, b"");
    assert_eq!(run.code, 0, "{}{}", run.out, run.err);
    println!("{}", run.out);
}
