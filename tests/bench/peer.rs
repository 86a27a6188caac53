//! The same job for Soufflé. It is handed numbers and a trie of the smaller sets, and that work is not timed.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::Result;
use itertools::Itertools;

use crate::process::{self, Usage};
use crate::workload::{PROPERTIES, Tree, Workload};

#[derive(Default)]
struct Facts {
    rows: BTreeMap<&'static str, String>,
    components: HashMap<String, usize>,
    sets: BTreeMap<Vec<usize>, usize>,
}

impl Facts {
    fn add(&mut self, relation: &'static str, row: &[usize]) {
        *self.rows.entry(relation).or_default() += &format!("{}\n", row.iter().format("\t"));
    }

    fn set(&mut self, members: Vec<usize>) -> usize {
        let next = self.sets.len();
        *self.sets.entry(members).or_insert(next)
    }

    fn combination(&mut self, tree: &Tree) -> usize {
        let number = |name: &str| {
            let next = self.components.len();
            *self.components.entry(name.into()).or_insert(next)
        };
        let members = tree.leaves().into_iter().map(number).sorted().collect_vec();
        members.iter().for_each(|&member| _ = self.set(vec![member]));
        self.set(members)
    }

    fn add_sets(&mut self) {
        let sets = std::mem::take(&mut self.sets).into_iter().sorted_by_key(|(members, _)| members.len()).collect_vec();
        let (largest, mut edges) = (sets.last().map_or(0, |(members, _)| members.len()), HashMap::new());
        for (members, set) in sets {
            self.add("size", &[set, members.len()]);
            members.iter().enumerate().for_each(|(at, &member)| self.add("member", &[set, at, member]));
            if members.len() < largest {
                let end = members.iter().fold(0, |node, &member| {
                    let child = edges.len() + 1;
                    *edges.entry((node, member)).or_insert_with(|| {
                        self.add("edge", &[node, member, child, members.len()]);
                        child
                    })
                });
                self.add("ends", &[end, set]);
            }
        }
    }
}

/// Also gives how many cells of applications passed, and how many failed.
pub fn run(souffle: &Path, workload: &Workload, folder: &Path) -> Result<(Usage, [u64; 2])> {
    let mut facts = Facts::default();
    for tree in &workload.applications {
        let set = facts.combination(tree);
        facts.add("application", &[set]);
    }
    for (tree, property) in &workload.verified {
        let set = facts.combination(tree);
        facts.add("observed", &[set, *property, usize::from(!workload.has_failed(tree, *property))]);
    }
    for property in 0..PROPERTIES {
        match property % 4 {
            attribute @ (0 | 1) => facts.add("decisive", &[property, 1 - attribute]),
            2 => facts.add("all_agree", &[property]),
            _ => facts.add("cover", &[property]),
        }
    }
    (4..8).for_each(|property| facts.add("implies", &[property - 4, 1, property, 1]));
    facts.add_sets();
    facts.rows.iter().try_for_each(|(name, rows)| fs::write(folder.join(format!("{name}.facts")), rows))?;
    fs::write(folder.join("baseline.dl"), include_str!("baseline.dl"))?;

    let (usage, _) = process::measure(Command::new(souffle).args(["-j", "2", "baseline.dl"]).current_dir(folder))?;
    // Several applications can be one set, which Soufflé lists once.
    let applications = facts.rows["application"].lines().counts();
    let mut counts = [0; 2];
    for line in fs::read_to_string(folder.join("status.csv"))?.lines() {
        counts[usize::from(line.ends_with('0'))] += applications[line.split('\t').next().unwrap_or_default()] as u64;
    }
    Ok((usage, counts))
}
