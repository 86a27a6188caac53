//! Asks a server what one would ask a `KnowledgeBase`.

mod changes;
mod transport;

use std::io::{self, Read};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use corollary_rules::{
    Assign, Assignment, Check, Compact, Compacted, Decision, Expire, Expired, Gate, Name, Preview, Receipt, Record,
    Restored, RowChanges, WatchRelation,
};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Serialize;
use serde::de::DeserializeOwned;
use ureq::http::{Response, header};

use self::transport::{PATIENCE, Retry, Transport};
use crate::cluster::ClusterStatus;
use crate::problem::ProblemDetails;
use crate::remote::{MAX_PAGE, MAX_WAIT, Remote, Travel};
use crate::tokens::{self, Grant, IssuedToken, Token, TokenList};

/// Longer than a server's own limits, so that it is the one to say what took too long.
const SILENCE: Option<Duration> = Some(Duration::from_secs(15 * 60));
/// A larger body waits for the server's leave, so that a refusal is heard and not lost in a broken pipe.
const EAGER_BYTES: usize = 64 << 10;

/// Where a server is, and how to get in.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct Endpoint {
    /// Such as `https://corollary.example`.
    pub url: String,
    /// A bearer token.
    pub token: Option<String>,
    /// A PEM file of the authorities to trust, in place of the public ones.
    pub ca_certificate: Option<PathBuf>,
}

/// Why a server did not do what it was asked.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ClientError {
    /// The server said why.
    #[error(transparent)]
    Refused(ProblemDetails),
    /// The request cannot be made.
    #[error("{0}")]
    Setup(String),
    /// No server answered.
    #[error("cannot reach {url}: {cause}")]
    Unreachable {
        /// The server's URL.
        url: String,
        /// What went wrong.
        cause: io::Error,
    },
    /// The connection ended before the answer did.
    #[error("the connection to {url} was cut off: {cause}")]
    CutOff {
        /// The server's URL.
        url: String,
        /// What went wrong.
        cause: io::Error,
    },
    /// The answer is not one of ours.
    #[error("{url} does not answer as a Corollary server: {cause}")]
    Unexpected {
        /// The server's URL.
        url: String,
        /// What is odd.
        cause: String,
    },
}

/// A blocking client. It repeats a question or a transaction for up to a minute while the server is busy or restarts.
pub struct Client(Transport);

fn with_query(path: &str, query: &impl Serialize) -> Result<String, ClientError> {
    let query = serde_html_form::to_string(query).map_err(|error| ClientError::Setup(error.to_string()))?;
    Ok(format!("{path}?{query}"))
}

impl Client {
    /// It makes no connection yet.
    pub fn new(endpoint: &Endpoint) -> Result<Client, ClientError> {
        Transport::new(endpoint).map(Client)
    }

    fn unexpected(&self, cause: impl ToString) -> ClientError {
        ClientError::Unexpected { url: self.0.url.clone(), cause: cause.to_string() }
    }

    fn decode<T: DeserializeOwned>(&self, response: Response<ureq::Body>) -> Result<T, ClientError> {
        let mut json = Vec::new();
        response.into_body().into_reader().read_to_end(&mut json).map_err(|cause| self.0.cut_off(cause))?;
        serde_json::from_slice(&json).map_err(|cause| self.unexpected(cause))
    }

    fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T, ClientError> {
        Retry::within(PATIENCE, false).run(|| self.decode(self.0.send(self.0.request("GET", path), (), SILENCE)?))
    }

    fn post<T: DeserializeOwned>(&self, path: &str, object: &impl Serialize) -> Result<T, ClientError> {
        let request = self.0.request("POST", path).header(header::CONTENT_TYPE, "application/json");
        self.decode(self.0.send(request, serde_json::json!(object).to_string(), None)?)
    }

    /// The server's nodes. It answers this even while it is not ready.
    pub fn cluster(&self) -> Result<ClusterStatus, ClientError> {
        self.get("/v1/cluster")
    }

    /// Asks one question. A list comes a page at a time.
    pub fn page<Q: Remote>(&self, question: &Q) -> Result<Q::Answer, ClientError> {
        self.get(&with_query(Q::PATH, question)?)
    }

    /// Asks one question. A list comes whole, and of one revision.
    pub fn ask<Q: Remote>(&self, question: &Q) -> Result<Q::Answer, ClientError> {
        let mut question = question.clone();
        if let Some(size) = question.page_size() {
            *size = Some(MAX_PAGE);
        }
        let mut answer = self.page(&question)?;
        while question.go_on_after(&answer) {
            Q::append(&mut answer, self.page(&question)?);
        }
        Ok(answer)
    }

