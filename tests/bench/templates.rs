//! `model-check`, on the payment design and on large ones.

use std::process::Command;

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use crate::process::{Usage, measure};
use crate::{Bench, report};

pub fn run(bench: &Bench) -> Result<()> {
    report::heading("Model checking");
    let folder = tempfile::tempdir()?;
    let payment = include_str!("../../datasets/payment/design.yaml").to_owned();
    let states = bench.applications.min(1000);
    let (count, long_runs) = (states / 10, format!("{states} states and {} requirements, with long runs", states / 10));
    for (what, design, requirements, limit) in [
        ("The payment design", payment, 7, 0.1),
        (&long_runs, large(bench.seed, states, count, 4), count, 5.0),
        ("The same, with transitions far ahead", large(bench.seed, states, count, states), count, 5.0),
    ] {
        std::fs::write(folder.path().join("design.yaml"), design)?;
        let mut command = Command::new(bench.binary()?);
        command.args(["model-check", "design.yaml", "--format", "csv", "--workers", "2"]);
        command.current_dir(&folder).env_clear().stderr(std::process::Stdio::null());
        let runs = (0..bench.runs).map(|_| {
            let (usage, table) = measure(&mut command)?;
            ensure!(String::from_utf8(table)?.lines().count() == 1 + requirements, "a verdict is missing");
            Ok(usage)
        });
        let usage = Usage::median(&runs.collect::<Result<Vec<_>>>()?);
        report::target(what, usage, &format!("under {limit} s"), usage.seconds < limit);
    }
    Ok(())
}

/// Each state has two transitions, at most `reach` states ahead. A quarter of the working ones can fail or are probed.
fn large(seed: u64, states: usize, requirements: usize, reach: usize) -> String {
    // The last states recover, and the others do the work.
    let working = states * 4 / 5;
    let (mut rng, name) = (fastrand::Rng::with_seed(seed), |n: usize| format!("Step {n}"));
    let row = |kind: &str, from: &str, to: &str, guard: Option<String>| json!({"type": kind, "from": from, "to": to, "guard": guard});
    let (mut transitions, mut fallible) = (json!({}), Vec::new());
    let mut messages = vec![
        row("Sync", "Activated", &name(0), Some("no message".into())),
        row("Success", &name(working - 1), "Activated", None),
        row("Recover", "Rollback", &name(working), Some("SUCCESS".into())),
        row("Success", &name(states - 1), "Rollback", None),
        row("Fail", &name(states - 2), "Rollback", None),
    ];
    for at in (0..states - 1).filter(|&at| at != working - 1) {
        let (state, end) = (name(at), if at < working { working } else { states });
        transitions[&state] = json!([name(at + 1), name(rng.usize(at + 1..end.min(at + 1 + reach)))]);
        match rng.u8(..12) {
            _ if at >= working => {}
            0 => {
                let recovery =
                    row("Recover", "Rollback", &name(rng.usize(working..states)), Some(format!("{state}.FAULT")));
                messages.extend([row("Fault", &state, "Activated", None), recovery]);
                fallible.push(state);
            }
            1 => {
                let retry = row("Sync", "Activated", &name(rng.usize(..=at)), Some(format!("{state}.SYNCREQ")));
                messages.extend([row("Syncreq", &state, "Activated", None), retry]);
                fallible.push(state);
            }
            2 => messages.extend([row("Ping", "Activated", &state, None), row("Ack", &state, "Activated", None)]),
            _ => {}
        }
    }
    let requirements = (0..requirements).map(|n| {
        let [a, b, c, p] = [(); 4].map(|()| name(rng.usize(..states)));
        let (component, condition) = (rng.choice(&fallible), format!("{a} | {b} & {c}"));
        let of_component = |template| json!({"template": template, "component": component});
        let recovery = |template| json!({"template": template, "component": component, "condition": condition});
        let of_control = |template| json!({"template": template, "control": "Done", "condition": condition});
        let mut requirement = match n % 12 {
            at @ 0..3 => recovery(["CompensateFailure", "CompensateSuccess", "Alternative"][at]),
            at @ 3..6 => of_component(["NonRetriable", "RetriablePivot", "NonRetriablePivot"][at - 3]),
            at @ 6..10 => {
                of_control(format!("ControlState{}", ["Critical", "Trigger", "Reachable", "Unreachable"][at - 6]))
            }
            10 => json!({"template": "Compensation", "condition": condition}),
            _ => json!({"template": "ConditionalCompensation", "exec": p, "condition": condition}),
        };
        if let Some(scope) = ["P", "not P", "Before P"].get(n / 12 % 4).filter(|_| n % 12 < 10) {
            (requirement["scope"], requirement["p"]) = (json!(scope), json!(p));
        }
        requirement["id"] = json!(format!("R{n}"));
        requirement
    });
    let operational = json!({"states": Value::from_iter((0..states).map(name)), "transitions": transitions});
    json!({"operational": operational, "messages": messages, "requirements": Value::from_iter(requirements)})
        .to_string()
}
