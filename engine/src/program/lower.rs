//! Turns a rule's syntax into a checked [`Rule`].
//!
//! It walks the rule twice: the first walk only infers types, which the second needs for the width of arithmetic.

use rustc_hash::{FxHashMap, FxHashSet};

use super::typing::{Typing, Unknown};
use super::{Aggregate, Atom, Literal, Origin, Program, Rule, Tally, Term};
use crate::diagnostic::{Diagnostic, Source, Span};
use crate::expr::{Comparison, Expr, Step, Var};
use crate::syntax::ast::{self, ExprKind};
use crate::value::{Type, symbol_code};

type Checked<T = ()> = Result<T, Diagnostic>;

pub(super) fn rule(program: &mut Program, rule: &ast::Rule, sources: &[Source]) -> Checked<Rule> {
    let mut first = Lowering::new(program, None);
    first.rule(rule)?;
    let mut second = Lowering::new(program, Some(first.typing));
    let (head, body) = second.rule(rule)?;
    second.require_bound(&body, &[], &head.vars())?;

    let span = rule.head.span;
    let name = rule.name.clone().unwrap_or_else(|| format!("{}:{}", sources[span.file].name, span.line(sources)));
    let var_types = second.vars.iter().map(|var| second.typing.resolve(var.of_type)).collect();
    let symbols = second.symbols;
    program.symbols.extend(symbols.into_iter().map(Into::into));
    Ok(Rule { name, head, body, var_types })
}

struct Variable {
    name: Option<String>,
    span: Span,
    of_type: Unknown,
}

struct Lowering<'a> {
    program: &'a Program,
    inferred: Option<Typing>,
    typing: Typing,
    vars: Vec<Variable>,
    /// One for the rule, and one for each aggregate that the walk is in.
    scopes: Vec<FxHashMap<String, Var>>,
    symbols: Vec<String>,
}

impl<'a> Lowering<'a> {
    fn new(program: &'a Program, inferred: Option<Typing>) -> Self {
        Lowering { program, inferred, typing: Typing::default(), vars: vec![], scopes: vec![], symbols: vec![] }
    }

    fn rule(&mut self, rule: &ast::Rule) -> Checked<(Atom, Vec<Literal>)> {
        self.open_scope(&rule.body, &rule.head.arguments);
        let mut body = self.body(&rule.body)?;
        if let Some(wildcard) = rule.head.arguments.iter().find(|e| matches!(e.kind, ExprKind::Wildcard)) {
            return Err(Diagnostic::new(wildcard.span, "a rule's head cannot have a `_`"));
        }
        let head = self.atom(&rule.head, false, &mut body)?;
        let reason = match self.program.declared(head.relation).origin {
            Origin::Rules => return Ok((head, body)),
            Origin::Input => "an input",
            _ => "a containment",
        };
        let name = &rule.head.relation;
        Err(Diagnostic::new(name.span, format!("`{}` is {reason}, so no rule can derive it", name.text)))
    }

    /// A name belongs to the outermost scope that uses it outside of any aggregate, wherever in that scope.
    fn open_scope(&mut self, body: &[ast::Literal], others: &[ast::Expr]) {
        let mut pending: Vec<&ast::Expr> = others.iter().collect();
        for literal in body {
            match literal {
                ast::Literal::Positive(atom) | ast::Literal::Negative(atom) => pending.extend(&atom.arguments),
                ast::Literal::Compare(_, left, right) => pending.extend([left, right]),
                ast::Literal::Threshold { bound, .. } => pending.push(bound),
            }
        }
        pending.reverse();
        self.scopes.push(FxHashMap::default());
        while let Some(expr) = pending.pop() {
            match &expr.kind {
                ExprKind::Variable(name) => drop(self.variable(name, expr.span)),
                ExprKind::Call(_, arguments) => pending.extend(arguments.iter().rev()),
                ExprKind::Cast(value, _) => pending.push(value),
                _ => {}
            }
        }
    }

    fn variable(&mut self, name: &str, span: Span) -> Var {
        if let Some(&var) = self.scopes.iter().find_map(|scope| scope.get(name)) {
            return var;
        }
        let of_type = self.typing.any();
        self.vars.push(Variable { name: Some(name.into()), span, of_type });
        let var = self.vars.len() - 1;
        self.scopes.last_mut().map(|scope| scope.insert(name.into(), var));
        var
    }

    fn unnamed(&mut self, span: Span, of_type: Unknown) -> Var {
        self.vars.push(Variable { name: None, span, of_type });
        self.vars.len() - 1
    }

