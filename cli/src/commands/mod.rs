//! The commands, a file each.

mod archive;
mod backtest;
mod certification;
mod check;
mod conflicts;
mod events;
mod explain;
mod facts;
mod follow;
mod history;
mod load;
mod log_options;
mod plan;
mod prompt;
mod query;
mod ranking;
mod report;
mod rules;
mod run;
mod serve;
mod simulate;
mod status;
mod suspects;
mod templates;
mod token;
mod upgrade;
mod verify;
mod waivers;
mod watch;
mod why;
mod workflows;

use anyhow::Result;
use clap::Subcommand;
use corollary_formats::Intent;

use crate::Exit;
use crate::arguments::Globals;

#[derive(Subcommand)]
pub enum Command {
    /// Store the records of some files, as one transaction
    #[command(
        after_help = "Examples:\n  corollary load applications.yaml results.jsonl\n  corollary load matrix.csv --outcome Test=builds\n  corollary load test-results/ --target acme/shop --property builds --source ci\n  corollary load findings.csv --relation finding --replace\n  corollary load orders.csv --case order --event step --time at --timezone UTC"
    )]
    Load(load::Load),
    /// Remove the records that some files name, as one transaction
    #[command(after_help = "Example:\n  echo '{\"type\":\"application\",\"name\":\"old-shop\"}' | corollary retract -")]
    Retract(load::Load),
    /// List the status of each application and property
    #[command(
        after_help = "Examples:\n  corollary status --summary\n  corollary status --status failed --status conflict"
    )]
    Status(status::Status),
    /// The deploy gate: exit 0 only if every required property passed
    #[command(after_help = "Example:\n  corollary check acme/shop && ./deploy acme/shop")]
    Check(check::Check),
    /// Show the proof of a status or of a rule set's fact, or what is lacking
    #[command(after_help = "Examples:\n  corollary why acme/shop builds\n  corollary why 'deny(\"acme/shop\", _)'")]
    Why(why::Why),
    /// List the runs to do next, best first
    #[command(after_help = "Example:\n  corollary plan acme/shop")]
    Plan(plan::Plan),
    /// Plan, run and record until everything is decided
    #[command(after_help = "Example:\n  corollary verify --with ./build.sh --jobs 4 --timeout 20m")]
    Verify(verify::Verify),
    /// Find the small sets of components that explain the failures
    #[command(after_help = "Example:\n  corollary suspects builds")]
    Suspects(suspects::Suspects),
    /// List the conflicts, by the result that causes them
    #[command(after_help = "Example:\n  corollary conflicts --property builds")]
    Conflicts(conflicts::Conflicts),
    /// Test each attribute and relation against a property's own results
    #[command(after_help = "Example:\n  corollary backtest builds")]
    Backtest(backtest::Backtest),
    /// Replace a component in applications, and show what must be verified again
    #[command(after_help = "Example:\n  corollary upgrade db@1 db@2 --tenant acme --dry-run")]
    Upgrade(upgrade::Upgrade),
    /// Run the paper's experiments on the planner, against a hidden truth
    #[command(after_help = "Example:\n  corollary simulate --experiment 1 --applications 200")]
    Simulate(simulate::Simulate),
    /// Print each status that changes, or each row of a relation, as it does
    #[command(
        after_help = "Examples:\n  corollary watch --status failed\n  corollary watch acme/shop --since 40 --no-follow\n  corollary watch --relation deny"
    )]
    Watch(watch::Watch),
    /// Show who stored what, and when
    #[command(after_help = "Example:\n  corollary history acme/shop --property builds")]
    History(history::History),
    /// Let an application through the gate without a property, for a time
    #[command(after_help = "Example:\n  corollary waive acme/shop pci-compliant --for 7d --reason 'audit is booked'")]
    Waive(waivers::Waive),
    /// List the waivers
    #[command(after_help = "Example:\n  corollary waivers acme/shop")]
    Waivers(waivers::Waivers),
    /// List the events that violate a requirement, or that still wait for another
    #[command(
        after_help = "Examples:\n  corollary deviations --from requirements.yaml --from log.xes.gz\n  corollary deviations ship-in-time --case order-1 --why"
    )]
    Deviations(events::Deviations),
    /// List the intervals of fluents, or what holds at a time
    #[command(after_help = "Example:\n  corollary fluents 'available(veh2)' --time 51")]
    Fluents(events::Fluents),
    /// Show a case's events, with their effects and deviations
    #[command(after_help = "Example:\n  corollary timeline order-1")]
    Timeline(events::Timeline),
    /// Drop old events. No deviation changes
    #[command(after_help = "Example:\n  corollary expire --keep 30d")]
    Expire(events::Expire),
    #[command(flatten)]
    Workflows(workflows::Command),
    #[command(flatten)]
    Templates(templates::Command),
    #[command(flatten)]
    Certification(certification::Command),
    #[command(flatten)]
    Ranking(ranking::Command),
    /// Add, list, show and remove rule sets: Datalog that runs on every revision
    #[command(subcommand, after_help = "Example:\n  corollary rules add security.dl")]
    Rules(rules::Rules),
    /// Ask a question in Datalog, or without one, open a prompt
    #[command(after_help = "Example:\n  corollary query 'uses(app, \"db@2\"), status(app, property, $Failed, _)'")]
    Query(query::Query),
    /// Show the plan of a rule set or a query, with each rule's rows and time
    #[command(after_help = "Example:\n  corollary explain security")]
    Explain(explain::Explain),
    /// Run a Datalog program in batch, with Soufflé's flags and files
    #[command(after_help = "Example:\n  corollary run points-to.dl -F facts -D out -j 2")]
    Run(run::Run),
    /// Serve the base over HTTP, and keep its statuses up to date
    #[command(after_help = "Example:\n  corollary serve --listen 127.0.0.1:7878")]
    Serve(serve::Serve),
    /// Make, list and revoke the service's tokens
    #[command(subcommand, after_help = "Example:\n  corollary token create ci --role reporter")]
    Token(token::Token),
    /// Write every transaction to a file, as a backup
    #[command(after_help = "Example:\n  corollary export backup.jsonl")]
    Export(archive::Export),
    /// Fill an empty base from an export
    #[command(after_help = "Example:\n  corollary restore backup.jsonl --db restored")]
    Restore(archive::Restore),
    /// Drop old history, to bound the log. No status changes
    #[command(after_help = "Example:\n  corollary compact --keep 90d")]
    Compact(archive::Compact),
}

