//! What a change costs a running service.

use anyhow::Result;
use fastrand::Rng;
use itertools::Itertools;
use serde_json::json;

use crate::report::{figure, heading, median, target};
use crate::server::{Client, Server, sync_milliseconds};
use crate::workload::{PROPERTIES, Shape, Tree, Workload, application, result, retraction};
use crate::{Base, Bench, in_parallel};

const STEPS: [&str; 6] = [
    "Adding an application",
    "Changing it",
    "Adding its result",
    "Changing that",
    "Retracting that",
    "Retracting the application",
];
pub const CLIENTS: usize = 32;
/// Cycles in a row.
const TURN: usize = 10;

/// The milliseconds of each of the `STEPS`, which leave the base as it was.
fn life_cycle(client: &Client, workload: &Workload, name: &str, random: &mut Rng) -> Result<Vec<f64>> {
    let [first, second] = [(); 2].map(|()| workload.another_application(random));
    let verdict = workload.true_result(&second, random.usize(..PROPERTIES));
    let mut inconclusive = verdict.clone();
    inconclusive["status"] = "unknown".into();
    let [first, second] = [first, second].map(|tree| application(name, &tree));
    let steps = [first, second.clone(), inconclusive, verdict.clone(), retraction(verdict), retraction(second)];
    steps.into_iter().map(|record| Ok(client.commit(&[record])?.0)).collect()
}

/// For each base, the median of each step. The bases take turns, so that they meet the same noise.
pub fn step_medians(bases: &[(&Base, &Server)], cycles: usize) -> Result<Vec<Vec<f64>>> {
    let (mut random, mut times) = (Rng::with_seed(1), vec![Vec::new(); bases.len()]);
    let clients = bases.iter().map(|(_, server)| server.client()).collect_vec();
    for _ in 0..cycles.div_ceil(TURN) {
        for (at, (base, _)) in bases.iter().enumerate().flat_map(|base| [base; TURN]) {
            times[at].push(life_cycle(&clients[at], &base.workload, "newcomer", &mut random)?);
        }
    }
    let medians =
        |cycles: &Vec<Vec<f64>>| (0..STEPS.len()).map(|step| median(cycles.iter().map(|c| c[step]))).collect();
    Ok(times.iter().map(medians).collect())
}

pub fn run(bench: &Bench) -> Result<()> {
    heading("Writes over HTTP");
    let (base, tenth) =
        (bench.base(Shape::Plain, bench.applications)?, bench.base(Shape::Plain, bench.applications / 10)?);
    let (server, sync) = (Server::start(&base)?, sync_milliseconds(&base)?);
    figure("The disk's sync", format!("{sync:.2} ms"));
    let medians = step_medians(&[(&base, &server), (&tenth, &Server::start(&tenth)?)], bench.samples)?;
    for ((step, large), small) in STEPS.iter().zip(&medians[0]).zip(&medians[1]) {
        let text = format!("{large:.2} ms; {small:.2} ms at a tenth of the size");
        target(step, text, "2 ms over the sync; twice", large - sync < 2.0 && *large <= 2.0 * small);
    }
    shared_failures(&base, &server.client(), bench.samples / 10 + 1)?;

    let counts =
        || ["corollary_transactions_total", "corollary_commit_seconds_count"].map(|name| server.client().metric(name));
    let [stored_before, syncs_before] = counts();
    let (seconds, _) = in_parallel(CLIENTS, |client| {
        let (http, mut random) = (server.client(), Rng::with_seed(client as u64));
        (0..bench.samples / 2)
            .try_for_each(|_| life_cycle(&http, &base.workload, &format!("newcomer{client}"), &mut random).map(drop))
    })?;
    let [stored, syncs] = counts();
    let (stored, syncs) = (stored? - stored_before?, syncs? - syncs_before?);
    let text = format!("{:.0} a second, {:.1} to a sync", stored / seconds, stored / syncs);
    target(format!("The same steps from {CLIENTS} clients"), text, "2,000", stored / seconds >= 2000.0);
    Ok(())
}

/// The median milliseconds and cells of a failure of the components at these places of an application.
pub fn shared_failure(base: &Base, client: &Client, places: &[usize], samples: usize) -> Result<(f64, f64)> {
    // Under a property of its own, so that it changes the cell of each application that holds them.
    client
        .commit(&[json!({"type": "property", "name": "probe", "attributes": ["any-fail"], "contrapositive": true})])?;
    let (mut times, mut cells) = (Vec::new(), Vec::new());
    for tree in base.workload.applications.iter().take(samples) {
        let record = result(&Tree::set(places.iter().map(|&at| tree.leaves()[at])), "probe", true);
        let (took, changed) = client.commit(std::slice::from_ref(&record))?;
        client.commit(&[retraction(record)])?;
        times.push(took);
        cells.push(changed as f64);
    }
    Ok((median(times), median(cells)))
}

fn shared_failures(base: &Base, client: &Client, samples: usize) -> Result<()> {
    for (what, places) in [("three components", &[5, 7, 0][..]), ("a pair", &[5, 7]), ("one component", &[5])] {
        let (took, cells) = shared_failure(base, client, places, samples)?;
        let (measure, text) = (format!("A failure of {what}"), format!("{took:.1} ms for {cells} cells"));
        if places.len() == 2 { target(measure, text, "20 ms", took < 20.0) } else { figure(measure, text) }
    }
    Ok(())
}
