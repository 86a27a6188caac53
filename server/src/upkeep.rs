//! What a server does beside its requests: it lets deadlines pass, advances the rule sets, delivers webhooks, saves
//! checkpoints, and drops what is old.

use std::sync::Arc;
use std::time::{Duration, Instant};

use corollary_base::{Error, KnowledgeBase};
use corollary_model::{Compact, Transaction};
use jiff::Timestamp;

use crate::service::{Service, blocking};
use crate::webhooks::WebhookError;
use crate::writer;

/// The wall clock can be set, so no sleep is longer.
const POLL: Duration = Duration::from_secs(1);

pub(crate) async fn keep_time(service: Arc<Service>) {
    let (mut news, mut told) = (service.news.subscribe(), 0);
    while let Ok(base) = service.base() {
        if base.is_behind_the_clock() {
            let own = base.clone();
            let kept = blocking(move || Ok(own.keep_time()?)).await;
            if let Some(problem) = kept.err().filter(|problem| !problem.is_temporary()) {
                tracing::error!(detail = problem.detail, "a deadline has passed, and that cannot be stored");
                // The writer fails on this in turn, and ends the server with its error.
                let _ = writer::enqueue(&service, Transaction::default(), Box::new(())).await;
            }
        }
        // A question can have made that revision too, and tells no stream of it.
        if std::mem::replace(&mut told, base.ticks()) != told {
            service.news.send_replace(());
        }
        let left = base
            .next_deadline()
            .filter(|_| service.leading().is_some())
            .map(|deadline| Timestamp::now().duration_until(deadline).try_into().unwrap_or_default());
        let next =
            tokio::time::timeout(left.map_or(POLL, |left: Duration| left.min(POLL)), service.next_news(&mut news));
        if let Ok(Err(_)) = next.await {
            break;
        }
    }
}

pub(crate) async fn drop_what_is_old(service: Arc<Service>) {
    let (events, history) = (service.settings.keep_events, service.settings.keep_history);
    let periods = events.map(|period| period.duration().unwrap_or(Duration::from_secs(600))).into_iter().chain(history);
    let Some(pause) = periods.min().map(|least| (least / 10).clamp(POLL, Duration::from_secs(3600))) else { return };
    let sweep = move |base: &KnowledgeBase| -> Result<(), Error> {
        if let Some(expired) = events.map(|keep| base.expire(&keep.into())).transpose()?.filter(|own| own.dropped > 0) {
            tracing::info!(dropped = expired.dropped, kept = expired.kept, "old events are dropped");
        }
        let before = history.and_then(|keep| Timestamp::now().checked_sub(keep).ok());
        before.map_or(Ok(()), |_| base.compact(&Compact { before, horizon: None }).map(drop))
    };
    while let Ok(base) = service.base() {
        let is_leading = service.leading().is_some();
        if let Err(problem) = blocking(move || Ok(is_leading.then(|| sweep(&base)).transpose()?)).await {
            tracing::warn!(detail = problem.detail, "what is old could not be dropped");
        }
        service.news.send_replace(());
        if service.stopping.run_until_cancelled(tokio::time::sleep(pause)).await.is_none() {
            break;
        }
    }
}

pub(crate) async fn release_idle_memory(service: Arc<Service>) {
    while let Ok(base) = service.base() {
        let after_freeing = service.settings.after_freeing;
        let release = move || {
            base.release_idle_memory();
            after_freeing();
        };
        let _ = tokio::task::spawn_blocking(release).await;
        tokio::time::sleep(10 * POLL).await;
    }
}

/// A checkpoint is saved at most this often, and for at most a fiftieth of the time.
const CHECKPOINT_PAUSE: Duration = Duration::from_secs(600);
const CHECKPOINT_SHARE: u32 = 50;

pub(crate) fn save_checkpoint(base: &KnowledgeBase) {
    if let Err(cause) = base.save_checkpoint() {
        tracing::info!(%cause, "no checkpoint could be saved, so the next start replays more of the log");
    }
}

pub(crate) async fn save_checkpoints(service: Arc<Service>) {
    let mut pause = CHECKPOINT_PAUSE;
    loop {
        tokio::time::sleep(pause).await;
        let (Ok(base), started) = (service.base(), Instant::now()) else { break };
        let _ = tokio::task::spawn_blocking(move || save_checkpoint(&base)).await;
        pause = CHECKPOINT_PAUSE.max(started.elapsed() * CHECKPOINT_SHARE);
    }
}

/// A burst of writes is caught up with at once, and the writer keeps most of the cores.
const PAUSE: Duration = Duration::from_millis(20);

/// Keeps the rule sets up with the writes, so that a gate seldom has to wait for one.
pub(crate) async fn advance_rule_sets(service: Arc<Service>) {
    let (mut news, mut known) = (service.news.subscribe(), Vec::new());
    while let Ok(base) = service.base() {
        let stopped = blocking(move || Ok(base.advance_rule_sets())).await.unwrap_or_else(|_| known.clone());
        for (rules, reason) in stopped.iter().filter(|each| !known.contains(*each)) {
            tracing::warn!(rules = &**rules, reason, "a rule set is stopped");
        }
        service.metrics.stopped_rule_sets.set(stopped.len() as i64);
        known = stopped;
        tokio::time::sleep(PAUSE).await;
        if service.next_news(&mut news).await.is_err() {
            break;
        }
    }
}

/// Each webhook has one message on its way at a time, so a slow receiver holds up no other.
pub(crate) async fn deliver_webhooks(service: Arc<Service>) {
    let (mut news, mut led) = (service.webhooks.news(), service.leading());
    loop {
        if std::mem::replace(&mut led, service.leading()) != led {
            service.webhooks.start_over();
        }
        let (due, next) = if led.is_some() { service.webhooks.take_due() } else { Default::default() };
        for outgoing in due {
            let service = service.clone();
            tokio::task::spawn_blocking(move || {
                let attempt = outgoing.send(service.settings.ca_certificate.as_deref());
                service.metrics.count_delivery(&outgoing.webhook.name, attempt.is_success());
                match service.webhooks.note(&outgoing, attempt) {
                    Err(WebhookError::Unavailable(_)) => service.webhooks.start_over(),
                    noted => noted.unwrap_or_else(|cause| service.fail(&cause)),
                }
            });
        }
        let _ = tokio::time::timeout(next.unwrap_or(POLL).min(POLL), news.changed()).await;
    }
}
