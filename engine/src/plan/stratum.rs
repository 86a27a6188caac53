//! Plans the rules of a stratum that can fire.
//!
//! Even an idle operator costs time in each commit. So a rule is left out while a relation that it needs has never held
//! a fact, and the stratum is planned again once it has. For example, `ok(x) :- passed(x), !banned(x)` is at first just
//! a copy of `passed`, which is not even stored. The first fact of `banned` makes it a real antijoin.

use super::builder::Builder;
use super::flow::Planner;
use super::{Definition, Index, Mapper, Measure, Outlook, Plan, Rows, RuleInfo, Source};
use crate::profile::PlanNote;
use crate::program::{Containment, Declared, Dominance, Literal, Origin, Program, Relation, Rule, Stratum};

/// For each relation, its *home*: the stored relation that holds its rows. That is the relation itself, or the one that
/// it merely copies. It is `None` if the relation has never held a fact.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub(crate) struct Homes(Vec<Option<Relation>>);

impl Homes {
    pub fn new(program: &Program) -> Self {
        Homes(vec![None; program.relations.len()])
    }

    pub fn get(&self, relation: Relation) -> Option<Relation> {
        self.0[relation.0]
    }

    pub fn set(&mut self, relation: Relation, home: Option<Relation>) {
        self.0[relation.0] = home;
    }

    /// Whether each relation that the body needs facts of has held some.
    pub fn can_hold(&self, program: &Program, body: &[Literal]) -> bool {
        body.iter().all(|literal| match literal {
            Literal::Positive(atom) => match program.declared(atom.relation).origin {
                Origin::Containment(number) => self.get(program.containments[number].whole_routes).is_some(),
                _ => self.get(atom.relation).is_some(),
            },
            Literal::Tally(tally) => self.can_hold(program, &tally.body),
            _ => true,
        })
    }

    /// Whether the literal negates a relation without facts.
    pub fn is_vacuous(&self, literal: &Literal) -> bool {
        matches!(literal, Literal::Negative(atom) if self.get(atom.relation).is_none())
    }

    /// The relation that a rule copies unchanged.
    fn copied_by(&self, program: &Program, rule: &Rule) -> Option<Relation> {
        let mut body = rule.body.iter().filter(|literal| !self.is_vacuous(literal));
        let (Some(Literal::Positive(atom)), None) = (body.next(), body.next()) else { return None };
        let mut vars = atom.vars();
        vars.sort_unstable();
        vars.dedup();
        let is_stored = !matches!(program.declared(atom.relation).origin, Origin::Containment(_));
        (is_stored && atom.terms == rule.head.terms && vars.len() == atom.terms.len()).then_some(atom.relation)
    }
}

pub(crate) fn plan(program: &Program, stratum: &Stratum, homes: &Homes, outlook: &Outlook) -> Plan {
    if let Origin::Routes(number) = program.declared(stratum.relations[0]).origin {
        let containment = program.containments[number];
        return match homes.get(containment.members) {
            Some(members) => Plan::Containment(Containment { members, ..containment }),
            None => Plan::Rules(Default::default()),
        };
    }

    let mut homes = homes.clone();
    stratum.relations.iter().for_each(|&relation| homes.set(relation, None));
    let (mut live, mut dormant) = (Vec::new(), stratum.rules.clone());
    let mut woken = Vec::new();
    while let Some(at) = dormant.iter().position(|&rule| homes.can_hold(program, &program.rules[rule].body)) {
        let rule = dormant.remove(at);
        let head = program.rules[rule].head.relation;
        if homes.get(head).is_none() {
            homes.set(head, Some(head));
            woken.push(head);
        }
        live.push(rule);
    }
    let rules_of = |relation| live.iter().copied().filter(move |&rule| program.rules[rule].head.relation == relation);

    let mut is_recursive = false;
    live.iter()
        .for_each(|&rule| program.rules[rule].visit_atoms(|atom, _| is_recursive |= woken.contains(&atom.relation)));
    let mut builder = Builder::new(program, is_recursive);
    // What an order admits depends on the rounds, and a copy takes one in a batch.
    let counts_rounds = stratum.relations.iter().any(|&relation| program.declared(relation).order.is_some());
    // A copy comes after what it copies in this list, so the home of that is final by then.
    woken.retain(|&relation| {
        let (&[only], false) = (&rules_of(relation).collect::<Vec<_>>()[..], counts_rounds) else { return true };
        let Some(home) = homes.copied_by(program, &program.rules[only]).and_then(|copied| homes.get(copied)) else {
            return true;
        };
        homes.set(relation, Some(home));
        builder.plan.aliases.push((relation, home));
        let steps = vec![PlanNote::plain("share the rows of", program.rules[only].body[0].span())];
        let (derivations, measures) = (Measure::Relation(relation), vec![(0, Measure::Relation(relation))]);
        builder.plan.rules.push(RuleInfo { rule: only, steps, own_streams: 0..0, derivations, measures });
        false
    });
    for relation in woken {
        let declared = program.declared(relation);
        let arity = declared.columns.len();
        let layout = declared.order.as_ref().map_or_else(|| (0..arity).collect(), |order| order.layout(arity));
        let derivations =
            rules_of(relation).map(|rule| Planner::new(&mut builder, &homes, outlook, rule).rule(&layout));
        let derivations = derivations.collect();
        let derivations = builder.rows(Rows::Concat(derivations));
        let mut definition = Definition { relation, width: declared.width(), derivations, order: None };
        if let Some(order) = &declared.order {
            keep_best(&mut builder, declared, order, &mut definition);
        }
        builder.plan.definitions.push(definition);
    }
    Plan::Rules(builder.plan)
}

/// From derivations in the order's layout to the rows that it admits, with their columns as declared.
fn keep_best(builder: &mut Builder, declared: &Declared, order: &Dominance, definition: &mut Definition) {
    let (mut words, mut end) = (vec![0..0; declared.columns.len()], 0);
    for column in order.layout(declared.columns.len()) {
        words[column] = end..end + declared.columns[column].words();
        end = words[column].end;
    }
    let key_words = end - order.criteria.iter().map(|criterion| criterion.of.words()).sum::<usize>();
    // The index of the admitted rows is then the relation itself, which saves two copies of it.
    if key_words > 0 && words.is_sorted_by_key(|own| own.start) {
        definition.order = Some((key_words, order.clone()));
        return;
    }
    let input = builder.index(Index::Arrange { rows: definition.derivations, partitioned: key_words > 0 });
    let source = Source::Scan(builder.index(Index::Best { input, key_words, order: order.clone() }));
    let mapper =
        Mapper { steps: Vec::new(), output: words.into_iter().flatten().collect(), negated: false, rule: None };
    definition.derivations = builder.rows(Rows::Mapped { source, mapper });
}
