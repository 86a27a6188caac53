//! Which combinations an answer to a tenant may name.

use std::cell::OnceCell;

use corollary_model::{Combination, Scope, Within};
use itertools::Either;

use crate::catalog::Catalog;

/// The combinations that a scope may name, at one revision.
pub(crate) struct Visibility<'a> {
    pub scope: &'a Scope,
    catalog: &'a Catalog,
    own: OnceCell<Within>,
}

impl<'a> Visibility<'a> {
    pub fn new(scope: &'a Scope, catalog: &'a Catalog) -> Self {
        Visibility { scope, catalog, own: OnceCell::new() }
    }

    /// The known combinations, or for a tenant its applications' and their parts. In no order.
    pub fn known(&self) -> impl Iterator<Item = &Combination> {
        match self.scope.is_all() {
            true => Either::Left(self.catalog.known.all()),
            false => Either::Right(self.own().nodes()),
        }
    }

    /// It takes a pass over all applications, so it is made on demand.
    fn own(&self) -> &Within {
        let applications = self.catalog.applications.values().filter(|application| self.scope.sees(application));
        self.own.get_or_init(|| applications.map(|application| &application.combination).collect())
    }

    /// The combination, unless it is another tenant's.
    pub fn named<'c>(&self, combination: &'c Combination) -> Option<&'c Combination> {
        Some(combination).filter(|own| self.may_name(own))
    }

    pub fn may_name(&self, combination: &Combination) -> bool {
        self.scope.is_all() || self.own().contains(combination)
    }
}
