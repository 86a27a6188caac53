//! Cuts and delays the links of a cluster under load, in network namespaces that the test makes and removes.

use std::process::Command;
use std::time::Duration;

use super::load::Load;
use super::{Node, SECRET, serve, until};
use crate::support::{CommandOutput, Sandbox, binary};

/// Set for the copy of the test that runs in the server's namespace. It has the prefix of the namespaces' names.
const PREFIX: &str = "COROLLARY_TEST_NAMESPACES";
const NODES: std::ops::Range<usize> = 0..3;

fn ip(arguments: &str) -> String {
    CommandOutput::of(Command::new("ip").args(arguments.split(' ')), b"").exits(0).out
}

/// Of a block that is kept for documentation. No namespace has a way out.
fn address(node: usize) -> String {
    format!("192.0.2.{}", 10 + node)
}

struct Namespaces(Vec<String>);

impl Drop for Namespaces {
    fn drop(&mut self) {
        self.0.iter().for_each(|name| drop(Command::new("ip").args(["netns", "delete", name]).status()));
    }
}

/// A bridge in the server's namespace, and a cable from it to each node's.
fn wire(prefix: &str) -> Namespaces {
    let all = Namespaces(NODES.map(|node| format!("{prefix}-{node}")).chain([prefix.into()]).collect());
    for name in &all.0 {
        ip(&format!("netns add {name}"));
        ip(&format!("-n {name} link set dev lo up"));
    }
    ip(&format!("-n {prefix} link add name hub up type bridge"));
    ip(&format!("-n {prefix} address add 192.0.2.1/24 dev hub"));
    for node in NODES {
        ip(&format!(
            "-n {prefix} link add name port{node} up master hub type veth peer name cable netns {prefix}-{node}"
        ));
        ip(&format!("-n {prefix}-{node} address add {}/24 dev cable", address(node)));
        ip(&format!("-n {prefix}-{node} link set dev cable up"));
    }
    all
}

#[test]
#[ignore = "needs iproute2, and the right to make network namespaces"]
fn every_answer_is_one_machines_while_links_between_namespaces_are_cut_and_delayed() {
    if let Ok(prefix) = std::env::var(PREFIX) {
        return cut_and_delay(&prefix);
    }
    let (prefix, mut inside) = (format!("corollary-test-{}", std::process::id()), Command::new("ip"));
    let _namespaces = wire(&prefix);
    inside.args(["netns", "exec", &prefix]).arg(std::env::current_exe().unwrap()).env(PREFIX, &prefix);
    CommandOutput::of(inside.args(["--ignored", "cluster::network::"]), b"").exits(0).prints("1 passed");
}

fn cut_and_delay(prefix: &str) {
    let sandbox = Sandbox::new();
    let nodes = Vec::from_iter(NODES.map(|node| {
        let mut command = Command::new("ip");
        command.args(["netns", "exec", &format!("{prefix}-{node}")]).arg(binary()).envs([SECRET]);
        Node::spawn(&sandbox, command.args(["node", "--workers", "1", "--listen", &format!("{}:7879", address(node))]))
    }));
    let server = serve(&sandbox, &nodes, "");
    Load::endure(&server, |load| {
        let recovers = |states: [&str; 3]| {
            until(&server, true, &states);
            load.goes_on();
            server.get("/v1/cluster").ok()
        };
        let rebuilds = recovers(["in-use"; 3])["rebuilds"].clone();
        // Packets queue behind a narrow bucket, which delays them on kernels that have no `netem` too.
        let shape = |rule: &str| ip(&format!("netns exec {prefix}-1 tc qdisc {rule}"));
        shape("add dev cable root tbf rate 400kbit burst 2k latency 500ms");
        load.goes_on();
        let counts = ip(&format!("netns exec {prefix}-1 tc -s qdisc show dev cable"));
        assert!(counts.contains("overlimits") && !counts.contains("overlimits 0 "), "nothing was held up: {counts}");
        shape("delete dev cable root");
        // Nothing tells either end of these cuts: packets just vanish.
        ip("link set dev port2 nomaster");
        std::thread::sleep(Duration::from_millis(500));
        ip("link set dev port2 master hub");
        assert_eq!(recovers(["in-use"; 3])["rebuilds"], rebuilds, "a slow link or a hiccup is no loss");

        ip("link set dev port0 nomaster");
        recovers(["down", "in-use", "in-use"]);
        ip("link set dev port0 master hub");
        recovers(["in-use"; 3]);

        // The server still reaches both.
        ip(&format!("-n {prefix}-1 route add blackhole {}", address(2)));
        assert!(recovers(["in-use", "in-use", "idle"])["items"][2]["problem"].to_string().contains("cannot reach"));
        ip(&format!("-n {prefix}-1 route delete blackhole {}", address(2)));
        recovers(["in-use"; 3]);

        // So slow that it is as good as cut.
        shape("add dev cable root tbf rate 8bit burst 2k limit 100k");
        recovers(["in-use", "down", "in-use"]);
        shape("delete dev cable root");
        recovers(["in-use"; 3]);
    });
}
