//! A program's named types.

use rustc_hash::FxHashMap;

use super::{Checked, twice};
use crate::diagnostic::Diagnostic;
use crate::syntax::ast::{Definition, Field, Item, Name};
use crate::value::Type;

const PRIMITIVES: [(&str, Type); 5] = [
    ("number", Type::Number),
    ("unsigned", Type::Unsigned),
    ("float", Type::Float),
    ("long", Type::Long),
    ("symbol", Type::Symbol),
];
/// Keeps the comparison of two types quick.
const MAX_LINEAGE: usize = 1000;

#[derive(Clone, Debug)]
pub(crate) struct Variant {
    pub name: String,
    pub of: Type,
    pub fields: Vec<Type>,
}

#[derive(Clone, Debug)]
struct Named {
    of: Type,
    /// The subtypes that it unites, and those with all their supertypes. Both are sorted.
    members: Vec<usize>,
    lineage: Vec<usize>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Types {
    pub variants: Vec<Variant>,
    pub records: Vec<Vec<Type>>,
    names: FxHashMap<Type, String>,
    /// `None` stands for a type whose definition has an error.
    by_name: FxHashMap<String, Option<Named>>,
    variant_numbers: FxHashMap<String, usize>,
}

impl Types {
    pub fn primitive() -> Types {
        let mut types = Types::default();
        PRIMITIVES.into_iter().for_each(|(name, of)| types.add_root(name, of));
        types
    }

    pub fn variant(&self, name: &str) -> Option<usize> {
        self.variant_numbers.get(name).copied()
    }

    pub fn name(&self, of: Type) -> &str {
        &self.names[&of]
    }

    pub(super) fn resolve(&self, name: &Name) -> Checked<Type> {
        self.named(name).map(|named| named.of)
    }

    /// Whether a value can be of both types.
    pub(super) fn overlap(&self, one: &str, other: &str) -> bool {
        let (Some(Some(one)), Some(Some(other))) = (self.by_name.get(one), self.by_name.get(other)) else {
            return true;
        };
        let descends = |low: &Named, high: &Named| high.members.iter().any(|m| low.lineage.binary_search(m).is_ok());
        descends(one, other) || descends(other, one)
    }

    fn named(&self, name: &Name) -> Checked<&Named> {
        let unknown = || Diagnostic::unknown(name.span, "type", &name.text, self.by_name.keys().map(String::as_str));
        self.by_name.get(&name.text).ok_or_else(unknown)?.as_ref().ok_or_else(Diagnostic::echo)
    }

    fn add_root(&mut self, name: &str, of: Type) {
        let own = vec![self.by_name.len()];
        self.names.insert(of, name.into());
        self.by_name.insert(name.into(), Some(Named { of, members: own.clone(), lineage: own }));
    }

    pub(super) fn define(&mut self, items: &[Item], errors: &mut Vec<Diagnostic>) {
        let (mut derived, mut compound) = (Vec::new(), Vec::new());
        for item in items {
            let Item::Type(name, definition) = item else { continue };
            let of = match definition {
                _ if self.by_name.contains_key(&name.text) => {
                    errors.push(twice("type", name));
                    continue;
                }
                Definition::Subtype(_) | Definition::Union(_) => {
                    derived.push((name, definition, self.by_name.len()));
                    self.by_name.insert(name.text.clone(), None);
                    continue;
                }
                Definition::Record(_) => {
                    self.records.push(Vec::new());
                    Type::Record(self.records.len() - 1)
                }
                Definition::Variants(all) if all.iter().all(|(_, fields)| fields.is_empty()) => {
                    Type::Enumeration(self.names.len())
                }
                Definition::Variants(_) => Type::Variants(self.names.len()),
            };
            self.add_root(&name.text, of);
            compound.push((of, definition));
        }
        self.derive_all(&derived, errors);
        compound.into_iter().for_each(|(of, definition)| self.fill(of, definition, errors));
    }

    /// Each after those that it is made of.
    fn derive_all(&mut self, derived: &[(&Name, &Definition, usize)], errors: &mut Vec<Diagnostic>) {
        let places = FxHashMap::from_iter(derived.iter().enumerate().map(|(at, (name, ..))| (&name.text, at)));
        let mut uses = petgraph::graphmap::DiGraphMap::<usize, ()>::new();
        for (at, (_, definition, _)) in derived.iter().enumerate() {
            uses.add_node(at);
            uses.extend(definition.parts().iter().filter_map(|part| Some((at, *places.get(&part.text)?))));
        }
        for component in petgraph::algo::kosaraju_scc(&uses) {
            let (name, definition, number) = derived[component[0]];
            let is_circular = component.len() > 1 || uses.contains_edge(component[0], component[0]);
            match self.derive(name, definition, number) {
                _ if is_circular => errors.push(Diagnostic::new(name.span, "this type is defined by itself")),
                Ok(named) => drop(self.by_name.insert(name.text.clone(), Some(named))),
                Err(error) => errors.push(error),
            }
        }
    }

    fn derive(&self, name: &Name, definition: &Definition, number: usize) -> Checked<Named> {
        let mut named = self.named(&definition.parts()[0])?.clone();
        if let Definition::Subtype(_) = definition {
            named.members = vec![number];
            named.lineage.push(number);
        }
        for part in &definition.parts()[1..] {
            let other = self.named(part)?;
            if other.of != named.of {
                let (first, second) = (self.name(named.of), self.name(other.of));
                return Err(Diagnostic::new(part.span, format!("a union cannot mix `{first}` and `{second}`")));
            }
            named.members.extend(&other.members);
            named.lineage.extend(&other.lineage);
        }
        for list in [&mut named.members, &mut named.lineage] {
            list.sort_unstable();
            list.dedup();
        }
        let too_many = || Diagnostic::new(name.span, format!("a type is made of at most {MAX_LINEAGE} others"));
        Some(named).filter(|named| named.lineage.len() <= MAX_LINEAGE).ok_or_else(too_many)
    }

    fn fill(&mut self, of: Type, definition: &Definition, errors: &mut Vec<Diagnostic>) {
        match (of, definition) {
            (Type::Record(number), Definition::Record(fields)) => self.records[number] = self.fields(fields, errors),
            (_, Definition::Variants(variants)) => {
                for (name, fields) in variants {
                    if self.variant_numbers.insert(name.text.clone(), self.variants.len()).is_some() {
                        errors.push(twice("variant", name));
                    }
                    let fields = self.fields(fields, errors);
                    self.variants.push(Variant { name: name.text.clone(), of, fields });
                }
            }
            _ => {}
        }
    }

    fn fields(&self, fields: &[Field], errors: &mut Vec<Diagnostic>) -> Vec<Type> {
        let resolve = |field: &Field| self.resolve(&field.of_type).map_err(|error| errors.push(error));
        fields.iter().map(resolve).map(|of| of.unwrap_or(Type::Number)).collect()
    }
}

impl Definition {
    fn parts(&self) -> &[Name] {
        match self {
            Definition::Subtype(of) => std::slice::from_ref(of),
            Definition::Union(members) => members,
            _ => &[],
        }
    }
}
