//! Commands an engine's workers on the nodes of a formation.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;

use super::Formation;
use super::lease::Lease;
use super::link::{Inbound, Link, Outbound};
use super::protocol::{Answer, Charter, Failure, Id, Order, Purpose, new_id};
use crate::EngineError;
use crate::budget::{Charge, Meter};
use crate::program::Program;
use crate::value::{Dictionary, Glossary};
use crate::workers::shard::Summary;
use crate::workers::worker::{Command, Outline, Reply};

/// How often to look for an interrupt while the nodes work.
const GLANCE: Duration = Duration::from_millis(100);

/// The nodes keep an engine's shares for as long as this lives, which its snapshots see to.
pub(super) struct Hosts {
    pub engine: Id,
    pub formation: Formation,
    orders: Vec<Mutex<Outbound>>,
}

impl Hosts {
    /// It does not unwind, so it can be part of a drop. The next use of the formation does.
    fn tell(&self, node: usize, order: &Order) {
        if let Err(error) = self.orders[node].lock().send(order) {
            self.formation.0.tether.cut(self.formation.describe(node, &error));
        }
    }

    pub fn tell_all(&self, order: &Order) {
        (0..self.orders.len()).for_each(|node| self.tell(node, order));
    }
}

pub(crate) struct Remote {
    hosts: Arc<Hosts>,
    /// Locked from a question to its last answer.
    answers: Mutex<Vec<Inbound>>,
    /// Of the inputs.
    pub dictionary: Dictionary,
    is_glossing: bool,
    /// Each node keeps its share within the whole budget, and this the sum.
    meter: Arc<Meter>,
    charge: Charge,
}

impl Remote {
    pub fn start(formation: &Formation, program: &Program, meter: Arc<Meter>) -> Result<Remote, EngineError> {
        let (engine, outline, addresses) = (new_id(), Outline::new(program, true), formation.addresses());
        let enlist = |number| {
            let (addresses, threads, outline) = (addresses.to_vec(), formation.0.threads, outline.clone());
            let (constants, budget) = (program.constants.whole_glossary(), meter.budget);
            let charter =
                Charter { engine, addresses, number, threads, outline, constants, budget, is_spare: formation.1 };
            let Link { mut inbound, outbound } = formation.connect(number, &Purpose::Host(charter.into()));
            formation.expect(number, inbound.receive::<u8>());
            (inbound, Mutex::new(outbound))
        };
        // Only once all have their charters can they tell each other's links from strangers'.
        let (answers, orders): (Vec<_>, _) = (0..addresses.len()).map(enlist).unzip();
        let hosts = Arc::new(Hosts { engine, formation: formation.clone(), orders });
        let (is_glossing, dictionary, charge) = (outline.is_glossing, Dictionary::default(), Charge::default());
        let remote = Remote { hosts, answers: answers.into(), dictionary, is_glossing, meter, charge };
        remote.exchange(|_| Order::Start).map(|_| remote)
    }

    pub fn tell(&self, command: Command) {
        self.hosts.tell_all(&Order::Tell(command));
    }

    pub fn ask(&self, command: Command) -> Result<Vec<Reply>, EngineError> {
        let answers = self.exchange(|_| Order::Ask(command.clone()))?.into_iter();
        Ok(answers.flat_map(|answer| if let Answer::Replies(all) = answer { all } else { Vec::new() }).collect())
    }

    pub fn settle(&mut self, command: Command) -> Result<Summary, EngineError> {
        let order = |node| {
            let Command::Feed(all) = &command else { return Order::Settle(command.clone(), Glossary::default()) };
            let own = all.only(|row| self.hosts.formation.owner(row) == node);
            let glossary = if self.is_glossing { self.dictionary.glossary(own.rows()) } else { Glossary::default() };
            Order::Settle(Command::Feed(own.into()), glossary)
        };
        let (mut whole, mut held, mut largest_dictionary) = (Summary::default(), [0, 0], self.dictionary.bytes());
        for answer in self.exchange(order)? {
            let Answer::Settled { summary, rows, bytes, dictionary_bytes } = answer else { continue };
            (whole, held) = (whole.and(summary), [held[0] + rows, held[1] + bytes]);
            largest_dictionary = largest_dictionary.max(dictionary_bytes);
        }
        self.charge.set(&self.meter, held[0], held[1]);
        self.meter.check(largest_dictionary);
        self.meter.result(String::new).inspect_err(|_| self.hosts.tell_all(&Order::Stop)).map(|()| whole)
    }

    pub fn lease(&self, end: u64) -> Lease {
        Lease::new(self.hosts.clone(), end)
    }

    fn exchange(&self, order: impl Fn(usize) -> Order) -> Result<Vec<Answer>, EngineError> {
        let (formation, mut links) = (&self.hosts.formation, self.answers.lock());
        formation.check();
        (0..links.len()).for_each(|node| self.hosts.tell(node, &order(node)));
        let (mut answers, mut failures) = (Vec::new(), Vec::new());
        for (node, link) in links.iter_mut().enumerate() {
            while !formation.expect(node, link.wait(GLANCE)) {
                if self.meter.interrupt.is_raised() {
                    self.hosts.tell_all(&Order::Stop);
                }
            }
            match formation.expect(node, link.receive()) {
                Answer::Failed(failure) => failures.push((failure, &formation.addresses()[node])),
                answer => answers.push(answer),
            }
        }
        let Some(cause) = failures.into_iter().min() else { return Ok(answers) };
        self.hosts.tell_all(&Order::Stop);
        match cause {
            (Failure::Full(reason) | Failure::Cut(reason), address) => formation.lose(format!("{address} {reason}")),
            (Failure::OverBudget(reason), _) => Err(EngineError::OverBudget(reason)),
            (Failure::Stopped(reason), _) => Err(EngineError::Stopped(reason)),
        }
    }
}

impl Drop for Remote {
    fn drop(&mut self) {
        self.hosts.tell_all(&Order::Stop);
    }
}
