//! Commands an engine's workers on the nodes of a formation.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;

use super::Formation;
use super::lease::Lease;
use super::link::{Inbound, Link, Outbound};
use super::protocol::{EngineSpec, Failure, HostCommand, HostReply, Id, Purpose, new_id};
use crate::EngineError;
use crate::budget::{Charge, Meter};
use crate::program::Program;
use crate::value::{Dictionary, Excerpt};
use crate::workers::shard::Summary;
use crate::workers::worker::{Command, ProgramInfo, Reply};

/// How often to look for an interrupt while the nodes work.
const POLL_INTERVAL: Duration = Duration::from_millis(100);

/// The links to an engine's hosts. The nodes keep its rows for as long as this lives, and each snapshot holds on to it.
pub(super) struct Hosts {
    pub engine: Id,
    pub formation: Formation,
    requests: Vec<Mutex<Outbound>>,
}

impl Hosts {
    /// Sends a command. A failure closes the formation's sockets but does not unwind, so that this is safe in a drop.
    fn tell(&self, node: usize, request: &HostCommand) {
        if let Err(error) = self.requests[node].lock().send(request) {
            self.formation.0.sockets.close(self.formation.describe(node, &error));
        }
    }

    pub fn tell_all(&self, request: &HostCommand) {
        (0..self.requests.len()).for_each(|node| self.tell(node, request));
    }
}

pub(crate) struct Remote {
    hosts: Arc<Hosts>,
    /// Locked from a question to its last answer.
    answers: Mutex<Vec<Inbound>>,
    /// The server's dictionary, which has the values of the inputs.
    pub dictionary: Dictionary,
    sends_values: bool,
    /// Each node checks its own part against the whole budget. This meter checks the sum of the parts.
    meter: Arc<Meter>,
    charge: Charge,
}

impl Remote {
    pub fn start(formation: &Formation, program: &Program, meter: Arc<Meter>) -> Result<Remote, EngineError> {
        let (engine, info, addresses) = (new_id(), ProgramInfo::new(program, true), formation.addresses());
        let register = |number| {
            let (addresses, threads, info) = (addresses.to_vec(), formation.0.threads, info.clone());
            let (constants, budget) = (program.constants.full_excerpt(), meter.budget);
            let spec =
                EngineSpec { engine, addresses, number, threads, info, constants, budget, is_spare: formation.1 };
            let Link { mut inbound, outbound } = formation.connect(number, &Purpose::Host(spec.into()));
            formation.expect(number, inbound.receive::<u8>());
            (inbound, Mutex::new(outbound))
        };
        // Every node must have the spec before any starts, or it would not recognize the links from its peers.
        let (answers, requests): (Vec<_>, _) = (0..addresses.len()).map(register).unzip();
        let hosts = Arc::new(Hosts { engine, formation: formation.clone(), requests });
        let (sends_values, dictionary, charge) = (info.sends_values, Dictionary::default(), Charge::default());
        let remote = Remote { hosts, answers: answers.into(), dictionary, sends_values, meter, charge };
        remote.exchange(|_| HostCommand::Start).map(|_| remote)
    }

    pub fn tell(&self, command: Command) {
        self.hosts.tell_all(&HostCommand::Tell(command));
    }

    pub fn ask(&self, command: Command) -> Result<Vec<Reply>, EngineError> {
        let answers = self.exchange(|_| HostCommand::Ask(command.clone()))?.into_iter();
        Ok(answers.flat_map(|answer| if let HostReply::Replies(all) = answer { all } else { Vec::new() }).collect())
    }

    pub fn settle(&mut self, command: Command) -> Result<Summary, EngineError> {
        let request = |node| {
            let Command::Feed(all) = &command else { return HostCommand::Settle(command.clone(), Excerpt::default()) };
            let own = all.only(|row| self.hosts.formation.owner(row) == node);
            let excerpt = if self.sends_values { self.dictionary.excerpt(own.rows()) } else { Excerpt::default() };
            HostCommand::Settle(Command::Feed(own.into()), excerpt)
        };
        let (mut whole, mut held, mut largest_dictionary) = (Summary::default(), [0, 0], self.dictionary.bytes());
        for answer in self.exchange(request)? {
            let HostReply::Settled { summary, rows, bytes, dictionary_bytes } = answer else { continue };
            (whole, held) = (whole.and(summary), [held[0] + rows, held[1] + bytes]);
            largest_dictionary = largest_dictionary.max(dictionary_bytes);
        }
        self.charge.set(&self.meter, held[0], held[1]);
        self.meter.check(largest_dictionary);
        self.meter.result(String::new).inspect_err(|_| self.hosts.tell_all(&HostCommand::Stop)).map(|()| whole)
    }

    pub fn lease(&self, end: u64) -> Lease {
        Lease::new(self.hosts.clone(), end)
    }

    fn exchange(&self, request: impl Fn(usize) -> HostCommand) -> Result<Vec<HostReply>, EngineError> {
        let (formation, mut links) = (&self.hosts.formation, self.answers.lock());
        formation.check();
        (0..links.len()).for_each(|node| self.hosts.tell(node, &request(node)));
        let (mut answers, mut failures) = (Vec::new(), Vec::new());
        for (node, link) in links.iter_mut().enumerate() {
            while !formation.expect(node, link.wait(POLL_INTERVAL)) {
                if self.meter.interrupt.is_raised() {
                    self.hosts.tell_all(&HostCommand::Stop);
                }
            }
            match formation.expect(node, link.receive()) {
                HostReply::Failed(failure) => failures.push((failure, &formation.addresses()[node])),
                answer => answers.push(answer),
            }
        }
        let Some(cause) = failures.into_iter().min() else { return Ok(answers) };
        self.hosts.tell_all(&HostCommand::Stop);
        match cause {
            (Failure::Full(reason) | Failure::Disconnected(reason), address) => {
                formation.lose(format!("{address} {reason}"))
            }
            (Failure::OverBudget(reason), _) => Err(EngineError::OverBudget(reason)),
            (Failure::Stopped(reason), _) => Err(EngineError::Stopped(reason)),
        }
    }
}

impl Drop for Remote {
    fn drop(&mut self) {
        self.hosts.tell_all(&HostCommand::Stop);
    }
}
