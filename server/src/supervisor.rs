//! The writer's thread. It opens the base, and opens it anew when the nodes in use change or a replica has fallen far behind.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::sync::mpsc::Receiver;
use std::time::{Duration, Instant};

use corollary_base::{Error, FolderLock, KnowledgeBase};
use corollary_engine::{Cluster, Formation};
use tokio::runtime::Handle;

use crate::service::{Job, Open, Service};
use crate::writer::{self, POLL};
use crate::{gate_follower, replication, upkeep};

/// Nodes that are lost again and again this soon may be too few. So they, or fewer, get longer and longer pauses.
const BRIEF: Duration = Duration::from_secs(30);
const PAUSES: [Duration; 2] = [Duration::from_secs(1), Duration::from_secs(60)];

type OnReady = Box<dyn FnOnce(&str) + Send>;

pub(crate) struct Supervisor {
    pub service: Arc<Service>,
    pub runtime: Handle,
    pub jobs: Receiver<Option<Job>>,
    pub on_ready: Option<OnReady>,
}

impl Supervisor {
    /// Until the server stops, or a write fails.
    pub fn run(mut self, mut lock: FolderLock) -> Result<(), Error> {
        let service = self.service.clone();
        let Some(cluster) = &service.cluster else {
            loop {
                let base = lock.open()?;
                // Their answers wait for a write, the leader's or the clock's, and that waits for the warm-up.
                if service.replica.is_some() || base.is_behind_the_clock() {
                    base.warm_up()?;
                }
                let base = self.serve(base, None)?;
                if service.stopping.is_cancelled() {
                    upkeep::save_checkpoint(&base);
                    return Ok(());
                }
                lock = base.surrender(&service.settings.options).expect("it was opened from a folder");
            }
        };
        let mut backoff = None;
        while let Some(formation) = self.next_formation(cluster, backoff) {
            let nodes = formation.addresses();
            tracing::info!(nodes = nodes.join(" "), "deriving the base on these nodes");
            let served;
            (lock, served) = match lock.open_on(&formation)? {
                Ok(base) => {
                    let (ready, base) = (Instant::now(), self.serve(base, Some(formation.clone()))?);
                    (base.surrender(&service.settings.options).expect("it was opened from a folder"), ready.elapsed())
                }
                Err(lock) => (lock, Duration::ZERO),
            };
            let repeated = backoff.filter(|last: &Backoff| served < BRIEF && nodes.len() <= last.nodes);
            let pause = repeated.map_or(Duration::ZERO, |last| (2 * last.pause).clamp(PAUSES[0], PAUSES[1]));
            backoff = Some(Backoff { nodes: nodes.len(), pause });
            if let Some(reason) = formation.loss() {
                tracing::warn!(reason, "the base must be derived anew");
                service.metrics.rebuilds.inc();
                *service.last_loss.lock() = Some(reason.into());
            }
        }
        Ok(())
    }

    /// `None` if the server stops first.
    fn next_formation(&self, cluster: &Cluster, backoff: Option<Backoff>) -> Option<Formation> {
        let since = Instant::now();
        while !self.service.stopping.is_cancelled() {
            writer::refuse_waiting(&self.service, &self.jobs);
            let too_few = backoff.filter(|last| since.elapsed() < last.pause).map_or(0, |last| last.nodes);
            if let Some(formation) = cluster.form(too_few) {
                return Some(formation);
            }
            std::thread::sleep(POLL);
        }
        None
    }

    /// Until the server stops, or the formation is lost.
    fn serve(&mut self, base: KnowledgeBase, formation: Option<Formation>) -> Result<Arc<KnowledgeBase>, Error> {
        let (applications, checkpoint) = (base.application_count(), base.resumed_from());
        tracing::info!(revision = base.revision(), applications, checkpoint, "ready");
        let service = &self.service;
        let open = Open { base: base.into(), formation, outdated: Default::default(), is_writing: Arc::default() };
        *service.open.write() = Some(open.clone());
        if let Some(on_ready) = self.on_ready.take() {
            on_ready(&service.url);
        }
        let chores = [
            self.runtime.spawn(replication::follow(service.clone(), open.clone())),
            self.runtime.spawn(upkeep::advance_rule_sets(service.clone())),
            self.runtime.spawn(upkeep::release_idle_memory(service.clone())),
            self.runtime.spawn(gate_follower::run(service.clone())),
            self.runtime.spawn(upkeep::keep_time(service.clone())),
            self.runtime.spawn(upkeep::drop_what_is_old(service.clone())),
            self.runtime.spawn(upkeep::save_checkpoints(service.clone())),
        ];
        let written = open.base.warm_up().and_then(|()| {
            open.is_writing.store(true, Ordering::Release);
            (service.settings.after_freeing)();
            writer::run(service, &open, &self.jobs)
        });
        chores.iter().for_each(|chore| chore.abort());
        if open.is_lost() {
            *service.open.write() = None;
            service.news.send_replace(());
        }
        written.map(|()| open.base)
    }
}

#[derive(Clone, Copy)]
struct Backoff {
    nodes: usize,
    pause: Duration,
}
