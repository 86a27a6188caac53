//! Replaces each `.init` by a copy of its component, whose own relations get the instance's name as a prefix.

use rustc_hash::{FxHashMap, FxHashSet};

use super::ast::{Atom, Expr, ExprKind, Item, Literal, Name};
use crate::diagnostic::Diagnostic;

pub(super) fn instantiate(items: Vec<Item>) -> Result<Vec<Item>, Vec<Diagnostic>> {
    let mut errors = Vec::new();
    let mut components = FxHashMap::default();
    for item in &items {
        if let Item::Component { name, items } = item
            && components.insert(name.text.as_str(), items).is_some()
        {
            errors.push(Diagnostic::new(name.span, format!("component `{}` is defined twice", name.text)));
        }
    }
    let mut flat = Vec::new();
    for item in &items {
        match item {
            Item::Component { .. } => {}
            Item::Instance { name, of } => match components.get(of.text.as_str()) {
                Some(body) => flat.extend(Instance::copy(&name.text, body)),
                None => errors.push(Diagnostic::unknown(of.span, "component", &of.text, components.keys().copied())),
            },
            _ => flat.push(item.clone()),
        }
    }
    if errors.is_empty() { Ok(flat) } else { Err(errors) }
}

struct Instance<'a> {
    prefix: &'a str,
    own: FxHashSet<&'a str>,
}

impl<'a> Instance<'a> {
    fn copy(prefix: &'a str, body: &'a [Item]) -> Vec<Item> {
        let declared = body.iter().filter_map(|item| match item {
            Item::Declaration(declaration) => Some(declaration.name.text.as_str()),
            _ => None,
        });
        let instance = Instance { prefix, own: declared.collect() };
        let mut items = body.to_vec();
        for item in &mut items {
            match item {
                Item::Declaration(declaration) => {
                    instance.name(&mut declaration.name);
                    declaration.containment_of.iter_mut().for_each(|name| instance.name(name));
                }
                Item::Input(names) | Item::Output(names) => names.iter_mut().for_each(|name| instance.name(name)),
                Item::Rule(rule) => {
                    instance.atom(&mut rule.head);
                    instance.body(&mut rule.body);
                }
                _ => {}
            }
        }
        items
    }

    fn name(&self, name: &mut Name) {
        if self.own.contains(name.text.as_str()) {
            name.text = format!("{}.{}", self.prefix, name.text);
        }
    }

    fn atom(&self, atom: &mut Atom) {
        self.name(&mut atom.relation);
        atom.arguments.iter_mut().for_each(|argument| self.expr(argument));
    }

    fn body(&self, body: &mut [Literal]) {
        for literal in body {
            match literal {
                Literal::Positive(atom) | Literal::Negative(atom) => self.atom(atom),
                Literal::Compare(_, left, right) => [left, right].into_iter().for_each(|side| self.expr(side)),
                Literal::Threshold { body, bound, .. } => {
                    self.body(body);
                    self.expr(bound);
                }
            }
        }
    }

    fn expr(&self, expr: &mut Expr) {
        match &mut expr.kind {
            ExprKind::Call(_, arguments) => arguments.iter_mut().for_each(|argument| self.expr(argument)),
            ExprKind::Cast(value, _) => self.expr(value),
            ExprKind::Aggregate { target, body, .. } => {
                target.iter_mut().for_each(|target| self.expr(target));
                self.body(body);
            }
            _ => {}
        }
    }
}
