//! Parses and evaluates the conditions of a `switch`.
//!
//! A condition mixes two kinds of question. In `max_time < 60 && formal_properties["p"] == null`, the first half is
//! about the certifier's context, which is fixed, so the parser reduces it to a constant. The second half is about what
//! the tactics have found so far, so it is evaluated when the `switch` is reached.

use std::collections::BTreeSet;

use corollary_model::{quoted, suggestion};

use super::tokens::{Token, tokens};
use super::{NESTING, Vocabulary};
use crate::contract::{Amount, Argument};

/// Its value is true, false or null, and only true takes a choice.
#[derive(Debug)]
pub(crate) enum Condition {
    Constant(Option<bool>),
    /// Without a file, of all files together.
    Property(Option<String>, String),
    Applied(usize),
    Not(Box<Condition>),
    All(Vec<Condition>),
    Any(Vec<Condition>),
    Same(Box<[Condition; 2]>),
}

/// What changes while an orchestration runs.
pub(crate) trait Variables {
    fn formal_property(&self, file: Option<&str>, property: &str) -> Option<bool>;
    fn is_applied(&self, tactic: usize) -> bool;
}

enum Term {
    Truth(Condition),
    Number(Amount),
    /// A type, as the condition names it.
    Type(String),
    /// A context's argument: its types, and all their supertypes.
    Argument(BTreeSet<String>),
}

struct Parser<'a> {
    tokens: Vec<Token<'a>>,
    vocabulary: &'a Vocabulary<'a>,
    depth: usize,
}

impl Condition {
    pub(super) fn read(text: &str, vocabulary: &Vocabulary) -> Result<Condition, String> {
        let mut parser = Parser { tokens: tokens(text)?, vocabulary, depth: 0 };
        let term = parser.any()?;
        parser.expect(Token::End).and_then(|()| term.truth())
    }

    pub fn holds(&self, variables: &impl Variables) -> bool {
        self.value(variables) == Some(true)
    }

    fn value(&self, variables: &impl Variables) -> Option<bool> {
        match self {
            Condition::Constant(value) => *value,
            Condition::Property(file, property) => variables.formal_property(file.as_deref(), property),
            Condition::Applied(tactic) => Some(variables.is_applied(*tactic)),
            Condition::Not(inner) => Some(!inner.holds(variables)),
            Condition::All(all) => Some(all.iter().all(|each| each.holds(variables))),
            Condition::Any(all) => Some(all.iter().any(|each| each.holds(variables))),
            Condition::Same(both) => Some(both[0].value(variables) == both[1].value(variables)),
        }
    }
}

impl Term {
    fn truth(self) -> Result<Condition, String> {
        match self {
            Term::Truth(condition) => Ok(condition),
            _ => Err("a number or a type is neither true nor false; compare it with something".into()),
        }
    }

    fn compare(self, sign: &str, other: Term) -> Result<Condition, String> {
        let fixed = |value| Condition::Constant(Some(value));
        let same = match (self, other) {
            (Term::Number(one), Term::Number(other)) => match sign {
                "<" => fixed(one < other),
                "<=" => fixed(one <= other),
                ">" => fixed(one > other),
                ">=" => fixed(one >= other),
                _ => fixed(one == other),
            },
            _ if !matches!(sign, "==" | "!=") => return Err(format!("`{sign}` compares numbers only")),
            (Term::Truth(one), Term::Truth(other)) => Condition::Same([one, other].into()),
            (Term::Argument(types), Term::Type(name)) | (Term::Type(name), Term::Argument(types)) => {
                fixed(types.contains(&name))
            }
            (Term::Argument(one), Term::Argument(other)) => fixed(one == other),
            (Term::Type(one), Term::Type(other)) => fixed(one == other),
            _ => return Err(format!("the two sides of `{sign}` are not of one kind")),
        };
        Ok(if sign == "!=" { Condition::Not(same.into()) } else { same })
    }
}

