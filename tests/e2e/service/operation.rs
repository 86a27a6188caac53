//! Health, metrics, logs, stopping, limits and the OpenAPI document.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;
use std::process::Command;

use serde_json::{Value, json};

use super::harness::{Server, fleet, token};
use crate::support::{CommandOutput, Sandbox, project};

#[test]
fn a_server_reports_on_itself_and_stops_cleanly() {
    let sandbox = Sandbox::new();
    let mut server = Server::start(&sandbox);
    assert_eq!(
        [server.get("/healthz").ok(), server.get("/readyz").ok()],
        [json!({"status": "ok"}), json!({"status": "ok"})]
    );
    server.commit(fleet(3)).ok();
    server.get("/v1/check?target=nobody").fails(404, "nobody");
    let metrics = server.get("/metrics").text;
    for line in [
        "corollary_revision 1",
        "corollary_applications 3",
        "corollary_transactions_total 1",
        "corollary_queued_transactions 0",
        r#"corollary_http_requests_total{method="GET",route="/v1/check",status="404"} 1"#,
    ] {
        assert!(metrics.lines().any(|each| each == line), "{line} in {metrics}");
    }

    let (mut stream, http) = (server.events("", &[]), server.http.clone());
    let gate = std::thread::spawn(move || http.get("/v1/check?target=app-00000&wait=100"));
    server.until_metric("corollary_streams 2");
    assert_eq!(server.terminate(), Some(0));
    assert!(stream.any(|(_, data)| data["status"] == 503));
    gate.join().unwrap().fails(503, "stopping");

    let log = std::fs::read_to_string(sandbox.path("server.log")).unwrap();
    let log: Vec<Value> = log.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(log.iter().any(|line| line["route"] == "/v1/transactions" && line["status"] == 200));
    assert_eq!((&log[log.len() - 1]["message"], sandbox.revision()), (&json!("stopped"), 1));
}

/// Sends the start of a transaction, and no more.
fn begin_upload(server: &Server, length: usize, sent: usize) -> TcpStream {
    let mut socket = TcpStream::connect(server.address()).unwrap();
    let head = format!(
        "POST /v1/transactions HTTP/1.1\r\nhost: localhost\r\ncontent-type: application/json\r\ncontent-length: {length}"
    );
    write!(socket, "{head}\r\n\r\n{}", " ".repeat(sent)).unwrap();
    socket
}

fn status_line(socket: TcpStream) -> String {
    BufReader::new(socket).lines().next().unwrap().unwrap()
}

#[test]
fn limits_on_bodies_memory_and_time_are_answered_with_413_429_and_503() {
    let sandbox = Sandbox::new();
    let server = Server::with(&sandbox, "--max-body 1");
    assert_eq!(status_line(begin_upload(&server, (1 << 20) + 1, 0)), "HTTP/1.1 413 Payload Too Large");
    sandbox.load(&fleet(20_000).to_string()).exits(2).says("--max-body");

    // The bodies of two uploads that never end fill the memory for bodies.
    // An upload can be the one that is refused, if its last bytes meet the small body.
    let attempt = |pause: u32| {
        let uploads = [(); 2].map(|()| begin_upload(&server, 1 << 20, (1 << 20) - 1));
        std::thread::sleep(std::time::Duration::from_millis(10_u64 << pause));
        Some((server.commit(fleet(0)), uploads)).filter(|(answer, _)| answer.status != 200)
    };
    let (refused, uploads) = (0..10).find_map(attempt).unwrap();
    assert_eq!(refused.headers["retry-after"], "1");
    refused.fails(429, "too many large bodies");
    drop(uploads);
    sandbox.load(&fleet(1).to_string()).exits(0);

    drop(server);
    let server = Server::with(&sandbox, "--timeout 100ms");
    assert_eq!(status_line(begin_upload(&server, 10, 1)), "HTTP/1.1 503 Service Unavailable");
}

#[test]
#[ignore = "needs schemathesis"]
fn schemathesis_finds_no_server_error_and_no_departure_from_the_document() {
    let sandbox = Sandbox::with_shop();
    let secret = token(&sandbox, "root --role admin");
    let server = Server::start(&sandbox);
    let mut command = Command::new("schemathesis");
    command.current_dir(sandbox.path("")).args(["--config-file", &project("tests/schemathesis.toml"), "run"]);
    command.arg(format!("{}/openapi.json", server.url)).args(["--header", &format!("Authorization: Bearer {secret}")]);
    let run = CommandOutput::of(&mut command, b"");
    assert_eq!(run.code, 0, "{}{}", run.out, run.err);
    println!("{}", run.out);
    assert!(
        server.bearing(&secret).get("/v1/summary").ok()["revision"].as_u64() > Some(1),
        "no transaction was accepted"
    );
}
