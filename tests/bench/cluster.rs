//! Four nodes of one worker each, beside one process with four.

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use serde_json::Value;

use crate::report::{figure, heading, median, target};
use crate::server::Server;
use crate::workload::{Shape, name};
use crate::{Base, Bench, process, reads, writes};

const NODES: usize = 4;
const SECRET: (&str, &str) = ("COROLLARY_CLUSTER_SECRET", "the secret of the benchmark");
const PATIENCE: Duration = Duration::from_secs(600);

struct Node {
    child: Child,
    address: String,
}

impl Node {
    fn start(base: &Base, address: &str) -> Result<Node> {
        let mut command = base.command(&["node", "--workers", "1", "--listen", address]);
        let mut node = Node { child: command.envs([SECRET]).stdout(Stdio::piped()).spawn()?, address: String::new() };
        let line = BufReader::new(node.child.stdout.take().context("no output")?).lines().next();
        node.address = line.context("the node did not start")??.replace("listening on ", "");
        Ok(node)
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

/// What both kinds of server are measured by.
struct Figures {
    cold: f64,
    peak: f64,
    change: f64,
    pair: f64,
    status: f64,
    why: f64,
    summary: String,
}

fn peak(process: u32) -> Result<f64> {
    process::megabytes(process, "VmHWM").context("a process has ended")
}

fn start(base: &Base, flags: &[&str]) -> Result<(Server, [f64; 2])> {
    let started = Instant::now();
    let server =
        Server::on_stored(base, base.command(&["serve", "--listen", "127.0.0.1:0"]).args(flags).envs([SECRET]))?
            .warmed_up()?;
    let figures = [started.elapsed().as_secs_f64(), peak(server.process())?];
    Ok((server, figures))
}

/// It leaves the statuses as they were.
fn measure(bench: &Bench, base: &Base, server: &Server, [cold, peak]: [f64; 2]) -> Result<Figures> {
    let (client, samples) = (server.client(), bench.samples.min(bench.applications));
    let summary = serde_json::from_str::<Value>(&client.get("/v1/summary")?.1)?["items"].to_string();
    let change = median(writes::step_medians(&[(base, server)], samples)?.concat());
    let statuses: Vec<_> =
        (0..samples).map(|at| client.get(&format!("/v1/status?target={}", name(at)))).try_collect()?;
    let (status, why) = (median(statuses.iter().map(|read| read.0)), median(reads::explain(&client, samples)?));
    let (pair, _) = writes::shared_failure(base, &client, &[5, 7], samples / 10 + 1)?;
    Ok(Figures { cold, peak, change, pair, status, why, summary })
}

/// The megabytes that all nodes have received, once their pulses have told of it.
fn received(server: &Server) -> Result<f64> {
    std::thread::sleep(Duration::from_millis(600));
    let status: Value = serde_json::from_str(&server.client().get("/v1/cluster")?.1)?;
    Ok(status["items"].as_array().into_iter().flatten().filter_map(|node| node["received"].as_f64()).sum::<f64>() / 1e6)
}

/// The seconds until the server is not ready, and until it is again, on so many nodes.
fn recovery(server: &Server, nodes: usize) -> Result<[f64; 2]> {
    let (client, started) = (server.client(), Instant::now());
    let wait = |is_there: &dyn Fn(Option<String>) -> bool| {
        while !is_there(client.get("/readyz").ok().map(|answer| answer.1)) {
            ensure!(started.elapsed() < PATIENCE, "the cluster does not recover");
            std::thread::sleep(Duration::from_millis(5));
        }
        Ok(started.elapsed().as_secs_f64())
    };
    let on_all = |answer: Option<String>| answer.is_some_and(|own| own.contains(&format!("\"nodes_in_use\":{nodes}")));
    Ok([wait(&|answer| answer.is_none())?, wait(&on_all)?])
}

pub fn run(bench: &Bench) -> Result<()> {
    heading("Four nodes of one worker; one process of four");
    let base = bench.base(Shape::Plain, bench.applications)?;
    process::measure(base.command(&["load", "records.jsonl"]).stderr(Stdio::null()))?;
    let mut nodes: Vec<_> = (0..NODES).map(|_| Node::start(&base, "127.0.0.1:0")).try_collect()?;
    let addresses = nodes.iter().map(|node| &node.address).join(",");

    let (server, first) = start(&base, &["--node", &addresses])?;
    ensure!(server.client().get("/readyz")?.1.contains(&format!("\"nodes_in_use\":{NODES}")), "a node came late");
    let peaks: Vec<_> = nodes.iter().map(|node| peak(node.child.id())).try_collect()?;
    let at_start = received(&server)?;
    let changes = 6 * 10 * bench.samples.div_ceil(10);
    writes::step_medians(&[(&base, &server)], bench.samples)?;
    let for_a_change = (received(&server)? - at_start) * 1e3 / changes as f64;
    let spread = measure(bench, &base, &server, first)?;

    let lost = nodes.pop().map(|node| node.address.clone()).context("no node")?;
    let killed = recovery(&server, NODES - 1)?;
    nodes.push(Node::start(&base, &lost)?);
    let returned = recovery(&server, NODES)?;
    process::measure(std::process::Command::new("sh").args(["-c", &format!("kill -STOP {}", nodes[0].child.id())]))?;
    let frozen = recovery(&server, NODES - 1)?;
    drop((server, nodes));

    // The same records again, so that neither replays the other's changes.
    std::fs::remove_dir_all(base.folder.path().join(".corollary"))?;
    process::measure(base.command(&["load", "records.jsonl"]).stderr(Stdio::null()))?;
    let (server, first) = start(&base, &["--workers", "4"])?;
    let alone = measure(bench, &base, &server, first)?;
    ensure!(spread.summary == alone.summary, "the nodes count {}, and one process {}", spread.summary, alone.summary);

    let (most, both) = (peaks.iter().copied().fold(0.0, f64::max), [&spread, &alone]);
    let text = format!("{most:.0} MB; {:.0} MB: {:.0}%", alone.peak, 100.0 * most / alone.peak);
    target("Peak memory of the largest node", text, "35%", most <= 0.35 * alone.peak);
    figure("Peak memory of the server beside them", format!("{:.0} MB", spread.peak));
    let row =
        |what, unit, of: fn(&Figures) -> f64| figure(what, both.map(|own| format!("{:.2} {unit}", of(own))).join("; "));
    row("From the start of the server until its first write", "s", |own| own.cold);
    row("A change to one application or its result", "ms", |own| own.change);
    row("A failure of a pair", "ms", |own| own.pair);
    row("`status` of one application", "ms", |own| own.status);
    row("`why`", "ms", |own| own.why);
    figure("Bytes that the nodes receive", format!("{at_start:.0} MB at the start, {for_a_change:.0} kB for a change"));
    for (what, [noticed, ready]) in [("is killed", killed), ("freezes", frozen), ("returns", returned)] {
        figure(format!("A node {what}"), format!("not ready after {noticed:.1} s, ready after {ready:.1} s"));
    }
    Ok(())
}
