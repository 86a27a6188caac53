//! What a gate must know of the requirements that could fail its properties.

use crate::algebra::questions::{Decision, Gate, Warning};
use crate::base::view::View;
use crate::datalog::questions::Objection;
use crate::events::questions::unit_doubt;
use crate::name::{Name, quoted};
use crate::scope::Scope;

impl Gate {
    /// A violation spreads beyond its own application, so one that may be missing keeps every gate of its property shut.
    pub(crate) fn heed_monitors(&mut self, view: &View, application: Option<&Name>, scope: &Scope) {
        let catalog = &view.catalog;
        for (name, why) in view.monitored.stopped() {
            let tied = catalog.ties_of(name).filter_map(|tie| Some(catalog.property(tie.property.as_ref()?)?.0));
            let related = catalog.related(tied);
            if self.items.iter().filter_map(|row| catalog.property(&row.property)).any(|(id, _)| related.contains(&id))
            {
                let rules = scope.is_all().then(|| name.clone());
                let message = rules.as_ref().map_or("a monitor that could fail it is stopped".into(), |name| {
                    format!("the monitor {}, which could fail it, is stopped: {why}", quoted(name))
                });
                self.decision = self.decision.max(Decision::Unknown);
                self.objections.push(Objection { rules, decision: Decision::Unknown, reason: None, message });
            }
        }
        let Some(application) = application.filter(|_| scope.is_all() && !catalog.events.by_case.is_empty()) else {
            return;
        };
        for tie in catalog.ties_to(application) {
            let doubt = tie.property.clone().zip(unit_doubt(&catalog.events, tie));
            self.warnings.extend(doubt.map(|(property, message)| Warning { property, combination: None, message }));
        }
    }
}
