//! Lowers expressions. Patterns, ranges and aggregates become literals of the body that they stand in.

use super::lower::Lowering;
use super::typing::{ANY, INTEGER, NUMERIC, RECORD, Unknown};
use super::{Aggregate, Aggregator, Checked, Literal};
use crate::diagnostic::{Diagnostic, Span};
use crate::expr::{Comparison, Expr, Functor, Var};
use crate::syntax::ast::{self, ExprKind};
use crate::value::{NIL, Type, float_code};

pub(super) fn equality(var: Var, value: Expr, span: Span) -> Literal {
    Literal::Compare(Comparison::Equal, Expr::Var(var), value, span)
}

fn is_ground(expr: &ast::Expr) -> bool {
    !matches!(expr.kind, ExprKind::Variable(_) | ExprKind::Wildcard) && expr.operands().iter().all(is_ground)
}

impl Lowering<'_> {
    /// A variable that has the value.
    pub fn hold(&mut self, value: Expr, span: Span, of_type: Unknown, body: &mut Vec<Literal>) -> Checked<Var> {
        if let Expr::Var(var) = value {
            return Ok(var);
        }
        let var = self.unnamed(span, of_type)?;
        body.push(equality(var, value, span));
        Ok(var)
    }

    pub fn named(&mut self, expr: &ast::Expr, of: Unknown, is_pattern: bool, body: &mut Vec<Literal>) -> Checked<Var> {
        let value = self.expr(expr, of, is_pattern, body)?;
        self.hold(value, expr.span, of, body)
    }

    /// A pattern can take its value from outside, and give it to its variables.
    pub fn expr(
        &mut self,
        expr: &ast::Expr,
        expected: Unknown,
        is_pattern: bool,
        body: &mut Vec<Literal>,
    ) -> Checked<Expr> {
        let span = expr.span;
        let (lowered, found) = match &expr.kind {
            ExprKind::Wildcard if is_pattern => (Expr::Var(self.unnamed(span, expected)?), expected),
            ExprKind::Wildcard => return Err(Diagnostic::new(span, "`_` has no value to use here")),
            ExprKind::Variable(name) => {
                let var = self.variable(name, span)?;
                (Expr::Var(var), self.vars[var].of_type)
            }
            ExprKind::Integer(value) => (self.integer(*value, expected, span)?, self.typing.one_of(NUMERIC)),
            ExprKind::Unsigned(value) => (self.integer(*value, expected, span)?, self.typing.exactly(Type::Unsigned)),
            ExprKind::Float(value) => {
                (Expr::Constant(float_code(*value).unwrap_or(0)), self.typing.exactly(Type::Float))
            }
            ExprKind::Symbol(text) => {
                let collides = |_| Diagnostic::new(span, "this symbol has the same hash as another");
                let code = self.program.constants.add_text(&**text).map_err(collides)?;
                (Expr::Constant(code), self.typing.exactly(Type::Symbol))
            }
            ExprKind::Nil => (Expr::Constant(NIL), self.typing.one_of(RECORD)),
            ExprKind::Record(fields) => {
                let types = Vec::from_iter(fields.iter().map(|field| (self.typing.one_of(ANY), field.span)));
                let own = self.typing.record(types.clone(), span);
                Self::require_few(self.typing.record_count(), span)?;
                let types = Vec::from_iter(types.into_iter().map(|(of_type, _)| of_type));
                (self.compound(expr, 0, (own, &types), is_pattern, body)?, own)
            }
            ExprKind::Variant(name, _) => self.variant(expr, name, is_pattern, body)?,
            ExprKind::Call(name, arguments) => self.call(name, arguments, span, body)?,
            ExprKind::Cast(value, to) => self.cast(value, to, is_pattern, body)?,
            ExprKind::Aggregate { name, target, body: inner } => {
                self.aggregate(name, target.as_deref(), inner, span, body)?
            }
        };
        self.typing.unify(expected, found, span, &self.program.types).map(|()| lowered)
    }

    fn integer(&self, value: i64, of_type: Unknown, span: Span) -> Checked<Expr> {
        let of = self.resolved(of_type);
        let code = if of == Type::Float { float_code(value as f32) } else { of.exactly(value) };
        code.map(Expr::Constant).ok_or_else(|| {
            let message = format!("this does not fit the 32 bits of `{}`", self.program.types.name(of));
            Diagnostic::new(span, message).help("a `long` has 64, and a sign")
        })
    }

    fn variant(
        &mut self,
        expr: &ast::Expr,
        name: &ast::Name,
        is_pattern: bool,
        body: &mut Vec<Literal>,
    ) -> Checked<(Expr, Unknown)> {
        let types = &self.program.types;
        let known = types.variants.iter().map(|variant| &*variant.name);
        let number =
            types.variant(&name.text).ok_or_else(|| Diagnostic::unknown(expr.span, "variant", &name.text, known))?;
        let (variant, found) = (&types.variants[number], expr.operands().len());
        if variant.fields.len() != found {
            let message = format!("`${}` has {} field(s), but this gives {found}", name.text, variant.fields.len());
            return Err(Diagnostic::new(expr.span, message));
        }
        let own = self.typing.exactly(variant.of);
        if let Type::Enumeration(_) = variant.of {
            return Ok((Expr::Constant(number as i64), own));
        }
        let fields = Vec::from_iter(variant.fields.iter().map(|&field| self.typing.exactly(field)));
        Ok((self.compound(expr, number as i64 + 1, (own, &fields), is_pattern, body)?, own))
    }

    /// A pattern says both how to make it and how to take it apart, and the planner does whichever it can first.
    fn compound(
        &mut self,
        expr: &ast::Expr,
        tag: i64,
        (own, types): (Unknown, &[Unknown]),
        is_pattern: bool,
        body: &mut Vec<Literal>,
    ) -> Checked<Expr> {
        let (fields, mut values) = (expr.operands().iter().zip(types), Vec::new());
        if !is_pattern || is_ground(expr) {
            let values = fields.map(|(field, &of_type)| self.expr(field, of_type, false, body));
            return Ok(Expr::Call(Functor::Pack { tag }, values.collect::<Checked<_>>()?));
        }
        let whole = self.unnamed(expr.span, own)?;
        for (at, (field, &of_type)) in fields.enumerate() {
            let var = self.named(field, of_type, true, body)?;
            body.push(equality(var, Expr::call(Functor::Field { tag, at }, [Expr::Var(whole)]), expr.span));
            values.push(Expr::Var(var));
        }
        if !expr.operands().iter().any(|field| matches!(field.kind, ExprKind::Wildcard)) {
            body.push(equality(whole, Expr::call(Functor::Pack { tag }, values), expr.span));
        }
        Ok(Expr::Var(whole))
    }

    fn cast(
        &mut self,
        value: &ast::Expr,
        to: &ast::Name,
        is_pattern: bool,
        body: &mut Vec<Literal>,
    ) -> Checked<(Expr, Unknown)> {
        let to = self.program.types.resolve(to)?;
        let is_free = to.is_integer() && !matches!(value.kind, ExprKind::Integer(_));
        let from = if is_free { self.typing.one_of(INTEGER) } else { self.typing.exactly(to) };
        let (value, own) = (self.expr(value, from, is_pattern, body)?, self.typing.exactly(to));
        let from = if is_free { self.resolved(from) } else { to };
        Ok((if from == to { value } else { Expr::call(Functor::Convert { from, to }, [value]) }, own))
    }

    fn aggregate(
        &mut self,
        name: &str,
        target: Option<&ast::Expr>,
        inner: &[ast::Literal],
        span: Span,
        body: &mut Vec<Literal>,
    ) -> Checked<(Expr, Unknown)> {
        let (number, float) = (self.typing.exactly(Type::Number), self.typing.exactly(Type::Float));
        let of_target = self.typing.one_of(NUMERIC);
        let (mut inner, mut held, keys) = self.nested(inner, target.map(|target| (target, of_target)))?;
        let own = match name {
            "count" => number,
            "mean" => float,
            _ => of_target,
        };
        let (of, mut result) = (self.resolved(of_target), self.unnamed(span, own)?);
        let (aggregator, preparation) = match name {
            "count" => (Aggregator::Count, None),
            "mean" => (Aggregator::Mean, Some(Functor::Convert { from: of, to: Type::Float })),
            "sum" => (if of == Type::Float { Aggregator::FloatSum } else { Aggregator::Sum }, None),
            _ => {
                let rank = matches!(of, Type::Unsigned | Type::Float).then_some(Functor::Rank(of));
                (if name == "min" { Aggregator::Min } else { Aggregator::Max }, rank)
            }
        };
        let (answer, named) = (result, self.named_in(held, &inner));
        if let (Some(functor), Some(plain)) = (preparation, held) {
            let of_prepared = if name == "mean" { float } else { number };
            held = Some(self.hold(Expr::call(functor, [Expr::Var(plain)]), span, of_prepared, &mut inner)?);
            if let Functor::Rank(_) = functor {
                result = self.unnamed(span, number)?;
                body.push(equality(answer, Expr::call(functor, [Expr::Var(result)]), span));
            }
        }
        self.targets.insert(result, named);
        body.push(Literal::Aggregate(Aggregate {
            aggregator,
            target: held,
            body: inner,
            keys,
            distinct: None,
            result,
            span,
        }));
        Ok((Expr::Var(answer), own))
    }

    /// The variables of a target, which [`Lowering::nested`] holds in one.
    fn named_in(&self, target: Option<Var>, body: &[Literal]) -> Vec<Var> {
        match (target, body.last()) {
            (Some(var), Some(last @ Literal::Compare(..))) if self.vars[var].name.is_none() => last.vars(),
            _ => target.into_iter().collect(),
        }
    }
}
