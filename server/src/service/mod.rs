//! What all requests share.

mod nodes;
mod replicas;

use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::atomic::AtomicBool;
use std::sync::mpsc::SyncSender;
use std::sync::{Arc, OnceLock};

use axum::http::StatusCode;
use corollary_base::KnowledgeBase;
use corollary_engine::{Cluster, Formation, Lost};
use corollary_model::{Receipt, Transaction};
use corollary_replication::Replica;
use parking_lot::{Mutex, RwLock};
use tokio::sync::{oneshot, watch};
use tokio_util::sync::CancellationToken;

use crate::gate_feed::GateFeed;
use crate::metrics::Metrics;
use crate::oidc::Issuers;
use crate::problem::HttpError;
use crate::serve_error::ServeError;
use crate::settings::Settings;
use crate::shares::Shares;
use crate::tokens::TokenStore;
use crate::webhooks::WebhookStore;

/// A transaction that waits for the writer.
pub(crate) struct Job {
    pub transaction: Transaction,
    pub answer: oneshot::Sender<Result<Receipt, HttpError>>,
    /// Its place in the queue and its memory, which stay counted until the writer is done with it.
    pub held: Box<dyn Send>,
}

/// A base, with the nodes that it is on.
#[derive(Clone)]
pub(crate) struct Open {
    pub base: Arc<KnowledgeBase>,
    pub formation: Option<Formation>,
    /// Fires when a replica's log has gone too far ahead for the base to follow.
    pub outdated: CancellationToken,
    /// Whether the writer has warmed up, and takes transactions.
    pub is_writing: Arc<AtomicBool>,
}

impl Open {
    pub fn is_lost(&self) -> bool {
        self.outdated.is_cancelled() || self.formation.as_ref().is_some_and(|formation| formation.loss().is_some())
    }
}

/// What a service is made of.
pub(crate) struct Parts {
    pub folder: PathBuf,
    pub url: String,
    pub public: Option<SocketAddr>,
    pub tokens: TokenStore,
    pub webhooks: WebhookStore,
    pub cluster: Option<Cluster>,
    pub replica: Option<Replica>,
    pub queue: SyncSender<Option<Job>>,
}

pub(crate) struct Service {
    pub settings: Settings,
    pub folder: PathBuf,
    pub url: String,
    /// Where it listens, if other machines can reach that.
    public: Option<SocketAddr>,
    pub tokens: Arc<TokenStore>,
    pub issuers: Issuers,
    pub webhooks: Arc<WebhookStore>,
    pub replica: Option<Replica>,
    pub gates: GateFeed,
    pub metrics: Metrics,
    /// Set once the log is replayed.
    pub open: RwLock<Option<Open>>,
    pub cluster: Option<Cluster>,
    /// Why the nodes in use last changed.
    pub last_loss: Mutex<Option<String>>,
    /// `None` tells the writer to stop.
    pub queue: SyncSender<Option<Job>>,
    /// Fires on a new revision.
    pub news: watch::Sender<()>,
    pub stopping: CancellationToken,
    /// Why it stops, if nobody has asked it to.
    pub failure: OnceLock<String>,
    pub shares: Shares,
}

impl Service {
    pub fn new(settings: Settings, parts: Parts) -> Self {
        let Parts { folder, url, public, tokens, webhooks, cluster, replica, queue } = parts;
        Service {
            issuers: Issuers::new(settings.ca_certificate.clone()),
            gates: GateFeed::default(),
            failure: OnceLock::new(),
            webhooks: webhooks.into(),
            replica,
            public,
            metrics: Metrics::new(),
            open: RwLock::default(),
            last_loss: Mutex::default(),
            cluster,
            news: watch::Sender::new(()),
            stopping: CancellationToken::new(),
            shares: Shares::new(settings.max_memory),
            settings,
            folder,
            url,
            tokens: tokens.into(),
            queue,
        }
    }

    pub fn base(&self) -> Result<Arc<KnowledgeBase>, HttpError> {
        let base = self.open.read().as_ref().filter(|open| !open.is_lost()).map(|open| open.base.clone());
        base.ok_or_else(|| HttpError::new(StatusCode::SERVICE_UNAVAILABLE, self.why_not_ready()))
    }

    /// The refusal to serve, if anyone could write and nobody has allowed that.
    pub fn unprotected(&self) -> Option<ServeError> {
        self.public
            .filter(|_| !self.tokens.are_required() && !self.settings.allow_anonymous)
            .map(ServeError::Unprotected)
    }

    /// Stops the server, for a fault that only a restart mends.
    pub fn fail(&self, cause: &impl ToString) {
        self.failure.get_or_init(|| cause.to_string());
        self.stopping.cancel();
    }

    /// Returns on the next news, or with an error when the server stops.
    pub async fn next_news(&self, news: &mut watch::Receiver<()>) -> Result<(), HttpError> {
        self.stopping.run_until_cancelled(news.changed()).await.map(drop).ok_or_else(HttpError::stopping)
    }
}

pub(crate) async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, HttpError> + Send + 'static,
) -> Result<T, HttpError> {
    let crashed = |error| HttpError::new(StatusCode::INTERNAL_SERVER_ERROR, error);
    tokio::task::spawn_blocking(|| Lost::catch(work)).await.map_err(crashed)?.map_err(|_| HttpError::rebuilding())?
}
