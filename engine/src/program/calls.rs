//! The types of operators and functors, and the operation that each stands for.

use super::lower::Lowering;
use super::typing::{ANY, INTEGER, Kinds, NUMERIC, PRIMITIVE, Unknown};
use super::{Checked, Literal};
use crate::diagnostic::{Diagnostic, Span};
use crate::expr::{Context, Expr, Fault, Functor, Operator};
use crate::syntax::ast::{self, ExprKind};
use crate::value::Type;

/// The operator of this name, with the types that it takes.
fn operator(name: &str) -> Option<(Operator, Kinds)> {
    Some(match name {
        "+" => (Operator::Add, PRIMITIVE),
        "-" => (Operator::Subtract, NUMERIC),
        "*" => (Operator::Multiply, NUMERIC),
        "/" => (Operator::Divide, NUMERIC),
        "%" => (Operator::Remainder, INTEGER),
        "^" => (Operator::Power, NUMERIC),
        "min" => (Operator::Min, PRIMITIVE),
        "max" => (Operator::Max, PRIMITIVE),
        "band" => (Operator::BitAnd, INTEGER),
        "bor" => (Operator::BitOr, INTEGER),
        "bxor" | "bnot" => (Operator::BitXor, INTEGER),
        "bshl" => (Operator::ShiftLeft, INTEGER),
        "bshr" => (Operator::ShiftRight, INTEGER),
        "bshru" => (Operator::ShiftRightUnsigned, INTEGER),
        "land" => (Operator::And, INTEGER),
        "lor" => (Operator::Or, INTEGER),
        "lxor" | "lnot" => (Operator::Xor, INTEGER),
        _ => return None,
    })
}

/// The types of the arguments and of the result, for a functor whose types are fixed.
fn signature(name: &str) -> Option<(Functor, &'static [Type], Type)> {
    use Type::{Number, Symbol};
    Some(match name {
        "binomial" => (Functor::Arithmetic(Operator::Binomial, Number), &[Number, Number], Number),
        "strlen" => (Functor::Length, &[Symbol], Number),
        "substr" => (Functor::Substring, &[Symbol, Number, Number], Symbol),
        "contains" => (Functor::Contains, &[Symbol, Symbol], Number),
        "match" => (Functor::Match, &[Symbol, Symbol], Number),
        "autoinc" => (Functor::Counter, &[], Number),
        _ => return None,
    })
}

fn conversion(name: &str) -> Type {
    match name {
        "to_float" => Type::Float,
        "to_long" => Type::Long,
        "to_string" => Type::Symbol,
        "to_unsigned" => Type::Unsigned,
        _ => Type::Number,
    }
}

impl Lowering<'_> {
    pub fn call(
        &mut self,
        name: &str,
        arguments: &[ast::Expr],
        span: Span,
        body: &mut Vec<Literal>,
    ) -> Checked<(Expr, Unknown)> {
        let (least, most) = match (signature(name), name) {
            (Some((_, types, _)), _) => (types.len(), types.len()),
            (_, "range") => (2, 3),
            (_, "cat") => (1, usize::MAX),
            (_, "min" | "max") => (2, usize::MAX),
            _ if operator(name).is_some() => (1, 2),
            _ => (1, 1),
        };
        if !(least..=most).contains(&arguments.len()) {
            let (count, more) = (arguments.len(), if most > least { " or more" } else { "" });
            let takes = if name == "range" { "2 or 3".into() } else { format!("{least}{more}") };
            return Err(Diagnostic::new(span, format!("`{name}` takes {takes} argument(s), but this gives {count}")));
        }
        match (name, arguments.first().map(|first| &first.kind)) {
            ("autoinc" | "ord", _) => self.program.require_batch(span, &format!("`{name}`"))?,
            ("match", Some(ExprKind::Symbol(pattern))) => self.check_pattern(pattern, arguments[0].span)?,
            _ => {}
        }
        if let Some((functor, types, result)) = signature(name) {
            let values = arguments.iter().zip(types).map(|(argument, &of)| {
                let of_type = self.typing.exactly(of);
                self.expr(argument, of_type, false, body)
            });
            return Ok((Expr::Call(functor, values.collect::<Checked<_>>()?), self.typing.exactly(result)));
        }
        self.overloaded(name, arguments, span, body)
    }

    fn check_pattern(&self, pattern: &str, span: Span) -> Checked {
        match Context::compile(pattern) {
            // Soufflé only warns of it, and so does a batch.
            Err(Fault::BadPattern) if self.program.mode == super::Mode::Batch => Ok(()),
            compiled => compiled.map(drop).map_err(|fault| Diagnostic::new(span, format!("this {}", fault.describe()))),
        }
    }

    /// All the arguments have one type.
    fn overloaded(
        &mut self,
        name: &str,
        arguments: &[ast::Expr],
        span: Span,
        body: &mut Vec<Literal>,
    ) -> Checked<(Expr, Unknown)> {
        let shared = match (name, operator(name)) {
            (_, Some((_, kinds))) => self.typing.one_of(kinds),
            ("cat", _) => self.typing.exactly(Type::Symbol),
            ("range", _) => self.typing.one_of(NUMERIC),
            ("ord", _) => self.typing.one_of(ANY),
            _ => self.typing.one_of(PRIMITIVE),
        };
        let values = arguments.iter().map(|argument| self.expr(argument, shared, false, body));
        let (mut values, of) = (values.collect::<Checked<Vec<_>>>()?, self.resolved(shared));
        match name {
            "-" if values.len() == 1 => values.insert(0, Expr::Constant(0)),
            "bnot" => values.push(Expr::Constant(-1)),
            "lnot" => values.push(Expr::Constant(1)),
            _ => {}
        }
        Ok(match (name, operator(name)) {
            _ if name == "cat" || (name == "+" && of == Type::Symbol) => {
                (Expr::call(Functor::Concatenate, values), shared)
            }
            (_, Some((operator, _))) => (Expr::call(Functor::Arithmetic(operator, of), values), shared),
            ("range", _) => (Expr::Var(self.hold(Expr::call(Functor::Range(of), values), span, shared, body)?), shared),
            ("ord", _) => {
                let same = Functor::Convert { from: Type::Number, to: Type::Number };
                let functor = if of.words() == 1 { same } else { Functor::Ordinal };
                (Expr::call(functor, values), self.typing.exactly(Type::Number))
            }
            _ => {
                let to = conversion(name);
                (Expr::call(Functor::Convert { from: of, to }, values), self.typing.exactly(to))
            }
        })
    }
}
