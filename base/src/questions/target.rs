//! What a target stands for.

use corollary_model::{Resolve, Resolved, quoted};
use jiff::Timestamp;

use super::Question;
use crate::catalog::RECENT_CHANGE;
use crate::error::Error;
use crate::reader::Reader;
use crate::target::Target;
use crate::view::View;

impl Question for Resolve {
    fn answer(&self, reader: &Reader) -> Result<Resolved, Error> {
        let target = reader.target(&self.target)?;
        target.expect(&self.target, self.expect.as_deref())?;
        let (view, now) = (reader.view()?, reader.now()?);
        let fail_on =
            self.property.as_deref().map(|name| view.property(name)).transpose()?.and_then(|(_, own)| own.fail_on);
        if let Some(tested) = self.tested.filter(|_| self.expect.is_none()) {
            check_unchanged(view, &target, tested, now)?;
        }
        let (application, digest) = (target.name(), target.combination.digest());
        Ok(Resolved { revision: view.revision, application, combination: target.combination, digest, fail_on, now })
    }
}

/// Tests take time, and so does the upload of their report. What it is about is plain only if nothing changed meanwhile.
fn check_unchanged(view: &View, target: &Target, tested: Timestamp, now: Timestamp) -> Result<(), Error> {
    match target.application.as_ref().and_then(|own| Some((&own.name, view.catalog.memory.former(&own.name)?))) {
        Some((name, (_, until))) if *until >= tested || now.duration_since(*until) <= RECENT_CHANGE => {
            Err(Error::Mismatch(format!(
                "{} was another combination until {until:.0}, so this report may be of that one; say what was tested with `--expect`, or run the tests through `corollary report`",
                quoted(name)
            )))
        }
        _ => Ok(()),
    }
}
