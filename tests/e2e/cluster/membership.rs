//! Nodes that come and go, and what the server says of them.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use serde_json::json;

use super::{Node, addresses, eventually, nodes, serve, serve_command, serve_on_all, signal, until};
use crate::service::harness::{Http, Server, fleet, result};
use crate::support::Sandbox;

/// Returns once it listens, ready or not.
fn serve_early(sandbox: &Sandbox, nodes: &[Node], flags: &str) -> Server {
    let mut command = serve_command(sandbox, &addresses(nodes), flags);
    let child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    let url = || std::fs::read_to_string(sandbox.path(".corollary/server")).ok().filter(|url| !url.is_empty());
    Server { child, http: Http::new(eventually("a server", url).trim()) }
}

#[test]
fn they_start_in_any_order_and_too_few_nodes_give_no_answer() {
    let sandbox = Sandbox::with_shop();
    let mut nodes = nodes(&sandbox, 3);
    nodes.iter_mut().for_each(Node::kill);
    let mut server = serve_early(&sandbox, &nodes, "--min-nodes 2");
    nodes[2].restart(&sandbox);
    until(&server, false, &["down", "down", "idle"]);
    for refused in [server.get("/readyz"), server.get("/v1/check?target=acme/shop"), server.commit(fleet(1))] {
        assert_eq!(refused.headers["retry-after"], "1");
        refused.fails(503, "1 of 3 are up, and it needs 2");
    }
    server.get("/healthz").ok();
    sandbox.run("cluster").exits(0).prints("nothing listens there").prints("not ready: waiting for 2 of 3 nodes");

    nodes[0].restart(&sandbox);
    // A command waits.
    sandbox.run("check acme/shop").exits(0);
    assert_eq!(server.get("/readyz").ok(), json!({"status": "ok", "nodes": 3, "nodes_in_use": 2}));
    nodes[1].restart(&sandbox);
    until(&server, true, &["in-use"; 3]);
    server.until_metric("corollary_rebuilds_total 1");

    nodes[..2].iter().for_each(|node| signal(&node.child, "TERM"));
    assert!(nodes[0].child.wait().unwrap().success());
    until(&server, false, &["down", "down", "idle"]);
    server.until_metric("corollary_ready 0");
    server.until_metric(&format!(r#"corollary_node_up{{node="{}"}} 0"#, nodes[1].address));
    server.until_metric(&format!(r#"corollary_node_up{{node="{}"}} 1"#, nodes[2].address));
    server.until_metric(&format!(r#"corollary_node_rows{{node="{}"}} 0"#, nodes[2].address));
    // Nobody else gets the base meanwhile.
    sandbox.run("serve --listen 127.0.0.1:0").exits(2).says("already holds this base");
    assert_eq!(server.terminate(), Some(0));
}

#[test]
fn one_base_serves_on_any_number_of_nodes_and_each_holds_its_share() {
    let sandbox = Sandbox::new();
    sandbox.load(&fleet(3000).to_string()).exits(0);
    let nodes = nodes(&sandbox, 3);
    for count in [3, 1, 2] {
        let server = serve_on_all(&sandbox, &nodes[..count]);
        let status = if count == 1 { "passed" } else { "failed" };
        assert_eq!(server.commit(json!([result("core", "builds", status)])).ok()["changed"], 3000);
        let rows = eventually("shares", || {
            let shown = sandbox.run("cluster --format json").exits(0).json();
            let rows = Vec::from_iter(shown["items"].as_array()?.iter().filter_map(|node| node["rows"].as_u64()));
            let is_even = |own: &u64| *own > 3000 && own.abs_diff(rows[0]) < rows[0] / 5;
            rows.iter().all(is_even).then_some(rows)
        });
        assert_eq!(rows.len(), count);
    }
    assert_eq!(sandbox.cell("app-02999", "builds"), "failed/derived");
}

#[test]
fn a_watcher_and_a_waiting_gate_go_on_after_a_rebuild() {
    let sandbox = Sandbox::new();
    let mut nodes = nodes(&sandbox, 2);
    let server = serve(&sandbox, &nodes, "");
    server.commit(fleet(1)).ok();
    let start = |command| sandbox.command(command).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let [mut watcher, mut gate] = ["watch --since 1 --format jsonl", "check app-00000 --wait 3m"].map(start);
    server.until_metric("corollary_streams 2");
    nodes[0].kill();
    until(&server, true, &["down", "in-use"]);
    server.commit(json!([result("core", "builds", "failed")])).ok();

    assert_eq!(gate.wait().unwrap().code(), Some(1));
    let line = BufReader::new(watcher.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    watcher.kill().and_then(|()| watcher.wait()).unwrap();
    assert!(line.contains(r#""to":"failed""#), "{line}");
}
