//! Starts, commands and stops the worker threads.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use crossbeam_channel::{Receiver, Sender, unbounded};
use timely::communication::WorkerGuards;

use super::EngineError;
use super::worker::{Command, Reply, Worker};
use crate::budget::Meter;
use crate::dataflow::merging;
use crate::expr::Context;
use crate::program::Program;
use crate::value::Dictionary;

/// A small change is many short exchanges between workers, and waking a parked thread takes longer than one of them.
const SPIN: Duration = Duration::from_micros(100);

pub(super) struct Workers {
    commands: Vec<Sender<Command>>,
    /// Locked from a question to its last reply, so that two askers do not take each other's.
    replies: Mutex<Receiver<(usize, Reply)>>,
    abort: Arc<AtomicBool>,
    /// Joins the threads when dropped, so it comes last. The lock only lets threads share an engine.
    threads: Mutex<WorkerGuards<()>>,
}

impl Workers {
    pub fn start(count: usize, program: Arc<Program>, meter: Arc<Meter>) -> Result<Workers, EngineError> {
        let (commands, inboxes): (Vec<_>, Vec<Receiver<Command>>) = (0..count).map(|_| unbounded()).unzip();
        let (outbox, replies) = unbounded();
        let abort = Arc::new(AtomicBool::new(false));
        let aborted = abort.clone();

        let mut config = if count == 1 { timely::Config::thread() } else { timely::Config::process(count) };
        // A worker that spins on a shared core only delays the one that it waits for.
        let has_own_core = std::thread::available_parallelism().is_ok_and(|cores| count <= cores.get());
        config.worker = config.worker.idle_spin(if has_own_core { SPIN } else { Duration::ZERO });
        config.worker.set("differential/default_exert_logic".into(), merging::eager());
        let threads = timely::execute(config, move |timely| {
            let index = timely.index();
            let served = catch_unwind(AssertUnwindSafe(|| {
                let mut worker =
                    Worker::new(timely, &program, Context::new(Dictionary::default(), meter.clone()), &aborted);
                let replies = inboxes[index].iter().filter_map(|command| worker.obey(command));
                replies.for_each(|reply| drop(outbox.send((index, reply))));
            }));
            if served.is_err() {
                drop(outbox.send((index, Reply::Failed(EngineError::Stopped("a worker crashed".into())))));
            }
            timely.installed_dataflows().into_iter().for_each(|dataflow| timely.drop_dataflow(dataflow));
        });
        Ok(Workers {
            commands,
            replies: Mutex::new(replies),
            abort,
            threads: threads.map_err(EngineError::Stopped)?.into(),
        })
    }

    pub fn tell(&self, command: Command) {
        // A worker that is gone has left its failure among the replies.
        self.commands.iter().for_each(|worker| drop(worker.send(command.clone())));
    }

    /// The replies in the order of the workers.
    pub fn ask(&self, command: Command) -> Result<Vec<Reply>, EngineError> {
        let inbox = self.replies.lock().unwrap_or_else(PoisonError::into_inner);
        if self.abort.load(Ordering::Relaxed) {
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
                    self.stop();
                    return Err(error);
                }
                reply => replies.push(reply),
            }
        }
        replies.sort_by_key(|(index, _)| *index);
        Ok(replies.into_iter().map(|(_, reply)| reply).collect())
    }

    /// A worker whose sibling has failed would wait for it for ever.
    fn stop(&self) {
        self.abort.store(true, Ordering::Relaxed);
        self.threads
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .guards()
            .iter()
            .for_each(|thread| thread.thread().unpark());
    }
}

impl Drop for Workers {
    fn drop(&mut self) {
        self.commands.clear();
        self.stop();
    }
}
