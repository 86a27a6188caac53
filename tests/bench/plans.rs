//! What a plan costs a running service, beside a `load` of the same base.

use std::process::Stdio;

use anyhow::Result;
use fastrand::Rng;

use crate::report::{figure, heading, median, target};
use crate::server::Server;
use crate::workload::{Shape, application, name};
use crate::{Bench, process};

pub fn run(bench: &Bench) -> Result<()> {
    heading("Plans over HTTP");
    let base = bench.base(Shape::Plain, bench.applications)?;
    let (load, _) = process::measure(base.command(&["load", "records.jsonl"]).stderr(Stdio::null()))?;
    figure("`load`", load);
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

    let one = after_a_change(&|name| format!("/v1/plan?target={name}"))?;
    figure("A plan for one application", format!("{one:.0} ms, {:.0} MB", server.megabytes()?));
    let (first, _) = client.get("/v1/plan")?;
    figure("The first plan for all", format!("{first:.0} ms, {:.0} MB", server.megabytes()?));
    let next = after_a_change(&|_| "/v1/plan".into())?;
    let share = next / 1e3 / load.seconds;
    let text = format!("{next:.0} ms: {share:.2} of a `load`");
    target("The next, after one application has changed", text, "0.2", share <= 0.2);
    Ok(())
}
