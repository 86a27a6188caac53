//! The Event Calculus: many events at once, a log from its file, and one late event.

use std::io::Write;
use std::process::Command;
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Result, anyhow, ensure};
use corollary_base::{KnowledgeBase, Options, Question};
use corollary_model::{Deviations, Event, Record, Time};
use itertools::Itertools;
use serde_json::{Value, json};

use crate::Bench;
use crate::process::{self, Usage};
use crate::report::{figure, heading, median, target};

const STEPS: [&str; 5] = ["order", "check", "pay", "pack", "ship"];

/// Orders of five steps, each as its order, its step and its second. One in twenty is late, and one skips its check.
fn orders(count: usize, seed: u64) -> impl Iterator<Item = (usize, &'static str, i64)> {
    let mut random = fastrand::Rng::with_seed(seed);
    (0..count / STEPS.len()).flat_map(move |order| {
        let (fate, start) = (random.u8(..20), order as i64 * 10_000);
        let step = move |(at, step): (i64, _)| match (step, fate) {
            ("ship", 0) => (order, step, start + 9000),
            ("check", 1) => (order, "browse", start + 100),
            _ => (order, step, start + at * 100),
        };
        (0..).zip(STEPS).map(step)
    })
}

fn events(bench: &Bench) -> usize {
    bench.applications * 5 / 2
}

fn patterns() -> Value {
    json!([
        {"type": "requirement", "name": "in-time", "pattern": "response", "when": "pay", "target": "ship", "within": "1h"},
        {"type": "requirement", "name": "checked", "pattern": "precedence", "when": "ship", "target": "check"},
    ])
}

/// Every step changes its case's fluent.
fn effects() -> Value {
    let effect = |step| json!({"type": "effect", "name": step, "when": step, "initiates": "stage", "arguments": ["case"], "value": step});
    STEPS.into_iter().chain(["browse"]).map(effect).collect()
}

fn event(id: &str, case: usize, name: &str, second: i64) -> Result<Record> {
    let time = Time::date(jiff::Timestamp::from_second(second)?);
    let new = || Ok::<_, String>(Event::new(id.parse()?, format!("order-{case}").parse()?, name.parse()?, Some(time)));
    Ok(Record::Event(Arc::new(new().map_err(|why| anyhow!(why))?)))
}

/// With the seconds that its events took.
fn derived(bench: &Bench, theory: &[Value], count: usize, is_one_case: bool) -> Result<(KnowledgeBase, f64)> {
    let options = Options { workers: 2.try_into()?, ..Options::default() };
    let base = KnowledgeBase::in_memory(&options)?;
    for records in theory {
        base.commit(serde_json::from_value::<Vec<_>>(records.clone())?.into())?;
    }
    let events = orders(count, bench.seed)
        .enumerate()
        .map(|(at, (order, step, time))| event(&at.to_string(), if is_one_case { 0 } else { order }, step, time));
    let (events, started) = (events.collect::<Result<Vec<_>>>()?, Instant::now());
    base.commit(events.into())?;
    Ok((base, started.elapsed().as_secs_f64()))
}

/// The median milliseconds of a `ship` somewhere in the history.
fn late_event(bench: &Bench, count: usize, is_one_case: bool) -> Result<f64> {
    let (base, _) = derived(bench, &[patterns(), effects()], count, is_one_case)?;
    let mut random = fastrand::Rng::with_seed(bench.seed);
    let samples = (0..bench.samples).map(|sample| {
        let order = random.usize(..count / STEPS.len());
        let late =
            event(&format!("late-{sample}"), if is_one_case { 0 } else { order }, "ship", order as i64 * 10_000 + 250)?;
        let started = Instant::now();
        base.commit(vec![late].into())?;
        Ok(started.elapsed().as_secs_f64() * 1000.0)
    });
    samples.collect::<Result<Vec<_>>>().map(median)
}

