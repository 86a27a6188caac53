//! Collects a program's relations, and its directives about them.

use itertools::Itertools;

use super::{Action, Checked, Column, Containment, Declared, Directive, Mode, Origin, Program, twice};
use crate::diagnostic::Diagnostic;
use crate::syntax::ast::{self, Declaration, Item, Name};
use crate::value::Type;

const OPTIONS: [&str; 6] = ["IO", "filename", "delimiter", "headers", "columns", "rfc4180"];

impl Program {
    pub(super) fn declare(&mut self, items: &[Item], has_prelude: bool, errors: &mut Vec<Diagnostic>) {
        self.types.define(items, errors);
        for item in items {
            let Item::Declaration(declaration @ Declaration { name, .. }) = item else { continue };
            match self.by_name.get(&name.text) {
                Some(Some(known)) if self.declared(*known).is_fixed => {
                    let error = Diagnostic::new(name.span, format!("`{}` is declared already", name.text));
                    errors.push(error.help("use it without a declaration, or choose another name"));
                }
                Some(_) => errors.push(twice("relation", name)),
                None => {
                    let declared = self.declaration(declaration).map_err(|error| errors.push(error));
                    let is_fixed = has_prelude && name.span.file == 0;
                    let relation = declared.map(|declared| self.add_relation(Declared { is_fixed, ..declared }));
                    self.by_name.insert(name.text.clone(), relation.ok());
                }
            }
        }
        for item in items {
            if let (Err(error), Item::Declaration(declaration)) = (self.declare_containment(item), item) {
                errors.push(error);
                self.by_name.insert(declaration.name.text.clone(), None);
            }
        }
        for item in items {
            let Item::Directive(directive) = item else { continue };
            errors.extend(self.direct(directive).err());
        }
    }

    fn declaration(&self, declaration: &Declaration) -> Checked<Declared> {
        let Declaration { name, columns: fields, is_equivalence, .. } = declaration;
        let columns = fields.iter().map(|field| self.types.resolve(&field.of_type)).collect::<Checked<Vec<_>>>()?;
        if let Some(field) = fields.iter().duplicates_by(|field| &field.name.text).next() {
            return Err(twice("column", &field.name));
        } else if *is_equivalence && !matches!(columns[..], [left, right] if left == right) {
            return Err(Diagnostic::new(name.span, "an `eqrel` has two columns of one type"));
        }
        let names = || fields.iter().map(|field| &*field.name.text);
        let place = |column: &Name| {
            self.require_batch(column.span, "a choice")?;
            let unknown = || Diagnostic::unknown(column.span, "column", &column.text, names());
            names().position(|name| name == column.text).ok_or_else(unknown)
        };
        let spell = |(field, &of): (&ast::Field, _)| Column::new(&field.name.text, &field.of_type.text, of);
        Ok(Declared {
            name: name.text.clone(),
            spelled: fields.iter().zip(&columns).map(spell).collect(),
            columns,
            origin: if declaration.containment_of.is_some() { Origin::Containment(0) } else { Origin::Rules },
            is_equivalence: *is_equivalence,
            choices: declaration.choices.iter().map(|key| key.iter().map(place).collect()).collect::<Checked<_>>()?,
            span: name.span,
            ..Declared::default()
        })
    }

    fn declare_containment(&mut self, item: &Item) -> Checked {
        let Item::Declaration(Declaration { name, containment_of: Some(of), .. }) = item else { return Ok(()) };
        if self.mode != Mode::Live {
            return Err(Diagnostic::unsupported(of.span, "outside of the built-in theories, a containment is"));
        }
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
            let [sub_routes, whole_routes] = ["subs", "wholes"].map(|end| {
                let name = format!("({end} in {})", of.text);
                self.add_relation(Declared { name, columns: columns.clone(), origin, ..Declared::default() })
            });
            self.containments.push(Containment { members, sub_routes, whole_routes });
            self.containments.len() - 1
        });
        self.relations[relation.0].origin = Origin::Containment(number);
        Ok(())
    }

    fn direct(&mut self, ast::Directive { action, relation: name, options }: &ast::Directive) -> Checked {
        let relation = self.resolve_relation(name)?;
        if let Origin::Containment(_) = self.declared(relation).origin {
            return Err(Diagnostic::new(name.span, "a containment is never stored, so it is neither input nor output")
                .help("copy it into another relation with a rule"));
        }
        match action {
            Action::Input => self.relations[relation.0].feed = Some(relation),
            Action::LimitSize => {
                self.require_batch(name.span, "`.limitsize`")?;
                let limit = options.iter().find(|(key, _)| key.text == "n").and_then(|(_, value)| value.parse().ok());
                let missing = || Diagnostic::new(name.span, "expected a number of rows, as in `(n = 100)`");
                self.relations[relation.0].limit = Some(limit.ok_or_else(missing)?);
                return Ok(());
            }
            _ => {}
        }
        options.iter().try_for_each(|(key, value)| self.check_option(key, value))?;
        let options = options.iter().map(|(key, value)| (key.text.clone(), value.clone())).collect();
        self.directives.push(Directive { action: *action, relation, options, place: self.files.place(name.span) });
        Ok(())
    }

    fn check_option(&self, key: &Name, value: &str) -> Checked {
        let refuse = |message: &str| Err(Diagnostic::new(key.span, message));
        match (&*key.text, value) {
            _ if self.mode == Mode::Confined => refuse("only a batch has files, and options for them"),
            ("IO", "file" | "stdin" | "stdout" | "stdoutprintsize") | ("headers" | "rfc4180", "true" | "false") => {
                Ok(())
            }
            ("IO", _) => Err(Diagnostic::unsupported(key.span, &format!("`IO={value}` is"))),
            ("headers" | "rfc4180", _) => refuse("expected `true` or `false`"),
            ("delimiter", "") => refuse("a delimiter cannot be empty"),
            ("columns", _) if !value.split(':').all(|place| place.parse::<u16>().is_ok()) => {
                refuse("expected the places of columns, as in \"0:2\"")
            }
            (known, _) if OPTIONS.contains(&known) => Ok(()),
            (other, _) => Err(Diagnostic::unsupported(key.span, &format!("the option `{other}` is"))
                .help(format!("the options are {}", OPTIONS.join(", ")))),
        }
    }
}
