//! `rules`.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use corollary_client::Client;
use corollary_formats::{Intent, read_rule_set};
use corollary_model::{Key, Name, Precondition, Record, RelationRow, RuleSet, RuleSetList, RuleSetRow, RuleSets};
use itertools::Itertools;

use crate::exit::Exit;
use crate::globals::Globals;
use crate::help::examples;
use crate::output::{self, Format, Progress, Table, listed};
use crate::{base, input};

#[derive(clap::Subcommand)]
pub enum Rules {
    /// Store a rule set, or replace the one of that name and keep its facts and its budget
    #[command(after_help = examples(&["corollary rules add security.dl --max-seconds 30"]))]
    Add(Add),
    /// List the rule sets, and say which are stopped
    #[command(after_help = examples(&["corollary rules list"]))]
    List {
        /// Answer as of this revision
        #[arg(long, value_name = "REVISION")]
        at: Option<u64>,
    },
    /// Print a rule set's text
    #[command(after_help = examples(&["corollary rules show security --at 40"]))]
    Show {
        /// The rule set
        name: String,
        /// Answer as of this revision
        #[arg(long, value_name = "REVISION")]
        at: Option<u64>,
    },
    /// Remove a rule set, with all its facts
    #[command(after_help = examples(&["corollary rules remove security"]))]
    Remove {
        /// The rule set
        name: Name,
    },
}

#[derive(clap::Args)]
pub struct Add {
    /// Datalog; `-` is standard input
    file: PathBuf,

    /// The rule set's name [default: the file's, without its extension]
    #[arg(long, required_if_eq("file", "-"))]
    name: Option<Name>,

    /// Stop it if it takes longer to catch up with a revision [default: 10]
    #[arg(long, value_name = "N")]
    max_seconds: Option<f64>,

    /// Stop it if it holds more rows [default: 20000000]
    #[arg(long, value_name = "N")]
    max_rows: Option<u64>,

    /// Stop it if they take more memory [default: 1024]
    #[arg(long, value_name = "N")]
    max_megabytes: Option<u64>,
}

pub(super) fn signature(relation: &RelationRow) -> String {
    let columns = relation.columns.iter().map(|column| format!("{}: {}", column.name, column.of_type)).join(", ");
    format!("{}({columns})", relation.name)
}

fn question(name: Option<&str>, declared: bool, at: Option<u64>) -> RuleSets {
    RuleSets { name: name.map(Into::into), declared, at }
}

impl Rules {
    pub fn run(self, globals: &Globals) -> Result<Exit> {
        match self {
            Rules::Add(add) => return add.run(globals),
            Rules::List { at } => print_list(globals.format, &base::ask(globals, &question(None, false, at))?)?,
            Rules::Show { name, at } => {
                let list = base::ask(globals, &question(Some(&name), true, at))?;
                match (globals.format, list.items.first()) {
                    (Format::Table, Some(rules)) => output::print(|out| out.write_all(rules.text.as_bytes()))?,
                    (format, _) => print_list(format, &list)?,
                }
            }
            Rules::Remove { name } => {
                let progress = Progress::spinner("opening the base");
                let receipt = base::writing(globals, false, |base| {
                    base.update(|update| {
                        base.ask(&question(Some(&name), true, None))?
                            .items
                            .iter()
                            .for_each(|live| update.require(Precondition::Live(live.record())));
                        base::commit(update, vec![Record::Retraction(Key::Rules { name: name.clone() })], &progress)
                    })
                })?;
                drop(progress);
                globals.format.print_receipt(&receipt, &format!("the rule set {name} is removed"))?;
            }
        }
        Ok(Exit::Done)
    }
}

impl Add {
    fn run(self, globals: &Globals) -> Result<Exit> {
        let progress = Progress::spinner("opening the base");
        let mut located =
            input::with_text(&self.file, &progress, |text| Ok(read_rule_set(text, self.name.clone(), Intent::Load)?))?;
        let Some(Record::Rules(rules)) = located.records.pop() else { unreachable!("a file is one rule set") };
        ensure!(self.max_seconds.is_none_or(f64::is_finite), "`--max-seconds` is a number");
        let name = rules.name.clone();
        let receipt = base::writing_and_letting_go(globals, |base| {
            base.update(|update| {
                let (live, mut rules) = (base.ask(&question(None, true, None))?.items, RuleSet::clone(&rules));
                let live = live.iter().find(|live| live.name == name);
                update.require(live.map_or_else(
                    || Precondition::Absent(Key::Rules { name: name.clone() }),
                    |live| Precondition::Live(live.record()),
                ));
                rules.max_seconds = self.max_seconds.or(live.map(|live| live.max_seconds)).unwrap_or(rules.max_seconds);
                rules.max_rows = self.max_rows.or(live.map(|live| live.max_rows)).unwrap_or(rules.max_rows);
                rules.max_megabytes =
                    self.max_megabytes.or(live.map(|live| live.max_megabytes)).unwrap_or(rules.max_megabytes);
                base::commit_located(update, vec![Record::Rules(rules.into())].into(), &located.places, &progress)
            })
        })?;
        drop(progress);
        // It is stored by now, whatever becomes of this. Other writers do not wait for it.
        let list = base::ask(globals, &question(Some(&name), false, None)).ok();
        let stored = list.iter().flat_map(|list| &list.items).next();
        if let Some(problem) = stored.and_then(|rules| rules.problem.as_ref()) {
            output::warning(&format!("{name} is stopped: {problem}"));
        }
        let kind = stored.and_then(kind).unwrap_or("rule set");
        let version = stored.map(|rules| format!(", as version {}", rules.version)).unwrap_or_default();
        globals.format.print_receipt(&receipt, &format!("the {kind} {name} is stored{version}")).map(|()| Exit::Done)
    }
}

fn kind(rules: &RuleSetRow) -> Option<&'static str> {
    rules.policy.then_some("policy").or(rules.monitor.then_some("monitor"))
}

fn print_list(format: Format, list: &RuleSetList) -> Result<()> {
    let table =
        Table::of(&["name", "version", "kind", "state", "rows", "problem"], &list.items, |rules: &RuleSetRow| {
            let (kind, state) = (kind(rules).unwrap_or("rules"), rules.state.map_or("", |state| state.word()));
            let rows = rules.held_rows.map(|rows| rows.to_string()).unwrap_or_default();
            let problem = output::printable(rules.problem.as_deref().unwrap_or_default());
            vec![(*rules.name).into(), (*rules.version).into(), kind.into(), state.into(), rows.into(), problem.into()]
        });
    let closing = listed(list.items.len(), "rule set", "rule sets", list.revision);
    format.print_list(list, &list.items, table.showing("name version kind state rows problem?"), &closing)
}
