//! What all requests share, and the bounds on how many of them are at work.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::mpsc::SyncSender;

use axum::http::StatusCode;
use corollary_engine::{Cluster, Formation, Lost};
use corollary_rules::KnowledgeBase;
use parking_lot::{Mutex, RwLock};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, watch};
use tokio_util::sync::CancellationToken;

use crate::metrics::Metrics;
use crate::problem::ProblemDetails;
use crate::serve::Settings;
use crate::tokens::TokenStore;
use crate::writer::Job;

pub(crate) const QUEUED_TRANSACTIONS: usize = 1024;
pub(crate) const SLOW_REQUESTS: usize = 256;
pub(crate) const STREAMS: usize = 1024;
/// Streams that derive old changes again. They take turns on one engine anyway.
const CATCHING_UP: usize = 4;
/// All bodies in memory together, in largest bodies.
const BODIES: usize = 2;

/// A base, with the nodes that it is on.
#[derive(Clone)]
pub(crate) struct Open {
    pub base: Arc<KnowledgeBase>,
    pub formation: Option<Formation>,
}

impl Open {
    pub fn is_lost(&self) -> bool {
        self.formation.as_ref().is_some_and(|formation| formation.loss().is_some())
    }
}

pub(crate) struct Service {
    pub settings: Settings,
    pub folder: PathBuf,
    pub url: String,
    pub tokens: TokenStore,
    pub metrics: Metrics,
    /// Set once the log is replayed.
    pub open: RwLock<Option<Open>>,
    pub cluster: Option<Cluster>,
    /// Why the nodes in use last changed.
    pub last_loss: Mutex<Option<String>>,
    /// `None` tells the writer to stop.
    pub queue: SyncSender<Option<Job>>,
    /// Fires on a new revision, and when the tokens change.
    pub news: watch::Sender<()>,
    pub stopping: CancellationToken,
    pub body_bytes: Arc<Semaphore>,
    pub catching_up: Semaphore,
    pub streams: Arc<Semaphore>,
    slow_requests: Arc<Semaphore>,
}

impl Service {
    pub fn new(
        settings: Settings,
        folder: PathBuf,
        url: String,
        tokens: TokenStore,
        cluster: Option<Cluster>,
        queue: SyncSender<Option<Job>>,
    ) -> Self {
        Service {
            metrics: Metrics::new(),
            open: RwLock::default(),
            last_loss: Mutex::default(),
            cluster,
            news: watch::Sender::new(()),
            stopping: CancellationToken::new(),
            body_bytes: Arc::new(Semaphore::new(settings.max_body.saturating_mul(BODIES).min(Semaphore::MAX_PERMITS))),
            catching_up: Semaphore::new(CATCHING_UP),
            streams: Arc::new(Semaphore::new(STREAMS)),
            slow_requests: Arc::new(Semaphore::new(SLOW_REQUESTS)),
            settings,
            folder,
            url,
            tokens,
            queue,
        }
    }

    pub fn base(&self) -> Result<Arc<KnowledgeBase>, ProblemDetails> {
        let base = self.open.read().as_ref().filter(|open| !open.is_lost()).map(|open| open.base.clone());
        base.ok_or_else(|| ProblemDetails::new(StatusCode::SERVICE_UNAVAILABLE, self.absence()))
    }

    pub fn stream_slot(&self) -> Result<OwnedSemaphorePermit, ProblemDetails> {
        self.streams.clone().try_acquire_owned().map_err(|_| ProblemDetails::too_many("open streams"))
    }

    /// The slot stays taken until the work ends, even if its request has timed out.
    pub fn slow_slot(&self) -> Result<OwnedSemaphorePermit, ProblemDetails> {
        self.slow_requests.clone().try_acquire_owned().map_err(|_| ProblemDetails::too_many("slow requests at work"))
    }

    /// Does work that may block, on a thread of its own.
    pub async fn slowly<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> Result<T, ProblemDetails> + Send + 'static,
    ) -> Result<T, ProblemDetails> {
        let slot = self.slow_slot()?;
        blocking(move || (work(), slot).0).await
    }

    /// Returns on the next news, or with an error when the server stops.
    pub async fn next_news(&self, news: &mut watch::Receiver<()>) -> Result<(), ProblemDetails> {
        self.stopping.run_until_cancelled(news.changed()).await.map(drop).ok_or_else(ProblemDetails::stopping)
    }
}

pub(crate) async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, ProblemDetails> + Send + 'static,
) -> Result<T, ProblemDetails> {
    let crashed = |error| ProblemDetails::new(StatusCode::INTERNAL_SERVER_ERROR, error);
    tokio::task::spawn_blocking(|| Lost::catch(work))
        .await
        .map_err(crashed)?
        .map_err(|_| ProblemDetails::rebuilding())?
}
