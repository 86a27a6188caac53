//! `serve`.

use std::io::IsTerminal;
use std::num::{NonZeroU16, NonZeroUsize};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use corollary_server::{ClusterSettings, ReplicaSettings, Settings};
use itertools::Itertools;
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::prelude::*;

use super::cluster::Secret;
use crate::exit::Exit;
use crate::globals::{Globals, Location};
use crate::output::{self, Format, counted};
use crate::values;

#[derive(clap::Args)]
pub struct Serve {
    /// Where to listen. Port 0 takes any free one
    #[arg(long, env = "COROLLARY_LISTEN", value_name = "HOST:PORT", default_value_t = Settings::default().listen)]
    listen: String,

    /// Serve HTTPS with this PEM certificate chain. It is read again when it changes
    #[arg(long, env = "COROLLARY_TLS_CERT", value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,

    /// The certificate's PEM private key
    #[arg(long, env = "COROLLARY_TLS_KEY", value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,

    /// The URL at which commands that are aimed at the base reach this server [default: where it listens]
    #[arg(long, env = "COROLLARY_ADVERTISE", value_name = "URL")]
    advertise: Option<String>,

    /// Listen beyond loopback although the base has no tokens, so that anyone who can connect may write
    #[arg(long)]
    allow_anonymous: bool,

    /// The largest transaction, in MiB
    #[arg(long, env = "COROLLARY_MAX_BODY", value_name = "MIB", default_value_t = (Settings::default().max_body >> 20) as u16)]
    #[arg(value_parser = clap::value_parser!(u16).range(1..=2048))]
    max_body: u16,

    /// The memory for one token's requests, in MiB. All tokens together get twice that [default: three times `--max-body`, at least 768]
    #[arg(long, env = "COROLLARY_MAX_MEMORY", value_name = "MIB", value_parser = clap::value_parser!(u32).range(64..))]
    max_memory: Option<u32>,

    /// How long an upload or an answer may stand still [default: 30s]
    #[arg(long, env = "COROLLARY_STALL_TIMEOUT", value_name = "DURATION", value_parser = values::duration)]
    stall_timeout: Option<Duration>,

    /// How long a question or a transaction may take [default: 2m]
    #[arg(long, env = "COROLLARY_TIMEOUT", value_name = "DURATION", value_parser = values::duration)]
    timeout: Option<Duration>,

    /// Drop the events that are older than this, such as `30d`, unless a deviation needs them
    #[arg(long, env = "COROLLARY_KEEP_EVENTS", value_name = "PERIOD")]
    keep_events: Option<corollary_model::Period>,

    /// Compact away the history that is older than this, such as `90d`
    #[arg(long, env = "COROLLARY_KEEP_HISTORY", value_name = "DURATION", value_parser = values::duration)]
    keep_history: Option<Duration>,

    /// Derive on this compute node, and on the others that are given so
    #[arg(long = "node", env = "COROLLARY_NODES", value_name = "HOST:PORT", value_delimiter = ',', value_parser = address)]
    nodes: Vec<String>,

    /// With fewer nodes than this, wait for more
    #[arg(long, env = "COROLLARY_MIN_NODES", value_name = "N", requires = "nodes")]
    min_nodes: Option<NonZeroUsize>,

    /// Keep the log together with other servers, which reach this one here
    #[arg(long, env = "COROLLARY_REPLICA", value_name = "HOST:PORT", requires = "replicas", value_parser = address)]
    replica: Option<String>,

    /// The `--replica` of each of those servers, with commas between them
    #[arg(long, env = "COROLLARY_REPLICAS", value_name = "HOST:PORT", value_delimiter = ',', requires = "replica", value_parser = address)]
    replicas: Vec<String>,

    /// Where to listen for the other replicas [default: `--replica`]
    #[arg(long, env = "COROLLARY_REPLICA_LISTEN", value_name = "HOST:PORT", requires = "replica", value_parser = address)]
    replica_listen: Option<String>,

    #[command(flatten)]
    secret: Secret,

    #[command(flatten)]
    logging: Logging,
}

#[derive(clap::Args)]
pub struct Logging {
    /// What to log: off, error, warn, info, or debug for every read too
    #[arg(long, env = "COROLLARY_LOG", value_name = "LEVEL", default_value = "info")]
    log: LevelFilter,
}

