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

use super::shard::Summary;
use super::worker::{Command, ProgramInfo, Reply, Report, Worker};
use crate::EngineError;
use crate::budget::Meter;
use crate::dataflow::merging;
use crate::expr::Context;
use crate::value::Dictionary;

/// A small change is many short exchanges between workers, and waking a parked thread takes longer than one of them.
const SPIN: Duration = Duration::from_micros(100);

/// Timely's channel allocator for each thread, and a guard that must outlive them.
pub(crate) type Channels = (Vec<AllocatorBuilder>, Box<dyn Any + Send>);

/// Tells all workers to stop. Without it, a worker would wait for ever for a sibling that has failed.
#[derive(Default)]
pub(crate) struct StopSignal {
    is_raised: AtomicBool,
    threads: Mutex<Vec<Thread>>,
}

impl StopSignal {
    pub fn raise(&self) {
        self.is_raised.store(true, Ordering::Relaxed);
        self.threads.lock().iter().for_each(Thread::unpark);
    }

    pub fn is_raised(&self) -> bool {
        self.is_raised.load(Ordering::Relaxed)
    }
}

pub(crate) struct WorkerThreads {
    commands: Vec<Sender<Command>>,
    /// Locked from a question to its last reply, so that two askers do not take each other's.
    replies: Mutex<Receiver<(usize, Reply)>>,
    stop: Arc<StopSignal>,
    /// Joins the threads when dropped, so it comes last. The lock is there only to make the engine `Sync`.
    _threads: Mutex<WorkerGuards<()>>,
}

impl WorkerThreads {
    pub fn start(count: usize, info: ProgramInfo, meter: Arc<Meter>) -> Result<WorkerThreads, EngineError> {
        let channels = if count == 1 { Config::Thread } else { Config::Process(count) }.try_build();
        // A worker that spins on a shared core only delays the one that it waits for.
        let has_own_core = std::thread::available_parallelism().is_ok_and(|cores| count <= cores.get());
        let spin = if has_own_core { SPIN } else { Duration::ZERO };
        WorkerThreads::over(channels.map_err(EngineError::Stopped)?, spin, info, meter, Arc::default())
    }

    pub fn over(
        (allocators, guard): Channels,
        spin: Duration,
        info: ProgramInfo,
        meter: Arc<Meter>,
        stop: Arc<StopSignal>,
    ) -> Result<WorkerThreads, EngineError> {
        let (commands, inboxes): (Vec<_>, Vec<Receiver<Command>>) = allocators.iter().map(|_| unbounded()).unzip();
        let ((outbox, replies), stop_signal) = (unbounded(), stop.clone());
        let mut config = timely::WorkerConfig::default().idle_spin(spin);
        config.set("differential/default_exert_logic".into(), merging::eager());
        let threads = timely::execute::execute_from(allocators, guard, config, move |timely| {
            let index = timely.index() % inboxes.len();
            stop_signal.threads.lock().push(std::thread::current());
            let served = catch_unwind(AssertUnwindSafe(|| {
                let mut worker =
                    Worker::new(timely, &info, Context::new(Dictionary::default(), meter.clone()), &stop_signal);
                let replies = inboxes[index].iter().filter_map(|command| worker.execute(command));
                replies.for_each(|reply| drop(outbox.send((index, reply))));
            }));
            if served.is_err() {
                drop(outbox.send((index, Reply::Failed(EngineError::Stopped("a worker crashed".into())))));
            }
            timely.installed_dataflows().into_iter().for_each(|dataflow| timely.drop_dataflow(dataflow));
        });
        Ok(WorkerThreads {
            commands,
            replies: replies.into(),
            stop,
            _threads: threads.map_err(EngineError::Stopped)?.into(),
        })
    }

    pub fn tell(&self, command: Command) {
        // A worker that is gone has left its failure among the replies.
        self.commands.iter().for_each(|worker| drop(worker.send(command.clone())));
    }

    /// Sends a command to all workers, and returns their replies in the order of the workers.
    pub fn ask(&self, command: Command) -> Result<Vec<Reply>, EngineError> {
        let inbox = self.replies.lock();
        if self.stop.is_raised() {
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
                    self.stop.raise();
                    return Err(error);
                }
                reply => replies.push(reply),
            }
        }
        replies.sort_by_key(|(index, _)| *index);
        Ok(replies.into_iter().map(|(_, reply)| reply).collect())
    }

    /// Like [`WorkerThreads::ask`], for a command that is answered with reports.
    pub fn settle(&self, command: Command) -> Result<(Vec<Report>, Summary), EngineError> {
        let report = |reply| if let Reply::Report(report) = reply { Some(report) } else { None };
        let reports = Vec::from_iter(self.ask(command)?.into_iter().filter_map(report));
        let summary = Summary::of(&reports);
        Ok((reports, summary))
    }
}

impl Drop for WorkerThreads {
    fn drop(&mut self) {
        self.commands.clear();
        self.stop.raise();
    }
}
