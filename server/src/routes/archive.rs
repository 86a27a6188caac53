//! Export, restore and compaction.

use std::io::{self, BufWriter, Seek, Write};

use axum::body::{Body, Bytes};
use axum::http::header;
use axum::response::IntoResponse;
use corollary_model::{Compact, Compacted, Restored, Role};
use futures_util::TryStreamExt;
use serde_json::json;
use tokio::sync::mpsc;
use tokio_util::io::{StreamReader, SyncIoBridge};

use super::body::{self, JSON_LINES};
use super::{Call, Reply, Route};
use crate::access::Access;
use crate::openapi::Description;
use crate::problem::HttpError;

const BYTES: &str = "application/octet-stream";
const CHUNK: usize = 64 << 10;

pub(super) fn routes() -> Vec<Route> {
    let (admin, lines) = (Access::Role(Role::Admin), json!({"type": "string"}));
    let exporting = Description::new("export", "Every transaction, as a backup").gives(JSON_LINES, lines.clone());
    let restoring = Description::new("restore", "Fill an empty base from an export")
        .takes(JSON_LINES, lines)
        .takes(BYTES, json!({"type": "string", "format": "binary"}));
    let compacting = Description::new("compact", "Drop the history before a horizon").takes_json::<Compact>();
    vec![
        Route::new(("GET", "/v1/export"), admin, export, exporting),
        Route::new(("POST", "/v1/restore"), admin, restore, restoring.gives_json::<Restored>().errors(&[409, 507]))
            .untimed(),
        Route::new(("POST", "/v1/compact"), admin, compact, compacting.gives_json::<Compacted>().errors(&[404, 507]))
            .untimed(),
    ]
}

/// A body that can end in an error, so that a client never takes half an export for a whole one.
struct Chunks {
    sender: mpsc::Sender<io::Result<Bytes>>,
    call: Call,
}

impl Write for Chunks {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let chunk = &bytes[..bytes.len().min(CHUNK)];
        self.call.caller.check_still_admitted(&self.call.service.tokens).map_err(io::Error::other)?;
        self.sender.blocking_send(Ok(Bytes::copy_from_slice(chunk))).map_err(|_| io::ErrorKind::BrokenPipe)?;
        Ok(chunk.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

async fn export(call: Call) -> Reply {
    let (base, slot, (chunks, mut outbox)) = (call.service.base()?, call.service.slow_slot()?, mpsc::channel(4));
    tokio::task::spawn_blocking(move || {
        let _slot = slot;
        if let Err(error) = base.export(&mut BufWriter::with_capacity(CHUNK, Chunks { sender: chunks.clone(), call })) {
            tracing::warn!(%error, "an export did not finish");
            let _ = chunks.blocking_send(Err(io::Error::other(error)));
        }
    });
    let body = Body::from_stream(futures_util::stream::poll_fn(move |task| outbox.poll_recv(task)));
    Ok(([(header::CONTENT_TYPE, JSON_LINES)], body).into_response())
}

async fn restore(call: Call) -> Reply {
    body::check_media_type(&call.request.headers, &[JSON_LINES, BYTES])?;
    let (service, base) = (call.service.clone(), call.service.base()?);
    let mut upload = SyncIoBridge::new(StreamReader::new(call.body.into_data_stream().map_err(io::Error::other)));
    let work = move || {
        // Through a file, so that writers do not wait for the network.
        let mut file = tempfile::tempfile_in(&service.folder)?;
        io::copy(&mut upload, &mut file).and_then(|_| file.rewind())?;
        call.caller.check_still_admitted(&service.tokens)?;
        let restored = base.restore(&mut file)?;
        service.news.send_replace(());
        Ok::<_, HttpError>(restored)
    };
    Ok(super::json(&call.service.off_the_event_loop(work).await?))
}

async fn compact(mut call: Call) -> Reply {
    let (request, base): (Compact, _) = (body::object(&mut call).await?, call.service.base()?);
    Ok(super::json(&call.service.off_the_event_loop(move || Ok(base.compact(&request)?)).await?))
}
