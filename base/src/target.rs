//! What a question is about: an application, or else a combination.

use std::sync::Arc;

use corollary_model::{Application, Combination, Name, Property, Scope, quoted, suggestion};
use corollary_rules::values::Id;
use itertools::Itertools;

use crate::error::Error;
use crate::view::View;
use crate::visibility::Visibility;

pub(crate) struct Target {
    pub application: Option<Arc<Application>>,
    pub combination: Combination,
}

impl From<&Arc<Application>> for Target {
    fn from(application: &Arc<Application>) -> Target {
        Target { application: Some(application.clone()), combination: application.combination.clone() }
    }
}

impl Target {
    pub fn resolve(view: &View, text: &str, scope: &Scope) -> Result<Target, Error> {
        let (catalog, visibility) = (&view.catalog, Visibility::new(scope, &view.catalog));
        if let Some(application) = catalog.applications.get(text).filter(|application| scope.sees(application)) {
            return Ok(application.into());
        }
        let hint = || {
            let applications = catalog.applications.values().filter(|application| scope.sees(application));
            let components = visibility.known().filter(|known| known.pattern().is_none()).map(Combination::as_str);
            suggestion(text, applications.map(|application| &*application.name).chain(components))
        };
        let not_found =
            || Error::NotFound(format!("{} is neither an application nor a known component{}", quoted(text), hint()));
        let combination: Combination = text.parse().map_err(|cause| {
            if text.contains('(') { Error::Invalid(format!("{cause}{}", hint())) } else { not_found() }
        })?;
        // A typo in a name must not come back as `unknown`.
        let is_bare = combination.pattern().is_none() && !text.trim_end().ends_with(')');
        let is_declared = || catalog.components.contains_key(&*combination.components()[0]);
        // Its status would tell a tenant what others have run.
        if !visibility.may_name(&combination) {
            let outside = format!("{} is not within any application of this tenant", quoted(text));
            return Err(if is_bare { not_found() } else { Error::NotFound(outside) });
        }
        if is_bare && catalog.known.id(combination.as_str()).is_none() && !is_declared() {
            return Err(not_found());
        }
        Ok(Target { application: None, combination })
    }

    pub fn name(&self) -> Option<Name> {
        self.application.as_ref().map(|application| application.name.clone())
    }

    /// Refuses a target that is not the combination which the asker expects. `text` is what the asker called it.
    pub fn expect(&self, text: &str, expected: Option<&str>) -> Result<(), Error> {
        match expected.map(str::parse::<Combination>).transpose().map_err(Error::Invalid)? {
            Some(expected) if expected != self.combination => {
                Err(Error::Mismatch(format!("{} is now {}, not {expected}", quoted(text), self.combination)))
            }
            _ => Ok(()),
        }
    }
}

pub(crate) type Properties<'a> = Vec<(Id, &'a Arc<Property>)>;

/// The named properties, or all if none is named, in order of their names.
pub(crate) fn properties<'a>(
    view: &'a View,
    names: &[impl std::ops::Deref<Target = str>],
) -> Result<Properties<'a>, Error> {
    if names.is_empty() {
        return Ok(view.catalog.properties().collect());
    }
    names.iter().map(|name| &**name).sorted().dedup().map(|name| view.property(name)).collect()
}

/// The properties of the target's gate, unless some are named.
pub(crate) fn gated<'a>(view: &'a View, target: &Target, named: &[String]) -> Result<Properties<'a>, Error> {
    match target.application.as_ref().and_then(|application| application.requires.as_ref()) {
        _ if !named.is_empty() => properties(view, named),
        Some(requires) if requires.is_empty() => Ok(Vec::new()),
        Some(requires) => properties(view, requires),
        None => Ok(view.catalog.properties().filter(|(_, property)| property.required).collect()),
    }
}
