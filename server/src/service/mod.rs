//! What all requests share, and the bounds on how many of them are at work.

mod nodes;

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::mpsc::SyncSender;

use axum::http::StatusCode;
use corollary_base::{Cancellation, KnowledgeBase};
use corollary_engine::{Cluster, Formation, Lost};
use corollary_model::{Receipt, Transaction};
use parking_lot::{Mutex, RwLock};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, oneshot, watch};
use tokio_util::sync::CancellationToken;

use crate::metrics::Metrics;
use crate::problem::HttpError;
use crate::settings::Settings;
use crate::tokens::TokenStore;

pub(crate) const QUEUED_TRANSACTIONS: usize = 1024;
pub(crate) const SLOW_REQUESTS: usize = 256;
pub(crate) const STREAMS: usize = 1024;
/// Streams that derive old changes again. They take turns on one engine anyway.
const CATCHING_UP: usize = 4;
/// All bodies in memory together, in largest bodies.
const BODIES: usize = 2;

/// A transaction that waits for the writer.
pub(crate) struct Job {
    pub transaction: Transaction,
    pub answer: oneshot::Sender<Result<Receipt, HttpError>>,
}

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

    pub fn base(&self) -> Result<Arc<KnowledgeBase>, HttpError> {
        let base = self.open.read().as_ref().filter(|open| !open.is_lost()).map(|open| open.base.clone());
        base.ok_or_else(|| HttpError::new(StatusCode::SERVICE_UNAVAILABLE, self.why_not_ready()))
    }

    pub fn stream_slot(&self) -> Result<OwnedSemaphorePermit, HttpError> {
        self.streams.clone().try_acquire_owned().map_err(|_| HttpError::too_many("open streams"))
    }

    /// The slot stays taken until the work ends, even if its request has timed out.
    pub fn slow_slot(&self) -> Result<OwnedSemaphorePermit, HttpError> {
        self.slow_requests.clone().try_acquire_owned().map_err(|_| HttpError::too_many("slow requests at work"))
    }

    /// Does work that may block, on a thread of its own.
    pub async fn off_the_event_loop<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> Result<T, HttpError> + Send + 'static,
    ) -> Result<T, HttpError> {
        let slot = self.slow_slot()?;
        blocking(move || (work(), slot).0).await
    }

    /// Likewise, for work that is cancelled when its request times out or its caller goes away.
    pub async fn cancellably<T: Send + 'static>(
        &self,
        work: impl FnOnce(Cancellation) -> Result<T, HttpError> + Send + 'static,
    ) -> Result<T, HttpError> {
        let guard = CancelOnDrop(Cancellation::default());
        let cancellation = guard.0.clone();
        self.off_the_event_loop(move || work(cancellation)).await
    }

    /// Returns on the next news, or with an error when the server stops.
    pub async fn next_news(&self, news: &mut watch::Receiver<()>) -> Result<(), HttpError> {
        self.stopping.run_until_cancelled(news.changed()).await.map(drop).ok_or_else(HttpError::stopping)
    }
}

struct CancelOnDrop(Cancellation);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.cancel();
    }
}

pub(crate) async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, HttpError> + Send + 'static,
) -> Result<T, HttpError> {
    let crashed = |error| HttpError::new(StatusCode::INTERNAL_SERVER_ERROR, error);
    tokio::task::spawn_blocking(|| Lost::catch(work)).await.map_err(crashed)?.map_err(|_| HttpError::rebuilding())?
}
