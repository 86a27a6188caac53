//! Export, restore and compaction.

use std::io::{self, Seek};

use corollary_model::{Compact, Compacted, Restored, Role};
use futures_util::TryStreamExt;
use serde_json::json;
use tokio_util::io::{StreamReader, SyncIoBridge};

use super::answer::Out;
use super::body::{self, JSON_LINES};
use super::{Answer, Call, Reply, Route};
use crate::access::Access;
use crate::openapi::Description;
use crate::problem::HttpError;

const BYTES: &str = "application/octet-stream";

pub(super) fn routes() -> Vec<Route> {
    let (admin, lines) = (Access::Role(Role::Admin), json!({"type": "string"}));
    let exporting = Description::new("export", "Every transaction and the tokens' hashes, as a backup")
        .gives(JSON_LINES, lines.clone());
    let restoring = Description::new("restore", "Fill an empty base from an export")
        .takes(JSON_LINES, lines)
        .takes(BYTES, json!({"type": "string", "format": "binary"}));
    let compacting = Description::new("compact", "Drop the history before a horizon").takes_json::<Compact>();
    vec![
        Route::new(("GET", "/v1/export"), admin, export, exporting).answered_from(super::Freshness::Latest),
        Route::new(("POST", "/v1/restore"), admin, restore, restoring.gives_json::<Restored>().errors(&[409, 507]))
            .untimed()
            .making_tokens(),
        Route::new(("POST", "/v1/compact"), admin, compact, compacting.gives_json::<Compacted>().errors(&[404, 507]))
            .untimed(),
    ]
}

async fn export(Call { service, .. }: Call) -> Reply {
    let base = service.base()?;
    let write =
        move |mut out: &mut Out| base.export(service.tokens.export(), &mut out).map(drop).map_err(io::Error::other);
    Ok(Answer::Long(JSON_LINES, Box::new(write)))
}

async fn restore(Call { service, caller, request, body }: Call) -> Reply {
    body::check_media_type(&request.headers, &[JSON_LINES, BYTES])?;
    let (base, own, uploader) = (service.base()?, service.clone(), caller.clone());
    let chunks = body::chunks(body, service.settings.stall_timeout)
        .and_then(move |chunk| std::future::ready(uploader.check_still_admitted(&own.tokens).map(|()| chunk)));
    let (mut upload, usage) =
        (SyncIoBridge::new(StreamReader::new(chunks.map_err(io::Error::other))), caller.usage.clone());
    let work = move |_| {
        // Through a file, so that writers do not wait for the network.
        let mut file = tempfile::tempfile_in(&service.folder)?;
        io::copy(&mut upload, &mut file).and_then(|_| file.rewind())?;
        caller.check_still_admitted(&service.tokens)?;
        let restored = base.restore(&mut file, &|tokens, restored| service.tokens.adopt(tokens, restored))?;
        service.news.send_replace(());
        Ok::<_, HttpError>(restored)
    };
    Ok(Answer::json(usage.work(work).await?))
}

async fn compact(mut call: Call) -> Reply {
    let (request, base): (Compact, _) = (body::object(&mut call).await?, call.service.base()?);
    Ok(Answer::json(call.caller.usage.work(move |_| Ok(base.compact(&request)?)).await?))
}
