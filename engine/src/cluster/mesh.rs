//! Runs timely's cluster runtime over links.
//!
//! Timely panics in all its threads when a socket fails. So it gets streams that never do: a failed one ends as if the
//! peer had finished, after its last whole message, and the workers are halted.

use std::io::{self, Cursor, Read, Write};
use std::net::Shutdown;
use std::sync::Arc;

use parking_lot::Mutex;
use timely::communication::allocator::ProcessBuilder;
use timely::communication::allocator::zero_copy::initialize::initialize_networking_from_sockets;
use timely::communication::allocator::zero_copy::stream::Stream;
use timely::communication::{AllocatorBuilder, Hooks};

use super::handshake::describe;
use super::link::{Inbound, Link, Outbound};
use super::sockets::SocketGroup;
use crate::workers::threads::{Channels, StopSignal};

/// Six big-endian numbers, of which the fifth is the length of what follows. All zero, it ends the stream.
const HEADER_BYTES: usize = 48;
const LENGTH: std::ops::Range<usize> = 32..40;

/// Builds timely's channels. `links` has each peer's link and address in the order of the nodes, and `None` for this
/// node.
pub(super) fn channels(
    links: Vec<Option<(Link, String)>>,
    threads: usize,
    sockets: &Arc<SocketGroup>,
    stop: &Arc<StopSignal>,
) -> io::Result<Channels> {
    let number = links.iter().position(Option::is_none).unwrap_or_default();
    let stream = |(Link { inbound, outbound }, peer)| {
        let (reading, writing) = (Mutex::new((inbound, Cursor::default(), false)), Mutex::new(outbound));
        MeshStream(Arc::new(StreamState { reading, writing, peer, sockets: sockets.clone(), stop: stop.clone() }))
    };
    let streams = links.into_iter().map(|link| link.map(stream)).collect();
    let mut hooks = Hooks::default();
    // Otherwise timely would keep every buffer that a large commit needed.
    hooks.refill.limit = Some(1);
    let within = ProcessBuilder::new_typed_vector(threads, hooks.refill.clone(), None);
    let (allocators, guard) = initialize_networking_from_sockets(within, streams, number, threads, hooks)?;
    Ok((allocators.into_iter().map(AllocatorBuilder::Tcp).collect(), Box::new(guard)))
}

#[derive(Clone)]
struct MeshStream(Arc<StreamState>);

struct StreamState {
    /// The link, the message that is being read, and whether that is the last one.
    reading: Mutex<(Inbound, Cursor<Vec<u8>>, bool)>,
    writing: Mutex<Outbound>,
    peer: String,
    sockets: Arc<SocketGroup>,
    stop: Arc<StopSignal>,
}

impl StreamState {
    fn fail(&self, error: &io::Error) {
        self.sockets.close(format!("lost {}: {}", self.peer, describe(error)));
        self.stop.raise();
    }

    fn write(&self, write: impl FnOnce(&mut Outbound) -> io::Result<()>) {
        if self.sockets.reason().is_none() {
            write(&mut self.writing.lock()).unwrap_or_else(|error| self.fail(&error));
        }
    }
}

fn next_message(inbound: &mut Inbound) -> io::Result<Vec<u8>> {
    let mut message = vec![0; HEADER_BYTES];
    inbound.read_exact(&mut message)?;
    let length = u64::from_be_bytes(bytemuck::pod_read_unaligned(&message[LENGTH]));
    message.resize(HEADER_BYTES + length as usize, 0);
    inbound.read_exact(&mut message[HEADER_BYTES..]).map(|()| message)
}

impl Read for MeshStream {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let (inbound, message, is_last) = &mut *self.0.reading.lock();
        if message.position() == message.get_ref().len() as u64 && !*is_last {
            let next = next_message(inbound).inspect_err(|error| self.0.fail(error));
            *message = Cursor::new(next.unwrap_or_else(|_| vec![0; HEADER_BYTES]));
            *is_last = message.get_ref().len() == HEADER_BYTES;
            if *is_last {
                self.0.stop.raise();
            }
        }
        message.read(into)
    }
}

impl Write for MeshStream {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(|outbound| outbound.write_all(bytes));
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.write(Outbound::flush);
        Ok(())
    }
}

impl Stream for MeshStream {
    fn try_clone(&self) -> io::Result<Self> {
        Ok(self.clone())
    }

    /// Timely only ever asks for blocking mode, in which a link always is.
    fn set_nonblocking(&self, _: bool) -> io::Result<()> {
        Ok(())
    }

    /// There is nothing to do: the last header has told the peer, and the socket closes when the stream is dropped.
    fn shutdown(&self, _: Shutdown) -> io::Result<()> {
        Ok(())
    }
}
