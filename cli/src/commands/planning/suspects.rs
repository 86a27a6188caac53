//! `suspects`.

use anyhow::Result;
use clap::builder::NonEmptyStringValueParser as NonEmpty;
use corollary_model::Suspect;
use itertools::Itertools;

use crate::base;
use crate::exit::Exit;
use crate::globals::Globals;
use crate::output::{Table, counted};

#[derive(clap::Args)]
pub struct Suspects {
    /// The property's name
    #[arg(value_parser = NonEmpty::new())]
    property: String,

    /// Only results that have this component, which is then in each suspect; repeatable
    #[arg(long, value_name = "COMPONENT", value_parser = NonEmpty::new())]
    holding: Vec<String>,

    /// The most components in a suspect [default: 4]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(1..=8))]
    size: Option<u8>,

    /// The most suspects [default: 20]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=200))]
    limit: Option<u32>,
}

impl Suspects {
    pub fn run(self, globals: &Globals) -> Result<Exit> {
        let question = corollary_model::Suspects {
            property: self.property,
            size: self.size,
            limit: self.limit,
            holding: self.holding,
        };
        let list = base::ask(globals, &question)?;
        let table =
            Table::of(&["combination", "failed", "passed", "explains", "always_with"], &list.items, |suspect| {
                let Suspect { combination, failed, passed, explains, always_with, .. } = suspect;
                let figures = [failed, passed, explains].map(|count| count.to_string().into());
                [combination.as_str().into()]
                    .into_iter()
                    .chain(figures)
                    .chain([always_with.iter().join(", ").into()])
                    .collect()
            });
        let failures = counted(list.failures as usize, "observed failure", "observed failures");
        let closing = format!(
            "suspects explain {} of {failures} at revision {}",
            list.failures - list.unexplained,
            list.revision
        );
        globals.format.print_list(
            &list,
            &list.items,
            table.showing("failed passed explains combination always_with?"),
            &closing,
        )?;
        Ok(Exit::Done)
    }
}
