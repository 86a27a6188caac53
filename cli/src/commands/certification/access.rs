//! How certification reads and writes the base. It holds the base only for one read or write, so that other commands
//! can use it while the tools run.

use anyhow::Result;
use corollary_certification::{Ledger, Reputations};
use corollary_rules::{Document, Documents, Name, Record};

use crate::arguments::Globals;
use crate::base::{self, Base, NoBase, Visits};
use crate::output::Progress;

pub struct BaseAccess<'a> {
    globals: &'a Globals,
    visits: Visits<'a>,
}

/// The source to write under, and whether it is a reporter's.
pub struct Author(Name, bool);

impl<'a> BaseAccess<'a> {
    pub fn new(globals: &'a Globals) -> Result<Self> {
        Ok(BaseAccess { globals, visits: Visits::new(globals)? })
    }

    /// Runs `work` on the base. A missing base counts as empty, and is created if `work` writes to it.
    pub fn visit<T>(&mut self, work: impl Fn(Base) -> Result<T>) -> Result<T> {
        match self.visits.visit(&work) {
            Err(error) if error.is::<NoBase>() => base::writing_and_letting_go(self.globals, work),
            outcome => outcome,
        }
    }
}

impl Author {
    pub fn of(base: Base, wanted: Option<&Name>) -> Result<Author> {
        let (default, own) = (crate::values::name("certify")?, base.own_source()?);
        Ok(Author(base::source(own.clone(), wanted)?.unwrap_or(default), own.is_some()))
    }

    pub fn is_reporter(&self) -> bool {
        self.1
    }

    pub fn ledger(&self, base: Base, components: Option<&[Name]>) -> Result<Ledger> {
        Ok(Ledger::read(components, |question| base.ask(question))?.writing_as(self.0.clone(), self.1))
    }
}

pub fn times(base: Base) -> Result<Vec<Document>> {
    let mut question = Documents::default();
    question.kind = Reputations::KIND.into();
    Ok(base.ask(&question)?.items)
}

/// Returns the new revision. Without records there is none.
pub fn commit(base: Base, records: Vec<Record>, progress: &Progress) -> Result<Option<u64>> {
    (!records.is_empty()).then(|| Ok(base::store(base, records, progress)?.revision)).transpose()
}
