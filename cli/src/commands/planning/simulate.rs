//! `simulate`.

use std::path::PathBuf;

use anyhow::Result;
use corollary_base::{Simulated, Simulation};
use corollary_model::Attribute;
use itertools::{Itertools, iproduct};
use serde::Serialize;

use crate::exit::Exit;
use crate::globals::Globals;
use crate::output::{self, Chart, Progress, Table, counted, plot};

/// The paper's Table III: the runs for 200 to 1,000 applications, by attribute.
const PAPER: [[usize; 4]; 5] = [
    [97_092, 105_462, 155_682, 80_352],
    [140_616, 161_373, 308_016, 160_704],
    [175_770, 200_880, 451_980, 236_034],
    [180_792, 214_272, 595_944, 301_320],
    [209_250, 242_730, 736_560, 351_540],
];
const PROPERTIES: usize = 50;
const TITLES: [&str; 3] = ["I: one property", "II: relations alone", "III: both, 50 properties"];

#[derive(clap::Args)]
pub struct Simulate {
    /// 1: attributes; 2: relations between 50 properties; 3: both; repeatable [default: all]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(1..=3))]
    experiment: Vec<u8>,

    /// How many applications; repeatable [default: 200 to 1,000; for experiment 3, 5 to 20]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=100_000))]
    applications: Vec<u32>,

    /// Only this attribute; repeatable
    #[arg(long, value_parser = crate::values::Words(Attribute::ALL, Attribute::word))]
    attribute: Vec<Attribute>,

    /// Draws the applications and the truth
    #[arg(long, default_value_t = 1)]
    seed: u64,

    /// Also draw the shares, in this SVG file
    #[arg(long, value_name = "FILE")]
    plot: Option<PathBuf>,
}

#[derive(Serialize)]
struct Row {
    experiment: u8,
    #[serde(flatten)]
    setup: Simulation,
    #[serde(flatten)]
    took: Simulated,
    /// Of the workload, as is the paper's.
    share: f64,
    paper_share: Option<f64>,
}

impl Simulate {
    pub fn run(self, globals: &Globals) -> Result<Exit> {
        let experiments =
            if self.experiment.is_empty() { vec![1, 2, 3] } else { self.experiment.iter().copied().unique().collect() };
        let setups = experiments
            .iter()
            .flat_map(|&number| self.setups(number).into_iter().map(move |setup| (number, setup)))
            .collect_vec();
        let (progress, mut rows) = (Progress::bar(setups.len()), Vec::new());
        for (experiment, setup) in setups {
            progress.step(&format!("experiment {experiment}, {}, {} applications", label(&setup), setup.applications));
            let took = setup.run(&globals.options)?;
            let in_paper =
                PAPER.iter().zip((200..).step_by(200)).find(|&(_, size)| experiment == 1 && size == setup.applications);
            let share_of = |runs: usize| runs as f64 / took.workload as f64;
            let (share, paper_share) =
                (share_of(took.runs), in_paper.zip(setup.attribute).map(|((runs, _), of)| share_of(runs[of as usize])));
            rows.push(Row { experiment, setup, took, share, paper_share });
        }
        drop(progress);

        let wrong = rows.iter().map(|row| row.took.wrong).sum();
        let closing = format!("{} from the truth", counted(wrong, "verdict differs", "verdicts differ"));
        globals.format.print_list(&serde_json::json!({"items": rows}), &rows, table(&rows), &closing)?;
        if let Some(path) = &self.plot {
            let charts = experiments.iter().map(|&number| chart(number, &rows)).collect_vec();
            output::save(path, plot(&charts)?)?;
        }
        Ok(if wrong == 0 { Exit::Done } else { Exit::Failed })
    }

    fn setups(&self, experiment: u8) -> Vec<Simulation> {
        let usual: &[u32] = if experiment == 3 { &[5, 10, 20] } else { &[200, 400, 600, 800, 1000] };
        let sizes = if self.applications.is_empty() { usual } else { &self.applications };
        let attributes =
            if self.attribute.is_empty() { Attribute::ALL } else { &self.attribute }.iter().copied().map(Some);
        let kinds = match experiment {
            1 => attributes.map(|attribute| (attribute, 1, 0)).collect_vec(),
            2 => (0..PROPERTIES).step_by(10).map(|dependent| (None, PROPERTIES, dependent)).collect(),
            _ => attributes.map(|attribute| (attribute, PROPERTIES, PROPERTIES / 5)).collect(),
        };
        let setup = |((attribute, properties, dependent), &size)| {
            let mut setup = Simulation::new(size as usize, attribute, self.seed);
            (setup.properties, setup.dependent) = (properties, dependent);
            setup
        };
        iproduct!(kinds, sizes).map(setup).collect()
    }
}

fn label(setup: &Simulation) -> String {
    setup.attribute.map_or_else(
        || format!("{}% dependent", 100 * setup.dependent / setup.properties),
        |attribute| attribute.to_string(),
    )
}

fn table(rows: &[Row]) -> Table<'_> {
    let header =
        ["experiment", "case", "applications", "workload", "cells", "failing", "runs", "share", "paper", "wrong"];
    Table::of(&header, rows, |Row { experiment, setup, took, share, paper_share }| {
        let percent = |share: &f64| format!("{:.2}%", 100.0 * share);
        let counts =
            [setup.applications, took.workload, took.cells, took.failing, took.runs].map(|count| count.to_string());
        let last = [percent(share), paper_share.as_ref().map(percent).unwrap_or_default(), took.wrong.to_string()];
        [experiment.to_string(), label(setup)].into_iter().chain(counts).chain(last).map(Into::into).collect()
    })
}

fn chart(experiment: u8, rows: &[Row]) -> Chart {
    let cases = rows.iter().filter(|row| row.experiment == experiment).chunk_by(|row| label(&row.setup));
    let lines = cases.into_iter().map(|(label, rows)| {
        let point = |row: &Row, share: f64| (row.setup.applications as f64, 100.0 * share);
        let (own, paper): (_, Vec<_>) =
            rows.map(|row| (point(row, row.share), row.paper_share.map(|share| point(row, share)))).unzip();
        (label, own, paper.into_iter().flatten().collect())
    });
    Chart {
        title: TITLES[usize::from(experiment) - 1],
        axes: ["applications", "runs, % of the workload"],
        lines: lines.collect(),
    }
}
