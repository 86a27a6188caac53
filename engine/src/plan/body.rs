//! Orders the literals of a rule's body, and plans each in turn.
//!
//! Atoms are joined in the order in which they are written, so the author controls the plan. But tests run as early as
//! possible, and cross products as late as possible.
//!
//! An atom of a containment is planned in two halves. Joining its near end, the one whose value is known, opens an
//! edge. Following the edge to its far end multiplies the rows, so that waits until nothing cheaper remains. For
//! example, in `holds(s, p), sub(s, c, k), attribute(p, k)` the join with `attribute` comes before any row is made for
//! a `c`.

use super::flow::{Flow, Planner};
use super::{Direction, Expand, Extra, Index, Reducer, Rows, RowsId, RuleInfo, Source};
use crate::expr::{Comparison, Expr, Functor, ScalarOp, Var};
use crate::profile::PlanNote;
use crate::program::{Aggregate, Aggregator, Atom, Containment, Literal, Origin, Relation, Tally, Term};

/// A body that is partly planned.
struct Body<'r> {
    flow: Option<Flow>,
    remaining: Vec<&'r Literal>,
    /// Containment atoms whose near end is joined, and whose far end is put off: each edge multiplies the rows.
    open: Vec<OpenEdge>,
    wanted: Vec<Var>,
    /// Whether each binding must keep its multiplicity, for an aggregate.
    counted: bool,
}

struct OpenEdge {
    containment: Containment,
    direction: Direction,
    sub: Term,
    /// The worker and the node.
    address: [Var; 2],
    /// The far end's id and size, and the member.
    far: [Term; 3],
}

impl OpenEdge {
    fn far_vars(&self) -> impl Iterator<Item = Var> {
        self.far.into_iter().filter_map(|term| if let Term::Var(var) = term { Some(var) } else { None })
    }
}

impl Body<'_> {
    fn binds(&self, var: Var) -> bool {
        self.flow.as_ref().is_some_and(|flow| flow.binds(var))
    }

    fn needed(&self) -> Vec<Var> {
        let open = self.open.iter().flat_map(|edge| edge.far_vars().chain(edge.address));
        self.remaining.iter().flat_map(|literal| literal.vars()).chain(open).chain(self.wanted.clone()).collect()
    }

    /// Whether an atom with these variables reads the result of a `min` or a `max` that could run now. It must come
    /// after that, or it would pair each binding with every candidate.
    fn awaits_an_extreme(&self, vars: &[Var]) -> bool {
        let is_read = |result: Var| {
            let is_alias = |literal: &&Literal| match literal {
                Literal::Compare(Comparison::Equal, Expr::Var(one), Expr::Var(other), _) => {
                    [(one, other), (other, one)]
                        .iter()
                        .any(|&(own, of)| *of == result && vars.contains(own) && !self.binds(*own))
                }
                _ => false,
            };
            !self.binds(result) && (vars.contains(&result) || self.remaining.iter().any(is_alias))
        };
        // What can fail still waits for every guard.
        let is_safe = |literal: &Literal| match literal {
            Literal::Compare(_, left, right, _) => !left.can_fail() && !right.can_fail(),
            other => other.inner().is_empty(),
        };
        self.remaining.iter().any(|literal| {
            matches!(literal, Literal::Aggregate(own) if own.aggregator.has_witnesses()
                && own.keys.iter().all(|&key| self.binds(key))
                && own.body.iter().all(is_safe)
                && is_read(own.result))
        })
    }

    /// How soon a literal should run, if it can run at all.
    fn priority(&self, literal: &Literal) -> Option<Priority> {
        let vars = literal.vars();
        match literal {
            Literal::Positive(_) | Literal::Tally(_) => {
                let waits =
                    self.open.iter().flat_map(OpenEdge::far_vars).any(|far| vars.contains(&far) && !self.binds(far));
                Some(if !waits && !self.awaits_an_extreme(&vars) && vars.iter().any(|&var| self.binds(var)) {
                    Priority::Join
                } else {
                    Priority::CrossProduct
                })
            }
            _ if self.flow.is_none() => None,
            Literal::Negative(_) => vars.iter().all(|&var| self.binds(var)).then_some(Priority::Negation),
            Literal::Aggregate(aggregate) => {
                aggregate.keys.iter().all(|&key| self.binds(key)).then_some(Priority::Aggregate)
            }
            Literal::Compare(comparison, left, right, _) => {
                let step = ScalarOp::ready(*comparison, left, right, &|var| self.binds(var))?;
                let is_key =
                    |var| self.remaining.iter().any(|l| matches!(l, Literal::Positive(a) if a.vars().contains(&var)));
                let is_used = |var| self.remaining.iter().filter(|other| other.vars().contains(&var)).count() > 1;
                Some(match step {
                    ScalarOp::Each(..) => Priority::CrossProduct,
                    ScalarOp::Bind(var, value) if value.calls(Functor::makes_values) && !is_used(var) => {
                        Priority::Division
                    }
                    _ if !step.can_fail() => Priority::Test,
                    ScalarOp::Bind(var, _) if is_key(var) => Priority::DivisionForJoin,
                    _ => Priority::Division,
                })
            }
        }
    }
}

