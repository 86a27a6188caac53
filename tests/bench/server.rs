//! A running service, and a client that times each request.

use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result};
use serde_json::Value;

use crate::report::median;
use crate::{Base, process};

pub struct Server {
    child: Child,
    pub url: String,
}

impl Server {
    pub fn start(base: &Base) -> Result<Server> {
        process::measure(base.command(&["load", "records.jsonl"]).stderr(Stdio::null()))?;
        Server::on_stored(base, &mut base.command(&["serve", "--listen", "127.0.0.1:0"]))?.warmed_up()
    }

    /// A server that starts from a checkpoint answers before it has derived anything, but a write waits for that.
    pub fn warmed_up(self) -> Result<Server> {
        self.client().commit(&[])?;
        Ok(self)
    }

    /// It leaves a checkpoint.
    pub fn stop(mut self) -> Result<()> {
        process::measure(Command::new("sh").args(["-c", &format!("kill {}", self.process())]))?;
        Ok(self.child.wait().map(drop)?)
    }

    pub fn on_stored(base: &Base, serve: &mut Command) -> Result<Server> {
        let log = File::create(base.folder.path().join("server.log"))?;
        let mut child = serve.stdout(Stdio::piped()).stderr(log).spawn()?;
        let line = BufReader::new(child.stdout.take().context("no output")?).lines().next();
        let mut server = Server { child, url: String::new() };
        server.url = line.context("the server did not start")??.replace("listening on ", "");
        Ok(server)
    }

    /// For a process that is told its URL. It may not answer yet.
    pub fn at(url: String, command: &mut Command) -> Result<Server> {
        Ok(Server { child: command.stdout(Stdio::null()).stderr(Stdio::null()).spawn()?, url })
    }

    pub fn client(&self) -> Client<'_> {
        Client { agent: ureq::Agent::config_builder().proxy(None).build().new_agent(), url: &self.url }
    }

    pub fn process(&self) -> u32 {
        self.child.id()
    }

    /// What is resident now.
    pub fn megabytes(&self) -> Result<f64> {
        process::megabytes(self.child.id(), "VmRSS").context("the server has ended")
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

pub struct Client<'a> {
    agent: ureq::Agent,
    url: &'a str,
}

fn milliseconds_since(start: Instant) -> f64 {
    start.elapsed().as_secs_f64() * 1e3
}

impl Client<'_> {
    /// The milliseconds that it took, and the answer.
    pub fn get(&self, path: &str) -> Result<(f64, String)> {
        let started = Instant::now();
        let answer = self.agent.get(format!("{}{path}", self.url)).call()?.body_mut().read_to_string()?;
        Ok((milliseconds_since(started), answer))
    }

    /// The milliseconds that it took, and the answer.
    pub fn post(&self, path: &str, body: &Value) -> Result<(f64, Value)> {
        let (body, started) = (serde_json::to_string(body)?, Instant::now());
        let request = self.agent.post(format!("{}{path}", self.url)).content_type("application/json");
        let answer = request.send(&body)?.body_mut().with_config().limit(1 << 30).read_to_string()?;
        Ok((milliseconds_since(started), serde_json::from_str(&answer)?))
    }

    /// The milliseconds that it took, and how many statuses changed.
    pub fn commit(&self, records: &[Value]) -> Result<(f64, u64)> {
        let (took, receipt) = self.post("/v1/transactions", &records.into())?;
        Ok((took, receipt["changed"].as_u64().context("not a receipt")?))
    }

    pub fn metric(&self, name: &str) -> Result<f64> {
        let (_, text) = self.get("/metrics")?;
        let line = text.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(' '));
        Ok(line.with_context(|| format!("no metric {name}"))?.parse()?)
    }
}

/// The median time to append a small record to a file beside the base, and sync it.
pub fn sync_milliseconds(base: &Base) -> Result<f64> {
    let mut file = tempfile::tempfile_in(base.folder.path())?;
    let append = |_| {
        let started = Instant::now();
        file.write_all(&[b'x'; 300]).and_then(|()| file.sync_data()).map(|()| milliseconds_since(started))
    };
    Ok(median((0..200).map(append).collect::<Result<Vec<_>, _>>()?))
}
