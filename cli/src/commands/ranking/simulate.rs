//! `ranking simulate`.

use std::path::PathBuf;

use anyhow::Result;
use corollary_ranking::{Population, RankingMode, Trial};
use itertools::{Itertools, iproduct};
use rayon::prelude::*;
use serde::Serialize;

use crate::exit::Exit;
use crate::globals::Globals;
use crate::output::{self, Chart, Progress, Table, counted, or_blank};

/// As many as the population has services without fault.
const FAULTLESS: u8 = 12;

#[derive(clap::Args)]
pub struct Simulate {
    /// How many of the 60 services are wanted; repeatable
    #[arg(long, value_name = "K", default_values_t = [1, 4, 8, FAULTLESS, 13, 15], value_parser = clap::value_parser!(u8).range(1..=60))]
    top: Vec<u8>,

    /// The training size of the paper's mode; repeatable
    #[arg(long, value_name = "N", default_values_t = [1, 3, 5, 10, 20, 40, 60], value_parser = clap::value_parser!(u8).range(1..=60))]
    training: Vec<u8>,

    /// How many populations to draw
    #[arg(long, value_name = "N", default_value_t = 100, value_parser = clap::value_parser!(u32).range(1..=100_000))]
    seeds: u32,

    /// Also draw the costs, in this SVG file
    #[arg(long, value_name = "FILE")]
    plot: Option<PathBuf>,
}

#[derive(Serialize)]
struct Row {
    mode: RankingMode,
    training: Option<u8>,
    top: u8,
    /// The mean share of all runs.
    cost: f64,
    /// For how many seeds the list was the true one.
    right: usize,
    seeds: u32,
}

impl Simulate {
    pub fn run(self, globals: &Globals) -> Result<Exit> {
        let trainings = [None].into_iter().chain(self.training.iter().copied().sorted().dedup().map(Some));
        let cases = iproduct!(trainings, self.top.iter().copied().sorted().dedup().collect_vec()).collect_vec();
        let (progress, mut rows) = (Progress::bar(cases.len()), Vec::new());
        for (training, top) in cases {
            let mode = if training.is_some() { RankingMode::TwoPhase } else { RankingMode::Adaptive };
            progress.step(&format!("{mode}, top {top}"));
            let trial = |seed: u32| {
                let population = Population::new(seed.into());
                let mut setup = population.setup(top.into());
                (setup.mode, setup.training) = (mode, training.map_or(setup.training, usize::from));
                population.rank(setup)
            };
            let trials: Vec<Trial> = (1..=self.seeds).into_par_iter().map(trial).collect::<Result<_, _>>()?;
            let cost = trials.iter().map(|trial| trial.cost).sum::<f64>() / f64::from(self.seeds);
            let right = trials.iter().filter(|trial| trial.is_right).count();
            rows.push(Row { mode, training, top, cost, right, seeds: self.seeds });
        }
        drop(progress);

        let table = Table::of(&["mode", "training", "top", "cost", "right"], &rows, |row| {
            let (cost, right) = (format!("{:.1}%", 100.0 * row.cost), row.right.to_string());
            [row.mode.to_string(), or_blank(row.training), row.top.to_string(), cost, right].map(Into::into).into()
        });
        let closing = format!("60 services and 32 tests, drawn for {}", counted(self.seeds as usize, "seed", "seeds"));
        globals.format.print_list(&serde_json::json!({"items": rows}), &rows, table, &closing)?;
        if let Some(path) = &self.plot {
            output::save(path, Chart::plot_percentages(&charts(&rows))?)?;
        }
        Ok(Exit::Done)
    }
}

/// A chart has room for only a few lines: the first, the last, and the nearest to `middle`.
fn few(values: impl Iterator<Item = u8>, middle: u8) -> Vec<u8> {
    let all = values.sorted().collect_vec();
    let nearest = all.iter().min_by_key(|value| value.abs_diff(middle));
    [all.first(), nearest, all.last()].into_iter().flatten().copied().dedup().collect()
}

fn charts(rows: &[Row]) -> [Chart; 3] {
    let (cost, right) = (|row: &Row| 100.0 * row.cost, |row: &Row| 100.0 * row.right as f64 / f64::from(row.seeds));
    let trainings = || rows.iter().filter_map(|row| row.training);
    let by_top =
        [None].into_iter().chain(few(trainings().filter(|&size| size > 3), 20).into_iter().map(Some)).map(|training| {
            let points = rows.iter().filter(|row| row.training == training).map(|row| (row.top.into(), cost(row)));
            let label = training.map_or("adaptive".into(), |size| format!("two-phase, {size} trainers"));
            (label, points.collect(), Vec::new())
        });
    let by_training = |height: &dyn Fn(&Row) -> f64| {
        let line = |top| {
            let own = rows.iter().filter(move |row| row.top == top);
            let paper = own.clone().filter_map(|row| Some((f64::from(row.training?), height(row)))).collect_vec();
            // Ours has no training size.
            let ours = iproduct!(own.filter(|row| row.training.is_none()), &paper)
                .map(|(row, at)| (at.0, height(row)))
                .collect();
            (format!("k = {top}"), paper, ours)
        };
        few(rows.iter().map(|row| row.top), FAULTLESS).into_iter().map(line).collect()
    };
    let (runs, training) = ("runs, % of all", "trainers (dashed: adaptive)");
    [
        Chart { title: "Cost by k", axes: ["k", runs], lines: by_top.collect() },
        Chart { title: "Cost by training size", axes: [training, runs], lines: by_training(&cost) },
        Chart { title: "Right lists by training size", axes: [training, "% of the seeds"], lines: by_training(&right) },
    ]
}
