//! Replaces each `.init` by a copy of its component, whose own names get the instance's name as a prefix.
//!
//! For example, `.comp C { .decl r() } .init a = C` declares the relation `a.r`.

use rustc_hash::{FxHashMap, FxHashSet};

use super::ast::{Applied, Component, Item, Name};
use super::names::Namespace;
use super::parser::{MAX_COPIED, MAX_DEPTH, Parsed};
use crate::diagnostic::{Diagnostic, Span};

/// A component's place in [`Library::components`]. `None` is the top level.
type Scope = Option<usize>;

/// What a component's parameters stand for.
type Bindings = FxHashMap<String, String>;

#[derive(Default)]
struct Library<'a> {
    /// Each with the one that it is defined in.
    components: Vec<(&'a Component, Scope)>,
    by_name: FxHashMap<(Scope, &'a str), usize>,
    copied: usize,
}

pub(super) fn instantiate(items: &[Item]) -> Parsed<Vec<Item>> {
    let (mut library, mut flat) = (Library::default(), Vec::new());
    library.collect(items, None)?;
    for item in items {
        match item {
            Item::Component(_) => {}
            Item::Instance(name, of) => flat.extend(library.instance(name, of, None, &Bindings::default(), 0)?),
            Item::Override(name) => return Err(Diagnostic::new(name.span, "only a component can override")),
            _ => flat.push(item.clone()),
        }
    }
    Ok(flat)
}

fn bound<'a>(name: &'a Name, bindings: &'a Bindings) -> &'a str {
    bindings.get(&name.text).unwrap_or(&name.text)
}

impl<'a> Library<'a> {
    fn collect(&mut self, items: &'a [Item], scope: Scope) -> Parsed<()> {
        for item in items {
            let Item::Component(component) = item else { continue };
            let (name, number) = (&component.head.name, self.components.len());
            self.components.push((component, scope));
            if self.by_name.insert((scope, &name.text), number).is_some() {
                return Err(Diagnostic::new(name.span, format!("component `{}` is defined twice", name.text)));
            }
            self.collect(&component.items, Some(number))?;
        }
        Ok(())
    }

    fn spend(&mut self, tokens: usize, depth: usize, span: Span) -> Parsed<()> {
        self.copied += tokens;
        if depth > MAX_DEPTH {
            let error = Diagnostic::new(span, format!("components nest and inherit {MAX_DEPTH} deep at most"));
            return Err(error.help("does this one hold, or inherit from, itself?"));
        } else if self.copied > MAX_COPIED {
            return Err(Diagnostic::new(span, format!("the instances of components have over {MAX_COPIED} tokens")));
        }
        Ok(())
    }

    /// Looks in a component and in those that it inherits from.
    fn member(&mut self, name: &str, of: usize, depth: usize, span: Span) -> Parsed<Option<usize>> {
        self.spend(1, depth, span)?;
        let (mut found, (component, scope)) = (self.by_name.get(&(Some(of), name)).copied(), self.components[of]);
        for base in &component.bases {
            if let (None, Some(base)) = (found, self.find(&base.name.text, scope, depth + 1, span)?) {
                found = self.member(name, base, depth + 1, span)?;
            }
        }
        Ok(found)
    }

    fn find(&mut self, name: &str, mut scope: Scope, depth: usize, span: Span) -> Parsed<Option<usize>> {
        while let Some(within) = scope {
            if let Some(found) = self.member(name, within, depth, span)? {
                return Ok(Some(found));
            }
            scope = self.components[within].1;
        }
        Ok(self.by_name.get(&(None, name)).copied())
    }

    fn instance(
        &mut self,
        name: &Name,
        of: &Applied,
        scope: Scope,
        outer: &Bindings,
        depth: usize,
    ) -> Parsed<Vec<Item>> {
        let mut items = self.content(of, scope, outer, depth)?;
        let declared = items.iter().flat_map(Item::declared_names);
        let own = FxHashSet::from_iter(declared.map(|(namespace, name)| (namespace, name.text.clone())));
        let mut renamed = 0;
        for item in &mut items {
            if let Item::Rule(rule) = item {
                rule.is_nested = true;
            }
            item.visit_names(&mut |namespace, used| {
                if renamed <= MAX_COPIED && own.contains(&(namespace, used.text.clone())) {
                    used.text = format!("{}.{}", name.text, used.text);
                    renamed += 1 + used.text.len() / 16;
                }
            });
        }
        self.spend(renamed, depth, name.span).map(|()| items)
    }

    /// A component's items and those of its bases, with its parameters filled in.
    fn content(&mut self, of: &Applied, scope: Scope, outer: &Bindings, depth: usize) -> Parsed<Vec<Item>> {
        let (name, span) = (bound(&of.name, outer), of.name.span);
        self.spend(1 + outer.len(), depth, span)?;
        let number = self.find(name, scope, 0, span)?;
        let number =
            number.ok_or_else(|| Diagnostic::unknown(span, "component", name, self.by_name.keys().map(|key| key.1)))?;
        let (component, defined_in) = self.components[number];
        let parameters = &component.head.arguments;
        if parameters.len() != of.arguments.len() {
            return Err(Diagnostic::new(span, format!("`{name}` takes {} parameter(s)", parameters.len())));
        }
        let mut bindings = outer.clone();
        bindings.extend(
            parameters.iter().zip(&of.arguments).map(|(p, given)| (p.text.clone(), bound(given, outer).into())),
        );

        let mut items = Vec::new();
        for base in &component.bases {
            // A base that is a parameter was named where this component is used.
            let scope = if bindings.contains_key(&base.name.text) { scope } else { defined_in };
            items.extend(self.content(base, scope, &bindings, depth + 1)?);
        }
        for item in &component.items {
            let Item::Override(name) = item else { continue };
            self.spend(items.len(), depth, span)?;
            if !items
                .iter()
                .any(|item| matches!(item, Item::Declaration(d) if d.is_overridable && d.name.text == name.text))
            {
                return Err(Diagnostic::new(name.span, format!("no base declares `{}` as `overridable`", name.text)));
            }
            items.retain(
                |item| !matches!(item, Item::Rule(rule) if !rule.is_nested && rule.head.relation.text == name.text),
            );
        }
        for item in &component.items {
            match item {
                Item::Component(_) | Item::Override(_) => self.spend(1, depth, span)?,
                Item::Instance(name, of) => {
                    items.extend(self.instance(name, of, Some(number), &bindings, depth + 1)?)
                }
                _ => {
                    let (mut item, mut names) = (item.clone(), 0);
                    item.visit_names(&mut |namespace, used| {
                        names += 1;
                        if namespace != Namespace::Relations {
                            used.text = bound(used, &bindings).into();
                        }
                    });
                    self.spend(if let Item::Rule(rule) = &item { rule.length } else { 4 * names }, depth, span)?;
                    items.push(item);
                }
            }
        }
        Ok(items)
    }
}
