//! Sends runs to every worker.
//!
//! Timely counts a message before it is exchanged, and expects to count as many records after. So a message says how
//! many copies it is about to become.

use differential_dataflow::operators::arrange::Arranged;
use timely::Accountable;
use timely::communication::Push;
use timely::container::NoopBuilder;
use timely::dataflow::Stream;
use timely::dataflow::channels::pact::{DistributorPact, Pipeline};
use timely::dataflow::channels::pushers::exchange::Distributor;
use timely::dataflow::channels::{ContainerBytes, Message};
use timely::dataflow::operators::Operator;
use timely::progress::Stamp;

use super::batch::{HasRun, Run, Trace};
use super::updates::Updates;

/// Within a process, the copies share one run.
#[derive(Clone, Default)]
pub(crate) struct Copies {
    pub run: Run,
    count: usize,
}

/// The runs of an arrangement. Its only consumer must read it through [`pact`].
pub(crate) fn copies<'s>(arranged: &Arranged<'s, Trace<u64>>) -> Stream<'s, u64, Copies> {
    let count = arranged.stream.scope().peers();
    arranged.stream.clone().unary::<NoopBuilder<Copies>, _, _, _>(Pipeline, "Copies", |_, _| {
        move |input, output| {
            input.for_each(|capability, spans| {
                for batch in spans.drain(..).filter_map(|span| span.inner) {
                    let mut copies = Copies { run: batch.run().clone(), count };
                    output.session_with_builder(&capability).give_container(&mut copies);
                }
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
        for (run, pusher) in std::iter::repeat_n(std::mem::take(&mut copies.run), to.len()).zip(to) {
            Message::push_at(&mut Copies { run, count: 1 }, stamp.clone(), pusher);
        }
    }

    fn flush<T: Clone, P: Push<Message<T, Copies>>>(&mut self, _: &Stamp<T>, _: &mut [P]) {}
}

impl Accountable for Copies {
    fn record_count(&self) -> i64 {
        (self.run.len() * self.count) as i64
    }
}

impl ContainerBytes for Copies {
    fn from_bytes(bytes: timely::bytes::arc::Bytes) -> Self {
        Copies { run: Updates::from_bytes(bytes).into(), count: 1 }
    }

    fn length_in_bytes(&self) -> usize {
        self.run.length_in_bytes()
    }

    fn into_bytes<W: std::io::Write>(&self, writer: &mut W) {
        self.run.into_bytes(writer);
    }
}
