//! Views in which the applications are something else than main declares: on a branch, as deployed, or with a candidate.
//!
//! Such a view is a clone of the stored one with other maps of applications. So every question, the gate and the
//! policies work on it as they always do.

use std::sync::Arc;

use corollary_model::{Application, Name, Scope, quoted, suggestion};

use super::View;
use crate::catalog::{Environment, PagedMap};
use crate::error::Error;

/// How a view differs from the stored one of its revision.
#[derive(Clone, Default)]
pub(crate) struct Lens {
    pub environment: Option<Name>,
    /// With an environment: all applications, whether or not they are deployed there.
    pub declared: PagedMap<Name, Arc<Application>>,
    /// The versions that have been put into the deployments.
    pub candidate: Vec<Name>,
}

impl View {
    pub fn environment(&self) -> Option<&Name> {
        self.lens.as_ref()?.environment.as_ref()
    }

    /// A tenant knows only of those that it has a deployment in.
    pub fn environments<'a>(&'a self, scope: &'a Scope) -> impl Iterator<Item = (&'a Name, &'a Environment)> {
        self.catalog.environments.iter().filter(|(_, own)| own.has_any_in(scope))
    }

    /// A typo must not come back as an environment with nothing to check.
    pub fn find_environment(&self, name: &str, scope: &Scope) -> Result<(&Name, &Environment), Error> {
        let found = self.catalog.environments.get_key_value(name);
        found.filter(|(_, own)| own.has_any_in(scope)).ok_or_else(|| {
            let hint = suggestion(name, self.environments(scope).map(|(name, _)| &**name));
            Error::NotFound(format!("nothing is deployed in {}{hint}", quoted(name)))
        })
    }

    /// The applications are those of this environment, as they are deployed.
    pub fn in_environment(&self, name: &str, scope: &Scope) -> Result<View, Error> {
        let ((name, environment), mut view) = (self.find_environment(name, scope)?, self.clone());
        let declared = std::mem::replace(&mut view.catalog.applications, environment.applications.clone());
        view.catalog.applications_by_combination = environment.by_combination.clone();
        view.lens = Some(Arc::new(Lens { environment: Some(name.clone()), declared, candidate: Vec::new() }));
        Ok(view)
    }

    /// With these in place of the applications of their names. The view knows their combinations.
    pub fn with_applications<'a>(
        &self,
        candidate: &[Name],
        applications: impl Iterator<Item = &'a Arc<Application>>,
    ) -> View {
        let lens = Lens { candidate: candidate.into(), ..self.lens.as_deref().cloned().unwrap_or_default() };
        let mut view = View { lens: Some(Arc::new(lens)), ..self.clone() };
        let key = |own: &Application| {
            (self.catalog.known.id(own.combination.as_str()).expect("it is known"), own.name.clone())
        };
        for new in applications {
            let old = view.catalog.applications.insert(new.name.clone(), new.clone());
            old.map(|old| view.catalog.applications_by_combination.remove(&key(&old)));
            view.catalog.applications_by_combination.insert(key(new));
        }
        view
    }

    /// Refuses an application that exists, and is not in this view's environment.
    pub fn check_deployed(&self, name: &str, scope: &Scope) -> Result<(), Error> {
        match self.lens.as_deref() {
            Some(Lens { environment: Some(place), declared, .. })
                if declared.get(name).is_some_and(|own| scope.sees(own))
                    && !self.catalog.applications.contains_key(name) =>
            {
                Err(Error::NotFound(format!("{} is not deployed in {}", quoted(name), quoted(place))))
            }
            _ => Ok(()),
        }
    }
}
