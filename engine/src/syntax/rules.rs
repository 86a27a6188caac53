//! Parses rules and their literals.

use super::ast::{Atom, Expr, ExprKind, Goal, Item, Literal, Rule};
use super::expressions::is_operator;
use super::formula::{self, Formula};
use super::lexer::Kind;
use super::parser::{MAX_COPIED, Parsed, Parser};
use crate::diagnostic::{Diagnostic, Span};
use crate::expr::Comparison;

fn comparison(sign: &str) -> Option<Comparison> {
    Some(match sign {
        "=" => Comparison::Equal,
        "!=" => Comparison::NotEqual,
        "<" => Comparison::Less,
        "<=" => Comparison::LessOrEqual,
        ">" => Comparison::Greater,
        ">=" => Comparison::GreaterOrEqual,
        _ => return None,
    })
}

fn compare(comparison: Comparison, left: Expr, right: Expr) -> Formula {
    Formula::Literal(Literal::Compare(comparison, left, right))
}

/// `less <= greater` holds for two different rows of the relation. The atom that comes back is the first of them.
fn subsumption(sides: [Atom; 2]) -> Parsed<(Atom, Formula)> {
    if sides[0].relation.text != sides[1].relation.text {
        return Err(Diagnostic::new(sides[1].span, "only a row of the same relation can subsume another"));
    }
    let (mut parts, mut differences, mut rows) = (Vec::new(), Vec::new(), sides.clone());
    for (at, (less, greater)) in sides[0].arguments.iter().zip(&sides[1].arguments).enumerate() {
        if matches!((&less.kind, &greater.kind), (ExprKind::Variable(one), ExprKind::Variable(other)) if one == other) {
            continue;
        }
        for (side, row) in rows.iter_mut().enumerate() {
            if !matches!(row.arguments[at].kind, ExprKind::Variable(_)) {
                let own = Expr { kind: ExprKind::Variable(format!("_{side} {at}")), span: row.arguments[at].span };
                parts.push(compare(Comparison::Equal, own.clone(), std::mem::replace(&mut row.arguments[at], own)));
            }
        }
        differences.push(compare(Comparison::NotEqual, rows[0].arguments[at].clone(), rows[1].arguments[at].clone()));
    }
    let (head, atoms) = (rows[0].clone(), rows.map(|row| Formula::Literal(Literal::Positive(row))));
    Ok((head, Formula::All(atoms.into_iter().chain(parts).chain([Formula::Any(differences)]).collect())))
}

