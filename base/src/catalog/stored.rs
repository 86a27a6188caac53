//! How the parts of a catalog are written to a checkpoint.
//!
//! Only the build that wrote a checkpoint reads it, so nothing here is a format that must stay. A catalog is stored as it
//! is, with its ids, because the derived rows refer to them. Reading judges nothing, as a replay does not.

use std::sync::Arc;

use corollary_engine::{Block, BlockFile, BlockWriter};
use corollary_model::{
    Application, Assumption, Close, Combination, Component, Datum, Deployment, Document, Effect, Fluent, Name, Outcome,
    Pin, Property, Record, Relation, Requirement, Reservation, RuleSet, RunResult, Sample, SpaceModel, Waiver,
};
use imbl::{OrdMap, OrdSet};
use jiff::Timestamp;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::known::Known;

/// A block that is being written.
pub(crate) struct Out<'a> {
    bytes: Vec<u8>,
    pub writer: &'a BlockWriter,
    /// A combination that it has is written as its id, so that its text is shared again when it is read.
    pub known: &'a Known,
}

/// What is left of a block that is being read.
pub(crate) struct In<'a> {
    bytes: &'a [u8],
    pub file: &'a BlockFile,
    pub known: &'a Known,
}

pub(super) fn write_block(writer: &BlockWriter, known: &Known, write: impl FnOnce(&mut Out)) -> Block {
    let mut out = Out { bytes: Vec::new(), writer, known };
    write(&mut out);
    writer.add(&out.bytes)
}

pub(super) fn read_block<T>(
    file: &BlockFile,
    known: &Known,
    block: Block,
    read: fn(&mut In) -> Option<T>,
) -> Option<T> {
    read(&mut In { bytes: &file.bytes(block), file, known })
}

impl Out<'_> {
    pub fn plain(&mut self, value: &(impl Serialize + ?Sized)) {
        bincode::serialize_into(&mut self.bytes, value).expect("it is plain data");
    }

    pub fn json(&mut self, value: &impl Serialize) {
        self.text(&serde_json::to_string(value).expect("records have only text as keys"));
    }

    fn text(&mut self, text: &str) {
        (text.len() as u32).write(self);
        self.bytes.extend_from_slice(text.as_bytes());
    }

    pub fn list<T>(&mut self, items: impl ExactSizeIterator<Item = T>, write: impl Fn(T, &mut Out)) {
        items.len().write(self);
        items.for_each(|item| write(item, self));
    }
}

impl<'a> In<'a> {
    pub fn plain<T: DeserializeOwned>(&mut self) -> Option<T> {
        bincode::deserialize_from(&mut self.bytes).ok()
    }

    pub fn json<T: DeserializeOwned>(&mut self) -> Option<T> {
        serde_json::from_str(self.text()?).ok()
    }

    fn text(&mut self) -> Option<&'a str> {
        let length = u32::read(self)?;
        str::from_utf8(self.bytes.split_off(..length as usize)?).ok()
    }
}

pub(crate) trait Stored: Sized {
    fn write(&self, out: &mut Out);
    fn read(input: &mut In) -> Option<Self>;
}

/// Stores a struct by its fields. One that is left out does not compile.
macro_rules! stored_fields {
    ($type:ident { $($field:ident),* }) => {
        impl $crate::catalog::stored::Stored for $type {
            fn write(&self, out: &mut $crate::catalog::stored::Out) {
                $($crate::catalog::stored::Stored::write(&self.$field, out);)*
            }

            fn read(input: &mut $crate::catalog::stored::In) -> Option<Self> {
                Some($type { $($field: $crate::catalog::stored::Stored::read(input)?),* })
            }
        }
    };
}

/// Stores a type as another one that has all that it needs.
macro_rules! stored_as {
    ($type:ty, $other:ty, $to:expr, $from:expr) => {
        impl $crate::catalog::stored::Stored for $type {
            fn write(&self, out: &mut $crate::catalog::stored::Out) {
                let to: fn(&$type) -> $other = $to;
                $crate::catalog::stored::Stored::write(&to(self), out)
            }

            fn read(input: &mut $crate::catalog::stored::In) -> Option<Self> {
                <$other as $crate::catalog::stored::Stored>::read(input).and_then($from)
            }
        }
    };
}

pub(super) use {stored_as, stored_fields};

macro_rules! stored_by {
    ($how:ident: $($type:ty),*) => {$(
        impl Stored for $type {
            fn write(&self, out: &mut Out) {
                out.$how(self)
            }

            fn read(input: &mut In) -> Option<Self> {
                input.$how()
            }
        }
    )*};
}

