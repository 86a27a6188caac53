//! `serve`.

use std::io::IsTerminal;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, bail};
use corollary_server::Settings;
use tracing_subscriber::filter::LevelFilter;

use crate::arguments::{Globals, Location};
use crate::output::{self, Format};
use crate::{Exit, values};

#[derive(clap::Args)]
pub struct Serve {
    /// Where to listen. Port 0 takes any free one
    #[arg(long, env = "COROLLARY_LISTEN", value_name = "HOST:PORT", default_value_t = Settings::default().listen)]
    listen: String,

    /// Serve HTTPS with this PEM certificate chain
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

    /// How long a question or a transaction may take [default: 2m]
    #[arg(long, env = "COROLLARY_TIMEOUT", value_name = "DURATION", value_parser = values::duration)]
    timeout: Option<Duration>,

    /// Drop the events that are older than this, such as `30d`, unless a deviation needs them
    #[arg(long, env = "COROLLARY_KEEP_EVENTS", value_name = "PERIOD")]
    keep_events: Option<corollary_rules::Period>,

    /// Compact away the history that is older than this, such as `90d`
    #[arg(long, env = "COROLLARY_KEEP_HISTORY", value_name = "DURATION", value_parser = values::duration)]
    keep_history: Option<Duration>,

    /// What to log: off, error, warn, info, or debug for every read too
    #[arg(long, env = "COROLLARY_LOG", value_name = "LEVEL", default_value = "info")]
    log: LevelFilter,
}

impl Serve {
    pub fn run(self, globals: &Globals) -> Result<Exit> {
        let Location::Folder(folder) = &globals.location else { bail!("`serve` needs a folder; name it with `--db`") };
        let mut settings = Settings::default();
        (settings.listen, settings.tls) = (self.listen, self.tls_cert.zip(self.tls_key));
        (settings.advertise, settings.allow_anonymous) = (self.advertise, self.allow_anonymous);
        (settings.max_body, settings.options) = (usize::from(self.max_body) << 20, globals.options.clone());
        (settings.keep_events, settings.keep_history) = (self.keep_events, self.keep_history);
        settings.timeout = self.timeout.unwrap_or(settings.timeout);

        // A log that cannot be written must not stop the service.
        let logs = tracing_subscriber::fmt().with_writer(std::io::stderr).log_internal_errors(false);
        let logs = logs.with_max_level(self.log).with_target(false);
        if std::io::stderr().is_terminal() {
            logs.init()
        } else {
            logs.json().flatten_event(true).init()
        }

        let format = globals.format;
        corollary_server::serve(folder, settings, move |url| {
            let _ = output::print(|out| match format {
                Format::Table | Format::Csv => writeln!(out, "listening on {url}"),
                Format::Json | Format::Jsonl => output::json_line(out, &serde_json::json!({"url": url})),
            });
        })?;
        Ok(Exit::Done)
    }
}
