//! Which certifiers a component gets.

use corollary_model::{Name, quoted};
use itertools::Itertools;
use serde::Serialize;

use super::{Catalog, Component};
use crate::reputation::{Reputation, Reputations};

/// A certifier, as a candidate for one contract.
#[derive(Clone, Debug, Serialize)]
pub struct Candidate {
    /// Its name.
    pub certifier: Name,
    /// Which of the component's contracts this is about, from one. Null if it is about none.
    pub contract: Option<usize>,
    /// The arguments that rule it out. With none, it fits.
    pub objections: Vec<String>,
    /// Whether new content would go to it.
    pub preferred: bool,
    /// The time that its context states.
    pub stated_seconds: Option<f64>,
    /// The times that it took.
    pub reputation: Reputation,
}

impl Catalog {
    /// Each certifier against each contract of a component, and those that it names; or without one, each by itself.
    pub fn candidates(&self, component: Option<&str>, reputations: &Reputations) -> Vec<Candidate> {
        let candidate = |at: usize, contract, objections: &[String], preferred| Candidate {
            certifier: self.certifiers[at].entry.name.clone(),
            contract,
            objections: objections.to_vec(),
            preferred,
            stated_seconds: self.certifiers[at].context.stated_seconds(),
            reputation: reputations.of(&self.certifiers[at].entry.name).cloned().unwrap_or_default(),
        };
        let Some(component) = component.and_then(|name| self.components.get(name)) else {
            return (0..self.certifiers.len()).map(|at| candidate(at, None, &[], false)).collect();
        };
        let mut candidates = Vec::from_iter(component.named.iter().map(|&at| candidate(at, None, &[], true)));
        for (number, &contract) in (1..).zip(&component.contracts) {
            let (best, all) = (self.fitting(contract, reputations).first().copied(), self.objections[contract].iter());
            candidates.extend(all.enumerate().map(|(at, each)| candidate(at, Some(number), each, best == Some(at))));
        }
        candidates
    }

    /// Best first. Of equals, the first in the catalog.
    fn fitting(&self, contract: usize, reputations: &Reputations) -> Vec<usize> {
        let risk = |&at: &usize| {
            let certifier = &self.certifiers[at];
            // A certifier that states no time cannot be late, so its record does not count as punctual.
            let known = certifier.context.stated_seconds().and(reputations.of(&certifier.entry.name));
            known.map_or_else(|| Reputation::default().risk(), Reputation::risk)
        };
        let fitting = self.objections[contract].iter().positions(Vec::is_empty);
        fitting.sorted_by(|one, other| risk(one).total_cmp(&risk(other))).collect()
    }

    /// For each certifier that the component needs, those that would do, best first.
    pub(crate) fn choices(&self, component: &Component, reputations: &Reputations) -> Result<Vec<Vec<usize>>, String> {
        let choice = |&contract: &usize| match self.fitting(contract, reputations) {
            _ if self.certifiers.is_empty() => Err("the catalog has no certifier".into()),
            none if none.is_empty() => {
                let each = self.certifiers.iter().zip(&self.objections[contract]);
                let mut lines = each.map(|(certifier, objections)| {
                    format!("{} is ruled out: {}", quoted(&certifier.entry.name), objections.join("; "))
                });
                Err(format!("no certifier fits its contract\n{}", lines.join("\n")))
            }
            fitting => Ok(fitting),
        };
        component.contracts.iter().map(choice).chain(component.named.iter().map(|&at| Ok(vec![at]))).collect()
    }
}
