//! A server with compute nodes, each a process of its own.

mod admission;
mod answers;
mod faults;
mod load;
mod membership;
mod memory;
mod network;
mod relay;

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use itertools::Itertools;
use serde_json::Value;

use crate::service::harness::{Http, Server, column};
use crate::support::{Sandbox, eventually};

const SECRET: (&str, &str) = ("COROLLARY_CLUSTER_SECRET", "correct horse battery staple");

struct Node {
    child: Child,
    address: String,
}

impl Node {
    fn start(sandbox: &Sandbox) -> Node {
        Node::with(sandbox, "--listen 127.0.0.1:0")
    }

    fn with(sandbox: &Sandbox, flags: &str) -> Node {
        Node::spawn(sandbox, sandbox.command(&format!("node --workers 1 {flags}")).envs([SECRET]))
    }

    fn spawn(sandbox: &Sandbox, command: &mut Command) -> Node {
        let log = File::options().create(true).append(true).open(sandbox.path("nodes.log")).unwrap();
        let mut child = command.stdout(Stdio::piped()).stderr(log).spawn().unwrap();
        let line = BufReader::new(child.stdout.take().unwrap()).lines().next().map(Result::unwrap);
        let node = Node { child, address: line.unwrap_or_default().replace("listening on ", "") };
        assert!(!node.address.is_empty(), "{}", std::fs::read_to_string(sandbox.path("nodes.log")).unwrap());
        node
    }

    fn kill(&mut self) {
        let _ = self.child.kill();
        self.child.wait().unwrap();
    }

    fn restart(&mut self, sandbox: &Sandbox) {
        self.kill();
        *self = Node::with(sandbox, &format!("--listen {}", self.address));
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        self.kill();
    }
}

fn nodes(sandbox: &Sandbox, count: usize) -> Vec<Node> {
    (0..count).map(|_| Node::start(sandbox)).collect()
}

fn signal(process: &Child, name: &str) {
    assert!(Command::new("sh").args(["-c", &format!("kill -{name} {}", process.id())]).status().unwrap().success());
}

fn serve_command(sandbox: &Sandbox, addresses: &[&str], flags: &str) -> Command {
    let listen = if flags.contains("--listen") { "" } else { "--listen 127.0.0.1:0" };
    let mut command = sandbox.command(&format!("serve {listen} --node {} {flags}", addresses.iter().join(" --node ")));
    command.envs([SECRET]);
    command
}

fn addresses(nodes: &[Node]) -> Vec<&str> {
    nodes.iter().map(|node| &*node.address).collect()
}

/// Returns once it is ready.
fn serve(sandbox: &Sandbox, nodes: &[Node], flags: &str) -> Server {
    Server::spawn(sandbox, serve_command(sandbox, &addresses(nodes), flags))
}

fn serve_on_all(sandbox: &Sandbox, nodes: &[Node]) -> Server {
    serve(sandbox, nodes, &format!("--min-nodes {}", nodes.len()))
}

/// Waits until the nodes have these states, and the server is ready or not.
#[track_caller]
fn until(http: &Http, is_ready: bool, states: &[&str]) -> Value {
    eventually(&format!("ready is {is_ready} with {states:?}"), || {
        let status = http.get("/v1/cluster").ok();
        (status["ready"] == is_ready && column(status["items"].as_array()?, "state") == states).then_some(status)
    })
}
