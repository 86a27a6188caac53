//! The live waivers.

use corollary_model::{WaiverList, WaiverRow, Waivers};

use super::Question;
use crate::error::Error;
use crate::reader::Reader;

impl Question for Waivers {
    fn answer(&self, reader: &Reader) -> Result<WaiverList, Error> {
        let scope = &reader.scope;
        let view = reader.view()?;
        let target = self.target.as_deref().map(|name| view.application(name, scope)).transpose()?;
        let wanted = view.catalog.waivers.values().filter(|waiver| {
            target.is_none_or(|target| target.name == waiver.application)
                && view.catalog.applications.get(&waiver.application).is_some_and(|application| scope.sees(application))
        });
        let now = reader.now()?;
        Ok(WaiverList { revision: view.revision, items: wanted.map(|waiver| WaiverRow::new(waiver, now)).collect() })
    }
}
