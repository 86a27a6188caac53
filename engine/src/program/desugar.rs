//! Rewrites `eqrel`, subsumption, and inputs that also have rules, as plain rules over hidden relations.
//!
//! The planner then needs to know none of them. For example, if `r` is an input and also has rules, its facts go to a
//! hidden input, and one more rule copies that into `r`. A relation with subsumption becomes all its derived rows, less
//! a hidden relation of the subsumed ones.

use super::{Atom, Declared, Literal, Origin, Program, Relation, Role, Rule, Term, strata};
use crate::diagnostic::Diagnostic;

impl Program {
    pub(super) fn desugar(&mut self, errors: &mut Vec<Diagnostic>) {
        let is_recursive = strata::recursive_relations(self);
        let mut rules_of = vec![Vec::new(); self.relations.len()];
        self.rules.iter().enumerate().for_each(|(number, rule)| rules_of[rule.head.relation.0].push(number));
        for (relation, rules) in (0..).map(Relation).zip(rules_of) {
            let (subsuming, mut deriving): (Vec<_>, Vec<_>) =
                rules.into_iter().partition(|&rule| self.rules[rule].role == Role::Subsumes);
            let declared = self.declared(relation);
            let is_plain = subsuming.is_empty() && !declared.is_equivalence && declared.choices.is_empty();
            if declared.feed.is_some() && is_plain && deriving.is_empty() {
                self.relations[relation.0].origin = Origin::Input;
            } else if declared.feed.is_some() {
                let feed = self.hidden(relation, Origin::Input);
                [relation, feed].into_iter().for_each(|each| self.relations[each.0].feed = Some(feed));
                deriving.push(self.rules.len());
                self.forward(feed, relation, None);
            }
            match (subsuming.first().map(|&rule| self.rules[rule].span), self.declared(relation).is_equivalence) {
                (None, false) => {}
                (None, true) => self.close(relation, &deriving),
                (Some(span), true) => errors.push(Diagnostic::unsupported(span, "subsumption in an `eqrel` is")),
                (Some(span), _) if is_recursive[relation.0] || !self.declared(relation).choices.is_empty() => {
                    errors.extend(self.require_batch(span, "subsumption within a recursion").err());
                }
                _ => self.subtract(relation, &deriving, &subsuming),
            }
        }
    }

    fn hidden(&mut self, like: Relation, origin: Origin) -> Relation {
        let Declared { name, columns, spelled, span, .. } = self.declared(like).clone();
        self.add_relation(Declared { name, columns, spelled, origin, span, ..Declared::default() })
    }

    /// Hands the relation's rules to a hidden one.
    fn move_rules_to_hidden(&mut self, relation: Relation, rules: &[usize]) -> Relation {
        let stated = self.hidden(relation, Origin::Rules);
        rules.iter().for_each(|&rule| self.rules[rule].head.relation = stated);
        stated
    }

    fn atom(&self, relation: Relation, vars: impl IntoIterator<Item = usize>) -> Atom {
        Atom { relation, terms: vars.into_iter().map(Term::Var).collect(), span: self.declared(relation).span }
    }

    fn add_rule(&mut self, name: &str, head: Atom, body: Vec<Literal>, role: Role) {
        // One more for the third element of an equivalence.
        let columns = &self.declared(head.relation).columns;
        let var_types = columns.iter().chain(columns.first()).copied().collect();
        self.rules.push(Rule {
            name: Some(name.into()),
            span: head.span,
            head,
            body,
            var_types,
            var_names: vec![],
            role,
        });
    }

    fn forward(&mut self, from: Relation, to: Relation, unless: Option<Relation>) {
        let whole = |relation| self.atom(relation, 0..self.declared(to).columns.len());
        let body = [Literal::Positive(whole(from))].into_iter().chain(unless.map(whole).map(Literal::Negative));
        self.add_rule(
            if unless.is_some() { "subsumption" } else { "input" },
            whole(to),
            body.collect(),
            Role::Forwards,
        );
    }

    fn close(&mut self, relation: Relation, rules: &[usize]) {
        let stated = self.move_rules_to_hidden(relation, rules);
        for [near, far] in [[1, 2], [2, 1]] {
            let link = Literal::Positive(self.atom(stated, [near, far]));
            self.add_rule("eqrel", self.atom(relation, [1, 1]), vec![link.clone()], Role::Derives);
            let reached = Literal::Positive(self.atom(relation, [0, 1]));
            self.add_rule("eqrel", self.atom(relation, [0, 2]), vec![reached, link], Role::Derives);
        }
    }

    fn subtract(&mut self, relation: Relation, deriving: &[usize], subsuming: &[usize]) {
        let (all, subsumed) =
            (self.move_rules_to_hidden(relation, deriving), self.move_rules_to_hidden(relation, subsuming));
        self.relations[subsumed.0].name += " (subsumed)";
        for &rule in subsuming {
            self.rules[rule].role = Role::Derives;
            for literal in &mut self.rules[rule].body {
                literal.rewrite(&|var| var, &|read| if read == relation { all } else { read });
            }
        }
        self.forward(all, relation, Some(subsumed));
    }
}
