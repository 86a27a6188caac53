//! A requirement in English.

use crate::requirement::{Card, Requirement, Scope};
use crate::template::Template;
use crate::vocabulary::States;

impl Requirement {
    pub fn sentence(&self, states: &States) -> String {
        let [condition, exec, p] = [&self.condition, &self.exec, &self.p].map(|each| each.describe(states));
        let component = if self.template.fields().contains(&"component") { &**states.name(self.component) } else { "" };
        let control = states.describe(self.control);
        let before = |words: &str| if self.scope == Scope::Before { format!("{words} {p}") } else { String::new() };
        let (in_time, until) = (before(", no later than"), before(" until"));
        let recovery = match self.card {
            Card::One => format!("{condition} must follow before {component} runs again{in_time}"),
            Card::Many => format!("{condition} must follow{in_time}"),
        };
        let commits = format!(
            "once {component} completes, the composition must reach Done without a rollback or an abort{in_time}"
        );

        let claim = match self.template {
            Template::CompensateFailure => format!("after a Fault from {component}, {recovery}"),
            Template::CompensateSuccess => format!("if {component} completes and a rollback comes later, {recovery}"),
            Template::Alternative => format!("after {component} fails, {recovery}"),
            Template::NonRetriable => format!("after {component} fails, it must not run again{until}"),
            Template::RetriablePivot => {
                format!("{commits}; and once {component} runs, the composition must reach Done or Aborted")
            }
            Template::NonRetriablePivot => format!(
                "{commits}; and once {component} fails, the composition must reach Aborted without a retry or a commit{in_time}"
            ),
            Template::ControlStateCritical => {
                format!("the composition may be in {control} only after {condition}{}", before(", and only before"))
            }
            Template::ControlStateTrigger => {
                format!("after {condition}, the composition must reach {control}{in_time}")
            }
            Template::ControlStateReachable => {
                format!("upon {condition}, it must still be possible to reach {control}{in_time}")
            }
            Template::ControlStateUnreachable => {
                format!("after {condition}, the composition must not be in {control}{until}")
            }
            Template::Compensation => format!("if the composition is rolled back from Done, {condition} must follow"),
            Template::ConditionalCompensation => {
                format!("if the composition reaches Done after {exec} and is rolled back, {condition} must follow")
            }
        };
        match (self.scope, self.template == Template::ControlStateReachable) {
            (Scope::With, false) => format!("In runs with {p}: {claim}."),
            (Scope::Without, false) => format!("In runs without {p}: {claim}."),
            (Scope::With, true) => format!("From {p} on: {claim}."),
            (Scope::Without, true) => format!("Until {p}: {claim}."),
            _ => format!("{}{}.", claim[..1].to_uppercase(), &claim[1..]),
        }
    }
}