/// The literal with the least priority runs first. What can fail, such as a division, runs late, so that the other
/// literals can guard it. So does making a symbol that only the head needs.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Priority {
    Test,
    Negation,
    Join,
    Aggregate,
    DivisionForJoin,
    CrossProduct,
    Division,
}

impl Planner<'_, '_> {
    pub fn rule(mut self) -> RowsId {
        let first_stream = self.builder.plan.streams.len();
        let rule = &self.builder.program.rules[self.rule];
        let mut flow = self.body(&rule.body, None, rule.head.vars(), false);
        let columns = &self.builder.program.declared(rule.head.relation).columns;
        let mut output = Vec::new();
        for (term, column) in rule.head.terms.iter().zip(columns) {
            output.push(match *term {
                Term::Var(var) => var,
                Term::Constant(value) => self.bind(&mut flow, Expr::Constant(value), column.words()),
                Term::Any => unreachable!("a head with a wildcard is refused"),
            });
        }
        let derivations = self.emit(&flow, &output);
        let own_streams = first_stream..self.builder.plan.streams.len();
        let info = RuleInfo { rule: self.rule, steps: self.steps, own_streams, derivations: Some(derivations) };
        self.builder.plan.rules.push(info);
        derivations
    }

    fn bind(&mut self, flow: &mut Flow, value: Expr, words: usize) -> Var {
        let var = self.fresh(words);
        flow.apply(ScalarOp::Bind(var, value));
        var
    }

    pub fn body(&mut self, literals: &[Literal], start: Option<Flow>, wanted: Vec<Var>, counted: bool) -> Flow {
        let body = self.all_literals(literals, start, wanted, counted);
        self.finish(body)
    }

    fn finish(&mut self, mut body: Body) -> Flow {
        while !body.open.is_empty() {
            self.close_edge(&mut body);
        }
        self.take_flow(&mut body)
    }

    fn take_flow(&mut self, body: &mut Body) -> Flow {
        body.flow.take().unwrap_or_else(|| self.scan(Relation::UNIT, &[]))
    }

