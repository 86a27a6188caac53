//! Keeps the rule sets up with the writes, so that a gate seldom has to wait for one.

use std::sync::Arc;
use std::time::Duration;

use crate::service::{Service, blocking};

/// A burst of writes is caught up with at once, and the writer keeps most of the cores.
const PAUSE: Duration = Duration::from_millis(20);

pub(crate) async fn keep_up(service: Arc<Service>) {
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
