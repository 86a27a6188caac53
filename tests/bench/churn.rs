//! A server's memory under changes, each of which replaces an application by one that has never been there.

use std::collections::HashSet;

use anyhow::Result;
use fastrand::Rng;

use crate::report::{figure, heading, target};
use crate::server::Server;
use crate::workload::{Shape, application, name};
use crate::writes::CLIENTS;
use crate::{Bench, in_parallel};

const PHASES: usize = 8;

pub fn run(bench: &Bench) -> Result<()> {
    heading("Changes that keep the size");
    let base = bench.base(Shape::Plain, bench.applications)?;
    // A result keeps its combination in the base, so replacing an application that has one makes the base larger.
    let verified = HashSet::<_>::from_iter(base.workload.verified.iter().map(|(tree, _)| tree));
    let (with_results, others): (Vec<_>, Vec<_>) =
        (0..bench.applications).partition(|&number| verified.contains(&base.workload.applications[number]));
    let replace = |server: &Server, numbers: &[usize], phase: usize| {
        in_parallel(CLIENTS, |at| {
            let (client, mut random) = (server.client(), Rng::with_seed((1000 + phase * CLIENTS + at) as u64));
            numbers.iter().skip(at).step_by(CLIENTS).try_for_each(|&number| {
                let tree = base.workload.another_application(&mut random);
                client.commit(&[application(&name(number), &tree)]).map(drop)
            })
        })?;
        server.megabytes()
    };

    let (server, mut random, each) = (Server::start(&base)?, Rng::with_seed(bench.seed), bench.applications / 2);
    let mut sizes = Vec::new();
    for phase in 0..=PHASES {
        // A few changes come before the first figure, so that the server has started its threads.
        let count = if phase == 0 { bench.samples } else { each };
        let numbers = Vec::from_iter((0..count).map(|_| others[random.usize(..others.len())]));
        sizes.push(replace(&server, &numbers, phase)?);
        figure(format!("After {}", phase * each), format!("{:.0} MB", sizes[phase]));
    }
    let times = sizes[PHASES / 2..].iter().copied().fold(0.0, f64::max) / sizes[0];
    target("The most in the second half, against the first", format!("{times:.2} times"), "1.1 times", times <= 1.1);

    let grown = replace(&server, &with_results, PHASES + 1)?;
    let what = format!("Once the {} applications with results are replaced too", with_results.len());
    figure(what, format!("{grown:.0} MB: {:.2} times the first", grown / sizes[0]));
    server.stop()?;
    let server = Server::on_stored(&base, &mut base.command(&["serve", "--listen", "127.0.0.1:0"]))?;
    let fresh = replace(&server, &others[..bench.samples.min(others.len())], PHASES + 2)?;
    figure("A fresh server on that larger base", format!("{fresh:.0} MB"));
    Ok(())
}
