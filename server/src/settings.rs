//! How to serve a base.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use corollary_base::Options;
use corollary_engine::Credentials;
use corollary_model::Period;
use corollary_replication::ReplicaSettings;

/// How to serve a base.
#[derive(Clone, Debug)]
pub struct Settings {
    /// `HOST:PORT`. Port 0 takes any free one.
    pub listen: String,
    /// The PEM files of a certificate chain and of its key.
    pub tls: Option<(PathBuf, PathBuf)>,
    /// The URL at which commands on this machine reach the server, if not the one that it listens on.
    pub advertise: Option<String>,
    /// Serve other addresses than loopback even though the base has no tokens.
    pub allow_anonymous: bool,
    /// The bytes of the largest transaction.
    pub max_body: usize,
    /// The bytes that one token's requests may take together. All tokens get twice that.
    pub max_memory: usize,
    /// How long an upload or an answer may stand still.
    pub stall_timeout: Duration,
    /// How long a question or a transaction may take.
    pub timeout: Duration,
    /// Drop the events that are older, and that no deviation needs.
    pub keep_events: Option<Period>,
    /// Compact away the history that is older.
    pub keep_history: Option<Duration>,
    /// A PEM file of the authorities to trust for webhooks and OIDC issuers, in place of the public ones.
    pub ca_certificate: Option<PathBuf>,
    /// Derive on these nodes, and not in this process.
    pub cluster: Option<ClusterSettings>,
    /// Keep the log together with these servers.
    pub replicas: Option<ReplicaSettings>,
    /// Called every few seconds, so that the program can give the memory that is free back to the system.
    pub after_freeing: fn(),
    /// How to run the base.
    pub options: Options,
}

impl Default for Settings {
    fn default() -> Self {
        Settings {
            listen: "127.0.0.1:7878".into(),
            tls: None,
            advertise: None,
            allow_anonymous: false,
            max_body: 256 << 20,
            max_memory: 768 << 20,
            stall_timeout: Duration::from_secs(30),
            timeout: Duration::from_secs(120),
            keep_events: None,
            keep_history: None,
            ca_certificate: None,
            cluster: None,
            replicas: None,
            after_freeing: || (),
            options: Options::default(),
        }
    }
}

/// The nodes that hold a server's derived state.
#[derive(Clone, Debug)]
pub struct ClusterSettings {
    /// Each is `HOST:PORT`.
    pub nodes: Vec<String>,
    /// With fewer, the server waits.
    pub least: NonZeroUsize,
    /// The same as the nodes have.
    pub credentials: Credentials,
}

impl ClusterSettings {
    /// Any one of the nodes is enough.
    pub fn new(nodes: Vec<String>, credentials: Credentials) -> Self {
        ClusterSettings { nodes, least: NonZeroUsize::MIN, credentials }
    }
}
