//! How each tool is called, and how its answer is read. What a tool did not prove is never true.

mod cbmc;
pub(crate) mod script;
mod spin;
mod z3;

use corollary_formats::{Report, Text};
use corollary_model::{FailOn, Name, Outcome, words};

words! {
    pub(crate) enum Adapter("adapter") {
        ExitCode = "exit-code",
        Junit = "junit",
        Sarif = "sarif",
        Spin = "spin",
        Z3 = "z3",
        Cbmc = "cbmc",
    }
}

/// The fields of a tactic that say how its tool is called.
pub(crate) struct Settings<'a> {
    pub command: Option<&'a str>,
    pub options: &'a [Name],
    pub annotated: bool,
}

/// One property of one file, as a tactic is asked it.
pub(crate) struct Goal<'a> {
    pub property: &'a str,
    pub is_standard: bool,
    /// The other properties that this tactic is asked of this file. A standard property leaves out their assertions.
    pub others: Vec<&'a str>,
}

/// What a command that came to its own end left.
pub(crate) struct Output<'a> {
    pub code: i32,
    pub text: &'a str,
    pub report: &'a [u8],
}

pub(crate) enum Reading {
    Proved,
    Refuted(String),
    Inconclusive(String),
}

impl Output<'_> {
    /// With the last thing that it said.
    fn ending(&self) -> String {
        let last = self.text.lines().map(str::trim).rfind(|line| !line.is_empty());
        format!("exit status {}{}", self.code, last.map(|line| format!(": {line}")).unwrap_or_default())
    }
}

impl Adapter {
    fn is_generic(self) -> bool {
        matches!(self, Adapter::ExitCode | Adapter::Junit | Adapter::Sarif)
    }

    pub fn has_report(self) -> bool {
        matches!(self, Adapter::Junit | Adapter::Sarif)
    }

    pub fn check(self, tactic: &Settings) -> Result<(), String> {
        match (tactic.command, self) {
            (None, _) if self.is_generic() => Err(format!("the adapter `{self}` needs a `command`")),
            (Some(_), _) if !tactic.options.is_empty() => Err("put the `options` in its `command`".into()),
            (None, Adapter::Z3) if tactic.annotated => Err("an SMT file has no annotated properties".into()),
            (_, Adapter::Cbmc) => cbmc::check(tactic),
            (_, Adapter::Spin) => spin::check(tactic),
            _ => Ok(()),
        }
    }

    /// A script, and its arguments. Names reach it only as arguments and variables.
    pub fn command<'a>(self, tactic: &Settings<'a>, goal: &Goal) -> (&'a str, Vec<String>) {
        let options = tactic.options.iter().map(ToString::to_string);
        match (tactic.command, self) {
            (Some(command), _) => (command, Vec::new()),
            (None, Adapter::Spin) => {
                (include_str!("spin.sh"), spin::arguments(goal).into_iter().chain(options).collect())
            }
            (None, Adapter::Z3) => (include_str!("z3.sh"), options.collect()),
            (None, _) => (include_str!("cbmc.sh"), options.collect()),
        }
    }

    pub fn read(self, output: &Output, goal: &Goal) -> Reading {
        match (self, output.code) {
            (Adapter::Spin | Adapter::Z3 | Adapter::Cbmc, 127) => {
                let packages = if self == Adapter::Spin { "spin gcc" } else { self.word() };
                Reading::Inconclusive(format!("{}; on Debian, run `apt-get install {packages}`", output.ending()))
            }
            (_, 127) => Reading::Inconclusive(format!("{}; install it, or mend the command", output.ending())),
            (Adapter::ExitCode, 0) => Reading::Proved,
            (Adapter::ExitCode, 1) => Reading::Refuted(output.ending()),
            (Adapter::ExitCode, _) => Reading::Inconclusive(output.ending()),
            (Adapter::Junit | Adapter::Sarif, _) => read_report(output),
            (Adapter::Spin, _) => spin::read(output, goal),
            (Adapter::Z3, _) => z3::read(output),
            (Adapter::Cbmc, _) => cbmc::read(output, goal),
        }
    }
}

/// The words of its command and its options, without quotes, and without what follows an `=`.
fn words_of<'a>(tactic: &Settings<'a>) -> Vec<&'a str> {
    let texts = tactic.command.into_iter().chain(tactic.options.iter().map(|option| &**option));
    let words = texts.flat_map(|text| text.split(|c: char| c.is_whitespace() || "'\";&|()".contains(c)));
    words.filter_map(|word| word.split('=').next()).collect()
}

fn read_report(output: &Output) -> Reading {
    let mut report = Report::new(Some(FailOn::Error));
    if let Err(error) = Text::decode_xml("its report", output.report).and_then(|text| report.read(&text)) {
        return Reading::Inconclusive(format!("{error} ({})", output.ending()));
    }
    match (report.outcome(), report.failures.first().or(report.breakdowns.first())) {
        (Outcome::Passed, _) if output.code == 0 => Reading::Proved,
        // It may have died between two tests.
        (Outcome::Passed, _) => Reading::Inconclusive(format!("its report has no failure, but {}", output.ending())),
        (Outcome::Failed, Some(first)) => Reading::Refuted(first.message.clone()),
        (_, first) => Reading::Inconclusive(first.map_or("no test ran".into(), |first| first.message.clone())),
    }
}
