//! Sends updates to every worker.
//!
//! Timely counts a message before it is exchanged, and expects to count as many records after. So a message says how
//! many copies it is about to become.

use timely::Accountable;
use timely::communication::Push;
use timely::container::NoopBuilder;
use timely::dataflow::Stream;
use timely::dataflow::channels::pact::{DistributorPact, Pipeline};
use timely::dataflow::channels::pushers::exchange::Distributor;
use timely::dataflow::channels::{ContainerBytes, Message};
use timely::dataflow::operators::Operator;
use timely::progress::Stamp;

use super::updates::Updates;

#[derive(Clone, Default)]
pub(crate) struct Copies {
    pub updates: Updates,
    count: usize,
}

/// Its only consumer must read it through [`pact`].
pub(crate) fn copies(stream: Stream<u64, Updates>) -> Stream<u64, Copies> {
    let count = stream.scope().peers();
    stream.unary::<NoopBuilder<Copies>, _, _, _>(Pipeline, "Copies", |_, _| {
        move |input, output| {
            input.for_each(|capability, updates| {
                let mut copies = Copies { updates: std::mem::take(updates), count };
                output.session_with_builder(&capability).give_container(&mut copies);
            });
        }
    })
}

pub(crate) struct ToAll;

pub(crate) fn pact() -> DistributorPact<impl FnOnce(usize) -> ToAll> {
    DistributorPact(|_| ToAll)
}

impl Distributor<Copies> for ToAll {
    fn partition<T: Clone, P: Push<Message<T, Copies>>>(
        &mut self,
        copies: &mut Copies,
        stamp: &Stamp<T>,
        to: &mut [P],
    ) {
        for (updates, pusher) in std::iter::repeat_n(std::mem::take(&mut copies.updates), to.len()).zip(to) {
            Message::push_at(&mut Copies { updates, count: 1 }, stamp.clone(), pusher);
        }
    }

    fn flush<T: Clone, P: Push<Message<T, Copies>>>(&mut self, _: &Stamp<T>, _: &mut [P]) {}
}

impl Accountable for Copies {
    fn record_count(&self) -> i64 {
        (self.updates.len() * self.count) as i64
    }
}

impl ContainerBytes for Copies {
    fn from_bytes(bytes: timely::bytes::arc::Bytes) -> Self {
        Copies { updates: Updates::from_bytes(bytes), count: 1 }
    }

    fn length_in_bytes(&self) -> usize {
        self.updates.length_in_bytes()
    }

    fn into_bytes<W: std::io::Write>(&self, writer: &mut W) {
        self.updates.into_bytes(writer);
    }
}
