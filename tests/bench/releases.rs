//! What a release costs a running service.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::process::Stdio;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use itertools::Itertools;
use serde_json::{Value, json};

use crate::report::{figure, heading, median, quantile, target};
use crate::server::{Client, Server};
use crate::workload::{PROPERTIES, Shape, Tree, name, property, result};
use crate::{Base, Bench, in_parallel, process};

const ENVIRONMENTS: [&str; 3] = ["test", "staging", "prod"];
/// A tenth of the applications have it.
const RELEASED: &str = "workflow00";

pub fn run(bench: &Bench) -> Result<()> {
    heading("Releases over HTTP");
    one_large_release(bench)?;
    many_releases(bench)
}

/// A server with each application in each environment, and the seconds of the cold `load`.
fn deployed(base: &Base) -> Result<(Server, f64)> {
    let mut file = BufWriter::new(File::options().append(true).open(base.folder.path().join("records.jsonl"))?);
    for ((number, tree), environment) in base.workload.applications.iter().enumerate().cartesian_product(ENVIRONMENTS) {
        let record = json!({"type": "deployment", "application": name(number), "environment": environment, "combination": tree.json()});
        writeln!(file, "{record}")?;
    }
    file.flush()?;
    let started = Instant::now();
    process::measure(base.command(&["load", "records.jsonl"]).stderr(Stdio::null()))?;
    let seconds = started.elapsed().as_secs_f64();
    Ok((Server::on_stored(base, &mut base.command(&["serve", "--listen", "127.0.0.1:0"]))?.warmed_up()?, seconds))
}

/// Leaves the gate one property, which each application gets from a pass of each of its components.
fn open_the_gates(base: &Base, client: &Client) -> Result<()> {
    let optional =
        (0..PROPERTIES).map(|number| json!({"type": "property", "name": property(number), "required": false}));
    let components = base.workload.applications.iter().flat_map(Tree::leaves).unique();
    let passes = components.map(|own| result(&Tree::set([own]), "scanned", false));
    let scanned = json!({"type": "property", "name": "scanned", "attributes": ["cover", "any-fail"]});
    client.commit(&optional.chain([scanned]).chain(passes).collect_vec()).map(drop)
}

fn scan(client: &Client, version: &str) -> Result<f64> {
    Ok(client.commit(&[result(&Tree::set([version]), "scanned", false)])?.0)
}

fn step(client: &Client, route: &str, version: &str) -> Result<(f64, Value)> {
    client.post(&format!("/v1/{route}"), &json!({"candidate": [version], "environment": "prod"}))
}

fn one_large_release(bench: &Bench) -> Result<()> {
    let base = bench.base(Shape::Plain, bench.applications)?;
    let (server, load) = deployed(&base)?;
    let client = server.client();
    figure(
        format!("A cold `load` of {} applications in three environments", bench.applications),
        format!("{load:.2} s"),
    );

    // The candidate has the results that its predecessor has on fragments.
    let version = format!("{RELEASED}@2");
    let fragments =
        base.workload.verified.iter().filter(|(tree, _)| tree.leaves().len() == 2 && tree.leaves().contains(&RELEASED));
    let renamed =
        |tree: &Tree| Tree::set(tree.leaves().into_iter().map(|own| if own == RELEASED { &version } else { own }));
    let results = fragments
        .map(|(tree, number)| result(&renamed(tree), &property(*number), base.workload.has_failed(tree, *number)));
    client.commit(&results.collect_vec())?;
    let ask = |what: &str, version: &str| {
        let answers: Vec<_> = (0..bench.runs).map(|_| step(&client, "can-i-deploy", version)).try_collect()?;
        let (first, usual) = (answers[0].0 / 1e3, median(answers.iter().map(|own| own.0 / 1e3)));
        let count = answers[0].1["items"].as_array().map_or(0, Vec::len);
        let text = format!("{usual:.2} s, {:.0}% of the load; {first:.2} s the first time", 100.0 * usual / load);
        target(
            format!("`can-i-deploy` for {count} of them, {what}"),
            text,
            "a fifth of the load",
            first.max(usual) < load / 5.0,
        );
        anyhow::Ok(answers[0].1["decision"] == "passed")
    };
    ask("a no on 12 properties", &version)?;

    open_the_gates(&base, &client)?;
    scan(&client, &version)?;
    ensure!(ask("a yes that reserves", &version)?, "the candidate has not passed");
    let is_done = AtomicBool::new(false);
    let (_, times) = in_parallel(2, |role| {
        let (client, mut times) = (server.client(), Vec::new());
        if role == 0 {
            let asked = (0..bench.runs).map(|_| Ok(step(&client, "can-i-deploy", &version)?.0)).collect();
            is_done.store(true, Ordering::Relaxed);
            return asked;
        }
        while times.is_empty() || !is_done.load(Ordering::Relaxed) {
            times.push(scan(&client, &format!("other@{}", times.len()))?);
            std::thread::sleep(Duration::from_millis(5));
        }
        Ok(times)
    })?;
    let (usual, worst) = (median(times[1].clone()), quantile(times[1].clone(), 1.0));
    figure(
        "A small write meanwhile",
        format!("{usual:.1} ms; {worst:.0} ms at worst, behind the write of the reservations"),
    );
    figure("`record-deployment` for them", format!("{:.2} s", step(&client, "record-deployment", &version)?.0 / 1e3));
    Ok(())
}

/// Each is a result, a question, a deployment and a `prune`.
fn many_releases(bench: &Bench) -> Result<()> {
    let base = bench.base(Shape::Plain, (bench.applications / 100).max(100))?;
    let (server, _) = deployed(&base)?;
    let (client, count) = (server.client(), (5 * bench.samples).max(10));
    open_the_gates(&base, &client)?;
    let (mut times, mut memory) = (Vec::new(), Vec::new());
    for number in 0..count {
        let version = format!("{RELEASED}@{number}");
        let (scanned, (asked, answer)) = (scan(&client, &version)?, step(&client, "can-i-deploy", &version)?);
        ensure!(answer["decision"] == "passed", "{version} has not passed");
        let recorded = step(&client, "record-deployment", &version)?.0;
        times.push(scanned + asked + recorded + client.post("/v1/prune", &json!({"keep": "0s"}))?.0);
        memory.push(server.megabytes()?);
    }
    // The first tenths fill the caches and the feed of changes.
    let tenths = |figures: &[f64]| {
        [5, 9].map(|tenth| median(figures[tenth * count / 10..(tenth + 1) * count / 10].iter().copied()))
    };
    let ([time, last_time], [size, last_size]) = (tenths(&times), tenths(&memory));
    let first = |figures: &[f64]| median(figures[..count / 10].iter().copied());
    target(
        format!("{count} releases in a row, each with `prune`: the first, sixth and last tenth"),
        format!(
            "{:.0}, {time:.0} and {last_time:.0} ms each; {:.0}, {size:.0} and {last_size:.0} MB",
            first(&times),
            first(&memory)
        ),
        "the last within 20% of the sixth",
        last_time < 1.2 * time && last_size < 1.2 * size,
    );
    Ok(())
}