impl Logging {
    pub fn start(&self) {
        // A log that cannot be written must not stop the service.
        let logs = tracing_subscriber::fmt().with_writer(std::io::stderr).log_internal_errors(false);
        let logs = logs.with_max_level(self.log).with_target(false);
        // These tell of each message between replicas, and of each that fails.
        let chatter = ["openraft", "hyper_util"].map(|target| (target, LevelFilter::OFF));
        let wanted = Targets::new()
            .with_default(self.log)
            .with_targets(chatter.into_iter().filter(|_| self.log != LevelFilter::TRACE));
        match std::io::stderr().is_terminal() {
            true => logs.finish().with(wanted).init(),
            false => logs.json().flatten_event(true).finish().with(wanted).init(),
        }
    }
}

/// Its name is looked up at each connection, as a node may not exist yet.
fn address(text: &str) -> Result<String, &'static str> {
    let is_host =
        |host: &str| !host.is_empty() && host.chars().all(|c| c.is_ascii_alphanumeric() || "-_.:[]%".contains(c));
    let parts = text.trim().rsplit_once(':').filter(|(host, port)| is_host(host) && port.parse::<NonZeroU16>().is_ok());
    parts.map(|_| text.trim().into()).ok_or("write it like `10.0.0.2:7879`")
}

impl Serve {
    fn cluster(&self) -> Result<Option<ClusterSettings>> {
        let (count, least) = (self.nodes.len(), self.min_nodes.unwrap_or(NonZeroUsize::MIN));
        if count == 0 {
            return Ok(None);
        } else if let Some(twice) = self.nodes.iter().duplicates().next() {
            bail!("the node {twice} is given twice");
        }
        ensure!(
            least.get() <= count,
            "`--min-nodes` is {least}, but only {} given",
            counted(count, "node is", "nodes are")
        );
        let mut cluster = ClusterSettings::new(self.nodes.clone(), self.secret.credentials()?);
        cluster.least = least;
        Ok(Some(cluster))
    }

    fn replicas(&self) -> Result<Option<ReplicaSettings>> {
        let Some(address) = self.replica.clone() else { return Ok(None) };
        if let Some(twice) = self.replicas.iter().duplicates().next() {
            bail!("the replica {twice} is given twice");
        }
        ensure!(
            address != self.listen,
            "`--replica` is for the other replicas and `--listen` for callers, so they need two ports"
        );
        ensure!(
            self.replicas.contains(&address),
            "`--replicas` lists every replica, so add {address}, written as the others write it"
        );
        // One that lists only itself would found a second cluster after the loss of its disk.
        ensure!(
            self.replicas.len() >= 3,
            "`--replicas` needs at least three addresses; one server needs none of these flags"
        );
        let (listed, listen) = (self.replicas.iter().cloned().collect(), self.replica_listen.clone());
        Ok(Some(ReplicaSettings { address, listen, listed, credentials: self.secret.credentials()? }))
    }

    pub fn run(self, globals: &Globals) -> Result<Exit> {
        globals.refuse_a_branch("serve")?;
        let Location::Folder(folder) = &globals.location else { bail!("`serve` needs a folder; name it with `--db`") };
        crate::allocator::be_frugal();
        let mut settings = Settings {
            cluster: self.cluster()?,
            replicas: self.replicas()?,
            listen: self.listen,
            tls: self.tls_cert.zip(self.tls_key),
            advertise: self.advertise,
            allow_anonymous: self.allow_anonymous,
            max_body: usize::from(self.max_body) << 20,
            options: globals.options.clone(),
            ca_certificate: globals.credentials.ca_certificate.clone(),
            keep_events: self.keep_events,
            keep_history: self.keep_history,
            after_freeing: crate::allocator::give_back,
            ..Settings::default()
        };
        settings.timeout = self.timeout.unwrap_or(settings.timeout);
        settings.stall_timeout = self.stall_timeout.unwrap_or(settings.stall_timeout);
        settings.max_memory =
            self.max_memory.map_or(settings.max_memory.max(3 * settings.max_body), |own| (own as usize) << 20);
        self.logging.start();

        let format = globals.format;
        corollary_server::serve(folder, settings, move |url| _ = announce(format, "url", url))?;
        Ok(Exit::Done)
    }
}

/// Where a service listens. In JSON that is under `field`.
pub fn announce(format: Format, field: &str, place: &str) -> Result<()> {
    output::print(|out| match format {
        Format::Table | Format::Csv => writeln!(out, "listening on {place}"),
        Format::Json | Format::Jsonl => output::json_line(out, &serde_json::json!({field: place})),
    })
}
