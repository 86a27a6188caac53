//! The flags of `rank` for the integration level.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use corollary_model::{Application, Combination, Key, Name, Property, Record, Summarize, limits, quoted};
use corollary_ranking::{Composite, LeftOut, RankingName, RankingState, Slot, Stored, compose};
use itertools::Itertools;

use crate::base::Base;
use crate::output::counted;
use crate::values;

const HEADING: &str = "Composites";

#[derive(clap::Args)]
pub struct Slots {
    /// Rank composites: fill this slot with each of a stored ranking's best services; repeatable
    #[arg(long, help_heading = HEADING, value_name = "[SLOT=]RANKING", value_parser = slot)]
    slot: Vec<(Name, RankingName)>,

    /// The combination that has the slots, such as `sequence(quote, pay)` [default: their set]
    #[arg(long, help_heading = HEADING, value_name = "COMBINATION", requires = "slot")]
    compose: Option<Combination>,

    /// Leave out only the composites that fail these properties, or are infeasible; repeatable [default: any property]
    #[arg(long, help_heading = HEADING, value_name = "PROPERTY", requires = "slot")]
    property: Vec<Name>,
}

fn slot(text: &str) -> Result<(Name, RankingName), String> {
    let (slot, ranking) = text.split_once('=').unwrap_or((text, text));
    Ok((slot.parse()?, ranking.parse()?))
}

pub struct Composites {
    /// By their names as services, each with its variables for the command.
    pub kept: BTreeMap<Name, Vec<(String, String)>>,
    pub left_out: Vec<LeftOut>,
}

impl Slots {
    pub fn is_empty(&self) -> bool {
        self.slot.is_empty()
    }

    fn shape(&self) -> Result<Combination> {
        let set = || Combination::set(self.slot.iter().map(|(slot, _)| &**slot)).map_err(anyhow::Error::msg);
        self.compose.clone().map_or_else(set, Ok)
    }

    /// Which variable a service is in bears on what the command prints.
    pub fn origin(&self) -> Result<Option<Vec<u8>>> {
        let slots = self.slot.iter().map(|(slot, ranking)| format!("{slot}={ranking}")).sorted().join("\n");
        (!self.is_empty()).then(|| Ok(format!("{}\n{slots}", self.shape()?).into())).transpose()
    }

    /// `voter` is the source of the ranking's own verdicts.
    pub fn build(&self, base: Base, name: &RankingName, source: &Name, voter: Option<&Name>) -> Result<Composites> {
        let variable = |slot: &Name| {
            format!("COROLLARY_SLOT_{}", slot.to_ascii_uppercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_"))
        };
        let variables = self.slot.iter().map(|(slot, _)| variable(slot)).collect_vec();
        ensure!(variables.iter().all_unique(), "two slots have the same name, but for case or punctuation");
        let documents = base.ask(&Stored::question(None))?.items;
        let best = |(slot, of): &(Name, RankingName)| {
            ensure!(of != name, "the composites would replace the ranking `{of}`; give them their own `--name`");
            let find = |source| Stored::find(documents.clone(), Some(&of.to_string()), source);
            let ranking = find(Some(&**source)).or_else(|_| find(None))?.ranking()?;
            let report = ranking.report()?;
            let state = report.summary.state;
            ensure!(state == RankingState::Complete, "the ranking `{of}` has no best services; its state is {state}");
            Ok(Slot::new(slot.clone(), report.best().iter().map(|row| row.service.clone()).collect()))
        };
        let slots: Vec<_> = self.slot.iter().map(best).try_collect()?;
        let composites = compose(&self.shape()?, &slots).map_err(anyhow::Error::msg)?;

        let recorded = Stored::new(name.clone(), source.clone(), documents).recorded();
        let left_out = self.ruled_out(base, &composites, voter.map(|voter| (voter, &*recorded)))?;
        let (all, mut kept) = (composites.len(), BTreeMap::new());
        for Composite { combination, services, .. } in composites {
            if !left_out.contains_key(&combination) {
                let own = [
                    ("COROLLARY_COMBINATION".into(), combination.to_string()),
                    ("COROLLARY_COMPONENTS".into(), combination.components().join("\n")),
                ];
                let by_slot = variables.iter().cloned().zip(services.iter().map(Name::to_string));
                kept.insert(combination.as_str().parse().map_err(anyhow::Error::msg)?, by_slot.chain(own).collect());
            }
        }
        ensure!(
            !kept.is_empty(),
            "{} known to be failed or infeasible, and none is left",
            counted(all, "composite is", "composites are")
        );
        Ok(Composites { kept, left_out: left_out.into_values().collect() })
    }

    /// Supposes that each is an application. The ranking's own verdicts are set aside: if they took its losers away,
    /// the winners would be left to vote on themselves.
    fn ruled_out(
        &self,
        base: Base,
        composites: &[Composite],
        verdicts: Option<(&Name, &[Name])>,
    ) -> Result<BTreeMap<Combination, LeftOut>> {
        let properties = base.ask(&Summarize::default())?.items.into_iter().map(|row| row.property).collect_vec();
        if let Some(unknown) = self.property.iter().find(|property| !properties.contains(property)) {
            let hint = corollary_model::suggestion(unknown, properties.iter().map(|property| &**property));
            anyhow::bail!("unknown property {}{hint}", quoted(unknown));
        }
        let mut left_out = BTreeMap::new();
        for some in composites.chunks((limits::PREVIEWED / 2 / properties.len().max(1)).max(1)) {
            let (mut records, mut supposed) = (Vec::new(), BTreeMap::new());
            if properties.is_empty() {
                // Infeasibility shows only in a property's status.
                records.push(Record::Property(Arc::new(Property::new(values::name("feasible")?))));
            }
            for (number, Composite { combination, .. }) in some.iter().enumerate() {
                let name = values::name(&format!("composite {number} of a ranking"))?;
                records.push(Record::Application(Arc::new(Application::new(name.clone(), combination.clone()))));
                supposed.insert(name, combination);
                let own = verdicts
                    .iter()
                    .flat_map(|(source, recorded)| recorded.iter().map(move |property| (source, property)));
                records.extend(own.map(|(&source, property)| {
                    let (combination, property) = (combination.clone(), property.clone());
                    Record::Retraction(Key::Result { combination, property, source: source.clone() })
                }));
            }
            // Not through `base::preview`, whose notices would be about records that the user never wrote.
            let preview = base.preview(records.into()).map_err(anyhow::Error::from);
            let preview = preview.context("cannot tell which composites are failed or infeasible")?;
            ensure!(preview.changed == preview.items.len(), "too many statuses bear on the composites");
            for change in &preview.items {
                let found =
                    supposed.get(&change.application).and_then(|own| LeftOut::of(own, &change.property, change.to));
                let counts = |own: &LeftOut| {
                    own.failed.is_none() || self.property.is_empty() || self.property.contains(&change.property)
                };
                if let Some(own) = found.filter(counts) {
                    left_out.entry(own.combination.clone()).or_insert(own);
                }
            }
        }
        Ok(left_out)
    }
}
