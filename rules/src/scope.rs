//! Whose applications a question may speak of.

use std::cell::OnceCell;

use itertools::Either;

use crate::algebra::combination::Combination;
use crate::algebra::within::Within;
use crate::catalog::Catalog;
use crate::name::Name;
use crate::records::Application;

/// Evidence is shared across tenants, but names and combinations are not.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Scope(Option<Name>);

/// `acme/eu` is under `acme`, and `acme-labs` is not.
pub(crate) fn is_under(name: &str, tenant: &str) -> bool {
    name.strip_prefix(tenant).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

impl Scope {
    /// Everything in the base.
    pub const ALL: Scope = Scope(None);

    /// The applications of a tenant and of its sub-tenants, and the combinations that lie within them.
    pub fn tenant(name: Name) -> Scope {
        Scope(Some(name))
    }

    pub(crate) fn is_all(&self) -> bool {
        self.0.is_none()
    }

    pub(crate) fn sees(&self, application: &Application) -> bool {
        self.is_all() || application.tenant.as_ref().is_some_and(|tenant| self.owns(tenant))
    }

    /// A source, a link or an author can give away whom it ran for, so a tenant sees only those under its own name.
    pub(crate) fn owns(&self, name: &str) -> bool {
        self.0.as_ref().is_none_or(|tenant| is_under(name, tenant))
    }

    pub(crate) fn sight<'a>(&'a self, catalog: &'a Catalog) -> Sight<'a> {
        Sight { scope: self, catalog, own: OnceCell::new() }
    }
}

/// The combinations that a scope may name, at one revision.
pub(crate) struct Sight<'a> {
    pub scope: &'a Scope,
    catalog: &'a Catalog,
    own: OnceCell<Within>,
}

impl Sight<'_> {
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

    pub fn may_name(&self, combination: &Combination) -> bool {
        self.scope.is_all() || self.own().contains(combination)
    }
}