    fn body(&mut self, literals: &[ast::Literal]) -> Checked<Vec<Literal>> {
        let mut body = Vec::new();
        for literal in literals {
            let lowered = match literal {
                ast::Literal::Positive(atom) => Literal::Positive(self.atom(atom, false, &mut body)?),
                ast::Literal::Negative(atom) => Literal::Negative(self.atom(atom, true, &mut body)?),
                ast::Literal::Compare(comparison, left, right) => {
                    let ordered = !matches!(comparison, Comparison::Equal | Comparison::NotEqual);
                    let of_type = if ordered { self.typing.numeric() } else { self.typing.any() };
                    let left = self.expr(left, of_type, &mut body)?;
                    Literal::Compare(*comparison, left, self.expr(right, of_type, &mut body)?)
                }
                ast::Literal::Threshold { counted, body: inner, bound } => {
                    let number = self.typing.exactly(Type::Number);
                    let result = self.unnamed(counted.span, number);
                    let target = ast::Expr { kind: ExprKind::Variable(counted.text.clone()), span: counted.span };
                    let any = self.typing.any();
                    let (inner, target, group) = self.nested(inner, Some((&target, any)))?;
                    let Some(var) = target.filter(|var| !group.contains(var)) else {
                        return Err(Diagnostic::new(
                            counted.span,
                            "the counted variable is also used outside the count",
                        ));
                    };
                    body.push(Literal::Tally(Tally { counted: var, body: inner, group, result }));
                    Literal::Compare(
                        Comparison::GreaterOrEqual,
                        Expr::Var(result),
                        self.expr(bound, number, &mut body)?,
                    )
                }
            };
            body.push(lowered);
        }
        Ok(body)
    }

    /// An aggregate's body, the variable with its target's value, and the outer variables that it uses.
    fn nested(
        &mut self,
        literals: &[ast::Literal],
        target: Option<(&ast::Expr, Unknown)>,
    ) -> Checked<(Vec<Literal>, Option<Var>, Vec<Var>)> {
        let first_local = self.vars.len();
        self.open_scope(literals, target.map_or(&[], |(expr, _)| std::slice::from_ref(expr)));
        let mut body = self.body(literals)?;
        let target = target.map(|(expr, of_type)| self.named(expr, of_type, &mut body)).transpose()?;
        self.scopes.pop();
        let mut outer: Vec<Var> = body.iter().flat_map(Literal::vars).chain(target).collect();
        outer.retain(|&var| var < first_local);
        outer.sort_unstable();
        outer.dedup();
        Ok((body, target, outer))
    }

    /// A variable that has the expression's value.
    fn named(&mut self, expr: &ast::Expr, of_type: Unknown, body: &mut Vec<Literal>) -> Checked<Var> {
        Ok(match self.expr(expr, of_type, body)? {
            Expr::Var(var) if !matches!(expr.kind, ExprKind::Cast(..)) => var,
            value => {
                let var = self.unnamed(expr.span, of_type);
                body.push(Literal::Compare(Comparison::Equal, Expr::Var(var), value));
                var
            }
        })
    }

    fn atom(&mut self, atom: &ast::Atom, negated: bool, body: &mut Vec<Literal>) -> Checked<Atom> {
        let relation = self.program.resolve_relation(&atom.relation)?;
        let declared = self.program.declared(relation);
        if declared.columns.len() != atom.arguments.len() {
            let (name, expected, found) = (&declared.name, declared.columns.len(), atom.arguments.len());
            return Err(Diagnostic::new(
                atom.span,
                format!("`{name}` has {expected} column(s), but this gives {found}"),
            ));
        }
        if negated && matches!(declared.origin, Origin::Containment(_)) {
            return Err(Diagnostic::new(atom.span, "a containment cannot be negated")
                .help("copy it into another relation with a rule"));
        }
        let mut terms = Vec::new();
        for (argument, &column) in atom.arguments.iter().zip(&declared.columns) {
            let of_type = self.typing.exactly(column);
            terms.push(match argument.kind {
                ExprKind::Wildcard if negated => Term::Any,
                ExprKind::Wildcard => Term::Var(self.unnamed(argument.span, of_type)),
                ExprKind::Integer(_) | ExprKind::Symbol(_) | ExprKind::Variant(_) => {
                    Term::Constant(self.expr(argument, of_type, body)?.eval(&|_| 0).unwrap_or_default())
                }
                _ => Term::Var(self.named(argument, of_type, body)?),
            });
        }
        Ok(Atom { relation, terms, span: atom.span })
    }

    fn is_narrow(&self, of_type: Unknown) -> bool {
        self.inferred.as_ref().is_some_and(|typing| typing.resolve(of_type) == Type::Number)
    }

