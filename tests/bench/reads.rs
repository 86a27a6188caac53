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
const DURING_A_WRITE: [&str; 3] = ["`status`", "`why`", "`check` of an unknown combination"];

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
    let unknown = |random: &mut Rng| {
        let combination = format!("set({})", base.workload.another_application(random).leaves().join(","));
        format!("/v1/check?target={combination}")
    };
    let why = |random: &mut Rng| {
        format!(
            "/v1/why?target={}&property={}",
            name(random.usize(..bench.applications)),
            property(random.usize(..PROPERTIES))
        )
    };
    let (_, times) = in_parallel(1 + DURING_A_WRITE.len(), |role| {
        let (client, mut random, mut times) = (server.client(), Rng::with_seed(4), Vec::new());
        if role == 0 {
            let written = client.commit(&records);
            is_stored.store(true, Ordering::Relaxed);
            return Ok(vec![written?.0]);
        }
        while times.is_empty() || !is_stored.load(Ordering::Relaxed) {
            times.push(match role {
                1 => read(&client, &mut random)?,
                2 => client.get(&why(&mut random))?.0,
                _ => client.get(&unknown(&mut random))?.0,
            });
            // As people ask, so that three loops do not take the writer's cores.
            std::thread::sleep(std::time::Duration::from_millis(5));
        }
        Ok(times)
    })?;
    let write = times[0][0];
    for (question, times) in DURING_A_WRITE.iter().zip(&times[1..]) {
        let worst = quantile(times.clone(), 1.0);
        let text =
            format!("{:.2} ms; {worst:.0} ms at worst, in a write of {:.1} s", median(times.clone()), write / 1e3);
        target(
            format!("{question} while a write doubles the base"),
            text,
            "a tenth of the write",
            worst < write / 10.0,
        );
    }
    Ok(())
}
