//! An encrypted connection, as a stream of bytes and of messages in each direction.

use std::io::{self, ErrorKind, Read, Write};
use std::net::TcpStream;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;
use snow::StatelessTransportState;

/// The most that Noise takes in one message, less its tag.
const FRAME_BYTES: usize = u16::MAX as usize - TAG_BYTES;
const TAG_BYTES: usize = 16;

/// The bytes that this process has sent and received.
pub(super) static TRAFFIC: [AtomicU64; 2] = [const { AtomicU64::new(0) }; 2];

pub(super) struct Link {
    pub inbound: Inbound,
    pub outbound: Outbound,
}

struct Half {
    socket: Arc<TcpStream>,
    cipher: Arc<StatelessTransportState>,
    nonce: u64,
    plain: Vec<u8>,
    sealed: Vec<u8>,
}

pub(super) struct Inbound {
    half: Half,
    taken: usize,
}

pub(super) struct Outbound(Half);

impl Link {
    pub fn new(socket: Arc<TcpStream>, cipher: StatelessTransportState) -> Link {
        let cipher = Arc::new(cipher);
        let half = || Half { socket: socket.clone(), cipher: cipher.clone(), nonce: 0, plain: vec![], sealed: vec![] };
        Link { inbound: Inbound { half: half(), taken: 0 }, outbound: Outbound(half()) }
    }

    pub fn socket(&self) -> &Arc<TcpStream> {
        &self.outbound.0.socket
    }

    pub fn ask<A: DeserializeOwned>(&mut self, question: &impl Serialize) -> io::Result<A> {
        self.outbound.send(question)?;
        self.inbound.receive()
    }
}

/// Reads a frame: its length in two bytes, and then that many bytes.
pub(super) fn read_frame(mut socket: &TcpStream, into: &mut Vec<u8>) -> io::Result<()> {
    let mut length = [0; 2];
    socket.read_exact(&mut length)?;
    into.resize(u16::from_be_bytes(length).into(), 0);
    TRAFFIC[1].fetch_add(2 + into.len() as u64, Relaxed);
    socket.read_exact(into)
}

/// `seal` writes up to `room` bytes, and tells how many.
pub(super) fn write_frame(
    mut socket: &TcpStream,
    (frame, room): (&mut Vec<u8>, usize),
    seal: impl FnOnce(&mut [u8]) -> Result<usize, snow::Error>,
) -> io::Result<()> {
    frame.resize(2 + room, 0);
    let length = seal(&mut frame[2..]).map_err(io::Error::other)?;
    frame[..2].copy_from_slice(&(length as u16).to_be_bytes());
    TRAFFIC[0].fetch_add(2 + length as u64, Relaxed);
    socket.write_all(&frame[..2 + length])
}

fn unboxed(error: bincode::ErrorKind) -> io::Error {
    if let bincode::ErrorKind::Io(cause) = error { cause } else { io::Error::other(error) }
}

impl Inbound {
    pub fn receive<M: DeserializeOwned>(&mut self) -> io::Result<M> {
        bincode::deserialize_from(self).map_err(|error| unboxed(*error))
    }

    /// Whether a message has begun to come within this time, or the link has closed.
    pub fn wait(&self, patience: Duration) -> io::Result<bool> {
        let socket = &self.half.socket;
        if self.taken < self.half.plain.len() {
            return Ok(true);
        }
        socket.set_read_timeout(Some(patience))?;
        let peeked = socket.peek(&mut [0]);
        socket.set_read_timeout(None)?;
        match peeked {
            Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => Ok(false),
            peeked => peeked.map(|_| true),
        }
    }

    #[cold]
    fn open_next(&mut self) -> io::Result<()> {
        let Half { socket, cipher, nonce, plain, sealed } = &mut self.half;
        read_frame(socket, sealed)?;
        plain.resize(sealed.len(), 0);
        let length = cipher.read_message(*nonce, sealed, plain);
        plain.truncate(*length.as_ref().unwrap_or(&0));
        (*nonce, self.taken) = (*nonce + 1, 0);
        length.map(drop).map_err(|_| io::Error::new(ErrorKind::InvalidData, "a message was changed on its way"))
    }
}

impl Read for Inbound {
    #[inline]
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        while self.taken == self.half.plain.len() && !into.is_empty() {
            self.open_next()?;
        }
        (&self.half.plain[self.taken..]).read(into).inspect(|count| self.taken += count)
    }
}

impl Outbound {
    pub fn send(&mut self, message: &impl Serialize) -> io::Result<()> {
        bincode::serialize_into(&mut *self, message).map_err(|error| unboxed(*error))?;
        self.flush()
    }
}

impl Write for Outbound {
    #[inline]
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.0.plain.len() == FRAME_BYTES {
            self.flush()?;
        }
        self.0.plain.write(&bytes[..bytes.len().min(FRAME_BYTES - self.0.plain.len())])
    }

    fn flush(&mut self) -> io::Result<()> {
        let Half { socket, cipher, nonce, plain, sealed } = &mut self.0;
        if plain.is_empty() {
            return Ok(());
        }
        // Even after a failure, no nonce may be used again.
        *nonce += 1;
        let room = plain.len() + TAG_BYTES;
        let written = write_frame(socket, (sealed, room), |into| cipher.write_message(*nonce - 1, plain, into));
        plain.clear();
        written
    }
}