stored_by!(plain: (), bool, u32, u64, usize, i128, Block);
stored_by!(json: Record, Datum, super::branches::StoredBranch);

macro_rules! stored_records {
    ($($variant:ident($type:ty)),*) => {$(
        stored_as!($type, Record, |own| Record::$variant(own.clone().into()), |record| match record {
            Record::$variant(own) => Some(<$type>::clone(&own)),
            _ => None,
        });
    )*};
}

stored_records! {
    Property(Property), Relation(Relation), Component(Component), Waiver(Waiver), Reservation(Reservation),
    Rules(RuleSet), Document(Document), Model(SpaceModel), Sample(Sample), Close(Close), Requirement(Requirement),
    Effect(Effect), Fluent(Fluent)
}

stored_fields!(Application { name, combination, tenant, requires, drops_requires, amend, replaces });
stored_fields!(Deployment { application, environment, combination, rollback });
stored_fields!(Pin { application, component, environment });
stored_fields!(Assumption { property, by });
stored_as!(Timestamp, i128, |own| own.as_nanosecond(), |own| Timestamp::from_nanosecond(own).ok());
stored_as!(Outcome, u32, |&own| own as u32, |own| Outcome::ALL.iter().copied().find(|&each| each as u32 == own));

impl Stored for RunResult {
    fn write(&self, out: &mut Out) {
        let RunResult { combination, property, status, source, url, time, details } = self;
        let in_full = details.is_some().then(|| Record::Result(self.clone().into()));
        combination.write(out);
        property.write(out);
        source.write(out);
        url.write(out);
        (*status, *time, in_full).write(out);
    }

    fn read(input: &mut In) -> Option<Self> {
        let ((combination, property, source, url), (status, time, in_full)) = Stored::read(input)?;
        let details = if let Some(Record::Result(own)) = in_full { own.details.clone() } else { None };
        Some(RunResult { combination, property, status, source, url, time, details })
    }
}

impl Stored for Name {
    fn write(&self, out: &mut Out) {
        out.text(self)
    }

    fn read(input: &mut In) -> Option<Self> {
        input.text().map(Name::unchecked)
    }
}

impl Stored for Combination {
    fn write(&self, out: &mut Out) {
        let id = out.known.id(self.as_str());
        id.write(out);
        if id.is_none() {
            out.text(self.as_str());
        }
    }

    fn read(input: &mut In) -> Option<Self> {
        match Stored::read(input)? {
            Some(id) => input.known.combination(id).cloned(),
            None => input.text().map(Combination::from_canonical),
        }
    }
}

impl<T: Stored> Stored for Option<T> {
    fn write(&self, out: &mut Out) {
        self.is_some().write(out);
        self.iter().for_each(|own| own.write(out));
    }

    fn read(input: &mut In) -> Option<Self> {
        if bool::read(input)? { T::read(input).map(Some) } else { Some(None) }
    }
}

impl<T: Stored> Stored for Arc<T> {
    fn write(&self, out: &mut Out) {
        T::write(self, out)
    }

    fn read(input: &mut In) -> Option<Self> {
        T::read(input).map(Arc::new)
    }
}

macro_rules! stored_lists {
    ($($type:ty $(where $bound:path)?),*) => {$(
        impl<T: Stored + Clone $(+ $bound)?> Stored for $type {
            fn write(&self, out: &mut Out) {
                out.list(Vec::from_iter(self.iter()).into_iter(), T::write)
            }

            fn read(input: &mut In) -> Option<Self> {
                (0..usize::read(input)?).map(|_| T::read(input)).collect()
            }
        }
    )*};
}

stored_lists!(Vec<T>, Arc<[T]>, imbl::Vector<T>, OrdSet<T> where Ord);

impl<K: Stored + Ord + Clone, V: Stored + Clone> Stored for OrdMap<K, V> {
    fn write(&self, out: &mut Out) {
        out.list(self.iter(), |(key, value), out| {
            key.write(out);
            value.write(out);
        })
    }

    fn read(input: &mut In) -> Option<Self> {
        (0..usize::read(input)?).map(|_| <(K, V)>::read(input)).collect()
    }
}

macro_rules! stored_tuples {
    ($(($($type:ident $at:tt),*))*) => {$(
        impl<$($type: Stored),*> Stored for ($($type),*) {
            fn write(&self, out: &mut Out) {
                $(self.$at.write(out);)*
            }

            fn read(input: &mut In) -> Option<Self> {
                Some(($($type::read(input)?),*))
            }
        }
    )*};
}

stored_tuples!((A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3));
