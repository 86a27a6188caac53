//! Parses rules, their literals and expressions.

use super::ast::{Atom, Expr, ExprKind, Literal, Rule};
use super::lexer::Kind;
use super::parser::{Parsed, Parser};
use crate::diagnostic::{Diagnostic, Span};
use crate::expr::{Comparison, Functor};
use crate::program::Aggregator;

/// Planning a rule is quadratic in its literals, and searching for a proof recurses over them.
const MAX_LITERALS: usize = 200;

const OPERATORS: [&[(&str, Functor)]; 2] = [
    &[("+", Functor::Add), ("-", Functor::Subtract)],
    &[("*", Functor::Multiply), ("/", Functor::Divide), ("%", Functor::Remainder)],
];

fn functor(name: &str) -> Option<Functor> {
    match name {
        "min" => Some(Functor::Min),
        "max" => Some(Functor::Max),
        "binomial" => Some(Functor::Binomial),
        _ => None,
    }
}

fn call(functor: Functor, left: Expr, right: Expr, span: Span) -> Expr {
    Expr { kind: ExprKind::Call(functor, Box::new([left, right])), span }
}

impl Parser<'_> {
    pub fn rule(&mut self) -> Parsed<Rule> {
        let mut name = None;
        if self.eat("@[") {
            self.expect("name")?;
            self.expect("=")?;
            name = Some(self.string()?);
            self.expect("]")?;
        }
        let head = self.atom()?;
        match self.peek(0) {
            "," => return Err(self.unsupported("a rule with several heads is")),
            "<=" => return Err(self.unsupported("subsumption is")),
            _ => {}
        }
        let body = if self.eat(":-") { self.body()? } else { Vec::new() };
        if !self.eat(".") {
            return Err(self.expected(if body.is_empty() { "`:-` or `.`" } else { "`,` or `.`" }));
        }
        Ok(Rule { name, head, body })
    }

    fn body(&mut self) -> Parsed<Vec<Literal>> {
        let first = self.span();
        let body = self.separated(",", Self::literal)?;
        if self.peek(0) == ";" {
            return Err(self.unsupported("disjunction is").help("write a rule for each alternative"));
        }
        if body.len() > MAX_LITERALS {
            return Err(Diagnostic::new(first, format!("a body has at most {MAX_LITERALS} literals")));
        }
        Ok(body)
    }

    fn atom(&mut self) -> Parsed<Atom> {
        let relation = self.name("a relation")?;
        let arguments = self.parenthesized(Self::expr)?;
        Ok(Atom { span: self.since(relation.span), relation, arguments })
    }

    fn literal(&mut self) -> Parsed<Literal> {
        if self.eat("!") {
            return self.atom().map(Literal::Negative);
        }
        let word = self.peek(0);
        if word == "count" && self.token(1).kind == Kind::Word {
            return self.threshold();
        }
        let is_function = functor(word).is_some() || matches!(word, "as" | "sum");
        if self.kind() == Kind::Word && !is_function && self.peek(self.name_length()) == "(" {
            return self.atom().map(Literal::Positive);
        }
        let left = self.expr()?;
        let comparison = match self.peek(0) {
            "=" => Comparison::Equal,
            "!=" => Comparison::NotEqual,
            "<" => Comparison::Less,
            "<=" => Comparison::LessOrEqual,
            ">" => Comparison::Greater,
            ">=" => Comparison::GreaterOrEqual,
            _ => return Err(self.expected("a comparison")),
        };
        self.advance();
        Ok(Literal::Compare(comparison, left, self.expr()?))
    }

    fn threshold(&mut self) -> Parsed<Literal> {
        self.advance();
        let counted = self.name("a variable")?;
        let body = self.aggregate_body()?;
        if !self.eat(">=") {
            return Err(self.expected("`>=`").help("counting a variable's values is monotone only with a lower bound"));
        }
        Ok(Literal::Threshold { counted, body, bound: self.expr()? })
    }

    fn aggregate_body(&mut self) -> Parsed<Vec<Literal>> {
        self.expect(":")?;
        let depth = self.depth;
        self.descend()?;
        let body = if self.eat("{") {
            let body = self.body()?;
            self.expect("}")?;
            body
        } else {
            vec![Literal::Positive(self.atom()?)]
        };
        self.depth = depth;
        Ok(body)
    }

    fn expr(&mut self) -> Parsed<Expr> {
        self.binary(0)
    }

    fn binary(&mut self, level: usize) -> Parsed<Expr> {
        let depth = self.depth;
        let Some(operators) = OPERATORS.get(level) else {
            self.descend()?;
            let operand = self.operand();
            self.depth = depth;
            return operand;
        };
        let mut left = self.binary(level + 1)?;
        while let Some(&(_, functor)) = operators.iter().find(|(sign, _)| self.eat(sign)) {
            self.descend()?;
            let right = self.binary(level + 1)?;
            let span = self.since(left.span);
            left = call(functor, left, right, span);
        }
        self.depth = depth;
        if let operator @ ("^" | "band" | "bor" | "bxor" | "bshl" | "bshr" | "land" | "lor") = self.peek(0) {
            return Err(self.unsupported(&format!("the operator `{operator}` is")));
        }
        Ok(left)
    }

    fn operand(&mut self) -> Parsed<Expr> {
        let first = self.span();
        let kind = match (self.kind(), self.peek(0)) {
            (Kind::Number, _) => self.integer(1)?,
            (Kind::String, _) => ExprKind::Symbol(self.string()?),
            (Kind::Word, _) => self.word()?,
            (_, "-") => {
                self.advance();
                if self.kind() == Kind::Number {
                    self.integer(-1)?
                } else {
                    let zero = Expr { kind: ExprKind::Integer(0), span: first };
                    call(Functor::Subtract, zero, self.binary(OPERATORS.len())?, first).kind
                }
            }
            (_, "$") => {
                self.advance();
                let variant = self.name("a variant")?;
                if self.eat("(") {
                    self.expect(")")?;
                }
                ExprKind::Variant(variant.text)
            }
            (_, "(") => {
                self.advance();
                let inner = self.expr()?;
                self.expect(")")?;
                inner.kind
            }
            (_, "[") => return Err(self.unsupported("records are")),
            _ => return Err(self.expected("a value")),
        };
        Ok(Expr { kind, span: self.since(first) })
    }

    fn integer(&mut self, sign: i128) -> Parsed<ExprKind> {
        let span = self.span();
        let text = self.advance();
        let (digits, radix) = match text.split_at_checked(2) {
            Some(("0x", digits)) => (digits, 16),
            Some(("0b", digits)) => (digits, 2),
            _ => (text, 10),
        };
        let value = i128::from_str_radix(digits, radix).ok().and_then(|value| i64::try_from(sign * value).ok());
        value.map(ExprKind::Integer).ok_or_else(|| Diagnostic::new(span, format!("`{text}` is not a 64-bit integer")))
    }

    fn word(&mut self) -> Parsed<ExprKind> {
        let first = self.span();
        let word = self.advance();
        let aggregator = match word {
            "_" => return Ok(ExprKind::Wildcard),
            "as" => {
                self.expect("(")?;
                let value = self.expr()?;
                self.expect(",")?;
                let to = self.name("a type")?;
                self.expect(")")?;
                return Ok(ExprKind::Cast(Box::new(value), to));
            }
            "count" => Aggregator::Count,
            "sum" => Aggregator::Sum,
            "min" if !self.at_argument_list() => Aggregator::Min,
            "max" if !self.at_argument_list() => Aggregator::Max,
            "mean" | "nil" => return Err(Diagnostic::new(first, format!("`{word}` is not supported"))),
            _ if self.peek(0) == "(" => return self.functor_call(word, first),
            _ => return Ok(ExprKind::Variable(word.into())),
        };
        let target = if aggregator == Aggregator::Count { None } else { Some(Box::new(self.expr()?)) };
        Ok(ExprKind::Aggregate { aggregator, target, body: self.aggregate_body()? })
    }

    /// Tells the functor `min(a, b)` from the aggregate `min (a + b) : …`.
    fn at_argument_list(&self) -> bool {
        let mut open = 0;
        for ahead in 0.. {
            match self.peek(ahead) {
                "(" => open += 1,
                ")" => open -= 1,
                "," if open == 1 => return true,
                "" => break,
                _ => {}
            }
            if open <= 0 {
                break;
            }
        }
        false
    }

    fn functor_call(&mut self, name: &str, first: Span) -> Parsed<ExprKind> {
        let functor = functor(name)
            .ok_or_else(|| Diagnostic::unknown(first, "functor", name, ["min", "max", "binomial", "as"]))?;
        match <[Expr; 2]>::try_from(self.parenthesized(Self::expr)?) {
            Ok(arguments) => Ok(ExprKind::Call(functor, Box::new(arguments))),
            Err(_) => Err(Diagnostic::new(self.since(first), format!("`{name}` takes two arguments"))),
        }
    }
}
