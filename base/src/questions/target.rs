//! What a target stands for.

use corollary_model::{Resolve, Resolved};

use super::Question;
use crate::error::Error;
use crate::reader::Reader;

impl Question for Resolve {
    fn answer(&self, reader: &Reader) -> Result<Resolved, Error> {
        let target = reader.target(&self.target)?;
        target.expect(&self.target, self.expect.as_deref())?;
        Ok(Resolved { revision: reader.revision(), application: target.name(), combination: target.combination })
    }
}
