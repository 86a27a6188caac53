//! The records that can change a target's gate although they are not about the target.
//!
//! Which those are is judged at the revision of the question. The answer errs toward listing a record: a policy's fact can
//! bear on an application through any number of rules, so each of its facts counts.

use corollary_model::canonical::{component_name, leaves_of};
use corollary_model::{Combination, DeviationState, Key, Name, Outcome, Record, Requirement, Why, Within, unversioned};
use corollary_rules::rule_sets::DENY;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Question;
use crate::catalog::{Catalog, VIOLATION_SOURCE};
use crate::error::Error;
use crate::log::Entry;
use crate::reader::Reader;
use crate::target::Target;

/// A scanner sends thousands of facts at once, and production as many events. This many stand for the rest.
const SAMPLES: usize = 3;

#[derive(Clone, Copy, PartialEq)]
enum Influence {
    None,
    Own,
    /// It is one of many of its kind.
    InBulk,
}

pub(super) struct GateInfluences<'a> {
    catalog: &'a Catalog,
    target: &'a Target,
    leaves: Vec<&'a str>,
    /// What a fact would call the target, its tenant and its components.
    names: FxHashSet<String>,
    /// The combinations whose results its proofs rest on.
    cited: FxHashSet<Combination>,
    /// The requirements whose violations fail it, or would.
    requirements: Vec<&'a Requirement>,
    /// The events that violate those, and their cases.
    events: FxHashSet<&'a str>,
    cases: FxHashSet<&'a str>,
}

impl<'a> GateInfluences<'a> {
    /// `text` is what the asker called the target.
    pub fn new(reader: &'a Reader, text: &str, target: &'a Target) -> Result<Self, Error> {
        let view = reader.view()?;
        let (catalog, leaves) = (&view.catalog, leaves_of(target.combination.as_str()));
        let links = target.applications().iter().flat_map(|own| catalog.gate_links_to(&own.name));
        let (mut requirements, mut cited) = (links.map(|link| &**link).collect_vec(), FxHashSet::default());
        for (_, property) in catalog.properties() {
            let why = Why { target: text.into(), property: property.name.to_string(), ..Why::default() };
            for step in why.answer(reader)?.steps.into_iter().filter(|step| !step.results.is_empty()) {
                let violated = step.results.iter().filter_map(|own| own.source.strip_prefix(VIOLATION_SOURCE));
                requirements.extend(violated.filter_map(|name| Some(&**catalog.events.requirements.get(name)?)));
                cited.extend(step.combination);
            }
        }
        let mut names = FxHashSet::default();
        for component in leaves.iter().map(|leaf| component_name(leaf)) {
            names.extend([unversioned(&component).into(), component.into_owned()]);
        }
        let owners = target.applications().iter().flat_map(|own| own.tenant.iter().chain([&own.name]));
        names.extend(owners.map(Name::to_string));
        let violations = view.monitored.ledger.all.iter().filter(|(offence, standing)| {
            standing.state == DeviationState::Violated && requirements.iter().any(|link| offence.falls_under(link))
        });
        let (events, cases) = violations.map(|(offence, _)| (&*offence.event, &*offence.case)).unzip();
        Ok(GateInfluences { catalog, target, leaves, names, cited, requirements, events, cases })
    }

    /// The places of the entry's records that are to be listed, each with how many unlisted ones it stands for.
    pub fn among(&self, entry: &Entry) -> FxHashMap<usize, usize> {
        // A baseline has the records of many revisions.
        let (mut listed, mut samples) = (FxHashMap::default(), FxHashMap::<u64, Vec<usize>>::default());
        for (at, logged) in entry.records().enumerate().filter(|(_, logged)| logged.took_effect) {
            match self.of(logged.record) {
                Influence::None => {}
                Influence::Own => _ = listed.insert(at, 0),
                Influence::InBulk => {
                    let taken = samples.entry(logged.origin.revision).or_default();
                    if taken.len() < SAMPLES {
                        taken.push(at);
                        listed.insert(at, 0);
                    } else {
                        *listed.entry(taken[SAMPLES - 1]).or_default() += 1;
                    }
                }
            }
        }
        listed
    }

    fn of(&self, record: &Record) -> Influence {
        let only_if = |holds, influence| if holds { influence } else { Influence::None };
        let is_own = match (record, record.key()) {
            (_, Key::Property { .. } | Key::Relation { .. }) => true,
            (_, Key::Infeasible(infeasible)) => self.has_all_of(&infeasible.components),
            // The gate distrusts a derived pass that has the components of a failure, under whatever pattern.
            (Record::Result(result), _) if result.status == Outcome::Failed && self.has_all_of(&result.combination) => {
                true
            }
            (_, Key::Result { combination, .. }) => self.cited.contains(&combination) || self.lies_within(&combination),
            (Record::Rules(rules), _) if rules.text.contains(DENY) => true,
            (_, Key::Rules { name }) => self.may_decide(&name),
            (Record::Requirement(new), _) if new.application.is_some() && new.application == self.target.name() => true,
            (Record::Retraction(_), Key::Requirement { .. }) => true,
            (_, Key::Requirement { name }) => self.requirements.iter().any(|link| link.name == name),
            // Only a policy reads these.
            (_, Key::Component { name }) => {
                self.names.contains(&*name) && self.catalog.rule_sets.values().any(|rules| rules.is_policy())
            }
            (_, Key::Fact { rules, row, .. }) => {
                let names_it = row.is_none_or(|row| row.iter().any(|value| self.names.contains(value.as_str())));
                return only_if(self.may_decide(&rules), if names_it { Influence::Own } else { Influence::InBulk });
            }
            (_, Key::Event { id }) => return only_if(self.events.contains(&*id), Influence::InBulk),
            (_, Key::Close { case }) => return only_if(self.cases.contains(&*case), Influence::InBulk),
            _ => false,
        };
        only_if(is_own, Influence::Own)
    }

    /// A rule set that has been removed may have been a policy.
    fn may_decide(&self, rules: &Name) -> bool {
        self.catalog.rule_sets.get(rules).is_none_or(|live| live.is_policy())
            || self.requirements.iter().any(|link| link.rules.as_ref() == Some(rules))
    }

    fn has_all_of(&self, combination: &Combination) -> bool {
        leaves_of(combination.as_str()).iter().all(|leaf| self.leaves.binary_search(leaf).is_ok())
    }

    fn lies_within(&self, whole: &Combination) -> bool {
        self.leaves.iter().all(|leaf| whole.as_str().contains(leaf))
            && Within::from_iter([whole]).contains(&self.target.combination)
    }
}
