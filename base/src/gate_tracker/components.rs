//! Finds the applications that have all the components of a failure, under whatever pattern.

use corollary_model::canonical::leaves_of;
use corollary_model::{Application, Combination, Name};
use roaring::{MultiOps, RoaringBitmap};
use rustc_hash::FxHashMap;
use slab::Slab;

#[derive(Default)]
pub(super) struct ComponentIndex {
    names: Slab<Name>,
    numbers: FxHashMap<Name, u32>,
    /// The numbers of the applications that have each component.
    holders: FxHashMap<Box<str>, RoaringBitmap>,
}

impl ComponentIndex {
    /// Takes an application as it was and as it is.
    pub fn replace(&mut self, [old, new]: [Option<&Application>; 2]) {
        if old.map(|own| &own.combination) == new.map(|own| &own.combination) {
            return;
        }
        if let Some((old, number)) = old.and_then(|old| Some((old, self.numbers.remove(&old.name)?))) {
            self.names.remove(number as usize);
            for leaf in leaves_of(old.combination.as_str()) {
                if self.holders.get_mut(leaf).is_some_and(|holders| holders.remove(number) && holders.is_empty()) {
                    self.holders.remove(leaf);
                }
            }
        }
        let Some(new) = new else { return };
        let number = self.names.insert(new.name.clone()) as u32;
        self.numbers.insert(new.name.clone(), number);
        for leaf in leaves_of(new.combination.as_str()) {
            match self.holders.get_mut(leaf) {
                Some(holders) => _ = holders.insert(number),
                None => _ = self.holders.insert(leaf.into(), RoaringBitmap::from([number])),
            }
        }
    }

    pub fn around(&self, failure: &Combination) -> impl Iterator<Item = &Name> {
        let holders = leaves_of(failure.as_str()).into_iter().map(|leaf| self.holders.get(leaf));
        let all = holders.collect::<Option<Vec<_>>>().unwrap_or_default().intersection();
        all.into_iter().map(|number| &self.names[number as usize])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_follows_the_applications_and_ignores_their_patterns() {
        let application = |name: &str, text: &str| Application::new(Name::unchecked(name), text.parse().unwrap());
        let (shop, blog) = (application("shop", "sequence(a, parallel(b, c))"), application("blog", "set(a, b)"));
        let (mut index, changed) = (ComponentIndex::default(), application("blog", "set(a, c)"));
        let around = |index: &ComponentIndex, text: &str| {
            itertools::join(itertools::sorted(index.around(&text.parse().unwrap())), " ")
        };
        [&shop, &blog].into_iter().for_each(|own| index.replace([None, Some(own)]));
        assert_eq!(["choice(a, b)", "c", "set(a, d)"].map(|text| around(&index, text)), ["blog shop", "shop", ""]);
        index.replace([Some(&blog), Some(&changed)]);
        index.replace([Some(&shop), None]);
        assert_eq!(["b", "set(a, c)"].map(|text| around(&index, text)), ["", "blog"]);
    }
}