impl<'a> Parser<'a> {
    fn next(&mut self) -> Token<'a> {
        self.tokens.pop().unwrap_or(Token::End)
    }

    fn eat(&mut self, sign: &str) -> bool {
        self.tokens.pop_if(|token| *token == Token::Sign(sign)).is_some()
    }

    fn expect(&mut self, expected: Token) -> Result<(), String> {
        let found = self.next();
        if found == expected { Ok(()) } else { Err(format!("expected {}, not {}", expected.shown(), found.shown())) }
    }

    fn joined(
        &mut self,
        sign: &str,
        part: fn(&mut Self) -> Result<Term, String>,
        join: fn(Vec<Condition>) -> Condition,
    ) -> Result<Term, String> {
        let first = part(self)?;
        if self.tokens.last() != Some(&Token::Sign(sign)) {
            return Ok(first);
        }
        let mut parts = vec![first.truth()?];
        while self.eat(sign) {
            parts.push(part(self)?.truth()?);
        }
        Ok(Term::Truth(join(parts)))
    }

    fn any(&mut self) -> Result<Term, String> {
        self.joined("||", |parser| parser.joined("&&", Self::comparison, Condition::All), Condition::Any)
    }

    fn comparison(&mut self) -> Result<Term, String> {
        let left = self.term()?;
        match ["==", "!=", "<", "<=", ">", ">="].into_iter().find(|sign| self.eat(sign)) {
            Some(sign) => left.compare(sign, self.term()?).map(Term::Truth),
            None => Ok(left),
        }
    }

    fn nested(&mut self, inner: fn(&mut Self) -> Result<Term, String>) -> Result<Term, String> {
        self.depth += 1;
        let term = if self.depth > NESTING { Err(format!("it nests more than {NESTING} deep")) } else { inner(self) };
        self.depth -= 1;
        term
    }

    fn keys(&mut self) -> Result<Vec<&'a str>, String> {
        self.expect(Token::Sign("["))?;
        let mut keys = Vec::new();
        while keys.is_empty() || self.eat(",") {
            match self.next() {
                Token::Text(key) | Token::Word(key) => keys.push(key),
                other => return Err(format!("expected a name, not {}", other.shown())),
            }
        }
        self.expect(Token::Sign("]")).map(|()| keys)
    }

    fn term(&mut self) -> Result<Term, String> {
        Ok(Term::Truth(match self.next() {
            Token::Sign("!") => Condition::Not(self.nested(Self::term)?.truth()?.into()),
            Token::Sign("(") => {
                return self.nested(Self::any).and_then(|inner| self.expect(Token::Sign(")")).map(|()| inner));
            }
            Token::Word(word @ ("true" | "false" | "null")) => Condition::Constant(word.parse().ok()),
            Token::Word("formal_properties") => match self.keys()?[..] {
                [ref file @ .., property] if file.len() < 2 => {
                    self.vocabulary.property(property)?;
                    Condition::Property(file.first().map(|file| crate::paths::normalize(file)), property.into())
                }
                _ => return Err("`formal_properties` takes a file and a property, or only a property".into()),
            },
            Token::Word(array @ ("tc_applied" | "context")) => match self.keys()?[..] {
                [parameter] if array == "context" => return self.argument(parameter),
                [tactic] => Condition::Applied(self.vocabulary.tactic(tactic)?),
                _ => return Err(format!("`{array}` takes one name")),
            },
            Token::Text(name) => return Ok(Term::Type(name.into())),
            Token::Word(word) => return self.word(word),
            other => return Err(format!("expected a value, not {}", other.shown())),
        }))
    }

    fn word(&self, word: &str) -> Result<Term, String> {
        let Vocabulary { context, ancestry, .. } = self.vocabulary;
        let is_offered = |each: &Argument| matches!(each, Argument::Types(names) if names.iter().any(|n| n == word));
        match word.parse().ok().and_then(Amount::new) {
            _ if context.0.contains_key(word) => self.argument(word),
            Some(amount) => Ok(Term::Number(amount)),
            None if ancestry.contains_key(word) || context.0.values().any(is_offered) => Ok(Term::Type(word.into())),
            None => self.argument(word),
        }
    }

    fn argument(&self, parameter: &str) -> Result<Term, String> {
        let Vocabulary { context, ancestry, .. } = self.vocabulary;
        Ok(match context.0.get(parameter) {
            Some(Argument::Number(amount)) => Term::Number(*amount),
            Some(Argument::Types(names)) => match &names[..] {
                [flag] if flag.parse::<bool>().is_ok() => Term::Truth(Condition::Constant(flag.parse().ok())),
                _ => {
                    let supertypes = names.iter().filter_map(|name| ancestry.get(name)).flatten();
                    Term::Argument(names.iter().chain(supertypes).cloned().collect())
                }
            },
            None => {
                let known = context.0.keys().map(|name| &**name).chain(["formal_properties", "tc_applied"]);
                let hint = Some(suggestion(parameter, known)).filter(|hint| !hint.is_empty());
                let hint = hint.unwrap_or("; if it is a type, put it in quotes".into());
                return Err(format!("the certifier's context has no {}{hint}", quoted(parameter)));
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use serde_json::{from_value, json};

    use super::*;
    use crate::contract::Context;

    struct Found;

    impl Variables for Found {
        fn formal_property(&self, _: Option<&str>, property: &str) -> Option<bool> {
            (property != "open").then_some(property == "proved")
        }

        fn is_applied(&self, tactic: usize) -> bool {
            tactic == 7
        }
    }

    fn holds(text: &str) -> Result<bool, String> {
        let tactic = json!({"name": "spin", "adapter": "spin", "properties": ["proved", "refuted", "open"]});
        let context = Context::read(&from_value(json!({"mpi": "MPICH", "cores": 8})).unwrap())?;
        let ancestry = BTreeMap::from([("MPICH".into(), ["MPI".into()].into()), ("MPI".into(), [].into())]);
        let vocabulary =
            Vocabulary { tactics: &[(7, &from_value(tactic).unwrap())], context: &context, ancestry: &ancestry };
        Ok(Condition::read(text, &vocabulary)?.holds(&Found))
    }

    #[test]
    fn only_true_holds_and_null_is_not_false() {
        for (text, expected) in [
            ("formal_properties[proved] && tc_applied[spin]", true),
            ("formal_properties[open]", false),
            ("!formal_properties[open]", true),
            ("formal_properties[open] == false", false),
            ("formal_properties[refuted] == false", true),
            ("true || false && false", true),
            ("mpi == MPI && cores > -9 && cores <= 8", true),
            ("mpi == 'Java' || cores < 8", false),
        ] {
            assert_eq!(holds(text), Ok(expected), "{text}");
        }
    }

    #[test]
    fn a_condition_that_cannot_be_meant_is_refused() {
        let deep = "!".repeat(100) + "true";
        for (text, cause) in [
            ("cores", "neither true nor false"),
            ("mpi < 3", "numbers only"),
            ("tc_applied[z3]", "no tactic `z3`"),
            (&deep, "nests"),
        ] {
            assert!(holds(text).unwrap_err().contains(cause), "{text}");
        }
    }
}
