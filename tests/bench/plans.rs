//! What a plan costs a running service, beside a `load` of the same base.

use std::process::Stdio;

use anyhow::{Context, Result};
use fastrand::Rng;
use serde_json::Value;

use crate::report::{figure, heading, median, target};
use crate::server::Server;
use crate::workload::{PROPERTIES, Shape, Tree, Workload, application, name, property};
use crate::{Bench, process};

const RESULTS: usize = 50;
const RUNS: usize = 1000;

/// That of the plan's first run.
fn true_result(workload: &Workload, plan: &str) -> Option<Value> {
    let run = &serde_json::from_str::<Value>(plan).ok()?["items"][0];
    let number = (0..PROPERTIES).find(|&number| run["property"] == property(number))?;
    let components = run["combination"].as_str()?.trim_start_matches("set(").trim_end_matches(')');
    Some(workload.true_result(&Tree::set(components.split(", ")), number))
}

pub fn run(bench: &Bench) -> Result<()> {
    heading("Plans over HTTP");
    let base = bench.base(Shape::Plain, bench.applications)?;
    let (load, _) = process::measure(base.command(&["load", "records.jsonl"]).stderr(Stdio::null()))?;
    figure("`load`", load);
    let (alone, _) = process::measure(base.command(&["plan", &name(0)]).stderr(Stdio::null()))?;
    figure(
        "`plan` of one application, without a server",
        format!("{alone}: {:.2} of a `load`", alone.seconds / load.seconds),
    );
    // The first plan for a million applications takes about as long as a request may by default.
    let mut serve = base.command(&["serve", "--listen", "127.0.0.1:0", "--timeout", "1h"]);
    let server = Server::on_stored(&base, &mut serve)?.warmed_up()?;
    let (client, mut random) = (server.client(), Rng::with_seed(1));
    let mut after_a_change = |path: &dyn Fn(&str) -> String| {
        let plan = |number| {
            client.commit(&[application(&name(number), &base.workload.another_application(&mut random))])?;
            Ok(client.get(&path(&name(number)))?.0)
        };
        (0..bench.runs).map(plan).collect::<Result<Vec<_>>>().map(median)
    };

    let (first, _) = client.get(&format!("/v1/plan?target={}", name(0)))?;
    figure("A server's first plan for one application", format!("{first:.0} ms"));
    let one = after_a_change(&|name| format!("/v1/plan?target={name}"))?;
    figure("The next, after it has changed", format!("{one:.0} ms, {:.0} MB", server.megabytes()?));
    let (first, _) = client.get("/v1/plan")?;
    figure("The first plan for all", format!("{first:.0} ms, {:.0} MB", server.megabytes()?));
    let next = after_a_change(&|_| "/v1/plan".into())?;
    let share = next / 1e3 / load.seconds;
    let text = format!("{next:.0} ms: {share:.2} of a `load`");
    target("The next, after one application has changed", text, "0.2", share <= 0.2);

    // As `verify` does it with one job: it asks for one run, stores the result, and asks again.
    let (mut plan, mut times) = (client.get("/v1/plan?limit=1")?.1, Vec::new());
    for _ in 0..RESULTS {
        client.commit(&[true_result(&base.workload, &plan).context("the plan has no run")?])?;
        let took;
        (took, plan) = client.get("/v1/plan?limit=1")?;
        times.push(took);
    }
    let (worst, next) = (times.iter().copied().fold(0.0, f64::max), median(times));
    let text = format!("{next:.0} ms: {:.2} of the first; {worst:.0} ms at worst", next / first);
    figure("The next run, after the result of the one before", text);

    let mut verify = base.command(&["verify", "--with", "true", "--budget", &RUNS.to_string(), "--format", "json"]);
    let output = verify.stderr(Stdio::null()).output()?.stdout;
    let runs = serde_json::from_slice::<Value>(&output)?["runs"].as_u64().context("`verify` told no runs")?;
    // These requests also renew its leases, so not each one is a plan.
    let plans = client.metric(r#"corollary_http_request_seconds_count{method="POST",route="/v1/assignments"}"#)?;
    figure("`verify` with a command that takes no time", format!("{runs} runs from at most {plans} plans"));
    Ok(())
}
