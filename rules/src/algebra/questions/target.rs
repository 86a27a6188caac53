//! What a question is about: an application, or else a combination.

use std::sync::Arc;

use itertools::Itertools;

use crate::algebra::combination::Combination;
use crate::algebra::theory::Id;
use crate::base::KnowledgeBase;
use crate::base::view::View;
use crate::error::Error;
use crate::name::{Name, quoted, suggestion};
use crate::records::{Application, Property};

pub(super) struct Target {
    pub application: Option<Arc<Application>>,
    pub combination: Combination,
}

impl AsRef<Combination> for Target {
    fn as_ref(&self) -> &Combination {
        &self.combination
    }
}

impl Target {
    pub fn resolve(view: &View, text: &str) -> Result<Target, Error> {
        let catalog = &view.catalog;
        if let Some(application) = catalog.applications.get(text) {
            return Ok(Target { application: Some(application.clone()), combination: application.combination.clone() });
        }
        let not_found = || {
            let components = catalog.known.all().map(|(known, _)| known.as_str()).filter(|known| !known.ends_with(')'));
            let hint = suggestion(text, catalog.applications.keys().map(|name| &**name).chain(components));
            Error::NotFound(format!("{} is neither an application nor a known component{hint}", quoted(text)))
        };
        let combination: Combination =
            text.parse().map_err(|cause| if text.contains('(') { Error::Invalid(cause) } else { not_found() })?;
        // A typo in a name must not come back as `unknown`.
        let is_bare = combination.pattern().is_none() && !text.trim_end().ends_with(')');
        let is_declared = || catalog.components.contains_key(&*combination.components()[0]);
        if is_bare && catalog.known.id(combination.as_str()).is_none() && !is_declared() {
            return Err(not_found());
        }
        Ok(Target { application: None, combination })
    }

    pub fn name(&self) -> Option<Name> {
        self.application.as_ref().map(|application| application.name.clone())
    }

    /// Answers from a view in which the target is known. Only a combination that is not has to wait for the engine.
    pub fn answer<T>(
        base: &KnowledgeBase,
        text: &str,
        answer: impl FnOnce(&View, Target) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let view = base.view();
        let target = Target::resolve(&view, text)?;
        if view.catalog.known.known_id(target.combination.as_str()).is_some() {
            return answer(&view, target);
        }
        base.supposing(|view| Target::resolve(view, text), |view, _, target| answer(view, target))
    }
}

pub(super) type Properties<'a> = Vec<(Id, &'a Arc<Property>)>;

pub(super) fn property<'a>(view: &'a View, name: &str) -> Result<(Id, &'a Arc<Property>), Error> {
    view.catalog.property(name).ok_or_else(|| Error::NotFound(view.catalog.unknown_property(name)))
}

/// The named properties, or all if none is named, in order of their names.
pub(super) fn properties<'a>(
    view: &'a View,
    names: &[impl std::ops::Deref<Target = str>],
) -> Result<Properties<'a>, Error> {
    if names.is_empty() {
        return Ok(view.catalog.properties().collect());
    }
    names.iter().map(|name| &**name).sorted().dedup().map(|name| property(view, name)).collect()
}