    /// Returns as soon as the gate's decision is not `unknown`, or when the time is up.
    pub fn check_within(&self, question: &Check, patience: Duration) -> Result<Gate, ClientError> {
        let (started, path) = (Instant::now(), with_query(Check::PATH, question)?);
        let left = || patience.saturating_sub(started.elapsed());
        let mut gate: Gate = self.get(&path)?;
        while gate.decision == Decision::Unknown && question.at.is_none() && !left().is_zero() {
            gate = self.get_waiting(&path, &left)?;
        }
        Ok(gate)
    }

    /// Returns as soon as the relation differs from what it was at `since`, or else within a minute.
    pub fn next_rows(&self, question: &WatchRelation) -> Result<RowChanges, ClientError> {
        self.get_waiting(&with_query(WatchRelation::PATH, question)?, &|| MAX_WAIT)
    }

    fn get_waiting<T: DeserializeOwned>(&self, path: &str, left: &dyn Fn() -> Duration) -> Result<T, ClientError> {
        Retry::within(left().min(MAX_WAIT), true).run(|| {
            // Short enough for the idle limit of a usual proxy.
            let wait = left().min(Duration::from_secs(50)).as_secs_f64();
            self.decode(self.0.send(self.0.request("GET", &format!("{path}&wait={wait}")), (), SILENCE)?)
        })
    }

    /// Stores the records once, however often it has to send them. Without a `key` it makes one up.
    pub fn commit(&self, records: &[Record], key: Option<&Name>) -> Result<Receipt, ClientError> {
        let key = key.map_or_else(tokens::random_text, |key| Ok(key.to_string()));
        self.send_records(
            "/v1/transactions",
            records,
            Some(&key.map_err(|error| ClientError::Setup(error.to_string()))?),
        )
    }

    /// What storing the records would change.
    pub fn preview(&self, records: &[Record]) -> Result<Preview, ClientError> {
        self.send_records("/v1/previews", records, None)
    }

    /// Takes runs that no other runner has.
    pub fn assign(&self, request: &Assign) -> Result<Assignment, ClientError> {
        Retry::within(PATIENCE, false).run(|| self.post("/v1/assignments", request))
    }

    fn send_records<T: DeserializeOwned>(
        &self,
        path: &str,
        records: &[Record],
        key: Option<&str>,
    ) -> Result<T, ClientError> {
        let mut body = Vec::new();
        for record in records {
            serde_json::to_writer(&mut body, record).expect("records have only text as keys");
            body.push(b'\n');
        }
        Retry::within(PATIENCE, false).run(|| {
            let request =
                key.iter().fold(self.0.request("POST", path), |request, &key| request.header("idempotency-key", key));
            let request = request.header(header::CONTENT_TYPE, "application/x-ndjson");
            let request =
                if body.len() > EAGER_BYTES { request.header(header::EXPECT, "100-continue") } else { request };
            self.decode(self.0.send(request, &body[..], SILENCE)?)
        })
    }

    /// The server's export. Reading it fails if it is cut off.
    pub fn export(&self) -> Result<impl Read + use<>, ClientError> {
        let response =
            Retry::within(PATIENCE, false).run(|| self.0.send(self.0.request("GET", "/v1/export"), (), SILENCE))?;
        Ok(response.into_body().into_reader())
    }

    /// Fills the server's empty base from an export.
    pub fn restore(&self, export: &mut dyn Read) -> Result<Restored, ClientError> {
        let request = self.0.request("POST", "/v1/restore").header(header::CONTENT_TYPE, "application/x-ndjson");
        self.decode(self.0.send(
            request.header(header::EXPECT, "100-continue"),
            ureq::SendBody::from_reader(export),
            None,
        )?)
    }

    /// Drops the history before a horizon.
    pub fn compact(&self, request: &Compact) -> Result<Compacted, ClientError> {
        self.post("/v1/compact", request)
    }

    /// Drops old events.
    pub fn expire(&self, request: &Expire) -> Result<Expired, ClientError> {
        self.post("/v1/expire", request)
    }

    /// Makes a token.
    pub fn create_token(&self, grant: &Grant) -> Result<IssuedToken, ClientError> {
        self.post("/v1/tokens", grant)
    }

    /// The tokens, without their secrets.
    pub fn tokens(&self) -> Result<TokenList, ClientError> {
        self.get("/v1/tokens")
    }

    /// Makes a token useless.
    pub fn revoke_token(&self, name: &Name) -> Result<Token, ClientError> {
        let path = format!("/v1/tokens/{}", utf8_percent_encode(name, NON_ALPHANUMERIC));
        self.decode(self.0.send(self.0.request("DELETE", &path), (), SILENCE)?)
    }
}
