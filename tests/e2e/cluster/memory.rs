//! What does not fit on a node.

use itertools::Itertools;
use serde_json::Value;

use super::{Node, eventually, serve, until};
use crate::service::harness::{Server, application};
use crate::support::Sandbox;

fn small_node(sandbox: &Sandbox) -> Node {
    Node::with(sandbox, "--listen 127.0.0.1:0 --memory 70")
}

/// Even half of them are too much for a small node.
fn wide_applications() -> Value {
    let wide = |n| format!("set({})", (0..100).map(|part| format!("c{}", n % 900 + part * (1 + n / 900))).join(", "));
    (0..15_000).map(|n| application(&format!("wide-{n}"), &wide(n))).collect()
}

fn after_a_rebuild(server: &Server, states: &[&str]) -> Value {
    eventually("a rebuild", || Some(until(server, true, states)).filter(|status| status["rebuilds"] != 0))
}

#[test]
fn a_transaction_or_a_restore_that_does_not_fit_is_not_stored() {
    let (sandbox, source) = (Sandbox::new(), Sandbox::new());
    source.load(&wide_applications().to_string()).exits(0);
    source.run("export backup").exits(0);
    let nodes = [small_node(&sandbox)];
    let server = serve(&sandbox, &nodes, "");
    sandbox.run(&format!("restore '{}'", source.path("backup").display())).exits(2).says("try again");
    let status = after_a_rebuild(&server, &["in-use"]);
    assert!(status["last_cause"].as_str().unwrap().ends_with("needs more than its 70 MiB of memory"), "{status}");

    server.commit(wide_applications()).fails(503, "replay its log");
    assert_eq!(sandbox.revision(), 0);
    sandbox.load("- {type: component, name: small}").exits(0);
}

#[test]
fn a_rule_set_that_does_not_fit_is_stopped_and_the_base_goes_on() {
    let sandbox = Sandbox::with_shop();
    // Of two small nodes, either could run out first.
    let nodes = [small_node(&sandbox), Node::start(&sandbox)];
    let server = serve(&sandbox, &nodes, "--min-nodes 2");
    let rules = r#"
        .decl n(x: number)
        .decl pair(a: number, b: number)
        .decl deny(application: symbol, reason: symbol)
        n(x) :- x = range(0, 4000).
        pair(a, b) :- n(a), n(b).
        deny("acme/shop", "never") :- pair(-1, _).
    "#;
    sandbox.write("large.dl", rules).run("load large.dl").exits(0);
    sandbox.run("check acme/shop").exits(3).prints("it does not fit in a node's 70 MiB of memory");
    sandbox.run("rules remove large").exits(0);
    sandbox.run("check acme/shop").exits(0);
    assert_eq!(until(&server, true, &["in-use"; 2])["rebuilds"], 0);
}

#[test]
fn a_node_that_is_too_small_for_its_share_is_left_out() {
    let sandbox = Sandbox::new();
    sandbox.load(&wide_applications().to_string()).exits(0);
    let nodes = [small_node(&sandbox), Node::start(&sandbox)];
    let server = serve(&sandbox, &nodes, "");
    let status = after_a_rebuild(&server, &["idle", "in-use"]);
    assert_eq!(status["items"][0]["problem"], "it needs more than its 70 MiB of memory");
}
