//! Parses directives: types, declarations and components.

use super::ast::{Declaration, Item, Name};
use super::lexer::Kind;
use super::parser::{Parsed, Parser};
use crate::diagnostic::Diagnostic;

/// These only tune Soufflé's own evaluation.
const HINTS: &[&str] = &["btree", "brie", "inline", "no_inline", "magic", "no_magic"];

impl Parser<'_> {
    pub fn file(mut self, errors: &mut Vec<Diagnostic>) -> Vec<Item> {
        let mut items = Vec::new();
        while self.kind() != Kind::End {
            self.depth = 0;
            let start = self.span();
            let in_component = self.peek(0) == ".comp";
            match self.item() {
                Ok(item) => items.push(item),
                Err(error) => {
                    errors.push(error);
                    if in_component {
                        break;
                    }
                    if self.span() == start {
                        self.advance();
                    }
                    while !matches!(self.kind(), Kind::Directive | Kind::End) && self.advance() != "." {}
                }
            }
        }
        items
    }

    fn item(&mut self) -> Parsed<Item> {
        if self.eat(".decl") {
            self.declaration().map(Item::Declaration)
        } else if self.eat(".type") {
            self.type_definition()
        } else if self.eat(".input") {
            self.relation_names().map(Item::Input)
        } else if self.eat(".output") {
            self.relation_names().map(Item::Output)
        } else if self.eat(".comp") {
            self.component()
        } else if self.eat(".init") {
            let name = self.name("the instance's name")?;
            self.expect("=")?;
            Ok(Item::Instance { name, of: self.name("a component")? })
        } else if self.kind() == Kind::Directive {
            Err(self.unsupported(&format!("`{}` is", self.peek(0))))
        } else if self.peek(0) == "#" {
            Err(self.unsupported("the preprocessor is"))
        } else {
            self.rule().map(Item::Rule)
        }
    }

    fn relation_names(&mut self) -> Parsed<Vec<Name>> {
        let names = self.separated(",", |parser| parser.name("a relation"))?;
        if self.eat("(") && !self.eat(")") {
            return Err(self.unsupported("I/O options are"));
        }
        Ok(names)
    }

    fn declaration(&mut self) -> Parsed<Declaration> {
        let name = self.name("the relation's name")?;
        let column_types = self.parenthesized(|parser| {
            parser.name("a column's name")?;
            parser.expect(":")?;
            parser.name("a type")
        })?;
        while HINTS.contains(&self.peek(0)) {
            self.advance();
        }
        let mut containment_of = None;
        match (self.peek(0), self.peek(1)) {
            ("containment", "of") => {
                self.advance();
                self.advance();
                containment_of = Some(self.name("a relation of members")?);
            }
            (qualifier @ ("eqrel" | "btree_delete" | "overridable"), _) | (qualifier @ "choice", "-") => {
                return Err(self.unsupported(&format!("`{qualifier}` is")));
            }
            _ => {}
        }
        Ok(Declaration { name, column_types, containment_of })
    }

    fn type_definition(&mut self) -> Parsed<Item> {
        let name = self.name("the type's name")?;
        if self.eat("<:") {
            return Ok(Item::Subtype { name, of: self.name("a type")? });
        }
        self.expect("=")?;
        match (self.peek(0), self.peek(1)) {
            ("[", _) => Err(self.unsupported("records are")),
            (_, "|") => Err(self.unsupported("union types are")),
            (_, "{") => {
                let variants = self.separated("|", |parser| {
                    let variant = parser.name("a variant")?;
                    parser.expect("{")?;
                    if parser.eat("}") { Ok(variant) } else { Err(parser.unsupported("variants with fields are")) }
                })?;
                Ok(Item::Enumeration { name, variants })
            }
            _ => Ok(Item::Subtype { name, of: self.name("a type")? }),
        }
    }

    fn component(&mut self) -> Parsed<Item> {
        let name = self.name("the component's name")?;
        if matches!(self.peek(0), "<" | ":") {
            return Err(self.unsupported("parameters and inheritance of components are"));
        }
        self.expect("{")?;
        let mut items = Vec::new();
        while !self.eat("}") {
            if matches!(self.peek(0), ".comp" | ".init" | ".type") {
                return Err(self.unsupported(&format!("`{}` inside a component is", self.peek(0))));
            }
            items.push(self.item()?);
        }
        Ok(Item::Component { name, items })
    }
}
