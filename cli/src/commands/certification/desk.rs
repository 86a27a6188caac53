//! The base, as certification uses it: held only for a read or a write, and under one source.

use anyhow::{Result, ensure};
use corollary_certification::{Ledger, Reputations};
use corollary_formats::Located;
use corollary_rules::{Assign, Document, Documents, Name, Record, quoted};

use crate::arguments::{Globals, Location};
use crate::base::{self, Base, Visits};
use crate::output::Progress;

pub struct Desk<'a> {
    globals: &'a Globals,
    visits: Visits<'a>,
}

/// The source to write under, and whether it is a reporter's.
pub struct Author(Name, bool);

impl<'a> Desk<'a> {
    pub fn new(globals: &'a Globals) -> Result<Self> {
        Ok(Desk { globals, visits: Visits::new(globals)? })
    }

    /// A base that is missing is empty, until `work` writes to it.
    pub fn visit<T>(&mut self, work: impl Fn(Base) -> Result<T>) -> Result<T> {
        match (self.visits.visit(&work), &self.globals.location) {
            (Err(error), Location::Folder(path)) if error.to_string() == base::no_base(path).to_string() => {
                base::writing_and_letting_go(self.globals, work)
            }
            (outcome, _) => outcome,
        }
    }
}

impl Author {
    /// A request for no runs tells a token's source, and refuses a token that cannot write.
    pub fn of(base: Base, wanted: Option<&Name>) -> Result<Author> {
        let default: Name = "certify".parse().map_err(anyhow::Error::msg)?;
        let Base::Served(client) = base else { return Ok(Author(wanted.cloned().unwrap_or(default), false)) };
        let own = client.assign(&Assign::new(default.clone()))?.source;
        if let Some((own, wanted)) = own.as_ref().zip(wanted) {
            ensure!(own == wanted, "this token reports as the source {}, not as {}", quoted(own), quoted(wanted));
        }
        Ok(Author(own.clone().or(wanted.cloned()).unwrap_or(default), own.is_some()))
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
    let mut located = Located::default();
    located.records = records;
    (!located.records.is_empty()).then(|| Ok(base::commit_to(base, &located, None, progress)?.revision)).transpose()
}