fn write_log(path: &std::path::Path, bench: &Bench) -> Result<()> {
    let mut out = std::io::BufWriter::new(flate2::write::GzEncoder::new(
        std::fs::File::create(path)?,
        flate2::Compression::default(),
    ));
    writeln!(out, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<log xes.version=\"1.0\">")?;
    for (order, steps) in &orders(events(bench), bench.seed).chunk_by(|step| step.0) {
        writeln!(out, "  <trace>\n    <string key=\"concept:name\" value=\"order-{order}\"/>")?;
        for (_, step, second) in steps {
            let time = jiff::Timestamp::from_second(1_000_000_000 + second)?;
            writeln!(out, "    <event>\n      <string key=\"concept:name\" value=\"{step}\"/>")?;
            writeln!(out, "      <string key=\"org:resource\" value=\"clerk-{}\"/>", second % 37)?;
            writeln!(out, "      <string key=\"lifecycle:transition\" value=\"complete\"/>")?;
            writeln!(out, "      <date key=\"time:timestamp\" value=\"{time:.3}\"/>\n    </event>")?;
        }
        writeln!(out, "  </trace>")?;
    }
    Ok(writeln!(out, "</log>")?)
}

fn from_a_file(bench: &Bench) -> Result<()> {
    let folder = tempfile::tempdir()?;
    write_log(&folder.path().join("log.xes.gz"), bench)?;
    std::fs::write(folder.path().join("requirements.json"), patterns().to_string())?;
    let mut ours = Command::new(bench.binary()?);
    ours.args("deviations --from requirements.json --from log.xes.gz --format csv --workers 2".split(' '))
        .current_dir(&folder);
    let (runs, outputs): (Vec<_>, Vec<_>) =
        (0..bench.runs).map(|_| process::measure(&mut ours)).collect::<Result<_>>()?;
    let (usage, measure) = (Usage::median(&runs), "From a gzipped XES log of as many to its deviations");
    let Some(python) = &bench.pm4py else {
        figure(measure, usage);
        return Ok(());
    };
    let (peer, answer) = process::measure(
        Command::new(python).args(["-c", include_str!("conformance.py"), "log.xes.gz"]).current_dir(&folder),
    )?;
    let rows = String::from_utf8_lossy(&outputs[0]);
    let counts = rows.lines().skip(1).filter_map(|row| row.split(',').next()).counts();
    let answer = String::from_utf8_lossy(&answer);
    ensure!(
        serde_json::from_str::<Value>(answer.lines().last().unwrap_or_default())? == json!(counts),
        "pm4py finds {answer}, and we {counts:?}"
    );
    figure("pm4py, which finds as many", peer);
    let faster = peer.seconds / usage.seconds;
    target(measure, format!("{usage}: {faster:.1} times as fast"), "10 times", faster >= 10.0);
    Ok(())
}

pub fn run(bench: &Bench) -> Result<()> {
    heading("Events");
    for (what, theory) in [("two patterns", patterns()), ("intervals, each event changing a fluent", effects())] {
        let run = |_| {
            let (base, seconds) = derived(bench, std::slice::from_ref(&theory), events(bench), false)?;
            ensure!(
                Deviations::default().ask(&base)?.items.is_empty() == (theory[0]["type"] == "effect"),
                "the deviations are missing"
            );
            Ok(events(bench) as f64 / seconds)
        };
        let rate = median((0..bench.runs).map(run).collect::<Result<Vec<_>>>()?);
        target(
            format!("{} events in one commit: {what}", events(bench)),
            format!("{rate:.0} a second"),
            "200,000",
            rate >= 200_000.0,
        );
    }
    from_a_file(bench)?;
    for (what, is_one_case) in [("in cases of five", false), ("all of one case and one fluent", true)] {
        let (short, long) = (
            late_event(bench, bench.applications / 10, is_one_case)?,
            late_event(bench, bench.applications, is_one_case)?,
        );
        let text = format!("{long:.2} ms, and among a tenth as many {short:.2} ms");
        target(
            format!("A late event among {}, {what}", bench.applications),
            text,
            "The same, within a half",
            long <= 1.5 * short,
        );
    }
    Ok(())
}
