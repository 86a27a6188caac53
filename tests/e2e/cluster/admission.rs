//! Who gets into a cluster, and what a bystander can see.

use std::io::Write;
use std::net::TcpStream;
use std::time::Duration;

use serde_json::json;

use super::relay::relay;
use super::{Node, SECRET, eventually, serve, serve_command, until};
use crate::service::harness::{JSON, Server, fleet};
use crate::support::{CommandOutput, Sandbox, binary};

#[test]
fn a_cluster_needs_a_secret_and_sensible_flags() {
    let sandbox = Sandbox::new();
    for command in ["node --listen 127.0.0.1:0", "serve --listen 127.0.0.1:0 --node 127.0.0.1:1"] {
        sandbox.run(command).exits(2).says("set COROLLARY_CLUSTER_SECRET");
        CommandOutput::of(sandbox.command(command).env(SECRET.0, "hunter2"), b"")
            .exits(2)
            .says("16 characters or more");
        sandbox.run(&format!("{command} --secret-file missing")).exits(2).says("cannot read missing");
    }
    for address in ["somewhere", "http://127.0.0.1:1", "127.0.0.1:0", ":1"] {
        sandbox.run(&format!("serve --node {address}")).exits(2).says("write it like");
    }
    sandbox.run("serve --node 127.0.0.1:1,127.0.0.1:1").exits(2).says("127.0.0.1:1 is given twice");
    sandbox.run("serve --node 127.0.0.1:1 --min-nodes 2").exits(2).says("only 1 node is given");
    assert!(!sandbox.path(".corollary").exists());
    sandbox.run("cluster").exits(2).says("no server holds");
    let _server = Server::start(&sandbox);
    sandbox.run("cluster").exits(0).prints("runs in one process");
}

#[test]
fn another_secret_another_build_and_another_program_are_refused_by_name() {
    let (sandbox, elsewhere) = (Sandbox::with_shop(), Sandbox::new());
    // A copy that this process wrote could be held open by another test's child, and then not be run.
    let copy = format!("cp '{}' other && echo >> other", binary().display());
    assert!(
        std::process::Command::new("sh").args(["-c", &copy]).current_dir(sandbox.path("")).status().unwrap().success()
    );
    // As PowerShell's `>` saves it.
    let secret = format!("\u{feff}{}\r\n", SECRET.1);
    sandbox.write("secret", Vec::from_iter(secret.encode_utf16().flat_map(u16::to_le_bytes)));
    let flags = "node --listen 127.0.0.1:0";
    let nodes = [
        Node::spawn(&sandbox, &mut sandbox.command(&format!("{flags} --secret-file secret"))),
        Node::spawn(&sandbox, sandbox.command(flags).env(SECRET.0, "another secret altogether")),
        Node::spawn(&sandbox, std::process::Command::new(sandbox.path("other")).args(flags.split(' ')).envs([SECRET])),
    ];
    let (web, alias) = (Server::start(&elsewhere), nodes[0].address.replace("127.0.0.1", "localhost"));
    let server = serve(&sandbox, &nodes, &format!("--node {} --node {alias}", web.address()));
    until(&server, true, &["in-use", "refused", "refused", "refused", "idle"]);

    let shown = sandbox.run("cluster").exits(0).prints("ready on 1 of 5 nodes").prints("it has another secret");
    shown.prints("run the same file everywhere").prints("is not a node of Corollary").prints("are the same node");
    sandbox.run("check acme/shop").exits(0);
    let log = std::fs::read_to_string(sandbox.path("nodes.log")).unwrap();
    assert!(log.contains("it has another secret") && log.contains("it is build"), "{log}");
    assert!(log.lines().count() < 10 && !log.contains(SECRET.1), "{log}");
}

#[test]
fn a_crowd_of_strangers_disturbs_nothing_even_on_a_slow_link() {
    let sandbox = Sandbox::with_shop();
    let node = Node::start(&sandbox);
    let (address, _) = relay(node.address.clone(), Duration::from_millis(20));
    let server = Server::spawn(&sandbox, serve_command(&sandbox, &[&address], ""));
    let connect = || TcpStream::connect(&node.address).unwrap();
    let mut browser = connect();
    browser.write_all(b"GET / HTTP/1.1\r\nHost: node\r\n\r\n").unwrap();
    assert!(std::io::read_to_string(browser).unwrap().contains("a compute node of Corollary"));

    // The gates open links while the strangers come.
    std::thread::scope(|scope| {
        for _ in 0..50 {
            scope.spawn(|| assert_eq!(server.get("/v1/check?target=acme/shop").ok()["decision"], "passed"));
        }
        let mut random = fastrand::Rng::with_seed(1);
        let stranger = |number: usize| {
            let (mut stranger, noise) = (connect(), Vec::from_iter((0..number % 9).map(|_| random.u8(..))));
            let _ = stranger.write_all(&[&b"corollary/1\n"[..12 * (number % 2)], &noise].concat());
            stranger
        };
        drop(Vec::from_iter((0..400).map(stranger)));
    });
    assert_eq!(until(&server, true, &["in-use"])["rebuilds"], 0);
}

#[test]
fn the_wire_shows_neither_the_secret_nor_a_name_and_a_changed_byte_is_noticed() {
    let sandbox = Sandbox::new();
    let node = Node::start(&sandbox);
    let (address, tap) = relay(node.address.clone(), Duration::ZERO);
    let server = Server::spawn(&sandbox, serve_command(&sandbox, &[&address], ""));
    server.commit(fleet(1000)).ok();
    // The node makes these texts, so they must have crossed the wire.
    sandbox.write("shout.dl", ".decl shout(text: symbol)\nshout(cat(a, \"!\")) :- application(a, _).");
    sandbox.run("load shout.dl").exits(0);
    sandbox.run("query shout").exits(0).prints("app-00999!");
    let seen = String::from_utf8_lossy(&tap.lock().unwrap().seen).into_owned();
    assert!(seen.contains("corollary/1") && seen.len() > 50_000);
    assert!(![SECRET.1, "app-00", "shout"].iter().any(|text| seen.contains(text)));

    tap.lock().unwrap().spoil = true;
    server.commit(fleet(3000)).fails(503, "replay its log");
    eventually("the write", || {
        server.attempt("POST /v1/transactions", &[JSON], &fleet(3000).to_string()).ok().filter(|own| own.status == 200)
    });
    assert_eq!(server.get("/v1/status?target=app-02999").ok()["revision"], json!(3));
}
