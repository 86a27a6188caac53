//! Collects a program's types and relations.

use super::{Containment, Declared, Origin, Program, Relation};
use crate::diagnostic::Diagnostic;
use crate::syntax::ast::{Declaration, Item, Name};
use crate::value::Type;

type Checked<T = ()> = Result<T, Diagnostic>;

pub(super) fn declare(items: &[Item]) -> Result<Program, Vec<Diagnostic>> {
    let mut program = Program::default();
    program.add_relation("(unit)".into(), Vec::new(), Origin::Input);
    let primitives = [("number", Type::Number), ("long", Type::Long), ("symbol", Type::Symbol)];
    program.types.extend(primitives.map(|(name, primitive)| (name.into(), primitive)));

    let mut errors = program.define_types(items);
    let passes: [fn(&mut Program, &Item) -> Checked; 3] =
        [Program::declare_relation, Program::declare_containment, Program::declare_io];
    for pass in passes {
        // A later pass would only echo what an earlier one refused.
        if errors.is_empty() {
            errors.extend(items.iter().filter_map(|item| pass(&mut program, item).err()));
        }
    }
    if errors.is_empty() { Ok(program) } else { Err(errors) }
}

fn twice(what: &str, name: &Name) -> Diagnostic {
    Diagnostic::new(name.span, format!("{what} `{}` is declared twice", name.text))
}

impl Program {
    fn add_relation(&mut self, name: String, columns: Vec<Type>, origin: Origin) -> Relation {
        self.relations.push(Declared { name, columns, origin });
        Relation(self.relations.len() - 1)
    }

    fn add_type(&mut self, name: &Name, definition: Type) -> Checked {
        self.types.insert(name.text.clone(), definition).map_or(Ok(()), |_| Err(twice("type", name)))
    }

    fn define_types(&mut self, items: &[Item]) -> Vec<Diagnostic> {
        let mut errors = Vec::new();
        let mut subtypes = Vec::new();
        for item in items {
            match item {
                Item::Enumeration { name, variants } => errors.extend(self.define_enumeration(name, variants).err()),
                Item::Subtype { name, of } => subtypes.push((name, of)),
                _ => {}
            }
        }
        while let Some(ready) = subtypes.iter().position(|(_, of)| self.types.contains_key(&of.text)) {
            let (name, of) = subtypes.remove(ready);
            errors.extend(self.add_type(name, self.types[&of.text]).err());
        }
        errors.extend(subtypes.iter().filter_map(|(_, of)| self.resolve_type(of).err()));
        errors
    }

    fn define_enumeration(&mut self, name: &Name, variants: &[Name]) -> Checked {
        let number = self.enumerations.len();
        self.enumerations.push(name.text.clone());
        for variant in variants {
            if self.variant(&variant.text).is_some() {
                return Err(twice("variant", variant));
            }
            self.variants.push((variant.text.clone(), number));
        }
        self.add_type(name, Type::Enumeration(number))
    }

    fn declare_relation(&mut self, item: &Item) -> Checked {
        let Item::Declaration(Declaration { name, column_types, containment_of }) = item else { return Ok(()) };
        let columns = column_types.iter().map(|column| self.resolve_type(column)).collect::<Checked<_>>()?;
        let origin = if containment_of.is_some() { Origin::Containment(0) } else { Origin::Rules };
        let relation = self.add_relation(name.text.clone(), columns, origin);
        self.by_name.insert(name.text.clone(), relation).map_or(Ok(()), |_| Err(twice("relation", name)))
    }

    fn declare_containment(&mut self, item: &Item) -> Checked {
        let Item::Declaration(Declaration { name, containment_of: Some(of), .. }) = item else { return Ok(()) };
        let (relation, members) = (self.resolve_relation(name)?, self.resolve_relation(of)?);
        let kind = match (self.declared(members).origin, self.declared(members).columns.as_slice()) {
            (Origin::Rules, &[Type::Number, kind, Type::Number, Type::Number]) if kind.words() == 1 => kind,
            _ => {
                return Err(Diagnostic::new(of.span, format!("`{}` is not a relation of members", of.text)).help(
                    "its columns must be (whole: number, kind: number or an enumeration, rank: number, member: number)",
                ));
            }
        };
        let all_columns = [Type::Number, Type::Number, kind, Type::Number, Type::Number, Type::Number];
        let columns = &self.declared(relation).columns;
        if columns.len() < 3 || !all_columns.starts_with(columns) {
            return Err(Diagnostic::new(name.span, format!("`{}` does not have a containment's columns", name.text))
                .help("they are the first three or more of (sub, whole, kind, size, width, member); all but `kind` are numbers"));
        }
        let number = self.containments.iter().position(|known| known.members == members).unwrap_or_else(|| {
            let origin = Origin::Routes(self.containments.len());
            let columns = vec![Type::Number, kind, Type::Number, Type::Number, Type::Number];
            let sub_routes = self.add_relation(format!("(subs in {})", of.text), columns.clone(), origin);
            let whole_routes = self.add_relation(format!("(wholes in {})", of.text), columns, origin);
            self.containments.push(Containment { members, sub_routes, whole_routes });
            self.containments.len() - 1
        });
        self.relations[relation.0].origin = Origin::Containment(number);
        Ok(())
    }

    fn declare_io(&mut self, item: &Item) -> Checked {
        let (Item::Input(names) | Item::Output(names)) = item else { return Ok(()) };
        for name in names {
            let relation = self.resolve_relation(name)?;
            let origin = &mut self.relations[relation.0].origin;
            if let Origin::Containment(_) = origin {
                return Err(Diagnostic::new(
                    name.span,
                    "a containment is never stored, so it is neither input nor output",
                )
                .help("copy it into another relation with a rule"));
            }
            if let Item::Input(_) = item {
                *origin = Origin::Input;
            }
        }
        Ok(())
    }
}
