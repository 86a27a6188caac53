//! What timely and differential need of [`Updates`] to move them between workers and scopes.

use differential_dataflow::collection::containers::{Leave, ResultsIn};
use timely::Accountable;
use timely::communication::Push;
use timely::dataflow::channels::pact::DistributorPact;
use timely::dataflow::channels::pushers::exchange::Distributor;
use timely::dataflow::channels::{ContainerBytes, Message};
use timely::progress::Stamp;

use super::thread_state;
use super::time::{Iteration, LAST_ROUND, Time};
use super::updates::{Updates, checked};

/// The worker that holds a row of a partitioned index.
#[inline]
pub(crate) fn owner(row: &[u32], workers: usize) -> usize {
    let hash = row.first().map_or(0, |word| word.wrapping_mul(0x9E37_79B9));
    ((u64::from(hash) * workers as u64) >> 32) as usize
}

#[derive(Clone, Copy)]
pub(crate) enum Route {
    ToOwner,
    ToFirstWorker,
    /// The row's first word is the worker's number.
    AsAddressed,
}

impl Route {
    pub fn pact(self) -> DistributorPact<impl FnOnce(usize) -> Route> {
        DistributorPact(move |_| self)
    }
}

impl Distributor<Updates> for Route {
    fn partition<T: Clone, P: Push<Message<T, Updates>>>(
        &mut self,
        updates: &mut Updates,
        stamp: &Stamp<T>,
        to: &mut [P],
    ) {
        for (mut share, pusher) in self.split(std::mem::take(updates), to.len()).into_iter().zip(to) {
            if !share.is_empty() {
                share.charge();
                Message::push_at(&mut share, stamp.clone(), pusher);
            }
        }
    }

    fn flush<T: Clone, P: Push<Message<T, Updates>>>(&mut self, _: &Stamp<T>, _: &mut [P]) {}
}

impl Route {
    fn split(self, updates: Updates, workers: usize) -> Vec<Updates> {
        let addressed = match self {
            Route::ToFirstWorker => return vec![updates],
            Route::ToOwner => false,
            Route::AsAddressed => true,
        };
        let expected = updates.len() / workers + updates.len() / 16 + 1;
        let mut shares: Vec<_> = (0..workers).map(|_| Updates::with_capacity(updates.width(), expected)).collect();
        for update in updates.iter() {
            let worker = if addressed { update.row[0] as usize } else { owner(update.row, workers) };
            shares[worker].push(update.row, update.time, update.diff);
        }
        shares
    }
}

impl Accountable for Updates {
    fn record_count(&self) -> i64 {
        self.len() as i64
    }
}

impl Updates {
    /// The dictionary entries of these rows, encoded and padded to the eight bytes that timely aligns messages to. It
    /// is empty unless the rules need them.
    fn excerpt(&self) -> Vec<u8> {
        let Some(context) = thread_state::value_context() else { return Vec::new() };
        let excerpt = context.dictionary.borrow().excerpt(self.iter().map(|update| update.row));
        let mut bytes = bincode::serialize(&excerpt).expect("an excerpt is plain data");
        bytes.resize(bytes.len().next_multiple_of(8), 0);
        bytes
    }
}

/// A message has the width, the number of words, the words padded to eight bytes, and then the dictionary excerpt.
impl ContainerBytes for Updates {
    fn from_bytes(bytes: timely::bytes::arc::Bytes) -> Self {
        let [width, count] = bytemuck::pod_read_unaligned::<[u32; 2]>(&bytes[..8]).map(|number| number as usize);
        if let Some(context) = thread_state::value_context() {
            let excerpt = bincode::deserialize(&bytes[8 + 4 * count.next_multiple_of(2)..]);
            let _ = context.added(context.dictionary.borrow().learn(&excerpt.expect("a peer is of this build")));
        }
        let words = bytes[8..].as_chunks().0.iter().take(count).map(|&word| u32::from_ne_bytes(word));
        Updates::from_words(width, words.collect())
    }

    fn length_in_bytes(&self) -> usize {
        8 + 4 * self.as_words().len().next_multiple_of(2) + self.excerpt().len()
    }

    fn into_bytes<W: std::io::Write>(&self, writer: &mut W) {
        let words = self.as_words();
        let parts: [&[u32]; 3] = [&[self.width() as u32, words.len() as u32], words, &[0][..words.len() % 2]];
        for part in parts.map(bytemuck::cast_slice).into_iter().chain([&self.excerpt()[..]]) {
            writer.write_all(part).expect("timely reserves the length that it was told");
        }
    }
}

impl Leave<Iteration, u64> for Updates {
    type OuterContainer = Updates;

    fn leave(mut self) -> Updates {
        self.retain(|update| Some(Time::new(update.time.epoch(), 0)));
        self
    }
}

impl ResultsIn<Iteration> for Updates {
    fn results_in(mut self, step: &Iteration) -> Self {
        self.retain(|update| {
            let round = update.time.round() + step.inner;
            // Running out of rounds spoils the result just as running out of diff does.
            checked((round <= LAST_ROUND).then_some(0));
            (round <= LAST_ROUND).then(|| Time::new(update.time.epoch(), round))
        });
        self
    }
}
