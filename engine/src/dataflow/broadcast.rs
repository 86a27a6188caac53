//! Sends a value to every worker.
//!
//! Timely counts a message before it is exchanged, and expects to count as many records after. So a message says how
//! many copies it is about to become.

use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;
use timely::Accountable;
use timely::communication::Push;
use timely::dataflow::channels::pact::DistributorPact;
use timely::dataflow::channels::pushers::exchange::Distributor;
use timely::dataflow::channels::{ContainerBytes, Message};
use timely::progress::Stamp;

/// Within a process, the copies share one value. Their only consumer must read them through [`pact`].
#[derive(Default)]
pub(crate) struct Copies<V> {
    pub value: Arc<V>,
    count: usize,
}

impl<V> Copies<V> {
    pub fn new(value: V, workers: usize) -> Self {
        Copies { value: value.into(), count: workers }
    }

    fn encoded_length(&self) -> usize
    where
        V: Serialize,
    {
        bincode::serialized_size(&self.value).expect("it is plain data") as usize
    }
}

impl<V> Clone for Copies<V> {
    fn clone(&self) -> Self {
        Copies { value: self.value.clone(), count: self.count }
    }
}

pub(crate) struct ToAll;

pub(crate) fn pact() -> DistributorPact<impl FnOnce(usize) -> ToAll> {
    DistributorPact(|_| ToAll)
}

impl<V: Default> Distributor<Copies<V>> for ToAll {
    fn partition<T: Clone, P: Push<Message<T, Copies<V>>>>(
        &mut self,
        copies: &mut Copies<V>,
        stamp: &Stamp<T>,
        to: &mut [P],
    ) {
        for (value, pusher) in std::iter::repeat_n(std::mem::take(copies).value, to.len()).zip(to) {
            Message::push_at(&mut Copies { value, count: 1 }, stamp.clone(), pusher);
        }
    }

    fn flush<T: Clone, P: Push<Message<T, Copies<V>>>>(&mut self, _: &Stamp<T>, _: &mut [P]) {}
}

impl<V> Accountable for Copies<V> {
    fn record_count(&self) -> i64 {
        self.count as i64
    }
}

/// Padded to the eight bytes that timely aligns messages to.
impl<V: Serialize + DeserializeOwned> ContainerBytes for Copies<V> {
    fn from_bytes(bytes: timely::bytes::arc::Bytes) -> Self {
        Copies { value: bincode::deserialize(&bytes).expect("a peer is of this build"), count: 1 }
    }

    fn length_in_bytes(&self) -> usize {
        self.encoded_length().next_multiple_of(8)
    }

    fn into_bytes<W: std::io::Write>(&self, writer: &mut W) {
        let padding = &[0; 8][..self.encoded_length().wrapping_neg() % 8];
        let written = bincode::serialize_into(&mut *writer, &self.value).and_then(|()| Ok(writer.write_all(padding)?));
        written.expect("timely reserves the length that it was told");
    }
}