impl Parser<'_> {
    pub fn copy(&mut self, tokens: usize, span: Span) -> Parsed<()> {
        self.copied = self.copied.saturating_add(tokens);
        if self.copied > MAX_COPIED {
            return Err(Diagnostic::new(span, format!("spelled out, the program has over {MAX_COPIED} more tokens")));
        }
        Ok(())
    }

    /// A rule for each head and each alternative.
    pub fn rules(&mut self, name: Option<String>, items: &mut Vec<Item>) -> Parsed<()> {
        let (first, start, mut parts) = (self.span(), self.position, Vec::new());
        let mut heads = self.separated(",", |parser| parser.annotations().and_then(|_| parser.atom()))?;
        let subsumes = heads.len() == 1 && self.eat("<=");
        if subsumes {
            let (head, both_hold) = subsumption([heads.remove(0), self.atom()?])?;
            (heads, parts) = (vec![head], vec![both_hold]);
        }
        let has_body = self.eat(":-");
        if has_body {
            self.annotations()?;
            parts.push(self.disjunction()?);
        }
        if (heads.len() > 1 || subsumes) && !has_body {
            return Err(self.expected("`:-`"));
        } else if !self.eat(".") {
            return Err(self.expected(if has_body { "`,` or `.`" } else { "`:-` or `.`" }));
        }
        let (span, length) = (self.since(first), self.position - start);
        for body in self.spell_out(&Formula::All(parts), heads.len(), length, first)? {
            let rule = |head: &Atom| Rule {
                name: name.clone(),
                head: head.clone(),
                body: body.clone(),
                subsumes,
                is_nested: false,
                span,
                length,
            };
            items.extend(heads.iter().map(rule).map(Item::Rule));
        }
        Ok(())
    }

    fn spell_out(&mut self, body: &Formula, heads: usize, length: usize, span: Span) -> Parsed<Vec<Vec<Literal>>> {
        let alternatives = body.alternatives(false, span)?;
        self.copy((alternatives.len() * heads).saturating_sub(1) * length, span)?;
        alternatives.iter().map(|alternative| formula::literals(alternative)).collect()
    }

    /// Whether the last statement starts here, and is not a rule.
    pub fn is_at_goal(&self) -> bool {
        let ends = |&ahead: &usize| {
            matches!(self.token(ahead).kind, Kind::Directive | Kind::End)
                || self.peek(ahead) == ":-"
                || (self.peek(ahead) == "." && !self.joins_words(ahead))
        };
        let end = (0..).find(ends).unwrap_or(0);
        self.token(end + usize::from(self.peek(end) == ".")).kind == Kind::End
    }

    pub fn goal(&mut self) -> Parsed<Goal> {
        let (first, start) = (self.span(), self.position);
        if (self.peek(0), self.peek(1)) == ("?", "-") {
            self.position += 2;
        }
        let goal = if self.kind() == Kind::Word && matches!(self.peek(self.name_length()), "" | ".") {
            Goal::Relation(self.name("a relation")?)
        } else {
            let body = self.disjunction()?;
            Goal::Alternatives(self.spell_out(&body, 1, self.position - start, first)?, self.since(first))
        };
        self.eat(".");
        if self.kind() == Kind::End { Ok(goal) } else { Err(self.expected("`,` or the end")) }
    }

    fn disjunction(&mut self) -> Parsed<Formula> {
        self.separated(";", |parser| parser.separated(",", Self::term).map(Formula::All)).map(Formula::Any)
    }

    fn atom(&mut self) -> Parsed<Atom> {
        let relation = self.name("a relation")?;
        let arguments = self.parenthesized(Self::expr)?;
        Ok(Atom { span: self.since(relation.span), relation, arguments })
    }

    /// Whether what the parenthesis that far ahead opens is followed by more of a value.
    fn continues_as_value(&self, ahead: usize) -> bool {
        let after = self.peek(self.closing(ahead) + 1);
        comparison(after).is_some() || is_operator(after) || after == ":"
    }

    fn term(&mut self) -> Parsed<Formula> {
        let (first, word, length) = (self.span(), self.peek(0), self.name_length());
        let integer = |value, span| Expr { kind: ExprKind::Integer(value), span };
        if self.eat("!") {
            return Ok(Formula::Not(Box::new(self.nested(Self::term)?)));
        } else if word == "(" && !self.continues_as_value(0) {
            self.advance();
            let inner = self.nested(Self::disjunction)?;
            return self.expect(")").map(|()| inner);
        } else if self.eat("true") || self.eat("false") {
            return Ok(compare(Comparison::Equal, integer((word == "true").into(), first), integer(1, first)));
        } else if word == "count" && self.token(1).kind == Kind::Word {
            return self.threshold().map(Formula::Literal);
        } else if let Some(test) = ["match", "contains"].into_iter().find(|test| *test == word && length == 1) {
            self.advance();
            let kind = ExprKind::Call(test, self.parenthesized(Self::expr)?);
            return Ok(compare(Comparison::Equal, Expr { kind, span: self.since(first) }, integer(1, first)));
        } else if self.kind() == Kind::Word && self.peek(length) == "(" && !self.continues_as_value(length) {
            return self.atom().map(Literal::Positive).map(Formula::Literal);
        }
        let left = self.expr()?;
        let comparison = comparison(self.peek(0)).ok_or_else(|| self.expected("a comparison"))?;
        self.advance();
        Ok(compare(comparison, left, self.expr()?))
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

    pub fn aggregate_body(&mut self) -> Parsed<Vec<Literal>> {
        self.expect(":")?;
        let first = self.span();
        if !self.eat("{") {
            return Ok(vec![Literal::Positive(self.nested(Self::atom)?)]);
        }
        let body = self.nested(Self::disjunction)?;
        self.expect("}")?;
        match &body.alternatives(false, first)?[..] {
            [only] => formula::literals(only),
            _ => Err(Diagnostic::unsupported(first, "a disjunction within an aggregate is")
                .help("give the alternatives a relation of their own")),
        }
    }
}
