//! Sends an answer. A large one is written as the client reads it, and so is never in memory as text.

use std::cell::Cell;
use std::io::{self, BufWriter, Write};
use std::sync::Arc;

use axum::body::{Body, Bytes};
use axum::http::header;
use axum::response::{IntoResponse, Response};
use futures_util::stream;
use serde::Serialize;
use tokio::sync::{OwnedSemaphorePermit, mpsc};

use super::body::JSON;
use crate::access::Caller;
use crate::problem::HttpError;
use crate::service::Service;
use crate::shares::Pool;
use crate::usage::Usage;

/// A socket's own buffer takes this much.
const UNCOUNTED_BYTES: usize = 16 << 10;
/// A longer answer is streamed.
const WHOLE_BYTES: usize = 256 << 10;
const CHUNK_BYTES: usize = 64 << 10;
/// What a streamed answer counts as, for the rows that it is written from.
const STREAMED_BYTES: usize = 24 << 20;

/// JSON is written a few bytes at a time, and a buffer spares each of them a dynamic call.
pub(super) type Out<'a> = BufWriter<dyn Write + 'a>;
type Writer = Box<dyn Fn(&mut Out) -> io::Result<()> + Send>;

pub(super) enum Answer {
    Ready(Response),
    Json(Writer),
    /// With its media type. It is always streamed.
    Long(&'static str, Writer),
}

impl Answer {
    pub fn ready(response: impl IntoResponse) -> Answer {
        Answer::Ready(response.into_response())
    }

    pub fn json(value: impl Serialize + Send + 'static) -> Answer {
        Answer::Json(Box::new(move |out| Ok(serde_json::to_writer(out, &value)?)))
    }

    pub fn send(self, service: &Arc<Service>, caller: Caller) -> Result<Response, HttpError> {
        let (media_type, body) = match self {
            Answer::Ready(response) => return Ok(response),
            Answer::Long(media_type, write) => (media_type, streamed(service.clone(), caller, write)?),
            Answer::Json(write) => {
                let mut out = BufWriter::new(Bounded(Vec::new()));
                match write(&mut out).and_then(|()| Ok(out.into_inner()?)) {
                    Ok(Bounded(bytes)) => (JSON, whole(&caller.usage, bytes)?),
                    Err(_) => (JSON, streamed(service.clone(), caller, write)?),
                }
            }
        };
        Ok(([(header::CONTENT_TYPE, media_type)], body).into_response())
    }
}

struct Bounded(Vec<u8>);

impl Write for Bounded {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.0.len() + bytes.len() > WHOLE_BYTES {
            Err(io::ErrorKind::FileTooLarge.into())
        } else {
            self.0.write(bytes)
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// A refusal would hide from the caller that its write is stored.
fn unless_stored<T>(usage: &Usage, granted: Result<T, HttpError>) -> Result<Option<T>, HttpError> {
    if usage.has_stored() { Ok(granted.ok()) } else { granted.map(Some) }
}

struct Counted {
    bytes: Vec<u8>,
    _usage: Arc<Usage>,
}

impl AsRef<[u8]> for Counted {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

/// The bytes count against the caller until they are sent.
pub(super) fn whole(usage: &Arc<Usage>, bytes: Vec<u8>) -> Result<Body, HttpError> {
    if bytes.len() <= UNCOUNTED_BYTES {
        return Ok(bytes.into());
    }
    unless_stored(usage, usage.take_at_most(bytes.len()))?;
    Ok(Bytes::from_owner(Counted { bytes, _usage: usage.clone() }).into())
}

struct Chunks {
    /// `None` is the proper end.
    sender: mpsc::Sender<Option<Bytes>>,
    service: Arc<Service>,
    caller: Caller,
    /// It is given up while the client reads, so that a slow one holds up no other.
    turn: Cell<Option<OwnedSemaphorePermit>>,
}

impl Chunks {
    fn send(&self, chunk: Option<Bytes>) -> io::Result<()> {
        let Chunks { sender, service, caller, turn } = self;
        let sent = async {
            let is_last = chunk.is_none();
            turn.take();
            caller.check_still_admitted(&service.tokens)?;
            sender
                .send(chunk)
                .await
                .map_err(|_| HttpError::bad_request("the client has gone, or has stopped reading"))?;
            if !is_last {
                turn.set(Some(caller.usage.share.turn_to_write().await));
            }
            Ok(())
        };
        tokio::runtime::Handle::current()
            .block_on(caller.while_admitted(&service.tokens, sent))
            .map_err(io::Error::other)
    }
}

impl Write for &Chunks {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let chunk = &bytes[..bytes.len().min(CHUNK_BYTES)];
        self.send(Some(Bytes::copy_from_slice(chunk))).map(|()| chunk.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// If the writer fails, the body ends in an error, so that a client never takes half an answer for a whole one.
fn streamed(service: Arc<Service>, caller: Caller, write: Writer) -> Result<Body, HttpError> {
    let usage = &caller.usage;
    let place = unless_stored(
        usage,
        usage.take_at_most(STREAMED_BYTES).and_then(|()| usage.share.hold(Pool::LargeAnswers, 1)),
    )?;
    let (sender, receiver) = mpsc::channel(2);
    tokio::task::spawn_blocking(move || {
        let (_place, chunks) = (place, Chunks { sender, service, caller, turn: Cell::default() });
        let mut out = BufWriter::with_capacity(CHUNK_BYTES, &chunks);
        if let Err(error) = write(&mut out).and_then(|()| out.flush()).and_then(|()| chunks.send(None)) {
            tracing::warn!(%error, token = chunks.caller.name(), "an answer was not sent whole");
        }
    });
    Ok(Body::from_stream(stream::try_unfold(receiver, async |mut receiver| {
        let chunk = receiver.recv().await.ok_or_else(|| io::Error::other("the answer is cut off"))?;
        io::Result::Ok(chunk.map(|chunk| (chunk, receiver)))
    })))
}