impl Command {
    pub fn run(self, globals: &Globals) -> Result<Exit> {
        match self {
            Command::Load(load) => load.run(globals, Intent::Load),
            Command::Retract(load) => load.run(globals, Intent::Retract),
            Command::Status(status) => status.run(globals),
            Command::Check(check) => check.run(globals),
            Command::Why(why) => why.run(globals),
            Command::Plan(plan) => plan.run(globals),
            Command::Verify(verify) => verify.run(globals),
            Command::Suspects(suspects) => suspects.run(globals),
            Command::Conflicts(conflicts) => conflicts.run(globals),
            Command::Backtest(backtest) => backtest.run(globals),
            Command::Upgrade(upgrade) => upgrade.run(globals),
            Command::Simulate(simulate) => simulate.run(globals),
            Command::Watch(watch) => watch.run(globals),
            Command::History(history) => history.run(globals),
            Command::Waive(waive) => waive.run(globals),
            Command::Waivers(waivers) => waivers.run(globals),
            Command::Workflows(command) => command.run(globals),
            Command::Templates(command) => command.run(globals),
            Command::Certification(command) => command.run(globals),
            Command::Ranking(command) => command.run(globals),
            Command::Deviations(deviations) => deviations.run(globals),
            Command::Fluents(fluents) => fluents.run(globals),
            Command::Timeline(timeline) => timeline.run(globals),
            Command::Expire(expire) => expire.run(globals),
            Command::Rules(rules) => rules.run(globals),
            Command::Query(query) => query.run(globals),
            Command::Explain(explain) => explain.run(globals),
            Command::Run(run) => run.run(globals),
            Command::Serve(serve) => serve.run(globals),
            Command::Token(token) => token.run(globals),
            Command::Export(export) => export.run(globals),
            Command::Restore(restore) => restore.run(globals),
            Command::Compact(compact) => compact.run(globals),
        }
    }
}
