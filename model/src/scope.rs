//! Whose applications a question may speak of.

use crate::name::Name;
use crate::records::Application;

/// Evidence is shared across tenants, but names and combinations are not.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Scope(Option<Name>);

/// `acme/eu` is under `acme`, and `acme-labs` is not.
pub fn is_under(name: &str, tenant: &str) -> bool {
    name.strip_prefix(tenant).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

impl Scope {
    /// Everything in the base.
    pub const ALL: Scope = Scope(None);

    /// The applications of a tenant and of its sub-tenants, and the combinations that lie within them.
    pub fn tenant(name: Name) -> Scope {
        Scope(Some(name))
    }

    /// Whether it is not restricted to a tenant.
    pub fn is_all(&self) -> bool {
        self.0.is_none()
    }

    /// Whether the application is within the scope.
    pub fn sees(&self, application: &Application) -> bool {
        self.is_all() || application.tenant.as_ref().is_some_and(|tenant| self.owns(tenant))
    }

    /// A source, a link or an author can give away whom it ran for, so a tenant sees only those under its own name.
    pub fn owns(&self, name: &str) -> bool {
        self.0.as_ref().is_none_or(|tenant| is_under(name, tenant))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tenant_owns_its_sub_tenants_and_no_name_that_only_starts_alike() {
        let scope = Scope::tenant("acme".parse().unwrap());
        assert_eq!(["acme", "acme/eu", "acme-labs", "acm"].map(|name| scope.owns(name)), [true, true, false, false]);
    }
}
