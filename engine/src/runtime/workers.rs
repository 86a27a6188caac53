//! Starts, commands and stops the worker threads of this process.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::Thread;
use std::time::Duration;

use crossbeam_channel::{Receiver, Sender, unbounded};
use parking_lot::Mutex;
use timely::communication::{AllocatorBuilder, Config, WorkerGuards};

use super::EngineError;
use super::share::Summary;
use super::worker::{Command, Outline, Reply, Report, Worker};
use crate::budget::Meter;
use crate::dataflow::merging;
use crate::expr::Context;
use crate::value::Dictionary;

/// A small change is many short exchanges between workers, and waking a parked thread takes longer than one of them.
const SPIN: Duration = Duration::from_micros(100);

/// An allocator for each thread, and what must outlive them.
pub(crate) type Fabric = (Vec<AllocatorBuilder>, Box<dyn Any + Send>);

/// A worker whose sibling has failed would wait for it for ever, but for this.
#[derive(Default)]
pub(crate) struct Halt {
    is_called: AtomicBool,
    threads: Mutex<Vec<Thread>>,
}

impl Halt {
    pub fn call(&self) {
        self.is_called.store(true, Ordering::Relaxed);
        self.threads.lock().iter().for_each(Thread::unpark);
    }

    pub fn is_called(&self) -> bool {
        self.is_called.load(Ordering::Relaxed)
    }
}

pub(crate) struct Workers {
    commands: Vec<Sender<Command>>,
    /// Locked from a question to its last reply, so that two askers do not take each other's.
    replies: Mutex<Receiver<(usize, Reply)>>,
    halt: Arc<Halt>,
    /// Joins the threads when dropped, so it comes last. The lock only lets threads share an engine.
    _threads: Mutex<WorkerGuards<()>>,
}

impl Workers {
    pub fn start(count: usize, outline: Outline, meter: Arc<Meter>) -> Result<Workers, EngineError> {
        let fabric = if count == 1 { Config::Thread } else { Config::Process(count) }.try_build();
        // A worker that spins on a shared core only delays the one that it waits for.
        let has_own_core = std::thread::available_parallelism().is_ok_and(|cores| count <= cores.get());
        let spin = if has_own_core { SPIN } else { Duration::ZERO };
        Workers::over(fabric.map_err(EngineError::Stopped)?, spin, outline, meter, Arc::default())
    }

    pub fn over(
        (allocators, guard): Fabric,
        spin: Duration,
        outline: Outline,
        meter: Arc<Meter>,
        halt: Arc<Halt>,
    ) -> Result<Workers, EngineError> {
        let (commands, inboxes): (Vec<_>, Vec<Receiver<Command>>) = allocators.iter().map(|_| unbounded()).unzip();
        let ((outbox, replies), halted) = (unbounded(), halt.clone());
        let mut config = timely::WorkerConfig::default().idle_spin(spin);
        config.set("differential/default_exert_logic".into(), merging::eager());
        let threads = timely::execute::execute_from(allocators, guard, config, move |timely| {
            let index = timely.index() % inboxes.len();
            halted.threads.lock().push(std::thread::current());
            let served = catch_unwind(AssertUnwindSafe(|| {
                let mut worker =
                    Worker::new(timely, &outline, Context::new(Dictionary::default(), meter.clone()), &halted);
                let replies = inboxes[index].iter().filter_map(|command| worker.obey(command));
                replies.for_each(|reply| drop(outbox.send((index, reply))));
            }));
            if served.is_err() {
                drop(outbox.send((index, Reply::Failed(EngineError::Stopped("a worker crashed".into())))));
            }
            timely.installed_dataflows().into_iter().for_each(|dataflow| timely.drop_dataflow(dataflow));
        });
        Ok(Workers { commands, replies: replies.into(), halt, _threads: threads.map_err(EngineError::Stopped)?.into() })
    }

    pub fn tell(&self, command: Command) {
        // A worker that is gone has left its failure among the replies.
        self.commands.iter().for_each(|worker| drop(worker.send(command.clone())));
    }

    /// The replies in the order of the workers.
    pub fn ask(&self, command: Command) -> Result<Vec<Reply>, EngineError> {
        let inbox = self.replies.lock();
        if self.halt.is_called() {
            return Err(EngineError::Stopped("it failed earlier".into()));
        }
        self.tell(command);
        let mut replies = Vec::new();
        while replies.len() < self.commands.len() {
            match inbox
                .recv()
                .unwrap_or_else(|_| (0, Reply::Failed(EngineError::Stopped("the workers are gone".into()))))
            {
                (_, Reply::Failed(error)) => {
                    self.halt.call();
                    return Err(error);
                }
                reply => replies.push(reply),
            }
        }
        replies.sort_by_key(|(index, _)| *index);
        Ok(replies.into_iter().map(|(_, reply)| reply).collect())
    }

    /// For a command that is answered with reports.
    pub fn settle(&self, command: Command) -> Result<(Vec<Report>, Summary), EngineError> {
        let report = |reply| if let Reply::Report(report) = reply { Some(report) } else { None };
        let reports = Vec::from_iter(self.ask(command)?.into_iter().filter_map(report));
        let summary = Summary::of(&reports);
        Ok((reports, summary))
    }
}

impl Drop for Workers {
    fn drop(&mut self) {
        self.commands.clear();
        self.halt.call();
    }
}
