//! What a question costs a running service.

use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::Result;
use fastrand::Rng;
use itertools::Itertools;

use crate::report::{heading, median, quantile, target};
use crate::server::{Client, Server};
use crate::workload::{PROPERTIES, Shape, application, name, property};
use crate::{Bench, in_parallel};

const READERS: usize = 8;

/// The milliseconds for each property of some applications.
pub fn explain(client: &Client, applications: usize) -> Result<Vec<f64>> {
    let cells = (0..applications).cartesian_product(0..PROPERTIES);
    cells.map(|(at, of)| Ok(client.get(&format!("/v1/why?target={}&property={}", name(at), property(of)))?.0)).collect()
}

pub fn run(bench: &Bench) -> Result<()> {
    heading("Reads over HTTP");
    let base = bench.base(Shape::Plain, bench.applications)?;
    let server = Server::start(&base)?;
    let read = |client: &Client, random: &mut Rng| {
        Ok(client.get(&format!("/v1/status?target={}", name(random.usize(..bench.applications))))?.0)
    };

    let (seconds, times) = in_parallel(READERS, |reader| {
        let (client, mut random) = (server.client(), Rng::with_seed(reader as u64));
        (0..bench.samples * 25).map(|_| read(&client, &mut random)).collect::<Result<Vec<_>>>()
    })?;
    let rate = times.concat().len() as f64 / seconds;
    target(
        format!("`status` of one application, {READERS} clients"),
        format!("{rate:.0} a second"),
        "10,000",
        rate >= 1e4,
    );

    let times = explain(&server.client(), bench.samples.min(bench.applications))?;
    let tail = quantile(times.clone(), 0.99);
    target("`why`", format!("{:.1} ms; 99% within {tail:.1} ms", median(times)), "20 ms", tail < 20.0);

    let mut random = Rng::with_seed(3);
    let newcomer = |number| application(&format!("newcomer{number}"), &base.workload.another_application(&mut random));
    let (records, is_stored) = ((0..bench.applications).map(newcomer).collect_vec(), AtomicBool::new(false));
    let (_, times) = in_parallel(2, |role| {
        let (client, mut random, mut times) = (server.client(), Rng::with_seed(4), Vec::new());
        if role == 0 {
            let written = client.commit(&records);
            is_stored.store(true, Ordering::Relaxed);
            return Ok(vec![written?.0]);
        }
        while times.is_empty() || !is_stored.load(Ordering::Relaxed) {
            times.push(read(&client, &mut random)?);
        }
        Ok(times)
    })?;
    let (write, worst) = (times[0][0], quantile(times[1].clone(), 1.0));
    let text =
        format!("{:.2} ms; {worst:.0} ms at worst, in a write of {:.1} s", median(times[1].clone()), write / 1e3);
    target("`status` while a write doubles the base", text, "a tenth of the write", worst < write / 10.0);
    Ok(())
}
