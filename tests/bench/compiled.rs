//! The jobs for the ascent crate, which turns rules into Rust when this is built.

use anyhow::Result;
use ascent::ascent_run_par;
use itertools::Itertools;

use crate::jobs::{Job, Pairs};

fn read(relation: &str) -> Result<Pairs> {
    let text = std::fs::read_to_string(format!("{relation}.facts"))?;
    Ok(text.split_ascii_whitespace().map(str::parse).process_results(|numbers| numbers.tuples().collect())?)
}

/// Reads the facts in the current folder, and gives the size of the answer.
#[allow(clippy::all, reason = "the code is the macro's")]
pub fn run(job: Job) -> Result<usize> {
    let edges = read("edge")?;
    Ok(match job {
        Job::Closure => ascent_run_par! {
            relation edge(u32, u32) = edges.into_iter().collect();
            relation answer(u32, u32);
            answer(a, b) <-- edge(a, b);
            answer(a, c) <-- answer(a, b), edge(b, c);
        }
        .answer
        .len(),
        Job::Generation => ascent_run_par! {
            relation edge(u32, u32) = edges.into_iter().collect();
            relation answer(u32, u32);
            answer(a, b) <-- edge(p, a), edge(p, b), if a != b;
            answer(a, b) <-- answer(p, q), edge(p, a), edge(q, b);
        }
        .answer
        .len(),
        Job::Andersen => {
            let (addresses, loads, stores) = (read("address")?, read("load")?, read("store")?);
            ascent_run_par! {
                relation edge(u32, u32) = edges.into_iter().collect();
                relation address(u32, u32) = addresses.into_iter().collect();
                relation load(u32, u32) = loads.into_iter().collect();
                relation store(u32, u32) = stores.into_iter().collect();
                relation answer(u32, u32);
                answer(y, x) <-- address(y, x);
                answer(y, x) <-- edge(y, z), answer(z, x);
                answer(y, w) <-- load(y, x), answer(x, z), answer(z, w);
                answer(z, w) <-- store(y, x), answer(y, z), answer(x, w);
            }
            .answer
            .len()
        }
        Job::Triangles => ascent_run_par! {
            relation edge(u32, u32) = edges.into_iter().collect();
            relation answer(u32, u32, u32);
            answer(a, b, c) <-- edge(a, b), edge(b, c), edge(a, c);
        }
        .answer
        .len(),
    })
}