    fn wrap(&self, value: Expr, of_type: Unknown) -> Expr {
        if self.is_narrow(of_type) { Expr::Narrow(Box::new(value)) } else { value }
    }

    /// Aggregates within the expression become literals of `body`.
    fn expr(&mut self, expr: &ast::Expr, expected: Unknown, body: &mut Vec<Literal>) -> Checked<Expr> {
        let span = expr.span;
        let (lowered, found) = match &expr.kind {
            ExprKind::Wildcard => return Err(Diagnostic::new(span, "`_` can only be an argument of an atom")),
            ExprKind::Variable(name) => {
                let var = self.variable(name, span);
                (Expr::Var(var), self.vars[var].of_type)
            }
            ExprKind::Integer(value) => {
                if self.is_narrow(expected) && i32::try_from(*value).is_err() {
                    return Err(
                        Diagnostic::new(span, "this does not fit the 32 bits of a `number`").help("a `long` has 64")
                    );
                }
                (Expr::Constant(*value), self.typing.numeric())
            }
            ExprKind::Symbol(text) => {
                self.symbols.push(text.clone());
                (Expr::Constant(symbol_code(text)), self.typing.exactly(Type::Symbol))
            }
            ExprKind::Variant(name) => {
                let variants = &self.program.variants;
                let known = variants.iter().map(|(name, _)| name.as_str());
                let code =
                    self.program.variant(name).ok_or_else(|| Diagnostic::unknown(span, "variant", name, known))?.0;
                (Expr::Constant(code.into()), self.typing.exactly(Type::Enumeration(variants[code as usize].1)))
            }
            ExprKind::Call(functor, arguments) => {
                let of_type = self.typing.numeric();
                let arguments = [self.expr(&arguments[0], of_type, body)?, self.expr(&arguments[1], of_type, body)?];
                (self.wrap(Expr::Call(*functor, Box::new(arguments)), of_type), of_type)
            }
            ExprKind::Cast(value, to) => {
                let to = self.program.resolve_type(to)?;
                let from = if to.is_numeric() { self.typing.numeric() } else { self.typing.exactly(to) };
                let (value, to) = (self.expr(value, from, body)?, self.typing.exactly(to));
                (self.wrap(value, to), to)
            }
            ExprKind::Aggregate { aggregator, target, body: inner } => {
                let of_type = if target.is_some() { self.typing.numeric() } else { self.typing.exactly(Type::Number) };
                let (inner, target, keys) = self.nested(inner, target.as_deref().map(|target| (target, of_type)))?;
                let result = self.unnamed(span, of_type);
                body.push(Literal::Aggregate(Aggregate { aggregator: *aggregator, target, body: inner, keys, result }));
                (Expr::Var(result), of_type)
            }
        };
        self.typing.unify(expected, found, span, self.program)?;
        Ok(lowered)
    }

    /// Refuses a body that, starting from the `given` variables, leaves one of its own or a `wanted` one without a value.
    fn require_bound(&self, body: &[Literal], given: &[Var], wanted: &[Var]) -> Checked {
        let mut bound: FxHashSet<Var> = given.iter().copied().collect();
        let mut before = None;
        while before.replace(bound.len()) != Some(bound.len()) {
            for literal in body {
                match literal {
                    Literal::Positive(_) | Literal::Tally(_) => bound.extend(literal.vars()),
                    Literal::Aggregate(aggregate) if aggregate.keys.iter().all(|key| bound.contains(key)) => {
                        bound.insert(aggregate.result);
                    }
                    Literal::Compare(comparison, left, right) => {
                        if let Some(Step::Bind(var, _)) = Step::ready(*comparison, left, right, &|v| bound.contains(&v))
                        {
                            bound.insert(var);
                        }
                    }
                    _ => {}
                }
            }
        }
        let unbound = body.iter().flat_map(Literal::vars).chain(wanted.iter().copied()).filter(|v| !bound.contains(v));
        if let Some(var) = unbound.map(|var| &self.vars[var]).min_by_key(|var| (var.name.is_none(), var.span)) {
            return Err(Diagnostic::new(
                var.span,
                format!("nothing gives `{}` a value", var.name.as_deref().unwrap_or("_")),
            )
            .help("use it in a positive atom, or set it with `=`"));
        }
        body.iter().try_for_each(|literal| match literal {
            Literal::Aggregate(inner) => self.require_bound(&inner.body, &inner.keys, inner.target.as_slice()),
            Literal::Tally(inner) => self.require_bound(&inner.body, &[], &[inner.counted]),
            _ => Ok(()),
        })
    }
}