    /// Plans every literal, and leaves open the edges that none of them waited for.
    fn all_literals<'r>(
        &mut self,
        literals: &'r [Literal],
        flow: Option<Flow>,
        wanted: Vec<Var>,
        counted: bool,
    ) -> Body<'r> {
        let remaining = literals.iter().filter(|literal| !self.homes.is_vacuous(literal)).collect();
        let mut body = Body { flow, remaining, open: Vec::new(), wanted, counted };
        while !body.remaining.is_empty() {
            let next =
                body.remaining.iter().enumerate().filter_map(|(at, literal)| Some((body.priority(literal)?, at))).min();
            match next {
                Some((priority, at)) if priority <= Priority::Join || body.open.is_empty() => {
                    let literal = body.remaining.remove(at);
                    self.literal(&mut body, literal);
                }
                _ if !body.open.is_empty() => self.close_edge(&mut body),
                _ => {
                    assert!(body.flow.is_none(), "a checked body binds all its variables");
                    body.flow = Some(self.take_flow(&mut body));
                }
            }
        }
        body
    }

    fn literal(&mut self, body: &mut Body, literal: &Literal) {
        self.steps.push(PlanNote::new(literal, body.flow.is_none(), |var| body.binds(var)));
        let needed = body.needed();
        let flow = match literal {
            Literal::Positive(atom) => {
                if let Origin::Containment(number) = self.builder.program.declared(atom.relation).origin {
                    return self.open_edge(body, self.builder.program.containments[number], atom);
                }
                let mut right = self.scan(atom.relation, &atom.terms);
                let (shared, new): (Vec<Var>, Vec<Var>) = atom.vars().into_iter().partition(|&var| body.binds(var));
                // If only the existence of a match matters, remove duplicates first, or they would multiply the rows.
                if !body.counted
                    && body.flow.is_some()
                    && !new.is_empty()
                    && !new.iter().any(|var| needed.contains(var))
                {
                    right = self.distinct(&right, &right.carried(&[], &shared));
                }
                self.meet(body, right)
            }
            Literal::Tally(tally) => {
                let right = self.tally(tally);
                self.meet(body, right)
            }
            Literal::Negative(atom) => {
                let mut right = self.scan(atom.relation, &atom.terms);
                if atom.terms.contains(&Term::Any) {
                    right = self.distinct(&right, &right.carried(&[], &atom.vars()));
                }
                let left = self.take_flow(body);
                self.antijoin(&left, &right, &needed)
            }
            Literal::Compare(comparison, left, right, _) => {
                let mut flow = self.take_flow(body);
                if let Some(step) = ScalarOp::ready(*comparison, left, right, &|var| flow.binds(var)) {
                    flow.apply(step);
                }
                flow
            }
            Literal::Aggregate(aggregate) => {
                let needed = [needed, vec![aggregate.result]].concat();
                let outer = self.take_flow(body);
                let (outer, results) = match self.nearest(aggregate, &outer) {
                    Some(results) => (outer, results),
                    None => {
                        let outer = self.indexed(&outer, &aggregate.keys, &needed);
                        let results = self.aggregate(aggregate, &outer);
                        (outer, results)
                    }
                };
                self.join(&outer, &results, &needed)
            }
        };
        body.flow = Some(flow);
    }

    fn meet(&mut self, body: &mut Body, right: Flow) -> Flow {
        match body.flow.take() {
            Some(left) => self.join(&left, &right, &body.needed()),
            None => right,
        }
    }

    /// Starts from the keys that the rule asks about, so that a group without rows still counts and sums to zero.
    fn aggregate(&mut self, aggregate: &Aggregate, outer: &Flow) -> Flow {
        let Aggregate { aggregator, target, body, keys, distinct, result, .. } = aggregate;
        let mut groups = self.distinct(outer, keys);
        let mut rows = Vec::new();
        if self.homes.can_hold(self.builder.program, body) {
            let columns = [keys, target.as_slice()].concat();
            let wanted = [keys, distinct.as_deref().unwrap_or(target.as_slice())].concat();
            let mut matches = self.body(body, Some(groups.clone()), wanted.clone(), distinct.is_none());
            if distinct.is_some() {
                matches = self.distinct(&matches, &wanted);
            }
            rows.push(self.emit(&matches, &columns));
        }
        if aggregator.starts_at_zero() {
            let zero = target.map(|target| self.bind(&mut groups, Expr::Constant(0), self.words(&[target])));
            rows.push(self.emit(&groups, &[keys, zero.as_slice()].concat()));
        }
        let rows = self.builder.rows(Rows::Concat(rows));
        let input = self.builder.index(Index::Arrange { rows, partitioned: !keys.is_empty() });
        let reducer = if *aggregator == Aggregator::Count { Reducer::Count } else { Reducer::Fold(*aggregator) };
        self.reduce(input, keys, reducer, Some(*result))
    }

    fn tally(&mut self, tally: &Tally) -> Flow {
        let Tally { counted, group, result, .. } = tally;
        let mut body = self.all_literals(&tally.body, None, [group, &[*counted][..]].concat(), false);
        if let Some(extra) = Self::fusion(tally, &body) {
            let mut edge = body.open.remove(0);
            edge.far[2] = Term::Var(*result);
            let flow = self.take_flow(&mut body);
            return self.expand(&flow, &edge, extra, group);
        }
        let matches = self.finish(body);
        let input = self.arrange(&matches, group, &[*counted]);
        self.reduce(input, group, Reducer::CountValues, Some(*result))
    }

    /// Whether the count can be done within the containment's operator, which then needs no row for each edge. It must
    /// be a count for each whole, over its subs or their members.
    fn fusion(tally: &Tally, body: &Body) -> Option<Extra> {
        let [edge @ OpenEdge { direction: Direction::ToWholes, far: [Term::Var(whole), _, member], .. }] =
            &body.open[..]
        else {
            return None;
        };
        let far: Vec<Var> = edge.far_vars().collect();
        let is_free = far.iter().enumerate().all(|(at, &var)| !body.binds(var) && !far[..at].contains(&var));
        match *member {
            _ if !is_free || !tally.group.contains(whole) => None,
            Term::Var(member) if member == tally.counted => Some(Extra::CountOfMembers),
            Term::Var(member) if tally.group.contains(&member) => None,
            Term::Constant(_) => None,
            _ => (edge.sub == Term::Var(tally.counted)).then_some(Extra::CountOfSubs),
        }
    }

    /// Joins the routes of the end that is already bound.
    fn open_edge(&mut self, body: &mut Body, containment: Containment, atom: &Atom) {
        let [sub, whole, kind, size, width, member] =
            std::array::from_fn(|at| *atom.terms.get(at).unwrap_or(&Term::Any));
        let is_known = |term| if let Term::Var(var) = term { body.binds(var) } else { true };
        let (direction, routes, near, far) = if is_known(sub) && !is_known(whole) {
            (Direction::ToWholes, containment.sub_routes, [sub, kind, width], [whole, size, member])
        } else {
            (Direction::ToSubs, containment.whole_routes, [whole, kind, size], [sub, width, member])
        };
        let address = [self.fresh(1), self.fresh(1)];
        let routes = self.scan(routes, &[&near[..], &address.map(Term::Var)].concat());
        body.open.push(OpenEdge { containment, direction, sub, address, far });
        body.flow = Some(self.meet(body, routes));
    }

    fn close_edge(&mut self, body: &mut Body) {
        let mut edge = body.open.remove(0);
        let needed = body.needed();
        if let Term::Var(member) = edge.far[2]
            && !body.counted
            && !body.binds(member)
            && !needed.contains(&member)
            && !edge.far[..2].contains(&edge.far[2])
        {
            edge.far[2] = Term::Any;
        }
        let extra = if edge.far[2] == Term::Any { Extra::Nothing } else { Extra::Member };
        let flow = self.take_flow(body);
        body.flow = Some(self.expand(&flow, &edge, extra, &needed));
    }

    fn expand(&mut self, flow: &Flow, edge: &OpenEdge, extra: Extra, needed: &[Var]) -> Flow {
        let OpenEdge { containment, direction, address, .. } = *edge;
        let payload = flow.carried(&[], &needed.iter().copied().chain(edge.far_vars()).collect::<Vec<_>>());
        let facts = self.emit(flow, &[&address[..], &payload].concat());

        let far_routes =
            if direction == Direction::ToWholes { containment.whole_routes } else { containment.sub_routes };
        let targets =
            self.scan(far_routes, &[Term::Any, Term::Any, Term::Any, Term::Var(address[0]), Term::Var(address[1])]);
        let targets = self.emit(&targets, &address);

        let (far, tests) = self.columns(&edge.far.map(|term| (term, 1)), &payload);
        let source = Source::Expand(Expand { containment, direction, facts, targets, extra });
        let mut flow = Flow::new(source, [payload, far].concat());
        tests.into_iter().for_each(|test| flow.apply(test));
        flow
    }
}
