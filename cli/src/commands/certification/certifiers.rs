//! `certifiers`.

use anyhow::{Result, bail};
use corollary_certification::{Candidate, Reputations, Timing};
use corollary_client::Client;
use corollary_model::{Name, quoted, suggestion};
use itertools::Itertools;
use serde_json::json;

use super::{CatalogOption, access};
use crate::base;
use crate::exit::Exit;
use crate::globals::Globals;
use crate::output::{Progress, Table, counted};

#[derive(clap::Args)]
pub struct Certifiers {
    /// Hold each certifier against this component's contracts
    component: Option<Name>,

    #[command(flatten)]
    catalog: CatalogOption,
}

fn seconds(seconds: Option<f64>) -> String {
    seconds.map(|seconds| format!("{}s", (seconds * 100.0).round() / 100.0)).unwrap_or_default()
}

fn row(each: &Candidate) -> [String; 9] {
    let fit = match (each.objections.is_empty(), each.preferred) {
        (_, true) => "chosen",
        (true, _) => "fits",
        (false, _) => "ruled out",
    };
    let mean = |(name, timing): (&Name, &Timing)| format!("{name} {}", seconds(timing.mean_seconds()));
    [
        each.contract.map(|number| number.to_string()).unwrap_or_default(),
        each.certifier.to_string(),
        fit.into(),
        seconds(each.stated_seconds),
        each.reputation.certifications.runs.to_string(),
        each.reputation.overruns.to_string(),
        each.objections.join("; "),
        seconds(each.reputation.certifications.mean_seconds()),
        each.reputation.properties.iter().map(mean).join(", "),
    ]
}

impl Certifiers {
    pub fn run(self, globals: &Globals) -> Result<Exit> {
        let catalog = self.catalog.read(&Progress::spinner("reading the catalog"))?;
        let component = self.component.as_deref();
        if let Some(name) = component.filter(|name| catalog.component(name).is_none()) {
            let hint = suggestion(name, catalog.components().map(|name| &**name));
            bail!("the catalog has no component {}{hint}", quoted(name));
        }
        let items = catalog.candidates(
            component,
            &Reputations::from_documents(&base::reading_or_empty(globals, |base| base.update(access::times))?),
        );
        let header = ["contract", "certifier", "fit", "stated", "runs", "late", "why", "mean", "by_property"];
        let columns = if component.is_some() {
            "contract certifier fit stated runs late why?"
        } else {
            "certifier stated runs late mean by_property"
        };
        let table = Table::of(&header, &items, |each| row(each).map(Into::into).into()).showing(columns);
        let certifiers = counted(items.iter().map(|each| &each.certifier).unique().count(), "certifier", "certifiers");
        globals.format.print_list(&json!({"items": items}), &items, table, &certifiers)?;
        Ok(Exit::Done)
    }
}
