//! The base as of one revision.

mod lens;
mod monitored;

use std::sync::Arc;

use corollary_engine::{Snapshot, Value};
use corollary_model::{Application, Basis, Property, Scope, Status, quoted, suggestion};
use corollary_rules::algebra::ALGEBRA;
use corollary_rules::values::{Id, id, number};
use itertools::Itertools;
use jiff::Timestamp;
use rustc_hash::FxHashSet;

pub(crate) use self::lens::Lens;
pub(crate) use self::monitored::{MonitorState, Monitored, Overruns, latest_events};
use crate::catalog::Catalog;
use crate::error::Error;
use crate::mark::Mark;

/// A status and its basis.
pub(crate) type Cell = (Status, Option<Basis>);

pub(crate) const UNKNOWN: Cell = (Status::Unknown, None);

/// It never changes, so any number of threads can read it while the next revision is derived.
#[derive(Clone)]
pub(crate) struct View {
    pub revision: u64,
    /// When the revision arrived.
    pub time: Timestamp,
    pub catalog: Catalog,
    pub derived: Snapshot,
    pub monitored: Monitored,
    /// Only in a view that supposes a combination which the base does not know.
    pub slice: Option<Arc<Slice>>,
    /// `None` in the views that are stored.
    pub lens: Option<Arc<Lens>>,
}

/// What follows for a supposed combination and its neighbours.
pub(crate) struct Slice {
    pub derived: Snapshot,
    /// The combinations that are new, or whose cells the new ones change.
    pub differs: FxHashSet<Id>,
}

/// The cells of one combination that are not unknown, by property.
#[derive(Default)]
pub(crate) struct Cells(Vec<(Id, Cell)>);

impl Cells {
    pub fn get(&self, property: Id) -> Cell {
        self.0.binary_search_by_key(&property, |cell| cell.0).map_or(UNKNOWN, |at| self.0[at].1)
    }

    /// The same cells, under the ids that another catalog gives their properties.
    pub fn renumbered(mut self, from: &Catalog, to: &Catalog) -> Cells {
        let renumber =
            |id: &mut Id| from.property_name(*id).and_then(|name| to.property(name)).map(|(new, _)| *id = new);
        self.0.retain_mut(|(id, _)| renumber(id).is_some());
        self.0.sort_unstable();
        self
    }

    pub fn properties(&self) -> impl Iterator<Item = Id> {
        self.0.iter().map(|cell| cell.0)
    }
}

/// Of a row of `status`, with its property.
fn cell(row: &[Value]) -> (Id, Cell) {
    (id(&row[1]), (ALGEBRA.status_of(&row[2]), ALGEBRA.basis_of(&row[3])))
}

impl View {
    pub fn mark(&self) -> Mark {
        Mark::new(self.revision, self.time)
    }

    /// The snapshot that has a combination's cells and subs.
    pub fn derived_for(&self, combination: Id) -> &Snapshot {
        let slice = self.slice.as_ref().filter(|slice| slice.differs.contains(&combination));
        slice.map_or(&self.derived, |slice| &slice.derived)
    }

    pub fn property(&self, name: &str) -> Result<(Id, &Arc<Property>), Error> {
        self.catalog.property(name).ok_or_else(|| Error::NotFound(self.catalog.unknown_property(name)))
    }

    /// One outside the scope is refused just as one that does not exist.
    pub fn application(&self, name: &str, scope: &Scope) -> Result<&Arc<Application>, Error> {
        self.check_deployed(name, scope)?;
        let found = self.catalog.applications.get(name).filter(|application| scope.sees(application));
        found.ok_or_else(|| {
            let visible = self.catalog.applications.values().filter(|application| scope.sees(application));
            let hint = suggestion(name, visible.map(|application| &*application.name));
            Error::NotFound(format!("unknown application {}{hint}", quoted(name)))
        })
    }

    pub fn cells(&self, combination: Id) -> Cells {
        let mut cells = Vec::new();
        self.derived_for(combination).visit(ALGEBRA.status, &[number(combination)], |row| cells.push(cell(row)));
        cells.sort_unstable();
        Cells(cells)
    }

    /// In their order. A cluster is asked once for them all.
    pub fn cells_of_each<'a>(&self, texts: impl Iterator<Item = Option<&'a str>>) -> Vec<Cells> {
        let (ids, mut all) = (Vec::from_iter(texts.map(|text| self.catalog.known.known_id(text?))), Vec::new());
        let distinct = ids.iter().flatten().copied().sorted_unstable().dedup().collect_vec();
        for derived in [&self.derived].into_iter().chain(self.slice.as_ref().map(|slice| &slice.derived)) {
            let own = distinct.iter().filter(|&&own| std::ptr::eq(self.derived_for(own), derived));
            derived.visit_each(ALGEBRA.status, own.map(|&own| [number(own)]), |row| all.push((id(&row[0]), cell(row))));
        }
        all.sort_unstable();
        let of = |own: Id| all[all.partition_point(|row| row.0 < own)..].iter().take_while(move |row| row.0 == own);
        ids.iter().map(|own| Cells(own.iter().flat_map(|&own| of(own)).map(|row| row.1).collect())).collect()
    }

    pub fn cells_of(&self, text: &str) -> Cells {
        self.catalog.known.known_id(text).map(|id| self.cells(id)).unwrap_or_default()
    }
}
