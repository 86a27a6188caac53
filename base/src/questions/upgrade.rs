//! What replacing a component would do to the applications that have it.

use std::sync::Arc;

use corollary_model::canonical::leaves_of;
use corollary_model::{
    Application, Combination, Name, Record, Scope, Upgrade, UpgradeReport, UpgradedApplication, UpgradedCell, is_under,
    quoted, suggestion,
};
use itertools::Itertools;

use super::Question;
use crate::error::Error;
use crate::reader::{DryRun, Reader};
use crate::target::{Target, gated};
use crate::view::View;

impl Question for Upgrade {
    fn answer(&self, reader: &Reader) -> Result<UpgradeReport, Error> {
        let scope = &reader.scope;
        if !scope.is_all() {
            return Err(Error::Invalid("an upgrade would tell a tenant what others have run".into()));
        }
        let before = reader.view()?;
        let DryRun { after, records, notices } = reader.dry_run(upgraded_records(self, before)?.into())?;
        let names = records
            .iter()
            .filter_map(|record| if let Record::Application(new) = record { Some(&new.name) } else { None });
        let items = names.map(|name| compare([before, &after], name)).try_collect()?;
        Ok(UpgradeReport { revision: before.revision, items, notices })
    }
}

fn compare(views: [&View; 2], name: &Name) -> Result<UpgradedApplication, Error> {
    let [old, new] = views.map(|view| &view.catalog.applications[name]);
    let [from, to] =
        [(views[0], old), (views[1], new)].map(|(view, application)| view.cells_of(application.combination.as_str()));
    let cells = gated(views[1], &Target::from(new), &[])?.into_iter();
    Ok(UpgradedApplication {
        application: name.clone(),
        tenant: new.tenant.clone(),
        replaces: old.combination.clone(),
        combination: new.combination.clone(),
        cells: cells
            .map(|(id, property)| UpgradedCell {
                property: property.name.clone(),
                from: from.get(id).0,
                to: to.get(id).0,
            })
            .collect(),
    })
}

fn upgraded_records(question: &Upgrade, view: &View) -> Result<Vec<Record>, Error> {
    let read = |text: &String| text.parse().or_else(|_| Combination::set([text])).map_err(Error::Invalid);
    let [old, new] = [&question.old, &question.new].map(read);
    let (old, new) = (old?, new?);
    if old == new {
        return Err(Error::Invalid("the old and the new component are the same".into()));
    }
    let has_old = |application: &&Arc<Application>| leaves_of(application.combination.as_str()).contains(&old.as_str());
    let named: Vec<_> =
        question.application.iter().sorted().dedup().map(|name| view.application(name, &Scope::ALL)).try_collect()?;
    if let Some(without) = named.iter().find(|application| !has_old(application)) {
        return Err(Error::Mismatch(format!("{} does not have {}", quoted(&without.name), quoted(&question.old))));
    }
    let mut chosen =
        if named.is_empty() { view.catalog.applications.values().filter(has_old).collect() } else { named };
    if let Some(wanted) = &question.tenant {
        chosen.retain(|application| application.tenant.as_ref().is_some_and(|tenant| is_under(tenant, wanted)));
    }
    if chosen.is_empty() {
        let components = view.catalog.known.all().filter(|known| known.pattern().is_none() && **known != old);
        let hint = if question.tenant.is_some() {
            " in that tenant".into()
        } else {
            suggestion(&question.old, components.map(Combination::as_str))
        };
        return Err(Error::NotFound(format!("no application has {}{hint}", quoted(&question.old))));
    }
    let upgraded = |Application { name, combination, .. }: &Application| {
        let new = combination
            .replacing(&old, &new)
            .map_err(|cause| Error::Mismatch(format!("in {}: {cause}", quoted(name))))?;
        Ok(Record::upgrade(name, combination, &new))
    };
    chosen.into_iter().map(|application| upgraded(application)).collect()
}
